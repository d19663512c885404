//! Compiled code as a heap object, and the cache that finds it by return address.
//!
//! Its prototype keeps the code alive while it is installed, and its frames do while they exist.
//! After that the collector frees it, pages and all. It holds the objects that it embeds weakly:
//! when one dies, the code is discarded.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use porcini_heap::internal::{HoldsWeakly, Phase, RawObject};
use porcini_heap::{Assumption, Gc, Trace, Tracer};
use porcini_macros::HeapType;
use porcini_runtime::Prototype;
use porcini_runtime::internal::{Start, Vm};
use rustc_hash::FxHashMap;

use crate::backend::MachineCode;
use crate::frames::{Area, CallSite};
use crate::native::NativeFrame;

pub type CodeRef = Gc<'static, Code<'static>>;

/// One compilation of a function or a loop. It never moves.
#[derive(HeapType)]
#[heap(unsafe(holds_weakly))]
pub struct Code<'gc> {
    pub prototype: Gc<'gc, Prototype<'gc>>,
    pub start: Start,
    /// It depends on every assumption that the code has folded.
    pub validity: Gc<'gc, Assumption<'gc>>,
    pub premises: RefCell<Vec<Gc<'gc, Assumption<'gc>>>>,
    /// All are old, as are the premises, so setting them needs no barrier.
    pub constants: RefCell<Vec<RawObject>>,
    /// Its prototype and those that it inlines, which are among the constants.
    pub evaluated: RefCell<Vec<Gc<'gc, Prototype<'gc>>>>,
    pub machine: OnceCell<Registered>,
    /// Whether its prototype leads to it.
    pub is_installed: Cell<bool>,
    /// The size of its graph.
    pub nodes: Cell<usize>,
    /// How often it has exited for an error that it has no path for.
    pub surprising_errors: Cell<u32>,
    /// For the code of a loop, the back edge of the loop around it.
    pub outer_loop: Cell<Option<usize>>,
    pub vm: *const Vm,
}

impl Code<'_> {
    /// Whether one of them has died. Until then they include at least its own prototype.
    pub fn has_lost_constants(&self) -> bool {
        self.constants.borrow().is_empty()
    }

    /// Stops new frames from entering it. False if that has been done.
    pub fn discard(&self) -> bool {
        let was_installed = self.is_installed.replace(false);
        if was_installed {
            self.give_up();
        }
        was_installed
    }

    /// Has its prototype go on in the interpreter, and ask again later.
    pub fn give_up(&self) {
        // SAFETY: the machine owns the heap that this is in.
        self.prototype.discard(unsafe { &*self.vm }, self.start, self.nodes.get());
    }
}

/// Keeps code alive together with all that it embeds, as its frames must.
fn trace_strongly(mut code: CodeRef, tracer: &mut Tracer) {
    if tracer.is_marking() {
        code.constants.borrow_mut().trace(tracer);
        code.trace(tracer);
    }
}

// SAFETY: everything that it refers to is old, and it defers only the constants.
unsafe impl Trace for Code<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        self.prototype.trace(tracer);
        self.validity.trace(tracer);
        self.premises.get_mut().trace(tracer);
        tracer.defer_weak();
    }

    fn owned_bytes(&self) -> usize {
        self.machine.get().map_or(0, |machine| machine.code.footprint())
    }
}

// SAFETY: with a dead constant it has no frames, and will never have any.
unsafe impl HoldsWeakly for Code<'_> {
    fn clear_dead(&mut self, tracer: &mut Tracer, phase: Phase) {
        if phase == Phase::Final && tracer.any_dead(self.constants.get_mut()) {
            self.constants.get_mut().clear();
            self.discard();
        }
    }
}

/// The machine code that exists in one context.
#[derive(Default)]
pub struct CodeCache {
    /// By entry point.
    units: RefCell<FxHashMap<usize, CodeRef>>,
    /// By return address: the code, and the number of its call site.
    sites: RefCell<FxHashMap<usize, (CodeRef, usize)>>,
    pub bytes: Cell<u64>,
}

/// Machine code that is in the cache for as long as it exists.
pub struct Registered {
    pub code: MachineCode,
    cache: Rc<CodeCache>,
}

impl CodeCache {
    pub fn register(self: &Rc<Self>, owner: CodeRef, code: MachineCode) {
        self.units.borrow_mut().insert(code.entry(), owner);
        self.sites
            .borrow_mut()
            .extend(code.return_addresses().map(|(address, site)| (address, (owner, site))));
        self.bytes.update(|bytes| bytes + code.bytes() as u64);
        owner.machine.get_or_init(|| Registered { code, cache: self.clone() });
    }

    pub fn units(&self) -> Vec<CodeRef> {
        self.units.borrow().values().copied().collect()
    }

    /// The code and the call that a frame waits in, unless it is a stub's.
    #[inline(always)]
    pub fn site(&self, frame: NativeFrame) -> Option<(CodeRef, &'static CallSite, Area)> {
        let (owner, number) = *self.sites.borrow().get(&frame.return_address)?;
        let code = &owner.as_ref().machine.get()?.code;
        // SAFETY: the frame is waiting in that very site.
        Some((owner, &code.sites[number].1, unsafe {
            Area::at(frame.frame_pointer - code.area_below_frame_pointer)
        }))
    }

    /// A tracer for the frames of one stack.
    pub fn frame_tracer<'a>(&'a self, tracer: &'a mut Tracer) -> impl FnMut(NativeFrame) + 'a {
        // Deep stacks repeat a few functions, whose constants need to be seen only once.
        let mut seen = rustc_hash::FxHashSet::default();
        move |frame| {
            if let Some((code, site, area)) = self.site(frame) {
                area.trace(site, tracer);
                if tracer.is_marking() && seen.insert(code.raw()) {
                    trace_strongly(code, tracer);
                }
            }
        }
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        self.cache.units.borrow_mut().remove(&self.code.entry());
        let mut sites = self.cache.sites.borrow_mut();
        for (address, _) in self.code.return_addresses() {
            sites.remove(&address);
        }
        self.cache.bytes.update(|bytes| bytes - self.code.bytes() as u64);
    }
}
