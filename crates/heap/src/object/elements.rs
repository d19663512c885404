//! The array part of an object.
//!
//! While all elements have one tag, only their payloads are stored, and compiled code that has
//! checked the kind knows the type of what it loads. Any other mix, holes included, takes whole
//! values. The kind of one `Elements` never changes: the object gets a new one.
//!
//! `extent` counts the positions in use. `length` is a border within them: the element before it
//! is present, and the one at it is not.

use std::cell::Cell;
use std::ops::Range;

use porcini_graph::stage;
use porcini_macros::{HeapType, Staged, Trace, staged};

use super::Object;
use crate::collector::{CARD_ITEMS, Carded, Collector};
use crate::gc::{RawObject, tail, tail_mut};
use crate::header::{VariableSize, cell_bytes};
use crate::{Cx, Field, Gc, HeapType, IntoValue, OutOfMemory, Tag, Trace, Tracer, Value};

/// How an array stores its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Staged, Trace)]
#[repr(transparent)]
pub struct ElementKind(u8);

impl stage::Comparable for ElementKind {}

#[staged]
impl ElementKind {
    /// Whole values, nil among them.
    pub const MIXED: Self = Self(0);

    /// The densest kind that holds this value.
    pub fn of(value: Value<'_>) -> Self {
        if value.tag().is_single() { ElementKind(value.tag().bits() as u8) } else { Self::MIXED }
    }

    /// Whether an array of this kind can hold the value.
    pub fn accepts(self, value: Value<'_>) -> bool {
        self == Self::MIXED || value.tag() == Tag::from_byte(self.0)
    }

    fn element_bytes(self) -> usize {
        match Tag::from_byte(self.0) {
            Tag::NIL => size_of::<Value>(),
            Tag::BOOL => size_of::<u8>(),
            _ => size_of::<u64>(),
        }
    }

    /// The room for this many elements, in whole words.
    fn row_bytes(self, capacity: usize) -> usize {
        (capacity * self.element_bytes() + 7) & !7
    }
}

/// The elements of one object, counted from zero.
#[derive(HeapType, Staged)]
#[heap(unsafe(variable_size, carded))]
pub struct Elements {
    capacity: u32,
    extent: Cell<u32>,
    length: Cell<u32>,
    kind: ElementKind,
}

#[staged]
impl Elements {
    /// The most elements that an array holds.
    pub const MAX: usize = 1 << 31;
    /// The capacity that an array gets with its first element.
    pub const FIRST_CAPACITY: usize = 4;
    /// The largest capacity that [`start_elements`](Gc::start_elements) takes.
    pub const MAX_INITIAL: usize = 16;

    pub(super) fn none<'gc>(cx: Cx<'gc>) -> Gc<'gc, Self> {
        let Some(none) = cx.heap.well_known.no_elements.get() else { unreachable!() };
        // SAFETY: the heap made it with `empty`.
        unsafe { Gc::from_raw(none) }
    }

    /// How they are stored.
    pub fn kind(&self) -> ElementKind {
        self.kind
    }

    /// How many fit before the array must grow.
    pub fn capacity(&self) -> usize {
        self.capacity as usize
    }

    /// From here on, all positions are empty.
    pub fn extent(&self) -> usize {
        self.extent.get() as usize
    }

    /// The number of elements, if there are no holes. Otherwise some position that is empty and
    /// follows an element, or is the first.
    pub fn length(&self) -> usize {
        self.length.get() as usize
    }

    /// The length, and proof for the compiler that a loop up to it needs no bounds checks.
    pub fn checked_length(&self) -> usize {
        assert!(self.length() <= self.extent());
        self.length()
    }
}

impl Elements {
    pub(super) fn empty(cx: Cx<'_>) -> Gc<'_, Self> {
        Gc::tenured(
            cx,
            Self {
                capacity: 0,
                extent: Cell::new(0),
                length: Cell::new(0),
                kind: ElementKind::MIXED,
            },
        )
    }

    /// For how many items a large one needs cards.
    fn cardable(&self) -> usize {
        let has_references =
            self.kind == ElementKind::MIXED || Tag::from_byte(self.kind.0).is_reference();
        if has_references { self.capacity() } else { 0 }
    }

    fn allocate(
        cx: Cx<'_>,
        kind: ElementKind,
        capacity: usize,
    ) -> Result<Gc<'_, Self>, OutOfMemory> {
        if capacity > Self::MAX {
            return Err(OutOfMemory);
        }
        let this =
            Self { capacity: capacity as u32, extent: Cell::new(0), length: Cell::new(0), kind };
        cx.has_room(this.tail_bytes())?;
        // SAFETY: with no extent, the tail needs no initialization.
        unsafe {
            let bytes = cell_bytes(size_of::<Self>() + this.tail_bytes());
            let object = cx.allocate_items(bytes, Self::info().header(), this.cardable())?;
            object.pointer::<Self>().write(this);
            Ok(Gc::from_raw(object))
        }
    }
}

/// Each method takes the kind, so that a site can supply it as a constant.
#[staged]
impl<'gc> Gc<'gc, Elements> {
    /// The element at an index, or nil.
    ///
    /// # Panics
    /// If the array is of another kind.
    pub fn get(self, kind: ElementKind, index: usize) -> Value<'gc> {
        assert!(self.kind == kind);
        if index >= self.extent() {
            return Value::NIL;
        }
        // SAFETY: the index is in use, and the kind says what is stored there.
        unsafe {
            if kind == ElementKind::MIXED {
                return tail::<Elements, Cell<Value>>(self, index).get();
            }
            match Tag::from_byte(kind.0) {
                Tag::BOOL => {
                    Value::from_bool_payload(tail::<Elements, Cell<u8>>(self, index).get() as i64)
                }
                Tag::INT => Value::int(tail::<Elements, Cell<i64>>(self, index).get()),
                Tag::FLOAT => Value::float(tail::<Elements, Cell<f64>>(self, index).get()),
                tag => {
                    Value::from_object(tag, tail::<Elements, Cell<RawObject>>(self, index).get())
                }
            }
        }
    }

    /// # Safety
    /// The kind must be the array's and accept the value, and the index be within the capacity.
    unsafe fn write(self, cx: Cx<'gc>, kind: ElementKind, index: usize, value: Value<'gc>) {
        // SAFETY: the caller's contract.
        unsafe {
            if kind == ElementKind::MIXED {
                tail::<Elements, Field<Value>>(self, index).set_without_barrier(value);
            } else if Tag::from_byte(kind.0).is_reference() {
                tail::<Elements, Cell<RawObject>>(self, index).set(value.object_payload());
            } else if Tag::from_byte(kind.0) == Tag::BOOL {
                tail::<Elements, Cell<u8>>(self, index).set(value.int_payload() as u8);
            } else if Tag::from_byte(kind.0) == Tag::FLOAT {
                tail::<Elements, Cell<f64>>(self, index).set(value.float_payload());
            } else {
                tail::<Elements, Cell<i64>>(self, index).set(value.int_payload());
            }
            cx.item_barrier(self.raw(), value, index);
        }
    }

    /// Whether [`overwrite`](Self::overwrite) can do this store: it changes no size and no kind.
    pub fn can_overwrite(self, kind: ElementKind, index: usize, value: Value<'gc>) -> bool {
        self.kind == kind
            && index < self.extent()
            && kind.accepts(value)
            && (kind != ElementKind::MIXED
                || if value.is_nil() { index + 1 != self.length() } else { index != self.length() })
    }

    /// Stores at a position that is in use.
    ///
    /// # Panics
    /// Unless [`can_overwrite`](Self::can_overwrite).
    pub fn overwrite(self, cx: Cx<'gc>, kind: ElementKind, index: usize, value: Value<'gc>) {
        assert!(self.can_overwrite(kind, index, value));
        // SAFETY: just checked.
        unsafe { self.write(cx, kind, index, value) }
    }

    /// Whether [`append`](Self::append) can do this store: it is the next, and there is room.
    pub fn can_append(self, kind: ElementKind, index: usize, value: Value<'gc>) -> bool {
        self.kind == kind
            && index == self.extent()
            && index < self.capacity()
            && kind.accepts(value)
            && (kind != ElementKind::MIXED || !value.is_nil() && index == self.length())
    }

    /// Stores just past the end.
    ///
    /// # Panics
    /// Unless [`can_append`](Self::can_append).
    pub fn append(self, cx: Cx<'gc>, kind: ElementKind, index: usize, value: Value<'gc>) {
        assert!(self.can_append(kind, index, value));
        // SAFETY: just checked.
        unsafe { self.write(cx, kind, index, value) };
        self.extent.set((index + 1) as u32);
        self.length.set((index + 1) as u32);
    }

    /// Whether [`pop`](Self::pop) can remove the last element: there is one, and no hole can be.
    pub fn can_pop(self, kind: ElementKind) -> bool {
        self.kind == kind
            && self.extent() != 0
            && (kind != ElementKind::MIXED
                || self.length() == self.extent()
                    && (self.extent() == 1 || !self.get(kind, self.extent() - 2).is_nil()))
    }

    /// Removes the last element, and gives it.
    ///
    /// # Panics
    /// Unless [`can_pop`](Self::can_pop).
    pub fn pop(self, kind: ElementKind) -> Value<'gc> {
        assert!(self.can_pop(kind));
        let last = self.extent() - 1;
        let value = self.get(kind, last);
        self.extent.set(last as u32);
        self.length.set(last as u32);
        value
    }
}

#[staged]
impl<'gc> Gc<'gc, Object<'gc>> {
    /// Gives an object that has never had an array an empty one, with room for `capacity` elements.
    /// With a constant kind and capacity, it need not be allocated.
    ///
    /// # Panics
    /// If it has an array, or the capacity is more than [`Elements::MAX_INITIAL`].
    pub fn start_elements(
        self,
        cx: Cx<'gc>,
        kind: ElementKind,
        capacity: usize,
    ) -> Gc<'gc, Elements> {
        assert!(self.elements().capacity == 0 && capacity <= Elements::MAX_INITIAL);
        let empty = Elements {
            capacity: capacity as u32,
            extent: Cell::new(0),
            length: Cell::new(0),
            kind,
        };
        // SAFETY: with no extent, the tail needs no initialization.
        let elements = unsafe { Gc::with_tail(cx, empty, kind.row_bytes(capacity)) };
        self.set(cx, &self.elements, elements);
        elements
    }
}

impl<'gc> Gc<'gc, Elements> {
    /// The element at an index, or nil.
    #[inline]
    pub fn at(self, index: usize) -> Value<'gc> {
        self.get(self.kind, index)
    }

    /// Copies a run of elements to another index. False, with nothing done, unless both runs lie
    /// within the length and the first has no hole.
    pub fn copy_within(self, cx: Cx<'gc>, from: Range<usize>, to: usize) -> bool {
        let fits = |start: usize| start.saturating_add(from.len()) <= self.length();
        let has_hole = || from.clone().any(|index| self.get(ElementKind::MIXED, index).is_nil());
        if !fits(from.start) || !fits(to) || self.kind == ElementKind::MIXED && has_hole() {
            return false;
        }
        // SAFETY: both runs are in use, and a barrier follows for each card that has changed.
        unsafe {
            let (first, width) =
                (self.raw().pointer::<Elements>().add(1), self.kind.element_bytes());
            let at = |index: usize| first.cast::<u8>().add(index * width);
            at(to).copy_from(at(from.start), from.len() * width);
            if self.cardable() > 0 {
                let changed = to..to + from.len();
                for index in changed.clone().step_by(CARD_ITEMS).chain(changed.last()) {
                    cx.item_barrier(self.raw(), self.into_value(), index);
                }
            }
        }
        true
    }

    /// Moves the length to a border, starting from a position, and drops the empty positions at
    /// the end.
    pub(super) fn settle(self, mut length: usize) {
        while !self.at(length).is_nil() {
            length += 1;
        }
        while length > 0 && self.at(length - 1).is_nil() {
            length -= 1;
        }
        self.length.set(length as u32);
        while self.extent() > length && self.at(self.extent() - 1).is_nil() {
            self.extent.update(|extent| extent - 1);
        }
    }
}

impl<'gc> Gc<'gc, Object<'gc>> {
    /// Stores any value at any index, growing the array or changing its kind as needed. The
    /// caller keeps it from becoming too sparse.
    pub fn set_element(
        self,
        cx: Cx<'gc>,
        index: usize,
        value: Value<'gc>,
    ) -> Result<(), OutOfMemory> {
        let mut elements = self.elements();
        let extent = elements.extent();
        let end = index.saturating_add(1);
        if value.is_nil() && end >= extent {
            elements.extent.set(extent.min(index) as u32);
            elements.settle(elements.length().min(elements.extent()));
            return Ok(());
        }
        let kind = match (index > extent, extent) {
            (false, 0) => ElementKind::of(value),
            (false, _) if elements.kind.accepts(value) => elements.kind,
            _ => ElementKind::MIXED,
        };
        if index >= elements.capacity() {
            let doubled = (2 * elements.capacity()).clamp(Elements::FIRST_CAPACITY, Elements::MAX);
            elements = self.reallocate(cx, kind, end.max(doubled))?;
        } else if kind != elements.kind && elements.kind != ElementKind::MIXED {
            elements = self.reallocate(cx, ElementKind::MIXED, elements.capacity())?;
        }
        // SAFETY: there is room, and the kind accepts the value; it is mixed if there is a gap.
        unsafe {
            (extent..index).for_each(|gap| elements.write(cx, elements.kind, gap, Value::NIL));
            elements.write(cx, elements.kind, index, value);
        }
        elements.extent.set(extent.max(end) as u32);
        elements.settle(elements.length());
        Ok(())
    }

    /// Stores a run of values from an index on. If the last is not nil, the length includes it.
    pub fn set_elements(
        self,
        cx: Cx<'gc>,
        start: usize,
        values: &[Value<'gc>],
    ) -> Result<(), OutOfMemory> {
        let Some(&first) = values.first() else { return Ok(()) };
        let (mut elements, end) = (self.elements(), start.saturating_add(values.len()));
        let extent = elements.extent();
        let present = if extent == 0 { ElementKind::of(first) } else { elements.kind };
        let uniform = start <= extent && values.iter().all(|&value| present.accepts(value));
        let kind = if uniform { present } else { ElementKind::MIXED };
        if end > elements.capacity() || kind != elements.kind {
            let capacity =
                if end > elements.capacity() { end.max(2 * extent) } else { elements.capacity() };
            elements = self.reallocate(cx, kind, capacity)?;
        }
        // SAFETY: as in `set_element`.
        unsafe {
            (extent..start).for_each(|gap| elements.write(cx, kind, gap, Value::NIL));
            (start..)
                .zip(values)
                .for_each(|(index, &value)| elements.write(cx, kind, index, value));
        }
        elements.extent.set(extent.max(end) as u32);
        elements.settle(end);
        Ok(())
    }

    /// Moves the length of an array with holes to the border that is at or next to a position.
    pub fn choose_length(self, position: usize) {
        self.elements().settle(position.min(self.elements().extent()));
    }

    /// Makes room for at least this many elements, of any kind.
    pub fn reserve_elements(self, cx: Cx<'gc>, capacity: usize) -> Result<(), OutOfMemory> {
        self.reallocate(cx, ElementKind::MIXED, capacity.max(self.elements().capacity())).map(drop)
    }

    /// Drops the array, with all its elements.
    pub fn clear_elements(self, cx: Cx<'gc>) {
        self.set(cx, &self.elements, Elements::none(cx));
    }

    /// The kind must accept every present element.
    fn reallocate(
        self,
        cx: Cx<'gc>,
        kind: ElementKind,
        capacity: usize,
    ) -> Result<Gc<'gc, Elements>, OutOfMemory> {
        let (old, new) = (self.elements(), Elements::allocate(cx, kind, capacity)?);
        // SAFETY: the new array has room. It is new, so only its cards need to know of the copy.
        unsafe {
            if kind == old.kind {
                let start = |elements: Gc<Elements>| {
                    elements.raw().pointer::<Elements>().add(1).cast::<u8>()
                };
                start(new)
                    .copy_from_nonoverlapping(start(old), old.extent() * kind.element_bytes());
            } else {
                (0..old.extent()).for_each(|index| new.write(cx, kind, index, old.at(index)));
            }
        }
        new.extent.set(old.extent.get());
        new.length.set(old.length.get());
        if kind == old.kind {
            new.raw().inherit_cards(old.raw());
        }
        self.set(cx, &self.elements, new);
        Ok(new)
    }
}

impl<'gc> Gc<'gc, Elements> {
    /// During marking, a mixed copy of an array of bare references.
    pub(super) fn widened(self, tracer: &mut Tracer) -> Option<Self> {
        if !Tag::from_byte(self.kind.0).is_reference() {
            return None;
        }
        let copy = Elements {
            extent: self.extent.clone(),
            length: self.length.clone(),
            kind: ElementKind::MIXED,
            ..*self
        };
        let bytes = cell_bytes(size_of::<Elements>() + copy.tail_bytes());
        let items = if bytes > Collector::MAX_YOUNG_BYTES { copy.cardable() } else { 0 };
        let (header, cards) = (Elements::info().header(), items.div_ceil(CARD_ITEMS));
        let object = tracer.allocate_while_marking(bytes, header, cards)?;
        // SAFETY: the object was sized for the copy, and its positions in use are set.
        unsafe {
            object.pointer::<Elements>().write(copy);
            let copy = Gc::from_raw(object);
            (0..self.extent())
                .for_each(|index| crate::gc::tail_initialize(copy, index, self.at(index)));
            Some(copy)
        }
    }
}

impl Elements {
    /// The positions in use, if the array is mixed.
    pub(super) fn mixed_values<'gc>(&mut self) -> &mut [Value<'gc>] {
        let count = if self.kind == ElementKind::MIXED { self.extent() } else { 0 };
        // SAFETY: the positions in use hold values.
        unsafe { tail_mut(self, count) }
    }
}

// SAFETY: it is the size that each constructor allocates.
unsafe impl VariableSize for Elements {
    fn tail_bytes(&self) -> usize {
        self.kind.row_bytes(self.capacity())
    }
}

// SAFETY: it traces the positions in use, as the kind says.
unsafe impl Carded for Elements {
    fn items(&self) -> usize {
        self.extent()
    }

    #[inline]
    fn trace_items(&mut self, items: Range<usize>, tracer: &mut Tracer) {
        if self.kind == ElementKind::MIXED {
            self.mixed_values()[items].trace(tracer);
        } else if Tag::from_byte(self.kind.0).is_reference() {
            // SAFETY: the positions in use hold objects.
            let objects = unsafe { tail_mut::<_, RawObject>(self, self.extent()) };
            objects[items].trace(tracer);
        }
    }
}

// SAFETY: as above.
unsafe impl Trace for Elements {
    fn trace(&mut self, tracer: &mut Tracer) {
        self.trace_items(0..self.extent(), tracer);
    }
}
