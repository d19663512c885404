//! What a host can do with a context.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use corosensei::stack::DefaultStack;

use super::handle::Shared;
use super::{Error, FromGuest, FromResults, Handle, Maker, Result, ToGuest, ToResults};
use crate::{
    Collection, Cx, Failure, Interop, IntoValue, Language, Limits, Outcome, Runtime, Scope, Source,
    Symbol, Value,
};

/// The runtime's recursion is bounded to fit in this, with room to spare for host functions.
const STACK_BYTES: usize = 16 << 20;

thread_local! {
    /// The stack that this thread's guests run on, so that the size of its own does not matter.
    static SPARE_STACK: Cell<Option<Box<DefaultStack>>> = const { Cell::new(None) };
}

/// The guest of a [`Context`](super::Context), which dereferences to this. A reentrant host
/// function gets it too.
///
/// It is unsized, so that one cannot be swapped with another.
pub struct Guest<Unsized: ?Sized = [()]> {
    pub(super) scope: Scope<'static>,
    pub(super) shared: Rc<Shared>,
    /// Whether the next call is from the host itself, and so starts a run.
    is_outside: bool,
    /// In a host function, the error that has ended the run.
    pub(super) ended: Option<Error>,
    _unsized: Unsized,
}

impl Guest<[(); 0]> {
    pub(super) fn new(scope: Scope<'static>, shared: Rc<Shared>, is_outside: bool) -> Self {
        Self { scope, shared, is_outside, ended: None, _unsized: [] }
    }
}

impl Guest {
    /// Runs statements.
    pub fn exec(&mut self, code: &str) -> Result<()> {
        self.run(&Source::new("chunk", code))
    }

    /// Gives the value of an expression, or what statements return.
    pub fn eval<R: FromResults>(&mut self, code: &str) -> Result<R> {
        self.run(&Source::entry("chunk", code))
    }

    /// Runs a source, such as a file from [`Source::read`], and gives what it returns.
    pub fn run<R: FromResults>(&mut self, source: &Source) -> Result<R> {
        self.enter(|guest| {
            let program = guest.load(source)?;
            guest.call(&program, ())
        })
    }

    /// Compiles a source to the function that runs it.
    pub fn load(&mut self, source: &Source) -> Result<Handle> {
        self.load_as(self.shared.language, source)
    }

    /// As [`Guest::load`], in any language. The host needs no permission for that.
    pub fn load_as(&mut self, language: &'static Language, source: &Source) -> Result<Handle> {
        self.enter(|guest| {
            let program = guest.with(|maker| {
                maker.0.compile(language, source).map(|program| maker.keep(program.into_value()))
            });
            // A parser that was told to stop gives a mistake that the source does not have.
            guest.attempt(|scope| scope.with(|cx| cx.check_interrupt()))?;
            Ok(program.map_err(Failure::from)?)
        })
    }

    /// As [`Guest::load`], for code that has the members of `environment` as its only globals.
    pub fn load_in(&mut self, source: &Source, environment: impl ToGuest) -> Result<Handle> {
        let (language, program) = (self.shared.language, self.load(source)?);
        let enclose = language.with_environment.ok_or_else(|| {
            Error::runtime(format_args!("{} has only one environment", language.name))
        })?;
        self.with(|maker| {
            let program = maker.get(&program)?.cast().expect("a source compiles to a function");
            Ok(maker.keep(enclose(maker.0, program, maker.make(environment)?).into_value()))
        })
    }

    /// Calls a function, or any other value that can be called. Several arguments or results are a tuple.
    #[inline]
    pub fn call<R: FromResults>(
        &mut self,
        callee: &Handle,
        arguments: impl ToResults,
    ) -> Result<R> {
        self.enter(|guest| {
            let (shared, mut refusal) = (&guest.shared, None);
            let called = guest.scope.call_then(
                |cx| {
                    let parts = shared.get(cx, callee).and_then(|callee| {
                        callable(cx, callee, arguments.to_results(Maker(cx))?.0)
                    });
                    parts.map_err(|error| refusal = Some(error)).ok()
                },
                |cx, results| R::from_results(Maker(cx).results(results)),
            );
            match called {
                Some(results) => {
                    results.map_err(|thrown| Error::catch(&mut guest.scope, thrown))?
                }
                None => Err(refusal.expect("only an error keeps a call from starting")),
            }
        })
    }

    /// Calls the member of an object that has a name. If that is a method, it gets the object first.
    pub fn call_method<R: FromResults>(
        &mut self,
        object: &Handle,
        name: &str,
        arguments: impl ToResults,
    ) -> Result<R> {
        self.enter(|guest| {
            let method = guest.with(|maker| {
                let receiver = Interop::of(maker.0, maker.get(object)?);
                let method = receiver.method(Symbol::new(maker.0, name));
                Ok::<_, Error>(method.map(|method| maker.keep(method.into_value())))
            })?;
            match method {
                Some(method) => guest.call(&method, (object, arguments)),
                None => guest.get(object, name).and_then(|member| guest.call(&member, arguments)),
            }
        })
    }

    /// Reads a global. One that does not exist is nil.
    pub fn global<T: FromGuest>(&mut self, name: &str) -> Result<T> {
        self.with(|maker| {
            let value = (self.shared.language.global)(maker.0, Symbol::new(maker.0, name));
            T::from_guest(maker.raw(value)).map_err(|it| it.within(format_args!("global '{name}'")))
        })
    }

    /// Defines or assigns a global.
    pub fn set_global(&mut self, name: &str, value: impl ToGuest) -> Result<()> {
        self.with(|maker| {
            let (name, value) = (Symbol::new(maker.0, name), maker.make(value)?);
            (self.shared.language.set_global)(maker.0, name, value);
            Ok(())
        })
    }

    /// Reads a member, an entry, or an element counted from zero. One that does not exist is nil.
    pub fn get<T: FromGuest>(&mut self, object: &Handle, key: impl ToGuest) -> Result<T> {
        self.send(|maker| {
            let (object, key) = (maker.get(object)?, maker.make(key)?);
            Ok(Interop::of(maker.0, object).read(maker.0, key, 0))
        })
    }

    /// Writes a member, an entry, or an element counted from zero.
    pub fn set(&mut self, object: &Handle, key: impl ToGuest, value: impl ToGuest) -> Result<()> {
        let written = self.send(|maker| {
            let (object, key, value) = (maker.get(object)?, maker.make(key)?, maker.make(value)?);
            Ok(Interop::of(maker.0, object).write(maker.0, key, value, 0))
        });
        written.map(|super::convert::Ignored| ())
    }

    /// The number of an array's elements.
    pub fn length(&mut self, array: &Handle) -> Result<usize> {
        self.with(|maker| maker.raw(maker.get(array)?).length())
    }

    /// The text that a value's language shows for it.
    pub fn display(&mut self, value: &Handle) -> Result<String> {
        self.send(|maker| Ok(Interop::of(maker.0, maker.get(value)?).display()))
    }

    /// A new, empty object that takes any members and elements: in Lua, a table.
    pub fn table(&mut self) -> Handle {
        self.with(|maker| maker.keep(super::collection::new(maker.0)))
    }

    /// Moves a Rust value into the guest.
    pub fn create(&mut self, value: impl ToGuest) -> Result<Handle> {
        self.with(|maker| Ok(maker.keep(maker.make(value)?)))
    }

    /// Converts the value of a handle.
    pub fn convert<T: FromGuest>(&mut self, value: &Handle) -> Result<T> {
        self.with(|maker| T::from_guest(maker.raw(maker.get(value)?)))
    }

    /// The bytes that the heap holds, garbage included.
    pub fn used_memory(&self) -> usize {
        self.scope.with(|cx| cx.heap().statistics().bytes_in_use)
    }

    /// Collects all garbage, and runs the finalizers of what has died.
    pub fn collect(&mut self) -> Result<()> {
        self.enter(|guest| {
            guest.attempt(|scope| scope.collect(Collection::Full))?;
            guest.attempt(|scope| scope.with(|cx| cx.check_interrupt()))
        })
    }

    /// Collects the young objects, and works on a full collection for the rest of the time. It gives
    /// whether that collection has ended; if not, the next call goes on with it.
    pub fn collect_within(&mut self, budget: Duration) -> Result<bool> {
        let kind = Instant::now().checked_add(budget).map_or(Collection::Full, Collection::Until);
        self.enter(|guest| guest.attempt(|scope| scope.collect(kind)))?;
        Ok(!self.scope.with(|cx| cx.heap().is_collecting()))
    }

    /// Stops or restarts the collections that allocation causes. Those for the memory limit go on.
    pub fn set_automatic_collection(&mut self, is_automatic: bool) {
        self.scope.with(|cx| cx.heap().set_automatic(is_automatic));
    }

    /// Runs code on the API that languages and tools use.
    ///
    /// # Safety
    /// Nothing that is not `Send`, such as a `Root` or an `Rc`, may be left shared between the
    /// context and the host, unless the context never leaves this thread.
    pub unsafe fn with_scope<R>(&mut self, action: impl FnOnce(&mut Scope<'_>) -> R) -> Result<R> {
        self.enter(|guest| Ok(action(&mut guest.scope)))
    }

    #[inline]
    pub(super) fn with<R>(&self, action: impl for<'gc> FnOnce(Maker<'gc>) -> R) -> R {
        self.scope.with(|cx| action(Maker(cx)))
    }

    pub(super) fn attempt<T>(
        &mut self,
        action: impl FnOnce(&mut Scope<'_>) -> crate::Result<T>,
    ) -> Result<T> {
        action(&mut self.scope).map_err(|thrown| Error::catch(&mut self.scope, thrown))
    }

    /// Sends a message whose answer may need guest code.
    fn send<T: FromGuest>(
        &mut self,
        message: impl for<'gc> FnOnce(Maker<'gc>) -> Result<crate::Result<Outcome<'gc>>>,
    ) -> Result<T> {
        self.enter(|guest| {
            let mut refusal = None;
            let answer = guest.attempt(|scope| {
                scope.complete(|cx| {
                    message(Maker(cx)).unwrap_or_else(|error| {
                        refusal = Some(error);
                        Ok(Outcome::Value(Value::NIL))
                    })
                })
            })?;
            refusal.map_or(Ok(()), Err)?;
            guest.with(|maker| T::from_guest(maker.raw(answer.get(maker.0))))
        })
    }

    /// Runs what may run guest code. From the host itself that is a run, with limits of its own.
    #[inline]
    pub(super) fn enter<T>(&mut self, action: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.enter_within(None, action)
    }

    /// As [`Guest::enter`], with other limits than the context's if some are given.
    #[inline]
    pub(super) fn enter_within<T>(
        &mut self,
        limits: Option<&Limits>,
        action: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if !self.is_outside {
            self.ended.clone().map_or(Ok(()), Err)?;
            let outcome = action(self);
            self.ended = outcome.as_ref().err().filter(|error| error.is_final()).cloned();
            return outcome;
        }
        self.shared.free_released();
        let run = Run::start(self, limits);
        let mut stack = SPARE_STACK.try_with(Cell::take).ok().flatten().unwrap_or_else(new_stack);
        let outcome = corosensei::on_stack(&mut *stack, || action(run.0));
        let _ = SPARE_STACK.try_with(|spare| spare.set(Some(stack)));
        let flushed = run.0.scope.with(|cx| {
            if cx.console().has_waiting_output() { cx.console().flush() } else { Ok(()) }
        });
        let outcome = outcome.inspect_err(|_| run.0.scope.forget_frames())?;
        flushed.map(|()| outcome).map_err(|error| Failure::of_output(&error).into())
    }
}

/// A call from the host itself. Dropping it ends it, even in a panic.
struct Run<'a>(&'a mut Guest);

impl<'a> Run<'a> {
    #[inline]
    fn start(guest: &'a mut Guest, limits: Option<&Limits>) -> Self {
        guest.is_outside = false;
        // SAFETY: dropping this ends it.
        unsafe { guest.scope.start_run(limits) };
        Self(guest)
    }
}

impl Drop for Run<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: it is a local of the call that started the run.
        unsafe { self.0.scope.end_run() };
        (self.0.is_outside, self.0.ended) = (true, None);
    }
}

#[cold]
fn new_stack() -> Box<DefaultStack> {
    DefaultStack::new(STACK_BYTES).expect("the system refused the address space for a stack").into()
}

/// The function that a call of any value runs, with its arguments.
#[inline(always)]
pub(super) fn callable<'gc>(
    cx: Cx<'gc>,
    callee: Value<'gc>,
    arguments: crate::Values<'gc>,
) -> Result<(Value<'gc>, crate::Values<'gc>)> {
    if callee.tag() == crate::Tag::FUNCTION {
        return Ok((callee, arguments));
    }
    let handler = Interop::of(cx, callee).call_handler();
    let handler = handler.ok_or_else(|| Maker(cx).raw(callee).mismatch("function"))?;
    Ok((handler.into_value(), arguments.after(cx, &[callee])))
}
