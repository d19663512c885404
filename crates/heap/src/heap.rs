//! The heap, and the branded handle through which code allocates in it.
//!
//! Allocation never collects. When the nursery is full it overflows and arms the poll, and the
//! collection waits for the next safepoint.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use porcini_graph::stage::{Op, Type, emit, snippet_of};
use porcini_macros::{Staged, staged};

use crate::collector::{CARD_ITEMS, Collector};
use crate::gc::{Brand, RawObject};
use crate::header::{HEADER_BYTES, Header};
use crate::observer::Observer;
use crate::root::RootTable;
use crate::symbol::Symbols;
use crate::{Collection, Final, Root, Statistics, Tracer, Value, Volatile, WellKnown};

/// One heap. Dropping it frees every object.
#[derive(Staged)]
pub struct Heap {
    /// The nursery's free stretch.
    pub(crate) top: Volatile<usize>,
    pub(crate) limit: Volatile<usize>,
    pub(crate) is_observed: Final<bool>,
    pub(crate) observer: Observer,
    /// How many more bytes compiled code may avoid allocating before a collection is due.
    avoidable: Volatile<isize>,
    pub(crate) well_known: WellKnown,
    pub(crate) symbols: Symbols,
    pub(crate) collector: RefCell<Collector>,
    pub(crate) roots: Rc<RootTable>,
    pub(crate) has_invalidated: Cell<bool>,
    poll: Arc<Poll>,
    next_identity: Cell<u32>,
    /// The runtime that this heap is part of, if any.
    owner: Cell<*const ()>,
}

/// The one word that every safepoint reads. Any thread may arm it.
///
/// It doubles as the floor of the native stack, so a compiled prologue makes one check for both.
#[derive(Default)]
#[repr(transparent)]
pub struct Poll(AtomicUsize);

impl Poll {
    /// The word of an armed poll.
    pub const ARMED: usize = usize::MAX;

    /// Asks the guest to stop at its next safepoint.
    pub fn arm(&self) {
        self.0.store(Self::ARMED, Ordering::Release);
    }

    /// Whether a stop has been asked for.
    #[inline(always)]
    pub fn is_armed(&self) -> bool {
        self.0.load(Ordering::Relaxed) == Self::ARMED
    }

    /// Clears the request. Look for its reasons afterwards, not before.
    pub fn disarm(&self, native_stack_floor: usize) {
        self.0.swap(native_stack_floor, Ordering::AcqRel);
    }
}

/// An allocation that the system refused.
#[derive(Clone, Copy, Debug)]
pub struct OutOfMemory;

impl OutOfMemory {
    /// For allocations so small that nothing can go on without them.
    pub(crate) fn abort(self) -> ! {
        std::alloc::handle_alloc_error(std::alloc::Layout::new::<u64>())
    }
}

impl Default for Heap {
    fn default() -> Self {
        Self::new(false)
    }
}

impl Heap {
    /// An empty heap. Under `stress` it asks for collections very often and poisons what it frees.
    pub fn new(stress: bool) -> Self {
        let heap = Self {
            top: Volatile::default(),
            limit: Volatile::default(),
            is_observed: Final::new(false),
            observer: Observer::default(),
            avoidable: Volatile::default(),
            well_known: WellKnown::default(),
            symbols: Symbols::default(),
            collector: RefCell::new(Collector::new(stress)),
            roots: Rc::default(),
            has_invalidated: Cell::new(false),
            poll: Arc::default(),
            next_identity: Cell::new(0),
            owner: Cell::new(std::ptr::null()),
        };
        heap.reset_nursery();
        heap.enter(|cx| heap.well_known.initialize(cx));
        heap
    }

    /// Runs code that uses the heap. No reference can leave it.
    pub fn enter<R>(&self, action: impl for<'gc> FnOnce(Cx<'gc>) -> R) -> R {
        action(Cx { heap: self, brand: PhantomData })
    }

    /// A handle under a brand of the caller's choosing.
    ///
    /// # Safety
    /// No reference with that brand may be used after a collection that did not trace it, or with
    /// another heap.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn unbranded<'gc>(&self) -> Cx<'gc> {
        // SAFETY: the caller's contract.
        Cx { heap: unsafe { &*std::ptr::from_ref(self) }, brand: PhantomData }
    }

    /// Collects what no [`Root`] reaches.
    pub fn collect(&mut self, kind: Collection) {
        // SAFETY: the exclusive borrow shows that no brand is alive.
        unsafe { self.collect_with(kind, &mut |_| {}) }
    }

    /// Collects, with more roots than the handles.
    ///
    /// # Safety
    /// `roots` must trace every other reference that will be used again.
    #[doc(hidden)]
    pub unsafe fn collect_with(&self, kind: Collection, roots: &mut dyn FnMut(&mut Tracer)) {
        let panic = self.collector.borrow_mut().collect(self, kind, roots);
        self.reset_nursery();
        if let Some(panic) = panic {
            std::panic::resume_unwind(panic);
        }
    }

    fn reset_nursery(&self) {
        let free = self.collector.borrow().nursery_range();
        self.top.set(free.start);
        self.set_free_end(free.end);
        self.avoidable.set(self.collector.borrow().avoidable_bytes() as isize);
    }

    /// The collection that allocation has made due, if any.
    pub fn due_collection(&self) -> Option<Collection> {
        self.collector.borrow().due()
    }

    /// Stops or restarts the collections that allocation causes.
    pub fn set_automatic(&self, automatic: bool) {
        self.collector.borrow_mut().automatic = automatic;
    }

    /// Whether allocation causes collections.
    pub fn is_automatic(&self) -> bool {
        self.collector.borrow().automatic
    }

    /// Sizes and counts.
    pub fn statistics(&self) -> Statistics {
        self.collector.borrow().statistics(self.free_end() - self.top.get())
    }

    /// The next object that died after [`Cx::finalize_when_dead`], latest registered first.
    pub fn next_to_finalize(&self) -> Option<Root> {
        let object = self.collector.borrow_mut().finalizers.take_ready()?;
        Some(self.roots.add(object))
    }

    /// Whether [`Heap::next_to_finalize`] has an object.
    pub fn has_ready_finalizers(&self) -> bool {
        self.collector.borrow().finalizers.has_ready()
    }

    /// Makes every registered object ready for its finalizer, as at the end of a program.
    pub fn finalize_everything(&self) {
        self.collector.borrow_mut().finalizers.make_all_ready();
    }

    /// The word that safepoints read.
    #[inline(always)]
    pub fn poll(&self) -> &Arc<Poll> {
        &self.poll
    }

    /// Whether an assumption has been invalidated since this was last asked.
    #[doc(hidden)]
    pub fn take_invalidations(&self) -> bool {
        self.has_invalidated.take()
    }

    /// # Safety
    /// Whoever reads the pointer back must be able to rely on it.
    #[doc(hidden)]
    pub unsafe fn set_owner(&self, owner: *const ()) {
        self.owner.set(owner);
    }

    #[doc(hidden)]
    #[inline]
    pub fn owner(&self) -> *const () {
        self.owner.get()
    }
}

/// The right to allocate. While it lasts, the collector does not run and neither does guest code.
#[derive(Clone, Copy, Staged)]
pub struct Cx<'gc> {
    pub(crate) heap: &'gc Heap,
    brand: Brand<'gc>,
}

#[staged]
impl<'gc> Cx<'gc> {
    /// A new object. Until the next safepoint it is young or remembered, so filling it needs no
    /// barrier.
    ///
    /// # Safety
    /// The size must be a multiple of 8 and suit the header's type, and the caller must fill the
    /// object before the collector can run.
    #[primitive(|arguments| {
        let lowering = snippet_of(|| __s::peek(__s::never::<Cx>()).bump__must_be_staged_or_boundary());
        emit(Op::Allocate(lowering), Type::Ref, &arguments.nodes()).into()
    })]
    #[doc(hidden)]
    pub unsafe fn allocate(self, bytes: usize, header: u64) -> RawObject {
        // SAFETY: the caller's contract.
        unsafe { self.bump(bytes, header) }
    }

    unsafe fn bump(self, bytes: usize, header: u64) -> RawObject {
        let start = self.heap.top.get();
        let end = start + bytes;
        // SAFETY: the stretch up to the limit is the nursery's, and free.
        unsafe {
            if end > self.heap.limit.get() {
                return self.overflow(bytes, header);
            }
            self.heap.top.set(end);
            Volatile::<u64>::at(start).set(header);
            RawObject::at(start + HEADER_BYTES)
        }
    }

    #[boundary(pure, cold)]
    unsafe fn overflow(self, bytes: usize, header: u64) -> RawObject {
        // SAFETY: the caller's contract.
        unsafe { self.try_allocate(bytes, header) }.unwrap_or_else(|error| error.abort())
    }

    /// Counts allocations that the compiler has removed toward the next collection, since a program
    /// may make garbage only in order to have a finalizer run or a weak reference cleared.
    #[doc(hidden)]
    pub fn count_avoided(self, bytes: isize) {
        let left = self.heap.avoidable.get() - bytes;
        self.heap.avoidable.set(left);
        if left < 0 {
            self.report_avoided();
        }
    }

    #[boundary(pure, cold)]
    fn report_avoided(self) {
        self.heap.avoidable.set(self.heap.collector.borrow_mut().count_avoided() as isize);
        self.arm_if_due();
    }

    /// Notes that `object` now refers to `value`.
    #[primitive(|arguments| {
        let lowering = snippet_of(|| __s::peek(__s::never::<Cx>()).check_write__must_be_staged_or_boundary());
        emit(Op::Barrier(lowering), Type::None, &arguments.nodes());
        __s::Leaves::default()
    })]
    pub(crate) fn barrier(self, object: RawObject, value: Value<'gc>) {
        self.check_write(object, value);
    }

    fn check_write(self, object: RawObject, value: Value<'gc>) {
        if value.tag().is_reference() && object.flags() & Header::CLEAN != 0 {
            self.remember(object);
        }
    }

    /// The barrier for one item of a [`Carded`](crate::collector::Carded) object.
    ///
    /// # Safety
    /// The object must have room for that item.
    #[primitive(|arguments| {
        let lowering = snippet_of(|| __s::peek(__s::never::<Cx>()).check_item_write__must_be_staged_or_boundary());
        emit(Op::Barrier(lowering), Type::None, &arguments.nodes());
        __s::Leaves::default()
    })]
    pub(crate) unsafe fn item_barrier(self, object: RawObject, value: Value<'gc>, item: usize) {
        // SAFETY: the caller's contract.
        unsafe { self.check_item_write(object, value, item) }
    }

    unsafe fn check_item_write(self, object: RawObject, value: Value<'gc>, item: usize) {
        if !value.tag().is_reference() {
            return;
        }
        let flags = object.flags();
        if flags & (Header::CLEAN | Header::CARDED) != 0 {
            if flags & Header::CARDED != 0 {
                // SAFETY: it has a card for every item that it has room for.
                unsafe { object.soil_card(item) };
            }
            if flags & Header::CLEAN != 0 {
                self.remember(object);
            }
        }
    }

    #[boundary(pure, cold)]
    fn remember(self, object: RawObject) {
        self.heap.collector.borrow_mut().remember(object);
    }
}

impl<'gc> Cx<'gc> {
    /// The heap that this allocates in.
    #[inline(always)]
    pub fn heap(self) -> &'gc Heap {
        self.heap
    }

    /// As `allocate`, for sizes that the guest chooses.
    #[inline(always)]
    pub(crate) unsafe fn try_allocate(
        self,
        bytes: usize,
        header: u64,
    ) -> Result<RawObject, OutOfMemory> {
        // SAFETY: the caller's contract.
        unsafe { self.allocate_items(bytes, header, 0) }
    }

    /// As `try_allocate`, for a [`Carded`](crate::collector::Carded) object with room for this many
    /// items. Filling a large one needs barriers.
    #[inline(always)]
    pub(crate) unsafe fn allocate_items(
        self,
        bytes: usize,
        header: u64,
        items: usize,
    ) -> Result<RawObject, OutOfMemory> {
        // SAFETY: the caller's contract.
        unsafe {
            if bytes > Collector::MAX_YOUNG_BYTES
                || self.heap.top.get() + bytes > self.heap.limit.get()
            {
                return self.allocate_slowly(bytes, header, items);
            }
            Ok(self.bump(bytes, header))
        }
    }

    #[inline(never)]
    unsafe fn allocate_slowly(
        self,
        bytes: usize,
        header: u64,
        items: usize,
    ) -> Result<RawObject, OutOfMemory> {
        // SAFETY: the caller's contract.
        unsafe {
            if self.reports_allocations() {
                self.allocate_observed(bytes, header, items)
            } else if bytes > Collector::MAX_YOUNG_BYTES {
                self.allocate_with_cards(bytes, header, items.div_ceil(CARD_ITEMS))
            } else {
                self.extend_nursery().map(|()| self.bump(bytes, header))
            }
        }
    }

    #[cold]
    fn extend_nursery(self) -> Result<(), OutOfMemory> {
        let free = self.heap.collector.borrow_mut().extend_nursery()?;
        self.heap.top.set(free.start);
        self.heap.limit.set(free.end);
        self.arm_if_due();
        Ok(())
    }

    /// As `allocate`, in the old space.
    pub(crate) unsafe fn allocate_old(
        self,
        bytes: usize,
        header: u64,
    ) -> Result<RawObject, OutOfMemory> {
        self.allocate_with_cards(bytes, header, 0)
    }

    fn allocate_with_cards(
        self,
        bytes: usize,
        header: u64,
        cards: usize,
    ) -> Result<RawObject, OutOfMemory> {
        let object = self.heap.collector.borrow_mut().allocate_old(bytes, header, cards)?;
        self.arm_if_due();
        Ok(object)
    }

    fn arm_if_due(self) {
        if self.heap.due_collection().is_some() {
            self.heap.poll.arm();
        }
    }

    /// Counts Rust memory that a heap object has come to own toward the next collection.
    pub fn charge(self, bytes: usize) {
        self.heap.collector.borrow_mut().charge(bytes);
        self.arm_if_due();
    }

    /// Makes a full collection due, for when dead objects may hold something scarcer than memory.
    pub fn request_full_collection(self) {
        self.heap.collector.borrow_mut().make_full_due();
        self.arm_if_due();
    }

    pub(crate) fn drop_when_collected(self, object: RawObject) {
        self.heap.collector.borrow_mut().drop_when_collected(object);
    }

    /// Keeps an object for [`Heap::next_to_finalize`] once nothing else reaches it. Asking again
    /// before then, or for a scalar, does nothing.
    pub fn finalize_when_dead(self, value: Value<'gc>) {
        // SAFETY: the list is a root, so the collector keeps the reference up to date.
        self.heap
            .collector
            .borrow_mut()
            .finalizers
            .register(unsafe { Value::from_words(value.to_words()) });
    }

    /// Keeps a value alive beyond the brand.
    pub fn root(self, value: impl crate::IntoValue<'gc>) -> Root {
        self.heap.roots.add(value.into_value())
    }

    #[inline]
    pub(crate) fn identity_hash(self, object: RawObject) -> u32 {
        while object.header().hash == [0; 3] {
            let [low, middle, high, _] = self.heap.next_identity.get().to_le_bytes();
            self.heap.next_identity.update(|next| next.wrapping_add(1));
            object.header().hash = [low, middle, high];
        }
        let [low, middle, high] = object.header().hash;
        u32::from_le_bytes([low, middle, high, 0])
    }
}
