//! What Lox keeps in each context: the globals, and the output that is not yet written.

use std::cell::RefCell;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::time::Instant;

use porcini::{
    Arguments, Capture, Cx, Function, Gc, HeapType, IntoValue, Map, Native, Prototype, Result,
    Runtime, Signature, Symbol, Trace, Tree, Value, Values,
};

use crate::LOX;
use crate::class::INITIALIZER;
use crate::display::Shown;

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
    output: RefCell<BufWriter<Stdout>>,
    /// Whether someone is watching the output, and wants each line at once.
    is_interactive: bool,
    #[trace(skip)]
    started: Instant,
}

impl<'gc> State<'gc> {
    /// The context's state, which is made on first use.
    pub fn of(cx: Cx<'gc>) -> Gc<'gc, Self> {
        cx.state().unwrap_or_else(|| Self::install(cx))
    }

    fn install(cx: Cx<'gc>) -> Gc<'gc, Self> {
        let state = Self {
            globals: Map::new(cx),
            default_initializer: default_initializer(cx),
            output: RefCell::new(BufWriter::new(io::stdout())),
            is_interactive: io::stdout().is_terminal(),
            started: Instant::now(),
        };
        let state = Gc::tenured(cx, state);
        cx.set_state(state);
        let clock = Prototype::native(cx, &LOX, "clock", 0, Native::Leaf(clock));
        state.define(cx, Symbol::new(cx, "clock"), Function::new(cx, clock, &[]).into_value());
        state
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

    pub fn print(&self, value: Value<'gc>) -> io::Result<()> {
        writeln!(self.output.borrow_mut(), "{}", Shown(value))?;
        if self.is_interactive { self.flush() } else { Ok(()) }
    }

    pub fn flush(&self) -> io::Result<()> {
        self.output.borrow_mut().flush()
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
