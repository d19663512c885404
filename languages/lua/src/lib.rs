//! Lua 5.4 on Porcini.
//!
//! `syntax` parses a chunk, `lower` turns it into a tree of the `operations`, and `library` is the
//! standard library. Porcini supplies the rest: the interpreter, the compiler and the collector.

mod dump;
mod errors;
mod library;
mod lower;
mod meta;
mod operations;
mod origin;
pub mod standalone;
mod state;
pub mod syntax;
mod table;
pub mod text;

use porcini::{Language, Operation};

pub use library::open;
pub use lower::compile;
pub use state::State;

/// The language.
pub static LUA: Language = Language {
    name: "Lua",
    instructions: &operations::INSTRUCTIONS,
    truth: operations::IsTrue::info,
    call_handler: meta::call_handler,
    describe_fault: errors::describe,
    frames_for_fault: 3,
};
