//! When code is compiled, and when the interpreter hands over to it.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use porcini_heap::{Collection, Cx, Gc, Tracer, Value};
use porcini_macros::{Trace, staged};

use super::Vm;
use super::driver::Step;
use super::frames::{Cursor, Marker, copy_slots, read_slot};
use super::probes::Arrival;
use super::segments::{Handover, RestoredFrame};
use crate::bytecode::{Inline, opcode};
use crate::options::count;
use crate::{Frame, Function, Options, Prototype};

/// The interpreter does not call the compiled code of a function as short as this.
const MAX_TINY_INSTRUCTIONS: usize = 5;
/// A function whose loop took this many calls to get hot is compiled whole, not from the loop.
const SHORT_LOOP_CALLS: u16 = 32;

/// Entering and leaving the code of an inner loop counts as this many iterations of the outer one.
const INNER_LOOP_ITERATIONS: u16 = 60;
/// A larger graph takes long to compile again, and has more guards that may yet fail.
const ORDINARY_NODES: usize = 2500;
/// How far the guest gets before a request that has been put off is made again.
const SHORT_PATIENCE: i32 = 16;
/// After a collection that takes longer, the guest runs again before partial evaluation does.
const MAX_COLLECTION_BEFORE_COMPILING: Duration = Duration::from_micros(300);

/// Added to the number of arguments of a call that has taken the place of its caller.
pub const TAIL_CALLED: usize = 1 << 63;

/// When code counts as hot.
pub(crate) struct Thresholds {
    pub calls: i32,
    pub iterations: u16,
    /// The run of a call at which it may get a split.
    pub split: u16,
    /// Whether to compile even where it does not pay.
    is_eager: bool,
    /// How many minor collections there had been when a request was last put off for a long one.
    deferred_at: Cell<Option<u64>>,
}

impl Thresholds {
    fn of(&self, start: Start) -> i32 {
        if start == Start::Call { self.calls } else { self.iterations.into() }
    }

    pub fn new(options: &Options, has_compiler: bool) -> Self {
        let (calls, iterations) = match has_compiler {
            false => (i32::MAX, u16::MAX),
            true if options.stress.compile => (1, 1),
            true if options.stress.deopt => (3, 3),
            true => (2000, 3000),
        };
        let calls = options.hot_calls.map_or(calls, i32::from);
        let iterations = options.hot_iterations.unwrap_or(iterations);
        let is_eager = options.stress.compile || options.stress.deopt;
        Self {
            calls,
            iterations,
            split: if has_compiler { (calls / 16).clamp(2, 1000) as u16 } else { 0 },
            deferred_at: Cell::new(None),
            is_eager,
        }
    }
}

/// A place where compiled code can start.
#[derive(Clone, Copy, Debug, PartialEq, Trace)]
pub enum Start {
    /// The function's entry.
    Call,
    /// The top of the loop that the instruction with this index closes.
    Loop(usize),
}

/// The compiled code of one prototype.
#[derive(Default, Trace)]
pub(crate) struct Tier<'gc> {
    units: Vec<Unit<'gc>>,
    /// How many of its units have been discarded.
    discarded: u32,
}

#[derive(Trace)]
struct Unit<'gc> {
    start: Start,
    /// The address, and the object that owns it. `None` while compiling, or after a failure.
    code: Option<(usize, Value<'gc>)>,
}

/// Sees a compiled frame, with a way to read its registers.
pub type FrameVisitor<'a> =
    dyn FnMut(Frame<'static>, &dyn Fn(usize) -> Value<'static>) -> ControlFlow<()> + 'a;

/// What the runtime needs from a compiler.
///
/// # Safety
/// Compiled code must do what the interpreter does, and `trace_roots` must show every reference in it.
pub unsafe trait Compiler {
    /// What compiled callers call for a function without code: a leaf, or any other.
    fn uncompiled_entry(&self, is_leaf: bool) -> usize;

    /// Starts a compilation, which ends in [`Prototype::install`] unless it fails. Every object is
    /// old, and the guest has been stopped `since` before they were made so. False if it is
    /// to be asked again.
    fn compile(
        &self,
        vm: &Vm,
        prototype: Gc<'static, Prototype<'static>>,
        start: Start,
        since: Instant,
    ) -> bool;

    /// Whether another compilation would only wait behind other work, or take too much of the
    /// guest's time.
    fn is_busy(&self) -> bool;

    /// At a safepoint: installs what is finished, and discards what is invalid.
    fn serve(&self, vm: &Vm);

    /// Traces the native stack and the compilations in flight.
    fn trace_roots(&self, tracer: &mut Tracer);

    /// The lowest address at which a compiled function may start.
    fn stack_floor(&self) -> usize;

    /// The bytes of native stack in use.
    fn stack_depth(&self) -> usize;

    /// Whether a new segment would start above the floor.
    fn has_stack_room(&self) -> bool;

    /// Starts a segment for a marker, and runs compiled code until the machine has it stop.
    ///
    /// # Safety
    /// The entry must be installed code of the function, and its inputs in the transfer area.
    unsafe fn enter(
        &self,
        vm: &Vm,
        marker: Cursor,
        entry: usize,
        function: Gc<'static, Function<'static>>,
        count: usize,
    ) -> Handover;

    /// The same for the top segment.
    ///
    /// # Safety
    /// There must be one.
    unsafe fn resume(&self, vm: &Vm, marker: Cursor, results: Value<'static>) -> Handover;

    /// Visits the frames of the segment that starts `skipped` bytes from the top, innermost first,
    /// and adds its size to that.
    fn walk_segment(&self, skipped: &mut usize, visit: &mut FrameVisitor<'_>) -> ControlFlow<()>;

    /// Rebuilds the compiled frame that holds a level of the segment which starts `skipped` bytes
    /// from the top, and invalidates its code. Gives the level of the first frame, and the frames.
    fn thaw(&self, vm: &Vm, skipped: usize, level: usize) -> (usize, Vec<RestoredFrame>);

    /// An empty place for segments.
    fn new_saved_segments(&self) -> Box<dyn SavedSegments>;
}

/// The compiled frames of a suspended coroutine.
pub trait SavedSegments {
    /// Traces their references.
    fn trace(&mut self, tracer: &mut Tracer);

    /// Their size.
    fn bytes(&self) -> usize;

    /// Takes the segments above a depth off the native stack. It must be empty.
    fn save(&mut self, depth: usize);

    /// Moves them to the top of the native stack, and gives the depth below them. `None` if there is
    /// no room.
    fn restore(&mut self) -> Option<usize>;
}

impl<'gc> Prototype<'gc> {
    fn is_tiny(&self) -> bool {
        self.bytecode().is_some_and(|code| code.instructions().len() <= MAX_TINY_INSTRUCTIONS)
    }

    fn code_at(&self, start: Start) -> Option<Option<usize>> {
        self.tier
            .borrow()
            .units
            .iter()
            .find(|unit| unit.start == start)
            .map(|unit| unit.code.map(|(address, _)| address))
    }

    /// The owner of the code that its calls run.
    #[doc(hidden)]
    pub fn compiled(&self) -> Option<Value<'gc>> {
        self.tier
            .borrow()
            .units
            .iter()
            .find(|unit| unit.start == Start::Call)?
            .code
            .map(|(_, owner)| owner)
    }

    /// Makes calls, or one loop, run the code at an address. The owner is kept alive.
    ///
    /// # Safety
    /// The address must be that of code compiled for this start, which lasts as long as the owner.
    #[doc(hidden)]
    pub unsafe fn install(
        this: Gc<'gc, Self>,
        cx: Cx<'gc>,
        start: Start,
        address: usize,
        owner: Value<'gc>,
    ) {
        let mut tier = this.borrow_mut(cx, &this.tier);
        tier.units.retain(|unit| unit.start != start);
        tier.units.push(Unit { start, code: Some((address, owner)) });
        this.set_patience(start, 0);
        if start == Start::Call {
            this.entry.set(address);
        }
    }

    /// Sends calls, or one loop, back to the interpreter, to be compiled again when it has learnt
    /// more. That takes longer each time, and far longer if its graph had many nodes.
    #[doc(hidden)]
    pub fn discard(&self, vm: &Vm, start: Start, nodes: usize) {
        // SAFETY: a unit is only removed.
        let mut tier = unsafe { self.tier.borrow_to_remove() };
        tier.units.retain(|unit| unit.start != start);
        tier.discarded += 1;
        let usual = vm.thresholds.of(start);
        let patience = if vm.options.stress.compile {
            0
        } else {
            let weight = 1 + (nodes / ORDINARY_NODES).min(32).pow(2) as i32;
            (usual / 8 + 1).saturating_mul(weight).saturating_mul(1 << (tier.discarded / 2).min(24))
        };
        self.set_patience(start, patience);
        if start == Start::Call {
            self.entry.set(vm.uncompiled_entry(false));
            self.is_entered_at_once.set(false);
        }
    }

    /// Brings a loop nearer to being compiled, since the code of a loop inside it has just ended.
    #[doc(hidden)]
    pub fn warm_loop(&self, back_edge: usize) {
        if let Some(code) = self.bytecode() {
            code.instructions()[back_edge]
                .count
                .update(|left| left.saturating_sub(INNER_LOOP_ITERATIONS));
        }
    }

    /// Sets how many more calls or iterations pass before the driver takes a look.
    fn set_patience(&self, start: Start, patience: i32) {
        match (start, self.bytecode()) {
            (Start::Loop(index), Some(code)) => {
                code.instructions()[index].count.set(patience.try_into().unwrap_or(u16::MAX))
            }
            _ => self.budget.set(patience),
        }
    }
}

impl Vm {
    pub(crate) fn compiler(&self) -> &dyn Compiler {
        self.compiler.as_deref().expect("only a compiler makes compiled frames")
    }

    pub(crate) fn uncompiled_entry(&self, is_leaf: bool) -> usize {
        self.compiler.as_ref().map_or(0, |compiler| compiler.uncompiled_entry(is_leaf))
    }

    /// The code for a start that has run out of patience. Without any, it asks for some.
    fn code_for_hot(
        &self,
        top: Cursor,
        in_flight: usize,
        start: Start,
        prototype: Gc<'static, Prototype<'static>>,
    ) -> Option<usize> {
        let Some(compiler) = &self.compiler else {
            prototype.set_patience(start, i32::MAX);
            return None;
        };
        if prototype.code_at(start).is_none() {
            // By the next look it may have been inlined, or its profile may have settled.
            if compiler.is_busy() {
                prototype.set_patience(start, self.thresholds.of(start) / 2);
                return None;
            }
            let collections = || Some(self.heap.statistics().minor_collections);
            // Where every collection is long, waiting again would never end.
            let may_defer =
                !self.thresholds.is_eager && self.thresholds.deferred_at.get() != collections();
            let since = Instant::now();
            self.collect(top, in_flight, Collection::Minor);
            if may_defer && since.elapsed() > MAX_COLLECTION_BEFORE_COMPILING {
                self.thresholds.deferred_at.set(collections());
                prototype.set_patience(start, SHORT_PATIENCE);
                return None;
            }
            prototype.borrow_mut(self.cx(), &prototype.tier).units.push(Unit { start, code: None });
            if !compiler.compile(self, prototype, start, since) {
                prototype
                    .borrow_mut(self.cx(), &prototype.tier)
                    .units
                    .retain(|unit| unit.start != start);
                prototype.set_patience(start, SHORT_PATIENCE);
                return None;
            }
        }
        let address = prototype.code_at(start).flatten();
        // Installing the code ends the wait.
        prototype.set_patience(start, if address.is_some() { 0 } else { i32::MAX });
        address.filter(|_| compiler.has_stack_room())
    }

    /// Enters the compiled code of the bytecode function at the window, if it has or gets any.
    #[inline(always)]
    pub(super) fn call_compiled(
        &self,
        caller: Cursor,
        arguments: usize,
        tail: usize,
    ) -> Option<Step> {
        // SAFETY: the driver has checked the callee.
        let function = || unsafe { (*caller.window()).cast::<Gc<Function>>().unwrap_unchecked() };
        let prototype = function().prototype();
        let left = prototype.budget.get() - 1;
        prototype.budget.set(left);
        if left >= 0 {
            return None;
        }
        // Crossing into compiled code costs more than a few instructions do.
        if prototype.is_tiny()
            && caller.marker() != Some(Marker::Compiled)
            && !self.thresholds.is_eager
            || prototype.bytecode().is_some_and(|code| code.is_held_in_interpreter())
        {
            prototype.budget.set(self.thresholds.calls);
            return None;
        }
        let Some(entry) = self.code_for_hot(caller, 1 + arguments, Start::Call, prototype) else {
            if self.compiler.as_ref().is_some_and(|compiler| compiler.has_stack_room()) {
                count(&self.counters.hot_calls_interpreted);
            }
            return None;
        };
        prototype.is_entered_at_once.set(!prototype.is_tiny());
        Some(self.step_after(self.call_entry(caller, entry, function(), arguments | tail)))
    }

    /// The same for a call that the interpreter makes, if all that is known to come out so again.
    #[inline(always)]
    pub(super) fn call_compiled_at_once(&self, caller: Cursor, count: usize) -> Option<Handover> {
        // SAFETY: the callee is in place.
        let function = unsafe { read_slot(caller.window()) }.cast::<Gc<Function>>()?;
        let is_ready = function.prototype().is_entered_at_once.get()
            && !self.heap.poll().is_armed()
            && caller.window() < self.stack_limit.get()
            && self.compiler().has_stack_room();
        is_ready.then(|| self.call_entry(caller, function.prototype().entry(), function, count))
    }

    #[inline(always)]
    fn call_entry(
        &self,
        caller: Cursor,
        entry: usize,
        function: Gc<'static, Function<'static>>,
        count: usize,
    ) -> Handover {
        // SAFETY: the transfer area holds the most arguments that a call has.
        unsafe { copy_slots(caller.window().add(1), self.transfer().add(1), count & !TAIL_CALLED) };
        self.enter_compiled(caller, entry, function, count)
    }

    /// Takes a back edge: through a safepoint, and into compiled code if there is any.
    pub(super) fn close_loop(&self, mut cursor: Cursor) -> Step {
        if self.heap.poll().is_armed() {
            if self.safepoint(cursor, 0).is_err() {
                return Step::Throw(cursor);
            }
            // A tool that has just attached must not take the jump for a fall into the loop.
            if cursor.jump().opcode() == opcode::PROBE {
                self.instruments.arrival.set(Arrival::Jump(cursor.index()));
                return Step::Run(cursor.jump());
            }
        }
        let iterations = &cursor.instruction().count;
        // A finalizer may have invalidated the loop's code, which the next safepoint will discard.
        if iterations.get() != 0 || self.heap.poll().is_armed() {
            iterations.update(|left| left.saturating_sub(1));
            return Step::Run(cursor.jump());
        }
        let (prototype, start) = (cursor.function().prototype(), Start::Loop(cursor.index()));
        // A loop is compiled from the original, so that is where the frame goes on.
        iterations.set(self.thresholds.iterations);
        cursor.pc = prototype.first_instruction.get().wrapping_add(cursor.index());
        if let Some(code) = prototype.bytecode()
            && (code.is_held_in_interpreter()
                || code.inline_probes(cursor.index()).contains(&Inline::Leave))
        {
            prototype.set_patience(start, self.thresholds.of(start));
            return Step::Run(cursor.jump());
        }
        // If the loop is still hot once the function has code, it is compiled after all.
        let ends_soon =
            prototype.entries.get() >= SHORT_LOOP_CALLS && prototype.compiled().is_none();
        if ends_soon && prototype.code_at(start).is_none() && !self.thresholds.is_eager {
            self.code_for_hot(cursor, 0, Start::Call, prototype);
            prototype.set_patience(start, self.thresholds.of(start));
            return Step::Run(cursor.jump());
        }
        // A function with a hot loop is worth compiling after few calls.
        prototype.budget.update(|calls| calls.min(self.thresholds.calls / 1000 + 1));
        let Some(entry) = self.code_for_hot(cursor, 0, start, prototype) else {
            return Step::Run(cursor.jump());
        };
        count(&self.counters.loop_entries);
        let live = cursor.instruction().window();
        // SAFETY: the transfer area holds any frame.
        unsafe { self.transfer().add(1).copy_from_nonoverlapping(cursor.frame, live) };
        let tail = if cursor.is_tail_called() { TAIL_CALLED } else { 0 };
        self.step_after(self.enter_compiled(cursor.caller(), entry, cursor.function(), live | tail))
    }
}

#[staged]
impl<'gc> Prototype<'gc> {
    /// Where compiled callers go.
    #[doc(hidden)]
    pub fn entry(&self) -> usize {
        self.entry.get()
    }

    /// Whether its code can be entered with [`TAIL_CALLED`].
    #[doc(hidden)]
    pub fn is_tail_called(&self) -> bool {
        self.is_tail_called.get()
    }

    /// Whether a tail call to it keeps the caller's frame.
    #[doc(hidden)]
    pub fn is_builtin(&self) -> bool {
        self.signature.builtin
    }
}
