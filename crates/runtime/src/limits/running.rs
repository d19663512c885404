//! The limits of the guest that is running on this thread, for Rust code that can run long or
//! gather much, and has no `Cx` at hand. Outside a run nothing is limited.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use porcini_heap::OutOfMemory;

use crate::Limit;
use crate::machine::Vm;

thread_local! {
    pub(super) static RUNNING: Cell<*const Vm> = const { Cell::new(std::ptr::null()) };
}

#[inline]
fn with<R>(action: impl FnOnce(&Vm) -> R) -> Option<R> {
    // SAFETY: it is set only for the length of a run.
    unsafe { RUNNING.get().as_ref() }.map(action)
}

/// Whether the guest is to stop. If so, give up, and return the error of
/// [`Runtime::check_interrupt`](crate::Runtime::check_interrupt).
#[inline]
pub fn is_stopping() -> bool {
    with(|vm| vm.interrupter.stop_flag().load(Ordering::Relaxed)) == Some(true)
}

/// Spends steps of the limit on work. Once that is passed, the guest [is to stop](is_stopping).
pub fn spend(steps: u32) {
    with(|vm| {
        let meter = vm.enforcer.meter.get()?;
        meter.left.update(|left| left - i64::from(steps));
        (meter.left.get() < 0).then(|| vm.interrupter.abort(Limit::Work))
    });
}

/// Whether the guest may have Rust code hold so many bytes for it, outside the heap and for a
/// moment. That is half of its limit, since they are usually copied into the heap next.
pub fn may_hold(bytes: usize) -> Result<(), OutOfMemory> {
    match with(|vm| vm.options.limits.memory).flatten() {
        Some(limit) if bytes > limit / 2 => Err(OutOfMemory),
        _ => Ok(()),
    }
}
