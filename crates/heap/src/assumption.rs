//! Assumptions: facts that compiled code relies on without checking.

use std::cell::Cell;

use porcini_graph::stage::Mutability;
use porcini_macros::{HeapType, staged};

use crate::trace::{HoldsWeakly, Phase};
use crate::{Cx, Gc, Owned, Trace, Tracer};

/// A fact that holds until it is invalidated, and never again.
///
/// Checking a constant assumption costs nothing in compiled code. Invalidating it discards that
/// code, and its running frames go on in the interpreter.
#[derive(HeapType)]
#[heap(unsafe(holds_weakly))]
#[repr(C)]
pub struct Assumption<'gc> {
    /// First, so that the address of the flag is that of the object.
    holds: Cell<bool>,
    /// What broke it, or what would.
    reason: Cell<&'static str>,
    /// Those that fall with it. Held weakly.
    dependents: Owned<Vec<Gc<'gc, Assumption<'gc>>>>,
}

impl<'gc> Assumption<'gc> {
    /// A new assumption. `reason` says what has happened when it is invalidated, for traces:
    /// "a method was redefined".
    pub fn new(cx: Cx<'gc>, reason: &'static str) -> Gc<'gc, Self> {
        Gc::tenured(
            cx,
            Self {
                holds: Cell::new(true),
                reason: Cell::new(reason),
                dependents: Owned::default(),
            },
        )
    }

    /// Ends an assumption that has no dependents and whose code is not running.
    #[doc(hidden)]
    pub fn retire(&self) {
        self.holds.set(false);
    }

    /// Why it was invalidated, or would be.
    pub fn reason(&self) -> &'static str {
        self.reason.get()
    }
}

#[staged]
impl<'gc> Assumption<'gc> {
    /// Whether it has not been invalidated.
    #[primitive(|this| read_cell::<bool>(this, Mutability::Assumption))]
    pub fn holds(&self) -> bool {
        self.holds.get()
    }

    /// Ends the assumption, and all that depend on it.
    #[boundary(cold)]
    pub fn invalidate(&self, cx: Cx<'gc>) {
        if !self.holds.replace(false) {
            return;
        }
        let mut falling = self.dependents.borrow().clone();
        while let Some(dependent) = falling.pop() {
            if dependent.holds.replace(false) {
                dependent.reason.set(self.reason());
                falling.extend(dependent.dependents.borrow().iter());
            }
        }
        cx.heap.has_invalidated.set(true);
        cx.heap.poll().arm();
    }
}

impl<'gc> Gc<'gc, Assumption<'gc>> {
    /// Makes this assumption fall when another does.
    pub fn depend_on(self, cx: Cx<'gc>, premise: Self) {
        if premise.holds() {
            premise.borrow_mut(cx, &premise.dependents).push(self);
        } else {
            self.reason.set(premise.reason());
            self.invalidate(cx);
        }
    }
}

// SAFETY: assumptions are born old, so only marking needs the dependents, and it defers them.
unsafe impl Trace for Assumption<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        tracer.defer_weak();
    }
}

// SAFETY: dead dependents are dropped.
unsafe impl HoldsWeakly for Assumption<'_> {
    fn clear_dead(&mut self, tracer: &mut Tracer, phase: Phase) {
        if phase == Phase::Final {
            self.dependents
                .get_mut()
                .retain_mut(|dependent| !tracer.any_dead(dependent) && dependent.holds());
        }
    }
}
