//! `string.pack`, `string.unpack` and `string.packsize`, with the sizes of a 64-bit C platform.

use super::{Arguments, TextError, check_argument, extend, make_room, pad, until_zero};

const FORMAT_POSITION: usize = 1;
const DATA_POSITION: usize = 2;
const START_POSITION: usize = 3;

const INTEGER_SIZE: usize = size_of::<i64>();
const MAX_INTEGER_SIZE: usize = size_of::<i128>();
const NATIVE_ALIGNMENT: usize = 8;
const NATIVE_IS_BIG_ENDIAN: bool = cfg!(target_endian = "big");
/// The bound on a size in a format, and on the result of [`packed_size`].
const MAX_SIZE: usize = i32::MAX as usize;

/// What [`pack`] needs of its arguments besides numbers.
pub trait PackArguments: Arguments {
    /// The argument as a string, or the error for one that is missing or does not convert.
    fn string(&mut self, position: usize) -> Result<&[u8], Self::Error>;
}

/// A value that [`unpack`] read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unpacked<'a> {
    /// An integer.
    Integer(i64),
    /// A float.
    Float(f64),
    /// A part of the data.
    String(&'a [u8]),
}

/// Appends the arguments from position 2 onwards, laid out as `format` says.
pub fn pack<A: PackArguments>(
    out: &mut Vec<u8>,
    format: &[u8],
    arguments: &mut A,
) -> Result<(), A::Error> {
    let start = out.len();
    let mut reader = FormatReader::new(format);
    let mut position = FORMAT_POSITION;
    while let Some(Item { kind, size, padding }) = reader.next_item(out.len() - start)? {
        make_room(out, padding + size).map_err(TextError::from)?;
        pad(out, 0, padding);
        position += usize::from(kind != Kind::Filler);
        let check = |condition, reason| check_argument(condition, position, reason);
        let fits_unsigned = |value: u64| size >= INTEGER_SIZE || value >> (8 * size) == 0;
        match kind {
            Kind::Filler => pad(out, 0, size),
            Kind::Signed => {
                let value = i128::from(arguments.integer(position)?);
                check(sign_extend(value as u128, size) == value, "integer overflow")?;
                reader.write(out, value as u128, size);
            }
            Kind::Unsigned => {
                let value = arguments.integer(position)? as u64;
                check(fits_unsigned(value), "unsigned overflow")?;
                reader.write(out, value.into(), size);
            }
            Kind::Single => {
                reader.write(out, (arguments.float(position)? as f32).to_bits().into(), size)
            }
            Kind::Double => reader.write(out, arguments.float(position)?.to_bits().into(), size),
            Kind::FixedString => {
                let string = arguments.string(position)?;
                check(string.len() <= size, "string longer than given size")?;
                out.extend_from_slice(string);
                pad(out, 0, size - string.len());
            }
            Kind::CountedString => {
                let string = arguments.string(position)?;
                check(
                    fits_unsigned(string.len() as u64),
                    "string length does not fit in given size",
                )?;
                reader.write(out, string.len() as u128, size);
                extend(out, string).map_err(TextError::from)?;
            }
            Kind::TerminatedString => {
                let string = arguments.string(position)?;
                check(!string.contains(&0), "string contains zeros")?;
                extend(out, string).map_err(TextError::from)?;
                out.push(0);
            }
        }
    }
    Ok(())
}

/// Reads `data` from the zero-based `offset`, passing each value to `emit`. Returns the offset of
/// the first unread byte.
pub fn unpack<'a>(
    format: &[u8],
    data: &'a [u8],
    mut offset: usize,
    mut emit: impl FnMut(Unpacked<'a>),
) -> Result<usize, TextError> {
    check_argument(offset <= data.len(), START_POSITION, "initial position out of string")?;
    let take = |offset: &mut usize, length: usize| {
        check_argument(length <= data.len() - *offset, DATA_POSITION, "data string too short")?;
        *offset += length;
        Ok::<_, TextError>(&data[*offset - length..*offset])
    };
    let mut reader = FormatReader::new(format);
    while let Some(Item { kind, size, padding }) = reader.next_item(offset)? {
        let bytes = &take(&mut offset, padding + size)?[padding..];
        let too_wide = |_| {
            TextError::Message(format!("{size}-byte integer does not fit into Lua Integer").into())
        };
        let unsigned = || u64::try_from(reader.read(bytes)).map_err(too_wide);
        emit(match kind {
            Kind::Filler => continue,
            Kind::Signed => Unpacked::Integer(
                sign_extend(reader.read(bytes), size).try_into().map_err(too_wide)?,
            ),
            Kind::Unsigned => Unpacked::Integer(unsigned()? as i64),
            Kind::Single => Unpacked::Float(f32::from_bits(reader.read(bytes) as u32).into()),
            Kind::Double => Unpacked::Float(f64::from_bits(reader.read(bytes) as u64)),
            Kind::FixedString => Unpacked::String(bytes),
            Kind::CountedString => Unpacked::String(take(&mut offset, unsigned()? as usize)?),
            Kind::TerminatedString => {
                let string = until_zero(&data[offset..]);
                offset += string.len() + 1;
                check_argument(
                    offset <= data.len(),
                    DATA_POSITION,
                    "unfinished string for format 'z'",
                )?;
                Unpacked::String(string)
            }
        });
    }
    Ok(offset)
}

/// The length of what [`pack`] writes for `format`, which must have no variable-length item.
pub fn packed_size(format: &[u8]) -> Result<usize, TextError> {
    let mut reader = FormatReader::new(format);
    let mut total = 0;
    while let Some(Item { kind, size, padding }) = reader.next_item(total)? {
        let is_fixed = !matches!(kind, Kind::CountedString | Kind::TerminatedString);
        check_argument(is_fixed, FORMAT_POSITION, "variable-length format")?;
        total += padding + size;
        check_argument(total <= MAX_SIZE, FORMAT_POSITION, "format result too large")?;
    }
    Ok(total)
}

/// The low `size` bytes of `bits`, as a signed number.
fn sign_extend(bits: u128, size: usize) -> i128 {
    let unused = 8 * (MAX_INTEGER_SIZE - size);
    (bits << unused) as i128 >> unused
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Signed,
    Unsigned,
    Single,
    Double,
    FixedString,
    /// A string after its length. The item's size is that of the length.
    CountedString,
    TerminatedString,
    /// An option that has no value.
    Filler,
}

struct Item {
    kind: Kind,
    size: usize,
    /// How many bytes go before the item to align it.
    padding: usize,
}

/// Walks a format, keeping the byte order and alignment that it has set so far.
struct FormatReader<'a> {
    rest: &'a [u8],
    is_big_endian: bool,
    max_alignment: usize,
}

impl<'a> FormatReader<'a> {
    fn new(format: &'a [u8]) -> Self {
        Self { rest: until_zero(format), is_big_endian: NATIVE_IS_BIG_ENDIAN, max_alignment: 1 }
    }

    /// The next item, given how many bytes precede it.
    fn next_item(&mut self, offset: usize) -> Result<Option<Item>, TextError> {
        let aligns_to_next = self.rest.starts_with(b"X");
        let Some((kind, size)) = self.option()? else { return Ok(None) };
        let alignment_of = |(kind, size)| if kind == Kind::FixedString { 0 } else { size };
        let mut alignment = alignment_of((kind, size));
        if aligns_to_next {
            alignment = self.option()?.map_or(0, alignment_of);
            check_argument(alignment > 0, FORMAT_POSITION, "invalid next option for option 'X'")?;
        }
        let alignment = alignment.clamp(1, self.max_alignment);
        check_argument(
            alignment.is_power_of_two(),
            FORMAT_POSITION,
            "format asks for alignment not power of 2",
        )?;
        Ok(Some(Item { kind, size, padding: offset.wrapping_neg() & (alignment - 1) }))
    }

    fn option(&mut self) -> Result<Option<(Kind, usize)>, TextError> {
        let Some(&letter) = self.rest.split_off_first() else { return Ok(None) };
        let integer = if letter.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
        Ok(Some(match letter {
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'i' | b'I' => (integer, self.integer_size(4)?),
            b'l' | b'L' | b'j' | b'J' | b'T' => (integer, INTEGER_SIZE),
            b'f' => (Kind::Single, size_of::<f32>()),
            b'd' | b'n' => (Kind::Double, size_of::<f64>()),
            b's' => (Kind::CountedString, self.integer_size(INTEGER_SIZE)?),
            b'z' => (Kind::TerminatedString, 0),
            b'c' => {
                let missing = || TextError::Message("missing size for format option 'c'".into());
                (Kind::FixedString, self.size().ok_or_else(missing)?)
            }
            b'x' => (Kind::Filler, 1),
            _ => {
                self.setting(letter)?;
                (Kind::Filler, 0)
            }
        }))
    }

    /// Applies an option that takes no space of its own.
    fn setting(&mut self, letter: u8) -> Result<(), TextError> {
        match letter {
            b' ' | b'X' => {}
            b'<' => self.is_big_endian = false,
            b'>' => self.is_big_endian = true,
            b'=' => self.is_big_endian = NATIVE_IS_BIG_ENDIAN,
            b'!' => self.max_alignment = self.integer_size(NATIVE_ALIGNMENT)?,
            _ => return Err(TextError::quoting("invalid format option '", &[letter], "'")),
        }
        Ok(())
    }

    /// Reads digits for as long as any further digit would keep the size within [`MAX_SIZE`].
    fn size(&mut self) -> Option<usize> {
        let mut size = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest
            && let tens = size.unwrap_or(0) * 10
            && tens + 9 <= MAX_SIZE
        {
            size = Some(tens + usize::from(digit - b'0'));
            self.rest = rest;
        }
        size
    }

    fn integer_size(&mut self, default: usize) -> Result<usize, TextError> {
        match self.size().unwrap_or(default) {
            size @ 1..=MAX_INTEGER_SIZE => Ok(size),
            size => Err(TextError::Message(
                format!("integral size ({size}) out of limits [1,{MAX_INTEGER_SIZE}]").into(),
            )),
        }
    }

    /// Appends the low `size` bytes of `bits` in the current byte order.
    fn write(&self, out: &mut Vec<u8>, bits: u128, size: usize) {
        if self.is_big_endian {
            out.extend_from_slice(&bits.to_be_bytes()[MAX_INTEGER_SIZE - size..]);
        } else {
            out.extend_from_slice(&bits.to_le_bytes()[..size]);
        }
    }

    fn read(&self, bytes: &[u8]) -> u128 {
        let shift_in = |bits: u128, &byte: &u8| bits << 8 | u128::from(byte);
        if self.is_big_endian {
            bytes.iter().fold(0, shift_in)
        } else {
            bytes.iter().rfold(0, shift_in)
        }
    }
}
