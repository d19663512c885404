//! A full collection, which can stop between any two batches of work and let the guest run.
//!
//! Each step follows a minor collection, so it sees only old objects. The barrier that serves minor
//! collections serves marking too: a marked object that has been remembered is scanned again. Marking
//! ends in a step that has scanned the roots and then run out of objects.

use std::time::Instant;

use super::tracer::{Mode, Tracer};
use super::{Collector, FIRST_FULL_AT_BYTES, MIB};
use crate::Heap;
use crate::header::Header;
use crate::trace::Phase;

/// The work between two looks at the clock.
const BATCH: usize = 4096;
/// The old space may double up to here, and beyond that grows by half between collections.
const GENEROUS_BYTES: usize = 64 * MIB;
/// The work of dropping an object, and of releasing a page's worth of memory.
const DROP_WORK: usize = 8;
const RELEASED_BYTES_PER_UNIT: usize = 512;

/// How far a full collection has got.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Idle,
    Marking,
    /// Dead objects give up the Rust data that they own.
    Dropping,
    Sweeping,
    /// Free memory goes back to the system.
    Releasing,
}

/// What a step may spend.
pub(super) struct Budget {
    pub work: usize,
    pub deadline: Option<Instant>,
}

impl Budget {
    pub const UNLIMITED: Self = Self { work: usize::MAX, deadline: None };
}

impl Collector {
    /// Goes on with the full collection, or starts one, until that ends or the budget does.
    pub(super) fn advance(
        &mut self,
        heap: &Heap,
        trace_roots: &mut dyn FnMut(&mut Tracer),
        budget: &mut Budget,
    ) {
        self.tracer.mode = Mode::Mark;
        let mut has_scanned_roots = false;
        if self.stage == Stage::Idle {
            self.stage = Stage::Marking;
        }
        while self.stage != Stage::Idle {
            let batch = budget.work.min(BATCH);
            match self.stage {
                Stage::Marking if self.tracer.mark_some(batch) => {}
                Stage::Marking if has_scanned_roots => self.end_marking(heap),
                Stage::Marking => {
                    has_scanned_roots = true;
                    trace_roots(&mut self.tracer);
                    self.finalizers.mark_ready(&mut self.tracer);
                    continue;
                }
                _ => {
                    let mut done = 0;
                    while done < batch && self.stage != Stage::Idle {
                        done += self.clean_up_some().max(1);
                    }
                }
            }
            budget.work -= batch;
            if budget.work == 0 || budget.deadline.is_some_and(|end| Instant::now() >= end) {
                return;
            }
        }
    }

    fn end_marking(&mut self, heap: &Heap) {
        let tracer = &mut self.tracer;
        tracer.begin_last_step();
        tracer.mark_some(usize::MAX);
        tracer.clear_dead(Phase::BeforeResurrection);
        self.finalizers.find_dead(tracer);
        tracer.mark_some(usize::MAX);
        tracer.clear_dead(Phase::Final);
        heap.symbols.forget_dead();
        tracer.old.end_marking();
        if self.stress {
            self.verify();
        }
        // The runtime can find its records by other ways than references, so they go at once.
        self.owned_bytes = 0;
        for record in std::mem::take(&mut self.tenured_owners) {
            if self.drop_if_dead(record) {
                self.tenured_owners.push(record);
            }
        }
        self.unchecked_owners = std::mem::take(&mut self.promoted_owners);
        self.stage = Stage::Dropping;
        self.allocated_at_last_full = self.statistics.bytes_allocated;
        self.avoided_since_last_full = 0;
        self.statistics.full_collections += 1;
    }

    /// Checks that no marked object refers to an unmarked one, as it would after a missed barrier.
    fn verify(&mut self) {
        for object in self.tracer.old.marked() {
            if self.tracer.probe(|tracer| tracer.scan(object)) {
                let name = object.info().name;
                self.tracer.shielded::<()>(|| panic!("a live {name} refers to a dead object"));
            }
        }
    }

    /// Drops an object's Rust data, or else counts that. True if it lives.
    fn drop_if_dead(&mut self, object: crate::gc::RawObject) -> bool {
        // SAFETY: the functions are those of its type, and a dead object leaves the lists.
        unsafe {
            if object.has(Header::MARKED) {
                self.owned_bytes += (object.info().owned_bytes)(object);
            } else {
                self.tracer.shielded(|| (object.info().drop)(object));
            }
        }
        object.has(Header::MARKED)
    }

    /// Does a little of what follows marking, and gives the work that this took.
    fn clean_up_some(&mut self) -> usize {
        match self.stage {
            Stage::Dropping if let Some(owner) = self.unchecked_owners.pop() => {
                if self.drop_if_dead(owner) {
                    self.promoted_owners.push(owner);
                }
                return DROP_WORK;
            }
            Stage::Dropping => (self.stage, self.tracer.old.may_sweep) = (Stage::Sweeping, true),
            Stage::Sweeping if let Some(work) = self.tracer.old.sweep_some() => return work,
            Stage::Sweeping => {
                let live = self.tracer.old.survivors() + self.owned_bytes;
                let growth = live.min(GENEROUS_BYTES).max(live / 2);
                self.next_full_at = FIRST_FULL_AT_BYTES.max(live + growth);
                self.tracer.old.blocks.sort();
                self.stage = Stage::Releasing;
            }
            _ => {
                let wanted = self.next_full_at.saturating_sub(self.old_bytes());
                match self.tracer.old.blocks.release_some(wanted + self.next_full_at / 4) {
                    0 => self.stage = Stage::Idle,
                    bytes => return bytes / RELEASED_BYTES_PER_UNIT,
                }
            }
        }
        0
    }
}
