//! Objects whose keys or values are weak.
//!
//! Weakness is a trait of an object's prototype, which the language's rule reads at each
//! collection. Marking a weak object marks its parts without scanning them.

use super::{ElementKind, Elements, Entries, Object, Overflow, SpecialNames};
use crate::trace::{HoldsWeakly, Phase};
use crate::{Gc, Trace, Tracer, Value};

/// What an object does not keep alive. With weak keys alone, each entry is an ephemeron.
#[derive(Clone, Copy, Default, PartialEq)]
#[expect(missing_docs, reason = "the fields are their names")]
pub struct Weakness {
    pub keys: bool,
    pub values: bool,
}

/// How a language declares objects weak.
#[derive(Clone, Copy)]
pub struct WeaknessRule {
    /// Only objects whose prototypes may have one of these names are asked about.
    pub names: SpecialNames,
    /// The weakness of the objects that have this prototype. It runs inside the collector, so it
    /// can only read.
    pub of_prototype: for<'gc> fn(Gc<'gc, Object<'gc>>) -> Weakness,
}

/// The parts of an object, for the collector to change.
struct Parts<'a, 'gc> {
    elements: Gc<'gc, Elements>,
    overflow: Option<&'a mut Overflow<'gc>>,
    map: Option<Gc<'gc, Entries>>,
}

impl<'gc> Object<'gc> {
    fn parts<'a>(&self) -> Parts<'a, 'gc> {
        // SAFETY: this object is the only owner of each, and nothing else runs during a collection.
        unsafe {
            Parts {
                elements: self.elements(),
                map: self.map(),
                overflow: self.overflow.get().map(|overflow| &mut *overflow.raw().pointer()),
            }
        }
    }

    /// Marks the object's contents and returns true, if it is weak and this walk is marking.
    #[inline]
    pub(super) fn trace_if_weak(&mut self, tracer: &mut Tracer) -> bool {
        let (Some(prototype), Some(rule)) = (self.prototype(), tracer.weakness_rule) else {
            return false;
        };
        if !prototype.shape().may_have(rule.names) {
            return false;
        }
        // While objects are moving, the rule cannot read the prototype.
        if !tracer.is_marking() {
            tracer.has_met_weak |= !prototype.shape().has_names_in_map();
            return false;
        }
        let weakness = tracer.shielded(|| (rule.of_prototype)(prototype));
        if weakness == Weakness::default() {
            return false;
        }
        tracer.has_met_weak = true;
        // An early look leaves less to mark in the last step.
        if if tracer.is_last_step() { tracer.defer_weak() } else { tracer.postpone() } {
            self.mark_weakly(tracer, weakness);
        }
        true
    }

    fn mark_weakly(&mut self, tracer: &mut Tracer, weakness: Weakness) {
        if weakness.values && tracer.is_last_step() {
            self.allow_holes(tracer);
        }
        let Parts { mut elements, overflow, map } = self.parts();
        if weakness.values && (elements.kind() == ElementKind::MIXED || !tracer.is_last_step()) {
            tracer.mark_shallowly(elements.raw());
            (0..elements.extent()).for_each(|index| tracer.hold_weakly(elements.at(index)));
        } else {
            elements.trace(tracer);
        }
        self.overflow.get().inspect(|overflow| tracer.mark_shallowly(overflow.raw()));
        self.map().inspect(|map| tracer.mark_shallowly(map.raw()));
        // Compiled code may have taken a watched object's properties for constants.
        let weak_properties = weakness.values && !self.shape().is_watched();
        for value in
            self.inline_slots().iter_mut().chain(overflow.into_iter().flat_map(Overflow::slots))
        {
            if weak_properties { tracer.hold_weakly(*value) } else { value.trace(tracer) }
        }
        for entry in map.into_iter().flat_map(Gc::in_use) {
            let (mut key, value) = (entry.key.get(), entry.value.get());
            if value.is_nil() {
                entry.mark_cleared(tracer);
            } else if !weakness.values && (tracer.is_last_step() || !tracer.any_dead(&mut key)) {
                tracer.ephemeron(key, value);
            } else if !weakness.values {
                // Its key may still be reached, and the last step will tell.
            } else if entry.has_long_key() {
                // The key goes in the same collection as its value.
                tracer.ephemeron(value, key);
            } else {
                tracer.hold_weakly(value);
                if weakness.keys { tracer.hold_weakly(key) } else { key.trace(tracer) }
            }
        }
    }

    /// Replaces an array of bare references with a mixed one, so that elements can be cleared.
    fn allow_holes(&mut self, tracer: &mut Tracer) {
        if let Some(mixed) = self.elements().widened(tracer) {
            self.elements.set_without_barrier(mixed);
        }
    }
}

// SAFETY: every dead value is dropped, and in the final phase every dead key.
unsafe impl HoldsWeakly for Object<'_> {
    fn clear_dead(&mut self, tracer: &mut Tracer, phase: Phase) {
        let Parts { elements, overflow, map } = self.parts();
        // SAFETY: as in `parts`.
        let indexed = unsafe { &mut *elements.raw().pointer::<Elements>() }.mixed_values();
        let named =
            self.inline_slots().iter_mut().chain(overflow.into_iter().flat_map(Overflow::slots));
        for value in named.chain(indexed) {
            if tracer.any_dead(value) {
                *value = Value::NIL;
            }
        }
        elements.settle(elements.length());
        let Some(table) = map else { return };
        let weakness = self
            .prototype()
            .zip(tracer.weakness_rule)
            .map(|(prototype, rule)| tracer.shielded(|| (rule.of_prototype)(prototype)));
        // An ephemeron's value may yet be resurrected with its key.
        if phase == Phase::Final || weakness.is_some_and(|weakness| weakness.values) {
            for entry in table.in_use() {
                if tracer.any_dead(&mut entry.value.get()) {
                    table.replace(entry, Value::NIL);
                }
            }
        }
        if phase == Phase::Final {
            table.clear_dead_keys(tracer);
        }
    }
}
