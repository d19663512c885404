//! Conversions between Rust's values and the guest's.

use std::any::type_name;

use smallvec::SmallVec;

use super::error::Cause;
use super::handle::Shared;
use super::{Error, Handle, Result};
use crate::{Cx, Gc, Interop, IntoValue, Str, Values, View};

/// The right to make guest values. A conversion passes it on to those of its parts.
#[derive(Clone, Copy)]
pub struct Maker<'gc>(pub(super) Cx<'gc>);

/// A guest's value, for the length of a conversion.
#[derive(Clone, Copy)]
pub struct Raw<'gc> {
    pub(super) cx: Cx<'gc>,
    pub(super) value: crate::Value<'gc>,
}

/// A list of arguments or results, for the length of a conversion.
#[derive(Clone, Copy)]
pub struct RawList<'gc>(pub(super) Values<'gc>, pub(super) Cx<'gc>);

/// A Rust value that can go to the guest. Implement it by converting to a type that has it.
pub trait ToGuest {
    /// The guest's value for it.
    fn to_guest(self, maker: Maker<'_>) -> Result<Raw<'_>>;
}

/// A Rust value that can come from the guest. Implement it by converting from a type that has it.
pub trait FromGuest: Sized {
    /// The value for one of the guest's.
    fn from_guest(raw: Raw<'_>) -> Result<Self>;
}

/// The arguments of a call, or the results of a host function: one [`ToGuest`], `()`, a
/// [`Variadic`], a tuple that may end with any of those, or a `Result` of one.
pub trait ToResults {
    #[doc(hidden)]
    fn to_results(self, maker: Maker<'_>) -> Result<RawList<'_>>;
}

/// The results of a call: one [`FromGuest`], a tuple of them, `()` or a [`Variadic`]. Missing results
/// are nil, and extra ones are dropped.
pub trait FromResults: Sized {
    #[doc(hidden)]
    fn from_results(results: RawList<'_>) -> Result<Self>;
}

/// Any number of arguments or results.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variadic<T>(pub Vec<T>);

/// A string that need not be UTF-8. A `Vec<u8>` is an array of numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bytes(pub Vec<u8>);

/// A guest's value, taken apart for `match`.
#[derive(Clone, Debug)]
pub enum Value {
    /// Nil.
    Nil,
    /// A boolean.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A float.
    Float(f64),
    /// A string.
    String(Bytes),
    /// A function.
    Function(Handle),
    /// Anything else.
    Object(Handle),
}

/// Any value, for a result that is not wanted.
pub(super) struct Ignored;

impl<'gc> Maker<'gc> {
    #[inline]
    pub(super) fn raw(self, value: impl IntoValue<'gc>) -> Raw<'gc> {
        Raw { cx: self.0, value: value.into_value() }
    }

    #[inline]
    pub(super) fn results(self, values: Values<'gc>) -> RawList<'gc> {
        RawList(values, self.0)
    }

    #[inline]
    pub(super) fn make(self, value: impl ToGuest) -> Result<crate::Value<'gc>> {
        Ok(value.to_guest(self)?.value)
    }

    pub(super) fn keep(self, value: crate::Value<'gc>) -> Handle {
        Shared::of(self.0).keep(self.0, value)
    }

    pub(super) fn get(self, handle: &Handle) -> Result<crate::Value<'gc>> {
        Shared::of(self.0).get(self.0, handle)
    }
}

impl<'gc> Raw<'gc> {
    /// The error for a value that is not what was wanted.
    #[cold]
    pub fn mismatch(self, wanted: &str) -> Error {
        let found = String::from_utf8_lossy(self.interop().type_name().bytes());
        Error::conversion(format_args!("{wanted} expected, got {found}"))
    }

    pub(super) fn interop(self) -> Interop<'gc> {
        Interop::of(self.cx, self.value)
    }

    #[inline]
    pub(super) fn bytes(self) -> Result<&'gc [u8]> {
        let string = self.value.cast::<Gc<Str>>().or_else(|| self.interop().as_string());
        string.map(Gc::bytes).ok_or_else(|| self.mismatch("string"))
    }

    #[inline]
    pub(super) fn text(self) -> Result<&'gc str> {
        let bytes = self.bytes()?;
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8. The test for it is much quicker on short strings.
            return Ok(unsafe { str::from_utf8_unchecked(bytes) });
        }
        str::from_utf8(bytes).map_err(|_| Error::conversion("the string is not UTF-8"))
    }
}

impl RawList<'_> {
    #[inline]
    fn get<T: FromGuest>(self, index: usize) -> Result<T> {
        T::from_guest(Raw { cx: self.1, value: self.0.get(index) })
    }
}

macro_rules! to_guest {
    ($($type:ty: |$this:ident, $maker:ident| $value:expr;)*) => {$(
        impl ToGuest for $type {
            #[inline]
            fn to_guest(self, $maker: Maker<'_>) -> Result<Raw<'_>> {
                let $this = self;
                Ok($maker.raw($value))
            }
        }
    )*};
}

to_guest! {
    bool: |truth, maker| truth;
    f64: |number, maker| number;
    f32: |number, maker| f64::from(number);
    char: |letter, maker| Str::new(maker.0, letter.encode_utf8(&mut [0; 4]));
    &str: |text, maker| Str::new(maker.0, text);
    String: |text, maker| Str::new(maker.0, text);
    &String: |text, maker| Str::new(maker.0, text);
    Bytes: |bytes, maker| Str::new(maker.0, bytes.0);
    Handle: |handle, maker| maker.get(&handle)?;
    &Handle: |handle, maker| maker.get(handle)?;
    Value: |value, maker| match value {
        Value::Nil => crate::Value::NIL,
        Value::Bool(truth) => truth.into_value(),
        Value::Int(number) => number.into_value(),
        Value::Float(number) => number.into_value(),
        Value::String(bytes) => maker.make(bytes)?,
        Value::Function(handle) | Value::Object(handle) => maker.get(&handle)?,
    };
}

macro_rules! from_guest {
    ($($type:ty: |$raw:pat_param| $value:expr;)*) => {$(
        impl FromGuest for $type {
            #[inline]
            fn from_guest($raw: Raw<'_>) -> Result<Self> {
                $value
            }
        }
    )*};
}

from_guest! {
    Ignored: |_| Ok(Ignored);
    bool: |raw| {
        raw.value.cast().or_else(|| raw.interop().as_bool()).ok_or_else(|| raw.mismatch("boolean"))
    };
    f64: |raw| {
        let number = raw.value.cast().or_else(|| Some(raw.value.cast::<i64>()? as f64));
        number.or_else(|| raw.interop().as_float()).ok_or_else(|| raw.mismatch("number"))
    };
    f32: |raw| f64::from_guest(raw).map(|number| number as f32);
    String: |raw| raw.text().map(String::from);
    Bytes: |raw| raw.bytes().map(|bytes| Bytes(bytes.into()));
    Handle: |raw| Ok(Maker(raw.cx).keep(raw.value));
    Value: |raw| Ok(match raw.value.view() {
        View::Nil => Value::Nil,
        View::Bool(truth) => Value::Bool(truth),
        View::Int(number) => Value::Int(number),
        View::Float(number) => Value::Float(number),
        View::String(text) => Value::String(Bytes(text.bytes().into())),
        _ if raw.value.tag() == crate::Tag::FUNCTION => Value::Function(Handle::from_guest(raw)?),
        _ => Value::Object(Handle::from_guest(raw)?),
    });
}

#[cold]
fn out_of_range<T>(number: impl std::fmt::Display) -> Error {
    Error::conversion(format_args!("{number} does not fit in {}", type_name::<T>()))
}

#[cold]
fn other_integer<'gc>(cx: Cx<'gc>, value: crate::Value<'gc>) -> Option<i64> {
    Interop::of(cx, value).as_integer()
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        to_guest! {
            $type: |number, maker| i64::try_from(number).map_err(|_| out_of_range::<i64>(number))?;
        }

        from_guest! {
            $type: |raw| {
                let number = raw.value.cast::<i64>().or_else(|| other_integer(raw.cx, raw.value));
                let number = number.ok_or_else(|| match raw.value.cast::<f64>() {
                    Some(float) => out_of_range::<$type>(float),
                    None => raw.mismatch("integer"),
                })?;
                <$type>::try_from(number).map_err(|_| out_of_range::<$type>(number))
            };
        }
    )*};
}

integers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

impl<T: ToGuest> ToGuest for Option<T> {
    #[inline]
    fn to_guest(self, maker: Maker<'_>) -> Result<Raw<'_>> {
        self.map_or(Ok(maker.raw(crate::Value::NIL)), |value| value.to_guest(maker))
    }
}

impl<T: FromGuest> FromGuest for Option<T> {
    #[inline]
    fn from_guest(raw: Raw<'_>) -> Result<Self> {
        (!raw.value.is_nil()).then(|| T::from_guest(raw)).transpose()
    }
}

impl<T: ToGuest> ToResults for T {
    #[inline]
    fn to_results(self, maker: Maker<'_>) -> Result<RawList<'_>> {
        Ok(maker.results(Values::one(maker.make(self)?)))
    }
}

impl<T: FromGuest> FromResults for T {
    #[inline]
    fn from_results(results: RawList<'_>) -> Result<Self> {
        results.get(0)
    }
}

impl ToResults for () {
    #[inline]
    fn to_results(self, maker: Maker<'_>) -> Result<RawList<'_>> {
        Ok(maker.results(Values::NONE))
    }
}

impl FromResults for () {
    #[inline]
    fn from_results(_: RawList<'_>) -> Result<Self> {
        Ok(())
    }
}

impl<T: ToResults, E: Into<Cause>> ToResults for Result<T, E> {
    #[inline]
    fn to_results(self, maker: Maker<'_>) -> Result<RawList<'_>> {
        self.map_err(|cause| Error::of_host(cause.into()))?.to_results(maker)
    }
}

impl<T: ToGuest> ToResults for Variadic<T> {
    fn to_results(self, maker: Maker<'_>) -> Result<RawList<'_>> {
        if self.0.len() > Values::MAX {
            return Err(Error::conversion("too many values"));
        }
        let values = self.0.into_iter().map(|value| maker.make(value));
        let values = values.collect::<Result<SmallVec<[_; 8]>>>()?;
        Ok(maker.results(Values::from_slice(maker.0, &values)))
    }
}

impl<T: FromGuest> FromResults for Variadic<T> {
    fn from_results(results: RawList<'_>) -> Result<Self> {
        (0..results.0.len()).map(|index| results.get(index)).collect::<Result<_>>().map(Self)
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),* ; $last:tt))*) => {$(
        impl<$($part: ToGuest,)* Last: ToResults> ToResults for ($($part,)* Last,) {
            #[inline]
            fn to_results(self, maker: Maker<'_>) -> Result<RawList<'_>> {
                let leading = [$(maker.make(self.$index)?),*];
                let rest = self.$last.to_results(maker)?.0;
                Ok(maker.results(match *rest.as_slice() {
                    [last] => Values::unrolled(maker.0, &[$(leading[$index],)* last]),
                    _ => rest.after(maker.0, &leading),
                }))
            }
        }

        impl<$($part: FromGuest,)* Last: FromGuest> FromResults for ($($part,)* Last,) {
            #[inline]
            fn from_results(results: RawList<'_>) -> Result<Self> {
                Ok(($(results.get($index)?,)* results.get($last)?,))
            }
        }
    )*};
}

tuples! {
    (; 0) (A 0; 1) (A 0, B 1; 2) (A 0, B 1, C 2; 3) (A 0, B 1, C 2, D 3; 4)
    (A 0, B 1, C 2, D 3, E 4; 5) (A 0, B 1, C 2, D 3, E 4, F 5; 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6; 7)
}
