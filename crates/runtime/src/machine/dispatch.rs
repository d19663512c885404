//! The interpreter's handlers for operations. Each takes a cursor and gives the next.

use porcini_graph::stage::Stage;
use porcini_heap::{Cx, Value};

use super::Vm;
use super::driver::Step;
use super::frames::Cursor;
use crate::operation::Kind;
use crate::operation::site::{FALLBACK, Operands, Site};
use crate::options::count;
use crate::{Call, Operation, OperationInfo, Outcome, Runtime};

#[inline(always)]
fn operands<O: Operation>(cursor: Cursor) -> Operands<'static> {
    let fixed =
        |position| if position < O::OPERANDS { cursor.operand(position) } else { Value::NIL };
    let count = if O::VARIADIC { cursor.instruction().count.get().into() } else { 0 };
    // SAFETY: variadic operands are the last registers in use.
    let variadic = unsafe { std::slice::from_raw_parts(cursor.window().sub(count), count) };
    Operands { fixed: (fixed(0), fixed(1), fixed(2)), variadic, callee: cursor.function() }
}

/// Runs an operation that has been quickened to one of its specializations.
///
/// # Safety
/// The cursor must be at such an instruction, in the top frame of the machine.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn quickened<O: Operation, const INDEX: usize>(vm: &Vm, cursor: Cursor) -> Cursor {
    // SAFETY: the caller's contract; an instruction is quickened only to what is active.
    unsafe {
        match O::attempt(INDEX, vm.cx(), Site(cursor.instruction()), operands::<O>(cursor)) {
            Some(outcome) => complete::<O>(vm, cursor, outcome),
            None => {
                std::hint::cold_path();
                generic::<O>(vm, cursor)
            }
        }
    }
}

/// Runs an operation by whichever specialization fits, activating one if it must.
///
/// # Safety
/// The cursor must be at such an instruction, in the top frame of the machine.
#[inline(never)]
pub unsafe fn generic<O: Operation>(vm: &Vm, cursor: Cursor) -> Cursor {
    let (cx, site, operands) = (vm.cx(), Site(cursor.instruction()), operands::<O>(cursor));
    // SAFETY: the site is this operation's, and only what is active in it is attempted.
    let outcome = unsafe {
        'found: loop {
            if vm.options.stress.graph {
                if let Some(outcome) = evaluate(vm, O::info(), site, operands) {
                    break outcome;
                }
            } else {
                for index in (0..O::SPECIALIZATIONS).filter(|&index| site.is_active(index)) {
                    if let Some(outcome) = O::attempt(index, cx, site, operands) {
                        site.quicken(index);
                        break 'found outcome;
                    }
                }
            }
            if !O::specialize(cx, site, operands) {
                site.activate(FALLBACK);
                break O::fallback(cx, site, operands)
                    .unwrap_or_else(|| unsupported(cx, O::info()));
            }
        }
    };
    complete::<O>(vm, cursor, outcome)
}

#[cold]
fn unsupported<'gc>(cx: Cx<'gc>, info: &OperationInfo) -> Outcome<'gc> {
    Outcome::Thrown(cx.fault(format!("{} does not support these operands", info.name)))
}

/// # Safety
/// The site must be the operation's.
#[cold]
unsafe fn evaluate(
    vm: &Vm,
    info: &OperationInfo,
    site: Site<'static>,
    operands: Operands<'static>,
) -> Option<Outcome<'static>> {
    type Arguments = (Cx<'static>, Site<'static>, Operands<'static>);
    count(&vm.counters.graph_evaluations);
    let graph = vm.snippets.borrow_mut().graph((info.snippet)());
    let mut words = [0; Arguments::WORDS];
    // SAFETY: the graph is that of `execute`, which has this signature.
    unsafe {
        (vm.cx(), site, operands).write_words(words.as_mut_ptr());
        let results = porcini_graph::evaluate(&vm.snippets, &graph, &words);
        Stage::read_words(
            results.unwrap_or_else(|_| panic!("the graph of {} panicked", info.name)).as_ptr(),
        )
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn complete<O: Operation>(vm: &Vm, cursor: Cursor, outcome: Outcome<'static>) -> Cursor {
    let (value, truth) = match outcome {
        Outcome::Value(value) => (value, O::KIND == Kind::Advance || !value.is_nil_or_false()),
        Outcome::Bool(truth) => (Value::bool(truth), truth),
        Outcome::Call(call) => {
            let can_finish =
                O::CONTINUATION.is_some() || matches!(O::KIND, Kind::Value | Kind::Effect);
            assert!(can_finish, "an operation that branches needs a continuation to end in a call");
            return vm
                .proceed(Step::Call(cursor, place_call(cursor, call)), cursor.instruction_set());
        }
        Outcome::Thrown(_) => return vm.throw_from(cursor),
    };
    let last = cursor.skip(O::CONTINUATION.is_some().into());
    match O::KIND {
        Kind::Effect => {}
        Kind::Value => cursor.write(last.instruction().target, value),
        // The two arms are kept apart, so that the choice is a branch that can be predicted.
        Kind::Predicate | Kind::Advance if truth => {
            cursor.instruction().seen[1].set(true);
            if O::KIND == Kind::Advance {
                cursor.write(cursor.instruction().operands[0], value);
                return vm.back_edge(cursor);
            }
            return branch(last, last.instruction().flag);
        }
        Kind::Predicate | Kind::Advance => {
            cursor.instruction().seen[0].set(true);
            return branch(last, O::KIND == Kind::Predicate && !last.instruction().flag);
        }
    }
    last.skip(1)
}

#[inline(always)]
fn branch(cursor: Cursor, taken: bool) -> Cursor {
    if taken {
        // An empty statement that cannot be removed stops the choice from becoming a select, which
        // would make every later instruction wait for the condition.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        cursor.jump()
    } else {
        cursor.skip(1)
    }
}

/// Puts a call's parts at the window, and gives the number of arguments.
#[inline(always)]
fn place_call(cursor: Cursor, call: Call<'static>) -> usize {
    call.with_parts(|parts| {
        // SAFETY: the stack has slack beyond every frame.
        unsafe { cursor.window().copy_from_nonoverlapping(parts.as_ptr(), parts.len()) };
        parts.len() - 1
    })
}
