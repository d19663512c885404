//! Fields and methods, through inline caches.
//!
//! A `#[cached]` parameter is computed when a site meets a new shape, and kept, up to `limit`
//! times; a `?` in it means "this rung does not apply". In compiled code each entry is one
//! comparison of the shape with a constant, and the compiler drops any that it has made already.

use porcini::{
    Cx, Gc, IntoValue, Result, Runtime, Shape, Slot, Symbol, Transition, Value, WritableSlot,
    operation,
};

use super::{Bind, find_method};
use crate::class::{Class, Instance, Method, field, method_of_shape, set_field};

/// `instance.name`
#[operation]
impl GetProperty {
    /// A load at a fixed offset.
    #[specialization(guard = slot.fits(instance), limit = 6)]
    fn field<'gc>(
        instance: Instance<'gc>,
        #[constant] name: Symbol<'gc>,
        #[cached(instance.shape().slot(name)?)] slot: Slot<'gc>,
    ) -> Value<'gc> {
        instance.load(slot)
    }

    #[specialization(guard = instance.shape() == shape, limit = 6)]
    fn method<'gc>(
        cx: Cx<'gc>,
        instance: Instance<'gc>,
        #[constant] name: Symbol<'gc>,
        #[cached(instance.shape())] shape: Gc<'gc, Shape<'gc>>,
        #[cached(method_of_shape(cx, instance, name)?)] method: Method<'gc>,
    ) -> Value<'gc> {
        Bind::bind(cx, method, instance)
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(
        cx: Cx<'gc>,
        object: Value<'gc>,
        #[constant] name: Symbol<'gc>,
    ) -> Result<Value<'gc>> {
        let instance = object.cast().ok_or_else(|| cx.fault("Only instances have properties."))?;
        match field(cx, instance, name) {
            Some(value) => Ok(value),
            None => Ok(Bind::bind(cx, find_method(cx, Class::of(instance), name)?, instance)),
        }
    }
}

/// The `instance.name` of `instance.name(...)`. It leaves a method unbound, since the call passes
/// the instance itself.
#[operation]
impl FindCallee {
    /// The method is a constant, so the call can be inlined.
    #[specialization(guard = instance.shape() == shape, limit = 6)]
    fn method<'gc>(
        cx: Cx<'gc>,
        instance: Instance<'gc>,
        #[constant] name: Symbol<'gc>,
        #[cached(instance.shape())] shape: Gc<'gc, Shape<'gc>>,
        #[cached(method_of_shape(cx, instance, name)?)] method: Method<'gc>,
    ) -> Method<'gc> {
        method
    }

    #[specialization(guard = slot.fits(instance), limit = 6)]
    fn field<'gc>(
        instance: Instance<'gc>,
        #[constant] name: Symbol<'gc>,
        #[cached(instance.shape().slot(name)?)] slot: Slot<'gc>,
    ) -> Value<'gc> {
        instance.load(slot)
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(
        cx: Cx<'gc>,
        object: Value<'gc>,
        #[constant] name: Symbol<'gc>,
    ) -> Result<Value<'gc>> {
        let instance = object.cast().ok_or_else(|| cx.fault("Only instances have methods."))?;
        match field(cx, instance, name) {
            Some(value) => Ok(value),
            None => Ok(find_method(cx, Class::of(instance), name)?.into_value()),
        }
    }
}

/// `instance.name = value`
#[operation]
impl SetProperty {
    /// A store at a fixed offset.
    #[specialization(guard = slot.slot().fits(instance), limit = 6)]
    fn existing<'gc>(
        cx: Cx<'gc>,
        instance: Instance<'gc>,
        #[constant] name: Symbol<'gc>,
        value: Value<'gc>,
        #[cached(instance.shape().writable_slot(name)?)] slot: WritableSlot<'gc>,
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
        #[constant] name: Symbol<'gc>,
        value: Value<'gc>,
        #[cached(instance.shape().transition(cx, name)?)] transition: Transition<'gc>,
    ) -> Value<'gc> {
        instance.add(cx, transition, value);
        value
    }

    #[fallback]
    #[boundary]
    fn other<'gc>(
        cx: Cx<'gc>,
        object: Value<'gc>,
        #[constant] name: Symbol<'gc>,
        value: Value<'gc>,
    ) -> Result<Value<'gc>> {
        let instance = object.cast().ok_or_else(|| cx.fault("Only instances have fields."))?;
        set_field(cx, instance, name, value);
        Ok(value)
    }
}
