//! The `utf8` module.

use porcini::{Arguments, Cx, IntoValue, Native, Result, Runtime, Value, Values};

use super::arguments::Args;
use super::convert::ValueList;
use super::define::{Draft, captured, leaf, native};
use crate::text::{MAX_CODE_POINT, write_utf8};

const INVALID: &str = "invalid UTF-8 code";

pub fn open(module: &mut Draft<'_>) {
    module.set("charpattern", &b"[\0-\x7F\xC2-\xFD][\x80-\xBF]*"[..]);
    module.natives(&[
        ("utf8.char", leaf!(encode)),
        ("utf8.codepoint", leaf!(code_points)),
        ("utf8.len", leaf!(length)),
        ("utf8.offset", leaf!(offset)),
    ]);
    let steps = [leaf!(|args| next_code(args, false)), leaf!(|args| next_code(args, true))];
    let steps = steps.map(|step| native(module.cx, "?", step, &[]).into_value());
    module.add(native(module.cx, "utf8.codes", Native::Leaf(codes), &steps));
}

fn continues(text: &[u8], offset: usize) -> bool {
    text.get(offset).is_some_and(|byte| byte.leading_ones() == 1)
}

/// The code point that a text starts with, and its length. `lax` allows what Unicode does not.
fn decode(text: &[u8], lax: bool) -> Option<(i64, usize)> {
    let first = *text.first()?;
    let length = match first.leading_ones() as usize {
        0 => return Some((first.into(), 1)),
        length @ 2..=6 => length,
        _ => return None,
    };
    let code = (1..length).try_fold(u32::from(first & 0x7F >> length), |code, offset| {
        continues(text, offset).then(|| code << 6 | u32::from(text[offset] & 0x3F))
    })?;
    let shortest = if length == 2 { 0x80 } else { 1 << (5 * length - 4) };
    (code >= shortest && (lax || char::from_u32(code).is_some())).then_some((code.into(), length))
}

/// A position, with a negative one counted from the end.
fn absolute(position: i64, text: &[u8]) -> i64 {
    if position < 0 { (text.len() as i64 + position + 1).max(0) } else { position }
}

fn encode<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let mut text = Vec::new();
    for argument in args.starting_at(0) {
        let code = argument.integer()? as u64;
        argument.require(code <= MAX_CODE_POINT.into(), "value out of range")?;
        write_utf8(&mut text, code as u32);
    }
    args.give(text)
}

fn code_points<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let text = args.at(0).bytes()?;
    let first = absolute(args.at(1).integer_or(1)?, text);
    let last = absolute(args.at(2).integer_or(first)?, text) as usize;
    args.at(1).require(first >= 1, "out of bounds")?;
    args.at(2).require(last <= text.len(), "out of bounds")?;
    let (mut offset, mut codes) = (first as usize - 1, ValueList::new());
    if last.saturating_sub(offset) > Values::MAX {
        return Err(args.cx.fault("stack overflow (string slice too long)"));
    }
    while offset < last {
        let (code, length) =
            decode(&text[offset..], args.at(3).is_true()).ok_or_else(|| args.cx.fault(INVALID))?;
        codes.push(Value::int(code));
        offset += length;
    }
    args.give(&codes[..])
}

fn length<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (text, lax) = (args.at(0).bytes()?, args.at(3).is_true());
    let first = absolute(args.at(1).integer_or(1)?, text) as usize;
    let last = absolute(args.at(2).integer_or(-1)?, text) as usize;
    args.at(1).require((1..=text.len() + 1).contains(&first), "initial position out of bounds")?;
    args.at(2).require(last <= text.len(), "final position out of bounds")?;
    let (mut offset, mut count) = (first - 1, 0i64);
    while offset < last {
        let Some((_, length)) = decode(&text[offset..], lax) else {
            return args.give((Value::NIL, offset + 1));
        };
        (offset, count) = (offset + length, count + 1);
    }
    args.give(count)
}

fn offset<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (text, count) = (args.at(0).bytes()?, args.at(1).integer()?);
    let default = if count < 0 { text.len() as i64 + 1 } else { 1 };
    let from = crate::table::index_of(absolute(args.at(2).integer_or(default)?, text));
    args.at(2).require(from <= text.len(), "position out of bounds")?;
    if count != 0 && continues(text, from) {
        return Err(args.cx.fault("initial position is a continuation byte"));
    }
    let is_start = |&offset: &usize| offset == 0 || !continues(text, offset);
    let found = match count {
        0 => (0..=from).rfind(is_start),
        1.. => (from..=text.len()).filter(is_start).nth(count as usize - 1),
        _ => (0..from).filter(is_start).nth_back(count.unsigned_abs() as usize - 1),
    };
    args.give(found.map(|offset| offset + 1))
}

fn codes<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let args = Args::new(cx, arguments.values);
    let text = args.at(0).string()?;
    args.at(0).require(!continues(text.bytes(), 0), INVALID)?;
    args.give((captured::<Value>(cx, arguments, args.at(1).is_true().into()), text, 0i64))
}

fn next_code<'gc>(args: Args<'_, 'gc>, lax: bool) -> Result<Values<'gc>> {
    let (text, previous) = (args.at(0).bytes()?, args.at(1).integer_or(0)? as usize);
    let Some(start) = (previous..text.len()).find(|&offset| !continues(text, offset)) else {
        return args.give(());
    };
    let decoded =
        decode(&text[start..], lax).filter(|&(_, length)| !continues(text, start + length));
    args.give((start + 1, decoded.ok_or_else(|| args.cx.fault(INVALID))?.0))
}
