//! What the twin of a `#[staged]` function calls to build its graph.
//!
//! The twin has the shape of its function, with [`Sym<T>`] for each value of type `T` and
//! [`Place<T>`] for each place, so rustc infers the same types in both. A value is flattened into
//! leaves, one node each. Closures that are passed here only to name a type are never run.
//!
//! Only generated code and Porcini's own crates use this module. Its generic functions are thin,
//! since every twin instantiates them.

#![allow(missing_docs)]

mod builder;
mod call;
mod compound;
mod control;
pub mod methods;
pub mod native;
mod operators;
mod place;
mod prune;
mod repr;

pub(crate) use builder::build;
pub use builder::{Leaves, Sym, constant, emit};
pub use call::*;
pub use compound::*;
pub use control::*;
pub use operators::*;
pub use place::*;
pub use repr::*;

pub use crate::{AliasClass, ExitReason, Mutability, Op, Snippet, Type, Width};

/// Evaluates an expression without locals when the graph is built, as a constant of the graph.
#[macro_export]
#[doc(hidden)]
macro_rules! lifted {
    ($value:expr) => {
        $value
    };
}
