//! Coroutines.
//!
//! All of them run on the context's own stacks. A yield copies the frames above the coroutine's
//! marker out to the heap, compiled ones included, and a resume copies them back wherever the top
//! then is. So a suspended coroutine takes only the room that its frames need.

use std::cell::Cell;

use porcini_heap::{Cx, Gc, IntoValue, Owned, Root, Trace, Tracer, Value, Values};
use porcini_macros::{HeapType, Staged, Trace, staged};

use crate::bytecode::Instruction;
use crate::error::{Pending, rebrand};
use crate::machine::Vm;
use crate::machine::driver::Step;
use crate::machine::frames::{Cursor, Marker, Slot, copy_slots, read_slot};
use crate::machine::inspect::Span;
use crate::machine::tier::SavedSegments;
use crate::{EventKind, Function, Result, Runtime};

/// A call that can be suspended.
#[derive(HeapType, Staged, Trace)]
pub struct Coroutine<'gc> {
    status: Cell<Status>,
    /// The same, as far as compiled code asks.
    is_suspended: Cell<bool>,
    state: Owned<State<'gc>>,
}

/// What a coroutine is doing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    /// It has not started, or has yielded.
    Suspended,
    /// It is running, or waits for one that it resumed.
    Active,
    /// An error has ended it. It keeps its frames, and its finalizers have not run, until it is closed.
    Failed,
    /// It has returned, or has been closed.
    Finished,
}

/// A function of the runtime that switches coroutines, for [`Prototype::control`](crate::Prototype::control).
#[derive(Clone, Copy, Debug)]
pub enum Control {
    /// `(coroutine, ...)`: runs a suspended coroutine, and gives what it yields or returns. An
    /// error in it is thrown again here.
    Resume,
    /// `(...)`: suspends the running coroutine, and gives what it is resumed with.
    Yield,
    /// `(coroutine)`: suspends the running coroutine and those that wait for it, as far as this one,
    /// each yielding nothing. Resuming one of them resumes, with nothing, the one that it waited for.
    YieldThrough,
    /// `(coroutine)`: runs the finalizers that a coroutine is waiting in, and finishes it. Throws
    /// the error that it failed with, or that a finalizer threw.
    Close,
}

impl Control {
    /// The message of the fault that a yield raises where it is not possible.
    pub const CANNOT_YIELD: &str = "cannot yield here";
}

#[derive(Trace)]
struct State<'gc> {
    /// The function before the start, the error after a failure, and else any coroutine that has
    /// yielded through it.
    value: Value<'gc>,
    /// The native function that has yielded, or that the error came from.
    native: Option<Gc<'gc, Function<'gc>>>,
    frames: SavedFrames,
}

#[derive(Default)]
struct SavedFrames {
    /// From the link of its first frame, as they were on the stack.
    slots: Vec<[u64; 2]>,
    /// Where the top frame is among them, and what it waits in.
    top: Option<(usize, *const Instruction)>,
    compiled: Option<Box<dyn SavedSegments>>,
}

/// A coroutine that is on the stack.
pub(crate) struct Resumption {
    pub marker: Cursor,
    pub native_depth: usize,
    pub host_depth: usize,
    closing: Option<Closing>,
}

/// The progress of closing a coroutine. Nil can be an error too, so the value that is being unwound
/// with does not tell whether there is one.
struct Closing {
    /// The lowest frame that has been searched for a handler.
    lowest: Slot,
    /// Whether it had failed, or an error has left a finalizer.
    has_failed: bool,
    /// Whether an error has been raised that a finalizer may still catch.
    is_raising: bool,
}

/// Copies frames between the stack and the heap. A compiled coroutine has only a marker or two.
///
/// # Safety
/// Both ranges must be valid, and apart.
#[inline(always)]
unsafe fn move_slots(from: Slot, to: Slot, count: usize) {
    // SAFETY: the caller's contract.
    unsafe {
        if count <= 4 {
            copy_slots(from, to, count)
        } else {
            to.copy_from_nonoverlapping(from, count)
        }
    }
}

impl Resumption {
    pub fn coroutine<'gc>(&self) -> Gc<'gc, Coroutine<'gc>> {
        // SAFETY: the marker holds its coroutine, and the collector keeps that up to date.
        unsafe { Gc::from_raw(self.marker.link().holds.unwrap_unchecked()) }
    }
}

impl<'gc> Coroutine<'gc> {
    /// A coroutine that will call a function.
    pub fn new(cx: Cx<'gc>, body: Value<'gc>) -> Gc<'gc, Self> {
        let state = State { value: body, native: None, frames: SavedFrames::default() };
        Gc::owning(
            cx,
            Self {
                status: Cell::new(Status::Suspended),
                is_suspended: Cell::new(true),
                state: Owned::new(state),
            },
        )
    }

    /// Gives the status that it had.
    #[inline]
    fn set_status(&self, status: Status) -> Status {
        self.is_suspended.set(status == Status::Suspended);
        self.status.replace(status)
    }

    /// What it is doing.
    pub fn status(&self) -> Status {
        self.status.get()
    }

    /// Whether the running code could suspend it with [`Control::YieldThrough`].
    pub fn can_yield_through(this: Gc<'gc, Self>, cx: Cx<'gc>) -> bool {
        let vm = Vm::of(cx);
        let resumptions = vm.resumptions.borrow();
        let inside_out = resumptions.iter().rev();
        inside_out
            .take_while(|it| it.host_depth == vm.host_depth.get())
            .any(|it| it.coroutine() == this)
    }

    /// Runs an action on the frames of a coroutine that has yielded or failed, and the native
    /// function that it did so in.
    pub(crate) fn with_saved_frames<R>(
        this: Gc<'gc, Self>,
        cx: Cx<'gc>,
        action: impl FnOnce(Span, Option<Gc<'gc, Function<'gc>>>) -> R,
    ) -> Option<R> {
        let (vm, mut state) = (Vm::of(cx), this.borrow_mut(cx, &this.state));
        let native = state.native;
        let SavedFrames { slots, top: Some((top @ 1.., pc)), compiled } = &mut state.frames else {
            return None;
        };
        // Compiled frames are walked on the native stack, so they visit it.
        let native_depth = vm.native_depth();
        if compiled.as_mut().is_some_and(|saved| saved.restore().is_none()) {
            return None;
        }
        let bottom: Slot = slots.as_mut_ptr().cast();
        let top = Cursor { pc: *pc, frame: bottom.wrapping_add(*top) };
        let result = action(Span { top, bottom, skipped: 0, is_whole: false }, native);
        if let Some(saved) = compiled {
            saved.save(native_depth);
        }
        Some(result)
    }
}

#[staged]
impl<'gc> Coroutine<'gc> {
    /// Whether its status is [`Status::Suspended`].
    pub fn is_suspended(&self) -> bool {
        self.is_suspended.get()
    }
}

impl Vm {
    /// Makes an ordinary switch: a yield or its resumption, with no tool to tell. Gives the frame that
    /// then goes on, and what it gets.
    #[inline(always)]
    pub(crate) fn switch_at_once(
        &self,
        control: Control,
        function: Gc<'static, Function<'static>>,
        caller: Cursor,
        arguments: &[Value<'static>],
    ) -> Option<(Cursor, Value<'static>)> {
        let pack = |values: &[Value<'static>]| match values {
            // SAFETY: it is a value.
            [only] => unsafe { read_slot(only) },
            _ => Values::unrolled(self.cx(), values).into_value(),
        };
        match control {
            _ if self.instruments.has_tools.get() => None,
            Control::Yield if self.cx().can_yield() => {
                let yielded = pack(arguments);
                Some((self.suspend(caller, Status::Suspended, Value::NIL, Some(function)), yielded))
            }
            Control::Resume => {
                let (first, rest) = arguments.split_first()?;
                let coroutine = first.cast::<Gc<Coroutine>>().filter(|it| it.is_suspended())?;
                let mut state = coroutine.borrow_mut(self.cx(), &coroutine.state);
                let passed = state.value.is_nil().then(|| pack(rest))?;
                Some((self.put_back(caller, coroutine, &mut state.frames, false)?, passed))
            }
            _ => None,
        }
    }

    /// Moves a coroutine's frames to the stack, and gives the top one. `None` if it has none, or if
    /// there is no room.
    #[inline(always)]
    fn put_back(
        &self,
        caller: Cursor,
        coroutine: Gc<'static, Coroutine<'static>>,
        frames: &mut SavedFrames,
        is_closing: bool,
    ) -> Option<Cursor> {
        let ((top, pc), count) = (frames.top?, frames.slots.len());
        if caller.window().wrapping_add(count) >= self.stack_limit.get() {
            return None;
        }
        let native_depth = match &mut frames.compiled {
            Some(saved) => saved.restore()?,
            None => self.native_depth(),
        };
        let marker = self.activate(caller, coroutine, native_depth, is_closing);
        // SAFETY: the room was just checked.
        unsafe { move_slots(frames.slots.as_mut_ptr().cast(), marker.frame, count) };
        frames.top = None;
        Some(Cursor { pc, frame: marker.frame.wrapping_add(top) })
    }

    #[inline(never)]
    pub(crate) fn switch(
        &self,
        control: Control,
        function: Gc<'static, Function<'static>>,
        caller: Cursor,
        arguments: &[Value<'static>],
    ) -> Result<Step> {
        let cx = self.cx();
        let (coroutine, rest) = match (control, arguments.split_first()) {
            (Control::Yield, _) if cx.can_yield() => {
                let mut yielded = Values::unrolled(cx, arguments).into_value();
                let mut function = Some(function);
                if self.instruments.has_tools.get() {
                    self.note_culprit(function.take());
                    yielded = self.tell_of_switch(caller, EventKind::Yield, yielded)?;
                    self.note_stops(caller, 1);
                }
                let resumer = self.suspend(caller, Status::Suspended, Value::NIL, function);
                return Ok(Step::Deliver(resumer, yielded));
            }
            (Control::Yield, _) => return Err(cx.fault(Control::CANNOT_YIELD)),
            (_, Some((first, rest))) if let Some(coroutine) = first.cast::<Gc<Coroutine>>() => {
                (coroutine, rest)
            }
            _ => return Err(cx.fault("coroutine expected")),
        };
        if let Control::YieldThrough = control {
            return self.yield_through(coroutine, function, caller);
        }
        let is_closing = matches!(control, Control::Close);
        match coroutine.status() {
            Status::Suspended => {}
            Status::Failed | Status::Finished if is_closing => {}
            _ => return Err(cx.fault("the coroutine is not suspended")),
        }
        let has_failed = coroutine.status() == Status::Failed;
        let mut state = coroutine.borrow_mut(cx, &coroutine.state);
        if state.frames.top.is_none() {
            let body = std::mem::take(&mut state.value);
            if is_closing {
                coroutine.set_status(Status::Finished);
                return Ok(Step::Deliver(caller, Values::NONE.into_value()));
            }
            // The function takes the place of the first argument, so the others are where it needs them.
            let marker = self.activate(caller, coroutine, self.native_depth(), false);
            // SAFETY: that is the first argument's slot.
            unsafe { *marker.window() = body };
            if self.instruments.has_tools.get() {
                drop(state);
                let passed = Values::unrolled(cx, rest).into_value();
                let tell = || self.broadcast(marker, None, EventKind::Resume, passed);
                if self.parking(marker, 1 + rest.len(), tell).is_err() {
                    return Ok(Step::Throw(marker));
                }
            }
            return Ok(Step::Call(marker, rest.len()));
        }
        let passed = Values::unrolled(cx, rest).into_value();
        let top = self.put_back(caller, coroutine, &mut state.frames, is_closing);
        let top = top.ok_or_else(|| cx.fault("stack overflow"))?;
        if is_closing {
            self.note_stops(top, -1);
            let error = std::mem::take(&mut state.value);
            let error = if has_failed { error } else { Value::NIL };
            return Ok(Step::ending(top, Err(self.fail(Pending::Unwinding(cx.root(error))))));
        }
        if !state.value.is_nil() {
            let awaited = std::mem::take(&mut state.value);
            drop(state);
            return Ok(self.resume_through(top, [function.into_value(), awaited]));
        }
        if self.instruments.has_tools.get() {
            drop(state);
            self.note_stops(top, -1);
            return Ok(Step::ending(top, self.tell_of_switch(top, EventKind::Resume, passed)));
        }
        Ok(Step::Deliver(top, passed))
    }

    #[cold]
    fn yield_through(
        &self,
        outermost: Gc<'static, Coroutine<'static>>,
        function: Gc<'static, Function<'static>>,
        mut top: Cursor,
    ) -> Result<Step> {
        let (cx, nothing) = (self.cx(), Values::NONE.into_value());
        if !Coroutine::can_yield_through(outermost, cx) {
            return Err(cx.fault(Control::CANNOT_YIELD));
        }
        // A tool may collect.
        let (outermost, mut awaited) = (cx.root(outermost), cx.root(Value::NIL));
        self.note_culprit(Some(function));
        loop {
            if self.tell_of_switch(top, EventKind::Yield, nothing).is_err() {
                return Ok(Step::Throw(top));
            }
            self.note_stops(top, 1);
            let running = cx.current_coroutine();
            top = self.suspend(top, Status::Suspended, awaited.get(cx), None);
            if running == outermost.get(cx).cast() {
                return Ok(Step::Deliver(top, nothing));
            }
            awaited = cx.root(running.expect("it has just been suspended"));
        }
    }

    /// Makes a frame repeat the call with which it resumed a coroutine.
    #[cold]
    fn resume_through(&self, top: Cursor, call: [Value<'static>; 2]) -> Step {
        // SAFETY: the stack has slack beyond the limit.
        unsafe { top.window().cast::<[Value<'static>; 2]>().write(call) };
        self.note_stops(top, -1);
        let tell = || self.tell_of_switch(top, EventKind::Resume, Values::NONE.into_value());
        self.parking(top, call.len(), tell).map_or(Step::Throw(top), |_| Step::Call(top, 1))
    }

    #[cold]
    fn tell_of_switch(
        &self,
        top: Cursor,
        kind: EventKind,
        values: Value<'static>,
    ) -> Result<Value<'static>> {
        let native =
            self.cx().current_coroutine().and_then(|running| running.state.borrow().native);
        self.broadcast(top, native, kind, values)
    }

    /// Notes the native function in which the running coroutine is about to stop.
    pub(crate) fn note_culprit(&self, native: Option<Gc<'static, Function<'static>>>) {
        if let Some(running) = self.cx().current_coroutine() {
            running.borrow_mut(self.cx(), &running.state).native = native;
        }
    }

    #[inline]
    pub(crate) fn native_depth(&self) -> usize {
        self.compiler.as_ref().map_or(0, |compiler| compiler.stack_depth())
    }

    #[inline(always)]
    fn activate(
        &self,
        caller: Cursor,
        coroutine: Gc<'static, Coroutine<'static>>,
        native_depth: usize,
        is_closing: bool,
    ) -> Cursor {
        let has_failed = coroutine.set_status(Status::Active) == Status::Failed;
        let marker = self.push_marker(caller, Marker::Coroutine, Some(coroutine.raw()));
        self.resumptions.borrow_mut().push(Resumption {
            marker,
            native_depth,
            // No depth matches this, so a finalizer cannot yield.
            host_depth: if is_closing { usize::MAX } else { self.host_depth.get() },
            closing: is_closing.then(|| Closing {
                lowest: self.stack_limit.get(),
                has_failed,
                is_raising: false,
            }),
        });
        marker
    }

    /// Moves the running coroutine's frames to the heap, and gives the frame that resumed it.
    #[inline(always)]
    fn suspend(
        &self,
        top: Cursor,
        status: Status,
        value: Value<'static>,
        native: Option<Gc<'static, Function<'static>>>,
    ) -> Cursor {
        let resumption = self.resumptions.borrow_mut().pop().expect("a coroutine is running");
        let (coroutine, bottom) = (resumption.coroutine(), resumption.marker.frame);
        coroutine.set_status(status);
        let mut state = coroutine.borrow_mut(self.cx(), &coroutine.state);
        state.value = rebrand(value);
        state.native = native.or(state.native);
        let frames = &mut state.frames;
        // SAFETY: the frames lie between the marker and the top frame's window.
        unsafe {
            let count = top.window().offset_from_unsigned(bottom);
            if count > frames.slots.capacity() {
                frames.slots = Vec::with_capacity(count);
                self.cx().charge(count * size_of::<Value>());
            }
            move_slots(bottom, frames.slots.as_mut_ptr().cast(), count);
            frames.slots.set_len(count);
            frames.top = Some((top.frame.offset_from_unsigned(bottom), top.pc));
        }
        match &mut frames.compiled {
            Some(saved) => saved.save(resumption.native_depth),
            None if self.native_depth() == resumption.native_depth => {}
            absent => {
                let saved = absent.insert(self.compiler().new_saved_segments());
                saved.save(resumption.native_depth);
                self.cx().charge(saved.bytes());
            }
        }
        resumption.marker.caller()
    }

    pub(crate) fn fail_coroutine(&self, top: Cursor, error: Root) -> Step {
        self.note_stops(top, 1);
        let resumer = self.suspend(top, Status::Failed, error.get(self.cx()), None);
        Step::ending(resumer, Err(self.fail(Pending::Raised(error))))
    }

    /// Notes that the running coroutine has no frames left.
    pub(crate) fn end_coroutine(&self) {
        let coroutine =
            self.resumptions.borrow_mut().pop().expect("a coroutine is running").coroutine();
        coroutine.set_status(Status::Finished);
        coroutine.borrow_mut(self.cx(), &coroutine.state).frames = SavedFrames::default();
    }

    fn with_closing<R>(&self, action: impl FnOnce(&mut Closing) -> R) -> Option<R> {
        self.resumptions.borrow_mut().last_mut()?.closing.as_mut().map(action)
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.with_closing(|_| ()).is_some()
    }

    pub(crate) fn has_closed_cleanly(&self) -> bool {
        self.with_closing(|closing| closing.has_failed || closing.is_raising) == Some(false)
    }

    pub(crate) fn note_error_while_closing(&self) {
        self.with_closing(|closing| closing.is_raising = true);
    }

    /// Runs code whose own errors and catches say nothing of how a closing ends.
    pub(crate) fn apart_from_closing<R>(&self, action: impl FnOnce() -> R) -> R {
        let was_raising = self.with_closing(|closing| closing.is_raising);
        let result = action();
        self.with_closing(|closing| closing.is_raising = was_raising == Some(true));
        result
    }

    pub(crate) fn note_catch_while_closing(&self) {
        self.with_closing(|closing| closing.is_raising = false);
    }

    /// Notes that unwinding has reached a frame, and says whether that may catch the error. The
    /// frames that a coroutine had when its closing began may not.
    pub(crate) fn closing_passes(&self, reached: Cursor) -> bool {
        let is_newer = |closing: &mut Closing| {
            closing.lowest = reached.frame.min(closing.lowest);
            closing.has_failed |= closing.is_raising && reached.frame == closing.lowest;
            reached.frame > closing.lowest
        };
        self.with_closing(is_newer).unwrap_or(true)
    }
}

// SAFETY: it traces every saved frame, and each change goes through `borrow_mut`.
unsafe impl Trace for SavedFrames {
    fn trace(&mut self, tracer: &mut Tracer) {
        // A coroutine whose function is a yield itself has no frame above its marker.
        if let Some((top @ 1.., pc)) = self.top {
            let bottom: Slot = self.slots.as_mut_ptr().cast();
            Cursor { pc, frame: bottom.wrapping_add(top) }.trace_down_to(bottom, tracer);
        }
        if let Some(compiled) = &mut self.compiled {
            compiled.trace(tracer);
        }
    }

    fn owned_bytes(&self) -> usize {
        self.slots.capacity() * size_of::<Value>()
            + self.compiled.as_ref().map_or(0, |compiled| compiled.bytes())
    }
}
