//! Parses Lox straight into a Porcini [`Tree`], in one pass. This file reads tokens and reports
//! mistakes; its neighbours hold the grammar.
//!
//! After a mistake the parser goes on as if it had found what it wanted, and reports nothing more
//! until the next statement. A tree with a mistake in it is never finished, so it need not be sound.

mod declarations;
mod expressions;
mod statements;
mod variables;

use porcini::{
    Cx, Diagnostic, Expr, Function, Gc, Named, Signature, Source, SourceTag, Symbol, SyntaxError,
    Tree,
};

use crate::LOX;
use crate::scanner::{Kind, Scanner, Token};
use declarations::{OpenClass, Role};
use variables::Scope;

/// The name of the function that holds a program's top level. No identifier spells it.
pub const SCRIPT: &str = "<script>";
/// The most parameters of a function, and the most arguments of a call.
const MAX_ARITY: usize = 255;
/// Deeper nesting is refused, so that parsing needs a bounded stack.
const MAX_NESTING: usize = 500;

/// The function that runs a program, or each mistake in it. A debugger puts some variables around it.
pub fn parse<'gc>(
    cx: Cx<'gc>,
    source: &Source,
    outer: &[Named<'gc>],
) -> Result<Gc<'gc, Function<'gc>>, SyntaxError> {
    let mut parser = Parser {
        cx,
        source,
        tree: Tree::for_source(cx, &LOX, source),
        scanner: Scanner::new(source.text()?),
        previous: Token::default(),
        next: Token::default(),
        mistakes: Vec::new(),
        is_recovering: false,
        has_given_up: false,
        nesting: 0,
        scopes: Vec::new(),
        classes: Vec::new(),
        role: Role::Script,
    };
    let names = outer.iter().map(|(name, _)| str::from_utf8(name.bytes()).unwrap_or_default());
    let captured: Vec<_> = names.map(|name| parser.outer_variable(name)).collect();
    let values: Vec<_> = outer.iter().map(|&(_, value)| value).collect();
    let script = parser.script();
    if !parser.mistakes.is_empty() {
        return Err(parser.mistakes.into());
    }
    match parser.tree.finish(script, &captured) {
        Ok(prototype) => Ok(Function::new(cx, prototype, &values)),
        Err(limit) => Err(source.line(limit.line).error(format!("Error: {}.", limit.message))),
    }
}

struct Parser<'source, 'gc> {
    cx: Cx<'gc>,
    source: &'source Source,
    tree: Tree<'gc>,
    scanner: Scanner<'source>,
    previous: Token<'source>,
    next: Token<'source>,
    mistakes: Vec<Diagnostic>,
    /// Whether the current statement has had a mistake.
    is_recovering: bool,
    /// Whether the rest of the source has been dropped, so that nothing more is worth reporting.
    has_given_up: bool,
    nesting: usize,
    /// The blocks and functions that enclose this point, outermost first. Globals are in none.
    scopes: Vec<Scope<'source>>,
    /// The classes that enclose this point, outermost first.
    classes: Vec<OpenClass<'source>>,
    /// What the innermost function is.
    role: Role,
}

impl<'source> Parser<'source, '_> {
    fn script(&mut self) -> Expr {
        self.advance();
        self.tree.begin_function();
        let mut statements = Vec::new();
        while self.next.kind != Kind::End {
            self.declaration(&mut statements);
        }
        let body = self.tree.block(&statements);
        let signature = Signature { name: SCRIPT.into(), line: 1, ..Signature::default() };
        self.tree.end_function(signature, &[], body)
    }

    /// Takes the next token. The nodes that are made from now on have its line.
    fn advance(&mut self) -> Token<'source> {
        self.previous = self.next;
        self.tree.at(self.previous.line);
        loop {
            self.next = self.scanner.next_token();
            let Kind::Invalid(reason) = self.next.kind else { return self.previous };
            self.report(self.next, reason);
        }
    }

    /// Takes a keyword or punctuation, if it comes next.
    fn accept(&mut self, text: &str) -> bool {
        let is_next = self.next.text == text;
        if is_next {
            self.advance();
        }
        is_next
    }

    /// Takes a keyword or punctuation that must come next. `place` is where it belongs.
    fn expect(&mut self, text: &str, place: &str) {
        if !self.accept(text) {
            self.report(self.next, &format!("Expect '{text}' {place}."));
        }
    }

    /// Takes an identifier that must come next. `what` is its purpose.
    fn identifier(&mut self, what: &str) -> Token<'source> {
        if self.next.kind == Kind::Identifier {
            return self.advance();
        }
        self.report(self.next, &format!("Expect {what}."));
        self.next
    }

    /// Whether a list in braces goes on.
    fn is_within_braces(&self) -> bool {
        self.next.text != "}" && self.next.kind != Kind::End
    }

    /// The constant for a name or a string literal.
    fn symbol(&mut self, text: &str) -> Expr {
        self.tree.constant(Symbol::new(self.cx, text))
    }

    /// Runs a rule, and tells tools that what it gives is a statement.
    fn marked(&mut self, rule: impl FnOnce(&mut Self) -> Expr) -> Expr {
        let line = self.next.line;
        let node = rule(self);
        self.mark(&[node], line);
        node
    }

    fn mark(&mut self, nodes: &[Expr], line: u32) {
        self.tree.at(line).tag_all(nodes, &SourceTag::Statement);
        self.tree.at(self.previous.line);
    }

    /// Runs a rule that may recurse.
    fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Expr) -> Expr {
        if self.nesting == MAX_NESTING {
            self.report(self.next, "Too much nesting.");
            self.scanner.give_up();
            self.has_given_up = true;
            self.advance();
            return self.tree.nil();
        }
        self.nesting += 1;
        let result = rule(self);
        self.nesting -= 1;
        result
    }

    fn report(&mut self, token: Token<'_>, message: &str) {
        if std::mem::replace(&mut self.is_recovering, true) || self.has_given_up {
            return;
        }
        let place = match token.kind {
            Kind::Invalid(_) => String::new(),
            Kind::End => " at end".to_owned(),
            _ => format!(" at '{}'", token.text),
        };
        // An open string is a mistake at the end, where a REPL lets more lines mend it.
        let length = if token.kind == Kind::OPEN_STRING { 0 } else { token.text.len() };
        let section = self.source.section(token.end - length..token.end);
        self.mistakes.push(Diagnostic { message: format!("Error{place}: {message}"), section });
    }

    /// After a mistake, skips to where a statement is likely to start.
    fn recover(&mut self) {
        const STARTS: [&str; 8] = ["class", "for", "fun", "if", "print", "return", "var", "while"];
        if std::mem::take(&mut self.is_recovering) {
            while self.next.kind != Kind::End
                && self.previous.text != ";"
                && !STARTS.contains(&self.next.text)
            {
                self.advance();
            }
        }
    }
}
