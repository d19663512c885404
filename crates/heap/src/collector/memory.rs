//! Raw memory for objects.

use std::alloc::{Layout, alloc, dealloc};
use std::ops::Range;

use crate::OutOfMemory;

/// What freed memory holds under stress. It is neither a tag nor an address.
pub(super) const POISON: u8 = 0xda;

/// A chunk of this size asks for huge pages, which spare it most of its page faults.
pub(super) const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Gives the whole pages of a range back to the system, until they are touched again.
///
/// # Safety
/// The memory must be the caller's, who must not need what it holds.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) unsafe fn release(range: Range<usize>) {
    #[cfg(target_os = "linux")]
    // SAFETY: the caller's contract.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let (start, end) = (range.start.next_multiple_of(page), range.end / page * page);
        libc::madvise(start as *mut _, end.saturating_sub(start), libc::MADV_DONTNEED);
    }
}

/// Starts to load the memory at an address into the cache.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8);
    }
}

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
