//! The word before every object, and the description of its type.
//!
//! A header holds the collector's flags, a 24-bit identity hash, and the type as the distance of
//! its `TypeInfo` from one fixed static, so no registry of types is needed.

use std::ops::Range;

use crate::collector::Carded;
use crate::gc::RawObject;
use crate::trace::{HoldsWeakly, Phase};
use crate::{Trace, Tracer};

/// The size of the word before every object.
pub const HEADER_BYTES: usize = 8;

#[repr(C)]
pub struct Header {
    pub flags: u8,
    pub hash: [u8; 3],
    pub type_id: i32,
}

impl Header {
    /// It is in the old space. A free cell there has no flags.
    pub const OLD: u8 = 1;
    /// It is old and has not changed since the last collection, so a write must remember it.
    pub const CLEAN: u8 = 2;
    pub const MARKED: u8 = 4;
    /// It has moved, to the address in its first word.
    pub const FORWARDED: u8 = 8;
    /// It is on the list of objects to finalize.
    pub const FINALIZABLE: u8 = 16;
    /// It is the key of an ephemeron that marking has passed.
    pub const AWAITED: u8 = 32;
    /// Cards precede it.
    pub const CARDED: u8 = 64;
    /// Marking has left its weak references for later.
    pub const DEFERRED: u8 = 128;
}

static ANCHOR: u8 = 0;

/// What the collector knows about a heap type.
#[doc(hidden)]
pub struct TypeInfo {
    pub name: &'static str,
    fixed_bytes: usize,
    pub(crate) has_class: bool,
    tail_bytes: Option<unsafe fn(RawObject) -> usize>,
    pub(crate) trace: unsafe fn(RawObject, &mut Tracer),
    pub(crate) owned_bytes: unsafe fn(RawObject) -> usize,
    pub(crate) drop: unsafe fn(RawObject),
    pub(crate) clear_dead: Option<unsafe fn(RawObject, &mut Tracer, Phase)>,
    pub(crate) carded: Option<(CountItems, TraceItems)>,
}

type CountItems = unsafe fn(RawObject) -> usize;
type TraceItems = unsafe fn(RawObject, Range<usize>, &mut Tracer);

/// A type that is followed by a number of elements that never changes.
///
/// # Safety
/// The size must be the one that the object was allocated with.
#[doc(hidden)]
pub unsafe trait VariableSize {
    fn tail_bytes(&self) -> usize;
}

/// The room for an object with this many bytes of its own. It can hold a forwarding address.
#[inline(always)]
pub const fn cell_bytes(body: usize) -> usize {
    HEADER_BYTES + if body == 0 { 8 } else { body.next_multiple_of(8) }
}

impl TypeInfo {
    pub const fn of<T: Trace>(name: &'static str) -> Self {
        assert!(align_of::<T>() <= 8, "a heap type is aligned to 8 bytes at most; box the field");
        // SAFETY: the collector calls these only with a `T` that nothing else is borrowing.
        unsafe {
            Self {
                name,
                fixed_bytes: size_of::<T>(),
                has_class: false,
                tail_bytes: None,
                trace: |object, tracer| (*object.pointer::<T>()).trace(tracer),
                owned_bytes: |object| (*object.pointer::<T>()).owned_bytes(),
                drop: |object| object.pointer::<T>().drop_in_place(),
                clear_dead: None,
                carded: None,
            }
        }
    }

    pub const fn variable_size<T: VariableSize>(self) -> Self {
        // SAFETY: as in `of`.
        Self { tail_bytes: Some(|object| unsafe { (*object.pointer::<T>()).tail_bytes() }), ..self }
    }

    /// The type's first word is a reference that never changes. A site that dispatches on a value
    /// of the type checks that too, as it does an object's shape, and so knows it.
    pub const fn starts_with_class<T>(self) -> Self {
        assert!(size_of::<T>() >= size_of::<RawObject>());
        Self { has_class: true, ..self }
    }

    pub const fn carded<T: Carded>(self) -> Self {
        // SAFETY: as in `of`.
        unsafe {
            let trace_items: TraceItems =
                |object, items, tracer| (*object.pointer::<T>()).trace_items(items, tracer);
            Self { carded: Some((|object| (*object.pointer::<T>()).items(), trace_items)), ..self }
        }
    }

    pub const fn holds_weakly<T: HoldsWeakly>(self) -> Self {
        // SAFETY: as in `of`.
        let clear_dead = |object: RawObject, tracer: &mut Tracer, phase| unsafe {
            (*object.pointer::<T>()).clear_dead(tracer, phase);
        };
        Self { clear_dead: Some(clear_dead), ..self }
    }

    #[inline(always)]
    pub fn id(&'static self) -> i32 {
        let distance = (std::ptr::from_ref(self) as isize).wrapping_sub(&raw const ANCHOR as isize);
        distance.try_into().expect("heap types must be linked into the same binary as Porcini")
    }

    /// The header of a new young object.
    #[inline(always)]
    pub(crate) fn header(&'static self) -> u64 {
        // SAFETY: a header is eight bytes without padding.
        unsafe { std::mem::transmute(Header { flags: 0, hash: [0; 3], type_id: self.id() }) }
    }
}

impl RawObject {
    /// Callers keep the reference for no longer than a statement.
    #[inline(always)]
    pub(crate) fn header<'a>(self) -> &'a mut Header {
        // SAFETY: a `RawObject` is a live object, which follows its header.
        unsafe { &mut *self.pointer::<Header>().sub(1) }
    }

    #[inline(always)]
    pub(crate) fn has(self, flag: u8) -> bool {
        self.header().flags & flag != 0
    }

    #[inline(always)]
    pub(crate) fn info(self) -> &'static TypeInfo {
        let address = (&raw const ANCHOR as isize).wrapping_add(self.header().type_id as isize);
        // SAFETY: the inverse of `TypeInfo::id`.
        unsafe { &*(address as *const TypeInfo) }
    }

    /// Its size, header included.
    #[inline(always)]
    pub(crate) fn bytes(self) -> usize {
        let info = self.info();
        // SAFETY: the function is the one for this object's type.
        cell_bytes(info.fixed_bytes + info.tail_bytes.map_or(0, |tail| unsafe { tail(self) }))
    }
}
