//! What Lox keeps in each context, which is mainly its globals.

use std::time::Instant;

use porcini::{
    Arguments, Capture, Cx, Function, Gc, HeapType, IntoValue, Map, Native, Prototype, Result,
    Runtime, Signature, Symbol, Trace, Tree, Value, Values,
};

use crate::LOX;
use crate::class::INITIALIZER;

/// The cell of a global variable. It is of the kind that closures share, which compiled code takes
/// for a constant until it has been assigned a few times.
pub type Global<'gc> = Gc<'gc, Capture<'gc>>;

#[derive(HeapType, Trace)]
pub struct State<'gc> {
    /// A [`Global`] under each name that has been defined.
    globals: Gc<'gc, Map<'gc>>,
    /// What a class without an `init` runs instead.
    pub default_initializer: Gc<'gc, Function<'gc>>,
    #[trace(skip)]
    started: Instant,
}

/// Makes the state, and the native functions.
pub fn set_up(cx: Cx<'_>) {
    let (globals, default_initializer) = (Map::new(cx), default_initializer(cx));
    let state = Gc::tenured(cx, State { globals, default_initializer, started: Instant::now() });
    cx.set_state(state);
    let clock = Prototype::native(cx, &LOX, "clock", 0, Native::Leaf(clock));
    state.define(cx, Symbol::new(cx, "clock"), Function::new(cx, clock, &[]).into_value());
}

impl<'gc> State<'gc> {
    pub fn of(cx: Cx<'gc>) -> Gc<'gc, Self> {
        cx.state().expect("Porcini sets a language up before it compiles any of it")
    }

    /// A global that has been defined. Its name never comes to mean another cell.
    pub fn global(&self, cx: Cx<'gc>, name: Symbol<'gc>) -> Option<Global<'gc>> {
        self.globals.get(cx, name.into_value()).cast()
    }

    /// Defines a global, or assigns it if it exists.
    pub fn define(&self, cx: Cx<'gc>, name: Symbol<'gc>, value: Value<'gc>) {
        match self.global(cx, name) {
            Some(global) => global.assign(cx, value),
            None => {
                self.globals.insert(cx, name.into_value(), Capture::new(cx, value).into_value());
            }
        }
    }
}

/// `clock()`: the seconds since Lox started.
fn clock<'gc>(cx: Cx<'gc>, _: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    Ok(Values::one(Value::float(State::of(cx).started.elapsed().as_secs_f64())))
}

/// `init() {}`. It is a tree rather than a native function so that the compiler can inline it.
fn default_initializer(cx: Cx<'_>) -> Gc<'_, Function<'_>> {
    let mut tree = Tree::new(cx, &LOX, "");
    tree.begin_function();
    let this = tree.variable();
    let result = tree.load(this);
    let body = tree.return_values(&[result], None);
    let signature = Signature { name: INITIALIZER.into(), ..Signature::default() };
    let function = tree.end_function(signature, &[this], body);
    Function::new(cx, tree.finish(function, &[]).expect("it is within every limit"), &[])
}
