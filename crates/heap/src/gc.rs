//! References to heap objects.

use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use porcini_graph::stage::{
    self, AliasClass, Leaves, Mutability, Op, Place, Pointer, Stage, Type, Width,
};
use porcini_graph::{lifted, stage_as_word};
use porcini_macros::staged;

use crate::header::{HEADER_BYTES, TypeInfo, cell_bytes};
use crate::{Cx, Tag, Trace};

/// Invariant in `'gc`, so that references of two heaps, or of two moments, never mix.
pub(crate) type Brand<'gc> = PhantomData<*mut &'gc ()>;

/// A type that lives in the heap. Derive it.
///
/// # Safety
/// `info` must describe this type alone, `TAG` must be `CUSTOM` or unique to it, and the references
/// in it must have the brand `'gc`.
pub unsafe trait HeapType<'gc>: Trace + Sized + 'gc {
    /// The tag of its values.
    const TAG: Tag;
    /// The same type under another brand.
    type Branded<'other>: HeapType<'other>;
    #[doc(hidden)]
    fn info() -> &'static TypeInfo;
}

/// A live object of any type.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct RawObject(NonNull<u8>);

stage_as_word!([] RawObject, Ref, never_null: true, signed: false,
    |object| object.address() as u64, |bits| RawObject::at(bits as usize));

impl RawObject {
    /// Whether it has its final address.
    pub fn is_old(self) -> bool {
        self.has(crate::header::Header::OLD)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline(always)]
    pub(crate) fn pointer<T>(self) -> *mut T {
        self.0.as_ptr().cast()
    }
}

fn header_byte(object: Leaves, offset: i32, mutability: Mutability) -> Pointer {
    Pointer::to(object.node(0)).displace(offset - HEADER_BYTES as i32).with(mutability)
}

#[staged]
impl RawObject {
    /// # Safety
    /// A live object must be there.
    #[primitive(|address| stage::emit(Op::Object, Type::Ref, &address.nodes()).into())]
    pub unsafe fn at(address: usize) -> Self {
        // SAFETY: the caller's contract.
        Self(unsafe { NonNull::new_unchecked(address as *mut u8) })
    }

    #[primitive(|object| header_byte(object, 0, Mutability::Volatile).load(Type::Int, Width::U8).into())]
    pub(crate) fn flags(self) -> u8 {
        self.header().flags
    }

    #[primitive(|object| header_byte(object, 4, Mutability::Immutable).load(Type::Int, Width::I32).into())]
    pub(crate) fn type_id(self) -> i32 {
        self.header().type_id
    }

    /// # Safety
    /// The object must be new, and have room for a `T`.
    #[primitive(|arguments| stage::methods::write_cell::<T>(arguments, Mutability::Immutable))]
    unsafe fn initialize<T: Stage>(self, value: T) {
        // SAFETY: the caller's contract.
        unsafe { self.pointer::<T>().write(value) }
    }
}

/// A reference to a `T` in the heap. `==` is identity.
#[repr(transparent)]
pub struct Gc<'gc, T> {
    pointer: NonNull<T>,
    brand: Brand<'gc>,
}

stage_as_word!([T] Gc<'_, T>, Ref, never_null: true, signed: false,
    |object| object.raw().address() as u64, |bits| Gc::from_raw(RawObject::at(bits as usize)));

#[staged]
impl<'gc, T> Gc<'gc, T> {
    /// # Safety
    /// The object must be a `T` of the heap that `'gc` brands.
    #[doc(hidden)]
    #[primitive(|object| object)]
    pub unsafe fn from_raw(object: RawObject) -> Self {
        Self { pointer: object.0.cast(), brand: PhantomData }
    }

    #[doc(hidden)]
    #[primitive(|object| object)]
    pub fn raw(self) -> RawObject {
        RawObject(self.pointer.cast())
    }
}

#[staged]
impl<'gc, T: HeapType<'gc> + Stage> Gc<'gc, T> {
    /// Allocates an object that owns no Rust data. Compiled code does it in line.
    pub fn new(cx: Cx<'gc>, value: T) -> Self {
        const { assert!(!std::mem::needs_drop::<T>(), "this type owns Rust data; use `Gc::owning`") };
        // SAFETY: a type with a tail has no public constructor.
        unsafe { Self::with_tail(cx, value, 0) }
    }

    /// # Safety
    /// The size must be what the value's `VariableSize` gives, and a multiple of 8. The caller must
    /// initialize the tail before the collector can run.
    #[doc(hidden)]
    pub unsafe fn with_tail(cx: Cx<'gc>, value: T, tail_bytes: usize) -> Self {
        let bytes = const { cell_bytes(size_of::<T>()) } + tail_bytes;
        // SAFETY: the object is new, and becomes a `T`.
        unsafe {
            let header = lifted!(T::info().header());
            // Only the compiler asks. The interpreter finds out when the nursery seems to be full.
            let object = if crate::is_constant(crate::Value::NIL) && cx.reports_allocations() {
                cx.allocate_in_sight(bytes, header)
            } else {
                cx.allocate(bytes, header)
            };
            object.initialize(value);
            Self::from_raw(object)
        }
    }
}

impl<'gc, T: HeapType<'gc>> Gc<'gc, T> {
    /// Allocates an object that owns Rust data, which is dropped when the object is collected.
    /// [`Trace::owned_bytes`] counts toward the heap's size.
    pub fn owning(cx: Cx<'gc>, value: T) -> Self {
        // SAFETY: `place` fills it at once.
        Self::place(
            cx,
            unsafe { cx.allocate(cell_bytes(size_of::<T>()), T::info().header()) },
            value,
        )
    }

    /// As [`Gc::owning`], in the old space, where it never moves.
    pub fn tenured(cx: Cx<'gc>, value: T) -> Self {
        // SAFETY: `place` fills it at once.
        let object = unsafe { cx.allocate_old(cell_bytes(size_of::<T>()), T::info().header()) };
        Self::place(cx, object.unwrap_or_else(|error| error.abort()), value)
    }

    fn place(cx: Cx<'gc>, object: RawObject, value: T) -> Self {
        // SAFETY: the object is new and was sized for a `T`.
        let this = unsafe {
            object.pointer::<T>().write(value);
            Self::from_raw(object)
        };
        if std::mem::needs_drop::<T>() {
            cx.drop_when_collected(object);
            cx.charge(T::owned_bytes(&this));
        }
        this
    }
}

impl<'gc, T> Gc<'gc, T> {
    /// A reference that lasts as long as the brand.
    #[inline(always)]
    #[expect(
        clippy::should_implement_trait,
        reason = "`AsRef` could only lend for as long as `self`"
    )]
    pub fn as_ref(self) -> &'gc T {
        // SAFETY: nothing moves or is freed while the brand lasts.
        unsafe { self.pointer.as_ref() }
    }
}

/// Where element `index` of the `E`s after a `T` lies.
fn tail_pointer<T, E>(arguments: Leaves) -> Pointer {
    let class = AliasClass::of_field(std::any::type_name::<T>(), "tail");
    Pointer::to(arguments.node(0))
        .offset(size_of::<T>())
        .in_class(class)
        .element(arguments.node(1), size_of::<E>())
}

/// An element of the tail that follows an object.
///
/// # Safety
/// The tail must hold an initialized `E` at that index.
#[doc(hidden)]
#[staged]
#[primitive(|arguments| tail_pointer::<T, E>(arguments).address().into())]
pub unsafe fn tail<'gc, T, E>(object: Gc<'gc, T>, index: usize) -> &'gc E {
    // SAFETY: the caller's contract.
    unsafe { &*object.pointer.as_ptr().add(1).cast::<E>().add(index) }
}

/// Sets an element of the tail that nothing has read yet, without a barrier.
///
/// # Safety
/// The object must be new, and its tail must have room at that index.
#[doc(hidden)]
#[staged]
#[primitive(|arguments| { E::store(tail_pointer::<T, E>(arguments), arguments.skip(2)); Leaves::default() })]
pub unsafe fn tail_initialize<'gc, T, E: Stage>(object: Gc<'gc, T>, index: usize, element: E) {
    // SAFETY: the caller's contract.
    unsafe { object.pointer.as_ptr().add(1).cast::<E>().add(index).write(element) }
}

/// The tail of an object that the collector is tracing.
///
/// # Safety
/// The tail must hold that many initialized `E`s.
#[doc(hidden)]
pub unsafe fn tail_mut<T, E>(object: &mut T, count: usize) -> &mut [E] {
    let start = std::ptr::from_mut(object) as usize + size_of::<T>();
    // SAFETY: the caller's contract.
    unsafe { std::slice::from_raw_parts_mut(start as *mut E, count) }
}

impl<T> Deref for Gc<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: nothing moves or is freed while the brand lasts.
        unsafe { self.pointer.as_ref() }
    }
}

impl<T> Clone for Gc<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Gc<'_, T> {}

impl<T> PartialEq for Gc<'_, T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.pointer == other.pointer
    }
}

impl<T> Eq for Gc<'_, T> {}

impl<T> stage::Comparable for Gc<'_, T> {}

impl<T> stage::Dereference for Gc<'_, T> {
    type Target = T;
}

impl<T: stage::Fields> stage::Fields for Gc<'_, T> {
    #[inline(always)]
    fn field<F>(place: Place<Self>, name: &str) -> Place<F> {
        T::field(stage::dereference(place), name)
    }
}

impl<T> stage::Receiver<&T> for Gc<'_, T> {
    fn adjust(place: Place<Self>) -> Leaves {
        Pointer::to(stage::load(place).0.node(0)).address().into()
    }
}

impl stage::Comparable for RawObject {}
