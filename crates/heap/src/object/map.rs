//! A hash map from any value to any value, which remembers the order of insertion.
//!
//! Storing nil leaves the entry in place, so positions stay valid while a traversal clears
//! entries. Only adding a key compacts them. Hashes are seeded, and none comes from an address.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use porcini_macros::HeapType;

use crate::string::widen;
use crate::trace::{HoldsWeakly, Phase};
use crate::{Cx, Gc, Owned, Str, Tag, Trace, Tracer, Value, View};

/// The keyed part of an object. Strings are compared by contents, and all else by identity.
#[derive(HeapType)]
#[heap(unsafe(holds_weakly))]
pub struct Map<'gc>(pub(super) Owned<Table<'gc>>);

#[derive(Default)]
pub(super) struct Table<'gc> {
    pub entries: Vec<Entry<'gc>>,
    index: HashTable<u32>,
    integer_keys: usize,
    /// Entries before this one have not changed since the last collection.
    clean: usize,
}

pub(super) struct Entry<'gc> {
    /// Nil once the key has died.
    pub key: Value<'gc>,
    pub value: Value<'gc>,
    hash: u32,
}

/// The longest string that stays as the key of a cleared entry, so that a traversal can go on from
/// an equal string. A longer one, like an object, stays only while something else holds it.
const MAX_KEPT_KEY: usize = 40;

impl Entry<'_> {
    pub fn has_long_key(&self) -> bool {
        self.key.cast::<Gc<Str>>().is_some_and(|key| key.len() > MAX_KEPT_KEY)
    }

    /// Marks what is kept of an entry whose value is nil.
    pub fn mark_cleared(&self, tracer: &mut Tracer) {
        if !self.has_long_key() {
            tracer.hold_weakly(self.key);
        }
    }
}

#[inline(always)]
fn hash<'gc>(cx: Cx<'gc>, key: Value<'gc>) -> u32 {
    match key.view() {
        View::String(text) => text.hash(cx),
        _ => {
            let bits = match key.reference() {
                Some(object) => cx.identity_hash(object).into(),
                None => key.payload,
            };
            cx.heap.symbols.hasher.hash_one(bits) as u32
        }
    }
}

impl<'gc> Table<'gc> {
    #[inline(always)]
    fn position(&self, key: Value<'gc>, hash: u32) -> Option<usize> {
        let matches = |&position: &u32| {
            let entry = &self.entries[position as usize];
            let equal_strings = || {
                let both = key.cast::<Gc<Str>>().zip(entry.key.cast());
                entry.hash == hash && both.is_some_and(|(a, b)| a.equals(b))
            };
            entry.key.is(key) || equal_strings()
        };
        self.index.find(widen(hash), matches).map(|&position| position as usize)
    }

    /// Drops the cleared entries, and leaves room for as many again as remain.
    #[inline(never)]
    fn make_room(&mut self) {
        let count = self.entries.len();
        self.entries.retain(|entry| !entry.value.is_nil());
        let capacity = (2 * self.entries.len()).max(4);
        self.entries.reserve_exact(capacity - self.entries.len());
        self.entries.shrink_to(capacity);
        if self.entries.len() != count {
            self.clean = 0;
        }
        if (capacity..4 * capacity).contains(&self.index.capacity()) {
            self.index.clear();
        } else {
            self.index = HashTable::with_capacity(capacity);
        }
        (0..self.entries.len()).for_each(|position| self.add_to_index(position));
    }

    #[inline(always)]
    fn add_to_index(&mut self, position: usize) {
        let hash = |&position: &u32| widen(self.entries[position as usize].hash);
        self.index.insert_unique(hash(&(position as u32)), position as u32, hash);
    }

    fn bytes(&self) -> usize {
        self.entries.capacity() * size_of::<Entry>() + self.index.allocation_size()
    }

    #[inline]
    pub fn replace(&mut self, position: usize, value: Value<'gc>) {
        let entry = &mut self.entries[position];
        if entry.key.tag() == Tag::INT {
            self.integer_keys =
                self.integer_keys + usize::from(entry.value.is_nil()) - usize::from(value.is_nil());
        }
        entry.value = value;
    }

    /// Forgets the keys that have died, with their values.
    pub fn clear_dead_keys(&mut self, tracer: &mut Tracer) {
        for entry in &mut self.entries {
            if tracer.any_dead(&mut entry.key) {
                (entry.key, entry.value) = (Value::NIL, Value::NIL);
            }
        }
    }
}

impl<'gc> Map<'gc> {
    /// An empty map.
    pub fn new(cx: Cx<'gc>) -> Gc<'gc, Self> {
        Gc::owning(cx, Self(Owned::default()))
    }

    /// The value under a key, or nil.
    #[inline]
    pub fn get(&self, cx: Cx<'gc>, key: Value<'gc>) -> Value<'gc> {
        let table = self.0.borrow();
        table
            .position(key, hash(cx, key))
            .map_or(Value::NIL, |position| table.entries[position].value)
    }

    /// Where a key is in the order of iteration, even if its value has been cleared.
    pub fn position(&self, cx: Cx<'gc>, key: Value<'gc>) -> Option<usize> {
        self.0.borrow().position(key, hash(cx, key))
    }

    /// The key and the value at a position. The value is nil if it has been cleared.
    #[inline]
    pub fn entry_at(&self, position: usize) -> Option<(Value<'gc>, Value<'gc>)> {
        self.0.borrow().entries.get(position).map(|entry| (entry.key, entry.value))
    }

    /// How many integer keys have a value.
    #[inline]
    pub fn integer_keys(&self) -> usize {
        self.0.borrow().integer_keys
    }

    /// Whether the next new key makes the map reorganize itself.
    #[inline]
    pub fn is_full(&self) -> bool {
        let table = self.0.borrow();
        table.entries.len() == table.entries.capacity()
    }
}

impl<'gc> Gc<'gc, Map<'gc>> {
    /// Stores a value under a key that is not nil. Storing nil removes the entry.
    pub fn insert(self, cx: Cx<'gc>, key: Value<'gc>, value: Value<'gc>) {
        let hash = hash(cx, key);
        let mut table = self.borrow_mut(cx, &self.0);
        let position = match table.position(key, hash) {
            Some(position) => position,
            None if value.is_nil() => return,
            None => {
                if table.entries.len() == table.entries.capacity() {
                    let before = table.bytes();
                    table.make_room();
                    cx.charge(table.bytes().saturating_sub(before));
                    if table.bytes() != before {
                        cx.heap.report("Map entries", before, table.bytes());
                    }
                }
                let position = table.entries.len();
                table.entries.push(Entry { key, value: Value::NIL, hash });
                table.add_to_index(position);
                position
            }
        };
        if value.tag().is_reference() {
            table.clean = table.clean.min(position);
        }
        table.replace(position, value);
    }
}

// SAFETY: a minor collection sees every entry that changed, and marking defers only cleared keys.
unsafe impl Trace for Map<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        let table = self.0.get_mut();
        let first = if tracer.is_marking() { 0 } else { table.clean };
        let mut deferred = false;
        for entry in &mut table.entries[first..] {
            if entry.value.is_nil() && (deferred || tracer.defer_weak()) {
                deferred = true;
                entry.mark_cleared(tracer);
            } else {
                entry.key.trace(tracer);
                entry.value.trace(tracer);
            }
        }
        table.clean = table.entries.len();
    }

    fn owned_bytes(&self) -> usize {
        self.0.borrow().bytes()
    }
}

// SAFETY: dead keys are dropped.
unsafe impl HoldsWeakly for Map<'_> {
    fn clear_dead(&mut self, tracer: &mut Tracer, phase: Phase) {
        if phase == Phase::Final {
            self.0.get_mut().clear_dead_keys(tracer);
        }
    }
}
