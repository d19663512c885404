//! Safepoints: where the collector runs, compiled code is installed or discarded, interrupts are
//! served, and finalizers are called.

use porcini_heap::{Collection, Tag, Trace, Value, Values};

use super::Vm;
use super::frames::{Cursor, Marker};
use crate::{Error, Result, Runtime};

impl Vm {
    /// Serves the poll. `in_flight` values at the top frame's window are live too.
    #[cold]
    pub(super) fn safepoint(&self, top: Cursor, in_flight: usize) -> Result<()> {
        self.serve_without_guest(top, in_flight);
        if !self.has_guest_work() {
            return Ok(());
        }
        self.parking(top, in_flight, || {
            self.serve_interrupts(top).inspect_err(|_| self.heap.poll().arm())?;
            self.run_finalizers(top)
        })
    }

    /// Runs code that may push frames or collect, while values at the top frame's window are live.
    pub(crate) fn parking<R>(&self, top: Cursor, count: usize, action: impl FnOnce() -> R) -> R {
        if count == 0 {
            return action();
        }
        let cx = self.cx();
        // SAFETY: that many values are there.
        let values = unsafe { std::slice::from_raw_parts(top.window(), count) };
        // A lone value may itself be a list, so the list of them never has only one.
        let parked = cx.root(Values::from_slice(cx, &[values, &[Value::NIL]].concat()));
        let result = action();
        let parked = parked.get(cx).cast().unwrap_or(Values::NONE);
        // SAFETY: they go back to the same place.
        unsafe { top.window().copy_from_nonoverlapping(parked.as_slice().as_ptr(), count) };
        result
    }

    /// The part of a safepoint that the guest cannot observe, so that compiled code may keep what
    /// it has loaded. False if it cleared weak references after all.
    pub(super) fn serve_without_guest(&self, top: Cursor, in_flight: usize) -> bool {
        self.heap
            .poll()
            .disarm(self.compiler.as_ref().map_or(0, |compiler| compiler.stack_floor()));
        self.take_sample(top);
        let has_cleared = self.heap.due_collection().is_some_and(|kind| {
            let before = self.heap.statistics().full_collections;
            self.collect(top, in_flight, kind);
            self.heap.statistics().full_collections != before && self.heap.has_weak_references()
        });
        self.compiler.as_ref().inspect(|compiler| compiler.serve(self));
        !has_cleared
    }

    pub(super) fn has_guest_work(&self) -> bool {
        self.heap.has_ready_finalizers() && !self.is_finalizing.get()
            || self.interrupter.has_requests()
    }

    pub(crate) fn collect(&self, top: Cursor, in_flight: usize, kind: Collection) {
        self.refuse_if_poisoned();
        // SAFETY: at a safepoint every reference is on a stack or in one of these lists.
        unsafe {
            self.heap.collect_with(kind, &mut |tracer| {
                std::slice::from_raw_parts_mut(top.window(), in_flight).trace(tracer);
                top.trace_down_to(self.stack_base(), tracer);
                self.states.borrow_mut().trace(tracer);
                self.compiler.as_ref().inspect(|compiler| compiler.trace_roots(tracer));
            });
        }
        if kind == Collection::Full && self.heap.is_over_limit() {
            self.enforcer.has_passed_memory.set(true);
            self.interrupter.abort(crate::Limit::Memory);
        }
    }

    /// Runs the finalizers that are ready, unless this is inside one. Only an abort ends it early.
    pub(crate) fn run_finalizers(&self, top: Cursor) -> Result<()> {
        if self.is_finalizing.replace(true) {
            return Ok(());
        }
        let host = self.push_marker(top, Marker::Finalizer, None);
        let (cx, mut outcome) = (self.cx(), Ok(()));
        while outcome.is_ok()
            && let Some(object) = self.heap.next_to_finalize()
        {
            let own = Some(object.get(cx)).filter(|object| object.tag() == Tag::FUNCTION);
            let common = || self.finalizer.borrow().as_ref().map(|finalizer| finalizer.get(cx));
            let Some(finalizer) = own.or_else(common) else { continue };
            if let Err(thrown) = self.call_from_host(host, finalizer, &[object.get(cx)])
                && let Error::Aborted(reason) = self.catch(host, thrown)
            {
                outcome = Err(cx.rethrow(Error::Aborted(reason)));
            }
        }
        self.note_catch_while_closing();
        self.is_finalizing.set(false);
        outcome
    }
}
