//! Tests of the language API, through a small language.

mod calls;
mod operations;
mod toy;
