//! Lowers blocks, declarations, assignments and branches.

use porcini::{Expr, Symbol, Variable};

use super::Lowering;
use super::expression::Results;
use crate::operations::{CheckClosable, CloseHandler, IsTrue, SetField, SetIndex};
use crate::syntax::ast::{
    self, Attribute, Block, Branch, ExprId, LocalId, Stmt, StmtId, StrId, Target,
};

impl<'gc> Lowering<'_, 'gc> {
    pub(super) fn block(&mut self, block: Block) -> Expr {
        // Labels that end a block are outside the scope of its locals.
        let ids = &self.chunk[block];
        let labels =
            ids.iter().rev().take_while(|&&id| matches!(self.chunk[id], Stmt::Label(_))).count();
        let (scoped, labels) = ids.split_at(ids.len() - labels);
        let body = self.scope(scoped, &mut |_| None);
        if labels.is_empty() {
            return body;
        }
        let mut statements = vec![body];
        labels.iter().for_each(|&id| self.statement(id, &mut statements));
        self.tree.block(&statements)
    }

    /// Lowers statements into a block. `last` may add one that sees all their locals.
    pub(super) fn scope(
        &mut self,
        ids: &[StmtId],
        last: &mut dyn FnMut(&mut Self) -> Option<Expr>,
    ) -> Expr {
        let mut statements = Vec::new();
        for (index, &id) in ids.iter().enumerate() {
            self.statement(id, &mut statements);
            if let Stmt::Local { locals, .. } = self.chunk[id]
                && let Some(&local) = self.chunk[locals]
                    .iter()
                    .find(|&&local| self.chunk[local].attribute == Some(Attribute::Close))
            {
                let body = self.scope(&ids[index + 1..], last);
                let (variable, name) = (self.variable(local), self.symbol(self.chunk[local].name));
                statements.push(self.closing(variable, name, body, self.chunk.statement_line(id)));
                return self.tree.block(&statements);
            }
        }
        statements.extend(last(self));
        self.tree.block(&statements)
    }

    /// Runs a body, and closes a variable however that ends.
    pub(super) fn closing(
        &mut self,
        variable: Variable,
        name: Symbol<'gc>,
        body: Expr,
        line: u32,
    ) -> Expr {
        let tree = self.tree.at(line);
        let (value, name, error) = (tree.load(variable), tree.constant(name), tree.variable());
        let check = tree.operation::<CheckClosable>(&[value, name]);
        let (handler, thrown) = (tree.operation::<CloseHandler>(&[value]), tree.load(error));
        let handler = tree.named(handler, "metamethod", Symbol::new(self.cx, "close"));
        let close = tree.call(handler, &[value, thrown], None);
        let finalizer = tree.if_then(value, close);
        let finalizer = tree.implicit(finalizer);
        let guarded = tree.try_finally(body, error, finalizer);
        tree.block(&[check, guarded])
    }

    fn statement(&mut self, id: StmtId, out: &mut Vec<Expr>) {
        let first = out.len();
        self.bare_statement(id, out);
        // Those that only hold others are no stop of their own, and the rest mark their conditions.
        let is_marked = !matches!(
            self.chunk[id],
            Stmt::Do(_)
                | Stmt::Label(_)
                | Stmt::If { .. }
                | Stmt::While { .. }
                | Stmt::Repeat { .. }
        );
        if is_marked && out.len() > first {
            self.tree
                .at(self.chunk.statement_start(id))
                .tag_all(&out[first..], &porcini::SourceTag::Statement);
        }
    }

    fn bare_statement(&mut self, id: StmtId, out: &mut Vec<Expr>) {
        let (chunk, line) = (self.chunk, self.chunk.statement_line(id));
        self.tree.at(line);
        let statement = match chunk[id] {
            Stmt::Local { locals, values } => {
                return self.locals(&chunk[locals], &chunk[values], out);
            }
            Stmt::LocalFunction { local, function } => {
                let nil = self.tree.at(chunk[function].last_line).nil();
                let variable = self.variable(local);
                out.push(self.tree.declare(variable, nil));
                let closure = self.function(function, self.text(chunk[local].name));
                self.tree.store(variable, closure)
            }
            Stmt::Assign { targets, values } => {
                self.assignment(&chunk[targets], &chunk[values], line)
            }
            Stmt::Call(call) => self.value(call),
            Stmt::Do(block) => self.block(block),
            Stmt::If { branches, otherwise } => self.branches(&chunk[branches], otherwise),
            Stmt::While { condition, body } => self.while_loop(condition, body, line),
            Stmt::Repeat { body, condition } => self.repeat_loop(body, condition),
            Stmt::NumericFor { variable, start, limit, step, body } => {
                self.numeric_for(variable, (start, limit, step), body, line)
            }
            Stmt::GenericFor { variables, values, body, do_line } => {
                self.generic_for(&chunk[variables], &chunk[values], body, (line, do_line))
            }
            Stmt::Return(values) => match chunk[values] {
                [call] if chunk[call].is_multi_valued() && chunk[call] != ast::Expr::Vararg => {
                    self.expression(call, Results::Returned)
                }
                ref values => {
                    let (leading, rest) = self.values(values);
                    self.tree.at(line).return_values(&leading, rest)
                }
            },
            Stmt::Break => {
                self.tree.goto(self.function.loop_exit.expect("the parser checks `break`"))
            }
            Stmt::Goto(label) => {
                let label = self.label(label);
                self.tree.goto(label)
            }
            Stmt::Label(label) => {
                let label = self.label(label);
                self.tree.place(label)
            }
        };
        out.push(statement);
    }

    fn branches(&mut self, branches: &[Branch], otherwise: Block) -> Expr {
        if let [branch] = *branches {
            let (condition, then) = (self.condition(branch), self.branch_body(branch.body));
            let otherwise =
                if otherwise.is_empty() { self.tree.nil() } else { self.block(otherwise) };
            return self.tree.if_else(condition, then, otherwise);
        }
        // A long chain of `elseif` stays flat.
        let (done, mut statements) = (self.tree.label(), Vec::new());
        for branch in branches {
            let condition = self.condition(*branch);
            let then = [self.block(branch.body), self.tree.goto(done)];
            let then = self.tree.block(&then);
            statements.push(self.tree.if_then(condition, then));
        }
        statements.extend([self.block(otherwise), self.tree.place(done)]);
        self.tree.block(&statements)
    }

    /// A value that is no comparison is tested where its `then` is.
    fn condition(&mut self, Branch { condition, lines: (start, then), .. }: Branch) -> Expr {
        let value = self.value(condition);
        let test = match self.chunk[condition] {
            _ if start == then => value,
            ast::Expr::Binary { .. } | ast::Expr::Unary { .. } => value,
            _ => self.tree.at(then).operation::<IsTrue>(&[value]),
        };
        self.starts_statement(test, start)
    }

    /// A lone jump is left bare, so that the condition's own branch can make it.
    fn branch_body(&mut self, body: Block) -> Expr {
        match self.chunk[body] {
            [only] if matches!(self.chunk[only], Stmt::Break | Stmt::Goto(_)) => {
                let mut jump = Vec::new();
                self.statement(only, &mut jump);
                jump[0]
            }
            _ => self.block(body),
        }
    }

    /// A value that is about to be given a name, which a function takes for its own.
    pub(super) fn named_value(&mut self, id: ExprId, name: StrId) -> Expr {
        match self.chunk[id] {
            ast::Expr::Function(function) => self.function(function, self.text(name)),
            _ => self.value(id),
        }
    }

    fn locals(&mut self, locals: &[LocalId], values: &[ExprId], out: &mut Vec<Expr>) {
        let variables: Vec<Variable> = locals.iter().map(|&local| self.variable(local)).collect();
        if let (&[local], &[value]) = (locals, values) {
            let value = self.initial_value(local, value);
            return out.push(self.tree.declare(variables[0], value));
        }
        self.declare_all(&variables, values, out);
    }

    /// A table that a local starts as, directly or as in `setmetatable({}, class)`, is sized for
    /// the fields that the function goes on to assign.
    fn initial_value(&mut self, local: LocalId, id: ExprId) -> Expr {
        let chunk = self.chunk;
        let (later, line) = (&chunk[local].assigned_fields, chunk.expression_line(id));
        match chunk[id] {
            ast::Expr::Table(fields) => self.constructor(fields, line, later),
            ast::Expr::Call { callee, arguments }
                if let [first, others @ ..] = &chunk[arguments]
                    && let ast::Expr::Table(fields) = chunk[*first] =>
            {
                let (callee, table) = (
                    self.value(callee),
                    self.constructor(fields, chunk.expression_line(*first), later),
                );
                let (others, rest) = self.values(others);
                self.call(callee, &[&[table], &others[..]].concat(), rest, Results::First, line)
            }
            _ => self.named_value(id, chunk[local].name),
        }
    }

    /// Declares variables from a list of values that may be shorter or longer.
    pub(super) fn declare_all(
        &mut self,
        variables: &[Variable],
        values: &[ExprId],
        out: &mut Vec<Expr>,
    ) {
        let spreads = variables.len() > values.len()
            && values.last().is_some_and(|&last| self.chunk[last].is_multi_valued());
        let (fixed, rest) = values.split_at(values.len() - usize::from(spreads));
        for (index, &id) in fixed.iter().enumerate() {
            let value = self.value(id);
            out.push(
                variables.get(index).map_or(value, |&variable| self.tree.declare(variable, value)),
            );
        }
        let remaining = variables.get(fixed.len()..).unwrap_or_default();
        match rest {
            &[id] => {
                let all = self.expression(id, Results::All);
                self.unpack(remaining, all, out);
            }
            _ => {
                let nil = self.tree.nil();
                out.extend(remaining.iter().map(|&variable| self.tree.declare(variable, nil)));
            }
        }
    }

    /// The first variable holds the list while the others are taken from it, so nothing keeps the
    /// list alive afterwards.
    fn unpack(&mut self, variables: &[Variable], all: Expr, out: &mut Vec<Expr>) {
        out.push(self.tree.declare(variables[0], all));
        let all = self.tree.load(variables[0]);
        for (index, &variable) in variables.iter().enumerate().skip(1) {
            let value = self.tree.nth(all, index);
            out.push(self.tree.declare(variable, value));
        }
        let first = self.tree.nth(all, 0);
        out.push(self.tree.store(variables[0], first));
    }

    fn assignment(&mut self, targets: &[Target], values: &[ExprId], line: u32) -> Expr {
        if let (&[target], &[value]) = (targets, values) {
            let place = self.place(target, &mut |this, id| this.value(id));
            let value = match target {
                Target::Global { name, .. } | Target::Member { name, .. } => {
                    self.named_value(value, name)
                }
                Target::Local(local) => self.named_value(value, self.chunk[local].name),
                Target::Index { .. } => self.value(value),
            };
            return self.store(place, value, line);
        }
        // Everything is evaluated before anything is stored.
        let mut statements = Vec::new();
        let mut hold = |this: &mut Self, id| {
            let value = this.value(id);
            let variable = this.hold(value, &mut statements);
            this.reload(variable, id)
        };
        let places: Vec<Place> =
            targets.iter().map(|&target| self.place(target, &mut hold)).collect();
        let variables: Vec<Variable> = targets.iter().map(|_| self.tree.variable()).collect();
        self.declare_all(&variables, values, &mut statements);
        for (place, variable) in places.into_iter().zip(variables).rev() {
            let value = self.tree.load(variable);
            statements.push(self.store(place, value, line));
        }
        self.tree.block(&statements)
    }

    fn place(&mut self, target: Target, part: &mut dyn FnMut(&mut Self, ExprId) -> Expr) -> Place {
        match target {
            Target::Local(local) => Place::Variable(self.variable(local)),
            Target::Global { environment, name } => {
                let environment = self.local(environment);
                Place::Field(self.tree.implicit(environment), self.string(name))
            }
            Target::Member { table, name } => Place::Field(part(self, table), self.string(name)),
            Target::Index { table, key } => Place::Index(part(self, table), part(self, key)),
        }
    }

    fn store(&mut self, place: Place, value: Expr, line: u32) -> Expr {
        let tree = self.tree.at(line);
        match place {
            Place::Variable(variable) => tree.store(variable, value),
            Place::Field(table, name) => tree.operation::<SetField>(&[table, name, value]),
            Place::Index(table, key) => tree.operation::<SetIndex>(&[table, key, value]),
        }
    }
}

/// The target of an assignment, with its parts lowered.
enum Place {
    Variable(Variable),
    Field(Expr, Expr),
    Index(Expr, Expr),
}
