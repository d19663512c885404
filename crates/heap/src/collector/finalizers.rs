//! The objects that wait for a finalizer.

use std::collections::VecDeque;

use super::Tracer;
use crate::header::Header;
use crate::{Trace, Value};

#[derive(Default)]
pub(crate) struct Finalizers {
    /// In the order of registration.
    registered: Vec<Value<'static>>,
    /// How many of those are known to be old.
    promoted: usize,
    /// Dead, resurrected, and in the order in which their finalizers run.
    ready: VecDeque<Value<'static>>,
}

impl Finalizers {
    pub fn register(&mut self, value: Value<'static>) {
        if let Some(object) = value.reference().filter(|object| !object.has(Header::FINALIZABLE)) {
            object.header().flags |= Header::FINALIZABLE;
            self.registered.push(value);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.registered.is_empty()
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn take_ready(&mut self) -> Option<Value<'static>> {
        let value = self.ready.pop_front()?;
        value.reference()?.header().flags &= !Header::FINALIZABLE;
        Some(value)
    }

    pub fn make_all_ready(&mut self) {
        self.ready.extend(self.registered.drain(..).rev());
        self.promoted = 0;
    }

    pub(super) fn promote(&mut self, tracer: &mut Tracer) {
        self.registered[self.promoted..].trace(tracer);
        self.promoted = self.registered.len();
        self.mark_ready(tracer);
    }

    pub(super) fn mark_ready(&mut self, tracer: &mut Tracer) {
        self.ready.trace(tracer);
    }

    /// Queues and resurrects the unmarked.
    pub(super) fn find_dead(&mut self, tracer: &mut Tracer) {
        let dead: Vec<_> = self.registered.extract_if(.., |value| tracer.any_dead(value)).collect();
        self.promoted = self.registered.len();
        self.ready.extend(dead.into_iter().rev());
        self.mark_ready(tracer);
    }
}
