//! Sets of bytes as bitmaps, and the classes that patterns name with `%`.

use porcini::{Staged, Trace, staged};

use crate::text::is_space;

#[derive(Clone, Copy, PartialEq, Staged, Trace)]
pub(super) struct ByteSet([u64; 4]);

/// What `%` followed by each byte matches: a class, its complement, or the byte itself.
static ESCAPES: [ByteSet; 256] = {
    let mut sets = [ByteSet::EMPTY; 256];
    let mut index = 0;
    while index < sets.len() {
        sets[index] = ByteSet::build_escape(index as u8);
        index += 1;
    }
    sets
};

impl ByteSet {
    pub(super) const EMPTY: Self = Self([0; 4]);
    pub(super) const ALL: Self = Self([u64::MAX; 4]);

    /// The set that `%` followed by `letter` stands for.
    pub(super) fn escape(letter: u8) -> Self {
        ESCAPES[usize::from(letter)]
    }

    const fn build_escape(letter: u8) -> Self {
        let mut set = Self::EMPTY;
        let mut byte = 0u8;
        while byte.is_ascii() {
            let is_member = match letter.to_ascii_lowercase() {
                b'a' => byte.is_ascii_alphabetic(),
                b'c' => byte.is_ascii_control(),
                b'd' => byte.is_ascii_digit(),
                b'g' => byte.is_ascii_graphic(),
                b'l' => byte.is_ascii_lowercase(),
                b'p' => byte.is_ascii_punctuation(),
                b's' => is_space(byte),
                b'u' => byte.is_ascii_uppercase(),
                b'w' => byte.is_ascii_alphanumeric(),
                b'x' => byte.is_ascii_hexdigit(),
                b'z' => byte == 0,
                _ => return set.with(letter),
            };
            if is_member {
                set = set.with(byte);
            }
            byte += 1;
        }
        if letter.is_ascii_uppercase() { set.complement() } else { set }
    }

    pub(super) const fn with(mut self, byte: u8) -> Self {
        self.0[byte as usize / 64] |= 1 << (byte % 64);
        self
    }

    /// The bytes from `first` to `last` inclusive, which are none if they are out of order.
    pub(super) fn range(first: u8, last: u8) -> Self {
        let below = |limit: usize, word: usize| {
            !u64::MAX.unbounded_shl(limit.saturating_sub(64 * word) as u32)
        };
        Self(std::array::from_fn(|word| {
            below(usize::from(last) + 1, word) & !below(first.into(), word)
        }))
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub(super) const fn complement(self) -> Self {
        let [a, b, c, d] = self.0;
        Self([!a, !b, !c, !d])
    }

    pub(super) fn meets(self, other: Self) -> bool {
        self.0.iter().zip(other.0).any(|(own, other)| own & other != 0)
    }

    /// Its member, if it has exactly one.
    pub(super) fn only_member(self) -> Option<u8> {
        let word = self.0.iter().position(|&word| word != 0)?;
        let first = (64 * word) as u8 + self.0[word].trailing_zeros() as u8;
        (self == Self::EMPTY.with(first)).then_some(first)
    }
}

#[staged]
impl ByteSet {
    pub(super) fn contains(&self, byte: u8) -> bool {
        self.0[byte as usize >> 6].wrapping_shr(byte as u32) & 1 != 0
    }
}
