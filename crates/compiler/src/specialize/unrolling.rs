//! Finds the loops that run a few times for certain. Each of their iterations is peeled, so the
//! counter is a constant in it.

use porcini_graph::{Assembler, Type, Values};
use porcini_heap::Value;
use porcini_runtime::internal::{Decoded, Effect, Operand};

use super::flow::Activation;
use super::loops::Loop;
use super::operation::leaf;
use super::{Evaluator, bytecode};

const MAX_ITERATIONS: usize = 8;
/// The most instructions in all the iterations together.
const MAX_INSTRUCTIONS: usize = 96;

impl Evaluator<'_> {
    /// How often a loop runs from these registers, if that is known and few enough to unroll.
    pub(super) fn constant_iterations(
        &mut self,
        frame: &Activation,
        this: &Loop,
        registers: &Values,
    ) -> Option<usize> {
        let code = bytecode(frame.prototype);
        let Decoded::Operation { info, fixed, effect: Effect::Advance { .. }, .. } =
            code.decode(this.last)
        else {
            return None;
        };
        let mut operands = [Value::NIL.to_words(); 3];
        for (words, operand) in operands.iter_mut().zip(fixed) {
            *words = match operand {
                Operand::Register(register) => {
                    *self.assembler.constant_words_of(*registers.get(register)?)?.as_array()?
                }
                Operand::Constant(value) => value.to_words(),
            };
        }
        // The step is evaluated on the side, where nothing that it does has any effect.
        // SAFETY: the constants are those of the graph that is being built.
        let mut trial = unsafe { Assembler::reading_memory() };
        let (heap, site) =
            (&raw const self.vm.heap as u64, &raw const *frame.instruction(this.last) as u64);
        let function = trial.parameter(Type::Ref);
        for iterations in 1..=MAX_ITERATIONS.min(MAX_INSTRUCTIONS / (this.last + 1 - this.top)) {
            let mut arguments = Values::from_slice(&[trial.int(heap), trial.int(site)]);
            arguments.extend(operands.map(|words| trial.constant_words(Type::Value, &words)));
            arguments.extend([trial.int(align_of::<Value>() as u64), trial.int(0), function]);
            let returns = self.snippets.decode(&mut trial, (info.snippet)(), &arguments).ok()?;
            let leaves = trial.merge(returns);
            match (trial.known(*leaves.get(leaf::IS_SOME)?)?, trial.known(leaves[leaf::VARIANT])?) {
                (1, 0) => {
                    operands[0] = *trial.constant_words_of(leaves[leaf::VALUE])?.as_array()?
                }
                (1, 1) => return Some(iterations),
                _ => return None,
            }
        }
        None
    }
}
