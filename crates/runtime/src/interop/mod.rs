//! Interop: the library through which a language uses the values of any other.
//!
//! Nil, booleans, numbers, strings and functions are the same in every language, and the defaults
//! answer for them. An answer that needs guest code gives an [`Outcome::Call`].

mod keyed;
pub mod polyglot;

use porcini_heap::{Cx, Gc, IntoValue, Str, Symbol, Tag, Value, View};
use porcini_macros::{Staged, boundary, library, staged};

use crate::{Function, Outcome, Result, Runtime, Thrown};

/// A step of an iteration.
#[derive(Clone, Copy, Staged)]
pub struct Entry<'gc> {
    /// An index from zero, the name of a member, or a key.
    pub key: Value<'gc>,
    /// What is there.
    pub value: Value<'gc>,
    /// The position to go on from.
    pub next: i64,
}

/// A value, as any language may use it.
///
/// A query says whether the value is of some kind. The action that goes with it raises a fault for
/// a value that is not, which names the message and the value's type.
#[library]
impl Interop {
    /// What errors call its type, such as "Lua table".
    #[pure]
    #[boundary(pure)]
    fn type_name<'gc>(cx: Cx<'gc>, this: Value<'gc>) -> Gc<'gc, Str> {
        let name = match this.view() {
            View::Bool(_) => "boolean",
            View::Int(_) | View::Float(_) => "number",
            View::String(_) => "string",
            View::Object(_) => "object",
            _ if this.tag() == Tag::FUNCTION => "function",
            _ => this.heap_type_name().unwrap_or("nil"),
        };
        Str::new(cx, name)
    }

    /// Its text for people: a string, or a call that gives one.
    fn display<'gc>(cx: Cx<'gc>, this: Value<'gc>) -> Result<Outcome<'gc>> {
        Ok(Outcome::Value(plain_text(cx, this)))
    }

    /// Whether it stands for the same thing as another value.
    #[pure]
    fn is_identical<'gc>(this: Value<'gc>, other: Value<'gc>) -> bool {
        this.is(other)
    }

    /// Whether it stands for nothing, as nil and a null pointer do.
    #[pure]
    fn is_null<'gc>(this: Value<'gc>) -> bool {
        this.is_nil()
    }

    /// The boolean that it stands for.
    #[pure]
    fn as_bool<'gc>(this: Value<'gc>) -> Option<bool> {
        this.cast()
    }

    /// The number that it stands for, if an integer holds that exactly.
    #[pure]
    fn as_integer<'gc>(this: Value<'gc>) -> Option<i64> {
        exact_integer(this)
    }

    /// The number that it stands for, if a float holds that exactly.
    #[pure]
    fn as_float<'gc>(this: Value<'gc>) -> Option<f64> {
        let Some(integer) = this.cast::<i64>() else { return this.cast() };
        is_same_number(integer, integer as f64).then_some(integer as f64)
    }

    /// The string that it stands for.
    #[pure]
    fn as_string<'gc>(this: Value<'gc>) -> Option<Gc<'gc, Str>> {
        this.cast()
    }

    /// The native address that it stands for.
    #[pure]
    fn as_pointer<'gc>(this: Value<'gc>) -> Option<usize> {
        None
    }

    /// What it says, if it is an error.
    #[pure]
    fn error_message<'gc>(this: Value<'gc>) -> Option<Gc<'gc, Str>> {
        this.cast()
    }

    /// Reads a member. `None` if it has members, but none of this name.
    fn read_member<'gc>(
        cx: Cx<'gc>,
        this: Value<'gc>,
        name: Symbol<'gc>,
    ) -> Result<Option<Outcome<'gc>>> {
        Err(unsupported(cx, this, "read_member"))
    }

    /// Changes or adds a member.
    fn write_member<'gc>(
        cx: Cx<'gc>,
        this: Value<'gc>,
        name: Symbol<'gc>,
        value: Value<'gc>,
    ) -> Result<Outcome<'gc>> {
        Err(unsupported(cx, this, "write_member"))
    }

    /// The member of this name, if it is a method: a function that takes the receiver first.
    #[pure]
    fn method<'gc>(this: Value<'gc>, name: Symbol<'gc>) -> Option<Gc<'gc, Function<'gc>>> {
        None
    }

    /// The number of its elements, if it is an array.
    #[pure]
    fn array_length<'gc>(this: Value<'gc>) -> Option<usize> {
        None
    }

    /// Reads an element, counted from zero. `None` past the end.
    fn read_element<'gc>(
        cx: Cx<'gc>,
        this: Value<'gc>,
        index: usize,
    ) -> Result<Option<Outcome<'gc>>> {
        Err(unsupported(cx, this, "read_element"))
    }

    /// Changes an element, counted from zero, or appends one.
    fn write_element<'gc>(
        cx: Cx<'gc>,
        this: Value<'gc>,
        index: usize,
        value: Value<'gc>,
    ) -> Result<Outcome<'gc>> {
        Err(unsupported(cx, this, "write_element"))
    }

    /// Whether it maps keys of any type to values.
    #[pure]
    fn is_map<'gc>(this: Value<'gc>) -> bool {
        false
    }

    /// Reads what a map has under a key. `None` if it has nothing.
    fn read_entry<'gc>(
        cx: Cx<'gc>,
        this: Value<'gc>,
        key: Value<'gc>,
    ) -> Result<Option<Outcome<'gc>>> {
        Err(unsupported(cx, this, "read_entry"))
    }

    /// Stores under a key of a map.
    fn write_entry<'gc>(
        cx: Cx<'gc>,
        this: Value<'gc>,
        key: Value<'gc>,
        value: Value<'gc>,
    ) -> Result<Outcome<'gc>> {
        Err(unsupported(cx, this, "write_entry"))
    }

    /// Takes a step through its elements, members or entries. The first position is zero.
    fn iterate<'gc>(cx: Cx<'gc>, this: Value<'gc>, position: i64) -> Result<Option<Entry<'gc>>> {
        Err(unsupported(cx, this, "iterate"))
    }

    /// As `iterate`, with the keys that `read_entry` takes. Only a map that is also an array differs.
    fn iterate_entries<'gc>(
        cx: Cx<'gc>,
        this: Value<'gc>,
        position: i64,
    ) -> Result<Option<Entry<'gc>>> {
        Interop::of(cx, this).iterate(position)
    }

    /// The number of its bytes, if it is a buffer. A string is one that cannot be written.
    #[pure]
    fn buffer_length<'gc>(this: Value<'gc>) -> Option<usize> {
        Some(this.cast::<Gc<'gc, Str>>()?.len())
    }

    /// Reads a byte of a buffer. `None` past the end.
    fn read_byte<'gc>(cx: Cx<'gc>, this: Value<'gc>, offset: usize) -> Result<Option<u8>> {
        let Some(text) = this.cast::<Gc<'gc, Str>>() else {
            return Err(unsupported(cx, this, "read_byte"));
        };
        Ok(text.byte(offset))
    }

    /// Changes a byte of a buffer.
    fn write_byte<'gc>(cx: Cx<'gc>, this: Value<'gc>, offset: usize, byte: u8) -> Result<()> {
        Err(unsupported(cx, this, "write_byte"))
    }

    /// What a call runs in place of a value that is no function. It takes the value first.
    #[pure]
    fn call_handler<'gc>(this: Value<'gc>) -> Option<Gc<'gc, Function<'gc>>> {
        None
    }

    /// The function that makes an instance of it. It takes the value first.
    #[pure]
    fn constructor<'gc>(this: Value<'gc>) -> Option<Gc<'gc, Function<'gc>>> {
        None
    }
}

impl<'gc> Interop<'gc> {
    /// The nil, boolean, number or string that it stands for.
    pub fn unbox(self) -> Option<Value<'gc>> {
        (self.is_null().then_some(Value::NIL))
            .or_else(|| self.as_bool().map(Value::bool))
            .or_else(|| self.as_integer().map(Value::int))
            .or_else(|| self.as_float().map(Value::float))
            .or_else(|| self.as_string().map(IntoValue::into_value))
    }
}

#[staged]
fn exact_integer<'gc>(number: Value<'gc>) -> Option<i64> {
    let Some(float) = number.cast::<f64>() else { return number.cast() };
    is_same_number(float as i64, float).then_some(float as i64)
}

/// The cast saturates, and the largest integer converts back to a float that is too large.
#[staged]
fn is_same_number(integer: i64, float: f64) -> bool {
    integer as f64 == float && float as i64 == integer && integer != i64::MAX
}

/// Raises the fault for a message that a value has no answer to.
#[boundary(pure, cold)]
pub fn unsupported<'gc>(cx: Cx<'gc>, this: Value<'gc>, message: &'static str) -> Thrown {
    let kind = Interop::of(cx, this).type_name().bytes();
    cx.fault(
        [b"a value of type '", kind, b"' does not support '", message.as_bytes(), b"'"].concat(),
    )
}

#[boundary(pure)]
fn plain_text<'gc>(cx: Cx<'gc>, this: Value<'gc>) -> Value<'gc> {
    let interop = Interop::of(cx, this);
    match this.identity_hash(cx) {
        _ if let Some(text) = interop.as_string() => text,
        None => Str::new(cx, format!("{this:?}")),
        Some(identity) => Str::new(
            cx,
            [interop.type_name().bytes(), format!(": {identity:#010x}").as_bytes()].concat(),
        ),
    }
    .into_value()
}
