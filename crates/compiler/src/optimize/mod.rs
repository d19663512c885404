//! The optimizer. A pass analyzes a graph, then copies it through an assembler, which folds, numbers
//! values, and removes repeated guards and loads with what the analysis has found about loops.

mod copy;
mod counters;
mod escape;
mod loop_params;
mod lower;
mod simplify;

pub use escape::remove_allocations;
use lower::Lowering;
use porcini_graph::{BlockKind, ControlFlow, Graph, SnippetStore};
use simplify::Simplify;

use crate::Failure;

/// Unboxes what loops carry, and lets them keep what they do not overwrite.
pub fn simplify(graph: Graph) -> Result<Graph, Failure> {
    if graph.blocks().all(|block| graph[block].kind == BlockKind::Plain) {
        return Ok(graph);
    }
    let flow = ControlFlow::of(&graph);
    copy::copy(&graph, &flow, &mut Simplify::new(&graph, &flow, None))
}

/// As `simplify`, and replaces allocations, barriers and intrinsics with their snippets.
pub fn lower(graph: &Graph, snippets: &mut SnippetStore) -> Result<Graph, Failure> {
    let flow = ControlFlow::of(graph);
    copy::copy(graph, &flow, &mut Simplify::new(graph, &flow, Some(Lowering::new(graph, snippets))))
}
