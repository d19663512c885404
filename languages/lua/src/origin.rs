//! What the functions of a chunk keep of where they came from.

use std::borrow::Cow;
use std::cell::OnceCell;

use porcini::Prototype;

use crate::syntax::ast::{Chunk, FunctionId};
use crate::syntax::{Setting, parse_in};

/// The source of a chunk.
pub struct Origin {
    /// Such as `@file.lua`.
    pub name: Box<[u8]>,
    pub text: Box<[u8]>,
    pub setting: Setting,
    /// Whether it came from a stripped dump, so that its lines and its variables' names are hidden.
    pub is_stripped: bool,
    syntax: OnceCell<Chunk>,
}

impl Origin {
    /// A whole file or string.
    pub fn new(name: &[u8], text: impl Into<Box<[u8]>>) -> Self {
        Self::excerpt(Some(name), text.into(), Setting::default())
    }

    /// One function of a chunk. It is stripped if it has no name.
    pub fn excerpt(name: Option<&[u8]>, text: Box<[u8]>, setting: Setting) -> Self {
        let (name, is_stripped) = (name.unwrap_or(b"=?").into(), name.is_none());
        Self { name, text, setting, is_stripped, syntax: OnceCell::new() }
    }

    /// Where a function is defined, unless it is of the library or of another language.
    pub fn of<'a>(prototype: &'a Prototype<'_>) -> Option<(&'a Self, FunctionId)> {
        let signature = prototype.signature();
        let origin = prototype.origin().filter(|_| !signature.builtin)?;
        Some((origin, FunctionId::new(signature.key as usize)))
    }

    /// Its tree. Few programs need that after loading, so it is parsed again for the first that does.
    pub fn syntax(&self) -> &Chunk {
        self.syntax.get_or_init(|| {
            parse_in(&self.text, &self.setting).expect("it was parsed when it was loaded")
        })
    }
}

/// The text of a function's chunk. That of an excerpt is moved down to its line.
pub fn text_of<'a>(prototype: &'a Prototype<'_>) -> Option<Cow<'a, [u8]>> {
    /// A dump can claim any line.
    const MAX_MOVED: u32 = 1 << 24;
    let (origin, _) = Origin::of(prototype).filter(|(origin, _)| !origin.is_stripped)?;
    match origin.setting.text_line {
        ..=1 => Some(origin.text[..].into()),
        line @ ..MAX_MOVED => {
            Some([&b"\n".repeat(line as usize - 1), &*origin.text].concat().into())
        }
        _ => None,
    }
}
