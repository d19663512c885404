//! Lua patterns, matched by backtracking without allocating.
//!
//! The matcher decodes one item of the pattern at a time, as it reaches it. So a pattern needs no
//! compiling, and a malformed part is an error only for a subject that gets that far, as Lua
//! programs expect. Offsets are zero-based.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::byte_set::ByteSet;
use super::extend;
use super::number::write_integer;

const MAX_CAPTURES: usize = 32;
/// How many choice points and capture brackets a match may have open.
const MAX_DEPTH: usize = 200;

impl From<porcini::OutOfMemory> for PatternError {
    fn from(_: porcini::OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

/// Why a pattern or replacement is unusable. Displays as Lua's message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message describes its variant")]
pub enum PatternError {
    #[error("malformed pattern (ends with '%')")]
    TrailingEscape,
    #[error("malformed pattern (missing ']')")]
    UnclosedSet,
    #[error("malformed pattern (missing arguments to '%b')")]
    IncompleteBalance,
    #[error("missing '[' after '%f' in pattern")]
    IncompleteFrontier,
    #[error("invalid capture index %{0}")]
    InvalidCaptureIndex(u8),
    #[error("invalid pattern capture")]
    UnopenedCapture,
    #[error("not enough memory")]
    OutOfMemory,
    #[error("unfinished capture")]
    UnfinishedCapture,
    #[error("too many captures")]
    TooManyCaptures,
    #[error("pattern too complex")]
    TooComplex,
    #[error("invalid use of '%' in replacement string")]
    InvalidReplacement,
    #[error("interrupted!")]
    Interrupted,
}

type Result<T> = std::result::Result<T, PatternError>;

/// A captured value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capture<'a> {
    /// A part of the subject.
    Text(&'a [u8]),
    /// What `()` captures: a position as Lua counts them, from 1.
    Position(usize),
}

/// Whether `string.find` can search for `pattern` as plain text.
pub fn is_plain(pattern: &[u8]) -> bool {
    !pattern.iter().any(|byte| {
        matches!(byte, b'^' | b'$' | b'*' | b'+' | b'?' | b'.' | b'(' | b'[' | b'%' | b'-')
    })
}

/// Searches one subject for one pattern, and holds the captures of the latest match.
pub struct Matcher<'a> {
    pattern: &'a [u8],
    subject: &'a [u8],
    is_anchored: bool,
    matched: Range<usize>,
    slots: [Slot; MAX_CAPTURES],
    slot_count: usize,
    stop: &'a AtomicBool,
    /// The attempts that have not been spent from the limit on work yet.
    attempts: u8,
}

#[derive(Clone, Copy)]
enum Slot {
    Open { start: usize },
    Closed { start: usize, end: usize },
    Position(usize),
}

impl<'a> Matcher<'a> {
    /// A matcher for which a leading `^` anchors the match where the search starts.
    pub fn new(pattern: &'a [u8], subject: &'a [u8]) -> Self {
        let unanchored = pattern.strip_prefix(b"^");
        Self {
            is_anchored: unanchored.is_some(),
            ..Self::without_anchor(unanchored.unwrap_or(pattern), subject)
        }
    }

    /// A matcher for which a leading `^` is an ordinary byte, as in `string.gmatch`.
    pub fn without_anchor(pattern: &'a [u8], subject: &'a [u8]) -> Self {
        let slots = [Slot::Open { start: 0 }; MAX_CAPTURES];
        static NEVER: AtomicBool = AtomicBool::new(false);
        let (matched, stop) = (0..0, &NEVER);
        Self {
            pattern,
            subject,
            is_anchored: false,
            matched,
            slots,
            slot_count: 0,
            stop,
            attempts: 0,
        }
    }

    /// Makes it give up once a flag is set.
    #[inline]
    pub fn stop_on(&mut self, flag: &'a AtomicBool) {
        self.stop = flag;
    }

    /// Finds the first match that starts at or after `from`.
    pub fn find(&mut self, from: usize) -> Result<Option<Range<usize>>> {
        self.search(from, None)
    }

    /// Finds the match that follows one that ended at `previous_end`, as `gmatch` and `gsub` do.
    /// It may not end there too, and an anchored pattern has none.
    pub fn find_next(&mut self, previous_end: usize) -> Result<Option<Range<usize>>> {
        if self.is_anchored { Ok(None) } else { self.search(previous_end, Some(previous_end)) }
    }

    /// The latest match's captures, as `string.find` returns them.
    pub fn captures(&self) -> impl ExactSizeIterator<Item = Result<Capture<'a>>> {
        (0..self.slot_count).map(|index| self.value(index))
    }

    /// The latest match's captures, or the whole match if the pattern has none.
    pub fn values(&self) -> impl ExactSizeIterator<Item = Result<Capture<'a>>> {
        (0..self.slot_count.max(1)).map(|index| self.value(index))
    }

    /// Appends the `gsub` replacement `template`, filled in from the latest match.
    pub fn expand(&self, out: &mut Vec<u8>, mut template: &[u8]) -> Result<()> {
        while let Some(percent) = template.iter().position(|&byte| byte == b'%') {
            extend(out, &template[..percent])?;
            match template.get(percent + 1) {
                Some(b'%') => out.push(b'%'),
                Some(b'0') => extend(out, &self.subject[self.matched.clone()])?,
                Some(digit @ b'1'..=b'9') => match self.value(usize::from(digit - b'1'))? {
                    Capture::Text(text) => extend(out, text)?,
                    Capture::Position(position) => write_integer(out, position as i64),
                },
                _ => return Err(PatternError::InvalidReplacement),
            }
            template = &template[percent + 2..];
        }
        Ok(extend(out, template)?)
    }

    fn value(&self, index: usize) -> Result<Capture<'a>> {
        match self.slots[..self.slot_count].get(index) {
            Some(&Slot::Closed { start, end }) => Ok(Capture::Text(&self.subject[start..end])),
            Some(&Slot::Position(offset)) => Ok(Capture::Position(offset + 1)),
            Some(Slot::Open { .. }) => Err(PatternError::UnfinishedCapture),
            None if index == 0 => Ok(Capture::Text(&self.subject[self.matched.clone()])),
            None => Err(PatternError::InvalidCaptureIndex(index as u8 + 1)),
        }
    }

    fn search(
        &mut self,
        from: usize,
        forbidden_end: Option<usize>,
    ) -> Result<Option<Range<usize>>> {
        let first = if self.is_anchored { None } else { required_first(self.pattern) };
        let mut start = from;
        while let Some(rest) = self.subject.get(start..) {
            if let Some(first) = &first {
                let Some(skipped) = first.find_in(rest) else { break };
                start += skipped;
            }
            self.slot_count = 0;
            if let Some(end) = self.match_rest(self.pattern, start, 0)?
                && Some(end) != forbidden_end
            {
                self.matched = start..end;
                return Ok(Some(start..end));
            }
            if self.is_anchored {
                break;
            }
            start += 1;
        }
        Ok(None)
    }

    /// Matches all of `pattern` at offset `at`, and returns where the match ends. A failure
    /// leaves the captures as they were.
    fn match_rest(
        &mut self,
        mut pattern: &[u8],
        mut at: usize,
        depth: usize,
    ) -> Result<Option<usize>> {
        if depth == MAX_DEPTH {
            return Err(PatternError::TooComplex);
        }
        self.attempts = self.attempts.wrapping_add(1);
        if self.attempts == 0 {
            porcini::running::spend(1 << u8::BITS);
        }
        if self.stop.load(Ordering::Relaxed) {
            return Err(PatternError::Interrupted);
        }
        let depth = depth + 1;
        while let Some(item) = Item::take(&mut pattern)? {
            let text = &self.subject[at..];
            let length = match item {
                Item::Single(single, repetition) => match (repetition, single.starts(text)) {
                    (Repetition::Once, true) => Some(1),
                    (Repetition::Once | Repetition::OneOrMore, false) => None,
                    (_, false) => Some(0),
                    (Repetition::Optional, true) => {
                        match self.match_rest(pattern, at + 1, depth)? {
                            None => Some(0),
                            end => return Ok(end),
                        }
                    }
                    (Repetition::Fewest, true) => {
                        return self.match_fewest(&single, pattern, at, depth);
                    }
                    (Repetition::ZeroOrMore | Repetition::OneOrMore, true) => {
                        let least = at + usize::from(repetition == Repetition::OneOrMore);
                        return self.match_most(
                            least..at + single.run_length(text) + 1,
                            pattern,
                            depth,
                        );
                    }
                },
                Item::OpenCapture => {
                    return self.open_capture(Slot::Open { start: at }, pattern, at, depth);
                }
                Item::PositionCapture => {
                    return self.open_capture(Slot::Position(at), pattern, at, depth);
                }
                Item::CloseCapture => return self.close_capture(pattern, at, depth),
                Item::End => text.is_empty().then_some(0),
                Item::Balanced { open, close } => balanced_length(text, open, close),
                Item::Frontier(set) => {
                    let before = self.subject[..at].last().copied().unwrap_or(0);
                    let after = text.first().copied().unwrap_or(0);
                    (!set.contains(before) && set.contains(after)).then_some(0)
                }
                Item::BackReference(number) => self.repeated_length(number, text)?,
            };
            let Some(length) = length else { return Ok(None) };
            at += length;
        }
        Ok(Some(at))
    }

    /// Tries `pattern` at each of `offsets`, last first.
    fn match_most(
        &mut self,
        offsets: Range<usize>,
        pattern: &[u8],
        depth: usize,
    ) -> Result<Option<usize>> {
        offsets.rev().find_map(|at| self.match_rest(pattern, at, depth).transpose()).transpose()
    }

    fn match_fewest(
        &mut self,
        single: &Single,
        pattern: &[u8],
        mut at: usize,
        depth: usize,
    ) -> Result<Option<usize>> {
        loop {
            let end = self.match_rest(pattern, at, depth)?;
            if end.is_some() || !single.starts(&self.subject[at..]) {
                return Ok(end);
            }
            at += 1;
        }
    }

    fn open_capture(
        &mut self,
        slot: Slot,
        pattern: &[u8],
        at: usize,
        depth: usize,
    ) -> Result<Option<usize>> {
        *self.slots.get_mut(self.slot_count).ok_or(PatternError::TooManyCaptures)? = slot;
        self.slot_count += 1;
        let end = self.match_rest(pattern, at, depth)?;
        self.slot_count -= usize::from(end.is_none());
        Ok(end)
    }

    fn close_capture(&mut self, pattern: &[u8], at: usize, depth: usize) -> Result<Option<usize>> {
        let innermost = (0..self.slot_count).rev().find_map(|index| match self.slots[index] {
            Slot::Open { start } => Some((index, start)),
            _ => None,
        });
        let (index, start) = innermost.ok_or(PatternError::UnopenedCapture)?;
        self.slots[index] = Slot::Closed { start, end: at };
        let end = self.match_rest(pattern, at, depth)?;
        if end.is_none() {
            self.slots[index] = Slot::Open { start };
        }
        Ok(end)
    }

    /// The length of capture `number`, if `text` starts with the same bytes.
    fn repeated_length(&self, number: u8, text: &[u8]) -> Result<Option<usize>> {
        match usize::from(number)
            .checked_sub(1)
            .and_then(|index| self.slots[..self.slot_count].get(index))
        {
            Some(&Slot::Closed { start, end }) => {
                Ok(text.starts_with(&self.subject[start..end]).then_some(end - start))
            }
            Some(Slot::Position(_)) => Ok(None),
            Some(Slot::Open { .. }) | None => Err(PatternError::InvalidCaptureIndex(number)),
        }
    }
}

/// The length of the bracketed run that `text` starts with.
fn balanced_length(text: &[u8], open: u8, close: u8) -> Option<usize> {
    let mut unclosed = 1usize;
    let inside = text.strip_prefix(&[open])?.iter().position(|&byte| {
        if byte == close {
            unclosed -= 1;
        } else if byte == open {
            unclosed += 1;
        }
        unclosed == 0
    })?;
    Some(inside + 2)
}

/// What the first byte of every match must be, if the pattern's start shows it.
fn required_first(pattern: &[u8]) -> Option<Single> {
    let mut rest = pattern.strip_prefix(b"(").unwrap_or(pattern);
    match Item::take(&mut rest).ok()?? {
        Item::Single(single, Repetition::Once | Repetition::OneOrMore) => Some(single),
        Item::Balanced { open, .. } => Some(Single::Byte(open)),
        _ => None,
    }
}

enum Item {
    Single(Single, Repetition),
    OpenCapture,
    PositionCapture,
    CloseCapture,
    End,
    Balanced { open: u8, close: u8 },
    Frontier(ByteSet),
    BackReference(u8),
}

/// What matches exactly one byte.
enum Single {
    Byte(u8),
    Set(ByteSet),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Repetition {
    Once,
    Optional,
    ZeroOrMore,
    OneOrMore,
    Fewest,
}

impl Item {
    /// Decodes and consumes the first item of `pattern`.
    #[inline(always)]
    fn take(pattern: &mut &[u8]) -> Result<Option<Self>> {
        let (item, rest) = match *pattern {
            [] => return Ok(None),
            [b'(', b')', rest @ ..] => (Self::PositionCapture, rest),
            [b'(', rest @ ..] => (Self::OpenCapture, rest),
            [b')', rest @ ..] => (Self::CloseCapture, rest),
            [b'$'] => (Self::End, &[][..]),
            [b'%'] => return Err(PatternError::TrailingEscape),
            [b'%', b'b', open, close, rest @ ..] => {
                (Self::Balanced { open: *open, close: *close }, rest)
            }
            [b'%', b'b', ..] => return Err(PatternError::IncompleteBalance),
            [b'%', b'f', b'[', rest @ ..] => {
                bracketed_set(rest).map(|(set, rest)| (Self::Frontier(set), rest))?
            }
            [b'%', b'f', ..] => return Err(PatternError::IncompleteFrontier),
            [b'%', digit @ b'0'..=b'9', rest @ ..] => (Self::BackReference(digit - b'0'), rest),
            [b'%', letter, rest @ ..] if letter.is_ascii_alphabetic() => {
                Self::repeated(Single::Set(ByteSet::escape(*letter)), rest)
            }
            [b'[', rest @ ..] => {
                bracketed_set(rest).map(|(set, rest)| Self::repeated(Single::Set(set), rest))?
            }
            [b'.', rest @ ..] => Self::repeated(Single::Set(ByteSet::ALL), rest),
            [b'%', byte, rest @ ..] | [byte, rest @ ..] => {
                Self::repeated(Single::Byte(*byte), rest)
            }
        };
        *pattern = rest;
        Ok(Some(item))
    }

    /// Joins `single` to any repetition mark that `rest` starts with.
    #[inline(always)]
    fn repeated(single: Single, rest: &[u8]) -> (Self, &[u8]) {
        let (repetition, rest) = match rest {
            [b'?', rest @ ..] => (Repetition::Optional, rest),
            [b'*', rest @ ..] => (Repetition::ZeroOrMore, rest),
            [b'+', rest @ ..] => (Repetition::OneOrMore, rest),
            [b'-', rest @ ..] => (Repetition::Fewest, rest),
            _ => (Repetition::Once, rest),
        };
        (Self::Single(single, repetition), rest)
    }
}

/// Decodes the set that follows a `[`, and returns it with what follows its `]`.
fn bracketed_set(pattern: &[u8]) -> Result<(ByteSet, &[u8])> {
    let is_complement = pattern.starts_with(b"^");
    let pattern = &pattern[usize::from(is_complement)..];
    // A `]` closes the set unless it comes first or is escaped.
    let mut close = 0;
    while close == 0 || pattern.get(close) != Some(&b']') {
        close += if *pattern.get(close).ok_or(PatternError::UnclosedSet)? == b'%' { 2 } else { 1 };
    }
    let mut set = ByteSet::EMPTY;
    let mut members = &pattern[..close];
    loop {
        (set, members) = match members {
            [] => {
                return Ok((
                    if is_complement { set.complement() } else { set },
                    &pattern[close + 1..],
                ));
            }
            // Left over when a range ends in `%`, as in `[!-%%]`: it escapes the bracket.
            [b'%'] => (set.with(b']'), &[][..]),
            [b'%', letter, rest @ ..] => (set.union(ByteSet::escape(*letter)), rest),
            [first, b'-', last, rest @ ..] => (set.union(ByteSet::range(*first, *last)), rest),
            [byte, rest @ ..] => (set.with(*byte), rest),
        };
    }
}

impl Single {
    fn accepts(&self, byte: u8) -> bool {
        match self {
            Self::Byte(expected) => byte == *expected,
            Self::Set(set) => set.contains(byte),
        }
    }

    fn starts(&self, text: &[u8]) -> bool {
        text.first().is_some_and(|&byte| self.accepts(byte))
    }

    fn run_length(&self, text: &[u8]) -> usize {
        text.iter().position(|&byte| !self.accepts(byte)).unwrap_or(text.len())
    }

    fn find_in(&self, text: &[u8]) -> Option<usize> {
        match self {
            Self::Byte(byte) => memchr::memchr(*byte, text),
            Self::Set(set) => text.iter().position(|&byte| set.contains(byte)),
        }
    }
}
