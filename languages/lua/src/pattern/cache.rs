//! The patterns that a context has parsed.

use std::cell::Cell;

use porcini::{Cx, Field, Gc, HeapType, IntoValue, Map, Result, Runtime, Staged, Str, Trace};

use super::Pattern;
use crate::State;

/// Patterns by their text. A cache that is full is replaced.
#[derive(HeapType, Staged, Trace)]
pub struct PatternCache<'gc> {
    patterns: Gc<'gc, Map<'gc>>,
    /// The length of all their texts.
    text_bytes: Cell<usize>,
}

/// How much text each cache holds. Literals have their own, since compiled code is discarded when a
/// pattern that it has unrolled dies.
const LITERAL_BYTES: usize = 64 << 10;
const COMPUTED_BYTES: usize = 4 << 10;

impl Pattern {
    /// The pattern with this text. That of a symbol is old, and the same each time.
    #[inline(always)]
    pub fn of<'gc>(cx: Cx<'gc>, text: Gc<'gc, Str>) -> Result<Gc<'gc, Self>> {
        let field = &State::of(cx).as_ref().patterns[usize::from(text.as_symbol().is_some())];
        let known = field.get().and_then(|cache| cache.patterns.get(cx, text.into_value()).cast());
        known.map_or_else(|| Self::add_to(cx, field, text), Ok)
    }

    /// The same, where a leading `^` is an ordinary byte.
    pub fn without_anchor<'gc>(cx: Cx<'gc>, text: Gc<'gc, Str>) -> Result<Gc<'gc, Self>> {
        match text.bytes() {
            [b'^', ..] => Ok(Gc::owning(cx, Self::within_limit(cx, text, false)?)),
            _ => Self::of(cx, text),
        }
    }

    fn within_limit<'gc>(cx: Cx<'gc>, text: Gc<'gc, Str>, may_anchor: bool) -> Result<Self> {
        cx.check(cx.has_room(text.len().saturating_mul(Self::BYTES_PER_BYTE)))?;
        Ok(Self::parse(text.bytes(), may_anchor))
    }

    #[cold]
    fn add_to<'gc>(
        cx: Cx<'gc>,
        field: &Field<Option<Gc<'gc, PatternCache<'gc>>>>,
        text: Gc<'gc, Str>,
    ) -> Result<Gc<'gc, Self>> {
        let parsed = Self::within_limit(cx, text, true)?;
        let (pattern, room) = match text.as_symbol() {
            Some(_) => (Gc::tenured(cx, parsed), LITERAL_BYTES),
            None => (Gc::owning(cx, parsed), COMPUTED_BYTES),
        };
        if text.len() > room {
            return Ok(pattern);
        }
        let cache =
            field.get().filter(|cache| cache.text_bytes.get() <= room).unwrap_or_else(|| {
                Gc::new(cx, PatternCache { patterns: Map::new(cx), text_bytes: Cell::new(0) })
            });
        State::of(cx).set(cx, field, Some(cache));
        cache.patterns.insert(cx, text.into_value(), pattern.into_value());
        cache.text_bytes.update(|bytes| bytes + text.len());
        Ok(pattern)
    }
}
