//! Guests that await Rust's futures.
//!
//! An asynchronous call runs in a coroutine. An asynchronous function leaves its future in the
//! context and yields, through any coroutines of the guest's own. The call awaits that future, leaves
//! its output there, and resumes.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;
use std::time::Instant;

use super::convert::RawList;
use super::function::{Raised, Rest, arguments, enclose, enclosed, give, shielded};
use super::guest::callable;
use super::handle::Shared;
use super::{Context, Error, FromResults, Guest, Handle, Maker, Result, ToResults, Variadic};
use crate::{
    Arguments, Control, Coroutine, Cx, Function, Gc, IntoValue, Limits, Native, Runtime, Signature,
    Source, Status, Tree, Values,
};

/// What a future has given, waiting to become the results of its function.
pub type Output = Box<dyn for<'gc> FnOnce(Maker<'gc>) -> Result<RawList<'gc>, Raised> + Send>;
pub type Awaited = Pin<Box<dyn Future<Output = Output> + Send>>;

/// The asynchronous call whose guest is running.
#[derive(Default)]
pub(super) struct Awaiting {
    coroutine: Option<Handle>,
    future: Option<Awaited>,
    output: Option<Output>,
}

/// A closure that takes up to eight [`FromGuest`](super::FromGuest) parameters, and gives a future
/// whose output is a [`ToResults`].
pub trait AsyncFunction<Signature>: Send + 'static {
    #[doc(hidden)]
    fn start<'gc>(&self, maker: Maker<'gc>, arguments: Rest<'_, 'gc>) -> Result<Awaited, Raised>;
}

macro_rules! async_function {
    ($($part:ident $held:ident $index:tt),*) => {
        impl<Closure, Pending, $($part: FromGuest),*> super::AsyncFunction<fn($($part),*) -> Pending> for Closure
        where
            Closure: Fn($($part),*) -> Pending + Send + 'static,
            Pending: Future<Output: ToResults + Send + 'static> + Send + 'static,
        {
            fn start<'gc>(
                &self,
                _maker: Maker<'gc>,
                _arguments: Rest<'_, 'gc>,
            ) -> Result<super::task::Awaited, Raised> {
                $(let mut $held = _arguments.hold::<$part>(_maker.0, $index)?;)*
                let future = self($($part::lend(&mut $held)),*);
                Ok(Box::pin(async { super::task::output(future.await) }))
            }
        }
    };
}

pub(super) use async_function;

pub(super) fn output(results: impl ToResults + Send + 'static) -> Output {
    Box::new(|maker| give(maker, results))
}

fn start<'gc, S, F: AsyncFunction<S>>(
    cx: Cx<'gc>,
    call: Arguments<'_, 'gc>,
) -> crate::Result<Values<'gc>> {
    let (shared, closure) = (Shared::of(cx), enclosed::<F>(cx, call.callee)?);
    let task = shared.awaiting.borrow().coroutine.as_ref().and_then(|it| shared.get(cx, it).ok());
    let Some(task) = task else {
        return Err(cx.fault("cannot await outside an asynchronous call"));
    };
    if !task.cast().is_some_and(|task| Coroutine::can_yield_through(task, cx)) {
        return Err(cx.fault("cannot await across a native function"));
    }
    let future = shielded(cx, || closure.start(Maker(cx), arguments(call.values)))?;
    shared.awaiting.borrow_mut().future = Some(future);
    Ok(Values::one(task))
}

fn finish<'gc>(cx: Cx<'gc>, _: Arguments<'_, 'gc>) -> crate::Result<Values<'gc>> {
    let output = Shared::of(cx).awaiting.borrow_mut().output.take();
    let output = output.ok_or_else(|| cx.fault("the asynchronous call has been dropped"))?;
    shielded(cx, || Ok(output(Maker(cx))?.0))
}

impl Guest {
    /// Makes a function of the guest's that awaits a future, and returns its output. It works only
    /// within [`Context::call_async`] or [`Context::eval_async`].
    pub fn async_function<S, F: AsyncFunction<S>>(&mut self, name: &str, closure: F) -> Handle {
        let language = self.shared.language;
        self.with(|maker @ Maker(cx)| {
            let mut tree = Tree::new(cx, language, "");
            tree.begin_function();
            let rest = tree.variable();
            let [start, suspend, finish] = [
                enclose(cx, name, Native::Leaf(start::<S, F>), closure),
                Function::control(cx, language, name, Control::YieldThrough),
                Function::native(cx, language, name, Native::Leaf(finish)),
            ]
            .map(|step| tree.constant(step));
            let (arguments, results) = (tree.load(rest), tree.call_for_all(finish, &[], None));
            let task = tree.call(start, &[], Some(arguments));
            let steps = [tree.call(suspend, &[task], None), tree.return_values(&[], Some(results))];
            let body = tree.block(&steps);
            let signature = Signature { variadic: true, builtin: true, ..Signature::new(name, 0) };
            let function = tree.end_function(signature, &[rest], body);
            let prototype = tree.finish(function, &[]).expect("it is within every limit");
            maker.keep(Function::new(cx, prototype, &[]).into_value())
        })
    }
}

/// An asynchronous call, between its turns.
struct Task {
    resume: Handle,
    coroutine: Handle,
    /// What is left of the limits.
    limits: Limits,
}

/// How a turn has ended.
enum Turn<R> {
    Returned(R),
    /// Without a future, the guest has yielded by itself.
    Yielded(Option<Awaited>),
}

/// The results of a resumption, which are those of the call only if its coroutine has finished.
struct Resumed<R>(Option<R>);

impl<R: FromResults> FromResults for Resumed<R> {
    fn from_results(results: RawList<'_>) -> Result<Self> {
        let (cx, shared) = (results.1, Shared::of(results.1));
        let task = shared.awaiting.borrow().coroutine.as_ref().map(|it| shared.get(cx, it));
        let task = task.transpose()?.and_then(|task| task.cast::<Gc<Coroutine>>());
        let has_finished = task.is_some_and(|task| task.status() == Status::Finished);
        has_finished.then(|| R::from_results(results)).transpose().map(Self)
    }
}

impl Task {
    fn new(
        guest: &mut Guest,
        callee: &Handle,
        arguments: impl ToResults,
    ) -> Result<(Self, Vec<Handle>)> {
        guest.with(|maker @ Maker(cx)| {
            let (body, arguments) =
                callable(cx, maker.get(callee)?, arguments.to_results(maker)?.0)?;
            let resume = Function::control(cx, guest.shared.language, "await", Control::Resume);
            let task = Self {
                resume: maker.keep(resume.into_value()),
                coroutine: maker.keep(Coroutine::new(cx, body).into_value()),
                limits: guest.scope.options().limits,
            };
            Ok((task, arguments.as_slice().iter().map(|&value| maker.keep(value)).collect()))
        })
    }

    fn turn<R: FromResults>(
        &mut self,
        guest: &mut Guest,
        arguments: Vec<Handle>,
        output: Option<Output>,
    ) -> Result<Turn<R>> {
        let coroutine = Some(self.coroutine.clone());
        guest.shared.awaiting.replace(Awaiting { coroutine, future: None, output });
        let started = Instant::now();
        let resumed = guest.enter_within(Some(&self.limits), |guest| {
            guest.call(&self.resume, (&self.coroutine, Variadic(arguments)))
        });
        self.limits.time = self.limits.time.map(|time| time.saturating_sub(started.elapsed()));
        self.limits.work = guest.scope.with(|cx| cx.work_left());
        guest.scope.forget_frames();
        let future = guest.shared.awaiting.take().future;
        resumed.map(|Resumed(results)| results.map_or(Turn::Yielded(future), Turn::Returned))
    }
}

impl Context {
    /// As [`Guest::call`], for a guest that may call asynchronous functions. It needs no particular
    /// executor, and dropping it abandons the call.
    ///
    /// The limits cover the whole call, but not the time that it waits. A guest that yields by itself
    /// lets the executor run other tasks.
    pub async fn call_async<R: FromResults>(
        &mut self,
        callee: &Handle,
        arguments: impl ToResults,
    ) -> Result<R> {
        let (mut task, mut arguments) = Task::new(self, callee, arguments)?;
        let mut output = None;
        loop {
            let future = match task.turn(self, std::mem::take(&mut arguments), output)? {
                Turn::Returned(results) => return Ok(results),
                Turn::Yielded(future) => future,
            };
            output = match future {
                Some(future) => Some(shielded_future(future).await?),
                None => yield_now().await,
            };
        }
    }

    /// As [`Guest::eval`], in the way of [`Context::call_async`].
    pub async fn eval_async<R: FromResults>(&mut self, code: &str) -> Result<R> {
        let program = self.load(&Source::entry("chunk", code))?;
        self.call_async(&program, ()).await
    }
}

async fn shielded_future(mut future: Awaited) -> Result<Output> {
    poll_fn(|waker| {
        let poll = std::panic::AssertUnwindSafe(|| future.as_mut().poll(waker).map(Ok));
        std::panic::catch_unwind(poll).unwrap_or_else(|it| Poll::Ready(Err(Error::of_panic(&*it))))
    })
    .await
}

async fn yield_now() -> Option<Output> {
    let mut has_yielded = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(None);
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}
