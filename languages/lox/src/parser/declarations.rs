//! Declarations of variables, functions and classes.

use std::collections::HashSet;

use porcini::{Expr, Gc, Signature};

use super::{MAX_ARITY, Parser};
use crate::class::{Declaration, INITIALIZER};
use crate::operations::{NewClass, Superclass};
use crate::scanner::Token;

/// What a function is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Script,
    Function,
    Method,
    Initializer,
}

/// A class whose body is being parsed.
pub struct OpenClass<'source> {
    pub has_superclass: bool,
    /// Each `name` of a `this.name = ...` so far. Instances are made with room for them.
    pub fields: HashSet<&'source str>,
}

impl<'source> Parser<'source, '_> {
    /// Adds a declaration, or any other statement, to those of a block.
    pub(super) fn declaration(&mut self, statements: &mut Vec<Expr>) {
        let (first, line) = (statements.len(), self.next.line);
        if self.accept("var") {
            statements.push(self.variable_declaration());
        } else if self.accept("fun") {
            let name = self.new_name("function name");
            self.define_recursive(name, statements, |this| this.function(name, Role::Function));
        } else if self.accept("class") {
            let name = self.new_name("class name");
            self.define_recursive(name, statements, |this| this.class(name));
        } else {
            statements.push(self.statement());
            return self.recover();
        }
        self.mark(&statements[first..], line);
        self.recover();
    }

    /// `var name = value;`
    pub(super) fn variable_declaration(&mut self) -> Expr {
        let name = self.new_name("variable name");
        let value = if self.accept("=") { self.expression() } else { self.tree.nil() };
        self.expect(";", "after variable declaration");
        self.define(name.text, value)
    }

    /// `(parameters) { body }`, as the expression that makes a closure.
    fn function(&mut self, name: Token<'source>, role: Role) -> Expr {
        let outer_role = std::mem::replace(&mut self.role, role);
        let (mut parameters, is_method) = (Vec::new(), role != Role::Function);
        self.tree.begin_function();
        let body = self.scoped(|this, statements| {
            parameters.extend(is_method.then(|| this.new_local("this")));
            this.expect("(", "after function name");
            let mut has_more = this.next.text != ")";
            while has_more {
                if parameters.len() - usize::from(is_method) >= MAX_ARITY {
                    this.report(this.next, "Can't have more than 255 parameters.");
                }
                let name = this.new_name("parameter name");
                parameters.push(this.new_local(name.text));
                has_more = this.accept(",");
            }
            this.expect(")", "after parameters");
            this.expect("{", "before function body");
            statements.push(this.nested(Self::function_body));
        });
        self.role = outer_role;
        let signature =
            Signature { name: name.text.into(), line: name.line, is_method, ..Default::default() };
        self.tree.end_function(signature, &parameters, body)
    }

    /// The statements of a function, which share the scope of its parameters.
    fn function_body(&mut self) -> Expr {
        let mut statements = Vec::new();
        self.rest_of_block(&mut statements);
        statements.push(self.bare_return());
        self.tree.block(&statements)
    }

    /// `< Superclass { methods }`, as the expression that makes the class.
    fn class(&mut self, name: Token<'source>) -> Expr {
        self.scoped(|this, steps| {
            let has_superclass = this.accept("<");
            let superclass =
                if has_superclass { this.superclass(name, steps) } else { this.tree.nil() };

            this.classes.push(OpenClass { has_superclass, fields: HashSet::new() });
            let methods = this.methods();
            let field_count = this.classes.pop().map_or(0, |class| class.fields.len());

            let declaration = Declaration { name: name.text.into(), field_count };
            let declaration = this.tree.constant(Gc::tenured(this.cx, declaration));
            let operands = [vec![declaration, superclass], methods].concat();
            steps.push(this.tree.operation::<NewClass>(&operands));
        })
    }

    /// Puts the superclass in a variable named `super`, for the methods to capture, and reads it.
    fn superclass(&mut self, subclass: Token<'_>, steps: &mut Vec<Expr>) -> Expr {
        let name = self.identifier("superclass name");
        if name.text == subclass.text {
            self.report(name, "A class can't inherit from itself.");
        }
        let value = self.read(name);
        let superclass = self.tree.operation::<Superclass>(&[value]);
        steps.push(self.define("super", superclass));
        self.read_keyword("super")
    }

    fn methods(&mut self) -> Vec<Expr> {
        let mut methods = Vec::new();
        self.expect("{", "before class body");
        while self.is_within_braces() {
            let name = self.identifier("method name");
            let role = if name.text == INITIALIZER { Role::Initializer } else { Role::Method };
            methods.push(self.function(name, role));
        }
        self.expect("}", "after class body");
        methods
    }
}
