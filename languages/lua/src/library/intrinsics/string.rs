//! The intrinsics of the `string` module.

use porcini::{
    Call, Cx, Gc, IntoValue, Result, Runtime, Str, Symbol, Value, Values, boundary, operation,
    staged,
};

use super::is_absent;
use crate::library::arguments::{Args, Argument};
use crate::library::convert::{ToValue, ValueList};
use crate::library::string::format_without_guest;
use crate::meta::{basic_type_name, metatable};
use crate::table;

/// The offset at which a part starts, given its first position. It may be past the end.
#[staged]
pub fn start_offset(position: i64, length: usize) -> usize {
    if position > 0 {
        position as usize - 1
    } else if position == 0 {
        0
    } else {
        (length as i64 + position).max(0i64) as usize
    }
}

/// The offset at which a part ends, given its last position.
#[staged]
fn end_offset(position: i64, length: usize) -> usize {
    if position >= 0 {
        (position as usize).min(length)
    } else {
        (length as i64 + position + 1).max(0i64) as usize
    }
}

fn part(text: Gc<'_, Str>, first: i64, last: i64) -> &[u8] {
    text.bytes().get(start_offset(first, text.len())..end_offset(last, text.len())).unwrap_or(&[])
}

/// The byte at a position that is counted from the start.
#[staged]
fn byte_at<'gc>(text: Gc<'gc, Str>, position: i64) -> Option<u8> {
    text.byte(table::index_of(position))
}

/// `string.len(text)`
#[operation]
impl StringLength {
    #[specialization]
    fn string<'gc>(text: Gc<'gc, Str>) -> i64 {
        text.len() as i64
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, text: Value<'gc>) -> Result<i64> {
        Argument::new(cx, 0, text).string().map(Self::string)
    }
}

/// `string.byte(text, first, last)`
#[operation]
impl StringByte {
    #[specialization(guard = is_absent(last) || last.is(Value::int(first)))]
    fn one<'gc>(
        text: Gc<'gc, Str>,
        first: i64,
        last: Value<'gc>,
        #[bind(byte_at(text, first)?)] byte: u8,
    ) -> i64 {
        byte as i64
    }

    #[specialization(guard = is_absent(first) && is_absent(last))]
    fn initial<'gc>(
        text: Gc<'gc, Str>,
        first: Value<'gc>,
        last: Value<'gc>,
        #[bind(text.byte(0)?)] byte: u8,
    ) -> i64 {
        byte as i64
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(
        cx: Cx<'gc>,
        text: Value<'gc>,
        first: Value<'gc>,
        last: Value<'gc>,
    ) -> Result<Values<'gc>> {
        let text = Argument::new(cx, 0, text).string()?;
        let first = Argument::new(cx, 1, first).integer_or(1)?;
        let bytes = part(text, first, Argument::new(cx, 2, last).integer_or(first)?);
        if bytes.len() > Values::MAX {
            return Err(cx.fault("stack overflow (string slice too long)"));
        }
        let codes: ValueList = bytes.iter().map(|&byte| Value::int(byte.into())).collect();
        Ok(Values::from_slice(cx, &codes))
    }
}

/// `string.char(...)`
#[operation]
impl StringChar {
    #[specialization(guard = (code as u64) < 256)]
    fn one<'gc>(cx: Cx<'gc>, code: i64) -> Symbol<'gc> {
        Symbol::of_byte(cx, code as u8)
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, codes: Values<'gc>) -> Result<Gc<'gc, Str>> {
        let byte = |(index, &code)| {
            let code = Argument::new(cx, index, code);
            u8::try_from(code.integer()?).map_err(|_| code.error("value out of range"))
        };
        let bytes: Result<smallvec::SmallVec<[u8; 32]>> =
            codes.as_slice().iter().enumerate().map(byte).collect();
        Ok(Str::new(cx, bytes?))
    }
}

/// `string.sub(text, first, last)`
#[operation]
impl Substring {
    #[specialization(guard = first == last)]
    fn one<'gc>(
        cx: Cx<'gc>,
        text: Gc<'gc, Str>,
        first: i64,
        last: i64,
        #[bind(byte_at(text, first)?)] byte: u8,
    ) -> Symbol<'gc> {
        Symbol::of_byte(cx, byte)
    }

    #[specialization(guard = first != last || byte_at(text, first).is_none())]
    fn range<'gc>(cx: Cx<'gc>, text: Gc<'gc, Str>, first: i64, last: i64) -> Result<Gc<'gc, Str>> {
        substring(cx, text, first, last)
    }

    #[specialization(guard = is_absent(last))]
    fn rest<'gc>(
        cx: Cx<'gc>,
        text: Gc<'gc, Str>,
        first: i64,
        last: Value<'gc>,
    ) -> Result<Gc<'gc, Str>> {
        substring(cx, text, first, -1)
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(
        cx: Cx<'gc>,
        text: Value<'gc>,
        first: Value<'gc>,
        last: Value<'gc>,
    ) -> Result<Gc<'gc, Str>> {
        let text = Argument::new(cx, 0, text).string()?;
        let first = Argument::new(cx, 1, first).integer()?;
        substring(cx, text, first, Argument::new(cx, 2, last).integer_or(-1)?)
    }
}

#[boundary(pure)]
fn substring<'gc>(cx: Cx<'gc>, text: Gc<'gc, Str>, first: i64, last: i64) -> Result<Gc<'gc, Str>> {
    let part = part(text, first, last);
    if part.len() == text.len() { Ok(text) } else { cx.check(Str::try_new(cx, part)) }
}

/// `string.format(...)`, or nil if that has to call the guest.
#[operation]
impl Format {
    #[specialization]
    #[boundary(pure)]
    fn any<'gc>(cx: Cx<'gc>, all: Values<'gc>) -> Result<Value<'gc>> {
        Ok(format_without_guest(Args::new(cx, all.as_slice()))?.to_value(cx))
    }
}

/// Arithmetic on a string that is no numeral, or with a value that is no number: the second
/// operand's metamethod gets its turn.
#[operation]
impl ArithmeticOnText {
    #[specialization]
    fn any<'gc>(
        cx: Cx<'gc>,
        a: Value<'gc>,
        b: Value<'gc>,
        #[constant] event: Symbol<'gc>,
    ) -> Result<Call<'gc>> {
        Ok(Call::new(second_handler(cx, a, b, event)?).with(a).with(b))
    }
}

#[boundary(pure)]
fn second_handler<'gc>(
    cx: Cx<'gc>,
    a: Value<'gc>,
    b: Value<'gc>,
    event: Symbol<'gc>,
) -> Result<Value<'gc>> {
    let metatable = metatable(cx, b).filter(|_| b.cast::<Gc<Str>>().is_none());
    let handler = metatable.map(|metatable| table::get(cx, metatable, event.into_value()));
    handler.filter(|handler| !handler.is_nil()).ok_or_else(|| {
        let (action, a, b) =
            (event.bytes()[2..].escape_ascii(), basic_type_name(a), basic_type_name(b));
        cx.fault(format!("attempt to {action} a '{a}' with a '{b}'"))
    })
}
