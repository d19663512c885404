//! Tracks the labels, `goto`s and `break`s of one function.
//!
//! A backward `goto` finds its label at once. A forward one waits under the label's name.
//! Statements are numbered in the order they end, so the waiting jumps that a new label can
//! serve, those inside its block, are always the newest.

use foldhash::HashMap;

use super::ast::{LabelId, LocalId, StmtId, StrId};

#[derive(Default)]
pub(super) struct Jumps {
    visible: HashMap<StrId, LabelId>,
    /// The names in `visible`, oldest first.
    defined: Vec<StrId>,
    waiting: HashMap<StrId, Vec<Jump>>,
    /// The first `break` that is outside any loop.
    stray_break: Option<Jump>,
    open_loops: usize,
}

/// A jump whose destination is not known.
#[derive(Clone, Copy)]
pub(super) struct Jump {
    pub(super) statement: StmtId,
    pub(super) line: u32,
    /// The id of the first local to be declared after the jump.
    pub(super) next_local: LocalId,
}

impl Jumps {
    pub(super) fn visible_label(&self, name: StrId) -> Option<LabelId> {
        self.visible.get(&name).copied()
    }

    pub(super) fn visible_count(&self) -> usize {
        self.defined.len()
    }

    /// Hides all but the oldest `count` labels.
    pub(super) fn keep_visible(&mut self, count: usize) {
        for name in self.defined.drain(count..) {
            self.visible.remove(&name);
        }
    }

    /// Makes `label` visible and returns the jumps that waited for it, given the first statement
    /// id of its block.
    pub(super) fn define(&mut self, name: StrId, label: LabelId, block_start: StmtId) -> Vec<Jump> {
        self.visible.insert(name, label);
        self.defined.push(name);
        let Some(jumps) = self.waiting.get_mut(&name) else { return Vec::new() };
        jumps.split_off(jumps.partition_point(|jump| jump.statement < block_start))
    }

    pub(super) fn wait_for(&mut self, name: StrId, jump: Jump) {
        self.waiting.entry(name).or_default().push(jump);
    }

    pub(super) fn enter_loop(&mut self) {
        self.open_loops += 1;
    }

    pub(super) fn leave_loop(&mut self) {
        self.open_loops -= 1;
    }

    pub(super) fn note_break(&mut self, jump: Jump) {
        if self.open_loops == 0 {
            self.stray_break.get_or_insert(jump);
        }
    }

    /// The earliest jump with nowhere to go, and the label it names unless it is a `break`.
    pub(super) fn first_unresolved(&self) -> Option<(Option<StrId>, Jump)> {
        let gotos =
            self.waiting.iter().filter_map(|(&name, jumps)| Some((Some(name), *jumps.first()?)));
        gotos
            .chain(self.stray_break.map(|jump| (None, jump)))
            .min_by_key(|(_, jump)| jump.statement)
    }
}
