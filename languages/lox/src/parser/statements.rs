//! Statements. Control flow needs no operations: the tree has it built in.

use porcini::{Expr, SourceKind};

use super::{Parser, Role};
use crate::operations::{Display, Print};
use crate::scanner::Kind;

impl Parser<'_, '_> {
    pub(super) fn statement(&mut self) -> Expr {
        self.nested(|this| {
            let rule: fn(&mut Self) -> Expr = match this.next.text {
                "{" => |this| this.scoped(Self::rest_of_block),
                "if" => Self::if_statement,
                "while" => Self::while_statement,
                "for" => |this| this.scoped(Self::for_statement),
                "print" => Self::print_statement,
                "return" => Self::return_statement,
                _ => return this.marked(Self::expression_statement),
            };
            let keyword = this.advance();
            let statement = rule(this);
            // The others only hold statements and conditions, which are marked by themselves.
            if matches!(keyword.text, "print" | "return") {
                this.mark(&[statement], keyword.line);
            }
            statement
        })
    }

    /// What follows a `{`.
    pub(super) fn rest_of_block(&mut self, statements: &mut Vec<Expr>) {
        while self.is_within_braces() {
            self.declaration(statements);
        }
        self.expect("}", "after block");
    }

    /// `if (condition) then else otherwise`
    fn if_statement(&mut self) -> Expr {
        let condition = self.condition("after 'if'");
        let then = self.statement();
        let otherwise = if self.accept("else") { self.statement() } else { self.tree.nil() };
        self.tree.if_else(condition, then, otherwise)
    }

    /// `while (condition) body`
    fn while_statement(&mut self) -> Expr {
        let condition = self.condition("after 'while'");
        let body = self.statement();
        self.repeat(condition, body)
    }

    /// `for (start; condition; step) body`, which is `{ start; while (condition) { body step; } }`.
    fn for_statement(&mut self, statements: &mut Vec<Expr>) {
        self.expect("(", "after 'for'");
        if self.accept("var") {
            statements.push(self.marked(Self::variable_declaration));
        } else if !self.accept(";") {
            statements.push(self.marked(Self::expression_statement));
        }
        let condition = if self.next.text == ";" {
            self.tree.constant(true)
        } else {
            self.marked(Self::expression)
        };
        self.expect(";", "after loop condition");
        let step =
            if self.next.text == ")" { self.tree.nil() } else { self.marked(Self::expression) };
        self.expect(")", "after for clauses");
        let body = self.statement();
        let body = self.tree.block(&[body, step]);
        statements.push(self.repeat(condition, body));
    }

    fn condition(&mut self, place: &str) -> Expr {
        self.expect("(", place);
        let condition = self.marked(Self::expression);
        self.expect(")", "after condition");
        condition
    }

    /// Porcini counts a loop's iterations, and moves a hot one into compiled code as it runs.
    fn repeat(&mut self, condition: Expr, body: Expr) -> Expr {
        let exit = self.tree.label();
        self.tree.while_loop(condition, body, exit)
    }

    /// `print value;`
    fn print_statement(&mut self) -> Expr {
        let value = self.expression();
        self.expect(";", "after value");
        let shown = self.tree.operation::<Display>(&[value]);
        self.tree.operation::<Print>(&[shown])
    }

    /// `return value;`
    fn return_statement(&mut self) -> Expr {
        if self.role == Role::Script {
            self.report(self.previous, "Can't return from top-level code.");
        }
        if self.accept(";") {
            return self.bare_return();
        }
        if self.role == Role::Initializer {
            self.report(self.previous, "Can't return a value from an initializer.");
        }
        let value = self.expression();
        self.expect(";", "after return value");
        self.tree.return_values(&[value], None)
    }

    /// What `return;` does, and so does the end of a function.
    pub(super) fn bare_return(&mut self) -> Expr {
        let value = match self.role {
            Role::Initializer => self.read_keyword("this"),
            _ => self.tree.nil(),
        };
        self.tree.return_values(&[value], None)
    }

    fn expression_statement(&mut self) -> Expr {
        let expression = self.expression();
        // An entry may end in a bare expression, which is then its value.
        if self.source.kind() == SourceKind::Entry
            && self.next.kind == Kind::End
            && self.nesting == 1
        {
            return self.tree.return_values(&[expression], None);
        }
        self.expect(";", "after expression");
        expression
    }
}
