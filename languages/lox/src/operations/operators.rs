//! Arithmetic, comparison, truth and `print`.
//!
//! The types of a specialization's parameters are its guards. Where the compiler already knows
//! them, as it does for the result of other arithmetic, no test is left.

use porcini::{Cx, Gc, Result, Runtime, Str, Thrown, Value, boundary, operation};

use crate::display::Shown;

/// `a + b`
#[operation]
impl Add {
    /// One machine instruction, at a site that has seen only numbers.
    #[specialization]
    fn numbers(a: f64, b: f64) -> f64 {
        a + b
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

/// `a - b`
#[operation]
impl Subtract {
    #[specialization]
    fn numbers(a: f64, b: f64) -> f64 {
        a - b
    }

    #[fallback]
    fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Thrown {
        fail(cx, NOT_NUMBERS)
    }
}

/// `a * b`
#[operation]
impl Multiply {
    #[specialization]
    fn numbers(a: f64, b: f64) -> f64 {
        a * b
    }

    #[fallback]
    fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Thrown {
        fail(cx, NOT_NUMBERS)
    }
}

/// `a / b`
#[operation]
impl Divide {
    #[specialization]
    fn numbers(a: f64, b: f64) -> f64 {
        a / b
    }

    #[fallback]
    fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Thrown {
        fail(cx, NOT_NUMBERS)
    }
}

/// `-a`
#[operation]
impl Negate {
    #[specialization]
    fn number(a: f64) -> f64 {
        -a
    }

    #[fallback]
    fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>) -> Thrown {
        fail(cx, "Operand must be a number.")
    }
}

/// `a < b`. As the condition of an `if` or a loop, a predicate branches and makes no boolean.
#[operation(predicate)]
impl Less {
    #[specialization]
    fn numbers(a: f64, b: f64) -> bool {
        a < b
    }

    #[fallback]
    fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Thrown {
        fail(cx, NOT_NUMBERS)
    }
}

/// `a > b`
#[operation(predicate)]
impl Greater {
    #[specialization]
    fn numbers(a: f64, b: f64) -> bool {
        a > b
    }

    #[fallback]
    fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Thrown {
        fail(cx, NOT_NUMBERS)
    }
}

/// `a == b`
#[operation(predicate)]
impl Equal {
    #[specialization]
    fn numbers(a: f64, b: f64) -> bool {
        a == b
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

/// `print value;`
#[operation(effect)]
impl Print {
    #[specialization]
    #[boundary]
    fn any<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Result<()> {
        cx.print_line(Shown(value))
    }
}

const NOT_NUMBERS: &str = "Operands must be numbers.";

#[boundary(pure, cold)]
fn fail(cx: Cx<'_>, message: &'static str) -> Thrown {
    cx.fault(message)
}
