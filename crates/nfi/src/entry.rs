//! Where C enters a closure: a function of ours if the arguments fit in registers, or libffi's.
//!
//! libffi classifies the arguments at every call, and after a switch of stacks the processor
//! mispredicts the return from each of its frames. Ours have neither cost, but there are only a few.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, Ordering};

use libffi::low;
use porcini_graph::stage::native::{FLOAT_REGISTERS, INTEGER_REGISTERS};

use crate::callback;
use crate::closure::Closure;
use crate::signature::Signature;

const REGISTERS: usize = INTEGER_REGISTERS + FLOAT_REGISTERS;

/// The closure of each of our functions, or null.
static OWNERS: [AtomicPtr<Closure>; 16] = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];

/// What gives a closure its address.
pub enum Entry {
    /// An index into `OWNERS`, and the register of each argument.
    Direct(usize, Vec<u8>),
    Libffi(*mut low::ffi_closure),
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
        let entry = Self::Libffi(memory);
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
            ($($index:literal)*) => { [$(from_registers::<$index> as *const () as usize),*] };
        }
        let registers = &signature.registers;
        if !registers.suffice {
            return None;
        }
        let index = OWNERS.iter().position(|owner| {
            let (free, taken) = (std::ptr::null_mut(), closure.cast_mut());
            owner.compare_exchange(free, taken, Ordering::AcqRel, Ordering::Relaxed).is_ok()
        })?;
        let mut sources = vec![0; signature.shape.parameters.len()];
        let integers = registers.integers[..registers.integer_count].iter().zip(0..);
        let floats =
            registers.floats[..registers.float_count].iter().zip(INTEGER_REGISTERS as u8..);
        for (&position, register) in integers.chain(floats) {
            sources[position as usize] = register;
        }
        let addresses = addresses!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        Some((Self::Direct(index, sources), addresses[index]))
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        match *self {
            Self::Direct(index, _) => OWNERS[index].store(std::ptr::null_mut(), Ordering::Release),
            // SAFETY: it was allocated for this entry.
            Self::Libffi(memory) => unsafe { low::closure_free(memory) },
        }
    }
}

unsafe extern "C" fn from_libffi(
    _: *mut libffi::raw::ffi_cif,
    result: *mut c_void,
    arguments: *mut *mut c_void,
    closure: *mut c_void,
) {
    // SAFETY: libffi gives what `Entry::new` gave it, and room for the result.
    unsafe {
        let closure = closure.cast::<Closure>();
        result.cast::<u8>().write_bytes(0, (*closure).result_size);
        callback::enter(closure, arguments as usize, result as usize);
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
    let words = [i0, i1, i2, i3, i4, i5, f0, f1, f2, f3, f4, f5, f6, f7];
    let (closure, mut result) = (OWNERS[INDEX].load(Ordering::Acquire), 0);
    // SAFETY: the contract of `Entry::new`.
    unsafe {
        if let Entry::Direct(_, sources) = &(*closure).entry {
            let mut arguments = [const { MaybeUninit::uninit() }; REGISTERS];
            for (argument, &register) in arguments.iter_mut().zip(sources) {
                argument.write(words.as_ptr().wrapping_add(register as usize));
            }
            callback::enter(closure, arguments.as_ptr() as usize, &raw mut result as usize);
        }
    }
    Returned(result, f64::from_bits(result))
}
