//! Why a program did not finish, in a form that outlives its context.

use std::{fmt, io};

use porcini_heap::{Gc, Str};

use super::diagnostic::annotate;
use crate::machine::Vm;
use crate::{Diagnostic, Error, Limit, StackTrace, SyntaxError};

/// An error that has left the guest. It displays as its message.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What sort of error it is.
    pub kind: FailureKind,
    /// What was thrown, as its language shows it, or else a description.
    pub message: String,
    /// Where it happened, if the program was running.
    pub trace: StackTrace,
}

/// The sorts of [`Failure`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum FailureKind {
    /// The source does not compile, and none of it ran.
    Syntax(SyntaxError),
    /// The guest threw a value, or met a fault.
    Runtime,
    /// A source could not be read, or output could not be written.
    Io,
    /// The guest asked to end the process.
    Exit(Exit),
    /// The guest passed a limit, or was cancelled.
    Limit(Limit),
    /// Rust code ended the run, with [`Runtime::abort`](crate::Runtime::abort).
    Aborted,
}

/// The reason to give [`Runtime::abort`](crate::Runtime::abort) when a program asks to exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    /// The status of the process.
    pub status: u8,
    /// Whether finalizers run first.
    pub finalizes: bool,
}

impl Exit {
    /// How a program ends that has run to its end.
    pub const SUCCESS: Self = Self { status: 0, finalizes: true };
}

impl Failure {
    /// A failure without a trace.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), trace: StackTrace::default() }
    }

    /// That of output which could not be written.
    pub fn of_output(error: &io::Error) -> Self {
        Self::new(FailureKind::Io, format!("cannot write to standard output: {error}"))
    }

    /// A report for people: each message with its source line, and then the stack trace.
    pub fn annotated(&self, has_colors: bool) -> String {
        if let FailureKind::Syntax(error) = &self.kind {
            let show = |mistake: &Diagnostic| mistake.annotated(has_colors);
            return error.diagnostics.iter().map(show).collect::<Vec<_>>().join("\n\n");
        }
        let report = annotate(&self.message, self.trace.section(), has_colors);
        if self.trace.frames.len() > 1 { format!("{report}\n{}", self.trace) } else { report }
    }

    /// The status that a process should exit with, from `sysexits.h` unless the guest chose it.
    pub fn exit_status(&self) -> u8 {
        match self.kind {
            FailureKind::Syntax(_) => 65,
            FailureKind::Io => 74,
            FailureKind::Exit(exit) => exit.status,
            FailureKind::Runtime | FailureKind::Limit(_) | FailureKind::Aborted => 70,
        }
    }
}

impl From<SyntaxError> for Failure {
    fn from(error: SyntaxError) -> Self {
        let message = error.to_string();
        Self::new(FailureKind::Syntax(error), message)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl Vm {
    pub(crate) fn failure(&self, error: &Error) -> Failure {
        let thrown = match error {
            Error::Thrown(thrown) => thrown,
            Error::Aborted(reason) => {
                let failure = match reason.downcast_ref::<Exit>() {
                    Some(&exit) => Failure::new(
                        FailureKind::Exit(exit),
                        format!("the program exited with status {}", exit.status),
                    ),
                    None if let Some(&limit) = reason.downcast_ref::<Limit>() => {
                        Failure::new(FailureKind::Limit(limit), limit.to_string())
                    }
                    None => Failure::new(FailureKind::Aborted, "the program was aborted"),
                };
                return Failure { trace: self.take_trace(None), ..failure };
            }
        };
        let (trace, value) = (self.take_trace(Some(thrown)), thrown.get(self.cx()));
        let message = match (value.cast::<Gc<Str>>(), trace.frames.first()) {
            (None, Some(frame)) => (frame.language.show)(self.cx(), value),
            _ => crate::language::show(self.cx(), value),
        };
        let is_overflow =
            self.enforcer.overflow.take().is_some_and(|it| it.get(self.cx()).is(value));
        let kind =
            if is_overflow { FailureKind::Limit(Limit::Stack) } else { FailureKind::Runtime };
        Failure { kind, message, trace }
    }
}
