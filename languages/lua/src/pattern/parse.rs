//! Turns a pattern's text into items, and finds the repetitions that need no backtracking.

use std::cell::Cell;

use smallvec::SmallVec;

use super::{ByteSet, Capture, Flaw, Item, Kind, NO_ITEM, Pattern};

const MAX_CAPTURES: usize = 32;
/// A longer pattern keeps all its choices, so that it is too complex just when it is for PUC Lua.
const MAX_SIMPLIFIED_ITEMS: usize = 100;

#[derive(Default)]
struct Parser {
    captures: Vec<Capture>,
    /// The captures that are open, outermost first.
    open: SmallVec<[usize; 8]>,
}

impl Pattern {
    /// The most memory that one takes for each byte of its text.
    pub const BYTES_PER_BYTE: usize = size_of::<Item>();

    /// Parses any text. Unless it `may_anchor`, a leading `^` is an ordinary byte.
    pub fn parse(text: &[u8], may_anchor: bool) -> Self {
        let unanchored = text.strip_prefix(b"^").filter(|_| may_anchor);
        let (mut rest, mut parser) = (unanchored.unwrap_or(text), Parser::default());
        let mut items = Vec::with_capacity(rest.len());
        while !rest.is_empty() {
            let (kind, set);
            (kind, set, rest) =
                parser.item(rest).unwrap_or_else(|flaw| (Kind::Malformed(flaw), ByteSet::ALL, &[]));
            items.push(Item { kind, set, followers: ByteSet::ALL });
        }
        let starters = simplify(&mut items);
        let has_back_reference =
            items.iter().any(|item| matches!(item.kind, Kind::BackReference(_)));
        let leading = items.iter().position(|item| !matches!(item.kind, Kind::Open(_)));
        let is_unbounded_run =
            |&index: &usize| matches!(items[index].kind, Kind::Run(_, usize::MAX));
        Self {
            leading_run: leading
                .filter(|it| !has_back_reference && is_unbounded_run(it))
                .unwrap_or(NO_ITEM),
            items: items.into(),
            captures: parser.captures.into(),
            is_anchored: unanchored.is_some(),
            has_unfinished_capture: !parser.open.is_empty(),
            starters,
            only_starter: starters.only_member().map_or(256, usize::from),
            patience: Cell::new(super::matcher::PATIENCE),
        }
    }
}

/// Works out each item's followers, and gives the bytes at which the whole can match or be found
/// malformed. A repetition becomes a run if what follows cannot fail, or cannot start within it.
fn simplify(items: &mut [Item]) -> ByteSet {
    let is_short = items.len() <= MAX_SIMPLIFIED_ITEMS;
    let (mut starters, mut cannot_fail) = (ByteSet::ALL, true);
    for item in items.iter_mut().rev() {
        item.followers = starters;
        let is_apart = is_short && !item.set.meets(starters);
        let is_settled = is_apart || is_short && cannot_fail;
        (starters, cannot_fail) = match item.kind {
            Kind::Open(_) | Kind::Close(_) => (starters, cannot_fail),
            Kind::Optional | Kind::Most(0) | Kind::Fewest => {
                (starters.union(item.set), cannot_fail)
            }
            _ => (item.set, false),
        };
        item.kind = match item.kind {
            Kind::Optional if is_settled => Kind::Run(0, 1),
            Kind::Most(least) if is_settled => Kind::Run(least, usize::MAX),
            Kind::Fewest if is_apart => Kind::Run(0, usize::MAX),
            kind => kind,
        };
    }
    starters
}

type Parsed<'a> = Result<(Kind, ByteSet, &'a [u8]), Flaw>;

impl Parser {
    /// The first item of some text, the bytes at which it can match, and the rest.
    fn item<'a>(&mut self, text: &'a [u8]) -> Parsed<'a> {
        let only = |byte: &u8| ByteSet::EMPTY.with(*byte);
        Ok(match text {
            [b'(', b')', rest @ ..] => (Kind::Open(self.add_capture(true)?), ByteSet::ALL, rest),
            [b'(', rest @ ..] => (Kind::Open(self.add_capture(false)?), ByteSet::ALL, rest),
            [b')', rest @ ..] => {
                (Kind::Close(self.open.pop().ok_or(Flaw::UnopenedCapture)?), ByteSet::ALL, rest)
            }
            [b'$'] => (Kind::End, ByteSet::EMPTY, &[]),
            [] | [b'%'] => return Err(Flaw::TrailingEscape),
            [b'%', b'b', open, close, rest @ ..] => {
                (Kind::Balanced(*open, *close), only(open), rest)
            }
            [b'%', b'b', ..] => return Err(Flaw::IncompleteBalance),
            [b'%', b'f', b'[', rest @ ..] => {
                bracketed_set(rest).map(|(set, rest)| (Kind::Frontier, set, rest))?
            }
            [b'%', b'f', ..] => return Err(Flaw::IncompleteFrontier),
            [b'%', digit @ b'0'..=b'9', rest @ ..] => {
                (Kind::BackReference(self.closed_capture(digit - b'0')?), ByteSet::ALL, rest)
            }
            [b'%', letter, rest @ ..] => repeated(ByteSet::escape(*letter), rest),
            [b'[', rest @ ..] => bracketed_set(rest).map(|(set, rest)| repeated(set, rest))?,
            [b'.', rest @ ..] => repeated(ByteSet::ALL, rest),
            [byte, rest @ ..] => repeated(only(byte), rest),
        })
    }

    fn add_capture(&mut self, is_position: bool) -> Result<usize, Flaw> {
        let index = self.captures.len();
        if index == MAX_CAPTURES {
            return Err(Flaw::TooManyCaptures);
        }
        self.captures.push(Capture { is_position, ..Capture::default() });
        self.open.extend((!is_position).then_some(index));
        Ok(index)
    }

    fn closed_capture(&self, number: u8) -> Result<usize, Flaw> {
        let is_closed = |index: &usize| *index < self.captures.len() && !self.open.contains(index);
        usize::from(number)
            .checked_sub(1)
            .filter(is_closed)
            .ok_or(Flaw::InvalidCaptureIndex(number))
    }
}

/// Joins a set to any repetition mark that `rest` starts with.
fn repeated(set: ByteSet, rest: &[u8]) -> (Kind, ByteSet, &[u8]) {
    match rest {
        [b'?', rest @ ..] => (Kind::Optional, set, rest),
        [b'*', rest @ ..] => (Kind::Most(0), set, rest),
        [b'+', rest @ ..] => (Kind::Most(1), set, rest),
        [b'-', rest @ ..] => (Kind::Fewest, set, rest),
        _ => (set.only_member().map_or(Kind::One, Kind::Byte), set, rest),
    }
}

/// Decodes the set that follows a `[`, and returns it with what follows its `]`.
fn bracketed_set(pattern: &[u8]) -> Result<(ByteSet, &[u8]), Flaw> {
    let is_complement = pattern.starts_with(b"^");
    let pattern = &pattern[usize::from(is_complement)..];
    // A `]` closes the set unless it comes first or is escaped.
    let mut close = 0;
    while close == 0 || pattern.get(close) != Some(&b']') {
        close += if *pattern.get(close).ok_or(Flaw::UnclosedSet)? == b'%' { 2 } else { 1 };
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
