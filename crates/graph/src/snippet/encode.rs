//! The encoding of a snippet.
//!
//! A snippet is a stream of variable-length numbers. Operations are indices into a table that all
//! snippets share, so the stream needs no rule for each kind. A block is:
//!
//! ```text
//! parameters:   count, then (node, operation) for each
//! instructions: count, then (node, operation, input count, inputs) for each
//! end:          operation, input count, inputs, successors
//! ```
//!
//! Blocks keep the order of the source, in which a loop's blocks are contiguous.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::{Block, BlockKind, ControlFlow, End, Graph, Inputs, Node, NodeData, Op, Snippet, Type};

pub(super) struct Encoded {
    bytes: Box<[u8]>,
    pub blocks: Box<[BlockHeader]>,
    pub node_count: usize,
    /// The operation of each node that is a constant. Those are in no block, and are made on demand.
    constants: Box<[Option<u32>]>,
    /// Whether it inlines nothing.
    pub is_leaf: bool,
}

pub(super) struct BlockHeader {
    offset: u32,
    pub kind: BlockKind,
    /// For a loop's header, the last block of the loop.
    pub last_in_loop: Block,
    pub has_one_predecessor: bool,
    /// The nodes of earlier blocks that an edge into this one carries along.
    pub live_in: Inputs,
}

#[derive(Default)]
pub(super) struct Tables {
    pub ops: Interner<(Op, Type)>,
    ends: Interner<End>,
}

pub(super) struct Interner<T> {
    items: Vec<T>,
    indices: FxHashMap<T, u32>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { items: Vec::new(), indices: FxHashMap::default() }
    }
}

impl<T: Copy + Eq + Hash> Interner<T> {
    fn intern(&mut self, item: T) -> u32 {
        *self.indices.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() as u32 - 1
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.items.iter()
    }
}

fn write(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn write_nodes(bytes: &mut Vec<u8>, nodes: &[Node]) {
    write(bytes, nodes.len() as u32);
    nodes.iter().for_each(|node| write(bytes, node.0));
}

fn with_successors(end: End, mut next: impl FnMut() -> Block) -> End {
    match end {
        End::Jump(_) => End::Jump(next()),
        End::Branch(..) => End::Branch(next(), next()),
        End::Inline(snippet, _) => End::Inline(snippet, next()),
        other => other,
    }
}

impl Tables {
    pub fn encode(&mut self, graph: &Graph) -> Encoded {
        let flow = ControlFlow::of(graph);
        let live_in = flow.live_in(graph, |_, node, live| {
            live.extend(graph.constant(node).is_none().then_some(node));
        });
        let mut bytes = Vec::with_capacity(8 * (graph.node_count() + graph.block_count()));
        let mut blocks = Vec::with_capacity(graph.block_count());
        let mut constants = vec![None; graph.node_count()];
        for block in graph.blocks() {
            let data = &graph[block];
            blocks.push(BlockHeader {
                offset: bytes.len() as u32,
                kind: data.kind,
                last_in_loop: flow
                    .latches(block)
                    .chain(data.last_in_iteration)
                    .max()
                    .unwrap_or(block),
                has_one_predecessor: flow.predecessors(block).len() == 1,
                live_in: Inputs::from_slice(&live_in[block.index()]),
            });
            let (own, instructions): (crate::Values, _) =
                data.nodes.iter().copied().partition(|&node| graph.constant(node).is_some());
            for node in own {
                constants[node.index()] = Some(self.ops.intern((graph[node].op, graph[node].ty)));
            }
            for nodes in [&data.params[..], &instructions] {
                write(&mut bytes, nodes.len() as u32);
                for &node in nodes {
                    write(&mut bytes, node.0);
                    write(&mut bytes, self.ops.intern((graph[node].op, graph[node].ty)));
                    if graph[node].op != Op::Param {
                        write_nodes(&mut bytes, &graph[node].inputs);
                    }
                }
            }
            write(&mut bytes, self.ends.intern(with_successors(data.end, || Block::ENTRY)));
            write_nodes(&mut bytes, &data.end_inputs);
            data.end.successors().for_each(|next| write(&mut bytes, next.0));
        }
        Encoded {
            bytes: bytes.into(),
            blocks: blocks.into(),
            node_count: graph.node_count(),
            constants: constants.into(),
            is_leaf: !graph.blocks().any(|block| matches!(graph[block].end, End::Inline(..))),
        }
    }

    /// The inverse of `encode`.
    pub fn expand(&self, encoded: &Encoded) -> Graph {
        let mut graph = Graph::default();
        for _ in 0..encoded.node_count {
            graph.create(NodeData { op: Op::Param, ty: Type::None, inputs: Inputs::new() });
        }
        for header in &encoded.blocks {
            let block = graph.add_block();
            graph[block].kind = header.kind;
            for node in (0..encoded.node_count as u32).map(Node).filter(|_| block == Block::ENTRY) {
                if let Some((op, ty)) = encoded.constant(node, self) {
                    graph[node] = NodeData { op, ty, inputs: Inputs::new() };
                    graph[block].nodes.push(node);
                }
            }
            let mut reader = encoded.reader(block);
            for _ in 0..reader.number() {
                let (node, _, ty) = reader.definition(self);
                graph[node].ty = ty;
                graph[block].params.push(node);
            }
            for _ in 0..reader.number() {
                let (node, op, ty) = reader.definition(self);
                graph[node] = NodeData { op, ty, inputs: reader.nodes().collect() };
                graph[block].nodes.push(node);
            }
            let (end, inputs) = reader.end(self, |node| node);
            graph.end(block, end, &inputs);
        }
        graph
    }

    /// The snippets that encoded graphs refer to.
    pub fn snippets(&self) -> impl Iterator<Item = &'static Snippet> {
        let inlined = self.ends.iter().filter_map(|end| match end {
            End::Inline(snippet, _) => Some(*snippet),
            _ => None,
        });
        inlined
            .flat_map(|snippet| [snippet].into_iter().chain(snippet.substitute.map(|find| find())))
            .chain(self.ops.iter().filter_map(|(op, _)| match op {
                Op::Allocate(snippet) | Op::Barrier(snippet) => Some(*snippet),
                Op::Call(boundary) => boundary.lowering,
                _ => None,
            }))
    }
}

impl Encoded {
    pub fn constant(&self, node: Node, tables: &Tables) -> Option<(Op, Type)> {
        self.constants[node.index()].map(|index| tables.ops.items[index as usize])
    }

    pub fn parameter_types(&self, tables: &Tables) -> impl Iterator<Item = Type> {
        let mut reader = self.reader(Block::ENTRY);
        (0..reader.number()).map(move |_| reader.definition(tables).2)
    }

    pub fn reader(&self, block: Block) -> Reader<'_> {
        Reader(self.bytes[self.blocks[block.index()].offset as usize..].iter())
    }
}

pub(super) struct Reader<'a>(std::slice::Iter<'a, u8>);

impl Reader<'_> {
    pub fn number(&mut self) -> u32 {
        let (mut number, mut shift) = (0, 0);
        for &byte in &mut self.0 {
            number |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
            shift += 7;
        }
        number
    }

    pub fn definition(&mut self, tables: &Tables) -> (Node, Op, Type) {
        let node = Node(self.number());
        let (op, ty) = tables.ops.items[self.number() as usize];
        (node, op, ty)
    }

    pub fn nodes(&mut self) -> impl Iterator<Item = Node> {
        (0..self.number()).map(|_| Node(self.number()))
    }

    pub fn end(&mut self, tables: &Tables, map: impl FnMut(Node) -> Node) -> (End, Inputs) {
        let end = tables.ends.items[self.number() as usize];
        let inputs = self.nodes().map(map).collect();
        (with_successors(end, || Block(self.number())), inputs)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::{Binary, Unary};

    /// Its operations need not suit their inputs, which the encoding does not look at.
    fn random_graph(rng: &mut Rng, nodes_in_block: usize) -> Graph {
        let mut graph = Graph::default();
        let blocks: Vec<Block> = (0..rng.usize(1..200)).map(|_| graph.add_block()).collect();
        for _ in 0..rng.usize(1..300) {
            graph.append(Block::ENTRY, Op::Const(rng.u64(..) >> rng.u8(..64)), Type::Int, &[]);
        }
        for &block in &blocks {
            let ty = |rng: &mut Rng| [Type::Int, Type::Float, Type::Value][rng.usize(..3)];
            let inputs = |rng: &mut Rng, count: usize| -> Inputs {
                (0..rng.usize(..6)).map(|_| Node(rng.u32(..count as u32))).collect()
            };
            (0..rng.usize(..3)).for_each(|_| _ = graph.add_param(block, ty(rng)));
            for _ in 0..rng.usize(..=nodes_in_block) {
                let ops =
                    [Op::Binary(Binary::Add), Op::Unary(Unary::Not), Op::Result(rng.u32(..500))];
                let inputs = inputs(rng, graph.node_count());
                graph.append(block, ops[rng.usize(..3)], ty(rng), &inputs);
            }
            let mut target = || Block(rng.u32(..blocks.len() as u32));
            let ends =
                [End::Jump(target()), End::Branch(target(), target()), End::Return, End::Trap];
            let inputs = inputs(rng, graph.node_count());
            graph.end(block, ends[rng.usize(..4)], &inputs);
            graph[block].kind = [BlockKind::Plain, BlockKind::Loop][rng.usize(..2)];
        }
        graph
    }

    #[test]
    fn a_graph_expands_to_what_was_encoded() {
        let (mut rng, mut tables, mut most_nodes) = (Rng::with_seed(1), Tables::default(), 0);
        for nodes_in_block in [0, 3, 10, 400].repeat(10) {
            let graph = random_graph(&mut rng, nodes_in_block);
            let encoded = tables.encode(&graph);
            assert!(tables.expand(&encoded).to_string() == graph.to_string(), "{graph}");
            most_nodes = most_nodes.max(graph.node_count());
        }
        assert!(most_nodes > 1 << 14, "no number took three bytes");
    }
}
