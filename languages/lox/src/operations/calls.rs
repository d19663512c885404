//! Calls. Lox can call functions, bound methods and classes, while Porcini calls, and inlines, only
//! functions. So every function takes `this` first, which all but methods ignore, and:
//!
//! ```text
//! callee(a, b)        is   Target(callee, 2)(Receiver(callee, nil), a, b)
//! object.name(a, b)   is   Target(callee, 2)(Receiver(callee, object), a, b)
//!                          where callee = FindCallee(object, name)
//! ```
//!
//! When the callee is a constant, both operations fold away, the check of arity included.

use porcini::{
    Cx, Function, Gc, IntoValue, Object, Result, Runtime, Shape, Value, operation, staged,
};

use crate::class::{BoundMethod, Class, Instance, Method};
use crate::errors::not_callable;

/// The function that a call with `count` arguments runs.
#[operation]
impl Target {
    #[specialization(guard = arity(function) == count)]
    fn function<'gc>(
        function: Gc<'gc, Function<'gc>>,
        #[constant] count: i64,
    ) -> Gc<'gc, Function<'gc>> {
        function
    }

    /// An initializer returns `this`, so its result is that of the whole call.
    #[specialization(guard = arity(class.initializer) == count)]
    fn class<'gc>(class: Gc<'gc, Class<'gc>>, #[constant] count: i64) -> Method<'gc> {
        class.initializer
    }

    #[specialization(guard = arity(bound.method) == count)]
    fn bound<'gc>(bound: Gc<'gc, BoundMethod<'gc>>, #[constant] count: i64) -> Method<'gc> {
        bound.method
    }

    /// A native function takes any arguments. Whatever else gets here is a mistake.
    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, callee: Value<'gc>, #[constant] count: i64) -> Result<Value<'gc>> {
        let function = (callee.cast::<Gc<Function>>())
            .or_else(|| Some(callee.cast::<Gc<Class>>()?.initializer))
            .or_else(|| Some(callee.cast::<Gc<BoundMethod>>()?.method))
            .ok_or_else(|| not_callable(cx))?;
        if function.prototype().signature().builtin {
            return Ok(callee);
        }
        Err(cx.fault(format!("Expected {} arguments but got {count}.", arity(function))))
    }
}

/// What a call passes as `this`.
#[operation]
impl Receiver {
    #[specialization]
    fn function<'gc>(function: Gc<'gc, Function<'gc>>, object: Value<'gc>) -> Value<'gc> {
        object
    }

    /// With a constant shape, the instance is allocated in line: a bump of a pointer, and stores.
    #[specialization(guard = class == known)]
    fn class<'gc>(
        cx: Cx<'gc>,
        class: Gc<'gc, Class<'gc>>,
        object: Value<'gc>,
        #[cached(class)] known: Gc<'gc, Class<'gc>>,
        #[cached(class.shape())] shape: Gc<'gc, Shape<'gc>>,
    ) -> Instance<'gc> {
        Object::with_values(cx, shape, &[])
    }

    #[specialization]
    fn bound<'gc>(bound: Gc<'gc, BoundMethod<'gc>>, object: Value<'gc>) -> Instance<'gc> {
        bound.this
    }

    /// [`Target`] has refused what cannot be called, which leaves a site that meets many classes.
    #[fallback]
    #[boundary(pure)]
    fn any_class<'gc>(cx: Cx<'gc>, class: Gc<'gc, Class<'gc>>, object: Value<'gc>) -> Value<'gc> {
        Object::with_values(cx, class.shape(), &[]).into_value()
    }
}

/// How many parameters a function has, besides `this`.
#[staged]
fn arity<'gc>(function: Gc<'gc, Function<'gc>>) -> i64 {
    function.prototype().parameters() as i64 - 1
}
