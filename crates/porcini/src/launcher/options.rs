//! The options that every launcher has.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};

use crate::{Context, Counters, Language, Limits, Options, Permission, Statistics, Stress};

#[derive(Parser)]
pub struct CommandLine {
    /// Deny files, processes, the environment, native code, debugging, binary chunks and other languages
    #[arg(long)]
    sandbox: bool,

    /// Stop the program if its live objects take more than this, such as 64M
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_memory: Option<usize>,

    /// Stop the program after this much wall time, such as 2s or 500ms
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,

    /// Stop the program after this many calls and passes through loops
    #[arg(long, value_name = "STEPS")]
    max_work: Option<u64>,

    /// Only interpret
    #[arg(long)]
    no_jit: bool,

    /// Compile a function once it has been called this often
    #[arg(long, value_name = "N")]
    hot_calls: Option<u16>,

    /// Compile a loop once it has run this many iterations
    #[arg(long, value_name = "N")]
    hot_iterations: Option<u16>,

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
    pub stats: bool,

    /// Print the script that completes this program's options in a shell
    #[arg(long, value_name = "SHELL", exclusive = true)]
    pub completions: Option<clap_complete::Shell>,

    /// A file and its arguments. Without one, a REPL starts
    #[arg(value_name = "FILE", trailing_var_arg = true, value_hint = clap::ValueHint::AnyPath)]
    pub program: Vec<OsString>,

    #[cfg(feature = "tools")]
    #[command(flatten)]
    pub tools: crate::ToolOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum StressMode {
    /// Compile everything almost at once, in the foreground
    Compile,
    /// Fail the guards of compiled code at intervals
    Deopt,
    /// Wait for each compilation, so that a run can be repeated
    Foreground,
    /// Collect very often, and poison what is freed
    Gc,
    /// Run operations through their graphs
    Graph,
    /// Make most compilations panic
    Panic,
}

/// A `K` is 1,024 bytes.
fn parse_size(text: &str) -> Result<usize, parse_size::Error> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text)?;
    Ok(bytes.try_into().unwrap_or(usize::MAX))
}

impl CommandLine {
    pub fn options(&self, languages: Vec<&'static Language>) -> Options {
        let has = |mode| self.stress.contains(&mode);
        Options {
            jit: !self.no_jit,
            hot_calls: self.hot_calls,
            hot_iterations: self.hot_iterations,
            trace_compilation: self.trace_compilation,
            dump_graphs: self.dump_graphs.clone(),
            stress: Stress {
                compile: has(StressMode::Compile),
                deopt: has(StressMode::Deopt),
                foreground: has(StressMode::Foreground),
                gc: has(StressMode::Gc),
                graph: has(StressMode::Graph),
                panic: has(StressMode::Panic),
            },
            languages: if self.sandbox { Vec::new() } else { languages },
            permissions: if self.sandbox { Vec::new() } else { Permission::ALL.into() },
            limits: Limits {
                memory: self.max_memory,
                time: self.timeout,
                work: self.max_work,
                stack: None,
            },
            ..Options::default()
        }
    }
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

pub fn statistics(context: &Context) -> String {
    lines! {
        Counters {
            compilations, failed_compilations, inlined_calls, splits, loop_entries, deoptimizations,
            failed_guards, invalidations, hot_calls_interpreted, graph_evaluations, code_bytes
        } = context.counters(), std::cell::Cell::get;
        Statistics {
            bytes_in_use, bytes_allocated, minor_collections, full_collections, longest_pause_micros
        } = context.heap().statistics(), std::convert::identity;
    }
}
