//! Turns a parsed chunk into a tree of operations.

mod constructor;
mod data;
mod expression;
mod loops;
mod statement;

use porcini::{
    Cx, Expr, Gc, Label, Limit, Prototype, Runtime, Signature, SourceTag, Symbol, Tree, Variable,
    running,
};

use crate::LUA;
use crate::origin::Origin;
use crate::syntax::ast::{self, Chunk, Form, FunctionId, LabelId, LocalId, StrId};
use crate::syntax::{chunk_id, parse_in};

/// Compiling takes a few times this much memory for each byte of dense source.
const WORKING_BYTES: usize = 32;
/// No limit on memory refuses this much source.
const SMALL_SOURCE: usize = 128 << 10;

/// Compiles source text to a prototype that captures one variable, `_ENV`. The name is the chunk's,
/// such as `@file.lua`. An error is the message for `load` to give.
pub fn compile<'gc>(
    cx: Cx<'gc>,
    source: &[u8],
    name: &[u8],
) -> Result<Gc<'gc, Prototype<'gc>>, Vec<u8>> {
    compile_as(cx, Origin::new(name, source), false)
}

/// As [`compile`], to a prototype that captures the upvalues of the source's setting. With
/// `builtin`, its functions count as part of the library.
pub(crate) fn compile_as(
    cx: Cx<'_>,
    origin: Origin,
    builtin: bool,
) -> Result<Gc<'_, Prototype<'_>>, Vec<u8>> {
    let short_name = chunk_id(&origin.name);
    let located = |line: u32, message: &[u8]| {
        [&short_name, format!(":{line}: ").as_bytes(), message].concat()
    };
    if running::may_hold(origin.text.len().saturating_sub(SMALL_SOURCE) * WORKING_BYTES).is_err() {
        cx.interrupter().abort(Limit::Memory);
    }
    let chunk = parse_in(&origin.text, &origin.setting);
    let chunk = chunk.map_err(|error| located(error.line, &error.message))?;
    let mut lowering = Lowering {
        cx,
        chunk: &chunk,
        tree: Tree::new(cx, &LUA, &String::from_utf8_lossy(&short_name)),
        builtin,
        data: None,
        is_stripped: origin.is_stripped,
        symbols: vec![None; chunk.string_count()],
        variables: vec![None; chunk.local_count()],
        labels: vec![None; chunk.label_count()],
        function: FunctionState { id: chunk.main, varargs: None, loop_exit: None },
    };
    let name = if origin.setting.form == Form::Block { "main chunk" } else { "" };
    cx.charge(origin.text.len());
    origin
        .name
        .strip_prefix(b"@")
        .inspect(|file| lowering.tree.set_path(crate::library::io::path(file).as_ref()));
    lowering.tree.set_origin(origin);
    let upvalues: Vec<Variable> =
        chunk.upvalues(chunk.main).map(|local| lowering.variable(local)).collect();
    let main = lowering.function(chunk.main, name.into());
    lowering.finish_data();
    let tree = lowering.tree;
    drop(chunk);
    tree.finish(main, &upvalues).map_err(|error| located(error.line, error.message.as_bytes()))
}

struct Lowering<'a, 'gc> {
    cx: Cx<'gc>,
    chunk: &'a Chunk,
    tree: Tree<'gc>,
    builtin: bool,
    is_stripped: bool,
    data: Option<data::Data<'gc>>,
    symbols: Vec<Option<Symbol<'gc>>>,
    variables: Vec<Option<Variable>>,
    labels: Vec<Option<Label>>,
    function: FunctionState,
}

struct FunctionState {
    id: FunctionId,
    varargs: Option<Variable>,
    /// Where `break` leads.
    loop_exit: Option<Label>,
}

impl<'gc> Lowering<'_, 'gc> {
    fn symbol(&mut self, id: StrId) -> Symbol<'gc> {
        *self.symbols[id.index()].get_or_insert_with(|| Symbol::new(self.cx, &self.chunk[id]))
    }

    fn string(&mut self, id: StrId) -> Expr {
        let symbol = self.symbol(id);
        self.tree.constant(symbol)
    }

    fn named(&mut self, expression: Expr, kind: &'static str, name: StrId) -> Expr {
        let name = self.symbol(name);
        self.tree.named(expression, kind, name)
    }

    /// A local is first met in the function that declares it.
    fn variable(&mut self, id: LocalId) -> Variable {
        self.variables[id.index()].unwrap_or_else(|| {
            let (variable, name) = (self.tree.variable(), self.symbol(self.chunk[id].name));
            *self.variables[id.index()].insert(self.tree.name_variable(variable, name))
        })
    }

    /// Marks a node as a statement that starts on a line, for tools.
    fn starts_statement(&mut self, node: Expr, line: u32) -> Expr {
        self.tree.at(line).tag(node, &SourceTag::Statement)
    }

    fn label(&mut self, id: LabelId) -> Label {
        *self.labels[id.index()].get_or_insert_with(|| self.tree.label())
    }

    /// Adds a statement that keeps a value in a new variable.
    fn hold(&mut self, value: Expr, statements: &mut Vec<Expr>) -> Variable {
        let variable = self.tree.variable();
        statements.push(self.tree.declare(variable, value));
        variable
    }

    fn function(&mut self, id: FunctionId, name: Box<str>) -> Expr {
        let ast::Function { parameters, is_vararg, body, first_line, last_line, .. } =
            self.chunk[id];
        self.tree.begin_function();
        let mut variables: Vec<Variable> =
            self.chunk[parameters].iter().map(|&local| self.variable(local)).collect();
        let varargs = is_vararg.then(|| self.tree.variable());
        variables.extend(varargs);
        let outer =
            std::mem::replace(&mut self.function, FunctionState { id, varargs, loop_exit: None });
        let body = self.block(body);
        self.function = outer;
        let first =
            self.chunk[parameters].first().map(|&local| &self.chunk[self.chunk[local].name]);
        let signature = Signature {
            name: name.into(),
            is_method: first == Some(b"self"),
            line: first_line,
            variadic: is_vararg,
            builtin: self.builtin,
            key: id.index() as u32,
        };
        let function = self.tree.at(last_line).end_function(signature, &variables, body);
        let upvalues = self.chunk.upvalues(id).map(|local| self.variable(local)).collect();
        self.tree.order_captures(function, upvalues);
        function
    }

    fn text(&self, id: StrId) -> Box<str> {
        String::from_utf8_lossy(&self.chunk[id]).into()
    }
}
