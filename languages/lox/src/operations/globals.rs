//! Global variables. Local and captured ones need no operations: the tree has them built in.
//!
//! A site looks its name up once, and caches the cell. A cached value is a constant to the
//! compiler, and so are the contents of a cell that is not being assigned. That is how a global
//! function or class comes to be known, and inlined. Assigning it later discards that code.

use porcini::{Cx, IntoValue, Result, Runtime, Symbol, Value, boundary, operation};

use crate::display::Shown;
use crate::state::{Global, State};

/// `var name = value;` at the top level, and likewise `fun` and `class`.
#[operation(effect)]
impl DefineGlobal {
    #[specialization]
    #[boundary]
    fn any<'gc>(cx: Cx<'gc>, #[constant] name: Symbol<'gc>, value: Value<'gc>) {
        State::of(cx).define(cx, name, value);
    }
}

/// `name`
#[operation]
impl GetGlobal {
    /// One load, or nothing at all.
    #[specialization(limit = 1)]
    fn defined<'gc>(
        cx: Cx<'gc>,
        #[constant] name: Symbol<'gc>,
        #[cached(State::of(cx).global(cx, name)?)] global: Global<'gc>,
    ) -> Value<'gc> {
        global.get(cx)
    }

    #[fallback]
    fn other<'gc>(cx: Cx<'gc>, #[constant] name: Symbol<'gc>) -> Result<Value<'gc>> {
        Ok(look_up(cx, name)?.get(cx))
    }
}

/// `name = value`
#[operation]
impl SetGlobal {
    /// A store. The guard spares compiled code the case where other code must be discarded.
    #[specialization(guard = !global.is_watched(), limit = 1)]
    fn variable<'gc>(
        cx: Cx<'gc>,
        #[constant] name: Symbol<'gc>,
        value: Value<'gc>,
        #[cached(State::of(cx).global(cx, name)?)] global: Global<'gc>,
    ) -> Value<'gc> {
        global.assign(cx, value);
        value
    }

    #[fallback]
    fn other<'gc>(
        cx: Cx<'gc>,
        #[constant] name: Symbol<'gc>,
        value: Value<'gc>,
    ) -> Result<Value<'gc>> {
        look_up(cx, name)?.assign(cx, value);
        Ok(value)
    }
}

#[boundary(pure, cold)]
fn look_up<'gc>(cx: Cx<'gc>, name: Symbol<'gc>) -> Result<Global<'gc>> {
    let undefined = || cx.fault(format!("Undefined variable '{}'.", Shown(cx, name.into_value())));
    State::of(cx).global(cx, name).ok_or_else(undefined)
}
