//! Splits source into tokens, decoding numerals and strings on the way.

use super::ast::StrId;
use super::interner::Interner;
use super::token::{Fixed, Token};
use super::{Parsed, SyntaxError};
use crate::text::number::parse_number;
use crate::text::{MAX_CODE_POINT, is_space, write_utf8};

pub(super) struct Lexer<'a> {
    source: &'a [u8],
    /// Where the latest token ends.
    pub(super) position: usize,
    /// Where it starts.
    pub(super) start: usize,
    /// The line on which the latest token ends.
    pub(super) line: u32,
    pub(super) strings: Interner,
    /// The decoded contents of the string being read.
    decoded: Vec<u8>,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(source: &'a [u8]) -> Self {
        Self {
            source,
            position: 0,
            start: 0,
            line: 1,
            strings: Interner::default(),
            decoded: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn next_token(&mut self) -> Parsed<Token> {
        use Fixed::*;
        loop {
            self.start = self.position;
            let Some(byte) = self.peek() else { return Ok(Token::EndOfSource) };
            self.position += 1;
            let symbol = match byte {
                b' ' | b'\t' | 0x0B | 0x0C => continue,
                b'\n' | b'\r' => {
                    self.finish_newline(byte);
                    continue;
                }
                b'-' if self.eat(b'-') => {
                    self.comment()?;
                    continue;
                }
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => return Ok(self.word()),
                b'0'..=b'9' => return self.numeral(byte),
                b'"' | b'\'' => return self.quoted_string(byte).map(Token::String),
                b'[' => match self.long_bracket_level() {
                    Ok(level) => return self.long_string(level).map(Token::String),
                    Err(0) => OpenBracket,
                    Err(_) => return Err(self.malformed("invalid long string delimiter")),
                },
                b'.' => match self.peek() {
                    Some(digit @ b'0'..=b'9') => {
                        self.position += 1;
                        return self.numeral(digit);
                    }
                    _ if !self.eat(b'.') => Dot,
                    _ if !self.eat(b'.') => Concat,
                    _ => Ellipsis,
                },
                b'/' if self.eat(b'/') => DoubleSlash,
                b'~' if self.eat(b'=') => NotEqual,
                b'=' if self.eat(b'=') => Equal,
                b'<' if self.eat(b'=') => LessEqual,
                b'<' if self.eat(b'<') => ShiftLeft,
                b'>' if self.eat(b'=') => GreaterEqual,
                b'>' if self.eat(b'>') => ShiftRight,
                b':' if self.eat(b':') => DoubleColon,
                b'+' => Plus,
                b'-' => Minus,
                b'*' => Star,
                b'/' => Slash,
                b'%' => Percent,
                b'^' => Caret,
                b'#' => Hash,
                b'&' => Ampersand,
                b'~' => Tilde,
                b'|' => Pipe,
                b'<' => Less,
                b'>' => Greater,
                b'=' => Assign,
                b'(' => OpenParen,
                b')' => CloseParen,
                b'{' => OpenBrace,
                b'}' => CloseBrace,
                b']' => CloseBracket,
                b';' => Semicolon,
                b':' => Colon,
                b',' => Comma,
                _ => return Ok(Token::Stray(byte)),
            };
            return Ok(Token::Fixed(symbol));
        }
    }

    /// An error that points at `token`, which must be the latest one.
    #[cold]
    pub(super) fn error_near(&self, token: Token, message: &str) -> Box<SyntaxError> {
        match token {
            Token::EndOfSource => SyntaxError::near_end(self.line, message),
            Token::Stray(0) => SyntaxError::new(self.line, message),
            Token::Stray(byte) if !byte.is_ascii_graphic() => {
                SyntaxError::near(self.line, message, format!("<\\{byte}>").as_bytes())
            }
            Token::String(contents) => {
                let raw = self.lexeme();
                let width = match raw {
                    [b'[', rest @ ..] => 2 + rest.iter().take_while(|&&byte| byte == b'=').count(),
                    _ => 1,
                };
                let text = [&raw[..width], self.strings.get(contents), &raw[raw.len() - width..]];
                SyntaxError::near(self.line, message, &text.concat())
            }
            _ => self.malformed(message),
        }
    }

    fn malformed(&self, message: &str) -> Box<SyntaxError> {
        SyntaxError::near(self.line, message, self.lexeme())
    }

    pub(super) fn lexeme(&self) -> &'a [u8] {
        &self.source[self.start..self.position]
    }

    fn peek(&self) -> Option<u8> {
        self.source.get(self.position).copied()
    }

    fn eat_if(&mut self, accepts: impl Fn(u8) -> bool) -> Option<u8> {
        let byte = self.peek().filter(|&byte| accepts(byte))?;
        self.position += 1;
        Some(byte)
    }

    fn eat(&mut self, expected: u8) -> bool {
        self.eat_if(|byte| byte == expected).is_some()
    }

    fn eat_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'a [u8] {
        let length = self.source[self.position..].iter().position(|&byte| !accepts(byte));
        self.take(length)
    }

    /// Consumes `length` bytes, or all that remain.
    fn take(&mut self, length: Option<usize>) -> &'a [u8] {
        let rest = &self.source[self.position..];
        let taken = &rest[..length.unwrap_or(rest.len())];
        self.position += taken.len();
        taken
    }

    /// Counts the line break that began with `first`. CR LF and LF CR are each a single break.
    fn finish_newline(&mut self, first: u8) {
        self.eat(if first == b'\n' { b'\r' } else { b'\n' });
        self.line += 1;
    }

    fn eat_newline(&mut self) -> bool {
        let first = self.eat_if(|byte| matches!(byte, b'\n' | b'\r'));
        first.map(|first| self.finish_newline(first)).is_some()
    }

    fn word(&mut self) -> Token {
        self.eat_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let word = self.lexeme();
        Fixed::keyword(word).map_or_else(|| Token::Name(self.strings.intern(word)), Token::Fixed)
    }

    /// Takes all that looks like part of a numeral, so that `3..2` and `1x` are errors.
    fn numeral(&mut self, first_digit: u8) -> Parsed<Token> {
        let is_hex = first_digit == b'0' && (self.eat(b'x') || self.eat(b'X'));
        let exponent_mark = if is_hex { b'p' } else { b'e' };
        while let Some(byte) = self.peek() {
            if byte.to_ascii_lowercase() == exponent_mark {
                self.position += 1;
                self.eat_if(|sign| matches!(sign, b'+' | b'-'));
            } else if byte.is_ascii_hexdigit() || byte == b'.' {
                self.position += 1;
            } else {
                self.eat_if(|letter| letter.is_ascii_alphabetic() || letter == b'_');
                break;
            }
        }
        parse_number(self.lexeme())
            .map(Token::Number)
            .ok_or_else(|| self.malformed("malformed number"))
    }

    fn comment(&mut self) -> Parsed<()> {
        if self.eat(b'[')
            && let Ok(level) = self.long_bracket_level()
        {
            return self.long_contents(level, "comment");
        }
        self.take(memchr::memchr2(b'\n', b'\r', &self.source[self.position..]));
        Ok(())
    }

    /// After a `[`, counts equals signs. The count is `Ok` if a second `[` follows them.
    fn long_bracket_level(&mut self) -> Result<usize, usize> {
        let level = self.eat_while(|byte| byte == b'=').len();
        if self.eat(b'[') { Ok(level) } else { Err(level) }
    }

    fn long_string(&mut self, level: usize) -> Parsed<StrId> {
        self.long_contents(level, "string")?;
        Ok(self.strings.intern(&self.decoded))
    }

    fn long_contents(&mut self, level: usize, what: &str) -> Parsed<()> {
        let first_line = self.line;
        self.decoded.clear();
        self.eat_newline();
        loop {
            let plain =
                self.take(memchr::memchr3(b']', b'\n', b'\r', &self.source[self.position..]));
            self.decoded.extend_from_slice(plain);
            if self.eat_newline() {
                self.decoded.push(b'\n');
            } else if self.eat(b']') {
                let signs = self.eat_while(|byte| byte == b'=');
                if signs.len() == level && self.eat(b']') {
                    return Ok(());
                }
                self.decoded.push(b']');
                self.decoded.extend_from_slice(signs);
            } else {
                let message = format!("unfinished long {what} (starting at line {first_line})");
                return Err(SyntaxError::near_end(self.line, &message));
            }
        }
    }

    fn quoted_string(&mut self, quote: u8) -> Parsed<StrId> {
        self.decoded.clear();
        loop {
            let plain =
                self.eat_while(|byte| byte != quote && !matches!(byte, b'\\' | b'\n' | b'\r'));
            let is_closed = self.eat(quote);
            if is_closed && self.decoded.is_empty() {
                return Ok(self.strings.intern(plain));
            }
            self.decoded.extend_from_slice(plain);
            match self.peek() {
                _ if is_closed => return Ok(self.strings.intern(&self.decoded)),
                Some(b'\\') => {
                    let backslash = self.position;
                    self.position += 1;
                    self.escape().map_err(|message| {
                        let end = self.source.len().min(self.position + 1);
                        self.string_error(message, &self.source[backslash..end])
                    })?;
                }
                Some(_) => return Err(self.string_error("unfinished string", b"")),
                None => return Err(SyntaxError::near_end(self.line, "unfinished string")),
            }
        }
    }

    /// An error that quotes the string as decoded so far, then `raw`.
    fn string_error(&self, message: &str, raw: &[u8]) -> Box<SyntaxError> {
        SyntaxError::near(self.line, message, &[&self.lexeme()[..1], &self.decoded, raw].concat())
    }

    /// Decodes what follows a backslash. On failure, the position is at the offending byte.
    fn escape(&mut self) -> Result<(), &'static str> {
        if self.eat_newline() {
            self.decoded.push(b'\n');
        } else if self.eat(b'z') {
            while self.eat_newline() || self.eat_if(is_space).is_some() {}
        } else if self.eat(b'x') {
            let byte = self.hex_digit()? << 4 | self.hex_digit()?;
            self.decoded.push(byte as u8);
        } else if self.eat(b'u') {
            let code_point = self.code_point()?;
            write_utf8(&mut self.decoded, code_point);
        } else if self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            let digits = (0..3).map_while(|_| self.eat_if(|byte| byte.is_ascii_digit()));
            let value = digits.fold(0, |value, digit| value * 10 + u32::from(digit - b'0'));
            self.decoded.push(u8::try_from(value).map_err(|_| "decimal escape too large")?);
        } else if let Some(letter) = self.peek() {
            self.decoded.push(match letter {
                b'a' => 0x07,
                b'b' => 0x08,
                b'f' => 0x0C,
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                b'v' => 0x0B,
                b'\\' | b'"' | b'\'' => letter,
                _ => return Err("invalid escape sequence"),
            });
            self.position += 1;
        }
        Ok(())
    }

    fn hex_digit(&mut self) -> Result<u32, &'static str> {
        let digit = self.peek().and_then(|byte| char::from(byte).to_digit(16));
        let digit = digit.ok_or("hexadecimal digit expected")?;
        self.position += 1;
        Ok(digit)
    }

    fn code_point(&mut self) -> Result<u32, &'static str> {
        if !self.eat(b'{') {
            return Err("missing '{'");
        }
        let mut value = self.hex_digit()?;
        while self.peek().is_some_and(|byte| byte.is_ascii_hexdigit()) {
            if value > MAX_CODE_POINT >> 4 {
                return Err("UTF-8 value too large");
            }
            value = value << 4 | self.hex_digit()?;
        }
        if self.eat(b'}') { Ok(value) } else { Err("missing '}'") }
    }
}
