//! Conversions between Rust's values and Lua's, and between numbers and text.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;

use porcini::{Cx, Gc, HeapType, IntoValue, Result, Runtime, Str, Tag, Value, Values, View};

use crate::State;
use crate::meta::{Event, metamethod, type_name};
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
    cx.check(Str::try_new(cx, bytes))
}

/// Lends an empty buffer, which is usually one that has been allocated before.
#[inline(always)]
pub fn with_buffer<R>(cx: Cx<'_>, action: impl FnOnce(&mut Vec<u8>) -> R) -> R {
    const MAX_KEPT_BYTES: usize = 64 << 10;
    let scratch = &State::of(cx).as_ref().scratch;
    let mut buffer = scratch.take();
    let result = action(&mut buffer);
    if buffer.capacity() <= MAX_KEPT_BYTES {
        buffer.clear();
        scratch.set(buffer);
    }
    result
}

/// The string of the bytes that an action writes.
#[inline(always)]
pub fn build_string<'gc>(
    cx: Cx<'gc>,
    write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
) -> Result<Gc<'gc, Str>> {
    with_buffer(cx, |out| write(out).and_then(|()| large_string(cx, out)))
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
    value.cast().or_else(|| number_to_string(cx, value))
}

#[inline(never)]
fn number_to_string<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Option<Gc<'gc, Str>> {
    with_buffer(cx, |text| write_text(text, value).then(|| Str::new(cx, text)))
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

/// As [`write_text`], for text that may be too large for memory.
#[inline]
pub fn append_text(cx: Cx<'_>, out: &mut Vec<u8>, value: Value<'_>) -> Result<bool> {
    cx.check(crate::text::make_room(out, value.cast().map_or(0, Gc::<Str>::len)))?;
    Ok(write_text(out, value))
}

/// Appends what `tostring` gives for a value, or else gives the metamethod that decides that.
#[inline]
pub fn write_without_guest<'gc>(
    cx: Cx<'gc>,
    out: &mut Vec<u8>,
    value: Value<'gc>,
) -> Result<Option<Value<'gc>>> {
    let handler = metamethod(cx, value, Event::ToString);
    if handler.is_none() && !append_text(cx, out, value)? {
        write_plainly(cx, out, value);
    }
    Ok(handler)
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
