//! The old space: blocks of equal cells for small objects, and one allocation for each large one.
//!
//! A free cell has a zero header, and the next free cell's address after it. Sweeping is lazy: once
//! marking ends, every block waits, and cells are handed out only from those that have been swept.

use std::ops::Range;

use super::blocks::{BLOCK_BYTES, Blocks};
use super::memory::{Chunk, POISON};
use crate::OutOfMemory;
use crate::gc::RawObject;
use crate::header::{HEADER_BYTES, Header};

/// Up to here, cells come in steps of 8 bytes.
const MAX_FINE_BYTES: usize = 256;
const COARSE_STEP: usize = 64;
const MAX_CELL_BYTES: usize = 2048;
const CLASSES: usize = class_of(MAX_CELL_BYTES).0 + 1;
/// How many blocks an allocation sweeps in search of a cell, before it takes a new one.
const MAX_SWEPT_ON_DEMAND: usize = 4;
/// The work of freeing a large object counts one unit for this many of its bytes.
const FREED_BYTES_PER_UNIT: usize = 1024;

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
    blocks: Vec<usize>,
    unswept: Vec<usize>,
    /// What `untouched` was when marking ended.
    untouched_at_sweep: Range<usize>,
}

struct Large {
    chunk: Chunk,
    /// The address of the header, which any cards precede.
    cell: usize,
}

pub(super) struct OldSpace {
    classes: Box<[SizeClass; CLASSES]>,
    pub blocks: Blocks,
    large: Vec<Large>,
    unswept_large: Vec<Large>,
    bytes: usize,
    /// How many of the bytes that it had when marking ended have not been found dead.
    survivors: usize,
    /// Whether nothing needs the marks any more.
    pub may_sweep: bool,
    poisons: bool,
}

impl OldSpace {
    pub fn new(poisons: bool) -> Self {
        Self {
            classes: Box::new(std::array::from_fn(|_| SizeClass::default())),
            blocks: Blocks::default(),
            large: Vec::new(),
            unswept_large: Vec::new(),
            bytes: 0,
            survivors: 0,
            may_sweep: false,
            poisons,
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// After a sweep, the bytes that were marked.
    pub fn survivors(&self) -> usize {
        self.survivors
    }

    /// The address of a cell, whose header the caller must write.
    #[inline(always)]
    pub fn allocate(&mut self, bytes: usize) -> Result<usize, OutOfMemory> {
        if bytes > MAX_CELL_BYTES {
            return self.allocate_large(bytes, 0);
        }
        let (index, cell_bytes) = class_of(bytes);
        loop {
            if let Some(cell) = self.classes[index].take(cell_bytes) {
                self.bytes += cell_bytes;
                return Ok(cell);
            }
            self.refill(index, cell_bytes)?;
        }
    }

    /// An object with a header, this many clean cards, and nothing else.
    pub fn allocate_object(
        &mut self,
        bytes: usize,
        header: u64,
        flags: u8,
        cards: usize,
    ) -> Result<RawObject, OutOfMemory> {
        let start =
            if cards > 0 { self.allocate_large(bytes, cards) } else { self.allocate(bytes) }?;
        // SAFETY: the cell is ours, and starts with room for a header.
        let object = unsafe {
            *(start as *mut u64) = header;
            RawObject::at(start + HEADER_BYTES)
        };
        object.header().flags = if cards > 0 { flags | Header::CARDED } else { flags };
        Ok(object)
    }

    #[cold]
    fn allocate_large(&mut self, bytes: usize, cards: usize) -> Result<usize, OutOfMemory> {
        let cards = cards.next_multiple_of(HEADER_BYTES);
        let chunk = Chunk::new(cards + bytes)?;
        let start = chunk.range().start;
        // SAFETY: the chunk is ours.
        unsafe { (start as *mut u8).write_bytes(0, cards) };
        self.bytes += chunk.len();
        Ok(self.large.push_mut(Large { chunk, cell: start + cards }).cell)
    }

    #[cold]
    fn refill(&mut self, index: usize, cell_bytes: usize) -> Result<(), OutOfMemory> {
        for _ in 0..MAX_SWEPT_ON_DEMAND {
            if !self.may_sweep || self.sweep_block(index).is_none() {
                break;
            } else if self.classes[index].free_list != 0 {
                return Ok(());
            }
        }
        let (block, class) = (self.blocks.take()?, &mut self.classes[index]);
        class.blocks.push(block);
        (class.cell_bytes, class.untouched) = (cell_bytes, block..block + BLOCK_BYTES);
        Ok(())
    }

    /// Sets every object aside to be swept.
    pub fn end_marking(&mut self) {
        for class in self.classes.iter_mut() {
            std::mem::swap(&mut class.blocks, &mut class.unswept);
            (class.free_list, class.untouched_at_sweep) = (0, class.untouched.clone());
        }
        std::mem::swap(&mut self.large, &mut self.unswept_large);
        (self.survivors, self.may_sweep) = (self.bytes, false);
    }

    /// Shows every marked object that waits to be swept.
    pub fn marked(&self) -> Vec<RawObject> {
        let small = self.classes.iter().flat_map(|class| {
            class.unswept.iter().flat_map(move |&block| class.cells_to_sweep(block))
        });
        let cells = small.chain(self.unswept_large.iter().map(|large| large.cell));
        // SAFETY: every cell that was handed out has a header, and a free one's has no flags.
        let objects = cells.map(|cell| unsafe { RawObject::at(cell + HEADER_BYTES) });
        objects.filter(|object| object.has(Header::MARKED)).collect()
    }

    /// Sweeps a block or a large object, and gives the work that this took. `None` if all is swept.
    pub fn sweep_some(&mut self) -> Option<usize> {
        let Some(mut large) = self.unswept_large.pop() else {
            return self.sweep_block(self.classes.iter().position(|it| !it.unswept.is_empty())?);
        };
        // SAFETY: an object's header is there.
        if unsafe { take_mark(large.cell) } {
            self.large.push(large);
            return Some(1);
        }
        if self.poisons {
            large.chunk.poison();
        }
        self.count_freed(large.chunk.len());
        Some(large.chunk.len() / FREED_BYTES_PER_UNIT)
    }

    fn count_freed(&mut self, bytes: usize) {
        self.bytes -= bytes;
        self.survivors -= bytes;
    }

    /// Frees what is not marked in one block, and unmarks the rest. Its cells come first in the free
    /// list, in the order of their addresses.
    fn sweep_block(&mut self, index: usize) -> Option<usize> {
        let class = &mut self.classes[index];
        let (block, cell_bytes) = (class.unswept.pop()?, class.cell_bytes);
        let (mut free_list, mut has_survivors, mut dead) = (class.free_list, false, 0);
        for cell in class.cells_to_sweep(block).rev() {
            // SAFETY: every cell that was handed out has a header, and at least a word more.
            unsafe {
                if take_mark(cell) {
                    has_survivors = true;
                    continue;
                }
                dead += usize::from(*(cell as *const u64) != 0);
                if self.poisons {
                    (cell as *mut u8).write_bytes(POISON, cell_bytes);
                }
                *(cell as *mut u64) = 0;
                *((cell + HEADER_BYTES) as *mut usize) = free_list;
            }
            free_list = cell;
        }
        if has_survivors || class.untouched_at_sweep.end == block + BLOCK_BYTES {
            class.free_list = free_list;
            class.blocks.push(block);
        } else {
            self.blocks.put_back(block);
        }
        self.count_freed(dead * cell_bytes);
        Some(BLOCK_BYTES / cell_bytes / 2)
    }
}

/// # Safety
/// A header must be at the address.
#[inline(always)]
unsafe fn take_mark(cell: usize) -> bool {
    // SAFETY: the caller's contract.
    let flags = unsafe { &mut (*(cell as *mut Header)).flags };
    std::mem::replace(flags, *flags & !Header::MARKED) & Header::MARKED != 0
}

impl SizeClass {
    #[inline(always)]
    fn take(&mut self, cell_bytes: usize) -> Option<usize> {
        let cell = self.free_list;
        if cell != 0 {
            // SAFETY: a free cell holds the next one's address.
            self.free_list = unsafe { *((cell + HEADER_BYTES) as *const usize) };
            return Some(cell);
        }
        let cell = self.untouched.start;
        (cell + cell_bytes <= self.untouched.end).then(|| {
            self.untouched.start += cell_bytes;
            cell
        })
    }

    /// The cells of a block that had been handed out when marking ended.
    fn cells_to_sweep(&self, block: usize) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let (Range { start, end }, cell_bytes) = (self.untouched_at_sweep.clone(), self.cell_bytes);
        let used = if end == block + BLOCK_BYTES { start - block } else { BLOCK_BYTES };
        (0..used / cell_bytes).map(move |index| block + index * cell_bytes)
    }
}
