//! `os.time` and `os.date`, over the C library's calendar.

use std::ffi::c_int;
use std::time::{SystemTime, UNIX_EPOCH};

use porcini::{Cx, Result, Root, Runtime, Value, Values};

use super::arguments::{Args, Argument, Invocation, Source};
use super::convert::{ToValue, to_number};
use super::define::Module;
use crate::operations::Integral;
use crate::text::until_zero;

/// The year that C counts as zero.
const FIRST_YEAR: i64 = 1900;

/// The fields of a date table.
fn fields<'gc>(date: &libc::tm) -> [(&'static str, Value<'gc>); 9] {
    let from = |first: i64, field: c_int| Value::int(first + i64::from(field));
    [
        ("year", from(FIRST_YEAR, date.tm_year)),
        ("month", from(1, date.tm_mon)),
        ("day", from(0, date.tm_mday)),
        ("hour", from(0, date.tm_hour)),
        ("min", from(0, date.tm_min)),
        ("sec", from(0, date.tm_sec)),
        ("yday", from(1, date.tm_yday)),
        ("wday", from(1, date.tm_wday)),
        ("isdst", Value::bool(date.tm_isdst > 0)),
    ]
}

fn blank_date() -> libc::tm {
    // SAFETY: it consists of integers and a pointer that may be null.
    unsafe { std::mem::zeroed() }
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}

fn unrepresentable(cx: Cx<'_>, what: &str) -> porcini::Thrown {
    cx.fault(format!("{what} result cannot be represented in this installation"))
}

fn field(call: &mut Invocation, name: &str) -> Result<Root> {
    call.evaluate(|args| Source::index(args.cx, args.values[0], name.to_value(args.cx)))
}

/// A field as C has it, which counts from zero where Lua counts from `first`.
fn integer_field(
    call: &mut Invocation,
    name: &str,
    first: i64,
    default: Option<c_int>,
) -> Result<c_int> {
    let value = field(call, name)?;
    call.scope.with(|cx| {
        let problem = match (to_number(cx, value.get(cx)).and_then(Value::cast), default) {
            (Some(Integral(number)), _) => match c_int::try_from(number.saturating_sub(first)) {
                Ok(number) => return Ok(number),
                Err(_) => "is out-of-bound",
            },
            _ if !value.get(cx).is_nil() => "is not an integer",
            (None, Some(default)) => return Ok(default),
            (None, None) => "missing in date table",
        };
        Err(cx.fault(format!("field '{name}' {problem}")))
    })
}

pub fn time(call: &mut Invocation) -> Result<Root> {
    if call.with(|args| args.at(0).optional(Argument::table).map(|table| table.is_none()))? {
        return call.finish(|args| args.give(now()));
    }
    let mut date = libc::tm {
        tm_year: integer_field(call, "year", FIRST_YEAR, None)?,
        tm_mon: integer_field(call, "month", 1, None)?,
        tm_mday: integer_field(call, "day", 0, None)?,
        tm_hour: integer_field(call, "hour", 0, Some(12))?,
        tm_min: integer_field(call, "min", 0, Some(0))?,
        tm_sec: integer_field(call, "sec", 0, Some(0))?,
        ..blank_date()
    };
    let is_summer = field(call, "isdst")?;
    date.tm_isdst = call.scope.with(|cx| match is_summer.get(cx) {
        unknown if unknown.is_nil() => -1,
        known => (!known.is_nil_or_false()).into(),
    });
    // SAFETY: it reads and normalizes the date, whatever its fields hold.
    let time = unsafe { libc::mktime(&mut date) };
    for index in 0..fields(&date).len() {
        call.evaluate(|args| {
            let (name, value) = fields(&date)[index];
            Source::assign(args.cx, args.values[0], name.to_value(args.cx), value)
        })?;
    }
    call.finish(
        |args| if time == -1 { Err(unrepresentable(args.cx, "time")) } else { args.give(time) },
    )
}

pub fn date<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (template, time) = (args.at(0).bytes_or("%c")?, args.at(1).integer_or(now())?);
    let (universal, mut date) = (template.strip_prefix(b"!"), blank_date());
    let convert = if universal.is_some() { libc::gmtime_r } else { libc::localtime_r };
    // SAFETY: either reads the time and fills in the date.
    if unsafe { convert(&time, &mut date) }.is_null() {
        return Err(unrepresentable(args.cx, "date"));
    }
    let template = universal.unwrap_or(template);
    if until_zero(template) != b"*t" {
        return args.give(fill_in(args.at(0), template, &date)?);
    }
    let table = Module::new(args.cx);
    fields(&date).into_iter().for_each(|(name, value)| table.set(name, value));
    args.give(table.table)
}

/// Replaces the directives that C99 has.
fn fill_in(argument: Argument<'_>, mut template: &[u8], date: &libc::tm) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    while let Some(percent) = memchr::memchr(b'%', template) {
        out.extend(&template[..percent]);
        template = &template[percent..];
        let length = match &template[1..] {
            [b'E', letter, ..] if b"cCxXyY".contains(letter) => 3,
            [b'O', letter, ..] if b"deHImMSuUVwWy".contains(letter) => 3,
            [letter, ..] if b"aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYzZ%".contains(letter) => 2,
            _ => {
                let quoted = until_zero(template);
                return Err(
                    argument.error([b"invalid conversion specifier '", quoted, b"'"].concat())
                );
            }
        };
        let (mut directive, mut text) = ([0u8; 4], [0u8; 256]);
        directive[..length].copy_from_slice(&template[..length]);
        // SAFETY: the directive ends with a zero, the size is the buffer's, and C made the date.
        let written = unsafe {
            libc::strftime(text.as_mut_ptr().cast(), text.len(), directive.as_ptr().cast(), date)
        };
        out.extend(&text[..written]);
        template = &template[length..];
    }
    out.extend(template);
    Ok(out)
}
