//! The `lox` command: runs a file or, given none, each line of standard input.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use porcini::Scope;

const EX_USAGE: u8 = 64;
const EX_IOERR: u8 = 74;

/// Runs the command with these arguments, its own name first, and gives the exit status.
pub fn run(scope: &mut Scope<'_>, arguments: &[OsString]) -> u8 {
    let outcome = match arguments {
        [_] => repl(scope),
        [_, file] => run_file(scope, file.as_ref()),
        [_, separator, file] if separator == "--" => run_file(scope, file.as_ref()),
        _ => Ok(report("Usage: porcini lox [FILE]", EX_USAGE)),
    };
    outcome.unwrap_or_else(|error| report(error, EX_IOERR))
}

fn run_file(scope: &mut Scope<'_>, path: &Path) -> io::Result<u8> {
    let name = path.to_string_lossy();
    let source = std::fs::read_to_string(path)
        .map_err(|error| io::Error::other(format!("Could not read file \"{name}\": {error}.")))?;
    Ok(run_source(scope, &name, &source))
}

/// Each line is a program of its own, and a failure ends only that one.
fn repl(scope: &mut Scope<'_>) -> io::Result<u8> {
    loop {
        if io::stdin().is_terminal() {
            write!(io::stdout(), "> ")?;
            io::stdout().flush()?;
        }
        let mut line = String::new();
        if io::stdin().read_line(&mut line)? == 0 {
            return Ok(0);
        }
        run_source(scope, "stdin", line.trim_end());
    }
}

fn run_source(scope: &mut Scope<'_>, name: &str, source: &str) -> u8 {
    match crate::run(scope, name, source) {
        Ok(()) => 0,
        Err(failure) => report(&failure, failure.exit_code()),
    }
}

/// Writes a line to standard error, and gives the status back.
fn report(message: impl std::fmt::Display, status: u8) -> u8 {
    // If this fails, there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "{message}");
    status
}
