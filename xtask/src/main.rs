//! Development tasks, run as `cargo xtask TASK`.

mod bench;
mod lox_suite;
mod lua_suite;

use std::env;
use std::path::{self, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use xtask::{fuzz, workspace_root};

/// Porcini's development tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Compare Porcini's time and memory with those of other Lua implementations
    Bench(bench::Options),
    /// Run the test suite of Crafting Interpreters on Lox
    LoxSuite(lox_suite::Options),
    /// Run the official test suite of Lua 5.4.8
    LuaSuite(lua_suite::Options),
    /// Check that generated programs print the same in every mode
    Fuzz(fuzz::programs::Options),
    /// Check that each parser gives a result or an error for damaged input
    FuzzParsers(fuzz::parsers::Options),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::LoxSuite(options) => lox_suite::run(&options),
        Task::LuaSuite(options) => lua_suite::run(&options),
        Task::Fuzz(options) => fuzz::programs::run(&options).map(drop),
        Task::FuzzParsers(options) => fuzz::parsers::run(&options).map(drop),
    }
}

enum Profile {
    Dev,
    Release,
}

/// Builds the `porcini` program, and gives its absolute path.
fn build_porcini(profile: Profile) -> Result<PathBuf> {
    let (name, folder) = match profile {
        Profile::Dev => ("dev", "debug"),
        Profile::Release => ("release", "release"),
    };
    let root = workspace_root();
    let target = env::var_os("CARGO_TARGET_DIR").map_or(Ok(root.join("target")), path::absolute)?;
    let status = Command::new(env!("CARGO"))
        .args(["build", "--profile", name, "--bin", "porcini", "--target-dir"])
        .arg(&target)
        .current_dir(root)
        .status()
        .context("cannot run cargo")?;
    ensure!(status.success(), "building Porcini failed");
    Ok(target.join(folder).join("porcini"))
}
