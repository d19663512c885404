//! What reports say of a function.

use std::path::{Path, PathBuf};

use porcini_runtime::Prototype;
use serde_json::{Value, json};

/// A function of some source. Loading that again gives an equal one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionInfo {
    /// The path that it was loaded by, or else its source's name. Empty for a function of a library.
    pub source: String,
    pub line: u32,
    pub name: String,
    /// Tells apart functions on one line.
    key: u32,
    pub path: Option<PathBuf>,
    pub language: &'static str,
}

pub fn name_or_anonymous(name: &str) -> &str {
    if name.is_empty() { "(anonymous)" } else { name }
}

/// The one spelling of a file's path, so that any two compare equal.
pub fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into())
}

impl FunctionInfo {
    pub fn of(prototype: &Prototype<'_>) -> Self {
        let (signature, path) = (prototype.signature(), prototype.path());
        let source = path.map_or(prototype.source().into(), |path| path.to_string_lossy());
        Self {
            source: if signature.builtin { String::new() } else { source.into() },
            line: signature.line,
            name: name_or_anonymous(&signature.name).into(),
            key: signature.key,
            path: path.map(Into::into),
            language: prototype.language().id,
        }
    }

    /// `source:line`, for a line of it.
    pub fn place(&self, line: u32) -> String {
        match (&*self.source, line) {
            ("", _) => format!("({} library)", self.language),
            (source, 0) => source.into(),
            (source, _) => format!("{source}:{line}"),
        }
    }

    /// Its name and its place.
    pub fn label(&self) -> String {
        format!("{} {}", self.name, self.place(self.line))
    }

    /// An object that describes it, with more fields.
    pub fn json_with(&self, mut more: Value) -> Value {
        let own = [
            ("name", json!(self.name)),
            ("source", json!(self.source)),
            ("line", json!(self.line)),
            ("language", json!(self.language)),
        ];
        own.into_iter().for_each(|(field, value)| more[field] = value);
        more
    }
}
