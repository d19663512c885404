//! Places: temporaries, variables and memory.
//!
//! Constness follows Rust's own rules. What a shared reference leads to cannot change, so reading
//! it is an immutable load; only a cell or a raw pointer gives a mutable one.

use std::marker::PhantomData;

use super::builder::with;
use super::control::{binary, check};
use super::*;
use crate::{Access, Binary, Location, Node};

/// A location in memory, with what is known about it.
#[derive(Clone, Copy)]
pub struct Pointer {
    base: Node,
    index: Option<Node>,
    at: Location,
    pub(super) mutability: Mutability,
}

impl Pointer {
    pub fn to(base: Node) -> Self {
        Self { base, index: None, at: Location::default(), mutability: Mutability::Immutable }
    }

    pub fn with(self, mutability: Mutability) -> Self {
        Self { mutability, ..self }
    }

    pub fn in_class(mut self, class: AliasClass) -> Self {
        self.at.class = class;
        self
    }

    pub fn offset(self, bytes: usize) -> Self {
        self.displace(bytes as i32)
    }

    pub fn displace(mut self, bytes: i32) -> Self {
        self.at.offset += bytes;
        self
    }

    pub fn element(self, index: Node, size: usize) -> Self {
        if size == 0 {
            return self;
        }
        let plain = if self.index.is_some() {
            Self::to(self.address()).with(self.mutability)
        } else {
            self
        };
        Self { index: Some(index), at: Location { scale: size as u32, ..plain.at }, ..plain }
    }

    /// The location of a field of the `T` that is here.
    pub fn field<T: Compound>(self, name: &str) -> Self {
        self.field_of(const { &T::LAYOUT }, std::any::type_name::<T>(), name)
    }

    #[inline(never)]
    fn field_of(self, layout: &Layout, owner: &str, name: &str) -> Self {
        let field = self.offset(layout.field("", name).0.offset);
        if layout.is_transparent {
            field
        } else {
            field.in_class(AliasClass::of_field(owner, name))
        }
    }

    fn emit(self, op: Op, ty: Type, value: Option<Node>) -> Node {
        emit(op, ty, &value.into_iter().chain([self.base]).chain(self.index).collect::<Vec<_>>())
    }

    pub fn address(self) -> Node {
        self.emit(Op::Address(self.at), Type::Int, None)
    }

    pub fn load(self, ty: Type, width: Width) -> Node {
        self.emit(Op::Load(Access { at: self.at, width, mutability: self.mutability }), ty, None)
    }

    pub fn store(self, value: Node, width: Width) {
        self.emit(
            Op::Store(Access { at: self.at, width, mutability: self.mutability }),
            Type::None,
            Some(value),
        );
    }
}

#[derive(Clone, Copy)]
pub(super) enum RawPlace {
    Temporary(Leaves, Whole),
    Variable { first: usize, count: usize, whole: Whole },
    Memory(Pointer),
}

/// The local that a place is a part of. Taking the place's address copies the local to memory.
#[derive(Clone, Copy)]
pub(super) struct Whole {
    handle: u32,
    spill: fn(Leaves) -> Pointer,
    offset: usize,
}

impl Whole {
    /// For the place that is registered next.
    fn next(spill: fn(Leaves) -> Pointer) -> Self {
        Self { handle: with(|builder| builder.places.len() as u32), spill, offset: 0 }
    }
}

/// A place of type `T` in the graph being built.
pub struct Place<T>(u32, PhantomData<fn() -> T>);

impl<T> Clone for Place<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Place<T> {}

impl<T> Place<T> {
    #[inline(always)]
    fn new(handle: u32) -> Self {
        Self(handle, PhantomData)
    }

    pub fn at(pointer: Pointer) -> Self {
        Self::new(register(RawPlace::Memory(pointer)))
    }
}

#[inline(never)]
fn register(place: RawPlace) -> u32 {
    with(|builder| {
        builder.places.push(place);
        builder.places.len() as u32 - 1
    })
}

fn raw(handle: u32) -> RawPlace {
    with(|builder| builder.places[handle as usize])
}

/// Copies a value to scratch memory, so that it has an address.
fn spill<T: Stage>(value: Leaves) -> Pointer {
    let scratch = Pointer::to(emit(Op::Scratch(size_of::<T>() as u32), Type::Int, &[]));
    T::store(scratch, value);
    scratch
}

#[inline(always)]
pub fn temporary<T: Stage>(value: Sym<T>) -> Place<T> {
    if T::HAS_CELLS {
        Place::at(spill::<T>(value.0))
    } else {
        Place::new(new_temporary(value.0, spill::<T>))
    }
}

#[inline(never)]
fn new_temporary(value: Leaves, spill: fn(Leaves) -> Pointer) -> u32 {
    register(RawPlace::Temporary(value, Whole::next(spill)))
}

#[inline(always)]
pub fn variable<T: Stage>(value: Sym<T>) -> Place<T> {
    // It would have to stay at one address, where a shared reference would not see it change.
    const { assert!(!T::HAS_CELLS, "staged code cannot assign a variable that holds a `Cell`") };
    Place::new(new_variable(value.0, spill::<T>))
}

#[inline(never)]
fn new_variable(value: Leaves, spill: fn(Leaves) -> Pointer) -> u32 {
    let nodes = value.nodes();
    let first = with(|builder| {
        builder.variables.extend(&nodes);
        builder.variables.len() - nodes.len()
    });
    register(RawPlace::Variable { first, count: nodes.len(), whole: Whole::next(spill) })
}

#[inline(never)]
fn read(handle: u32, load: fn(Pointer) -> Leaves) -> Leaves {
    match raw(handle) {
        RawPlace::Temporary(value, _) => value,
        RawPlace::Variable { first, count, .. } => Leaves::of(&with(|builder| {
            builder.variables.iter().skip(first).take(count).copied().collect::<Vec<_>>()
        })),
        RawPlace::Memory(pointer) => load(pointer),
    }
}

#[inline(never)]
fn write(handle: u32, value: Leaves, store: fn(Pointer, Leaves)) {
    match raw(handle) {
        RawPlace::Temporary(..) => {}
        RawPlace::Variable { first, .. } => {
            let nodes = value.nodes();
            with(|builder| {
                builder
                    .variables
                    .iter_mut()
                    .skip(first)
                    .zip(nodes)
                    .for_each(|(leaf, node)| *leaf = node)
            });
        }
        RawPlace::Memory(pointer) => store(pointer.with(Mutability::Mutable), value),
    }
}

#[inline(always)]
pub fn load<T: Stage>(place: Place<T>) -> Sym<T> {
    read(place.0, T::load).typed()
}

#[inline(always)]
pub fn store<T: Stage>(place: Place<T>, value: Sym<T>) -> Sym<()> {
    write(place.0, value.0, T::store);
    unit()
}

#[inline(never)]
fn pointer_to(handle: u32) -> Pointer {
    match raw(handle) {
        RawPlace::Memory(pointer) => pointer,
        RawPlace::Temporary(_, whole) | RawPlace::Variable { whole, .. } => {
            (whole.spill)(read(whole.handle, |_| Leaves::default())).offset(whole.offset)
        }
    }
}

#[inline(always)]
pub fn address<T>(place: Place<T>) -> Sym<&'static T> {
    Leaves::from(pointer_to(place.0).address()).typed()
}

/// An array as a slice: the receiver of a slice's method, or `&[a, b]`.
pub fn slice_of<T, const N: usize>(place: Place<[T; N]>) -> Sym<&'static [T]> {
    Leaves::concat(&[address(place).0, lit(N).0]).typed()
}

#[diagnostic::on_unimplemented(message = "staged code cannot dereference `{Self}`")]
pub trait Dereference: Stage {
    type Target;
    const MUTABILITY: Mutability = Mutability::Immutable;
}

impl<T> Dereference for &T {
    type Target = T;
}

impl<T> Dereference for *const T {
    type Target = T;
    const MUTABILITY: Mutability = Mutability::Mutable;
}

impl<T> Dereference for *mut T {
    type Target = T;
    const MUTABILITY: Mutability = Mutability::Mutable;
}

#[inline(never)]
pub fn dereference<P: Dereference>(place: Place<P>) -> Place<P::Target> {
    Place::at(Pointer::to(load(place).0.node(0)).with(P::MUTABILITY))
}

/// A type whose fields `place.name` reaches, through any number of references.
#[diagnostic::on_unimplemented(
    message = "staged code cannot see the fields of `{Self}`",
    note = "add #[derive(Staged)] to the type"
)]
pub trait Fields: Sized {
    fn field<F>(place: Place<Self>, name: &str) -> Place<F>;
}

impl<T: Fields> Fields for &T {
    #[inline(always)]
    fn field<F>(place: Place<Self>, name: &str) -> Place<F> {
        T::field(dereference(place), name)
    }
}

#[inline(always)]
pub fn own_field<T: Compound, F>(place: Place<T>, name: &str) -> Place<F> {
    Place::new(select(place.0, const { &T::LAYOUT }, std::any::type_name::<T>(), name))
}

#[inline(never)]
fn select(handle: u32, layout: &Layout, owner: &str, name: &str) -> u32 {
    let (field, leaves) = layout.field("", name);
    let within = |whole: Whole| Whole { offset: whole.offset + field.offset, ..whole };
    register(match raw(handle) {
        RawPlace::Temporary(value, whole) => {
            RawPlace::Temporary(value.slice(leaves), within(whole))
        }
        RawPlace::Variable { first, count, whole } => RawPlace::Variable {
            first: first + leaves.start,
            count: count.min(leaves.len()),
            whole: within(whole),
        },
        RawPlace::Memory(pointer) => RawPlace::Memory(pointer.field_of(layout, owner, name)),
    })
}

#[inline(always)]
pub fn field<T: Fields + 'static, F: 'static>(
    place: Place<T>,
    name: &str,
    _type: impl FnOnce(&'static T) -> &'static F,
) -> Place<F> {
    T::field(place, name)
}

#[diagnostic::on_unimplemented(
    message = "staged code cannot index `{Self}`",
    note = "index a slice or an array, or call a #[staged] method"
)]
pub trait Indexable: Sized {
    type Element;
    /// The first element, and the length.
    fn parts(place: Place<Self>) -> (Pointer, Node);
}

impl<T> Indexable for &[T] {
    type Element = T;

    fn parts(place: Place<Self>) -> (Pointer, Node) {
        let slice = load(place).0;
        (Pointer::to(slice.node(0)), slice.node(1))
    }
}

impl<T, const N: usize> Indexable for [T; N] {
    type Element = T;

    fn parts(place: Place<Self>) -> (Pointer, Node) {
        (pointer_to(place.0), lit(N).0.node(0))
    }
}

impl<T, const N: usize> Indexable for &[T; N] {
    type Element = T;

    fn parts(place: Place<Self>) -> (Pointer, Node) {
        Indexable::parts(dereference(place))
    }
}

#[inline(never)]
pub fn index<S: Indexable>(place: Place<S>, index: Sym<usize>) -> Place<S::Element> {
    let (first, length) = S::parts(place);
    check(binary(Binary::UnsignedLt, index.0.node(0), length));
    Place::at(first.element(index.0.node(0), size_of::<S::Element>()))
}

/// Stands for a place in a closure that never runs.
pub fn witness<T>(_: Place<T>) -> &'static T {
    unreachable!("the closure only names a type")
}

/// The adjustment that Rust makes to a method's receiver.
#[diagnostic::on_unimplemented(
    message = "staged code cannot turn the receiver `{Self}` into `{To}`",
    note = "dereference it by hand"
)]
pub trait Receiver<To>: Sized {
    fn adjust(place: Place<Self>) -> Leaves;
}

impl<T: Stage> Receiver<T> for T {
    fn adjust(place: Place<T>) -> Leaves {
        load(place).0
    }
}

impl<T: 'static> Receiver<&T> for T {
    fn adjust(place: Place<T>) -> Leaves {
        address(place).0
    }
}

impl<T: Stage> Receiver<T> for &T {
    fn adjust(place: Place<Self>) -> Leaves {
        load(dereference(place)).0
    }
}

impl<T: 'static, const N: usize> Receiver<&[T]> for [T; N] {
    fn adjust(place: Place<Self>) -> Leaves {
        slice_of(place).0
    }
}
