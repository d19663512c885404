//! Runs a language's test programs in every tier and stress mode.
//!
//! ```no_run
//! # let calc = "";
//! // In an integration test, `calc` is `env!("CARGO_BIN_EXE_calc")`.
//! porcini::testing::Programs::new(calc).folder("tests/programs", "calc").check();
//! ```
//!
//! A program says in its comments what it does:
//!
//! | Mark | What follows it, to the end of the line |
//! |---|---|
//! | `--> ` | Is the next line of standard output. Nothing else may be printed |
//! | `!!> ` | Comes next in standard error, and the program fails. Without this mark it must succeed, and write nothing there |
//!
//! Each runs in its own folder and its own process, and no compilation in it may fail. To run only
//! some, set the environment variable `PROGRAMS` to a part of their paths.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

const OUTPUT_MARK: &[u8] = b"--> ";
const ERROR_MARK: &[u8] = b"!!> ";
/// How the lines of `--stats` begin.
const FIRST_COUNT: &str = "compilations: ";

/// What `--stats` counted in one run, by name.
pub type Counts = HashMap<String, u64>;

/// A way to run a program, which must not change what it does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// With no option.
    Default,
    /// With `--no-jit`.
    NoJit,
    /// With `--stress=compile`.
    Compile,
    /// With `--stress=deopt`.
    Deopt,
    /// With `--stress=gc`.
    Gc,
    /// With `--stress=graph`.
    Graph,
}

impl Mode {
    /// Every mode.
    pub const ALL: [Self; 6] =
        [Self::Default, Self::NoJit, Self::Compile, Self::Deopt, Self::Gc, Self::Graph];

    fn option(self) -> Option<&'static str> {
        Some(match self {
            Self::Default => return None,
            Self::NoJit => "--no-jit",
            Self::Compile => "--stress=compile",
            Self::Deopt => "--stress=deopt",
            Self::Gc => "--stress=gc",
            Self::Graph => "--stress=graph",
        })
    }

    /// A count that stays zero, besides that of failed compilations.
    fn rules_out(self) -> Option<&'static str> {
        match self {
            Self::NoJit => Some("compilations"),
            Self::Compile => Some("hot_calls_interpreted"),
            _ => None,
        }
    }
}

/// Test programs, and the executable that runs them, whose `main` is a `Launcher`.
#[must_use]
pub struct Programs {
    command: Box<dyn Fn() -> Command>,
    paths: Vec<PathBuf>,
}

impl Programs {
    /// No programs yet, for the executable at an absolute path.
    pub fn new(executable: impl AsRef<OsStr>) -> Self {
        let executable = executable.as_ref().to_owned();
        Self::with_command(move || Command::new(&executable))
    }

    /// As [`Programs::new`], with a command that is prepared in some way.
    pub fn with_command(command: impl Fn() -> Command + 'static) -> Self {
        Self { command: Box::new(command), paths: Vec::new() }
    }

    /// Adds the files with an extension that are in a folder, or in those inside it.
    ///
    /// # Panics
    /// If it cannot be read.
    pub fn folder(mut self, folder: impl AsRef<Path>, extension: &str) -> Self {
        let folder = folder.as_ref();
        let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
        for entry in entries.unwrap_or_else(|error| panic!("{}: {error}", folder.display())) {
            let path = entry.path();
            if path.is_dir() {
                self = self.folder(path, extension);
            } else if path.extension() == Some(extension.as_ref()) {
                self.paths.push(path);
            }
        }
        self
    }

    /// Runs them in every mode.
    ///
    /// # Panics
    /// As [`Programs::check_in`] does.
    #[track_caller]
    pub fn check(&self) {
        for mode in Mode::ALL {
            self.check_in(mode);
        }
    }

    /// Runs them in one mode, and gives the counts of each.
    ///
    /// # Panics
    /// With a report of each that does not do what it says, or if there are none.
    #[track_caller]
    pub fn check_in(&self, mode: Mode) -> Vec<Counts> {
        let wanted = std::env::var("PROGRAMS").unwrap_or_default();
        let mut paths: Vec<_> =
            self.paths.iter().filter(|path| path.to_string_lossy().contains(&wanted)).collect();
        paths.sort();
        assert!(!paths.is_empty(), "there are no programs to run");
        let (mut passed, mut failures) = (Vec::new(), Vec::new());
        for path in &paths {
            match self.run(path, mode) {
                Ok(counts) => passed.push(counts),
                Err(problem) => failures.push(format!("{}: {problem}", path.display())),
            }
        }
        assert!(
            failures.is_empty(),
            "{} of {} programs failed with {}\n\n{}",
            failures.len(),
            paths.len(),
            mode.option().unwrap_or("no option"),
            failures.join("\n\n")
        );
        passed
    }

    fn run(&self, path: &Path, mode: Mode) -> Result<Counts, String> {
        let source = std::fs::read(path).map_err(|error| error.to_string())?;
        let must_fail = marked(&source, ERROR_MARK).next().is_some();
        if !must_fail && marked(&source, OUTPUT_MARK).next().is_none() {
            return Err("it expects no output".into());
        }
        let mut command = (self.command)();
        command.current_dir(path.with_file_name(".")).arg("--stats").args(mode.option());
        let ended = command.args(path.file_name()).output().map_err(|error| error.to_string())?;
        let errors = String::from_utf8_lossy(&ended.stderr);
        let (report, counts) = split_counts(&errors)
            .filter(|_| ended.status.success() != must_fail)
            .ok_or_else(|| format!("{}\n{errors}", ended.status))?;
        compare_output(&source, &ended.stdout)?;
        if !must_fail && !report.is_empty() {
            return Err(format!("it wrote to standard error\n{report}"));
        }
        marked(&source, ERROR_MARK).try_fold(report, |rest, (number, expected)| {
            let expected = String::from_utf8_lossy(expected);
            let found = rest.split_once(&*expected).map(|(_, rest)| rest);
            found.ok_or_else(|| format!("line {number}\nexpected: {expected:?}\n{report}"))
        })?;
        let mut ruled_out = mode.rules_out().into_iter().chain(["failed_compilations"]);
        match ruled_out.find(|&name| counts[name] != 0) {
            Some(name) => Err(format!("`{name}` is {}", counts[name])),
            None => Ok(counts),
        }
    }
}

/// What follows each of a source's marks, with the number of its line.
fn marked<'a>(source: &'a [u8], mark: &'a [u8]) -> impl Iterator<Item = (u32, &'a [u8])> {
    (1..).zip(source.split(|&byte| byte == b'\n')).filter_map(move |(number, line)| {
        let start = line.windows(mark.len()).position(|window| window == mark)?;
        let text = &line[start + mark.len()..];
        Some((number, text.strip_suffix(b"\r").unwrap_or(text)))
    })
}

/// Parts what a program wrote to standard error from the counts that follow it.
fn split_counts(errors: &str) -> Option<(&str, Counts)> {
    let count = |line: &str| {
        let (name, number) = line.split_once(": ")?;
        Some((name.to_owned(), number.parse().ok()?))
    };
    errors.match_indices(FIRST_COUNT).find_map(|(start, _)| {
        let (report, counts) = errors.split_at(start);
        Some((report, counts.lines().map(count).collect::<Option<_>>()?))
    })
}

/// Finds the first line of the output that is not what the source says.
fn compare_output(source: &[u8], mut output: &[u8]) -> Result<(), String> {
    let shown = String::from_utf8_lossy;
    for (number, expected) in marked(source, OUTPUT_MARK) {
        let rest = output.strip_prefix(expected).and_then(|rest| rest.strip_prefix(b"\n"));
        output = rest.ok_or_else(|| {
            let printed = output.split(|&byte| byte == b'\n').next().unwrap_or_default();
            format!(
                "line {number}\nexpected: {:?}\n printed: {:?}",
                shown(expected),
                shown(printed)
            )
        })?;
    }
    if output.is_empty() { Ok(()) } else { Err(format!("it also printed {:?}", shown(output))) }
}
