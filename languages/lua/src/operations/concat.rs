//! The `..` operator.

use porcini::{
    Call, Cx, Gc, IntoValue, Result, Runtime, Str, Symbol, Tag, Value, ValueProfile, boundary,
    operation, staged,
};

use super::overloaded;
use crate::library::convert::{append_text, with_buffer};
use crate::meta::Event;

/// So many strings after the first are appended without being gathered in a buffer.
const MAX_DIRECT_PARTS: usize = 8;

/// Whether a value is a string, or converts to one when it is concatenated.
#[staged]
pub fn is_text<'gc>(value: Value<'gc>) -> bool {
    matches!(value.tag(), Tag::STRING | Tag::INT | Tag::FLOAT)
}

/// The values, one after another. Nil unless all are strings or numbers.
#[boundary(pure)]
fn join<'gc>(cx: Cx<'gc>, values: &[Value<'gc>]) -> Result<Value<'gc>> {
    let (first, rest) = match values {
        [first, rest @ ..] if let Some(first) = first.cast::<Gc<Str>>() => (first, rest),
        _ => (Symbol::empty(cx).as_str(), values),
    };
    let mut parts: [&[u8]; MAX_DIRECT_PARTS] = Default::default();
    let strings = rest.iter().map_while(|value| value.cast::<Gc<Str>>());
    let joined = if parts.iter_mut().zip(strings).map(|(part, it)| *part = it.bytes()).count()
        == rest.len()
    {
        first.append(cx, &parts[..rest.len()])
    } else if rest.iter().all(|&value| is_text(value)) {
        with_buffer(cx, |out| {
            rest.iter().try_for_each(|&value| append_text(cx, out, value).map(drop))?;
            Ok(first.append(cx, &[out]))
        })?
    } else {
        return Ok(Value::NIL);
    };
    cx.check(joined).map(IntoValue::into_value)
}

/// `a .. b`
#[operation]
impl Concat {
    #[specialization]
    #[boundary(pure)]
    fn strings<'gc>(cx: Cx<'gc>, a: Gc<'gc, Str>, b: Gc<'gc, Str>) -> Result<Gc<'gc, Str>> {
        if a.is_empty() { Ok(b) } else { cx.check(a.append(cx, &[b.bytes()])) }
    }
    #[specialization(guard = is_text(a) && is_text(b), replaces = strings)]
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
