//! References that do not keep their targets alive. A full collection clears them.

use porcini_macros::HeapType;

use crate::trace::{HoldsWeakly, Phase};
use crate::{Cx, Gc, Trace, Tracer, Value};

/// A weak reference. It is cleared before its target's finalizer runs. Strings are never cleared.
#[derive(HeapType)]
#[heap(unsafe(holds_weakly))]
pub struct Weak<'gc>(Value<'gc>);

/// A value that is kept for as long as something else keeps its key.
#[derive(HeapType)]
#[heap(unsafe(holds_weakly))]
pub struct Ephemeron<'gc> {
    key: Value<'gc>,
    value: Value<'gc>,
}

impl<'gc> Weak<'gc> {
    /// A weak reference to a value.
    pub fn new(cx: Cx<'gc>, target: Value<'gc>) -> Gc<'gc, Self> {
        Gc::owning(cx, Self(target))
    }

    /// The target, or nil once it has died.
    pub fn get(&self) -> Value<'gc> {
        self.0
    }
}

impl<'gc> Ephemeron<'gc> {
    /// Ties a value to a key.
    pub fn new(cx: Cx<'gc>, key: Value<'gc>, value: Value<'gc>) -> Gc<'gc, Self> {
        Gc::owning(cx, Self { key, value })
    }

    /// The key and the value, or two nils once the key has died.
    pub fn get(&self) -> (Value<'gc>, Value<'gc>) {
        (self.key, self.value)
    }
}

// SAFETY: the target is traced or deferred.
unsafe impl Trace for Weak<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        tracer.has_met_weak = true;
        if tracer.defer_weak() { tracer.hold_weakly(self.0) } else { self.0.trace(tracer) }
    }
}

// SAFETY: a dead target is dropped.
unsafe impl HoldsWeakly for Weak<'_> {
    fn clear_dead(&mut self, tracer: &mut Tracer, _: Phase) {
        if tracer.any_dead(&mut self.0) {
            self.0 = Value::NIL;
        }
    }
}

// SAFETY: both references are traced or deferred.
unsafe impl Trace for Ephemeron<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        tracer.has_met_weak = true;
        if tracer.defer_weak() {
            tracer.ephemeron(self.key, self.value);
        } else {
            self.key.trace(tracer);
            self.value.trace(tracer);
        }
    }
}

// SAFETY: the value is marked unless the key is dead, and then both are dropped.
unsafe impl HoldsWeakly for Ephemeron<'_> {
    fn clear_dead(&mut self, tracer: &mut Tracer, phase: Phase) {
        if phase == Phase::Final && tracer.any_dead(&mut self.key) {
            (self.key, self.value) = (Value::NIL, Value::NIL);
        }
    }
}
