//! The interface as a language: the bytecode that it makes for a signature, and its errors.

use porcini_heap::{Cx, Gc, IntoValue, Str, Value};
use porcini_runtime::{
    Expr, Fault, Frame, Function, Interop, Language, Native, Operation, Prototype, Runtime,
    Signature, Tree, Variable,
};

use crate::operations::*;
use crate::signature::{self, SignatureRef};
use crate::types::Kind;

static NFI: Language = Language {
    call_handler: |cx, callee| {
        let handler = Interop::of(cx, callee).call_handler().map(IntoValue::into_value);
        handler.ok_or_else(|| cx.fault("the callback is not a function"))
    },
    describe_fault,
    frames_for_fault: 6,
    ..Language::new("nfi", &INSTRUCTIONS, IsPresent::info)
};

/// The key of the prototypes that call C.
const CALLER: u32 = 1;

pub fn is_caller(prototype: &Prototype<'_>) -> bool {
    *prototype.language() == NFI && prototype.signature().key == CALLER
}

/// Has the calling language word a fault, as that of one of its own native functions.
fn describe_fault<'gc>(cx: Cx<'gc>, fault: &Fault, frames: &[Frame<'gc>]) -> Value<'gc> {
    let own =
        frames.iter().take_while(|frame| *frame.function.prototype().language() == NFI).count();
    let Some(caller) = frames.get(own) else { return Str::new(cx, &fault.message).into_value() };
    let bound_name = || {
        let function = frames[..own].last()?.function;
        let name =
            signature::captured(cx, function.into_value(), signature::NAME)?.cast::<Gc<Str>>();
        let name = name.map(|name| String::from_utf8_lossy(name.bytes()).into());
        name.or_else(|| Some(function.prototype().signature().name.as_str().into()))
    };
    let native = fault.native.clone().or_else(bound_name).or_else(|| Some("?".into()));
    let fault = Fault { message: fault.message.clone(), subject: fault.subject, native };
    (caller.function.prototype().language().describe_fault)(cx, &fault, &frames[own..])
}

pub fn native<'gc>(cx: Cx<'gc>, name: &str, body: Native) -> Gc<'gc, Function<'gc>> {
    Function::new(cx, Prototype::native(cx, &NFI, name, 0, body), &[])
}

/// Builds a function with some captured variables and some parameters.
fn build<'gc>(
    cx: Cx<'gc>,
    signature: Signature,
    (captures, parameters): (usize, usize),
    body: impl FnOnce(&mut Tree<'gc>, &[Variable], &[Variable]) -> Vec<Expr>,
) -> Gc<'gc, Prototype<'gc>> {
    let mut tree = Tree::new(cx, &NFI, "[C]");
    let captured: Vec<_> = (0..captures).map(|_| tree.variable()).collect();
    tree.begin_function();
    let parameters: Vec<_> = (0..parameters).map(|_| tree.variable()).collect();
    let statements = body(&mut tree, &captured, &parameters);
    let body = tree.block(&statements);
    let function = tree.end_function(Signature { builtin: true, ..signature }, &parameters, body);
    tree.finish(function, &captured).expect("a signature has few parameters")
}

/// The code that calls C. It captures the address, a name and an owner.
pub fn caller<'gc>(cx: Cx<'gc>, signature: SignatureRef<'gc>) -> Gc<'gc, Prototype<'gc>> {
    let (count, result) = (signature.guest_parameters().count(), signature.shape.result);
    let own = Signature { variadic: true, key: CALLER, ..Signature::new(&signature.name, 0) };
    build(cx, own, (3, count + 1), |tree, captured, parameters| {
        let extra = [tree.constant(count as i64), tree.load(parameters[count])];
        let mut statements = vec![tree.operation::<NoMore>(&extra)];
        let (constant, mut index) = (tree.constant(signature), 0);
        let mut operands = vec![constant, tree.load(captured[signature::ADDRESS])];
        for &ty in &signature.shape.parameters {
            if ty.kind == Kind::Env {
                operands.push(tree.constant(std::ptr::from_ref(signature.host) as i64));
                continue;
            }
            let parameter = tree.constant(Gc::tenured(cx, Parameter { ty, index, count }));
            let value = tree.load(parameters[index]);
            operands.push(tree.operation::<Pass>(&[parameter, value]));
            index += 1;
        }
        let result_type = tree.constant(result);
        let place = (result.kind == Kind::Struct).then(|| {
            let (variable, memory) = (tree.variable(), tree.operation::<Allocate>(&[result_type]));
            statements.push(tree.declare(variable, memory));
            let place = tree.load(variable);
            operands.push(tree.operation::<AddressOf>(&[place]));
            place
        });
        let word = tree.operation::<Invoke>(&operands);
        // C may also leave a handle to be released once it has been returned.
        let borrows = signature
            .shape
            .parameters
            .iter()
            .any(|ty| ty.kind.may_borrow() || ty.kind == Kind::Env)
            || matches!(result.kind, Kind::Object | Kind::Nullable);
        let value = match (borrows, result.kind) {
            (true, _) => tree.operation::<Finish>(&[constant, word]),
            (false, Kind::Void | Kind::Struct) => word,
            (false, _) => tree.operation::<Take>(&[result_type, word]),
        };
        match result.kind {
            Kind::Void | Kind::Struct => {
                statements.extend([value, tree.return_values(place.as_slice(), None)])
            }
            _ => statements.push(tree.return_values(&[value], None)),
        }
        statements
    })
}

/// A function of a call and a callee, which serves callbacks while they have this signature.
pub fn server<'gc>(cx: Cx<'gc>, signature: SignatureRef<'gc>) -> Gc<'gc, Function<'gc>> {
    let prototype = build(cx, Signature::new("?", 0), (0, 2), |tree, _, parameters| {
        let (call, callee) = (tree.load(parameters[0]), tree.load(parameters[1]));
        let arguments = signature.guest_parameters().map(|(position, ty)| {
            let register = signature.registers.holding(position);
            let (index, is_register) = (register.unwrap_or(position), register.is_some());
            let operands = [tree.constant(Gc::tenured(cx, Place { ty, index, is_register })), call];
            tree.operation::<Receive>(&operands)
        });
        let arguments: Vec<_> = arguments.collect();
        let (mut served, result) = (tree.call(callee, &arguments, None), signature.shape.result);
        if result.kind != Kind::Void {
            let result = tree.constant(result);
            served = tree.operation::<Reply>(&[result, call, served]);
        }
        let constant = tree.constant(signature);
        let next = tree.operation::<Resume>(&[constant, call, callee]);
        let body = [served, tree.store(parameters[1], next)];
        let (body, exit) = (tree.block(&body), tree.label());
        vec![tree.while_loop(callee, body, exit)]
    });
    Function::new(cx, prototype, &[])
}

/// The code of a finalizer, which captures a function and a pointer, and calls that at most once.
pub fn finalizer(cx: Cx<'_>) -> Gc<'_, Prototype<'_>> {
    build(cx, Signature::new("?", 0), (2, 0), |tree, captured, _| {
        let (taken, nil) = (tree.variable(), tree.nil());
        let [function, pointer, callee] = [captured[0], captured[1], taken].map(|it| tree.load(it));
        let call = tree.call(callee, &[pointer], None);
        vec![
            tree.declare(taken, function),
            tree.store(captured[0], nil),
            tree.if_then(callee, call),
        ]
    })
}
