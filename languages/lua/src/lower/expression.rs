//! Lowers expressions.

use porcini::{Expr, Value, Variable};

use super::Lowering;
use crate::operations::*;
use crate::syntax::ast::{
    self, BinaryOperator, ExprId, List, LocalId, MethodId, StrId, UnaryOperator,
};

/// A left-associative chain is cut into statements of this many links, which bounds the tree's depth.
const MAX_LINKS: usize = 8;
/// The most parts that one step of a concatenation joins.
const MAX_JOINED: usize = 32;

/// What is to become of a call's results.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Results {
    First,
    All,
    Returned,
}

impl Lowering<'_, '_> {
    pub(super) fn value(&mut self, id: ExprId) -> Expr {
        self.expression(id, Results::First)
    }

    /// The fixed values of a list, and the list of values that its last expression gives.
    pub(super) fn values(&mut self, list: &[ExprId]) -> (Vec<Expr>, Option<Expr>) {
        let (fixed, rest) = list.split_at(
            list.len()
                - usize::from(list.last().is_some_and(|&last| self.chunk[last].is_multi_valued())),
        );
        (
            fixed.iter().map(|&id| self.value(id)).collect(),
            rest.first().map(|&id| self.expression(id, Results::All)),
        )
    }

    /// The operand that an expression evaluates first, if chains can be built through it.
    fn left_of(&self, id: ExprId) -> Option<ExprId> {
        match self.chunk[id] {
            ast::Expr::Member { table, .. } | ast::Expr::Index { table, .. } => Some(table),
            ast::Expr::Call { callee, .. } => Some(callee),
            ast::Expr::MethodCall { method, .. } => Some(self.chunk[method].receiver),
            ast::Expr::Binary { operator, left, .. } if operator != BinaryOperator::Concat => {
                Some(left)
            }
            _ => None,
        }
    }

    pub(super) fn expression(&mut self, id: ExprId, results: Results) -> Expr {
        let mut chain: smallvec::SmallVec<[ExprId; 8]> =
            std::iter::successors(Some(id), |&id| self.left_of(id)).collect();
        let results_of = |link| if link == id { results } else { Results::First };
        let innermost = chain.pop().unwrap_or(id);
        let mut value = self.leaf(innermost, results_of(innermost));
        let (mut statements, mut partial) = (Vec::new(), None);
        for (done, &link) in chain.iter().rev().enumerate() {
            if done % MAX_LINKS == MAX_LINKS - 1 {
                let variable = match partial {
                    None => self.hold(value, &mut statements),
                    Some(variable) => {
                        statements.push(self.tree.store(variable, value));
                        variable
                    }
                };
                partial = Some(variable);
                value = self.tree.load(variable);
                value = self.name_like(value, chain[chain.len() - done]);
            }
            value = self.link(link, value, results_of(link));
            value = self.name_like(value, link);
        }
        if statements.is_empty() {
            return value;
        }
        statements.push(value);
        let block = self.tree.block(&statements);
        self.name_like(block, id)
    }

    /// Gives a value the name by which an error message would know an expression.
    fn name_like(&mut self, value: Expr, id: ExprId) -> Expr {
        match self.chunk[id] {
            ast::Expr::Local(local) => self.name_local(value, local),
            ast::Expr::Global { name, .. } => self.named(value, "global", name),
            ast::Expr::Member { name, .. } => self.named(value, "field", name),
            ast::Expr::String(text) => self.named(value, "constant", text),
            ast::Expr::Index { key, .. } => {
                let is_small_integer = matches!(self.chunk[key], ast::Expr::Integer(0..=255));
                self.tree.named(
                    value,
                    "field",
                    porcini::Symbol::new(
                        self.cx,
                        if is_small_integer { "integer index" } else { "?" },
                    ),
                )
            }
            _ => value,
        }
    }

    fn name_local(&mut self, value: Expr, id: LocalId) -> Expr {
        let local = &self.chunk[id];
        match (local.constant, local.function == Some(self.function.id), self.is_stripped) {
            (Some(ast::Expr::String(text)), ..) => self.named(value, "constant", text),
            (Some(_), ..) | (None, true, true) => value,
            (None, true, false) => self.named(value, "local", local.name),
            (None, false, false) => self.named(value, "upvalue", local.name),
            (None, false, true) => {
                self.tree.named(value, "upvalue", porcini::Symbol::new(self.cx, "?"))
            }
        }
    }

    pub(super) fn local(&mut self, id: LocalId) -> Expr {
        let value = self.chunk[id].constant.and_then(|constant| self.literal(constant));
        let value = value.unwrap_or_else(|| {
            let variable = self.variable(id);
            self.tree.load(variable)
        });
        self.name_local(value, id)
    }

    fn literal(&mut self, expression: ast::Expr) -> Option<Expr> {
        Some(match expression {
            ast::Expr::Nil => self.tree.nil(),
            ast::Expr::Boolean(value) => self.tree.constant(value),
            ast::Expr::Integer(value) => self.tree.constant(value),
            ast::Expr::Float(value) => self.tree.constant(value),
            ast::Expr::String(text) => self.string(text),
            _ => return None,
        })
    }

    /// Loads a variable that holds an expression's value, under the expression's name.
    pub(super) fn reload(&mut self, variable: Variable, id: ExprId) -> Expr {
        let value = self.tree.load(variable);
        self.name_like(value, id)
    }

    fn leaf(&mut self, id: ExprId, results: Results) -> Expr {
        let line = self.chunk.expression_line(id);
        self.tree.at(line);
        let value = match self.chunk[id] {
            expression if let Some(literal) = self.literal(expression) => literal,
            ast::Expr::Local(local) => return self.local(local),
            ast::Expr::Function(function) => self.function(function, "".into()),
            ast::Expr::Table(fields) => self.constructor(fields, line, &[]),
            ast::Expr::Parenthesized(inner) => self.value(inner),
            ast::Expr::Vararg => {
                let all = self
                    .function
                    .varargs
                    .map(|varargs| self.tree.load(varargs))
                    .expect("the parser checks `...`");
                if results == Results::First { self.tree.at(line).nth(all, 0) } else { all }
            }
            ast::Expr::Global { environment, name } => {
                let environment = self.local(environment);
                self.field(environment, name, false, line)
            }
            ast::Expr::Unary { operator, operand } => {
                let operand = [self.value(operand)];
                match (operator, self.tree.at(line)) {
                    (UnaryOperator::Negate, tree) => tree.operation::<Negate>(&operand),
                    (UnaryOperator::Not, tree) => tree.not(operand[0]),
                    (UnaryOperator::Length, tree) => tree.operation::<Length>(&operand),
                    (UnaryOperator::BitNot, tree) => tree.operation::<BitNot>(&operand),
                }
            }
            _ => self.concatenation(id, line),
        };
        self.name_like(value, id)
    }

    fn field(&mut self, table: Expr, name: StrId, is_method: bool, line: u32) -> Expr {
        let operands = [table, self.string(name), self.tree.constant(is_method)];
        self.tree.at(line).operation::<GetField>(&operands)
    }

    /// Lowers an expression whose first operand has been lowered.
    fn link(&mut self, id: ExprId, left: Expr, results: Results) -> Expr {
        let line = self.chunk.expression_line(id);
        match self.chunk[id] {
            ast::Expr::Member { name, .. } => self.field(left, name, false, line),
            ast::Expr::Index { key, .. } => {
                let key = self.value(key);
                self.tree.at(line).operation::<GetIndex>(&[left, key])
            }
            ast::Expr::Call { arguments, .. } => {
                let (arguments, rest) = self.values(&self.chunk[arguments]);
                self.call(left, &arguments, rest, results, line)
            }
            ast::Expr::MethodCall { method, arguments } => {
                self.method_call(method, left, arguments, results, line)
            }
            ast::Expr::Binary { operator, right, .. } => self.binary(operator, left, right, line),
            _ => unreachable!("`left_of` knows only these"),
        }
    }

    pub(super) fn call(
        &mut self,
        callee: Expr,
        arguments: &[Expr],
        rest: Option<Expr>,
        results: Results,
        line: u32,
    ) -> Expr {
        let tree = self.tree.at(line);
        if results == Results::First {
            return tree.call(callee, arguments, rest);
        }
        let call = tree.call_for_all(callee, arguments, rest);
        if results == Results::Returned { tree.tail_call(call) } else { call }
    }

    fn method_call(
        &mut self,
        method: MethodId,
        receiver: Expr,
        arguments: List<ExprId>,
        results: Results,
        line: u32,
    ) -> Expr {
        let (method, mut statements) = (self.chunk[method], Vec::new());
        let variable = match self.chunk[method.receiver] {
            ast::Expr::Local(local)
                if !self.chunk[local].captured && self.chunk[local].constant.is_none() =>
            {
                self.variable(local)
            }
            _ => self.hold(receiver, &mut statements),
        };
        let receiver = self.reload(variable, method.receiver);
        let callee = self.field(receiver, method.name, true, method.line);
        let callee = self.named(callee, "method", method.name);
        let (mut arguments, rest) = self.values(&self.chunk[arguments]);
        arguments.insert(0, receiver);
        let call = self.call(callee, &arguments, rest, results, line);
        if statements.is_empty() { call } else { self.tree.block(&[statements[0], call]) }
    }

    fn binary(&mut self, operator: BinaryOperator, left: Expr, right: ExprId, line: u32) -> Expr {
        let is_nil = self.chunk[right] == ast::Expr::Nil;
        let both = [left, self.value(right)];
        let tree = self.tree.at(line);
        let equal = |tree: &mut porcini::Tree| {
            if is_nil { tree.operation::<IsNil>(&[left]) } else { tree.operation::<Equal>(&both) }
        };
        match operator {
            BinaryOperator::Add => tree.operation::<Add>(&both),
            BinaryOperator::Subtract => tree.operation::<Subtract>(&both),
            BinaryOperator::Multiply => tree.operation::<Multiply>(&both),
            BinaryOperator::Divide => tree.operation::<Divide>(&both),
            BinaryOperator::FloorDivide => tree.operation::<FloorDivide>(&both),
            BinaryOperator::Modulo => tree.operation::<Modulo>(&both),
            BinaryOperator::Power => tree.operation::<Power>(&both),
            BinaryOperator::BitAnd => tree.operation::<BitAnd>(&both),
            BinaryOperator::BitOr => tree.operation::<BitOr>(&both),
            BinaryOperator::BitXor => tree.operation::<BitXor>(&both),
            BinaryOperator::ShiftLeft => tree.operation::<ShiftLeft>(&both),
            BinaryOperator::ShiftRight => tree.operation::<ShiftRight>(&both),
            BinaryOperator::Concat => tree.operation::<Concat>(&both),
            BinaryOperator::Less => tree.operation::<Less>(&both),
            BinaryOperator::LessEqual => tree.operation::<LessEqual>(&both),
            BinaryOperator::Greater => tree.operation::<Greater>(&both),
            BinaryOperator::GreaterEqual => tree.operation::<GreaterEqual>(&both),
            BinaryOperator::And => tree.and(left, both[1]),
            BinaryOperator::Or => tree.or(left, both[1]),
            BinaryOperator::Equal => equal(tree),
            BinaryOperator::NotEqual => {
                let equal = equal(tree);
                tree.not(equal)
            }
        }
    }

    /// Joins a run of `..` at once where it can, and else from the right, pair by pair.
    fn concatenation(&mut self, id: ExprId, line: u32) -> Expr {
        let (mut parts, mut rest) = (Vec::new(), id);
        while let ast::Expr::Binary { operator: BinaryOperator::Concat, left, right } =
            self.chunk[rest]
            && parts.len() < MAX_JOINED
        {
            parts.push(left);
            rest = right;
        }
        if let [only] = parts[..] {
            let left = self.value(only);
            return self.binary(BinaryOperator::Concat, left, rest, line);
        }
        let (mut statements, mut loads) = (Vec::new(), Vec::new());
        for part in parts.into_iter().chain([rest]) {
            let value = self.value(part);
            let is_literal = matches!(self.chunk[part], ast::Expr::String(_));
            let held = (!is_literal).then(|| self.hold(value, &mut statements));
            loads.push(held.map_or(value, |variable| self.reload(variable, part)));
        }
        let tree = self.tree.at(line);
        let joined = tree.operation::<ConcatAll>(&loads);
        let pairwise =
            loads.into_iter().rev().reduce(|right, left| tree.operation::<Concat>(&[left, right]));
        let pairwise = pairwise.unwrap_or_else(|| tree.constant(Value::NIL));
        let either = tree.or(joined, pairwise);
        statements.push(tree.implicit(either));
        tree.block(&statements)
    }
}
