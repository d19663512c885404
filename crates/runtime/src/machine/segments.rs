//! Running compiled code.
//!
//! Compiled frames live on a native stack of their own, in segments. Each segment is one marker on
//! the interpreter's stack. When compiled code needs the machine, it departs: its frames stay where
//! they are, and are resumed later. So the tiers never nest on the host's stack.
//!
//! The common departures are served without a [`Step`]. That is too large for registers, and reading
//! one that has just been written stalls the processor.

use porcini_heap::{Gc, IntoValue, Tag, Value};

use super::Vm;
use super::driver::Step;
use super::frames::{Cursor, Marker, copy_slots, read_slot};
use super::probes::Arrival;
use super::tier::TAIL_CALLED;
use crate::bytecode::opcode;
use crate::prototype::Body;
use crate::{Entered, Frame, Function, Result, Runtime, Thrown};

/// Whether a segment has frames left, to be resumed with the results.
#[derive(Clone, Copy, PartialEq)]
#[expect(missing_docs, reason = "described above")]
pub enum Segment {
    Waiting,
    Gone,
}

/// A frame that compiled code hands back.
#[expect(missing_docs, reason = "the fields are their names")]
pub struct RestoredFrame {
    pub frame: Frame<'static>,
    pub split: usize,
    pub registers: Vec<Value<'static>>,
    /// Whether the probes of its instruction have fired.
    pub has_probed: bool,
}

/// How compiled code has stopped: with a frame for the interpreter to run, or else with a step that
/// the machine holds.
#[derive(Clone, Copy)]
pub struct Handover(Cursor);

/// What follows a departure.
pub enum Served {
    /// The segment of a marker is resumed with some results.
    Resume(Cursor, Value<'static>),
    /// Compiled code stops.
    Stop(Handover),
}

impl Handover {
    #[inline(always)]
    pub(super) fn frame(self) -> Option<Cursor> {
        (!self.0.pc.is_null()).then_some(self.0)
    }

    const WITH_STEP: Self = Self(Cursor { pc: std::ptr::null(), frame: std::ptr::null_mut() });
}

impl Thrown {
    /// What stands for it in the place of results, in compiled code.
    pub(super) fn into_results(self) -> Value<'static> {
        // SAFETY: the tag is no reference's.
        unsafe { Value::from_words([Tag::THROWN.bits(), 0]) }
    }
}

fn checked(results: Value<'static>) -> Result<Value<'static>> {
    if results.tag() == Tag::THROWN { Err(Thrown(())) } else { Ok(results) }
}

impl Segment {
    #[inline(always)]
    fn top(self, marker: Cursor) -> Cursor {
        if self == Segment::Waiting { marker } else { marker.caller() }
    }
}

impl Vm {
    /// Runs compiled code whose inputs are in the transfer area.
    #[inline(always)]
    pub(super) fn enter_compiled(
        &self,
        caller: Cursor,
        entry: usize,
        function: Gc<'static, Function<'static>>,
        count: usize,
    ) -> Handover {
        let marker = self.push_marker(caller, Marker::Compiled, None);
        // SAFETY: the callers have found the code and filled the transfer area.
        unsafe { self.compiler().enter(self, marker, entry, function, count) }
    }

    #[inline(always)]
    pub(super) fn resume_compiled(&self, marker: Cursor, results: Value<'static>) -> Step {
        // SAFETY: the top frame is the marker of the top segment.
        self.step_after(unsafe { self.compiler().resume(self, marker, results) })
    }

    #[inline(always)]
    pub(super) fn step_after(&self, handover: Handover) -> Step {
        handover
            .frame()
            .map_or_else(|| self.after_compiled.take().expect("it was left there"), Step::Run)
    }

    /// Leaves a step to the driver.
    #[inline(always)]
    fn stop_with(&self, step: Step) -> Served {
        self.after_compiled.set(Some(step));
        Served::Stop(Handover::WITH_STEP)
    }

    #[inline(always)]
    fn serve_results(&self, waiting: Cursor, results: Value<'static>) -> Served {
        match waiting.marker() {
            _ if results.tag() == Tag::THROWN => self.stop_with(Step::Throw(waiting)),
            None => Served::Stop(Handover(waiting.receive(results))),
            Some(Marker::Compiled) => Served::Resume(waiting, results),
            Some(_) => self.stop_with(Step::Deliver(waiting, results)),
        }
    }

    /// The first frame of a marker's segment has ended, and the segment is gone.
    #[inline(always)]
    pub fn serve_return(&self, marker: Cursor, results: Value<'static>) -> Served {
        self.serve_results(marker.caller(), results)
    }

    /// A segment calls what is in the transfer area, with this many arguments.
    #[inline(always)]
    pub fn serve_call(&self, marker: Cursor, count: usize, segment: Segment) -> Served {
        let (caller, arguments) = (segment.top(marker), count & !TAIL_CALLED);
        if caller.window().wrapping_add(arguments) >= self.stack_limit.get() {
            let _ = self.cx().fault("stack overflow");
            return self.stop_with(Step::Throw(caller));
        }
        // SAFETY: the room was just checked.
        let (callee, values) = unsafe {
            copy_slots(self.transfer(), caller.window(), 1 + arguments);
            (
                read_slot(self.transfer()),
                std::slice::from_raw_parts(caller.window().add(1), arguments),
            )
        };
        let Some(function) = callee.cast::<Gc<Function>>().filter(|_| !self.heap.poll().is_armed())
        else {
            return self.stop_with(Step::Call(caller, count));
        };
        match function.prototype().body {
            Body::Bytecode(_)
                if segment == Segment::Waiting
                    && let Some(entered) = self.enter_directly(caller, callee, arguments) =>
            {
                Served::Stop(Handover(entered.entered_by(count != arguments)))
            }
            Body::Bytecode(_) => self.stop_with(Step::Call(caller, count)),
            Body::Control(control)
                if let Some((waiting, passed)) =
                    self.switch_at_once(control, function, caller, values) =>
            {
                self.serve_results(waiting, passed)
            }
            _ => match self.call_aside(caller, function, arguments) {
                Some(results) => self.serve_results(caller, results),
                None => Served::Stop(Handover::WITH_STEP),
            },
        }
    }

    /// Calls a function without bytecode. It gives the results, or leaves the driver a step.
    #[inline(never)]
    fn call_aside(
        &self,
        caller: Cursor,
        function: Gc<'static, Function<'static>>,
        count: usize,
    ) -> Option<Value<'static>> {
        match self.call_without_code(caller, function, count) {
            Ok(Step::Deliver(waiting, results)) if waiting == caller => return Some(results),
            step => self.after_compiled.set(Some(step.unwrap_or(Step::Throw(caller)))),
        }
        None
    }

    /// A segment has raised the pending error. It is resumed with that once frames may be unwound.
    #[inline(always)]
    pub fn serve_throw(&self, marker: Cursor) -> Served {
        self.stop_with(Step::Throw(marker))
    }

    /// A segment is at a back edge, and the poll is armed. It is resumed with whether it must exit.
    #[inline(never)]
    pub fn serve_poll(&self, marker: Cursor) -> Value<'static> {
        let must_exit = !self.serve_without_guest(marker, 0) || self.has_guest_work();
        if self.has_guest_work() {
            self.heap.poll().arm();
        }
        must_exit.into_value()
    }

    /// The top frame of a segment has become these interpreter frames, innermost first. That one is
    /// about to run an instruction or, with results, was waiting for those.
    pub fn serve_exit(
        &self,
        marker: Cursor,
        mut frames: Vec<RestoredFrame>,
        results: Option<Value<'static>>,
        segment: Segment,
    ) -> Handover {
        self.adopt_thawed(marker, segment, &mut frames);
        let below = segment.top(marker);
        let top =
            frames.iter().rev().fold(below, |caller, restored| self.restore(caller, restored));
        let Some(results) = results else {
            if frames[0].has_probed && top.opcode() == opcode::PROBE {
                self.instruments.arrival.set(Arrival::Served);
            }
            return Handover(top);
        };
        self.after_compiled.set(Some(Step::ending(top, checked(results))));
        Handover::WITH_STEP
    }

    fn restore(&self, mut caller: Cursor, restored: &RestoredFrame) -> Cursor {
        let Frame { function, index, entered, .. } = restored.frame;
        let prototype = function.prototype();
        if caller.marker().is_none()
            && !std::ptr::eq(caller.instruction_set(), prototype.language.instructions)
        {
            caller = self.push_marker(caller, Marker::Bridge, None);
        }
        let code = prototype.as_ref().bytecode().expect("only bytecode is compiled");
        let top =
            caller.push(Some(function.raw()), &code.profile(restored.split).instructions[index]);
        // SAFETY: the stack's slack holds the frames of any compiled one.
        unsafe {
            top.frame
                .copy_from_nonoverlapping(restored.registers.as_ptr(), restored.registers.len())
        };
        top.entered_by(entered == Entered::TailCall)
    }
}
