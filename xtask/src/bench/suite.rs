//! The sets of programs that can be measured, and how each set's outputs are compared.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::process::Capture;

/// The Are We Fast Yet benchmarks, each with its number of inner iterations.
const ARE_WE_FAST_YET: [(&str, u32); 14] = [
    ("DeltaBlue", 12_000),
    ("Richards", 100),
    ("Json", 100),
    ("CD", 250),
    ("Havlak", 1500),
    ("Bounce", 1500),
    ("List", 1500),
    ("Mandelbrot", 500),
    ("NBody", 250_000),
    ("Permute", 1000),
    ("Queens", 1000),
    ("Sieve", 3000),
    ("Storage", 1000),
    ("Towers", 600),
];

/// The Lox benchmarks that are left out: one runs for a fixed time, and clox cannot compile the other.
const UNMEASURED_LOX: [&str; 2] = ["zoo_batch", "string_equality"];

/// What a suite is written in, which decides its peers.
#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Lua,
    Lox,
}

/// One or more programs that run in the same directory.
pub struct Suite {
    /// What they are written in.
    pub language: Language,
    /// The working directory of every run.
    pub directory: PathBuf,
    /// The table's rows, in order.
    pub programs: Vec<Program>,
    /// When two outputs agree.
    pub comparison: Comparison,
    /// How many runs give a steady median.
    pub default_runs: usize,
    /// Keeps a generated directory until the suite is dropped.
    _scratch: Option<TempDir>,
}

/// A script to measure.
pub struct Program {
    /// The heading of its row.
    pub name: String,
    /// The script's file, then its arguments.
    pub arguments: Vec<OsString>,
}

impl Suite {
    /// Every `.lua` file of a folder, by name.
    pub fn folder(folder: &Path) -> Result<Self> {
        Self::files(folder, ".lua")
    }

    /// The benchmarks of a Crafting Interpreters checkout.
    pub fn lox(checkout: &Path) -> Result<Self> {
        let mut suite = Self::files(&checkout.join("test/benchmark"), ".lox")?;
        suite.programs.retain(|program| !UNMEASURED_LOX.contains(&program.name.as_str()));
        Ok(Self { language: Language::Lox, comparison: Comparison::MaskFractions, ..suite })
    }

    fn files(folder: &Path, extension: &str) -> Result<Self> {
        let mut programs = Vec::new();
        let entries = fs::read_dir(folder);
        for entry in entries.with_context(|| format!("cannot read {}", folder.display()))? {
            let file = entry?.file_name();
            if let Some(name) = file.to_string_lossy().strip_suffix(extension) {
                programs.push(Program { name: name.to_owned(), arguments: vec![file.clone()] });
            }
        }
        ensure!(!programs.is_empty(), "{} holds no {extension} file", folder.display());
        programs.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self::new(folder.to_owned(), programs, Comparison::Exact))
    }

    /// The Lua benchmarks of an Are We Fast Yet checkout, which check their own results.
    pub fn are_we_fast_yet(checkout: &Path) -> Result<Self> {
        const HARNESS: &str = "harness.lua";
        let directory = checkout.join("benchmarks/Lua");
        ensure!(directory.join(HARNESS).is_file(), "{} holds no {HARNESS}", directory.display());
        let programs = ARE_WE_FAST_YET.map(|(name, size)| Program {
            name: name.to_owned(),
            arguments: [HARNESS, name, "1", &size.to_string()].map(OsString::from).into(),
        });
        Ok(Self::new(directory, programs.into(), Comparison::MaskDigits))
    }

    /// A script so short that its time is that of starting and stopping.
    pub fn startup() -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        fs::write(scratch.path().join("startup.lua"), "print('hello')\n")?;
        let suite = Self::folder(scratch.path())?;
        Ok(Self { default_runs: 300, _scratch: Some(scratch), ..suite })
    }

    /// Drops the programs whose name does not contain `filter`, in any case.
    pub fn keep_matching(&mut self, filter: &str) -> Result<()> {
        let wanted = filter.to_lowercase();
        self.programs.retain(|program| program.name.to_lowercase().contains(&wanted));
        ensure!(!self.programs.is_empty(), "no program's name contains `{filter}`");
        Ok(())
    }

    fn new(directory: PathBuf, programs: Vec<Program>, comparison: Comparison) -> Self {
        let language = Language::Lua;
        Self { language, directory, programs, comparison, default_runs: 3, _scratch: None }
    }
}

/// When two lines of output agree.
#[derive(Clone, Copy)]
pub enum Comparison {
    /// When they are the same bytes.
    Exact,
    /// When only their numbers differ, for programs that print timings.
    MaskDigits,
    /// When they are the same, or are timings: numbers, at least one of them with a fraction.
    MaskFractions,
}

impl Comparison {
    /// Describes the first line on which two outputs disagree.
    pub fn difference(self, expected: &Capture, actual: &Capture) -> io::Result<Option<String>> {
        let show = |line: Option<Vec<u8>>| match line {
            Some(line) => format!("`{}`", String::from_utf8_lossy(&line)),
            None => "missing".to_owned(),
        };
        let (mut expected, mut actual) = (expected.lines()?, actual.lines()?);
        let mut number = 1;
        loop {
            match (expected.next().transpose()?, actual.next().transpose()?) {
                (None, None) => return Ok(None),
                (Some(expected), Some(actual)) if self.agree(&expected, &actual) => number += 1,
                (expected, actual) => {
                    let (expected, actual) = (show(expected), show(actual));
                    return Ok(Some(format!("line {number} is {actual}, not {expected}")));
                }
            }
        }
    }

    fn agree(self, a: &[u8], b: &[u8]) -> bool {
        match self {
            Self::Exact => a == b,
            Self::MaskFractions => {
                let number = |line| str::from_utf8(line).ok()?.parse::<f64>().ok();
                let numbers = number(a).zip(number(b));
                a == b || numbers.is_some_and(|(a, b)| a.fract() != 0.0 || b.fract() != 0.0)
            }
            Self::MaskDigits => mask_digits(a).eq(mask_digits(b)),
        }
    }
}

/// Replaces each run of digits with a single zero.
fn mask_digits(line: &[u8]) -> impl Iterator<Item = u8> {
    line.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit())
        .map(|run| if run[0].is_ascii_digit() { b'0' } else { run[0] })
}
