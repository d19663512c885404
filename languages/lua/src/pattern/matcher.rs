//! Runs a pattern over a subject, by backtracking and without allocating.

use porcini::{
    Cx, Gc, IntoValue, Result, Runtime, Staged, Str, Text, Thrown, Trace, Value, ValueSource,
    Values, boundary, staged,
};

use super::{ByteSet, Flaw, Kind, NO_ITEM, Pattern, captures, items, kind_of};

/// How many choices a match may have open.
const MAX_DEPTH: usize = 200;
/// How many attempts fail between two looks at the limits. Each is a step of work.
pub(super) const PATIENCE: i64 = 256;
/// A scan of this many bytes counts as one more attempt.
const BYTES_PER_ATTEMPT: usize = 64;
/// No captures of a shorter match are too large for memory.
const SHORT_MATCH: usize = 1024;

/// One pattern, and one subject.
#[derive(Clone, Copy, Staged)]
pub struct Matcher<'gc> {
    cx: Cx<'gc>,
    pattern: Gc<'gc, Pattern>,
    subject: Text<'gc>,
}

/// A match. Its captures last until its pattern is used again.
#[derive(Clone, Copy, Staged)]
pub struct Match<'gc> {
    matcher: Matcher<'gc>,
    pub start: usize,
    pub end: usize,
}

/// Why some items have not matched.
#[derive(Clone, Copy, Staged)]
enum Miss {
    Mismatch,
    /// An error is pending.
    Failed(Thrown),
}

/// How far `gmatch` or `gsub` has got. A match may not end where the one before it did.
#[derive(Clone, Copy, Trace)]
pub struct Matches {
    from: usize,
    has_matched: bool,
}

#[boundary(pure, cold)]
pub(super) fn flawed(cx: Cx<'_>, flaw: Flaw) -> Thrown {
    cx.fault(flaw.to_string())
}

#[boundary(cold)]
fn heed_limits<'gc>(cx: Cx<'gc>, pattern: Gc<'gc, Pattern>) -> Result<()> {
    let spent = PATIENCE - pattern.patience.replace(PATIENCE);
    porcini::running::spend(spent.try_into().unwrap_or(u32::MAX));
    cx.check_interrupt()
}

#[boundary(pure)]
fn next_offset_of(subject: Text<'_>, from: usize, byte: u8) -> usize {
    memchr::memchr(byte, &subject.bytes()[from..]).map_or(subject.len(), |skipped| from + skipped)
}

/// Where the brackets that have been opened just before an offset are closed, or else past the end.
#[boundary(pure)]
#[inline]
fn closing_offset(subject: Text<'_>, from: usize, open: u8, close: u8) -> usize {
    let mut unclosed = 1usize;
    let inside = subject.bytes()[from..].iter().position(|&byte| {
        if byte == close {
            unclosed -= 1;
        } else if byte == open {
            unclosed += 1;
        }
        unclosed == 0
    });
    inside.map_or(subject.len(), |length| from + length)
}

#[boundary(pure)]
fn repeats(subject: Text<'_>, at: usize, start: usize, end: usize) -> bool {
    subject.bytes()[at..].starts_with(&subject.bytes()[start..end])
}

#[boundary(pure)]
#[inline]
fn part<'gc>(cx: Cx<'gc>, subject: Text<'gc>, start: usize, end: usize) -> Gc<'gc, Str> {
    Str::new(cx, &subject.bytes()[start..end])
}

/// The results of a match that is so long that there may be no memory for them.
#[boundary(pure, cold)]
fn long_results<'gc>(found: Match<'gc>, bounds: usize, count: usize) -> Result<Values<'gc>> {
    let bounds_values = (0..bounds).map(|index| Ok(Results { found, bounds }.nth(index)));
    let captures = (1..=count - bounds).map(|number| found.numbered_value(number as u8));
    let values: Result<Vec<_>> = bounds_values.chain(captures).collect();
    Ok(Values::from_slice(found.matcher.cx, &values?))
}

#[staged]
impl<'gc> Matcher<'gc> {
    pub fn new(cx: Cx<'gc>, pattern: Gc<'gc, Pattern>, subject: Gc<'gc, Str>) -> Self {
        Matcher { cx, pattern, subject: subject.text() }
    }

    /// The first match that starts at or after an offset, which may be past the end.
    pub fn find(self, mut start: usize) -> Result<Option<Match<'gc>>> {
        let pattern = self.pattern;
        while start <= self.subject.len() {
            if !pattern.is_anchored {
                start = self.next_starter(start);
            }
            if self.may_start(&pattern.starters, start) {
                match self.match_from(0, start, 0) {
                    Ok(end) => return Ok(Some(Match { matcher: self, start, end })),
                    Err(Miss::Failed(thrown)) => return Err(thrown),
                    Err(Miss::Mismatch) => {}
                }
            }
            if pattern.is_anchored {
                break;
            }
            if pattern.leading_run != NO_ITEM {
                start =
                    self.end_of_run(&items(pattern)[pattern.leading_run].set, start, usize::MAX);
            }
            start += 1;
            self.count_attempt()?;
        }
        Ok(None)
    }

    fn next_starter(self, mut at: usize) -> usize {
        while !self.may_start(&self.pattern.starters, at) {
            at += 1;
            if self.pattern.only_starter < 256 {
                return next_offset_of(self.subject, at, self.pattern.only_starter as u8);
            }
        }
        at
    }

    /// Whether the byte at an offset is in a set, or there is none.
    fn may_start(self, set: &ByteSet, at: usize) -> bool {
        if let Some(byte) = self.subject.byte(at) { set.contains(byte) } else { true }
    }

    fn takes(self, set: &ByteSet, at: usize) -> bool {
        matches!(self.subject.byte(at), Some(byte) if set.contains(byte))
    }

    fn end_of_run(self, set: &ByteSet, start: usize, most: usize) -> usize {
        if most == 1 {
            return if self.takes(set, start) { start + 1 } else { start };
        }
        let mut end = start;
        while self.takes(set, end) {
            end += 1;
        }
        self.count_scan(end - start);
        end
    }

    fn count_scan(self, bytes: usize) {
        if bytes >= BYTES_PER_ATTEMPT {
            let patience = &self.pattern.patience;
            patience.set(patience.get() - (bytes / BYTES_PER_ATTEMPT) as i64);
        }
    }

    fn count_attempt(self) -> Result<()> {
        let left = self.pattern.patience.get() - 1;
        self.pattern.patience.set(left);
        if left <= 0 { heed_limits(self.cx, self.pattern) } else { Ok(()) }
    }

    /// Makes a choice: matches what follows an item, at an offset.
    fn attempt(self, index: usize, at: usize, depth: usize) -> Result<usize, Miss> {
        if depth + 1 == MAX_DEPTH {
            return Err(Miss::Failed(flawed(self.cx, Flaw::TooComplex)));
        }
        if self.may_start(&items(self.pattern)[index].followers, at) {
            let outcome = self.match_from(index + 1, at, depth + 1);
            if !matches!(outcome, Err(Miss::Mismatch)) {
                return outcome;
            }
            if let Err(thrown) = self.count_attempt() {
                return Err(Miss::Failed(thrown));
            }
        }
        Err(Miss::Mismatch)
    }

    /// Matches the items from one on, at an offset, and gives where the match ends. A failure may
    /// leave captures changed, since a match sets them all.
    #[inline]
    fn match_from(self, first: usize, mut at: usize, depth: usize) -> Result<usize, Miss> {
        let all = items(self.pattern);
        #[explode]
        for index in first..all.len() {
            let item = &all[index];
            match kind_of(item) {
                Kind::Byte(expected) => match self.subject.byte(at) {
                    Some(byte) if byte == expected => at += 1,
                    _ => return Err(Miss::Mismatch),
                },
                Kind::One if self.takes(&item.set, at) => at += 1,
                Kind::Run(least, most) => {
                    let end = self.end_of_run(&item.set, at, most);
                    if least > 0 && end == at {
                        return Err(Miss::Mismatch);
                    }
                    at = end;
                }
                Kind::Optional if self.takes(&item.set, at) => {
                    let outcome = self.attempt(index, at + 1, depth);
                    if !matches!(outcome, Err(Miss::Mismatch)) {
                        return outcome;
                    }
                }
                Kind::Optional => {}
                Kind::Most(least) => return self.match_most(index, at, least, depth),
                Kind::Fewest => return self.match_fewest(index, at, depth),
                Kind::Open(capture) => captures(self.pattern)[capture].start.set(at),
                Kind::Close(capture) => captures(self.pattern)[capture].end.set(at),
                Kind::End if at == self.subject.len() => {}
                Kind::Balanced(open, close) if self.takes(&item.set, at) => {
                    let closing = closing_offset(self.subject, at + 1, open, close);
                    self.count_scan(closing - at);
                    if closing == self.subject.len() {
                        return Err(Miss::Mismatch);
                    }
                    at = closing + 1;
                }
                Kind::Frontier if self.is_frontier(&item.set, at) => {}
                Kind::BackReference(capture) => {
                    let earlier = &captures(self.pattern)[capture];
                    let (start, end) = (earlier.start.get(), earlier.end.get());
                    if earlier.is_position || !repeats(self.subject, at, start, end) {
                        return Err(Miss::Mismatch);
                    }
                    self.count_scan(end - start);
                    at += end - start;
                }
                Kind::Malformed(flaw) => return Err(Miss::Failed(flawed(self.cx, flaw))),
                _ => return Err(Miss::Mismatch),
            }
        }
        Ok(at)
    }

    #[inline(never)]
    fn match_most(
        self,
        index: usize,
        at: usize,
        least: usize,
        depth: usize,
    ) -> Result<usize, Miss> {
        let mut beyond = self.end_of_run(&items(self.pattern)[index].set, at, usize::MAX) + 1;
        while beyond > at + least {
            beyond -= 1;
            let outcome = self.attempt(index, beyond, depth);
            if !matches!(outcome, Err(Miss::Mismatch)) {
                return outcome;
            }
        }
        Err(Miss::Mismatch)
    }

    #[inline(never)]
    fn match_fewest(self, index: usize, start: usize, depth: usize) -> Result<usize, Miss> {
        let mut at = start;
        loop {
            let outcome = self.attempt(index, at, depth);
            if !matches!(outcome, Err(Miss::Mismatch)) {
                return outcome;
            } else if !self.takes(&items(self.pattern)[index].set, at) {
                self.count_scan(at - start);
                return Err(Miss::Mismatch);
            }
            at += 1;
        }
    }

    fn is_frontier(self, set: &ByteSet, at: usize) -> bool {
        !set.contains(self.subject.byte(at.wrapping_sub(1)).unwrap_or(0))
            && set.contains(self.subject.byte(at).unwrap_or(0))
    }
}

/// The results of a match: some of its two bounds, and then its captures.
#[derive(Clone, Copy, Staged)]
struct Results<'gc> {
    found: Match<'gc>,
    bounds: usize,
}

#[staged]
impl<'gc> ValueSource<'gc> for Results<'gc> {
    fn nth(self, index: usize) -> Value<'gc> {
        match index {
            _ if index >= self.bounds => self.found.capture(index - self.bounds),
            0 => Value::int(self.found.start as i64 + 1),
            _ => Value::int(self.found.end as i64),
        }
    }
}

#[staged]
impl<'gc> Match<'gc> {
    /// Its bounds and its captures, as `string.find` gives them.
    pub fn bounds_and_captures(self) -> Result<Values<'gc>> {
        self.results(2, 2 + captures(self.matcher.pattern).len())
    }

    /// Its captures, or else all of it.
    pub fn values(self) -> Result<Values<'gc>> {
        self.results(0, captures(self.matcher.pattern).len().max(1usize))
    }

    fn results(self, bounds: usize, count: usize) -> Result<Values<'gc>> {
        let (cx, length) = (self.matcher.cx, self.end - self.start);
        if self.matcher.pattern.has_unfinished_capture {
            return Err(flawed(cx, Flaw::UnfinishedCapture));
        } else if count > bounds && length > SHORT_MATCH {
            return long_results(self, bounds, count);
        }
        Ok(Values::from_source(cx, Results { found: self, bounds }, count))
    }

    /// A capture that has been closed, or all of the match if there are none.
    fn capture(self, index: usize) -> Value<'gc> {
        let (cx, subject, all) =
            (self.matcher.cx, self.matcher.subject, captures(self.matcher.pattern));
        if all.is_empty() {
            part(cx, subject, self.start, self.end).into_value()
        } else if all[index].is_position {
            Value::int(all[index].start.get() as i64 + 1)
        } else {
            part(cx, subject, all[index].start.get(), all[index].end.get()).into_value()
        }
    }
}

impl<'gc> Match<'gc> {
    /// What `%` and a digit stand for in a replacement: text, or else a position.
    #[inline]
    pub(super) fn numbered(self, number: u8) -> Result<Result<&'gc [u8], usize>> {
        let (Matcher { cx, pattern, subject }, all) =
            (self.matcher, captures(self.matcher.pattern));
        let index = usize::from(number).wrapping_sub(1);
        let is_closed = || items(pattern).iter().any(|item| item.kind == Kind::Close(index));
        match all.get(index) {
            Some(capture) if capture.is_position => Ok(Err(capture.start.get() + 1)),
            Some(_) if pattern.has_unfinished_capture && !is_closed() => {
                Err(flawed(cx, Flaw::UnfinishedCapture))
            }
            Some(capture) => Ok(Ok(&subject.bytes()[capture.start.get()..capture.end.get()])),
            None if number <= 1 => Ok(Ok(&subject.bytes()[self.start..self.end])),
            None => Err(flawed(cx, Flaw::InvalidCaptureIndex(number))),
        }
    }

    /// The same as a value. Number one is all of the match if it has no captures.
    pub(super) fn numbered_value(self, number: u8) -> Result<Value<'gc>> {
        Ok(match self.numbered(number)? {
            Ok(text) => self.matcher.cx.check(Str::try_new(self.matcher.cx, text))?.into_value(),
            Err(position) => Value::int(position as i64),
        })
    }
}

impl Matches {
    pub fn starting_at(from: usize) -> Self {
        Self { from, has_matched: false }
    }

    /// The next match. An anchored pattern has only one.
    #[inline(always)]
    pub fn next<'gc>(&mut self, matcher: Matcher<'gc>) -> Result<Option<Match<'gc>>> {
        if self.has_matched && matcher.pattern.is_anchored {
            return Ok(None);
        }
        let mut from = self.from;
        loop {
            let Some(found) = matcher.find(from)? else { return Ok(None) };
            if !self.has_matched || found.end != self.from {
                *self = Self { from: found.end, has_matched: true };
                matcher.count_attempt()?;
                return Ok(Some(found));
            }
            from += 1;
        }
    }
}
