//! The `coroutine` module.

use porcini::{
    Arguments, Control, Coroutine, Cx, Expr, Function, Gc, IntoValue, Native, Prototype, Result,
    Runtime, Status, Tree, Values,
};

use super::arguments::Args;
use super::define::{Arity, Draft, bytecode, leaf, local, native, return_nested, return_protected};
use super::intrinsics::{CheckInactive, RaiseInCaller, ResumeRefusal, ThreadStatus};
use crate::{LUA, State};

type Thread<'gc> = Gc<'gc, Coroutine<'gc>>;

pub fn open(module: &mut Draft<'_>) {
    let cx = module.cx;
    module.add(Function::control(cx, &LUA, "coroutine.yield", Control::Yield));
    module.add(bytecode(cx, "coroutine.resume", Arity::Variadic, |cx, tree, [thread, rest]| {
        let refusal = tree.operation::<ResumeRefusal>(&[thread]);
        let (_, declare, refusal) = local(tree, refusal);
        let (no, resume) = (tree.constant(false), resume(cx, tree));
        let refuse = tree.return_values(&[no, refusal], None);
        let results = tree.call_for_all(resume, &[thread], Some(rest));
        let statements =
            [declare, tree.if_then(refusal, refuse), return_protected(cx, tree, results, None)];
        tree.block(&statements)
    }));
    module.add(bytecode(cx, "coroutine.close", Arity::Fixed, |cx, tree, [thread]| {
        let close = close(cx, tree);
        let results = tree.call_for_all(close, &[thread], None);
        let statements =
            [tree.operation::<CheckInactive>(&[thread]), return_protected(cx, tree, results, None)];
        tree.block(&statements)
    }));
    module.add(native(cx, "coroutine.wrap", Native::Leaf(wrap), &[wrapper(cx).into_value()]));
    module.intrinsic::<ThreadStatus, 1>("coroutine.status", Arity::Single);
    module.natives(&[
        ("coroutine.create", leaf!(|args| args.give(create(args)?))),
        (
            "coroutine.running",
            leaf!(|args| args.give((running(args.cx), args.cx.current_coroutine().is_none()))),
        ),
        ("coroutine.isyieldable", leaf!(is_yieldable)),
    ]);
}

fn resume<'gc>(cx: Cx<'gc>, tree: &mut Tree<'gc>) -> Expr {
    tree.constant(Function::control(cx, &LUA, "coroutine.resume", Control::Resume))
}

fn close<'gc>(cx: Cx<'gc>, tree: &mut Tree<'gc>) -> Expr {
    tree.constant(Function::control(cx, &LUA, "coroutine.close", Control::Close))
}

/// The code of the functions that `coroutine.wrap` makes.
fn wrapper(cx: Cx<'_>) -> Gc<'_, Prototype<'_>> {
    Prototype::deferred(cx, &LUA, Arity::Variadic.signature("?"), |cx, tree, [thread], [rest]| {
        let refusal = tree.operation::<ResumeRefusal>(&[thread]);
        let (_, declare, refusal) = local(tree, refusal);
        let refuse = tree.operation::<RaiseInCaller>(&[refusal]);
        let (resume, close) = (resume(cx, tree), close(cx, tree));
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
