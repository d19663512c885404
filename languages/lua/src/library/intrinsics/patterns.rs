//! The intrinsics of the functions that take patterns.

use std::cell::Cell;

use porcini::{
    Cx, Gc, HeapType, IntoValue, Result, Staged, Str, Trace, Value, Values, boundary, is_constant,
    operation, staged,
};

use super::{is_absent, start_offset};
use crate::library::arguments::Args;
use crate::pattern::{Matcher, Matches, Pattern, Substitution, is_plain, substitute};

/// The position at which a search starts.
#[staged]
fn first_position<'gc>(argument: Value<'gc>) -> Option<i64> {
    if is_absent(argument) { Some(1) } else { argument.cast() }
}

/// The subject, the pattern and the first position.
pub fn search_arguments<'gc>(
    cx: Cx<'gc>,
    values: [Value<'gc>; 3],
) -> Result<(Gc<'gc, Str>, Gc<'gc, Str>, i64)> {
    let args = Args { cx, values: &values };
    Ok((args.at(0).string()?, args.at(1).string()?, args.at(2).integer_or(1)?))
}

/// The pattern with this text, if compiled code should hold a matcher for it alone.
#[boundary(fold)]
fn unrollable<'gc>(cx: Cx<'gc>, text: Gc<'gc, Str>) -> Option<Gc<'gc, Pattern>> {
    const MAX_TEXT: usize = 100;
    text.as_symbol().filter(|_| text.len() <= MAX_TEXT)?;
    Pattern::of(cx, text).ok().filter(|pattern| pattern.is_worth_unrolling())
}

#[boundary(fold)]
#[inline]
fn has_no_specials<'gc>(pattern: Gc<'gc, Str>) -> bool {
    is_plain(pattern.bytes())
}

/// `string.find` if it `has_bounds`, and else `string.match`.
#[staged]
fn search<'gc>(
    cx: Cx<'gc>,
    (subject, pattern, first): (Gc<'gc, Str>, Gc<'gc, Str>, i64),
    has_bounds: bool,
) -> Result<Values<'gc>> {
    if is_constant(pattern.into_value()) {
        if has_bounds && has_no_specials(pattern) {
            return Ok(FindText::strings(cx, subject, pattern, Value::NIL, first));
        } else if let Some(unrolled) = unrollable(cx, pattern) {
            return first_match(cx, subject, unrolled, first, has_bounds);
        }
    }
    search_for_any(cx, subject, pattern, first, has_bounds)
}

#[boundary]
fn search_for_any<'gc>(
    cx: Cx<'gc>,
    subject: Gc<'gc, Str>,
    pattern: Gc<'gc, Str>,
    first: i64,
    has_bounds: bool,
) -> Result<Values<'gc>> {
    if has_bounds && has_no_specials(pattern) {
        return Ok(FindText::strings(cx, subject, pattern, Value::NIL, first));
    }
    first_match(cx, subject, Pattern::of(cx, pattern)?, first, has_bounds)
}

#[staged]
fn first_match<'gc>(
    cx: Cx<'gc>,
    subject: Gc<'gc, Str>,
    pattern: Gc<'gc, Pattern>,
    first: i64,
    has_bounds: bool,
) -> Result<Values<'gc>> {
    match Matcher::new(cx, pattern, subject).find(start_offset(first, subject.len()))? {
        Some(found) if has_bounds => found.bounds_and_captures(),
        Some(found) => found.values(),
        None => Ok(Values::one(Value::NIL)),
    }
}

macro_rules! searches {
    ($($(#[$doc:meta])* $name:ident: $has_bounds:literal;)*) => {$(
        $(#[$doc])*
        #[operation]
        impl $name {
            #[specialization]
            fn strings<'gc>(
                cx: Cx<'gc>,
                subject: Gc<'gc, Str>,
                pattern: Gc<'gc, Str>,
                position: Value<'gc>,
                #[bind(first_position(position)?)] first: i64,
            ) -> Result<Values<'gc>> {
                search(cx, (subject, pattern, first), $has_bounds)
            }

            #[fallback]
            #[boundary]
            fn other<'gc>(
                cx: Cx<'gc>,
                subject: Value<'gc>,
                pattern: Value<'gc>,
                position: Value<'gc>,
            ) -> Result<Values<'gc>> {
                search(cx, search_arguments(cx, [subject, pattern, position])?, $has_bounds)
            }
        }
    )*};
}

searches! {
    /// `string.find(subject, pattern, position)`
    FindPattern: true;
    /// `string.match(subject, pattern, position)`
    MatchPattern: false;
}

/// `string.find(subject, text, position, true)`
#[operation]
impl FindText {
    #[specialization]
    fn strings<'gc>(
        cx: Cx<'gc>,
        subject: Gc<'gc, Str>,
        text: Gc<'gc, Str>,
        position: Value<'gc>,
        #[bind(first_position(position)?)] first: i64,
    ) -> Values<'gc> {
        let Some(start) = offset_of_text(subject, text, start_offset(first, subject.len())) else {
            return Values::one(Value::NIL);
        };
        Values::unrolled(
            cx,
            &[Value::int(start as i64 + 1), Value::int((start + text.len()) as i64)],
        )
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(
        cx: Cx<'gc>,
        subject: Value<'gc>,
        text: Value<'gc>,
        position: Value<'gc>,
    ) -> Result<Values<'gc>> {
        let (subject, text, first) = search_arguments(cx, [subject, text, position])?;
        Ok(Self::strings(cx, subject, text, Value::NIL, first))
    }
}

#[boundary(pure)]
fn offset_of_text<'gc>(subject: Gc<'gc, Str>, text: Gc<'gc, Str>, from: usize) -> Option<usize> {
    /// Setting up a search costs about as much as trying this many places.
    const FIRST_TRIES: usize = 8;
    let (rest, text) = (subject.bytes().get(from..)?, text.bytes());
    let Some(&initial) = text.first() else { return Some(from) };
    let mut start = 0;
    for _ in 0..FIRST_TRIES {
        start += memchr::memchr(initial, &rest[start..])?;
        if text.len() == 1 || rest[start..].starts_with(text) {
            return Some(from + start);
        }
        start += 1;
    }
    Some(from + start + memchr::memmem::find(&rest[start..], text)?)
}

/// What the iterator of `string.gmatch` captures.
#[derive(HeapType, Staged, Trace)]
pub struct Scan<'gc> {
    pub subject: Gc<'gc, Str>,
    pub pattern: Gc<'gc, Pattern>,
    pub matches: Cell<Matches>,
}

/// The next values of a `string.gmatch`.
#[operation]
impl NextMatch {
    #[specialization]
    #[boundary]
    fn any<'gc>(cx: Cx<'gc>, scan: Gc<'gc, Scan<'gc>>) -> Result<Values<'gc>> {
        let mut matches = scan.matches.get();
        let found = matches.next(Matcher::new(cx, scan.pattern, scan.subject))?;
        scan.matches.set(matches);
        found.map_or(Ok(Values::NONE), |found| found.values())
    }
}

/// The results of `string.gsub(...)`, or a [`Substitution`].
#[operation]
impl Substitute {
    #[specialization]
    #[boundary]
    fn any<'gc>(cx: Cx<'gc>, all: Values<'gc>) -> Result<Values<'gc>> {
        substitute(Args::new(cx, all.as_slice()))
    }
}

/// Whether that has given a [`Substitution`].
#[operation(predicate)]
impl IsSubstitution {
    #[specialization]
    fn any<'gc>(results: Value<'gc>) -> bool {
        results.cast::<Gc<'gc, Substitution<'gc>>>().is_some()
    }
}

/// Whether only Rust can carry out a substitution.
#[operation(predicate)]
impl NeedsScope {
    #[specialization]
    fn any<'gc>(job: Gc<'gc, Substitution<'gc>>) -> bool {
        job.needs_scope()
    }
}

/// The captures of a substitution's next match, or no values.
#[operation]
impl NextCaptures {
    #[specialization]
    #[boundary]
    fn any<'gc>(cx: Cx<'gc>, job: Gc<'gc, Substitution<'gc>>) -> Result<Values<'gc>> {
        job.next(cx)
    }
}

/// Replaces a substitution's latest match.
#[operation(effect)]
impl ReplaceMatch {
    #[specialization]
    #[boundary]
    fn any<'gc>(cx: Cx<'gc>, job: Gc<'gc, Substitution<'gc>>, value: Value<'gc>) -> Result<()> {
        Substitution::replace(job, cx, value)
    }
}

/// The results of a substitution.
#[operation]
impl FinishSubstitution {
    #[specialization]
    #[boundary(pure)]
    fn any<'gc>(cx: Cx<'gc>, job: Gc<'gc, Substitution<'gc>>) -> Result<Values<'gc>> {
        job.finish(cx)
    }
}
