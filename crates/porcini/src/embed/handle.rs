//! Handles, and the rest of what embedding keeps in a context.
//!
//! A handle may be dropped on any thread, so it only leaves its number in a list. The context frees
//! the roots on that list the next time that it is entered or makes a handle.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::task::Awaiting;
use super::{Error, ErrorKind, Result};
use crate::{Cx, Gc, HeapType, Language, Root, Runtime, Trace, Value};

/// A guest's value of any type, which stays alive for as long as a clone of this does.
///
/// Only the context that made it can use it; any other gives [`ErrorKind::WrongContext`].
#[derive(Clone)]
pub struct Handle(Arc<Slot>);

struct Slot {
    index: usize,
    released: Arc<Released>,
}

#[derive(Default)]
struct Released {
    indices: Mutex<Vec<usize>>,
    has_any: AtomicBool,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.released.indices.lock().unwrap_or_else(PoisonError::into_inner).push(self.index);
        self.released.has_any.store(true, Ordering::Release);
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.0.index).finish()
    }
}

/// What a context's [`Guest`](super::Guest)s and host functions have in common.
pub(super) struct Shared {
    pub language: &'static Language,
    /// The latest error that a host function gave the guest.
    pub raised: RefCell<Option<Error>>,
    pub awaiting: RefCell<Awaiting>,
    roots: RefCell<Vec<Option<Root>>>,
    vacant: RefCell<Vec<usize>>,
    released: Arc<Released>,
}

#[derive(HeapType, Trace)]
struct State(Rc<Shared>);

impl Shared {
    pub fn install(cx: Cx<'_>, language: &'static Language) -> Rc<Self> {
        let (raised, awaiting, roots, vacant, released) = Default::default();
        let shared = Rc::new(Self { language, raised, awaiting, roots, vacant, released });
        cx.set_state(Gc::tenured(cx, State(shared.clone())));
        shared
    }

    #[inline]
    pub fn of<'gc>(cx: Cx<'gc>) -> &'gc Rc<Self> {
        &cx.state::<State>().expect("only an embedded context has host values").as_ref().0
    }

    pub fn keep<'gc>(&self, cx: Cx<'gc>, value: Value<'gc>) -> Handle {
        self.free_released();
        let mut roots = self.roots.borrow_mut();
        let index = self.vacant.borrow_mut().pop().unwrap_or_else(|| {
            roots.push(None);
            roots.len() - 1
        });
        roots[index] = Some(cx.root(value));
        Handle(Arc::new(Slot { index, released: self.released.clone() }))
    }

    #[inline(always)]
    pub fn get<'gc>(&self, cx: Cx<'gc>, handle: &Handle) -> Result<Value<'gc>> {
        match self.roots.borrow().get(handle.0.index) {
            Some(Some(root)) if Arc::ptr_eq(&handle.0.released, &self.released) => Ok(root.get(cx)),
            _ => Err(Error::new(ErrorKind::WrongContext, "the handle belongs to another context")),
        }
    }

    #[inline]
    pub fn free_released(&self) {
        if self.released.has_any.load(Ordering::Acquire) {
            self.released.has_any.store(false, Ordering::Release);
            let mut indices = self.released.indices.lock().unwrap_or_else(PoisonError::into_inner);
            indices.iter().for_each(|&index| self.roots.borrow_mut()[index] = None);
            self.vacant.borrow_mut().append(&mut indices);
        }
    }
}
