//! Contexts, and the scope through which Rust code calls the guest.

use std::io;
use std::sync::atomic::Ordering;

use porcini_heap::{Collection, Cx, Heap, IntoValue, Root, Value, Values};

use crate::error::rebrand;
use crate::machine::Vm;
use crate::machine::frames::{Cursor, Marker};
use crate::machine::interrupt::Interrupter;
use crate::machine::tier::Compiler;
use crate::{
    Counters, Error, Failure, Frame, Language, Limits, Options, Result, Runtime, Source, Thrown,
};

/// One heap with the machine that runs on it. Contexts share nothing.
pub struct Context(Box<Vm>);

impl Context {
    /// A context that only interprets, unless it is given a compiler.
    #[doc(hidden)]
    pub fn with_compiler(options: Options, compiler: Option<Box<dyn Compiler>>) -> Self {
        Self(Vm::new(options, compiler))
    }

    /// Runs Rust code that may call the guest. The limits on time and work cover all of it.
    pub fn run<R>(&mut self, action: impl FnOnce(&mut Scope<'_>) -> R) -> R {
        struct Run<'a>(&'a Vm);
        impl Drop for Run<'_> {
            fn drop(&mut self) {
                self.0.end_run();
            }
        }
        // SAFETY: the guard ends it.
        unsafe { self.0.start_run(None) };
        let run = Run(&self.0);
        action(&mut Scope::new(run.0, run.0.bottom_frame()))
    }

    /// # Safety
    /// The scope must not outlive the context, and nothing else may run the context meanwhile.
    #[doc(hidden)]
    pub unsafe fn outermost_scope(&mut self) -> Scope<'static> {
        // SAFETY: the caller's contract. The machine never moves.
        unsafe { Scope::new(&self.0, self.0.bottom_frame()).unbounded() }
    }

    /// Whether a panic has passed through its guest's frames, so that it refuses to run again.
    pub fn is_poisoned(&self) -> bool {
        self.0.is_poisoned.get()
    }

    /// What it has done so far.
    pub fn counters(&self) -> &Counters {
        &self.0.counters
    }

    /// The handle through which other threads stop its guest.
    pub fn interrupter(&self) -> Interrupter {
        self.0.interrupter.clone()
    }

    /// Its heap.
    pub fn heap(&self) -> &Heap {
        &self.0.heap
    }
}

/// The right to call the guest and to collect. Values are kept across either in [`Root`]s.
pub struct Scope<'vm> {
    pub(crate) vm: &'vm Vm,
    /// The top frame: the marker of this Rust code.
    pub(crate) host: Cursor,
}

impl<'vm> Scope<'vm> {
    pub(crate) fn new(vm: &'vm Vm, host: Cursor) -> Self {
        Self { vm, host }
    }

    /// Runs code that uses the heap.
    pub fn with<R>(&self, action: impl for<'gc> FnOnce(Cx<'gc>) -> R) -> R {
        self.vm.heap.enter(action)
    }

    /// As [`Scope::with`], with the top frames of the running coroutine, innermost first. Inside a
    /// native function, the first is that function's.
    pub fn with_frames<R>(
        &self,
        limit: usize,
        action: impl for<'gc> FnOnce(Cx<'gc>, &[Frame<'gc>]) -> R,
    ) -> R {
        action(self.vm.cx(), &self.vm.frames(self.host, limit))
    }

    /// Calls the value that `prepare` gives with the arguments that it gives. The handle holds the
    /// [`Values`] that come back.
    pub fn call(
        &mut self,
        prepare: impl for<'gc> FnOnce(Cx<'gc>) -> Result<(Value<'gc>, Values<'gc>)>,
    ) -> Result<Root> {
        let (callee, arguments) = prepare(self.vm.cx())?;
        let results = self.call_value(callee, arguments)?;
        Ok(self.vm.cx().root(results))
    }

    /// As [`Scope::call`], and shows the results to `finish` without making a handle. It gives
    /// nothing if `prepare` does.
    #[inline]
    pub fn call_then<R>(
        &mut self,
        prepare: impl for<'gc> FnOnce(Cx<'gc>) -> Option<(Value<'gc>, Values<'gc>)>,
        finish: impl for<'gc> FnOnce(Cx<'gc>, Values<'gc>) -> R,
    ) -> Option<Result<R>> {
        let (callee, arguments) = prepare(self.vm.cx())?;
        let results = self.call_value(callee, arguments);
        Some(results.map(|results| finish(self.vm.cx(), results.cast().unwrap_or(Values::NONE))))
    }

    #[inline(always)]
    fn call_value(
        &mut self,
        callee: Value<'static>,
        arguments: Values<'static>,
    ) -> Result<Value<'static>> {
        let results = self.vm.call_from_host(self.host, callee, arguments.as_slice())?;
        // What was told to stop may have given up, and the guest may have met no safepoint since.
        if self.vm.interrupter.stop_flag().load(Ordering::Relaxed) {
            self.vm.check_interrupt()?;
        }
        Ok(results)
    }

    /// The context's options.
    #[inline]
    pub fn options(&self) -> &Options {
        &self.vm.options
    }

    /// # Safety
    /// The copy must not outlive this, and this must not be used meanwhile.
    #[doc(hidden)]
    pub unsafe fn unbounded(&mut self) -> Scope<'static> {
        // SAFETY: the caller's contract.
        Scope { vm: unsafe { &*std::ptr::from_ref(self.vm) }, host: self.host }
    }

    /// # Safety
    /// `end_run` must follow on this thread, before the context is dropped or starts another run.
    /// Runs must nest.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn start_run(&self, limits: Option<&Limits>) {
        // SAFETY: the caller's contract.
        unsafe { self.vm.start_run(limits) }
    }

    /// # Safety
    /// The context's run must be the innermost on this thread.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn end_run(&self) {
        self.vm.end_run();
    }

    /// As [`Scope::call`] and [`Scope::catch`] together, for code that is no part of the program
    /// that is running: no filter of that sees its errors.
    pub fn call_apart(
        &mut self,
        prepare: impl for<'gc> FnOnce(Cx<'gc>) -> Result<(Value<'gc>, Values<'gc>)>,
    ) -> Result<Root, Error> {
        let mut apart = Scope::new(self.vm, self.vm.push_marker(self.host, Marker::Apart, None));
        apart.call(prepare).map_err(|thrown| apart.catch(thrown))
    }

    /// Takes the error that a [`Thrown`] stands for, so that it goes no further.
    pub fn catch(&mut self, thrown: Thrown) -> Error {
        self.vm.note_catch_while_closing();
        self.vm.catch(self.host, thrown)
    }

    /// Describes a caught error, with the stack as it was where that was raised.
    pub fn failure(&self, error: &Error) -> Failure {
        self.vm.failure(error)
    }

    /// Compiles a source and runs it. The handle holds the [`Values`] that it gives.
    pub fn evaluate(
        &mut self,
        language: &'static Language,
        source: &Source,
    ) -> Result<Root, Failure> {
        let program = self.vm.cx().compile(language, source)?;
        self.call(|_| Ok((rebrand(program.into_value()), Values::NONE))).map_err(|thrown| {
            let error = self.catch(thrown);
            self.failure(&error)
        })
    }

    /// Calls each language's [`forget_frames`](Language::forget_frames). No guest may be running.
    #[doc(hidden)]
    pub fn forget_frames(&self) {
        self.vm.front.ready.borrow().iter().for_each(|language| self.with(language.forget_frames));
    }

    /// Writes out what each language and the console have buffered, and gives the first failure.
    pub fn flush(&self) -> io::Result<()> {
        let languages = self.vm.front.ready.borrow().clone();
        let flushed = languages.iter().map(|language| self.with(language.flush));
        flushed.fold(Ok(()), Result::and).and(self.vm.front.console.flush())
    }

    /// Collects now, and runs the finalizers of what died.
    pub fn collect(&mut self, kind: Collection) -> Result<()> {
        self.vm.collect(self.host, 0, kind);
        self.vm.run_finalizers(self.host)
    }

    /// Runs the finalizers of all objects, live or dead, as at the end of a program.
    pub fn finalize_everything(&mut self) -> Result<()> {
        self.vm.heap.finalize_everything();
        self.vm.run_finalizers(self.host)
    }
}
