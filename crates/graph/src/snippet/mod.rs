//! Encoded snippets: the graphs of staged functions, built on first use and kept as bytes.

mod decode;
mod encode;

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

pub use decode::DecodeError;
use encode::{Encoded, Tables};

use crate::evaluate::Buffers;
use crate::{Assembler, Boundary, End, Graph, Node, Op, Snippet, remove_dead_nodes};

/// The cache of specialized snippets is emptied when it has this many.
const MAX_SPECIALIZED: usize = 512;

type Constants = smallvec::SmallVec<[Option<u64>; 4]>;

/// A function that no graph in the store mentions.
#[derive(Debug, thiserror::Error)]
#[error("no snippet or boundary is named `{0}`")]
pub struct MissingSnippet(pub String);

/// The graphs of staged functions, keyed by function.
#[derive(Default)]
pub struct SnippetStore {
    tables: Tables,
    encoded: FxHashMap<&'static Snippet, Arc<Encoded>>,
    /// Snippets with their callees inlined ahead of time, which decode several times faster.
    templates: FxHashMap<&'static Snippet, Arc<Encoded>>,
    /// Those whose template is being made, or could not be.
    untemplated: FxHashSet<&'static Snippet>,
    /// Lowered snippets, by the bits of those of their arguments that are constants.
    specialized: FxHashMap<(&'static Snippet, Constants), Arc<Encoded>>,
    /// The snippets that are being specialized.
    lowering: Vec<&'static Snippet>,
    /// The boundaries whose substitutes are being decoded or run.
    substituting: Vec<&'static Snippet>,
    expanded: FxHashMap<&'static Snippet, Arc<Graph>>,
    pub(crate) buffers: Buffers,
    /// How long it has taken to build templates, since this was last set.
    pub building_time: Duration,
}

impl SnippetStore {
    fn encoded(&mut self, snippet: &'static Snippet) -> Arc<Encoded> {
        if let Some(encoded) = self.encoded.get(&snippet) {
            return encoded.clone();
        }
        let encoded =
            self.timed(|this| Arc::new(this.tables.encode(&crate::stage::build(snippet))));
        self.encoded.insert(snippet, encoded.clone());
        encoded
    }

    fn timed<R>(&mut self, build: impl FnOnce(&mut Self) -> R) -> R {
        let (before, started) = (self.building_time, Instant::now());
        let built = build(self);
        self.building_time = before + started.elapsed();
        built
    }

    /// A function with all that it calls inlined, and folded as far as unknown arguments allow.
    fn template(&mut self, snippet: &'static Snippet) -> Arc<Encoded> {
        if let Some(template) = self.templates.get(&snippet) {
            return template.clone();
        }
        self.timed(|this| this.build_template(snippet))
    }

    fn build_template(&mut self, snippet: &'static Snippet) -> Arc<Encoded> {
        // Recursion ends only on constants, so a recursive function stays as it is.
        let plain = self.encoded(snippet);
        self.templates.insert(snippet, plain.clone());
        if plain.is_leaf {
            return plain;
        }
        self.untemplated.insert(snippet);
        let Ok(graph) = self.inline_all(snippet, Assembler::for_template(), &[]) else {
            return plain;
        };
        self.untemplated.remove(&snippet);
        let template = Arc::new(self.tables.encode(&graph));
        self.templates.insert(snippet, template.clone());
        template
    }

    /// The body of an allocation, a barrier or an intrinsic, lowered and folded for some constants.
    fn specialized(
        &mut self,
        snippet: &'static Snippet,
        constants: Constants,
    ) -> Result<Arc<Encoded>, DecodeError> {
        let key = (snippet, constants);
        if let Some(known) = self.specialized.get(&key) {
            return Ok(known.clone());
        }
        if self.specialized.len() == MAX_SPECIALIZED {
            self.specialized.clear();
        }
        let mut assembler = Assembler::default();
        assembler.lowers = true;
        if self.lowering.contains(&snippet) {
            return Err(DecodeError::Recursion(snippet));
        }
        self.lowering.push(snippet);
        let graph = self.inline_all(snippet, assembler, &key.1);
        self.lowering.pop();
        let graph = graph?;
        if graph.instructions().any(|node| graph[node].op.is_effect()) {
            return Err(DecodeError::Impure(snippet));
        }
        let specialized = Arc::new(self.tables.encode(&graph));
        self.specialized.insert(key, specialized.clone());
        Ok(specialized)
    }

    /// The graph of a function with all that it calls. It ignores the arguments that are given here.
    fn inline_all(
        &mut self,
        snippet: &'static Snippet,
        mut assembler: Assembler,
        constants: &[Option<u64>],
    ) -> Result<Graph, DecodeError> {
        let plain = self.encoded(snippet);
        let argument = |(index, ty)| {
            let parameter = assembler.parameter(ty);
            Option::flatten(constants.get::<usize>(index).copied())
                .map_or(parameter, |bits| assembler.constant(ty, bits))
        };
        let arguments: Vec<Node> =
            plain.parameter_types(&self.tables).enumerate().map(argument).collect();
        for edge in self.decode(&mut assembler, snippet, &arguments)? {
            let results = assembler.merge([edge]);
            assembler.end(End::Return, &results);
        }
        let mut graph = assembler.finish();
        remove_dead_nodes(&mut graph);
        Ok(graph)
    }

    /// What takes a snippet's place, unless this is inside that. The caller ends the substitution.
    pub(crate) fn begin_substitution(
        &mut self,
        snippet: &'static Snippet,
    ) -> Option<&'static Snippet> {
        let substitute = snippet.substitute.filter(|_| !self.substituting.contains(&snippet))?;
        self.substituting.push(snippet);
        Some(substitute())
    }

    pub(crate) fn end_substitution(&mut self) {
        self.substituting.pop();
    }

    /// The graph of a function as it was written, with nothing inlined or folded.
    pub fn graph(&mut self, snippet: &'static Snippet) -> Arc<Graph> {
        if let Some(graph) = self.expanded.get(snippet) {
            return graph.clone();
        }
        let encoded = self.encoded(snippet);
        let graph = Arc::new(self.tables.expand(&encoded));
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
