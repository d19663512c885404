//! Runs every guest test program in every mode.
//!
//! A program runs in its own folder, and must print exactly what follows each `--> ` in its source.
//! The counts of `--stats` show that a mode did what it is for. To run only some programs, set
//! `PROGRAMS` to a part of their paths.

mod support;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../languages");
/// Each is a folder, and the extension of the programs in its `tests/programs`.
const LANGUAGES: [&str; 2] = ["lox", "lua"];
const MARK: &[u8] = b"--> ";
const HAS_COMPILER: bool = cfg!(all(feature = "jit", target_arch = "x86_64", target_os = "linux"));

/// The counts of one run, by name.
type Counts = HashMap<String, u64>;

/// What the counts of a mode must show.
struct Expected<'a> {
    /// These are zero for each program.
    never: &'a [&'a str],
    /// These are not zero for all of them.
    sometimes: &'a [&'a str],
}

#[test]
fn default() {
    check(&[], Expected { never: &[], sometimes: &[] });
}

#[test]
fn no_jit() {
    check(&["--no-jit"], Expected { never: &["compilations"], sometimes: &[] });
}

#[test]
fn stress_compile() {
    let sometimes: &[&str] = if HAS_COMPILER { &["compilations"] } else { &[] };
    check(&["--stress=compile"], Expected { never: &["hot_calls_interpreted"], sometimes });
}

#[test]
fn stress_deopt() {
    let sometimes: &[&str] = if HAS_COMPILER { &["deoptimizations"] } else { &[] };
    check(&["--stress=deopt"], Expected { never: &[], sometimes });
}

#[test]
fn stress_gc() {
    let stressed =
        check(&["--stress=gc"], Expected { never: &[], sometimes: &["full_collections"] });
    // Some programs ask for collections, or fill the nursery, in any mode.
    let collecting = stressed.iter().filter(|counts| counts["minor_collections"] > 0).count();
    assert!(2 * collecting > stressed.len(), "only {collecting} programs collected");
}

#[test]
fn stress_graph() {
    check(&["--stress=graph"], Expected { never: &[], sometimes: &["graph_evaluations"] });
}

/// Runs all programs with some options, and gives their counts.
fn check(options: &[&str], expected: Expected) -> Vec<Counts> {
    let wanted = std::env::var("PROGRAMS").unwrap_or_default();
    let folder_of = |language| Path::new(FOLDER).join(language).join("tests/programs");
    let mut programs = LANGUAGES.map(|it| programs_in(&folder_of(it), it)).concat();
    programs.retain(|program| program.to_string_lossy().contains(&wanted));
    programs.sort();
    assert!(!programs.is_empty(), "there are no programs to run");
    let (mut passed, mut failures) = (Vec::new(), Vec::new());
    for program in &programs {
        match run(program, options, expected.never) {
            Ok(counts) => passed.push(counts),
            Err(problem) => {
                failures.push(format!(
                    "{}: {problem}",
                    program.strip_prefix(FOLDER).unwrap().display()
                ));
            }
        }
    }
    assert!(
        failures.is_empty(),
        "{} of {} programs failed\n\n{}",
        failures.len(),
        programs.len(),
        failures.join("\n\n")
    );
    for &name in expected.sometimes {
        assert!(passed.iter().any(|counts| counts[name] > 0), "`{name}` is zero for every program");
    }
    passed
}

fn programs_in(folder: &Path, language: &str) -> Vec<PathBuf> {
    let mut programs = Vec::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            programs.extend(programs_in(&path, language));
        } else if path.extension().is_some_and(|extension| extension == language) {
            programs.push(path);
        }
    }
    programs
}

fn run(program: &Path, options: &[&str], never: &[&str]) -> Result<Counts, String> {
    let mut command = support::porcini();
    command.current_dir(program.parent().unwrap()).arg("--stats").args(options);
    let output = command.arg(program.file_name().unwrap()).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(format!("{}\n{errors}", output.status));
    }
    compare(&std::fs::read(program).unwrap(), &output.stdout)?;
    let count = |line: &str| {
        let (name, number) = line.split_once(": ")?;
        Some((name.to_owned(), number.parse().ok()?))
    };
    let counts: Option<Counts> = errors.lines().map(count).collect();
    let counts = counts.ok_or_else(|| format!("it wrote to standard error\n{errors}"))?;
    match never.iter().chain(&["failed_compilations"]).find(|&&name| counts[name] != 0) {
        Some(&name) => Err(format!("`{name}` is {}", counts[name])),
        None => Ok(counts),
    }
}

/// Finds the first line of the output that is not what the source says.
fn compare(source: &[u8], mut output: &[u8]) -> Result<(), String> {
    let shown = String::from_utf8_lossy;
    if !source.windows(MARK.len()).any(|window| window == MARK) {
        return Err("it expects no output".into());
    }
    for (line, number) in source.split(|&byte| byte == b'\n').zip(1..) {
        let Some(start) = line.windows(MARK.len()).position(|window| window == MARK) else {
            continue;
        };
        let expected = &line[start + MARK.len()..];
        output = output
            .strip_prefix(expected)
            .and_then(|rest| rest.strip_prefix(b"\n"))
            .ok_or_else(|| {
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
