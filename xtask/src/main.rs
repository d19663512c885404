//! Development tasks, run as `cargo xtask TASK`.

mod bench;
mod fuzz;

use std::path::Path;

use anyhow::Result;
use clap::Parser;

/// Porcini's development tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Compare Porcini's time and memory with those of other Lua implementations
    Bench(bench::Options),
    /// Check that generated Lua programs print the same in every mode
    Fuzz(fuzz::Options),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
    }
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}
