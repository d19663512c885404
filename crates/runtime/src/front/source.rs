//! Source text, and stretches of it.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::{fmt, fs, io};

use crate::SyntaxError;

/// A program's text, with the name that messages know it by. Clones share the text.
#[derive(Clone)]
pub struct Source(Arc<Contents>);

struct Contents {
    name: Box<str>,
    kind: SourceKind,
    bytes: Box<[u8]>,
    /// Where each line starts. Filled on first use.
    lines: OnceLock<Box<[usize]>>,
}

/// Where a [`Source`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    /// A file, whose path is the source's name.
    File,
    /// A string.
    Text,
    /// A string whose value is wanted, as in a REPL. A language should accept a bare expression.
    Entry,
}

impl Source {
    /// A source of the kind [`SourceKind::Text`].
    pub fn new(name: &str, text: impl Into<Vec<u8>>) -> Self {
        Self::of_kind(SourceKind::Text, name, text.into())
    }

    /// A source of the kind [`SourceKind::Entry`].
    pub fn entry(name: &str, text: impl Into<Vec<u8>>) -> Self {
        Self::of_kind(SourceKind::Entry, name, text.into())
    }

    /// Reads a file. It loses any byte order mark, and the text of a first line that starts with `#!`.
    pub fn read(path: impl AsRef<Path>) -> io::Result<Self> {
        let file = fs::read(&path)?;
        let mut text = file.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&file);
        if text.starts_with(b"#!") {
            text = &text[text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len())..];
        }
        Ok(Self::of_kind(SourceKind::File, &path.as_ref().to_string_lossy(), text.into()))
    }

    pub(crate) fn of_kind(kind: SourceKind, name: &str, bytes: Vec<u8>) -> Self {
        let (name, bytes) = (name.into(), bytes.into());
        Self(Arc::new(Contents { name, kind, bytes, lines: OnceLock::new() }))
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Where it comes from.
    pub fn kind(&self) -> SourceKind {
        self.0.kind
    }

    /// Its text, in any encoding.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// Its text, or an error at the first byte that is not UTF-8.
    pub fn text(&self) -> Result<&str, SyntaxError> {
        str::from_utf8(self.bytes()).map_err(|error| {
            let start = error.valid_up_to();
            self.section(start..start + 1).error("the source is not UTF-8")
        })
    }

    fn line_starts(&self) -> &[usize] {
        let after_newlines = || memchr::memchr_iter(b'\n', self.bytes()).map(|at| at + 1);
        self.0.lines.get_or_init(|| [0].into_iter().chain(after_newlines()).collect())
    }

    /// The line, from 1, that holds the byte at an offset.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset) as u32
    }

    /// The stretch between two byte offsets, as far as that lies within the text.
    pub fn section(&self, range: Range<usize>) -> Section {
        let end = range.end.min(self.bytes().len());
        let start = range.start.min(end);
        Section { source: self.clone(), range: start..end, line: self.line_of(start) }
    }

    /// A line, from 1, without the blanks around it. One that the text lacks is empty.
    pub fn line(&self, line: u32) -> Section {
        let whole = self.whole_line(line);
        let text = &self.bytes()[whole.clone()];
        let start = whole.end - text.trim_ascii_start().len();
        Section { source: self.clone(), range: start..start + text.trim_ascii().len(), line }
    }

    /// A line without its ending.
    pub(super) fn whole_line(&self, line: u32) -> Range<usize> {
        let start_of = |index: usize| self.line_starts().get(index).copied();
        let start = start_of((line as usize).wrapping_sub(1)).unwrap_or(self.bytes().len());
        let end = start_of(line as usize).unwrap_or(self.bytes().len()).max(start);
        let text = &self.bytes()[start..end];
        let text = text.strip_suffix(b"\n").unwrap_or(text);
        start..start + text.strip_suffix(b"\r").unwrap_or(text).len()
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}

/// A stretch of a [`Source`]. It displays as `name:line`.
#[derive(Clone, Debug)]
pub struct Section {
    source: Source,
    range: Range<usize>,
    line: u32,
}

impl Section {
    /// What it is a stretch of.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Its byte offsets.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The line, from 1, that it starts on.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// Its text.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.source.bytes()[self.range()])
    }

    /// The error of a source whose one known mistake is here.
    pub fn error(self, message: impl Into<String>) -> SyntaxError {
        vec![crate::Diagnostic { message: message.into(), section: self }].into()
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.name(), self.line)
    }
}
