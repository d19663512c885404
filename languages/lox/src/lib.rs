//! Lox, the language of *Crafting Interpreters*, on Porcini.
//!
//! The `parser` turns source into a tree of `operations`, which say what Lox means. Porcini makes
//! an interpreter and a compiler out of those, and supplies the collector. Start with
//! `operations/operators.rs`.

#![forbid(unsafe_code)]

mod class;
mod display;
mod errors;
mod interop;
mod operations;
mod parser;
mod scanner;
mod state;

use porcini::{Language, Operation, Value};

use state::State;

/// The language. Globals stay in a context from one program to the next.
pub static LOX: Language = Language {
    name: "Lox",
    set_up: state::set_up,
    compile: |cx, source| parser::parse(cx, source, &[]),
    compile_within: parser::parse,
    globals: |cx| state::State::of(cx).variables(cx),
    show: |cx, value| display::Shown(cx, value).to_string(),
    report: Some(errors::report),
    global: |cx, name| State::of(cx).global(cx, name).map_or(Value::NIL, |global| global.get(cx)),
    set_global: |cx, name, value| State::of(cx).define(cx, name, value),
    ..Language::new("lox", &operations::INSTRUCTIONS, operations::IsTruthy::info)
};
