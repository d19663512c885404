//! Handles that keep values alive across collections.

use std::cell::RefCell;
use std::rc::Rc;

use crate::{Cx, Trace, Tracer, Value};

/// A value that stays alive, and reachable, for as long as the handle does.
pub struct Root {
    table: Rc<RootTable>,
    index: usize,
}

#[derive(Default)]
pub(crate) struct RootTable(RefCell<Slots>);

#[derive(Default)]
struct Slots {
    values: Vec<Value<'static>>,
    vacant: Vec<usize>,
}

impl RootTable {
    pub fn add(self: &Rc<Self>, value: Value<'_>) -> Root {
        // SAFETY: the table is traced, so the value stays live and up to date.
        let value = unsafe { Value::from_words(value.to_words()) };
        let mut slots = self.0.borrow_mut();
        let index = slots.vacant.pop().unwrap_or(slots.values.len());
        match slots.values.get_mut(index) {
            Some(slot) => *slot = value,
            None => slots.values.push(value),
        }
        Root { table: self.clone(), index }
    }

    pub fn trace(&self, tracer: &mut Tracer) {
        self.0.borrow_mut().values.trace(tracer);
    }
}

impl Root {
    /// The value.
    ///
    /// # Panics
    /// If the handle belongs to another heap.
    #[inline]
    pub fn get<'gc>(&self, cx: Cx<'gc>) -> Value<'gc> {
        assert!(Rc::ptr_eq(&self.table, &cx.heap.roots), "the handle belongs to another heap");
        // SAFETY: the value is live, and of this heap.
        unsafe { Value::from_words(self.table.0.borrow().values[self.index].to_words()) }
    }
}

impl Clone for Root {
    fn clone(&self) -> Self {
        let value = self.table.0.borrow().values[self.index];
        self.table.add(value)
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        let mut slots = self.table.0.borrow_mut();
        slots.values[self.index] = Value::NIL;
        slots.vacant.push(self.index);
    }
}
