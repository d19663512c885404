//! What C can reach of a context, and what a call borrows: handles, closures, `errno` and stacks.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use porcini_heap::{Cx, Heap, OutOfMemory, Root, Value};
use porcini_macros::{Staged, staged};
use rustc_hash::FxHashMap;

use crate::callback::Call;
use crate::closure::Closure;
use crate::env;

/// Its address is the `ENV` of C code.
#[derive(Staged)]
#[repr(C)]
pub struct Host {
    functions: &'static env::Functions,
    /// That of the thread that runs the context, which it also identifies.
    thread_errno: Cell<*mut c_int>,
    thread: AtomicPtr<c_int>,
    /// What `errno` was when C last ran.
    pub errno: Cell<c_int>,
    /// The length of `closures`.
    pub closure_count: Cell<usize>,
    pub closures_made: Cell<usize>,
    /// By the address of their code.
    pub closures: RefCell<FxHashMap<usize, Rc<Closure>>>,
    handles: RefCell<FxHashMap<usize, Root>>,
    last_handle: Cell<usize>,
    /// Those of the call that is being prepared, or whose C code is running.
    pub temporaries: RefCell<Vec<Temporary>>,
    #[expect(clippy::vec_box, reason = "a call must not move")]
    pub idle_calls: RefCell<Vec<Box<Call>>>,
    /// Whether the running call has had a callback fail.
    pub has_error: Cell<bool>,
    /// Whether C has used a closure or the environment where it cannot.
    pub has_refused: AtomicBool,
    pub heap: *const Heap,
}

/// What an argument needs for as long as its call lasts.
pub enum Temporary {
    Memory(Block),
    /// A copy of a guest array, which gets the elements back.
    Array {
        copy: Block,
        element: Root,
        array: Root,
        length: usize,
    },
    Handle(usize),
    Closure(usize),
}

fn errno_location() -> *mut c_int {
    #[cfg(target_os = "linux")]
    use libc::__errno_location as location;
    #[cfg(not(target_os = "linux"))]
    use libc::__error as location;
    // SAFETY: it only gives an address.
    unsafe { location() }
}

impl Host {
    pub fn new(cx: Cx<'_>) -> Self {
        Self {
            functions: &env::FUNCTIONS,
            thread_errno: Cell::new(errno_location()),
            thread: AtomicPtr::new(errno_location()),
            errno: Cell::new(0),
            closure_count: Cell::new(0),
            closures_made: Cell::new(0),
            closures: RefCell::default(),
            handles: RefCell::default(),
            last_handle: Cell::new(0),
            temporaries: RefCell::default(),
            idle_calls: RefCell::default(),
            has_error: Cell::new(false),
            has_refused: AtomicBool::new(false),
            heap: cx.heap(),
        }
    }

    /// A context may move to another thread between runs.
    pub fn adopt_thread(&self) {
        self.thread_errno.set(errno_location());
        self.thread.store(errno_location(), Ordering::Relaxed);
    }

    /// Any thread may ask.
    pub fn is_on_its_thread(&self) -> bool {
        self.thread.load(Ordering::Relaxed) == errno_location()
    }

    /// No handle is used twice, so one that has been released is known to be.
    pub fn new_handle(&self, value: Root) -> usize {
        self.last_handle.update(|last| last + align_of::<usize>());
        self.handles.borrow_mut().insert(self.last_handle.get(), value);
        self.last_handle.get()
    }

    pub fn value_of<'gc>(&self, cx: Cx<'gc>, handle: usize) -> Option<Value<'gc>> {
        Some(self.handles.borrow().get(&handle)?.get(cx))
    }

    pub fn release_handle(&self, handle: usize) {
        self.handles.borrow_mut().remove(&handle);
    }

    pub fn keep(&self, temporary: Temporary) {
        self.temporaries.borrow_mut().push(temporary);
    }

    pub fn release(&self, temporary: Temporary) {
        match temporary {
            Temporary::Memory(_) | Temporary::Array { .. } => {}
            Temporary::Handle(handle) => self.release_handle(handle),
            Temporary::Closure(address) => self.release_closure(address),
        }
    }

    pub fn release_temporaries(&self) {
        self.temporaries.borrow_mut().drain(..).for_each(|temporary| self.release(temporary));
    }
}

#[staged]
impl Host {
    /// Just before C runs.
    pub fn restore_errno(&self) {
        // SAFETY: it is this thread's.
        unsafe { *self.thread_errno.get() = self.errno.get() }
    }

    /// Just after C has run. Storing only a change spares a loop of calls a chain through memory.
    pub fn save_errno(&self) {
        // SAFETY: it is this thread's.
        let errno = unsafe { *self.thread_errno.get() };
        if errno != self.errno.get() {
            self.errno.set(errno);
        }
    }
}

/// Zeroed memory from the C library, aligned for any type.
pub struct Block(NonNull<libc::c_void>);

impl Block {
    /// It has room past the end, for a terminator and for libffi's copies of whole registers.
    pub fn new(bytes: usize) -> Result<Self, OutOfMemory> {
        let bytes = isize::try_from(bytes.saturating_add(16)).map_err(|_| OutOfMemory)?;
        // SAFETY: any size may be asked for.
        NonNull::new(unsafe { libc::calloc(1, bytes as usize) }).map(Self).ok_or(OutOfMemory)
    }

    pub fn with_bytes(bytes: &[u8]) -> Result<Self, OutOfMemory> {
        let block = Self::new(bytes.len())?;
        // SAFETY: it is new, and large enough.
        unsafe {
            block.0.as_ptr().cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        Ok(block)
    }

    pub fn address(&self) -> usize {
        self.0.as_ptr() as usize
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it came from `calloc`.
        unsafe { libc::free(self.0.as_ptr()) }
    }
}
