//! What Lox keeps in each context, which is mainly its globals.

use std::time::Instant;

use porcini::{
    Arguments, Capture, Cx, Expr, Function, Gc, HeapType, IntoValue, Map, Native, Object,
    Prototype, Result, Runtime, Signature, Symbol, Trace, Tree, Value, Values, polyglot,
};

use crate::LOX;
use crate::class::{Class, Declaration, INITIALIZER, Method, set_field};
use crate::interop::{CallableInterop, InstanceInterop};
use crate::operations::{Receiver, Target};

/// The cell of a global variable. It is of the kind that closures share, which compiled code takes
/// for a constant until it has been assigned a few times.
pub type Global<'gc> = Gc<'gc, Capture<'gc>>;

#[derive(HeapType, Trace)]
pub struct State<'gc> {
    /// A [`Global`] under each name that has been defined.
    globals: Gc<'gc, Map<'gc>>,
    /// What a class without an `init` runs instead.
    pub default_initializer: Method<'gc>,
    /// What another language runs to call a class or a bound method.
    pub call_handler: Method<'gc>,
    #[trace(skip)]
    started: Instant,
}

/// Makes the state, and the native functions.
pub fn set_up(cx: Cx<'_>) {
    let state = State {
        globals: Map::new(cx),
        default_initializer: method(cx, INITIALIZER, false, |tree, this, _| {
            tree.return_values(&[this], None)
        }),
        call_handler: method(cx, "call", true, |tree, callee, arguments| {
            let any_count = tree.nil();
            let target = tree.operation::<Target>(&[callee, any_count]);
            let receiver = tree.operation::<Receiver>(&[callee]);
            let call = tree.call_for_all(target, &[receiver], arguments);
            tree.tail_call(call)
        }),
        started: Instant::now(),
    };
    let state = Gc::tenured(cx, state);
    cx.set_state(state);
    InstanceInterop::register(cx);
    CallableInterop::register(cx);

    let native = |name, body| {
        Function::new(cx, Prototype::native(cx, &LOX, name, 0, body), &[]).into_value()
    };
    state.define(cx, Symbol::new(cx, "clock"), native("clock", Native::Leaf(clock)));
    #[cfg(feature = "nfi")]
    state.define(
        cx,
        Symbol::new(cx, "nfi"),
        native("nfi", Native::Leaf(|cx, _| porcini::nfi::module(cx).map(Values::one))),
    );
    let declaration =
        Declaration { name: "Polyglot".into(), field_count: polyglot::FUNCTIONS.len() };
    let module =
        Object::with_values(cx, Class::new(cx, &declaration, None, [].into_iter()).shape(), &[]);
    for (name, body) in polyglot::FUNCTIONS {
        set_field(cx, module, Symbol::new(cx, name), native(name, body));
    }
    state.define(cx, Symbol::new(cx, "polyglot"), module.into_value());
}

impl<'gc> State<'gc> {
    pub fn of(cx: Cx<'gc>) -> Gc<'gc, Self> {
        cx.state().expect("Porcini sets a language up before it compiles any of it")
    }

    /// Each global with its value.
    pub fn variables(&self, cx: Cx<'gc>) -> Vec<porcini::Named<'gc>> {
        let entries = (0..).map_while(|position| self.globals.entry_at(position));
        entries
            .filter_map(|(name, cell)| Some((name.cast()?, cell.cast::<Global>()?.get(cx))))
            .collect()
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

/// A method whose body is built from `this` and, if it is variadic, the other arguments. Unlike a
/// native function, it can be inlined.
fn method<'gc>(
    cx: Cx<'gc>,
    name: &str,
    variadic: bool,
    body: impl FnOnce(&mut Tree<'gc>, Expr, Option<Expr>) -> Expr,
) -> Method<'gc> {
    let mut tree = Tree::new(cx, &LOX, "");
    tree.begin_function();
    let parameters: Vec<_> = (0..=variadic.into()).map(|_: u8| tree.variable()).collect();
    let (this, rest) = (tree.load(parameters[0]), parameters.get(1).map(|&rest| tree.load(rest)));
    let body = body(&mut tree, this, rest);
    let signature =
        Signature { name: name.into(), variadic, is_method: true, ..Signature::default() };
    let function = tree.end_function(signature, &parameters, body);
    Function::new(cx, tree.finish(function, &[]).expect("it is within every limit"), &[])
}
