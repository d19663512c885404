//! Lowers loops.

use porcini::{Expr, Label, Symbol, Variable};

use super::Lowering;
use crate::operations::*;
use crate::syntax::ast::{self, Block, ExprId, LocalId};

impl Lowering<'_, '_> {
    /// Lowers a loop's body, with `break` leading to a new label.
    fn breakable(&mut self, body: impl FnOnce(&mut Self, Label) -> Expr) -> (Expr, Label) {
        let exit = self.tree.label();
        let outer = self.function.loop_exit.replace(exit);
        let body = body(self, exit);
        self.function.loop_exit = outer;
        (body, exit)
    }

    /// Repeats a body until it jumps to `exit`.
    fn forever(&mut self, body: Expr, exit: Label) -> Expr {
        let top = self.tree.label();
        let statements = [self.tree.place(top), body, self.tree.goto(top), self.tree.place(exit)];
        self.tree.block(&statements)
    }

    pub(super) fn while_loop(&mut self, condition: ExprId, body: Block, line: u32) -> Expr {
        let test =
            (self.chunk[condition] != ast::Expr::Boolean(true)).then(|| self.value(condition));
        let test = test.map(|test| self.starts_statement(test, line));
        let (body, exit) = self.breakable(|this, _| this.block(body));
        self.tree.at(line);
        match test {
            Some(test) => self.tree.while_loop(test, body, exit),
            None => self.forever(body, exit),
        }
    }

    pub(super) fn repeat_loop(&mut self, body: Block, condition: ExprId) -> Expr {
        let (body, exit) = self.breakable(|this, exit| {
            this.scope(&this.chunk[body], &mut |this| {
                let (is_done, leave) = (this.value(condition), this.tree.goto(exit));
                let is_done = this.starts_statement(is_done, this.chunk.expression_line(condition));
                Some(this.tree.if_then(is_done, leave))
            })
        });
        self.forever(body, exit)
    }

    /// Gives the body a loop variable with the value of a hidden one. The two are the same unless
    /// the body could tell.
    fn expose(&mut self, local: LocalId, hidden: Variable, out: &mut Vec<Expr>) {
        if self.chunk[local].reassigned || self.chunk[local].captured {
            let (variable, value) = (self.variable(local), self.tree.load(hidden));
            out.push(self.tree.declare(variable, value));
        } else {
            self.variables[local.index()] = Some(hidden);
            let name = self.symbol(self.chunk[local].name);
            out.push(self.tree.alias(hidden, name));
        }
    }

    /// Shows the `debug` library as many variables of a loop's state as it expects.
    fn show_state(&mut self, variables: &[Variable], out: &mut Vec<Expr>) {
        let name = Symbol::new(self.cx, "(for state)");
        out.extend(variables.iter().map(|&variable| self.tree.alias(variable, name)));
    }

    pub(super) fn numeric_for(
        &mut self,
        local: LocalId,
        (start, limit, step): (ExprId, ExprId, Option<ExprId>),
        body: Block,
        line: u32,
    ) -> Expr {
        let literal = |id: ExprId| {
            if let ast::Expr::Integer(value) = self.chunk[id] { Some(value) } else { None }
        };
        let fixed_step = step.map_or(Some(1), literal).filter(|&step| step != 0);
        let counts_integers = fixed_step.is_some() && literal(start).is_some();
        let mut statements = Vec::new();
        let [counter, bound] = [start, limit].map(|id| {
            let value = self.value(id);
            self.hold(value, &mut statements)
        });
        let stride = step.filter(|_| fixed_step.is_none()).map(|id| {
            let value = self.value(id);
            self.hold(value, &mut statements)
        });
        let tree = self.tree.at(line);
        let step = stride
            .map(|stride| tree.load(stride))
            .unwrap_or_else(|| tree.constant(fixed_step.unwrap_or(1)));
        let operands = [tree.load(counter), tree.load(bound), step];
        if !counts_integers {
            let first = tree.operation::<ForStart>(&operands);
            statements.push(tree.store(counter, first));
        }
        if let Some(stride) = stride {
            let converted = tree.operation::<ForStep>(&[operands[0], step]);
            statements.push(tree.store(stride, converted));
        }
        let converted = tree.operation::<ForLimit>(&operands);
        statements.push(tree.store(bound, converted));

        self.show_state(&[counter, bound, stride.unwrap_or(bound)], &mut statements);

        let mut iteration = Vec::new();
        self.expose(local, counter, &mut iteration);
        let (body, exit) = self.breakable(|this, _| this.block(body));
        iteration.push(body);
        let tree = self.tree.at(line);
        let (enters, top) = (tree.operation::<ForEnters>(&operands), tree.label());
        let skip = tree.unless_goto(enters, exit);
        statements.extend([
            tree.implicit(skip),
            tree.place(top),
            tree.block(&iteration),
            tree.advance::<ForNext>(counter, &operands[1..], top),
            tree.place(exit),
        ]);
        tree.block(&statements)
    }

    pub(super) fn generic_for(
        &mut self,
        locals: &[LocalId],
        values: &[ExprId],
        body: Block,
        (line, do_line): (u32, u32),
    ) -> Expr {
        let may_close = values.len() > 3
            || values.last().is_some_and(|&last| self.chunk[last].is_multi_valued());
        let hidden = [(); 4].map(|()| self.tree.variable());
        let mut statements = Vec::new();
        self.declare_all(&hidden[..3 + usize::from(may_close)], values, &mut statements);
        let [iterator, state, control, closed] = hidden;
        let operands = [iterator, state, control].map(|variable| self.tree.load(variable));
        let start = self.tree.at(line).operation::<StartTraversal>(&operands);
        let cursor = self.hold(start, &mut statements);
        let fourth = if may_close { closed } else { cursor };
        self.show_state(&[iterator, state, control, fourth], &mut statements);

        let (body, exit) = self.breakable(|this, exit| {
            let (mut iteration, nil) = (Vec::new(), this.tree.nil());
            let others: Vec<Variable> =
                locals[1..].iter().map(|_| this.hold(nil, &mut iteration)).collect();
            iteration.push(this.next_values(operands, (cursor, control), &others, exit));
            for (&local, &variable) in locals.iter().zip([control].iter().chain(&others)) {
                this.expose(local, variable, &mut iteration);
            }
            iteration.push(this.block(body));
            this.tree.block(&iteration)
        });
        self.tree.at(line);
        let repeat = self.forever(body, exit);
        statements.push(if may_close {
            self.closing(closed, Symbol::new(self.cx, "(for state)"), repeat, do_line)
        } else {
            repeat
        });
        self.tree.block(&statements)
    }

    /// Sets the control variable and the others for one iteration, in the way that the cursor calls
    /// for, or leaves the loop.
    fn next_values(
        &mut self,
        [iterator, state, key]: [Expr; 3],
        (cursor, control): (Variable, Variable),
        others: &[Variable],
        exit: Label,
    ) -> Expr {
        let tree = &mut self.tree;
        let (position, leave) = (tree.load(cursor), tree.goto(exit));
        let leave_if_nil = |tree: &mut porcini::Tree, value| {
            let is_nil = tree.operation::<IsNil>(&[value]);
            tree.if_then(is_nil, leave)
        };

        let (next, key_there) = (
            tree.operation::<NextPosition>(&[state, position]),
            tree.operation::<KeyAt>(&[state, position]),
        );
        let mut walk = vec![
            tree.store(cursor, next),
            leave_if_nil(tree, position),
            tree.store(control, key_there),
        ];
        if let Some(&second) = others.first() {
            let value = tree.operation::<ValueAt>(&[state, position]);
            walk.push(tree.store(second, value));
        }

        let one = tree.constant(1);
        let (next, mut element) =
            (tree.operation::<Add>(&[key, one]), tree.operation::<GetIndex>(&[state, key]));
        let mut count = vec![tree.store(control, next)];
        if let Some(&second) = others.first() {
            count.push(tree.store(second, element));
            element = tree.load(second);
        }
        count.push(leave_if_nil(tree, element));

        let iterator = tree.named(iterator, "for iterator", Symbol::new(self.cx, "for iterator"));
        let mut call = Vec::new();
        let first = if others.is_empty() {
            tree.call(iterator, &[state, key], None)
        } else {
            let (results, all) =
                (tree.variable(), tree.call_for_all(iterator, &[state, key], None));
            call.push(tree.declare(results, all));
            let all = tree.load(results);
            for (index, &variable) in (1..).zip(others) {
                let value = tree.nth(all, index);
                call.push(tree.store(variable, value));
            }
            tree.nth(all, 0)
        };
        call.extend([tree.store(control, first), leave_if_nil(tree, key)]);

        let (walk, count, call) = (tree.block(&walk), tree.block(&count), tree.block(&call));
        let (walks, otherwise) =
            (tree.operation::<IsInteger>(&[position]), tree.if_else(position, count, call));
        let step = tree.if_else(walks, walk, otherwise);
        tree.implicit(step)
    }
}
