//! The thread that stops guests at their deadlines. It exists only while some have one.
//!
//! A run only writes its deadline to a word. The thread sleeps until the earliest that it has seen,
//! and then looks again, so it is woken only for a context that it was not watching, or for a
//! deadline that comes before the one it is waiting for.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use crate::{Interrupter, Limit};

/// The deadline of a context that is not running.
const NEVER: u64 = u64::MAX;
/// The longest that the thread sleeps, and so outlives the last run.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
static WATCH: Mutex<Watch> = Mutex::new(Watch { clocks: Vec::new(), has_thread: false });
static CHANGED: Condvar = Condvar::new();

struct Watch {
    clocks: Vec<Weak<Clock>>,
    has_thread: bool,
}

/// Times are nanoseconds since [`EPOCH`].
struct Clock {
    deadline: AtomicU64,
    /// The thread will look at the deadline by this time. [`NEVER`] if it is not on the list.
    next_look: AtomicU64,
    interrupter: Interrupter,
}

/// One context's deadline.
pub struct Alarm(Arc<Clock>);

fn lock() -> MutexGuard<'static, Watch> {
    WATCH.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
fn nanoseconds(time: Duration) -> u64 {
    time.as_secs().saturating_mul(1_000_000_000).saturating_add(time.subsec_nanos().into())
}

impl Alarm {
    pub fn new(interrupter: Interrupter) -> Self {
        Self(Arc::new(Clock { deadline: NEVER.into(), next_look: NEVER.into(), interrupter }))
    }

    #[inline]
    pub fn set(&self, time: Duration) {
        let deadline = nanoseconds(EPOCH.elapsed()).saturating_add(nanoseconds(time));
        self.0.deadline.store(deadline.min(NEVER - 1), SeqCst);
        if deadline < self.0.next_look.load(SeqCst) {
            self.alert();
        }
    }

    /// Afterwards the thread aborts nothing, though it may have done so already.
    #[inline]
    pub fn clear(&self) {
        if self.0.deadline.swap(NEVER, SeqCst) == NEVER {
            // It holds the lock from taking a deadline until it has aborted.
            drop(lock());
        }
    }

    #[cold]
    fn alert(&self) {
        let mut watch = lock();
        if self.0.next_look.swap(0, SeqCst) == NEVER {
            watch.clocks.push(Arc::downgrade(&self.0));
        }
        if watch.has_thread {
            return CHANGED.notify_one();
        }
        let thread = std::thread::Builder::new().name("porcini-watchdog".into());
        watch.has_thread = thread.spawn(keep_watch).is_ok();
        if !watch.has_thread {
            // A limit that nothing can enforce counts as passed.
            watch.clocks.clear();
            self.0.next_look.store(NEVER, SeqCst);
            self.0.interrupter.abort(Limit::Time);
        }
    }
}

fn keep_watch() {
    let mut watch = lock();
    while !watch.clocks.is_empty() {
        let now = nanoseconds(EPOCH.elapsed());
        let mut wake = now + nanoseconds(LONGEST_SLEEP);
        watch.clocks.retain(|clock| {
            let next_look = clock.upgrade().and_then(|clock| clock.look(now));
            next_look.inspect(|&time| wake = wake.min(time)).is_some()
        });
        let sleep = Duration::from_nanos(wake.saturating_sub(now));
        watch = CHANGED.wait_timeout(watch, sleep).unwrap_or_else(PoisonError::into_inner).0;
    }
    watch.has_thread = false;
}

impl Clock {
    /// Stops the guest if its time is up, and gives when to look again if it is running.
    fn look(&self, now: u64) -> Option<u64> {
        // A run that starts from here on sees this, and waits for the lock, unless the load sees it.
        self.next_look.store(NEVER, SeqCst);
        let deadline = self.deadline.load(SeqCst);
        if deadline <= now {
            if self.deadline.compare_exchange(deadline, NEVER, SeqCst, SeqCst).is_ok() {
                self.interrupter.abort(Limit::Time);
            }
            return None;
        }
        self.next_look.store(deadline, SeqCst);
        (deadline != NEVER).then_some(deadline)
    }
}
