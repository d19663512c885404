//! Closures: guest functions as C function pointers. Each lasts while it has references.

use std::cell::Cell;
use std::rc::Rc;

use porcini_heap::{Cx, Gc, IntoValue, Root, Value};
use porcini_macros::{HeapType, Trace};

use crate::entry::Entry;
use crate::host::Host;
use crate::pointer::{Pointer, UNKNOWN};
use crate::signature::SignatureRef;
use crate::state::State;
use crate::types::{Kind, Type};

pub struct Closure {
    /// It owns the closure.
    pub host: *const Host,
    /// Unlike its address, no later closure has it.
    pub serial: usize,
    pub target: Root,
    pub signature: Root,
    /// The bytes of its result.
    pub result_size: usize,
    references: Cell<usize>,
    pub entry: Entry,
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
        let mut closure = Rc::<Closure>::new_uninit();
        // SAFETY: nobody has the address until the closure is complete.
        let (entry, address) = unsafe { Entry::new(&signature, Rc::as_ptr(&closure).cast())? };
        let result = signature.shape.result;
        let is_widened = !matches!(result.kind, Kind::Void | Kind::Struct);
        Rc::get_mut(&mut closure).expect("it is new").write(Closure {
            host: self,
            serial: self.closures_made.replace(self.closures_made.get() + 1),
            target: cx.root(target),
            signature: cx.root(signature),
            result_size: if is_widened { size_of::<u64>() } else { result.size.get() },
            references: Cell::new(1),
            entry,
        });
        // SAFETY: it has just been written.
        self.closures.borrow_mut().insert(address, unsafe { closure.assume_init() });
        self.closure_count.update(|count| count + 1);
        Ok(address)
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
