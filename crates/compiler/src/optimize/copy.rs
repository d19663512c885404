//! Copies a graph through an assembler.

use porcini_graph::{
    Assembler, Block, Clobbers, ControlFlow, Edge, End, Graph, Inputs, Node, Op, SnippetStore,
    Values,
};

use super::loop_params;
use crate::Failure;

struct Copier<'a> {
    graph: &'a Graph,
    assembler: Assembler,
    /// The copy of each node.
    copies: Vec<Node>,
    /// The copy of each loop's header.
    headers: Vec<Option<Block>>,
    invariant: Vec<bool>,
    tags: Vec<Option<u64>>,
}

/// With snippets, it lowers too.
pub fn copy(graph: &Graph, mut snippets: Option<&mut SnippetStore>) -> Result<Graph, Failure> {
    let flow = ControlFlow::of(graph);
    let mut clobbers: Vec<Option<Clobbers>> = vec![None; graph.block_count()];
    for each in flow.loops() {
        let written = clobbers[each.header.index()].insert(Clobbers::default());
        each.body
            .iter()
            .flat_map(|&block| &graph[block].nodes)
            .for_each(|&node| written.include(graph, node));
    }
    let mut copier = Copier {
        graph,
        assembler: Assembler::default(),
        copies: vec![Node(0); graph.node_count()],
        headers: vec![None; graph.block_count()],
        invariant: loop_params::invariant(graph, &flow),
        tags: loop_params::tags(graph, &flow),
    };
    let mut incoming: Vec<Vec<Edge>> = graph.blocks().map(|_| Vec::new()).collect();
    let parameters: Values = graph[Block::ENTRY]
        .params
        .iter()
        .map(|&param| copier.assembler.parameter(graph[param].ty))
        .collect();
    incoming[0].extend(copier.assembler.leave_with(&parameters));
    for &block in &flow.order {
        let mut values = copier.assembler.merge(std::mem::take(&mut incoming[block.index()]));
        if !copier.assembler.is_reachable() {
            continue;
        }
        if let Some(clobbers) = &clobbers[block.index()] {
            copier.begin_loop(block, &mut values, clobbers);
        }
        graph[block]
            .params
            .iter()
            .zip(values)
            .for_each(|(param, value)| copier.copies[param.index()] = value);
        for &node in &graph[block].nodes {
            copier.copies[node.index()] = copier.node(node, snippets.as_deref_mut())?;
        }
        let inputs = copier.copies_of(&graph[block].end_inputs);
        match graph[block].end {
            End::Jump(target) => match copier.headers[target.index()] {
                Some(header) => {
                    let carried = copier.carried(target, &inputs);
                    copier.assembler.loop_back(header, &carried);
                }
                None => incoming[target.index()].extend(copier.assembler.leave_with(&inputs)),
            },
            End::Branch(yes, no) => {
                let (taken, not_taken) = copier.assembler.branch(inputs[0]);
                for (target, path) in [(yes, taken), (no, not_taken)] {
                    incoming[target.index()]
                        .extend(path.map(|path| Edge { path, values: Values::new() }));
                }
            }
            end => copier.assembler.end(end, &inputs),
        }
    }
    Ok(copier.assembler.finish())
}

impl Copier<'_> {
    fn copies_of(&self, nodes: &[Node]) -> Inputs {
        nodes.iter().map(|node| self.copies[node.index()]).collect()
    }

    fn node(&mut self, node: Node, snippets: Option<&mut SnippetStore>) -> Result<Node, Failure> {
        let data = &self.graph[node];
        let inputs = self.copies_of(&data.inputs);
        let (Op::Allocate(snippet) | Op::Barrier(snippet), Some(snippets)) = (data.op, snippets)
        else {
            return Ok(self.assembler.emit(data.op, data.ty, &inputs));
        };
        let returns = snippets.decode(&mut self.assembler, snippet, &inputs)?;
        Ok(self.assembler.merge(returns).first().copied().unwrap_or(Node(0)))
    }

    /// What an edge into a loop passes: nothing for an invariant, and only the payload of a value
    /// whose tag is fixed.
    fn carried(&mut self, header: Block, values: &[Node]) -> Values {
        let varying = self.graph[header]
            .params
            .iter()
            .zip(values)
            .filter(|(param, _)| !self.invariant[param.index()]);
        varying
            .map(|(param, &value)| {
                self.tags[param.index()].map_or(value, |tag| self.assembler.assume_tag(value, tag))
            })
            .collect()
    }

    fn begin_loop(&mut self, header: Block, values: &mut [Node], clobbers: &Clobbers) {
        let mut carried = self.carried(header, values);
        self.headers[header.index()] = Some(self.assembler.begin_loop(&mut carried, clobbers));
        let varying = self.graph[header]
            .params
            .iter()
            .zip(values)
            .filter(|(param, _)| !self.invariant[param.index()]);
        for ((param, value), copy) in varying.zip(carried) {
            *value = self.tags[param.index()].map_or(copy, |tag| self.assembler.boxed(tag, copy));
        }
    }
}
