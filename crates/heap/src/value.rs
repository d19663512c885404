//! Guest values: a tag and a 64-bit payload.

use std::fmt;
use std::marker::PhantomData;

use porcini_graph::stage::{self, Leaves, Op, Pointer, Stage, Type, Width, emit};
use porcini_graph::tag;
use porcini_macros::{Staged, staged};

use crate::gc::{Brand, RawObject};
use crate::{Gc, HeapType, Object, Str};

/// The kind of a value. Heap types that authors define share [`Tag::CUSTOM`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Staged)]
#[repr(transparent)]
pub struct Tag(u64);

impl stage::Comparable for Tag {}

#[staged]
impl Tag {
    /// The absent value.
    pub const NIL: Tag = Tag(tag::NIL);
    /// A boolean.
    pub const BOOL: Tag = Tag(1);
    /// A 64-bit integer.
    pub const INT: Tag = Tag(2);
    /// A 64-bit float.
    pub const FLOAT: Tag = Tag(tag::FLOAT);
    /// A [`Str`].
    pub const STRING: Tag = Tag(tag::REFERENCE_BIT);
    /// An [`Object`].
    pub const OBJECT: Tag = Tag(tag::REFERENCE_BIT | 1);
    /// A function of the runtime.
    pub const FUNCTION: Tag = Tag(tag::REFERENCE_BIT | 2);
    /// A [`Capture`](crate::Capture).
    pub const CAPTURE: Tag = Tag(tag::REFERENCE_BIT | 3);
    /// Any other heap type.
    pub const CUSTOM: Tag = Tag(tag::REFERENCE_BIT | 15);
    /// [`Values`](crate::Values) that hold nothing. From here up, a tag is not one guest value.
    pub const NO_VALUES: Tag = Tag(0x20);
    /// What a compiled function returns in place of a result when it fails.
    #[doc(hidden)]
    pub const THROWN: Tag = Tag(0x21);
    /// [`Values`](crate::Values) that hold two or more.
    pub const MANY_VALUES: Tag = Tag(0x20 | tag::REFERENCE_BIT);

    /// The number that compiled code compares.
    pub fn bits(self) -> u64 {
        self.0
    }

    /// Whether the payload is a heap object.
    pub fn is_reference(self) -> bool {
        self.0 & tag::REFERENCE_BIT != 0
    }

    /// Whether the value stands for one guest value, not for several or none.
    pub fn is_single(self) -> bool {
        self.0 < Tag::NO_VALUES.0
    }

    pub(crate) fn from_byte(byte: u8) -> Tag {
        Tag(byte as u64)
    }
}

/// A tag, as a type with numbers to spare. So an `Option` or a `Result` of a value is no larger than
/// the value, and travels in registers.
#[derive(Clone, Copy)]
#[repr(u64)]
#[expect(dead_code, reason = "they are made from tags")]
enum StoredTag {
    Nil = Tag::NIL.0,
    Bool = Tag::BOOL.0,
    Int = Tag::INT.0,
    Float = Tag::FLOAT.0,
    String = Tag::STRING.0,
    Object = Tag::OBJECT.0,
    Function = Tag::FUNCTION.0,
    Capture = Tag::CAPTURE.0,
    Custom = Tag::CUSTOM.0,
    NoValues = Tag::NO_VALUES.0,
    Thrown = Tag::THROWN.0,
    ManyValues = Tag::MANY_VALUES.0,
}

/// Any guest value.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Value<'gc> {
    tag: StoredTag,
    pub(crate) payload: u64,
    brand: Brand<'gc>,
}

/// A value, taken apart for `match`.
#[derive(Clone, Copy, Staged)]
#[expect(missing_docs, reason = "the variants are their types")]
pub enum View<'gc> {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Gc<'gc, Str>),
    Object(Gc<'gc, Object<'gc>>),
    /// A function, or a type that [`Value::cast`] can find.
    Other,
}

fn boxed(tag: Tag, payload: Leaves) -> Leaves {
    emit(Op::Box, Type::Value, &[stage::constant(Type::Int, tag.0), payload.node(0)]).into()
}

fn payload(ty: Type, value: Leaves) -> Leaves {
    emit(Op::Payload, ty, &value.nodes()).into()
}

impl<'gc> Value<'gc> {
    /// The absent value.
    pub const NIL: Self = Self::immediate(Tag::NIL, 0);

    #[inline(always)]
    pub(crate) const fn immediate(tag: Tag, payload: u64) -> Self {
        // SAFETY: every tag is one of its constants, each of which is a variant.
        let tag = unsafe { std::mem::transmute::<Tag, StoredTag>(tag) };
        Self { tag, payload, brand: PhantomData }
    }

    /// The value with these two words.
    ///
    /// # Safety
    /// They must be those of a live value of this heap, or a tag that is no reference.
    #[doc(hidden)]
    #[inline(always)]
    pub const unsafe fn from_words([tag, payload]: [u64; 2]) -> Self {
        Self::immediate(Tag(tag), payload)
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn to_words(self) -> [u64; 2] {
        [self.tag as u64, self.payload]
    }

    /// The name of its type in Rust, if it is in the heap.
    pub fn heap_type_name(self) -> Option<&'static str> {
        self.reference().map(|object| object.info().name)
    }

    /// A number that tells live heap objects apart, for display. Unlike an address, it lasts.
    #[inline]
    pub fn identity_hash(self, cx: crate::Cx<'gc>) -> Option<u32> {
        self.reference().map(|object| cx.identity_hash(object))
    }
}

#[staged]
impl<'gc> Value<'gc> {
    /// A boolean.
    #[primitive(|value| boxed(Tag::BOOL, value))]
    pub fn bool(value: bool) -> Self {
        Self::immediate(Tag::BOOL, value.into())
    }

    /// The payload must be 0 or 1.
    #[primitive(|value| boxed(Tag::BOOL, value))]
    pub(crate) fn from_bool_payload(payload: i64) -> Self {
        Self::immediate(Tag::BOOL, payload as u64)
    }

    /// An integer.
    #[primitive(|value| boxed(Tag::INT, value))]
    pub fn int(value: i64) -> Self {
        Self::immediate(Tag::INT, value as u64)
    }

    /// A float.
    #[primitive(|value| boxed(Tag::FLOAT, value))]
    pub fn float(value: f64) -> Self {
        Self::immediate(Tag::FLOAT, value.to_bits())
    }

    /// The tag must be the object's.
    #[primitive(|parts| emit(Op::Box, Type::Value, &parts.nodes()).into())]
    pub(crate) fn from_object(tag: Tag, object: RawObject) -> Self {
        Self::immediate(tag, object.address() as u64)
    }

    /// What kind of value it is.
    #[primitive(|value| emit(Op::Tag, Type::Int, &value.nodes()).into())]
    pub fn tag(self) -> Tag {
        Tag(self.tag as u64)
    }

    #[primitive(|value| payload(Type::Int, value))]
    pub(crate) fn int_payload(self) -> i64 {
        self.payload as i64
    }

    #[primitive(|value| payload(Type::Float, value))]
    pub(crate) fn float_payload(self) -> f64 {
        f64::from_bits(self.payload)
    }

    /// # Safety
    /// The tag must be a reference's.
    #[primitive(|value| payload(Type::Ref, value))]
    pub(crate) unsafe fn object_payload(self) -> RawObject {
        // SAFETY: the caller's contract.
        unsafe { RawObject::at(self.payload as usize) }
    }

    #[primitive(|both| emit(Op::SamePayload, Type::Choice, &both.nodes()).into())]
    fn same_payload(self, other: Self) -> bool {
        self.payload == other.payload
    }

    /// Whether both are the same object, or scalars of one type with the same bits.
    pub fn is(self, other: Self) -> bool {
        self.tag() == other.tag() && self.same_payload(other)
    }

    /// Whether it is the absent value.
    pub fn is_nil(self) -> bool {
        self.tag() == Tag::NIL
    }

    /// Whether it is nil or `false`.
    pub fn is_nil_or_false(self) -> bool {
        self.tag().0 <= Tag::BOOL.0 && self.int_payload() == 0
    }

    /// The value as a `T`, if it is one.
    pub fn cast<T: FromValue<'gc>>(self) -> Option<T> {
        T::from_value(self)
    }

    /// The value, taken apart.
    pub fn view(self) -> View<'gc> {
        match self.tag() {
            Tag::NIL => View::Nil,
            Tag::BOOL => View::Bool(self.int_payload() != 0),
            Tag::INT => View::Int(self.int_payload()),
            Tag::FLOAT => View::Float(self.float_payload()),
            // SAFETY: the tag names the type.
            Tag::STRING => View::String(unsafe { Gc::from_raw(self.object_payload()) }),
            // SAFETY: the tag names the type.
            Tag::OBJECT => View::Object(unsafe { Gc::from_raw(self.object_payload()) }),
            _ => View::Other,
        }
    }

    pub(crate) fn reference(self) -> Option<RawObject> {
        // SAFETY: the tag is checked.
        if self.tag().is_reference() { Some(unsafe { self.object_payload() }) } else { None }
    }
}

/// A type that an operand can be checked for.
#[staged]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kind of guest value",
    note = "use `Value`, `bool`, `i64`, `f64`, `Symbol` or `Gc<T>`, or implement `FromValue` with #[staged]"
)]
pub trait FromValue<'gc>: Stage + Copy {
    /// The value, if it is of this type.
    fn from_value(value: Value<'gc>) -> Option<Self>;
}

/// A type that is a guest value.
#[staged]
pub trait IntoValue<'gc>: Stage + Copy {
    /// It, as a value.
    fn into_value(self) -> Value<'gc>;
}

#[staged]
impl<'gc> FromValue<'gc> for Value<'gc> {
    fn from_value(value: Value<'gc>) -> Option<Self> {
        Some(value)
    }
}

#[staged]
impl<'gc> IntoValue<'gc> for Value<'gc> {
    fn into_value(self) -> Value<'gc> {
        self
    }
}

macro_rules! scalar_values {
    ($($type:ident: $tag:ident, $make:ident, |$value:ident| $read:expr;)*) => {$(
        #[staged]
        impl<'gc> FromValue<'gc> for $type {
            fn from_value($value: Value<'gc>) -> Option<Self> {
                if $value.tag() == Tag::$tag { Some($read) } else { None }
            }
        }

        #[staged]
        impl<'gc> IntoValue<'gc> for $type {
            fn into_value(self) -> Value<'gc> {
                Value::$make(self)
            }
        }
    )*};
}

scalar_values! {
    bool: BOOL, bool, |value| value.int_payload() != 0;
    i64: INT, int, |value| value.int_payload();
    f64: FLOAT, float, |value| value.float_payload();
}

#[staged]
impl<'gc, T: HeapType<'gc>> FromValue<'gc> for Gc<'gc, T> {
    fn from_value(value: Value<'gc>) -> Option<Self> {
        if value.tag() != T::TAG {
            return None;
        }
        // SAFETY: the tag is a reference's, and it or the header names the type.
        unsafe {
            let object = value.object_payload();
            if T::TAG == Tag::CUSTOM && object.type_id() != porcini_graph::lifted!(T::info().id()) {
                return None;
            }
            Some(Gc::from_raw(object))
        }
    }
}

#[staged]
impl<'gc, T: HeapType<'gc>> IntoValue<'gc> for Gc<'gc, T> {
    fn into_value(self) -> Value<'gc> {
        Value::from_object(T::TAG, self.raw())
    }
}

// SAFETY: one leaf of two words, as in memory.
unsafe impl Stage for Value<'_> {
    const LEAVES: usize = 1;
    const WORDS: usize = 2;

    fn types(types: &mut Vec<Type>) {
        types.push(Type::Value);
    }

    #[inline(always)]
    unsafe fn write_words(self, words: *mut u64) {
        // SAFETY: the caller's contract.
        unsafe { self.to_words().write_words(words) }
    }

    #[inline(always)]
    unsafe fn read_words(words: *const u64) -> Self {
        // SAFETY: the caller's contract.
        unsafe { Self::from_words(Stage::read_words(words)) }
    }

    fn load(from: Pointer) -> Leaves {
        from.load(Type::Value, Width::Full).into()
    }

    fn store(to: Pointer, value: Leaves) {
        to.store(value.node(0), Width::Full);
    }
}

impl Default for Value<'_> {
    fn default() -> Self {
        Self::NIL
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.view(), self.reference()) {
            (View::Nil, _) => f.write_str("nil"),
            (View::Bool(value), _) => value.fmt(f),
            (View::Int(value), _) => value.fmt(f),
            (View::Float(value), _) => value.fmt(f),
            (View::String(text), _) => write!(f, "\"{}\"", text.bytes().escape_ascii()),
            (_, Some(object)) => write!(f, "<{}>", object.info().name),
            (_, None) => f.write_str("<no values>"),
        }
    }
}
