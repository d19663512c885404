//! The options that every launcher has.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use crate::{Context, Counters, Options, Statistics, Stress};

#[derive(Parser)]
pub struct CommandLine {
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
    pub stats: bool,

    /// A file and its arguments. Without one, a REPL starts
    #[arg(value_name = "FILE", trailing_var_arg = true)]
    pub program: Vec<OsString>,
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
    pub fn options(&self) -> Options {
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
            compilations, failed_compilations, inlined_calls, loop_entries, deoptimizations,
            invalidations, hot_calls_interpreted, graph_evaluations, code_bytes
        } = context.counters(), std::cell::Cell::get;
        Statistics {
            bytes_in_use, bytes_allocated, minor_collections, full_collections
        } = context.heap().statistics(), std::convert::identity;
    }
}
