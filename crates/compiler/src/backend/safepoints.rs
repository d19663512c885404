//! Translates the points that describe interpreter frames: guest calls, polls and exits.

use std::mem::offset_of;
use std::sync::Arc;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, InstBuilder, SourceLoc};
use porcini_graph::{ExitReason, Node, Op, Type, tag};
use smallvec::SmallVec;

use super::spills::may_move;
use super::translate::{TRUSTED, Translator};
use crate::frames::{CallSite, Exit, FrameLayout, VirtualField, Word};
use crate::native::{Stubs, Switch};

/// The transfer area starts with the result that an exit hands over.
const RESULT_WORDS: u32 = 2;

#[derive(Clone)]
pub(super) struct StateBlock {
    /// Takes the number of an exit.
    block: ir::Block,
    frame: Arc<FrameLayout>,
    /// The first index that neither it nor its callers use.
    end: u32,
}

/// A state's block, what it stores where, and the block after it.
pub(super) type Unfilled = (ir::Block, Vec<(Node, u32)>, ir::Block);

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
        match self.graph[node].op {
            Op::Const(bits) => Word::Constant(bits),
            Op::Virtual { id, .. } => Word::Virtual(id),
            _ => Word::Stored(locate(self, node)),
        }
    }

    fn value_words(&mut self, node: Node, locate: &mut Locate<'_, 'a>) -> [Word; 2] {
        if let Some((tag, payload)) = self.graph.boxed(node) {
            return [tag, payload].map(|part| self.word(part, locate));
        }
        let first = locate(self, node);
        [Word::Stored(first), Word::Stored(first + 1)]
    }

    /// The state of the calling frame or, for a snapshot, the state that it completes.
    fn caller_of(&self, state: Node) -> Option<Node> {
        Some(self.graph[state].inputs[0]).filter(|&first| self.graph[first].ty == Type::State)
    }

    fn layout(
        &mut self,
        state: Node,
        caller: Option<Arc<FrameLayout>>,
        locate: &mut Locate<'_, 'a>,
    ) -> Arc<FrameLayout> {
        let Op::State(_, index) = self.graph[state].op else {
            let frame = caller.expect("a snapshot is of a state");
            let fields =
                self.graph[state].inputs[1..].iter().flat_map(|&field| self.field(field, locate));
            return Arc::new(FrameLayout {
                objects: fields.collect(),
                ..FrameLayout::clone(&frame)
            });
        };
        let inputs = &self.graph[state].inputs[caller.is_some().into()..];
        let registers =
            inputs[1..].iter().map(|&register| self.value_words(register, locate)).collect();
        Arc::new(FrameLayout {
            index,
            function: self.word(inputs[0], locate),
            registers,
            caller,
            objects: Box::default(),
        })
    }

    /// Each word of a field of a virtual object.
    fn field(&mut self, field: Node, locate: &mut Locate<'_, 'a>) -> SmallVec<[VirtualField; 2]> {
        let (data, graph) = (&self.graph[field], self.graph);
        let (Op::Field(offset, width), Op::Virtual { id, bytes }) =
            (data.op, graph[data.inputs[0]].op)
        else {
            unreachable!("not a field")
        };
        let words: SmallVec<[Word; 2]> = match data.inputs[1] {
            value if graph[value].ty == Type::Value => self.value_words(value, locate).into(),
            scalar => smallvec::smallvec![self.word(scalar, locate)],
        };
        let describe = |(offset, word)| VirtualField { id, bytes, offset, width, word };
        (offset..).step_by(8).zip(words).map(describe).collect()
    }

    fn layout_at_home(&mut self, state: Node) -> Arc<FrameLayout> {
        let caller = self.caller_of(state).map(|caller| self.layout_at_home(caller));
        self.layout(state, caller, &mut Self::home)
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
        let site =
            CallSite { references: references.collect(), frame: self.layout_at_home(inputs[0]) };
        let number = SourceLoc::new(self.tables.sites.len() as u32);
        self.tables.sites.push(site);

        let (signature, entry, arguments): (_, _, SmallVec<[_; 6]>) =
            if graph[node].op == Op::GuestCall {
                (self.signatures.guest, self.scalar(inputs[1]), self.guest_arguments(&inputs[2..]))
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

    /// The block that stores one state in the transfer area, and goes on to its caller's. Exits from
    /// one instruction share it, and those from one inlined call share the rest.
    fn state_block(&mut self, state: Node) -> StateBlock {
        if let Some(known) = self.state_blocks.get(&state) {
            return known.clone();
        }
        let caller = self.caller_of(state).map(|caller| self.state_block(caller));
        let mut stored = Vec::new();
        let mut end = caller.as_ref().map_or(RESULT_WORDS, |caller| caller.end);
        let frame = self.layout(
            state,
            caller.as_ref().map(|caller| caller.frame.clone()),
            &mut |this, node| {
                if !stored.iter().any(|&(known, _)| known == node) {
                    stored.push((node, end));
                    end += this.graph[node].ty.words() as u32;
                }
                stored.iter().rfind(|&&(known, _)| known == node).map_or(0, |&(_, index)| index)
            },
        );
        let made = StateBlock { block: self.builder.create_block(), frame, end };
        self.unfilled.push((
            made.block,
            stored,
            caller.map_or(self.exit_block, |caller| caller.block),
        ));
        self.state_blocks.insert(state, made.clone());
        made
    }

    fn store_in_transfer(&mut self, transfer: ir::Value, node: Node, first: u32) {
        let words = match self.definitions[node.index()]
            .home
            .filter(|_| self.spills.has_home[node.index()])
        {
            Some(home) => self.load_words(self.graph[node].ty, self.tables.area, home),
            None => self.words(node),
        };
        for (index, word) in (first..).zip(words) {
            self.builder.ins().store(TRUSTED, word, transfer, 8 * index as i32);
        }
    }

    pub(super) fn exit(&mut self, reason: ExitReason, inputs: &[Node]) {
        let mut states = std::iter::successors(Some(inputs[0]), |&state| self.caller_of(state));
        let moment = states.find_map(|state| {
            if let Op::State(moment, _) = self.graph[state].op { Some(moment) } else { None }
        });
        let moment = moment.expect("an exit has a state");
        let StateBlock { block, frame, .. } = self.state_block(inputs[0]);
        let mut next = 0;
        let origin =
            inputs.get(1).and_then(|&origin| self.graph.constant(origin)).map(|bits| bits as usize);
        let result = inputs.get(1).filter(|_| origin.is_none()).map(|&result| {
            self.value_words(result, &mut |this, node| {
                let (transfer, first) = (this.int(this.target.transfer as u64), next);
                this.store_in_transfer(transfer, node, first);
                next += this.graph[node].ty.words() as u32;
                first
            })
        });
        let number = self.int(self.tables.exits.len() as u64);
        self.tables.exits.push(Exit { reason, moment, frame, result, origin });
        self.builder.ins().jump(block, &[number.into()]);
    }

    /// Each comes after all that lead to it.
    pub(super) fn fill_state_blocks(&mut self) {
        while let Some((block, stored, next)) = self.unfilled.pop() {
            let number = self.builder.append_block_param(block, I64);
            self.builder.set_cold_block(block);
            self.builder.seal_block(block);
            self.builder.switch_to_block(block);
            let transfer = self.int(self.target.transfer as u64);
            stored
                .into_iter()
                .for_each(|(node, index)| self.store_in_transfer(transfer, node, index));
            self.builder.ins().jump(next, &[number.into()]);
        }
    }
}
