//! Porcini's heap: values, strings, objects, assumptions and a precise generational collector.
//!
//! References carry a brand, `'gc`, that stands for a stretch of time in which the collector cannot
//! run. A [`Cx`] with the same brand can allocate; only a [`Root`] outlives it.

extern crate self as porcini;

mod assumption;
mod capture;
mod cells;
mod collector;
mod gc;
mod header;
mod heap;
mod layout;
mod object;
mod observer;
mod pack;
mod root;
mod string;
mod symbol;
mod trace;
mod value;
mod weak;

pub use assumption::Assumption;
pub use capture::Capture;
pub use cells::{Field, Final, Owned, Storable, Volatile, is_constant};
pub use collector::{Collection, Statistics};
pub use gc::{Gc, HeapType};
pub use heap::{Cx, Heap, OutOfMemory, Poll};
pub use object::*;
pub use pack::{ValueSource, Values};
pub use root::Root;
pub use string::{Str, Text};
pub use symbol::Symbol;
pub use trace::{Trace, Tracer};
pub use value::{FromValue, IntoValue, Tag, Value, View};
pub use weak::{Ephemeron, Weak};

/// What generated code and Porcini's other crates need, and authors do not.
#[doc(hidden)]
pub mod internal {
    pub use crate::gc::{RawObject, tail, tail_initialize, tail_mut};
    pub use crate::header::{HEADER_BYTES, TypeInfo, VariableSize};
    pub use crate::layout::{Layout, TypeKey};
    pub use crate::trace::{HoldsWeakly, MustNotImplementDrop, Phase, holds_no_reference};
    pub use crate::{HeapType, Tag, Trace, Tracer};
}

#[doc(hidden)]
pub mod __private {
    pub use porcini_graph::stage;

    pub use crate::internal as heap;
}
