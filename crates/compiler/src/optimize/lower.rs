//! Replaces allocations, barriers and intrinsics with their snippets. A run of allocations becomes one.

use porcini_graph::{
    Access, Graph, Inputs, Location, Mutability, Node, Op, SnippetStore, Type, Width,
};
use porcini_heap::internal::HEADER_BYTES;
use rustc_hash::FxHashMap;

use super::copy::Copier;
use crate::Failure;

/// Far below the size at which an object is born old.
const MAX_MERGED_BYTES: u64 = 2048;

pub struct Lowering<'a> {
    snippets: &'a mut SnippetStore,
    /// For the first allocation of each run, the bytes of them all.
    totals: FxHashMap<Node, u64>,
    /// For each other, the first, and how far it lies behind that.
    followers: FxHashMap<Node, (Node, u64)>,
}

impl<'a> Lowering<'a> {
    pub fn new(graph: &Graph, snippets: &'a mut SnippetStore) -> Self {
        let (mut totals, mut followers) = (FxHashMap::default(), FxHashMap::default());
        for block in graph.blocks() {
            // A block has no exit, so each object is filled before the collector can see any.
            let mut run: Option<(Node, u64)> = None;
            for &node in &graph[block].nodes {
                let data = &graph[node];
                match (data.op, run) {
                    (Op::Allocate(_), _) if let Some(bytes) = graph.constant(data.inputs[1]) => {
                        let joined =
                            run.filter(|(_, used)| used.saturating_add(bytes) <= MAX_MERGED_BYTES);
                        followers.extend(joined.map(|place| (node, place)));
                        let (first, used) = joined.unwrap_or((node, 0));
                        totals.insert(first, used + bytes);
                        run = Some((first, used + bytes));
                    }
                    (op, _) if op.is_safepoint() => run = None,
                    _ => {}
                }
            }
        }
        Self { snippets, totals, followers }
    }

    pub fn node(
        &mut self,
        to: &mut Copier,
        node: Node,
        mut inputs: Inputs,
    ) -> Result<Node, Failure> {
        let (data, assembler) = (&to.graph[node], &mut to.assembler);

        if let Some(&(first, distance)) = self.followers.get(&node) {
            let first = to.copies[first.index()];
            let at = |offset| Location { offset: offset as i32, ..Location::default() };
            let header = at(distance - HEADER_BYTES as u64);
            let access =
                Access { at: header, width: Width::Full, mutability: Mutability::Volatile };
            assembler.emit(Op::Store(access), Type::None, &[inputs[2], first]);
            let address = assembler.emit(Op::Address(at(distance)), Type::Int, &[first]);
            return Ok(assembler.emit(Op::Object, Type::Ref, &[address]));
        }
        if let Some(&total) = self.totals.get(&node) {
            inputs[1] = assembler.int(total);
        }
        Ok(self.snippets.lower(assembler, data.op, data.ty, &inputs)?)
    }
}
