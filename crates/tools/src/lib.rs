//! Porcini's tools: coverage, a tracer, a sampler, a memory tracer, a debugger and `perf` maps.
//!
//! They know no language, and use only the instrumentation API that any tool gets. A program makes
//! [`Tools`] from [`ToolOptions`], starts them in a context, runs its guest, and finishes them.

// The derives name the facade, of which they need only what the runtime has too.
extern crate porcini_runtime as porcini;

mod counts;
mod coverage;
mod dap;
mod functions;
mod memory;
mod options;
mod output;
mod perf_map;
mod sampler;
mod text;
mod tracer;

use std::ffi::OsString;
use std::rc::Rc;

use porcini_runtime::Scope;

pub use options::ToolOptions;

use counts::Counts;
use output::Output;

/// What has gone wrong, worded for the user.
pub type Result<T = (), E = String> = std::result::Result<T, E>;

/// Gives a tool's report in a format, which is an extension or else empty for a table.
type Report = Box<dyn FnOnce(&str) -> Vec<u8>>;

/// The tools of one run.
#[derive(Default)]
pub struct Tools {
    coverage: Option<Output>,
    tracer: Option<Output>,
    sampler: Option<Output>,
    memory: Option<Output>,
    perf_map: Option<Rc<perf_map::PerfMap>>,
    client: Option<dap::Client>,
    debugger: Option<Rc<dap::Debugger>>,
    reports: Vec<(Output, Report)>,
}

impl Tools {
    /// Makes sure that each report can be written, and waits for a debugger's client if one is
    /// wanted. Call it before making a context, since a debugger may replace the standard streams.
    pub fn prepare(options: &ToolOptions) -> Result<Self> {
        let [coverage, tracer, sampler, memory] = options.outputs()?;
        let perf_map = options.perf_map.then(perf_map::PerfMap::create).transpose()?.map(Rc::new);
        let client = options.dap.map(dap::Client::connect).transpose()?;
        Ok(Self { coverage, tracer, sampler, memory, perf_map, client, ..Self::default() })
    }

    /// Gives a function the file and the arguments to run: those that a debugger's client has asked
    /// for, or else these. The client is told if that fails.
    pub fn choose<T>(
        &self,
        program: &[OsString],
        choose: impl FnOnce(&[OsString]) -> Result<T>,
    ) -> Result<T> {
        let Some(client) = &self.client else { return choose(program) };
        let chosen = match client.program().unwrap_or(program) {
            [] => {
                Err("no program was named, by the debugger's `program` or on the command line"
                    .into())
            }
            program => choose(program),
        };
        chosen.inspect_err(|reason| client.refuse(reason))
    }

    /// Attaches the tools. A debugger then waits for its client to set breakpoints.
    pub fn start(&mut self, scope: &mut Scope<'_>) {
        if self.coverage.is_some() || self.tracer.is_some() {
            let counts = Counts::attach(scope, self.coverage.is_some());
            for (output, report) in [
                (self.coverage.take(), coverage::report as fn(&Counts, &str) -> Vec<u8>),
                (self.tracer.take(), tracer::report),
            ] {
                let counts = counts.clone();
                let report: Report = Box::new(move |format| report(&counts, format));
                self.reports.extend(output.map(|output| (output, report)));
            }
        }
        self.reports.extend(self.memory.take().map(|output| (output, memory::start(scope))));
        self.perf_map.take().into_iter().for_each(|map| map.attach(scope));
        self.debugger = self.client.take().map(|client| dap::Debugger::start(scope, client));
        self.reports.extend(self.sampler.take().map(|output| (output, sampler::start(scope))));
    }

    /// Writes every report that can be written, and tells a debugger's client the exit status.
    pub fn finish(self, status: u8) -> Result {
        let written = self.reports.into_iter().map(|(output, report)| output.write(report));
        let failures: Vec<_> = written.filter_map(Result::err).collect();
        self.debugger.inspect(|debugger| debugger.finish(status));
        if failures.is_empty() { Ok(()) } else { Err(failures.join("; ")) }
    }
}
