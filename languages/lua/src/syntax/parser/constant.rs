//! Evaluates the initial value of a `<const>` local, if it is made of literals and other constants.

use super::Parser;
use crate::operations::*;
use crate::syntax::ast::{BinaryOperator, Expr, ExprId, UnaryOperator};

impl Parser<'_> {
    /// The literal that an expression comes to, unless it needs running or fails.
    pub(super) fn constant(&self, mut expression: ExprId) -> Option<Expr> {
        let mut steps = Vec::new();
        while let Expr::Binary { operator, left, right } = self.chunk[expression] {
            steps.push((operator, right));
            expression = left;
        }
        let first = match self.chunk[expression] {
            Expr::Local(local) => self.scopes.locals[local.index()].constant?,
            Expr::Unary { operator, operand } => unary(operator, self.constant(operand)?)?,
            literal @ (Expr::Nil
            | Expr::Boolean(_)
            | Expr::Integer(_)
            | Expr::Float(_)
            | Expr::String(_)) => literal,
            _ => return None,
        };
        let step = |left, (operator, right)| binary(operator, left, self.constant(right)?);
        steps.into_iter().rev().try_fold(first, step)
    }
}

fn is_true(literal: Expr) -> bool {
    !matches!(literal, Expr::Nil | Expr::Boolean(false))
}

fn float(literal: Expr) -> Option<f64> {
    match literal {
        Expr::Integer(value) => Some(value as f64),
        Expr::Float(value) => Some(value),
        _ => None,
    }
}

fn integer(literal: Expr) -> Option<i64> {
    if let Expr::Integer(value) = literal { Some(value) } else { exact_integer(float(literal)?) }
}

fn unary(operator: UnaryOperator, operand: Expr) -> Option<Expr> {
    Some(match (operator, operand) {
        (UnaryOperator::Not, _) => Expr::Boolean(!is_true(operand)),
        (UnaryOperator::Negate, Expr::Integer(value)) => Expr::Integer(Negate::integer(value)),
        (UnaryOperator::Negate, Expr::Float(value)) => Expr::Float(Negate::float(value)),
        (UnaryOperator::BitNot, _) => Expr::Integer(!integer(operand)?),
        _ => return None,
    })
}

fn binary(operator: BinaryOperator, left: Expr, right: Expr) -> Option<Expr> {
    use BinaryOperator as Is;
    let floats = |apply: fn(f64, f64) -> f64| Some(Expr::Float(apply(float(left)?, float(right)?)));
    let integers =
        |apply: fn(i64, i64) -> i64| Some(Expr::Integer(apply(integer(left)?, integer(right)?)));
    let numbers = |on_integers, on_floats| match (left, right) {
        (Expr::Integer(_), Expr::Integer(_)) => integers(on_integers),
        _ => floats(on_floats),
    };
    match operator {
        Is::FloorDivide | Is::Modulo if float(right)? == 0.0 => None,
        Is::Add => numbers(i64::wrapping_add, Add::floats),
        Is::Subtract => numbers(i64::wrapping_sub, Subtract::floats),
        Is::Multiply => numbers(i64::wrapping_mul, Multiply::floats),
        Is::FloorDivide => numbers(floor_quotient, FloorDivide::floats),
        Is::Modulo => numbers(floor_remainder, Modulo::floats),
        Is::Divide => floats(Divide::floats),
        Is::Power => floats(Power::floats),
        Is::BitAnd => integers(BitAnd::integers),
        Is::BitOr => integers(BitOr::integers),
        Is::BitXor => integers(BitXor::integers),
        Is::ShiftLeft => integers(ShiftLeft::integers),
        Is::ShiftRight => integers(ShiftRight::integers),
        Is::And => is_true(left).then_some(right),
        Is::Or => (!is_true(left)).then_some(right),
        _ => None,
    }
}
