//! Parses blocks and statements.

use super::Parser;
use crate::syntax::Parsed;
use crate::syntax::ast::{
    Attribute, Block, Branch, Expr, ExprId, Form, Label, LabelId, List, Stmt, StmtId, StrId, Target,
};
use crate::syntax::jumps::Jump;
use crate::syntax::token::{Fixed, Token};

/// How many hidden locals each kind of `for` counts towards the function's limit.
const NUMERIC_FOR_STATE: usize = 3;
const GENERIC_FOR_STATE: usize = 4;

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parsed<Block> {
        self.scoped(Self::statements)
    }

    /// Runs `parse`, then hides the locals and labels that it declared.
    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let (scope, labels) = (self.scopes.open_scope(), self.jumps.visible_count());
        let parsed = parse(self)?;
        self.scopes.close_scope(scope);
        self.jumps.keep_visible(labels);
        Ok(parsed)
    }

    fn at_block_end(&self) -> bool {
        use Fixed::{Else, Elseif, End, Until};
        matches!(self.token, Token::EndOfSource | Token::Fixed(Else | Elseif | End | Until))
    }

    fn statements(&mut self) -> Parsed<Block> {
        let start = self.open_statements.len();
        let first = self.next_statement();
        let mut has_returned = false;
        while !has_returned && !self.at_block_end() {
            has_returned = self.at(Fixed::Return);
            if self.at(Fixed::DoubleColon) {
                self.labels(first)?;
            } else if !self.eat(Fixed::Semicolon)? {
                let start = self.line();
                let (statement, line) = self.nested(Self::statement)?;
                self.add_statement(statement, start, line);
            }
        }
        Ok(List::append(&mut self.chunk.statement_lists, self.open_statements.drain(start..)))
    }

    /// The id that the next statement to end will get.
    fn next_statement(&self) -> StmtId {
        StmtId::new(self.chunk.statements.len())
    }

    fn add_statement(&mut self, statement: Stmt, start: u32, line: u32) {
        self.open_statements.push(self.next_statement());
        self.chunk.statements.push(statement);
        self.chunk.statement_lines.push(line);
        self.chunk.statement_starts.push(start);
    }

    /// Parses one statement and gives the line for its errors.
    fn statement(&mut self) -> Parsed<(Stmt, u32)> {
        let parse_rest = match self.token {
            Token::Fixed(Fixed::If) => Self::if_statement,
            Token::Fixed(Fixed::While) => Self::while_loop,
            Token::Fixed(Fixed::Repeat) => Self::repeat_loop,
            Token::Fixed(Fixed::For) => Self::for_loop,
            Token::Fixed(Fixed::Do) => Self::do_block,
            Token::Fixed(Fixed::Function) => Self::function_statement,
            Token::Fixed(Fixed::Local) => Self::local_statement,
            Token::Fixed(Fixed::Return) => Self::return_statement,
            Token::Fixed(Fixed::Break) => Self::break_statement,
            Token::Fixed(Fixed::Goto) => Self::goto_statement,
            _ => return self.call_or_assignment(),
        };
        let keyword_line = self.line();
        self.advance()?;
        parse_rest(self, keyword_line)
    }

    fn if_statement(&mut self, line: u32) -> Parsed<(Stmt, u32)> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat(Fixed::Elseif)? {
            let (start, condition) = (self.previous_line, self.expression()?);
            self.expect(Fixed::Then)?;
            self.settle(condition);
            let lines = (start, self.previous_line);
            branches.push(Branch { condition, lines, body: self.block()? });
        }
        let otherwise = if self.eat(Fixed::Else)? { self.block()? } else { Block::default() };
        self.expect_closing(Fixed::End, Fixed::If, line)?;
        Ok((
            Stmt::If { branches: List::append(&mut self.chunk.branches, branches), otherwise },
            line,
        ))
    }

    fn do_block(&mut self, line: u32) -> Parsed<(Stmt, u32)> {
        let body = self.block()?;
        self.expect_closing(Fixed::End, Fixed::Do, line)?;
        Ok((Stmt::Do(body), line))
    }

    fn loop_statements(&mut self) -> Parsed<Block> {
        self.jumps.enter_loop();
        let body = self.statements()?;
        self.jumps.leave_loop();
        Ok(body)
    }

    /// Parses `do ... end` for the loop that `keyword` opened on `line`.
    fn loop_body(&mut self, keyword: Fixed, line: u32) -> Parsed<Block> {
        self.expect(Fixed::Do)?;
        let body = self.scoped(Self::loop_statements)?;
        self.expect_closing(Fixed::End, keyword, line)?;
        Ok(body)
    }

    fn while_loop(&mut self, line: u32) -> Parsed<(Stmt, u32)> {
        let condition = self.expression()?;
        Ok((Stmt::While { condition, body: self.loop_body(Fixed::While, line)? }, line))
    }

    fn repeat_loop(&mut self, line: u32) -> Parsed<(Stmt, u32)> {
        self.scoped(|parser| {
            let body = parser.loop_statements()?;
            parser.expect_closing(Fixed::Until, Fixed::Repeat, line)?;
            Ok((Stmt::Repeat { body, condition: parser.expression()? }, line))
        })
    }

    fn for_loop(&mut self, line: u32) -> Parsed<(Stmt, u32)> {
        let name = self.name()?;
        self.scoped(|parser| match parser.token {
            Token::Fixed(Fixed::Assign) => parser.numeric_for(name, line),
            Token::Fixed(Fixed::Comma | Fixed::In) => parser.generic_for(name, line),
            _ => Err(parser.error("'=' or 'in' expected")),
        })
    }

    fn numeric_for(&mut self, name: StrId, line: u32) -> Parsed<(Stmt, u32)> {
        self.reserve_locals(NUMERIC_FOR_STATE)?;
        let variable = self.declare(name)?;
        self.advance()?;
        let start = self.expression()?;
        self.expect(Fixed::Comma)?;
        let limit = self.expression()?;
        let step = if self.eat(Fixed::Comma)? { Some(self.expression()?) } else { None };
        self.scopes.bind(variable);
        let do_line = self.line();
        let body = self.loop_body(Fixed::For, line)?;
        Ok((Stmt::NumericFor { variable, start, limit, step, body }, do_line))
    }

    fn generic_for(&mut self, first_name: StrId, line: u32) -> Parsed<(Stmt, u32)> {
        self.reserve_locals(GENERIC_FOR_STATE)?;
        let first = self.declare(first_name)?;
        while self.eat(Fixed::Comma)? {
            self.declare_next_name()?;
        }
        let variables = self.locals_since(first);
        self.expect(Fixed::In)?;
        let call_line = self.line();
        let values = self.expression_list()?;
        self.bind_all(variables);
        let do_line = self.line();
        let body = self.loop_body(Fixed::For, line)?;
        Ok((Stmt::GenericFor { variables, values, body, do_line }, call_line))
    }

    fn function_statement(&mut self, line: u32) -> Parsed<(Stmt, u32)> {
        let mut path = self.variable()?;
        let mut is_method = false;
        while !is_method && (self.at(Fixed::Dot) || self.at(Fixed::Colon)) {
            is_method = self.at(Fixed::Colon);
            path = self.member(path)?;
        }
        let target = self.take_target(path)?;
        let form = if is_method { Form::Method } else { Form::Function };
        let function = self.function_body(line, form)?;
        self.note_assignment(target)?;
        let value = self.add_expression(Expr::Function(function), self.previous_line);
        let targets = List::append(&mut self.chunk.targets, [target]);
        let values = List::append(&mut self.chunk.expression_lists, [value]);
        Ok((Stmt::Assign { targets, values }, line))
    }

    fn local_statement(&mut self, line: u32) -> Parsed<(Stmt, u32)> {
        if !self.eat(Fixed::Function)? {
            return Ok((self.local_variables()?, self.previous_line));
        }
        let local = self.declare_next_name()?;
        self.scopes.bind(local);
        Ok((
            Stmt::LocalFunction {
                local,
                function: self.function_body(self.line(), Form::Function)?,
            },
            line,
        ))
    }

    fn local_variables(&mut self) -> Parsed<Stmt> {
        let first = self.next_local();
        let mut has_close = false;
        let last_attribute = loop {
            let local = self.declare_next_name()?;
            let attribute = self.attribute()?;
            self.scopes.locals[local.index()].attribute = attribute;
            if attribute == Some(Attribute::Close) && std::mem::replace(&mut has_close, true) {
                return Err(
                    self.rule_error("multiple to-be-closed variables in local list".to_owned())
                );
            }
            if !self.eat(Fixed::Comma)? {
                break attribute;
            }
        };
        let locals = self.locals_since(first);
        let values =
            if self.eat(Fixed::Assign)? { self.expression_list()? } else { List::default() };
        // Only the last local of a list can be a compile-time constant.
        let last = locals.len() - 1;
        let constant = match (last_attribute, self.chunk[values].get(last..)) {
            (Some(Attribute::Const), Some(&[value])) => self.constant(value),
            _ => None,
        };
        self.scopes.locals[first.index() + last].constant = constant;
        self.bind_all(locals);
        Ok(match constant {
            Some(_) => Stmt::Local { locals: locals.without_last(), values: values.without_last() },
            None => Stmt::Local { locals, values },
        })
    }

    fn attribute(&mut self) -> Parsed<Option<Attribute>> {
        if !self.eat(Fixed::Less)? {
            return Ok(None);
        }
        let name = self.name()?;
        self.expect(Fixed::Greater)?;
        match &*self.spelling(name) {
            "const" => Ok(Some(Attribute::Const)),
            "close" => Ok(Some(Attribute::Close)),
            other => Err(self.rule_error(format!("unknown attribute '{other}'"))),
        }
    }

    fn return_statement(&mut self, _keyword_line: u32) -> Parsed<(Stmt, u32)> {
        let is_bare = self.at_block_end() || self.at(Fixed::Semicolon);
        let values = if is_bare { List::default() } else { self.expression_list()? };
        let line = self.previous_line;
        self.eat(Fixed::Semicolon)?;
        Ok((Stmt::Return(values), line))
    }

    fn call_or_assignment(&mut self) -> Parsed<(Stmt, u32)> {
        let mut expression = self.call_or_place()?;
        if !self.at(Fixed::Assign) && !self.at(Fixed::Comma) {
            if !self.chunk[expression].is_multi_valued() {
                return Err(self.error("syntax error"));
            }
            return Ok((Stmt::Call(expression), self.chunk.expression_line(expression)));
        }
        let mut targets = Vec::new();
        loop {
            let target = self.take_target(expression)?;
            self.note_assignment(target)?;
            targets.push(target);
            if !self.eat(Fixed::Comma)? {
                break;
            }
            if targets.len() > super::MAX_NESTING {
                return Err(self.rule_error("C stack overflow".to_owned()));
            }
            expression = self.call_or_place()?;
        }
        self.expect(Fixed::Assign)?;
        let targets = List::append(&mut self.chunk.targets, targets);
        Ok((Stmt::Assign { targets, values: self.expression_list()? }, self.previous_line))
    }

    /// Parses a suffixed expression, rejecting a bare `(a)`, whose parentheses leave no node.
    fn call_or_place(&mut self) -> Parsed<ExprId> {
        let is_parenthesized = self.at(Fixed::OpenParen);
        let prefix = self.prefix()?;
        let whole = self.suffixes(prefix)?;
        if is_parenthesized && whole == prefix {
            Err(self.error("syntax error"))
        } else {
            Ok(whole)
        }
    }

    /// Replaces the newest expression by the place that it reads.
    fn take_target(&mut self, newest: ExprId) -> Parsed<Target> {
        let target = match self.chunk[newest] {
            Expr::Local(local) => Target::Local(local),
            Expr::Global { environment, name } => Target::Global { environment, name },
            Expr::Member { table, name } => Target::Member { table, name },
            Expr::Index { table, key } => Target::Index { table, key },
            _ => return Err(self.error("syntax error")),
        };
        self.discard_newest();
        Ok(target)
    }

    fn note_assignment(&mut self, target: Target) -> Parsed<()> {
        match target {
            Target::Local(local) => {
                let local = &mut self.scopes.locals[local.index()];
                local.reassigned = true;
                if local.attribute.is_some() {
                    let name = local.name;
                    let name = self.spelling(name);
                    return Err(
                        self.rule_error(format!("attempt to assign to const variable '{name}'"))
                    );
                }
            }
            Target::Member { table, name } => {
                if let Expr::Local(local) = self.chunk[table] {
                    self.scopes.note_assigned_field(local, name);
                }
            }
            Target::Global { .. } | Target::Index { .. } => {}
        }
        Ok(())
    }

    /// Describes the statement being parsed as a jump.
    fn jump(&self, line: u32) -> Jump {
        Jump { statement: self.next_statement(), line, next_local: self.next_local() }
    }

    fn break_statement(&mut self, line: u32) -> Parsed<(Stmt, u32)> {
        self.jumps.note_break(self.jump(line));
        Ok((Stmt::Break, line))
    }

    fn goto_statement(&mut self, _keyword_line: u32) -> Parsed<(Stmt, u32)> {
        let line = self.line();
        let name = self.name()?;
        let label = self.jumps.visible_label(name);
        if label.is_none() {
            self.jumps.wait_for(name, self.jump(line));
        }
        // A forward jump's statement is rewritten when its label is defined.
        Ok((Stmt::Goto(label.unwrap_or_default()), line))
    }

    /// Parses a run of labels and empty statements, in the block that began at `block_start`.
    fn labels(&mut self, block_start: StmtId) -> Parsed<()> {
        let first = self.chunk.labels.len();
        loop {
            let line = self.line();
            if self.eat(Fixed::DoubleColon)? {
                let name = self.name()?;
                self.expect(Fixed::DoubleColon)?;
                self.add_statement(Stmt::Label(LabelId::new(self.chunk.labels.len())), line, line);
                self.chunk.labels.push(Label { name, line });
            } else if !self.eat(Fixed::Semicolon)? {
                break;
            }
        }
        // Of two equal labels in a run, PUC Lua names the later as the original.
        let mut run = (first..self.chunk.labels.len()).rev();
        run.try_for_each(|label| self.define_label(LabelId::new(label), block_start))
    }

    fn define_label(&mut self, label: LabelId, block_start: StmtId) -> Parsed<()> {
        let name = self.chunk[label].name;
        if let Some(original) = self.jumps.visible_label(name) {
            let (name, line) = (self.spelling(name), self.chunk[original].line);
            return Err(self.rule_error(format!("label '{name}' already defined on line {line}")));
        }
        // A block's locals end before its trailing labels, unless an `until` can still see them.
        let locals_have_ended = self.at_block_end() && !self.at(Fixed::Until);
        for jump in self.jumps.define(name, label, block_start) {
            if !locals_have_ended
                && let Some(local) = self.scopes.first_bound_since(jump.next_local)
            {
                let (name, line, local) =
                    (self.spelling(name), jump.line, self.spelling(local.name));
                return Err(self.rule_error(format!(
                    "<goto {name}> at line {line} jumps into the scope of local '{local}'"
                )));
            }
            self.chunk.statements[jump.statement.index()] = Stmt::Goto(label);
        }
        Ok(())
    }
}
