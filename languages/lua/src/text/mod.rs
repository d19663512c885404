//! Byte-level routines behind Lua's numerals and string library, in the "C" locale.
//!
//! Nothing here knows of Lua values. A routine that takes any number of arguments asks for each
//! through [`Arguments`], in the order that decides which of several errors Lua reports.

mod float;
pub mod format;
pub mod number;
pub mod pack;

#[cfg(test)]
mod tests;

use porcini::OutOfMemory;

/// The greatest value that [`write_utf8`] encodes.
pub const MAX_CODE_POINT: u32 = 0x7FFF_FFFF;

/// The arguments of a library call, by Lua's numbering: the format string is at position 1.
pub trait Arguments {
    /// What a failed call raises.
    type Error: From<TextError>;

    /// The argument as an integer, or the error for one that is missing or does not convert.
    fn integer(&mut self, position: usize) -> Result<i64, Self::Error>;

    /// The argument as a float, or the error for one that is missing or does not convert.
    fn float(&mut self, position: usize) -> Result<f64, Self::Error>;
}

/// Why a format, or a value given for it, is unusable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TextError {
    /// A whole message, which may quote bytes that are not UTF-8.
    #[error("{}", String::from_utf8_lossy(.0))]
    Message(Vec<u8>),
    /// The parts of `bad argument #position to 'function' (reason)`.
    #[error("bad argument #{position} ({reason})")]
    Argument {
        /// The argument's position, counting from 1.
        position: usize,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// The result does not fit in memory.
    #[error("not enough memory")]
    OutOfMemory,
}

impl From<OutOfMemory> for TextError {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

/// Makes sure that appending so many bytes, and a numeral after them, does not abort the process.
#[inline]
pub fn make_room(out: &mut Vec<u8>, count: usize) -> Result<(), OutOfMemory> {
    const ALWAYS_FITS: usize = 1 << 16;
    const LONGEST_NUMERAL: usize = 512;
    if out.len() + count < ALWAYS_FITS {
        return Ok(());
    }
    porcini::running::may_hold(out.len() + count)?;
    out.try_reserve(count + LONGEST_NUMERAL).map_err(|_| OutOfMemory)
}

/// Appends bytes whose number the guest decides.
#[inline]
pub fn extend(out: &mut Vec<u8>, bytes: &[u8]) -> Result<(), OutOfMemory> {
    match *bytes {
        [] => {}
        [only] => out.push(only),
        _ => make_room(out, bytes.len()).map(|()| out.extend_from_slice(bytes))?,
    }
    Ok(())
}

/// A copy of bytes whose number the guest decides.
pub fn copy(bytes: &[u8]) -> Result<Vec<u8>, OutOfMemory> {
    let mut out = Vec::new();
    extend(&mut out, bytes).map(|()| out)
}

impl TextError {
    /// A message that has `quoted` between `before` and `after`.
    fn quoting(before: &str, quoted: &[u8], after: &str) -> Self {
        Self::Message([before.as_bytes(), quoted, after.as_bytes()].concat())
    }
}

/// Blames the argument at `position` unless `condition` holds.
fn check_argument(condition: bool, position: usize, reason: &'static str) -> Result<(), TextError> {
    if condition { Ok(()) } else { Err(TextError::Argument { position, reason }) }
}

/// Whether Lua treats `byte` as white space. Unlike [`u8::is_ascii_whitespace`], it includes the
/// vertical tab.
pub const fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// The part of `text` before its first zero byte, which is all that C would see of it.
pub fn until_zero(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}

/// Appends `code_point`, at most [`MAX_CODE_POINT`], in the original UTF-8 of up to six bytes.
pub fn write_utf8(out: &mut Vec<u8>, code_point: u32) {
    if code_point < 0x80 {
        return out.push(code_point as u8);
    }
    // Each continuation byte adds six bits and takes one from the first byte.
    let continuations = (code_point.ilog2() - 1) / 5;
    out.push(!(0x7F >> continuations) | (code_point >> (6 * continuations)) as u8);
    out.extend(
        (0..continuations).rev().map(|place| 0x80 | (code_point >> (6 * place)) as u8 & 0x3F),
    );
}

/// Appends `count` copies of `byte`.
fn pad(out: &mut Vec<u8>, byte: u8, count: usize) {
    out.resize(out.len() + count, byte);
}
