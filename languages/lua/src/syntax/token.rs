//! The tokens of Lua.

use super::ast::StrId;
use crate::text::number::Number;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token {
    Fixed(Fixed),
    Name(StrId),
    String(StrId),
    Number(Number),
    /// A byte that starts no token.
    Stray(u8),
    EndOfSource,
}

macro_rules! fixed_tokens {
    (keywords { $($keyword:ident $word:literal,)* } symbols { $($symbol:ident $text:literal,)* }) => {
        /// A keyword or symbol: a token that is always spelled the same.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Fixed {
            $($keyword,)*
            $($symbol,)*
        }

        impl Fixed {
            pub(super) fn keyword(word: &[u8]) -> Option<Self> {
                match word {
                    $($word => Some(Self::$keyword),)*
                    _ => None,
                }
            }

            pub(super) fn spelling(self) -> &'static [u8] {
                match self {
                    $(Self::$keyword => $word,)*
                    $(Self::$symbol => $text,)*
                }
            }
        }
    };
}

fixed_tokens! {
    keywords {
        And b"and", Break b"break", Do b"do", Else b"else", Elseif b"elseif",
        End b"end", False b"false", For b"for", Function b"function", Goto b"goto",
        If b"if", In b"in", Local b"local", Nil b"nil", Not b"not",
        Or b"or", Repeat b"repeat", Return b"return", Then b"then", True b"true",
        Until b"until", While b"while",
    }
    symbols {
        Plus b"+", Minus b"-", Star b"*", Slash b"/", DoubleSlash b"//",
        Percent b"%", Caret b"^", Hash b"#", Ampersand b"&", Tilde b"~",
        Pipe b"|", ShiftLeft b"<<", ShiftRight b">>", Equal b"==", NotEqual b"~=",
        Less b"<", LessEqual b"<=", Greater b">", GreaterEqual b">=", Assign b"=",
        OpenParen b"(", CloseParen b")", OpenBrace b"{", CloseBrace b"}", OpenBracket b"[",
        CloseBracket b"]", DoubleColon b"::", Semicolon b";", Colon b":", Comma b",",
        Dot b".", Concat b"..", Ellipsis b"...",
    }
}

impl std::fmt::Display for Fixed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "'{}'", self.spelling().escape_ascii())
    }
}
