//! Runs guest languages inside a Rust program. `docs/embedding.md` is the guide.
//!
//! An [`Engine`] holds settings, and makes [`Context`]s. A context is one heap with its globals, and
//! dereferences to the [`Guest`] that evaluates source and calls functions. Rust values cross by
//! conversion, and a [`Handle`] stands for any value that stays on the other side.
//!
//! Nothing here lets a reference into the heap, or an unsynchronized handle, reach the host. That
//! is what makes a context `Send`.

mod collection;
mod convert;
mod engine;
mod error;
mod function;
mod guest;
mod handle;
mod object;
#[cfg(feature = "serde")]
mod serde;
mod staged;
mod task;

pub use convert::{Bytes, FromGuest, FromResults, Maker, Raw, ToGuest, ToResults, Value, Variadic};
pub use engine::{Canceller, Context, Engine};
pub use error::{Error, ErrorKind, Result};
pub use function::{Argument, HostFunction, ReentrantFunction};
pub use guest::Guest;
pub use handle::Handle;
pub use object::{Class, HostObject};
pub use porcini_macros::{HostObject, host_methods};
pub use staged::StagedFunction;
pub use task::AsyncFunction;

#[cfg(feature = "serde")]
pub use self::serde::Serde;
pub use crate::{Limit, Limits, Permission, Source, staged_function};

/// What the macros need, and hosts do not.
#[doc(hidden)]
pub mod __private {
    pub use super::function::Rest;
    pub use super::object::{NoMethods, borrow, borrow_mut, hosted};
    pub use super::staged::{Inlined, Refusal, Scalar};
}
