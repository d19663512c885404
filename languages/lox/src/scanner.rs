//! Splits source into tokens.

const KEYWORDS: [&str; 16] = [
    "and", "class", "else", "false", "for", "fun", "if", "nil", "or", "print", "return", "super",
    "this", "true", "var", "while",
];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    Identifier,
    Number,
    String,
    /// A keyword or punctuation. No token of another kind has the same text.
    Fixed,
    /// Text that is no token, and why.
    Invalid(&'static str),
    #[default]
    End,
}

impl Kind {
    pub const OPEN_STRING: Self = Self::Invalid("Unterminated string.");
}

#[derive(Clone, Copy, Default)]
pub struct Token<'source> {
    pub kind: Kind,
    pub text: &'source str,
    /// The line that it ends on, and the offset after it.
    pub line: u32,
    pub end: usize,
}

pub struct Scanner<'source> {
    rest: &'source str,
    line: u32,
    offset: usize,
}

impl<'source> Scanner<'source> {
    pub fn new(source: &'source str) -> Self {
        Self { rest: source, line: 1, offset: 0 }
    }

    /// The next token. After the last, it gives [`Kind::End`] for ever.
    pub fn next_token(&mut self) -> Token<'source> {
        self.skip_blanks();
        let (kind, length) = measure(self.rest);
        let text = self.take(length);
        Token { kind, text, line: self.line, end: self.offset }
    }

    /// Drops all that is left.
    pub fn give_up(&mut self) {
        self.rest = "";
    }

    fn skip_blanks(&mut self) {
        loop {
            self.take(span(self.rest, |next| matches!(next, ' ' | '\t' | '\r' | '\n')));
            if !self.rest.starts_with("//") {
                return;
            }
            self.take(span(self.rest, |next| next != '\n'));
        }
    }

    fn take(&mut self, length: usize) -> &'source str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.offset += length;
        self.line += taken.matches('\n').count() as u32;
        taken
    }
}

/// The kind and the length of the token that a text starts with.
fn measure(text: &str) -> (Kind, usize) {
    let digits = |text| span(text, |next| next.is_ascii_digit());
    match text.as_bytes() {
        [] => (Kind::End, 0),
        [b'!' | b'=' | b'<' | b'>', b'=', ..] => (Kind::Fixed, 2),
        [first, ..] if b"(){},.;+-*/!=<>".contains(first) => (Kind::Fixed, 1),
        [b'"', ..] => match text[1..].find('"') {
            Some(length) => (Kind::String, length + 2),
            None => (Kind::OPEN_STRING, text.len()),
        },
        [b'0'..=b'9', ..] => {
            let whole = digits(text);
            match text[whole..].strip_prefix('.').map(digits) {
                Some(fraction @ 1..) => (Kind::Number, whole + 1 + fraction),
                _ => (Kind::Number, whole),
            }
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            let word = &text[..span(text, |next| next.is_ascii_alphanumeric() || next == '_')];
            (if KEYWORDS.contains(&word) { Kind::Fixed } else { Kind::Identifier }, word.len())
        }
        _ => (Kind::Invalid("Unexpected character."), text.ceil_char_boundary(1)),
    }
}

/// The length of the run of accepted characters that a text starts with.
fn span(text: &str, accepts: impl Fn(char) -> bool) -> usize {
    text.find(|next| !accepts(next)).unwrap_or(text.len())
}
