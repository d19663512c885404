//! Tests of the language API, through a small language.

mod calls;
mod interrupts;
mod operations;
mod toy;
