//! Shapes: the immutable layouts that objects with the same properties share.
//!
//! A shape leads to those with one more property through weak transitions. Along a chain of them
//! the names only grow, so the chain shares one table, of which each shape sees a prefix.

use std::cell::Cell;

use porcini_macros::{HeapType, Staged, staged};
use rustc_hash::FxHashMap;

use super::watch::Watch;
use super::{Entries, Object};
use crate::trace::{HoldsWeakly, Phase};
use crate::{Cx, Gc, IntoValue, Owned, Str, Symbol, Trace, Tracer, Value};

/// The names and the order of an object's properties. It never moves.
#[derive(HeapType, Staged)]
#[heap(unsafe(holds_weakly))]
pub struct Shape<'gc> {
    count: u32,
    inline_capacity: u32,
    special_names: SpecialNames,
    has_names_in_map: bool,
    is_abandoned: Cell<bool>,
    /// Set in the shapes of one watched object, which no other object takes.
    pub(super) watch: Option<Gc<'gc, Watch<'gc>>>,
    class: Value<'gc>,
    /// The prototype of a new object.
    pub(super) prototype: Option<Gc<'gc, Object<'gc>>>,
    /// The names are its first keys.
    names: Option<Gc<'gc, Entries>>,
    parent: Option<Gc<'gc, Shape<'gc>>>,
    /// By the address of the added name; zero stands for `with_names_in_map`.
    transitions: Owned<FxHashMap<usize, Gc<'gc, Shape<'gc>>>>,
}

/// Adds a name to a table that lacks it, and gives the table that then holds them.
fn with_name<'gc>(
    cx: Cx<'gc>,
    names: Option<Gc<'gc, Entries>>,
    name: Symbol<'gc>,
) -> Option<Gc<'gc, Entries>> {
    Entries::insert(cx, names, name.into_value(), Value::bool(true))
        .unwrap_or_else(|error| error.abort())
        .or(names)
}

/// A summary of the names that begin with two underscores, which languages keep for their hooks.
/// It shows in one test that an object has no such property. It may claim one too many.
#[derive(Clone, Copy, Staged)]
pub struct SpecialNames(u64);

impl SpecialNames {
    /// The summary of one name.
    pub const fn of(name: &[u8]) -> Self {
        let [b'_', b'_', rest @ ..] = name else { return Self(0) };
        let (mut hash, mut index) = (0u32, 0);
        while index < rest.len() {
            hash = hash.wrapping_mul(31).wrapping_add(rest[index] as u32);
            index += 1;
        }
        Self(1 << (hash % 61))
    }

    /// The names of both.
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[staged]
impl<'gc> Shape<'gc> {
    /// The most properties that an object holds in line.
    pub const MAX_INLINE: usize = 31;
    /// The most properties that a shape has. A language keeps any more in the object's map.
    pub const MAX_PROPERTIES: usize = 256;

    /// The number of properties.
    pub fn len(&self) -> usize {
        self.count as usize
    }

    /// Whether it has no properties.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// How many properties its objects have room for in line.
    pub fn inline_capacity(&self) -> usize {
        self.inline_capacity as usize
    }

    /// What was given to [`Shape::of_class`], or else nil.
    pub fn class(&self) -> Value<'gc> {
        self.class
    }

    /// Whether its objects may have strings as keys in their maps.
    pub fn has_names_in_map(&self) -> bool {
        self.has_names_in_map
    }

    /// Whether it is the shape of an object whose properties are taken for constants.
    pub fn is_watched(&self) -> bool {
        self.watch.is_some()
    }

    /// False if its objects certainly have none of these names, as a property or in their maps.
    pub fn may_have(&self, names: SpecialNames) -> bool {
        self.special_names.0 & names.0 != 0
    }
}

impl<'gc> Shape<'gc> {
    /// The shape without properties. A larger capacity than [`Shape::MAX_INLINE`] counts as that.
    pub fn empty(cx: Cx<'gc>, inline_capacity: usize) -> Gc<'gc, Self> {
        let inline_capacity = inline_capacity.min(Self::MAX_INLINE);
        let known = &cx.heap.well_known.empty_shapes[inline_capacity];
        if let Some(shape) = known.get() {
            // SAFETY: only this function fills the table, which is a root.
            return unsafe { Gc::from_raw(shape) };
        }
        let shape = Self {
            count: 0,
            inline_capacity: inline_capacity as u32,
            special_names: SpecialNames(0),
            has_names_in_map: false,
            is_abandoned: Cell::new(false),
            watch: None,
            class: Value::NIL,
            prototype: None,
            names: None,
            parent: None,
            transitions: Owned::default(),
        };
        let shape = Gc::tenured(cx, shape);
        known.set(Some(shape.raw()));
        shape
    }

    /// A new shape without properties, for objects that never change their class. Every shape that
    /// it leads to has that class, so one test of an object's shape also tells its class.
    ///
    /// Such objects start with an empty prototype that [may have](Shape::may_have) every special
    /// name. That keeps them off the fast paths of other languages, at no cost to those paths.
    pub fn of_class(cx: Cx<'gc>, inline_capacity: usize, class: Value<'gc>) -> Gc<'gc, Self> {
        let prototype =
            Some(Object::with_values(cx, Self::empty(cx, 0).with_names_in_map(cx), &[]));
        Gc::tenured(cx, Self { class, prototype, ..Self::empty(cx, inline_capacity).successor() })
    }

    /// Whether no object will ever have it again: it was a watched object's, which has moved on.
    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned.get()
    }

    /// The position of a property, in the order in which they were added.
    #[inline]
    pub fn position(&self, name: Symbol<'gc>) -> Option<usize> {
        self.names?.position_of_name(name).filter(|&position| position < self.len())
    }

    /// The same for any string.
    #[inline(always)]
    pub fn position_of_text(&self, cx: Cx<'gc>, text: Gc<'gc, Str>) -> Option<usize> {
        self.names?.position(cx, text.into_value()).filter(|&position| position < self.len())
    }

    /// The name of the property at a position.
    #[inline]
    pub fn name(&self, position: usize) -> Option<Symbol<'gc>> {
        self.names.filter(|_| position < self.len())?.entry_at(position)?.0.cast()
    }
}

impl<'gc> Gc<'gc, Shape<'gc>> {
    /// The shape with one more property. `None` if the name is taken, or the shape takes no more.
    pub fn with_property(self, cx: Cx<'gc>, name: Symbol<'gc>) -> Option<Self> {
        let key = name.as_str().raw().address();
        if let Some(&known) = self.transitions.borrow().get(&key) {
            return Some(known);
        }
        if self.has_names_in_map
            || self.len() == Shape::MAX_PROPERTIES
            || self.position(name).is_some()
        {
            return None;
        }
        let own_names = |names: Gc<'gc, Entries>| match names.in_use().split_at(self.len()) {
            (_, []) => names,
            (prefix, _) => {
                Entries::copy_of(cx, prefix, self.len() + 1).unwrap_or_else(|error| error.abort())
            }
        };
        let names = cx.unobserved(|| with_name(cx, self.names.map(own_names), name));
        let special_names = self.special_names.and(SpecialNames::of(name.bytes()));
        Some(self.lead_to(
            cx,
            key,
            Shape { count: self.count + 1, special_names, names, ..self.successor() },
        ))
    }

    pub(super) fn with_names_in_map(self, cx: Cx<'gc>) -> Self {
        let known = self.transitions.borrow().get(&0).copied();
        let special_names = SpecialNames(u64::MAX);
        known.unwrap_or_else(|| {
            self.lead_to(cx, 0, Shape { has_names_in_map: true, special_names, ..self.successor() })
        })
    }

    pub(super) fn watched_by(self, cx: Cx<'gc>, watch: Gc<'gc, Watch<'gc>>) -> Self {
        Gc::tenured(cx, Shape { watch: Some(watch), ..self.successor() })
    }

    /// The shape of a watched object that has had no properties, and gets these.
    pub(super) fn watched_with(
        self,
        cx: Cx<'gc>,
        watch: Gc<'gc, Watch<'gc>>,
        names: impl ExactSizeIterator<Item = Symbol<'gc>>,
    ) -> Self {
        let count = names.len();
        assert!(self.is_empty() && !self.has_names_in_map && count <= Shape::MAX_PROPERTIES);
        let (table, mut special_names) = (
            cx.unobserved(|| Entries::with_room(cx, count)).unwrap_or_else(|error| error.abort()),
            self.special_names,
        );
        for name in names {
            special_names = special_names.and(SpecialNames::of(name.bytes()));
            with_name(cx, Some(table), name);
        }
        assert!(table.extent() == count, "two properties have one name");
        let (names, count) = (Some(table), count as u32);
        Gc::tenured(
            cx,
            Shape { count, special_names, names, watch: Some(watch), ..self.successor() },
        )
    }

    fn successor(self) -> Shape<'gc> {
        // A watched object never comes back to a shape, so there is no point in keeping the chain.
        let parent = (!self.is_watched()).then_some(self);
        self.is_abandoned.set(self.is_watched());
        Shape { parent, is_abandoned: Cell::new(false), transitions: Owned::default(), ..*self }
    }

    fn lead_to(self, cx: Cx<'gc>, key: usize, successor: Shape<'gc>) -> Self {
        let successor = Gc::tenured(cx, successor);
        if !self.is_watched() {
            self.borrow_mut(cx, &self.transitions).insert(key, successor);
        }
        successor
    }
}

// SAFETY: shapes are born old, so only marking needs the transitions, and it defers them.
unsafe impl Trace for Shape<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        self.watch.trace(tracer);
        self.class.trace(tracer);
        self.prototype.trace(tracer);
        self.names.trace(tracer);
        self.parent.trace(tracer);
        tracer.defer_weak();
    }
}

// SAFETY: dead successors are dropped. A live one keeps alive the name whose address is its key.
unsafe impl HoldsWeakly for Shape<'_> {
    fn clear_dead(&mut self, tracer: &mut Tracer, phase: Phase) {
        if phase == Phase::Final {
            self.transitions.get_mut().retain(|_, successor| !tracer.any_dead(successor));
        }
    }
}
