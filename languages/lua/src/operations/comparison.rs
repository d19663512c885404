//! Truth, equality and order. Integers and floats are compared by their exact values.

use porcini::{
    Call, Cx, Gc, Outcome, Result, Str, Tag, Thrown, Value, ValueProfile, View, boundary,
    operation, staged,
};

use super::{Overload, exact_integer, overloaded};
use crate::errors::illegal;
use crate::meta::{Event, callable, may_have, metamethod, type_name};

/// Whether a value counts as true.
#[operation(predicate)]
impl IsTrue {
    #[specialization]
    fn any<'gc>(value: Value<'gc>) -> bool {
        !value.is_nil_or_false()
    }
}

/// `a == nil`
#[operation(predicate)]
impl IsNil {
    #[specialization]
    fn any<'gc>(value: Value<'gc>) -> bool {
        value.is_nil()
    }
}

/// `rawequal`.
#[staged]
pub fn raw_equal<'gc>(a: Value<'gc>, b: Value<'gc>) -> bool {
    match (a.view(), b.view()) {
        (View::Float(a), View::Float(b)) => a == b,
        (View::Int(a), View::Float(b)) | (View::Float(b), View::Int(a)) => {
            exact_integer(b) == Some(a)
        }
        (View::String(a), View::String(b)) => a.equals(b),
        _ => a.is(b),
    }
}

/// Whether two values are equal exactly if they are identical, whatever their metatables say.
#[staged]
fn equal_by_identity<'gc>(a: Value<'gc>, b: Value<'gc>) -> bool {
    match a.tag() {
        Tag::OBJECT => match (a.cast(), b.cast()) {
            (Some(a), Some(b)) => {
                !may_have(a, const { Event::Equal.mark() })
                    && !may_have(b, const { Event::Equal.mark() })
            }
            _ => true,
        },
        Tag::INT | Tag::FLOAT => b.tag() != Tag::INT && b.tag() != Tag::FLOAT,
        Tag::STRING | Tag::CUSTOM => a.tag() != b.tag(),
        _ => true,
    }
}

/// `a == b`
#[operation(predicate, then = IsTrue)]
impl Equal {
    #[specialization]
    fn integers(a: i64, b: i64) -> bool {
        a == b
    }

    #[specialization]
    fn strings<'gc>(a: Gc<'gc, Str>, b: Gc<'gc, Str>) -> bool {
        a.equals(b)
    }

    #[specialization]
    fn floats(a: f64, b: f64) -> bool {
        a == b
    }

    #[specialization]
    fn float_and_integer(a: f64, b: i64) -> bool {
        exact_integer(a) == Some(b)
    }

    #[specialization]
    fn integer_and_float(a: i64, b: f64) -> bool {
        Self::float_and_integer(b, a)
    }

    #[specialization(guard = equal_by_identity(a, b))]
    fn identities<'gc>(a: Value<'gc>, b: Value<'gc>) -> bool {
        a.is(b)
    }

    #[specialization(guard = b.tag() == Tag::OBJECT && !a.is(b) && overload.applies_to(a), stale = overload.is_stale(), limit = 2)]
    fn metamethod<'gc>(
        cx: Cx<'gc>,
        a: Value<'gc>,
        b: Value<'gc>,
        #[cached(Overload::of(cx, a, Event::Equal)?)] overload: Overload<'gc>,
    ) -> Call<'gc> {
        Call::new(overload.function).with(a).with(b)
    }

    /// Two tables or two userdata.
    #[fallback]
    fn objects<'gc>(
        cx: Cx<'gc>,
        a: Value<'gc>,
        b: Value<'gc>,
        #[profile] seen: &ValueProfile<'gc>,
    ) -> Result<Outcome<'gc>> {
        if !a.is(b)
            && let Some(handler) = equality_handler(cx, a, b)
        {
            let handler = callable(cx, handler, Event::Equal)?;
            return Ok(Outcome::Call(Call::new(seen.observe(cx, handler)).with(a).with(b)));
        }
        Ok(Outcome::Bool(a.is(b)))
    }
}

#[boundary(pure)]
fn equality_handler<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Option<Value<'gc>> {
    metamethod(cx, a, Event::Equal).or_else(|| metamethod(cx, b, Event::Equal))
}

/// Every integer is below this float.
const INTEGER_BOUND: f64 = 9_223_372_036_854_775_808.0;

/// Whether an integer converts to a float without rounding.
#[staged]
fn is_exact(integer: i64) -> bool {
    (integer.wrapping_add(1 << 53) as u64) < 1 << 54
}

/// `a < b`, or with `or_equal`, `a <= b`.
#[staged]
fn integer_below_float(a: i64, b: f64, or_equal: bool) -> bool {
    if is_exact(a) {
        if or_equal { a as f64 <= b } else { (a as f64) < b }
    } else {
        // Near such an integer, every float is an integer too.
        b >= INTEGER_BOUND
            || b >= -INTEGER_BOUND && if or_equal { a <= b as i64 } else { a < b as i64 }
    }
}

/// `a < b`, if both are numbers.
pub fn number_below<'gc>(a: Value<'gc>, b: Value<'gc>) -> Option<bool> {
    Some(match (a.view(), b.view()) {
        (View::Int(a), View::Int(b)) => Less::integers(a, b),
        (View::Float(a), View::Float(b)) => Less::floats(a, b),
        (View::Int(low), View::Float(high)) => Less::integer_below(a, b, low, high),
        (View::Float(low), View::Int(high)) => Less::float_below(a, b, low, high),
        _ => return None,
    })
}

#[boundary(fold, substitute = string_below_by_first_byte)]
fn string_below<'gc>(a: Gc<'gc, Str>, b: Gc<'gc, Str>, or_equal: bool) -> bool {
    if or_equal { a.bytes() <= b.bytes() } else { a.bytes() < b.bytes() }
}

#[staged]
fn string_below_by_first_byte<'gc>(a: Gc<'gc, Str>, b: Gc<'gc, Str>, or_equal: bool) -> bool {
    match (a.byte(0), b.byte(0)) {
        (Some(low), Some(high)) if low != high => low < high,
        _ if a == b => or_equal,
        _ => string_below(a, b, or_equal),
    }
}

pub fn incomparable<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Thrown {
    illegal(
        cx,
        match (type_name(cx, a), type_name(cx, b)) {
            (a, b) if a == b => format!("attempt to compare two {a} values"),
            (a, b) => format!("attempt to compare {a} with {b}"),
        },
    )
}

/// Defines an ordering operator. Its operands are listed as they are evaluated, under the names
/// `low` and `high`.
macro_rules! order {
    ($($(#[$doc:meta])* $name:ident($left:ident, $right:ident): $low:ident $op:tt $high:ident, $event:ident, $or_equal:literal;)*) => {$(
        $(#[$doc])*
        #[operation(predicate, then = IsTrue)]
        impl $name {
            #[specialization]
            fn integers($left: i64, $right: i64) -> bool {
                $low $op $high
            }

            #[specialization]
            fn floats($left: f64, $right: f64) -> bool {
                $low $op $high
            }

            #[specialization]
            fn integer_below<'gc>($left: Value<'gc>, $right: Value<'gc>, #[bind($low.cast()?)] a: i64, #[bind($high.cast()?)] b: f64) -> bool {
                integer_below_float(a, b, $or_equal)
            }

            #[specialization]
            fn float_below<'gc>($left: Value<'gc>, $right: Value<'gc>, #[bind($low.cast()?)] a: f64, #[bind($high.cast()?)] b: i64) -> bool {
                !integer_below_float(b, a, !$or_equal) && !a.is_nan()
            }

            #[specialization]
            fn strings<'gc>($left: Gc<'gc, Str>, $right: Gc<'gc, Str>) -> bool {
                string_below($low, $high, $or_equal)
            }

            #[specialization(guard = overload.applies_to_either($low, $high), stale = overload.is_stale(), limit = 2)]
            fn metamethod<'gc>(cx: Cx<'gc>, $left: Value<'gc>, $right: Value<'gc>, #[cached(Overload::of_either(cx, $low, $high, Event::$event)?)] overload: Overload<'gc>) -> Call<'gc> {
                Call::new(overload.function).with($low).with($high)
            }

            #[fallback]
            fn other<'gc>(cx: Cx<'gc>, $left: Value<'gc>, $right: Value<'gc>, #[profile] seen: &ValueProfile<'gc>) -> Result<Call<'gc>> {
                overloaded(cx, Event::$event, $low, $high, seen)
            }
        }
    )*};
}

order! {
    /// `a < b`
    Less(low, high): low < high, Less, false;
    /// `a <= b`
    LessEqual(low, high): low <= high, LessEqual, true;
    /// `a > b`, which means `b < a`.
    Greater(high, low): low < high, Less, false;
    /// `a >= b`, which means `b <= a`.
    GreaterEqual(high, low): low <= high, LessEqual, true;
}
