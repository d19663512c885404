//! The supply of blocks for the old space.
//!
//! A small heap gets each block from the allocator. A larger one cuts them from regions, which it
//! keeps until it is dropped; the pages of those that it does not need go back to the system.

use super::memory::{Chunk, HUGE_PAGE_BYTES, release};
use crate::OutOfMemory;

pub(super) const BLOCK_BYTES: usize = 32 << 10;
const BLOCKS_PER_REGION: usize = HUGE_PAGE_BYTES / BLOCK_BYTES;

#[derive(Default)]
pub(super) struct Blocks {
    chunks: Vec<Chunk>,
    /// Free, and in memory.
    spare: Vec<usize>,
    /// Free, and without pages.
    vacant: Vec<usize>,
}

impl Blocks {
    /// The address of a free block.
    pub fn take(&mut self) -> Result<usize, OutOfMemory> {
        if let Some(block) = self.spare.pop().or_else(|| self.vacant.pop()) {
            return Ok(block);
        }
        let count = if self.chunks.len() < BLOCKS_PER_REGION { 1 } else { BLOCKS_PER_REGION };
        let start = self.chunks.push_mut(Chunk::new(count * BLOCK_BYTES)?).range().start;
        self.vacant.extend((1..count).rev().map(|index| start + index * BLOCK_BYTES));
        Ok(start)
    }

    pub fn put_back(&mut self, block: usize) {
        self.spare.push(block);
    }

    /// Orders the spare blocks, so that neighbours are reused, and released, together.
    pub fn sort(&mut self) {
        self.spare.sort_unstable();
    }

    /// Releases a run of spare blocks, unless no more than `wanted` bytes of them are left. Gives
    /// their size.
    pub fn release_some(&mut self, wanted: usize) -> usize {
        let surplus = self.spare.len().saturating_sub(wanted / BLOCK_BYTES).min(BLOCKS_PER_REGION);
        let Some(&last) = self.spare.last().filter(|_| surplus > 0) else { return 0 };
        let is_in_run = |&(count, &block): &(usize, &usize)| block + count * BLOCK_BYTES == last;
        let count = self.spare.iter().rev().take(surplus).enumerate().take_while(is_in_run).count();
        let end = last + BLOCK_BYTES;
        // SAFETY: these blocks are ours, and hold nothing.
        unsafe { release(end - count * BLOCK_BYTES..end) };
        self.vacant.extend(self.spare.drain(self.spare.len() - count..).rev());
        count * BLOCK_BYTES
    }
}
