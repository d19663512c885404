//! The `fuzz` task: runs generated programs, and shrinks those on which the compiler or a reference
//! disagrees with the interpreter.

mod generator;
mod grammar;
mod lox;
mod lua;
mod oracle;
mod plan;
mod program;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Subject;
use super::process::processor_time;
use generator::generate;
use grammar::Grammar;
use oracle::{Activity, Oracle};
use plan::Plan;

/// The processor time after which a failing program is taken as small enough.
const SHRINKING_TIME: Duration = Duration::from_secs(30);

/// Which programs to run, and on what.
#[derive(clap::Args)]
pub struct Options {
    /// What to run them on.
    #[command(flatten)]
    pub subject: Subject,

    /// The language of the programs
    #[arg(long, default_value = "lua")]
    pub language: Language,

    /// Run one program for each seed from A up to, but not including, B
    #[arg(long, value_name = "A..B", default_value = "0..1000", value_parser = parse_seeds)]
    pub seeds: Range<u64>,

    /// Write failing programs as they were generated
    #[arg(long)]
    pub no_shrink: bool,

    /// Stop at the first failure
    #[arg(long)]
    pub fail_fast: bool,
}

/// A language that programs can be generated in.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    /// Lua 5.4
    Lua,
    /// Lox
    Lox,
}

impl Language {
    fn grammar(self) -> &'static Grammar {
        match self {
            Self::Lua => &lua::GRAMMAR,
            Self::Lox => &lox::GRAMMAR,
        }
    }
}

/// What the programs that passed have done, under each plan.
#[derive(Default)]
pub struct Summary(BTreeMap<&'static str, Tally>);

/// Counts of programs.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// Those that passed.
    pub passed: u64,
    /// Those of them that the reference ran too.
    pub compared: u64,
    /// Those that had code compiled.
    pub compiled: u64,
    /// Those that had a guard fail or code invalidated, without `--stress=deopt`.
    pub deoptimized: u64,
    time: Duration,
}

impl Tally {
    fn add(&mut self, activity: Activity, time: Duration) {
        self.time += time;
        self.passed += 1;
        self.compared += u64::from(activity.was_compared);
        self.compiled += u64::from(activity.has_compiled);
        self.deoptimized += u64::from(activity.has_deoptimized);
    }
}

impl Summary {
    const ALL: &str = "total";

    /// The counts of all plans together.
    pub fn total(&self) -> Tally {
        self.0.get(Self::ALL).copied().unwrap_or_default()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:14}  passed  on the reference  compiled  really deoptimized  CPU each", "")?;
        self.0.iter().try_for_each(|(name, tally)| {
            let Tally { passed, compared, compiled, deoptimized, time } = *tally;
            let each = time.div_f64(passed as f64);
            writeln!(
                f,
                "{name:14}{passed:8}{compared:18}{compiled:10}{deoptimized:20}{each:>10.1?}"
            )
        })
    }
}

/// Runs the programs, prints each failure and a summary, and fails if any program did.
pub fn run(options: &Options) -> Result<Summary> {
    let grammar = options.language.grammar();
    let oracle = Oracle::new(options.subject.located()?, grammar)?;
    let (mut summary, mut failures) = (Summary::default(), 0);
    for seed in options.seeds.clone() {
        let (plan, started) = (Plan::of(seed), processor_time());
        let mut program = generate(grammar, seed, plan.span);
        let mut failure = match oracle.check(&program.source(), &plan)? {
            Ok(activity) => {
                for name in [plan.name, Summary::ALL] {
                    summary.0.entry(name).or_default().add(activity, processor_time() - started);
                }
                continue;
            }
            Err(failure) => failure,
        };
        failures += 1;
        println!("seed {seed}: {failure}");
        let deadline = processor_time() + SHRINKING_TIME;
        program.shrink(|source| {
            if options.no_shrink || processor_time() > deadline {
                return Ok(false);
            }
            Ok(oracle.reproduce(source, &failure)?.map(|again| failure = again).is_some())
        })?;
        // On the last line, it changes no position in a message.
        let text = format!("{}{} {failure}\n", program.source(), grammar.comment);
        let name = format!("seed-{seed}.{}", grammar.extension);
        options.subject.save_finding(&name, text.as_bytes())?;
        if options.fail_fast {
            break;
        }
    }
    print!("{summary}");
    ensure!(failures == 0, "{failures} of {} programs failed", summary.total().passed + failures);
    Ok(summary)
}

fn parse_seeds(text: &str) -> Result<Range<u64>> {
    let (start, end) = text.split_once("..").context("expected a range, such as 0..100")?;
    let seeds = start.parse()?..end.parse()?;
    ensure!(!seeds.is_empty(), "the range is empty");
    Ok(seeds)
}
