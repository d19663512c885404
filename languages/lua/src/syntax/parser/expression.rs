//! Parses expressions. Left-associative chains are built in loops, so only nesting recurses.

use super::Parser;
use crate::syntax::Parsed;
use crate::syntax::ast::{
    BinaryOperator, Expr, ExprId, Field, Form, List, LocalId, Method, MethodId, StrId,
    UnaryOperator,
};
use crate::syntax::scope::LimitExceeded;
use crate::syntax::token::{Fixed, Token};
use crate::text::number::Number;

/// The most arguments that the reference has registers for.
const MAX_ARGUMENTS: usize = 254;

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Lowest,
    Or,
    And,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Concat,
    Sum,
    Product,
    Unary,
    Power,
}

impl Precedence {
    /// What an operator must outrank to belong to the right operand of one at this level.
    fn of_right_operand(self) -> Self {
        match self {
            Self::Concat => Self::Shift,
            Self::Power => Self::Unary,
            left_associative => left_associative,
        }
    }
}

fn binary_operator(token: Token) -> Option<(BinaryOperator, Precedence)> {
    use BinaryOperator::*;
    let Token::Fixed(token) = token else { return None };
    Some(match token {
        Fixed::Or => (Or, Precedence::Or),
        Fixed::And => (And, Precedence::And),
        Fixed::Equal => (Equal, Precedence::Comparison),
        Fixed::NotEqual => (NotEqual, Precedence::Comparison),
        Fixed::Less => (Less, Precedence::Comparison),
        Fixed::LessEqual => (LessEqual, Precedence::Comparison),
        Fixed::Greater => (Greater, Precedence::Comparison),
        Fixed::GreaterEqual => (GreaterEqual, Precedence::Comparison),
        Fixed::Pipe => (BitOr, Precedence::BitOr),
        Fixed::Tilde => (BitXor, Precedence::BitXor),
        Fixed::Ampersand => (BitAnd, Precedence::BitAnd),
        Fixed::ShiftLeft => (ShiftLeft, Precedence::Shift),
        Fixed::ShiftRight => (ShiftRight, Precedence::Shift),
        Fixed::Concat => (Concat, Precedence::Concat),
        Fixed::Plus => (Add, Precedence::Sum),
        Fixed::Minus => (Subtract, Precedence::Sum),
        Fixed::Star => (Multiply, Precedence::Product),
        Fixed::Slash => (Divide, Precedence::Product),
        Fixed::DoubleSlash => (FloorDivide, Precedence::Product),
        Fixed::Percent => (Modulo, Precedence::Product),
        Fixed::Caret => (Power, Precedence::Power),
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<ExprId> {
        self.operation(Precedence::Lowest)
    }

    pub(super) fn expression_list(&mut self) -> Parsed<List<ExprId>> {
        let start = self.open_expressions.len();
        loop {
            let expression = self.expression()?;
            self.open_expressions.push(expression);
            if !self.eat(Fixed::Comma)? {
                let items = self.open_expressions.drain(start..);
                return Ok(List::append(&mut self.chunk.expression_lists, items));
            }
            self.settle(expression);
        }
    }

    /// Parses an expression whose outermost binary operators all outrank `floor`.
    fn operation(&mut self, floor: Precedence) -> Parsed<ExprId> {
        self.nested(|parser| {
            let mut left = parser.operand()?;
            while let Some((operator, precedence)) = binary_operator(parser.token)
                && precedence > floor
            {
                left = parser.binary(left, operator, precedence)?;
            }
            Ok(left)
        })
    }

    fn binary(
        &mut self,
        left: ExprId,
        operator: BinaryOperator,
        precedence: Precedence,
    ) -> Parsed<ExprId> {
        let operator_line = self.line();
        self.advance()?;
        self.settle(left);
        let right = self.operation(precedence.of_right_operand())?;
        // A comparison fails where it ends, and a run of `..` at its last operator.
        let line = match (precedence, self.chunk[right]) {
            (Precedence::Comparison, _) => self.previous_line,
            (Precedence::Concat, Expr::Binary { operator: BinaryOperator::Concat, .. }) => {
                self.chunk.expression_line(right)
            }
            _ => operator_line,
        };
        Ok(self.add_expression(Expr::Binary { operator, left, right }, line))
    }

    fn operand(&mut self) -> Parsed<ExprId> {
        let atom = match self.token {
            Token::Number(Number::Integer(value)) => Expr::Integer(value),
            Token::Number(Number::Float(value)) => Expr::Float(value),
            Token::String(contents) => Expr::String(contents),
            Token::Fixed(Fixed::Nil) => Expr::Nil,
            Token::Fixed(Fixed::True) => Expr::Boolean(true),
            Token::Fixed(Fixed::False) => Expr::Boolean(false),
            Token::Fixed(Fixed::Ellipsis) if self.chunk[self.scopes.function()].is_vararg => {
                Expr::Vararg
            }
            Token::Fixed(Fixed::Ellipsis) => {
                return Err(self.error("cannot use '...' outside a vararg function"));
            }
            Token::Fixed(Fixed::Minus) => return self.unary(UnaryOperator::Negate),
            Token::Fixed(Fixed::Not) => return self.unary(UnaryOperator::Not),
            Token::Fixed(Fixed::Hash) => return self.unary(UnaryOperator::Length),
            Token::Fixed(Fixed::Tilde) => return self.unary(UnaryOperator::BitNot),
            Token::Fixed(Fixed::OpenBrace) => return self.table(),
            Token::Fixed(Fixed::Function) => {
                self.advance()?;
                let function = self.function_body(self.line(), Form::Function)?;
                return Ok(self.add_expression(Expr::Function(function), self.previous_line));
            }
            _ => return self.suffixed(),
        };
        self.atom(atom)
    }

    /// Consumes the single token that `atom` stands for.
    fn atom(&mut self, atom: Expr) -> Parsed<ExprId> {
        self.advance()?;
        Ok(self.add_expression(atom, self.previous_line))
    }

    fn unary(&mut self, operator: UnaryOperator) -> Parsed<ExprId> {
        let line = self.line();
        self.advance()?;
        let operand = self.operation(Precedence::Unary)?;
        match (operator, &mut self.chunk.expressions[operand.index()]) {
            (UnaryOperator::Negate, Expr::Integer(value)) => *value = value.wrapping_neg(),
            (UnaryOperator::Negate, Expr::Float(value)) => *value = -*value,
            _ => return Ok(self.add_expression(Expr::Unary { operator, operand }, line)),
        }
        Ok(operand)
    }

    /// Parses a name or parenthesized expression, and the indexes and calls that follow it.
    fn suffixed(&mut self) -> Parsed<ExprId> {
        let prefix = self.prefix()?;
        self.suffixes(prefix)
    }

    pub(super) fn prefix(&mut self) -> Parsed<ExprId> {
        if let Token::Name(_) = self.token {
            return self.variable();
        }
        let line = self.line();
        if !self.eat(Fixed::OpenParen)? {
            return Err(self.error("unexpected symbol"));
        }
        let inner = self.expression()?;
        self.expect_closing(Fixed::CloseParen, Fixed::OpenParen, line)?;
        self.settle(inner);
        if self.chunk[inner].is_multi_valued() {
            return Ok(self.add_expression(Expr::Parenthesized(inner), line));
        }
        Ok(inner)
    }

    pub(super) fn suffixes(&mut self, mut expression: ExprId) -> Parsed<ExprId> {
        loop {
            expression = match self.token {
                Token::Fixed(Fixed::Dot) => self.member(expression)?,
                Token::Fixed(Fixed::OpenBracket) => {
                    let (table, key) = (expression, self.bracketed_key()?);
                    let read = match self.take_string(key) {
                        Some(name) => Expr::Member { table, name },
                        None => Expr::Index { table, key },
                    };
                    self.add_read(read)
                }
                Token::Fixed(Fixed::Colon) => self.method_call(expression)?,
                Token::Fixed(Fixed::OpenParen | Fixed::OpenBrace) | Token::String(_) => {
                    let line = self.line();
                    let arguments = self.arguments()?;
                    self.add_expression(Expr::Call { callee: expression, arguments }, line)
                }
                _ => return Ok(expression),
            };
        }
    }

    pub(super) fn variable(&mut self) -> Parsed<ExprId> {
        let name = self.name()?;
        if let Some(local) = self.resolve(name)? {
            return Ok(self.add_expression(Expr::Local(local), self.previous_line));
        }
        let environment = self.resolve(self.environment_name)?;
        let environment = environment.ok_or_else(|| self.error("no _ENV is in scope"))?;
        Ok(self.add_read(Expr::Global { environment, name }))
    }

    fn resolve(&mut self, name: StrId) -> Parsed<Option<LocalId>> {
        self.scopes.resolve(name).map_err(|LimitExceeded(message)| self.error(&message))
    }

    /// Parses a dot or colon and the name after it.
    pub(super) fn member(&mut self, table: ExprId) -> Parsed<ExprId> {
        self.advance()?;
        let name = self.name()?;
        Ok(self.add_read(Expr::Member { table, name }))
    }

    fn bracketed_key(&mut self) -> Parsed<ExprId> {
        self.advance()?;
        let key = self.expression()?;
        self.expect(Fixed::CloseBracket)?;
        Ok(key)
    }

    fn method_call(&mut self, receiver: ExprId) -> Parsed<ExprId> {
        self.advance()?;
        let name = self.name()?;
        self.settle(receiver);
        let method = MethodId::new(self.chunk.methods.len());
        self.chunk.methods.push(Method { receiver, name, line: self.previous_line });
        let line = self.line();
        let arguments = self.arguments()?;
        Ok(self.add_expression(Expr::MethodCall { method, arguments }, line))
    }

    fn arguments(&mut self) -> Parsed<List<ExprId>> {
        let only = match self.token {
            Token::String(contents) => self.atom(Expr::String(contents))?,
            Token::Fixed(Fixed::OpenBrace) => self.table()?,
            Token::Fixed(Fixed::OpenParen) => {
                let line = self.line();
                self.advance()?;
                let arguments = if self.at(Fixed::CloseParen) {
                    List::default()
                } else {
                    self.expression_list()?
                };
                if arguments.len() > MAX_ARGUMENTS {
                    return Err(self.error("function or expression needs too many registers"));
                }
                self.expect_closing(Fixed::CloseParen, Fixed::OpenParen, line)?;
                if let Some(&last) = self.chunk[arguments].last() {
                    self.settle(last);
                }
                return Ok(arguments);
            }
            _ => return Err(self.error("function arguments expected")),
        };
        Ok(List::append(&mut self.chunk.expression_lists, [only]))
    }

    fn table(&mut self) -> Parsed<ExprId> {
        let line = self.line();
        let start = self.open_fields.len();
        self.advance()?;
        let mut is_closed = self.eat(Fixed::CloseBrace)?;
        while !is_closed {
            let field = self.field()?;
            self.open_fields.push(field);
            let is_separated = self.eat(Fixed::Comma)? || self.eat(Fixed::Semicolon)?;
            is_closed = !is_separated || self.at(Fixed::CloseBrace);
            if is_closed {
                self.expect_closing(Fixed::CloseBrace, Fixed::OpenBrace, line)?;
            }
            if let Field::Positional(value) = field {
                self.settle(value);
            }
        }
        let fields = List::append(&mut self.chunk.fields, self.open_fields.drain(start..));
        Ok(self.add_expression(Expr::Table(fields), line))
    }

    fn field(&mut self) -> Parsed<Field> {
        if let Token::Name(name) = self.token
            && self.look_ahead()? == Token::Fixed(Fixed::Assign)
        {
            self.advance()?;
            return Ok(Field::Named(name, self.field_value()?));
        }
        if !self.at(Fixed::OpenBracket) {
            return self.expression().map(Field::Positional);
        }
        let key = self.bracketed_key()?;
        let name = self.take_string(key);
        let value = self.field_value()?;
        Ok(match name {
            Some(name) => Field::Named(name, value),
            None => Field::Keyed { key, value, line: self.previous_line },
        })
    }

    fn field_value(&mut self) -> Parsed<ExprId> {
        self.expect(Fixed::Assign)?;
        self.expression()
    }

    pub(super) fn add_expression(&mut self, expression: Expr, line: u32) -> ExprId {
        self.chunk.expressions.push(expression);
        self.chunk.expression_lines.push(line);
        ExprId::new(self.chunk.expressions.len() - 1)
    }

    /// Removes the newest expression, which nothing refers to.
    pub(super) fn discard_newest(&mut self) {
        self.chunk.expressions.pop();
        self.chunk.expression_lines.pop();
        self.unsettled = None;
    }

    /// Removes `newest` and gives its contents, if it is a string literal.
    fn take_string(&mut self, newest: ExprId) -> Option<StrId> {
        let Expr::String(contents) = self.chunk[newest] else { return None };
        self.discard_newest();
        Some(contents)
    }

    fn add_read(&mut self, read: Expr) -> ExprId {
        let id = self.add_expression(read, self.previous_line);
        self.unsettled = Some(id);
        id
    }

    /// Moves a table read to the line of the last consumed token. PUC Lua reports a failed read
    /// at the token that shows how the value is used, such as the comma or operator after it.
    pub(super) fn settle(&mut self, expression: ExprId) {
        if self.unsettled.take() == Some(expression) {
            self.chunk.expression_lines[expression.index()] = self.previous_line;
        }
    }
}
