//! `os.time` and `os.date`, for the years from -9999 to 9999.

use jiff::civil::DateTime;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use porcini::{Cx, Result, Root, Runtime, Value, Values};

use super::arguments::{Args, Argument, Invocation, Source};
use super::convert::{ToValue, to_number};
use super::define::Module;
use crate::operations::Integral;

/// The fields of a date table.
fn fields<'gc>(moment: &ZonedDateTime) -> [(&'static str, Value<'gc>); 9] {
    let is_summer = moment.time_zone().to_offset_info(moment.timestamp()).dst().is_dst();
    [
        ("year", Value::int(moment.year().into())),
        ("month", Value::int(moment.month().into())),
        ("day", Value::int(moment.day().into())),
        ("hour", Value::int(moment.hour().into())),
        ("min", Value::int(moment.minute().into())),
        ("sec", Value::int(moment.second().into())),
        ("yday", Value::int(moment.day_of_year().into())),
        ("wday", Value::int(moment.weekday().to_sunday_one_offset().into())),
        ("isdst", Value::bool(is_summer)),
    ]
}

fn unrepresentable(cx: Cx<'_>, what: &str) -> porcini::Thrown {
    cx.fault(format!("{what} result cannot be represented in this installation"))
}

fn integer_field(call: &mut Invocation, name: &str, default: Option<i64>) -> Result<i64> {
    let value =
        call.evaluate(|args| Source::index(args.cx, args.values[0], name.to_value(args.cx)))?;
    call.scope.with(|cx| {
        let problem = match (to_number(cx, value.get(cx)).and_then(Value::cast), default) {
            (Some(Integral(number)), _) if i32::try_from(number).is_ok() => return Ok(number),
            (Some(_), _) => "is out-of-bound",
            _ if !value.get(cx).is_nil() => "is not an integer",
            (None, Some(default)) => return Ok(default),
            (None, None) => "missing in date table",
        };
        Err(cx.fault(format!("field '{name}' {problem}")))
    })
}

/// The local time that is some seconds into a month, which is counted from the start of year zero.
fn local_time(month: i64, seconds: i64) -> Option<ZonedDateTime> {
    let (year, month) = (month.div_euclid(12).try_into().ok()?, month.rem_euclid(12) as i8 + 1);
    let start = DateTime::new(year, month, 1, 0, 0, 0, 0).ok()?;
    start
        .checked_add(SignedDuration::from_secs(seconds))
        .ok()?
        .to_zoned_datetime(TimeZone::system())
        .ok()
}

/// The time zone alone decides whether a date is in summer time: `isdst` is set, but not read.
pub fn time(call: &mut Invocation) -> Result<Root> {
    if call.with(|args| args.at(0).optional(Argument::table).map(|table| table.is_none()))? {
        return call.finish(|args| args.give(Timestamp::now().as_second()));
    }
    let mut field = |name, default| integer_field(call, name, default);
    let month = field("year", None)? * 12 + field("month", None)? - 1;
    let hours = (field("day", None)? - 1) * 24 + field("hour", Some(12))?;
    let seconds = (hours * 60 + field("min", Some(0))?) * 60 + field("sec", Some(0))?;
    let moment = local_time(month, seconds)
        .ok_or_else(|| call.scope.with(|cx| unrepresentable(cx, "time")))?;
    for index in 0..fields(&moment).len() {
        call.evaluate(|args| {
            let (name, value) = fields(&moment)[index];
            Source::assign(args.cx, args.values[0], name.to_value(args.cx), value)
        })?;
    }
    call.finish(|args| args.give(moment.timestamp().as_second()))
}

pub fn date<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (template, zone) = match args.at(0).bytes_or("%c")? {
        [b'!', template @ ..] => (template, TimeZone::UTC),
        template => (template, TimeZone::system()),
    };
    let time = args
        .at(1)
        .optional(Argument::integer)?
        .map_or_else(|| Ok(Timestamp::now()), Timestamp::from_second);
    let moment = time.map_err(|_| unrepresentable(args.cx, "date"))?.to_zoned_datetime(zone);
    if !template.starts_with(b"*t") {
        return args.give(fill_in(args.at(0), template, &moment)?);
    }
    let table = Module::new(args.cx);
    fields(&moment).into_iter().for_each(|(name, value)| table.set(name, value));
    args.give(table.table)
}

/// Replaces the directives that C's `strftime` has, as in the "C" locale.
fn fill_in(argument: Argument<'_>, mut template: &[u8], moment: &ZonedDateTime) -> Result<Vec<u8>> {
    let (config, parts) = (Config::new().custom(PosixCustom::new()), BrokenDownTime::from(moment));
    let mut out = Vec::new();
    while let Some(percent) = memchr::memchr(b'%', template) {
        out.extend(&template[..percent]);
        let invalid = || {
            argument.error([b"invalid conversion specifier '", &template[percent..], b"'"].concat())
        };
        let (letter, rest) = match &template[percent + 1..] {
            [b'E', letter, rest @ ..] if b"cCxXyY".contains(letter) => (letter, rest),
            [b'O', letter, rest @ ..] if b"deHImMSuUVwWy".contains(letter) => (letter, rest),
            [letter, rest @ ..] if b"aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYzZ%".contains(letter) => {
                (letter, rest)
            }
            _ => return Err(invalid()),
        };
        let written = parts.format_with_config(&config, [b'%', *letter], &mut out);
        written.map_err(|_| unrepresentable(argument.cx, "date"))?;
        template = rest;
    }
    out.extend(template);
    Ok(out)
}
