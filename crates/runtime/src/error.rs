//! Errors. The error itself waits in the context, and a [`Thrown`] travels up in its place, so a
//! failure costs compiled code one test of a status.

use std::any::Any;
use std::fmt::Display;
use std::rc::Rc;

use porcini_heap::{Cx, Gc, HeapType, IntoValue, OutOfMemory, Root, Value};
use porcini_macros::Staged;

use crate::machine::Vm;
use crate::machine::interrupt::Interrupter;
use crate::{
    Console, Coroutine, Failure, Function, Language, Limit, Options, Permission, Source,
    SyntaxError,
};

/// The result of anything that a guest error can end.
pub type Result<T, E = Thrown> = std::result::Result<T, E>;

/// Proof that an error is waiting in the context. Pass it on with `?`.
#[derive(Clone, Copy, Debug, Staged)]
#[must_use]
pub struct Thrown(pub(crate) ());

/// An error that Rust code has caught.
pub enum Error {
    /// The guest threw this value, or a fault became it.
    Thrown(Root),
    /// Someone called [`Runtime::abort`] with this.
    Aborted(Box<dyn Any>),
}

/// An error that Rust code has found. Its language turns it into a value once the stack is at hand
/// to say where.
#[derive(Debug)]
pub struct Fault {
    /// What went wrong.
    pub message: Vec<u8>,
    /// The value to blame.
    pub subject: Subject,
    /// The native function that raised it. Such a function has no frame.
    pub native: Option<Box<str>>,
}

/// The value that a fault blames.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    /// None in particular.
    None,
    /// An operand of the failing instruction, from zero. That of a call is the callee.
    Operand(usize),
    /// An argument of the failing built-in function, from zero.
    Argument(usize),
}

/// The waiting error, and how far it has got.
pub(crate) enum Pending {
    Fault(Fault, Option<&'static Language>),
    /// No filter has seen it yet.
    Raised(Root),
    /// It is not yet known whether it ends a coroutine.
    Filtered(Root),
    Unwinding(Root),
    /// No guest handler sees it.
    Abort(Box<dyn Any>),
}

/// What a [`Cx`] can do inside a running context.
pub trait Runtime<'gc>: Copy {
    /// Throws a value.
    fn throw(self, value: impl IntoValue<'gc>) -> Thrown;

    /// Raises a fault that blames a value.
    fn blame(self, subject: Subject, message: impl Into<Vec<u8>>) -> Thrown;

    /// Raises a fault.
    fn fault(self, message: impl Into<Vec<u8>>) -> Thrown {
        self.blame(Subject::None, message)
    }

    /// Turns a refused allocation into an error that the guest can catch or, under a limit on memory,
    /// into an abort.
    fn check<T>(self, allocation: Result<T, OutOfMemory>) -> Result<T>;

    /// Ends the guest's run. No guest handler runs, and the host gets the reason.
    fn abort(self, reason: impl Any) -> Thrown;

    /// The handle through which other threads stop this context's guest.
    fn interrupter(self) -> &'gc Interrupter;

    /// Raises the error of an abort or an interrupt that waits, as a safepoint would.
    fn check_interrupt(self) -> Result<()>;

    /// Sends a caught error on its way again.
    fn rethrow(self, error: Error) -> Thrown;

    /// The context's one object of this type, which a language set with `set_state`.
    fn state<T: HeapType<'gc>>(self) -> Option<Gc<'gc, T>>;

    /// Keeps an object for `state` to find.
    fn set_state<T: HeapType<'gc>>(self, state: Gc<'gc, T>);

    /// Sets the function that is called with each object from [`Cx::finalize_when_dead`] that
    /// has died. What it throws is dropped. A function that has died is called itself instead.
    fn set_finalizer(self, function: Gc<'gc, Function<'gc>>);

    /// The coroutine that is running, unless the main thread is.
    fn current_coroutine(self) -> Option<Gc<'gc, Coroutine<'gc>>>;

    /// Whether the running code could yield.
    fn can_yield(self) -> bool;

    /// The context's standard streams.
    fn console(self) -> &'gc Rc<Console>;

    /// Writes a line to standard output. A failure to do so is a fault.
    fn print_line(self, text: impl Display) -> Result<()> {
        writeln!(self.console(), "{text}")
            .map_err(|error| self.fault(Failure::of_output(&error).message))
    }

    /// The languages whose source a guest may evaluate, from [`Options::languages`](crate::Options::languages).
    fn languages(self) -> &'gc [&'static Language] {
        &self.options().languages
    }

    /// The one of [`Runtime::languages`] that has an id.
    fn language(self, id: &str) -> Option<&'static Language> {
        self.languages().iter().copied().find(|language| language.id == id)
    }

    /// The context's options.
    fn options(self) -> &'gc Options;

    /// Whether the guest has a permission.
    fn permits(self, permission: Permission) -> bool {
        self.options().permissions.contains(&permission)
    }

    /// What is left of the limit on work, if there is one.
    fn work_left(self) -> Option<u64>;

    /// Takes an error that Rust code has just raised, before any frame has seen it.
    fn take_failure(self, thrown: Thrown) -> Failure;

    /// Runs a language's [`set_up`](Language::set_up), unless it has run in this context.
    fn set_up(self, language: &'static Language);

    /// Sets a language up, and turns a source into a function that runs it.
    fn compile(
        self,
        language: &'static Language,
        source: &Source,
    ) -> Result<Gc<'gc, Function<'gc>>, SyntaxError>;
}

#[cold]
fn refuse_allocation(cx: Cx<'_>) -> Thrown {
    if cx.options().limits.memory.is_some() {
        cx.heap().check_limit_soon();
        return cx.abort(Limit::Memory);
    }
    cx.request_full_collection();
    cx.throw(porcini_heap::Str::new(cx, "not enough memory"))
}

impl<'gc> Runtime<'gc> for Cx<'gc> {
    fn throw(self, value: impl IntoValue<'gc>) -> Thrown {
        Vm::of(self).fail(Pending::Raised(self.root(value)))
    }

    #[cold]
    fn blame(self, subject: Subject, message: impl Into<Vec<u8>>) -> Thrown {
        Vm::of(self)
            .fail(Pending::Fault(Fault { message: message.into(), subject, native: None }, None))
    }

    #[inline]
    fn check<T>(self, allocation: Result<T, OutOfMemory>) -> Result<T> {
        allocation.map_err(|OutOfMemory| refuse_allocation(self))
    }

    fn abort(self, reason: impl Any) -> Thrown {
        Vm::of(self).fail(Pending::Abort(Box::new(reason)))
    }

    #[inline]
    fn interrupter(self) -> &'gc Interrupter {
        &Vm::of(self).interrupter
    }

    fn check_interrupt(self) -> Result<()> {
        Vm::of(self).check_interrupt()
    }

    fn rethrow(self, error: Error) -> Thrown {
        Vm::of(self).fail(match error {
            Error::Thrown(value) => Pending::Filtered(value),
            Error::Aborted(reason) => Pending::Abort(reason),
        })
    }

    #[inline(always)]
    fn state<T: HeapType<'gc>>(self) -> Option<Gc<'gc, T>> {
        Vm::of(self).states.borrow().iter().find_map(|&state| rebrand(state).cast())
    }

    fn set_state<T: HeapType<'gc>>(self, state: Gc<'gc, T>) {
        Vm::of(self).states.borrow_mut().insert(0, rebrand(state.into_value()));
    }

    fn set_finalizer(self, function: Gc<'gc, Function<'gc>>) {
        Vm::of(self).finalizer.replace(Some(self.root(function)));
    }

    fn current_coroutine(self) -> Option<Gc<'gc, Coroutine<'gc>>> {
        Vm::of(self).resumptions.borrow().last().map(|resumption| resumption.coroutine())
    }

    #[inline]
    fn can_yield(self) -> bool {
        let vm = Vm::of(self);
        vm.resumptions
            .borrow()
            .last()
            .is_some_and(|resumption| resumption.host_depth == vm.host_depth.get())
    }

    #[inline]
    fn console(self) -> &'gc Rc<Console> {
        &Vm::of(self).front.console
    }

    fn options(self) -> &'gc Options {
        &Vm::of(self).options
    }

    fn work_left(self) -> Option<u64> {
        Vm::of(self).work_left()
    }

    fn take_failure(self, _: Thrown) -> Failure {
        let vm = Vm::of(self);
        vm.failure(&match vm.pending.take().expect("the error has been caught already") {
            Pending::Fault(fault, _) => {
                Error::Thrown(self.root(porcini_heap::Str::new(self, fault.message)))
            }
            Pending::Raised(error) | Pending::Filtered(error) | Pending::Unwinding(error) => {
                Error::Thrown(error)
            }
            Pending::Abort(reason) => Error::Aborted(reason),
        })
    }

    fn set_up(self, language: &'static Language) {
        let ready = &Vm::of(self).front.ready;
        if !ready.borrow().contains(&language) {
            ready.borrow_mut().push(language);
            (language.set_up)(self);
        }
    }

    fn compile(
        self,
        language: &'static Language,
        source: &Source,
    ) -> Result<Gc<'gc, Function<'gc>>, SyntaxError> {
        self.set_up(language);
        (language.compile)(self, source)
    }
}

/// Moves a value into or out of the machine's own storage, which the collector traces.
#[inline(always)]
pub(crate) fn rebrand<'to>(value: Value<'_>) -> Value<'to> {
    // SAFETY: callers use it only between a context's roots and a brand of the same context.
    unsafe { Value::from_words(value.to_words()) }
}
