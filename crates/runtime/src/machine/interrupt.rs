//! Interrupts: what other threads and signal handlers ask of a running guest.
//!
//! A request arms the poll, and the guest's own thread serves it at its next safepoint: a call or a
//! loop's back edge, in any tier and any coroutine.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use porcini_heap::{Gc, Poll};

use super::Vm;
use super::frames::{Cursor, Marker};
use super::inspect::Span;
use crate::error::Pending;
use crate::{Fault, Frame, Function, Result, Runtime, Scope};

/// A handle through which any thread stops a context's guest, or runs code in its midst. It may
/// outlive the context. A request that comes while no guest code runs waits until some does.
#[derive(Clone)]
pub struct Interrupter(Arc<Requests>);

type Action = Box<dyn FnOnce(&mut Scope<'_>) -> Result<()> + Send>;

struct Requests {
    poll: Arc<Poll>,
    /// Whether the guest is to stop: by an abort if there is a reason, and else by a fault.
    must_stop: AtomicBool,
    has_actions: AtomicBool,
    wants_sample: AtomicBool,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    reason: Option<Box<dyn Any + Send>>,
    actions: VecDeque<Action>,
}

impl Fault {
    /// The message of the fault that [`Interrupter::interrupt`] raises.
    pub const INTERRUPTED: &str = "interrupted!";
}

impl Interrupter {
    /// The most frames that a sample has.
    pub const SAMPLED_FRAMES: usize = 512;

    pub(super) fn new(poll: Arc<Poll>) -> Self {
        let (must_stop, has_actions, wants_sample, queue) = Default::default();
        Self(Arc::new(Requests { poll, must_stop, has_actions, wants_sample, queue }))
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends the guest's run as [`Runtime::abort`] does: no guest handler sees it, and the host gets
    /// the reason. Of several reasons that wait, the first counts.
    pub fn abort(&self, reason: impl Any + Send) {
        let mut queue = self.queue();
        queue.reason.get_or_insert(Box::new(reason));
        self.interrupt();
    }

    /// Raises the fault [`Fault::INTERRUPTED`], which the guest can catch on its main thread. Until
    /// it gets there, it is raised again at each safepoint. A signal handler may call this.
    pub fn interrupt(&self) {
        self.0.must_stop.store(true, Ordering::Release);
        self.0.poll.arm();
    }

    /// Takes back an abort or an interrupt that has not been served.
    pub fn withdraw(&self) {
        let mut queue = self.queue();
        queue.reason = None;
        self.0.must_stop.store(false, Ordering::Release);
    }

    pub(crate) fn withdraw_if(&self, is_stale: impl FnOnce(&dyn Any) -> bool) {
        let mut queue = self.queue();
        if queue.reason.take_if(|reason| is_stale(&**reason)).is_some() {
            self.0.must_stop.store(false, Ordering::Release);
        }
    }

    /// Runs code on the guest's thread, on top of its frames. The guest then goes on, or gets the
    /// error that the code gives.
    pub fn run(&self, action: impl FnOnce(&mut Scope<'_>) -> Result<()> + Send + 'static) {
        let mut queue = self.queue();
        queue.actions.push_back(Box::new(action));
        self.0.has_actions.store(true, Ordering::Release);
        self.0.poll.arm();
    }

    /// Shows the stack to [`Tool::sample`](crate::Tool::sample) of each attached tool.
    pub fn sample(&self) {
        self.0.wants_sample.store(true, Ordering::Release);
        self.0.poll.arm();
    }

    /// Set while the guest is to stop. Rust code that can run for long without a safepoint reads it
    /// as it works, and then returns the error of [`Runtime::check_interrupt`].
    #[inline]
    pub fn stop_flag(&self) -> &AtomicBool {
        &self.0.must_stop
    }

    /// Makes the process's next Ctrl-C an [`Interrupter::interrupt`]. The one after it ends the
    /// process, unless this is called again. It does nothing if Ctrl-C is being ignored.
    #[cfg(unix)]
    pub fn catch_ctrl_c(&self) {
        static TARGET: std::sync::atomic::AtomicPtr<Requests> =
            std::sync::atomic::AtomicPtr::new(std::ptr::null_mut());
        extern "C" fn handle(_: libc::c_int) {
            // SAFETY: the target was set before the handler, and its count is never given back.
            let target = unsafe { Arc::from_raw(TARGET.load(Ordering::Acquire)) };
            std::mem::ManuallyDrop::new(Interrupter(target)).interrupt();
        }
        TARGET.store(Arc::into_raw(self.0.clone()).cast_mut(), Ordering::Release);
        // SAFETY: zeroes are a valid action, and the handler only writes atomics. There is no
        // `SA_RESTART`, so that a read which is waiting ends.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGINT, std::ptr::null(), &mut action);
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = handle as extern "C" fn(libc::c_int) as libc::sighandler_t;
                action.sa_flags = libc::SA_RESETHAND;
                libc::sigaction(libc::SIGINT, &action, std::ptr::null_mut());
            }
        }
    }

    pub(super) fn has_requests(&self) -> bool {
        self.0.must_stop.load(Ordering::Acquire) || self.0.has_actions.load(Ordering::Acquire)
    }

    fn next_action(&self) -> Option<Action> {
        let mut queue = self.queue();
        let action = queue.actions.pop_front();
        self.0.has_actions.store(!queue.actions.is_empty(), Ordering::Release);
        action
    }
}

impl Vm {
    /// Raises the error that the guest is to stop with, if it is to.
    pub(crate) fn check_interrupt(&self) -> Result<()> {
        let mut queue = self.interrupter.queue();
        if !self.interrupter.stop_flag().swap(false, Ordering::AcqRel) {
            return Ok(());
        }
        if let Some(reason) = queue.reason.take() {
            return Err(self.fail(Pending::Abort(reason)));
        }
        if !self.resumptions.borrow().is_empty() {
            self.interrupter.interrupt();
        }
        Err(self.cx().fault(Fault::INTERRUPTED))
    }

    /// Notes a native function during which the poll was armed, as the top of any sample that is due.
    #[cold]
    pub(super) fn note_armed_in(&self, native: Gc<'static, Function<'static>>) {
        if self.interrupter.0.wants_sample.load(Ordering::Acquire) {
            self.instruments.sampled_native.set(Some(self.cx().root(native)));
        }
    }

    pub(super) fn take_sample(&self, top: Cursor) {
        if self.interrupter.0.wants_sample.swap(false, Ordering::AcqRel) {
            let whole = Span { is_whole: true, ..self.span(top) };
            let mut frames = self.frames_in(whole, Interrupter::SAMPLED_FRAMES);
            let native =
                self.instruments.sampled_native.take().and_then(|it| it.get(self.cx()).cast());
            frames.splice(..0, native.map(|native| Frame::new(native, 0)));
            let attached = self.instruments.attached.borrow().clone();
            attached.iter().for_each(|owner| owner.tool.sample(self.cx(), &frames));
        }
    }

    pub(super) fn serve_interrupts(&self, top: Cursor) -> Result<()> {
        let mut outcome = self.check_interrupt();
        while outcome.is_ok()
            && let Some(action) = self.interrupter.next_action()
        {
            outcome = action(&mut Scope::new(self, self.push_marker(top, Marker::Host, None)));
        }
        outcome
    }
}
