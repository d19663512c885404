//! `string.gsub`: done at once where no guest code is needed, and else a match at a time.

use std::cell::Cell;

use porcini::{
    Cx, Field, Gc, HeapType, IntoValue, Result, Runtime, Staged, Str, Symbol, Tag, Trace, Value,
    Values, staged,
};

use super::matcher::flawed;
use super::{Flaw, Match, Matcher, Matches, Pattern};
use crate::library::arguments::Args;
use crate::library::convert::{append_text, build_string, to_string};
use crate::meta::{Event, basic_type_name, may_have};
use crate::table::{self, Table};
use crate::text::extend;
use crate::text::number::write_integer;

/// A call whose replacements come from guest code.
#[derive(HeapType, Staged, Trace)]
pub struct Substitution<'gc> {
    subject: Gc<'gc, Str>,
    pattern: Gc<'gc, Pattern>,
    /// A function, or a table with a metatable.
    pub replacement: Value<'gc>,
    /// Whether Rust must make the calls, which then cannot yield.
    needs_scope: bool,
    output: Field<Gc<'gc, Str>>,
    progress: Cell<Progress>,
}

#[derive(Clone, Copy)]
struct Progress {
    matches: Matches,
    count: i64,
    limit: i64,
    /// The bounds of the latest match.
    latest: (usize, usize),
    /// How much of the subject the output stands for, once something has been replaced.
    copied: Option<usize>,
}

impl Progress {
    #[inline(always)]
    fn next<'gc>(&mut self, matcher: Matcher<'gc>) -> Result<Option<Match<'gc>>> {
        let found = if self.count < self.limit { self.matches.next(matcher)? } else { None };
        Ok(found.inspect(|found| {
            (self.count, self.latest) = (self.count + 1, (found.start, found.end))
        }))
    }

    /// Notes that the latest match is replaced, and gives the text that is kept before it.
    #[inline(always)]
    fn replace<'gc>(&mut self, subject: Gc<'gc, Str>) -> &'gc [u8] {
        &subject.bytes()[self.copied.replace(self.latest.1).unwrap_or(0)..self.latest.0]
    }

    fn results<'gc>(self, cx: Cx<'gc>, output: Gc<'gc, Str>) -> Values<'gc> {
        Values::unrolled(cx, &[output.into_value(), Value::int(self.count)])
    }
}

/// The results of `string.gsub`, or else a [`Substitution`] that is yet to be carried out.
pub fn substitute<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (cx, subject, pattern) = (args.cx, args.at(0).string()?, args.at(1).string()?);
    let (replacement, limit) = (args.at(2).or_nil(), args.at(3).integer_or(i64::MAX)?);
    let (pattern, matches) = (Pattern::of(cx, pattern)?, Matches::starting_at(0));
    let mut progress = Progress { matches, count: 0, limit, latest: (0, 0), copied: None };
    let table = replacement.cast::<Table>().filter(|&table| !may_have(table, Event::Index.mark()));
    let template = match replacement.tag() {
        Tag::STRING | Tag::INT | Tag::FLOAT => args.at(2).bytes()?,
        Tag::OBJECT if table.is_some() => &[],
        Tag::OBJECT | Tag::FUNCTION => {
            let needs_scope = replacement.tag() == Tag::OBJECT || cx.can_yield();
            let (output, progress) = (Field::new(Symbol::empty(cx).as_str()), Cell::new(progress));
            let job = Substitution { subject, pattern, replacement, needs_scope, output, progress };
            return args.give(Gc::owning(cx, job));
        }
        _ => return Err(args.at(2).expected("string/function/table")),
    };
    let matcher = Matcher::new(cx, pattern, subject);
    let output = build_string(cx, |out| {
        while let Some(found) = progress.next(matcher)? {
            let value = table
                .map(|table| Ok(table::get(cx, table, found.numbered_value(1)?)))
                .transpose()?;
            if value.is_some_and(Value::is_nil_or_false) {
                continue;
            }
            cx.check(extend(out, progress.replace(subject)))?;
            match value {
                None => expand(cx, out, template, found)?,
                Some(value) if append_text(cx, out, value)? => {}
                Some(value) => return Err(invalid_value(cx, value)),
            }
        }
        cx.check(extend(out, progress.copied.map_or(&[], |copied| &subject.bytes()[copied..])))
    })?;
    Ok(progress.results(cx, if progress.copied.is_some() { output } else { subject }))
}

#[cold]
fn invalid_value<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> porcini::Thrown {
    cx.fault(format!("invalid replacement value (a {})", basic_type_name(value)))
}

/// Appends a template, filled in from a match.
#[inline(always)]
fn expand<'gc>(
    cx: Cx<'gc>,
    out: &mut Vec<u8>,
    mut template: &[u8],
    found: Match<'gc>,
) -> Result<()> {
    while let Some(percent) = template.iter().position(|&byte| byte == b'%') {
        cx.check(extend(out, &template[..percent]))?;
        match template.get(percent + 1) {
            Some(b'%') => out.push(b'%'),
            Some(digit @ b'0'..=b'9') => match found.numbered(digit - b'0')? {
                Ok(text) => cx.check(extend(out, text))?,
                Err(position) => write_integer(out, position as i64),
            },
            _ => return Err(flawed(cx, Flaw::InvalidReplacement)),
        }
        template = &template[percent + 2..];
    }
    cx.check(extend(out, template))
}

#[staged]
impl<'gc> Substitution<'gc> {
    pub fn needs_scope(&self) -> bool {
        self.needs_scope
    }
}

impl<'gc> Substitution<'gc> {
    /// Finds the next match, and gives the function's arguments or the table's key. Without one, it
    /// gives no values.
    pub fn next(&self, cx: Cx<'gc>) -> Result<Values<'gc>> {
        let mut progress = self.progress.get();
        let found = progress.next(Matcher::new(cx, self.pattern, self.subject))?;
        self.progress.set(progress);
        match found {
            Some(found) if self.replacement.tag() == Tag::FUNCTION => found.values(),
            Some(found) => found.numbered_value(1).map(Values::one),
            None => Ok(Values::NONE),
        }
    }

    /// Replaces the latest match with what the guest has given for it.
    pub fn replace(this: Gc<'gc, Self>, cx: Cx<'gc>, value: Value<'gc>) -> Result<()> {
        if !value.is_nil_or_false() {
            let text = to_string(cx, value).ok_or_else(|| invalid_value(cx, value))?;
            let mut progress = this.progress.get();
            let parts = [progress.replace(this.subject), text.bytes()];
            this.set(cx, &this.output, cx.check(this.output.get().append(cx, &parts))?);
            this.progress.set(progress);
        }
        Ok(())
    }

    /// The results of the call.
    pub fn finish(&self, cx: Cx<'gc>) -> Result<Values<'gc>> {
        let progress = self.progress.get();
        let Some(copied) = progress.copied else { return Ok(progress.results(cx, self.subject)) };
        let output = self.output.get().append(cx, &[&self.subject.bytes()[copied..]]);
        Ok(progress.results(cx, cx.check(output)?))
    }
}
