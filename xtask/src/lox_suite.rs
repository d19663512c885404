//! The `lox-suite` task: runs the tests of *Crafting Interpreters* that apply to clox.
//!
//! A test's comments say what it prints and how it fails. Each runs with the default options and
//! again under `--stress=compile`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::{Profile, build_porcini};

const MODES: [&[&str]; 2] = [&[], &["--stress=compile"]];

/// Benchmarks, tests of the book's early chapters, and those that pin the sizes of clox's tables.
const LEFT_OUT: [&str; 8] = [
    "benchmark",
    "expressions",
    "scanning",
    "limit/loop_too_large.lox",
    "limit/no_reuse_constants.lox",
    "limit/too_many_constants.lox",
    "limit/too_many_locals.lox",
    "limit/too_many_upvalues.lox",
];

/// Where the tests are, and what to run them on.
#[derive(clap::Args)]
pub struct Options {
    /// A checkout of github.com/munificent/craftinginterpreters
    checkout: PathBuf,

    /// Test this program [default: build porcini with the dev profile]
    #[arg(long, value_name = "PATH")]
    porcini: Option<PathBuf>,
}

/// Runs every test in every mode, and lists those that fail.
pub fn run(options: &Options) -> Result<()> {
    let tests = find_tests(&options.checkout.join("test"))?;
    let porcini = options.porcini.clone().map_or_else(|| build_porcini(Profile::Dev), Ok)?;
    let mut all_pass = true;
    for mode in MODES {
        let mut passed = 0;
        for test in &tests {
            let source = fs::read_to_string(test).with_context(|| test.display().to_string())?;
            let output = Command::new(&porcini).args(mode).arg(test).output();
            let output = output.with_context(|| format!("cannot run {}", porcini.display()))?;
            let (expected, actual) = (Behaviour::expected(&source), Behaviour::of(&output));
            if expected == actual {
                passed += 1;
            } else {
                println!("{}\n  expected {expected:?}\n  but got  {actual:?}", test.display());
            }
        }
        println!("{}: {passed} of {} pass", mode.first().unwrap_or(&"default"), tests.len());
        all_pass &= passed == tests.len();
    }
    ensure!(all_pass, "some tests fail");
    Ok(())
}

fn find_tests(folder: &Path) -> Result<Vec<PathBuf>> {
    let left_out = LEFT_OUT.map(|name| folder.join(name));
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    let mut tests = Vec::new();
    for entry in walk.filter_entry(|entry| !left_out.iter().any(|path| path == entry.path())) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "lox") {
            tests.push(path);
        }
    }
    ensure!(!tests.is_empty(), "{} holds no .lox files", folder.display());
    Ok(tests)
}

/// What a run shows.
#[derive(Debug, PartialEq)]
struct Behaviour {
    stdout: Vec<String>,
    /// Of a stack trace, only the innermost `[line N]`.
    stderr: Vec<String>,
    status: Option<i32>,
}

const COMPILE_ERROR: i32 = 65;
const RUNTIME_ERROR: i32 = 70;

impl Behaviour {
    fn expected(source: &str) -> Self {
        let (mut stdout, mut stderr, mut status) = (Vec::new(), Vec::new(), 0);
        for (number, line) in (1..).zip(source.lines()) {
            let after = |marker| line.split_once(marker).map(|(_, rest)| rest);
            if let Some(text) = after("// expect:") {
                stdout.push(text.strip_prefix(' ').unwrap_or(text).to_owned());
            } else if let Some(message) = after("// expect runtime error: ") {
                stderr.extend([message.to_owned(), format!("[line {number}]")]);
                status = RUNTIME_ERROR;
            } else if let Some(rest) = after("// Error") {
                stderr.push(format!("[line {number}] Error{rest}"));
                status = COMPILE_ERROR;
            } else if let Some(rest) = after("// [line ").or(after("// [c line ")) {
                stderr.push(format!("[line {rest}"));
                status = COMPILE_ERROR;
            }
        }
        Self { stdout, stderr, status: Some(status) }
    }

    fn of(output: &Output) -> Self {
        let lines = |bytes| String::from_utf8_lossy(bytes).lines().map(str::to_owned).collect();
        let (status, mut stderr): (_, Vec<String>) = (output.status.code(), lines(&output.stderr));
        if status == Some(RUNTIME_ERROR)
            && let Some(end) = stderr.get(1).and_then(|innermost| innermost.find(" in "))
        {
            stderr.truncate(2);
            stderr[1].truncate(end);
        }
        Self { stdout: lines(&output.stdout), stderr, status }
    }
}
