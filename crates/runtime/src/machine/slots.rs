//! The memory of the interpreter's stack, and of the transfer area in front of it.
//!
//! The system commits it as it is touched. Mapping and unmapping it would be a third of the cost of a
//! context, so each thread keeps that of the last context that it dropped, all but emptied.

use std::cell::Cell;
use std::mem::MaybeUninit;

use porcini_heap::{Value, Values};

use super::MAX_REGISTERS;
use super::frames::Slot;

/// The most values that pass between the tiers at once.
const TRANSFER_SLOTS: usize = Values::MAX + 2 * MAX_REGISTERS;
/// What a spare keeps at the start of each part. It is a multiple of any size of page.
#[cfg(unix)]
const KEPT_BYTES: usize = 64 << 10;

type Memory = Box<[Cell<MaybeUninit<Value<'static>>>]>;

thread_local! {
    static SPARE: Cell<Option<Memory>> = const { Cell::new(None) };
}

pub(super) struct Slots(Memory);

impl Slots {
    pub fn new(stack_slots: usize) -> Self {
        let count = TRANSFER_SLOTS + stack_slots;
        let spare = SPARE.try_with(Cell::take).ok().flatten().filter(|spare| spare.len() == count);
        // SAFETY: the elements need no initialization.
        Self(spare.unwrap_or_else(|| unsafe { Box::new_uninit_slice(count).assume_init() }))
    }

    #[inline]
    pub fn transfer(&self) -> Slot {
        self.0.as_ptr().cast_mut().cast()
    }

    #[inline]
    pub fn stack_base(&self) -> Slot {
        self.transfer().wrapping_add(TRANSFER_SLOTS)
    }

    #[inline]
    pub fn stack_end(&self) -> Slot {
        self.transfer().wrapping_add(self.0.len())
    }
}

#[cfg(unix)]
impl Drop for Slots {
    fn drop(&mut self) {
        for part in [self.transfer()..self.stack_base(), self.stack_base()..self.stack_end()] {
            let start = part.start.map_addr(|it| (it + 1).next_multiple_of(KEPT_BYTES));
            let bytes = (part.end.addr() - start.addr()) / KEPT_BYTES * KEPT_BYTES;
            // SAFETY: those pages are wholly ours, and nothing needs what they hold.
            unsafe { libc::madvise(start.cast(), bytes, libc::MADV_DONTNEED) };
        }
        let _ = SPARE.try_with(|spare| spare.set(Some(std::mem::take(&mut self.0))));
    }
}
