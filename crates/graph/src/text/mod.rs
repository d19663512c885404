//! The text form of a graph. Printing and parsing are inverses.
//!
//! ```text
//! b0(v0: ref, v1: int):
//!     v2: int = load mutable u32 +8 *0 #51 v0
//!     v3: choice = ult v1 v2
//!     branch v3 b1 b2
//! ```
//!
//! A location is an offset, a scale and an alias class. Rust functions appear by path, in quotes.

mod parse;
mod print;

pub use parse::{ParseError, parse};
