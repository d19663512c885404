//! Arithmetic, comparison, truth and `print`.
//!
//! The types of a specialization's parameters are its guards. Where the compiler already knows
//! them, as it does for the result of other arithmetic, no test is left.

use porcini::{
    Cx, Dispatch, FromValue, Gc, Interop, Outcome, Result, Runtime, Staged, Str, Thrown, Value,
    boundary, operation, staged,
};

use crate::display::Shown;
use crate::interop::Foreign;

/// A number of any language. Lox's own are all floats.
#[derive(Clone, Copy, Staged)]
struct Number(f64);

#[staged]
impl<'gc> FromValue<'gc> for Number {
    fn from_value(value: Value<'gc>) -> Option<Self> {
        Some(Number(if let Some(integer) = value.cast::<i64>() {
            integer as f64
        } else {
            value.cast()?
        }))
    }
}

/// `a + b`
#[operation]
impl Add {
    /// One machine instruction, at a site that has seen only numbers.
    #[specialization]
    fn numbers(a: f64, b: f64) -> f64 {
        a + b
    }

    /// Only a site that meets another language's integers pays for converting them.
    #[specialization(replaces = numbers)]
    fn converted(a: Number, b: Number) -> f64 {
        Self::numbers(a.0, b.0)
    }

    /// A call into Rust. `pure` tells the compiler that all it knows still holds afterwards.
    #[specialization]
    #[boundary(pure)]
    fn strings<'gc>(cx: Cx<'gc>, a: Gc<'gc, Str>, b: Gc<'gc, Str>) -> Result<Gc<'gc, Str>> {
        cx.check(Str::concat(cx, &[a.bytes(), b.bytes()]))
    }

    #[fallback]
    fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Thrown {
        fail(cx, "Operands must be two numbers or two strings.")
    }
}

/// An operator that is like [`Add`] without its strings.
macro_rules! on_numbers {
    ($name:ident($($kind:ident)?): a $operator:tt b -> $result:ident) => {
        #[operation($($kind)?)]
        impl $name {
            #[specialization]
            fn numbers(a: f64, b: f64) -> $result {
                a $operator b
            }

            #[specialization(replaces = numbers)]
            fn converted(a: Number, b: Number) -> $result {
                Self::numbers(a.0, b.0)
            }

            #[fallback]
            fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Thrown {
                fail(cx, "Operands must be numbers.")
            }
        }
    };
}

on_numbers!(Subtract(): a - b -> f64);
on_numbers!(Multiply(): a * b -> f64);
on_numbers!(Divide(): a / b -> f64);
// As the condition of an `if` or a loop, a predicate branches and makes no boolean.
on_numbers!(Less(predicate): a < b -> bool);
on_numbers!(Greater(predicate): a > b -> bool);

/// `-a`
#[operation]
impl Negate {
    #[specialization]
    fn number(a: f64) -> f64 {
        -a
    }

    #[specialization(replaces = number)]
    fn converted(a: Number) -> f64 {
        Self::number(a.0)
    }

    #[fallback]
    fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>) -> Thrown {
        fail(cx, "Operand must be a number.")
    }
}

/// `a == b`
#[operation(predicate)]
impl Equal {
    #[specialization]
    fn numbers(a: f64, b: f64) -> bool {
        a == b
    }

    #[specialization(replaces = numbers)]
    fn converted(a: Number, b: Number) -> bool {
        Self::numbers(a.0, b.0)
    }

    #[specialization]
    fn foreign<'gc>(cx: Cx<'gc>, a: Foreign<'gc>, b: Foreign<'gc>) -> bool {
        Interop::of(cx, a.0).is_identical(b.0)
    }

    #[specialization]
    fn strings<'gc>(a: Gc<'gc, Str>, b: Gc<'gc, Str>) -> bool {
        a.equals(b)
    }

    /// Anything else is equal only to itself.
    #[fallback]
    fn other<'gc>(a: Value<'gc>, b: Value<'gc>) -> bool {
        a.is(b)
    }
}

/// Whether a value counts as true: all do but `nil` and `false`.
#[operation(predicate)]
impl IsTruthy {
    #[specialization]
    fn any<'gc>(value: Value<'gc>) -> bool {
        !value.is_nil_or_false()
    }
}

/// What `print` shows for a value: the value itself, or the text that its language gives it.
#[operation]
impl Display {
    #[specialization]
    fn foreign<'gc>(
        cx: Cx<'gc>,
        value: Foreign<'gc>,
        #[profile] interop: &Dispatch<'gc, Interop<'gc>>,
    ) -> Result<Outcome<'gc>> {
        interop.of(cx, value.0).display()
    }

    #[fallback]
    fn own<'gc>(value: Value<'gc>) -> Value<'gc> {
        value
    }
}

/// `print value;`
#[operation(effect)]
impl Print {
    #[specialization]
    #[boundary]
    fn any<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Result<()> {
        cx.print_line(Shown(cx, value))
    }
}

#[boundary(pure, cold)]
pub fn fail(cx: Cx<'_>, message: &'static str) -> Thrown {
    cx.fault(message)
}
