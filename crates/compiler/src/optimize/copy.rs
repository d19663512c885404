//! Copies a graph through an assembler, and lets a pass rewrite it on the way.

use porcini_graph::{
    Assembler, Block, Clobbers, ControlFlow, Edge, End, Graph, Inputs, Node, Values,
};

use crate::Failure;

/// A copy in progress.
pub struct Copier<'a> {
    pub graph: &'a Graph,
    pub assembler: Assembler,
    /// The copy of each node.
    pub copies: Vec<Node>,
}

/// What a pass does at each point of a copy. Blocks, and the `node` of the method of that name, are
/// those of the original. All other nodes are those of the copy.
pub trait Rewrite {
    /// What it knows on one path.
    type Path: Clone + Default;

    /// What the copy is written through.
    fn assembler(&self) -> Assembler {
        Assembler::default()
    }

    /// Joins the forward edges into a block, and gives its arguments.
    fn merge(
        &mut self,
        to: &mut Copier,
        _block: Block,
        edges: Vec<(Edge, Self::Path)>,
    ) -> (Values, Self::Path) {
        (to.assembler.merge(edges.into_iter().map(|(edge, _)| edge)), Self::Path::default())
    }

    /// Starts a loop, replaces its arguments with what stands for them inside, and gives its header.
    fn begin_loop(
        &mut self,
        to: &mut Copier,
        path: &mut Self::Path,
        header: Block,
        values: &mut [Node],
        clobbers: &Clobbers,
    ) -> Result<Block, Failure>;

    /// What a back edge passes to the header, unless the copy is to be thrown away.
    fn loop_back(
        &mut self,
        to: &mut Copier,
        path: &mut Self::Path,
        header: Block,
        values: &[Node],
    ) -> Result<Option<Values>, Failure>;

    /// Gives the copy of an instruction.
    fn node(
        &mut self,
        to: &mut Copier,
        path: &mut Self::Path,
        node: Node,
        inputs: Inputs,
    ) -> Result<Node, Failure>;

    /// Prepares the inputs of an end that has no successor.
    fn end(
        &mut self,
        _: &mut Copier,
        _: &mut Self::Path,
        _: End,
        _inputs: &mut [Node],
    ) -> Result<(), Failure> {
        Ok(())
    }
}

impl Copier<'_> {
    fn copies_of(&self, nodes: &[Node]) -> Inputs {
        nodes.iter().map(|node| self.copies[node.index()]).collect()
    }
}

/// For each header, what its loop may write.
fn clobbers_of_loops(graph: &Graph, flow: &ControlFlow) -> Vec<Option<Clobbers>> {
    let mut clobbers = vec![None; graph.block_count()];
    for each in flow.loops() {
        let written: &mut Clobbers = clobbers[each.header.index()].insert(Clobbers::default());
        each.body
            .iter()
            .flat_map(|&block| &graph[block].nodes)
            .for_each(|&node| written.include(graph, node));
    }
    clobbers
}

pub fn copy<R: Rewrite>(graph: &Graph, flow: &ControlFlow, pass: &mut R) -> Result<Graph, Failure> {
    let clobbers = clobbers_of_loops(graph, flow);
    let mut to =
        Copier { graph, assembler: pass.assembler(), copies: vec![Node(0); graph.node_count()] };
    let mut headers: Vec<Option<Block>> = vec![None; graph.block_count()];
    let mut incoming: Vec<Vec<(Edge, R::Path)>> = graph.blocks().map(|_| Vec::new()).collect();
    let parameters = graph[Block::ENTRY].params.iter();
    let parameters: Values =
        parameters.map(|&param| to.assembler.parameter(graph[param].ty)).collect();
    incoming[0].extend(to.assembler.leave_with(&parameters).map(|edge| (edge, R::Path::default())));

    for &block in &flow.order {
        let edges = std::mem::take(&mut incoming[block.index()]);
        if edges.is_empty() {
            continue;
        }
        let (mut values, mut known) = pass.merge(&mut to, block, edges);
        if let Some(clobbers) = &clobbers[block.index()] {
            headers[block.index()] =
                Some(pass.begin_loop(&mut to, &mut known, block, &mut values, clobbers)?);
        }
        graph[block]
            .params
            .iter()
            .zip(values)
            .for_each(|(param, value)| to.copies[param.index()] = value);
        for &node in &graph[block].nodes {
            let inputs = to.copies_of(&graph[node].inputs);
            to.copies[node.index()] = pass.node(&mut to, &mut known, node, inputs)?;
        }
        let mut inputs = to.copies_of(&graph[block].end_inputs);
        match graph[block].end {
            End::Jump(target) if let Some(header) = headers[target.index()] => {
                match pass.loop_back(&mut to, &mut known, target, &inputs)? {
                    Some(carried) => to.assembler.loop_back(header, &carried),
                    None => to.assembler.end(End::Trap, &[]),
                }
            }
            End::Jump(target) => {
                incoming[target.index()]
                    .extend(to.assembler.leave_with(&inputs).map(|edge| (edge, known)));
            }
            End::Branch(yes, no) => {
                let (taken, not_taken) = to.assembler.branch(inputs[0]);
                for (target, path) in [(yes, taken), (no, not_taken)] {
                    let edge =
                        path.map(|path| (Edge { path, values: Values::new() }, known.clone()));
                    incoming[target.index()].extend(edge);
                }
            }
            end => {
                pass.end(&mut to, &mut known, end, &mut inputs)?;
                to.assembler.end(end, &inputs);
            }
        }
    }
    Ok(to.assembler.finish())
}
