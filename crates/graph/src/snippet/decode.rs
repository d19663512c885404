//! Decoding a snippet into an assembler: the inner loop of partial evaluation.
//!
//! An edge carries the arguments of its target and every value that is live there, so a block can
//! be decoded any number of times. Edges that disagree on a choice or a constant tag are not merged:
//! the block is decoded once for each. That threads the jumps that `Option` and `Result` leave behind,
//! and it ends by itself, since a choice soon dies. An exploded loop is one whose back edge simply
//! queues the header again.

use smallvec::SmallVec;

use super::SnippetStore;
use super::encode::{Encoded, Tables};
use crate::{
    Assembler, Block, BlockKind, Boundary, Clobbers, Edge, End, Inputs, Node, Op, Snippet, Type,
    Values,
};

const MAX_DEPTH: usize = 100;
const MAX_EXPLODED_ITERATIONS: usize = 4096;
/// More copies of one block than this are merged after all.
const MAX_COPIES: usize = 16;

/// A staged function that partial evaluation cannot finish.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    /// Inlining did not end.
    #[error("`{0:?}` recurses on a value that is not a constant; make it a #[boundary]")]
    Recursion(&'static Snippet),
    /// Unrolling did not end.
    #[error("an #[explode] loop in `{0:?}` does not end after a constant number of iterations")]
    Explosion(&'static Snippet),
    /// A function has no template if it recurses, or calls through a table: constants may yet come.
    #[error("`{0:?}` cannot be inlined ahead of time")]
    Dispatch(&'static Snippet),
    /// Nothing could stand for the interpreter's state after the effect.
    #[error("the intrinsic `{0:?}` has an effect, but its node has no frame state")]
    Impure(&'static Snippet),
}

/// Stands for a constant that has not been needed yet.
const UNSET: Node = Node(u32::MAX);

type Edges = SmallVec<[Edge; 1]>;

/// The progress of one snippet's decoding.
struct Activation<'a> {
    encoded: &'a Encoded,
    depth: usize,
    /// The output node for each node of the snippet, on the current path.
    nodes: SmallVec<[Node; 32]>,
    /// Edges that wait for their target's turn.
    pending: SmallVec<[(Block, Edge); 2]>,
    /// The headers of the loops being decoded, in the snippet and in the output.
    loops: SmallVec<[(Block, Block); 2]>,
    returns: Edges,
}

impl SnippetStore {
    /// Inlines a function at the assembler's position, which it consumes. Gives the paths that
    /// return, unmerged, each with its results.
    pub fn decode(
        &mut self,
        assembler: &mut Assembler,
        snippet: &'static Snippet,
        arguments: &[Node],
    ) -> Result<Vec<Edge>, DecodeError> {
        Ok(self.decode_at(assembler, snippet, arguments, 0)?.into_vec())
    }

    /// Appends an instruction or, if it stands for a snippet, that snippet with no such instruction
    /// left in it.
    pub fn lower(
        &mut self,
        assembler: &mut Assembler,
        op: Op,
        ty: Type,
        inputs: &[Node],
    ) -> Result<Node, DecodeError> {
        let (Op::Allocate(snippet)
        | Op::Barrier(snippet)
        | Op::Call(&Boundary { lowering: Some(snippet), .. })) = op
        else {
            return Ok(assembler.emit(op, ty, inputs));
        };
        let constants = inputs.iter().map(|&input| assembler.known(input)).collect();
        let specialized = self.specialized(snippet, constants)?;
        let returns = self.decode_from(assembler, snippet, &specialized, inputs, 1)?;
        let results = assembler.merge(returns);
        Ok(match (op, results.first()) {
            (Op::Allocate(_), Some(&object)) => object,
            _ => assembler.stand_in_for_call(&results),
        })
    }

    fn decode_at(
        &mut self,
        assembler: &mut Assembler,
        snippet: &'static Snippet,
        arguments: &[Node],
        depth: usize,
    ) -> Result<Edges, DecodeError> {
        if depth > MAX_DEPTH {
            return Err(DecodeError::Recursion(snippet));
        }
        if let Some(substitute) = self.begin_substitution(snippet) {
            let returns = self.decode_at(assembler, substitute, arguments, depth + 1);
            self.end_substitution();
            return returns;
        }
        // The outermost function is an operation's ladder, most of whose rungs never run.
        let encoded = if depth == 0 { self.encoded(snippet) } else { self.template(snippet) };
        if assembler.is_template && depth > 0 && self.untemplated.contains(&snippet) {
            return Err(DecodeError::Dispatch(snippet));
        }
        self.decode_from(assembler, snippet, &encoded, arguments, depth)
    }

    fn decode_from(
        &mut self,
        assembler: &mut Assembler,
        snippet: &'static Snippet,
        encoded: &Encoded,
        arguments: &[Node],
        depth: usize,
    ) -> Result<Edges, DecodeError> {
        let mut activation = Activation {
            encoded,
            depth,
            nodes: SmallVec::from_elem(UNSET, encoded.node_count),
            pending: SmallVec::new(),
            loops: SmallVec::new(),
            returns: Edges::new(),
        };
        if assembler.is_reachable() {
            self.decode_block(assembler, &mut activation, Block::ENTRY, arguments)?;
        }
        let mut position = Block::ENTRY;
        let mut iterations = 0;
        while let Some(block) = activation.next_block(position) {
            iterations += usize::from(block <= position);
            if iterations > MAX_EXPLODED_ITERATIONS {
                return Err(DecodeError::Explosion(snippet));
            }
            position = block;
            let arrived = activation.pending.drain_filter(|(target, _)| *target == block);
            let edges: Edges = arrived.map(|(_, edge)| edge).collect();
            let header = &encoded.blocks[block.index()];
            if header.kind == BlockKind::Loop
                || header.kind == BlockKind::Exploded && assembler.is_template
            {
                let mut values = assembler.merge(edges);
                let carried = values.len() - header.live_in.len();
                let output = assembler.begin_loop(&mut values[..carried], &Clobbers::Everything);
                assembler.set_kind(output, header.kind);
                activation.loops.push((block, output));
                self.decode_block(assembler, &mut activation, block, &values)?;
            } else {
                for group in group_by_choices(assembler, edges) {
                    let values = assembler.merge(group);
                    self.decode_block(assembler, &mut activation, block, &values)?;
                }
            }
            // What an iteration inlines must stay apart from the next one's, even if it never loops.
            for &(header, output) in &activation.loops {
                if assembler.is_template && block <= encoded.blocks[header.index()].last_in_loop {
                    assembler.extend_iteration(output);
                }
            }
        }
        Ok(activation.returns)
    }

    /// Decodes a block, and those after it that no other path can join.
    fn decode_block(
        &mut self,
        assembler: &mut Assembler,
        activation: &mut Activation,
        mut block: Block,
        values: &[Node],
    ) -> Result<(), DecodeError> {
        let encoded = activation.encoded;
        let live_in = &encoded.blocks[block.index()].live_in;
        let (arguments, carried) = values.split_at(values.len() - live_in.len());
        live_in
            .iter()
            .zip(carried)
            .for_each(|(node, &value)| activation.nodes[node.index()] = value);
        let mut arguments = Values::from_slice(arguments);
        loop {
            let mut reader = encoded.reader(block);
            for &argument in &arguments[..reader.number() as usize] {
                activation.nodes[reader.definition(&self.tables).0.index()] = argument;
            }
            for _ in 0..reader.number() {
                let (node, op, ty) = reader.definition(&self.tables);
                let inputs: Inputs = reader
                    .nodes()
                    .map(|input| activation.input(input, assembler, &self.tables))
                    .collect();
                activation.nodes[node.index()] = if assembler.lowers {
                    self.lower(assembler, op, ty, &inputs)?
                } else {
                    assembler.emit(op, ty, &inputs)
                };
                if !assembler.is_reachable() {
                    return Ok(());
                }
            }
            let (end, inputs) =
                reader.end(&self.tables, |input| activation.input(input, assembler, &self.tables));
            let last = match end {
                End::Jump(target) => {
                    match activation.loops.iter().rfind(|(header, _)| *header == target) {
                        Some(&(_, header)) if target <= block => {
                            assembler.loop_back(header, &inputs);
                            None
                        }
                        _ => assembler.leave_with(&inputs).map(|edge| (target, edge)),
                    }
                }
                End::Branch(yes, no) => {
                    let (taken, not_taken) = assembler.branch(inputs[0]);
                    let side = |target, path: Option<_>| {
                        Some((target, Edge { path: path?, values: Values::new() }))
                    };
                    match (side(yes, taken), side(no, not_taken)) {
                        (Some(first), Some((target, edge))) => {
                            activation.queue(target, edge);
                            Some(first)
                        }
                        (first, second) => first.or(second),
                    }
                }
                End::Inline(callee, next) => {
                    let (callee, inputs) = select(assembler, callee, &inputs)?;
                    let mut returns =
                        self.decode_at(assembler, callee, inputs, activation.depth + 1)?;
                    let only = if returns.len() == 1 { returns.pop() } else { None };
                    returns.into_iter().for_each(|edge| activation.queue(next, edge));
                    only.map(|edge| (next, edge))
                }
                End::Return => {
                    activation.returns.extend(assembler.leave_with(&inputs));
                    None
                }
                End::Exit(_) | End::TailCall | End::Trap => {
                    assembler.end(end, &inputs);
                    None
                }
            };
            let Some((target, edge)) = last else { return Ok(()) };
            let header = &encoded.blocks[target.index()];
            if header.kind != BlockKind::Plain
                || !header.has_one_predecessor && !activation.pending.is_empty()
            {
                activation.queue(target, edge);
                return Ok(());
            }
            assembler.enter(Some(edge.path));
            (block, arguments) = (target, edge.values);
        }
    }
}

impl Activation<'_> {
    #[inline]
    fn input(&mut self, node: Node, assembler: &mut Assembler, tables: &Tables) -> Node {
        if self.nodes[node.index()] == UNSET
            && let Some((op, ty)) = self.encoded.constant(node, tables)
        {
            self.nodes[node.index()] = assembler.emit(op, ty, &[]);
        }
        self.nodes[node.index()]
    }

    fn queue(&mut self, target: Block, mut edge: Edge) {
        let live_in = &self.encoded.blocks[target.index()].live_in;
        edge.values.extend(live_in.iter().map(|node| self.nodes[node.index()]));
        self.pending.push((target, edge));
    }

    /// The first waiting block after `position`, unless the next iteration of an exploded loop
    /// waits and that block lies beyond the loop.
    fn next_block(&self, position: Block) -> Option<Block> {
        let targets = || self.pending.iter().map(|(target, _)| *target);
        let ahead = targets().filter(|&target| target > position).min();
        let Some(header) = targets().filter(|&target| target <= position).max() else {
            return ahead;
        };
        let last = self.encoded.blocks[header.index()].last_in_loop;
        Some(ahead.filter(|&block| block <= last).unwrap_or(header))
    }
}

/// The snippet that a call means, and its arguments.
fn select<'a>(
    assembler: &Assembler,
    callee: &'static Snippet,
    arguments: &'a [Node],
) -> Result<(&'static Snippet, &'a [Node]), DecodeError> {
    let Some(offset) = callee.dispatch else { return Ok((callee, arguments)) };
    match assembler.known(arguments[0]) {
        _ if assembler.is_template => Err(DecodeError::Dispatch(callee)),
        Some(table @ 1..) if assembler.reads_memory => {
            // SAFETY: the constant is valid, by the contract of `reading_memory`, and the table is
            // as `dispatch` says.
            let chosen = unsafe { *((table as usize + offset) as *const fn() -> &'static Snippet) };
            Ok((chosen(), &arguments[1..]))
        }
        _ => Ok((callee, arguments)),
    }
}

fn group_by_choices(assembler: &Assembler, edges: Edges) -> SmallVec<[Edges; 1]> {
    let mut groups: SmallVec<[Edges; 1]> = SmallVec::new();
    for edge in edges {
        match groups.iter_mut().find(|group| assembler.same_choices(&group[0], &edge)) {
            Some(group) => group.push(edge),
            None => groups.push(smallvec::smallvec![edge]),
        }
    }
    if groups.len() > MAX_COPIES {
        return smallvec::smallvec![groups.into_iter().flatten().collect()];
    }
    groups
}
