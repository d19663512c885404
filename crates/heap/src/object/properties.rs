//! Reading, writing and adding named properties.
//!
//! A slot remembers the shape that it was found in, so using it on another object is caught. After
//! a guard on that shape, the check costs nothing.

use porcini_macros::{Staged, Trace, staged};

use super::{Object, Overflow, Shape};
use crate::gc::{RawObject, tail, tail_initialize};
use crate::{Cx, Field, Gc, Str, Symbol, Value};

/// Where the objects of one shape keep a property.
#[derive(Clone, Copy, Staged, Trace)]
pub struct Slot<'gc> {
    shape: Gc<'gc, Shape<'gc>>,
    /// An index in line or, if negative, the complement of an index in the overflow.
    place: isize,
}

/// A slot that no compiled code takes for a constant.
#[derive(Clone, Copy, Staged, Trace)]
pub struct WritableSlot<'gc>(pub(super) Slot<'gc>);

/// How the objects of one shape gain a property.
#[derive(Clone, Copy, Staged, Trace)]
pub struct Transition<'gc> {
    from: Gc<'gc, Shape<'gc>>,
    to: Slot<'gc>,
}

impl<'gc> Gc<'gc, Shape<'gc>> {
    #[inline]
    pub(super) fn slot_at(self, position: usize) -> Slot<'gc> {
        let place = position.checked_sub(self.inline_capacity()).map_or(position, |beyond| !beyond);
        Slot { shape: self, place: place as isize }
    }

    /// Where a property is, unless a store to it may have to invalidate something.
    pub fn writable_slot(self, name: Symbol<'gc>) -> Option<WritableSlot<'gc>> {
        self.slot(name)
            .filter(|_| self.watch.is_none_or(|watch| watch.is_volatile(name)))
            .map(WritableSlot)
    }

    /// How to add a property, unless that may have to invalidate something or cannot be done.
    pub fn transition(self, cx: Cx<'gc>, name: Symbol<'gc>) -> Option<Transition<'gc>> {
        if self.is_watched() { None } else { self.any_transition(cx, name) }
    }

    fn any_transition(self, cx: Cx<'gc>, name: Symbol<'gc>) -> Option<Transition<'gc>> {
        Some(Transition { from: self, to: self.with_property(cx, name)?.slot_at(self.len()) })
    }
}

#[staged]
impl<'gc> Gc<'gc, Shape<'gc>> {
    /// Where a property is. For a constant shape and name, so is the slot.
    #[boundary(fold)]
    #[inline]
    pub fn slot(self, name: Symbol<'gc>) -> Option<Slot<'gc>> {
        self.position(name).map(|position| self.slot_at(position))
    }
}

#[staged]
impl<'gc> Slot<'gc> {
    /// Whether an object has the shape that this is a slot of.
    pub fn fits(self, object: Gc<'gc, Object<'gc>>) -> bool {
        object.shape() == self.shape
    }

    /// The shape that this is a slot of.
    pub fn shape(self) -> Gc<'gc, Shape<'gc>> {
        self.shape
    }

    /// The object that holds the slot, and the slot itself.
    fn locate(self, object: Gc<'gc, Object<'gc>>) -> (RawObject, &'gc Field<Value<'gc>>) {
        assert!(self.fits(object), "the slot belongs to another shape");
        // SAFETY: an object has room for every property of its shape.
        unsafe {
            if self.place >= 0 {
                return (object.raw(), tail(object, self.place as usize));
            }
            let Some(overflow) = object.overflow.get() else { unreachable!() };
            (overflow.raw(), tail(overflow, !self.place as usize))
        }
    }
}

#[staged]
impl<'gc> WritableSlot<'gc> {
    /// The same slot, for reading.
    pub fn slot(self) -> Slot<'gc> {
        self.0
    }
}

#[staged]
impl<'gc> Transition<'gc> {
    /// Whether an object has the shape that this starts from.
    pub fn fits(self, object: Gc<'gc, Object<'gc>>) -> bool {
        object.shape() == self.from
    }
}

#[staged]
impl<'gc> Gc<'gc, Object<'gc>> {
    /// The value in a slot.
    ///
    /// # Panics
    /// If the slot does not fit the object.
    pub fn load(self, slot: Slot<'gc>) -> Value<'gc> {
        slot.locate(self).1.get()
    }

    /// Changes the value in a slot.
    ///
    /// # Panics
    /// If the slot does not fit the object.
    pub fn store(self, cx: Cx<'gc>, slot: WritableSlot<'gc>, value: Value<'gc>) {
        let (holder, field) = slot.0.locate(self);
        field.set_without_barrier(value);
        cx.barrier(holder, value);
    }

    /// Adds a property.
    ///
    /// # Panics
    /// If the transition does not fit the object.
    pub fn add(self, cx: Cx<'gc>, transition: Transition<'gc>, value: Value<'gc>) {
        assert!(transition.fits(self), "the transition starts from another shape");
        if transition.to.place < 0 {
            let index = !transition.to.place as usize;
            match self.overflow.get() {
                Some(overflow) if index < overflow.capacity => {}
                // Any later property finds the room that the first one has made.
                present if index == 0 => self.start_overflow(cx, present),
                _ if index & (index - 1) != 0 || index < Overflow::FIRST_CAPACITY => unreachable!(),
                _ => self.grow_overflow(cx, index + 1),
            }
        }
        self.set(cx, &self.shape, transition.to.shape);
        self.store(cx, WritableSlot(transition.to), value);
    }

    fn start_overflow(self, cx: Cx<'gc>, present: Option<Gc<'gc, Overflow<'gc>>>) {
        let map = if let Some(present) = present { present.map.get() } else { None };
        let header = Overflow { capacity: Overflow::FIRST_CAPACITY, map: Field::new(map) };
        // SAFETY: every slot is set.
        unsafe {
            let overflow = Gc::with_tail(cx, header, Overflow::FIRST_CAPACITY * size_of::<Value>());
            #[explode]
            for index in 0..Overflow::FIRST_CAPACITY {
                tail_initialize(overflow, index, Value::NIL);
            }
            self.set(cx, &self.overflow, Some(overflow));
        }
    }

    #[boundary]
    fn grow_overflow(self, cx: Cx<'gc>, slots: usize) {
        self.overflow_with_room(cx, slots);
    }
}

impl<'gc> Gc<'gc, Object<'gc>> {
    /// The value of a property, without a cache. `None` if the shape lacks it.
    #[inline]
    pub fn property(self, name: Symbol<'gc>) -> Option<Value<'gc>> {
        self.shape().slot(name).map(|slot| self.load(slot))
    }

    /// The name of the property that a string spells, which need not be a symbol.
    #[inline]
    pub fn property_name(self, cx: Cx<'gc>, text: Gc<'gc, Str>) -> Option<Symbol<'gc>> {
        self.shape().name(self.shape().position_of_text(cx, text)?)
    }

    /// As [`property`](Self::property), for any string.
    #[inline(always)]
    pub fn property_by_text(self, cx: Cx<'gc>, text: Gc<'gc, Str>) -> Option<Value<'gc>> {
        let shape = self.shape();
        Some(self.load(shape.slot_at(shape.position_of_text(cx, text)?)))
    }

    /// The name and the value of the property at a position.
    #[inline]
    pub fn property_at(self, position: usize) -> Option<(Symbol<'gc>, Value<'gc>)> {
        let shape = self.shape();
        Some((shape.name(position)?, self.load(shape.slot_at(position))))
    }

    /// Changes a property, without a cache. False if the shape lacks it.
    pub fn replace_property(self, cx: Cx<'gc>, name: Symbol<'gc>, value: Value<'gc>) -> bool {
        let Some(slot) = self.shape().slot(name) else { return false };
        self.property_will_change(cx, name, true);
        self.store(cx, WritableSlot(slot), value);
        true
    }

    /// Adds a property, without a cache. False if the name is taken, or the shape takes no more.
    pub fn add_property(self, cx: Cx<'gc>, name: Symbol<'gc>, value: Value<'gc>) -> bool {
        let Some(transition) = self.shape().any_transition(cx, name) else { return false };
        self.property_will_change(cx, name, false);
        self.add(cx, transition, value);
        true
    }
}
