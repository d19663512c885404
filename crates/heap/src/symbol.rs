//! Symbols: the strings that are interned.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, Hasher};

use hashbrown::HashTable;
use porcini_graph::stage;
use porcini_macros::{Staged, Trace, staged};

use crate::gc::RawObject;
use crate::header::Header;
use crate::{Cx, FromValue, Gc, IntoValue, Str, Trace, Tracer, Value};

/// An interned string: equal symbols are identical. It never moves.
#[derive(Clone, Copy, PartialEq, Eq, Staged, Trace)]
#[repr(transparent)]
pub struct Symbol<'gc>(Gc<'gc, Str>);

impl stage::Comparable for Symbol<'_> {}

/// Where the empty symbol is, after those of one byte.
const EMPTY: usize = 256;

/// The heap's table of symbols, which holds them weakly.
#[derive(Staged)]
pub(crate) struct Symbols {
    table: RefCell<HashTable<RawObject>>,
    shortest: [Cell<Option<RawObject>>; EMPTY + 1],
    pub hasher: foldhash::fast::RandomState,
}

impl Default for Symbols {
    fn default() -> Self {
        Self {
            // A language's library has a few hundred.
            table: RefCell::new(HashTable::with_capacity(400)),
            shortest: [const { Cell::new(None) }; EMPTY + 1],
            hasher: Default::default(),
        }
    }
}

impl Symbols {
    pub fn trace(&self, tracer: &mut Tracer) {
        if tracer.is_marking() {
            self.shortest.iter().for_each(|symbol| symbol.get().trace(tracer));
        }
    }

    pub fn forget_dead(&self) {
        self.table.borrow_mut().retain(|symbol| symbol.has(Header::MARKED));
    }

    /// It is never zero.
    #[inline]
    pub fn hash(&self, bytes: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(bytes);
        (hasher.finish() as u32).max(1)
    }
}

/// Spreads a 32-bit hash over the 64 bits that a hash table looks at.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<'gc> Symbol<'gc> {
    /// The symbol with these bytes.
    pub fn new(cx: Cx<'gc>, bytes: impl AsRef<[u8]>) -> Self {
        Self::intern(cx, bytes.as_ref())
    }

    fn intern(cx: Cx<'gc>, bytes: &[u8]) -> Self {
        let symbols = &cx.heap.symbols;
        let hash = symbols.hash(bytes);
        Self::find(cx, bytes, hash).unwrap_or_else(|| {
            let string = Str::interned(cx, bytes, hash);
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
    #[inline]
    pub fn bytes(self) -> &'gc [u8] {
        self.0.bytes()
    }

    #[inline]
    pub(crate) fn stored_hash(self) -> u32 {
        self.0.stored_hash()
    }
}

impl<'gc> Gc<'gc, Str> {
    /// The symbol with the same contents, if there is one.
    #[inline]
    pub fn find_symbol(self, cx: Cx<'gc>) -> Option<Symbol<'gc>> {
        self.as_symbol().or_else(|| Symbol::find(cx, self.bytes(), self.hash(cx)))
    }
}

#[staged]
impl<'gc> Gc<'gc, Str> {
    /// This string, if it is a symbol.
    pub fn as_symbol(self) -> Option<Symbol<'gc>> {
        if self.is_interned() { Some(Symbol(self)) } else { None }
    }
}

#[staged]
impl<'gc> Symbol<'gc> {
    /// The symbol of one byte.
    pub fn of_byte(cx: Cx<'gc>, byte: u8) -> Self {
        Self::shortest(cx, byte as usize)
    }

    /// The symbol without bytes.
    pub fn empty(cx: Cx<'gc>) -> Self {
        Self::shortest(cx, EMPTY)
    }

    fn shortest(cx: Cx<'gc>, index: usize) -> Self {
        match cx.heap.symbols.shortest[index].get() {
            // SAFETY: the table holds this heap's symbols.
            Some(symbol) => Symbol(unsafe { Gc::from_raw(symbol) }),
            None => Self::intern_shortest(cx, index),
        }
    }

    #[boundary(pure, cold)]
    fn intern_shortest(cx: Cx<'gc>, index: usize) -> Self {
        let symbol = Self::intern(cx, u8::try_from(index).ok().as_slice());
        cx.heap.symbols.shortest[index].set(Some(symbol.0.raw()));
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
