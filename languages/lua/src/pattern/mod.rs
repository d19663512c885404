//! Lua's patterns.
//!
//! A pattern is parsed once into a list of items, which one backtracking matcher runs. That matcher is
//! staged: where the pattern is a constant, the compiler unrolls it over the items, and elsewhere it
//! is ordinary Rust. Offsets are zero-based.

mod byte_set;
mod cache;
mod matcher;
mod parse;
mod substitution;

use std::cell::Cell;

use porcini::{Gc, HeapType, Staged, Trace, boundary};

use byte_set::ByteSet;
pub use cache::PatternCache;
pub use matcher::{Match, Matcher, Matches};
pub use substitution::{Substitution, substitute};

/// Why a pattern or replacement is unusable. Displays as Lua's message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Staged, Trace, thiserror::Error)]
enum Flaw {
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
    #[error("unfinished capture")]
    UnfinishedCapture,
    #[error("too many captures")]
    TooManyCaptures,
    #[error("pattern too complex")]
    TooComplex,
    #[error("invalid use of '%' in replacement string")]
    InvalidReplacement,
}

/// A parsed pattern, and the captures of its latest match.
#[derive(HeapType, Staged, Trace)]
pub struct Pattern {
    items: Box<[Item]>,
    captures: Box<[Capture]>,
    is_anchored: bool,
    has_unfinished_capture: bool,
    /// The bytes at which a match can start.
    starters: ByteSet,
    /// The one such byte, or else 256.
    only_starter: usize,
    /// An item whose run no match starts within, if none starts at its beginning; or else `NO_ITEM`.
    leading_run: usize,
    /// How many more attempts may fail before the limits are looked at.
    patience: Cell<i64>,
}

const NO_ITEM: usize = usize::MAX;

#[derive(Staged, Trace)]
struct Item {
    kind: Kind,
    /// The bytes that it takes.
    set: ByteSet,
    /// Those at which the items after it can match.
    followers: ByteSet,
}

#[derive(Clone, Copy, PartialEq, Staged, Trace)]
enum Kind {
    Byte(u8),
    /// One byte of the set.
    One,
    /// As many as there are, within two bounds, since giving some back could not help.
    Run(usize, usize),
    /// One if that leads to a match, and else none.
    Optional,
    /// As many as lead to a match, and at least this many.
    Most(usize),
    /// As few as lead to a match.
    Fewest,
    Open(usize),
    Close(usize),
    End,
    Balanced(u8, u8),
    Frontier,
    BackReference(usize),
    /// It is an error only for a subject that gets this far, as Lua programs expect.
    Malformed(Flaw),
}

#[derive(Default, Staged, Trace)]
struct Capture {
    is_position: bool,
    start: Cell<usize>,
    end: Cell<usize>,
}

#[boundary(fold)]
#[inline(always)]
fn items<'gc>(pattern: Gc<'gc, Pattern>) -> &'gc [Item] {
    &pattern.as_ref().items
}

#[boundary(fold)]
#[inline(always)]
fn captures<'gc>(pattern: Gc<'gc, Pattern>) -> &'gc [Capture] {
    &pattern.as_ref().captures
}

#[boundary(fold)]
#[inline(always)]
fn kind_of(item: &Item) -> Kind {
    item.kind
}

impl Pattern {
    /// Whether its machine code would be short. Each choice copies or nests all that follows it.
    pub fn is_worth_unrolling(&self) -> bool {
        let is_choice =
            |item: &&Item| matches!(item.kind, Kind::Optional | Kind::Most(_) | Kind::Fewest);
        self.items.len() <= 12 && self.items.iter().filter(is_choice).count() <= 2
    }
}

/// Whether `string.find` searches for a pattern as plain text.
#[inline]
pub fn is_plain(pattern: &[u8]) -> bool {
    !pattern.iter().any(|byte| {
        matches!(byte, b'^' | b'$' | b'*' | b'+' | b'?' | b'.' | b'(' | b'[' | b'%' | b'-')
    })
}
