//! The old space: blocks of equal cells for small objects, and one allocation for each large one.
//!
//! A free cell has a zero header, and the next free cell's address after it.

use std::ops::Range;

use super::memory::{Chunk, POISON};
use crate::OutOfMemory;
use crate::gc::RawObject;
use crate::header::{HEADER_BYTES, Header};

const BLOCK_BYTES: usize = 32 << 10;
/// Up to here, cells come in steps of 8 bytes.
const MAX_FINE_BYTES: usize = 256;
const COARSE_STEP: usize = 64;
const MAX_CELL_BYTES: usize = 2048;
const CLASSES: usize = class_of(MAX_CELL_BYTES).0 + 1;

/// The class of a size, and the size of its cells.
const fn class_of(bytes: usize) -> (usize, usize) {
    if bytes <= MAX_FINE_BYTES {
        return (bytes / 8, bytes);
    }
    let cell = bytes.next_multiple_of(COARSE_STEP);
    (MAX_FINE_BYTES / 8 + (cell - MAX_FINE_BYTES) / COARSE_STEP, cell)
}

#[derive(Default)]
struct SizeClass {
    free_list: usize,
    /// The part of the newest block that has never been handed out.
    untouched: Range<usize>,
    cell_bytes: usize,
    blocks: Vec<Chunk>,
}

pub(super) struct OldSpace {
    classes: Box<[SizeClass; CLASSES]>,
    large: Vec<Chunk>,
    bytes: usize,
    poisons: bool,
}

impl OldSpace {
    pub fn new(poisons: bool) -> Self {
        Self {
            classes: Box::new(std::array::from_fn(|_| SizeClass::default())),
            large: Vec::new(),
            bytes: 0,
            poisons,
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The address of a cell, whose header the caller must write.
    #[inline(always)]
    pub fn allocate(&mut self, bytes: usize) -> Result<usize, OutOfMemory> {
        if bytes > MAX_CELL_BYTES {
            return self.allocate_large(bytes);
        }
        let (index, cell_bytes) = class_of(bytes);
        let class = &mut self.classes[index];
        self.bytes += cell_bytes;
        let cell = class.free_list;
        if cell != 0 {
            // SAFETY: a free cell holds the next one's address.
            class.free_list = unsafe { *((cell + HEADER_BYTES) as *const usize) };
            return Ok(cell);
        }
        if class.untouched.len() < cell_bytes {
            class.add_block(cell_bytes)?;
        }
        class.untouched.start += cell_bytes;
        Ok(class.untouched.start - cell_bytes)
    }

    /// An object with a header and nothing else.
    pub fn allocate_object(
        &mut self,
        bytes: usize,
        header: u64,
        flags: u8,
    ) -> Result<RawObject, OutOfMemory> {
        let start = self.allocate(bytes)?;
        // SAFETY: the cell is ours, and starts with room for a header.
        let object = unsafe {
            *(start as *mut u64) = header;
            RawObject::at(start + HEADER_BYTES)
        };
        object.header().flags = flags;
        Ok(object)
    }

    #[cold]
    fn allocate_large(&mut self, bytes: usize) -> Result<usize, OutOfMemory> {
        let start = self.large.push_mut(Chunk::new(bytes)?).range().start;
        self.bytes += bytes;
        Ok(start)
    }

    /// Frees what is not marked, and unmarks the rest.
    pub fn sweep(&mut self) {
        let poisons = self.poisons;
        self.large.retain_mut(|chunk| {
            // SAFETY: the chunk starts with an object's header.
            let live = unsafe { take_mark(chunk.range().start) };
            if poisons && !live {
                chunk.poison();
            }
            live
        });
        let small = self.classes.iter_mut().map(|class| class.sweep(poisons)).sum::<usize>();
        self.bytes = small + self.large.iter().map(Chunk::len).sum::<usize>();
    }
}

/// # Safety
/// A header must be at the address.
unsafe fn take_mark(cell: usize) -> bool {
    // SAFETY: the caller's contract.
    let flags = unsafe { &mut (*(cell as *mut Header)).flags };
    std::mem::replace(flags, *flags & !Header::MARKED) & Header::MARKED != 0
}

impl SizeClass {
    #[cold]
    fn add_block(&mut self, cell_bytes: usize) -> Result<(), OutOfMemory> {
        self.cell_bytes = cell_bytes;
        self.untouched = self.blocks.push_mut(Chunk::new(BLOCK_BYTES)?).range();
        Ok(())
    }

    /// Gives the bytes that survive. The free list ends up in address order within each block.
    fn sweep(&mut self, poisons: bool) -> usize {
        let (cell_bytes, untouched) = (self.cell_bytes, self.untouched.clone());
        let (mut free_list, mut survivors) = (0, 0);
        self.blocks.retain(|block| {
            let range = block.range();
            let is_newest = range.end == untouched.end;
            let cells =
                (if is_newest { untouched.start } else { range.end } - range.start) / cell_bytes;
            let (list_before, survivors_before) = (free_list, survivors);
            for cell in (0..cells).rev().map(|index| range.start + index * cell_bytes) {
                // SAFETY: every cell that was handed out has a header, and at least a word more.
                unsafe {
                    if take_mark(cell) {
                        survivors += 1;
                        continue;
                    }
                    if poisons {
                        (cell as *mut u8).write_bytes(POISON, cell_bytes);
                    }
                    *(cell as *mut u64) = 0;
                    *((cell + HEADER_BYTES) as *mut usize) = free_list;
                }
                free_list = cell;
            }
            let keep = is_newest || survivors != survivors_before;
            if !keep {
                free_list = list_before;
            }
            keep
        });
        self.free_list = free_list;
        survivors * cell_bytes
    }
}
