//! Conversions between guest values and C's, for arguments, results and memory alike.
//!
//! What is common is staged, so that with a constant type it comes down to a check or a move.

mod general;

use std::ffi::CStr;

use porcini_graph::Unary;
use porcini_graph::stage::{self, Op, Type as IrType};
use porcini_heap::{Cx, IntoValue, Str, Tag, Value};
use porcini_macros::{Staged, boundary, staged};
use porcini_runtime::{Result, Runtime, Thrown};

use crate::pointer::{self, Pointer, PointerRef, UNKNOWN};
use crate::signature;
use crate::state::State;
use crate::types::{Kind, TypeRef};
pub use general::{Converter, Problem, is_callable, write_back};

/// Where a value is going, which decides who owns what is made for it.
#[derive(Clone, Copy, Staged)]
pub enum Role {
    /// The argument at an index, of so many. What is made lasts for the call.
    Argument(usize, usize),
    /// A callback's result. C owns what is made.
    Reply,
    /// Memory, where nothing would own it.
    Stored,
}

#[staged]
#[primitive(|float| stage::emit(Op::Unary(Unary::FloatToSingle), IrType::Int, &float.nodes()).into())]
fn to_single(float: f64) -> u64 {
    Unary::FloatToSingle.apply(float.to_bits())
}

#[staged]
#[primitive(|word| stage::emit(Op::Unary(Unary::SingleToFloat), IrType::Float, &word.nodes()).into())]
fn from_single(word: u64) -> f64 {
    f64::from_bits(Unary::SingleToFloat.apply(word))
}

/// Extends the bits that an integer type has.
#[staged]
fn extend<'gc>(ty: TypeRef<'gc>, word: u64) -> i64 {
    match (ty.size.get(), matches!(ty.kind, Kind::Signed)) {
        (1, true) => word as i8 as i64,
        (1, false) => word as u8 as i64,
        (2, true) => word as i16 as i64,
        (2, false) => word as u16 as i64,
        (4, true) => word as i32 as i64,
        (4, false) => word as u32 as i64,
        _ => word as i64,
    }
}

/// The casts saturate, and the largest integer converts back to a float that is too large.
#[staged]
fn are_equal(integer: i64, float: f64) -> bool {
    integer as f64 == float && float as i64 == integer && integer != i64::MAX
}

/// The word for a value that needs no storage, and is of a usual kind for its type.
#[staged]
fn plain_word<'gc>(ty: TypeRef<'gc>, value: Value<'gc>) -> Option<u64> {
    match ty.kind {
        Kind::Signed | Kind::Unsigned => {
            let integer = match value.cast::<f64>() {
                Some(float) => are_equal(float as i64, float).then_some(float as i64)?,
                None => value.cast::<i64>()?,
            };
            (extend(ty, integer as u64) == integer).then_some(integer as u64)
        }
        Kind::Float => match value.cast::<i64>() {
            Some(integer) => Some(to_single(integer as f64)),
            None => Some(to_single(value.cast::<f64>()?)),
        },
        Kind::Double => match value.cast::<i64>() {
            Some(integer) => {
                are_equal(integer, integer as f64).then_some((integer as f64).to_bits())
            }
            None => Some(value.cast::<f64>()?.to_bits()),
        },
        Kind::Bool => Some(value.cast::<bool>()? as u64),
        Kind::Pointer | Kind::String | Kind::List | Kind::Function if value.is_nil() => Some(0),
        Kind::Pointer | Kind::List => {
            let pointer = value.cast::<PointerRef<'gc>>()?;
            let wanted = ty.element?;
            (matches!(wanted.kind, Kind::Void) || pointer.element == wanted)
                .then_some(pointer.address as u64)
        }
        _ => None,
    }
}

/// The word for a value.
#[staged]
pub fn to_word<'gc>(cx: Cx<'gc>, ty: TypeRef<'gc>, value: Value<'gc>, role: Role) -> Result<u64> {
    match (plain_word(ty, value), ty.kind) {
        (Some(word), _) => Ok(word),
        (
            None,
            Kind::Signed | Kind::Unsigned | Kind::Float | Kind::Double | Kind::Bool | Kind::Pointer,
        ) => unusual_word(cx, ty, value, role),
        (None, _) => word_with_storage(cx, ty, value, role),
    }
}

#[boundary(pure, cold)]
fn unusual_word<'gc>(cx: Cx<'gc>, ty: TypeRef<'gc>, value: Value<'gc>, role: Role) -> Result<u64> {
    word_with_storage(cx, ty, value, role)
}

#[boundary]
fn word_with_storage<'gc>(
    cx: Cx<'gc>,
    ty: TypeRef<'gc>,
    value: Value<'gc>,
    role: Role,
) -> Result<u64> {
    let converter = Converter::new(cx, role);
    match role {
        Role::Argument(index, count) if value.tag() == Tag::NO_VALUES => {
            converter.host.release_temporaries();
            Err(wrong_count(cx, count, index))
        }
        _ => converter.word(ty, value).map_err(|problem| converter.raise(problem)),
    }
}

pub fn wrong_count(cx: Cx<'_>, expected: usize, given: usize) -> Thrown {
    let plural = if expected == 1 { "" } else { "s" };
    cx.fault(format!("the native function takes {expected} argument{plural}, but got {given}"))
}

/// The value for a word of any type but a struct.
#[staged]
pub fn from_word<'gc>(cx: Cx<'gc>, ty: TypeRef<'gc>, word: u64) -> Result<Value<'gc>> {
    Ok(match (ty.kind, ty.element) {
        (Kind::Signed | Kind::Unsigned, _) => Value::int(extend(ty, word)),
        (Kind::Float, _) => Value::float(from_single(word)),
        (Kind::Double, _) => Value::float(f64::from_bits(word)),
        (Kind::Bool, _) => Value::bool(word as u8 != 0),
        (Kind::Void, _) => Value::NIL,
        (Kind::Pointer, Some(element)) => {
            Pointer::or_nil(cx, element, word as usize, UNKNOWN, Value::NIL)
        }
        _ => from_address(cx, ty, word as usize)?,
    })
}

#[boundary(pure)]
fn from_address<'gc>(cx: Cx<'gc>, ty: TypeRef<'gc>, address: usize) -> Result<Value<'gc>> {
    match (ty.kind, ty.signature) {
        _ if address == 0 => Ok(Value::NIL),
        (_, Some(callee)) => {
            Ok(signature::bind(cx, callee, address, Value::NIL, Value::NIL).into_value())
        }
        (Kind::String, _) => {
            // SAFETY: the guest has declared that a C string is there.
            let text = unsafe { CStr::from_ptr(address as *const _) };
            cx.check(Str::concat(cx, &[text.to_bytes()])).map(IntoValue::into_value)
        }
        _ => {
            let value = State::existing(cx).host.value_of(cx, address);
            value
                .ok_or_else(|| cx.fault("C gave an OBJECT that is no handle, or has been released"))
        }
    }
}

/// Reads memory. A struct or an array is not copied: the result points into it.
///
/// # Safety
/// A value of the type must be there.
#[staged]
pub unsafe fn load<'gc>(
    cx: Cx<'gc>,
    ty: TypeRef<'gc>,
    address: usize,
    owner: Value<'gc>,
) -> Result<Value<'gc>> {
    // SAFETY: the caller's contract.
    let word = unsafe {
        match (ty.kind, ty.element, ty.size.get()) {
            (Kind::Struct, _, _) => return Ok(Pointer::value(cx, ty, address, 1, owner)),
            (Kind::Array, Some(element), _) => {
                return Ok(Pointer::value(cx, element, address, ty.length, owner));
            }
            (_, _, 1) => *(address as *const u8) as u64,
            (_, _, 2) => *(address as *const u16) as u64,
            (_, _, 4) => *(address as *const u32) as u64,
            _ => *(address as *const u64),
        }
    };
    from_word(cx, ty, word)
}

/// Writes memory, or leaves it as it was and fails.
///
/// # Safety
/// There must be room for a value of the type.
#[staged]
pub unsafe fn store<'gc>(
    cx: Cx<'gc>,
    ty: TypeRef<'gc>,
    address: usize,
    value: Value<'gc>,
    role: Role,
) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        if matches!(ty.kind, Kind::Struct | Kind::Array) {
            return store_whole(cx, ty, address, value, role);
        }
        write_word(ty.size.get(), address, to_word(cx, ty, value, role)?);
    }
    Ok(())
}

#[staged]
unsafe fn write_word(size: usize, address: usize, word: u64) {
    // SAFETY: the caller's contract.
    unsafe {
        match size {
            1 => *(address as *mut u8) = word as u8,
            2 => *(address as *mut u16) = word as u16,
            4 => *(address as *mut u32) = word as u32,
            _ => *(address as *mut u64) = word,
        }
    }
}

#[boundary]
unsafe fn store_whole<'gc>(
    cx: Cx<'gc>,
    ty: TypeRef<'gc>,
    address: usize,
    value: Value<'gc>,
    role: Role,
) -> Result<()> {
    let converter = Converter::new(cx, role);
    let copy = converter.copy_of(ty, value).map_err(|problem| converter.raise(problem))?;
    // SAFETY: the caller's contract.
    unsafe { pointer::copy(copy.address(), address, ty.size.get()) };
    Ok(())
}
