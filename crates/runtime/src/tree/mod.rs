//! The tree that a language's front end builds, and from which the runtime makes bytecode.
//!
//! Everything is an expression; one that is there for its effect has the value nil. Nodes take the
//! line that was last set.

mod branches;
mod calls;
mod deferred;
mod emitter;
mod generate;
mod notes;

use std::rc::Rc;

use porcini_heap::{Cx, Gc, IntoValue, Symbol, Value, Values};

pub(crate) use deferred::Recipe;

use crate::operation::built_in::{NewValues, NthValue, PrependValues, Throw};
use crate::prototype::Source;
use crate::{Language, Operation, OperationInfo, Prototype};

/// An expression in a [`Tree`].
#[derive(Clone, Copy, Debug)]
pub struct Expr(u32);

/// A local variable. Inner functions may use it too, and then share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(u32);

/// A place in a block, for jumps from inside that block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Label(u32);

/// How a function is named and called.
#[derive(Clone, Debug, Default, porcini_macros::Staged)]
pub struct Signature {
    /// For stack traces and compiler traces. Make it from a `&str` with `into`.
    pub name: smol_str::SmolStr,
    /// Where it starts.
    pub line: u32,
    /// Whether its last parameter takes the remaining arguments, as [`Values`].
    pub variadic: bool,
    /// Whether it is part of the language's library. A tail call to it then keeps the caller's
    /// frame, and a missing argument is [`Values::NONE`] rather than nil.
    pub builtin: bool,
    /// Whether its first parameter is for the object that it is a method of.
    pub is_method: bool,
    /// What the front end knows it by within its [origin](Tree::set_origin).
    pub key: u32,
}

impl Signature {
    /// That of an ordinary function of the guest's, with a fixed number of parameters.
    pub fn new(name: &str, line: u32) -> Self {
        Self { name: name.into(), line, ..Self::default() }
    }

    /// How many of all its parameters take one argument each.
    fn named_among(&self, parameters: usize) -> usize {
        let named = parameters.checked_sub(self.variadic.into());
        named.expect("a variadic function has a parameter for the rest")
    }
}

/// A program that is too large for the bytecode.
#[derive(Debug)]
pub struct BuildError {
    /// The limit that it passes.
    pub message: &'static str,
    /// Where.
    pub line: u32,
}

/// A run of a tree's `children`.
#[derive(Clone, Copy)]
struct List {
    start: u32,
    count: u32,
}

#[derive(Clone, Copy)]
enum Kind<'gc> {
    Constant(Value<'gc>),
    Load(Variable),
    Store(Variable, Expr),
    Declare(Variable, Expr),
    /// Gives a variable one more name.
    Alias(Variable, Symbol<'gc>),
    Block(List),
    If(Expr, Expr, Expr),
    Not(Expr),
    /// Gives the left operand if its truth is the flag, and else the right one.
    ShortCircuit(bool, Expr, Expr),
    Place(Label),
    Goto(Label),
    Advance(&'static OperationInfo, List, Label),
    Operation(&'static OperationInfo, List),
    Call {
        parts: List,
        spreads: bool,
        keeps_all: bool,
    },
    Closure(u32),
    Return {
        values: Expr,
        is_single: bool,
        is_tail_call: bool,
    },
    Catch {
        body: Expr,
        error: Variable,
        handler: Expr,
        filter: Option<Variable>,
    },
    Finally {
        body: Expr,
        error: Variable,
        finalizer: Expr,
    },
}

struct Node<'gc> {
    kind: Kind<'gc>,
    line: u32,
    /// One more than its index among the tree's names, or zero.
    name: u32,
    /// One more than the index of its latest tag, or zero.
    tag: u32,
    /// Whether the source does not show it.
    is_hidden: bool,
    /// Whether evaluating it may assign a variable.
    assigns: bool,
}

struct VariableInfo<'gc> {
    name: Option<Symbol<'gc>>,
    /// How many functions enclose its declaration.
    depth: usize,
    is_captured: bool,
}

struct FunctionInfo {
    signature: Signature,
    parameters: Vec<Variable>,
    body: Expr,
    last_line: u32,
    /// Its first captured variables.
    captured: Vec<Variable>,
}

/// A program under construction.
///
/// Building checks what only a faulty front end gets wrong, and panics: a wrong number of operands,
/// an operation that the language lacks, a variable or a label used out of its scope.
pub struct Tree<'gc> {
    cx: Cx<'gc>,
    language: &'static Language,
    source: Rc<Source>,
    nodes: Vec<Node<'gc>>,
    children: Vec<Expr>,
    names: Vec<(&'static str, Symbol<'gc>)>,
    variables: Vec<VariableInfo<'gc>>,
    tags: Vec<notes::NodeTag>,
    functions: Vec<FunctionInfo>,
    label_count: u32,
    depth: usize,
    line: u32,
}

impl<'gc> Tree<'gc> {
    /// An empty tree, for code from the file or chunk with this name.
    pub fn new(cx: Cx<'gc>, language: &'static Language, source: &str) -> Self {
        Self {
            cx,
            language,
            source: Rc::new(Source { name: source.into(), ..Source::default() }),
            nodes: Vec::new(),
            children: Vec::new(),
            names: Vec::new(),
            variables: Vec::new(),
            tags: Vec::new(),
            functions: Vec::new(),
            label_count: 0,
            depth: 0,
            line: 0,
        }
    }

    /// An empty tree whose code keeps its source, so that reports can show the line of an error.
    pub fn for_source(cx: Cx<'gc>, language: &'static Language, source: &crate::Source) -> Self {
        let mut tree = Self::new(cx, language, source.name());
        Rc::make_mut(&mut tree.source).text = Some(source.clone());
        tree
    }

    /// Keeps with the code whatever the language wants to know later about where it came from.
    pub fn set_origin(&mut self, origin: impl std::any::Any) {
        Rc::make_mut(&mut self.source).origin = Some(Rc::new(origin));
    }

    /// Sets the line of the nodes that are made next.
    pub fn at(&mut self, line: u32) -> &mut Self {
        self.line = line;
        self
    }

    fn node(&self, expression: Expr) -> &Node<'gc> {
        &self.nodes[expression.0 as usize]
    }

    fn items(&self, list: List) -> &[Expr] {
        &self.children[list.start as usize..][..list.count as usize]
    }

    fn list(&mut self, items: &[Expr]) -> List {
        self.children.extend(items);
        List { start: (self.children.len() - items.len()) as u32, count: items.len() as u32 }
    }

    fn add(&mut self, kind: Kind<'gc>) -> Expr {
        let any = |items: &[Expr]| items.iter().any(|&item| self.node(item).assigns);
        let assigns = match kind {
            Kind::Constant(_)
            | Kind::Load(_)
            | Kind::Closure(_)
            | Kind::Alias(..)
            | Kind::Place(_)
            | Kind::Goto(_) => false,
            Kind::Store(..) | Kind::Advance(..) | Kind::Catch { .. } | Kind::Finally { .. } => true,
            Kind::Declare(_, value) | Kind::Not(value) | Kind::Return { values: value, .. } => {
                any(&[value])
            }
            Kind::If(condition, then, otherwise) => any(&[condition, then, otherwise]),
            Kind::ShortCircuit(_, left, right) => any(&[left, right]),
            Kind::Block(list) | Kind::Operation(_, list) | Kind::Call { parts: list, .. } => {
                any(self.items(list))
            }
        };
        self.nodes.push(Node { kind, line: self.line, name: 0, tag: 0, is_hidden: false, assigns });
        Expr(self.nodes.len() as u32 - 1)
    }

    /// A constant.
    pub fn constant(&mut self, value: impl IntoValue<'gc>) -> Expr {
        self.add(Kind::Constant(value.into_value()))
    }

    /// Nil, which also serves as the statement that does nothing.
    pub fn nil(&mut self) -> Expr {
        self.constant(Value::NIL)
    }

    /// A new variable of the function that is being built.
    pub fn variable(&mut self) -> Variable {
        self.variables.push(VariableInfo { name: None, depth: self.depth, is_captured: false });
        Variable(self.variables.len() as u32 - 1)
    }

    fn mention(&mut self, variable: Variable) -> Variable {
        let info = &mut self.variables[variable.0 as usize];
        info.is_captured |= info.depth != self.depth;
        variable
    }

    /// Brings a variable into being, until the end of the block that this is a statement of. Each
    /// time that it runs, closures get a fresh variable.
    pub fn declare(&mut self, variable: Variable, value: Expr) -> Expr {
        self.add(Kind::Declare(variable, value))
    }

    /// The value of a variable.
    pub fn load(&mut self, variable: Variable) -> Expr {
        let kind = Kind::Load(self.mention(variable));
        self.add(kind)
    }

    /// Assigns a variable.
    pub fn store(&mut self, variable: Variable, value: Expr) -> Expr {
        let kind = Kind::Store(self.mention(variable), value);
        self.add(kind)
    }

    /// The statement that spends a step of work, if that is limited.
    fn spend(&mut self) -> Option<Expr> {
        let meter = crate::machine::Vm::of(self.cx).enforcer.meter.get()?;
        let meter = self.constant(crate::error::rebrand(meter.into_value()));
        Some(self.operation::<crate::limits::Spend>(&[meter]))
    }

    /// Evaluates statements in order, and has the value of the last.
    pub fn block(&mut self, statements: &[Expr]) -> Expr {
        let statements = match self.spend() {
            // Every loop passes a label.
            Some(step) => {
                let is_label = |statement| matches!(self.node(statement).kind, Kind::Place(_));
                let metered =
                    statements.iter().flat_map(|&it| [Some(it), is_label(it).then_some(step)]);
                self.list(&metered.flatten().collect::<Vec<_>>())
            }
            None => self.list(statements),
        };
        self.add(Kind::Block(statements))
    }

    /// Evaluates one of two expressions. The language's `truth` tests a condition that is not a
    /// predicate.
    pub fn if_else(&mut self, condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        self.add(Kind::If(condition, then, otherwise))
    }

    /// Evaluates an expression if a condition holds.
    pub fn if_then(&mut self, condition: Expr, then: Expr) -> Expr {
        let nothing = self.nil();
        self.if_else(condition, then, nothing)
    }

    /// Whether a condition does not hold.
    pub fn not(&mut self, condition: Expr) -> Expr {
        self.add(Kind::Not(condition))
    }

    /// The left value if it is not true, and else the right one.
    pub fn and(&mut self, left: Expr, right: Expr) -> Expr {
        self.add(Kind::ShortCircuit(false, left, right))
    }

    /// The left value if it is true, and else the right one.
    pub fn or(&mut self, left: Expr, right: Expr) -> Expr {
        self.add(Kind::ShortCircuit(true, left, right))
    }

    /// A new label.
    pub fn label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    /// The statement that a label stands for. Variables that a jump to it passes over are nil.
    pub fn place(&mut self, label: Label) -> Expr {
        self.add(Kind::Place(label))
    }

    /// Jumps to a label of an enclosing block, through any finalizers on the way.
    pub fn goto(&mut self, label: Label) -> Expr {
        self.add(Kind::Goto(label))
    }

    /// Jumps to a label unless a condition holds.
    pub fn unless_goto(&mut self, condition: Expr, label: Label) -> Expr {
        let (fails, jump) = (self.not(condition), self.goto(label));
        self.if_then(fails, jump)
    }

    /// Repeats a body while a condition holds. A jump to `exit` breaks out.
    pub fn while_loop(&mut self, condition: Expr, body: Expr, exit: Label) -> Expr {
        let top = self.label();
        let statements = [
            self.place(top),
            self.unless_goto(condition, exit),
            body,
            self.goto(top),
            self.place(exit),
        ];
        self.block(&statements)
    }

    /// The end of a counted loop, in one instruction. It runs an `advance` operation on the counter
    /// and the other operands. If that gives a value, the counter takes it and control goes back to
    /// the label. No closure may capture the counter.
    pub fn advance<O: Operation>(
        &mut self,
        counter: Variable,
        others: &[Expr],
        top: Label,
    ) -> Expr {
        let operands = [&[self.load(counter)], others].concat();
        let operands = self.list(&operands);
        self.add(Kind::Advance(O::info(), operands, top))
    }

    /// Runs an operation. The operands are evaluated in order.
    pub fn operation<O: Operation>(&mut self, operands: &[Expr]) -> Expr {
        let operands = self.list(operands);
        self.add(Kind::Operation(O::info(), operands))
    }

    /// Calls a function, and has its first result. `rest` is a list of further arguments.
    pub fn call(&mut self, callee: Expr, arguments: &[Expr], rest: Option<Expr>) -> Expr {
        self.add_call(callee, arguments, rest, false)
    }

    /// As [`Tree::call`], and has the list of all its results.
    pub fn call_for_all(&mut self, callee: Expr, arguments: &[Expr], rest: Option<Expr>) -> Expr {
        self.add_call(callee, arguments, rest, true)
    }

    fn add_call(
        &mut self,
        callee: Expr,
        arguments: &[Expr],
        rest: Option<Expr>,
        keeps_all: bool,
    ) -> Expr {
        let start = self.children.len() as u32;
        self.children.extend([callee].iter().chain(arguments).chain(&rest));
        let parts = List { start, count: self.children.len() as u32 - start };
        self.add(Kind::Call { parts, spreads: rest.is_some(), keeps_all })
    }

    /// A list of values, which may end with another list.
    pub fn values(&mut self, leading: &[Expr], rest: Option<Expr>) -> Expr {
        match (leading, rest) {
            ([], None) => self.constant(Values::NONE),
            (&[only], None) | (&[], Some(only)) => only,
            (_, None) => self.operation::<NewValues>(leading),
            (_, Some(rest)) => self.operation::<PrependValues>(&[leading, &[rest]].concat()),
        }
    }

    /// One value of a list, counted from zero, or nil.
    pub fn nth(&mut self, values: Expr, index: usize) -> Expr {
        let index = self.constant(index as i64);
        self.operation::<NthValue>(&[values, index])
    }

    /// Returns some values, which may end with a list.
    pub fn return_values(&mut self, leading: &[Expr], rest: Option<Expr>) -> Expr {
        let values = self.values(leading, rest);
        self.add(Kind::Return {
            values,
            is_single: leading.len() == 1 && rest.is_none(),
            is_tail_call: false,
        })
    }

    /// Returns the results of a [`Tree::call_for_all`], which takes the place of the current frame
    /// unless a handler is waiting in it.
    pub fn tail_call(&mut self, call: Expr) -> Expr {
        self.add(Kind::Return { values: call, is_single: false, is_tail_call: true })
    }

    /// Throws a value.
    pub fn throw(&mut self, value: Expr) -> Expr {
        self.operation::<Throw>(&[value])
    }

    /// Runs a body, and if that throws, declares `error` and runs a handler.
    ///
    /// `filter` holds a function that gets the error where it is thrown, and gives the error that
    /// the handler sees. No closure may capture it.
    pub fn try_catch(
        &mut self,
        body: Expr,
        error: Variable,
        handler: Expr,
        filter: Option<Variable>,
    ) -> Expr {
        self.add(Kind::Catch { body, error, handler, filter })
    }

    /// Runs a body, and then a finalizer however the body ends. The finalizer sees in `error` what
    /// is being thrown, or nil.
    pub fn try_finally(&mut self, body: Expr, error: Variable, finalizer: Expr) -> Expr {
        self.add(Kind::Finally { body, error, finalizer })
    }

    /// Starts an inner function. Its variables and its body are made before [`Tree::end_function`].
    pub fn begin_function(&mut self) {
        self.depth += 1;
    }

    /// Ends the innermost function, and gives the expression that makes a closure of it. A body
    /// that does not return gives no values, on the line that was last set.
    pub fn end_function(
        &mut self,
        signature: Signature,
        parameters: &[Variable],
        body: Expr,
    ) -> Expr {
        let body = self.spend().map_or(body, |step| self.block(&[step, body]));
        self.depth -= 1;
        self.functions.push(FunctionInfo {
            signature,
            parameters: parameters.into(),
            body,
            last_line: self.line,
            captured: Vec::new(),
        });
        self.add(Kind::Closure(self.functions.len() as u32 - 1))
    }

    /// Generates the code of a function from [`Tree::end_function`]. `captured` are the variables
    /// from outside it that it may use, in the order in which [`Function::new`](crate::Function::new)
    /// takes their values.
    pub fn finish(
        &self,
        function: Expr,
        captured: &[Variable],
    ) -> Result<Gc<'gc, Prototype<'gc>>, BuildError> {
        let Kind::Closure(index) = self.node(function).kind else {
            panic!("only a function can be finished")
        };
        let (prototype, used) =
            generate::function(&mut generate::Shared::new(self), index, captured.into(), 0)?;
        assert!(used.len() == captured.len(), "a variable is used outside its scope");
        crate::machine::Vm::of(self.cx).instruments.announce(self.cx, prototype);
        Ok(prototype)
    }
}
