//! The interpreter's handlers for moves, jumps, calls and returns.

use porcini_heap::{Gc, IntoValue, Value, Values};

use super::Vm;
use super::driver::Step;
use super::frames::{Cursor, copy_slots};
use super::tier::TAIL_CALLED;
use crate::bytecode::Instruction;
use crate::bytecode::opcode::*;

use crate::{Function, InstructionSet, Prototype, Runtime};

/// Runs an instruction that every language shares.
///
/// # Safety
/// The cursor must be at such an instruction, in the top frame of the machine, which is running
/// the interpreter of `set`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn control<const OPCODE: u16>(
    vm: &Vm,
    cursor: Cursor,
    set: &'static InstructionSet,
) -> Cursor {
    match OPCODE {
        MOVE => {
            cursor.write(cursor.instruction().target, cursor.operand(0));
            cursor.skip(1)
        }
        JUMP => cursor.jump(),
        LOOP => vm.back_edge(cursor),
        RETURN => {
            let (value, caller) = (cursor.operand(0), cursor.caller());
            caller.write(caller.instruction().target, value);
            caller.skip(1)
        }
        RETURN_ALL => cursor.caller().receive(cursor.operand(0)),
        RETHROW => {
            let _ = vm.throw_again(cursor.operand(0));
            vm.throw_from(cursor)
        }
        RETURN_TO_MARKER => vm.return_to_marker(cursor, set),
        CALL..SPREAD_CALL => {
            let copied = usize::from((OPCODE - CALL) % 4);
            let count = usize::from(cursor.instruction().count.get());
            for position in 0..copied {
                // SAFETY: the parts of a call are within its frame.
                unsafe {
                    *cursor.window().add(1 + count - copied + position) = cursor.operand(position)
                };
            }
            call(vm, cursor, count, OPCODE >= TAIL_CALL, set)
        }
        SPREAD_CALL | SPREAD_TAIL_CALL => spread_call(vm, cursor, OPCODE == SPREAD_TAIL_CALL, set),
        PROBE => vm.probe(cursor, set),
        // SAFETY: no instruction that runs has another opcode.
        _ => unsafe { std::hint::unreachable_unchecked() },
    }
}

#[inline(never)]
fn spread_call(vm: &Vm, cursor: Cursor, is_tail: bool, set: &'static InstructionSet) -> Cursor {
    let leading = usize::from(cursor.instruction().count.get()) - 1;
    let list = cursor.window().wrapping_add(1 + leading);
    // SAFETY: the last argument is in use.
    let rest = unsafe { *list }.cast().unwrap_or(Values::NONE);
    if rest.len() != 1 {
        cursor.instruction().seen[0].set(true);
    }
    if rest.len() > Values::MAX || list.wrapping_add(rest.len()) >= vm.stack_limit.get() {
        let _ = vm.cx().fault("stack overflow");
        return vm.throw_from(cursor);
    }
    // SAFETY: the room was just checked.
    unsafe { list.copy_from_nonoverlapping(rest.as_slice().as_ptr(), rest.len()) };
    call(vm, cursor, leading + rest.len(), is_tail, set)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn call(
    vm: &Vm,
    mut caller: Cursor,
    count: usize,
    is_tail: bool,
    set: &'static InstructionSet,
) -> Cursor {
    let (instruction, parts) = (caller.instruction(), caller.window());
    instruction.active.set(instruction.active.get().saturating_add(1));
    // SAFETY: the callee is in place.
    let Some(function) = unsafe { *parts }.cast::<Gc<Function>>() else {
        return call_handler(vm, caller, count, is_tail, set);
    };
    let prototype = function.prototype();
    let mut split = 0;
    if instruction.site.get() != prototype.raw().address()
        || instruction.executions() == vm.thresholds.split
    {
        std::hint::cold_path();
        split = profile_callee(vm, caller, prototype, is_tail);
    }
    let is_tail = is_tail && !prototype.signature.builtin;
    if is_tail {
        caller = caller.caller();
        // SAFETY: the parts move down to where the finished frame began.
        unsafe { copy_slots(parts, caller.window(), 1 + count) };
    }
    let budget = prototype.budget.get().wrapping_sub(1);
    if prototype.direct_entry_from.get() != set
        || budget < 0 && split == 0
        || caller.window() >= vm.stack_limit.get()
        || vm.heap.poll().is_armed()
    {
        return vm.call_slowly(caller, count | if is_tail { TAIL_CALLED } else { 0 }, set);
    }
    let entered = if split == 0 {
        prototype.budget.set(budget);
        caller.enter(function, count)
    } else {
        caller.enter_split(function, count, split)
    };
    if is_tail { entered.entered_by(true) } else { entered }
}

const MAX_SPLIT_CALLS: u16 = 12_000;

/// Notes the callee of a call, and gives the split of it to run. A site gets one once it is warm, if
/// it has one callee whose profile other callers have mixed.
#[inline(never)]
fn profile_callee(
    vm: &Vm,
    caller: Cursor,
    callee: Gc<'static, Prototype<'static>>,
    is_tail: bool,
) -> usize {
    let instruction = caller.instruction();
    if instruction.site.get() & !Instruction::IS_SPLIT != callee.raw().address() {
        instruction.site.set(callee.raw().address());
        instruction.attempts.update(|callees| (callees + 1).min(2));
        if is_tail {
            Prototype::note_tail_call(callee, vm.cx());
        }
    } else if instruction.callee_split() == 0
        && instruction.attempts.get() == 1
        && callee.entries.get() > instruction.executions()
        && !callee.signature.variadic
        && callee != caller.function().prototype()
        && let Some(code) = callee.bytecode().filter(|code| code.is_worth_splitting())
    {
        instruction.set_callee_split(code.split(vm.thresholds.iterations));
        crate::options::count(&vm.counters.splits);
    }
    // A split is only interpreted. If its caller has not been compiled by now, that may never be.
    if instruction.executions() > MAX_SPLIT_CALLS { 0 } else { instruction.callee_split() }
}

/// Calls the handler of a callee that is not a function. The site profiles the handler, so that the
/// compiler can inline it. Chains of handlers, and errors, are left to the driver.
#[inline(never)]
fn call_handler(
    vm: &Vm,
    caller: Cursor,
    count: usize,
    is_tail: bool,
    set: &'static InstructionSet,
) -> Cursor {
    let (instruction, parts) = (caller.instruction(), caller.window());
    instruction.note(Instruction::HAS_NEEDED_HANDLER);
    // SAFETY: the callee is in place.
    let Some(handler) = caller.function().prototype().handler_for(vm.cx(), unsafe { *parts })
    else {
        instruction.attempts.set(2);
        return vm.call_slowly(caller, count, set);
    };
    // SAFETY: the parts are in place, and the stack has slack beyond the limit.
    unsafe {
        parts.add(1).copy_from(parts, 1 + count);
        *parts = handler.into_value();
    }
    call(vm, caller, count + 1, is_tail, set)
}

impl Cursor {
    /// Pushes the frame of a bytecode function whose arguments are in place, and fills its named
    /// parameters.
    #[inline(always)]
    pub(crate) fn enter(self, function: Gc<'static, Function<'static>>, count: usize) -> Cursor {
        let prototype = function.prototype();
        prototype.entries.update(|entries| entries.saturating_add(1));
        self.enter_at(function, count, prototype.first_instruction.get())
    }

    /// The same for a split. That stays in the interpreter until its caller is compiled.
    #[inline(never)]
    fn enter_split(
        self,
        function: Gc<'static, Function<'static>>,
        count: usize,
        split: usize,
    ) -> Cursor {
        let code = function.prototype().as_ref().bytecode().expect("only bytecode is split");
        self.enter_at(function, count, code.enter_split(split))
    }

    #[inline(always)]
    fn enter_at(
        self,
        function: Gc<'static, Function<'static>>,
        count: usize,
        first: *const Instruction,
    ) -> Cursor {
        let (prototype, entered) = (function.prototype(), self.push(Some(function.raw()), first));
        for missing in count..prototype.parameters() {
            // SAFETY: the stack has room for a frame. A volatile write keeps the loop a short one.
            unsafe { entered.frame.add(missing).write_volatile(prototype.padding()) };
        }
        entered
    }

    /// Gives a waiting instruction the results of its call.
    #[inline(always)]
    pub(crate) fn receive(self, mut results: Value<'static>) -> Cursor {
        let instruction = self.instruction();
        if !results.tag().is_single() && !instruction.flag {
            instruction.seen[1].set(true);
            results = results.cast().map_or(Value::NIL, |all: Values| all.get(0));
        }
        self.write(instruction.target, results);
        self.skip(1)
    }

    pub(crate) fn instruction_set(self) -> &'static InstructionSet {
        self.function().prototype().language.instructions
    }
}

impl Vm {
    #[inline(always)]
    pub(crate) fn back_edge(&self, cursor: Cursor) -> Cursor {
        let iterations = &cursor.instruction().count;
        if iterations.get() == 0 || self.heap.poll().is_armed() {
            return self.back_edge_slowly(cursor);
        }
        iterations.update(|left| left - 1);
        cursor.jump()
    }

    #[cold]
    #[inline(never)]
    fn back_edge_slowly(&self, cursor: Cursor) -> Cursor {
        self.proceed(Step::BackEdge(cursor), cursor.instruction_set())
    }

    #[inline(never)]
    fn call_slowly(&self, caller: Cursor, count: usize, set: &'static InstructionSet) -> Cursor {
        match self.call_compiled_at_once(caller, count) {
            Some(handover) => self.proceed_after_compiled(handover, set),
            None => self.proceed(Step::Call(caller, count), set),
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn throw_from(&self, cursor: Cursor) -> Cursor {
        self.proceed(Step::Throw(cursor), cursor.instruction_set())
    }
}
