//! What branches prove.
//!
//! A fact says that, wherever some block dominates, one node may be replaced with a better one: a
//! condition with its outcome, a compared node with the constant, a value with its known tag and
//! its payload. Every input is resolved through the facts, so a repeated guard sees a constant.

use super::Assembler;
use crate::{Binary, Block, Node, Op, Type, tag};

#[derive(Default)]
pub(super) struct Facts {
    /// For each node, one more than the index of its newest fact, or zero.
    newest: Vec<u32>,
    facts: Vec<Fact>,
}

struct Fact {
    scope: Block,
    replacement: Node,
    older: u32,
}

impl Assembler {
    /// The best form of a node on the current path.
    pub fn resolve(&self, node: Node) -> Node {
        self.current.as_ref().map_or(node, |path| self.resolve_in(path.block, node))
    }

    /// The bits of a node that is a constant on the current path.
    pub fn known(&self, node: Node) -> Option<u64> {
        self.graph.constant(self.resolve(node))
    }

    pub(super) fn resolve_in(&self, block: Block, node: Node) -> Node {
        let mut link = self.facts.newest.get(node.index()).copied().unwrap_or(0);
        while link != 0 {
            let fact = &self.facts.facts[link as usize - 1];
            if self.dominators.dominates(fact.scope, block) {
                return fact.replacement;
            }
            link = fact.older;
        }
        node
    }

    fn replace(&mut self, node: Node, replacement: Node) {
        let scope = self.path().block;
        let Facts { newest, facts } = &mut self.facts;
        if newest.len() <= node.index() {
            newest.resize(self.graph.node_count(), 0);
        }
        facts.push(Fact { scope, replacement, older: newest[node.index()] });
        newest[node.index()] = facts.len() as u32;
    }

    /// Records the outcome of a branch for the block that it has just led to.
    pub(super) fn learn(&mut self, condition: Node, truth: bool) {
        if let Op::Binary(op) = self.graph[condition].op {
            self.learn_order(
                op,
                self.graph[condition].inputs[0],
                self.graph[condition].inputs[1],
                truth,
            );
        }
        let data = &self.graph[condition];
        if truth && data.op == Op::Binary(Binary::Eq) {
            let (left, right) = (data.inputs[0], data.inputs[1]);
            if let Some(bits) = self.graph.constant(right) {
                if self.graph[left].op == Op::Tag {
                    self.assume_tag(self.graph[left].inputs[0], bits);
                }
                self.replace(left, right);
            }
        }
        let outcome = self.constant(self.graph[condition].ty, truth.into());
        self.replace(condition, outcome);
    }

    /// Gives the payload of a value that has this tag wherever the current block dominates.
    pub fn assume_tag(&mut self, value: Node, tag: u64) -> Node {
        let payload = match tag {
            tag::NIL => self.int(0),
            _ => self.emit(Op::Payload, Type::of_payload(tag), &[value]),
        };
        let boxed = self.boxed(tag, payload);
        if self.is_reachable() && boxed != value {
            self.replace(value, boxed);
        }
        payload
    }
}
