//! The main function of a program that runs guest languages.

mod command;
mod options;
mod repl;

use std::ffi::OsString;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

pub use repl::LineEditor;

use crate::{Language, Scope};
use options::CommandLine;

/// A language's own command line. It gets the arguments, with the program's name first, and gives
/// the exit status.
pub type Command = fn(&mut Scope<'_>, &[OsString]) -> u8;

/// A program that runs files and a REPL in its languages, with every option of `porcini`.
///
/// ```no_run
/// # fn example(calc: &'static porcini::Language) -> std::process::ExitCode {
/// porcini::Launcher::new("calc", env!("CARGO_PKG_VERSION")).language(calc).run()
/// # }
/// ```
///
/// Given several languages, it picks one by a file's extension, or by an id before the file. Each
/// may evaluate the others' source. The arguments after a file go, as strings, to the function that
/// the file compiles to; they are refused if that has no parameter.
#[must_use]
pub struct Launcher {
    name: &'static str,
    version: &'static str,
    examples: Option<&'static str>,
    guests: Vec<Guest>,
}

struct Guest {
    language: &'static Language,
    command: Option<Command>,
    links: &'static [&'static str],
}

impl Launcher {
    /// A program without languages, by the name and the version that `--version` shows.
    pub fn new(name: &'static str, version: &'static str) -> Self {
        Self { name, version, examples: None, guests: Vec::new() }
    }

    /// Adds a language.
    pub fn language(mut self, language: &'static Language) -> Self {
        self.guests.push(Guest { language, command: None, links: &[] });
        self
    }

    /// Adds a language that has a command line of its own. Through a link with one of these names,
    /// the program is that command alone.
    pub fn language_with_command(
        mut self,
        language: &'static Language,
        command: Command,
        links: &'static [&'static str],
    ) -> Self {
        self.guests.push(Guest { language, command: Some(command), links });
        self
    }

    /// Ends `--help` with this text.
    pub fn examples(self, text: &'static str) -> Self {
        Self { examples: Some(text), ..self }
    }

    /// Does what the process's arguments ask.
    ///
    /// # Panics
    /// If it has no language.
    pub fn run(self) -> ExitCode {
        assert!(!self.guests.is_empty(), "a launcher needs a language");
        let matches = self.parser().get_matches_from(self.arguments());
        let command_line = CommandLine::from_arg_matches(&matches).unwrap_or_else(|it| it.exit());
        if let Some(shell) = command_line.completions {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut self.parser(), self.name, &mut script);
            return std::io::stdout()
                .write_all(&script)
                .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
        }
        self.follow(&command_line).map_or_else(|message| self.fail(&message), u8::into)
    }

    fn fail(&self, message: &str) -> ExitCode {
        report(&format!("{}: {message}\n", self.name));
        ExitCode::FAILURE
    }

    fn follow(&self, command_line: &CommandLine) -> Result<u8, String> {
        #[cfg(feature = "tools")]
        let mut tools = crate::Tools::prepare(&command_line.tools)?;
        #[cfg(feature = "tools")]
        let (guest, arguments) =
            tools.choose(&command_line.program, |program| self.choose(program))?;
        #[cfg(not(feature = "tools"))]
        let (guest, arguments) = self.choose(&command_line.program)?;
        let languages = self.guests.iter().map(|guest| guest.language).collect();
        // The system frees the heap faster than the collector would.
        let mut context = ManuallyDrop::new(crate::context(command_line.options(languages)));
        #[cfg(feature = "tools")]
        context.run(|scope| tools.start(scope));
        let status = context.run(|scope| match guest.command {
            Some(command) => command(scope, &arguments),
            None => command::run(scope, guest.language, &arguments),
        });
        if command_line.stats {
            report(&options::statistics(&context));
        }
        #[cfg(feature = "tools")]
        tools.finish(status)?;
        Ok(status)
    }

    fn parser(&self) -> clap::Command {
        let list = |part: fn(&Language) -> &'static str, separator| {
            self.guests.iter().map(|guest| part(guest.language)).collect::<Vec<_>>().join(separator)
        };
        let (name, names) = (self.name, list(|language| language.name, " and "));
        let parser = CommandLine::command()
            .name(name)
            .version(self.version)
            .about(format!("Runs {names} programs, compiling their hot code to machine code"))
            .after_help(clap::builder::Resettable::from(self.examples.map(Into::into)));
        if self.guests.len() == 1 {
            return parser;
        }
        let ids = list(|language| language.id, "|");
        let help = "A file, whose extension picks the language, and its arguments; or a language, \
            and whatever its own command takes";
        parser
            .arg_required_else_help(true)
            .mut_arg("program", |program| {
                #[cfg(feature = "tools")]
                return program.required_unless_present("dap").help(help);
                #[cfg(not(feature = "tools"))]
                program.required(true).help(help)
            })
            .override_usage(format!(
                "{name} [OPTIONS] FILE [ARGS]...\n       {name} [OPTIONS] {ids} [ARGS]..."
            ))
    }

    /// The process's arguments. Through a link that has a name of a language's command, they are
    /// all for that command.
    fn arguments(&self) -> Vec<OsString> {
        let mut arguments: Vec<OsString> = std::env::args_os().collect();
        let name = arguments.first().and_then(|program| Path::new(program).file_name()?.to_str());
        let linked = name.and_then(|name| self.guests.iter().find(|it| it.links.contains(&name)));
        if let Some(guest) = linked {
            arguments.insert(1, guest.language.id.into());
        }
        arguments
    }

    /// The language to run, and the arguments of its command.
    fn choose(&self, program: &[OsString]) -> Result<(&Guest, Vec<OsString>), String> {
        let mut arguments = vec![std::env::args_os().next().unwrap_or_else(|| self.name.into())];
        let Some((first, rest)) = program.split_first() else {
            return Ok((&self.guests[0], arguments));
        };
        if let Some(guest) = self.guests.iter().find(|guest| first == guest.language.id) {
            return Ok((guest, [&arguments, rest].concat()));
        }
        let file = Path::new(first);
        let fits = |guest: &&Guest| {
            self.guests.len() == 1
                || file
                    .extension()
                    .is_some_and(|it| it.eq_ignore_ascii_case(guest.language.extension))
        };
        let guest = self.guests.iter().find(fits).ok_or_else(|| {
            let known: Vec<_> = self.guests.iter().map(|guest| guest.language.extension).collect();
            format!(
                "cannot tell the language of '{file}': its extension is none of .{}\n\
                 Name the language before it, as in: {} {} {file}",
                known.join(", ."),
                self.name,
                self.guests[0].language.id,
                file = file.display(),
            )
        })?;
        arguments.extend(first.as_encoded_bytes().starts_with(b"-").then(|| "--".into()));
        Ok((guest, [&arguments, program].concat()))
    }
}

/// Writes to standard error, after which there is nowhere to report a failure.
fn report(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
