//! The collector: a copying nursery in front of an old space that is marked and swept in steps.
//!
//! A minor collection promotes every young object that roots or remembered objects reach, and
//! treats weak references as strong. Between collections, an old object that has been given a
//! reference has lost its `CLEAN` flag and is on the remembered list.

mod blocks;
mod cards;
mod cycle;
mod finalizers;
mod limit;
mod memory;
mod nursery;
mod old_space;
mod tracer;
mod weakly;

use std::ops::Range;
use std::time::{Duration, Instant};

use porcini_graph::Panic;

pub(crate) use cards::CARD_ITEMS;
pub use cards::Carded;
use cycle::{Budget, Stage};
use finalizers::Finalizers;
use nursery::{Findings, Nursery};
use old_space::OldSpace;
use tracer::Mode;
pub use tracer::Tracer;

use crate::gc::RawObject;
use crate::header::Header;
use crate::{Heap, OutOfMemory};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
/// Garbage that is never made costs nothing to keep, so it causes collections far less often.
const AVOIDED_PER_NURSERY: usize = 128;
const FIRST_FULL_AT_BYTES: usize = 8 * MIB;
/// The work of a step of a full collection, besides one unit for so many bytes that have become old.
/// That ends the collection before the old space has grown by about a fifth.
const STEP_WORK: usize = 50_000;
const NEW_BYTES_PER_UNIT: usize = 2;
/// A step leaves the rest of its work for the next once it has taken this long, with its minor
/// collection, or else that long by itself.
const STEP_TIME: Duration = Duration::from_millis(3);
const LEAST_STEP_TIME: Duration = Duration::from_millis(1);
/// Under stress, a step does one unit of work for this many bytes of the old space.
const STRESS_BYTES_PER_UNIT: usize = 32;

/// How much of the heap a collection covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    /// The young objects. Afterwards every object is old, and has its final address.
    Minor,
    /// Those, and a short part of a full collection that keeps pace with allocation.
    Step,
    /// Those, and as much of a full collection as can be done by then.
    Until(Instant),
    /// Everything. Only a full collection clears weak references and finds objects to finalize.
    Full,
}

/// The heap's sizes and counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    /// Bytes in objects that have not been freed, with the Rust memory that they own.
    pub bytes_in_use: usize,
    /// Bytes allocated since the heap was made.
    pub bytes_allocated: u64,
    /// Minor collections so far, those that began a step of a full one included.
    pub minor_collections: u64,
    /// Full collections that have finished marking.
    pub full_collections: u64,
    /// The longest that the collector has run at once, in microseconds.
    pub longest_pause_micros: u64,
}

pub(crate) struct Collector {
    pub automatic: bool,
    pub finalizers: Finalizers,
    pub limit: Option<limit::Limit>,
    stress: bool,
    nursery: Nursery,
    /// Bytes allocated outside the nursery since the last collection.
    charged: usize,
    tracer: Tracer,
    remembered: Vec<RawObject>,
    /// The objects that own Rust data: young, born old, promoted, and awaiting the verdict of marking.
    young_owners: Vec<RawObject>,
    tenured_owners: Vec<RawObject>,
    promoted_owners: Vec<RawObject>,
    unchecked_owners: Vec<RawObject>,
    /// An estimate of the Rust memory that objects own.
    owned_bytes: usize,
    stage: Stage,
    /// The work that earlier steps have left undone.
    debt: usize,
    wants_full: bool,
    next_full_at: usize,
    allocated_at_last_full: u64,
    allocated_at_last_step: u64,
    avoided_since_last_full: u64,
    statistics: Statistics,
}

impl Collector {
    /// Larger objects are born old, so that they are never copied.
    pub const MAX_YOUNG_BYTES: usize = 32 * KIB;

    pub fn new(stress: bool) -> Self {
        Self {
            automatic: true,
            finalizers: Finalizers::default(),
            limit: None,
            stress,
            nursery: Nursery::new(stress),
            charged: 0,
            tracer: Tracer::new(OldSpace::new(stress)),
            remembered: Vec::new(),
            young_owners: Vec::new(),
            tenured_owners: Vec::new(),
            promoted_owners: Vec::new(),
            unchecked_owners: Vec::new(),
            owned_bytes: 0,
            stage: Stage::Idle,
            debt: 0,
            wants_full: false,
            next_full_at: FIRST_FULL_AT_BYTES,
            allocated_at_last_full: 0,
            allocated_at_last_step: 0,
            avoided_since_last_full: 0,
            statistics: Statistics::default(),
        }
    }

    pub fn nursery_range(&self) -> Range<usize> {
        self.nursery.range()
    }

    pub fn extend_nursery(&mut self) -> Result<Range<usize>, OutOfMemory> {
        self.nursery.extend()
    }

    pub fn allocate_old(
        &mut self,
        bytes: usize,
        header: u64,
        cards: usize,
    ) -> Result<RawObject, OutOfMemory> {
        let object = self.tracer.old.allocate_object(bytes, header, Header::OLD, cards)?;
        self.remembered.push(object);
        self.charged += bytes;
        self.statistics.bytes_allocated += bytes as u64;
        Ok(object)
    }

    pub fn charge(&mut self, bytes: usize) {
        self.charged += bytes;
        self.owned_bytes += bytes;
        self.statistics.bytes_allocated += bytes as u64;
    }

    pub fn make_full_due(&mut self) {
        self.wants_full = true;
    }

    /// The bytes that compiled code may avoid allocating between two collections.
    pub fn avoidable_bytes(&self) -> usize {
        AVOIDED_PER_NURSERY * self.nursery.window()
    }

    /// Notes that it has avoided that many, and gives the number.
    pub fn count_avoided(&mut self) -> usize {
        self.charged += self.nursery.window();
        self.avoided_since_last_full += self.avoidable_bytes() as u64;
        self.avoidable_bytes()
    }

    pub fn remember(&mut self, object: RawObject) {
        object.header().flags &= !Header::CLEAN;
        self.remembered.push(object);
    }

    pub fn drop_when_collected(&mut self, object: RawObject) {
        if object.has(Header::OLD) { &mut self.tenured_owners } else { &mut self.young_owners }
            .push(object);
    }

    fn old_bytes(&self) -> usize {
        self.tracer.old.bytes() + self.owned_bytes
    }

    fn young_bytes(&self, unused: usize) -> usize {
        self.nursery.first_bytes() + self.nursery.extended() - unused
    }

    pub fn statistics(&self, unused: usize) -> Statistics {
        let young = self.young_bytes(unused);
        Statistics {
            bytes_in_use: self.old_bytes() + young,
            bytes_allocated: self.statistics.bytes_allocated + young as u64,

            ..self.statistics
        }
    }

    pub fn due(&self) -> Option<Collection> {
        if self.is_pressed() || self.wants_full && self.automatic {
            return Some(Collection::Full);
        }
        // The minor collections that come before compilations may keep the nursery from ever filling.
        let must_step = match self.stage {
            Stage::Idle => self.old_bytes() > self.next_full_at,
            _ => {
                self.statistics.bytes_allocated - self.allocated_at_last_step
                    > self.nursery.window() as u64
            }
        };
        let has_room = self.nursery.extended() == 0 && self.charged < self.nursery.window();
        if !self.automatic || has_room && !must_step {
            return None;
        }
        // A program may wait for a finalizer or a weak reference while it promotes nothing.
        let watches_deaths = self.tracer.has_met_weak || !self.finalizers.is_empty();
        let patience = match (self.stress, watches_deaths) {
            (true, _) => self.old_bytes() / 16,
            (false, true) => 8 * self.old_bytes(),
            (false, false) => usize::MAX,
        };
        let allocated = self.statistics.bytes_allocated - self.allocated_at_last_full
            + self.avoided_since_last_full;
        let steps = must_step || self.stage != Stage::Idle || allocated > patience as u64;
        Some(if steps { Collection::Step } else { Collection::Minor })
    }

    /// Gives the panic of a destructor or of the weakness rule, if there was one.
    pub fn collect(
        &mut self,
        heap: &Heap,
        kind: Collection,
        roots: &mut dyn FnMut(&mut Tracer),
    ) -> Option<Panic> {
        let started = Instant::now();
        let mut trace_roots = |tracer: &mut Tracer| {
            heap.well_known.trace(tracer);
            heap.symbols.trace(tracer);
            heap.roots.trace(tracer);
            roots(tracer);
        };
        self.statistics.bytes_allocated +=
            self.young_bytes(heap.free_end() - heap.top.get()) as u64;
        let mut findings = self.minor(&mut trace_roots);
        match kind {
            Collection::Minor => {}
            Collection::Step => {
                let mut budget = self.budget_of_step(started, &findings);
                self.advance(heap, &mut trace_roots, &mut budget);
                self.debt = budget.work;
            }
            Collection::Until(deadline) => {
                let mut budget = Budget { deadline: Some(deadline), ..Budget::UNLIMITED };
                self.advance(heap, &mut trace_roots, &mut budget);
            }
            Collection::Full => {
                // One that is under way may have marked what has died since.
                for _ in 0..1 + usize::from(self.stage != Stage::Idle) {
                    self.advance(heap, &mut trace_roots, &mut { Budget::UNLIMITED });
                }
                self.limit = self.limit.map(|limit| limit.after_full(self.old_bytes()));
                self.wants_full = false;
            }
        }
        if kind != Collection::Minor {
            self.allocated_at_last_step = self.statistics.bytes_allocated;
        }
        if self.stage == Stage::Idle {
            self.debt = 0;
        } else if self.debt > STEP_WORK {
            // Steps cannot be longer, so they come more often.
            findings.ceiling = nursery::FIRST_BYTES.max(self.nursery.window() / 2);
        }
        self.nursery.reset(findings);
        if self.finalizers.has_ready() {
            heap.poll().arm();
        }
        let longest = &mut self.statistics.longest_pause_micros;
        *longest = (started.elapsed().as_micros() as u64).max(*longest);
        self.tracer.panic.take()
    }

    fn budget_of_step(&self, started: Instant, findings: &Findings) -> Budget {
        // Marking must get further than what changes between two steps takes it back.
        let least = self.debt + 2 * findings.root_visits;
        if self.stress {
            return Budget {
                work: least + self.old_bytes() / STRESS_BYTES_PER_UNIT,
                deadline: None,
            };
        }
        let deadline = (started + STEP_TIME).max(Instant::now() + LEAST_STEP_TIME);
        Budget { work: least + STEP_WORK, deadline: Some(deadline) }
    }

    fn minor(&mut self, trace_roots: &mut dyn FnMut(&mut Tracer)) -> Findings {
        let tracer = &mut self.tracer;
        (tracer.mode, tracer.visits, tracer.promoted_bytes) = (Mode::Promote, 0, 0);
        tracer.young = self.nursery.bounds();
        trace_roots(tracer);
        self.finalizers.promote(tracer);
        let (root_visits, started) = (tracer.visits, Instant::now());
        for object in self.remembered.drain(..) {
            tracer.scan_remembered(object, self.stage == Stage::Marking);
        }
        let changed = tracer.visits - root_visits;
        tracer.drain_promoted();
        for object in self.young_owners.drain(..) {
            match object.forwarded() {
                Some(moved) => self.promoted_owners.push(moved),
                // SAFETY: it is dead, and leaves the list, so it is dropped once.
                None => unsafe {
                    self.owned_bytes =
                        self.owned_bytes.saturating_sub((object.info().owned_bytes)(object));
                    tracer.shielded(|| (object.info().drop)(object));
                },
            }
        }
        let (promoted_bytes, charged) = (tracer.promoted_bytes, std::mem::take(&mut self.charged));
        if self.stage != Stage::Idle {
            self.debt += changed + (promoted_bytes + charged) / NEW_BYTES_PER_UNIT;
        }
        self.statistics.minor_collections += 1;
        let ceiling = self.limit.map_or(usize::MAX, limit::Limit::nursery_bytes);
        Findings { promoted_bytes, root_visits, time: started.elapsed(), ceiling }
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        let owners = [
            &self.young_owners,
            &self.unchecked_owners,
            &self.promoted_owners,
            &self.tenured_owners,
        ];
        for &object in owners.into_iter().flatten() {
            // SAFETY: each is listed once, and its memory is freed only after this.
            unsafe { (object.info().drop)(object) };
        }
    }
}

impl Heap {
    /// Whether a full collection has begun and not ended.
    pub fn is_collecting(&self) -> bool {
        self.collector.borrow().stage != Stage::Idle
    }
    /// Whether a full collection may change what the guest reads from the heap.
    pub fn has_weak_references(&self) -> bool {
        self.collector.borrow().tracer.has_met_weak
    }

    /// Sets how a full collection learns that an object is weak.
    pub fn set_weakness_rule(&self, rule: crate::WeaknessRule) {
        self.collector.borrow_mut().tracer.weakness_rule = Some(rule);
    }
}
