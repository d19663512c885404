//! Bounds the share of the guest's time that goes to partial evaluation.
//!
//! A large program may have more hot functions than compiling can repay. The hottest ask again the
//! soonest, so they get most of what there is.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// This much may be spent at once.
const BURST: Duration = Duration::from_millis(60);
/// After that, the guest runs this many times as long as it has been stopped.
const RUN_PER_PAUSE: u32 = 20;

#[derive(Default)]
pub struct Allowance {
    /// When the guest will have run long enough to make up for every pause so far.
    repaid_at: Cell<Option<Instant>>,
}

impl Allowance {
    pub fn spend(&self, pause: Duration, now: Instant) {
        let from = self.repaid_at.get().map_or(now, |at| at.max(now));
        self.repaid_at.set(Some(from + pause * RUN_PER_PAUSE));
    }

    pub fn is_spent(&self, now: Instant) -> bool {
        self.repaid_at.get().is_some_and(|at| at > now + BURST * RUN_PER_PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_beyond_a_burst_wait_for_the_guest() {
        let (allowance, start) = (Allowance::default(), Instant::now());
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        allowance.spend(Duration::from_millis(59), start);
        assert!(!allowance.is_spent(start));
        allowance.spend(Duration::from_millis(6), start);
        assert!(allowance.is_spent(at(99)) && !allowance.is_spent(at(101)));
        // A long quiet time saves up no more than one burst.
        allowance.spend(Duration::from_millis(61), at(100_000));
        assert!(allowance.is_spent(at(100_000)));
    }
}
