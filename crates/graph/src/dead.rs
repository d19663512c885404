//! Removes the nodes and the block parameters that nothing needs.
//!
//! The stores that initialize a scratch area are needed only if that is. An allocation always is,
//! since it brings the next collection nearer; only escape analysis removes one.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Block, ControlFlow, Effects, End, Graph, Mutability, Node, Op};

/// The graph must have no snippet left to inline.
pub fn remove_dead_nodes(graph: &mut Graph) {
    let needed = find_needed(graph);
    for block in graph.blocks() {
        graph[block].nodes.retain(|node| needed[node.index()]);
        if let End::Jump(target) = graph[block].end {
            let kept = graph[target]
                .params
                .iter()
                .zip(&graph[block].end_inputs)
                .filter(|(param, _)| needed[param.index()]);
            graph[block].end_inputs = kept.map(|(_, &argument)| argument).collect();
        }
    }
    for block in graph.blocks().skip(1) {
        graph[block].params.retain(|param| needed[param.index()]);
    }
}

fn find_needed(graph: &Graph) -> Vec<bool> {
    let flow = ControlFlow::of(graph);
    let mut pending = Vec::new();
    let mut initializers: FxHashMap<Node, SmallVec<[Node; 4]>> = FxHashMap::default();
    let mut params: Vec<Option<(Block, usize)>> = vec![None; graph.node_count()];
    for &block in &flow.order {
        let data = &graph[block];
        data.params
            .iter()
            .enumerate()
            .for_each(|(position, param)| params[param.index()] = Some((block, position)));
        for &node in &data.nodes {
            match (graph[node].op, graph[node].inputs.get(1)) {
                (Op::Store(access), Some(&base))
                    if access.mutability == Mutability::Immutable
                        && matches!(graph[base].op, Op::Scratch(_)) =>
                {
                    initializers.entry(base).or_default().push(node);
                }
                (Op::Call(boundary), _) if boundary.effects == Effects::Folds => {}
                (
                    Op::Allocate(_)
                    | Op::Store(_)
                    | Op::Barrier(_)
                    | Op::Call(_)
                    | Op::Deoptimize(_)
                    | Op::GuestCall
                    | Op::Poll,
                    _,
                ) => pending.push(node),
                _ => {}
            }
        }
        if !matches!(data.end, End::Jump(_)) {
            pending.extend(&data.end_inputs);
        }
    }
    let mut needed = vec![false; graph.node_count()];
    while let Some(node) = pending.pop() {
        if std::mem::replace(&mut needed[node.index()], true) {
            continue;
        }
        pending.extend(&graph[node].inputs);
        if matches!(graph[node].op, Op::Scratch(_)) {
            pending.extend(initializers.remove(&node).unwrap_or_default());
        }
        if let Some((block, position)) = params[node.index()] {
            pending.extend(
                flow.predecessors(block).iter().map(|&from| graph.argument(from, position)),
            );
        }
    }
    needed
}
