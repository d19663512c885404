//! What is worth inlining, and what is worth peeling.
//!
//! A callee's size is first the number of its instructions that have run. Once it has been inlined or
//! compiled, the size of its graph or of its code counts too. The budgets also bound how long partial
//! evaluation stops the guest.

use porcini_runtime::internal::{Decoded, Effect, MAX_REGISTERS, Profile};

use super::flow::Activation;
use super::loops::Loop;
use super::{Evaluator, PrototypeRef};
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
    Budget { size: 8, frequency: 0.01, nodes: 4_800 },
    Budget { size: 18, frequency: 0.05, nodes: 3_600 },
    Budget { size: 36, frequency: 0.2, nodes: 2_700 },
    Budget { size: 110, frequency: 0.5, nodes: 1_500 },
];
const MAX_PEELED: usize = 120;
/// A loop is peeled only if all that it calls is as small as this.
const MAX_PEELED_CALLEE: usize = 30;
const PEELING_BUDGET: usize = 3_000;

/// A split that has run less often knows too little to be used.
const MIN_SPLIT_ENTRIES: u16 = 2;

/// No larger function is looked into.
const MAX_MEASURED: usize = 1_000;

/// How many instructions partial evaluation would meet, since it follows only paths that have run.
fn live_size(Profile { code, instructions, .. }: Profile<'_, '_>) -> usize {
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

/// The split of a callee that an instruction would have inlined, unless that has no bytecode.
pub(super) fn profile_of_callee(
    caller: Profile<'_, 'static>,
    index: usize,
    callee: PrototypeRef,
) -> Option<Profile<'static, 'static>> {
    let code = callee.as_ref().bytecode()?;
    let own = code.profile(caller.split_of_callee(index, callee));
    Some(if own.entries(&callee) >= MIN_SPLIT_ENTRIES { own } else { code.profile(0) })
}

impl Evaluator<'_> {
    /// How often an instruction makes its call, for each time that the code is entered.
    pub(super) fn frequency(&self, frame: &Activation, index: usize) -> f64 {
        let Decoded::Call { .. } = frame.profile.code.decode(index) else { return frame.frequency };
        frame.frequency * f64::from(frame.instruction(index).executions())
            / f64::from(frame.profile.entries(&frame.prototype).max(1))
    }

    pub(super) fn should_inline(
        &self,
        (target, profile): (PrototypeRef, Profile<'_, '_>),
        frequency: f64,
        caller_registers: usize,
    ) -> bool {
        if profile.code.is_held_in_interpreter() || self.is_late && !target.is_builtin() {
            return false;
        }
        let added = self.graph_sizes.get(&target.raw()).copied().unwrap_or(0);
        let (size, nodes) = (live_size(profile), self.assembler.graph().node_count() + added);
        let compiled = target
            .compiled()
            .filter(|_| profile.split == 0)
            .and_then(|owner| owner.cast::<CodeRef>());
        BUDGETS.iter().any(|budget| {
            size <= budget.size && frequency >= budget.frequency && nodes < budget.nodes
        }) && compiled.is_none_or(|code| {
            code.machine.get().is_none_or(|machine| machine.code.bytes() <= MAX_COMPILED_BYTES)
        }) && self.inlining.len() < MAX_DEPTH
            && self.inlining.iter().filter(|&&outer| outer == target).count() <= MAX_RECURSION
            && self.outer_registers + caller_registers + target.parameters() < MAX_REGISTERS / 2
    }

    /// A call that stays a call forgets all that the first iteration has learnt.
    pub(super) fn is_worth_peeling(&self, profile: Profile<'_, 'static>, candidate: &Loop) -> bool {
        let is_light = |index| match (profile.code.decode(index), profile.sole_callee(index)) {
            // Recursion ends in a real call, which nothing that has been loaded survives.
            (Decoded::Call { .. }, Ok(callee)) if self.inlining.contains(&callee) => false,
            (Decoded::Call { .. }, Ok(callee)) => profile_of_callee(profile, index, callee)
                .is_some_and(|it| live_size(it) <= MAX_PEELED_CALLEE),
            (Decoded::Call { .. }, Err(has_run)) => !has_run,
            _ => true,
        };
        !self.is_late
            && candidate.last - candidate.top < MAX_PEELED
            && self.assembler.graph().node_count() < PEELING_BUDGET
            && (candidate.top..=candidate.last).all(is_light)
    }
}
