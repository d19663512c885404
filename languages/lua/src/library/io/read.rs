//! The formats in which files are read.

use std::io::{self, BufRead, Read};

use porcini::{Cx, OutOfMemory, Result, Str, Value};

use crate::library::arguments::Argument;
use crate::library::convert::ToValue;
use crate::operations::Numeric;
use crate::text::number::parse_number;
use crate::text::{is_space, make_room};

/// The longest numeral that is read.
const MAX_NUMERAL: usize = 200;
/// The most that a line grows by between two checks of memory.
const LINE_PIECE: usize = 1 << 15;

#[derive(Clone, Copy)]
pub enum Format {
    Number,
    Line { keeps_end: bool },
    Bytes(u64),
    All,
}

impl Format {
    pub fn parse(argument: Argument<'_>) -> Result<Self> {
        if argument.or_nil().cast::<Numeric>().is_some() {
            return Ok(Self::Bytes(argument.integer()? as u64));
        }
        let text = argument.bytes()?;
        match text.strip_prefix(b"*").unwrap_or(text).first() {
            Some(b'n') => Ok(Self::Number),
            Some(b'l') => Ok(Self::Line { keeps_end: false }),
            Some(b'L') => Ok(Self::Line { keeps_end: true }),
            Some(b'a') => Ok(Self::All),
            _ => Err(argument.error("invalid format")),
        }
    }

    /// The next value, or nil if the input has none.
    pub fn read<'gc>(self, cx: Cx<'gc>, input: &mut dyn BufRead) -> io::Result<Value<'gc>> {
        let mut text = Vec::new();
        let is_found = match self {
            Self::Number => return Ok(parse_number(&numeral(input)?).to_value(cx)),
            Self::Line { keeps_end } => {
                while text.last() != Some(&b'\n') {
                    make_room(&mut text, LINE_PIECE).map_err(out_of_memory)?;
                    if input.take(LINE_PIECE as u64).read_until(b'\n', &mut text)? == 0 {
                        break;
                    }
                }
                let is_found = !text.is_empty();
                text.pop_if(|last| *last == b'\n' && !keeps_end);
                is_found
            }
            Self::Bytes(0) => !input.fill_buf()?.is_empty(),
            Self::Bytes(count) => input.take(count).read_to_end(&mut text)? > 0,
            Self::All => input.read_to_end(&mut text).map(|_| true)?,
        };
        Ok(is_found
            .then(|| Str::concat(cx, &[&text]))
            .transpose()
            .map_err(out_of_memory)?
            .to_value(cx))
    }
}

fn out_of_memory(_: OutOfMemory) -> io::Error {
    io::ErrorKind::OutOfMemory.into()
}

/// Skips white space, and reads for as long as the text could be the start of a numeral.
fn numeral(input: &mut dyn BufRead) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    while let Some(&byte) = input.fill_buf()?.first() {
        if continues(&text, byte) {
            if text.len() == MAX_NUMERAL {
                return Ok(Vec::new());
            }
            text.push(byte);
        } else if !(text.is_empty() && is_space(byte)) {
            break;
        }
        input.consume(1);
    }
    Ok(text)
}

fn continues(text: &[u8], byte: u8) -> bool {
    let unsigned = if let [b'+' | b'-', rest @ ..] = text { rest } else { text };
    let (digits, radix, mark) = match unsigned {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16, b'p'),
        digits => (digits, 10, b'e'),
    };
    let is_mark = |byte: &u8| byte.to_ascii_lowercase() == mark;
    let is_digit = |byte: &u8| char::from(*byte).is_digit(radix);
    match byte {
        b'+' | b'-' => text.is_empty() || digits.last().is_some_and(is_mark),
        _ if digits.iter().any(is_mark) => byte.is_ascii_digit(),
        b'x' | b'X' => unsigned == b"0",
        b'.' => !digits.contains(&b'.'),
        _ => is_digit(&byte) || is_mark(&byte) && digits.iter().any(is_digit),
    }
}
