//! Expressions, from the loosest binding to the tightest.

use porcini::{Expr, Tree};

use super::{MAX_ARITY, Parser};
use crate::operations::{
    Add, Bind, Divide, Equal, FindMethod, FindSuper, GetProperty, Greater, IsFunction, Less,
    Multiply, Negate, Receiver, SetProperty, Subtract, Target,
};
use crate::scanner::{Kind, Token};

/// An expression whose code depends on what follows it: an `=`, a `(`, or neither.
#[derive(Clone, Copy)]
enum Term<'source> {
    Value(Expr),
    This,
    Variable(Token<'source>),
    Property { object: Expr, name: &'source str, is_of_this: bool },
    Super { name: &'source str },
}

/// How tightly a binary operator binds.
fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "or" => 1,
        "and" => 2,
        "==" | "!=" => 3,
        "<" | "<=" | ">" | ">=" => 4,
        "+" | "-" => 5,
        "*" | "/" => 6,
        _ => return None,
    })
}

fn apply(tree: &mut Tree<'_>, operator: &str, left: Expr, right: Expr) -> Expr {
    let mut opposite_of = |operator| {
        let test = apply(tree, operator, left, right);
        tree.not(test)
    };
    match operator {
        "!=" => opposite_of("=="),
        "<=" => opposite_of(">"),
        ">=" => opposite_of("<"),
        "or" => tree.or(left, right),
        "and" => tree.and(left, right),
        "==" => tree.operation::<Equal>(&[left, right]),
        "<" => tree.operation::<Less>(&[left, right]),
        ">" => tree.operation::<Greater>(&[left, right]),
        "+" => tree.operation::<Add>(&[left, right]),
        "-" => tree.operation::<Subtract>(&[left, right]),
        "*" => tree.operation::<Multiply>(&[left, right]),
        "/" => tree.operation::<Divide>(&[left, right]),
        _ => unreachable!("only an operator has a precedence"),
    }
}

impl<'source> Parser<'source, '_> {
    pub(super) fn expression(&mut self) -> Expr {
        self.nested(|this| {
            let term = this.binary(0);
            if this.accept("=") { this.assignment(term) } else { this.value(term) }
        })
    }

    /// What follows `target =`.
    fn assignment(&mut self, target: Term<'source>) -> Expr {
        match target {
            Term::Variable(name) => {
                let value = self.expression();
                self.assign(name, value)
            }
            Term::Property { object, name, is_of_this } => {
                if is_of_this && let Some(class) = self.classes.last_mut() {
                    class.fields.insert(name);
                }
                let operands = [object, self.expression(), self.symbol(name)];
                self.tree.operation::<SetProperty>(&operands)
            }
            Term::Value(_) | Term::This | Term::Super { .. } => {
                self.report(self.previous, "Invalid assignment target.");
                self.tree.nil()
            }
        }
    }

    /// The code that reads a term.
    fn value(&mut self, term: Term<'source>) -> Expr {
        match term {
            Term::Value(value) => value,
            Term::This => self.read_keyword("this"),
            Term::Variable(name) => self.read(name),
            Term::Property { object, name, .. } => {
                let name = self.symbol(name);
                self.tree.operation::<GetProperty>(&[object, name])
            }
            Term::Super { name } => {
                let operands = [self.super_method(name), self.read_keyword("this")];
                self.tree.operation::<Bind>(&operands)
            }
        }
    }

    /// Operands, joined by the operators that bind more tightly than `outer`.
    fn binary(&mut self, outer: u8) -> Term<'source> {
        let mut term = self.unary();
        while let Some(inner) = precedence(self.next.text).filter(|&inner| inner > outer) {
            let left = self.value(term);
            let operator = self.advance().text;
            let right = self.binary(inner);
            let right = self.value(right);
            term = Term::Value(apply(&mut self.tree, operator, left, right));
        }
        term
    }

    fn unary(&mut self) -> Term<'source> {
        if !matches!(self.next.text, "!" | "-") {
            return self.postfix();
        }
        let operator = self.advance().text;
        let operand = self.nested(|this| {
            let term = this.unary();
            this.value(term)
        });
        Term::Value(match operator {
            "!" => self.tree.not(operand),
            _ => self.tree.operation::<Negate>(&[operand]),
        })
    }

    /// A primary expression, with any number of `.name` and `(arguments)` after it.
    fn postfix(&mut self) -> Term<'source> {
        let mut term = self.primary();
        loop {
            term = match self.next.text {
                "(" => Term::Value(self.call(term)),
                "." => {
                    let object = self.value(term);
                    self.advance();
                    let name = self.identifier("property name after '.'").text;
                    Term::Property { object, name, is_of_this: matches!(term, Term::This) }
                }
                _ => return term,
            };
        }
    }

    /// `callee(arguments)`, as `operations::calls` lays it out. The arguments wait in temporaries,
    /// since they are evaluated before a method is looked up or a callee is checked.
    fn call(&mut self, callee: Term<'source>) -> Expr {
        let mut steps = Vec::new();
        let call = match callee {
            Term::Property { object, name, is_of_this } => {
                let object = self.temporary(object, &mut steps);
                let arguments = self.arguments(&mut steps);
                let operands =
                    [object, self.symbol(name), self.tree.constant(arguments.len() as i64)];
                let method = self.tree.operation::<FindMethod>(&operands);
                let method = self.temporary(method, &mut steps);
                let invocation = self.tree.call(method, &[&[object], &*arguments].concat(), None);
                let field = self.value(Term::Property { object, name, is_of_this });
                let call_of_field = self.call_value(field, &arguments);
                let either = self.tree.if_else(method, invocation, call_of_field);
                self.tree.implicit(either)
            }
            Term::Super { .. } => {
                let arguments = self.arguments(&mut steps);
                let callee = self.value(callee);
                self.call_value(callee, &arguments)
            }
            Term::Value(_) | Term::This | Term::Variable(_) => {
                let callee = self.value(callee);
                let callee = self.temporary(callee, &mut steps);
                let arguments = self.arguments(&mut steps);
                self.call_value(callee, &arguments)
            }
        };
        steps.push(call);
        self.tree.block(&steps)
    }

    fn call_value(&mut self, callee: Expr, arguments: &[Expr]) -> Expr {
        let mut steps = Vec::new();
        let callee = self.temporary(callee, &mut steps);
        let operands = [callee, self.tree.constant(arguments.len() as i64)];
        let is_function = self.tree.operation::<IsFunction>(&operands);
        let direct = self.tree.call(callee, arguments, None);
        let target = self.tree.operation::<Target>(&operands);
        let receiver = self.tree.operation::<Receiver>(&[callee]);
        let with_receiver = self.tree.call(target, &[&[receiver], arguments].concat(), None);
        let either = self.tree.if_else(is_function, direct, with_receiver);
        steps.push(self.tree.implicit(either));
        self.tree.block(&steps)
    }

    /// `(a, b, c)`, each in a temporary.
    fn arguments(&mut self, steps: &mut Vec<Expr>) -> Vec<Expr> {
        let mut arguments = Vec::new();
        self.advance();
        let mut has_more = self.next.text != ")";
        while has_more {
            let argument = self.expression();
            if arguments.len() == MAX_ARITY {
                self.report(self.previous, "Can't have more than 255 arguments.");
            }
            arguments.push(self.temporary(argument, steps));
            has_more = self.accept(",");
        }
        self.expect(")", "after arguments");
        arguments
    }

    fn primary(&mut self) -> Term<'source> {
        let token = self.advance();
        Term::Value(match (token.kind, token.text) {
            (Kind::Identifier, _) => return Term::Variable(token),
            (_, "this") => return self.this_term(),
            (_, "super") => return self.super_term(),
            (Kind::Number, digits) => {
                self.tree.constant(digits.parse::<f64>().expect("the scanner found a number"))
            }
            (Kind::String, quoted) => self.symbol(quoted.trim_matches('"')),
            (_, "true") => self.tree.constant(true),
            (_, "false") => self.tree.constant(false),
            (_, "nil") => self.tree.nil(),
            (_, "(") => {
                let inner = self.expression();
                self.expect(")", "after expression");
                inner
            }
            _ => {
                self.report(token, "Expect expression.");
                self.tree.nil()
            }
        })
    }

    fn this_term(&mut self) -> Term<'source> {
        if self.classes.is_empty() {
            self.report(self.previous, "Can't use 'this' outside of a class.");
        }
        Term::This
    }

    /// `super.name`
    fn super_term(&mut self) -> Term<'source> {
        match self.classes.last() {
            None => self.report(self.previous, "Can't use 'super' outside of a class."),
            Some(class) if !class.has_superclass => {
                self.report(self.previous, "Can't use 'super' in a class with no superclass.");
            }
            Some(_) => {}
        }
        self.expect(".", "after 'super'");
        Term::Super { name: self.identifier("superclass method name").text }
    }

    fn super_method(&mut self, name: &str) -> Expr {
        let operands = [self.read_keyword("super"), self.symbol(name)];
        self.tree.operation::<FindSuper>(&operands)
    }
}
