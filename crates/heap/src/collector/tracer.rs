//! The walk over the object graph, which promotes in a minor collection and marks in a full one.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use porcini_graph::Panic;

use super::cards::CARD_ITEMS;
use super::memory::prefetch;
use super::old_space::OldSpace;
use super::weakly::WeakWork;
use crate::WeaknessRule;
use crate::gc::RawObject;
use crate::header::{HEADER_BYTES, Header};

/// How many objects are on their way into the cache before marking looks at the first.
const LOOKAHEAD: usize = 8;
/// How many items of a carded object marking scans at once.
const ITEMS_AT_ONCE: usize = 1024;
/// Up to this size, copying words beats a call.
const MAX_WORDWISE_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Promote,
    Mark,
    /// Only looks whether anything is unmarked.
    Probe {
        found_dead: bool,
    },
}

/// What [`Trace::trace`](crate::Trace::trace) shows references to.
pub struct Tracer {
    pub(super) mode: Mode,
    pub(super) old: OldSpace,
    /// The addresses among which all young objects lie. Asking an object would mean loading it.
    pub(super) young: Range<usize>,
    /// Promoted objects whose references have yet to be visited.
    promoted: Vec<RawObject>,
    /// Marked objects whose references have yet to be visited.
    gray: Vec<RawObject>,
    /// The same for parts of carded objects.
    gray_items: Vec<(RawObject, Range<usize>)>,
    /// Objects that have been visited, and are marked when they leave this ring.
    reached: [Option<RawObject>; LOOKAHEAD],
    /// The object that marking is scanning.
    pub(super) scanning: Option<RawObject>,
    pub(super) weak: WeakWork,
    /// A count of the references visited, which is the unit of work.
    pub(super) visits: usize,
    pub(super) promoted_bytes: usize,
    /// Whether the guest is known to have a reference that it can see being cleared.
    pub(crate) has_met_weak: bool,
    pub(crate) weakness_rule: Option<WeaknessRule>,
    /// The first panic in a destructor or in the rule. It waits for the collection to end.
    pub(super) panic: Option<Panic>,
}

impl RawObject {
    #[inline(always)]
    pub(super) fn forwarded(self) -> Option<RawObject> {
        // SAFETY: a forwarded object's first word is its copy.
        self.has(Header::FORWARDED).then(|| unsafe { *self.pointer::<RawObject>() })
    }
}

impl Tracer {
    pub(super) fn new(old: OldSpace) -> Self {
        Self {
            mode: Mode::Promote,
            old,
            young: 0..0,
            promoted: Vec::new(),
            gray: Vec::new(),
            gray_items: Vec::new(),
            reached: [None; LOOKAHEAD],
            scanning: None,
            weak: WeakWork::default(),
            visits: 0,
            promoted_bytes: 0,
            has_met_weak: false,
            weakness_rule: None,
            panic: None,
        }
    }

    /// Runs an author's code, which must not unwind through a collection.
    pub(crate) fn shielded<R: Default>(&mut self, action: impl FnOnce() -> R) -> R {
        catch_unwind(AssertUnwindSafe(action)).unwrap_or_else(|panic| {
            // Dropping a later payload could panic in its turn.
            match self.panic {
                None => self.panic = Some(panic),
                Some(_) => std::mem::forget(panic),
            }
            R::default()
        })
    }

    /// Whether this walk decides what dies, so that weak references matter.
    #[doc(hidden)]
    #[inline]
    pub fn is_marking(&self) -> bool {
        self.mode == Mode::Mark
    }

    /// Whether this walk can leave out what is always old.
    #[inline]
    pub(crate) fn is_promoting(&self) -> bool {
        self.mode == Mode::Promote
    }

    /// Keeps an object, and gives its address from now on.
    #[inline(always)]
    pub(crate) fn visit(&mut self, object: RawObject) -> RawObject {
        self.visits += 1;
        match self.mode {
            Mode::Promote if !self.young.contains(&object.address()) || object.has(Header::OLD) => {
            }
            Mode::Promote => return object.forwarded().unwrap_or_else(|| self.promote(object)),
            Mode::Mark => {
                prefetch(object.address() - HEADER_BYTES);
                if let Some(earlier) = self.reached[self.visits % LOOKAHEAD].replace(object) {
                    self.mark(earlier);
                }
            }
            Mode::Probe { .. } if object.has(Header::MARKED) => {}
            Mode::Probe { .. } => self.mode = Mode::Probe { found_dead: true },
        }
        object
    }

    #[inline(never)]
    fn promote(&mut self, object: RawObject) -> RawObject {
        let bytes = object.bytes();
        let cell = self.old.allocate(bytes).unwrap_or_else(|error| error.abort());
        // SAFETY: the cell is new and large enough; the original is dead once it is forwarded.
        let moved = unsafe {
            type Word = std::mem::MaybeUninit<u64>;
            let (from, to) = (object.pointer::<Word>().sub(1), cell as *mut Word);
            if bytes > MAX_WORDWISE_BYTES {
                from.copy_to_nonoverlapping(to, bytes / 8);
            } else {
                // Volatile, or the loop would become that call.
                (0..bytes / 8).for_each(|word| to.add(word).write_volatile(from.add(word).read()));
            }
            let moved = RawObject::at(cell + HEADER_BYTES);
            *object.pointer::<RawObject>() = moved;
            moved
        };
        moved.header().flags = std::mem::replace(&mut object.header().flags, Header::FORWARDED)
            | Header::OLD
            | Header::CLEAN;
        self.promoted.push(moved);
        self.promoted_bytes += bytes;
        moved
    }

    /// Promotes what an old object has come to refer to. If marking has passed it, it comes back.
    pub(super) fn scan_remembered(&mut self, object: RawObject, is_marking_under_way: bool) {
        object.header().flags |= Header::CLEAN;
        let was_passed = is_marking_under_way && object.has(Header::MARKED);
        if !object.has(Header::CARDED) {
            self.gray.extend(was_passed.then_some(object));
            return self.scan(object);
        }
        let (mut cards, count) = (object.cards(), object.items());
        let total = cards.len();
        while let Some(position) = memchr::memrchr(1, cards) {
            cards[position] = 0;
            cards = &mut cards[..position];
            let first = (total - 1 - position) * CARD_ITEMS;
            let items = first..count.min(first + CARD_ITEMS);
            self.gray_items.extend(was_passed.then(|| (object, items.clone())));
            self.scan_items(object, items);
        }
    }

    pub(super) fn drain_promoted(&mut self) {
        while let Some(object) = self.promoted.pop() {
            self.scan(object);
        }
    }

    #[inline(always)]
    pub(super) fn scan(&mut self, object: RawObject) {
        // SAFETY: the function is its type's, and nothing borrows objects during a collection.
        unsafe { (object.info().trace)(object, self) };
    }

    fn scan_items(&mut self, object: RawObject, items: Range<usize>) {
        if let Some((_, trace_items)) = object.info().carded {
            // An array may have shrunk since these were set aside.
            let end = items.end.min(object.items());
            // SAFETY: as in `scan`, and the items are in use.
            unsafe { trace_items(object, items.start.min(end)..end, self) };
        }
    }

    #[inline(always)]
    fn mark(&mut self, object: RawObject) {
        if !object.has(Header::MARKED) {
            object.header().flags |= Header::MARKED;
            self.gray.push(object);
        }
    }

    /// Makes marking scan a marked object once more.
    pub(super) fn revisit(&mut self, object: RawObject) {
        self.gray.push(object);
    }

    /// Marks for about this much work. False if nothing is left to mark.
    pub(super) fn mark_some(&mut self, work: usize) -> bool {
        let end = self.visits.saturating_add(work);
        let mut has_work = true;
        while has_work && self.visits < end {
            has_work = self.mark_next();
        }
        self.scanning = None;
        has_work
    }

    #[inline(always)]
    fn mark_next(&mut self) -> bool {
        if let Some(object) = self.gray.pop() {
            self.visits += 1;
            self.scanning = Some(object);
            if object.has(Header::AWAITED) {
                self.release_awaited(object);
            }
            if object.has(Header::CARDED) {
                self.gray_items.push((object, 0..object.items()));
            } else {
                self.scan(object);
            }
        } else if let Some((object, items)) = self.gray_items.pop() {
            let end = items.end.min(items.start + ITEMS_AT_ONCE);
            self.gray_items.extend((end < items.end).then_some((object, end..items.end)));
            self.visits += (end - items.start) / 8;
            self.scanning = Some(object);
            self.scan_items(object, items.start..end);
        } else {
            std::mem::take(&mut self.reached).into_iter().flatten().for_each(|it| self.mark(it));
            return !self.gray.is_empty();
        }
        true
    }
}
