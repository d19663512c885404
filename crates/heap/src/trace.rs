//! How the collector finds the references in an object.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};

pub use crate::collector::Tracer;
use crate::gc::RawObject;
use crate::{Final, Gc, Value};

/// A type whose references the collector can find and update. Derive it.
///
/// # Safety
/// `trace` must visit every reference. None may change later without a write barrier, and no
/// destructor may follow one.
#[diagnostic::on_unimplemented(
    message = "the collector cannot trace `{Self}`",
    note = "derive `Trace`, or mark the field #[trace(skip)] if it holds no references; to change a reference, keep it in a `Field` or an `Owned`"
)]
pub unsafe trait Trace {
    /// Shows each reference to the tracer.
    fn trace(&mut self, tracer: &mut Tracer);

    /// The Rust memory that it owns, beyond its own size.
    fn owned_bytes(&self) -> usize {
        0
    }
}

/// The two moments at which a full collection clears weak references.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Objects that only a finalizer can reach count as dead.
    BeforeResurrection,
    /// What is dead now is about to be freed.
    Final,
}

/// A type whose `trace` calls [`Tracer::defer_weak`] and then leaves some references out.
///
/// # Safety
/// In the final phase, `clear_dead` must drop each of those that is dead.
#[doc(hidden)]
pub unsafe trait HoldsWeakly {
    fn clear_dead(&mut self, tracer: &mut Tracer, phase: Phase);
}

/// The derive implements this, which conflicts if the type has a destructor.
#[doc(hidden)]
pub trait MustNotImplementDrop {}

#[expect(drop_bounds, reason = "the point is to single out types that implement `Drop` themselves")]
impl<T: Drop> MustNotImplementDrop for T {}

#[doc(hidden)]
pub fn holds_no_reference<T: 'static + ?Sized>() {}

// SAFETY: it visits its one reference.
unsafe impl<T> Trace for Gc<'_, T> {
    #[inline(always)]
    fn trace(&mut self, tracer: &mut Tracer) {
        // SAFETY: the collector gives back the same object, wherever it now is.
        *self = unsafe { Gc::from_raw(tracer.visit(self.raw())) };
    }
}

// SAFETY: it visits its one reference.
unsafe impl Trace for RawObject {
    #[inline(always)]
    fn trace(&mut self, tracer: &mut Tracer) {
        *self = tracer.visit(*self);
    }
}

// SAFETY: it visits its one reference.
unsafe impl Trace for Value<'_> {
    #[inline(always)]
    fn trace(&mut self, tracer: &mut Tracer) {
        if let Some(object) = self.reference() {
            self.payload = tracer.visit(object).address() as u64;
        }
    }
}

macro_rules! no_references {
    ($([$($generics:tt)*] $type:ty),* $(,)?) => {$(
        // SAFETY: the type is `'static`, so it holds no reference.
        unsafe impl<$($generics)*> Trace for $type {
            #[inline(always)]
            fn trace(&mut self, _: &mut Tracer) {}
        }
    )*};
}

no_references! {
    [] (), [] bool, [] char, [] f32, [] f64, [] crate::Tag,
    [] u8, [] u16, [] u32, [] u64, [] usize, [] i8, [] i16, [] i32, [] i64, [] isize,
    [T: 'static + ?Sized] &'static T, [T: 'static] Cell<T>, [T: 'static] RefCell<T>, [T: 'static] Final<T>,
    [T: 'static + ?Sized] std::rc::Rc<T>, [T: 'static + ?Sized] std::sync::Arc<T>,
}

// SAFETY: it holds no reference.
unsafe impl Trace for String {
    fn trace(&mut self, _: &mut Tracer) {}

    fn owned_bytes(&self) -> usize {
        self.capacity()
    }
}

macro_rules! collections {
    ($([$($generics:tt)*] $type:ty: |$this:ident| $items:ident, $items_mut:ident, $own:expr;)*) => {$(
        // SAFETY: it traces every item.
        unsafe impl<T: Trace, $($generics)*> Trace for $type {
            #[inline]
            fn trace(&mut self, tracer: &mut Tracer) {
                self.$items_mut().for_each(|item| item.trace(tracer));
            }

            fn owned_bytes(&self) -> usize {
                let $this = self;
                $own + self.$items().map(T::owned_bytes).sum::<usize>()
            }
        }
    )*};
}

collections! {
    [] Option<T>: |_this| iter, iter_mut, 0;
    [] [T]: |_this| iter, iter_mut, 0;
    [const N: usize] [T; N]: |_this| iter, iter_mut, 0;
    [] Vec<T>: |this| iter, iter_mut, this.capacity() * size_of::<T>();
    [] VecDeque<T>: |this| iter, iter_mut, this.capacity() * size_of::<T>();
    [K: 'static, S: 'static] HashMap<K, T, S>: |this| values, values_mut, this.capacity() * size_of::<(K, T)>();
}

// SAFETY: it traces its contents.
unsafe impl<T: Trace + ?Sized> Trace for Box<T> {
    fn trace(&mut self, tracer: &mut Tracer) {
        (**self).trace(tracer);
    }

    fn owned_bytes(&self) -> usize {
        size_of_val(&**self) + (**self).owned_bytes()
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        // SAFETY: it traces every part.
        unsafe impl<$($part: Trace),*> Trace for ($($part,)*) {
            fn trace(&mut self, tracer: &mut Tracer) {
                $(self.$index.trace(tracer);)*
            }

            fn owned_bytes(&self) -> usize {
                0 $(+ self.$index.owned_bytes())*
            }
        }
    )*};
}

tuples! {
    (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
}
