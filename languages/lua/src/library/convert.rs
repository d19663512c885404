//! Conversions between Rust's values and Lua's, and between numbers and text.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;

use porcini::{Cx, Gc, HeapType, IntoValue, Result, Runtime, Str, Tag, Value, Values, View};

use crate::meta::type_name;
use crate::text::number::{Number, parse_number, write_float, write_integer};

/// What becomes one Lua value.
pub trait ToValue<'gc> {
    fn to_value(self, cx: Cx<'gc>) -> Value<'gc>;
}

macro_rules! to_value {
    ($([$($generics:tt)*] $type:ty: |$this:tt, $cx:pat_param| $value:expr;)*) => {$(
        impl<'gc, $($generics)*> ToValue<'gc> for $type {
            #[inline]
            fn to_value($this, $cx: Cx<'gc>) -> Value<'gc> {
                $value
            }
        }
    )*};
}

to_value! {
    [] Value<'gc>: |self, _| self;
    [] bool: |self, _| Value::bool(self);
    [] i64: |self, _| Value::int(self);
    [] usize: |self, _| Value::int(self as i64);
    [] f64: |self, _| Value::float(self);
    [] &[u8]: |self, cx| Str::new(cx, self).into_value();
    [] &str: |self, cx| self.as_bytes().to_value(cx);
    [] Vec<u8>: |self, cx| self.as_slice().to_value(cx);
    [] String: |self, cx| self.as_bytes().to_value(cx);
    [T: HeapType<'gc>] Gc<'gc, T>: |self, _| self.into_value();
    [T: ToValue<'gc>] Option<T>: |self, cx| self.map_or(Value::NIL, |value| value.to_value(cx));
    [] Number: |self, _| match self {
        Number::Integer(number) => Value::int(number),
        Number::Float(number) => Value::float(number),
    };
}

/// What becomes a list of Lua values.
pub trait ToValues<'gc> {
    fn to_values(self, cx: Cx<'gc>) -> Values<'gc>;
}

impl<'gc, T: ToValue<'gc>> ToValues<'gc> for T {
    fn to_values(self, cx: Cx<'gc>) -> Values<'gc> {
        Values::one(self.to_value(cx))
    }
}

impl<'gc> ToValues<'gc> for &[Value<'gc>] {
    fn to_values(self, cx: Cx<'gc>) -> Values<'gc> {
        Values::from_slice(cx, self)
    }
}

macro_rules! tuples {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<'gc, $($type: ToValue<'gc>),*> ToValues<'gc> for ($($type,)*) {
            fn to_values(self, cx: Cx<'gc>) -> Values<'gc> {
                Values::unrolled(cx, &[$(self.$index.to_value(cx)),*])
            }
        }
    )*};
}

tuples! { () (A 0, B 1) (A 0, B 1, C 2) }

/// Values that are being gathered into a list.
pub type ValueList<'gc> = smallvec::SmallVec<[Value<'gc>; 8]>;

/// A string that may be too large for memory.
pub fn large_string<'gc>(cx: Cx<'gc>, bytes: &[u8]) -> Result<Gc<'gc, Str>> {
    cx.check(Str::concat(cx, &[bytes]))
}

/// A number, or the one that a string spells.
pub fn to_number<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Option<Value<'gc>> {
    match value.view() {
        View::Int(_) | View::Float(_) => Some(value),
        View::String(text) => Some(parse_number(text.bytes())?.to_value(cx)),
        _ => None,
    }
}

/// A string, or a number as one.
#[inline]
pub fn to_string<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Option<Gc<'gc, Str>> {
    value.cast().or_else(|| {
        let mut text = Vec::new();
        write_text(&mut text, value).then(|| Str::new(cx, text))
    })
}

/// Appends a string or a number. False for any other value.
#[inline]
pub fn write_text(out: &mut Vec<u8>, value: Value<'_>) -> bool {
    match value.view() {
        View::String(text) => out.extend_from_slice(text.bytes()),
        View::Int(number) => write_integer(out, number),
        View::Float(number) => write_float(out, number),
        _ => return false,
    }
    true
}

/// Makes room for a value's text, which may be too large for memory.
#[inline]
pub fn make_room_for(cx: Cx<'_>, out: &mut Vec<u8>, value: Value<'_>) -> Result<()> {
    cx.check(crate::text::make_room(out, value.cast().map_or(0, Gc::<Str>::len)))
}

/// As [`write_text`], for text that may be too large for memory.
#[inline]
pub fn append_text(cx: Cx<'_>, out: &mut Vec<u8>, value: Value<'_>) -> Result<bool> {
    make_room_for(cx, out, value).map(|()| write_text(out, value))
}

/// Appends what `tostring` gives for a value that has no `__tostring`.
pub fn write_plainly<'gc>(cx: Cx<'gc>, out: &mut Vec<u8>, value: Value<'gc>) {
    if write_text(out, value) {
        return;
    }
    let written = match value.cast::<bool>() {
        Some(truth) => write!(out, "{truth}"),
        None if value.tag() == Tag::NIL => write!(out, "nil"),
        None => write!(out, "{}: {:#010x}", type_name(cx, value), address(cx, value).unwrap_or(0)),
    };
    written.expect("writing to memory does not fail");
}

/// What stands for the address of an object, since objects move. Equal short strings have the
/// same one, as they have where such strings are interned.
pub fn address<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Option<usize> {
    const MAX_SHORT_STRING: usize = 40;
    if let View::String(text) = value.view()
        && text.len() <= MAX_SHORT_STRING
    {
        return Some(
            BuildHasherDefault::<DefaultHasher>::new().hash_one(text.bytes()) as u32 as usize
        );
    }
    value.identity_hash(cx).map(|hash| hash as usize)
}
