//! The graph that the running twin is building, with its variables and labels.
//!
//! After a jump there is no current block until a label is bound. The twin runs on regardless, so
//! everything here accepts the empty values of unreachable code.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Range;

use super::place::RawPlace;
use super::prune::remove_invariant_parameters;
use crate::{Block, BlockKind, End, Graph, Node, Op, Snippet, Type};

thread_local! {
    static BUILDER: RefCell<Builder> = RefCell::default();
}

/// Runs a twin.
pub(crate) fn build(snippet: &Snippet) -> Graph {
    with(|builder| {
        *builder = Builder::default();
        builder.current = Some(builder.graph.add_block());
    });
    (snippet.build)();
    let mut graph = BUILDER.take().graph;
    remove_invariant_parameters(&mut graph);
    graph
}

pub(super) fn with<R>(action: impl FnOnce(&mut Builder) -> R) -> R {
    BUILDER.with_borrow_mut(action)
}

#[derive(Default)]
pub(super) struct Builder {
    pub graph: Graph,
    pub current: Option<Block>,
    leaves: Vec<Node>,
    /// The present value of each leaf of each mutable variable in scope.
    pub variables: Vec<Node>,
    labels: Vec<LabelData>,
    pub places: Vec<RawPlace>,
}

struct LabelData {
    variables_in_scope: usize,
    /// Each jump or failed test so far, with its variables and then its value.
    incoming: Vec<(Block, Vec<Node>)>,
    /// Set once the label is bound as the head of a loop.
    header: Option<Block>,
}

/// The nodes of one flattened value.
#[derive(Clone, Copy, Default)]
pub struct Leaves {
    start: u32,
    count: u32,
}

/// A value of type `T` in the graph being built.
pub struct Sym<T>(pub Leaves, PhantomData<fn() -> T>);

impl<T> Clone for Sym<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Sym<T> {}

impl Leaves {
    pub fn of(nodes: &[Node]) -> Self {
        with(|builder| {
            let start = builder.leaves.len() as u32;
            builder.leaves.extend(nodes);
            Self { start, count: nodes.len() as u32 }
        })
    }

    #[inline(never)]
    pub fn concat(parts: &[Leaves]) -> Self {
        Self::of(&parts.iter().flat_map(|part| part.nodes()).collect::<Vec<_>>())
    }

    pub fn nodes(self) -> Vec<Node> {
        with(|builder| builder.leaves[self.start as usize..][..self.count as usize].to_vec())
    }

    pub fn node(self, index: usize) -> Node {
        self.nodes().get(index).copied().unwrap_or(Node(0))
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        let end = (range.end as u32).min(self.count);
        let start = (range.start as u32).min(end);
        Self { start: self.start + start, count: end - start }
    }

    pub fn skip(self, count: usize) -> Self {
        self.slice(count..self.count as usize)
    }

    #[inline(always)]
    pub fn typed<T>(self) -> Sym<T> {
        Sym(self, PhantomData)
    }
}

impl From<Node> for Leaves {
    fn from(node: Node) -> Self {
        Self::of(&[node])
    }
}

#[inline(never)]
pub fn emit(op: Op, ty: Type, inputs: &[Node]) -> Node {
    with(|builder| {
        builder.current.map_or(Node(0), |block| builder.graph.append(block, op, ty, inputs))
    })
}

pub fn constant(ty: Type, bits: u64) -> Node {
    emit(Op::Const(bits), ty, &[])
}

impl Builder {
    pub fn end(&mut self, end: End, inputs: &[Node]) {
        if let Some(block) = self.current.take() {
            self.graph.end(block, end, inputs);
        }
    }

    pub fn label(&mut self) -> u32 {
        let variables_in_scope = self.variables.len();
        self.labels.push(LabelData { variables_in_scope, incoming: Vec::new(), header: None });
        self.labels.len() as u32 - 1
    }

    pub fn jump(&mut self, label: u32, value: &[Node]) {
        let Some(block) = self.current.take() else { return };
        let label = &mut self.labels[label as usize];
        let carried = [&self.variables[..label.variables_in_scope], value].concat();
        match label.header {
            Some(header) => self.graph.end(block, End::Jump(header), &carried),
            None => label.incoming.push((block, carried)),
        }
    }

    /// Goes on if the condition holds, and else to the label.
    pub fn require(&mut self, condition: Node, otherwise: u32) {
        let Some(block) = self.current else { return };
        let next = self.graph.add_block();
        self.graph.end(block, End::Branch(next, next), &[condition]);
        self.jump(otherwise, &[]);
        self.current = Some(next);
    }

    /// Continues at a label, and gives the value that the jumps to it brought.
    pub fn bind(&mut self, label: u32, kind: BlockKind) -> Vec<Node> {
        let mut incoming = std::mem::take(&mut self.labels[label as usize].incoming);
        let Some((_, mut merged)) = incoming.first().cloned() else { return Vec::new() };
        let differs = |&index: &usize| {
            kind != BlockKind::Plain
                || incoming.iter().any(|(_, values)| values[index] != merged[index])
        };
        let differing: Vec<usize> = (0..merged.len()).filter(differs).collect();
        if !differing.is_empty() {
            // A branch passes no arguments, so each needs a block that does.
            for (source, _) in &mut incoming {
                if let End::Branch(next, _) = self.graph[*source].end {
                    let detour = self.graph.add_block();
                    self.graph[*source].end = End::Branch(next, detour);
                    *source = detour;
                }
            }
        }
        let block = self.graph.add_block();
        self.graph[block].kind = kind;
        for (source, values) in &incoming {
            let arguments: Vec<Node> = differing.iter().map(|&index| values[index]).collect();
            match self.graph[*source].end {
                End::Branch(next, _) => self.graph[*source].end = End::Branch(next, block),
                _ => self.graph.end(*source, End::Jump(block), &arguments),
            }
        }
        for index in differing {
            merged[index] = self.graph.add_param(block, self.graph[merged[index]].ty);
        }
        let label = &mut self.labels[label as usize];
        label.header = (kind != BlockKind::Plain).then_some(block);
        let value = merged.split_off(label.variables_in_scope);
        self.variables = merged;
        self.current = Some(block);
        value
    }

    /// Makes every block so far part of an iteration of an exploded loop. What follows its last
    /// `continue` is then unrolled too, and keeps each iteration's constants.
    pub fn end_iteration(&mut self, label: u32) {
        if let Some(header) = self.labels[label as usize].header
            && self.graph[header].kind == BlockKind::Exploded
        {
            self.graph[header].last_in_iteration = self.graph.blocks().next_back();
        }
    }
}
