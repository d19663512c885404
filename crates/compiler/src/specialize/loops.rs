//! The loops of a function's bytecode, as ranges of instructions that nest properly.

use std::collections::BTreeMap;

use porcini_runtime::internal::Bytecode;

pub struct Loop {
    /// Where its back edges lead.
    pub top: usize,
    /// Its last back edge, or that of a loop that starts inside it.
    pub last: usize,
    /// The number of registers that are live at the top.
    pub live: usize,
    /// Those of them that it writes.
    pub written: Vec<usize>,
    pub has_inner: bool,
}

/// Sorted by their tops.
pub fn find(code: &Bytecode<'_>) -> Vec<Loop> {
    let mut by_top = BTreeMap::new();
    let mut writes = Vec::new();
    for (index, instruction) in code.instructions().iter().enumerate() {
        let decoded = code.decode(index);
        writes.push(decoded.written());
        if let Some(top) = decoded.jump_target().filter(|&top| top <= index) {
            let found = by_top.entry(top).or_insert(Loop {
                top,
                last: index,
                live: usize::MAX,
                written: Vec::new(),
                has_inner: false,
            });
            (found.last, found.live) = (index, found.live.min(instruction.window()));
        }
    }
    let mut loops: Vec<Loop> = by_top.into_values().collect();
    for outer in (0..loops.len()).rev() {
        let (this, later) = loops[outer..].split_first_mut().expect("the index is in range");
        for inner in later {
            if inner.top > this.last {
                break;
            }
            (this.last, this.has_inner) = (this.last.max(inner.last), true);
        }
        this.written = writes[this.top..=this.last]
            .iter()
            .flatten()
            .copied()
            .filter(|&register| register < this.live)
            .collect();
        this.written.sort_unstable();
        this.written.dedup();
    }
    loops
}
