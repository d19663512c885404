//! Encoded snippets: the graphs of staged functions, built on first use and kept as bytes.

mod decode;
mod encode;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use decode::DecodeError;
use encode::{Encoded, Tables};

use crate::evaluate::Buffers;
use crate::{Assembler, Boundary, End, Graph, Node, Op, Snippet, remove_dead_nodes};

/// A function that no graph in the store mentions.
#[derive(Debug, thiserror::Error)]
#[error("no snippet or boundary is named `{0}`")]
pub struct MissingSnippet(pub String);

/// The graphs of staged functions, keyed by function.
#[derive(Default)]
pub struct SnippetStore {
    tables: Tables,
    encoded: FxHashMap<&'static Snippet, Rc<Encoded>>,
    /// Snippets with their callees inlined ahead of time, which decode several times faster.
    templates: FxHashMap<&'static Snippet, Rc<Encoded>>,
    expanded: FxHashMap<&'static Snippet, Rc<Graph>>,
    pub(crate) buffers: Buffers,
}

impl SnippetStore {
    fn encoded(&mut self, snippet: &'static Snippet) -> Rc<Encoded> {
        let encode = || Rc::new(self.tables.encode(&crate::stage::build(snippet)));
        self.encoded.entry(snippet).or_insert_with(encode).clone()
    }

    /// A function with all that it calls inlined, and folded as far as unknown arguments allow.
    fn template(&mut self, snippet: &'static Snippet) -> Rc<Encoded> {
        if let Some(template) = self.templates.get(&snippet) {
            return template.clone();
        }
        // Recursion ends only on constants, so a recursive function stays as it is.
        let plain = self.encoded(snippet);
        self.templates.insert(snippet, plain.clone());
        if plain.is_leaf {
            return plain;
        }
        let mut assembler = Assembler::for_template();
        let parameters: Vec<Node> =
            plain.parameter_types(&self.tables).map(|ty| assembler.parameter(ty)).collect();
        let Ok(returns) = self.decode(&mut assembler, snippet, &parameters) else { return plain };
        for edge in returns {
            let results = assembler.merge([edge]);
            assembler.end(End::Return, &results);
        }
        let mut graph = assembler.finish();
        remove_dead_nodes(&mut graph);
        let template = Rc::new(self.tables.encode(&graph));
        self.templates.insert(snippet, template.clone());
        template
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
