//! Memory straight from the system.

use std::io;
use std::ops::Range;

/// Private pages, returned when this is dropped.
pub struct Mapping(Range<usize>);

impl Mapping {
    fn writable(bytes: usize) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping touches no existing memory.
        let start = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                bytes,
                libc::PROT_READ | libc::PROT_WRITE,
                flags,
                -1,
                0,
            )
        };
        if start == libc::MAP_FAILED {
            Err(io::Error::last_os_error())
        } else {
            Ok(Self(start as usize..start as usize + bytes))
        }
    }

    fn protect(self, bytes: usize, protection: i32) -> io::Result<Self> {
        // SAFETY: the pages are ours, and nothing refers into them yet.
        let status = unsafe { libc::mprotect(self.0.start as *mut _, bytes, protection) };
        if status == 0 { Ok(self) } else { Err(io::Error::last_os_error()) }
    }

    /// Executable pages with this code. They are never writable again.
    pub fn code(bytes: &[u8]) -> io::Result<Self> {
        let mapping = Self::writable(bytes.len())?;
        // SAFETY: the mapping is at least that long.
        unsafe {
            (mapping.0.start as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        mapping.protect(bytes.len(), libc::PROT_READ | libc::PROT_EXEC)
    }

    /// A stack that is committed as it is touched, with a guard at its low end. Its high end
    /// is aligned.
    pub fn stack(bytes: usize, alignment: usize, guard_bytes: usize) -> io::Result<Self> {
        let mut stack = Self::writable(bytes + alignment)?;
        let end = (stack.0.start + bytes).next_multiple_of(alignment);
        let whole = std::mem::replace(&mut stack.0, end - bytes..end);
        drop([Self(whole.start..end - bytes), Self(end..whole.end)]);
        stack.protect(guard_bytes, libc::PROT_NONE)
    }

    pub fn range(&self) -> Range<usize> {
        self.0.clone()
    }
}

/// valgrind takes what a stack has popped for unusable until the stack pointer passes it again. A
/// debug build tells it otherwise, by its request `MAKE_MEM_UNDEFINED`.
#[inline(always)]
pub fn tell_valgrind_of_use(range: Range<usize>) {
    if cfg!(debug_assertions) {
        let request = [0x4d43_0001, range.start, range.len(), 0, 0, 0];
        // SAFETY: the rotations add up to nothing. Only valgrind reads the request, and sets `rdx`.
        unsafe {
            std::arch::asm!(
                "rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51; xchg rbx, rbx",
                in("rax") request.as_ptr(),
                inout("rdx") 0usize => _,
                options(nostack),
            );
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are ours.
        unsafe { libc::munmap(self.0.start as *mut _, self.0.len()) };
    }
}
