//! Lua among other languages.
//!
//! All foreign values share one metatable, whose metamethods send interop messages, so the whole
//! library works on them. Indexing and `#` also have specializations that cache those messages.

mod exports;
mod metatable;

pub use exports::LuaInterop;
pub use metatable::DisplayForeign;
use porcini::{
    Coroutine, Cx, FromValue, Gc, Interop, Result, Staged, Tag, Value, staged, unsupported,
};

use crate::library::define::Draft;
use crate::state::{State, Userdata};
use crate::table::Table;

/// Whether a value belongs to another language, or to the host.
#[staged]
pub fn is_foreign<'gc>(value: Value<'gc>) -> bool {
    match value.cast::<Table<'gc>>() {
        Some(object) => !object.shape().class().is_nil(),
        None => {
            value.tag() == Tag::CUSTOM
                && value.cast::<Gc<'gc, Userdata<'gc>>>().is_none()
                && value.cast::<Gc<'gc, Coroutine<'gc>>>().is_none()
        }
    }
}

/// A value that [`is_foreign`].
#[derive(Clone, Copy, Staged)]
pub struct Foreign<'gc>(pub Value<'gc>);

#[staged]
impl<'gc> FromValue<'gc> for Foreign<'gc> {
    fn from_value(value: Value<'gc>) -> Option<Self> {
        is_foreign(value).then_some(Foreign(value))
    }
}

/// The metatable of every foreign value.
#[cold]
pub fn foreign_metatable(cx: Cx<'_>) -> Table<'_> {
    let state = State::of(cx);
    let metatable = state.foreign_metatable.get().unwrap_or_else(|| metatable::open(cx));
    state.set(cx, &state.foreign_metatable, Some(metatable));
    metatable
}

/// `#value`
#[staged]
pub fn foreign_length<'gc>(cx: Cx<'gc>, value: Value<'gc>, interop: Interop<'gc>) -> Result<i64> {
    if let Some(length) = interop.array_length() {
        Ok(length as i64)
    } else if let Some(length) = interop.buffer_length() {
        Ok(length as i64)
    } else {
        Err(unsupported(cx, value, "array_length"))
    }
}

/// The `polyglot` module.
pub fn module(cx: Cx<'_>) -> Table<'_> {
    let mut module = Draft::new(cx);
    for (name, body) in porcini::polyglot::FUNCTIONS {
        module.natives(&[(&format!("polyglot.{name}"), body)]);
    }
    module.finish()
}
