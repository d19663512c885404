//! The `..` operator.

use porcini::{
    Call, Cx, IntoValue, Result, Runtime, Str, Tag, Value, ValueProfile, View, boundary, operation,
    staged,
};
use smallvec::SmallVec;

use super::overloaded;
use crate::meta::Event;
use crate::text::number::{write_float, write_integer};

/// Whether a value is a string, or converts to one when it is concatenated.
#[staged]
pub fn is_text<'gc>(value: Value<'gc>) -> bool {
    matches!(value.tag(), Tag::STRING | Tag::INT | Tag::FLOAT)
}

/// The values, one after another. Nil unless all are strings or numbers.
#[boundary(pure)]
fn join<'gc>(cx: Cx<'gc>, values: &[Value<'gc>]) -> Result<Value<'gc>> {
    let mut digits = Vec::new();
    let mut ends = SmallVec::<[usize; 8]>::new();
    for value in values {
        match value.view() {
            View::String(_) => {}
            View::Int(number) => write_integer(&mut digits, number),
            View::Float(number) => write_float(&mut digits, number),
            _ => return Ok(Value::NIL),
        }
        ends.push(digits.len());
    }
    let mut start = 0;
    let part = |(value, end): (&Value<'gc>, usize)| match value.view() {
        View::String(text) => text.bytes(),
        _ => &digits[std::mem::replace(&mut start, end)..end],
    };
    let parts: SmallVec<[&[u8]; 8]> = values.iter().zip(ends).map(part).collect();
    cx.check(Str::concat(cx, &parts)).map(IntoValue::into_value)
}

/// `a .. b`
#[operation]
impl Concat {
    #[specialization(guard = is_text(a) && is_text(b))]
    fn texts<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Result<Value<'gc>> {
        join(cx, &[a, b])
    }

    #[fallback]
    fn other<'gc>(
        cx: Cx<'gc>,
        a: Value<'gc>,
        b: Value<'gc>,
        #[profile] seen: &ValueProfile<'gc>,
    ) -> Result<Call<'gc>> {
        overloaded(cx, Event::Concat, a, b, seen)
    }
}

/// `a .. b .. c` in one step, or nil if it has to be done pair by pair.
#[operation]
impl ConcatAll {
    #[specialization]
    fn any<'gc>(cx: Cx<'gc>, #[variadic] parts: &[Value<'gc>]) -> Result<Value<'gc>> {
        join(cx, parts)
    }
}
