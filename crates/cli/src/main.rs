//! The `porcini` program: chooses a language, and runs it in a context with the given options.

use std::ffi::OsString;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use porcini::{Context, Counters, Options, Scope, Statistics, Stress};

/// A language that the program runs.
struct Guest {
    /// The name of its own command.
    command: &'static str,
    /// The names of the links through which the program acts as that command.
    links: &'static [&'static str],
    extension: &'static str,
    /// Runs that command with these arguments, its name first, and gives the exit status.
    run: fn(&mut Scope<'_>, &[OsString]) -> u8,
}

const GUESTS: [Guest; 2] = [
    Guest {
        command: "lua",
        links: &["lua", "lua5.4"],
        extension: "lua",
        run: porcini_lua::standalone::run,
    },
    Guest { command: "lox", links: &[], extension: "lox", run: porcini_lox::command::run },
];

/// Runs Lua and Lox programs, compiling their hot code to machine code.
#[derive(Parser)]
#[command(
    name = "porcini",
    version,
    arg_required_else_help = true,
    override_usage = "porcini [OPTIONS] FILE [ARGS]...\n       porcini [OPTIONS] lua [ARGS]...\n       porcini [OPTIONS] lox [FILE]",
    after_help = "Examples:\n  \
        porcini game.lua level1        Run a file with an argument\n  \
        porcini lua -e 'print(6 * 7)'  Run a line of Lua\n  \
        porcini lua                    Run Lua interactively\n  \
        porcini lox                    Run Lox interactively"
)]
struct CommandLine {
    /// Only interpret
    #[arg(long)]
    no_jit: bool,

    /// Print a line to standard error for each compilation, deoptimization and invalidation
    #[arg(long)]
    trace_compilation: bool,

    /// Write the IR of each compilation, after each phase, to this folder
    #[arg(long, value_name = "DIR")]
    dump_graphs: Option<PathBuf>,

    /// Make rare events common, for testing
    #[arg(long, value_name = "MODE", value_delimiter = ',')]
    stress: Vec<StressMode>,

    /// Print the counts of the compiler and the collector to standard error at exit
    #[arg(long)]
    stats: bool,

    /// A file, whose extension picks the language, and its arguments; or `lua` and whatever the
    /// `lua` command takes; or `lox`
    #[arg(value_name = "FILE", required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum StressMode {
    /// Compile everything almost at once, in the foreground
    Compile,
    /// Fail the guards of compiled code at intervals
    Deopt,
    /// Collect very often, and poison what is freed
    Gc,
    /// Run operations through their graphs
    Graph,
}

impl CommandLine {
    fn options(&self) -> Options {
        let has = |mode| self.stress.contains(&mode);
        Options {
            jit: !self.no_jit,
            trace_compilation: self.trace_compilation,
            dump_graphs: self.dump_graphs.clone(),
            stress: Stress {
                compile: has(StressMode::Compile),
                deopt: has(StressMode::Deopt),
                gc: has(StressMode::Gc),
                graph: has(StressMode::Graph),
            },
        }
    }

    /// The language to run, and the arguments of its own command.
    fn guest(&self) -> Result<(&'static Guest, Vec<OsString>), String> {
        let (first, rest) = (Path::new(&self.program[0]), &self.program[1..]);
        let mut arguments = vec![std::env::args_os().next().unwrap_or_else(|| "porcini".into())];
        if let Some(guest) = GUESTS.iter().find(|guest| first == Path::new(guest.command)) {
            return Ok((guest, [&arguments, rest].concat()));
        }
        let guest =
            GUESTS.iter().find(|guest| first.extension().is_some_and(|it| it == guest.extension));
        let guest = guest.ok_or_else(|| {
            let known = GUESTS.map(|guest| format!(".{}", guest.extension)).join(", ");
            let file = first.display();
            format!(
                "cannot tell the language of '{file}': its extension is none of {known}\n\
                 Name the language before it, as in: porcini {} {file}",
                GUESTS[0].command
            )
        })?;
        arguments
            .extend(first.as_os_str().as_encoded_bytes().starts_with(b"-").then(|| "--".into()));
        Ok((guest, [&arguments[..], &self.program].concat()))
    }
}

/// The program's arguments. Through a link that has a name of a language's command, they are all
/// for that command.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let name = arguments.first().and_then(|program| Path::new(program).file_name()?.to_str());
    let linked = name.and_then(|name| GUESTS.iter().find(|guest| guest.links.contains(&name)));
    if let Some(guest) = linked {
        arguments.insert(1, guest.command.into());
    }
    arguments
}

fn main() -> ExitCode {
    let command_line = CommandLine::parse_from(arguments());
    let (guest, arguments) = match command_line.guest() {
        Ok(chosen) => chosen,
        Err(message) => {
            report(&format!("porcini: {message}\n"));
            return ExitCode::FAILURE;
        }
    };
    // The system frees the heap faster than the collector would.
    let mut context = ManuallyDrop::new(porcini::context(command_line.options()));
    let status = context.run(|scope| (guest.run)(scope, &arguments));
    if command_line.stats {
        report(&statistics(&context));
    }
    status.into()
}

/// Writes to standard error, after which there is nowhere to report a failure.
fn report(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// A line for each field of these structs. It does not compile if one is left out.
macro_rules! lines {
    ($($type:ident { $($field:ident),* } = $value:expr, $read:expr;)*) => {
        [$({
            let $type { $($field),* } = $value;
            [$(format!("{}: {}\n", stringify!($field), $read($field))),*].concat()
        }),*].concat()
    };
}

fn statistics(context: &Context) -> String {
    lines! {
        Counters {
            compilations, failed_compilations, inlined_calls, loop_entries, deoptimizations,
            invalidations, hot_calls_interpreted, graph_evaluations, code_bytes
        } = context.counters(), std::cell::Cell::get;
        Statistics {
            bytes_in_use, bytes_allocated, minor_collections, full_collections
        } = context.heap().statistics(), std::convert::identity;
    }
}
