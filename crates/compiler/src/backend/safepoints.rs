//! Translates the points that describe interpreter frames: guest calls, polls and exits.

use std::mem::offset_of;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, SourceLoc};
use porcini_graph::{ExitReason, Node, Op, Type, tag};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::spills::may_move;
use super::translate::{TRUSTED, Translator};
use crate::frames::{CallSite, Exit, FrameLayout, Word};
use crate::native::{Stubs, Switch};

/// Gives the index at which a node's words are stored.
type Locate<'f, 'a> = dyn FnMut(&mut Translator<'a>, Node) -> u32 + 'f;

impl<'a> Translator<'a> {
    /// A node that a safepoint reloads has more than one definition.
    pub(super) fn declare_reloaded(&mut self) {
        let mut reloaded: Vec<Node> =
            self.spills.at.values().flat_map(|plan| plan.reloaded.iter().copied()).collect();
        reloaded.sort_unstable();
        reloaded.dedup();
        for node in reloaded {
            for (variable, &ty) in self.definitions[node.index()]
                .variables
                .iter_mut()
                .zip(Self::types(self.graph[node].ty))
            {
                *variable = Some(self.builder.declare_var(ty));
            }
        }
    }

    pub(super) fn store_home(&mut self, node: Node) {
        let end = self.builder.func.sized_stack_slots[self.tables.area].size / 8;
        let home = *self.definitions[node.index()].home.get_or_insert(end);
        self.store_words(node, self.tables.area, home);
    }

    fn home(&mut self, node: Node) -> u32 {
        self.definitions[node.index()].home.expect("a safepoint keeps all that its state names")
    }

    fn word(&mut self, node: Node, locate: &mut Locate<'_, 'a>) -> Word {
        self.graph.constant(node).map_or_else(|| Word::Stored(locate(self, node)), Word::Constant)
    }

    fn value_words(&mut self, node: Node, locate: &mut Locate<'_, 'a>) -> [Word; 2] {
        if let Some((tag, payload)) = self.graph.boxed(node) {
            return [tag, payload].map(|part| self.word(part, locate));
        }
        let first = locate(self, node);
        [Word::Stored(first), Word::Stored(first + 1)]
    }

    fn frames(&mut self, state: Node, locate: &mut Locate<'_, 'a>) -> Box<[FrameLayout]> {
        let graph = self.graph;
        let caller = |state: &Node| {
            Some(graph[*state].inputs[0]).filter(|&first| graph[first].ty == Type::State)
        };
        let states: SmallVec<[Node; 8]> = std::iter::successors(Some(state), caller).collect();
        let layout = |state: &Node| {
            let Op::State(_, index) = graph[*state].op else { unreachable!("not a state") };
            let inputs = &graph[*state].inputs[caller(state).is_some().into()..];
            let registers =
                inputs[1..].iter().map(|&register| self.value_words(register, locate)).collect();
            FrameLayout { index, function: self.word(inputs[0], locate), registers }
        };
        states.iter().rev().map(layout).collect()
    }

    pub(super) fn safepoint(&mut self, node: Node) {
        let (graph, plan) = (self.graph, self.spills.at.remove(&node).unwrap_or_default());
        let inputs = &graph[node].inputs;
        for &kept in &plan.kept {
            if !self.spills.has_home[kept.index()] {
                self.store_home(kept);
            }
        }
        let references = plan.kept.iter().filter(|&&kept| may_move(graph[kept].ty)).map(|&kept| {
            match (self.home(kept), graph[kept].ty) {
                (home, Type::Value) => (Word::Stored(home), home + 1),
                (home, _) => (Word::Constant(tag::REFERENCE_BIT), home),
            }
        });
        let site = CallSite {
            references: references.collect(),
            frames: self.frames(inputs[0], &mut Self::home),
        };
        let number = SourceLoc::new(self.tables.sites.len() as u32);
        self.tables.sites.push(site);

        let (signature, entry, arguments): (_, _, SmallVec<[_; 3]>) =
            if graph[node].op == Op::GuestCall {
                (
                    self.signatures.guest,
                    self.scalar(inputs[1]),
                    self.guest_arguments(inputs[2], inputs[3]).into(),
                )
            } else {
                (
                    self.signatures.cold,
                    self.int(Stubs::get().poll as u64),
                    smallvec::smallvec![self.int(self.target.switch as u64); 2],
                )
            };
        self.builder.set_srcloc(number);
        let call = self.builder.ins().call_indirect(signature, entry, &arguments);
        self.builder.set_srcloc(SourceLoc::default());
        let mut results = self.builder.inst_results(call).to_vec();
        if results.is_empty() {
            results.push(self.builder.ins().load(
                I64,
                TRUSTED,
                arguments[0],
                offset_of!(Switch, message) as i32,
            ));
        }
        self.define(node, &results);
        for reloaded in plan.reloaded {
            let home = self.home(reloaded);
            let words = self.load_words(graph[reloaded].ty, self.tables.area, home);
            self.redefine(reloaded, &words);
        }
    }

    /// Stores a state in the transfer area, and leaves.
    pub(super) fn exit(&mut self, reason: ExitReason, inputs: &[Node]) {
        let (transfer, mut stored, mut next) =
            (self.int(self.target.transfer as u64), FxHashMap::default(), 0);
        let mut locate = |this: &mut Self, node: Node| {
            *stored.entry(node).or_insert_with(|| {
                let words = match this.definitions[node.index()]
                    .home
                    .filter(|_| this.spills.has_home[node.index()])
                {
                    Some(home) => this.load_words(this.graph[node].ty, this.tables.area, home),
                    None => this.words(node),
                };
                for &word in &words {
                    this.builder.ins().store(TRUSTED, word, transfer, 8 * next as i32);
                    next += 1;
                }
                next - words.len() as u32
            })
        };
        let Op::State(moment, _) = self.graph[inputs[0]].op else { unreachable!("not a state") };
        let frames = self.frames(inputs[0], &mut locate);
        let result = inputs.get(1).map(|&result| self.value_words(result, &mut locate));
        let number = self.int(self.tables.exits.len() as u64);
        self.tables.exits.push(Exit { reason, moment, frames, result });
        self.builder.ins().jump(self.exit_block, &[number.into()]);
    }
}
