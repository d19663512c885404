//! What is worth inlining, and what is worth peeling.
//!
//! A callee's size is first the number of its instructions that have run. Once it has been inlined or
//! compiled, the size of its graph or of its code counts too. The budgets also bound how long partial
//! evaluation stops the guest.

use porcini_runtime::internal::{Bytecode, Decoded, Effect, MAX_REGISTERS};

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
    Budget { size: 8, frequency: 0.01, nodes: 8_000 },
    Budget { size: 18, frequency: 0.05, nodes: 6_000 },
    Budget { size: 36, frequency: 0.2, nodes: 4_500 },
    Budget { size: 110, frequency: 0.5, nodes: 2_500 },
];
const MAX_PEELED: usize = 120;
/// A loop is peeled only if all that it calls is as small as this.
const MAX_PEELED_CALLEE: usize = 30;
const PEELING_BUDGET: usize = 5_000;

/// No larger function is looked into.
const MAX_MEASURED: usize = 1_000;

/// How many instructions partial evaluation would meet, since it follows only paths that have run.
fn live_size(code: &Bytecode<'_>) -> usize {
    let instructions = code.instructions();
    if instructions.len() > MAX_MEASURED {
        return instructions.len();
    }
    let mut is_live = [false; MAX_MEASURED + 2];
    is_live[0] = true;
    for (index, instruction) in instructions.iter().enumerate() {
        if !is_live[index] {
            continue;
        }
        let successors = match code.decode(index) {
            Decoded::Move { .. } => [Some(index + 1), None],
            Decoded::Jump(to) => [Some(to), None],
            Decoded::Call { .. } if instruction.executions() != 0 => [Some(index + 1), None],
            Decoded::Operation { effect: Effect::Branch { when, to }, next, .. } => [
                instruction.has_been(when).then_some(to),
                instruction.has_been(!when).then_some(next),
            ],
            Decoded::Operation { next, .. } if instruction.is_specialized() => [Some(next), None],
            _ => [None, None],
        };
        successors.into_iter().flatten().for_each(|next| is_live[next] = true);
    }
    is_live.iter().filter(|&&is_live| is_live).count()
}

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
        let added = self.graph_sizes.get(&target.raw()).copied().unwrap_or(0);
        let (size, nodes) = (live_size(code), self.assembler.graph().node_count() + added);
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
                callee.bytecode().is_some_and(|code| live_size(code) <= MAX_PEELED_CALLEE)
            }
            (Decoded::Call { .. }, Err(has_run)) => !has_run,
            _ => true,
        };
        candidate.last - candidate.top < MAX_PEELED
            && self.assembler.graph().node_count() < PEELING_BUDGET
            && (candidate.top..=candidate.last).all(is_light)
    }
}
