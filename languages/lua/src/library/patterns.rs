//! The functions of the `string` module that take patterns.

use porcini::{
    Arguments, Cx, Function, Gc, Interrupter, IntoValue, Native, OutOfMemory, Prototype, Result,
    Root, Runtime, Str, Tag, Thrown, Value, Values,
};

use super::arguments::{Args, Invocation, Source};
use super::convert::{ToValue, ValueList, append_text, large_string};
use super::define::{Draft, captured, leaf, native, scoped};
use super::intrinsics::start_offset;
use crate::LUA;
use crate::meta::basic_type_name;
use crate::text::pattern::{Capture, Matcher, PatternError, is_plain};
use crate::text::{copy, extend};

pub fn open(module: &mut Draft<'_>) {
    let cx = module.cx;
    module.natives(&[
        ("string.find", leaf!(find)),
        ("string.match", leaf!(first_match)),
        ("string.gsub", scoped!(substitute)),
    ]);
    let iterator = Prototype::native(cx, &LUA, "?", 4, Native::Leaf(next_match));
    module.add(native(cx, "string.gmatch", Native::Leaf(all_matches), &[iterator.into_value()]));
}

fn malformed(cx: Cx<'_>, error: PatternError) -> Thrown {
    let outcome = match error {
        PatternError::Interrupted => cx.check_interrupt(),
        PatternError::OutOfMemory => cx.check(Err(OutOfMemory)),
        _ => Ok(()),
    };
    outcome.err().unwrap_or_else(|| cx.fault(error.to_string()))
}

/// Some values, and captures after them.
fn with_captures<'a, 'gc>(
    cx: Cx<'gc>,
    leading: &[Value<'gc>],
    captures: impl Iterator<Item = Result<Capture<'a>, PatternError>>,
) -> Result<Values<'gc>> {
    let mut values = ValueList::from_slice(leading);
    for capture in captures {
        values.push(match capture.map_err(|error| malformed(cx, error))? {
            Capture::Text(text) => large_string(cx, text)?.into_value(),
            Capture::Position(position) => position.to_value(cx),
        });
    }
    Ok(Values::from_slice(cx, &values))
}

/// The subject, the pattern, and the offset at which to start, which may be past the end.
fn search_arguments<'gc>(args: Args<'_, 'gc>) -> Result<(Gc<'gc, Str>, Gc<'gc, Str>, usize)> {
    let (subject, pattern) = (args.at(0).string()?, args.at(1).string()?);
    Ok((subject, pattern, start_offset(args.at(2).integer_or(1)?, subject.len())))
}

fn find<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (subject, pattern, from) = search_arguments(args)?;
    let Some(rest) = subject.bytes().get(from..) else { return args.give(Value::NIL) };
    if args.at(3).is_true() || is_plain(pattern.bytes()) {
        return match memchr::memmem::find(rest, pattern.bytes()) {
            Some(skipped) => args.give((from + skipped + 1, from + skipped + pattern.len())),
            None => args.give(Value::NIL),
        };
    }
    let mut matcher = Matcher::new(pattern.bytes(), subject.bytes());
    matcher.stop_on(args.cx.interrupter().stop_flag());
    match matcher.find(from).map_err(|error| malformed(args.cx, error))? {
        Some(found) => {
            let bounds = [found.start + 1, found.end].map(|position| position.to_value(args.cx));
            with_captures(args.cx, &bounds, matcher.captures())
        }
        None => args.give(Value::NIL),
    }
}

fn first_match<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (subject, pattern, from) = search_arguments(args)?;
    let mut matcher = Matcher::new(pattern.bytes(), subject.bytes());
    matcher.stop_on(args.cx.interrupter().stop_flag());
    if from > subject.len()
        || matcher.find(from).map_err(|error| malformed(args.cx, error))?.is_none()
    {
        return args.give(Value::NIL);
    }
    with_captures(args.cx, &[], matcher.values())
}

fn all_matches<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let args = Args::new(cx, arguments.values);
    let (subject, pattern, from) = search_arguments(args)?;
    let state = [subject.into_value(), pattern.into_value(), from.to_value(cx), Value::NIL];
    args.give(Function::new(cx, captured(cx, arguments, 0), &state))
}

/// The iterator of `string.gmatch`. It captures the subject, the pattern, the starting offset, and
/// the end of the latest match.
fn next_match<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let [subject, pattern] = [0, 1].map(|index| captured::<Gc<Str>>(cx, arguments, index).bytes());
    let latest = Function::capture(arguments.callee, 3);
    let mut matcher = Matcher::without_anchor(pattern, subject);
    matcher.stop_on(cx.interrupter().stop_flag());
    let found = match (latest.get(cx).cast::<i64>(), captured::<i64>(cx, arguments, 2) as usize) {
        (Some(end), _) => matcher.find_next(end as usize),
        (None, from) if from <= subject.len() => matcher.find(from),
        (None, _) => Ok(None),
    };
    let Some(found) = found.map_err(|error| malformed(cx, error))? else { return Ok(Values::NONE) };
    latest.assign(cx, found.end.to_value(cx));
    with_captures(cx, &[], matcher.values())
}

/// Replaces up to a number of matches, and counts them. `replace` appends what takes the place of
/// the latest match, and gives false to keep it.
fn replace_matches(
    (subject, pattern): (&[u8], &[u8]),
    limit: i64,
    interrupter: &Interrupter,
    mut replace: impl FnMut(&Matcher, &mut Vec<u8>) -> Result<bool>,
) -> Result<Result<(Vec<u8>, i64), PatternError>> {
    let mut matcher = Matcher::new(pattern, subject);
    matcher.stop_on(interrupter.stop_flag());
    let (mut out, mut copied, mut count) = (Vec::new(), 0, 0);
    while count < limit {
        let found = match if count == 0 { matcher.find(0) } else { matcher.find_next(copied) } {
            Ok(Some(found)) => found,
            Ok(None) => break,
            Err(error) => return Ok(Err(error)),
        };
        if extend(&mut out, &subject[copied..found.start]).is_err()
            || !replace(&matcher, &mut out)? && extend(&mut out, &subject[found.clone()]).is_err()
        {
            return Ok(Err(PatternError::OutOfMemory));
        }
        (copied, count) = (found.end, count + 1);
    }
    let rest = if count > 0 { &subject[copied..] } else { &[] };
    Ok(extend(&mut out, rest).map(|()| (out, count)).map_err(PatternError::from))
}

fn substitute(call: &mut Invocation) -> Result<Root> {
    fn texts<'gc>(args: Args<'_, 'gc>) -> Result<(&'gc [u8], &'gc [u8])> {
        Ok((args.at(0).bytes()?, args.at(1).bytes()?))
    }
    let (limit, kind) = call.with(|args| {
        texts(args).and_then(|_| Ok((args.at(3).integer_or(i64::MAX)?, args.at(2).or_nil().tag())))
    })?;
    let mut is_changed = false;
    let replaced = match kind {
        Tag::STRING | Tag::INT | Tag::FLOAT => call.with(|args| {
            let template = args.at(2).bytes()?;
            replace_matches(texts(args)?, limit, args.cx.interrupter(), |matcher, out| {
                is_changed = true;
                matcher
                    .expand(out, template)
                    .map(|()| true)
                    .map_err(|error| malformed(args.cx, error))
            })
        }),
        Tag::OBJECT | Tag::FUNCTION => {
            // Strings move while the guest runs.
            let (subject, pattern) = call.with(|args| {
                let (subject, pattern) = texts(args)?;
                Ok((args.cx.check(copy(subject))?, args.cx.check(copy(pattern))?))
            })?;
            let interrupter = call.scope.with(|cx| cx.interrupter().clone());
            replace_matches((&subject, &pattern), limit, &interrupter, |matcher, out| {
                look_up(call, matcher, out).inspect(|found| is_changed |= found)
            })
        }
        _ => Err(call.with(|args| args.at(2).expected("string/function/table"))),
    }?;
    call.finish(|args| match replaced.map_err(|error| malformed(args.cx, error))? {
        (_, count) if !is_changed => args.give((args.at(0).string()?, count)),
        (text, count) => args.give((large_string(args.cx, &text)?, count)),
    })
}

/// Appends the replacement that a table or a function has for the latest match, if it has one.
fn look_up(call: &mut Invocation, matcher: &Matcher, out: &mut Vec<u8>) -> Result<bool> {
    let replacement = call.evaluate(|args| match args.at(2).or_nil() {
        function if function.tag() == Tag::FUNCTION => {
            Ok(Source::Call(function, with_captures(args.cx, &[], matcher.values())?))
        }
        table => Source::index(
            args.cx,
            table,
            with_captures(args.cx, &[], matcher.values().take(1))?.get(0),
        ),
    })?;
    call.scope.with(|cx| match replacement.get(cx) {
        value if value.is_nil_or_false() => Ok(false),
        value if append_text(cx, out, value)? => Ok(true),
        value => Err(cx.fault(format!("invalid replacement value (a {})", basic_type_name(value)))),
    })
}
