//! Raising and unwinding.
//!
//! An error is first dealt with while the stack is whole: a fault gets its value, a filter runs,
//! and a coroutine that it would end is put aside with its frames. Then frames are popped. Compiled
//! ones do that themselves where errors have passed before, and else come back as interpreter frames.

use std::ops::ControlFlow;

use porcini_heap::{Gc, Root, Str, Value, Values};

use super::driver::Step;
use super::frames::{Cursor, Entry, Marker};
use super::inspect::Unwinding;
use super::{FILTER_SLOTS, Vm};
use crate::bytecode::{Handler, HandlerKind, Instruction, opcode};
use crate::error::Pending;
use crate::{
    Error, EventKind, Fault, Frame, Function, Language, Native, Prototype, Runtime, Thrown,
};

/// What an error would stop at.
enum Stop {
    Catch { filter: Option<Value<'static>> },
    Marker(Marker),
}

impl Fault {
    /// The message of the fault that ends a filter which keeps failing, and so being called again.
    pub const CANNOT_FILTER: &str = "the filter of an error keeps failing";
}

/// The native function that an error has come from. A filter sees a frame for it.
enum Culprit {
    Function(Gc<'static, Function<'static>>),
    /// A leaf, of which a fault keeps only this much.
    Named(Box<str>, &'static Language),
}

impl Vm {
    pub(super) fn unwind(&self, top: Cursor) -> Step {
        let next = match self.take_pending() {
            fresh @ (Pending::Fault(..) | Pending::Raised(_)) => self.raise(top, fresh, None),
            Pending::Filtered(error) => match self.first_stop(top, true) {
                Some(Stop::Catch { .. }) => Pending::Unwinding(error),
                Some(Stop::Marker(Marker::Coroutine)) if !self.is_closing() => {
                    self.keep_trace(top, Some(&error));
                    return self.fail_coroutine(top, error);
                }
                _ => {
                    self.keep_trace(top, Some(&error));
                    Pending::Unwinding(error)
                }
            },
            Pending::Unwinding(error) => return self.pop_frames(top, Ok(error)),
            abort @ Pending::Abort(_) => {
                self.keep_trace(top, None);
                return self.pop_frames(top, Err(abort));
            }
        };
        let _ = self.fail(next);
        Step::Throw(top)
    }

    /// Deals with the error of a native function that `top` has called, while that is still known.
    #[cold]
    pub(super) fn raise_from(
        &self,
        top: Cursor,
        native: Gc<'static, Function<'static>>,
        _: Thrown,
    ) -> Thrown {
        self.fail(self.raise(top, self.take_pending(), Some(Culprit::Function(native))))
    }

    /// Gives an error its value and filters it, unless that has been done.
    fn raise(&self, top: Cursor, error: Pending, culprit: Option<Culprit>) -> Pending {
        match error {
            Pending::Fault(fault, language) => {
                let error = self.describe(top, &fault, language);
                let named = fault.native.zip(language).map(|(name, of)| Culprit::Named(name, of));
                self.filter(top, error, culprit.or(named))
            }
            Pending::Raised(error) => self.filter(top, error, culprit),
            later => later,
        }
    }

    fn take_pending(&self) -> Pending {
        self.pending.take().expect("a `Thrown` was passed on after its error had been caught")
    }

    /// Takes the pending error, for Rust code whose frame is the top one.
    pub(crate) fn catch(&self, top: Cursor, _: Thrown) -> Error {
        match self.take_pending() {
            Pending::Fault(fault, language) => Error::Thrown(self.describe(top, &fault, language)),
            Pending::Raised(error) | Pending::Filtered(error) | Pending::Unwinding(error) => {
                Error::Thrown(error)
            }
            Pending::Abort(reason) => Error::Aborted(reason),
        }
    }

    fn describe(&self, top: Cursor, fault: &Fault, language: Option<&'static Language>) -> Root {
        let cx = self.cx();
        match language.or_else(|| Some(self.frames(top, 1).pop()?.function.prototype().language)) {
            Some(language) => {
                let frames = self.frames(top, language.frames_for_fault);
                let error = cx.root((language.describe_fault)(cx, fault, &frames));
                if fault.message == b"stack overflow" {
                    self.enforcer.overflow.set(Some(error.clone()));
                }
                error
            }
            None => cx.root(Str::new(cx, &fault.message)),
        }
    }

    /// The first catch or coroutine below the top, or call from Rust if that is wanted.
    fn first_stop(&self, top: Cursor, stops_at_host: bool) -> Option<Stop> {
        let mut stop = None;
        let catch_in = |frame: Frame<'static>, register: &dyn Fn(usize) -> Value<'static>| {
            frame.function.prototype().bytecode()?.handlers_at(frame.index).find_map(|handler| {
                match handler.kind {
                    HandlerKind::Catch { filter } => {
                        Some(Stop::Catch { filter: filter.map(register) })
                    }
                    HandlerKind::Finally => None,
                }
            })
        };
        let _ = self.walk(top, &mut |entry| {
            stop = match entry {
                Entry::Frame(frame, register) => catch_in(frame, register),
                Entry::Marker(end @ (Marker::Coroutine | Marker::Finalizer | Marker::Apart)) => {
                    Some(Stop::Marker(end))
                }
                Entry::Marker(Marker::Host | Marker::Tool) if stops_at_host => {
                    Some(Stop::Marker(Marker::Host))
                }
                Entry::Marker(_) => None,
            };
            if stop.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        stop
    }

    /// The function for a culprit's frame. One that does part of the work of a built-in function
    /// of the same name needs none.
    fn function_of(&self, culprit: Culprit, top: Cursor) -> Option<Gc<'static, Function<'static>>> {
        let function = match culprit {
            Culprit::Function(function) => function,
            Culprit::Named(name, language) => {
                let body = Native::Leaf(|cx, _| Err(cx.fault("this function cannot be called")));
                let prototype = Prototype::native(self.cx(), language, &name, 0, body);
                Function::new(self.cx(), prototype, &[])
            }
        };
        (!self.is_part_of_builtin(top, &function.prototype())).then_some(function)
    }

    /// Whether a native function that `top` calls does part of the work of one of the same name.
    pub(super) fn is_part_of_builtin(&self, top: Cursor, native: &Prototype<'static>) -> bool {
        self.frames(top, 1).first().is_some_and(|frame| {
            let caller = frame.function.prototype();
            caller.signature.builtin
                && caller.bytecode().is_some()
                && caller.signature.name == native.signature.name
        })
    }

    /// Whether a filter is running, and so may go beyond the usual limits.
    pub(super) fn is_filtering(&self) -> bool {
        self.stack_limit.get() != self.usual_stack_limit()
    }

    fn filter(&self, top: Cursor, error: Root, mut culprit: Option<Culprit>) -> Pending {
        self.note_error_while_closing();
        if self.instruments.attached.borrow().iter().any(|it| it.filter.errors) {
            let cx = self.cx();
            let native = culprit.and_then(|culprit| self.function_of(culprit, top));
            let kept = native.map(|native| cx.root(native));
            if self.broadcast(top, native, EventKind::Error, error.get(cx)).is_err() {
                return self.take_pending();
            }
            culprit = kept.and_then(|native| native.get(cx).cast()).map(Culprit::Function);
        }
        let stop = match self.first_stop(top, true) {
            Some(Stop::Catch { filter: None }) => return Pending::Unwinding(error),
            Some(Stop::Marker(Marker::Host)) => self.first_stop(top, false),
            stop => stop,
        };
        let filter = match stop {
            Some(Stop::Catch { filter: Some(filter) }) => filter,
            Some(Stop::Marker(Marker::Coroutine)) => {
                self.note_culprit(culprit.and_then(|culprit| self.function_of(culprit, top)));
                return Pending::Filtered(error);
            }
            _ => return Pending::Filtered(error),
        };
        let limit = self.stack_limit.replace(self.usual_stack_limit().wrapping_add(FILTER_SLOTS));
        let native = culprit.and_then(|culprit| self.function_of(culprit, top));
        let host = self.push_marker(top, Marker::Host, native.map(|native| native.raw()));
        let filtered = self.call_from_host(host, filter, &[error.get(self.cx())]);
        self.stack_limit.set(limit);
        // An error from inside the filter has its value by now, so this is a refusal to start it.
        if let Some(Pending::Fault(fault, _)) = &mut *self.pending.borrow_mut() {
            fault.message = Fault::CANNOT_FILTER.into();
        }
        match filtered.map_err(|thrown| self.catch(host, thrown)) {
            Ok(results) => Pending::Filtered(
                self.cx().root(results.cast().map_or(Value::NIL, |all: Values| all.get(0))),
            ),
            Err(Error::Thrown(error)) => Pending::Filtered(error),
            Err(Error::Aborted(reason)) => Pending::Abort(reason),
        }
    }

    /// Pops frames as far as a handler or a marker. An abort passes every handler.
    fn pop_frames(&self, mut top: Cursor, mut error: Result<Root, Pending>) -> Step {
        let marker = loop {
            if let Some(marker) = top.marker() {
                break marker;
            }
            top.instruction().note(Instruction::HAS_THROWN);
            if top.opcode() == opcode::PROBE {
                self.fail_locations(top, &mut error);
            }
            if self.instruments.has_flows.get() {
                crate::instrument::note_stop(&top.describe(), 1, None);
            }
            if let Ok(error) = &error
                && let Some(handler) = self.enter_handler(top, error)
            {
                return Step::Run(handler);
            }
            if let Err(Pending::Abort(reason)) = &mut error
                && let Some(Unwinding { above, action }) = reason.downcast_mut()
            {
                match above.checked_sub(1) {
                    Some(fewer) => *above = fewer,
                    None => return self.end_unwinding(top, action),
                }
            }
            top = top.caller();
        };
        let is_clean_close =
            marker == Marker::Coroutine && error.is_ok() && self.has_closed_cleanly();
        let state = match marker {
            // Rust code may catch it, and otherwise what lies beyond is still to be looked at.
            Marker::Host | Marker::Finalizer | Marker::Apart | Marker::Tool => Pending::Filtered,
            Marker::Coroutine => Pending::Raised,
            Marker::Compiled | Marker::Bridge => Pending::Unwinding,
        };
        let thrown = self.fail(error.map_or_else(|abort| abort, state));
        match marker {
            Marker::Host | Marker::Finalizer | Marker::Apart | Marker::Tool => {
                Step::Finished(Err(thrown))
            }
            Marker::Compiled => self.resume_compiled(top, thrown.into_results()),
            Marker::Bridge => Step::Throw(top.caller()),
            Marker::Coroutine => {
                self.end_coroutine();
                if !is_clean_close {
                    return Step::Throw(top.caller());
                }
                self.pending.take();
                Step::Deliver(top.caller(), porcini_heap::IntoValue::into_value(Values::NONE))
            }
        }
    }

    /// The handler that an error in a frame leads to.
    pub(super) fn handler_of(&self, top: Cursor) -> Option<Handler> {
        let code = top.function().prototype().as_ref().bytecode()?;
        let may_catch = self.closing_passes(top);
        code.handlers_at(top.index())
            .find(|handler| may_catch || handler.kind == HandlerKind::Finally)
    }

    fn enter_handler(&self, top: Cursor, error: &Root) -> Option<Cursor> {
        let handler = self.handler_of(top)?;
        if handler.kind != HandlerKind::Finally {
            self.note_catch_while_closing();
            self.front.escaping.take();
        }
        // SAFETY: the register is within the frame.
        unsafe { *top.frame.add(handler.register) = error.get(self.cx()) };
        Some(top.skip(handler.start as isize - top.index() as isize))
    }
}

/// What compiled code needs in order to unwind its own frames.
impl Vm {
    /// Whether the pending error has been dealt with as far as that needs the whole stack.
    pub fn is_unwinding(&self) -> bool {
        matches!(*self.pending.borrow(), Some(Pending::Unwinding(_) | Pending::Abort(_)))
    }

    /// Whether popping frames takes nothing but finding the handler.
    pub fn unwinds_plainly(&self) -> bool {
        matches!(*self.pending.borrow(), Some(Pending::Unwinding(_)))
            && !self.instruments.has_tools.get()
            && !self.is_closing()
    }

    /// Takes the error that [unwinds plainly](Self::unwinds_plainly) into a handler.
    pub fn take_unwinding(&self, is_caught: bool) -> Value<'static> {
        let Pending::Unwinding(error) = self.take_pending() else {
            unreachable!("it is not unwinding")
        };
        if is_caught {
            self.front.escaping.take();
        }
        error.get(self.cx())
    }

    /// Goes on unwinding with an error, after a finalizer.
    pub fn throw_again(&self, error: Value<'_>) -> Thrown {
        self.fail(Pending::Filtered(self.cx().root(crate::error::rebrand(error))))
    }
}
