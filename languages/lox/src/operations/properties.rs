//! Fields and methods, through inline caches.
//!
//! A `#[cached]` parameter is computed when a site meets a new shape, and kept, up to `limit`
//! times; a `?` in it means "this rung does not apply". In compiled code each entry is one
//! comparison of the shape with a constant, and the compiler drops any that it has made already.

use porcini::{
    Cx, Dispatch, Gc, Interop, IntoValue, Outcome, Result, Runtime, Shape, Slot, Symbol,
    Transition, Value, WritableSlot, operation,
};

use super::{Bind, arity, find_method, undefined_property, with_arity};
use crate::class::{Class, Instance, Method, field, own_shape, set_field, unhidden_method};
use crate::interop::Foreign;

/// `instance.name`
#[operation]
impl GetProperty {
    /// A load at a fixed offset.
    #[specialization(guard = slot.fits(instance), limit = 6)]
    fn field<'gc>(
        instance: Instance<'gc>,
        #[constant] name: Symbol<'gc>,
        #[cached(own_shape(instance)?.slot(name)?)] slot: Slot<'gc>,
    ) -> Value<'gc> {
        instance.load(slot)
    }

    #[specialization(guard = instance.shape() == shape, limit = 6)]
    fn method<'gc>(
        cx: Cx<'gc>,
        instance: Instance<'gc>,
        #[constant] name: Symbol<'gc>,
        #[cached(instance.shape())] shape: Gc<'gc, Shape<'gc>>,
        #[cached(unhidden_method(cx, shape, name)?)] method: Method<'gc>,
    ) -> Value<'gc> {
        Bind::bind(cx, method, instance)
    }

    /// A `Dispatch` is a cache too: compiled code inlines the answer of each type that it has met.
    #[specialization]
    fn foreign<'gc>(
        cx: Cx<'gc>,
        object: Foreign<'gc>,
        #[constant] name: Symbol<'gc>,
        #[profile] interop: &Dispatch<'gc, Interop<'gc>>,
    ) -> Result<Outcome<'gc>> {
        match interop.of(cx, object.0).read_member(name)? {
            Some(member) => Ok(member),
            None => Err(undefined_property(cx, name)),
        }
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(
        cx: Cx<'gc>,
        object: Value<'gc>,
        #[constant] name: Symbol<'gc>,
    ) -> Result<Value<'gc>> {
        let (instance, class) = Class::and_instance(object)
            .ok_or_else(|| cx.fault("Only instances have properties."))?;
        match field(cx, instance, name) {
            Some(value) => Ok(value),
            None => Ok(Bind::bind(cx, find_method(cx, class, name)?, instance)),
        }
    }
}

/// The method that `instance.name(...)` calls with `count` arguments, or nil if that is a field.
#[operation]
impl FindMethod {
    /// The method is a constant, so the call can be inlined.
    #[specialization(guard = instance.shape() == shape && arity(method) == count, limit = 6)]
    fn method<'gc>(
        cx: Cx<'gc>,
        instance: Instance<'gc>,
        #[constant] name: Symbol<'gc>,
        #[constant] count: i64,
        #[cached(instance.shape())] shape: Gc<'gc, Shape<'gc>>,
        #[cached(unhidden_method(cx, shape, name)?)] method: Method<'gc>,
    ) -> Method<'gc> {
        method
    }

    #[specialization(guard = slot.fits(instance), limit = 6)]
    fn field<'gc>(
        instance: Instance<'gc>,
        #[constant] name: Symbol<'gc>,
        #[constant] count: i64,
        #[cached(own_shape(instance)?.slot(name)?)] slot: Slot<'gc>,
    ) -> Value<'gc> {
        Value::NIL
    }

    #[specialization]
    fn foreign<'gc>(
        cx: Cx<'gc>,
        object: Foreign<'gc>,
        #[constant] name: Symbol<'gc>,
        #[constant] count: i64,
        #[profile] interop: &Dispatch<'gc, Interop<'gc>>,
    ) -> Value<'gc> {
        if let Some(method) = interop.of(cx, object.0).method(name) {
            method.into_value()
        } else {
            Value::NIL
        }
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(
        cx: Cx<'gc>,
        object: Value<'gc>,
        #[constant] name: Symbol<'gc>,
        #[constant] count: i64,
    ) -> Result<Value<'gc>> {
        let (instance, class) =
            Class::and_instance(object).ok_or_else(|| cx.fault("Only instances have methods."))?;
        if field(cx, instance, name).is_some() {
            return Ok(Value::NIL);
        }
        Ok(with_arity(cx, find_method(cx, class, name)?, Value::int(count))?.into_value())
    }
}

/// `instance.name = value`
#[operation(then = Assigned)]
impl SetProperty {
    /// A store at a fixed offset.
    #[specialization(guard = slot.slot().fits(instance), limit = 6)]
    fn existing<'gc>(
        cx: Cx<'gc>,
        instance: Instance<'gc>,
        value: Value<'gc>,
        #[constant] name: Symbol<'gc>,
        #[cached(own_shape(instance)?.writable_slot(name)?)] slot: WritableSlot<'gc>,
    ) -> Value<'gc> {
        instance.store(cx, slot, value);
        value
    }

    /// Two stores: the value, and the next shape. So in an `init`, each assignment proves the
    /// guard of the one after it.
    #[specialization(guard = transition.fits(instance), limit = 6)]
    fn added<'gc>(
        cx: Cx<'gc>,
        instance: Instance<'gc>,
        value: Value<'gc>,
        #[constant] name: Symbol<'gc>,
        #[cached(own_shape(instance)?.transition(cx, name)?)] transition: Transition<'gc>,
    ) -> Value<'gc> {
        instance.add(cx, transition, value);
        value
    }

    #[specialization]
    fn foreign<'gc>(
        cx: Cx<'gc>,
        object: Foreign<'gc>,
        value: Value<'gc>,
        #[constant] name: Symbol<'gc>,
        #[profile] interop: &Dispatch<'gc, Interop<'gc>>,
    ) -> Result<Outcome<'gc>> {
        Ok(match interop.of(cx, object.0).write_member(name, value)? {
            Outcome::Value(_) => Outcome::Value(value),
            other => other,
        })
    }

    #[fallback]
    #[boundary]
    fn other<'gc>(
        cx: Cx<'gc>,
        object: Value<'gc>,
        value: Value<'gc>,
        #[constant] name: Symbol<'gc>,
    ) -> Result<Value<'gc>> {
        let instance = object.cast().ok_or_else(|| cx.fault("Only instances have fields."))?;
        set_field(cx, instance, name, value);
        Ok(value)
    }
}

/// What follows a [`SetProperty`] that has ended in a call to another language's setter.
#[operation]
impl Assigned {
    #[specialization]
    fn value<'gc>(ignored: Value<'gc>, object: Value<'gc>, value: Value<'gc>) -> Value<'gc> {
        value
    }
}
