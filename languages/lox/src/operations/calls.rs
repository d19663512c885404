//! Calls. Lox can call functions, bound methods and classes, while Porcini calls, and inlines, only
//! functions. A method is a function that takes `this` first, so:
//!
//! ```text
//! callee(a)        is   if IsFunction(callee, 1) { callee(a) }
//!                       else { Target(callee, 1)(Receiver(callee), a) }
//! object.name(a)   is   if method = FindMethod(object, name, 1) { method(object, a) }
//!                       else { (object.name)(a) }
//! ```
//!
//! When the callee is a constant, these operations fold away, the check of arity included.

use porcini::{
    Cx, Dispatch, Function, Gc, Interop, IntoValue, Object, Result, Runtime, Shape, Thrown, Value,
    boundary, operation, staged,
};

use crate::LOX;
use crate::class::{BoundMethod, Class, Instance, Method};
use crate::interop::Foreign;

/// Whether a callee is a function, which must then take `count` arguments.
#[operation(predicate)]
impl IsFunction {
    #[specialization(guard = arity(function) == count || takes_anything(function))]
    fn function<'gc>(function: Gc<'gc, Function<'gc>>, #[constant] count: i64) -> bool {
        true
    }

    #[fallback]
    fn other<'gc>(cx: Cx<'gc>, callee: Value<'gc>, #[constant] count: i64) -> Result<bool> {
        if let Some(function) = callee.cast() {
            Err(wrong_arity(cx, function, count))
        } else {
            Ok(false)
        }
    }
}

/// The function that runs for any other callee. `count` is nil for a call from another language.
#[operation]
impl Target {
    /// An initializer returns `this`, so its result is that of the whole call.
    #[specialization]
    fn class<'gc>(
        cx: Cx<'gc>,
        class: Gc<'gc, Class<'gc>>,
        #[constant] count: Value<'gc>,
    ) -> Result<Method<'gc>> {
        with_arity(cx, class.initializer, count)
    }

    #[specialization]
    fn bound<'gc>(
        cx: Cx<'gc>,
        bound: Gc<'gc, BoundMethod<'gc>>,
        #[constant] count: Value<'gc>,
    ) -> Result<Method<'gc>> {
        with_arity(cx, bound.method, count)
    }

    #[fallback]
    fn other<'gc>(
        cx: Cx<'gc>,
        callee: Value<'gc>,
        #[constant] count: Value<'gc>,
        #[profile] interop: &Dispatch<'gc, Interop<'gc>>,
    ) -> Result<Method<'gc>> {
        match interop.of(cx, callee).call_handler() {
            Some(handler) => Ok(handler),
            None => Err(super::fail(cx, "Can only call functions and classes.")),
        }
    }
}

/// What such a call passes as `this`.
#[operation]
impl Receiver {
    /// With a constant shape, the instance is allocated in line: a bump of a pointer, and stores.
    #[specialization(guard = class == known)]
    fn class<'gc>(
        cx: Cx<'gc>,
        class: Gc<'gc, Class<'gc>>,
        #[cached(class)] known: Gc<'gc, Class<'gc>>,
        #[cached(class.shape())] shape: Gc<'gc, Shape<'gc>>,
    ) -> Instance<'gc> {
        Object::with_values(cx, shape, &[])
    }

    #[specialization]
    fn bound<'gc>(bound: Gc<'gc, BoundMethod<'gc>>) -> Instance<'gc> {
        bound.this
    }

    #[specialization]
    fn foreign<'gc>(callee: Foreign<'gc>) -> Value<'gc> {
        callee.0
    }

    /// [`Target`] has refused what cannot be called, which leaves a site that meets many classes.
    #[fallback]
    #[boundary(pure)]
    fn any_class<'gc>(cx: Cx<'gc>, class: Gc<'gc, Class<'gc>>) -> Value<'gc> {
        Object::with_values(cx, class.shape(), &[]).into_value()
    }
}

/// How many parameters a function has, besides `this`.
#[staged]
pub fn arity<'gc>(function: Gc<'gc, Function<'gc>>) -> i64 {
    function.prototype().parameters() as i64 - function.prototype().is_method() as i64
}

/// A method, if it takes `count` arguments or that is nil.
#[staged]
pub fn with_arity<'gc>(cx: Cx<'gc>, method: Method<'gc>, count: Value<'gc>) -> Result<Method<'gc>> {
    match count.cast::<i64>() {
        Some(count) if count != arity(method) => Err(wrong_arity(cx, method, count)),
        _ => Ok(method),
    }
}

/// Native functions, and those of other languages, check their own arguments.
#[boundary(fold)]
fn takes_anything<'gc>(function: Gc<'gc, Function<'gc>>) -> bool {
    function.prototype().signature().builtin || function.prototype().language() != &LOX
}

#[boundary(pure, cold)]
fn wrong_arity<'gc>(cx: Cx<'gc>, function: Gc<'gc, Function<'gc>>, count: i64) -> Thrown {
    cx.fault(format!("Expected {} arguments but got {count}.", arity(function)))
}
