//! The optimizer. A pass analyzes a graph, then copies it through an assembler, which folds, numbers
//! values, and removes repeated guards and loads with what the analysis has found about loops.

mod copy;
mod loop_params;

use porcini_graph::{Graph, SnippetStore};

use crate::Failure;

/// Unboxes what loops carry, and lets them keep what they do not overwrite.
pub fn simplify(graph: &Graph) -> Graph {
    copy::copy(graph, None).expect("only lowering decodes snippets")
}

/// As `simplify`, and replaces allocations and barriers with their snippets.
pub fn lower(graph: &Graph, snippets: &mut SnippetStore) -> Result<Graph, Failure> {
    copy::copy(graph, Some(snippets))
}
