//! How a program fails, and the wording of the errors that it meets while it runs.
//!
//! An operation raises a fault, which is only a message. Porcini then calls [`describe`] with the
//! stack, which looks the same whether its frames were interpreted, compiled or inlined.

use std::{fmt, io};

use porcini::{Cx, Error, Fault, Frame, IntoValue, Runtime, Scope, Str, Thrown, Value};

use crate::display::Shown;
use crate::parser::SCRIPT;

/// The most calls that a stack trace lists.
pub const TRACED_FRAMES: usize = 64;

/// Why a program did not finish. It displays as the report for standard error.
#[derive(Debug)]
pub enum Failure {
    /// None of it ran, because of these mistakes.
    Compile(Vec<String>),
    /// It stopped with this message and stack trace.
    Runtime(String),
}

impl Failure {
    /// The status that a process exits with: `EX_DATAERR` or `EX_SOFTWARE`.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Compile(_) => 65,
            Self::Runtime(_) => 70,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compile(mistakes) => f.write_str(&mistakes.join("\n")),
            Self::Runtime(report) => f.write_str(report),
        }
    }
}

impl std::error::Error for Failure {}

/// The value that a fault throws: its message, then a line for each call in progress.
pub fn describe<'gc>(cx: Cx<'gc>, fault: &Fault, frames: &[Frame<'gc>]) -> Value<'gc> {
    let mut report = match &fault.message[..] {
        // Porcini raises this one itself.
        b"stack overflow" => "Stack overflow.".to_owned(),
        message => String::from_utf8_lossy(message).into_owned(),
    };
    for frame in frames {
        let Some(line) = frame.line() else { continue };
        report += &match &*frame.function.prototype().signature().name {
            SCRIPT => format!("\n[line {line}] in script"),
            name => format!("\n[line {line}] in {name}()"),
        };
    }
    Str::new(cx, report).into_value()
}

/// Takes the error that has ended a program.
pub fn uncaught(scope: &mut Scope<'_>, thrown: Thrown) -> Failure {
    Failure::Runtime(match scope.catch(thrown) {
        Error::Thrown(report) => scope.with(|cx| Shown(report.get(cx)).to_string()),
        Error::Aborted(_) => "Aborted.".to_owned(),
    })
}

pub fn not_callable(cx: Cx<'_>) -> Thrown {
    cx.fault("Can only call functions and classes.")
}

pub fn cannot_print(error: &io::Error) -> String {
    format!("Can't write to standard output: {error}.")
}
