//! Porcini's intermediate representation, and the staging of Rust functions into it.
//!
//! A [`Graph`] is SSA over basic blocks. The [`stage`] module builds one from the body of a
//! `#[staged]` function; a [`SnippetStore`] keeps it encoded; decoding feeds it through an
//! [`Assembler`], which folds as it goes. Nothing here knows about bytecode or machine code.

extern crate self as porcini;

mod assembler;
mod dead;
mod evaluate;
mod ir;
mod snippet;
#[doc(hidden)]
pub mod stage;
mod text;
mod verify;

pub use assembler::{Assembler, Clobbers, Edge, Path, Values};
pub use dead::remove_dead_nodes;
pub use evaluate::{Trapped, evaluate};
pub use ir::*;
pub use snippet::{DecodeError, MissingSnippet, SnippetStore};
pub use text::{ParseError, parse};
pub use verify::{VerifyError, verify};

#[doc(hidden)]
pub mod __private {
    pub use crate::stage;
}
