//! The machine that runs guest code.
//!
//! The dispatch loop (`dispatch`, `calls`) handles what is common. Anything else becomes a `Step`
//! for the `driver`, a state machine that never recurses: it enters and resumes compiled code,
//! switches coroutines, unwinds, and stops at safepoints.

pub mod calls;
pub mod dispatch;
pub mod driver;
pub mod frame;
pub mod frames;
pub mod inspect;
pub mod interrupt;
pub mod probes;
mod safepoint;
pub mod segments;
mod slots;
pub mod tier;
mod unwind;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use porcini_graph::SnippetStore;
use porcini_heap::{Cx, Heap, Root, Value};

use crate::bytecode::Instruction;
use crate::coroutine::Resumption;
use crate::error::Pending;
use crate::instrument::Instruments;
use crate::prototype::Source;
use crate::{Counters, Options, Thrown};
use driver::Step;
use frames::Marker;
use interrupt::Interrupter;
use slots::Slots;
use tier::{Compiler, Thresholds};

/// The most registers that a frame has, or a compiled frame with all that it inlines.
pub const MAX_REGISTERS: usize = 1 << 15;
/// Room past the limit for the filter of a stack overflow.
const FILTER_SLOTS: usize = 1 << 16;
/// The limit is checked before a frame is pushed, whatever its size.
const SLACK_SLOTS: usize = FILTER_SLOTS + 3 * MAX_REGISTERS;

/// The state of one context.
pub struct Vm {
    /// The heap. It points back here, so a `Vm` never moves.
    pub heap: Heap,
    pub(crate) stack_limit: Cell<*mut Value<'static>>,
    slots: Slots,
    /// What the dispatch loop runs in order to stop, and what the driver is to do then.
    pub(crate) leave: Instruction,
    pub(crate) after_leave: Cell<Option<Step>>,
    /// What the driver is to do after a [`Handover`](segments::Handover) without a frame.
    pub(crate) after_compiled: Cell<Option<Step>>,
    pub(crate) markers: [[Instruction; 2]; Marker::ALL.len()],
    pub(crate) pending: RefCell<Option<Pending>>,
    pub(crate) states: RefCell<Vec<Value<'static>>>,
    pub(crate) exports: RefCell<crate::library::Exports>,
    pub(crate) finalizer: RefCell<Option<Root>>,
    pub(crate) is_finalizing: Cell<bool>,
    pub(crate) interrupter: Interrupter,
    pub(crate) instruments: Instruments,
    pub(crate) enforcer: crate::limits::Enforcer,
    /// The running coroutine and those that wait for it, outermost first.
    pub(crate) resumptions: RefCell<Vec<Resumption>>,
    /// How many calls from Rust into the guest are in progress.
    pub(crate) host_depth: Cell<usize>,
    /// Set when a panic has passed through guest frames.
    pub(crate) is_poisoned: Cell<bool>,
    pub(crate) compiler: Option<Box<dyn Compiler>>,
    pub(crate) thresholds: Thresholds,
    pub(crate) no_source: Rc<Source>,
    pub(crate) front: crate::front::Front,
    /// The graphs of the operations that have been compiled or evaluated.
    pub snippets: RefCell<SnippetStore>,
    /// Called as each run begins, which may be on another thread than the last.
    pub on_entry: RefCell<Vec<Box<dyn Fn()>>>,
    /// How it runs.
    pub options: Options,
    /// What it has done.
    pub counters: Counters,
}

impl Vm {
    pub(crate) fn new(options: Options, compiler: Option<Box<dyn Compiler>>) -> Box<Self> {
        let heap = Heap::new(options.stress.gc);
        let interrupter = Interrupter::new(heap.poll().clone());
        let stack_slots = options.limits.stack_bytes() / size_of::<Value>();
        let vm = Box::new(Self {
            instruments: Instruments::default(),
            enforcer: crate::limits::Enforcer::new(&options.limits, &interrupter),
            interrupter,
            heap,
            stack_limit: Cell::new(std::ptr::null_mut()),
            slots: Slots::new(stack_slots + SLACK_SLOTS),
            leave: Instruction::default(),
            after_leave: Cell::new(None),
            after_compiled: Cell::new(None),
            markers: Marker::ALL.map(Marker::instructions),
            pending: RefCell::default(),
            states: RefCell::default(),
            exports: RefCell::default(),
            finalizer: RefCell::default(),
            is_finalizing: Cell::new(false),
            resumptions: RefCell::default(),
            host_depth: Cell::new(0),
            is_poisoned: Cell::new(false),
            thresholds: Thresholds::new(&options, compiler.is_some()),
            compiler,
            no_source: Rc::default(),
            front: Default::default(),
            snippets: RefCell::default(),
            on_entry: RefCell::default(),
            options,
            counters: Counters::default(),
        });
        vm.stack_limit.set(vm.usual_stack_limit());
        // SAFETY: the box keeps the machine in place for as long as its heap exists.
        unsafe { vm.heap.set_owner(std::ptr::from_ref::<Self>(&vm).cast()) };
        vm.install_limits();
        vm
    }

    /// The machine whose heap this is.
    #[inline]
    pub fn of(cx: Cx<'_>) -> &Self {
        let owner = cx.heap().owner().cast::<Self>();
        // SAFETY: only `new` sets an owner.
        unsafe { owner.as_ref() }.expect("the heap is not part of a context")
    }

    /// A handle for the machine's own code, which keeps references only where they are traced.
    #[inline(always)]
    pub fn cx(&self) -> Cx<'static> {
        // SAFETY: as above. Code outside the crate gets it under a brand that it cannot name.
        unsafe { self.heap.unbranded() }
    }

    /// Where values pass to and from compiled code: a callee, then its arguments.
    pub fn transfer(&self) -> *mut Value<'static> {
        self.slots.transfer()
    }

    pub(crate) fn stack_base(&self) -> *mut Value<'static> {
        self.slots.stack_base()
    }

    fn usual_stack_limit(&self) -> *mut Value<'static> {
        self.slots.stack_end().wrapping_sub(SLACK_SLOTS)
    }

    pub(crate) fn fail(&self, error: Pending) -> Thrown {
        self.pending.replace(Some(error));
        Thrown(())
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        // A compilation in flight may still be reading the addresses of objects.
        self.compiler = None;
    }
}
