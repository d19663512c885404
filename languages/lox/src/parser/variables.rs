//! Resolves names. A local becomes a variable of the tree, which works out by itself what closures
//! capture. Any other name is a global. `this` and `super` are locals like the rest.

use std::collections::HashMap;

use porcini::{Expr, Symbol, Variable};

use super::{OpenClass, Parser};
use crate::operations::{DefineGlobal, GetGlobal, SetGlobal};
use crate::scanner::Token;

/// The locals of a block or a function. One is `None` while its initializer is being parsed.
pub type Scope<'source> = HashMap<&'source str, Option<Variable>>;

impl<'source> Parser<'source, '_> {
    /// Runs a rule in a new scope, and makes a block of the statements that it gathers.
    pub(super) fn scoped(&mut self, rule: impl FnOnce(&mut Self, &mut Vec<Expr>)) -> Expr {
        let mut statements = Vec::new();
        self.scopes.push(Scope::new());
        rule(self, &mut statements);
        self.scopes.pop();
        self.tree.block(&statements)
    }

    /// Takes the name that a declaration introduces. It cannot be used until it is defined.
    pub(super) fn new_name(&mut self, what: &str) -> Token<'source> {
        let name = self.identifier(what);
        if self.scopes.last_mut().is_some_and(|scope| scope.insert(name.text, None).is_some()) {
            self.report(name, "Already a variable with this name in this scope.");
        }
        name
    }

    /// A new variable, which a name means for the rest of the innermost scope.
    pub(super) fn new_local(&mut self, name: &'source str) -> Variable {
        let variable = self.tree.variable();
        self.scopes.last_mut().expect("a local is in a scope").insert(name, Some(variable));
        self.tree.name_variable(variable, Symbol::new(self.cx, name))
    }

    /// A variable from outside the program.
    pub(super) fn outer_variable(&mut self, name: &'source str) -> Variable {
        if let "this" | "super" = name {
            let has_superclass = name == "super" || self.classes.iter().any(|it| it.has_superclass);
            self.classes.push(OpenClass { has_superclass, fields: Default::default() });
        }
        self.scopes.push(Scope::new());
        self.new_local(name)
    }

    /// The statement that gives a new name its first value.
    pub(super) fn define(&mut self, name: &'source str, value: Expr) -> Expr {
        if self.scopes.is_empty() {
            let name = self.symbol(name);
            return self.tree.operation::<DefineGlobal>(&[name, value]);
        }
        let variable = self.new_local(name);
        self.tree.declare(variable, value)
    }

    /// Defines a function or a class, which may refer to itself.
    pub(super) fn define_recursive(
        &mut self,
        name: Token<'source>,
        statements: &mut Vec<Expr>,
        rule: impl FnOnce(&mut Self) -> Expr,
    ) {
        if self.scopes.is_empty() {
            let value = rule(self);
            statements.push(self.define(name.text, value));
        } else {
            let nil = self.tree.nil();
            statements.push(self.define(name.text, nil));
            let value = rule(self);
            statements.push(self.assign(name, value));
        }
    }

    pub(super) fn read(&mut self, name: Token<'_>) -> Expr {
        if let Some(variable) = self.local(name) {
            return self.tree.load(variable);
        }
        let name = self.symbol(name.text);
        self.tree.operation::<GetGlobal>(&[name])
    }

    /// Reads `this` or `super`.
    pub(super) fn read_keyword(&mut self, text: &str) -> Expr {
        self.read(Token { text, ..self.previous })
    }

    /// The assignment of a value, which is also its result.
    pub(super) fn assign(&mut self, name: Token<'_>, value: Expr) -> Expr {
        if let Some(variable) = self.local(name) {
            let steps = [self.tree.store(variable, value), self.tree.load(variable)];
            return self.tree.block(&steps);
        }
        let name = self.symbol(name.text);
        self.tree.operation::<SetGlobal>(&[name, value])
    }

    /// Evaluates a value into a nameless variable, and gives the expression that reads it.
    pub(super) fn temporary(&mut self, value: Expr, steps: &mut Vec<Expr>) -> Expr {
        let variable = self.tree.variable();
        steps.push(self.tree.declare(variable, value));
        self.tree.load(variable)
    }

    fn local(&mut self, name: Token<'_>) -> Option<Variable> {
        let variable = *self.scopes.iter().rev().find_map(|scope| scope.get(name.text))?;
        if variable.is_none() {
            self.report(name, "Can't read local variable in its own initializer.");
        }
        variable
    }
}
