//! The fixed sequences around calls, written as staged Rust like any operation.

#![expect(dead_code, reason = "only their twins are used")]

use porcini_heap::{
    Assumption, Capture, Cx, ElementKind, Gc, IntoValue, Object, Tag, Value, Values, Volatile,
};
use porcini_macros::{boundary, staged};
use porcini_runtime::internal::{Count, TAIL_CALLED, Vm};
use porcini_runtime::{Function, Prototype, Runtime};

#[staged]
pub fn rely_on<'gc>(assumption: Gc<'gc, Assumption<'gc>>) -> bool {
    assumption.holds()
}

/// False once the count has run out.
#[staged]
pub fn count_down(countdown: &Volatile<u32>) -> bool {
    let left = countdown.get();
    countdown.set(left.wrapping_sub(1));
    left != 0
}

/// # Safety
/// The transfer area's arguments must start at `first`.
#[staged]
pub unsafe fn pad_arguments<'gc>(
    first: *mut Value<'gc>,
    count: usize,
    named: usize,
    padding: Value<'gc>,
) {
    if count < named {
        // SAFETY: the caller's contract.
        unsafe { fill(first, count, named, padding) }
    }
}

/// An argument from a register, where a missing one is nil.
#[staged]
pub fn or_padding<'gc>(
    passed: Value<'gc>,
    position: usize,
    count: usize,
    padding: Value<'gc>,
) -> Value<'gc> {
    if padding.is_nil() || position < count { passed } else { padding }
}

#[boundary(pure, cold)]
unsafe fn fill<'gc>(first: *mut Value<'gc>, from: usize, to: usize, padding: Value<'gc>) {
    // SAFETY: the transfer area holds any frame's parameters.
    (from..to).for_each(|index| unsafe { first.add(index).write(padding) });
}

/// # Safety
/// That many arguments must start at `first`.
#[staged]
pub unsafe fn extra_arguments<'gc>(
    cx: Cx<'gc>,
    first: *mut Value<'gc>,
    count: usize,
    named: usize,
) -> Values<'gc> {
    if count <= named {
        return Values::NONE;
    }
    // SAFETY: the caller's contract.
    unsafe { gather(cx, first.wrapping_add(named), count - named) }
}

#[boundary(pure)]
unsafe fn gather<'gc>(cx: Cx<'gc>, first: *mut Value<'gc>, count: usize) -> Values<'gc> {
    // SAFETY: that many arguments are there.
    Values::unrolled(cx, unsafe { std::slice::from_raw_parts(first, count) })
}

/// Copies a list to the transfer area, and gives the total number of arguments. With too many it
/// raises an error, and gives none.
///
/// # Safety
/// The transfer area's arguments must start at `first`.
#[staged]
pub unsafe fn spread_all<'gc>(
    cx: Cx<'gc>,
    first: *mut Value<'gc>,
    leading: usize,
    rest: Values<'gc>,
) -> Option<usize> {
    // SAFETY: the caller's contract.
    if rest.is_empty() { Some(leading) } else { unsafe { spread(cx, first, leading, rest) } }
}

#[boundary(pure)]
unsafe fn spread<'gc>(
    cx: Cx<'gc>,
    first: *mut Value<'gc>,
    leading: usize,
    rest: Values<'gc>,
) -> Option<usize> {
    if rest.len() > Values::MAX {
        let _ = cx.fault("stack overflow");
        return None;
    }
    // SAFETY: the transfer area holds that many after any frame's arguments.
    unsafe { first.add(leading).copy_from_nonoverlapping(rest.as_slice().as_ptr(), rest.len()) };
    Some(leading + rest.len())
}

#[staged]
pub fn list<'gc>(cx: Cx<'gc>, values: &[Value<'gc>]) -> Values<'gc> {
    Values::unrolled(cx, values)
}

#[staged]
pub fn length<'gc>(list: Values<'gc>) -> usize {
    list.len()
}

#[staged]
pub fn nth<'gc>(list: Values<'gc>, index: usize) -> Value<'gc> {
    list.get(index)
}

#[staged]
pub fn is_single<'gc>(results: Values<'gc>) -> bool {
    results.into_value().tag().is_single()
}

#[staged]
pub fn has_succeeded<'gc>(results: Value<'gc>) -> bool {
    results.tag() != Tag::THROWN
}

#[staged]
pub fn is_true<'gc>(value: Value<'gc>) -> bool {
    !value.is_nil_or_false()
}

#[staged]
pub fn is_function<'gc>(value: Value<'gc>) -> bool {
    value.tag() == Tag::FUNCTION
}

/// The function that stands in for a callee, or else nil.
#[staged]
pub fn handler<'gc>(
    cx: Cx<'gc>,
    caller: Gc<'gc, Prototype<'gc>>,
    callee: Value<'gc>,
) -> Value<'gc> {
    if is_function(callee) { Value::NIL } else { find_handler(cx, caller, callee) }
}

#[boundary(pure)]
fn find_handler<'gc>(
    cx: Cx<'gc>,
    caller: Gc<'gc, Prototype<'gc>>,
    callee: Value<'gc>,
) -> Value<'gc> {
    caller.handler_for(cx, callee).map_or(Value::NIL, IntoValue::into_value)
}

#[staged]
pub fn prototype<'gc>(function: Gc<'gc, Function<'gc>>) -> Gc<'gc, Prototype<'gc>> {
    function.prototype()
}

#[staged]
pub fn entry<'gc>(function: Gc<'gc, Function<'gc>>) -> usize {
    function.prototype().entry()
}

#[staged]
pub fn replaces_frame<'gc>(function: Gc<'gc, Function<'gc>>) -> bool {
    !function.prototype().is_builtin()
}

#[staged]
pub fn takes_tail_calls<'gc>(function: Gc<'gc, Function<'gc>>) -> bool {
    function.prototype().is_tail_called()
}

#[staged]
pub fn with_tail_flag(count: usize) -> usize {
    count | TAIL_CALLED
}

#[staged]
pub fn without_tail_flag(count: usize) -> usize {
    count & !TAIL_CALLED
}

#[staged]
pub fn tail_flag<'gc>(count: usize) -> Value<'gc> {
    Value::int((count >> 63) as i64)
}

#[staged]
pub fn add_to(count: &Count, amount: i64) {
    count.add(amount);
}

#[staged]
pub fn exceeds(count: &Count, amount: i64) -> bool {
    count.exceeds(amount)
}

#[staged]
pub fn set_count(count: &Count, value: i64) {
    count.set(value);
}

/// How far the pending error has got: whether its frames may be unwound, and whether plainly.
#[boundary(pure)]
fn progress_of_error(cx: Cx<'_>) -> (bool, bool) {
    (Vm::of(cx).is_unwinding(), Vm::of(cx).unwinds_plainly())
}

#[staged]
pub fn is_unwinding(cx: Cx<'_>) -> bool {
    progress_of_error(cx).0
}

#[staged]
pub fn unwinds_plainly(cx: Cx<'_>) -> bool {
    progress_of_error(cx).1
}

#[staged]
pub fn take_unwinding<'gc>(cx: Cx<'gc>, is_caught: bool) -> Value<'gc> {
    take_from_machine(cx, is_caught)
}

#[boundary]
fn take_from_machine<'gc>(cx: Cx<'gc>, is_caught: bool) -> Value<'gc> {
    // SAFETY: it is a live value of this heap.
    unsafe { Value::from_words(Vm::of(cx).take_unwinding(is_caught).to_words()) }
}

#[staged]
pub fn throw_again<'gc>(cx: Cx<'gc>, error: Value<'gc>) {
    give_to_machine(cx, error);
}

#[boundary]
fn give_to_machine<'gc>(cx: Cx<'gc>, error: Value<'gc>) {
    let _ = Vm::of(cx).throw_again(error);
}

/// What the background thread warms up on: a loop, allocations and barriers.
#[staged]
pub fn rehearse<'gc>(
    cx: Cx<'gc>,
    list: Value<'gc>,
    count: Value<'gc>,
    item: Value<'gc>,
) -> Value<'gc> {
    let (Some(list), Some(count)) = (list.cast::<Gc<'gc, Object<'gc>>>(), count.cast::<i64>())
    else {
        return Value::NIL;
    };
    for index in 0..count as usize {
        list.elements().append(cx, ElementKind::MIXED, index, Capture::new(cx, item).into_value());
    }
    let cell = Capture::new(cx, item);
    list.set_prototype(cx, Some(list));
    cell.into_value()
}
