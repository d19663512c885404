//! The cell of a variable that closures share.

use std::cell::Cell;

use porcini_macros::{HeapType, Staged, Trace, staged};

use crate::{Assumption, Cx, Field, Gc, IntoValue, Tag, Value, is_constant};

/// A variable that has been assigned more often than this is taken to go on changing.
const SETTLED_AFTER_WRITES: u64 = 2;

/// A captured variable. Compiled code that knows the cell, and sees that it has settled, uses its
/// value as a constant.
#[derive(HeapType, Staged, Trace)]
#[heap(unsafe(tag = Tag::CAPTURE))]
pub struct Capture<'gc> {
    value: Field<Value<'gc>>,
    writes: Cell<u64>,
    unchanged: Field<Option<Gc<'gc, Assumption<'gc>>>>,
}

#[staged]
impl<'gc> Capture<'gc> {
    /// A variable with its first value.
    pub fn new(cx: Cx<'gc>, value: Value<'gc>) -> Gc<'gc, Self> {
        Gc::new(
            cx,
            Capture { value: Field::new(value), writes: Cell::new(0), unchanged: Field::new(None) },
        )
    }

    /// Whether compiled code may be using the value as a constant.
    pub fn is_watched(&self) -> bool {
        self.unchanged.get().is_some()
    }
}

#[staged]
impl<'gc> Gc<'gc, Capture<'gc>> {
    /// The present value.
    pub fn get(self, cx: Cx<'gc>) -> Value<'gc> {
        if is_constant(self.into_value())
            && let Some((unchanged, value)) = self.watch(cx)
            && unchanged.holds()
        {
            return value;
        }
        self.value.get()
    }

    #[boundary(fold)]
    fn watch(self, cx: Cx<'gc>) -> Option<(Gc<'gc, Assumption<'gc>>, Value<'gc>)> {
        if !self.is_watched() && self.writes.get() <= SETTLED_AFTER_WRITES {
            self.set(
                cx,
                &self.unchanged,
                Some(Assumption::new(cx, "a captured variable was assigned")),
            );
        }
        Some((self.unchanged.get()?, self.value.get()))
    }

    /// Changes the value.
    pub fn assign(self, cx: Cx<'gc>, value: Value<'gc>) {
        if self.is_watched() {
            self.stop_watching(cx);
        }
        self.writes.set(self.writes.get() + 1);
        self.set(cx, &self.value, value);
    }

    #[boundary(cold)]
    fn stop_watching(self, cx: Cx<'gc>) {
        self.unchanged.get().inspect(|unchanged| unchanged.invalidate(cx));
        self.set(cx, &self.unchanged, None);
        self.writes.set(SETTLED_AFTER_WRITES);
    }
}
