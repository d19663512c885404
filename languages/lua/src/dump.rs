//! Binary chunks, which `string.dump` makes.
//!
//! A chunk holds a function's tokens as Lua text, and loading it parses that text. So it does not
//! depend on operations or bytecode, and can do nothing that a text chunk cannot. Users store
//! chunks: a change to the layout takes a new version, and every earlier one must still load.
//!
//! ```text
//! chunk    = "\x1bLuaTP" version:u8 length:u64 crc32:u32 contents      (little-endian)
//! contents = has_name:u8 [name:bytes] form:u8 first_line:u32 text_line:u32 count:u32 outer* text
//! outer    = name:bytes (0 upvalue | 1 nil | 2 false | 3 true | 4 i64 | 5 f64 | 6 bytes)
//! bytes    = length:u32 u8*
//! ```

use crate::origin::Origin;
use crate::syntax::ast::{Form, FunctionId};
use crate::syntax::{Literal, Setting, excerpt};

/// What every binary chunk of any Lua starts with.
pub const SIGNATURE: &[u8; 4] = b"\x1bLua";
/// Where PUC Lua has its version, 0x54, and its format, 0.
const FORMAT: &[u8; 2] = b"TP";
const VERSION: u8 = 1;
const FORMS: [Form; 3] = [Form::Block, Form::Function, Form::Method];
/// Past this, the lines of a text could overflow.
const MAX_LINE: u32 = i32::MAX as u32;

/// Why a binary chunk does not load.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("truncated chunk")]
    Truncated,
    #[error("not a binary chunk")]
    NoChunk,
    #[error("it was compiled by another implementation of Lua; load its source instead")]
    Foreign,
    #[error("format version {0} needs a later Porcini; this one reads up to version {VERSION}")]
    Newer(u8),
    #[error("corrupted chunk")]
    Corrupted,
}

/// The binary chunk of one function of a source.
pub fn write(origin: &Origin, function: FunctionId, strips: bool) -> Vec<u8> {
    let (text, setting) = excerpt(&origin.text, origin.syntax(), function);
    let has_name = !strips && !origin.is_stripped;
    let mut contents = vec![has_name.into()];
    if has_name {
        write_bytes(&mut contents, &origin.name);
    }
    contents.extend((0..).zip(FORMS).find(|&(_, form)| form == setting.form).map(|(code, _)| code));
    for number in [setting.first_line, setting.text_line, setting.outer.len() as u32] {
        contents.extend(number.to_le_bytes());
    }
    for (name, constant) in &setting.outer {
        write_bytes(&mut contents, name);
        match constant {
            None => contents.push(0),
            Some(Literal::Nil) => contents.push(1),
            Some(Literal::Boolean(value)) => contents.push(2 + u8::from(*value)),
            Some(Literal::Integer(value)) => {
                contents.extend([4].iter().chain(&value.to_le_bytes()))
            }
            Some(Literal::Float(value)) => contents.extend([5].iter().chain(&value.to_le_bytes())),
            Some(Literal::String(value)) => {
                contents.push(6);
                write_bytes(&mut contents, value);
            }
        }
    }
    contents.extend(text);
    let (length, checksum) = (contents.len() as u64, crc32fast::hash(&contents));
    [&SIGNATURE[..], FORMAT, &[VERSION], &length.to_le_bytes(), &checksum.to_le_bytes(), &contents]
        .concat()
}

fn write_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend(bytes);
}

/// The source in a binary chunk. Whatever follows the chunk is ignored.
pub fn read(chunk: &[u8]) -> Result<Origin, Refusal> {
    let mut reader = Reader(chunk);
    if reader.array()? != *SIGNATURE {
        return Err(Refusal::NoChunk);
    }
    if reader.array()? != *FORMAT {
        return Err(Refusal::Foreign);
    }
    match reader.byte()? {
        VERSION => {}
        0 => return Err(Refusal::Corrupted),
        later => return Err(Refusal::Newer(later)),
    }
    let (length, checksum) = (u64::from_le_bytes(reader.array()?), reader.number()?);
    let contents = reader.take(length)?;
    if crc32fast::hash(contents) != checksum {
        return Err(Refusal::Corrupted);
    }
    Reader(contents).origin().map_err(|_| Refusal::Corrupted)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn origin(mut self) -> Result<Origin, Refusal> {
        let name = if self.byte()? == 0 { None } else { Some(self.bytes()?) };
        let form = *FORMS.get(usize::from(self.byte()?)).ok_or(Refusal::Corrupted)?;
        let (first_line, text_line) = (self.number()?, self.number()?);
        if first_line.max(text_line) > MAX_LINE {
            return Err(Refusal::Corrupted);
        }
        let outer = (0..self.number()?).map(|_| Ok((self.bytes()?.into(), self.constant()?)));
        let outer = outer.collect::<Result<_, _>>()?;
        Ok(Origin::excerpt(name, self.0.into(), Setting { form, first_line, text_line, outer }))
    }

    fn constant(&mut self) -> Result<Option<Literal>, Refusal> {
        Ok(Some(match self.byte()? {
            0 => return Ok(None),
            1 => Literal::Nil,
            code @ (2 | 3) => Literal::Boolean(code == 3),
            4 => Literal::Integer(i64::from_le_bytes(self.array()?)),
            5 => Literal::Float(f64::from_le_bytes(self.array()?)),
            6 => Literal::String(self.bytes()?.into()),
            _ => return Err(Refusal::Corrupted),
        }))
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8], Refusal> {
        let length = usize::try_from(length).map_err(|_| Refusal::Truncated)?;
        self.0.split_off(..length).ok_or(Refusal::Truncated)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Refusal> {
        self.take(N as u64)?.try_into().map_err(|_| Refusal::Truncated)
    }

    fn byte(&mut self) -> Result<u8, Refusal> {
        self.array().map(u8::from_le_bytes)
    }

    fn number(&mut self) -> Result<u32, Refusal> {
        self.array().map(u32::from_le_bytes)
    }

    fn bytes(&mut self) -> Result<&'a [u8], Refusal> {
        let length = self.number()?;
        self.take(length.into())
    }
}
