//! Decides whether a program fails: each run must end as the interpreter's does, print the same, and
//! have no compilation fail.

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::fs;

use anyhow::Result;
use tempfile::TempDir;

use super::grammar::Grammar;
use super::plan::Plan;
use crate::fuzz::Subject;
use crate::fuzz::process::{self, End, Run};

/// The processor time of one run, and of one while shrinking a program that is only too slow.
const SECONDS: u64 = 20;
const SHRINKING_SECONDS: u64 = 1;
/// How the lines of `--stats` begin.
const FIRST_COUNT: &str = "compilations: ";

/// Runs programs, one process at a time.
pub struct Oracle {
    subject: Subject,
    grammar: &'static Grammar,
    folder: TempDir,
}

/// One way to run a program.
#[derive(Clone, PartialEq)]
enum Mode {
    Interpreter,
    Planned(Vec<String>),
    Reference,
}

/// What went wrong, and in which mode.
pub struct Failure {
    mode: Mode,
    symptom: Symptom,
    detail: String,
}

/// The kind of a failure, which shrinking preserves.
#[derive(PartialEq)]
enum Symptom {
    End(End),
    WrongOutput,
    FailedCompilation,
}

/// What a program that passed has done.
#[derive(Clone, Copy)]
pub struct Activity {
    pub was_compared: bool,
    pub has_compiled: bool,
    pub has_deoptimized: bool,
}

/// A run, with what `--stats` printed set apart, and without what may differ.
struct Outcome {
    mode: Mode,
    run: Run,
    counts: String,
}

impl Oracle {
    pub fn new(subject: Subject, grammar: &'static Grammar) -> Result<Self> {
        Ok(Self { subject, grammar, folder: tempfile::tempdir()? })
    }

    /// Runs a program in each mode, up to the first that fails.
    pub fn check(&self, source: &str, plan: &Plan) -> Result<Result<Activity, Failure>> {
        let expected = self.run(source, Mode::Interpreter, SECONDS)?;
        if let Some(failure) = self.judge(&expected, &expected) {
            return Ok(Err(failure));
        }
        let planned = self.run(source, Mode::Planned(plan.options.clone()), SECONDS)?;
        let has_reference = self.subject.reference.is_some();
        let reference = has_reference.then(|| self.run(source, Mode::Reference, SECONDS));
        let fits = |it: &Outcome| !self.grammar.refusals.iter().any(|&s| it.run.stderr.contains(s));
        let reference = reference.transpose()?.filter(fits);
        let failure =
            [&planned].into_iter().chain(&reference).find_map(|it| self.judge(it, &expected));
        let has_deoptimized = planned.counted("failed_guards") || planned.counted("invalidations");
        Ok(failure.map_or(
            Ok(Activity {
                was_compared: reference.is_some(),
                has_compiled: planned.counted("compilations"),
                has_deoptimized: has_deoptimized && !plan.forces_exits(),
            }),
            Err,
        ))
    }

    /// How a program fails, if that is in the same mode and the same way as `earlier`.
    pub fn reproduce(&self, source: &str, earlier: &Failure) -> Result<Option<Failure>> {
        let expected = self.run(source, Mode::Interpreter, SHRINKING_SECONDS)?;
        let failure = match self.judge(&expected, &expected) {
            None if earlier.mode != Mode::Interpreter => {
                let is_slow = earlier.symptom == Symptom::End(End::TimedOut);
                let seconds = if is_slow { SHRINKING_SECONDS } else { SECONDS };
                self.judge(&self.run(source, earlier.mode.clone(), seconds)?, &expected)
            }
            failure => failure,
        };
        Ok(failure.filter(|it| it.mode == earlier.mode && it.symptom == earlier.symptom))
    }

    fn run(&self, source: &str, mode: Mode, seconds: u64) -> Result<Outcome> {
        let script = format!("fuzz.{}", self.grammar.extension);
        fs::write(self.folder.path().join(&script), source)?;
        let reference = self.subject.reference.as_ref().filter(|_| mode == Mode::Reference);
        let program = reference.unwrap_or(&self.subject.porcini);
        let mut command = process::limited(program, self.folder.path(), seconds);
        match &mode {
            Mode::Interpreter => command.arg("--no-jit"),
            Mode::Planned(options) => command.arg("--stats").args(options),
            Mode::Reference => &mut command,
        };
        let mut run = process::run(command.arg(script))?;
        let counts = run.stderr.split_off(run.stderr.find(FIRST_COUNT).unwrap_or(run.stderr.len()));
        run.stdout = number_addresses(&run.stdout.replace("-nan", "nan"));
        Ok(Outcome { mode, run, counts })
    }

    fn judge(&self, outcome: &Outcome, expected: &Outcome) -> Option<Failure> {
        let (run, expected) = (&outcome.run, &expected.run);
        // An error that was meant comes after the report.
        let statuses = [Some(0), self.grammar.error_status.filter(|_| !run.stdout.is_empty())];
        let is_normal = statuses.into_iter().flatten().any(|status| run.end == End::Exit(status));
        let (symptom, detail) = if !is_normal {
            (Symptom::End(run.end.clone()), run.complaint())
        } else if let Some(difference) = first_difference(&run.stdout, &expected.stdout)
            .or_else(|| first_difference(&run.stderr, &expected.stderr))
        {
            (Symptom::WrongOutput, difference)
        } else if run.end != expected.end {
            (Symptom::End(run.end.clone()), run.complaint())
        } else if outcome.counted("failed_compilations") {
            (Symptom::FailedCompilation, "--trace-compilation tells why".into())
        } else {
            return None;
        };
        Some(Failure { mode: outcome.mode.clone(), symptom, detail })
    }
}

impl Outcome {
    /// Whether `--stats` gave this counter as more than zero.
    fn counted(&self, counter: &str) -> bool {
        let mut counts = self.counts.lines().filter_map(|line| line.split_once(": "));
        counts.any(|(name, count)| name == counter && count != "0")
    }
}

/// Replaces each address with the order of its first appearance, which keeps identity visible.
fn number_addresses(text: &str) -> String {
    let (mut numbers, mut pieces) = (HashMap::new(), text.split(": 0x"));
    let mut numbered = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (address, rest) =
            piece.split_at(piece.bytes().take_while(u8::is_ascii_hexdigit).count());
        let next = numbers.len() + 1;
        write!(numbered, " #{}{rest}", numbers.entry(address).or_insert(next)).expect("it is text");
    }
    numbered
}

fn first_difference(found: &str, expected: &str) -> Option<String> {
    let fields = |text| str::split(text, ['\t', '\n']);
    let describe =
        || match (1..).zip(fields(found).zip(fields(expected))).find(|(_, (a, b))| a != b) {
            Some((at, (found, expected))) => {
                format!("value {at} is {found:?}, and {expected:?} with --no-jit")
            }
            None => "a different number of values".into(),
        };
    (found != expected).then(describe)
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.mode {
            Mode::Interpreter => f.write_str("--no-jit"),
            Mode::Planned(options) if options.is_empty() => f.write_str("no option"),
            Mode::Planned(options) => f.write_str(&options.join(" ")),
            Mode::Reference => f.write_str("the reference"),
        }?;
        match &self.symptom {
            Symptom::End(end) => write!(f, ": {end}"),
            Symptom::WrongOutput => f.write_str(": wrong output"),
            Symptom::FailedCompilation => f.write_str(": failed compilation"),
        }?;
        write!(f, ": {}", self.detail)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_keep_only_their_identity() {
        let numbered = number_addresses("table: 0x5f\ttable: 0x10\n0x5f table: 0x5f");
        assert_eq!(numbered, "table #1\ttable #2\n0x5f table #1");
    }
}
