//! What is worth inlining, and what is worth peeling. Sizes count the instructions of the bytecode.

use porcini_runtime::internal::{Decoded, MAX_REGISTERS};

use super::loops::Loop;
use super::{Evaluator, PrototypeRef, bytecode};

const MAX_DEPTH: usize = 12;
/// A function is inlined into itself this many times.
const MAX_RECURSION: usize = 1;
/// A callee of at most this size is inlined while the graph has fewer nodes than that.
const BUDGETS: [(usize, usize); 3] = [(12, 30_000), (40, 10_000), (150, 4_000)];
const MAX_PEELED: usize = 120;
/// A loop is peeled only if all that it calls is as small as this.
const MAX_PEELED_CALLEE: usize = 30;
const PEELING_BUDGET: usize = 12_000;

impl Evaluator<'_> {
    pub(super) fn should_inline(&self, target: PrototypeRef, caller_registers: usize) -> bool {
        let Some(code) = target.bytecode() else { return false };
        let (size, nodes) = (code.instructions().len(), self.assembler.graph().node_count());
        BUDGETS.iter().any(|&(largest, budget)| size <= largest && nodes < budget)
            && self.inlining.len() < MAX_DEPTH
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
