//! Structs, tuples and enums: their fields by name, their construction, and patterns over them.
//!
//! The leaves of a struct are those of its fields. An enum has a choice, then every variant's.

use std::marker::PhantomData;
use std::ops::Range;

use super::control::binary;
use super::*;
use crate::Binary;

/// What `#[derive(Staged)]` records about a type.
pub struct Layout {
    pub is_enum: bool,
    /// A transparent wrapper's field belongs to the alias class of the place that holds it.
    pub is_transparent: bool,
    pub variants: &'static [Variant],
}

pub struct Variant {
    pub name: &'static str,
    pub fields: &'static [FieldInfo],
}

pub struct FieldInfo {
    pub name: &'static str,
    /// Meaningless in an enum.
    pub offset: usize,
    pub leaves: usize,
}

#[diagnostic::on_unimplemented(
    message = "staged code cannot build or take apart `{Self}`",
    note = "add #[derive(Staged)] to the type; to match on a reference, write `*reference`"
)]
pub trait Compound {
    const LAYOUT: Layout;
}

/// `LeafCount::<T>::LEAVES` is `T`'s count, or zero for a type that staged code cannot hold.
pub struct LeafCount<T: ?Sized>(PhantomData<T>);

impl<T: Stage> LeafCount<T> {
    pub const LEAVES: usize = T::LEAVES;
}

pub trait NoLeaves {
    const LEAVES: usize = 0;
}

impl<T: ?Sized> NoLeaves for LeafCount<T> {}

impl Layout {
    fn variant_index(&self, name: &str) -> usize {
        let found = self.variants.iter().position(|variant| !self.is_enum || variant.name == name);
        found.unwrap_or_else(|| {
            panic!("staged code must call a variant by its own name, not `{name}`")
        })
    }

    pub(super) fn field(&self, variant: &str, name: &str) -> (&FieldInfo, Range<usize>) {
        let wanted = self.variant_index(variant);
        let mut start = usize::from(self.is_enum);
        for (index, variant) in self.variants.iter().enumerate() {
            for field in variant.fields {
                if index == wanted && field.name == name {
                    return (field, start..start + field.leaves);
                }
                start += field.leaves;
            }
        }
        panic!("staged code reaches the field `{name}` only through references and `Gc`");
    }
}

#[inline(never)]
fn assemble(
    layout: &Layout,
    types: fn(&mut Vec<Type>),
    variant: &str,
    fields: &[(&str, Leaves)],
) -> Leaves {
    let choice = layout.is_enum.then(|| layout.variant_index(variant) as u64);
    let mut nodes = constants(&collect_types(types), choice.as_slice()).nodes();
    for (name, value) in fields {
        nodes[layout.field(variant, name).1]
            .iter_mut()
            .zip(value.nodes())
            .for_each(|(leaf, node)| *leaf = node);
    }
    Leaves::of(&nodes)
}

#[inline(always)]
pub(super) fn construct_variant<T: Stage + Compound>(
    variant: &str,
    fields: &[(&str, Leaves)],
) -> Leaves {
    const {
        assert!(
            !std::mem::needs_drop::<T>(),
            "staged code never drops; build this value in a #[boundary] function"
        )
    };
    assemble(const { &T::LAYOUT }, T::types, variant, fields)
}

#[inline(always)]
pub fn construct<T: Stage + Compound>(
    _type: impl FnOnce() -> T,
    variant: &str,
    fields: &[(&str, Leaves)],
) -> Sym<T> {
    construct_variant::<T>(variant, fields).typed()
}

#[inline(always)]
pub fn array<T, const N: usize>(elements: [Sym<T>; N]) -> Sym<[T; N]> {
    Leaves::concat(&elements.map(|element| element.0)).typed()
}

#[inline(never)]
fn require_choice(layout: &Layout, value: Leaves, variant: &str, otherwise: Label<()>) {
    if layout.is_enum {
        let expected = constant(Type::Choice, layout.variant_index(variant) as u64);
        require_node(binary(Binary::Eq, value.node(0), expected), otherwise);
    }
}

#[inline(always)]
pub fn require_variant<T: Compound>(value: Sym<T>, variant: &str, otherwise: Label<()>) {
    require_choice(const { &T::LAYOUT }, value.0, variant, otherwise);
}

/// Matches a pattern that is a path: a unit variant, or a constant.
#[inline(always)]
pub fn require_constant<T: Stage>(value: Sym<T>, expected: T, otherwise: Label<()>) {
    require_same(T::types, value.0, lit(expected).0, otherwise);
}

#[inline(never)]
fn require_same(types: fn(&mut Vec<Type>), value: Leaves, expected: Leaves, otherwise: Label<()>) {
    for (index, ty) in collect_types(types).into_iter().enumerate() {
        // A constant pattern holds a guest value only as the zeros of another variant.
        if ty != Type::Value {
            let op = if ty == Type::Float { Binary::FloatEq } else { Binary::Eq };
            require_node(binary(op, value.node(index), expected.node(index)), otherwise);
        }
    }
}

#[inline(always)]
pub fn project<T: Compound, F>(
    value: Sym<T>,
    variant: &str,
    field: &str,
    _type: impl FnOnce(T) -> F,
) -> Sym<F> {
    project_leaves(const { &T::LAYOUT }, value.0, variant, field).typed()
}

#[inline(never)]
fn project_leaves(layout: &Layout, value: Leaves, variant: &str, field: &str) -> Leaves {
    value.slice(layout.field(variant, field).1)
}

/// Stands for a value in a closure that never runs.
pub fn peek<T>(_: Sym<T>) -> T {
    unreachable!("the closure only names a type")
}
