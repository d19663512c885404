//! Cards: the parts of a large array that the collector scans separately.
//!
//! Such an object has a byte for each card before its header, the first card's nearest. A store
//! sets it, so a minor collection reads only the cards that have changed.

use std::ops::Range;

use porcini_graph::stage::{Leaves, Mutability, Pointer, Width};
use porcini_macros::staged;

use crate::Tracer;
use crate::gc::RawObject;
use crate::header::{HEADER_BYTES, Header};

/// How many items one card stands for.
pub(crate) const CARD_ITEMS: usize = 1 << CARD_SHIFT;
const CARD_SHIFT: usize = 4;

/// A heap type that is a row of items.
///
/// # Safety
/// Tracing every item must do as [`Trace::trace`](crate::Trace::trace) does. A store must name its
/// item to the barrier.
#[doc(hidden)]
pub unsafe trait Carded {
    /// How many items are in use.
    fn items(&self) -> usize;

    /// Traces some of those.
    fn trace_items(&mut self, items: Range<usize>, tracer: &mut Tracer);
}

#[staged]
impl RawObject {
    /// # Safety
    /// The object must have a card for that item.
    pub(crate) unsafe fn soil_card(self, item: usize) {
        // SAFETY: the caller's contract.
        unsafe { self.set_byte_before(!(item >> CARD_SHIFT), 1) }
    }

    /// # Safety
    /// The offset, which is negative and counts from the header, must be that of a card.
    #[primitive(|arguments| {
        let header = Pointer::to(arguments.node(0)).displace(-(HEADER_BYTES as i32));
        header.element(arguments.node(1), 1).with(Mutability::Volatile).store(arguments.node(2), Width::U8);
        Leaves::default()
    })]
    unsafe fn set_byte_before(self, offset: usize, value: u8) {
        // SAFETY: the caller's contract.
        unsafe { *((self.address() - HEADER_BYTES).wrapping_add(offset) as *mut u8) = value }
    }
}

impl RawObject {
    /// How many of a carded object's items are in use.
    pub(super) fn items(self) -> usize {
        // SAFETY: the function is its type's.
        self.info().carded.map_or(0, |(items, _)| unsafe { items(self) })
    }

    /// The cards of the items in use, last first. Callers keep them for no longer than a scan.
    pub(super) fn cards<'a>(self) -> &'a mut [u8] {
        let count = if self.has(Header::CARDED) { self.items().div_ceil(CARD_ITEMS) } else { 0 };
        let first = self.address() - HEADER_BYTES - count;
        // SAFETY: a carded object was allocated with a card for every item that it can hold.
        unsafe { std::slice::from_raw_parts_mut(first as *mut u8, count) }
    }

    /// Stands in for the barriers of the items that a new object has copied from another.
    pub(crate) fn inherit_cards(self, original: Self) {
        match self.cards() {
            cards if cards.len() == original.cards().len() => {
                cards.copy_from_slice(original.cards());
            }
            cards => cards.fill(1),
        }
    }
}
