//! Closures: guest functions as C function pointers. Each lasts while it has references.

use std::cell::Cell;
use std::ffi::c_void;
use std::rc::Rc;

use libffi::low;
use porcini_heap::{Cx, Gc, IntoValue, Root, Value};
use porcini_macros::{HeapType, Trace};

use crate::callback;
use crate::host::Host;
use crate::pointer::{Pointer, UNKNOWN};
use crate::signature::SignatureRef;
use crate::state::State;
use crate::types::{Kind, Type};

pub struct Closure {
    /// It owns the closure.
    pub host: *const Host,
    pub target: Root,
    pub signature: Root,
    /// The bytes of its result.
    pub result_size: usize,
    references: Cell<usize>,
    memory: *mut low::ffi_closure,
}

impl Drop for Closure {
    fn drop(&mut self) {
        // SAFETY: it was allocated for this closure.
        unsafe { low::closure_free(self.memory) }
    }
}

impl Host {
    /// The address of a new closure, which has one reference.
    pub fn new_closure<'gc>(
        &self,
        cx: Cx<'gc>,
        signature: SignatureRef<'gc>,
        target: Value<'gc>,
    ) -> Result<usize, String> {
        if let Some(list) = signature.shape.parameters.iter().find(|ty| ty.kind == Kind::List) {
            return Err(format!("a callback cannot take {}, whose length is unknown", list.name));
        }
        let (memory, code) = low::try_closure_alloc().ok_or("no memory for a closure")?;
        let result = signature.shape.result;
        let is_widened = !matches!(result.kind, Kind::Void | Kind::Struct);
        let closure = Rc::new(Closure {
            host: self,
            target: cx.root(target),
            signature: cx.root(signature),
            result_size: if is_widened { size_of::<u64>() } else { result.size.get() },
            references: Cell::new(1),
            memory,
        });
        // SAFETY: the interface lasts as long as the context, and the data as long as the code.
        let status = unsafe {
            libffi::raw::ffi_prep_closure_loc(
                memory,
                signature.interface.as_raw_ptr(),
                Some(callback::enter),
                Rc::as_ptr(&closure) as *mut c_void,
                code.as_mut_ptr(),
            )
        };
        if status != libffi::raw::ffi_status_FFI_OK {
            return Err("libffi cannot make a closure of this signature".into());
        }
        self.closures.borrow_mut().insert(code.as_ptr() as usize, closure);
        self.closure_count.update(|count| count + 1);
        Ok(code.as_ptr() as usize)
    }

    /// Adds a reference. False if the address is not that of a closure.
    pub fn retain_closure(&self, address: usize) -> bool {
        let closures = self.closures.borrow();
        closures
            .get(&address)
            .inspect(|closure| closure.references.update(|count| count + 1))
            .is_some()
    }

    pub fn release_closure(&self, address: usize) {
        let mut closures = self.closures.borrow_mut();
        let Some(closure) = closures.get(&address) else { return };
        closure.references.update(|count| count - 1);
        if closure.references.get() == 0 {
            closures.remove(&address);
            self.closure_count.update(|count| count - 1);
        }
    }
}

/// The guest's reference to a closure, which ends when it is collected.
#[derive(HeapType, Trace)]
pub struct Hold(#[trace(skip)] Cell<Option<Reference>>);

struct Reference(Rc<Host>, usize);

impl Drop for Reference {
    fn drop(&mut self) {
        self.0.release_closure(self.1);
    }
}

impl Hold {
    pub fn release(&self) {
        self.0.take();
    }
}

/// A pointer to a closure, which takes over one reference.
pub fn pointer_to(cx: Cx<'_>, address: usize) -> Value<'_> {
    /// Roughly what a closure takes, so that those which are dropped get collected.
    const FOOTPRINT: usize = 256;
    cx.charge(FOOTPRINT);
    let reference = Reference(State::existing(cx).host.clone(), address);
    let hold = Gc::owning(cx, Hold(Cell::new(Some(reference))));
    Pointer::or_nil(cx, Type::void(cx), address, UNKNOWN, hold.into_value())
}
