//! A recursive-descent parser. This file has its state, its view of the tokens, and functions.
//!
//! The items of an unfinished list wait on a stack, since lists nest, and move to the chunk
//! together once the list ends.

mod constant;
mod expression;
mod statement;

use std::borrow::Cow;
use std::mem;

use super::ast::{
    Block, Chunk, Expr, ExprId, Field, Form, Function, FunctionId, List, LocalId, StmtId, StrId,
};
use super::jumps::Jumps;
use super::lexer::Lexer;
use super::scope::{LimitExceeded, MAX_UPVALUES, Scopes};
use super::token::{Fixed, Token};
use super::{Literal, Parsed, Setting, SyntaxError};

/// How deep statements and expressions may nest.
const MAX_NESTING: usize = 200;

pub(super) fn parse_chunk(source: &[u8], setting: &Setting) -> Parsed<Chunk> {
    let mut parser = Parser::new(source);
    parser.main_function(setting)?;
    let Parser { chunk, lexer, scopes, .. } = parser;
    Ok(Chunk { strings: lexer.strings.into_pool(), locals: scopes.locals, ..chunk })
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token,
    lookahead: Option<Token>,
    /// The line on which the last consumed token ends.
    previous_line: u32,
    /// The offset at which it ends.
    previous_end: usize,
    nesting: usize,
    chunk: Chunk,
    scopes: Scopes,
    jumps: Jumps,
    environment_name: StrId,
    /// The latest table read, while its line may still move: see [`Parser::settle`].
    unsettled: Option<ExprId>,
    open_expressions: Vec<ExprId>,
    open_statements: Vec<StmtId>,
    open_fields: Vec<Field>,
}

impl<'a> Parser<'a> {
    fn new(source: &'a [u8]) -> Self {
        let mut lexer = Lexer::new(source);
        Self {
            environment_name: lexer.strings.intern(b"_ENV"),
            lexer,
            token: Token::EndOfSource,
            lookahead: None,
            previous_line: 1,
            previous_end: 0,
            nesting: 0,
            chunk: Chunk::default(),
            scopes: Scopes::default(),
            jumps: Jumps::default(),
            unsettled: None,
            open_expressions: Vec::new(),
            open_statements: Vec::new(),
            open_fields: Vec::new(),
        }
    }

    fn main_function(&mut self, setting: &Setting) -> Parsed<()> {
        let upvalues = setting.outer.iter().filter(|(_, constant)| constant.is_none());
        if upvalues.count() > MAX_UPVALUES {
            return Err(self.rule_error(format!("too many upvalues (limit is {MAX_UPVALUES})")));
        }
        (self.lexer.line, self.previous_line) = (setting.text_line, setting.text_line);
        let main = self.open_function(setting.first_line, setting.form);
        for (name, constant) in &setting.outer {
            let constant = constant.as_ref().map(|constant| self.literal(constant));
            self.scopes.bind_outer(self.lexer.strings.intern(name), constant);
        }
        let outer = self.locals_since(LocalId::new(0));
        self.advance()?;
        let body = self.function_text(main)?;
        if self.token != Token::EndOfSource {
            return Err(self.error("<eof> expected"));
        }
        self.close_function(body)?;
        (self.chunk.main, self.chunk.functions[main.index()].outer) = (main, outer);
        Ok(())
    }

    fn literal(&mut self, literal: &Literal) -> Expr {
        match *literal {
            Literal::Nil => Expr::Nil,
            Literal::Boolean(value) => Expr::Boolean(value),
            Literal::Integer(value) => Expr::Integer(value),
            Literal::Float(value) => Expr::Float(value),
            Literal::String(ref bytes) => Expr::String(self.lexer.strings.intern(bytes)),
        }
    }

    /// Parses from a function's parameter list to its `end`.
    fn function_body(&mut self, first_line: u32, form: Form) -> Parsed<FunctionId> {
        let id = self.open_function(first_line, form);
        let outer_jumps = mem::take(&mut self.jumps);
        let body = self.function_text(id)?;
        self.close_function(body)?;
        self.jumps = outer_jumps;
        Ok(id)
    }

    fn function_text(&mut self, id: FunctionId) -> Parsed<Block> {
        let Function { form, first_line, .. } = self.chunk[id];
        if form == Form::Block {
            self.chunk.functions[id.index()].is_vararg = true;
            return self.block();
        }
        let scope = self.scopes.open_scope();
        self.parameters(id, form == Form::Method)?;
        let body = self.block()?;
        self.expect_closing(Fixed::End, Fixed::Function, first_line)?;
        self.scopes.close_scope(scope);
        Ok(body)
    }

    fn parameters(&mut self, function: FunctionId, is_method: bool) -> Parsed<()> {
        self.expect(Fixed::OpenParen)?;
        let first = self.next_local();
        if is_method {
            let name = self.lexer.strings.intern(b"self");
            self.declare(name)?;
        }
        let mut has_more = !self.at(Fixed::CloseParen);
        while has_more {
            if self.eat(Fixed::Ellipsis)? {
                self.chunk.functions[function.index()].is_vararg = true;
                break;
            }
            if !matches!(self.token, Token::Name(_)) {
                return Err(self.error("<name> or '...' expected"));
            }
            self.declare_next_name()?;
            has_more = self.eat(Fixed::Comma)?;
        }
        let parameters = self.locals_since(first);
        self.bind_all(parameters);
        self.chunk.functions[function.index()].parameters = parameters;
        self.expect(Fixed::CloseParen)
    }

    /// Starts a function whose text begins at the current token.
    fn open_function(&mut self, first_line: u32, form: Form) -> FunctionId {
        let id = FunctionId::new(self.chunk.functions.len());
        self.chunk.functions.push(Function {
            first_line,
            form,
            text: (self.lexer.start as u32, 0),
            text_line: self.line(),
            ..Function::default()
        });
        self.scopes.open_function(id, first_line);
        id
    }

    fn close_function(&mut self, body: Block) -> Parsed<()> {
        if let Some((label, jump)) = self.jumps.first_unresolved() {
            let problem = match label {
                Some(name) => format!("no visible label '{}' for <goto>", self.spelling(name)),
                None => "break outside loop".to_owned(),
            };
            return Err(self.rule_error(format!("{problem} at line {}", jump.line)));
        }
        let function = &mut self.chunk.functions[self.scopes.function().index()];
        function.body = body;
        (function.last_line, function.text.1) = (self.previous_line, self.previous_end as u32);
        function.outer = List::append(&mut self.chunk.local_lists, self.scopes.close_function());
        Ok(())
    }

    /// The id that the next local to be declared will get.
    fn next_local(&self) -> LocalId {
        LocalId::new(self.scopes.locals.len())
    }

    fn reserve_locals(&mut self, count: usize) -> Parsed<()> {
        self.scopes.reserve(count).map_err(|LimitExceeded(message)| self.error(&message))
    }

    fn declare(&mut self, name: StrId) -> Parsed<LocalId> {
        self.reserve_locals(1)?;
        Ok(self.scopes.declare(name))
    }

    fn declare_next_name(&mut self) -> Parsed<LocalId> {
        let name = self.name()?;
        self.declare(name)
    }

    /// Lists the locals declared from `first` on.
    fn locals_since(&mut self, first: LocalId) -> List<LocalId> {
        let ids = (first.index()..self.scopes.locals.len()).map(LocalId::new);
        List::append(&mut self.chunk.local_lists, ids)
    }

    fn bind_all(&mut self, locals: List<LocalId>) {
        for &local in &self.chunk[locals] {
            self.scopes.bind(local);
        }
    }

    /// Runs `parse` one level deeper.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.rule_error("C stack overflow".to_owned()));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// The line on which the current token ends.
    fn line(&self) -> u32 {
        self.lexer.line
    }

    fn advance(&mut self) -> Parsed<()> {
        if porcini::running::is_stopping() {
            return Err(self.error("interrupted"));
        }
        (self.previous_line, self.previous_end) = (self.line(), self.lexer.position);
        self.token = match self.lookahead.take() {
            Some(token) => token,
            None => self.lexer.next_token()?,
        };
        Ok(())
    }

    /// Reads the token after the current one. The current one must be consumed next.
    fn look_ahead(&mut self) -> Parsed<Token> {
        Ok(*self.lookahead.insert(self.lexer.next_token()?))
    }

    fn at(&self, expected: Fixed) -> bool {
        matches!(self.token, Token::Fixed(found) if found == expected)
    }

    fn eat(&mut self, expected: Fixed) -> Parsed<bool> {
        let found = self.at(expected);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn expect(&mut self, expected: Fixed) -> Parsed<()> {
        if self.at(expected) {
            self.advance()
        } else {
            Err(self.error(&format!("{expected} expected")))
        }
    }

    /// Expects the `closer` of the `opener` that is on `line`.
    fn expect_closing(&mut self, closer: Fixed, opener: Fixed, line: u32) -> Parsed<()> {
        if self.at(closer) || line == self.line() {
            return self.expect(closer);
        }
        Err(self.error(&format!("{closer} expected (to close {opener} at line {line})")))
    }

    fn name(&mut self) -> Parsed<StrId> {
        let Token::Name(name) = self.token else { return Err(self.error("<name> expected")) };
        self.advance()?;
        Ok(name)
    }

    fn spelling(&self, name: StrId) -> Cow<'_, str> {
        String::from_utf8_lossy(self.lexer.strings.get(name))
    }

    /// An error that points at the current token.
    fn error(&self, message: &str) -> Box<SyntaxError> {
        self.lexer.error_near(self.token, message)
    }

    /// An error in code that the grammar allows, so that no token is to blame.
    fn rule_error(&self, message: String) -> Box<SyntaxError> {
        SyntaxError::new(self.line(), message)
    }
}
