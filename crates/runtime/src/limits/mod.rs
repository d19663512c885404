//! What a guest may do, and how much of it.
//!
//! Passing a limit is an abort, which no guest handler sees. It reaches the guest through its
//! interrupter, and so at the next safepoint in any tier.

pub mod running;
mod watchdog;

use std::cell::Cell;
use std::fmt;
use std::time::Duration;

use porcini_heap::{Cx, Gc, Root};
use porcini_macros::{HeapType, Staged, Trace, boundary, operation};

use crate::machine::Vm;
use crate::{Interrupter, Result, Runtime, Thrown};
use watchdog::Alarm;

/// How much a guest may use. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    /// The bytes that its live objects may take.
    pub memory: Option<usize>,
    /// The wall time of one run.
    pub time: Option<Duration>,
    /// The steps of one run: calls, passes through loops, and the steps of built-in functions that
    /// can run long. A program takes the same number on any machine and in any tier.
    pub work: Option<u64>,
    /// The bytes of its stack. By default, 64 MiB or a quarter of `memory`, whichever is less.
    pub stack: Option<usize>,
}

impl Limits {
    /// The bytes of the guest's stack.
    pub fn stack_bytes(&self) -> usize {
        const USUAL: usize = 64 << 20;
        const LEAST: usize = 4 << 10;
        const MOST: usize = 1 << 30;
        let usual = self.memory.map_or(USUAL, |memory| USUAL.min(memory / 4));
        self.stack.unwrap_or(usual).clamp(LEAST, MOST)
    }
}

/// What has stopped a guest. As the reason of an abort, it becomes a [`FailureKind::Limit`](crate::FailureKind::Limit).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// [`Limits::memory`].
    Memory,
    /// [`Limits::time`].
    Time,
    /// [`Limits::work`].
    Work,
    /// [`Limits::stack`]. This one is a fault, which the guest can catch.
    Stack,
    /// Another thread cancelled it.
    Cancelled,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Memory => "the memory limit was passed",
            Self::Time => "the time limit was passed",
            Self::Work => "the work limit was passed",
            Self::Stack => "the stack limit was passed",
            Self::Cancelled => "the program was cancelled",
        })
    }
}

/// A way for a guest to reach beyond its context. A language's library asks for it with
/// [`Runtime::permits`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Permission {
    /// Reading, writing and removing files, and loading modules from them.
    Files,
    /// Starting processes.
    Processes,
    /// Reading environment variables.
    Environment,
    /// Calling native code, which no limit or other permission binds.
    NativeCode,
    /// Looking into and changing functions and frames.
    Debugging,
    /// Loading code in a binary form.
    BinaryChunks,
}

impl Permission {
    /// Every permission.
    pub const ALL: &[Self] = &[
        Self::Files,
        Self::Processes,
        Self::Environment,
        Self::NativeCode,
        Self::Debugging,
        Self::BinaryChunks,
    ];
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Files => "files",
            Self::Processes => "processes",
            Self::Environment => "the environment",
            Self::NativeCode => "native code",
            Self::Debugging => "debugging",
            Self::BinaryChunks => "binary chunks",
        })
    }
}

/// The work that is left. Only a context with a limit on work has one, and code that spends from it.
#[derive(HeapType, Staged, Trace)]
pub struct Meter {
    left: Cell<i64>,
}

/// Spends one step.
#[operation(effect)]
impl Spend {
    #[specialization]
    fn step<'gc>(cx: Cx<'gc>, #[constant] meter: Gc<'gc, Meter>) -> Result<()> {
        let left = meter.left.get() - 1;
        meter.left.set(left);
        if left < 0 { Err(exhausted(cx)) } else { Ok(()) }
    }
}

#[boundary(cold)]
fn exhausted(cx: Cx<'_>) -> Thrown {
    cx.abort(Limit::Work)
}

/// What enforces one context's limits.
pub(crate) struct Enforcer {
    /// It is old, and among the context's states.
    pub meter: Cell<Option<Gc<'static, Meter>>>,
    alarm: Option<Alarm>,
    /// The context that was running on this thread before the present run.
    outer: Cell<*const Vm>,
    /// Whether a collection in the present run has left too much.
    pub has_passed_memory: Cell<bool>,
    /// What the latest overflow of the stack threw.
    pub overflow: Cell<Option<Root>>,
}

impl Enforcer {
    pub fn new(limits: &Limits, interrupter: &Interrupter) -> Self {
        let alarm = limits.time.map(|_| Alarm::new(interrupter.clone()));
        Self {
            meter: Cell::new(None),
            alarm,
            has_passed_memory: Cell::new(false),
            outer: Cell::new(std::ptr::null()),
            overflow: Cell::new(None),
        }
    }
}

impl Vm {
    pub(crate) fn install_limits(&self) {
        let Limits { memory, work, .. } = self.options.limits;
        memory.inspect(|&bytes| self.heap.set_limit(bytes));
        if work.is_some() {
            let meter = Gc::tenured(self.cx(), Meter { left: Cell::new(0) });
            self.cx().set_state(meter);
            self.enforcer.meter.set(Some(meter));
        }
    }

    /// Starts a run under some limits, or else under the context's own.
    ///
    /// # Safety
    /// `end_run` must follow on this thread, before the machine is dropped or starts another run.
    /// Runs must nest.
    #[inline]
    pub(crate) unsafe fn start_run(&self, limits: Option<&Limits>) {
        let limits = limits.unwrap_or(&self.options.limits);
        self.on_entry.borrow().iter().for_each(|hook| hook());
        self.enforcer.outer.set(running::RUNNING.replace(self));
        if let Some((meter, work)) = self.enforcer.meter.get().zip(limits.work) {
            meter.left.set(work.try_into().unwrap_or(i64::MAX));
        }
        if let Some((alarm, time)) = self.enforcer.alarm.as_ref().zip(limits.time) {
            alarm.set(time);
        }
    }

    #[inline]
    pub(crate) fn end_run(&self) {
        self.enforcer.alarm.as_ref().inspect(|alarm| alarm.clear());
        running::RUNNING.set(self.enforcer.outer.get());
        if self.enforcer.has_passed_memory.take() {
            // What only the run held is garbage now.
            self.heap.check_limit_soon();
        }
        if self.interrupter.stop_flag().load(std::sync::atomic::Ordering::Relaxed) {
            // These are of the run that has ended.
            self.interrupter.withdraw_if(|reason| {
                matches!(reason.downcast_ref(), Some(Limit::Time | Limit::Work | Limit::Memory))
            });
        }
    }

    pub(crate) fn work_left(&self) -> Option<u64> {
        self.enforcer.meter.get().map(|meter| meter.left.get().max(0) as u64)
    }
}
