//! Write an interpreter once, and Porcini derives its JIT compiler by partial evaluation.
//!
//! A language is a parser that builds a [`Tree`] of [`operation`]s, and a library of [`Function`]s.
//! In the manual, `docs/guide.md` builds one step by step.

extern crate self as porcini;

#[cfg(feature = "embed")]
pub mod embed;
#[cfg(feature = "launcher")]
mod launcher;
pub mod testing;

#[cfg(feature = "launcher")]
pub use launcher::{Command, Launcher, LineEditor};
/// The bound of a type that staged code can hold. `#[derive(Staged)]` implements it.
pub use porcini_graph::stage::Stage;
pub use porcini_heap::{
    Assumption, Capture, Collection, Cx, ElementKind, Elements, Entries, Ephemeron, Field, Final,
    FromValue, Gc, Heap, HeapType, IntoValue, Map, Object, OutOfMemory, Owned, Root, Shape, Slot,
    SpecialNames, Statistics, Storable, Str, Symbol, Tag, Text, Trace, Tracer, Transition, Value,
    ValueSource, Values, View, Weak, Weakness, WeaknessRule, WritableSlot, is_constant,
};
pub use porcini_macros::{
    HeapType, Staged, Trace, boundary, export, instruction_set, intrinsic, library, operation,
    staged,
};
#[cfg(all(feature = "nfi", unix))]
pub use porcini_nfi as nfi;
pub use porcini_runtime::{
    Arguments, BranchProfile, BuildError, Call, ConditionProfile, Context, Control, Coroutine,
    Counters, Dispatch, Entry, Error, Expr, Fault, Frame, Function, InstructionSet, Interop,
    Interrupter, IntoOutcome, Label, Language, Library, Name, Native, Operation, OperationInfo,
    Options, Outcome, Prototype, Result, Runtime, Scope, Signature, Status, Stress, Subject,
    Thrown, Tree, TypeProfile, ValueProfile, Variable, polyglot, unsupported,
};
pub use porcini_runtime::{
    Console, Diagnostic, Exit, Failure, FailureKind, Section, Source, SourceKind, StackFrame,
    StackTrace, SyntaxError, show,
};

pub use porcini_runtime::{
    Allocation, AllocationBinding, AllocationListener, AllocationReporter, AllocationSite, Binding,
    Counter, Entered, Event, EventKind, Filter, Local, LocalKind, Location, Named, Probe, Size,
    SourceTag, Stack, Tally, Thread, Tool, Unwind,
};
pub use porcini_runtime::{Limit, Limits, Modules, Permission, running};

#[cfg(feature = "tools")]
pub use porcini_tools::{ToolOptions, Tools};

/// A new context. It compiles hot code if the options say so and this build has a compiler.
pub fn context(options: Options) -> Context {
    #[cfg(all(feature = "jit", target_arch = "x86_64", target_os = "linux"))]
    if options.jit {
        let compiler = porcini_compiler::new(options.limits.stack_bytes());
        return Context::with_compiler(options, Some(compiler));
    }
    Context::with_compiler(options, None)
}

#[doc(hidden)]
pub use porcini_runtime::__private;

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../docs/staged-rust.md")]
    struct StagedRust;

    #[doc = include_str!("../../../docs/operations.md")]
    struct Operations;

    #[doc = include_str!("../../../docs/heap.md")]
    struct Heap;
    #[doc = include_str!("../../../docs/libraries.md")]
    struct Libraries;

    #[doc = include_str!("../../../docs/instrumentation.md")]
    struct Instrumentation;
}
