//! Raw memory for objects.

use std::alloc::{Layout, alloc, dealloc};
use std::ops::Range;

use crate::OutOfMemory;

/// What freed memory holds under stress. It is neither a tag nor an address.
pub(super) const POISON: u8 = 0xda;

/// A chunk of this size asks for huge pages, which spare it most of its page faults.
const HUGE_PAGE_BYTES: usize = 2 << 20;

pub(super) struct Chunk {
    start: usize,
    layout: Layout,
}

impl Chunk {
    pub fn new(bytes: usize) -> Result<Self, OutOfMemory> {
        let is_huge = bytes >= HUGE_PAGE_BYTES;
        let layout =
            Layout::from_size_align(bytes.max(1), if is_huge { HUGE_PAGE_BYTES } else { 16 })
                .map_err(|_| OutOfMemory)?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc(layout) } as usize;
        if start == 0 {
            return Err(OutOfMemory);
        }
        #[cfg(target_os = "linux")]
        if is_huge {
            // SAFETY: the memory is ours, and advice changes nothing in it.
            unsafe { libc::madvise(start as *mut _, bytes, libc::MADV_HUGEPAGE) };
        }
        Ok(Self { start, layout })
    }

    pub fn len(&self) -> usize {
        self.layout.size()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.len()
    }

    pub fn poison(&mut self) {
        // SAFETY: the memory is ours.
        unsafe { (self.start as *mut u8).write_bytes(POISON, self.len()) };
        // Stores to memory that is about to be freed would otherwise be removed.
        std::hint::black_box(self.start);
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { dealloc(self.start as *mut u8, self.layout) };
    }
}
