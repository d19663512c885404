//! Objects: named properties laid out by a shape, an array of elements, a map, and a prototype.
//!
//! A language decides which keys go where. Nil marks an absent entry in all three parts, and
//! storing it keeps the slot, so iteration can go on while entries are cleared.

mod elements;
mod entries;
mod map;
mod properties;
mod shape;
mod watch;
mod weakness;

use porcini_macros::{HeapType, Staged, staged};

pub use elements::{ElementKind, Elements};
pub use entries::Entries;
pub use map::Map;
pub use properties::{Slot, Transition, WritableSlot};
pub use shape::{Shape, SpecialNames};
pub use weakness::{Weakness, WeaknessRule};

use crate::gc::{RawObject, tail_initialize, tail_mut};
use crate::header::VariableSize;
use crate::{Cx, Field, Final, Gc, OutOfMemory, Tag, Trace, Tracer, Value};

/// A guest object. Its first properties follow it in memory.
#[derive(HeapType, Staged)]
#[heap(unsafe(tag = Tag::OBJECT, variable_size, holds_weakly))]
pub struct Object<'gc> {
    shape: Field<Gc<'gc, Shape<'gc>>>,
    prototype: Field<Option<Gc<'gc, Object<'gc>>>>,
    elements: Field<Gc<'gc, Elements>>,
    overflow: Field<Option<Gc<'gc, Overflow<'gc>>>>,
}

/// What few objects need: a map, and after it the properties that do not fit in line.
#[derive(HeapType, Staged)]
#[heap(unsafe(variable_size))]
struct Overflow<'gc> {
    capacity: usize,
    map: Field<Option<Gc<'gc, Entries>>>,
}

/// The objects that every heap starts with. All are old.
#[derive(Default, Staged)]
pub(crate) struct WellKnown {
    no_elements: Final<Option<RawObject>>,
    /// The shape without properties, for each inline capacity.
    empty_shapes: [Final<Option<RawObject>>; Shape::MAX_INLINE + 1],
}

impl WellKnown {
    pub fn initialize(&self, cx: Cx<'_>) {
        self.no_elements.set(Some(Elements::empty(cx).raw()));
    }

    pub fn trace(&self, tracer: &mut Tracer) {
        self.empty_shapes
            .iter()
            .chain([&self.no_elements])
            .for_each(|object| object.get().trace(tracer));
    }
}

#[staged]
impl<'gc> Object<'gc> {
    /// An object whose first properties have these values, and whose others are nil. The shape
    /// and the number of values must be constants to the compiler.
    ///
    /// # Panics
    /// If the shape's properties do not all fit in line, or there are more values than properties.
    pub fn with_values(
        cx: Cx<'gc>,
        shape: Gc<'gc, Shape<'gc>>,
        values: &[Value<'gc>],
    ) -> Gc<'gc, Self> {
        let capacity = shape.inline_capacity();
        assert!(values.len() <= shape.len() && shape.len() <= capacity && !shape.is_watched());
        let object = Object {
            shape: Field::new(shape),
            prototype: Field::new(shape.prototype),
            elements: Field::new(Elements::none(cx)),
            overflow: Field::new(None),
        };
        // SAFETY: the size is the shape's, and the slots that the shape uses are set.
        unsafe {
            let object = Gc::with_tail(cx, object, capacity * size_of::<Value>());
            #[explode]
            for index in 0..values.len() {
                tail_initialize(object, index, values[index]);
            }
            #[explode]
            for index in values.len()..shape.len() {
                tail_initialize(object, index, Value::NIL);
            }
            object
        }
    }

    /// An empty object with room in line for this many properties.
    #[boundary(pure)]
    pub fn new(cx: Cx<'gc>, inline_capacity: usize) -> Gc<'gc, Self> {
        Self::with_values(cx, Shape::empty(cx, inline_capacity), &[])
    }

    /// Which properties it has, and where.
    pub fn shape(&self) -> Gc<'gc, Shape<'gc>> {
        self.shape.get()
    }

    /// The object that it delegates to. That is no part of its shape.
    pub fn prototype(&self) -> Option<Gc<'gc, Object<'gc>>> {
        self.prototype.get()
    }

    /// Its array.
    pub fn elements(&self) -> Gc<'gc, Elements> {
        self.elements.get()
    }

    /// Its map, if it has ever had an entry.
    pub fn map(&self) -> Option<Gc<'gc, Entries>> {
        self.overflow.get()?.map.get()
    }
}

#[staged]
impl<'gc> Gc<'gc, Object<'gc>> {
    /// Changes the object that it delegates to.
    pub fn set_prototype(self, cx: Cx<'gc>, prototype: Option<Self>) {
        if self.shape().is_watched() {
            self.prototype_will_change(cx);
        }
        self.set(cx, &self.prototype, prototype);
    }
}

impl<'gc> Gc<'gc, Object<'gc>> {
    /// Stores under a key in the map, which compares strings by contents and all else by identity.
    pub fn map_insert(self, cx: Cx<'gc>, key: Value<'gc>, value: Value<'gc>) {
        self.try_map_insert(cx, key, value).unwrap_or_else(|error| error.abort());
    }

    /// The same, for a map that the guest can make as large as it likes.
    #[inline(always)]
    pub fn try_map_insert(
        self,
        cx: Cx<'gc>,
        key: Value<'gc>,
        value: Value<'gc>,
    ) -> Result<(), OutOfMemory> {
        if key.tag() == Tag::STRING && !value.is_nil() && !self.shape().has_names_in_map() {
            self.admit_names_to_map(cx);
        }
        if let Some(grown) = Entries::insert(cx, self.map(), key, value)? {
            self.set_map(cx, grown);
        }
        Ok(())
    }

    #[inline(never)]
    fn admit_names_to_map(self, cx: Cx<'gc>) {
        self.names_will_move_to_map(cx);
        self.set(cx, &self.shape, self.shape().with_names_in_map(cx));
    }

    #[inline(never)]
    fn set_map(self, cx: Cx<'gc>, map: Gc<'gc, Entries>) {
        let overflow = self.overflow_with_room(cx, 0);
        overflow.set(cx, &overflow.map, Some(map));
    }

    fn overflow_with_room(self, cx: Cx<'gc>, slots: usize) -> Gc<'gc, Overflow<'gc>> {
        let old = self.overflow.get();
        if let Some(old) = old.filter(|old| old.capacity >= slots) {
            return old;
        }
        let capacity =
            if slots == 0 { 0 } else { slots.next_power_of_two().max(Overflow::FIRST_CAPACITY) };
        let header = Overflow { capacity, map: Field::new(self.map()) };
        // SAFETY: every slot is set, from within the old capacity or to nil.
        let grown = unsafe {
            let grown = Gc::with_tail(cx, header, capacity * size_of::<Value>());
            for index in 0..capacity {
                let kept = old.filter(|old| index < old.capacity);
                tail_initialize(
                    grown,
                    index,
                    kept.map_or(Value::NIL, |old| *crate::gc::tail(old, index)),
                );
            }
            grown
        };
        self.set(cx, &self.overflow, Some(grown));
        grown
    }
}

impl<'gc> Object<'gc> {
    fn inline_slots(&mut self) -> &mut [Value<'gc>] {
        let shape = self.shape.get();
        // SAFETY: the slots that the shape uses are initialized.
        unsafe { tail_mut(self, shape.len().min(shape.inline_capacity())) }
    }
}

impl<'gc> Overflow<'gc> {
    const FIRST_CAPACITY: usize = 4;

    fn slots(&mut self) -> &mut [Value<'gc>] {
        // SAFETY: every slot is initialized.
        unsafe { tail_mut(self, self.capacity) }
    }
}

// SAFETY: every shape that an object takes has the same inline capacity, and shapes never move.
unsafe impl VariableSize for Object<'_> {
    fn tail_bytes(&self) -> usize {
        self.shape.get().inline_capacity() * size_of::<Value>()
    }
}

// SAFETY: it traces every field and used slot, or else defers them.
unsafe impl Trace for Object<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        self.prototype.trace(tracer);
        if !tracer.is_promoting() {
            self.shape.trace(tracer);
        }
        if !self.trace_if_weak(tracer) {
            self.elements.trace(tracer);
            self.overflow.trace(tracer);
            self.inline_slots().trace(tracer);
        }
    }
}

// SAFETY: it is the size that `overflow_with_room` allocates.
unsafe impl VariableSize for Overflow<'_> {
    fn tail_bytes(&self) -> usize {
        self.capacity * size_of::<Value>()
    }
}

// SAFETY: it traces the map and every slot.
unsafe impl Trace for Overflow<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        self.map.trace(tracer);
        self.slots().trace(tracer);
    }
}
