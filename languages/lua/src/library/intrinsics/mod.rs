//! The operations that the library's bytecode functions consist of.
//!
//! An operand that is a parameter holds no value at all if its argument is missing. Conversions and
//! errors are left to each fallback, which then applies the rule of a specialization.

mod base;
mod coroutine;
mod math;
mod nesting;
mod patterns;
mod string;
mod table;

pub use base::*;
pub use coroutine::*;
pub use math::*;
pub use nesting::*;
pub use patterns::*;
pub use string::*;
pub use table::*;

use porcini::{Cx, Function, Gc, Result, Runtime, Str, Tag, Thrown, Value, operation, staged};

use super::arguments::Argument;

#[staged]
fn is_missing<'gc>(argument: Value<'gc>) -> bool {
    argument.tag() == Tag::NO_VALUES
}

#[staged]
fn is_absent<'gc>(argument: Value<'gc>) -> bool {
    is_missing(argument) || argument.is_nil()
}

/// Whether an argument is missing.
#[operation(predicate)]
impl IsMissing {
    #[specialization]
    fn any<'gc>(argument: Value<'gc>) -> bool {
        is_missing(argument)
    }
}

/// Whether an argument is missing or nil.
#[operation(predicate)]
impl IsAbsent {
    #[specialization]
    fn any<'gc>(argument: Value<'gc>) -> bool {
        is_absent(argument)
    }
}

/// An argument that must not be missing.
#[operation]
impl PresentArgument {
    #[specialization(guard = !is_missing(value))]
    fn present<'gc>(value: Value<'gc>, #[constant] index: i64) -> Value<'gc> {
        value
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>, #[constant] index: i64) -> Result<Value<'gc>> {
        Argument::new(cx, index as usize, value).present()
    }
}

/// An argument, converted to an integer.
#[operation]
impl IntegerArgument {
    #[specialization]
    fn integer(value: i64, #[constant] index: i64) -> i64 {
        value
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>, #[constant] index: i64) -> Result<i64> {
        Argument::new(cx, index as usize, value).integer()
    }
}

/// An argument that must be a function.
#[operation]
impl FunctionArgument {
    #[specialization]
    fn function<'gc>(
        value: Gc<'gc, Function<'gc>>,
        #[constant] index: i64,
    ) -> Gc<'gc, Function<'gc>> {
        value
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>, #[constant] index: i64) -> Result<Value<'gc>> {
        Argument::new(cx, index as usize, value).function()
    }
}

/// Throws a value. A string gets the position of the library function's caller.
#[operation(effect)]
impl RaiseInCaller {
    #[specialization]
    #[boundary(pure, cold)]
    pub fn any<'gc>(cx: Cx<'gc>, error: Value<'gc>) -> Thrown {
        match error.cast::<Gc<Str>>() {
            Some(message) => cx.fault(message.bytes()),
            None => cx.throw(error),
        }
    }
}
