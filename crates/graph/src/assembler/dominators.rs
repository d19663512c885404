//! A dominator tree that grows one leaf at a time.
//!
//! Each block also points to a farther ancestor, at skew-binary distances, which makes both
//! queries logarithmic however long a chain of guards becomes.

use crate::Block;

#[derive(Clone, Copy)]
struct Entry {
    parent: Block,
    shortcut: Block,
    depth: u32,
}

pub(crate) struct Dominators(Vec<Entry>);

impl Dominators {
    pub fn with_root() -> Self {
        Self(vec![Entry { parent: Block::ENTRY, shortcut: Block::ENTRY, depth: 0 }])
    }

    fn entry(&self, block: Block) -> Entry {
        self.0[block.index()]
    }

    /// Adds the next block, under its immediate dominator.
    pub fn push(&mut self, parent: Block) -> Block {
        let near = self.entry(parent);
        let middle = self.entry(near.shortcut);
        let far = self.entry(middle.shortcut);
        let doubles = near.depth - middle.depth == middle.depth - far.depth;
        let shortcut = if doubles { middle.shortcut } else { parent };
        self.0.push(Entry { parent, shortcut, depth: near.depth + 1 });
        Block(self.0.len() as u32 - 1)
    }

    fn ancestor_at(&self, mut block: Block, depth: u32) -> Block {
        while self.entry(block).depth > depth {
            let Entry { parent, shortcut, .. } = self.entry(block);
            block = if self.entry(shortcut).depth >= depth { shortcut } else { parent };
        }
        block
    }

    pub fn dominates(&self, ancestor: Block, block: Block) -> bool {
        ancestor <= block && self.ancestor_at(block, self.entry(ancestor).depth) == ancestor
    }

    pub fn common(&self, a: Block, b: Block) -> Block {
        let depth = self.entry(a).depth.min(self.entry(b).depth);
        let (mut a, mut b) = (self.ancestor_at(a, depth), self.ancestor_at(b, depth));
        while a != b {
            let (left, right) = (self.entry(a), self.entry(b));
            (a, b) = if left.shortcut == right.shortcut {
                (left.parent, right.parent)
            } else {
                (left.shortcut, right.shortcut)
            };
        }
        a
    }
}
