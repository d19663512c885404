//! The phases that need no heap, and the background thread that runs them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SendError, Sender, channel};
use std::time::{Duration, Instant};

use porcini_graph::{Assembler, End, Graph, SnippetStore, Type, verify};
use porcini_heap::Poll;

use crate::backend::{Backend, MachineCode, Target};
use crate::native::REGISTER_ARGUMENTS;
use crate::specialize::rehearsal;
use crate::{Failure, optimize};

/// A graph that partial evaluation has finished.
pub struct Job {
    pub graph: Graph,
    pub target: Target,
    pub cancelled: Arc<AtomicBool>,
    /// The start of the names of the files for its graphs.
    pub dump: Option<PathBuf>,
    /// Whether to verify after every phase, not only the first.
    pub is_checked: bool,
    /// Whether the stress mode wants it to panic.
    pub panics: bool,
}

pub struct Finished {
    /// The address of the code object.
    pub code: usize,
    pub result: Result<MachineCode, Failure>,
    pub time: Duration,
}

/// What one thread keeps between compilations.
#[derive(Default)]
pub struct Pipeline {
    snippets: SnippetStore,
    backend: Option<Backend>,
}

impl Pipeline {
    pub fn run(&mut self, job: Job) -> Finished {
        let (code, started) = (job.target.code, Instant::now());
        let result = catch_unwind(AssertUnwindSafe(|| self.phases(job))).unwrap_or_else(|_| {
            *self = Self::default();
            Err(Failure::Panicked)
        });
        Finished { code, result, time: started.elapsed() }
    }

    /// Compiles a function that is never run. So the system loads the code of these phases, and the
    /// snippets of lowering are built, while the guest's thread is still making the first graph.
    fn warm_up(&mut self) {
        if self.backend.is_none() {
            let mut assembler = Assembler::default();
            let types = [Type::Ref, Type::Int].into_iter().chain([Type::Value; REGISTER_ARGUMENTS]);
            let parameters: Vec<_> = types.map(|ty| assembler.parameter(ty)).collect();
            let arguments = [parameters[1], parameters[2], parameters[3], parameters[4]];
            let returns = self.snippets.decode(&mut assembler, rehearsal(), &arguments);
            let result = assembler.merge(returns.unwrap_or_default());
            assembler.end(End::Return, &result);
            let target = Target { code: 0, switch: 0, transfer: 0, floor: Some(0) };
            self.run(Job {
                graph: assembler.finish(),
                target,
                cancelled: Arc::default(),
                dump: None,
                is_checked: false,
                panics: false,
            });
        }
    }

    fn phases(&mut self, mut job: Job) -> Result<MachineCode, Failure> {
        let mut graph = std::mem::take(&mut job.graph);
        job.after("1-specialize", &mut graph, true)?;
        graph = optimize::simplify(graph)?;
        job.after("2-simplify", &mut graph, job.is_checked)?;
        if let Some(scalar) = optimize::remove_allocations(&graph, &mut self.snippets)? {
            graph = scalar;
            job.after("3-escape", &mut graph, job.is_checked)?;
        }
        graph = optimize::lower(&graph, &mut self.snippets)?;
        job.after("4-lower", &mut graph, job.is_checked)?;
        assert!(!job.panics, "the stress mode asked for it");
        let backend = match &mut self.backend {
            Some(backend) => backend,
            absent => absent.insert(Backend::new(job.is_checked)?),
        };
        backend.compile(&graph, &job.target)
    }
}

impl Job {
    fn after(&self, phase: &'static str, graph: &mut Graph, verifies: bool) -> Result<(), Failure> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Failure::Cancelled);
        }
        porcini_graph::remove_dead_nodes(graph);
        if let Some(stem) = &self.dump {
            crate::report::dump(stem, phase, graph);
        }
        if verifies {
            verify(graph).map_err(|error| Failure::Malformed(phase, error))
        } else {
            Ok(())
        }
    }
}

/// The background thread. It ends once this is dropped.
pub struct Worker {
    jobs: Sender<Job>,
    pub finished: Receiver<Finished>,
    /// The process that has the thread. The child of a `fork` does not.
    pub process: u32,
}

impl Worker {
    /// It arms the poll whenever it has finished a job.
    pub fn spawn(poll: Arc<Poll>) -> std::io::Result<Self> {
        let ((jobs, queue), (results, finished)) = (channel(), channel());
        std::thread::Builder::new().name("porcini-compiler".into()).spawn(move || {
            let mut pipeline = Pipeline::default();
            pipeline.warm_up();
            for job in queue {
                if results.send(pipeline.run(job)).is_err() {
                    return;
                }
                poll.arm();
            }
        })?;
        Ok(Self { jobs, finished, process: std::process::id() })
    }

    /// Gives the job back if the thread has ended.
    #[expect(clippy::result_large_err, reason = "a job is moved once either way")]
    pub fn compile(&self, job: Job) -> Result<(), Job> {
        self.jobs.send(job).map_err(|SendError(job)| job)
    }
}
