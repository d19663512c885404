//! Removes the block parameters that always hold the same node.
//!
//! A loop's header is made before its body is seen, so it takes every variable in scope. Those that
//! the body leaves alone must stay the nodes that they were, or a constant would stop being one.

use crate::{Block, BlockKind, End, Graph, Node};

pub(super) fn remove_invariant_parameters(graph: &mut Graph) {
    if graph.blocks().all(|block| graph[block].kind == BlockKind::Plain) {
        return;
    }
    let mut sources = vec![Vec::new(); graph.block_count()];
    for block in graph.blocks() {
        if let End::Jump(next) = graph[block].end {
            sources[next.index()].push(block);
        }
    }
    let mut replacements = Replacements(vec![None; graph.node_count()]);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in graph.blocks() {
            changed |= prune(graph, block, &sources[block.index()], &mut replacements);
        }
    }
    let replace = |input: &mut Node| *input = replacements.follow(*input);
    for node in (0..graph.node_count() as u32).map(Node) {
        graph[node].inputs.iter_mut().for_each(replace);
    }
    for block in graph.blocks() {
        graph[block].end_inputs.iter_mut().for_each(replace);
    }
}

struct Replacements(Vec<Option<Node>>);

impl Replacements {
    fn follow(&self, mut node: Node) -> Node {
        while let Some(replacement) = self.0[node.index()] {
            node = replacement;
        }
        node
    }
}

/// Prunes one block, given those that jump to it. True if it lost a parameter.
fn prune(
    graph: &mut Graph,
    block: Block,
    sources: &[Block],
    replacements: &mut Replacements,
) -> bool {
    let count = graph[block].params.len();
    for position in (0..count).rev() {
        let param = graph[block].params[position];
        let arguments = sources.iter().map(|&source| graph[source].end_inputs[position]);
        let mut others =
            arguments.map(|node| replacements.follow(node)).filter(|&node| node != param);
        if let Some(only) = others.next()
            && others.all(|other| other == only)
        {
            replacements.0[param.index()] = Some(only);
            graph[block].params.remove(position);
            for &source in sources {
                graph[source].end_inputs.remove(position);
            }
        }
    }
    graph[block].params.len() != count
}
