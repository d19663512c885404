//! Indexing with any key, which picks among a value's elements, bytes, members and entries.

use porcini_heap::{Cx, Gc, Str, Symbol, Value};
use porcini_macros::{Staged, boundary, staged};

use super::{Interop, exact_integer};
use crate::{Outcome, Result, Runtime, Thrown};

#[derive(Clone, Copy, Staged)]
enum Place<'gc> {
    Element(usize),
    Byte(usize),
    Member(Symbol<'gc>),
    Entry,
}

#[staged]
impl<'gc> Interop<'gc> {
    fn place(self, cx: Cx<'gc>, key: Value<'gc>, first: i64) -> Place<'gc> {
        if let Some(position) = exact_integer(key) {
            let (index, is_array) =
                (position.wrapping_sub(first) as usize, self.array_length().is_some());
            if self.is_map() && !(is_array && position >= first) {
                Place::Entry
            } else if !is_array && self.buffer_length().is_some() {
                Place::Byte(index)
            } else {
                Place::Element(index)
            }
        } else if let Some(name) = key.cast::<Gc<'gc, Str>>()
            && !self.is_map()
        {
            Place::Member(if let Some(symbol) = name.as_symbol() {
                symbol
            } else {
                intern(cx, name)
            })
        } else {
            Place::Entry
        }
    }

    /// `receiver[key]`, in a language whose arrays start at `first`. It is nil if nothing is there.
    pub fn read(self, cx: Cx<'gc>, key: Value<'gc>, first: i64) -> Result<Outcome<'gc>> {
        let found = match self.place(cx, key, first) {
            Place::Element(index) => self.read_element(index)?,
            Place::Byte(offset) => match self.read_byte(offset)? {
                Some(byte) => Some(Outcome::Value(Value::int(byte as i64))),
                None => None,
            },
            Place::Member(name) => self.read_member(name)?,
            Place::Entry => self.read_entry(key)?,
        };
        Ok(found.unwrap_or(Outcome::Value(Value::NIL)))
    }

    /// `receiver[key] = value`, in a language whose arrays start at `first`.
    pub fn write(
        self,
        cx: Cx<'gc>,
        key: Value<'gc>,
        value: Value<'gc>,
        first: i64,
    ) -> Result<Outcome<'gc>> {
        match self.place(cx, key, first) {
            Place::Element(index) => self.write_element(index, value),
            Place::Byte(offset) => {
                let Some(byte @ 0..256) = exact_integer(value) else { return Err(not_a_byte(cx)) };
                self.write_byte(offset, byte as u8)?;
                Ok(Outcome::Value(Value::NIL))
            }
            Place::Member(name) => self.write_member(name, value),
            Place::Entry => self.write_entry(key, value),
        }
    }
}

#[boundary(pure)]
fn intern<'gc>(cx: Cx<'gc>, name: Gc<'gc, Str>) -> Symbol<'gc> {
    Symbol::new(cx, name.bytes())
}

#[boundary(pure, cold)]
fn not_a_byte(cx: Cx<'_>) -> Thrown {
    cx.fault("a buffer holds only integers from 0 to 255")
}
