//! What a site can check in a few instructions, to know how a value is laid out.

use porcini_macros::{Staged, Trace, staged};

use crate::gc::RawObject;
use crate::{Gc, Object, Shape, Tag, Value};

/// A value's tag, with its heap type or its shape.
#[derive(Clone, Copy, Staged, Trace)]
pub struct Layout<'gc> {
    tag: Tag,
    heap_type: i32,
    shape: Option<Gc<'gc, Shape<'gc>>>,
    /// The first word of a heap type that starts with its class.
    class: Option<RawObject>,
}

/// What stays the same through a value's life: its type and, for an object, that of its class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeKey([(u64, i32); 2]);

#[staged]
fn heap_type<'gc>(value: Value<'gc>) -> i32 {
    // SAFETY: the tag is a reference's.
    if value.tag() == Tag::CUSTOM { unsafe { value.object_payload() }.type_id() } else { 0 }
}

/// # Safety
/// The object must start with a reference.
#[staged]
unsafe fn first_word(object: RawObject) -> RawObject {
    // SAFETY: the caller's contract.
    unsafe { *Gc::<'static, RawObject>::from_raw(object) }
}

impl<'gc> Layout<'gc> {
    /// That of a value.
    pub fn of(value: Value<'gc>) -> Self {
        let shape = value.cast::<Gc<Object>>().map(|object| object.shape());
        let classed = value.reference().filter(|object| object.info().has_class);
        // SAFETY: the type has promised it.
        let class = classed.map(|object| unsafe { first_word(object) });
        Self { tag: value.tag(), heap_type: heap_type(value), shape, class }
    }

    /// The type of the values that have it.
    pub fn type_key(self) -> TypeKey {
        let class = self.shape.map_or(Value::NIL, |shape| shape.class());
        TypeKey([(self.tag.bits(), self.heap_type), (class.tag().bits(), heap_type(class))])
    }

    /// Whether no value will have it again.
    pub fn is_abandoned(self) -> bool {
        self.shape.is_some_and(|shape| shape.is_abandoned())
    }
}

#[staged]
impl<'gc> Layout<'gc> {
    /// Whether a value has it.
    pub fn fits(self, value: Value<'gc>) -> bool {
        match self.shape {
            Some(shape) => {
                matches!(value.cast::<Gc<'gc, Object<'gc>>>(), Some(object) if object.shape() == shape)
            }
            None if value.tag() != self.tag || heap_type(value) != self.heap_type => false,
            None => match self.class {
                Some(class) => {
                    // SAFETY: the value has the heap type that the class was taken from.
                    let found = unsafe { first_word(value.object_payload()) };
                    found == class
                }
                None => true,
            },
        }
    }
}
