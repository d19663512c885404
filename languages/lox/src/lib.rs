//! Lox, the language of *Crafting Interpreters*, on Porcini.
//!
//! The `parser` turns source into a tree of `operations`, which say what Lox means. Porcini makes
//! an interpreter and a compiler out of those, and supplies the collector. Start with
//! `operations/operators.rs`.

#![forbid(unsafe_code)]

mod class;
pub mod command;
mod display;
mod errors;
mod operations;
mod parser;
mod scanner;
mod state;

use porcini::{Function, Language, Operation, Scope, Values};

pub use errors::Failure;
use state::State;

/// The language.
pub static LOX: Language = Language {
    name: "Lox",
    instructions: &operations::INSTRUCTIONS,
    truth: operations::IsTruthy::info,
    call_handler: |cx, _| Err(errors::not_callable(cx)),
    describe_fault: errors::describe,
    frames_for_fault: errors::TRACED_FRAMES,
};

/// Runs a program, which prints to standard output. The globals that it defines stay in the
/// context for the next one. `name` is that of its file.
pub fn run(scope: &mut Scope<'_>, name: &str, source: &str) -> Result<(), Failure> {
    let script = scope.with(|cx| {
        let prototype = parser::parse(cx, name, source).map_err(Failure::Compile)?;
        Ok(cx.root(Function::new(cx, prototype, &[])))
    })?;
    let outcome = scope.call(|cx| Ok((script.get(cx), Values::NONE)));
    let outcome = outcome.map(drop).map_err(|thrown| errors::uncaught(scope, thrown));
    let flushed = scope.with(|cx| State::of(cx).flush());
    outcome.and(flushed.map_err(|error| Failure::Runtime(errors::cannot_print(&error))))
}
