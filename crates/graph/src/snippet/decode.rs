//! Decoding a snippet into an assembler: the inner loop of partial evaluation.
//!
//! An edge carries the arguments of its target and every value that is live there, so a block can
//! be decoded any number of times. Edges that disagree on a constant choice or tag are not merged:
//! the block is decoded once for each. That threads the jumps that `Option` and `Result` leave behind,
//! and it ends by itself, since a choice soon dies. An exploded loop is one whose back edge simply
//! queues the header again.

use smallvec::SmallVec;

use super::SnippetStore;
use super::encode::Encoded;
use crate::{Assembler, Block, BlockKind, Clobbers, Edge, End, Inputs, Node, Snippet, Values};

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
}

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
        let encoded = self.encoded(snippet);
        let mut activation = Activation {
            encoded: &encoded,
            depth,
            nodes: SmallVec::from_elem(Node(0), encoded.node_count),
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
            if header.kind == BlockKind::Loop {
                let mut values = assembler.merge(edges);
                let carried = values.len() - header.live_in.len();
                let output = assembler.begin_loop(&mut values[..carried], &Clobbers::Everything);
                activation.loops.push((block, output));
                self.decode_block(assembler, &mut activation, block, &values)?;
                continue;
            }
            for group in group_by_choices(assembler, edges) {
                let values = assembler.merge(group);
                self.decode_block(assembler, &mut activation, block, &values)?;
            }
        }
        Ok(activation.returns)
    }

    fn decode_block(
        &mut self,
        assembler: &mut Assembler,
        activation: &mut Activation,
        block: Block,
        values: &[Node],
    ) -> Result<(), DecodeError> {
        let mut reader = activation.encoded.reader(block);
        let (arguments, carried) = values.split_at(reader.number() as usize);
        for &argument in arguments {
            activation.nodes[reader.definition(&self.tables).0.index()] = argument;
        }
        for (node, &value) in activation.encoded.blocks[block.index()].live_in.iter().zip(carried) {
            activation.nodes[node.index()] = value;
        }
        for _ in 0..reader.number() {
            let (node, op, ty) = reader.definition(&self.tables);
            let inputs: Inputs =
                reader.nodes().map(|input| activation.nodes[input.index()]).collect();
            activation.nodes[node.index()] = assembler.emit(op, ty, &inputs);
            if !assembler.is_reachable() {
                return Ok(());
            }
        }
        let (end, inputs) = reader.end(&self.tables, |input| activation.nodes[input.index()]);
        match end {
            End::Jump(target) => {
                let open = activation.loops.iter().rfind(|(header, _)| *header == target);
                match open {
                    Some(&(_, header)) if target <= block => assembler.loop_back(header, &inputs),
                    _ => activation.queue(target, assembler.leave_with(&inputs)),
                }
            }
            End::Branch(yes, no) => {
                let (taken, not_taken) = assembler.branch(inputs[0]);
                for (target, path) in [(yes, taken), (no, not_taken)] {
                    activation.queue(target, path.map(|path| Edge { path, values: Values::new() }));
                }
            }
            End::Inline(callee, next) => {
                for edge in self.decode_at(assembler, callee, &inputs, activation.depth + 1)? {
                    activation.queue(next, Some(edge));
                }
            }
            End::Return => activation.returns.extend(assembler.leave_with(&inputs)),
            End::Exit(_) | End::TailCall | End::Trap => assembler.end(end, &inputs),
        }
        Ok(())
    }
}

impl Activation<'_> {
    fn queue(&mut self, target: Block, edge: Option<Edge>) {
        if let Some(mut edge) = edge {
            let live_in = &self.encoded.blocks[target.index()].live_in;
            edge.values.extend(live_in.iter().map(|node| self.nodes[node.index()]));
            self.pending.push((target, edge));
        }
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
