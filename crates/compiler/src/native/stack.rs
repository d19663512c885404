//! The native stack: walking its segments by their frame pointers, and moving them.
//!
//! The saved frame pointers are the only addresses of the stack that a waiting segment holds, so a
//! copy works anywhere once they are adjusted.

use std::cell::{Cell, OnceCell};
use std::io;
use std::ops::ControlFlow;

use super::mapping::tell_valgrind_of_use;
use super::switch::{BASE_BYTES, SAVED_BYTES};
use super::{Mapping, Switch};

/// A stack ends at a multiple of this, and is no larger. Its last word is the address of its switch,
/// so the stubs find that from the stack pointer, and it takes up no register.
pub(super) const STACK_ALIGNMENT: usize = 256 << 20;
const ANCHOR_BYTES: usize = 16;
const GUARD_BYTES: usize = 64 << 10;
/// Room below the floor, for the last compiled frame and the Rust code that it calls.
const RESERVE_BYTES: usize = 2 << 20;
/// The largest compiled frame.
pub const MAX_FRAME_BYTES: usize = RESERVE_BYTES / 4;
/// A saved frame pointer and a return address.
const LINK_BYTES: usize = 16;
/// What System V lets code use below the stack pointer.
const RED_ZONE_BYTES: usize = 128;

/// Until it is prepared, it is empty and has no room.
#[derive(Default)]
pub struct NativeStack {
    memory: OnceCell<Mapping>,
    floor: Cell<usize>,
    end: Cell<usize>,
    pub switch: Switch,
}

/// A frame that waits for a call.
#[derive(Clone, Copy)]
pub struct NativeFrame {
    pub return_address: usize,
    pub frame_pointer: usize,
}

/// Segments that have been taken off the stack.
#[derive(Default)]
pub struct SavedStack {
    words: Vec<usize>,
    /// Where the first word was.
    top: usize,
}

/// Visits the links of the segment whose top is at an address, and gives the address of its base.
/// The segment lies `shift` bytes above where its frame pointers say.
///
/// # Safety
/// A waiting segment must be there.
unsafe fn links(
    top: usize,
    shift: usize,
    mut visit: impl FnMut(*mut usize, NativeFrame) -> ControlFlow<()>,
) -> ControlFlow<(), usize> {
    let mut link = (top + SAVED_BYTES) as *mut usize;
    loop {
        // SAFETY: each link leads to the next, until the one with a zero.
        let (saved, return_address) = unsafe { (*link, *link.add(1)) };
        if saved == 0 {
            return ControlFlow::Continue(link as usize + LINK_BYTES + BASE_BYTES);
        }
        let frame_pointer = saved.wrapping_add(shift);
        visit(link, NativeFrame { return_address, frame_pointer })?;
        link = frame_pointer as *mut usize;
    }
}

/// As `links`, for every segment up to an address.
unsafe fn all_links(
    mut top: usize,
    end: usize,
    shift: usize,
    mut visit: impl FnMut(*mut usize, NativeFrame),
) {
    let mut visit = |link, frame| {
        visit(link, frame);
        ControlFlow::Continue(())
    };
    while top < end {
        // SAFETY: the caller's contract.
        top = unsafe { links(top, shift, &mut visit) }.continue_value().unwrap_or(end);
    }
}

/// None of these may be called from compiled code, only while the host's stack is running.
impl NativeStack {
    /// Readies it for its first segment. It must not move afterwards.
    pub fn prepare(&self, usable_bytes: usize) -> io::Result<()> {
        let bytes = usable_bytes.next_multiple_of(GUARD_BYTES) + RESERVE_BYTES + RESERVE_BYTES / 2;
        let memory = Mapping::stack(bytes.min(STACK_ALIGNMENT), STACK_ALIGNMENT, GUARD_BYTES)?;
        let range = self.memory.get_or_init(|| memory).range();
        // SAFETY: that word is ours, and above every segment.
        unsafe { *((range.end - 8) as *mut *const Switch) = &self.switch };
        self.floor.set(range.start + RESERVE_BYTES);
        self.end.set(range.end - ANCHOR_BYTES);
        self.switch.native_top.set(self.end());
        Ok(())
    }

    fn end(&self) -> usize {
        self.end.get()
    }

    fn top(&self) -> usize {
        self.switch.native_top.get()
    }

    pub fn floor(&self) -> usize {
        self.floor.get()
    }

    pub fn depth(&self) -> usize {
        self.end() - self.top()
    }

    /// Whether a new segment's first frame would certainly lie above the floor.
    pub fn has_room(&self) -> bool {
        self.top() > self.floor() + RESERVE_BYTES / 2
    }

    /// Pops the segment that has just departed if it has no frame left, and says whether it did.
    #[inline]
    pub fn pop_if_empty(&self) -> bool {
        // SAFETY: a segment has just departed.
        let base = unsafe { links(self.top(), 0, |_, _| ControlFlow::Break(())) }.continue_value();
        base.inspect(|&base| self.switch.native_top.set(base)).is_some()
    }

    /// Visits the segment that is `skipped` bytes from the top, and skips it too.
    ///
    /// # Safety
    /// A segment must start there.
    pub unsafe fn walk_segment(
        &self,
        skipped: &mut usize,
        mut visit: impl FnMut(NativeFrame) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        // SAFETY: the caller's contract.
        *skipped =
            unsafe { links(self.top() + *skipped, 0, |_, frame| visit(frame)) }? - self.top();
        ControlFlow::Continue(())
    }

    pub fn for_each_frame(&self, mut visit: impl FnMut(NativeFrame)) {
        // SAFETY: the stack holds nothing but waiting segments.
        unsafe { all_links(self.top(), self.end(), 0, |_, frame| visit(frame)) }
    }

    /// Takes off the segments above a depth.
    #[inline]
    pub fn save(&self, depth: usize, saved: &mut SavedStack) {
        let (top, bytes) = (self.top(), self.depth() - depth);
        self.switch.native_top.set(top + bytes);
        // SAFETY: that much of the stack is in use.
        let words = unsafe { std::slice::from_raw_parts(top as *const usize, bytes / 8) };
        saved.words.extend_from_slice(words);
        saved.top = top;
    }

    /// Puts segments back, unless there is no room.
    #[inline]
    pub fn restore(&self, saved: &mut SavedStack) -> bool {
        let end = self.top();
        let Some(top) =
            end.checked_sub(saved.bytes()).filter(|&top| top > self.floor() - RESERVE_BYTES / 2)
        else {
            return false;
        };
        tell_valgrind_of_use(top - RED_ZONE_BYTES..end);
        // SAFETY: there is room, and the copy is a run of waiting segments.
        unsafe {
            (top as *mut usize).copy_from_nonoverlapping(saved.words.as_ptr(), saved.words.len());
            if top != saved.top {
                all_links(top, end, top.wrapping_sub(saved.top), |link, frame| {
                    *link = frame.frame_pointer
                });
            }
        }
        saved.words.clear();
        self.switch.native_top.set(top);
        true
    }
}

impl SavedStack {
    fn bytes(&self) -> usize {
        size_of_val(&*self.words)
    }

    /// The memory that it holds.
    pub fn footprint(&self) -> usize {
        self.words.capacity() * size_of::<usize>()
    }

    pub fn for_each_frame(&mut self, mut visit: impl FnMut(NativeFrame)) {
        let copy = self.words.as_mut_ptr() as usize;
        // SAFETY: the words are a run of waiting segments.
        unsafe {
            all_links(copy, copy + self.bytes(), copy.wrapping_sub(self.top), |_, frame| {
                visit(frame)
            })
        }
    }
}
