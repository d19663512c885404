//! The conventions around a chunk's text: what a file may start with, and how chunks are named.

use crate::text::until_zero;

/// The most bytes that [`chunk_id`] returns.
const MAX_ID_LENGTH: usize = 59;
const ELLIPSIS: &[u8] = b"...";

/// Drops a UTF-8 byte order mark and a first line that starts with `#`. That line's newline
/// stays, so that line numbers are those of the file.
pub fn skip_file_prefix(file: &[u8]) -> &[u8] {
    let text = file.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(file);
    if !text.starts_with(b"#") {
        return text;
    }
    &text[memchr::memchr(b'\n', text).unwrap_or(text.len())..]
}

/// The short form of a chunk's name that messages use: `=text` and `@file` lose their mark, and
/// anything else is source code, shown as `[string "first line..."]`.
pub fn chunk_id(name: &[u8]) -> Vec<u8> {
    match until_zero(name) {
        [b'=', text @ ..] => text[..text.len().min(MAX_ID_LENGTH)].to_vec(),
        [b'@', file @ ..] if file.len() <= MAX_ID_LENGTH => file.to_vec(),
        [b'@', file @ ..] => {
            [ELLIPSIS, &file[file.len() - (MAX_ID_LENGTH - ELLIPSIS.len())..]].concat()
        }
        code => {
            let (open, close): (&[u8], &[u8]) = (b"[string \"", b"\"]");
            let room = MAX_ID_LENGTH - open.len() - ELLIPSIS.len() - close.len();
            let shown = code.iter().take(room).take_while(|&&byte| byte != b'\n').count();
            let is_whole = shown == code.len() && shown < room;
            [open, &code[..shown], if is_whole { b"" } else { ELLIPSIS }, close].concat()
        }
    }
}
