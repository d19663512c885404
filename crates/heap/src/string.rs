//! Strings of bytes, and symbols: the strings that are interned.
//!
//! Making a string neither hashes nor interns it, unless it has at most one byte. Names and
//! literals are symbols, so most comparisons end at the addresses.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;

use hashbrown::HashTable;
use porcini_graph::stage;
use porcini_macros::{HeapType, Staged, Trace, staged};

use crate::gc::{RawObject, tail, tail_mut};
use crate::header::{Header, VariableSize, cell_bytes};
use crate::{Cx, FromValue, Gc, HeapType, IntoValue, OutOfMemory, Tag, Trace, Tracer, Value};

/// An immutable string of any bytes.
#[derive(HeapType, Staged, Trace)]
#[heap(unsafe(tag = Tag::STRING, variable_size))]
pub struct Str {
    length: usize,
    /// Zero until it is needed.
    hash: Cell<u32>,
    interned: bool,
}

/// An interned string: equal symbols are identical. It never moves.
#[derive(Clone, Copy, PartialEq, Eq, Staged, Trace)]
#[repr(transparent)]
pub struct Symbol<'gc>(Gc<'gc, Str>);

impl stage::Comparable for Symbol<'_> {}

/// The heap's table of symbols, which holds them weakly.
#[derive(Staged)]
pub(crate) struct Symbols {
    table: RefCell<HashTable<RawObject>>,
    single_bytes: [Cell<Option<RawObject>>; 256],
    pub hasher: foldhash::fast::RandomState,
}

impl Default for Symbols {
    fn default() -> Self {
        Self {
            // A language's library has a few hundred.
            table: RefCell::new(HashTable::with_capacity(400)),
            single_bytes: [const { Cell::new(None) }; 256],
            hasher: Default::default(),
        }
    }
}

impl Symbols {
    pub fn trace(&self, tracer: &mut Tracer) {
        if tracer.is_marking() {
            self.single_bytes.iter().for_each(|symbol| symbol.get().trace(tracer));
        }
    }

    pub fn forget_dead(&self) {
        self.table.borrow_mut().retain(|symbol| symbol.has(Header::MARKED));
    }

    fn hash(&self, bytes: &[u8]) -> u32 {
        (self.hasher.hash_one(bytes) as u32).max(1)
    }
}

/// Spreads a 32-bit hash over the 64 bits that a hash table looks at.
#[inline]
pub(crate) fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Str {
    /// A string with these bytes.
    #[inline]
    pub fn new<'gc>(cx: Cx<'gc>, bytes: impl AsRef<[u8]>) -> Gc<'gc, Str> {
        Self::join(cx, &[bytes.as_ref()], false).unwrap_or_else(|error| error.abort())
    }

    /// The parts, one after another.
    #[inline]
    pub fn concat<'gc>(cx: Cx<'gc>, parts: &[&[u8]]) -> Result<Gc<'gc, Str>, OutOfMemory> {
        Self::join(cx, parts, true)
    }

    #[inline]
    fn join<'gc>(
        cx: Cx<'gc>,
        parts: &[&[u8]],
        heeds_limit: bool,
    ) -> Result<Gc<'gc, Str>, OutOfMemory> {
        let length = parts.iter().try_fold(0usize, |sum, part| sum.checked_add(part.len()));
        match length.filter(|&length| isize::try_from(length).is_ok()).ok_or(OutOfMemory)? {
            0 => Ok(Symbol::new(cx, "").0),
            1 => Ok(Symbol::of_byte(cx, parts.iter().copied().flatten().sum()).0),
            length if heeds_limit && cx.has_room(length).is_err() => Err(OutOfMemory),
            length => Self::allocate(cx, parts, length, false),
        }
    }

    #[inline]
    fn allocate<'gc>(
        cx: Cx<'gc>,
        parts: &[&[u8]],
        length: usize,
        interned: bool,
    ) -> Result<Gc<'gc, Str>, OutOfMemory> {
        let (bytes, header) = (cell_bytes(size_of::<Str>() + length), Self::info().header());
        // SAFETY: the object has room for the parts, whose lengths add up to `length`.
        unsafe {
            let object = if interned {
                cx.allocate_old(bytes, header)
            } else {
                cx.try_allocate(bytes, header)
            }?;
            object.pointer::<Str>().write(Str { length, hash: Cell::new(0), interned });
            let mut end = tail_mut::<_, u8>(&mut *object.pointer::<Str>(), 0).as_mut_ptr();
            for part in parts {
                end.copy_from_nonoverlapping(part.as_ptr(), part.len());
                end = end.add(part.len());
            }
            Ok(Gc::from_raw(object))
        }
    }
}

impl<'gc> Gc<'gc, Str> {
    /// The contents.
    #[inline]
    pub fn bytes(self) -> &'gc [u8] {
        // SAFETY: that many bytes follow the object.
        unsafe {
            std::slice::from_raw_parts(self.raw().pointer::<Str>().add(1).cast(), self.length)
        }
    }

    #[inline]
    pub(crate) fn hash(self, cx: Cx<'gc>) -> u32 {
        if self.hash.get() == 0 {
            self.hash.set(cx.heap.symbols.hash(self.bytes()));
        }
        self.hash.get()
    }

    /// The symbol with the same contents, if there is one.
    #[inline]
    pub fn find_symbol(self, cx: Cx<'gc>) -> Option<Symbol<'gc>> {
        self.as_symbol().or_else(|| Symbol::find(cx, self.bytes(), self.hash(cx)))
    }
}

#[staged]
impl<'gc> Gc<'gc, Str> {
    /// The number of bytes.
    pub fn len(self) -> usize {
        self.length
    }

    /// Whether it has no bytes.
    pub fn is_empty(self) -> bool {
        self.length == 0
    }

    /// The byte at a position.
    pub fn byte(self, index: usize) -> Option<u8> {
        // SAFETY: the index is checked.
        if index < self.length { Some(unsafe { *tail::<Str, u8>(self, index) }) } else { None }
    }

    /// This string, if it is a symbol.
    pub fn as_symbol(self) -> Option<Symbol<'gc>> {
        if self.interned { Some(Symbol(self)) } else { None }
    }

    /// Whether two strings have the same bytes.
    pub fn equals(self, other: Self) -> bool {
        if self == other {
            return true;
        }
        // Every string shorter than two bytes is a symbol.
        let could_be_equal =
            other.length > 1 && self.length == other.length && !(self.interned && other.interned);
        could_be_equal && self.same_bytes(other)
    }

    #[boundary(fold)]
    fn same_bytes(self, other: Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl<'gc> Symbol<'gc> {
    /// The symbol with these bytes.
    pub fn new(cx: Cx<'gc>, bytes: impl AsRef<[u8]>) -> Self {
        let (bytes, symbols) = (bytes.as_ref(), &cx.heap.symbols);
        let hash = symbols.hash(bytes);
        Self::find(cx, bytes, hash).unwrap_or_else(|| {
            let string = Str::allocate(cx, &[bytes], bytes.len(), true)
                .unwrap_or_else(|error| error.abort());
            string.hash.set(hash);
            let rehash = |&symbol: &RawObject| widen(Self::in_table(symbol).stored_hash());
            symbols.table.borrow_mut().insert_unique(widen(hash), string.raw(), rehash);
            Self(string)
        })
    }

    fn in_table(symbol: RawObject) -> Self {
        // SAFETY: the heap's tables hold only its live symbols.
        Self(unsafe { Gc::from_raw(symbol) })
    }

    fn find(cx: Cx<'gc>, bytes: &[u8], hash: u32) -> Option<Self> {
        let table = cx.heap.symbols.table.borrow();
        table
            .find(widen(hash), |&symbol| Self::in_table(symbol).bytes() == bytes)
            .copied()
            .map(Self::in_table)
    }

    /// The contents.
    pub fn bytes(self) -> &'gc [u8] {
        self.0.bytes()
    }

    #[inline]
    pub(crate) fn stored_hash(self) -> u32 {
        self.0.hash.get()
    }
}

#[staged]
impl<'gc> Symbol<'gc> {
    /// The symbol of one byte.
    pub fn of_byte(cx: Cx<'gc>, byte: u8) -> Self {
        match cx.heap.symbols.single_bytes[byte as usize].get() {
            // SAFETY: the table holds this heap's symbols.
            Some(symbol) => Symbol(unsafe { Gc::from_raw(symbol) }),
            None => Self::intern_byte(cx, byte),
        }
    }

    #[boundary(pure, cold)]
    fn intern_byte(cx: Cx<'gc>, byte: u8) -> Self {
        let symbol = Self::new(cx, [byte]);
        cx.heap.symbols.single_bytes[usize::from(byte)].set(Some(symbol.0.raw()));
        symbol
    }

    /// It, as a string.
    pub fn as_str(self) -> Gc<'gc, Str> {
        self.0
    }
}

#[staged]
impl<'gc> FromValue<'gc> for Symbol<'gc> {
    fn from_value(value: Value<'gc>) -> Option<Self> {
        value.cast::<Gc<'gc, Str>>()?.as_symbol()
    }
}

#[staged]
impl<'gc> IntoValue<'gc> for Symbol<'gc> {
    fn into_value(self) -> Value<'gc> {
        self.0.into_value()
    }
}

// SAFETY: it is the size that `allocate` asks for.
unsafe impl VariableSize for Str {
    fn tail_bytes(&self) -> usize {
        self.length
    }
}
