//! Lua source text, parsed to a tree.
//!
//! One pass lexes, parses and resolves names and labels. It stops at the first error, which it
//! words and places as PUC Lua does.

pub mod ast;
mod excerpt;
mod interner;
mod jumps;
mod lexer;
mod parser;
mod scope;
mod source;
#[cfg(test)]
mod tests;
mod token;

pub use excerpt::{Literal, Setting, excerpt};
pub use source::{chunk_id, skip_file_prefix};

/// The longest source whose nodes, lines and string offsets are sure to fit in 32 bits.
const MAX_SOURCE_LENGTH: usize = i32::MAX as usize;

/// Parses a whole chunk.
pub fn parse(source: &[u8]) -> Result<ast::Chunk, SyntaxError> {
    parse_in(source, &Setting::default())
}

/// Parses the text of a function that has been taken out of its chunk.
pub fn parse_in(source: &[u8], setting: &Setting) -> Result<ast::Chunk, SyntaxError> {
    let parsed = if source.len() > MAX_SOURCE_LENGTH {
        Err(SyntaxError::new(1, format!("chunk is too long (limit is {MAX_SOURCE_LENGTH} bytes)")))
    } else {
        parser::parse_chunk(source, setting)
    };
    parsed.map_err(|error| *error)
}

/// Why a source is not a valid chunk.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {}", String::from_utf8_lossy(message))]
pub struct SyntaxError {
    /// The line that the parser had reached.
    pub line: u32,
    /// The text that follows `chunkname:line: `. It may quote source that is not UTF-8.
    pub message: Vec<u8>,
}

/// The error is boxed so that the result of each parsing step fits in registers.
type Parsed<T> = Result<T, Box<SyntaxError>>;

impl SyntaxError {
    #[cold]
    fn new(line: u32, message: impl Into<Vec<u8>>) -> Box<Self> {
        Box::new(Self { line, message: message.into() })
    }

    /// An error that quotes `text`, up to its first zero byte.
    #[cold]
    fn near(line: u32, message: &str, text: &[u8]) -> Box<Self> {
        Self::new(
            line,
            [message.as_bytes(), b" near '", crate::text::until_zero(text), b"'"].concat(),
        )
    }

    #[cold]
    fn near_end(line: u32, message: &str) -> Box<Self> {
        Self::new(line, format!("{message} near <eof>"))
    }
}
