//! The thread that stops guests at their deadlines. It exists only while some have one.
//!
//! A run only writes its deadline to a word. The thread sleeps until the earliest that it has seen,
//! and then looks again, so it is woken only for a deadline that comes before that.
//!
//! Reading the time would be a third of a short run's cost. So while a context starts runs in quick
//! succession they write only how long they may take, and the thread looks at each tick and dates
//! the one that it finds. Such a deadline is up to a tick late, and never early.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use crate::{Interrupter, Limit};

/// The deadline of a context that is not running.
const NEVER: u64 = u64::MAX;
/// The deadline of a run that has not read the time.
const UNDATED: u64 = NEVER - 1;
/// The same, while the thread reads it.
const BEING_DATED: u64 = NEVER - 2;
const TICK: Duration = Duration::from_millis(1);
/// A tick costs about what this many runs spend on reading the time.
const RUNS_PER_TICK: u64 = 256;
/// The longest that the thread sleeps, and so outlives the last run.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
static WATCH: Mutex<Watch> = Mutex::new(Watch { clocks: Vec::new(), wake: 0, has_thread: false });
static CHANGED: Condvar = Condvar::new();

struct Watch {
    clocks: Vec<Weak<Clock>>,
    /// The thread will look at them all by this time.
    wake: u64,
    has_thread: bool,
}

/// Times are nanoseconds since [`EPOCH`].
struct Clock {
    deadline: AtomicU64,
    /// The thread will look at the deadline by this time. [`NEVER`] if it is not on the list.
    next_look: AtomicU64,
    /// Whether the thread looks at each tick. The context sets it, and the thread clears it.
    is_ticking: AtomicBool,
    /// How long an undated run may take.
    allowance: AtomicU64,
    /// How many runs have started. Only the context writes it.
    runs: AtomicU64,
    /// The time of the next tick, and the number of runs by which it is worth another.
    next_tick: AtomicU64,
    runs_wanted: AtomicU64,
    interrupter: Interrupter,
}

/// One context's deadline.
pub struct Alarm {
    clock: Arc<Clock>,
    /// When the latest [`RUNS_PER_TICK`] runs began.
    batch_start: Cell<u64>,
}

fn lock() -> MutexGuard<'static, Watch> {
    WATCH.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
fn nanoseconds(time: Duration) -> u64 {
    time.as_secs().saturating_mul(1_000_000_000).saturating_add(time.subsec_nanos().into())
}

fn now() -> u64 {
    nanoseconds(EPOCH.elapsed())
}

fn deadline_after(start: u64, allowance: u64) -> u64 {
    start.saturating_add(allowance).min(BEING_DATED - 1)
}

impl Alarm {
    pub fn new(interrupter: Interrupter) -> Self {
        let (is_ticking, allowance, runs, next_tick, runs_wanted) = Default::default();
        let (deadline, next_look) = (NEVER.into(), NEVER.into());
        let clock = Clock {
            deadline,
            next_look,
            is_ticking,
            allowance,
            runs,
            next_tick,
            runs_wanted,
            interrupter,
        };
        Self { clock: Arc::new(clock), batch_start: Cell::new(0) }
    }

    #[inline]
    pub fn set(&self, time: Duration) {
        let (clock, allowance) = (&*self.clock, nanoseconds(time));
        clock.runs.store(clock.runs.load(Relaxed) + 1, Relaxed);
        if clock.is_ticking.load(Relaxed) {
            clock.allowance.store(allowance, Relaxed);
            clock.deadline.store(UNDATED, SeqCst);
            // The thread looks at the deadline after it has cleared this.
            if clock.is_ticking.load(SeqCst) {
                return;
            }
        }
        self.set_dated(allowance);
    }

    #[inline(never)]
    fn set_dated(&self, allowance: u64) {
        let (clock, now) = (&*self.clock, now());
        let deadline = deadline_after(now, allowance);
        clock.deadline.store(deadline, SeqCst);
        let is_busy = clock.runs.load(Relaxed).is_multiple_of(RUNS_PER_TICK)
            && now - self.batch_start.replace(now) < nanoseconds(TICK);
        if is_busy || deadline < clock.next_look.load(SeqCst) {
            self.alert(deadline, is_busy);
        }
    }

    /// Afterwards the thread aborts nothing, though it may have done so already.
    #[inline]
    pub fn clear(&self) {
        if self.clock.deadline.swap(NEVER, SeqCst) == NEVER {
            // It holds the lock from taking a deadline until it has aborted.
            drop(lock());
        }
    }

    #[cold]
    fn alert(&self, deadline: u64, starts_ticking: bool) {
        #[cfg(unix)]
        fork::prepare();
        let mut watch = lock();
        let is_urgent = starts_ticking || deadline < watch.wake || !watch.has_thread;
        if is_urgent {
            watch.wake = 0;
        }
        if self.clock.next_look.swap(watch.wake, SeqCst) == NEVER {
            watch.clocks.push(Arc::downgrade(&self.clock));
        }
        if starts_ticking {
            self.clock.next_tick.store(0, Relaxed);
            self.clock.runs_wanted.store(0, Relaxed);
            self.clock.is_ticking.store(true, SeqCst);
        }
        if watch.has_thread {
            if is_urgent {
                CHANGED.notify_one();
            }
            return;
        }
        let thread = std::thread::Builder::new().name("porcini-watchdog".into());
        watch.has_thread = thread.spawn(keep_watch).is_ok();
        if !watch.has_thread {
            // A limit that nothing can enforce counts as passed.
            watch.stand_down();
            self.clock.interrupter.abort(Limit::Time);
        }
    }
}

impl Watch {
    /// Notes that there is no thread, so that the next run starts one.
    fn stand_down(&mut self) {
        self.has_thread = false;
        for clock in self.clocks.drain(..).filter_map(|clock| clock.upgrade()) {
            clock.is_ticking.store(false, SeqCst);
            clock.next_look.store(NEVER, SeqCst);
        }
    }
}

/// The child of a `fork` has only the thread that called it.
#[cfg(unix)]
mod fork {
    use std::cell::Cell;
    use std::sync::{MutexGuard, Once};

    use super::{Watch, lock};

    thread_local! {
        /// Holding the lock across the call keeps the child from finding it held by another thread.
        static HELD: Cell<Option<MutexGuard<'static, Watch>>> = const { Cell::new(None) };
    }

    pub fn prepare() {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(|| {
            // SAFETY: the handlers run on the thread that forks, which does not hold the lock.
            unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        });
    }

    extern "C" fn before() {
        let _ = HELD.try_with(|held| held.set(Some(lock())));
    }

    extern "C" fn in_parent() {
        let _ = HELD.try_with(Cell::take);
    }

    extern "C" fn in_child() {
        if let Ok(Some(mut watch)) = HELD.try_with(Cell::take) {
            watch.stand_down();
        }
    }
}

fn keep_watch() {
    let mut watch = lock();
    while !watch.clocks.is_empty() {
        let now = now();
        let mut wake = now + nanoseconds(LONGEST_SLEEP);
        watch.clocks.retain(|clock| {
            let next_look = clock.upgrade().and_then(|clock| clock.look(now));
            next_look.inspect(|&time| wake = wake.min(time)).is_some()
        });
        watch.wake = wake;
        let sleep = Duration::from_nanos(wake.saturating_sub(now));
        watch = CHANGED.wait_timeout(watch, sleep).unwrap_or_else(PoisonError::into_inner).0;
    }
    watch.has_thread = false;
}

impl Clock {
    /// Stops the guest if its time is up, and gives when to look again, if ever.
    fn look(&self, now: u64) -> Option<u64> {
        // A run that starts from here on sees this, and waits for the lock, unless the load sees it.
        self.next_look.store(NEVER, SeqCst);
        let next_tick = self.tick(now);
        let mut deadline = self.dated_deadline();
        if deadline <= now {
            if self.deadline.compare_exchange(deadline, NEVER, SeqCst, SeqCst).is_ok() {
                self.interrupter.abort(Limit::Time);
            }
            deadline = NEVER;
        }
        let next_look = deadline.min(next_tick);
        self.next_look.store(next_look, SeqCst);
        (next_look != NEVER).then_some(next_look)
    }

    /// The time of the next tick. There is none once runs have become rare.
    fn tick(&self, now: u64) -> u64 {
        if self.is_ticking.load(SeqCst) && now >= self.next_tick.load(Relaxed) {
            let runs = self.runs.load(Relaxed);
            let is_busy = runs >= self.runs_wanted.swap(runs + RUNS_PER_TICK, Relaxed);
            self.is_ticking.store(is_busy, SeqCst);
            self.next_tick.store(now + nanoseconds(TICK), Relaxed);
        }
        if self.is_ticking.load(SeqCst) { self.next_tick.load(Relaxed) } else { NEVER }
    }

    /// The deadline of the present run. A run that starts meanwhile is left to the next look.
    fn dated_deadline(&self) -> u64 {
        let replace = |old, new| self.deadline.compare_exchange(old, new, SeqCst, SeqCst);
        // The time is read between two changes that the same run must see, so it is after its start.
        let dated = replace(UNDATED, BEING_DATED).and_then(|_| {
            let deadline = deadline_after(now(), self.allowance.load(Relaxed));
            replace(BEING_DATED, deadline).map(|_| deadline)
        });
        match dated {
            Err(UNDATED) => NEVER,
            Ok(deadline) | Err(deadline) => deadline,
        }
    }
}
