//! The `fuzz` task: runs generated Lua programs in each of Porcini's modes, and shrinks those on
//! which a mode disagrees with the interpreter.

mod generator;
mod grammar;
mod oracle;
mod program;

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use generator::{Length, generate};
use oracle::{Activity, Oracle};

/// Which programs to run, and on what.
#[derive(clap::Args)]
pub struct Options {
    /// The program to test
    #[arg(long, value_name = "PATH")]
    porcini: PathBuf,

    /// Also compare with this Lua 5.4
    #[arg(long, value_name = "LUA")]
    reference: Option<PathBuf>,

    /// Run one program for each seed from A up to, but not including, B
    #[arg(long, value_name = "A..B", default_value = "0..200", value_parser = parse_seeds)]
    seeds: Range<u64>,

    /// Write failing programs to this folder [default: target/fuzz]
    #[arg(long, value_name = "DIR")]
    findings: Option<PathBuf>,

    /// Write failing programs as they were generated
    #[arg(long)]
    no_shrink: bool,
}

/// Runs the programs, prints each failure and a summary, and fails if any program did.
pub fn run(options: &Options) -> Result<()> {
    let oracle = Oracle::new(&options.porcini, options.reference.as_deref())?;
    let folder =
        options.findings.clone().unwrap_or_else(|| crate::workspace_root().join("target/fuzz"));
    let (mut activity, mut failures) = (Activity::default(), 0);
    for seed in options.seeds.clone() {
        let mut program = generate(seed);
        let Some(mut failure) = oracle.check(&program.source(), Length::of(seed), &mut activity)?
        else {
            continue;
        };
        failures += 1;
        println!("seed {seed}: {failure}");
        if !options.no_shrink {
            program.shrink(|source| {
                Ok(oracle.reproduce(source, &failure)?.map(|again| failure = again).is_some())
            })?;
        }
        let path = folder.join(format!("seed-{seed}.lua"));
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(&path, format!("-- {failure}\n{}", program.source())))
            .with_context(|| format!("cannot write {}", path.display()))?;
        println!("  wrote {}", path.display());
    }
    print!("{activity}");
    ensure!(failures == 0, "{failures} of {} programs failed", options.seeds.clone().count());
    Ok(())
}

fn parse_seeds(text: &str) -> Result<Range<u64>> {
    let (start, end) = text.split_once("..").context("expected a range, such as 0..100")?;
    let seeds = start.parse()?..end.parse()?;
    ensure!(!seeds.is_empty(), "the range is empty");
    Ok(seeds)
}
