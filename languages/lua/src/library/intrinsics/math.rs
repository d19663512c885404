//! The intrinsics of the `math` module.

use porcini::{Cx, Result, Symbol, Value, Values, View, boundary, operation, staged};

use super::is_absent;
use crate::library::arguments::Argument;
use crate::library::convert::{ToValue, to_number};
use crate::operations::{Integral, Numeric, exact_integer, incomparable, number_below};

/// A float with an integer value, as an integer if it fits one.
#[staged]
pub fn narrowed<'gc>(number: f64) -> Value<'gc> {
    if let Some(integer) = exact_integer(number) {
        Value::int(integer)
    } else {
        Value::float(number)
    }
}

macro_rules! rounding {
    ($($(#[$doc:meta])* $name:ident: $round:ident;)*) => {$(
        $(#[$doc])*
        #[operation]
        impl $name {
            #[specialization]
            fn float(number: f64, #[bind(exact_integer(number.$round())?)] rounded: i64) -> i64 {
                rounded
            }

            #[specialization]
            fn integer(number: i64) -> i64 {
                number
            }

            #[fallback]
            #[boundary(pure)]
            fn other<'gc>(cx: Cx<'gc>, number: Value<'gc>) -> Result<Value<'gc>> {
                Ok(narrowed(Argument::new(cx, 0, number).float()?.$round()))
            }
        }
    )*};
}

rounding! {
    /// `math.floor(number)`
    Floor: floor;
    /// `math.ceil(number)`
    Ceiling: ceil;
}

/// `math.abs(number)`
#[operation]
impl Absolute {
    #[specialization]
    fn integer(number: i64) -> i64 {
        number.wrapping_abs()
    }

    #[specialization]
    fn float(number: f64) -> f64 {
        number.abs()
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, number: Value<'gc>) -> Result<f64> {
        Argument::new(cx, 0, number).float().map(Self::float)
    }
}

macro_rules! real_functions {
    ($($(#[$doc:meta])* $name:ident: $(#[$how:meta])* $method:ident;)*) => {$(
        $(#[$doc])*
        #[operation]
        impl $name {
            #[specialization]
            $(#[$how])*
            fn float(number: f64) -> f64 {
                number.$method()
            }

            #[specialization]
            fn integer(number: i64) -> f64 {
                Self::float(number as f64)
            }

            #[fallback]
            #[boundary(pure)]
            fn other<'gc>(cx: Cx<'gc>, number: Value<'gc>) -> Result<f64> {
                Argument::new(cx, 0, number).float().map(Self::float)
            }
        }
    )*};
}

real_functions! {
    /// `math.sqrt(number)`
    SquareRoot: sqrt;
    /// `math.sin(number)`
    Sine: #[boundary(fold)] sin;
    /// `math.cos(number)`
    Cosine: #[boundary(fold)] cos;
    /// `math.exp(number)`
    Exponential: #[boundary(fold)] exp;
}

#[boundary(fold)]
fn natural_logarithm(number: f64) -> f64 {
    number.ln()
}

#[boundary(fold)]
fn logarithm(number: f64, base: f64) -> f64 {
    match base {
        2.0 => number.log2(),
        10.0 => number.log10(),
        _ => number.ln() / base.ln(),
    }
}

/// `math.log(number, base)`
#[operation]
impl Logarithm {
    #[specialization(guard = is_absent(base))]
    fn natural<'gc>(number: Numeric, base: Value<'gc>) -> f64 {
        natural_logarithm(number.0)
    }

    #[specialization]
    fn in_base(number: Numeric, base: Numeric) -> f64 {
        logarithm(number.0, base.0)
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, number: Value<'gc>, base: Value<'gc>) -> Result<f64> {
        let number = Argument::new(cx, 0, number).float()?;
        let base = Argument::new(cx, 1, base).optional(Argument::float)?;
        Ok(base.map_or_else(|| natural_logarithm(number), |base| logarithm(number, base)))
    }
}

/// The first of the greatest arguments, or of the least.
fn extreme<'gc>(
    cx: Cx<'gc>,
    leading: [Value<'gc>; 2],
    rest: Values<'gc>,
    greatest: bool,
) -> Result<Value<'gc>> {
    let mut best = Argument::new(cx, 0, leading[0]).present()?;
    for &next in leading[1..].iter().chain(rest.as_slice()).filter(|next| next.tag().is_single()) {
        let (low, high) = if greatest { (best, next) } else { (next, best) };
        let is_better = match (low.view(), high.view()) {
            (View::String(low), View::String(high)) => low.bytes() < high.bytes(),
            _ => number_below(low, high).ok_or_else(|| incomparable(cx, low, high))?,
        };
        if is_better {
            best = next;
        }
    }
    Ok(best)
}

macro_rules! extremes {
    ($($(#[$doc:meta])* $name:ident: $beats:tt, $greatest:literal;)*) => {$(
        $(#[$doc])*
        #[operation]
        impl $name {
            #[specialization(guard = rest.is_empty())]
            fn integers<'gc>(a: i64, b: i64, rest: Values<'gc>) -> i64 {
                if b $beats a { b } else { a }
            }

            #[specialization(guard = rest.is_empty())]
            fn floats<'gc>(a: f64, b: f64, rest: Values<'gc>) -> f64 {
                if b $beats a { b } else { a }
            }

            #[fallback]
            #[boundary(pure)]
            fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>, rest: Values<'gc>) -> Result<Value<'gc>> {
                extreme(cx, [a, b], rest, $greatest)
            }
        }
    )*};
}

extremes! {
    /// `math.min(a, b, ...)`
    Minimum: <, false;
    /// `math.max(a, b, ...)`
    Maximum: >, true;
}

/// `math.fmod(a, b)`, which has the sign of `a`.
#[operation]
impl Remainder {
    #[specialization(guard = b != 0)]
    fn integers(a: i64, b: i64) -> i64 {
        a.wrapping_rem(b)
    }

    #[specialization]
    fn floats(a: f64, b: Numeric) -> f64 {
        a % b.0
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Result<f64> {
        let divisor = Argument::new(cx, 1, b);
        divisor.require(a.cast::<i64>().is_none() || b.cast::<i64>() != Some(0), "zero")?;
        Ok(Self::floats(Argument::new(cx, 0, a).float()?, Numeric(divisor.float()?)))
    }
}

/// `math.tointeger(value)`
#[operation]
impl ToInteger {
    #[specialization]
    fn integral(number: Integral) -> i64 {
        number.0
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Result<Value<'gc>> {
        let number = to_number(cx, Argument::new(cx, 0, value).present()?);
        Ok(number.and_then(Value::cast).map(Self::integral).to_value(cx))
    }
}

/// `math.type(value)`, given the names of the two types.
#[operation]
impl NumberType {
    #[specialization]
    fn integer<'gc>(
        number: i64,
        #[constant] integer: Symbol<'gc>,
        #[constant] float: Symbol<'gc>,
    ) -> Symbol<'gc> {
        integer
    }

    #[specialization]
    fn float<'gc>(
        number: f64,
        #[constant] integer: Symbol<'gc>,
        #[constant] float: Symbol<'gc>,
    ) -> Symbol<'gc> {
        float
    }

    #[fallback]
    fn other<'gc>(
        value: Value<'gc>,
        #[constant] integer: Symbol<'gc>,
        #[constant] float: Symbol<'gc>,
    ) -> Value<'gc> {
        Value::NIL
    }
}
