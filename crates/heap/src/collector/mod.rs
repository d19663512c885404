//! The collector: a copying nursery in front of a mark-and-sweep old space.
//!
//! A minor collection promotes every young object that roots or remembered objects reach, and
//! treats weak references as strong. A full one follows a minor one, so it sees only old objects,
//! which never move. Between collections, an old object that may refer to a young one has lost its
//! `CLEAN` flag and is on the remembered list.

mod finalizers;
mod limit;
mod memory;
mod old_space;
mod tracer;

use std::ops::Range;

use porcini_graph::Panic;

use finalizers::Finalizers;
use memory::Chunk;
use old_space::OldSpace;
use tracer::Mode;
pub use tracer::Tracer;

use crate::gc::RawObject;
use crate::header::Header;
use crate::trace::Phase;
use crate::{Heap, OutOfMemory};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const FIRST_NURSERY_BYTES: usize = 256 * KIB;
/// The nursery doubles up to here, which most caches can hold.
const USUAL_NURSERY_BYTES: usize = MIB;
/// While many objects survive it doubles on, in proportion to the old space, between these sizes.
const LEAST_CROWDED_BYTES: usize = 8 * MIB;
const CROWDED_NURSERY_BYTES: usize = 32 * MIB;
const STRESS_NURSERY_BYTES: usize = KIB / 2;
/// Garbage that is never made costs nothing to keep, so it causes collections far less often.
const AVOIDED_PER_NURSERY: usize = 128;
const FIRST_FULL_AT_BYTES: usize = 8 * MIB;

/// How much of the heap a collection covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Collection {
    /// The young objects. Afterwards every object is old, and has its final address.
    Minor,
    /// Everything. Only this clears weak references and finds objects to finalize.
    Full,
}

/// The heap's sizes and counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    /// Bytes in objects that have not been freed, with the Rust memory that they own.
    pub bytes_in_use: usize,
    /// Bytes allocated since the heap was made.
    pub bytes_allocated: u64,
    /// Minor collections so far, those that began a full one included.
    pub minor_collections: u64,
    /// Full collections so far.
    pub full_collections: u64,
}

pub(crate) struct Collector {
    pub automatic: bool,
    pub finalizers: Finalizers,
    pub limit: Option<limit::Limit>,
    stress: bool,
    nursery: Chunk,
    /// Where young objects have gone since the nursery filled.
    overflow: Vec<Chunk>,
    /// Bytes allocated outside the nursery since the last collection.
    charged: usize,
    tracer: Tracer,
    remembered: Vec<RawObject>,
    young_owners: Vec<RawObject>,
    old_owners: Vec<RawObject>,
    /// An estimate of the Rust memory that old objects own.
    owned_bytes: usize,
    next_full_at: usize,
    allocated_at_last_full: u64,
    avoided_since_last_full: u64,
    statistics: Statistics,
}

impl Collector {
    /// Larger objects are born old, so that they are never copied.
    pub const MAX_YOUNG_BYTES: usize = 32 * KIB;

    pub fn new(stress: bool) -> Self {
        let bytes = if stress { STRESS_NURSERY_BYTES } else { FIRST_NURSERY_BYTES };
        Self {
            automatic: true,
            finalizers: Finalizers::default(),
            limit: None,
            stress,
            nursery: Chunk::new(bytes).unwrap_or_else(|error| error.abort()),
            overflow: Vec::new(),
            charged: 0,
            tracer: Tracer::new(OldSpace::new(stress)),
            remembered: Vec::new(),
            young_owners: Vec::new(),
            old_owners: Vec::new(),
            owned_bytes: 0,
            next_full_at: FIRST_FULL_AT_BYTES,
            allocated_at_last_full: 0,
            avoided_since_last_full: 0,
            statistics: Statistics::default(),
        }
    }

    pub fn nursery_range(&self) -> Range<usize> {
        self.nursery.range()
    }

    pub fn extend_nursery(&mut self) -> Result<Range<usize>, OutOfMemory> {
        Ok(self.overflow.push_mut(Chunk::new(2 * Self::MAX_YOUNG_BYTES)?).range())
    }

    pub fn allocate_old(&mut self, bytes: usize, header: u64) -> Result<RawObject, OutOfMemory> {
        let object = self.tracer.old.allocate_object(bytes, header, Header::OLD)?;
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
        (self.charged, self.next_full_at) = (self.charged.max(self.nursery.len()), 0);
    }

    /// The bytes that compiled code may avoid allocating between two collections.
    pub fn avoidable_bytes(&self) -> usize {
        AVOIDED_PER_NURSERY * self.nursery.len()
    }

    /// Notes that it has avoided that many, and gives the number.
    pub fn count_avoided(&mut self) -> usize {
        self.charged += self.nursery.len();
        self.avoided_since_last_full += self.avoidable_bytes() as u64;
        self.avoidable_bytes()
    }

    pub fn remember(&mut self, object: RawObject) {
        object.header().flags &= !Header::CLEAN;
        self.remembered.push(object);
    }

    pub fn drop_when_collected(&mut self, object: RawObject) {
        if object.has(Header::OLD) { &mut self.old_owners } else { &mut self.young_owners }
            .push(object);
    }

    fn old_bytes(&self) -> usize {
        self.tracer.old.bytes() + self.owned_bytes
    }

    fn young_bytes(&self, unused: usize) -> usize {
        self.nursery.len() + self.overflow.iter().map(Chunk::len).sum::<usize>() - unused
    }

    pub fn statistics(&self, unused: usize) -> Statistics {
        let young = self.young_bytes(unused);
        let bytes_allocated = self.statistics.bytes_allocated + young as u64;
        Statistics { bytes_in_use: self.old_bytes() + young, bytes_allocated, ..self.statistics }
    }

    pub fn due(&self) -> Option<Collection> {
        if self.is_pressed() {
            return Some(Collection::Full);
        }
        // The minor collections that come before compilations may keep the nursery from ever filling.
        let has_room = self.overflow.is_empty() && self.charged < self.nursery.len();
        if !self.automatic || has_room && self.old_bytes() <= self.next_full_at {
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
        let full = self.old_bytes() > self.next_full_at || allocated > patience as u64;
        Some(if full { Collection::Full } else { Collection::Minor })
    }

    /// Gives the panic of a destructor or of the weakness rule, if there was one.
    pub fn collect(
        &mut self,
        heap: &Heap,
        kind: Collection,
        roots: &mut dyn FnMut(&mut Tracer),
    ) -> Option<Panic> {
        let mut trace_roots = |tracer: &mut Tracer| {
            heap.well_known.trace(tracer);
            heap.symbols.trace(tracer);
            heap.roots.trace(tracer);
            roots(tracer);
        };
        self.statistics.bytes_allocated +=
            self.young_bytes(heap.free_end() - heap.top.get()) as u64;
        self.minor(&mut trace_roots);
        if kind == Collection::Full {
            self.full(heap, &mut trace_roots);
        }
        if self.finalizers.has_ready() {
            heap.poll().arm();
        }
        self.tracer.panic.take()
    }

    fn minor(&mut self, trace_roots: &mut dyn FnMut(&mut Tracer)) {
        let tracer = &mut self.tracer;
        let old_before = tracer.old.bytes();
        tracer.begin(Mode::Promote);
        trace_roots(tracer);
        self.finalizers.promote(tracer);
        for object in self.remembered.drain(..) {
            object.header().flags |= Header::CLEAN;
            tracer.scan(object);
        }
        let root_visits = tracer.visits;
        tracer.drain();
        for object in self.young_owners.drain(..) {
            match object.forwarded() {
                Some(moved) => self.old_owners.push(moved),
                // SAFETY: it is dead, and leaves the list, so it is dropped once.
                None => unsafe {
                    self.owned_bytes =
                        self.owned_bytes.saturating_sub((object.info().owned_bytes)(object));
                    tracer.shielded(|| (object.info().drop)(object));
                },
            }
        }
        self.statistics.minor_collections += 1;
        self.resize_nursery(self.tracer.old.bytes() - old_before, root_visits);
    }

    fn resize_nursery(&mut self, promoted: usize, root_visits: usize) {
        let present = self.nursery.len();
        if self.stress {
            self.overflow.iter_mut().chain([&mut self.nursery]).for_each(Chunk::poison);
        }
        let filled = !std::mem::take(&mut self.overflow).is_empty();
        let crowded = promoted > present / 16;
        let ceiling = match (self.stress, crowded) {
            (true, _) => STRESS_NURSERY_BYTES,
            (false, true) => (self.old_bytes() / 2)
                .next_power_of_two()
                .clamp(LEAST_CROWDED_BYTES, CROWDED_NURSERY_BYTES),
            (false, false) => USUAL_NURSERY_BYTES,
        };
        let ceiling = self.limit.map_or(ceiling, |limit| ceiling.min(limit.nursery_bytes()));
        // A new nursery has to be paged in again, so one of an ordinary size never shrinks.
        let is_outsize = self.stress || present > CROWDED_NURSERY_BYTES;
        let floor = if is_outsize { present / 2 } else { present };
        let usual = if filled { (2 * present).min(ceiling).max(floor) } else { present };
        // Deep stacks and large remembered arrays are scanned each time: keep that in proportion.
        let wanted =
            usual.max((root_visits * if self.stress { 1 } else { 16 }).next_power_of_two());
        if wanted != present
            && let Ok(nursery) = Chunk::new(wanted)
        {
            self.nursery = nursery;
        }
        self.charged = 0;
    }

    fn full(&mut self, heap: &Heap, trace_roots: &mut dyn FnMut(&mut Tracer)) {
        let tracer = &mut self.tracer;
        tracer.begin(Mode::Mark);
        trace_roots(tracer);
        self.finalizers.mark_ready(tracer);
        tracer.drain();
        tracer.clear_dead(Phase::BeforeResurrection);
        self.finalizers.find_dead(tracer);
        tracer.drain();
        tracer.clear_dead(Phase::Final);
        heap.symbols.forget_dead();
        self.owned_bytes = 0;
        self.old_owners.retain(|&object| {
            // SAFETY: the functions are those of its type. A dead one leaves the list.
            unsafe {
                if object.has(Header::MARKED) {
                    self.owned_bytes += (object.info().owned_bytes)(object);
                } else {
                    tracer.shielded(|| (object.info().drop)(object));
                }
            }
            object.has(Header::MARKED)
        });
        tracer.old.sweep();
        self.next_full_at = FIRST_FULL_AT_BYTES.max(2 * self.old_bytes());
        self.limit = self.limit.map(|limit| limit.after_full(self.old_bytes()));
        self.allocated_at_last_full = self.statistics.bytes_allocated;
        self.avoided_since_last_full = 0;
        self.statistics.full_collections += 1;
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        for &object in self.young_owners.iter().chain(&self.old_owners) {
            // SAFETY: each is listed once, and its memory is freed only after this.
            unsafe { (object.info().drop)(object) };
        }
    }
}

impl Heap {
    /// Whether a full collection may change what the guest reads from the heap.
    pub fn has_weak_references(&self) -> bool {
        self.collector.borrow().tracer.has_met_weak
    }

    /// Sets how a full collection learns that an object is weak.
    pub fn set_weakness_rule(&self, rule: crate::WeaknessRule) {
        self.collector.borrow_mut().tracer.weakness_rule = Some(rule);
    }
}
