//! Lox among other languages: what its values answer, and how it tells theirs from its own.

use porcini::{
    Cx, Entry, FromValue, Gc, Interop, IntoValue, Outcome, Result, Staged, Str, Symbol, Tag, Value,
    export, staged,
};

use crate::class::{BoundMethod, Class, Instance, Method, field, method_of_shape, set_field};
use crate::display::Shown;
use crate::operations::Bind;
use crate::state::State;

/// An object whose class is one of Lox's.
#[derive(Clone, Copy, Staged)]
struct Own<'gc>(Instance<'gc>);

#[staged]
impl<'gc> FromValue<'gc> for Own<'gc> {
    fn from_value(value: Value<'gc>) -> Option<Self> {
        let object = value.cast::<Instance<'gc>>()?;
        Class::of(object.shape()).is_some().then_some(Own(object))
    }
}

/// A class or a bound method.
#[derive(Clone, Copy, Staged)]
struct Callable<'gc>(Value<'gc>);

#[staged]
impl<'gc> FromValue<'gc> for Callable<'gc> {
    fn from_value(value: Value<'gc>) -> Option<Self> {
        let is_class = value.cast::<Gc<'gc, Class<'gc>>>().is_some();
        (is_class || value.cast::<Gc<'gc, BoundMethod<'gc>>>().is_some()).then_some(Callable(value))
    }
}

/// An object of another language.
#[derive(Clone, Copy, Staged)]
pub struct Foreign<'gc>(pub Value<'gc>);

#[staged]
impl<'gc> FromValue<'gc> for Foreign<'gc> {
    fn from_value(value: Value<'gc>) -> Option<Self> {
        let is_own = value.cast::<Own<'gc>>().is_some() || value.cast::<Callable<'gc>>().is_some();
        (matches!(value.tag(), Tag::OBJECT | Tag::CUSTOM) && !is_own).then_some(Foreign(value))
    }
}

/// A site that sends these has checked the instance's shape, so the lookups fold.
#[export(Interop)]
impl InstanceInterop {
    #[boundary(pure)]
    fn type_name<'gc>(cx: Cx<'gc>, this: Own<'gc>) -> Gc<'gc, Str> {
        Str::new(cx, Shown(cx, this.0.into_value()).to_string())
    }

    fn display<'gc>(cx: Cx<'gc>, this: Own<'gc>) -> Result<Outcome<'gc>> {
        Ok(Outcome::Value(Self::type_name(cx, this).into_value()))
    }

    fn read_member<'gc>(
        cx: Cx<'gc>,
        this: Own<'gc>,
        name: Symbol<'gc>,
    ) -> Result<Option<Outcome<'gc>>> {
        Ok(if let Some(value) = field(cx, this.0, name) {
            Some(Outcome::Value(value))
        } else if let Some(method) = Self::method(cx, this, name) {
            Some(Outcome::Value(Bind::bind(cx, method, this.0)))
        } else {
            None
        })
    }

    fn write_member<'gc>(
        cx: Cx<'gc>,
        this: Own<'gc>,
        name: Symbol<'gc>,
        value: Value<'gc>,
    ) -> Result<Outcome<'gc>> {
        set_field(cx, this.0, name, value);
        Ok(Outcome::Value(value))
    }

    fn method<'gc>(cx: Cx<'gc>, this: Own<'gc>, name: Symbol<'gc>) -> Option<Method<'gc>> {
        if field(cx, this.0, name).is_some() {
            None
        } else {
            method_of_shape(cx, this.0.shape(), name)
        }
    }

    #[boundary(pure)]
    fn iterate<'gc>(cx: Cx<'gc>, this: Own<'gc>, position: i64) -> Result<Option<Entry<'gc>>> {
        let (index, shape) = (position as usize, this.0.shape());
        let name =
            shape.name(index).or_else(|| this.0.map()?.entry_at(index - shape.len())?.0.cast());
        Ok(name.and_then(|name| {
            Some(Entry {
                key: name.into_value(),
                value: field(cx, this.0, name)?,
                next: position + 1,
            })
        }))
    }
}

#[export(Interop)]
impl CallableInterop {
    #[boundary(pure)]
    fn type_name<'gc>(cx: Cx<'gc>, this: Callable<'gc>) -> Gc<'gc, Str> {
        Str::new(cx, if this.0.cast::<Gc<Class>>().is_some() { "Lox class" } else { "Lox method" })
    }

    #[boundary(pure)]
    fn display<'gc>(cx: Cx<'gc>, this: Callable<'gc>) -> Result<Outcome<'gc>> {
        Ok(Outcome::Value(Str::new(cx, Shown(cx, this.0).to_string()).into_value()))
    }

    #[boundary(pure)]
    fn call_handler<'gc>(cx: Cx<'gc>, this: Callable<'gc>) -> Option<Method<'gc>> {
        Some(State::of(cx).call_handler)
    }

    fn constructor<'gc>(cx: Cx<'gc>, this: Callable<'gc>) -> Option<Method<'gc>> {
        if this.0.cast::<Gc<'gc, Class<'gc>>>().is_some() {
            Self::call_handler(cx, this)
        } else {
            None
        }
    }
}
