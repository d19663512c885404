//! A hash table from any value to any value, which remembers the order of insertion.
//!
//! Entries lie in that order, and each bucket leads to a chain of them. Storing nil leaves an entry
//! in place, so positions stay valid while a traversal clears entries. When a new key finds no room,
//! those that have a value move to a new table. Hashes are seeded, and none comes from an address.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::ops::Range;

use porcini_macros::{HeapType, Staged, staged};

use crate::collector::Carded;
use crate::gc::{tail, tail_mut};
use crate::header::{Header, VariableSize, cell_bytes};
use crate::trace::{HoldsWeakly, Phase};
use crate::{
    Cx, Field, Gc, HeapType, IntoValue, OutOfMemory, Str, Symbol, Tag, Trace, Tracer, Value,
};

/// The keyed part of an object. Strings are compared by contents, and all else by identity.
#[derive(HeapType, Staged)]
#[heap(unsafe(variable_size, holds_weakly, carded))]
pub struct Entries {
    /// A power of two. That many entries follow, and then the buckets.
    capacity: u32,
    count: Cell<u32>,
    /// How many entries have a value, and how many of those have an integer key.
    present: Cell<u32>,
    integer_keys: Cell<u32>,
}

#[derive(Staged)]
pub(super) struct Entry<'gc> {
    /// Nil once the key has died.
    pub key: Field<Value<'gc>>,
    pub value: Field<Value<'gc>>,
    hash: u32,
    next: Link,
}

/// One more than the position of an entry, or zero.
type Link = u32;

const FIRST_CAPACITY: usize = 4;
const MAX_CAPACITY: usize = 1 << 30;
const BUCKETS_PER_ENTRY: usize = 2;
/// Neighbouring integers get neighbouring buckets, in runs of two to this power.
const RUN_BITS: u32 = 6;
/// The longest string that stays as the key of a cleared entry, so that a traversal can go on from
/// an equal string. A longer one, like an object, stays only while something else holds it.
const MAX_KEPT_KEY: usize = 40;

impl Entry<'_> {
    pub fn has_long_key(&self) -> bool {
        self.key.get().cast::<Gc<Str>>().is_some_and(|key| key.len() > MAX_KEPT_KEY)
    }

    /// Marks what is kept of an entry whose value is nil. False if its key may yet die.
    #[inline]
    pub fn mark_cleared(&self, tracer: &mut Tracer) -> bool {
        let key = self.key.get();
        let is_kept = key.tag() == Tag::STRING && !self.has_long_key();
        if is_kept {
            tracer.hold_weakly(key);
        }
        is_kept || key.reference().is_none()
    }
}

#[inline(always)]
fn hash<'gc>(cx: Cx<'gc>, key: Value<'gc>) -> u32 {
    if let Some(text) = key.cast::<Gc<Str>>() {
        return text.hash(cx);
    }
    let bits = key.reference().map_or(key.payload, |object| cx.identity_hash(object).into());
    cx.heap.symbols.hasher.hash_one(bits >> RUN_BITS).wrapping_add(bits) as u32
}

#[staged]
impl<'gc> Gc<'gc, Entries> {
    /// How many positions are in use, those of cleared entries included.
    pub fn extent(self) -> usize {
        self.count.get() as usize
    }

    /// The key and the value at a position. The value is nil if it has been cleared.
    pub fn entry_at(self, position: usize) -> Option<(Value<'gc>, Value<'gc>)> {
        if position >= self.extent() {
            return None;
        }
        // SAFETY: the position is in use.
        let entry = unsafe { tail::<Entries, Entry<'gc>>(self, position) };
        Some((entry.key.get(), entry.value.get()))
    }

    /// How many integer keys have a value.
    pub fn integer_keys(self) -> usize {
        self.integer_keys.get() as usize
    }

    /// Whether the next new key needs a new table.
    pub fn is_full(self) -> bool {
        self.count.get() == self.capacity
    }
}

impl<'gc> Gc<'gc, Entries> {
    /// The value under a key, or nil.
    #[inline(always)]
    pub fn get(self, cx: Cx<'gc>, key: Value<'gc>) -> Value<'gc> {
        self.find(key, hash(cx, key)).map_or(Value::NIL, |(_, entry)| entry.value.get())
    }

    /// Where a key is in the order of iteration, even if its value has been cleared.
    #[inline]
    pub fn position(self, cx: Cx<'gc>, key: Value<'gc>) -> Option<usize> {
        Some(self.find(key, hash(cx, key))?.0)
    }

    /// As `position`, in a table whose keys are all symbols.
    #[inline(always)]
    pub(super) fn position_of_name(self, name: Symbol<'gc>) -> Option<usize> {
        let address = name.into_value().payload;
        Some(self.search(name.stored_hash(), |entry| entry.key.get().payload == address)?.0)
    }

    #[inline(always)]
    fn find(self, key: Value<'gc>, hash: u32) -> Option<(usize, &'gc Entry<'gc>)> {
        match key.cast::<Gc<Str>>() {
            Some(text) => self.search(hash, |entry| {
                entry.hash == hash && entry.key.get().cast().is_some_and(|it| text.equals(it))
            }),
            None => self.search(hash, |entry| entry.key.get().is(key)),
        }
    }

    #[inline(always)]
    fn search(
        self,
        hash: u32,
        matches: impl Fn(&Entry<'gc>) -> bool,
    ) -> Option<(usize, &'gc Entry<'gc>)> {
        let mut link = self.bucket(hash).get();
        loop {
            let position = link.checked_sub(1)? as usize;
            // SAFETY: links lead to entries in use.
            let entry = unsafe { tail::<Entries, Entry>(self, position) };
            if matches(entry) {
                return Some((position, entry));
            }
            link = entry.next;
        }
    }

    #[inline(always)]
    fn bucket(self, hash: u32) -> &'gc Cell<Link> {
        let capacity = self.capacity as usize;
        let first = capacity * size_of::<Entry>() / size_of::<Link>();
        // SAFETY: the buckets follow the entries, and were set when the table was made.
        unsafe { tail(self, first + (hash as usize & (BUCKETS_PER_ENTRY * capacity - 1))) }
    }

    pub(super) fn in_use(self) -> &'gc [Entry<'gc>] {
        let first = self.raw().pointer::<Entries>().wrapping_add(1).cast();
        // SAFETY: that many entries have been written.
        unsafe { std::slice::from_raw_parts(first, self.extent()) }
    }

    /// Adds an entry for a key that has none.
    ///
    /// # Panics
    /// If the table is full.
    #[inline(always)]
    fn append(self, cx: Cx<'gc>, (key, hash): (Value<'gc>, u32), value: Value<'gc>) {
        assert!(!self.is_full());
        let position = self.extent();
        self.count.set(position as u32 + 1);
        let next = self.bucket(hash).replace(self.count.get());
        let entry = Entry { key: Field::new(key), value: Field::new(value), hash, next };
        // SAFETY: there is room.
        unsafe {
            self.raw().pointer::<Entries>().add(1).cast::<Entry>().add(position).write(entry);
            cx.item_barrier(
                self.raw(),
                if key.tag().is_reference() { key } else { value },
                position,
            );
        }
        self.count_presence(key, 1);
    }

    #[inline(always)]
    fn count_presence(self, key: Value<'gc>, change: i32) {
        self.present.update(|count| count.wrapping_add_signed(change));
        if key.tag() == Tag::INT {
            self.integer_keys.update(|count| count.wrapping_add_signed(change));
        }
    }

    /// Changes the value of one of its entries. The caller runs any barrier.
    #[inline(always)]
    pub(super) fn replace(self, entry: &Entry<'gc>, value: Value<'gc>) {
        let change = i32::from(entry.value.get().is_nil()) - i32::from(value.is_nil());
        self.count_presence(entry.key.get(), change);
        entry.value.set_without_barrier(value);
    }

    /// Forgets the keys that have died, with their values.
    pub(super) fn clear_dead_keys(self, tracer: &mut Tracer) {
        for entry in self.in_use() {
            if tracer.any_dead(&mut entry.key.get()) {
                self.replace(entry, Value::NIL);
                entry.key.set_without_barrier(Value::NIL);
            }
        }
    }
}

impl Entries {
    /// An empty table with room for at least this many entries.
    pub(super) fn with_room(cx: Cx<'_>, count: usize) -> Result<Gc<'_, Self>, OutOfMemory> {
        let capacity = count.next_power_of_two().max(FIRST_CAPACITY);
        if capacity > MAX_CAPACITY {
            return Err(OutOfMemory);
        }
        let [count, present, integer_keys] = Default::default();
        let this = Self { capacity: capacity as u32, count, present, integer_keys };
        let bytes = cell_bytes(size_of::<Self>() + this.tail_bytes());
        // SAFETY: no entry is in use, and the buckets are set.
        unsafe {
            let object = cx.allocate_items(bytes, Self::info().header(), capacity)?;
            object.pointer::<Self>().write(this);
            let buckets = object.pointer::<Self>().add(1).cast::<Entry>().add(capacity);
            buckets.cast::<Link>().write_bytes(0, BUCKETS_PER_ENTRY * capacity);
            Ok(Gc::from_raw(object))
        }
    }

    /// A table with those of some entries that have a value, and room for this many.
    #[inline(never)]
    pub(super) fn copy_of<'gc>(
        cx: Cx<'gc>,
        entries: &[Entry<'gc>],
        room: usize,
    ) -> Result<Gc<'gc, Self>, OutOfMemory> {
        let copy = Self::with_room(cx, room)?;
        for entry in entries.iter().filter(|entry| !entry.value.get().is_nil()) {
            copy.append(cx, (entry.key.get(), entry.hash), entry.value.get());
        }
        Ok(copy)
    }

    /// Stores a value under a key that is not nil. If that takes a new table, it gives that.
    #[inline(always)]
    pub(super) fn insert<'gc>(
        cx: Cx<'gc>,
        this: Option<Gc<'gc, Self>>,
        key: Value<'gc>,
        value: Value<'gc>,
    ) -> Result<Option<Gc<'gc, Self>>, OutOfMemory> {
        let hash = hash(cx, key);
        if let Some(this) = this
            && let Some((position, entry)) = this.find(key, hash)
        {
            // Marking may have passed over the key of a cleared entry.
            let is_revived = entry.value.get().is_nil() && key.tag().is_reference();
            this.replace(entry, value);
            // SAFETY: the position is in use.
            unsafe { cx.item_barrier(this.raw(), if is_revived { key } else { value }, position) };
            return Ok(None);
        } else if value.is_nil() {
            return Ok(None);
        }
        let roomy = match this {
            Some(this) if !this.is_full() => this,
            Some(full) => {
                Self::copy_of(cx, full.in_use(), full.present.get() as usize * 3 / 2 + 1)?
            }
            None => Self::with_room(cx, 0)?,
        };
        roomy.append(cx, (key, hash), value);
        Ok((Some(roomy) != this).then_some(roomy))
    }

    fn as_gc<'gc>(&mut self) -> Gc<'gc, Self> {
        // SAFETY: a table exists only in the heap.
        unsafe { Gc::from_raw(crate::gc::RawObject::at(std::ptr::from_mut(self) as usize)) }
    }
}

// SAFETY: it is the size that `with_room` allocates.
unsafe impl VariableSize for Entries {
    fn tail_bytes(&self) -> usize {
        self.capacity as usize * (size_of::<Entry>() + BUCKETS_PER_ENTRY * size_of::<Link>())
    }
}

// SAFETY: it traces every entry in use, and marking defers only cleared keys.
unsafe impl Carded for Entries {
    fn items(&self) -> usize {
        self.count.get() as usize
    }

    #[inline]
    fn trace_items(&mut self, items: Range<usize>, tracer: &mut Tracer) {
        // SAFETY: that many entries have been written.
        for entry in unsafe { &mut tail_mut::<_, Entry>(self, self.items())[items] } {
            if !(tracer.is_marking() && entry.value.get().is_nil()) {
                entry.key.trace(tracer);
                entry.value.trace(tracer);
            } else if !entry.mark_cleared(tracer)
                && entry.key.get().reference().is_some_and(|key| !key.has(Header::MARKED))
                && !tracer.defer_weak()
            {
                entry.key.trace(tracer);
            }
        }
    }
}

// SAFETY: as above.
unsafe impl Trace for Entries {
    fn trace(&mut self, tracer: &mut Tracer) {
        self.trace_items(0..self.items(), tracer);
    }
}

// SAFETY: dead keys are dropped.
unsafe impl HoldsWeakly for Entries {
    fn clear_dead(&mut self, tracer: &mut Tracer, phase: Phase) {
        if phase == Phase::Final {
            self.as_gc().clear_dead_keys(tracer);
        }
    }
}
