//! Encoded snippets: the graphs of staged functions, built on first use and kept as bytes.

mod decode;
mod encode;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use decode::DecodeError;
use encode::{Encoded, Tables};

use crate::evaluate::Buffers;
use crate::{Boundary, Graph, Op, Snippet};

/// A function that no graph in the store mentions.
#[derive(Debug, thiserror::Error)]
#[error("no snippet or boundary is named `{0}`")]
pub struct MissingSnippet(pub String);

/// The graphs of staged functions, keyed by function.
#[derive(Default)]
pub struct SnippetStore {
    tables: Tables,
    encoded: FxHashMap<&'static Snippet, Rc<Encoded>>,
    expanded: FxHashMap<&'static Snippet, Rc<Graph>>,
    pub(crate) buffers: Buffers,
}

impl SnippetStore {
    fn encoded(&mut self, snippet: &'static Snippet) -> Rc<Encoded> {
        let encode = || Rc::new(self.tables.encode(&crate::stage::build(snippet)));
        self.encoded.entry(snippet).or_insert_with(encode).clone()
    }

    /// The graph of a function as it was written, with nothing inlined or folded.
    pub fn graph(&mut self, snippet: &'static Snippet) -> Rc<Graph> {
        if let Some(graph) = self.expanded.get(snippet) {
            return graph.clone();
        }
        let encoded = self.encoded(snippet);
        let graph = Rc::new(self.tables.expand(&encoded));
        self.expanded.insert(snippet, graph.clone());
        graph
    }

    /// Encodes a function and all that it reaches, and gives the snippets that are now stored.
    pub fn load_with_callees(&mut self, snippet: &'static Snippet) -> Vec<&'static Snippet> {
        self.encoded(snippet);
        loop {
            let absent: Vec<_> =
                self.tables.snippets().filter(|known| !self.encoded.contains_key(known)).collect();
            if absent.is_empty() {
                return self.encoded.keys().copied().collect();
            }
            for callee in absent {
                self.encoded(callee);
            }
        }
    }

    /// Finds a staged function by its path, among those stored or called by them.
    pub fn snippet_named(&self, name: &str) -> Result<&'static Snippet, MissingSnippet> {
        let mut known = self.encoded.keys().copied().chain(self.tables.snippets());
        known.find(|snippet| snippet.name() == name).ok_or_else(|| MissingSnippet(name.into()))
    }

    /// Finds a boundary function by its path, among those that stored functions call.
    pub fn boundary_named(&self, name: &str) -> Result<&'static Boundary, MissingSnippet> {
        let found = self.tables.ops.iter().find_map(|&(op, _)| match op {
            Op::Call(boundary) if boundary.name() == name => Some(boundary),
            _ => None,
        });
        found.ok_or_else(|| MissingSnippet(name.into()))
    }
}
