//! Builds a graph and optimizes it on the way.
//!
//! Partial evaluation and every later pass write through an assembler, so constant folding, value
//! numbering, the removal of repeated guards and of repeated loads are each written once. Blocks
//! must arrive after their forward predecessors, and loops must be reducible. Then each block's
//! dominator is known when it is made, and whatever was computed or proved in a dominating block
//! can be used.
//!
//! An unfinished block is a [`Path`]. The assembler appends to one at a time; the caller parks the
//! others and merges them.

mod dominators;
mod facts;
mod fold;
mod memory;
mod ranges;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use dominators::Dominators;
use facts::Facts;
pub use memory::Clobbers;
use memory::{Links, Memory};

use crate::{Binary, Block, BlockKind, End, Graph, Inputs, Node, NodeData, Op, Type, Unary};

/// The room that tables start with, which spares most graphs from growing them.
const EXPECTED_NODES: usize = 100;

/// The values that travel along an edge.
pub type Values = SmallVec<[Node; 12]>;

/// An unfinished block, and what is known at its end.
#[derive(Debug)]
pub struct Path {
    block: Block,
    memory: Memory,
    /// A state that no effect has followed.
    restart: Option<Node>,
    /// Whether a boundary with effects has been called since `take_boundary_effects`.
    has_called: bool,
}

/// A path, and the values that it brings to a merge.
#[derive(Debug)]
pub struct Edge {
    /// Where it comes from.
    pub path: Path,
    /// What it brings.
    pub values: Values,
}

/// A graph under construction.
pub struct Assembler {
    graph: Graph,
    current: Option<Path>,
    dominators: Dominators,
    facts: Facts,
    ranges: Option<ranges::Ranges>,
    /// The nodes without inputs, which are all in the entry block.
    constants: FxHashMap<(Type, u64), Node>,
    /// Every pure node, with the block that holds it.
    numbered: FxHashMap<NodeData, SmallVec<[(Block, Node); 1]>>,
    /// Whether constant addresses may be read, and folding boundaries run.
    pub(crate) reads_memory: bool,
    /// Whether the graph will be decoded again, so that what is unknown now may be known then.
    pub(crate) is_template: bool,
    /// Whether decoding replaces intrinsics with their bodies.
    pub(crate) lowers: bool,
    /// The last call that was replaced, and its results by their offsets.
    folded_results: Option<(Node, Values)>,
    assumptions: Vec<u64>,
    links: Links,
    /// What an exit says of where it is.
    origin: Option<Node>,
}

impl Default for Assembler {
    /// An assembler that never looks outside the graph, positioned in the entry block.
    fn default() -> Self {
        let mut graph = Graph::default();
        let block = graph.add_block();
        Self {
            graph,
            current: Some(Path {
                block,
                memory: Memory::default(),
                restart: None,
                has_called: false,
            }),
            dominators: Dominators::with_root(),
            facts: Facts::default(),
            ranges: None,
            constants: FxHashMap::with_capacity_and_hasher(EXPECTED_NODES, Default::default()),
            numbered: FxHashMap::with_capacity_and_hasher(EXPECTED_NODES, Default::default()),
            reads_memory: false,
            is_template: false,
            lowers: false,
            folded_results: None,
            assumptions: Vec::new(),
            links: Links::default(),
            origin: None,
        }
    }
}

impl Assembler {
    /// An assembler for partial evaluation: it reads what constant addresses lead to.
    ///
    /// # Safety
    /// The constants that it is given must be valid for the code that uses them, on this thread,
    /// and the objects that they lead to must not move.
    pub unsafe fn reading_memory() -> Self {
        Self { reads_memory: true, ..Self::default() }
    }

    pub(crate) fn for_template() -> Self {
        Self { is_template: true, ..Self::default() }
    }

    pub(crate) fn set_kind(&mut self, block: Block, kind: BlockKind) {
        self.graph[block].kind = kind;
    }

    /// Makes every block so far part of an iteration of an exploded loop.
    pub(crate) fn extend_iteration(&mut self, header: Block) {
        self.graph[header].last_in_iteration = self.graph.blocks().next_back();
    }

    /// The graph so far.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The addresses of the assumption flags that were folded as true.
    pub fn assumptions(&self) -> &[u64] {
        &self.assumptions
    }

    /// The finished graph.
    pub fn finish(self) -> Graph {
        self.graph
    }

    /// Adds a parameter to the graph.
    pub fn parameter(&mut self, ty: Type) -> Node {
        self.graph.add_param(Block::ENTRY, ty)
    }

    /// Whether there is a current path. Without one, nothing is emitted.
    pub fn is_reachable(&self) -> bool {
        self.current.is_some()
    }

    /// Names the state that `Deoptimize` exits to, until the next effect.
    pub fn set_restart_point(&mut self, state: Option<Node>) {
        if let Some(path) = &mut self.current {
            path.restart = state;
        }
    }

    /// That state, if the current path has had no effect since.
    pub fn restart_point(&self) -> Option<Node> {
        self.current.as_ref()?.restart
    }

    /// Sets the constant that `Deoptimize` adds to its exit.
    pub fn set_origin(&mut self, origin: Node) {
        self.origin = Some(origin);
    }

    /// Whether Rust code that may have invalidated an assumption has run on the current path since
    /// this was last asked.
    pub fn take_boundary_effects(&mut self) -> bool {
        self.current.as_mut().is_some_and(|path| std::mem::take(&mut path.has_called))
    }

    /// A scalar constant.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Node {
        self.leaf((ty, bits), Op::Const(bits), ty)
    }

    #[inline]
    fn leaf(&mut self, key: (Type, u64), op: Op, ty: Type) -> Node {
        self.constants.get(&key).copied().unwrap_or_else(|| {
            let node = self.graph.append(Block::ENTRY, op, ty, &[]);
            self.constants.insert(key, node);
            node
        })
    }

    /// An integer constant.
    pub fn int(&mut self, bits: u64) -> Node {
        self.constant(Type::Int, bits)
    }

    /// A constant of any type, from its words.
    pub fn constant_words(&mut self, ty: Type, words: &[u64]) -> Node {
        if ty != Type::Value {
            return self.constant(ty, words[0]);
        }
        let payload = self.constant(Type::of_payload(words[0]), words[1]);
        self.boxed(words[0], payload)
    }

    /// A value with a constant tag.
    pub fn boxed(&mut self, tag: u64, payload: Node) -> Node {
        let tag = self.int(tag);
        self.emit(Op::Box, Type::Value, &[tag, payload])
    }

    /// A pure operation on one scalar.
    pub fn unary(&mut self, op: Unary, input: Node) -> Node {
        self.emit(Op::Unary(op), op.signature().1, &[input])
    }

    /// A pure operation on two scalars.
    pub fn binary(&mut self, op: Binary, left: Node, right: Node) -> Node {
        self.emit(Op::Binary(op), op.signature().1, &[left, right])
    }

    /// Appends an instruction, or gives an existing node that has its value.
    pub fn emit(&mut self, op: Op, ty: Type, inputs: &[Node]) -> Node {
        match op {
            Op::Const(bits) => return self.constant(ty, bits),
            Op::Virtual { id, .. } => return self.leaf((Type::None, id.into()), op, ty),
            _ => {}
        }
        if !self.is_reachable() {
            return self.int(0);
        }
        let inputs: Inputs = inputs.iter().map(|&input| self.resolve(input)).collect();
        let node = self.simplify(NodeData { op, ty, inputs });
        self.resolve(node)
    }

    fn path(&mut self) -> &mut Path {
        self.current.as_mut().expect("only reachable code is simplified")
    }

    fn append(&mut self, data: NodeData) -> Node {
        let path = self.path();
        path.restart = path.restart.filter(|_| !data.op.is_effect());
        let block = path.block;
        let node = self.graph.create(data);
        self.graph[block].nodes.push(node);
        node
    }

    fn find_numbered(&self, data: &NodeData) -> Option<Node> {
        let here = self.current.as_ref()?.block;
        let mut candidates = self.numbered.get(data)?.iter().rev();
        candidates.find(|(block, _)| self.dominators.dominates(*block, here)).map(|found| found.1)
    }

    fn record_numbered(&mut self, data: NodeData, node: Node) {
        let block = self.path().block;
        self.numbered.entry(data).or_default().push((block, node));
    }

    /// Appends a pure instruction, unless a dominating one computes the same.
    fn number(&mut self, data: NodeData) -> Node {
        self.find_numbered(&data).unwrap_or_else(|| {
            let node = self.append(data.clone());
            self.record_numbered(data, node);
            node
        })
    }

    fn add_block(&mut self, dominator: Block) -> Block {
        self.dominators.push(dominator);
        self.graph.add_block()
    }

    /// Parks the current path.
    pub fn leave(&mut self) -> Option<Path> {
        self.current.take()
    }

    /// Parks the current path, with values for the merge that it will join.
    pub fn leave_with(&mut self, values: &[Node]) -> Option<Edge> {
        Some(Edge { path: self.leave()?, values: Values::from_slice(values) })
    }

    /// Makes a parked path the current one.
    pub fn enter(&mut self, path: Option<Path>) {
        debug_assert!(self.current.is_none(), "the current path was never ended");
        self.current = path;
    }

    /// Ends the current path in a way that has no successor.
    pub fn end(&mut self, end: End, inputs: &[Node]) {
        let inputs: Inputs = inputs.iter().map(|&input| self.resolve(input)).collect();
        if let Some(path) = self.leave() {
            self.graph.end(path.block, end, &inputs);
        }
    }

    /// Splits the current path into those on which a condition is true and false.
    pub fn branch(&mut self, condition: Node) -> (Option<Path>, Option<Path>) {
        let condition = self.resolve(condition);
        let data = &self.graph[condition];
        match data.op {
            Op::Const(0) => return (None, self.leave()),
            Op::Const(_) => return (self.leave(), None),
            Op::Unary(Unary::Not) => {
                let (taken, not_taken) = self.branch(data.inputs[0]);
                return (not_taken, taken);
            }
            _ => {}
        }
        let Some(path) = self.leave() else { return (None, None) };
        let (yes, no) = (self.add_block(path.block), self.add_block(path.block));
        self.graph.end(path.block, End::Branch(yes, no), &[condition]);
        let mut side = |block, truth| {
            self.current = Some(Path { block, ..path });
            self.learn(condition, truth);
            self.leave()
        };
        (side(yes, true), side(no, false))
    }

    /// Continues where a condition is true, and gives the path on which it is not.
    pub fn guard(&mut self, condition: Node) -> Option<Path> {
        let (passed, failed) = self.branch(condition);
        self.enter(passed);
        failed
    }

    /// Whether two edges agree on their choices, and on which of their tags are which
    /// constants. Merging them then loses nothing that a later branch could use.
    pub(crate) fn same_choices(&self, a: &Edge, b: &Edge) -> bool {
        a.values.iter().zip(&b.values).all(|(&a, &b)| match self.graph[a].ty {
            _ if a == b => true,
            Type::Choice => false,
            Type::Value => self.graph.constant_tag(a) == self.graph.constant_tag(b),
            _ => true,
        })
    }

    /// Joins edges into the current path, and gives their merged values. With no edge, the
    /// assembler stays unreachable.
    pub fn merge(&mut self, edges: impl IntoIterator<Item = Edge>) -> Values {
        let mut edges: SmallVec<[Edge; 2]> = edges.into_iter().collect();
        if edges.len() <= 1 {
            let Some(Edge { path, values }) = edges.pop() else { return Values::new() };
            self.enter(Some(path));
            return values;
        }
        let blocks = edges.iter().map(|edge| edge.path.block);
        let dominator = blocks.reduce(|a, b| self.dominators.common(a, b)).unwrap_or(Block::ENTRY);
        let block = self.add_block(dominator);
        for edge in &edges {
            self.graph.end(edge.path.block, End::Jump(block), &[]);
        }
        let (first, others) = (&edges[0].path, || edges[1..].iter().map(|edge| &edge.path));
        let memory =
            others().fold(first.memory, |common, other| self.links.intersect(common, other.memory));
        self.enter(Some(Path {
            block,
            memory,
            restart: first.restart.filter(|_| others().all(|other| other.restart == first.restart)),
            has_called: edges.iter().any(|edge| edge.path.has_called),
        }));
        let sources: SmallVec<[Block; 4]> = edges.iter().map(|edge| edge.path.block).collect();
        (0..edges[0].values.len())
            .map(|index| {
                let column: Inputs = edges.iter().map(|edge| edge.values[index]).collect();
                self.merge_column(block, &sources, column)
            })
            .collect()
    }

    fn merge_column(&mut self, block: Block, sources: &[Block], mut column: Inputs) -> Node {
        if column.iter().all(|&value| value == column[0]) {
            return column[0];
        }
        for (value, &source) in column.iter_mut().zip(sources) {
            *value = self.resolve_in(source, *value);
        }
        let first = column[0];
        if column.iter().all(|&value| value == first) {
            return first;
        }
        if let Some(tag) = self.graph.constant_tag(first)
            && column.iter().all(|&value| self.graph.constant_tag(value) == Some(tag))
        {
            let payloads = column.iter().map(|&value| self.graph[value].inputs[1]).collect();
            let payload = self.merge_column(block, sources, payloads);
            return self.boxed(tag, payload);
        }
        let disagree = column.iter().any(|&value| self.graph[value].ty != self.graph[first].ty);
        for (value, &source) in column.into_iter().zip(sources) {
            self.graph[source].end_inputs.push(value);
        }
        self.graph.add_param(block, if disagree { Type::Int } else { self.graph[first].ty })
    }

    /// Starts a loop, and replaces the values that it changes with the header's parameters.
    pub fn begin_loop(&mut self, carried: &mut [Node], clobbers: &Clobbers) -> Block {
        let initial: Inputs = carried.iter().map(|&value| self.resolve(value)).collect();
        let Some(path) = self.leave() else { return Block::ENTRY };
        let header = self.add_block(path.block);
        self.graph[header].kind = BlockKind::Loop;
        self.graph.end(path.block, End::Jump(header), &initial);
        for value in carried {
            // A boolean is an integer too, and the back edge may bring any other.
            let ty = Some(self.graph[*value].ty).filter(|ty| !ty.is_integer());
            *value = self.graph.add_param(header, ty.unwrap_or(Type::Int));
        }
        self.enter(Some(Path { block: header, restart: None, ..path }));
        self.clobber(clobbers);
        header
    }

    /// Ends the current path with a back edge.
    pub fn loop_back(&mut self, header: Block, carried: &[Node]) {
        self.end(End::Jump(header), carried);
    }
}
