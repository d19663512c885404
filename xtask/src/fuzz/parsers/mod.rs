//! The `fuzz-parsers` task: feeds each of Porcini's parsers with mutations of what its tests hold.
//!
//! A Lua program, the driver, takes the inputs in batches and prints a line for each. It runs on the
//! reference too, where that has the same parser. An input whose line is of a new sort joins those
//! that are mutated.

mod corpus;
mod debugger;
mod mutate;

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use fastrand::Rng;
use tempfile::TempDir;

use super::Subject;
use super::process::{self, End, Run, processor_time};
use corpus::Input;

const DRIVER: &str = include_str!("driver.lua");
/// The limits on a whole batch.
const BATCH_INPUTS: usize = 1000;
const BATCH_SECONDS: u64 = 10;
const BATCH_MEMORY: &str = "--max-memory=64M";
/// The reference's own limits, which are lower.
const REFERENCE_LIMITS: [&str; 2] = ["C stack overflow", "needs too many registers"];
/// A target stops after this many findings, since most would have the same cause.
const MAX_FINDINGS: u64 = 5;

/// Which parsers to test, and for how long.
#[derive(clap::Args)]
pub struct Options {
    /// What to test.
    #[command(flatten)]
    pub subject: Subject,

    /// The parsers to test [default: all]
    pub targets: Vec<Target>,

    /// Test each for this much processor time, and at least one batch of inputs
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    pub seconds: u64,

    /// The seed of the mutations
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

/// A parser.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Target {
    /// Lua source
    Lua,
    /// Lox source
    Lox,
    /// The patterns and replacements of Lua's string library
    Patterns,
    /// The first argument of `string.format`
    Format,
    /// The formats of `string.pack` and `string.unpack`
    Pack,
    /// What `string.dump` makes
    Chunks,
    /// The signature language of the native function interface
    Signatures,
    /// Messages of the Debug Adapter Protocol
    Debugger,
}

impl Target {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn is_in_reference(self) -> bool {
        matches!(self, Self::Lua | Self::Patterns | Self::Format | Self::Pack)
    }
}

/// What the inputs of one target have done.
#[derive(Default)]
pub struct Tally {
    /// Those that gave a result.
    pub accepted: u64,
    /// Those that gave an error.
    pub refused: u64,
    findings: u64,
}

/// Tests the parsers, prints each finding and a summary, and fails if there was any.
pub fn run(options: &Options) -> Result<Vec<Tally>> {
    let subject = options.subject.located()?;
    let all = Target::value_variants();
    let targets = if options.targets.is_empty() { all } else { &options.targets };
    let mut tallies = Vec::new();
    for &target in targets {
        let mut campaign = Campaign {
            subject: &subject,
            target,
            folder: tempfile::tempdir()?,
            rng: Rng::with_seed(options.seed),
            tally: Tally::default(),
            deadline: processor_time() + Duration::from_secs(options.seconds),
        };
        if target == Target::Debugger { debugger::test(&mut campaign) } else { campaign.drive() }?;
        let Tally { accepted, refused, findings } = campaign.tally;
        println!(
            "{:11} {accepted} accepted, {refused} refused, {findings} findings",
            target.name()
        );
        tallies.push(campaign.tally);
    }
    ensure!(tallies.iter().all(|tally| tally.findings == 0), "there were findings");
    Ok(tallies)
}

/// The testing of one target.
struct Campaign<'a> {
    subject: &'a Subject,
    target: Target,
    folder: TempDir,
    rng: Rng,
    tally: Tally,
    deadline: Duration,
}

/// The lines for some inputs, as far as the first that failed, and what is wrong with that one.
struct Verdict {
    lines: Vec<String>,
    fault: Option<String>,
}

impl Campaign<'_> {
    fn is_over(&self) -> bool {
        processor_time() > self.deadline || self.tally.findings >= MAX_FINDINGS
    }

    fn report(&mut self, fault: &str, input: &[u8]) -> Result<()> {
        self.tally.findings += 1;
        println!("{}: {fault}", self.target.name());
        self.subject.save_finding(&format!("{}-{}", self.target.name(), self.tally.findings), input)
    }

    fn drive(&mut self) -> Result<()> {
        fs::write(self.folder.path().join("driver.lua"), DRIVER)?;
        let mut corpus = corpus::of(self.target, &self.subject.porcini)?;
        let mut lines = self.judge(&corpus)?.lines.into_iter();
        corpus.retain(|_| lines.next().is_none_or(|line| line.starts_with('+')));
        ensure!(!corpus.is_empty(), "the tests hold no valid input for {}", self.target.name());
        // Mutations of errors are nearly all errors, so those stay the lesser part.
        let (mut sorts, most_sorts) = (HashSet::new(), corpus.len() / 2);
        loop {
            let mutant = |_| mutate::input(&mut self.rng, self.target, &corpus);
            let batch: Vec<Input> = (0..BATCH_INPUTS).map(mutant).collect();
            let Verdict { lines, fault } = self.judge(&batch)?;
            for (line, input) in lines.iter().zip(&batch) {
                let is_accepted = line.starts_with('+');
                *if is_accepted { &mut self.tally.accepted } else { &mut self.tally.refused } += 1;
                let is_new = sorts.len() < most_sorts && sorts.insert(sort_of(line));
                if is_new || is_accepted && self.rng.u16(..1000) == 0 {
                    corpus.push(input.clone());
                }
            }
            if let Some(fault) = fault {
                let culprit = batch[lines.len().min(BATCH_INPUTS - 1)].clone();
                let (fault, input) = self.shrink(fault, culprit)?;
                let shown = input.iter().map(|field| format!("\"{}\"", field.escape_ascii()));
                let shown: String =
                    shown.collect::<Vec<_>>().join(", ").chars().take(200).collect();
                self.report(&format!("{fault}\n  on {shown}"), &self.encode(&[input]))?;
            }
            if self.is_over() {
                return Ok(());
            }
        }
    }

    /// Deletes ever shorter stretches of an input while it still fails, for a few seconds.
    fn shrink(&self, mut fault: String, mut input: Input) -> Result<(String, Input)> {
        let deadline = processor_time() + Duration::from_secs(BATCH_SECONDS);
        for field in 0..input.len() {
            for length in (0..12).rev().map(|bits| 1 << bits) {
                let mut at = 0;
                while at + length <= input[field].len() && processor_time() < deadline {
                    let mut smaller = input.clone();
                    smaller[field].drain(at..at + length);
                    match self.judge(std::slice::from_ref(&smaller))?.fault {
                        Some(again) => (fault, input) = (again, smaller),
                        None => at += length,
                    }
                }
            }
        }
        Ok((fault, input))
    }

    /// The file that the driver reads: each field, after its length.
    fn encode(&self, inputs: &[Input]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for field in inputs.iter().flatten() {
            let sealed = (self.target == Target::Chunks).then(|| corpus::seal_chunk(field));
            let field = sealed.as_ref().unwrap_or(field);
            bytes.extend((field.len() as u32).to_le_bytes().iter().chain(field));
        }
        bytes
    }

    fn judge(&self, inputs: &[Input]) -> Result<Verdict> {
        fs::write(self.folder.path().join("inputs"), self.encode(inputs))?;
        let run = self.run_driver(&self.subject.porcini, &[BATCH_MEMORY])?;
        let mut lines: Vec<String> = run.stdout.lines().map(String::from).collect();
        let mut fault = (run.end != End::Exit(0) || lines.len() != inputs.len())
            .then(|| format!("{}: {}", run.end, run.complaint()));
        let reference = self.subject.reference.as_ref().filter(|_| self.target.is_in_reference());
        if let Some(reference) = reference {
            let expected = self.run_driver(reference, &[])?.stdout;
            let mut pairs = lines.iter().zip(expected.lines()).enumerate();
            let differ = |found: &str, expected: &str| {
                found != expected && !REFERENCE_LIMITS.iter().any(|it| expected.contains(it))
            };
            if let Some((at, (found, expected))) = pairs.find(|(_, (a, b))| differ(a, b)) {
                fault = Some(format!("it gives {found}\n  the reference gives {expected}"));
                lines.truncate(at);
            }
        }
        Ok(Verdict { lines, fault })
    }

    fn run_driver(&self, program: &Path, options: &[&str]) -> Result<Run> {
        let mut command = process::limited(program, self.folder.path(), BATCH_SECONDS);
        process::run(command.args(options).args(["driver.lua", &self.target.name(), "inputs"]))
    }
}

/// The first words of an error, up to where it may quote the input.
fn sort_of(line: &str) -> String {
    let words = line.split(['\'', '"']).next().filter(|_| line.starts_with('-'));
    words.unwrap_or_default().chars().filter(char::is_ascii_alphabetic).take(40).collect()
}
