//! How a context runs, and what it counts.

use std::cell::Cell;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Language, Limits, Permission, Source};

/// The settings of a context.
#[derive(Clone, Debug)]
pub struct Options {
    /// Whether hot code is compiled.
    pub jit: bool,
    /// How many calls make a function hot, in place of the usual number.
    pub hot_calls: Option<u16>,
    /// How many iterations make a loop hot, in place of the usual number.
    pub hot_iterations: Option<u16>,
    /// Prints a line to standard error for each compilation, deoptimization and invalidation.
    pub trace_compilation: bool,
    /// A folder for the IR of each compilation after each phase.
    pub dump_graphs: Option<PathBuf>,
    /// Modes that make rare events common.
    pub stress: Stress,
    /// The languages whose source a guest may evaluate.
    pub languages: Vec<&'static Language>,
    /// What a guest may do beyond its context. By default, all but calling native code.
    pub permissions: Vec<Permission>,
    /// How much it may use. [`Context::run`](crate::Context::run) is one run.
    pub limits: Limits,
    /// The host's modules, which a language looks at before any files.
    pub modules: Option<Modules>,
}

/// Finds the source of a module by its name.
#[derive(Clone)]
pub struct Modules(pub Arc<FindModule>);

type FindModule = dyn Fn(&str) -> Option<Source> + Send + Sync;

impl fmt::Debug for Modules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Modules")
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            jit: true,
            hot_calls: None,
            hot_iterations: None,
            trace_compilation: false,
            dump_graphs: None,
            stress: Stress::default(),
            languages: Vec::new(),
            permissions: Permission::ALL
                .iter()
                .copied()
                .filter(|&it| it != Permission::NativeCode)
                .collect(),
            limits: Limits::default(),
            modules: None,
        }
    }
}

/// Modes for testing. None changes what a program computes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stress {
    /// Compiles each function at its second call and each loop at its second iteration, in the
    /// foreground.
    pub compile: bool,
    /// Compiles early, and makes compiled code leave for the interpreter at intervals.
    pub deopt: bool,
    /// Waits for each compilation, so that a run can be repeated exactly.
    pub foreground: bool,
    /// Collects very often, and poisons what is freed.
    pub gc: bool,
    /// Interprets each operation by evaluating its graph, not by running its Rust.
    pub graph: bool,
    /// Makes two compilations in three panic, one on each of the compiler's threads.
    pub panic: bool,
}

impl Stress {
    /// Whether the guest's thread does all the compiling, and verifies each phase.
    pub fn compiles_in_foreground(self) -> bool {
        self.compile || self.deopt || self.foreground
    }
}

/// What a context has done so far.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    /// Functions and loops compiled and installed.
    pub compilations: Cell<u64>,
    /// Compilations that failed.
    pub failed_compilations: Cell<u64>,
    /// Guest calls that were inlined in those.
    pub inlined_calls: Cell<u64>,
    /// Call sites that were given a profile of their callee to themselves.
    pub splits: Cell<u64>,
    /// Running loops that moved into compiled code.
    pub loop_entries: Cell<u64>,
    /// Times that a compiled frame moved to the interpreter.
    pub deoptimizations: Cell<u64>,
    /// Those of them that met an operand, a callee or a result that the code was not made for.
    pub failed_guards: Cell<u64>,
    /// Compiled units discarded because an assumption failed.
    pub invalidations: Cell<u64>,
    /// Calls of a function that was due for compilation, but ran in the interpreter.
    pub hot_calls_interpreted: Cell<u64>,
    /// Operations that ran by evaluation of their graphs.
    pub graph_evaluations: Cell<u64>,
    /// Bytes of machine code now in the cache.
    pub code_bytes: Cell<u64>,
}

pub(crate) fn count(counter: &Cell<u64>) {
    counter.update(|count| count + 1);
}
