//! Strings of bytes.
//!
//! Making a string neither hashes nor interns it, unless it has at most one byte. Names and
//! literals are symbols, so most comparisons end at the addresses.
//!
//! The bytes follow the object, padded with zeros to a whole word. Only a string that has been
//! appended to again and again is different: it is the start of a buffer, and appending to the
//! longest such string fills more of that buffer, which changes none of the shorter ones.

use std::cell::Cell;
use std::ops::Range;

use porcini_macros::{HeapType, Staged, staged};

use crate::gc::{tail, tail_initialize, tail_mut};
use crate::header::{VariableSize, cell_bytes};
use crate::{Cx, Elements, Gc, HeapType, OutOfMemory, Symbol, Tag, Trace, Tracer};

/// A string moves to a buffer once it is this long, and has come of this many appends in a row.
const MIN_SHARED_BYTES: usize = 192;
const MIN_APPENDS: u8 = 3;
/// Strings up to this length are compared a word at a time.
const WORDWISE_BYTES: usize = 16;

/// An immutable string of any bytes.
#[derive(HeapType, Staged)]
#[heap(unsafe(tag = Tag::STRING, variable_size))]
pub struct Str {
    /// In a buffer, the capacity.
    length: usize,
    /// Zero until it is needed. In a buffer, the bytes in use.
    hash: Cell<u32>,
    interned: bool,
    /// Whether a buffer follows it, in place of its bytes.
    is_shared: bool,
    /// How many appends in a row have led to it, as far as that matters.
    appends: u8,
}

/// Copies bytes. Most strings are so short that a call would cost more than the copy.
///
/// # Safety
/// There must be room for them, apart from the source.
#[inline(always)]
unsafe fn copy_bytes(bytes: &[u8], to: *mut u8) {
    /// Copies the first and the last `N` bytes, which may overlap.
    #[inline(always)]
    unsafe fn ends<const N: usize>(bytes: &[u8], to: *mut u8) {
        for offset in [0, bytes.len() - N] {
            // SAFETY: there are at least that many.
            unsafe { to.add(offset).copy_from_nonoverlapping(bytes.as_ptr().add(offset), N) };
        }
    }
    // SAFETY: the caller's contract.
    unsafe {
        match bytes.len() {
            0 => {}
            1..4 => [0, bytes.len() / 2, bytes.len() - 1]
                .into_iter()
                .for_each(|at| *to.add(at) = bytes[at]),
            4..8 => ends::<4>(bytes, to),
            8..16 => ends::<8>(bytes, to),
            16..=32 => ends::<16>(bytes, to),
            length => to.copy_from_nonoverlapping(bytes.as_ptr(), length),
        }
    }
}

/// Writes some parts one after another, and gives their end.
///
/// # Safety
/// As for `copy_bytes`.
#[inline(always)]
unsafe fn write_parts(mut to: *mut u8, parts: &[&[u8]]) -> *mut u8 {
    for part in parts {
        // SAFETY: the caller's contract.
        unsafe {
            copy_bytes(part, to);
            to = to.add(part.len());
        }
    }
    to
}

#[inline(always)]
fn total_length(first: usize, parts: &[&[u8]]) -> Result<usize, OutOfMemory> {
    let length = parts.iter().try_fold(first, |sum, part| sum.checked_add(part.len()));
    length.filter(|&length| isize::try_from(length).is_ok()).ok_or(OutOfMemory)
}

impl Str {
    /// A string with these bytes.
    #[inline]
    pub fn new<'gc>(cx: Cx<'gc>, bytes: impl AsRef<[u8]>) -> Gc<'gc, Str> {
        Self::copy_of(cx, bytes.as_ref()).unwrap_or_else(|error| error.abort())
    }

    /// As [`Str::new`], for as many bytes as the guest likes.
    #[inline]
    pub fn try_new<'gc>(cx: Cx<'gc>, bytes: &[u8]) -> Result<Gc<'gc, Str>, OutOfMemory> {
        cx.has_room(bytes.len()).and_then(|()| Self::copy_of(cx, bytes))
    }

    fn copy_of<'gc>(cx: Cx<'gc>, bytes: &[u8]) -> Result<Gc<'gc, Str>, OutOfMemory> {
        match *bytes {
            [] => Ok(Symbol::empty(cx).as_str()),
            [only] => Ok(Symbol::of_byte(cx, only).as_str()),
            _ => Self::of_length(bytes.len()).fill(cx, bytes, &[]),
        }
    }

    /// The parts, one after another.
    #[inline]
    pub fn concat<'gc>(cx: Cx<'gc>, parts: &[&[u8]]) -> Result<Gc<'gc, Str>, OutOfMemory> {
        Symbol::empty(cx).as_str().append(cx, parts)
    }

    /// The strings in a part of an array, with a separator between each two. `None` if that holds
    /// anything else, or if they come to less than two bytes.
    pub fn join<'gc>(
        cx: Cx<'gc>,
        strings: Gc<'gc, Elements>,
        indices: Range<usize>,
        separator: &[u8],
    ) -> Option<Result<Gc<'gc, Str>, OutOfMemory>> {
        let string = |index| strings.at(index).cast::<Gc<Str>>();
        let gaps = separator.len().checked_mul(indices.len().checked_sub(1)?)?;
        let length =
            indices.clone().try_fold(gaps, |sum, index| sum.checked_add(string(index)?.length))?;
        let length =
            Some(length).filter(|&length| length > 1 && isize::try_from(length).is_ok())?;
        Some(cx.has_room(length).and_then(|()| Self::of_length(length).fill(cx, &[], &[])).inspect(
            |joined| {
                let mut end = joined.first_byte();
                for (index, string) in indices.filter_map(string).enumerate() {
                    let parts = [if index == 0 { &[] } else { separator }, string.bytes()];
                    // SAFETY: the array has not changed, so these add up to the length.
                    end = unsafe { write_parts(end, &parts) };
                }
            },
        ))
    }

    pub(crate) fn interned<'gc>(cx: Cx<'gc>, bytes: &[u8], hash: u32) -> Gc<'gc, Str> {
        let this = Self { interned: true, hash: Cell::new(hash), ..Self::of_length(bytes.len()) };
        this.fill(cx, bytes, &[]).unwrap_or_else(|error| error.abort())
    }

    #[inline(always)]
    fn of_length(length: usize) -> Self {
        Self { length, hash: Cell::new(0), interned: false, is_shared: false, appends: 0 }
    }

    /// Allocates it, and gives it some bytes and then some parts. They must fit, and the caller must
    /// fill any rest that will be read.
    #[inline(always)]
    fn fill<'gc>(
        self,
        cx: Cx<'gc>,
        first: &[u8],
        parts: &[&[u8]],
    ) -> Result<Gc<'gc, Str>, OutOfMemory> {
        let (bytes, header) = (cell_bytes(size_of::<Str>() + self.length), Self::info().header());
        // SAFETY: the object has room for the parts. Its last word is the padding, or else the
        // string's own, which is written afterwards.
        unsafe {
            let object = if self.interned {
                cx.allocate_old(bytes, header)
            } else {
                cx.try_allocate(bytes, header)
            }?;
            *object.pointer::<u64>().add(bytes / 8 - 2) = 0;
            object.pointer::<Str>().write(self);
            let start = object.pointer::<Str>().add(1).cast::<u8>();
            copy_bytes(first, start);
            write_parts(start.add(first.len()), parts);
            Ok(Gc::from_raw(object))
        }
    }
}

impl<'gc> Gc<'gc, Str> {
    /// The contents.
    #[inline(always)]
    pub fn bytes(self) -> &'gc [u8] {
        // SAFETY: that many bytes follow the holder.
        unsafe { std::slice::from_raw_parts(self.holder().first_byte(), self.length) }
    }

    #[inline(always)]
    fn first_byte(self) -> *mut u8 {
        self.raw().pointer::<Str>().wrapping_add(1).cast()
    }

    /// This string, and then some parts. Appending to each result in turn takes linear time.
    #[inline(always)]
    pub fn append(self, cx: Cx<'gc>, parts: &[&[u8]]) -> Result<Self, OutOfMemory> {
        let length = total_length(self.length, parts)?;
        if length == self.length {
            return Ok(self);
        } else if length == 1 {
            return Ok(Symbol::of_byte(cx, parts.iter().copied().flatten().sum()).as_str());
        }
        let is_long = self.length >= MIN_SHARED_BYTES && length <= u32::MAX as usize / 2;
        if is_long && (self.appends >= MIN_APPENDS || self.ends_buffer()) {
            return self.append_in_buffer(cx, parts, length);
        }
        cx.has_room(length)?;
        let appends = self.appends.saturating_add(1);
        Str { appends, ..Str::of_length(length) }.fill(cx, self.bytes(), parts)
    }

    fn ends_buffer(self) -> bool {
        self.is_shared && self.holder().hash.get() as usize == self.length
    }

    #[inline(never)]
    fn append_in_buffer(
        self,
        cx: Cx<'gc>,
        parts: &[&[u8]],
        length: usize,
    ) -> Result<Self, OutOfMemory> {
        let mut buffer = self.holder();
        if self.ends_buffer() && length <= buffer.length {
            // SAFETY: there is room, which no string reaches into.
            unsafe { write_parts(buffer.first_byte().add(self.length), parts) };
        } else {
            let roomy = if self.is_shared { 2 * length } else { length + length / 4 };
            let capacity =
                cx.has_room(roomy).map(|()| roomy).or(cx.has_room(length).map(|()| length))?;
            buffer = Str::of_length(capacity).fill(cx, self.bytes(), parts)?;
        }
        buffer.hash.set(length as u32);
        let shared = Str { is_shared: true, ..Str::of_length(length) };
        // SAFETY: the tail is the buffer.
        unsafe {
            let shared = Gc::with_tail(cx, shared, size_of::<Self>());
            tail_initialize(shared, 0, buffer);
            Ok(shared)
        }
    }

    #[inline(always)]
    pub(crate) fn hash(self, cx: Cx<'gc>) -> u32 {
        if self.hash.get() == 0 { self.compute_hash(cx) } else { self.hash.get() }
    }

    #[inline(never)]
    fn compute_hash(self, cx: Cx<'gc>) -> u32 {
        self.hash.set(cx.heap.symbols.hash(self.bytes()));
        self.hash.get()
    }

    #[inline]
    pub(crate) fn stored_hash(self) -> u32 {
        self.hash.get()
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

    pub(crate) fn is_interned(self) -> bool {
        self.interned
    }

    /// The object that its bytes follow.
    fn holder(self) -> Self {
        // SAFETY: the tail of a shared string is its buffer.
        if self.is_shared { unsafe { *tail::<Str, Self>(self, 0) } } else { self }
    }

    /// Its bytes, for staged code that reads many of them.
    pub fn text(self) -> Text<'gc> {
        Text { holder: self.holder(), length: self.length }
    }

    /// The byte at a position.
    pub fn byte(self, index: usize) -> Option<u8> {
        self.text().byte(index)
    }

    /// Whether two strings have the same bytes.
    pub fn equals(self, other: Self) -> bool {
        if self == other {
            return true;
        }
        // Every string shorter than two bytes is a symbol.
        if other.length < 2 || self.interned && other.interned || self.length != other.length {
            return false;
        }
        if other.length > WORDWISE_BYTES {
            return self.same_bytes(other);
        }
        // SAFETY: such short strings are not shared, and are padded to these words.
        unsafe {
            *tail::<Str, u64>(self, 0) == *tail::<Str, u64>(other, 0)
                && (other.length <= 8 || *tail::<Str, u64>(self, 1) == *tail::<Str, u64>(other, 1))
        }
    }

    #[boundary(fold)]
    fn same_bytes(self, other: Self) -> bool {
        self.bytes() == other.bytes()
    }
}

/// The bytes of a string. Reading one is a single load.
#[derive(Clone, Copy, Staged)]
pub struct Text<'gc> {
    holder: Gc<'gc, Str>,
    length: usize,
}

#[staged]
impl<'gc> Text<'gc> {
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
        if index < self.length {
            // SAFETY: the index is checked.
            Some(unsafe { *tail::<Str, u8>(self.holder, index) })
        } else {
            None
        }
    }
}

impl<'gc> Text<'gc> {
    /// All of them.
    #[inline(always)]
    pub fn bytes(self) -> &'gc [u8] {
        // SAFETY: that many bytes follow the holder.
        unsafe { std::slice::from_raw_parts(self.holder.first_byte(), self.length) }
    }
}

// SAFETY: it is the size that `fill` or `append_in_buffer` asks for.
unsafe impl VariableSize for Str {
    fn tail_bytes(&self) -> usize {
        if self.is_shared { size_of::<Gc<Str>>() } else { self.length }
    }
}

// SAFETY: it traces the buffer, if there is one.
unsafe impl Trace for Str {
    fn trace(&mut self, tracer: &mut Tracer) {
        // SAFETY: the tail of a shared string is its buffer.
        unsafe { tail_mut::<_, Gc<Str>>(self, self.is_shared.into()) }.trace(tracer);
    }
}
