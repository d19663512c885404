//! The walk over the object graph, which promotes in a minor collection and marks in a full one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use porcini_graph::Panic;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::old_space::OldSpace;
use crate::gc::RawObject;
use crate::header::{HEADER_BYTES, Header};
use crate::trace::Phase;
use crate::{Tag, Trace, Value, WeaknessRule};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Promote,
    Mark,
    /// Only looks whether anything is unmarked.
    Probe {
        found_dead: bool,
    },
}

/// What [`Trace::trace`] shows references to.
pub struct Tracer {
    mode: Mode,
    pub(super) old: OldSpace,
    /// Objects whose references have yet to be visited.
    gray: Vec<RawObject>,
    /// The object being scanned.
    scanning: Option<RawObject>,
    weak_holders: Vec<RawObject>,
    /// For each unmarked key of an ephemeron, the values that it would keep alive.
    awaited: FxHashMap<RawObject, SmallVec<[RawObject; 1]>>,
    pub(super) visits: usize,
    /// Whether the guest is known to have a reference that it can see being cleared.
    pub(crate) has_met_weak: bool,
    pub(crate) weakness_rule: Option<WeaknessRule>,
    /// The first panic in a destructor or in the rule. It waits for the collection to end.
    pub(super) panic: Option<Panic>,
}

impl RawObject {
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
            gray: Vec::new(),
            scanning: None,
            weak_holders: Vec::new(),
            awaited: FxHashMap::default(),
            visits: 0,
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

    pub(super) fn begin(&mut self, mode: Mode) {
        self.mode = mode;
        self.visits = 0;
    }

    /// Keeps an object, and gives its address from now on.
    #[inline(always)]
    pub(crate) fn visit(&mut self, object: RawObject) -> RawObject {
        self.visits += 1;
        match self.mode {
            Mode::Promote if object.has(Header::OLD) => {}
            Mode::Promote => return self.promote(object),
            _ if object.has(Header::MARKED) => {}
            Mode::Mark => self.mark(object),
            Mode::Probe { .. } => self.mode = Mode::Probe { found_dead: true },
        }
        object
    }

    #[inline(never)]
    fn promote(&mut self, object: RawObject) -> RawObject {
        if let Some(moved) = object.forwarded() {
            return moved;
        }
        let bytes = object.bytes();
        let cell = self.old.allocate(bytes).unwrap_or_else(|error| error.abort());
        // SAFETY: the cell is new and large enough; the original is dead once it is forwarded.
        let moved = unsafe {
            object.pointer::<u8>().sub(HEADER_BYTES).copy_to_nonoverlapping(cell as *mut u8, bytes);
            let moved = RawObject::at(cell + HEADER_BYTES);
            *object.pointer::<RawObject>() = moved;
            moved
        };
        moved.header().flags |= Header::OLD | Header::CLEAN;
        object.header().flags = Header::FORWARDED;
        self.gray.push(moved);
        moved
    }

    #[inline]
    fn mark(&mut self, object: RawObject) {
        object.header().flags |= Header::MARKED;
        self.gray.push(object);
    }

    pub(super) fn scan(&mut self, object: RawObject) {
        self.scanning = Some(object);
        // SAFETY: the function is its type's, and nothing borrows objects during a collection.
        unsafe { (object.info().trace)(object, self) };
        self.scanning = None;
    }

    pub(super) fn drain(&mut self) {
        while let Some(object) = self.gray.pop() {
            self.release_awaited(object);
            self.scan(object);
        }
    }

    /// Marks the values of the ephemerons whose key has just been marked.
    #[inline]
    fn release_awaited(&mut self, key: RawObject) {
        if key.has(Header::AWAITED) {
            key.header().flags &= !Header::AWAITED;
            for value in self.awaited.remove(&key).unwrap_or_default() {
                self.visit(value);
            }
        }
    }

    pub(super) fn clear_dead(&mut self, phase: Phase) {
        let holders = std::mem::take(&mut self.weak_holders);
        for &holder in &holders {
            if let Some(clear_dead) = holder.info().clear_dead {
                // SAFETY: as in `scan`.
                unsafe { clear_dead(holder, self, phase) };
            }
        }
        match phase {
            Phase::BeforeResurrection => self.weak_holders = holders,
            Phase::Final => self.awaited.clear(),
        }
    }

    /// Whether this walk decides what dies, so that weak references matter.
    #[doc(hidden)]
    #[inline]
    pub fn is_marking(&self) -> bool {
        self.mode == Mode::Mark
    }

    /// If this returns true, the object being traced may leave its weak references out, and its
    /// `clear_dead` will be called. Otherwise it must trace them too.
    #[doc(hidden)]
    #[inline]
    pub fn defer_weak(&mut self) -> bool {
        let holder = self.scanning.filter(|_| self.is_marking());
        self.weak_holders.extend(holder);
        holder.is_some()
    }

    /// Whether marking has left any of these references unmarked.
    #[doc(hidden)]
    pub fn any_dead(&mut self, references: &mut (impl Trace + ?Sized)) -> bool {
        let mode = std::mem::replace(&mut self.mode, Mode::Probe { found_dead: false });
        references.trace(self);
        std::mem::replace(&mut self.mode, mode) == Mode::Probe { found_dead: true }
    }

    /// A new old object, which the caller must fill with old references and mark.
    pub(crate) fn allocate_while_marking(
        &mut self,
        bytes: usize,
        header: u64,
    ) -> Option<RawObject> {
        self.old.allocate_object(bytes, header, Header::OLD | Header::CLEAN).ok()
    }

    /// Marks a part of a weak object without scanning it.
    pub(crate) fn mark_shallowly(&mut self, object: RawObject) {
        object.header().flags |= Header::MARKED;
        self.release_awaited(object);
    }

    /// Marks what a weak reference keeps all the same: a string, which has no identity to lose.
    pub(crate) fn hold_weakly(&mut self, mut value: Value<'_>) {
        if value.tag() == Tag::STRING {
            value.trace(self);
        }
    }

    /// Marks `value` if and when `key` is marked.
    pub(crate) fn ephemeron(&mut self, key: Value<'_>, mut value: Value<'_>) {
        self.hold_weakly(key);
        match (key.reference().filter(|key| !key.has(Header::MARKED)), value.reference()) {
            (Some(key), Some(value)) => {
                key.header().flags |= Header::AWAITED;
                self.awaited.entry(key).or_default().push(value);
            }
            _ => value.trace(self),
        }
    }
}
