//! Evaluates probes. Counting is done in line, and anything more is left to the interpreter.

use porcini_graph::{End, ExitReason, Moment, Node};
use porcini_runtime::internal::Inline;

use super::flow::Activation;
use super::{Evaluator, Result, bytecode, sequences};

impl Evaluator<'_> {
    /// Fires the probes that come before an instruction. False if the path ends there.
    pub(super) fn fire_probes(
        &mut self,
        frame: &mut Activation,
        index: usize,
        registers: &[Node],
    ) -> Result<bool> {
        let probes = bytecode(frame.prototype).inline_probes(index);
        if probes.is_empty() {
            return Ok(true);
        }
        // Counting is not to be repeated.
        self.assembler.set_restart_point(None);
        let unprobed = self.state(frame, Moment::Before, index, registers);
        if probes.contains(&Inline::Leave) {
            self.assembler.end(End::Exit(ExitReason::Interrupt), &[unprobed]);
            return Ok(false);
        }
        for probe in &probes {
            if let Inline::CountDown(count, amount) = *probe {
                let inputs = [count as u64, amount as u64].map(|it| self.assembler.int(it));
                let used_up = self.require(sequences::exceeds::twin, &inputs)?;
                self.origin = self.address(frame.instruction(index));
                self.exit(used_up, ExitReason::Interrupt, &[unprobed]);
            }
        }
        for probe in probes {
            match probe {
                Inline::Count(count) => self.add_to(count, 1)?,
                Inline::CountDown(count, amount) => self.add_to(count, -amount)?,
                Inline::Set(count, value) => {
                    let inputs = [count as u64, value as u64].map(|it| self.assembler.int(it));
                    self.inline(sequences::set_count::twin, &inputs)?;
                }
                Inline::Leave | Inline::CountOutcome(..) => {}
            }
        }
        frame.probed = Some(index);
        Ok(self.assembler.is_reachable())
    }

    /// Counts the way that a branch has gone on the current path.
    pub(super) fn count_outcome(
        &mut self,
        frame: &Activation,
        index: usize,
        truth: bool,
    ) -> Result {
        for probe in bytecode(frame.prototype).inline_probes(index) {
            if let Inline::CountOutcome(outcome, count) = probe
                && outcome == truth
            {
                self.add_to(count, 1)?;
            }
        }
        Ok(())
    }

    fn add_to(&mut self, count: usize, amount: i64) -> Result {
        if self.assembler.is_reachable() {
            let inputs = [count as u64, amount as u64].map(|it| self.assembler.int(it));
            self.inline(sequences::add_to::twin, &inputs)?;
            self.assembler.set_restart_point(None);
        }
        Ok(())
    }
}
