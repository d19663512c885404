//! How a client knows a source: by the path of its file, or else by a reference to its text.

use std::collections::HashMap;
use std::path::PathBuf;

use porcini_runtime::Prototype;
use serde_json::{Value, json};

use crate::Result;
use crate::functions::canonical;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum SourceId {
    /// A canonical path.
    File(PathBuf),
    /// A reference, which is an index of the texts plus one.
    Text(usize),
}

impl SourceId {
    /// The one that a request is about.
    pub fn of_request(arguments: &Value) -> Self {
        let source = &arguments["source"];
        let references = [source, arguments].map(|it| it["sourceReference"].as_u64());
        match references.into_iter().flatten().find(|&reference| reference > 0) {
            Some(reference) => Self::Text(reference as usize),
            None => Self::File(canonical(source["path"].as_str().unwrap_or_default().as_ref())),
        }
    }
}

#[derive(Default)]
pub struct Sources {
    /// The canonical form of each path that code has claimed, if a file is there.
    paths: HashMap<PathBuf, Option<PathBuf>>,
    /// The names and texts that the client has been told of. A program may load any number of others.
    /// Loading one again gives the same source, which keeps its breakpoints.
    texts: Vec<(String, Vec<u8>)>,
}

pub fn has_text(prototype: &Prototype<'_>) -> bool {
    (prototype.language().text_of)(prototype).is_some()
}

impl Sources {
    /// That of a function, unless the client cannot know of it.
    pub fn find(&mut self, prototype: &Prototype<'_>) -> Option<SourceId> {
        if let Some(path) = prototype.path() {
            let file = || path.is_file().then(|| canonical(path));
            if let Some(file) = self.paths.entry(path.into()).or_insert_with(file) {
                return Some(SourceId::File(file.clone()));
            }
        }
        let own = (prototype.language().text_of)(prototype)?;
        let is_own =
            |(name, text): &(String, Vec<u8>)| name == prototype.source() && **text == *own;
        self.texts.iter().position(is_own).map(|index| SourceId::Text(index + 1))
    }

    /// That of a function, as the protocol has it.
    pub fn describe(&mut self, prototype: &Prototype<'_>) -> Option<Value> {
        let id = self.find(prototype).or_else(|| {
            let text = (prototype.language().text_of)(prototype)?;
            self.texts.push((prototype.source().into(), text.into()));
            Some(SourceId::Text(self.texts.len()))
        });
        Some(match id? {
            SourceId::File(path) => {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                json!({ "name": name, "path": path.to_string_lossy() })
            }
            SourceId::Text(reference) => {
                json!({ "name": prototype.source(), "sourceReference": reference })
            }
        })
    }

    /// Answers the request for a text.
    pub fn content(&self, arguments: &Value) -> Result<Value> {
        match SourceId::of_request(arguments) {
            SourceId::Text(reference) if let Some((_, text)) = self.texts.get(reference - 1) => {
                Ok(json!({ "content": String::from_utf8_lossy(text) }))
            }
            _ => Err("there is no such source".into()),
        }
    }
}
