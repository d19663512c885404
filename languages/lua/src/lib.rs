//! Lua 5.4 on Porcini.
//!
//! `syntax` parses a chunk, `lower` turns it into a tree of the `operations`, and `library` is the
//! standard library. Porcini supplies the rest: the interpreter, the compiler and the collector.

mod dump;
mod errors;
mod front;
mod interop;
mod library;
mod lower;
mod meta;
mod operations;
mod origin;
mod pattern;
#[cfg(feature = "command")]
pub mod standalone;
mod state;
pub mod syntax;
mod table;
pub mod text;

use porcini::{IntoValue, Language, Object, Operation};

pub use lower::compile;
pub use state::State;

/// The language.
pub static LUA: Language = Language {
    name: "Lua",
    set_up: library::open,
    compile: front::compile,
    global: |cx, name| table::get_name(cx, State::of(cx).globals, name),
    set_global: |cx, name, value| table::set_name(cx, State::of(cx).globals, name, value),
    new_table: Some(|cx| Object::new(cx, 0).into_value()),
    with_environment: Some(front::with_environment),
    compile_within: front::compile_within,
    globals: front::globals,
    text_of: origin::text_of,
    first_index: 1,
    flush: |cx| library::io::streams(cx).finish(),
    forget_frames: |cx| State::of(cx).nesting.set(0),
    show: front::show,
    call_handler: meta::call_handler,
    describe_fault: errors::describe,
    frames_for_fault: 3,
    ..Language::new("lua", &operations::INSTRUCTIONS, operations::IsTrue::info)
};
