//! Rust closures as guest functions.
//!
//! Each type of closure gets a native function of its own, which finds the closure in its one
//! captured variable. A panic stops there, and goes on as an abort, so the context stays sound.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::handle::Shared;
use super::{Error, FromGuest, Guest, Handle, Maker, Raw, Result, ToResults, Variadic};
use crate::{
    Arguments, Cx, Function, Gc, HeapType, IntoValue, Native, Prototype, Root, Runtime, Scope,
    Subject, Thrown, Trace, Value, Values,
};

/// A parameter of a host function: any [`FromGuest`], `&str`, `&[u8]`, a reference to a
/// [`HostObject`](super::HostObject), or a last [`Variadic`].
pub trait Argument {
    /// What keeps it valid during the call.
    #[doc(hidden)]
    type Held<'gc>;
    /// The parameter itself, under any lifetime.
    #[doc(hidden)]
    type Lent<'a>;

    #[doc(hidden)]
    fn hold<'gc>(first: Raw<'gc>, rest: Rest<'_, 'gc>) -> Result<Self::Held<'gc>>;

    #[doc(hidden)]
    fn lend<'a>(held: &'a mut Self::Held<'_>) -> Self::Lent<'a>;
}

/// The arguments from one on.
#[derive(Clone, Copy)]
pub struct Rest<'a, 'gc>(&'a [Value<'gc>]);

impl<T: FromGuest> Argument for T {
    type Held<'gc> = Option<T>;
    type Lent<'a> = T;

    #[inline]
    fn hold<'gc>(first: Raw<'gc>, _: Rest<'_, 'gc>) -> Result<Option<T>> {
        T::from_guest(first).map(Some)
    }

    #[inline]
    fn lend(held: &mut Option<T>) -> T {
        held.take().expect("it is lent once")
    }
}

impl<T: FromGuest> Argument for Variadic<T> {
    type Held<'gc> = Vec<T>;
    type Lent<'a> = Self;

    fn hold<'gc>(first: Raw<'gc>, rest: Rest<'_, 'gc>) -> Result<Vec<T>> {
        rest.0.iter().map(|&value| T::from_guest(Raw { value, ..first })).collect()
    }

    fn lend(held: &mut Vec<T>) -> Self {
        Self(std::mem::take(held))
    }
}

macro_rules! borrowed {
    ($($type:ty: $read:ident),*) => {$(
        impl Argument for &$type {
            type Held<'gc> = &'gc $type;
            type Lent<'a> = &'a $type;

            #[inline]
            fn hold<'gc>(first: Raw<'gc>, _: Rest<'_, 'gc>) -> Result<&'gc $type> {
                first.$read()
            }

            #[inline]
            fn lend<'a>(held: &'a mut &$type) -> &'a $type {
                held
            }
        }
    )*};
}

borrowed!(str: text, [u8]: bytes);

/// A closure whose parameters are up to eight [`Argument`]s, and whose result is a [`ToResults`].
/// Compiled code calls it directly.
pub trait HostFunction<Signature>: Send + 'static {
    #[doc(hidden)]
    fn call<'gc>(&mut self, maker: Maker<'gc>, arguments: Rest<'_, 'gc>) -> Returned<'gc>;
}

/// A closure that takes a [`Guest`], and then up to eight [`FromGuest`] parameters.
pub trait ReentrantFunction<Signature>: Send + 'static {
    #[doc(hidden)]
    fn call(&self, guest: &mut Guest, arguments: &Given) -> Result<Given, Raised>;
}

/// Proof that an error has been sent into the guest.
pub struct Raised(pub(super) Thrown);

/// A list of values that lasts while guest code runs.
pub struct Given(Root);

type Returned<'gc> = Result<super::convert::RawList<'gc>, Raised>;

impl<'gc> Rest<'_, 'gc> {
    /// Converts the argument at an index.
    #[inline(always)]
    pub(super) fn hold<A: Argument>(
        self,
        cx: Cx<'gc>,
        index: usize,
    ) -> Result<A::Held<'gc>, Raised> {
        let rest = self.0.get(index..).unwrap_or_default();
        let first = Raw { cx, value: rest.first().copied().unwrap_or_default() };
        A::hold(first, Rest(rest))
            .map_err(|error| Raised(error.raise(cx, Subject::Argument(index))))
    }
}

#[inline(always)]
pub(super) fn give(maker: Maker<'_>, results: impl ToResults) -> Returned<'_> {
    results.to_results(maker).map_err(|error| Raised(error.raise(maker.0, Subject::None)))
}

macro_rules! functions {
    ($(($($part:ident $held:ident $index:tt),*))*) => {$(
        /// The first bound on the closure gives inference the types of its parameters.
        impl<Closure, Results, $($part: Argument),*> HostFunction<fn($($part),*) -> Results> for Closure
        where
            Closure: FnMut($($part),*) -> Results + FnMut($($part::Lent<'_>),*) -> Results,
            Closure: Send + 'static,
            Results: ToResults,
        {
            #[inline]
            fn call<'gc>(&mut self, maker: Maker<'gc>, _arguments: Rest<'_, 'gc>) -> Returned<'gc> {
                /// This picks the second bound.
                #[inline]
                #[allow(clippy::too_many_arguments, reason = "they are the closure's")]
                fn apply<R, $($part),*>(mut closure: impl FnMut($($part),*) -> R, $($held: $part),*) -> R {
                    closure($($held),*)
                }
                $(let mut $held = _arguments.hold::<$part>(maker.0, $index)?;)*
                give(maker, apply(self, $($part::lend(&mut $held)),*))
            }
        }

        impl<Closure, Results, $($part: FromGuest),*> ReentrantFunction<fn($($part),*) -> Results> for Closure
        where
            Closure: Fn(&mut Guest, $($part),*) -> Results + Send + 'static,
            Results: ToResults,
        {
            fn call(&self, guest: &mut Guest, arguments: &Given) -> Result<Given, Raised> {
                let ($(mut $held,)*) = guest.with(|maker| {
                    let _list = arguments.0.get(maker.0).cast().unwrap_or(Values::NONE);
                    Ok(($(Rest(_list.as_slice()).hold::<$part>(maker.0, $index)?,)*))
                })?;
                let results = self(guest, $($part::lend(&mut $held)),*);
                let ended = guest.ended.take();
                guest.with(|maker| match ended {
                    Some(error) => Err(Raised(error.raise(maker.0, Subject::None))),
                    None => Ok(Given(maker.0.root(give(maker, results)?.0))),
                })
            }
        }

        super::task::async_function!($($part $held $index),*);
    )*};
}

functions! {
    ()
    (A a 0)
    (A a 0, B b 1)
    (A a 0, B b 1, C c 2)
    (A a 0, B b 1, C c 2, D d 3)
    (A a 0, B b 1, C c 2, D d 3, E e 4)
    (A a 0, B b 1, C c 2, D d 3, E e 4, F f 5)
    (A a 0, B b 1, C c 2, D d 3, E e 4, F f 5, G g 6)
    (A a 0, B b 1, C c 2, D d 3, E e 4, F f 5, G g 6, H h 7)
}

/// A closure, which never moves, and its type. Asking the closure for that would take a call.
#[derive(HeapType, Trace)]
struct Closure(#[trace(skip)] Box<dyn Any>, #[trace(skip)] TypeId);

/// A function that runs a native one, which captures a closure.
pub(super) fn enclose<'gc, C: Any>(
    cx: Cx<'gc>,
    name: &str,
    native: Native,
    closure: C,
) -> Gc<'gc, Function<'gc>> {
    cx.charge(size_of_val(&closure));
    let closure = Gc::owning(cx, Closure(Box::new(closure), TypeId::of::<C>())).into_value();
    Function::new(cx, Prototype::native(cx, Shared::of(cx).language, name, 1, native), &[closure])
}

/// The closure of a function from [`enclose`], unless a debugger has replaced it.
#[inline]
pub(super) fn enclosed<'gc, C: Any>(
    cx: Cx<'gc>,
    function: Gc<'gc, Function<'gc>>,
) -> crate::Result<&'gc C> {
    let closure = Function::capture(function, 0).get(cx).cast::<Gc<Closure>>();
    match closure.map(Gc::as_ref) {
        Some(Closure(held, id)) if *id == TypeId::of::<C>() => {
            // SAFETY: that is the type of what the box holds.
            Ok(unsafe { &*(&raw const **held).cast() })
        }
        _ => Err(cx.fault("the host function has lost its closure")),
    }
}

/// Runs the host's code.
#[inline(always)]
pub(super) fn shielded<T>(
    cx: Cx<'_>,
    action: impl FnOnce() -> Result<T, Raised>,
) -> crate::Result<T> {
    match catch_unwind(AssertUnwindSafe(action)) {
        Ok(outcome) => outcome.map_err(|raised| raised.0),
        Err(payload) => Err(cx.abort(Error::of_panic(&*payload))),
    }
}

pub(super) fn leaf<'gc, S, F: HostFunction<S>>(
    cx: Cx<'gc>,
    name: &str,
    closure: F,
) -> Gc<'gc, Function<'gc>> {
    let run = Native::Leaf(|cx, Arguments { values, callee }| {
        // A leaf cannot call the guest, so nothing else has the closure.
        let mut closure = enclosed::<RefCell<F>>(cx, callee)?.borrow_mut();
        shielded(cx, || Ok(closure.call(Maker(cx), Rest(values))?.0))
    });
    enclose(cx, name, run, RefCell::new(closure))
}

pub(super) fn arguments<'a, 'gc>(values: &'a [Value<'gc>]) -> Rest<'a, 'gc> {
    Rest(values)
}

fn reenter<S, F: ReentrantFunction<S>>(
    scope: &mut Scope<'_>,
    arguments: Root,
) -> crate::Result<Root> {
    let (closure, shared) = scope.with_frames(1, |cx, frames| {
        let closure = enclosed::<std::rc::Rc<F>>(cx, frames[0].function)?;
        Ok((closure.clone(), Shared::of(cx).clone()))
    })?;
    // SAFETY: the guest is dropped before the scope is used again, and cannot be moved out.
    let mut guest = Guest::new(unsafe { scope.unbounded() }, shared, false);
    let outcome = catch_unwind(AssertUnwindSafe(|| closure.call(&mut guest, &Given(arguments))));
    match outcome {
        Ok(outcome) => outcome.map(|given| given.0).map_err(|raised| raised.0),
        Err(payload) => Err(scope.with(|cx| cx.abort(Error::of_panic(&*payload)))),
    }
}

impl Guest {
    /// Makes a closure a function of the guest's. The name is for errors and stack traces.
    ///
    /// The guest can catch an error that it returns. A panic ends the run, with
    /// [`ErrorKind::Panic`](super::ErrorKind::Panic).
    pub fn function<S>(&mut self, name: &str, closure: impl HostFunction<S>) -> Handle {
        self.with(|maker| maker.keep(leaf(maker.0, name, closure).into_value()))
    }

    /// Makes a closure a global function.
    pub fn set_function<S>(&mut self, name: &str, closure: impl HostFunction<S>) -> Result<()> {
        let function = self.function(name, closure);
        self.set_global(name, function)
    }

    /// As [`Guest::function`], for a closure that uses the guest, as to call it back. That is
    /// slower, and the guest cannot yield across it.
    pub fn reentrant_function<S, F: ReentrantFunction<S>>(
        &mut self,
        name: &str,
        closure: F,
    ) -> Handle {
        self.with(|maker| {
            let run = Native::Scoped(reenter::<S, F>);
            maker.keep(enclose(maker.0, name, run, std::rc::Rc::new(closure)).into_value())
        })
    }
}
