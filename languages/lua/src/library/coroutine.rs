//! The `coroutine` module.

use porcini::{
    Arguments, Control, Coroutine, Cx, Function, Gc, IntoValue, Native, Prototype, Result, Runtime,
    Status, Value, Values,
};

use super::arguments::Args;
use super::define::{
    Arity, Module, bytecode, closure, leaf, local, native, return_nested, return_protected,
};
use super::intrinsics::{CheckInactive, RaiseInCaller, ResumeRefusal};
use crate::{LUA, State};

type Thread<'gc> = Gc<'gc, Coroutine<'gc>>;

pub fn open(module: Module<'_>) {
    let cx = module.cx;
    let control =
        |name, control| Function::new(cx, Prototype::control(cx, &LUA, name, control), &[]);
    let (resume, close) =
        (control("coroutine.resume", Control::Resume), control("coroutine.close", Control::Close));
    module.add(control("coroutine.yield", Control::Yield));
    module.add(bytecode(cx, "coroutine.resume", Arity::Variadic, |tree, [thread, rest]| {
        let refusal = tree.operation::<ResumeRefusal>(&[thread]);
        let (_, declare, refusal) = local(tree, refusal);
        let (no, resume) = (tree.constant(false), tree.constant(resume));
        let refuse = tree.return_values(&[no, refusal], None);
        let results = tree.call_for_all(resume, &[thread], Some(rest));
        let statements =
            [declare, tree.if_then(refusal, refuse), return_protected(cx, tree, results, None)];
        tree.block(&statements)
    }));
    module.add(bytecode(cx, "coroutine.close", Arity::Fixed, |tree, [thread]| {
        let close = tree.constant(close);
        let results = tree.call_for_all(close, &[thread], None);
        let statements =
            [tree.operation::<CheckInactive>(&[thread]), return_protected(cx, tree, results, None)];
        tree.block(&statements)
    }));
    let wrapper = wrapper(cx, resume.into_value(), close.into_value());
    module.add(native(cx, "coroutine.wrap", Native::Leaf(wrap), &[wrapper.into_value()]));
    module.natives(&[
        ("coroutine.create", leaf!(|args| args.give(create(args)?))),
        (
            "coroutine.status",
            leaf!(|args| args.give(status_name(args.cx, args.at(0).of_type("thread")?))),
        ),
        (
            "coroutine.running",
            leaf!(|args| args.give((running(args.cx), args.cx.current_coroutine().is_none()))),
        ),
        ("coroutine.isyieldable", leaf!(is_yieldable)),
    ]);
}

/// The code of the functions that `coroutine.wrap` makes.
fn wrapper<'gc>(cx: Cx<'gc>, resume: Value<'gc>, close: Value<'gc>) -> Gc<'gc, Prototype<'gc>> {
    closure(cx, "?", Arity::Variadic, |tree, [thread], [rest]| {
        let refusal = tree.operation::<ResumeRefusal>(&[thread]);
        let (_, declare, refusal) = local(tree, refusal);
        let refuse = tree.operation::<RaiseInCaller>(&[refusal]);
        let (resume, close) = (tree.constant(resume), tree.constant(close));
        let results = tree.call_for_all(resume, &[thread], Some(rest));
        // Closing throws the coroutine's error again, unless a closed variable throws another.
        let errors = [tree.variable(), tree.variable()];
        let [raise_first, raise_last] = errors.map(|error| {
            let error = tree.load(error);
            tree.operation::<RaiseInCaller>(&[error])
        });
        let closing = tree.call(close, &[thread], None);
        let failure = [tree.try_catch(closing, errors[1], raise_last, None), raise_first];
        let failure = tree.block(&failure);
        let statements = [
            declare,
            tree.if_then(refusal, refuse),
            return_nested(cx, tree, (&[], results), (errors[0], failure), None),
        ];
        tree.block(&statements)
    })
}

fn create<'gc>(args: Args<'_, 'gc>) -> Result<Thread<'gc>> {
    Ok(Coroutine::new(args.cx, args.at(0).function()?))
}

fn wrap<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let args = Args::new(cx, arguments.values);
    let wrapper = super::define::captured(cx, arguments, 0);
    args.give(Function::new(cx, wrapper, &[create(args)?.into_value()]))
}

pub fn running(cx: Cx<'_>) -> Thread<'_> {
    cx.current_coroutine().unwrap_or_else(|| State::of(cx).main_thread)
}

pub fn status<'gc>(cx: Cx<'gc>, thread: Thread<'gc>) -> Status {
    if thread == State::of(cx).main_thread { Status::Active } else { thread.status() }
}

/// What `coroutine.status` gives.
pub fn status_name<'gc>(cx: Cx<'gc>, thread: Thread<'gc>) -> &'static str {
    match status(cx, thread) {
        Status::Suspended => "suspended",
        Status::Active if thread == running(cx) => "running",
        Status::Active => "normal",
        Status::Failed | Status::Finished => "dead",
    }
}

fn is_yieldable<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (cx, argument) = (args.cx, args.at(0));
    let thread = if argument.is_missing() { running(cx) } else { argument.of_type("thread")? };
    args.give(if thread == running(cx) {
        cx.can_yield()
    } else {
        thread != State::of(cx).main_thread
    })
}
