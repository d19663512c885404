//! Contexts, and the scope through which Rust code calls the guest.

use std::io;

use porcini_heap::{Collection, Cx, Heap, IntoValue, Root, Value, Values};

use crate::error::rebrand;
use crate::machine::Vm;
use crate::machine::frames::Cursor;
use crate::machine::interrupt::Interrupter;
use crate::machine::tier::Compiler;
use crate::{Counters, Error, Failure, Frame, Language, Options, Result, Runtime, Source, Thrown};

/// One heap with the machine that runs on it. Contexts share nothing.
pub struct Context(Box<Vm>);

impl Context {
    /// A context that only interprets, unless it is given a compiler.
    #[doc(hidden)]
    pub fn with_compiler(options: Options, compiler: Option<Box<dyn Compiler>>) -> Self {
        Self(Vm::new(options, compiler))
    }

    /// Runs Rust code that may call the guest.
    pub fn run<R>(&mut self, action: impl FnOnce(&mut Scope<'_>) -> R) -> R {
        action(&mut Scope::new(&self.0, self.0.bottom_frame()))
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
        let results = self.vm.call_from_host(self.host, rebrand(callee), arguments.as_slice())?;
        Ok(self.vm.cx().root(results))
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
