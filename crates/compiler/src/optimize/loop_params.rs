//! What stays the same around loops: whole parameters, or the tags of values.
//!
//! Both analyses are optimistic. They assume the best of a parameter until an edge disproves it, so
//! a cycle of parameters that only pass something along keeps it.

use porcini_graph::{ControlFlow, Graph, Node};

#[derive(Clone, Copy, PartialEq)]
enum Knowledge<T> {
    /// No edge has brought anything yet.
    Unreached,
    Always(T),
    Varies,
}

/// For each parameter, the property that all its arguments share. `of` gives that of any node that
/// is not a parameter, or is one that varies.
fn common<T: Copy + PartialEq>(
    graph: &Graph,
    flow: &ControlFlow,
    of: impl Fn(Node) -> Option<T>,
) -> Vec<Option<T>> {
    let mut known = vec![Knowledge::Varies; graph.node_count()];
    let merges = || {
        flow.order.iter().skip(1).flat_map(|&block| {
            graph[block].params.iter().enumerate().map(move |(at, &param)| (block, at, param))
        })
    };
    merges().for_each(|(_, _, param)| known[param.index()] = Knowledge::Unreached);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (block, position, param) in merges() {
            let arguments =
                flow.predecessors(block).iter().map(|&from| graph.argument(from, position));
            let each = arguments.map(|argument| match known[argument.index()] {
                Knowledge::Varies => of(argument).map_or(Knowledge::Varies, Knowledge::Always),
                other => other,
            });
            let merged = each.fold(known[param.index()], |merged, next| match (merged, next) {
                (Knowledge::Unreached, only) | (only, Knowledge::Unreached) => only,
                _ if merged == next => merged,
                _ => Knowledge::Varies,
            });
            changed |= std::mem::replace(&mut known[param.index()], merged) != merged;
        }
    }
    known
        .into_iter()
        .map(
            |knowledge| {
                if let Knowledge::Always(property) = knowledge { Some(property) } else { None }
            },
        )
        .collect()
}

/// For each parameter, whether it is always one and the same other node.
pub fn invariant(graph: &Graph, flow: &ControlFlow) -> Vec<bool> {
    common(graph, flow, Some).into_iter().map(|node| node.is_some()).collect()
}

/// For each parameter that is a value, the tag that it always has.
pub fn tags(graph: &Graph, flow: &ControlFlow) -> Vec<Option<u64>> {
    common(graph, flow, |node| graph.constant_tag(node))
}
