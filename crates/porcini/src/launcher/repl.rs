//! Reading the entries of a REPL.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::rc::Rc;

use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};

use crate::{Console, Cx, Language, Runtime};

const REMEMBERED_ENTRIES: usize = 1000;

/// Reads entries of one or more lines from standard input. At a terminal they can be edited, and
/// recalled from a history that is kept in `~/.porcini_ID_history`.
pub struct LineEditor {
    console: Rc<Console>,
    terminal: Option<DefaultEditor>,
    history: Option<PathBuf>,
}

enum Line {
    Text(Vec<u8>),
    Cancelled,
    End,
}

impl LineEditor {
    /// An editor with a language's history.
    pub fn new(cx: Cx<'_>, language: &Language) -> Self {
        let console = cx.console().clone();
        let history = std::env::home_dir();
        let history = history.map(|home| home.join(format!(".porcini_{}_history", language.id)));
        let open = || {
            let config = Config::builder().max_history_size(REMEMBERED_ENTRIES).ok()?.build();
            let mut editor = DefaultEditor::with_config(config).ok()?;
            // There is no history at first.
            let _ = history.as_ref().map(|file| editor.load_history(file));
            Some(editor)
        };
        let is_terminal = io::stdin().is_terminal() && !console.is_redirected();
        Self { terminal: is_terminal.then(open).flatten(), console, history }
    }

    /// Reads lines until what `parse` makes of them all needs no more, or the input ends. The first
    /// line gets the first prompt, and the others the second. Ctrl-C starts the entry again.
    ///
    /// It gives nothing if the input has ended before the entry.
    pub fn read_entry<T>(
        &mut self,
        prompts: [&str; 2],
        mut parse: impl FnMut(&[u8]) -> T,
        needs_more: impl Fn(&T) -> bool,
    ) -> io::Result<Option<T>> {
        let (mut text, mut parsed) = (Vec::new(), None);
        while parsed.as_ref().is_none_or(&needs_more) {
            match self.read_line(prompts[usize::from(parsed.is_some())])? {
                Line::Text(line) => {
                    text.extend(parsed.is_some().then_some(b'\n').into_iter().chain(line));
                    parsed = Some(parse(&text));
                }
                Line::Cancelled => (text, parsed) = (Vec::new(), None),
                Line::End => break,
            }
        }
        if let Some(editor) = &mut self.terminal
            && let Ok(true) = editor.add_history_entry(String::from_utf8_lossy(&text))
        {
            // A history that cannot be saved is no reason to end the session.
            let _ = self.history.as_ref().map(|file| editor.append_history(file));
        }
        Ok(parsed)
    }

    fn read_line(&mut self, prompt: &str) -> io::Result<Line> {
        let Some(editor) = &mut self.terminal else {
            self.console.write(prompt.as_bytes())?;
            let mut line = Vec::new();
            let count = self.console.read(|input| input.read_until(b'\n', &mut line))?;
            line.pop_if(|last| *last == b'\n');
            return Ok(if count == 0 { Line::End } else { Line::Text(line) });
        };
        self.console.flush()?;
        match editor.readline(prompt) {
            Ok(line) => Ok(Line::Text(line.into())),
            Err(ReadlineError::Interrupted) => Ok(Line::Cancelled),
            Err(ReadlineError::Eof) => Ok(Line::End),
            Err(error) => Err(io::Error::other(error)),
        }
    }
}
