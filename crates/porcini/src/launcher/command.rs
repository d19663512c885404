//! The command of a language that has none of its own: it runs a file or, given none, a REPL.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;

use super::LineEditor;
use crate::{
    Cx, Exit, Failure, FailureKind, IntoValue, Language, Root, Runtime, Scope, Source, Str,
    SyntaxError, Thrown, Value, Values,
};

/// `EX_USAGE` of `sysexits.h`.
const WRONG_ARGUMENTS: u8 = 64;

/// Runs the command with these arguments, the program's name first, and gives the exit status.
pub fn run(scope: &mut Scope<'_>, language: &'static Language, arguments: &[OsString]) -> u8 {
    let mut session = Session { scope, language };
    let arguments = &arguments[1..];
    let outcome = match arguments.strip_prefix(&["--".into()]).unwrap_or(arguments) {
        [] => session.converse(),
        [file, rest @ ..] => session.run_file(file.as_ref(), rest),
    };
    session.end(outcome)
}

struct Session<'a, 'vm> {
    scope: &'a mut Scope<'vm>,
    language: &'static Language,
}

impl Session<'_, '_> {
    fn run_file(&mut self, path: &Path, arguments: &[OsString]) -> Result<(), Failure> {
        let source = Source::read(path).map_err(|error| {
            Failure::new(FailureKind::Io, format!("cannot read {}: {error}", path.display()))
        })?;
        let (program, takes_arguments) = self.compile(&source)?;
        if !takes_arguments && !arguments.is_empty() {
            self.say(&format!("A {} program takes no arguments.", self.language.name));
            let exit = Exit { status: WRONG_ARGUMENTS, finalizes: false };
            return Err(Failure::new(FailureKind::Exit(exit), ""));
        }
        self.call(&program, arguments).map(drop)
    }

    /// Each entry is a program of its own, and an error ends only that one.
    fn converse(&mut self) -> Result<(), Failure> {
        let mut editor = self.scope.with(|cx| LineEditor::new(cx, self.language));
        let prompts = if std::io::stdin().is_terminal() { ["> ", "... "] } else { ["", ""] };
        loop {
            let entry = editor.read_entry(
                prompts,
                |text| self.compile(&Source::entry("stdin", text)),
                |compiled| compiled.as_ref().is_err_and(|error| error.is_incomplete),
            );
            let entry = entry.map_err(|error| {
                Failure::new(FailureKind::Io, format!("cannot read standard input: {error}"))
            })?;
            let Some(compiled) = entry else { return Ok(()) };
            match compiled.map_err(Failure::from).and_then(|(program, _)| self.answer(&program)) {
                Err(failure) if ends_session(&failure) => return Err(failure),
                Err(failure) => self.report(&failure),
                Ok(()) => {}
            }
        }
    }

    fn answer(&mut self, program: &Root) -> Result<(), Failure> {
        let results = self.call(program, &[])?;
        self.scope.with(|cx| {
            let results = results.get(cx).cast().unwrap_or(Values::NONE);
            if results.as_slice().iter().all(|value| value.is_nil()) {
                return Ok(());
            }
            let show = |&value| (self.language.show)(cx, value);
            let shown: Vec<_> = results.as_slice().iter().map(show).collect();
            writeln!(cx.console(), "{}", shown.join("\t")).map_err(|it| Failure::of_output(&it))
        })
    }

    /// A source's function, and whether that has parameters.
    fn compile(&self, source: &Source) -> Result<(Root, bool), SyntaxError> {
        self.scope.with(|cx| {
            let function = cx.compile(self.language, source)?;
            let prototype = function.prototype();
            Ok((cx.root(function), prototype.parameters() > 0 || prototype.signature().variadic))
        })
    }

    fn call(&mut self, program: &Root, arguments: &[OsString]) -> Result<Root, Failure> {
        let results = self.scope.call(|cx| {
            #[cfg(unix)]
            cx.interrupter().catch_ctrl_c();
            Ok((program.get(cx), strings(cx, arguments)))
        });
        results.map_err(|thrown| self.failure(thrown))
    }

    fn failure(&mut self, thrown: Thrown) -> Failure {
        let error = self.scope.catch(thrown);
        self.scope.failure(&error)
    }

    /// Reports how the session has ended, runs finalizers, and flushes all output.
    fn end(mut self, outcome: Result<(), Failure>) -> u8 {
        let mut exit = outcome.map_or_else(|it| self.exit_for(&it), |()| Exit::SUCCESS);
        if exit.finalizes
            && let Err(thrown) = self.scope.finalize_everything()
        {
            let failure = self.failure(thrown);
            exit = self.exit_for(&failure);
        }
        match self.scope.flush() {
            Err(error) if exit.status == 0 => self.exit_for(&Failure::of_output(&error)).status,
            _ => exit.status,
        }
    }

    fn exit_for(&self, failure: &Failure) -> Exit {
        if let FailureKind::Exit(exit) = failure.kind {
            return exit;
        }
        self.report(failure);
        Exit { status: failure.exit_status(), finalizes: !is_past_limit(failure) }
    }

    fn report(&self, failure: &Failure) {
        self.say(&match self.language.report {
            Some(report) => report(failure),
            None => failure.annotated(
                anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never,
            ),
        });
    }

    /// Writes a line to standard error, after which there is nowhere to report a failure.
    fn say(&self, text: &str) {
        let _ = self.scope.with(|cx| cx.console().write_error(format!("{text}\n").as_bytes()));
    }
}

/// Whether no more guest code may run.
fn is_past_limit(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::Limit(limit) if limit != crate::Limit::Stack)
}

fn ends_session(failure: &Failure) -> bool {
    is_past_limit(failure) || matches!(failure.kind, FailureKind::Exit(_) | FailureKind::Io)
}

fn strings<'gc>(cx: Cx<'gc>, arguments: &[OsString]) -> Values<'gc> {
    let string = |argument: &OsString| Str::new(cx, argument.as_encoded_bytes()).into_value();
    Values::from_slice(cx, &arguments.iter().map(string).collect::<Vec<Value>>())
}
