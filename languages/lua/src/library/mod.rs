//! The standard library.

use porcini::{Cx, Function, Gc, IntoValue, Native, Prototype, Symbol, Values};

use crate::{LUA, State, table};

/// Makes Lua's state and globals in a context.
pub fn open(cx: Cx<'_>) -> Gc<'_, State<'_>> {
    let state = State::install(cx);
    let print = Native::Leaf(|_, arguments| {
        println!("{:?}", arguments.values);
        Ok(Values::NONE)
    });
    let print = Function::new(cx, Prototype::native(cx, &LUA, "print", 0, print), &[]);
    table::set_name(cx, state.globals, Symbol::new(cx, "print"), print.into_value());
    state
}
