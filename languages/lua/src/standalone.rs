//! The `lua` command: its options, its script and its interactive mode.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;

use porcini::{
    Cx, Error, Exit, Failure, FailureKind, IntoValue, LineEditor, Object, Permission, Result, Root,
    Runtime, Scope, Value, Values,
};

use crate::library::arguments::{Invocation, Source, list_in};
use crate::library::base::{self, VERSION};
use crate::library::convert::{ToValue, ToValues, ValueList, to_string, write_text};
use crate::library::debug::describe_stack;
use crate::library::define::{Module, native, scoped};
use crate::library::io::{describe, streams};
use crate::library::load::{Loaded, Loader};
use crate::library::package;
use crate::meta::{Event, basic_type_name, metamethod};
use crate::{LUA, State, table};

const USAGE: &str = "\
usage: porcini lua [options] [script [args]]
  -e code   run this code
  -l mod    require a module into the global of its name
  -l g=mod  require a module into the global g
  -i        go on interactively after the script
  -v        show the version
  -E        ignore environment variables
  -W        show warnings
  --        end the options
  -         end the options, and run standard input";

/// Does what the `lua` command does, in a new context, and gives the exit status. The first
/// argument is the program's name.
pub fn run(scope: &mut Scope<'_>, arguments: &[OsString]) -> u8 {
    let arguments: Vec<&[u8]> = arguments.iter().map(|argument| argument.as_bytes()).collect();
    let program = arguments.first().and_then(|path| path.rsplit(|&byte| byte == b'/').next());
    let (protected_call, handler) = scope.with(|cx| {
        cx.set_up(&LUA);
        (
            cx.root(base::filtered_call(cx, "?")),
            cx.root(native(cx, "?", scoped!(add_traceback), &[])),
        )
    });
    let mut session =
        Session { scope, program: program.unwrap_or(b"lua"), protected_call, handler };
    let outcome = match CommandLine::parse(&arguments) {
        Ok(command_line) => session.follow(&command_line, &arguments),
        Err(problem) => Err(Stop::Failed(format!("{problem}\n{USAGE}").into())),
    };
    session.end(outcome)
}

/// What an option asks for, in its turn.
enum Action<'a> {
    Execute(&'a [u8]),
    Require(&'a [u8]),
    ShowWarnings,
}

#[derive(Default)]
struct CommandLine<'a> {
    actions: Vec<Action<'a>>,
    /// Its index among the arguments, and its file unless that is standard input.
    script: Option<(usize, Option<&'a [u8]>)>,
    is_interactive: bool,
    shows_version: bool,
    ignores_environment: bool,
}

impl<'a> CommandLine<'a> {
    fn parse(arguments: &[&'a [u8]]) -> Result<Self, String> {
        let mut parsed = Self::default();
        let mut rest = arguments.iter().copied().enumerate().skip(1);
        while parsed.script.is_none()
            && let Some((index, argument)) = rest.next()
        {
            let shown = String::from_utf8_lossy(argument);
            match argument {
                b"-" => parsed.script = Some((index, None)),
                b"--" => parsed.script = rest.next().map(|(index, file)| (index, Some(file))),
                b"-i" => (parsed.is_interactive, parsed.shows_version) = (true, true),
                b"-v" => parsed.shows_version = true,
                b"-E" => parsed.ignores_environment = true,
                b"-W" => parsed.actions.push(Action::ShowWarnings),
                [b'-', letter @ (b'e' | b'l'), attached @ ..] => {
                    let separate =
                        || rest.next().map(|(_, next)| next).filter(|next| !next.starts_with(b"-"));
                    let text = Some(attached).filter(|text| !text.is_empty()).or_else(separate);
                    let text = text.ok_or_else(|| format!("'{shown}' needs argument"))?;
                    parsed.actions.push(if *letter == b'e' {
                        Action::Execute(text)
                    } else {
                        Action::Require(text)
                    });
                }
                [b'-', ..] => return Err(format!("unrecognized option '{shown}'")),
                file => parsed.script = Some((index, Some(file))),
            }
        }
        Ok(parsed)
    }

    fn has_nothing_to_do(&self) -> bool {
        let executes = self.actions.iter().any(|action| matches!(action, Action::Execute(_)));
        self.script.is_none() && !executes && !self.shows_version
    }
}

/// What ends a session early.
enum Stop {
    Failed(Vec<u8>),
    Exit(Exit),
}

struct Session<'a, 'vm> {
    scope: &'a mut Scope<'vm>,
    program: &'a [u8],
    protected_call: Root,
    handler: Root,
}

impl Session<'_, '_> {
    fn follow(&mut self, command_line: &CommandLine, arguments: &[&[u8]]) -> Result<(), Stop> {
        let is_bare = command_line.has_nothing_to_do();
        let is_interactive =
            command_line.is_interactive || is_bare && std::io::stdin().is_terminal();
        if command_line.shows_version || is_interactive {
            self.write(format!("{VERSION} on Porcini {}\n", env!("CARGO_PKG_VERSION")).as_bytes())?;
        }
        let origin = command_line.script.map_or(0, |(index, _)| index);
        self.scope
            .with(|cx| set_arguments(cx, arguments, origin))
            .map_err(|thrown| self.stop(thrown))?;
        if !command_line.ignores_environment
            && self.scope.with(|cx| cx.permits(Permission::Environment))
        {
            self.read_environment()?;
        }
        for action in &command_line.actions {
            match *action {
                Action::Execute(code) => {
                    self.run_chunk(|loader| loader.text(code, b"=(command line)"), &[])?
                }
                Action::Require(module) => self.require(module)?,
                Action::ShowWarnings => {
                    self.scope.with(|cx| State::of(cx).shows_warnings.set(true))
                }
            }
        }
        match command_line.script {
            Some((index, file)) => {
                self.run_chunk(|loader| loader.file(file), &arguments[index + 1..])?
            }
            None if is_bare && !is_interactive => {
                self.run_chunk(|loader| loader.file(None), &[])?
            }
            None => {}
        }
        if is_interactive { self.converse() } else { Ok(()) }
    }

    fn read_environment(&mut self) -> Result<(), Stop> {
        self.scope.with(package::read_environment);
        let Some((variable, value)) = package::versioned_variable("LUA_INIT") else {
            return Ok(());
        };
        match value.strip_prefix(b"@") {
            Some(file) => self.run_chunk(|loader| loader.file(Some(file)), &[]),
            None => {
                self.run_chunk(|loader| loader.text(value, format!("={variable}").as_bytes()), &[])
            }
        }
    }

    /// Reports how the session has ended, runs finalizers, and flushes all files.
    fn end(mut self, outcome: Result<(), Stop>) -> u8 {
        let mut exit = outcome.map_or_else(|stop| self.exit_for(stop), |()| Exit::SUCCESS);
        if exit.finalizes
            && let Err(thrown) = self.scope.finalize_everything()
        {
            let stop = self.stop(thrown);
            exit = self.exit_for(stop);
        }
        match self.scope.flush() {
            Err(error) if exit.status == 0 => self.exit_for(write_failure(&error)).status,
            _ => exit.status,
        }
    }

    fn exit_for(&self, stop: Stop) -> Exit {
        match stop {
            Stop::Exit(exit) => exit,
            Stop::Failed(message) => {
                self.report(&[self.program, b": ", &message].concat());
                Exit { status: 1, finalizes: true }
            }
        }
    }

    fn stop(&mut self, thrown: porcini::Thrown) -> Stop {
        match self.scope.catch(thrown) {
            Error::Thrown(error) => self.scope.with(|cx| Stop::Failed(error_text(error.get(cx)))),
            abort => match self.scope.failure(&abort) {
                Failure { kind: FailureKind::Exit(exit), .. } => Stop::Exit(exit),
                failure => {
                    let place = failure.trace.section().map(|place| format!("{place}: "));
                    let message = place.unwrap_or_default() + &failure.message;
                    self.report(&[self.program, b": ", message.as_bytes()].concat());
                    Stop::Exit(Exit { status: 1, finalizes: false })
                }
            },
        }
    }

    fn report(&self, message: &[u8]) {
        self.scope.with(|cx| streams(cx).report(&[message, b"\n"].concat()));
    }

    fn write(&self, text: &[u8]) -> Result<(), Stop> {
        self.scope
            .with(|cx| streams(cx).write(&streams(cx).output, text))
            .map_err(|error| write_failure(&error))
    }

    /// Calls a function, and gives its results. An error comes with a traceback.
    fn call(
        &mut self,
        prepare: impl for<'gc> FnOnce(Cx<'gc>) -> (Value<'gc>, Values<'gc>),
    ) -> Result<Root, Stop> {
        let outcome = self.scope.call(|cx| {
            cx.interrupter().catch_ctrl_c();
            let (callee, arguments) = prepare(cx);
            Ok((self.protected_call.get(cx), arguments.after(cx, &[callee, self.handler.get(cx)])))
        });
        let outcome = outcome.map_err(|thrown| self.stop(thrown))?;
        self.scope.with(|cx| match list_in(cx, &outcome) {
            outcome if outcome.get(0).is_nil_or_false() => {
                Err(Stop::Failed(error_text(outcome.get(1))))
            }
            outcome => Ok(cx.root(Values::from_slice(cx, &outcome.as_slice()[1..]))),
        })
    }

    fn load(
        &self,
        load: impl for<'gc> FnOnce(Loader<'gc>) -> Loaded<'gc>,
    ) -> Result<Root, Vec<u8>> {
        self.scope.with(|cx| Ok(cx.root(load(Loader::new(cx))?)))
    }

    fn run_chunk(
        &mut self,
        load: impl for<'gc> FnOnce(Loader<'gc>) -> Loaded<'gc>,
        arguments: &[&[u8]],
    ) -> Result<(), Stop> {
        let chunk = self.load(load).map_err(Stop::Failed)?;
        let called = self.call(|cx| {
            let arguments: ValueList =
                arguments.iter().map(|argument| argument.to_value(cx)).collect();
            (chunk.get(cx), Values::from_slice(cx, &arguments))
        });
        called.map(drop)
    }

    /// Follows `-l global=module`. Without a global, the module's name serves, up to any hyphen.
    fn require(&mut self, text: &[u8]) -> Result<(), Stop> {
        let (global, module) = match memchr::memchr(b'=', text) {
            Some(equals) => (&text[..equals], &text[equals + 1..]),
            None => (&text[..memchr::memchr(b'-', text).unwrap_or(text.len())], text),
        };
        let loaded = self.call(|cx| (Module::globals(cx).get("require"), module.to_values(cx)))?;
        self.scope.with(|cx| {
            Module::globals(cx).set(&String::from_utf8_lossy(global), list_in(cx, &loaded).get(0))
        });
        Ok(())
    }

    /// Runs statements and prints expressions, until the input ends.
    fn converse(&mut self) -> Result<(), Stop> {
        let mut editor = self.scope.with(|cx| LineEditor::new(cx, &LUA));
        while let Some(loaded) = self.read_entry(&mut editor)? {
            match self.answer(loaded) {
                Err(Stop::Failed(message)) => self.report(&message),
                outcome => outcome?,
            }
        }
        self.write(b"\n")
    }

    fn answer(&mut self, loaded: Result<Root, Vec<u8>>) -> Result<(), Stop> {
        let chunk = loaded.map_err(Stop::Failed)?;
        let results = self.call(|cx| (chunk.get(cx), Values::NONE))?;
        if self.scope.with(|cx| !list_in(cx, &results).is_empty()) {
            self.call(|cx| (Module::globals(cx).get("print"), list_in(cx, &results)))?;
        }
        Ok(())
    }

    /// Reads an expression or whole statements, after the prompts that globals hold or the usual ones.
    fn read_entry(&self, editor: &mut LineEditor) -> Result<Option<Result<Root, Vec<u8>>>, Stop> {
        let prompts = [("_PROMPT", "> "), ("_PROMPT2", ">> ")].map(|(global, usual)| {
            self.scope.with(|cx| match to_string(cx, Module::globals(cx).get(global)) {
                Some(custom) => String::from_utf8_lossy(custom.bytes()).into_owned(),
                None => usual.into(),
            })
        });
        let load = |text: &[u8]| self.load(|loader| loader.text(text, b"=stdin"));
        let entry = editor.read_entry(
            [&prompts[0], &prompts[1]],
            |text| load(&[b"return ", text].concat()).or_else(|_| load(text)),
            |loaded| loaded.as_ref().is_err_and(|message| message.ends_with(b"<eof>")),
        );
        entry.map_err(|error| {
            Stop::Failed(format!("cannot read stdin: {}", describe(&error)).into())
        })
    }
}

/// Sets the global `arg`, in which the argument at `origin` has the key zero.
fn set_arguments(cx: Cx<'_>, arguments: &[&[u8]], origin: usize) -> Result<()> {
    let list = Object::new(cx, 0);
    Module::globals(cx).set("arg", list.into_value());
    let mut keyed = (-(origin as i64)..).zip(arguments);
    keyed.try_for_each(|(key, argument)| table::set_integer(cx, list, key, argument.to_value(cx)))
}

fn write_failure(error: &std::io::Error) -> Stop {
    Stop::Failed(format!("cannot write output: {}", describe(error)).into())
}

fn error_text(error: Value<'_>) -> Vec<u8> {
    let mut text = Vec::new();
    if !write_text(&mut text, error) {
        text = format!("(error object is a {} value)", basic_type_name(error)).into();
    }
    text
}

/// The message handler. An error that knows how to show itself gets no traceback.
fn add_traceback(call: &mut Invocation) -> Result<Root> {
    let traceback = call.scope.with_frames(usize::MAX, |cx, frames| describe_stack(cx, frames, 1));
    call.evaluate(|args| {
        let error = args.at(0).or_nil();
        Ok(match metamethod(args.cx, error, Event::ToString) {
            Some(handler) => Source::Call(handler, Values::one(error)),
            None => {
                Source::Value([&*error_text(error), b"\n", &traceback].concat().to_value(args.cx))
            }
        })
    })
}
