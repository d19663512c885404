//! Decides whether a program fails: every mode must end normally, print what the interpreter
//! prints, and have no compilation fail.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;
use wait_timeout::ChildExt;

use super::generator::Length;

const TIME_LIMIT: Duration = Duration::from_secs(20);
const INTERPRETER: Mode = Mode::Porcini(&["--no-jit"]);
const COMPILING: [Mode; 2] = [Mode::Porcini(&["--stress=compile"]), Mode::Porcini(&[])];
/// These take too long for a long program.
const SLOW: [Mode; 2] =
    [Mode::Porcini(&["--stress=deopt"]), Mode::Porcini(&["--stress=compile,gc"])];

/// Runs programs, one process at a time.
pub struct Oracle {
    porcini: PathBuf,
    reference: Option<PathBuf>,
    folder: TempDir,
}

impl Oracle {
    /// Finds the programs to compare.
    pub fn new(porcini: &Path, reference: Option<&Path>) -> Result<Self> {
        let find = |program: &Path| {
            which::which(program).with_context(|| format!("cannot run {}", program.display()))
        };
        let reference = reference.map(find).transpose()?;
        Ok(Self { porcini: find(porcini)?, reference, folder: tempfile::tempdir()? })
    }

    /// Runs a program in each mode, up to the first that fails.
    pub fn check(
        &self,
        source: &str,
        length: Length,
        activity: &mut Activity,
    ) -> Result<Option<Failure>> {
        let expected = self.run(source, &INTERPRETER)?;
        if let Some(failure) = expected.failure(&expected) {
            return Ok(Some(failure));
        }
        let slow = SLOW.into_iter().filter(|_| length == Length::Short);
        for mode in
            COMPILING.into_iter().chain(slow).chain(self.reference.clone().map(Mode::Reference))
        {
            let run = self.run(source, &mode)?;
            activity.record(&run);
            if let Some(failure) = run.failure(&expected) {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    /// How a program fails, if that is in the same mode and the same way as `earlier`.
    pub fn reproduce(&self, source: &str, earlier: &Failure) -> Result<Option<Failure>> {
        let expected = self.run(source, &INTERPRETER)?;
        let failure = match expected.failure(&expected) {
            None if earlier.mode != INTERPRETER => {
                self.run(source, &earlier.mode)?.failure(&expected)
            }
            failure => failure,
        };
        Ok(failure.filter(|it| it.mode == earlier.mode && it.symptom == earlier.symptom))
    }

    fn run(&self, source: &str, mode: &Mode) -> Result<Run> {
        let [script, stdout, stderr] =
            ["fuzz.lua", "stdout", "stderr"].map(|name| self.folder.path().join(name));
        fs::write(&script, source)?;
        let mut command = match mode {
            Mode::Reference(lua) => Command::new(lua),
            Mode::Porcini(flags) => {
                let mut command = Command::new(&self.porcini);
                command.arg("--stats").args(*flags);
                command
            }
        };
        command.arg(&script).stdin(Stdio::null());
        command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let mut child = command.spawn().with_context(|| format!("cannot start {mode}"))?;
        let abnormal_end = match child.wait_timeout(TIME_LIMIT)? {
            Some(status) => (!status.success()).then(|| status.to_string()),
            None => {
                child.kill()?;
                child.wait()?;
                Some("timed out".into())
            }
        };
        let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Run { mode: mode.clone(), abnormal_end, stdout: read(stdout)?, stderr: read(stderr)? })
    }
}

/// One way to run a program.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Porcini(&'static [&'static str]),
    Reference(PathBuf),
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Porcini([]) => f.write_str("default"),
            Self::Porcini(flags) => f.write_str(&flags.join(" ")),
            Self::Reference(_) => f.write_str("reference"),
        }
    }
}

struct Run {
    mode: Mode,
    abnormal_end: Option<String>,
    stdout: String,
    stderr: String,
}

impl Run {
    fn failure(&self, expected: &Self) -> Option<Failure> {
        let complaint = || {
            let lines = self.stderr.lines().filter(|line| !line.is_empty());
            lines.take(2).collect::<Vec<_>>().join(" ")
        };
        let (symptom, detail) = if let Some(end) = &self.abnormal_end {
            (end.as_str(), complaint())
        } else if self.stdout != expected.stdout {
            let mut pairs = self.stdout.split('\n').zip(expected.stdout.split('\n'));
            let detail = match pairs.find(|(got, wanted)| got != wanted) {
                Some((got, wanted)) => format!("`{got}` where {INTERPRETER} prints `{wanted}`"),
                None => "a different number of lines".into(),
            };
            ("wrong output", detail)
        } else if self.counted("failed_compilations") {
            ("failed compilation", complaint())
        } else {
            return None;
        };
        Some(Failure { mode: self.mode.clone(), symptom: symptom.into(), detail })
    }

    /// Whether `--stats` gave this counter as more than zero.
    fn counted(&self, counter: &str) -> bool {
        let mut counts = self.stderr.lines().filter_map(|line| line.split_once(": "));
        counts.any(|(name, count)| name == counter && count != "0")
    }
}

/// What went wrong, and in which mode.
pub struct Failure {
    mode: Mode,
    /// The kind of failure, which shrinking preserves.
    symptom: String,
    detail: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: {}", self.mode, self.symptom, self.detail)
    }
}

/// How many programs reached the compiler in each mode.
#[derive(Default)]
pub struct Activity(BTreeMap<Mode, Tally>);

#[derive(Default)]
struct Tally {
    ran: u64,
    compiled: u64,
    deoptimized: u64,
}

impl Activity {
    fn record(&mut self, run: &Run) {
        let tally = self.0.entry(run.mode.clone()).or_default();
        tally.ran += 1;
        tally.compiled += u64::from(run.counted("compilations"));
        tally.deoptimized += u64::from(run.counted("deoptimizations"));
    }
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(mode, Tally { ran, compiled, deoptimized })| {
            writeln!(f, "{mode}: {ran} ran, {compiled} compiled, {deoptimized} deoptimized")
        })
    }
}
