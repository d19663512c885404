//! Calls to C functions whose arguments and result all travel in registers, on x86-64 System V.
//!
//! Such a function can be called as if it took every argument register and gave both result
//! registers. That is what the boundary does; a back end may call the function itself instead.

use super::{Leaves, Stage};
use crate::{Boundary, Effects};

pub const INTEGER_REGISTERS: usize = 6;
pub const FLOAT_REGISTERS: usize = 8;
pub const IS_SUPPORTED: bool = cfg!(all(target_arch = "x86_64", unix));

/// The address, how many registers of each kind are in use, and the registers.
type Arguments = (usize, usize, usize, [u64; INTEGER_REGISTERS], [f64; FLOAT_REGISTERS]);

/// Its inputs are the leaves of [`call`]'s arguments.
pub static CALL: Boundary = Boundary {
    type_name: || "native",
    shim,
    results: <(u64, f64)>::types,
    result_words: 2,
    effects: Effects::Any,
    cold: false,
    lowering: None,
};

pub fn emit_call(arguments: Leaves) -> Leaves {
    super::call::emit_boundary(&CALL, arguments)
}

/// # Safety
/// The platform must be supported, and the function at the address take these arguments.
#[inline]
pub unsafe fn call((address, _, _, i, f): Arguments) -> (u64, f64) {
    #[repr(C)]
    struct Results(u64, f64);
    // SAFETY: the caller's contract.
    let Results(integer, float) = unsafe {
        let function =
            std::mem::transmute::<usize, unsafe extern "C" fn(u64, ...) -> Results>(address);
        function(i[0], i[1], i[2], i[3], i[4], i[5], f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7])
    };
    (integer, float)
}

unsafe extern "C" fn shim(buffer: *mut u64) {
    // SAFETY: the contract of `Boundary::shim`.
    unsafe {
        call(Arguments::read_words(buffer.add(1))).write_words(buffer.add(1));
        *buffer = 0;
    }
}
