//! How the library's functions are made and put in its tables.
//!
//! A function is named as error messages and tracebacks show it, such as `math.floor`. Its key is
//! what follows the dot.

use porcini::{
    Arguments, Cx, Expr, FromValue, Function, Gc, Native, Object, Operation, Prototype, Signature,
    Symbol, Tree, Value, Variable,
};

use super::convert::ToValue;
use super::intrinsics::{Nest, Nesting, Unnest};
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

    /// Stores a function under its own name.
    pub fn add(self, function: Gc<'gc, Function<'gc>>) {
        let name = &*function.prototype().as_ref().signature().name;
        self.set(name.rsplit_once('.').map_or(name, |(_, key)| key), function);
    }

    pub fn natives(self, functions: &[(&str, Native)]) {
        functions.iter().for_each(|&(name, body)| self.add(native(self.cx, name, body, &[])));
    }

    /// Adds a function that returns one operation on its `N` parameters.
    pub fn intrinsic<O: Operation, const N: usize>(self, name: &str, arity: Arity) {
        self.add(bytecode(self.cx, name, arity, |tree, parameters: [Expr; N]| {
            let results = tree.operation::<O>(&parameters);
            match arity {
                Arity::Single => tree.return_values(&[results], None),
                Arity::Fixed | Arity::Variadic => tree.return_values(&[], Some(results)),
            }
        }));
    }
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

pub fn native<'gc>(
    cx: Cx<'gc>,
    name: &str,
    body: Native,
    captured: &[Value<'gc>],
) -> Gc<'gc, Function<'gc>> {
    Function::new(cx, Prototype::native(cx, &LUA, name, captured.len(), body), captured)
}

/// A function whose body is built from the values of its parameters. One whose argument is missing
/// holds no value at all, which must not reach the guest.
pub fn bytecode<'gc, const N: usize>(
    cx: Cx<'gc>,
    name: &str,
    arity: Arity,
    body: impl FnOnce(&mut Tree<'gc>, [Expr; N]) -> Expr,
) -> Gc<'gc, Function<'gc>> {
    let prototype = closure(cx, name, arity, |tree, [], parameters| body(tree, parameters));
    Function::new(cx, prototype, &[])
}

/// As [`bytecode`], for functions that each capture `C` variables.
pub fn closure<'gc, const C: usize, const N: usize>(
    cx: Cx<'gc>,
    name: &str,
    arity: Arity,
    body: impl FnOnce(&mut Tree<'gc>, [Expr; C], [Expr; N]) -> Expr,
) -> Gc<'gc, Prototype<'gc>> {
    let mut tree = Tree::new(cx, &LUA, "[C]");
    let captured = [(); C].map(|()| tree.variable());
    tree.begin_function();
    let parameters = [(); N].map(|()| tree.variable());
    let (outer, own) = (captured.map(|it| tree.load(it)), parameters.map(|it| tree.load(it)));
    let body = body(&mut tree, outer, own);
    let variadic = arity == Arity::Variadic;
    let signature =
        Signature { name: name.into(), variadic, builtin: true, ..Signature::default() };
    let function = tree.end_function(signature, &parameters, body);
    tree.finish(function, &captured).expect("the library's functions are small")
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
