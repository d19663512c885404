//! The functions that C reaches through `ENV`, as `porcini_nfi.h` declares them.

use std::ffi::c_int;
use std::sync::atomic::Ordering;

use porcini_heap::Cx;

use crate::closure;
use crate::host::{Host, Temporary};

#[repr(C)]
pub struct Functions {
    new_object_ref: extern "C" fn(&Host, usize) -> usize,
    release_object_ref: extern "C" fn(&Host, usize),
    release_and_return: extern "C" fn(&Host, usize) -> usize,
    is_same_object: extern "C" fn(&Host, usize, usize) -> c_int,
    new_closure_ref: extern "C" fn(&Host, usize),
    release_closure_ref: extern "C" fn(&Host, usize),
    get_closure_object: extern "C" fn(&Host, usize) -> usize,
    is_error_pending: extern "C" fn(&Host) -> c_int,
}

pub static FUNCTIONS: Functions = Functions {
    new_object_ref,
    release_object_ref,
    release_and_return,
    is_same_object,
    new_closure_ref,
    release_closure_ref,
    get_closure_object,
    is_error_pending,
};

/// Runs an action in the context, unless this is another thread.
fn enter<R: Default>(host: &Host, action: impl for<'gc> FnOnce(Cx<'gc>) -> R) -> R {
    if !host.is_on_its_thread() {
        host.has_refused.store(true, Ordering::Relaxed);
        return R::default();
    }
    // SAFETY: an environment is valid for as long as its context. The action does not collect.
    unsafe { &*host.heap }.enter(action)
}

extern "C" fn new_object_ref(host: &Host, handle: usize) -> usize {
    enter(host, |cx| host.value_of(cx, handle).map_or(0, |value| host.new_handle(cx.root(value))))
}

extern "C" fn release_object_ref(host: &Host, handle: usize) {
    enter(host, |_| host.release_handle(handle));
}

extern "C" fn release_and_return(host: &Host, handle: usize) -> usize {
    enter(host, |_| {
        host.keep(Temporary::Handle(handle));
        handle
    })
}

extern "C" fn is_same_object(host: &Host, first: usize, second: usize) -> c_int {
    enter(host, |cx| match (host.value_of(cx, first), host.value_of(cx, second)) {
        (Some(first), Some(second)) => first.is(second).into(),
        _ => (first == second).into(),
    })
}

extern "C" fn new_closure_ref(host: &Host, address: usize) {
    enter(host, |_| host.retain_closure(address));
}

extern "C" fn release_closure_ref(host: &Host, address: usize) {
    enter(host, |_| host.release_closure(address));
}

extern "C" fn get_closure_object(host: &Host, address: usize) -> usize {
    enter(host, |cx| {
        let is_closure = host.retain_closure(address);
        if is_closure { host.new_handle(cx.root(closure::pointer_to(cx, address))) } else { 0 }
    })
}

extern "C" fn is_error_pending(host: &Host) -> c_int {
    let has_refused = host.has_refused.load(Ordering::Relaxed);
    (has_refused || host.is_on_its_thread() && host.has_error.get()).into()
}
