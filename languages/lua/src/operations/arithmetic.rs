//! Arithmetic and bitwise operators. Strings are converted by their metatable's methods.

use porcini::{
    Call, Cx, FromValue, Result, Runtime, Staged, Subject, Thrown, Value, ValueProfile, boundary,
    intrinsic, is_constant, operation, staged,
};

use super::Overload;
use crate::errors::{OPERAND, attempt};
use crate::meta::{Event, callable, metamethod};

/// The integer that equals a float.
#[staged]
pub fn exact_integer(number: f64) -> Option<i64> {
    // The cast saturates, and the largest integer converts back to a float that is too large.
    let integer = number as i64;
    (integer as f64 == number && integer != i64::MAX).then_some(integer)
}

/// A number of either kind, as a float.
#[derive(Clone, Copy, Staged)]
pub struct Numeric(pub f64);

#[staged]
impl<'gc> FromValue<'gc> for Numeric {
    fn from_value(value: Value<'gc>) -> Option<Self> {
        if let Some(integer) = value.cast::<i64>() {
            Some(Numeric(integer as f64))
        } else {
            Some(Numeric(value.cast()?))
        }
    }
}

/// A number with an integer value, as that integer.
#[derive(Clone, Copy, Staged)]
pub struct Integral(pub i64);

#[staged]
impl<'gc> FromValue<'gc> for Integral {
    fn from_value(value: Value<'gc>) -> Option<Self> {
        if let Some(integer) = value.cast() {
            Some(Integral(integer))
        } else {
            Some(Integral(exact_integer(value.cast()?)?))
        }
    }
}

/// The call of an operator's metamethod. A site that always meets the same one inlines it.
#[staged]
pub fn overloaded<'gc>(
    cx: Cx<'gc>,
    event: Event,
    a: Value<'gc>,
    b: Value<'gc>,
    seen: &ValueProfile<'gc>,
) -> Result<Call<'gc>> {
    Ok(Call::new(seen.observe(cx, operator_handler(cx, event, a, b)?)).with(a).with(b))
}

#[boundary(pure)]
fn operator_handler<'gc>(
    cx: Cx<'gc>,
    event: Event,
    a: Value<'gc>,
    b: Value<'gc>,
) -> Result<Value<'gc>> {
    metamethod(cx, a, event)
        .or_else(|| metamethod(cx, b, event))
        .or_else(|| crate::meta::substitute(cx, event, a, b))
        .map_or_else(|| Err(no_handler(cx, event, a, b)), |handler| callable(cx, handler, event))
}

fn no_handler<'gc>(cx: Cx<'gc>, event: Event, a: Value<'gc>, b: Value<'gc>) -> Thrown {
    use Event::*;
    let is_number = |value: Value<'gc>| value.cast::<Numeric>().is_some();
    let blame = |action, first_is_fine: bool| {
        attempt(cx, action, first_is_fine.into(), if first_is_fine { b } else { a })
    };
    match event {
        Less | LessEqual => super::incomparable(cx, a, b),
        Concat => blame("concatenate", super::is_text(a)),
        Length => blame("get length of", false),
        BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight | BitNot
            if is_number(a) && is_number(b) =>
        {
            cx.blame(
                Subject::Operand(a.cast::<Integral>().is_some().into()),
                format!("number{OPERAND} has no integer representation"),
            )
        }
        BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight | BitNot => {
            blame("perform bitwise operation on", is_number(a))
        }
        _ => blame("perform arithmetic on", is_number(a)),
    }
}

/// Defines an operator that has one rule for two integers, and one for floats.
macro_rules! arithmetic {
    ($($(#[$doc:meta])* $name:ident: |$cx:ident, $a:ident, $b:ident| -> $exact:ty $integers:block else $floats:block)*) => {$(
        $(#[$doc])*
        #[operation]
        impl $name {
            #[specialization]
            pub fn integers<'gc>($cx: Cx<'gc>, $a: i64, $b: i64) -> $exact $integers

            #[specialization]
            pub fn floats($a: f64, $b: f64) -> f64 $floats

            #[specialization]
            fn float_and_integer(a: f64, b: i64) -> f64 {
                Self::floats(a, b as f64)
            }

            #[specialization]
            fn integer_and_float(a: i64, b: f64) -> f64 {
                Self::floats(a as f64, b)
            }

            #[specialization(guard = overload.applies_to_either(a, b), stale = overload.is_stale(), limit = 2)]
            fn metamethod<'gc>($cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>, #[cached(Overload::of_either($cx, a, b, Event::$name)?)] overload: Overload<'gc>) -> Call<'gc> {
                Call::new(overload.function).with(a).with(b)
            }

            #[fallback]
            fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>, #[profile] seen: &ValueProfile<'gc>) -> Result<Call<'gc>> {
                overloaded(cx, Event::$name, a, b, seen)
            }
        }
    )*};
}

arithmetic! {
    /// `a + b`
    Add: |cx, a, b| -> i64 { a.wrapping_add(b) } else { a + b }
    /// `a - b`
    Subtract: |cx, a, b| -> i64 { a.wrapping_sub(b) } else { a - b }
    /// `a * b`
    Multiply: |cx, a, b| -> i64 { a.wrapping_mul(b) } else { a * b }
    /// `a / b`
    Divide: |cx, a, b| -> f64 { Self::floats(a as f64, b as f64) } else { a / b }
    /// `a ^ b`
    Power: |cx, a, b| -> f64 { Self::floats(a as f64, b as f64) } else { if b == 2.0 { a * a } else { a.powf(b) } }
    /// `a // b`, which rounds toward minus infinity.
    FloorDivide: |cx, a, b| -> Result<i64> {
        if b == 0 {
            return Err(by_zero(cx, "attempt to divide by zero"));
        }
        Ok(floor_quotient(a, b))
    } else {
        (a / b).floor()
    }
    /// `a % b`, which has the sign of `b`.
    Modulo: |cx, a, b| -> Result<i64> {
        if b == 0 {
            return Err(by_zero(cx, "attempt to perform 'n%0'"));
        }
        Ok(floor_remainder(a, b))
    } else {
        let remainder = a % b;
        if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) { remainder + b } else { remainder }
    }
}

/// Where the divisor is a constant, the test for a power of two folds.
#[staged]
fn is_constant_power_of_two(divisor: i64) -> bool {
    is_constant(Value::int(divisor)) && divisor > 0 && divisor & (divisor - 1) == 0
}

/// `a // b`, where `b` is not zero.
#[intrinsic]
#[inline]
pub fn floor_quotient(a: i64, b: i64) -> i64 {
    if is_constant_power_of_two(b) {
        // The exponent of the float is the number of zeros.
        return a >> (((b as f64).to_bits() >> 52) - 1023);
    }
    let quotient = a.wrapping_div(b);
    if a ^ b < 0 && quotient.wrapping_mul(b) != a { quotient - 1 } else { quotient }
}

/// `a % b`, where `b` is not zero.
#[intrinsic]
#[inline]
pub fn floor_remainder(a: i64, b: i64) -> i64 {
    if is_constant_power_of_two(b) {
        return a & (b - 1);
    }
    let remainder = a.wrapping_rem(b);
    if is_constant(Value::int(b)) && b > 0 {
        return remainder + (remainder >> 63 & b);
    }
    if remainder ^ b < 0 && remainder != 0 { remainder + b } else { remainder }
}

#[boundary(pure, cold)]
fn by_zero(cx: Cx<'_>, message: &'static str) -> Thrown {
    cx.fault(message)
}

/// `-a`
#[operation]
impl Negate {
    #[specialization]
    pub fn integer(a: i64) -> i64 {
        a.wrapping_neg()
    }

    #[specialization]
    pub fn float(a: f64) -> f64 {
        -a
    }

    #[specialization(guard = overload.applies_to(a), stale = overload.is_stale(), limit = 2)]
    fn metamethod<'gc>(
        cx: Cx<'gc>,
        a: Value<'gc>,
        #[cached(Overload::of(cx, a, Event::Negate)?)] overload: Overload<'gc>,
    ) -> Call<'gc> {
        Call::new(overload.function).with(a).with(a)
    }

    #[fallback]
    fn other<'gc>(
        cx: Cx<'gc>,
        a: Value<'gc>,
        #[profile] seen: &ValueProfile<'gc>,
    ) -> Result<Call<'gc>> {
        overloaded(cx, Event::Negate, a, a, seen)
    }
}

/// Defines an operator on the bits of integers, which also takes floats with integer values.
macro_rules! bitwise {
    ($($(#[$doc:meta])* $name:ident: |$a:ident, $b:ident| $integers:block)*) => {$(
        $(#[$doc])*
        #[operation]
        impl $name {
            #[specialization]
            pub fn integers($a: i64, $b: i64) -> i64 $integers

            #[specialization(replaces = integers)]
            fn numbers(a: Integral, b: Integral) -> i64 {
                Self::integers(a.0, b.0)
            }

            #[fallback]
            fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>, #[profile] seen: &ValueProfile<'gc>) -> Result<Call<'gc>> {
                overloaded(cx, Event::$name, a, b, seen)
            }
        }
    )*};
}

bitwise! {
    /// `a & b`
    BitAnd: |a, b| { a & b }
    /// `a | b`
    BitOr: |a, b| { a | b }
    /// `a ~ b`
    BitXor: |a, b| { a ^ b }
    /// `a << b`, which fills with zeros in either direction.
    ShiftLeft: |a, b| {
        match b {
            0..64 => a << b,
            -63..0 => (a as u64 >> -b) as i64,
            _ => 0,
        }
    }
    /// `a >> b`
    ShiftRight: |a, b| { ShiftLeft::integers(a, b.wrapping_neg()) }
}

/// `~a`
#[operation]
impl BitNot {
    #[specialization]
    fn number(a: Integral) -> i64 {
        !a.0
    }

    #[fallback]
    fn other<'gc>(
        cx: Cx<'gc>,
        a: Value<'gc>,
        #[profile] seen: &ValueProfile<'gc>,
    ) -> Result<Call<'gc>> {
        overloaded(cx, Event::BitNot, a, a, seen)
    }
}
