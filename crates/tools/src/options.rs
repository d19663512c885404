//! The tools' part of a command line.

use std::path::PathBuf;

use crate::Result;
use crate::output::Output;

/// Which tools to run. Naming a tool's output turns it on.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Tools", about = None, long_about = None)]
pub struct ToolOptions {
    /// Sample where time goes, by function, line and tier
    #[arg(long)]
    pub cpusampler: bool,

    /// Write that to a .svg, .cpuprofile, .json or .txt file
    #[arg(long, value_name = "FILE")]
    pub cpusampler_output: Option<PathBuf>,

    /// Count calls and statements exactly
    #[arg(long)]
    pub cputracer: bool,

    /// Write that to a .json or .txt file
    #[arg(long, value_name = "FILE")]
    pub cputracer_output: Option<PathBuf>,

    /// Count allocations and their bytes, by site and type
    #[arg(long)]
    pub memtracer: bool,

    /// Write that to a .svg, .json or .txt file
    #[arg(long, value_name = "FILE")]
    pub memtracer_output: Option<PathBuf>,

    /// Find which lines, branches and functions run
    #[arg(long)]
    pub coverage: bool,

    /// Write that to a .lcov, .html or .txt file
    #[arg(long, value_name = "FILE")]
    pub coverage_output: Option<PathBuf>,

    /// Serve the Debug Adapter Protocol on the standard streams, or on a port of 127.0.0.1
    #[arg(long, value_name = "PORT", require_equals = true)]
    pub dap: Option<Option<u16>>,

    /// Write /tmp/perf-PID.map, so that Linux perf names compiled functions
    #[arg(long)]
    pub perf_map: bool,
}

impl ToolOptions {
    /// The outputs of coverage, the tracer, the sampler and the memory tracer, for those that are on.
    pub(crate) fn outputs(&self) -> Result<[Option<Output>; 4]> {
        let tools: [(_, _, _, &[&str]); 4] = [
            ("coverage", self.coverage, &self.coverage_output, &["lcov", "html"]),
            ("cputracer", self.cputracer, &self.cputracer_output, &["json"]),
            (
                "cpusampler",
                self.cpusampler,
                &self.cpusampler_output,
                &["svg", "cpuprofile", "json"],
            ),
            ("memtracer", self.memtracer, &self.memtracer_output, &["svg", "json"]),
        ];
        let mut outputs: [Option<Output>; 4] = Default::default();
        for (index, (tool, is_on, path, formats)) in tools.into_iter().enumerate() {
            outputs[index] = match path {
                Some(path) if tools[..index].iter().any(|other| other.2.as_ref() == Some(path)) => {
                    return Err(format!("two tools cannot both write {}", path.display()));
                }
                Some(path) => Some(Output::file(tool, path, formats)?),
                None => is_on.then_some(Output::Table),
            };
        }
        Ok(outputs)
    }
}
