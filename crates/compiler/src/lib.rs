//! Porcini's compiler.
//!
//! ```text
//! guest's thread      background thread                guest's thread
//! specialize  ─graph─>  optimize ─> lower ─> backend ─>  install
//! ```
//!
//! `specialize` partially evaluates bytecode against its profiles, and is the only phase that reads
//! the heap. `native` holds all that is particular to x86-64 Linux.

extern crate self as porcini;

mod allowance;
mod backend;
mod code;
mod frames;
mod jit;
mod native;
mod optimize;
mod pipeline;
mod report;
mod specialize;
#[cfg(test)]
mod tests;

use porcini_runtime::internal::Compiler;

/// A compiler for one context.
pub fn new(stack_bytes: usize) -> Box<dyn Compiler> {
    Box::new(jit::Jit::new(stack_bytes))
}

/// Why a compilation did not finish. The code goes on in the interpreter.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("it is no longer needed")]
    Cancelled,
    #[error("it is too large")]
    TooLarge,
    #[error("a #[boundary(fold)] function made an object that can move")]
    YoungConstant,
    #[error(transparent)]
    Decode(#[from] porcini_graph::DecodeError),
    #[error("the graph is malformed after `{0}`: {1}")]
    Malformed(&'static str, porcini_graph::VerifyError),
    #[error("the back end failed: {0}")]
    Backend(String),
    #[error("the system refused memory for its code or its stack: {0}")]
    Memory(#[from] std::io::Error),
    #[error("it has had to build snippets, and is to be tried again")]
    Postponed,
    #[error("the compiler panicked")]
    Panicked,
}

#[doc(hidden)]
pub use porcini_runtime::__private;
