//! Serializes into the guest's values.

use serde::ser::{self, Serialize, Serializer};

use crate::embed::{Error, Maker, Raw, Result, ToGuest, collection};
use crate::{Str, Value};

/// A collection that is being filled.
pub struct Table<'gc> {
    table: Raw<'gc>,
    length: usize,
    key: Raw<'gc>,
    variant: Option<&'static str>,
}

impl<'gc> Table<'gc> {
    fn new(maker: Maker<'gc>, variant: Option<&'static str>) -> Self {
        let table = maker.raw(collection::new(maker.0));
        Self { table, length: 0, key: maker.raw(Value::NIL), variant }
    }

    fn maker(&self) -> Maker<'gc> {
        Maker(self.table.cx)
    }

    fn finish(self) -> Result<Raw<'gc>> {
        self.variant.map_or(Ok(self.table), |name| tagged(self.maker(), name, self.table))
    }
}

/// Names are interned, as they are in source, so that tables get shapes.
fn name<'gc>(maker: Maker<'gc>, name: &str) -> Raw<'gc> {
    maker.raw(crate::Symbol::new(maker.0, name))
}

fn tagged<'gc>(maker: Maker<'gc>, variant: &str, data: Raw<'gc>) -> Result<Raw<'gc>> {
    let table = Table::new(maker, None).table;
    table.put_entry(name(maker, variant), data).map(|()| table)
}

macro_rules! scalars {
    ($($method:ident($type:ty))*) => {$(
        fn $method(self, value: $type) -> Result<Raw<'gc>> {
            value.to_guest(self)
        }
    )*};
}

macro_rules! tables {
    ($($associated:ident: $method:ident($($parameter:tt: $type:ty),*) $variant:expr;)*) => {$(
        type $associated = Table<'gc>;

        fn $method(self, $($parameter: $type),*) -> Result<Table<'gc>> {
            Ok(Table::new(self, $variant))
        }
    )*};
}

type Name = &'static str;

impl<'gc> Serializer for Maker<'gc> {
    type Ok = Raw<'gc>;
    type Error = Error;

    scalars! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str)
        serialize_f32(f32) serialize_f64(f64)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
    }

    tables! {
        SerializeSeq: serialize_seq(_: Option<usize>) None;
        SerializeTuple: serialize_tuple(_: usize) None;
        SerializeTupleStruct: serialize_tuple_struct(_: Name, _: usize) None;
        SerializeTupleVariant: serialize_tuple_variant(_: Name, _: u32, name: Name, _: usize) Some(name);
        SerializeMap: serialize_map(_: Option<usize>) None;
        SerializeStruct: serialize_struct(_: Name, _: usize) None;
        SerializeStructVariant: serialize_struct_variant(_: Name, _: u32, name: Name, _: usize) Some(name);
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Raw<'gc>> {
        Ok(self.raw(Str::new(self.0, bytes)))
    }

    fn serialize_unit(self) -> Result<Raw<'gc>> {
        Ok(self.raw(Value::NIL))
    }

    fn serialize_none(self) -> Result<Raw<'gc>> {
        self.serialize_unit()
    }

    fn serialize_unit_struct(self, _: Name) -> Result<Raw<'gc>> {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Raw<'gc>> {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: Name,
        value: &T,
    ) -> Result<Raw<'gc>> {
        value.serialize(self)
    }

    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Result<Raw<'gc>> {
        Ok(name(self, variant))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        variant: Name,
        value: &T,
    ) -> Result<Raw<'gc>> {
        tagged(self, variant, value.serialize(self)?)
    }
}

macro_rules! parts {
    ($($trait:ident { $($methods:tt)* })*) => {$(
        impl<'gc> ser::$trait for Table<'gc> {
            type Ok = Raw<'gc>;
            type Error = Error;

            $($methods)*

            fn end(self) -> Result<Raw<'gc>> {
                self.finish()
            }
        }
    )*};
}

macro_rules! element {
    ($method:ident) => {
        fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
            self.length += 1;
            self.table.put_element(self.length - 1, value.serialize(self.maker())?)
        }
    };
}

macro_rules! field {
    () => {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, key: Name, value: &T) -> Result<()> {
            self.table.put_entry(name(self.maker(), key), value.serialize(self.maker())?)
        }
    };
}

parts! {
    SerializeSeq { element!(serialize_element); }
    SerializeTuple { element!(serialize_element); }
    SerializeTupleStruct { element!(serialize_field); }
    SerializeTupleVariant { element!(serialize_field); }
    SerializeStruct { field!(); }
    SerializeStructVariant { field!(); }
    SerializeMap {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
            key.serialize(self.maker()).map(|key| self.key = key)
        }

        fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
            self.table.put_entry(self.key, value.serialize(self.maker())?)
        }
    }
}
