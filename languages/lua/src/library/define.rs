//! How the library's functions are made and put in its tables.
//!
//! A function is named as error messages and tracebacks show it, such as `math.floor`. Its key is
//! what follows the dot.

use porcini::{
    Arguments, Cx, Expr, FromValue, Function, Gc, IntoValue, Named, Native, Object, Operation,
    Prototype, Signature, Symbol, Tag, Tree, Value, Variable,
};

use super::convert::ToValue;
use super::intrinsics::{Nest, Nesting, Unnest};
use super::sandbox::Refusals;
use crate::table::{self, Table};
use crate::{LUA, State};

/// A leaf function, from one that takes [`Args`](super::arguments::Args).
macro_rules! leaf {
    ($function:expr) => {
        porcini::Native::Leaf(|cx, arguments| {
            $crate::library::arguments::Args::new(cx, arguments.values).pass_to($function)
        })
    };
}

/// A scoped function, from one that takes an [`Invocation`](super::arguments::Invocation).
macro_rules! scoped {
    ($function:expr) => {
        porcini::Native::Scoped(|scope, arguments| {
            $function(&mut $crate::library::arguments::Invocation { scope, arguments })
        })
    };
}

pub(crate) use {leaf, scoped};

/// A table whose fields Rust code reads and writes by name.
#[derive(Clone, Copy)]
pub struct Module<'gc> {
    pub cx: Cx<'gc>,
    pub table: Table<'gc>,
}

impl<'gc> Module<'gc> {
    pub fn new(cx: Cx<'gc>) -> Self {
        Self { cx, table: Object::new(cx, 0) }
    }

    pub fn globals(cx: Cx<'gc>) -> Self {
        Self { cx, table: State::of(cx).globals }
    }

    pub fn registry(cx: Cx<'gc>) -> Self {
        Self { cx, table: State::of(cx).registry }
    }

    pub fn get(self, key: &str) -> Value<'gc> {
        table::get_name(self.cx, self.table, Symbol::new(self.cx, key))
    }

    pub fn set(self, key: &str, value: impl ToValue<'gc>) {
        table::set_name(self.cx, self.table, Symbol::new(self.cx, key), value.to_value(self.cx));
    }

    /// The table under a key, which is made if there is none.
    pub fn inner(self, key: &str) -> Self {
        self.get(key).cast().map(|table| Self { table, ..self }).unwrap_or_else(|| {
            let inner = Self::new(self.cx);
            self.set(key, inner.table);
            inner
        })
    }
}

/// The fields of one of the library's tables, which gets them all at once.
pub struct Draft<'gc> {
    pub cx: Cx<'gc>,
    /// It is empty until [`Draft::finish`].
    pub table: Table<'gc>,
    fields: Vec<Named<'gc>>,
    /// The name by which the sandbox knows it.
    name: &'static str,
    refusals: Refusals<'gc>,
}

impl<'gc> Draft<'gc> {
    pub fn new(cx: Cx<'gc>) -> Self {
        Self::of(Module::new(cx))
    }

    pub fn of(Module { cx, table }: Module<'gc>) -> Self {
        Self { cx, table, fields: Vec::with_capacity(40), name: "", refusals: Refusals::default() }
    }

    /// Makes it refuse those functions of a module that the context has no permission for.
    pub fn guarded(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Adds a field under a new key.
    pub fn set(&mut self, key: &str, value: impl ToValue<'gc>) {
        let (key, value) = (Symbol::new(self.cx, key), value.to_value(self.cx));
        match value.tag() {
            Tag::FUNCTION => self.permitted(key, || value),
            _ => self.fields.push((key, value)),
        }
    }

    fn permitted(&mut self, key: Symbol<'gc>, function: impl FnOnce() -> Value<'gc>) {
        let value = self.refusals.of(self.cx, self.name, key).unwrap_or_else(function);
        self.fields.push((key, value));
    }

    /// Adds a function under its own name.
    pub fn add(&mut self, function: Gc<'gc, Function<'gc>>) {
        let key = key_of(self.cx, &function.prototype().signature().name);
        self.permitted(key, || function.into_value());
    }

    pub fn natives(&mut self, functions: &[(&str, Native)]) {
        let cx = self.cx;
        for &(name, body) in functions {
            self.permitted(key_of(cx, name), || native(cx, name, body, &[]).into_value());
        }
    }

    /// Adds a function that returns one operation on its `N` parameters.
    pub fn intrinsic<O: Operation, const N: usize>(&mut self, name: &str, arity: Arity) {
        self.add(bytecode(self.cx, name, arity, move |_, tree, parameters: [Expr; N]| {
            let results = tree.operation::<O>(&parameters);
            match arity {
                Arity::Single => tree.return_values(&[results], None),
                Arity::Fixed | Arity::Variadic => tree.return_values(&[], Some(results)),
            }
        }));
    }

    /// Fills the table. Compiled code takes its fields for constants.
    pub fn finish(self) -> Table<'gc> {
        self.table.watch_with(self.cx, &self.fields);
        self.table
    }
}

fn key_of<'gc>(cx: Cx<'gc>, name: &str) -> Symbol<'gc> {
    let start = name.bytes().position(|byte| byte == b'.').map_or(0, |dot| dot + 1);
    Symbol::new(cx, &name.as_bytes()[start..])
}

/// How many values a bytecode function takes and gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Arity {
    /// It ignores extra arguments, and has exactly one result.
    Single,
    /// It ignores extra arguments.
    Fixed,
    /// Its last parameter is the list of the remaining arguments.
    Variadic,
}

impl Arity {
    pub fn signature(self, name: &str) -> Signature {
        Signature { variadic: self == Self::Variadic, ..Signature::new(name, 0) }
    }
}

pub fn native<'gc>(
    cx: Cx<'gc>,
    name: &str,
    body: Native,
    captured: &[Value<'gc>],
) -> Gc<'gc, Function<'gc>> {
    Function::new(cx, Prototype::native(cx, &LUA, name, captured.len(), body), captured)
}

/// A function whose body is built, at its first call, from the values of its parameters. One whose
/// argument is missing holds no value at all, which must not reach the guest.
pub fn bytecode<'gc, const N: usize>(
    cx: Cx<'gc>,
    name: &str,
    arity: Arity,
    body: impl for<'a> Fn(Cx<'a>, &mut Tree<'a>, [Expr; N]) -> Expr + 'static,
) -> Gc<'gc, Function<'gc>> {
    let prototype =
        Prototype::deferred(cx, &LUA, arity.signature(name), move |cx, tree, [], own| {
            body(cx, tree, own)
        });
    Function::new(cx, prototype, &[])
}

/// A new variable with a value: the variable, the statement that declares it, and its use.
pub fn local(tree: &mut Tree<'_>, value: Expr) -> (Variable, Expr, Expr) {
    let variable = tree.variable();
    (variable, tree.declare(variable, value), tree.load(variable))
}

/// Runs one of the operations that check an argument.
pub fn checked<O: Operation>(tree: &mut Tree<'_>, argument: Expr, index: i64) -> Expr {
    let index = tree.constant(index);
    tree.operation::<O>(&[argument, index])
}

/// Returns true and a list of results, or false and the error that ends their evaluation.
pub fn return_protected<'gc>(
    cx: Cx<'gc>,
    tree: &mut Tree<'gc>,
    results: Expr,
    filter: Option<Variable>,
) -> Expr {
    let error = tree.variable();
    let (yes, no, caught) = (tree.constant(true), tree.constant(false), tree.load(error));
    let failure = tree.return_values(&[no, caught], None);
    return_nested(cx, tree, (&[yes], results), (error, failure), filter)
}

/// Returns some values and a list of results, which is evaluated one level of [`Nesting`] deeper.
/// An error that ends the evaluation goes to a variable, and `failure` runs.
pub fn return_nested<'gc>(
    cx: Cx<'gc>,
    tree: &mut Tree<'gc>,
    (leading, results): (&[Expr], Expr),
    (error, failure): (Variable, Expr),
    filter: Option<Variable>,
) -> Expr {
    let state = tree.constant(State::of(cx));
    let outer = tree.operation::<Nesting>(&[state]);
    let (_, declare_outer, outer) = local(tree, outer);
    let (_, declare_results, results) = local(tree, results);
    let leave = tree.operation::<Unnest>(&[outer, state]);
    let success = [
        tree.operation::<Nest>(&[outer, state]),
        declare_results,
        leave,
        tree.return_values(leading, Some(results)),
    ];
    let (success, failure) = (tree.block(&success), tree.block(&[leave, failure]));
    let attempt = tree.try_catch(success, error, failure, filter);
    tree.block(&[declare_outer, attempt])
}

/// A variable that the running leaf function captures, and that is known to be a `T`.
pub fn captured<'gc, T: FromValue<'gc>>(
    cx: Cx<'gc>,
    arguments: Arguments<'_, 'gc>,
    index: usize,
) -> T {
    let value = Function::capture(arguments.callee, index).get(cx);
    value.cast().expect("only the library sets what its functions capture")
}
