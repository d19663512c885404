//! What is worth inlining, and what is worth peeling. Sizes count the instructions of the bytecode.

use porcini_runtime::internal::{Decoded, MAX_REGISTERS};

use super::flow::Activation;
use super::loops::Loop;
use super::{Evaluator, PrototypeRef, bytecode};
use crate::code::CodeRef;

const MAX_DEPTH: usize = 12;
/// A function is inlined into itself this many times.
const MAX_RECURSION: usize = 1;
/// A callee whose own machine code is larger than this gains little from being copied.
const MAX_COMPILED_BYTES: usize = 4000;

/// A callee of at most this size is inlined at sites at least this frequent, while the graph has
/// fewer nodes than this.
struct Budget {
    size: usize,
    frequency: f64,
    nodes: usize,
}

const BUDGETS: [Budget; 4] = [
    Budget { size: 10, frequency: 0.01, nodes: 16_000 },
    Budget { size: 20, frequency: 0.05, nodes: 9_000 },
    Budget { size: 40, frequency: 0.2, nodes: 6_000 },
    Budget { size: 120, frequency: 0.5, nodes: 2_500 },
];
const MAX_PEELED: usize = 120;
/// A loop is peeled only if all that it calls is as small as this.
const MAX_PEELED_CALLEE: usize = 30;
const PEELING_BUDGET: usize = 5_000;

impl Evaluator<'_> {
    /// How often an instruction makes its call, for each time that the code is entered.
    pub(super) fn frequency(&self, frame: &Activation, index: usize) -> f64 {
        let code = bytecode(frame.prototype);
        let Decoded::Call { .. } = code.decode(index) else { return frame.frequency };
        frame.frequency * f64::from(code.instructions()[index].executions())
            / f64::from(frame.prototype.entries().max(1))
    }

    pub(super) fn should_inline(
        &self,
        target: PrototypeRef,
        frequency: f64,
        caller_registers: usize,
    ) -> bool {
        let Some(code) = target.bytecode().filter(|code| !code.is_held_in_interpreter()) else {
            return false;
        };
        let (size, nodes) = (code.instructions().len(), self.assembler.graph().node_count());
        let compiled = target.compiled().and_then(|owner| owner.cast::<CodeRef>());
        BUDGETS.iter().any(|budget| {
            size <= budget.size && frequency >= budget.frequency && nodes < budget.nodes
        }) && compiled.is_none_or(|code| {
            code.machine.get().is_none_or(|machine| machine.code.bytes() <= MAX_COMPILED_BYTES)
        }) && self.inlining.len() < MAX_DEPTH
            && self.inlining.iter().filter(|&&outer| outer == target).count() <= MAX_RECURSION
            && self.outer_registers + caller_registers + target.parameters() < MAX_REGISTERS / 2
    }

    /// A call that stays a call forgets all that the first iteration has learnt.
    pub(super) fn is_worth_peeling(&self, prototype: PrototypeRef, candidate: &Loop) -> bool {
        let code = bytecode(prototype);
        let is_light = |index| match (code.decode(index), code.sole_callee(index)) {
            (Decoded::Call { .. }, Ok(callee)) => {
                callee.bytecode().is_some_and(|code| code.instructions().len() <= MAX_PEELED_CALLEE)
            }
            (Decoded::Call { .. }, Err(has_run)) => !has_run,
            _ => true,
        };
        candidate.last - candidate.top < MAX_PEELED
            && self.assembler.graph().node_count() < PEELING_BUDGET
            && (candidate.top..=candidate.last).all(is_light)
    }
}
