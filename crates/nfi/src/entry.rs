//! Where C enters a closure: a function of ours if the arguments fit in registers, or libffi's.
//!
//! libffi classifies the arguments at every call, and after a switch of stacks the processor
//! mispredicts the return from each of its frames. Ours have neither cost, but there are only a few.

use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, Ordering};

use libffi::low;
use porcini_graph::stage::native::{FLOAT_REGISTERS, INTEGER_REGISTERS};

use crate::callback;
use crate::closure::Closure;
use crate::signature::{Registers, Signature};

const REGISTERS: usize = INTEGER_REGISTERS + FLOAT_REGISTERS;

/// The closure of each of our functions, or null.
static OWNERS: [AtomicPtr<Closure>; 16] = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];

/// What gives a closure its address.
pub enum Entry {
    /// An index into `OWNERS`.
    Direct(usize),
    Libffi(*mut low::ffi_closure, Registers),
}

impl Entry {
    /// An entry and its address.
    ///
    /// # Safety
    /// Whenever C calls the address, the closure must exist and hold the entry.
    pub unsafe fn new(
        signature: &Signature<'_>,
        closure: *const Closure,
    ) -> Result<(Self, usize), &'static str> {
        if let Some(direct) = Self::direct(signature, closure) {
            return Ok(direct);
        }
        let (memory, code) = low::try_closure_alloc().ok_or("no memory for a closure")?;
        let entry = Self::Libffi(memory, signature.registers);
        // SAFETY: the interface lasts as long as the context, and the caller vouches for the data.
        let status = unsafe {
            libffi::raw::ffi_prep_closure_loc(
                memory,
                signature.interface.as_raw_ptr(),
                Some(from_libffi),
                closure as *mut c_void,
                code.as_mut_ptr(),
            )
        };
        match status {
            libffi::raw::ffi_status_FFI_OK => Ok((entry, code.as_ptr() as usize)),
            _ => Err("libffi cannot make a closure of this signature"),
        }
    }

    fn direct(signature: &Signature<'_>, closure: *const Closure) -> Option<(Self, usize)> {
        macro_rules! addresses {
            ($name:ident: $($index:literal)*) => { [$($name::<$index> as *const () as usize),*] };
            ($name:ident) => { addresses!($name: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15) };
        }
        let registers = &signature.registers;
        if !registers.suffice {
            return None;
        }
        let index = OWNERS.iter().position(|owner| {
            let (free, taken) = (std::ptr::null_mut(), closure.cast_mut());
            owner.compare_exchange(free, taken, Ordering::AcqRel, Ordering::Relaxed).is_ok()
        })?;
        let addresses = match registers.float_count {
            0 => addresses!(from_integer_registers),
            _ => addresses!(from_registers),
        };
        Some((Self::Direct(index), addresses[index]))
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        match *self {
            Self::Direct(index) => OWNERS[index].store(std::ptr::null_mut(), Ordering::Release),
            // SAFETY: it was allocated for this entry.
            Self::Libffi(memory, _) => unsafe { low::closure_free(memory) },
        }
    }
}

unsafe extern "C" fn from_libffi(
    interface: *mut libffi::raw::ffi_cif,
    result: *mut c_void,
    arguments: *mut *mut c_void,
    closure: *mut c_void,
) {
    // SAFETY: libffi gives what `Entry::new` gave it, and room for the result.
    unsafe {
        let closure = closure.cast::<Closure>();
        result.cast::<u8>().write_bytes(0, (*closure).result_size);
        let mut words = [0u64; REGISTERS];
        let mut given = arguments as usize;
        if let Entry::Libffi(_, registers @ Registers { suffice: true, .. }) = &(*closure).entry {
            for position in 0..(*interface).nargs as usize {
                let word = &raw mut words[registers.holding(position).expect("they suffice")];
                let size = (**(*interface).arg_types.add(position)).size;
                word.cast::<u8>().copy_from((*arguments.add(position)).cast(), size);
            }
            given = words.as_ptr() as usize;
        }
        callback::enter(closure, given, result as usize);
    }
}

/// A result in both of the registers where C may look for it.
#[repr(C)]
struct Returned(u64, f64);

/// Takes every register that may hold an argument.
#[rustfmt::skip]
unsafe extern "C" fn from_registers<const INDEX: usize>(
    i0: u64, i1: u64, i2: u64, i3: u64, i4: u64, i5: u64,
    f0: f64, f1: f64, f2: f64, f3: f64, f4: f64, f5: f64, f6: f64, f7: f64,
) -> Returned {
    let [f0, f1, f2, f3, f4, f5, f6, f7] = [f0, f1, f2, f3, f4, f5, f6, f7].map(f64::to_bits);
    // SAFETY: the contract of `Entry::new`.
    unsafe { enter(INDEX, &[i0, i1, i2, i3, i4, i5, f0, f1, f2, f3, f4, f5, f6, f7]) }
}

#[rustfmt::skip]
unsafe extern "C" fn from_integer_registers<const INDEX: usize>(
    i0: u64, i1: u64, i2: u64, i3: u64, i4: u64, i5: u64,
) -> Returned {
    // SAFETY: the contract of `Entry::new`.
    unsafe { enter(INDEX, &[i0, i1, i2, i3, i4, i5]) }
}

/// # Safety
/// The closure with this index must exist, and have all its arguments in these registers.
#[inline(always)]
unsafe fn enter(index: usize, registers: &[u64]) -> Returned {
    let (closure, mut result) = (OWNERS[index].load(Ordering::Acquire), 0);
    // SAFETY: the caller's contract.
    unsafe { callback::enter(closure, registers.as_ptr() as usize, &raw mut result as usize) };
    Returned(result, f64::from_bits(result))
}
