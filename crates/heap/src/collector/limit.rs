//! The limit on a heap's size.
//!
//! It bounds what is live, which only a full collection can tell, so those come sooner as the heap
//! nears it. A large allocation cannot wait for one, and is refused if even half the limit in garbage
//! would not excuse it.

use super::{Collector, nursery};
use crate::{Cx, Heap, OutOfMemory};

#[derive(Clone, Copy)]
pub struct Limit {
    bytes: usize,
    /// The size at which a full collection is due, whatever else says so.
    check_at: usize,
    /// What was live when the limit was first found passed, if it still is.
    first_excess: Option<usize>,
    /// Whether the latest full collection left too much.
    is_passed: bool,
}

impl Limit {
    pub fn nursery_bytes(self) -> usize {
        (self.bytes / 16).next_power_of_two().max(nursery::FIRST_BYTES)
    }

    /// Once the limit has been passed, there is a little room for code that frees something.
    pub fn after_full(self, live: usize) -> Self {
        let room = self.bytes / 16;
        let is_passed = live > self.first_excess.map_or(self.bytes, |first| first + room);
        let first_excess = (live > self.bytes).then(|| self.first_excess.unwrap_or(live));
        let usual = live + (self.bytes.saturating_sub(live) / 2).max(room);
        let check_at = first_excess.map_or(usual, |first| first + room);
        Self { check_at, first_excess, is_passed, ..self }
    }
}

impl Collector {
    /// Whether the limit calls for a full collection.
    pub(super) fn is_pressed(&self) -> bool {
        self.limit.is_some_and(|limit| {
            let uncollected = if self.automatic { 0 } else { self.nursery.extended() };
            self.old_bytes() + uncollected > limit.check_at
        })
    }
}

impl Heap {
    /// Limits the bytes that live objects may take, with the Rust memory that they own.
    pub fn set_limit(&self, bytes: usize) {
        let limit = Limit { bytes, check_at: 0, first_excess: None, is_passed: false };
        self.collector.borrow_mut().limit = Some(limit.after_full(0));
    }

    /// Makes the next safepoint find out what is live, as after a run that the limit has ended.
    pub fn check_limit_soon(&self) {
        self.collector.borrow_mut().limit.iter_mut().for_each(|limit| limit.check_at = 0);
        self.poll().arm();
    }

    /// Whether the latest full collection left more than the limit allows.
    pub fn is_over_limit(&self) -> bool {
        self.collector.borrow().limit.is_some_and(|limit| limit.is_passed)
    }
}

impl Cx<'_> {
    /// Whether the heap's limit leaves room for an allocation whose size the guest has chosen.
    #[inline]
    pub fn has_room(self, bytes: usize) -> Result<(), OutOfMemory> {
        if bytes <= Collector::MAX_YOUNG_BYTES {
            return Ok(());
        }
        let collector = self.heap.collector.borrow();
        let needed = collector.old_bytes().saturating_add(bytes);
        match collector.limit {
            Some(limit) if bytes > limit.bytes || needed / 3 > limit.bytes / 2 => Err(OutOfMemory),
            _ => Ok(()),
        }
    }
}
