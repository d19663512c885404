//! Generates calls and returns.

use super::generate::{Built, Generator, Operands};
use super::{Expr, Kind, List};
use crate::bytecode::{Operand, opcode};

/// How many of its last parts a call can copy into place by itself.
const MAX_COPIED: usize = 3;

impl Generator<'_, '_, '_> {
    pub(super) fn call(
        &mut self,
        parts: List,
        spreads: bool,
        keeps_all: bool,
        is_tail: bool,
        to: usize,
    ) -> Built {
        let (parts, window) = (self.tree.items(parts), self.code.live);
        let mut copied = Operands::new();
        for &part in parts.iter().rev().take(if spreads { 0 } else { MAX_COPIED }) {
            let Some(operand) = self.simple(part) else { break };
            copied.insert(0, operand);
        }
        for &part in &parts[..parts.len() - copied.len()] {
            self.push(part)?;
        }
        self.code.most_live = self.code.most_live.max(window + parts.len());
        self.code.live = window;
        let opcode = match (spreads, is_tail) {
            (false, false) => opcode::CALL + copied.len() as u16,
            (false, true) => opcode::TAIL_CALL + copied.len() as u16,
            (true, false) => opcode::SPREAD_CALL,
            (true, true) => opcode::SPREAD_TAIL_CALL,
        };
        self.name_operand(0, parts[0]);
        let call = self.code.emit(opcode, to, &copied);
        call.count.set((parts.len() - 1) as u16);
        call.flag = keeps_all;
        Ok(())
    }

    pub(super) fn leave(&mut self, values: Expr, is_single: bool, is_tail_call: bool) -> Built {
        let result = if is_tail_call && self.code.handler.is_none() {
            self.nested(values, |this, kind| {
                let Kind::Call { parts, spreads, keeps_all: true } = kind else {
                    panic!("a tail call takes a `call_for_all`")
                };
                this.call(parts, spreads, true, true, this.code.live)
            })?;
            Operand::Register(self.code.claim())
        } else if self.finalizers.is_empty() {
            self.operand(values)?
        } else {
            Operand::Register(self.push(values)?)
        };
        self.run_finalizers(0)?;
        self.code.emit(if is_single { opcode::RETURN } else { opcode::RETURN_ALL }, 0, &[result]);
        Ok(())
    }
}
