//! The pass that unboxes what loops carry, and lets them keep what they do not overwrite.

use porcini_graph::{Assembler, Block, Clobbers, ControlFlow, Graph, Inputs, Node, Values};

use rustc_hash::FxHashMap;

use super::copy::{Copier, Rewrite};
use super::lower::Lowering;
use super::{counters, loop_params};
use crate::Failure;

pub struct Simplify<'a> {
    invariant: Vec<bool>,
    tags: Vec<Option<u64>>,
    limits: FxHashMap<Node, Node>,
    lowering: Option<Lowering<'a>>,
}

impl<'a> Simplify<'a> {
    pub fn new(graph: &Graph, flow: &ControlFlow, lowering: Option<Lowering<'a>>) -> Self {
        Self {
            invariant: loop_params::invariant(graph, flow),
            tags: loop_params::tags(graph, flow),
            limits: counters::limits(graph, flow),
            lowering,
        }
    }

    /// What an edge into a loop passes: nothing for an invariant, and only the payload of a value
    /// whose tag is fixed.
    fn carried(&self, to: &mut Copier, header: Block, values: &[Node]) -> Values {
        let all = to.graph[header].params.iter().zip(values);
        all.filter(|(param, _)| !self.invariant[param.index()])
            .map(|(param, &value)| {
                self.tags[param.index()].map_or(value, |tag| to.assembler.assume_tag(value, tag))
            })
            .collect()
    }
}

impl Rewrite for Simplify<'_> {
    type Path = ();

    /// Before lowering, loops still carry their counters as values.
    fn assembler(&self) -> Assembler {
        let mut assembler = Assembler::default();
        if self.lowering.is_some() {
            assembler.track_ranges();
        }
        assembler
    }

    fn begin_loop(
        &mut self,
        to: &mut Copier,
        _: &mut (),
        header: Block,
        values: &mut [Node],
        clobbers: &Clobbers,
    ) -> Result<Block, Failure> {
        let mut carried = self.carried(to, header, values);
        let copy = to.assembler.begin_loop(&mut carried, clobbers);
        let all = to.graph[header].params.iter().zip(values);
        for ((param, value), inside) in
            all.filter(|(param, _)| !self.invariant[param.index()]).zip(carried)
        {
            if let Some(limit) = self.limits.get(param).map(|limit| to.copies[limit.index()]) {
                to.assembler.assume_at_most(*value, inside, 0);
                if to.assembler.is_at_most(*value, limit, 0) {
                    to.assembler.assume_at_most(inside, limit, 0);
                }
            }
            *value = self.tags[param.index()].map_or(inside, |tag| to.assembler.boxed(tag, inside));
        }
        Ok(copy)
    }

    fn loop_back(
        &mut self,
        to: &mut Copier,
        _: &mut (),
        header: Block,
        values: &[Node],
    ) -> Result<Option<Values>, Failure> {
        Ok(Some(self.carried(to, header, values)))
    }

    fn node(
        &mut self,
        to: &mut Copier,
        _: &mut (),
        node: Node,
        inputs: Inputs,
    ) -> Result<Node, Failure> {
        match &mut self.lowering {
            Some(lowering) => lowering.node(to, node, inputs),
            None => Ok(to.assembler.emit(to.graph[node].op, to.graph[node].ty, &inputs)),
        }
    }
}
