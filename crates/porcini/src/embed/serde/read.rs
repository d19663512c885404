//! Deserializes from the guest's values.

use std::cell::Cell;

use serde::de::value::{MapAccessDeserializer, SeqDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor,
};

use crate::View;
use crate::embed::{Error, FromGuest, Raw, Result};

/// Deeper values are refused, and so are those that hold themselves.
const MAX_DEPTH: usize = 128;
/// A table that is reached in many ways is copied for each. The copy may be this many times the
/// size of the heap.
const MAX_GROWTH: usize = 16;

pub fn deserialize<T: DeserializeOwned>(raw: Raw<'_>) -> Result<T> {
    let heap_bytes = raw.cx.heap().statistics().bytes_in_use;
    let allowance = Cell::new(MAX_GROWTH * heap_bytes.max(1 << 20));
    T::deserialize(Reader { raw, depth: 0, allowance: &allowance })
}

#[derive(Clone, Copy)]
struct Reader<'a, 'gc> {
    raw: Raw<'gc>,
    depth: usize,
    /// How many more bytes the copy may take.
    allowance: &'a Cell<usize>,
}

impl<'a, 'gc> Reader<'a, 'gc> {
    fn part(self, raw: Raw<'gc>) -> Result<Self> {
        if self.depth == MAX_DEPTH {
            return Err(Error::conversion("the value is nested too deeply, or holds itself"));
        }
        let text = raw.value.cast::<crate::Gc<crate::Str>>().map_or(0, |text| text.len());
        let left = self.allowance.get().checked_sub(size_of::<crate::Value>() + text);
        self.allowance
            .set(left.ok_or_else(|| Error::conversion("the value repeats its parts too often"))?);
        Ok(Self { raw, depth: self.depth + 1, ..self })
    }

    fn entries(self) -> Entries<'a, 'gc, impl Iterator<Item = Result<(Raw<'gc>, Raw<'gc>)>>> {
        Entries { reader: self, rest: self.raw.entries(), entry: (self.raw, self.raw) }
    }

    fn visit_elements<'de, V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        let elements = (0..length).map(|index| self.part(self.raw.element(index)?));
        SeqDeserializer::new(elements.collect::<Result<Vec<_>>>()?.into_iter())
            .deserialize_any(visitor)
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        /// A language may have only floats.
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.visit_i64(i64::from_guest(self.raw)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_, '_> {
    type Error = Error;

    /// A table is a sequence if it has elements and nothing else.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let interop = self.raw.interop();
        match interop.unbox().map(crate::Value::view) {
            Some(View::Bool(truth)) => visitor.visit_bool(truth),
            Some(View::Int(_)) if let Some(float) = self.raw.value.cast() => {
                visitor.visit_f64(float)
            }
            Some(View::Int(number)) => visitor.visit_i64(number),
            Some(View::Float(number)) => visitor.visit_f64(number),
            Some(View::String(text)) => match str::from_utf8(text.bytes()) {
                Ok(text) => visitor.visit_str(text),
                Err(_) => visitor.visit_bytes(text.bytes()),
            },
            Some(_) => visitor.visit_unit(),
            None => match interop.array_length() {
                Some(length @ 1..) if self.raw.entries().nth(length).is_none() => {
                    self.visit_elements(length, visitor)
                }
                _ => visitor.visit_map(self.entries()),
            },
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.raw.interop().is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.visit_elements(self.raw.length()?, visitor)
    }

    /// An array may have lost the nils at its end.
    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        self.visit_elements(self.raw.length()?.max(length), visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.raw.interop().unbox() {
            Some(_) => self.deserialize_any(visitor),
            None => visitor.visit_map(self.entries()),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.raw.interop().unbox() {
            Some(_) => visitor.visit_enum(self.raw.text()?.into_deserializer()),
            None => visitor.visit_enum(MapAccessDeserializer::new(self.entries())),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    integers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    serde::forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf unit unit_struct struct identifier
    }
}

impl IntoDeserializer<'_, Error> for Reader<'_, '_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct Entries<'a, 'gc, I> {
    reader: Reader<'a, 'gc>,
    rest: I,
    /// The latest key, and its value.
    entry: (Raw<'gc>, Raw<'gc>),
}

impl<'de, 'gc, I> MapAccess<'de> for Entries<'_, 'gc, I>
where
    I: Iterator<Item = Result<(Raw<'gc>, Raw<'gc>)>>,
{
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        let Some(entry) = self.rest.next() else { return Ok(None) };
        self.entry = entry?;
        seed.deserialize(self.reader.part(self.entry.0)?).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        let (key, value) = self.entry;
        let place = |error: Error| error.within(crate::show(key.cx, key.value));
        seed.deserialize(self.reader.part(value)?).map_err(place)
    }
}
