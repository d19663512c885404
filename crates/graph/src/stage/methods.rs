//! The twins of the standard library's methods that staged code may call.
//!
//! Only the twins are kept: the bodies below describe the standard functions, and do not replace
//! them.

use std::cell::Cell;

use porcini_macros::{boundary, foreign, staged};

use super::control::binary;
use super::operators::unary;
use super::*;
use crate::{Binary, Unary};

/// `From`, for `?` and `T::from`. `#[staged]` on an `impl From` implements it.
#[expect(non_snake_case)]
#[diagnostic::on_unimplemented(
    message = "staged code cannot convert `{T}` into `{Self}`",
    note = "put #[staged] on the `impl From`, or use `as`"
)]
pub trait StagedFrom<T>: Sized {
    fn from__must_be_staged_or_boundary() -> impl Callee<Arguments = (T, ()), Output = Self>
    where
        (Self, T): 'static;
}

impl<T> StagedFrom<T> for T {
    fn from__must_be_staged_or_boundary() -> impl Callee<Arguments = (T, ()), Output = T>
    where
        (Self, T): 'static,
    {
        primitive(|value| value)
    }
}

#[inline(always)]
pub fn convert<T: 'static, U: StagedFrom<T> + 'static>(
    value: Sym<T>,
    _from: impl FnOnce(T) -> U,
) -> Sym<U> {
    call(resolve(U::from__must_be_staged_or_boundary), cons(value, unit()))
}

macro_rules! widening {
    ($($from:ty => $($to:ty),*;)*) => {$($(
        impl StagedFrom<$from> for $to {
            fn from__must_be_staged_or_boundary() -> impl Callee<Arguments = ($from, ()), Output = $to> {
                primitive(|value| cast::<$from, $to>(value.typed()).0)
            }
        }
    )*)*};
}

widening! {
    bool => u8, u32, u64, usize, i64;
    u8 => u16, u32, u64, usize, i32, i64, f64;
    u16 => u32, u64, usize, i32, i64, f64;
    u32 => u64, i64, f64;
    i32 => i64, f64;
}

fn on_one(op: Unary, arguments: Leaves) -> Leaves {
    unary(op, arguments.node(0)).into()
}

fn on_two(op: Binary, arguments: Leaves) -> Leaves {
    binary(op, arguments.node(0), arguments.node(1)).into()
}

/// Reads the cell that the first argument refers to.
pub fn read_cell<T: Stage>(arguments: Leaves, mutability: Mutability) -> Leaves {
    T::load(Pointer::to(arguments.node(0)).with(mutability))
}

/// Writes the other arguments to the cell that the first refers to.
pub fn write_cell<T: Stage>(arguments: Leaves, mutability: Mutability) -> Leaves {
    T::store(Pointer::to(arguments.node(0)).with(mutability), arguments.skip(1));
    Leaves::default()
}

#[foreign(IntegerMethods)]
impl<T: Integer + Copy> T {
    fn wrapping_add(self, other: T) -> T {
        self + other
    }

    fn wrapping_sub(self, other: T) -> T {
        self - other
    }

    fn wrapping_mul(self, other: T) -> T {
        self * other
    }

    fn wrapping_neg(self) -> T {
        -self
    }

    fn wrapping_shl(self, count: u32) -> T {
        self << count
    }

    fn wrapping_shr(self, count: u32) -> T {
        self >> count
    }

    fn min(self, other: T) -> T {
        if other < self { other } else { self }
    }

    fn max(self, other: T) -> T {
        if other < self { self } else { other }
    }
}

#[foreign(I64Methods)]
impl i64 {
    #[primitive(|both| Leaves::concat(&[on_two(Binary::Add, both), on_two(Binary::AddOverflows, both)]))]
    fn overflowing_add(self, other: i64) -> (i64, bool) {}

    #[primitive(|both| Leaves::concat(&[on_two(Binary::Sub, both), on_two(Binary::SubOverflows, both)]))]
    fn overflowing_sub(self, other: i64) -> (i64, bool) {}

    #[primitive(|both| Leaves::concat(&[on_two(Binary::Mul, both), on_two(Binary::MulOverflows, both)]))]
    fn overflowing_mul(self, other: i64) -> (i64, bool) {}

    fn checked_add(self, other: i64) -> Option<i64> {
        let (sum, overflowed) = self.overflowing_add(other);
        if overflowed { None } else { Some(sum) }
    }

    fn checked_sub(self, other: i64) -> Option<i64> {
        let (difference, overflowed) = self.overflowing_sub(other);
        if overflowed { None } else { Some(difference) }
    }

    fn checked_mul(self, other: i64) -> Option<i64> {
        let (product, overflowed) = self.overflowing_mul(other);
        if overflowed { None } else { Some(product) }
    }

    fn checked_neg(self) -> Option<i64> {
        0i64.checked_sub(self)
    }

    fn checked_div(self, divisor: i64) -> Option<i64> {
        match divisor {
            0 => None,
            -1 => self.checked_neg(),
            _ => Some(self / divisor),
        }
    }

    fn wrapping_div(self, divisor: i64) -> i64 {
        if divisor == -1 { -self } else { self / divisor }
    }

    fn wrapping_rem(self, divisor: i64) -> i64 {
        if divisor == -1 { 0 } else { self % divisor }
    }

    fn wrapping_abs(self) -> i64 {
        (self ^ (self >> 63)) - (self >> 63)
    }
}

#[boundary(fold)]
fn power(base: f64, exponent: f64) -> f64 {
    base.powf(exponent)
}

#[foreign(F64Methods)]
impl f64 {
    #[primitive(|value| on_one(Unary::FloatToBits, value))]
    fn to_bits(self) -> u64 {}

    #[primitive(|bits| on_one(Unary::BitsToFloat, bits))]
    fn from_bits(bits: u64) -> f64 {}

    #[primitive(|value| on_one(Unary::Abs, value))]
    fn abs(self) -> f64 {}

    #[primitive(|value| on_one(Unary::Sqrt, value))]
    fn sqrt(self) -> f64 {}

    #[primitive(|value| on_one(Unary::Floor, value))]
    fn floor(self) -> f64 {}

    #[primitive(|value| on_one(Unary::Ceil, value))]
    fn ceil(self) -> f64 {}

    #[primitive(|value| on_one(Unary::Trunc, value))]
    fn trunc(self) -> f64 {}

    fn powf(self, exponent: f64) -> f64 {
        power(self, exponent)
    }

    fn is_nan(self) -> bool {
        self != self
    }

    fn is_finite(self) -> bool {
        self.abs() < f64::INFINITY
    }
}

#[foreign(OptionMethods)]
impl<T: Stage + Copy> Option<T> {
    fn is_some(self) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(self) -> bool {
        !self.is_some()
    }

    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }

    fn or(self, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }

    fn ok_or<E: Stage>(self, error: E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error) }
    }
}

#[foreign(ResultMethods)]
impl<T: Stage + Copy, E: Stage + Copy> Result<T, E> {
    fn is_ok(self) -> bool {
        matches!(self, Ok(_))
    }

    fn is_err(self) -> bool {
        !self.is_ok()
    }

    fn ok(self) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }
}

#[foreign(BoolMethods)]
impl bool {
    fn then_some<T: Stage>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

#[foreign(CellMethods)]
impl<T: Stage> Cell<T> {
    #[primitive(|value| value)]
    fn new(value: T) -> Cell<T> {}

    #[primitive(|cell| read_cell::<T>(cell, Mutability::Mutable))]
    fn get(&self) -> T {}

    #[primitive(|arguments| write_cell::<T>(arguments, Mutability::Mutable))]
    fn set(&self, value: T) {}
}

#[staged]
#[primitive(|both| Leaves::concat(&[both.slice(0..1), both.skip(2)]))]
#[expect(dead_code, reason = "only its twin is used")]
fn prefix<T>(slice: &[T], length: usize) -> &[T] {
    &slice[..length]
}

#[foreign(SliceMethods)]
impl<T> [T] {
    #[primitive(|slice| slice.skip(1))]
    fn len(&self) -> usize {}

    /// A `for` loop takes the slice itself.
    #[primitive(|slice| slice)]
    fn iter(&self) -> &[T] {}

    #[primitive(|slice| slice.slice(0..1))]
    fn as_ptr(&self) -> *const T {}

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn split_last(&self) -> Option<(&T, &[T])> {
        if self.is_empty() {
            None
        } else {
            Some((&self[self.len() - 1], prefix(self, self.len() - 1)))
        }
    }
}

#[foreign(PointerMethods)]
impl<T> *mut T {
    #[primitive(|arguments| Pointer::to(arguments.node(0)).element(arguments.node(1), size_of::<T>()).address().into())]
    fn wrapping_add(self, count: usize) -> *mut T {}
}
