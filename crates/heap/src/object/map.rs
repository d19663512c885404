//! A hash map that is an object of its own.

use porcini_macros::{HeapType, Staged, Trace};

use super::Entries;
use crate::{Cx, Field, Gc, Value};

/// A map from any value to any value, in the order of insertion. Strings are compared by contents,
/// and all else by identity.
#[derive(HeapType, Staged, Trace)]
pub struct Map<'gc> {
    entries: Field<Option<Gc<'gc, Entries>>>,
}

impl<'gc> Map<'gc> {
    /// An empty map.
    pub fn new(cx: Cx<'gc>) -> Gc<'gc, Self> {
        Gc::new(cx, Self { entries: Field::new(None) })
    }

    /// The value under a key, or nil.
    pub fn get(&self, cx: Cx<'gc>, key: Value<'gc>) -> Value<'gc> {
        self.entries.get().map_or(Value::NIL, |entries| entries.get(cx, key))
    }

    /// The key and the value at a position. The value is nil if it has been cleared.
    pub fn entry_at(&self, position: usize) -> Option<(Value<'gc>, Value<'gc>)> {
        self.entries.get()?.entry_at(position)
    }
}

impl<'gc> Gc<'gc, Map<'gc>> {
    /// Stores a value under a key that is not nil. Storing nil removes the entry.
    pub fn insert(self, cx: Cx<'gc>, key: Value<'gc>, value: Value<'gc>) {
        if let Some(grown) = Entries::insert(cx, self.entries.get(), key, value)
            .unwrap_or_else(|error| error.abort())
        {
            self.set(cx, &self.entries, Some(grown));
        }
    }
}
