//! The tracer's handling of references that do not keep their targets alive.
//!
//! Marking only notes who holds them. They are looked at in its last step, when nothing changes.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::tracer::{Mode, Tracer};
use crate::gc::RawObject;
use crate::header::Header;
use crate::trace::Phase;
use crate::{Tag, Trace, Value};

#[derive(Default)]
pub(super) struct WeakWork {
    /// Those with the flag `DEFERRED`.
    holders: Vec<RawObject>,
    /// The weak objects whose parts are yet to be marked.
    postponed: Vec<RawObject>,
    /// For each unmarked key of an ephemeron, the values that it would keep alive.
    awaited: FxHashMap<RawObject, SmallVec<[RawObject; 1]>>,
    is_last_step: bool,
}

impl Tracer {
    /// Marks the values of the ephemerons whose key has just been marked.
    #[cold]
    pub(super) fn release_awaited(&mut self, key: RawObject) {
        key.header().flags &= !Header::AWAITED;
        for value in self.weak.awaited.remove(&key).unwrap_or_default() {
            self.visit(value);
        }
    }

    /// Begins the step in which marking ends, whatever that takes.
    pub(super) fn begin_last_step(&mut self) {
        self.weak.is_last_step = true;
        std::mem::take(&mut self.weak.postponed).into_iter().for_each(|it| self.revisit(it));
    }

    /// Whether the guest will not run again before marking ends.
    pub(crate) fn is_last_step(&self) -> bool {
        self.weak.is_last_step
    }

    /// Has the object being traced scanned again in the last step. False if that was arranged before.
    pub(crate) fn postpone(&mut self) -> bool {
        let object = self.scanning.filter(|object| !object.has(Header::DEFERRED));
        self.weak.postponed.extend(object);
        object.is_some() && self.defer_weak()
    }

    pub(super) fn clear_dead(&mut self, phase: Phase) {
        let holders = std::mem::take(&mut self.weak.holders);
        for &holder in &holders {
            if let Some(clear_dead) = holder.info().clear_dead {
                // SAFETY: the function is its type's, and nothing borrows objects in a collection.
                unsafe { clear_dead(holder, self, phase) };
            }
        }
        if phase == Phase::Final {
            holders.iter().for_each(|holder| holder.header().flags &= !Header::DEFERRED);
            self.weak = WeakWork::default();
        } else {
            self.weak.holders = holders;
        }
    }

    /// If this returns true, the object being traced may leave its weak references out, and its
    /// `clear_dead` will be called. Otherwise it must trace them too.
    #[doc(hidden)]
    #[inline]
    pub fn defer_weak(&mut self) -> bool {
        let Some(holder) = self.scanning.filter(|_| self.is_marking()) else { return false };
        if !holder.has(Header::DEFERRED) {
            holder.header().flags |= Header::DEFERRED;
            self.weak.holders.push(holder);
        }
        true
    }

    /// Whether marking has left any of these references unmarked.
    #[doc(hidden)]
    #[inline]
    pub fn any_dead(&mut self, references: &mut (impl Trace + ?Sized)) -> bool {
        self.probe(|tracer| references.trace(tracer))
    }

    #[inline]
    pub(super) fn probe(&mut self, trace: impl FnOnce(&mut Self)) -> bool {
        let mode = std::mem::replace(&mut self.mode, Mode::Probe { found_dead: false });
        trace(self);
        std::mem::replace(&mut self.mode, mode) == Mode::Probe { found_dead: true }
    }

    /// A new old object, which the caller must fill with old references and mark.
    pub(crate) fn allocate_while_marking(
        &mut self,
        bytes: usize,
        header: u64,
        cards: usize,
    ) -> Option<RawObject> {
        self.old.allocate_object(bytes, header, Header::OLD | Header::CLEAN, cards).ok()
    }

    /// Marks a part of a weak object without scanning it. That waits for the last step, since a
    /// marked part that changed would be scanned like any object.
    pub(crate) fn mark_shallowly(&mut self, object: RawObject) {
        if self.weak.is_last_step {
            object.header().flags |= Header::MARKED;
            self.release_awaited(object);
        }
    }

    /// Marks what a weak reference keeps all the same: a string, which has no identity to lose.
    #[inline]
    pub(crate) fn hold_weakly(&mut self, mut value: Value<'_>) {
        if value.tag() == Tag::STRING {
            value.trace(self);
        }
    }

    /// Marks `value` if and when `key` is marked.
    #[inline]
    pub(crate) fn ephemeron(&mut self, key: Value<'_>, mut value: Value<'_>) {
        self.hold_weakly(key);
        let is_unmarked = |object: &RawObject| !object.has(Header::MARKED);
        match value
            .reference()
            .and_then(|value| Some((key.reference().filter(is_unmarked)?, value)))
        {
            Some((key, value)) => {
                key.header().flags |= Header::AWAITED;
                self.weak.awaited.entry(key).or_default().push(value);
            }
            None => value.trace(self),
        }
    }
}
