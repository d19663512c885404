//! The graph: nodes as typed indices, grouped into blocks that take parameters.
//!
//! A node has at most one result. Block 0 is the entry, and its parameters are the graph's. Only a
//! jump passes arguments, so the successors of a branch have no parameters.

mod cfg;
mod function;
mod node_set;
mod op;
mod scalar;

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

pub use cfg::{ControlFlow, Loop};
pub use function::{Boundary, Effects, Panic, Snippet};
pub use node_set::NodeSet;
pub use op::*;
pub use scalar::{Binary, Unary, Width};

/// An instruction or a block parameter, and the value that it defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(pub u32);

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(pub u32);

impl Node {
    /// The position of the node in side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Block {
    /// Where a graph starts.
    pub const ENTRY: Block = Block(0);

    /// The position of the block in side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The inputs of a node.
pub type Inputs = SmallVec<[Node; 4]>;

/// What a node computes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeData {
    /// The operation.
    pub op: Op,
    /// The type of the result.
    pub ty: Type,
    /// The inputs, as [`Op`] describes them.
    pub inputs: Inputs,
}

/// Whether, and how, a block heads a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum BlockKind {
    /// No edge leads back here.
    #[default]
    Plain,
    /// The header of a loop.
    Loop,
    /// The header of a loop that decoding unrolls.
    Exploded,
}

/// The contents of a block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Whether it heads a loop.
    pub kind: BlockKind,
    /// If it heads a loop that is to be unrolled, the last block that belongs to one iteration,
    /// where that is later than every back edge.
    pub(crate) last_in_iteration: Option<Block>,
    /// The values that each incoming jump supplies.
    pub params: Vec<Node>,
    /// The instructions, in order.
    pub nodes: Vec<Node>,
    /// How the block ends.
    pub end: End,
    /// The inputs of `end`.
    pub end_inputs: Inputs,
}

/// How a block ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum End {
    /// Passes the inputs to a block's parameters.
    Jump(Block),
    /// Goes to the first block if the input is nonzero, and else to the second.
    Branch(Block, Block),
    /// Runs a snippet on the inputs, and passes its results to the block.
    Inline(&'static Snippet, Block),
    /// Returns the inputs.
    Return,
    /// Leaves for the interpreter. Inputs: a state, then perhaps the result that it awaits, or a
    /// constant that tells where the code had got to.
    Exit(ExitReason),
    /// Replaces this frame with a guest call. Inputs: those of a `GuestCall`, less the state.
    TailCall,
    /// A panic: a failed bounds check, a division by zero, `unreachable!`.
    #[default]
    Trap,
}

impl End {
    /// The blocks that can follow.
    pub fn successors(self) -> impl DoubleEndedIterator<Item = Block> {
        let pair = match self {
            End::Jump(next) | End::Inline(_, next) => [Some(next), None],
            End::Branch(yes, no) => [Some(yes), Some(no)],
            End::Return | End::Exit(_) | End::TailCall | End::Trap => [None, None],
        };
        pair.into_iter().flatten()
    }
}

/// A function in SSA form.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Vec<NodeData>,
    blocks: Vec<BlockData>,
}

impl Graph {
    /// Adds an empty block, which traps until it is ended.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block(self.blocks.len() as u32 - 1)
    }

    /// Adds a parameter to a block.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Node {
        let node = self.create(NodeData { op: Op::Param, ty, inputs: Inputs::new() });
        self[block].params.push(node);
        node
    }

    /// Adds an instruction at the end of a block.
    pub fn append(&mut self, block: Block, op: Op, ty: Type, inputs: &[Node]) -> Node {
        let node = self.create(NodeData { op, ty, inputs: Inputs::from_slice(inputs) });
        self[block].nodes.push(node);
        node
    }

    /// Sets how a block ends.
    pub fn end(&mut self, block: Block, end: End, inputs: &[Node]) {
        let block = &mut self[block];
        block.end = end;
        block.end_inputs = Inputs::from_slice(inputs);
    }

    pub(crate) fn create(&mut self, data: NodeData) -> Node {
        self.nodes.push(data);
        Node(self.nodes.len() as u32 - 1)
    }

    /// The length of a side table for nodes.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The length of a side table for blocks.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Every block, in the order of creation.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    /// Every instruction of every block.
    pub fn instructions(&self) -> impl Iterator<Item = Node> {
        self.blocks.iter().flat_map(|block| block.nodes.iter().copied())
    }

    /// What the jump that ends a block passes to one parameter.
    pub fn argument(&self, predecessor: Block, position: usize) -> Node {
        self[predecessor].end_inputs[position]
    }

    /// The bits of a node that is a constant.
    pub fn constant(&self, node: Node) -> Option<u64> {
        match self[node].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The tag and the payload of a value that is built from them.
    pub fn boxed(&self, node: Node) -> Option<(Node, Node)> {
        let data = &self[node];
        matches!(data.op, Op::Box).then(|| (data.inputs[0], data.inputs[1]))
    }

    /// The tag of a value, where it is a constant.
    pub fn constant_tag(&self, node: Node) -> Option<u64> {
        self.constant(self.boxed(node)?.0)
    }
}

impl Index<Node> for Graph {
    type Output = NodeData;

    fn index(&self, node: Node) -> &NodeData {
        &self.nodes[node.index()]
    }
}

impl IndexMut<Node> for Graph {
    fn index_mut(&mut self, node: Node) -> &mut NodeData {
        &mut self.nodes[node.index()]
    }
}

impl Index<Block> for Graph {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Graph {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}
