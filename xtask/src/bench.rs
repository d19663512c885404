//! The `bench` task: runs programs on several engines and tabulates what each run costs.
//!
//! The engines take turns within each round, so a machine whose speed drifts slows them all alike.
//! A run is counted only if it prints what the program's first successful run printed.

mod debugger;
mod engine;
mod process;
mod report;
mod suite;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use engine::Engine;
use process::{Capture, Cost};
use report::{Outcome, Report, Row};
use suite::{Program, Suite};

/// What to measure, and on which engines.
#[derive(clap::Args)]
pub struct Options {
    /// Run each .lua file of this folder [default: benchmarks/lua]
    #[arg(group = "suite")]
    folder: Option<PathBuf>,

    /// Run the Lua benchmarks of an Are We Fast Yet checkout
    #[arg(long, value_name = "CHECKOUT", group = "suite")]
    awfy: Option<PathBuf>,

    /// Run the benchmarks of a Crafting Interpreters checkout, beside the `clox` on PATH
    #[arg(long, value_name = "CHECKOUT", group = "suite")]
    lox: Option<PathBuf>,

    /// Run a one-line script
    #[arg(long, group = "suite")]
    startup: bool,

    /// Run only the programs whose name contains this text, in any case
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,

    /// Report the median of this many runs [default: 3, or 300 with --startup]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroUsize>,

    #[command(flatten)]
    engines: engine::Selection,
}

/// Measures the chosen programs, with progress on stderr and a Markdown table on stdout.
pub fn run(options: &Options) -> Result<()> {
    let mut suite = match (&options.awfy, &options.folder) {
        (Some(checkout), _) => Suite::are_we_fast_yet(checkout)?,
        (_, Some(folder)) => Suite::folder(folder)?,
        _ if let Some(checkout) = &options.lox => Suite::lox(checkout)?,
        _ if options.startup => Suite::startup()?,
        _ => Suite::folder(&crate::workspace_root().join("benchmarks/lua"))?,
    };
    if let Some(filter) = &options.filter {
        suite.keep_matching(filter)?;
    }
    let runs = options.runs.map_or(suite.default_runs, NonZeroUsize::get);
    let engines = options.engines.resolve(suite.language)?;

    let mut rows = Vec::new();
    for (index, program) in suite.programs.iter().enumerate() {
        eprintln!("[{}/{}] {}", index + 1, suite.programs.len(), program.name);
        let outcomes = measure(&suite, program, &engines, runs)?;
        rows.push(Row { program: program.name.clone(), outcomes });
    }

    let report = Report { engines: engines.into_iter().map(|it| it.label).collect(), rows, runs };
    print!("{report}");
    ensure!(report.is_sound(), "Porcini failed or outputs differ: see the notes under the table");
    Ok(())
}

/// Runs one program on every engine, `runs` times over. An engine drops out at its first bad run.
fn measure(
    suite: &Suite,
    program: &Program,
    engines: &[Engine],
    runs: usize,
) -> Result<Vec<Outcome>> {
    let mut samples: Vec<Result<Vec<Cost>, Outcome>> =
        engines.iter().map(|_| Ok(Vec::new())).collect();
    let mut expected: Option<(&Engine, Capture)> = None;

    for _ in 0..runs {
        for (engine, state) in engines.iter().zip(&mut samples) {
            let Ok(costs) = state else { continue };
            let mut command = engine.command();
            command.args(&program.arguments).current_dir(&suite.directory);
            let run = process::run(command, engine.is_debugged())?;

            if let Some(reason) = run.failure()? {
                let outcome = if engine.is_peer() { Outcome::CannotRun } else { Outcome::Failed };
                *state = Err(outcome(reason));
                continue;
            }
            costs.push(run.cost);
            let Some((first, output)) = &expected else {
                expected = Some((engine, run.stdout));
                continue;
            };
            if let Some(difference) = suite.comparison.difference(output, &run.stdout)? {
                *state = Err(Outcome::Differs(format!("against {}, {difference}", first.label)));
            }
        }
    }

    let summarize = |state: Result<Vec<Cost>, Outcome>| match state {
        Ok(costs) => Outcome::Measured(Cost::median(&costs)),
        Err(outcome) => outcome,
    };
    Ok(samples.into_iter().map(summarize).collect())
}
