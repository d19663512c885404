//! Finds the parameters that count up by one toward a limit, for range analysis.

use porcini_graph::{Binary, Block, ControlFlow, End, Graph, Node, Op};
use rustc_hash::FxHashMap;

/// For each counter, its limit: a node from outside the loop that it is below whenever it steps. So
/// it never wraps around, and never passes a limit that it starts within.
pub fn limits(graph: &Graph, flow: &ControlFlow) -> FxHashMap<Node, Node> {
    let mut limits = FxHashMap::default();
    for each in flow.loops() {
        let is_inside = |node| {
            each.body.iter().any(|&block| {
                graph[block].params.contains(&node) || graph[block].nodes.contains(&node)
            })
        };
        for (position, &param) in graph[each.header].params.iter().enumerate() {
            let steps =
                flow.latches(each.header).filter(|&latch| graph.argument(latch, position) != param);
            let found = steps
                .map(|latch| limit_at(graph, flow, latch, param, graph.argument(latch, position)));
            if let Some(Some(limit)) = found.reduce(|a, b| a.filter(|_| a == b))
                && !is_inside(limit)
            {
                limits.insert(param, limit);
            }
        }
    }
    limits
}

fn limit_at(
    graph: &Graph,
    flow: &ControlFlow,
    latch: Block,
    counter: Node,
    next: Node,
) -> Option<Node> {
    let step = &graph[next];
    if step.op != Op::Binary(Binary::Add)
        || step.inputs[0] != counter
        || graph.constant(step.inputs[1]) != Some(1)
    {
        return None;
    }
    let mut block = latch;
    while let &[before] = flow.predecessors(block) {
        if let End::Branch(yes, no) = graph[before].end {
            let test = &graph[graph[before].end_inputs[0]];
            if yes == block
                && no != block
                && test.op == Op::Binary(Binary::SignedLt)
                && test.inputs[0] == counter
            {
                return Some(test.inputs[1]);
            }
        }
        block = before;
    }
    None
}
