//! A site: the state of one use of an operation.
//!
//! Which specializations are active lives in the instruction. Caches and profiles live in a block
//! that is allocated when the instruction first runs, and that its prototype owns and traces.
//! Staged code reads both through `Final` cells, so they are constants to the compiler.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;

use porcini_graph::stage::{Mutability, Pointer, Stage};
use porcini_heap::{Cx, Final, Gc, Trace, Tracer, Value};
use porcini_macros::{Staged, staged};

use crate::bytecode::{HANDLERS_PER_OPERATION, Instruction};
use crate::prototype::AdoptSite;
use crate::{Function, Prototype};

/// The fallback's bit among the active specializations.
pub const FALLBACK: usize = 15;

/// After this many tries, a site that keeps reaching its fallback only rarely tries to fill a cache.
const MAX_ATTEMPTS: u8 = 40;

/// Everything that an instruction can give to a specialization.
#[derive(Clone, Copy, Staged)]
#[expect(missing_docs, reason = "for generated code")]
pub struct Operands<'gc> {
    pub fixed: (Value<'gc>, Value<'gc>, Value<'gc>),
    pub variadic: &'gc [Value<'gc>],
    pub callee: Gc<'gc, Function<'gc>>,
}

/// The state of an instruction.
#[derive(Clone, Copy, Staged)]
pub struct Site<'gc>(pub(crate) &'gc Instruction);

#[staged]
impl<'gc> Site<'gc> {
    /// A bit for each specialization that is in use.
    pub fn active(self) -> u16 {
        self.0.active.get()
    }

    /// Whether a specialization is in use.
    pub fn is_active(self, index: usize) -> bool {
        self.0.active.get() & 1 << index != 0
    }

    /// Whether a specialization has been retired.
    pub fn is_banned(self, index: usize) -> bool {
        self.0.banned.get() & 1 << index != 0
    }

    /// A cache or a profile.
    ///
    /// # Safety
    /// The site's data must be allocated, and have a `T` at that offset.
    pub unsafe fn part<T>(self, offset: usize) -> &'gc T {
        // SAFETY: the caller's contract.
        unsafe { &*((self.0.site.get() + offset) as *const T) }
    }
}

impl<'gc> Site<'gc> {
    /// Puts a specialization to use.
    pub fn activate(self, index: usize) {
        self.0.active.set(self.0.active.get() | 1 << index);
    }

    /// Retires a specialization.
    pub fn ban(self, index: usize) {
        self.0.active.set(self.0.active.get() & !(1 << index));
        self.0.banned.set(self.0.banned.get() | 1 << index);
        self.quicken(FALLBACK);
    }

    /// Makes the instruction try this specialization first, in line if it has a handler.
    #[inline]
    pub(crate) fn quicken(self, index: usize) {
        let handler = if index + 1 < HANDLERS_PER_OPERATION.into() { index as u16 + 1 } else { 0 };
        if self.0.opcode.get() != crate::bytecode::opcode::PROBE {
            self.0.opcode.update(|opcode| opcode - opcode % HANDLERS_PER_OPERATION + handler);
        }
    }

    /// Counts a try at specializing, and says whether it may still add to a cache.
    #[inline]
    pub fn spend_attempt(self) -> bool {
        self.0.attempts.replace(self.0.attempts.get().checked_add(1).unwrap_or(MAX_ATTEMPTS - 1))
            < MAX_ATTEMPTS
    }

    /// # Safety
    /// `T` must be the data of the site's operation, and the callee the function that it is in.
    #[inline]
    pub unsafe fn allocate_data<T: SiteData<'gc>>(self, cx: Cx<'gc>, operands: Operands<'gc>) {
        if self.0.site.get() == 0 {
            let owner = operands.callee.prototype();
            self.0.site.set(owner.adopt_site(cx, Box::new(T::new(owner))));
        }
    }
}

/// A cache, a profile, or a list of them. Its references are weak.
pub trait SiteData<'gc>: Trace + 'gc {
    /// The state before anything has run.
    fn new(owner: Gc<'gc, Prototype<'gc>>) -> Self
    where
        Self: Sized;

    /// Drops whatever refers to a dead object.
    fn forget_dead(&mut self, _tracer: &mut Tracer) {}
}

impl<'gc> SiteData<'gc> for () {
    fn new(_: Gc<'gc, Prototype<'gc>>) {}
}

impl<'gc, First: SiteData<'gc>, Rest: SiteData<'gc>> SiteData<'gc> for (First, Rest) {
    fn new(owner: Gc<'gc, Prototype<'gc>>) -> Self {
        (First::new(owner), Rest::new(owner))
    }

    fn forget_dead(&mut self, tracer: &mut Tracer) {
        self.0.forget_dead(tracer);
        self.1.forget_dead(tracer);
    }
}

/// The instances of a specialization with cached values.
#[repr(C)]
pub struct Cache<T, const LIMIT: usize> {
    count: Final<usize>,
    entries: UnsafeCell<[MaybeUninit<T>; LIMIT]>,
}

#[staged]
impl<T: Stage + Copy, const LIMIT: usize> Cache<T, LIMIT> {
    /// The number of entries.
    #[primitive(|cache| read_cell::<usize>(cache, Mutability::Profile))]
    #[expect(clippy::len_without_is_empty, reason = "generated code only counts")]
    pub fn len(&self) -> usize {
        self.count.get()
    }

    /// # Safety
    /// The index must be below the length.
    #[primitive(|arguments| {
        let entries = Pointer::to(arguments.node(0)).offset(std::mem::offset_of!(Self, entries));
        T::load(entries.element(arguments.node(1), size_of::<T>()).with(Mutability::Profile))
    })]
    pub unsafe fn entry(&self, index: usize) -> T {
        // SAFETY: the caller's contract.
        unsafe { *self.entries.get().cast::<T>().add(index) }
    }
}

impl<T: Stage + Copy, const LIMIT: usize> Cache<T, LIMIT> {
    /// Whether the limit allows another entry.
    pub fn has_room(&self) -> bool {
        self.len() < LIMIT
    }

    /// Adds an entry to a cache of this prototype.
    pub fn push<'gc>(&self, cx: Cx<'gc>, owner: Gc<'gc, Prototype<'gc>>, entry: T) {
        self.write(self.len(), entry);
        owner.remember(cx);
    }

    /// Drops the entries that fail a test.
    pub fn retain(&self, mut keep: impl FnMut(T) -> bool) {
        let count = self.len();
        self.count.set(0);
        // SAFETY: the first `count` were in use, and each is read before it is overwritten.
        let entries = (0..count).map(|index| unsafe { self.entry(index) });
        for entry in entries.filter(|&entry| keep(entry)) {
            self.write(self.len(), entry);
        }
    }

    fn write(&self, last: usize, entry: T) {
        // SAFETY: entries are only ever copied out, so nothing borrows them.
        unsafe { (*self.entries.get())[last].write(entry) };
        self.count.set(last + 1);
    }
}

// SAFETY: it traces the entries in use, and `push` runs the barrier.
unsafe impl<T: Trace, const LIMIT: usize> Trace for Cache<T, LIMIT> {
    fn trace(&mut self, tracer: &mut Tracer) {
        // SAFETY: those entries are initialized.
        unsafe { self.entries.get_mut()[..self.count.get()].assume_init_mut() }.trace(tracer);
    }
}

impl<'gc, T: Stage + Copy + Trace + 'gc, const LIMIT: usize> SiteData<'gc> for Cache<T, LIMIT> {
    fn new(_: Gc<'gc, Prototype<'gc>>) -> Self {
        Self { count: Final::new(0), entries: UnsafeCell::new([MaybeUninit::uninit(); LIMIT]) }
    }

    fn forget_dead(&mut self, tracer: &mut Tracer) {
        self.retain(|mut entry| !tracer.any_dead(&mut entry));
    }
}
