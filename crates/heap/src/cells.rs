//! The mutable parts of heap objects and of sites, and what each means to the compiler.

use std::cell::{Cell, Ref, RefCell, RefMut};

use porcini_graph::stage::{self, Mutability, Op, Stage, Type};
use porcini_graph::{Binary, lifted};
use porcini_macros::{Staged, staged};

use crate::{Cx, Gc, HeapType, IntoValue, Symbol, Tag, Trace, Tracer, Value};

/// A field of a heap object that holds references and can change, through [`Gc::set`].
#[derive(Default, Staged)]
#[repr(transparent)]
pub struct Field<T>(Cell<T>);

#[staged]
impl<T: Stage + Copy> Field<T> {
    /// A field with its first value.
    pub fn new(value: T) -> Self {
        Field(Cell::new(value))
    }

    /// The present value.
    #[primitive(|field| read_cell::<T>(field, Mutability::Mutable))]
    pub fn get(&self) -> T {
        self.0.get()
    }

    /// The caller runs the barrier of the field's owner.
    #[primitive(|arguments| write_cell::<T>(arguments, Mutability::Mutable))]
    pub(crate) fn set_without_barrier(&self, value: T) {
        self.0.set(value);
    }
}

/// What a [`Field`] can hold.
///
/// # Safety
/// `referent` must be a reference whenever the value holds one.
#[staged]
pub unsafe trait Storable<'gc>: Stage + Copy {
    /// The reference in it, as a value for the write barrier.
    fn referent(self) -> Value<'gc>;
}

#[staged]
// SAFETY: it is its own referent.
unsafe impl<'gc> Storable<'gc> for Value<'gc> {
    fn referent(self) -> Value<'gc> {
        self
    }
}

#[staged]
// SAFETY: it is its own referent.
unsafe impl<'gc, T: HeapType<'gc>> Storable<'gc> for Gc<'gc, T> {
    fn referent(self) -> Value<'gc> {
        self.into_value()
    }
}

#[staged]
// SAFETY: it is its own referent.
unsafe impl<'gc> Storable<'gc> for Symbol<'gc> {
    fn referent(self) -> Value<'gc> {
        self.into_value()
    }
}

#[staged]
// SAFETY: only `Some` holds a reference.
unsafe impl<'gc, T: Storable<'gc>> Storable<'gc> for Option<T> {
    fn referent(self) -> Value<'gc> {
        if let Some(present) = self { present.referent() } else { Value::NIL }
    }
}

#[staged]
impl<'gc, T> Gc<'gc, T> {
    /// Changes one of this object's fields: `pair.set(cx, &pair.left, value)`.
    ///
    /// # Panics
    /// If the field is another object's.
    pub fn set<F: Storable<'gc>>(self, cx: Cx<'gc>, field: &Field<F>, value: F) {
        assert!(
            self.offset_of(field) < lifted!(size_of::<T>()),
            "the field belongs to another object"
        );
        field.set_without_barrier(value);
        cx.barrier(self.raw(), value.referent());
    }

    #[primitive(|both| {
        let start = stage::Pointer::to(both.node(0)).address();
        stage::emit(Op::Binary(Binary::Sub), Type::Int, &[both.node(1), start]).into()
    })]
    fn offset_of<F>(self, field: &F) -> usize {
        (std::ptr::from_ref(field) as usize).wrapping_sub(self.raw().address())
    }
}

/// Rust data in a heap object that holds references and can change, through [`Gc::borrow_mut`].
#[derive(Default)]
pub struct Owned<T>(RefCell<T>);

impl<T> Owned<T> {
    /// Data with its first value.
    pub fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    /// Reads the data.
    pub fn borrow(&self) -> Ref<'_, T> {
        self.0.borrow()
    }

    /// Changes the data without a barrier.
    ///
    /// # Safety
    /// The change must add no reference.
    #[doc(hidden)]
    pub unsafe fn borrow_to_remove(&self) -> RefMut<'_, T> {
        self.0.borrow_mut()
    }

    /// Changes the data of an object that is not shared.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

impl<'gc, T> Gc<'gc, T> {
    /// Changes data that this object owns: `list.borrow_mut(cx, &list.items).push(value)`.
    /// Report its growth with [`Cx::charge`].
    ///
    /// # Panics
    /// If the data is another object's, or is borrowed.
    pub fn borrow_mut<'a, F>(self, cx: Cx<'gc>, field: &'a Owned<F>) -> RefMut<'a, F> {
        assert!(self.offset_of(field) < size_of::<T>(), "the field belongs to another object");
        self.remember(cx);
        field.0.borrow_mut()
    }

    /// The write barrier, for changes that no field makes.
    #[doc(hidden)]
    #[inline]
    pub fn remember(self, cx: Cx<'gc>) {
        cx.barrier(self.raw(), Value::from_object(Tag::CUSTOM, self.raw()));
    }
}

/// A cell that compiled code reads as a constant, when it knows which cell it is.
///
/// A change does not reach code that is already compiled, so that code must stay right: it suits
/// profiles, and flags that only ever turn a fast path off for speed.
#[derive(Default, Staged)]
#[repr(transparent)]
pub struct Final<T>(Cell<T>);

impl<T> Final<T> {
    /// A cell with its first value.
    pub const fn new(value: T) -> Self {
        Self(Cell::new(value))
    }

    /// Changes the contents of a cell that is not shared.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

#[staged]
impl<T: Stage + Copy> Final<T> {
    /// The value now or, in compiled code, when it was compiled.
    #[primitive(|cell| read_cell::<T>(cell, Mutability::Profile))]
    pub fn get(&self) -> T {
        self.0.get()
    }

    /// Changes the value for the interpreter and for later compilations.
    #[primitive(|arguments| write_cell::<T>(arguments, Mutability::Profile))]
    pub fn set(&self, value: T) {
        self.0.set(value);
    }
}

/// A cell that compiled code reads and writes every time: the collector may change it.
#[doc(hidden)]
#[derive(Default)]
#[repr(transparent)]
pub struct Volatile<T>(Cell<T>);

#[staged]
impl<T: Stage + Copy> Volatile<T> {
    /// # Safety
    /// The address must be that of a `T`, for as long as the result is used.
    #[primitive(|address| address)]
    pub(crate) unsafe fn at<'a>(address: usize) -> &'a Self {
        // SAFETY: the caller's contract.
        unsafe { &*(address as *const Self) }
    }
    #[primitive(|cell| read_cell::<T>(cell, Mutability::Volatile))]
    pub fn get(&self) -> T {
        self.0.get()
    }

    #[primitive(|arguments| write_cell::<T>(arguments, Mutability::Volatile))]
    pub fn set(&self, value: T) {
        self.0.set(value);
    }
}

/// Whether partial evaluation knows this value. It is false in the interpreter, so both outcomes
/// must lead to the same result.
#[staged]
#[primitive(|value| stage::emit(Op::IsConstant, Type::Choice, &value.nodes()).into())]
pub fn is_constant<'gc>(_value: Value<'gc>) -> bool {
    false
}

// SAFETY: it traces its contents, and every change runs a barrier.
unsafe impl<T: Trace> Trace for Field<T> {
    #[inline(always)]
    fn trace(&mut self, tracer: &mut Tracer) {
        self.0.get_mut().trace(tracer);
    }
}

// SAFETY: it traces its contents, and every change runs a barrier.
unsafe impl<T: Trace> Trace for Owned<T> {
    fn trace(&mut self, tracer: &mut Tracer) {
        self.0.get_mut().trace(tracer);
    }

    fn owned_bytes(&self) -> usize {
        self.0.try_borrow().map_or(0, |data| data.owned_bytes())
    }
}
