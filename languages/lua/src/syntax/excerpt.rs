//! Takes one function out of a chunk, as text that parses by itself to the same function.

use super::ast::{Chunk, Expr, Form, FunctionId};
use super::lexer::Lexer;
use super::token::Token;

/// What the text of a function does not say about it. The default is that of a whole file.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// What the text consists of.
    pub form: Form,
    /// The line where the definition starts, or 0 for a main function.
    pub first_line: u32,
    /// The line on which the text starts.
    pub text_line: u32,
    /// The names that are in scope around it: constants with their values, and upvalues in order.
    pub outer: Vec<(Box<[u8]>, Option<Literal>)>,
}

impl Default for Setting {
    fn default() -> Self {
        Self {
            form: Form::Block,
            first_line: 0,
            text_line: 1,
            outer: vec![((*b"_ENV").into(), None)],
        }
    }
}

/// The value of a constant local.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each is the Lua type of its name")]
pub enum Literal {
    Nil,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    String(Box<[u8]>),
}

/// The text of a function of the chunk that `source` parsed to, without comments or indentation.
/// Each token stays on its line.
pub fn excerpt(source: &[u8], chunk: &Chunk, id: FunctionId) -> (Vec<u8>, Setting) {
    let function = &chunk[id];
    let outer = chunk[function.outer].iter().map(|&local| {
        let constant = chunk[local].constant.map(|constant| match constant {
            Expr::Boolean(value) => Literal::Boolean(value),
            Expr::Integer(value) => Literal::Integer(value),
            Expr::Float(value) => Literal::Float(value),
            Expr::String(contents) => Literal::String(chunk[contents].into()),
            _ => Literal::Nil,
        });
        (chunk[chunk[local].name].into(), constant)
    });
    let setting = Setting {
        form: function.form,
        first_line: function.first_line,
        text_line: function.text_line,
        outer: outer.collect(),
    };
    (tokens_of(&source[function.text.0 as usize..function.text.1 as usize]), setting)
}

fn tokens_of(source: &[u8]) -> Vec<u8> {
    let (mut lexer, mut text) = (Lexer::new(source), Vec::new());
    loop {
        let (end, line) = (lexer.position, lexer.line);
        let token = lexer.next_token().expect("the text has been parsed");
        if token == Token::EndOfSource {
            return text;
        }
        match lexer.line - line - line_breaks_in(lexer.lexeme()) {
            0 => text.extend((lexer.start > end).then_some(b' ')),
            breaks => text.extend((0..breaks).map(|_| b'\n')),
        }
        text.extend(lexer.lexeme());
    }
}

fn line_breaks_in(mut text: &[u8]) -> u32 {
    let mut count = 0;
    while let Some(at) = memchr::memchr2(b'\n', b'\r', text) {
        let is_pair = matches!(text[at..], [b'\n', b'\r', ..] | [b'\r', b'\n', ..]);
        (count, text) = (count + 1, &text[at + 1 + usize::from(is_pair)..]);
    }
    count
}
