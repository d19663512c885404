//! The two ways to call C. Either takes a word for each argument, and gives one for the result.
//!
//! A word is an integer extended to 64 bits, the bits of a float, or an address. For a struct it is
//! the address of its bytes, and the place for a struct result follows the arguments.

use std::ffi::c_void;

use porcini_graph::stage::{Stage, native};
use porcini_heap::{IntoValue, Value, is_constant};
use porcini_macros::{Staged, staged};
use smallvec::SmallVec;

use crate::signature::SignatureRef;
use crate::types::Kind;

#[staged]
pub trait Backend: Stage + Copy {
    /// # Safety
    /// The function at the address must have the signature, and the words be right for that.
    unsafe fn call<'gc>(
        self,
        signature: SignatureRef<'gc>,
        address: usize,
        words: &[Value<'gc>],
    ) -> u64;
}

/// Loads the registers and calls. They must suffice.
#[derive(Clone, Copy, Staged)]
pub struct Direct;

/// Takes any signature.
#[derive(Clone, Copy, Staged)]
pub struct Libffi;

/// Calls directly where the compiler knows the signature, so that the choice of registers folds.
///
/// # Safety
/// As for [`Backend::call`].
#[staged]
pub unsafe fn call<'gc>(signature: SignatureRef<'gc>, address: usize, words: &[Value<'gc>]) -> u64 {
    // SAFETY: the caller's contract.
    unsafe {
        if is_constant(signature.into_value()) && signature.registers.suffice {
            Direct.call(signature, address, words)
        } else {
            Libffi.call(signature, address, words)
        }
    }
}

#[staged]
fn word<'gc>(words: &[Value<'gc>], position: usize) -> u64 {
    if position < words.len() { words[position].cast::<i64>().unwrap_or(0) as u64 } else { 0 }
}

#[staged]
#[primitive(native::emit_call)]
unsafe fn call_in_registers(arguments: (usize, usize, usize, [u64; 6], [f64; 8])) -> (u64, f64) {
    // SAFETY: the caller's contract.
    unsafe { native::call(arguments) }
}

#[staged]
impl Backend for Direct {
    unsafe fn call<'gc>(
        self,
        signature: SignatureRef<'gc>,
        address: usize,
        words: &[Value<'gc>],
    ) -> u64 {
        let registers = &signature.registers;
        let (i, f) = (&registers.integers, &registers.floats);
        let integers = [
            word(words, i[0] as usize),
            word(words, i[1] as usize),
            word(words, i[2] as usize),
            word(words, i[3] as usize),
            word(words, i[4] as usize),
            word(words, i[5] as usize),
        ];
        let floats = [
            f64::from_bits(word(words, f[0] as usize)),
            f64::from_bits(word(words, f[1] as usize)),
            f64::from_bits(word(words, f[2] as usize)),
            f64::from_bits(word(words, f[3] as usize)),
            f64::from_bits(word(words, f[4] as usize)),
            f64::from_bits(word(words, f[5] as usize)),
            f64::from_bits(word(words, f[6] as usize)),
            f64::from_bits(word(words, f[7] as usize)),
        ];
        let arguments = (address, registers.integer_count, registers.float_count, integers, floats);
        signature.host.restore_errno();
        // SAFETY: the caller's contract.
        let (integer, float) = unsafe { call_in_registers(arguments) };
        signature.host.save_errno();
        if registers.returns_float { float.to_bits() } else { integer }
    }
}

#[staged]
impl Backend for Libffi {
    #[boundary]
    unsafe fn call<'gc>(
        self,
        signature: SignatureRef<'gc>,
        address: usize,
        words: &[Value<'gc>],
    ) -> u64 {
        const { assert!(cfg!(target_endian = "little"), "a narrow value starts where its word does") };
        let mut words: SmallVec<[u64; 8]> =
            (0..words.len()).map(|index| word(words, index)).collect();
        let returns_struct = signature.shape.result.kind == Kind::Struct;
        let mut result = if returns_struct { words.pop().unwrap_or(0) } else { 0 };
        let place = |kind, word: &mut u64| match kind {
            Kind::Struct => *word as *mut c_void,
            _ => std::ptr::from_mut(word).cast(),
        };
        let parameters = signature.shape.parameters.iter().zip(&mut words);
        let mut arguments: SmallVec<[_; 8]> =
            parameters.map(|(ty, word)| place(ty.kind, word)).collect();
        signature.host.restore_errno();
        // SAFETY: the caller's contract.
        unsafe {
            libffi::raw::ffi_call(
                signature.interface.as_raw_ptr(),
                Some(std::mem::transmute::<usize, unsafe extern "C" fn()>(address)),
                place(signature.shape.result.kind, &mut result),
                arguments.as_mut_ptr(),
            );
        }
        signature.host.save_errno();
        result
    }
}
