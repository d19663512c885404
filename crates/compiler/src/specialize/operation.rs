//! Evaluates an operation: decodes its snippet, and does with each outcome what the interpreter does.

use porcini_graph::stage::Stage;
use porcini_graph::{Edge, ExitReason, Node, Op, Path, Type, Values};
use porcini_heap::{Tag, Value};
use porcini_runtime::Outcome;
use porcini_runtime::internal::{Decoded, Effect};

use super::calls::Call;
use super::flow::{Activation, assign};
use super::{Evaluator, Result, sequences};

/// Where the parts of an `Option<Outcome>` are among its leaves.
pub(super) mod leaf {
    pub const IS_SOME: usize = 0;
    pub const VARIANT: usize = 1;
    pub const VALUE: usize = 2;
    pub const BOOL: usize = 3;
    pub const CALLEE: usize = 4;
    pub const ARGUMENT_COUNT: usize = 5;
    /// Where the arguments start, for each count.
    pub const ARGUMENTS: [usize; 4] = [6, 6, 7, 9];
}

const _: () = assert!(Option::<Outcome>::LEAVES == leaf::ARGUMENTS[3] + 3);

/// The paths out of an operation, sorted by how they end.
#[derive(Default)]
struct Outcomes {
    declined: Vec<Path>,
    values: Vec<Edge>,
    booleans: Vec<Edge>,
    /// With the callee and the arguments.
    calls: Vec<Edge>,
    thrown: Vec<Edge>,
}

impl Evaluator<'_> {
    pub(super) fn operation(
        &mut self,
        frame: &mut Activation,
        index: usize,
        mut registers: Values,
        operation: Decoded<'_>,
    ) -> Result {
        let Decoded::Operation { info, fixed, variadic, call_result, effect, next } = operation
        else {
            unreachable!()
        };
        let instruction = frame.instruction(index);
        registers.truncate(instruction.window());
        let state = self.begin_instruction(frame, index, &registers)?;
        if !instruction.is_specialized() {
            self.exit_here(ExitReason::Unreached, &[state]);
            return Ok(());
        }
        let mut arguments = Values::from_slice(&[self.cx(), self.address(instruction)]);
        for position in 0..3 {
            arguments.push(
                self.operand(
                    &registers,
                    fixed
                        .get(position)
                        .copied()
                        .unwrap_or(porcini_runtime::internal::Operand::Constant(Value::NIL)),
                ),
            );
        }
        arguments.extend(self.slice(&registers[variadic]));
        arguments.push(frame.function);
        let returns = self.snippets.decode(&mut self.assembler, (info.snippet)(), &arguments)?;
        let outcomes = self.sort_outcomes(returns);
        self.exit(outcomes.declined, ExitReason::Operands, &[state]);

        let results = outcomes.values.into_iter().map(|edge| (edge, false));
        for (edge, is_boolean) in
            results.chain(outcomes.booleans.into_iter().map(|edge| (edge, true)))
        {
            let result = self.assembler.merge([edge])[0];
            let value =
                if is_boolean { self.assembler.boxed(Tag::BOOL.bits(), result) } else { result };
            let mut registers = registers.clone();
            let failed = match effect {
                Effect::None | Effect::Write(_) => {
                    if let Effect::Write(to) = effect {
                        assign(&mut registers, to, value);
                    }
                    self.go_to(frame, next, &registers);
                    continue;
                }
                _ if is_boolean => self.assembler.guard(result).into_iter().collect(),
                Effect::Branch { .. } => self.require(sequences::is_true::twin, &[result])?,
                Effect::Advance { .. } => Vec::new(),
            };
            let sides = self
                .assembler
                .leave()
                .map(|path| (path, true))
                .into_iter()
                .chain(failed.into_iter().map(|path| (path, false)));
            for (path, truth) in sides {
                self.assembler.enter(Some(path));
                if !instruction.has_been(truth) {
                    self.assembler.emit(Op::Deoptimize(ExitReason::Unreached), Type::None, &[]);
                }
                self.count_outcome(frame, index, truth)?;
                match effect {
                    Effect::Branch { when, to } if when == truth => {
                        self.go_to(frame, to, &registers)
                    }
                    Effect::Advance { counter, to } if truth => {
                        let mut advanced = registers.clone();
                        advanced[counter] = value;
                        self.loop_back(frame, to, &advanced);
                    }
                    _ => self.go_to(frame, next, &registers),
                }
            }
        }

        if !outcomes.thrown.is_empty() {
            self.assembler.merge(outcomes.thrown);
            self.throw(frame, index, &registers)?;
        }
        for edge in outcomes.calls {
            let parts = self.assembler.merge([edge]);
            let call = Call {
                index,
                before: state,
                callee: parts[0],
                arguments: parts[1..].into(),
                rest: None,
                is_tail: false,
                keeps_all: false,
            };
            self.call(frame, call, registers.clone(), call_result)?;
        }
        Ok(())
    }

    /// Calls `each` on the path where a choice has each of its values in turn.
    fn switch(&mut self, choice: Node, variants: u64, mut each: impl FnMut(&mut Self, u64)) {
        for variant in 0..variants {
            let others =
                if variant + 1 < variants { self.require_equal(choice, variant) } else { None };
            if self.assembler.is_reachable() {
                each(self, variant);
            }
            self.assembler.enter(others);
        }
    }

    fn sort_outcomes(&mut self, returns: Vec<Edge>) -> Outcomes {
        let mut sorted = Outcomes::default();
        for edge in returns {
            let leaves = self.assembler.merge([edge]);
            sorted.declined.extend(self.assembler.guard(leaves[leaf::IS_SOME]));
            self.switch(leaves[leaf::VARIANT], 4, |this, variant| match variant {
                0 => sorted.values.extend(this.assembler.leave_with(&[leaves[leaf::VALUE]])),
                1 => sorted.booleans.extend(this.assembler.leave_with(&[leaves[leaf::BOOL]])),
                2 => this.switch(leaves[leaf::ARGUMENT_COUNT], 4, |this, count| {
                    let arguments = &leaves[leaf::ARGUMENTS[count as usize]..][..count as usize];
                    sorted.calls.extend(
                        this.assembler.leave_with(&[&[leaves[leaf::CALLEE]], arguments].concat()),
                    );
                }),
                _ => sorted.thrown.extend(this.assembler.leave_with(&[])),
            });
        }
        sorted
    }
}
