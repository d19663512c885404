//! Tests a `porcini` program from outside, on seeded random input.
//!
//! Each run is a process of its own under limits, so a crash or a hang is one more finding.

pub mod parsers;
mod process;
pub mod programs;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// What to test, and where findings go.
#[derive(Clone, clap::Args)]
pub struct Subject {
    /// The program to test
    #[arg(long, value_name = "PATH")]
    pub porcini: PathBuf,

    /// Also compare with this Lua 5.4 or, for Lox programs, this clox
    #[arg(long, value_name = "PATH")]
    pub reference: Option<PathBuf>,

    /// Write what fails to this folder [default: target/fuzz]
    #[arg(long, value_name = "DIR")]
    pub findings: Option<PathBuf>,
}

impl Subject {
    /// The same, with the absolute paths of its programs.
    fn located(&self) -> Result<Self> {
        let find = |program: &Path| {
            which::which(program).with_context(|| format!("cannot run {}", program.display()))
        };
        let reference = self.reference.as_deref().map(find).transpose()?;
        Ok(Self { porcini: find(&self.porcini)?, reference, findings: self.findings.clone() })
    }

    fn save_finding(&self, name: &str, contents: &[u8]) -> Result<()> {
        let usual = || crate::workspace_root().join("target/fuzz");
        let folder = self.findings.clone().unwrap_or_else(usual);
        let path = folder.join(name);
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(&path, contents))
            .with_context(|| format!("cannot write {}", path.display()))?;
        println!("  wrote {}", path.display());
        Ok(())
    }
}
