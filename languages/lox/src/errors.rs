//! The wording of errors, which is clox's. A language without such a model needs none of this:
//! Porcini's own reports show the source line and the stack.
//!
//! An operation raises a fault, which is only a message. Porcini adds the stack trace, which looks
//! the same whether its frames were interpreted, compiled or inlined.

use porcini::{Diagnostic, Failure, FailureKind, StackFrame};

use crate::parser::SCRIPT;

/// What standard error says of a program that did not finish.
pub fn report(failure: &Failure) -> String {
    let message = match (&failure.kind, &*failure.message) {
        (FailureKind::Syntax(error), _) => {
            return error.diagnostics.iter().map(mistake).collect::<Vec<_>>().join("\n");
        }
        // Porcini raises this one itself.
        (_, "stack overflow") => "Stack overflow.",
        (_, message) => message,
    };
    message.to_owned() + &failure.trace.frames.iter().filter_map(call).collect::<String>()
}

/// A token is on the line where it ends.
fn mistake(Diagnostic { message, section }: &Diagnostic) -> String {
    format!("[line {}] {message}", section.source().line_of(section.range().end))
}

fn call(frame: &StackFrame) -> Option<String> {
    let line = frame.section.as_ref()?.line();
    Some(match &*frame.function {
        SCRIPT => format!("\n[line {line}] in script"),
        name => format!("\n[line {line}] in {name}()"),
    })
}
