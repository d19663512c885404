//! Porcini's runtime: the tree builder, register bytecode, the interpreter, calls, errors and
//! coroutines. It finds the compiler only through the [`Compiler`](internal::Compiler) trait.

extern crate self as porcini;

mod bytecode;
mod context;
mod coroutine;
mod error;
mod front;
mod function;
mod instrument;
mod interop;
mod language;
mod library;
mod limits;
mod machine;
mod operation;
mod options;
mod prototype;
mod tree;

pub use context::{Context, Scope};
pub use coroutine::{Control, Coroutine, Status};
pub use error::{Error, Fault, Result, Runtime, Subject, Thrown};
pub use front::{
    Console, Diagnostic, Exit, Failure, FailureKind, Section, Source, SourceKind, StackFrame,
    StackTrace, SyntaxError,
};
pub use function::{Arguments, Function, Native};
pub use interop::{Entry, Interop, polyglot, unsupported};

pub use instrument::{
    Allocation, AllocationBinding, AllocationListener, AllocationReporter, AllocationSite, Binding,
    Counter, Event, EventKind, Filter, Location, Probe, Size, SourceTag, Tally, Tool,
};
pub use language::{InstructionSet, Language, Named, show};
pub use library::{Dispatch, Library};
pub use limits::{Limit, Limits, Permission, running};
pub use machine::frame::{Entered, Frame, Name};
pub use machine::inspect::{Local, LocalKind, Stack, Thread, Unwind};
pub use machine::interrupt::Interrupter;
pub use operation::profile::{BranchProfile, ConditionProfile, TypeProfile, ValueProfile};
pub use operation::{Call, IntoOutcome, Operation, OperationInfo, Outcome};
pub use options::{Counters, Modules, Options, Stress};
pub use prototype::Prototype;
pub use tree::{BuildError, Expr, Label, Signature, Tree, Variable};

/// What generated code and the compiler need, and authors do not.
#[doc(hidden)]
pub mod internal {
    pub use porcini_heap::{Cx, FromValue, Value};

    pub use crate::bytecode::*;
    pub use crate::instrument::Count;
    pub use crate::language::InstructionSet;
    pub use crate::library::{Bind, Library, Message, Receiver, register, uncached};
    pub use crate::limits::Spend;
    pub use crate::machine::calls::control;
    pub use crate::machine::dispatch::{generic, quickened};
    pub use crate::machine::frames::Cursor;
    pub use crate::machine::segments::*;
    pub use crate::machine::tier::*;
    pub use crate::machine::{MAX_REGISTERS, Vm};
    pub use crate::operation::built_in::*;
    pub use crate::operation::site::{Cache, Operands, Site};
    pub use crate::operation::{IntoOutcome, Kind, Operation, OperationInfo, Outcome};
}

#[doc(hidden)]
pub mod __private {
    pub use porcini_graph::stage;
    pub use porcini_heap::internal as heap;

    pub use crate::internal as runtime;
}
