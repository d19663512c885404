//! Showing allocations to an observer.
//!
//! While there is one, the nursery seems to be full, so every allocation takes the slow path, which
//! is the only one that knows of it. Objects that are born old and the names of shapes are the
//! runtime's records, and lists of values come and go with the tier, so none of those are shown.

use std::cell::{Cell, RefCell};

use porcini_macros::staged;

use crate::gc::RawObject;
use crate::{Cx, Heap, OutOfMemory};

/// Gets the name of a type, the bytes that the object had or zero, and those that it now has.
pub type Observe = Box<dyn Fn(&'static str, usize, usize)>;

#[derive(Default)]
pub(crate) struct Observer {
    observe: RefCell<Option<Observe>>,
    /// The true end of the nursery's free stretch.
    limit: Cell<usize>,
}

impl Heap {
    /// Sets or removes the observer. All compiled code must be discarded.
    #[doc(hidden)]
    pub fn observe(&self, observe: Option<Observe>) {
        let limit = self.free_end();
        self.is_observed.set(observe.is_some());
        self.observer.observe.replace(observe);
        self.set_free_end(limit);
    }

    pub(crate) fn free_end(&self) -> usize {
        if self.is_observed.get() { self.observer.limit.get() } else { self.limit.get() }
    }

    pub(crate) fn set_free_end(&self, end: usize) {
        self.observer.limit.set(end);
        self.limit.set(if self.is_observed.get() { 0 } else { end });
    }

    pub(crate) fn report(&self, kind: &'static str, old_bytes: usize, bytes: usize) {
        self.observer.observe.borrow().as_ref().inspect(|observe| observe(kind, old_bytes, bytes));
    }
}

#[staged]
impl<'gc> Cx<'gc> {
    /// Whether anything listens to allocations. It is a constant in compiled code.
    pub fn reports_allocations(self) -> bool {
        self.heap.is_observed.get()
    }

    /// An allocation that the compiler cannot remove.
    #[boundary(pure)]
    pub(crate) unsafe fn allocate_in_sight(self, bytes: usize, header: u64) -> RawObject {
        // SAFETY: the caller's contract, which is that of `allocate`.
        unsafe { self.try_allocate(bytes, header) }.unwrap_or_else(|error| error.abort())
    }
}

impl Cx<'_> {
    /// Runs code whose allocations are not shown.
    pub(crate) fn unobserved<R>(self, action: impl FnOnce() -> R) -> R {
        let heap = self.heap;
        heap.limit.set(heap.free_end());
        let was_observed = heap.is_observed.get();
        heap.is_observed.set(false);
        let result = action();
        heap.is_observed.set(was_observed);
        heap.set_free_end(heap.limit.get());
        result
    }

    /// As `try_allocate`, while there is an observer.
    #[inline(never)]
    pub(crate) unsafe fn allocate_observed(
        self,
        bytes: usize,
        header: u64,
        items: usize,
    ) -> Result<RawObject, OutOfMemory> {
        // SAFETY: the caller's contract.
        let object = self.unobserved(|| unsafe { self.allocate_items(bytes, header, items) });
        object.inspect(|object| {
            if header != crate::pack::header() {
                self.heap.report(object.info().name, 0, bytes);
            }
        })
    }
}
