//! The compiler as the runtime sees it: requests, installation, invalidation, and the frames of
//! running code.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::{Duration, Instant};

use porcini_graph::{ExitReason, Moment, Panic, Snippet, SnippetStore};
use porcini_heap::internal::RawObject;
use porcini_heap::{Assumption, Gc, IntoValue, Tag, Trace, Tracer, Value};
use porcini_runtime::internal::{
    Compiler, Departure, FrameVisitor, RestoredFrame, SavedSegments, Segment, Start, Vm,
};
use porcini_runtime::{Function, Prototype, Result, Thrown};

use crate::backend::Target;
use crate::code::{Code, CodeCache, CodeRef};
use crate::frames::Area;
use crate::native::{NativeStack, Reason, SavedStack, Stubs, spill};
use crate::pipeline::{Finished, Job, Pipeline, Worker};
use crate::specialize::specialize;
use crate::{Failure, report};

/// One job for the background thread to work on, and one to go on with.
const MAX_IN_FLIGHT: usize = 2;

pub struct Jit {
    stack: Rc<NativeStack>,
    /// The first request maps a stack of this size.
    stack_bytes: usize,
    cache: Rc<CodeCache>,
    /// Started by the first request. Without one, compilation is in the foreground.
    worker: RefCell<OnceCell<Option<Rc<Worker>>>>,
    foreground: RefCell<Option<Box<Pipeline>>>,
    in_flight: RefCell<Vec<InFlight>>,
    requests: Cell<u64>,
    /// The snippets that the background thread is building.
    warming: RefCell<Option<Receiver<SnippetStore>>>,
}

struct InFlight {
    code: CodeRef,
    cancelled: Arc<AtomicBool>,
    inlined_calls: u64,
    /// How long partial evaluation stopped the guest.
    pause: Duration,
    /// What the trace says of its boundaries.
    boundaries: String,
}

fn add(counter: &Cell<u64>, amount: u64) {
    counter.update(|count| count + amount);
}

impl Jit {
    pub fn new(stack_bytes: usize) -> Self {
        Self {
            stack: Rc::default(),
            stack_bytes,
            cache: Rc::default(),
            worker: RefCell::default(),
            foreground: RefCell::default(),
            in_flight: RefCell::default(),
            requests: Cell::new(0),
            warming: RefCell::default(),
        }
    }

    fn prepare(&self, vm: &Vm, code: CodeRef) -> Result<Job, Failure> {
        if self.stack.switch.vm.get().is_null() {
            self.stack.prepare(self.stack_bytes)?;
            self.stack.switch.vm.set(vm);
            // Serving the poll puts the floor of the stack in it.
            vm.heap.poll().arm();
        }
        let started = Instant::now();
        add(&self.requests, 1);
        let stress = vm.options.stress;
        let panics_at = |turn| stress.panic && self.requests.get() % 3 == turn;
        let evaluate = AssertUnwindSafe(|| {
            let specialized = specialize(vm, code, &self.stack.switch);
            assert!(!panics_at(2), "the stress mode asked for it");
            specialized
        });
        let specialized = catch_unwind(evaluate).unwrap_or_else(|_| {
            // It may have been in the middle of a snippet.
            vm.snippets.take();
            Err(Failure::Panicked)
        })?;
        specialized
            .assumptions
            .iter()
            .for_each(|&premise| code.validity.depend_on(vm.cx(), premise));
        code.premises.replace(specialized.assumptions);
        code.constants.replace(specialized.constants);
        let cancelled = Arc::<AtomicBool>::default();
        self.in_flight.borrow_mut().push(InFlight {
            code,
            cancelled: cancelled.clone(),
            inlined_calls: specialized.inlined_calls,
            pause: started.elapsed(),
            boundaries: report::boundaries(vm, &specialized.graph),
        });
        Ok(Job {
            graph: specialized.graph,
            target: Target {
                code: code.raw().address(),
                switch: std::ptr::from_ref(&self.stack.switch) as usize,
                transfer: vm.transfer() as usize,
                floor: (code.start == Start::Call).then(|| Arc::as_ptr(vm.heap.poll()) as usize),
            },
            cancelled,
            dump: vm
                .options
                .dump_graphs
                .as_ref()
                .map(|folder| report::dump_stem(folder, self.requests.get(), &code.prototype)),
            is_checked: cfg!(debug_assertions) || stress.compiles_in_foreground(),
            panics: panics_at(1),
        })
    }

    fn worker(&self, vm: &Vm) -> Option<Rc<Worker>> {
        let spawn = || {
            (!vm.options.stress.compiles_in_foreground())
                .then(|| Worker::spawn(vm.heap.poll().clone()).ok().map(Rc::new))?
        };
        self.worker.borrow().get_or_init(spawn).clone()
    }

    /// The worker, if one has been started. In the child of a `fork` it is given up with its jobs,
    /// and the next request starts another.
    fn running_worker(&self, vm: &Vm) -> Option<Rc<Worker>> {
        let worker = self.worker.borrow().get()?.clone()?;
        if worker.process == std::process::id() {
            return Some(worker);
        }
        // Its thread may have been holding the locks of its channels.
        std::mem::forget((self.worker.take(), self.warming.take()));
        self.in_flight.take().iter().for_each(|job| job.code.prototype.discard(vm, job.code.start));
        None
    }

    fn finish(&self, vm: &Vm, finished: Finished) {
        let is_it = |job: &mut InFlight| job.code.raw().address() == finished.code;
        let Some(InFlight { code, inlined_calls, pause, boundaries, .. }) =
            self.in_flight.borrow_mut().extract_if(.., is_it).next()
        else {
            return;
        };
        if !code.validity.holds() {
            report::trace(vm, "cancelled", &code, || code.validity.reason());
            return code.prototype.discard(vm, code.start);
        }
        if code.has_lost_constants() {
            report::trace(vm, "cancelled", &code, || "an object that it embeds was collected");
            return code.prototype.discard(vm, code.start);
        }
        let machine = match finished.result {
            Ok(machine) => machine,
            Err(failure) => return fail(vm, code, &failure),
        };
        let (entry, bytes) = (machine.entry(), machine.bytes());
        vm.cx().charge(machine.footprint());
        self.cache.register(code, machine);
        code.is_installed.set(true);
        // SAFETY: the code object owns the pages.
        unsafe {
            Prototype::install(code.prototype, vm.cx(), code.start, entry, code.into_value())
        };
        vm.announce_code(&code.prototype, code.start, entry..entry + bytes);
        add(&vm.counters.compilations, 1);
        add(&vm.counters.inlined_calls, inlined_calls);
        vm.counters.code_bytes.set(self.cache.bytes.get());
        report::trace(vm, "compiled", &code, || {
            format!(
                "{bytes} bytes at {entry:#x}, {inlined_calls} calls inlined, {pause:.1?} + {:.1?}{boundaries}",
                finished.time
            )
        });
    }

    #[inline(always)]
    fn departed(&self, vm: &Vm, reason: Reason) -> Departure {
        let [first, second] = self.stack.switch.message.get();
        let segment = || if self.stack.pop_if_empty() { Segment::Gone } else { Segment::Waiting };
        // SAFETY: the message is as `Reason` describes it.
        unsafe {
            match reason {
                Reason::Return => Departure::Return(results(Value::from_words([first, second]))),
                Reason::Poll => Departure::Poll,
                Reason::Call => {
                    if first != 0 {
                        *vm.transfer() = Value::from_words([Tag::FUNCTION.bits(), first]);
                    }
                    let count = spill(vm.transfer(), second, self.stack.switch.payloads.get());
                    Departure::Call(count, segment())
                }
                Reason::Exit => self.exit(
                    vm,
                    Gc::from_raw(RawObject::at(first as usize)),
                    second as usize,
                    segment(),
                ),
                Reason::Panic if first == 0 => {
                    panic!("an operation panicked in compiled code; without the JIT it tells why")
                }
                Reason::Panic => std::panic::resume_unwind(*Box::from_raw(first as *mut Panic)),
            }
        }
    }

    #[inline(never)]
    fn exit(&self, vm: &Vm, code: CodeRef, number: usize, segment: Segment) -> Departure {
        let exit = &code.machine.get().expect("the code has run").code.exits[number];
        // SAFETY: that exit has just filled it.
        let area = unsafe { Area::at(vm.transfer() as usize) }.with_objects(vm.cx(), &exit.frame);
        let frames = area.restore(&exit.frame);
        let result = exit
            .result
            .filter(|_| exit.moment == Moment::Awaiting)
            .map(|words| results(area.value(words)));
        let reason = match exit.reason {
            _ if matches!(result, Some(Err(_))) => ExitReason::Error,
            ExitReason::Result | ExitReason::Interrupt if !code.validity.holds() => {
                ExitReason::Invalidated
            }
            reason => reason,
        };
        match reason {
            // Intervals that vary reach every exit in time.
            ExitReason::Stress => self
                .stack
                .switch
                .countdown
                .set((vm.counters.deoptimizations.get() * 37 % 101) as u32),
            ExitReason::Error | ExitReason::Interrupt | ExitReason::Invalidated => {}
            // Frames that are already running may go on: their guards still protect them.
            _ => {
                add(&vm.counters.failed_guards, (reason != ExitReason::Unreached).into());
                code.discard();
            }
        }
        report::trace(vm, "deoptimized", &code, || {
            report::explain(reason, &code, exit.origin, frames[0].frame)
        });
        Departure::Exit(frames, result, segment)
    }
}

fn fail(vm: &Vm, code: CodeRef, failure: &Failure) {
    add(&vm.counters.failed_compilations, 1);
    report::trace(vm, "did not compile", &code, || failure);
}

fn results(value: Value<'static>) -> Result<Value<'static>> {
    if value.tag() == Tag::THROWN { Err(Thrown::from_compiled_code()) } else { Ok(value) }
}

// SAFETY: the code comes from the interpreter's own operations, and every call site lists its
// references.
unsafe impl Compiler for Jit {
    fn uncompiled_entry(&self, is_leaf: bool) -> usize {
        if is_leaf { Stubs::get().leaf } else { Stubs::get().interpret }
    }

    fn compile(&self, vm: &Vm, prototype: Gc<'static, Prototype<'static>>, start: Start) {
        let code = Code {
            prototype,
            start,
            validity: Assumption::new(vm.cx(), "the code is invalid"),
            premises: RefCell::default(),
            constants: RefCell::default(),
            evaluated: RefCell::default(),
            machine: OnceCell::new(),
            is_installed: Cell::new(false),
            vm,
        };
        let code = Gc::tenured(vm.cx(), code);
        let job = match (self.prepare(vm, code), self.worker(vm)) {
            (Err(failure), _) => return fail(vm, code, &failure),
            (Ok(job), Some(worker)) => worker.compile(job).err(),
            (Ok(job), None) => Some(job),
        };
        if let Some(job) = job {
            let finished = self.foreground.borrow_mut().get_or_insert_default().run(job);
            self.finish(vm, finished);
        }
    }

    fn warm_up(&self, vm: &Vm, snippets: Vec<fn() -> &'static Snippet>) {
        self.warming.replace(self.worker(vm).map(|worker| worker.warm_up(snippets)));
    }

    fn is_busy(&self, vm: &Vm) -> bool {
        self.running_worker(vm);
        self.in_flight.borrow().len() >= MAX_IN_FLIGHT || self.warming.borrow().is_some()
    }

    fn serve(&self, vm: &Vm) {
        let worker = self.running_worker(vm);
        if vm.heap.take_invalidations() {
            for job in self.in_flight.borrow().iter().filter(|job| !job.code.validity.holds()) {
                job.cancelled.store(true, Ordering::Relaxed);
            }
            for code in self
                .cache
                .units()
                .into_iter()
                .filter(|code| !code.validity.holds() && code.discard())
            {
                add(&vm.counters.invalidations, 1);
                report::trace(vm, "invalidated", &code, || code.validity.reason());
            }
        }
        let warmed = self.warming.borrow().as_ref().map(Receiver::try_recv);
        if let Some(outcome) = warmed.filter(|outcome| !matches!(outcome, Err(TryRecvError::Empty)))
        {
            self.warming.take();
            vm.snippets.replace(outcome.unwrap_or_default());
        }
        if let Some(worker) = worker {
            worker.finished.try_iter().for_each(|finished| self.finish(vm, finished));
        }
        vm.counters.code_bytes.set(self.cache.bytes.get());
    }

    fn trace_roots(&self, tracer: &mut Tracer) {
        // A compilation holds its constants weakly too, or its timing would decide what is collected.
        if tracer.is_marking() {
            self.in_flight.borrow_mut().iter_mut().for_each(|job| job.code.trace(tracer));
        }
        self.stack.for_each_frame(self.cache.frame_tracer(tracer));
    }

    fn stack_floor(&self) -> usize {
        self.stack.floor()
    }

    fn stack_depth(&self) -> usize {
        self.stack.depth()
    }

    fn has_stack_room(&self) -> bool {
        self.stack.has_room()
    }

    unsafe fn enter(
        &self,
        vm: &Vm,
        entry: usize,
        function: Gc<'static, Function<'static>>,
        count: usize,
    ) -> Departure {
        // SAFETY: the caller's contract.
        self.departed(vm, unsafe { self.stack.switch.call(entry, function, count, vm.transfer()) })
    }

    unsafe fn resume(&self, vm: &Vm, results: Result<Value<'static>>) -> Departure {
        let [tag, payload] = results.map_or([Tag::THROWN.bits(), 0], Value::to_words);
        // SAFETY: the caller's contract.
        self.departed(vm, unsafe { self.stack.switch.resume(tag, payload) })
    }

    fn walk_segment(&self, skipped: &mut usize, visit: &mut FrameVisitor<'_>) -> ControlFlow<()> {
        let visit_inlined = |frame| {
            let Some((_, site, area)) = self.cache.site(frame) else {
                return ControlFlow::Continue(());
            };
            // SAFETY: the machine has compiled this code, and is running. Only a poll has virtual
            // objects, and what walks the stack there does not run the guest.
            let area = area.with_objects(unsafe { &*self.stack.switch.vm.get() }.cx(), &site.frame);
            site.frame.chain().try_for_each(|layout| {
                visit(area.frame(layout), &|index| area.value(layout.registers[index]))
            })
        };
        // SAFETY: the runtime has a marker for each segment, and skips them in order.
        unsafe { self.stack.walk_segment(skipped, visit_inlined) }
    }

    fn thaw(&self, vm: &Vm, mut skipped: usize, level: usize) -> (usize, Vec<RestoredFrame>) {
        let (mut first, mut frames) = (0, Vec::new());
        let visit = |frame| {
            if let Some((code, site, area)) = self.cache.site(frame) {
                if level < first + site.frame.chain().count() {
                    code.validity.invalidate(vm.cx());
                    frames = area.with_objects(vm.cx(), &site.frame).restore(&site.frame);
                    return ControlFlow::Break(());
                }
                first += site.frame.chain().count();
            }
            ControlFlow::Continue(())
        };
        // SAFETY: the runtime has found a segment there.
        let _ = unsafe { self.stack.walk_segment(&mut skipped, visit) };
        (first, frames)
    }

    fn save(&self, depth: usize) -> Box<dyn SavedSegments> {
        Box::new(Suspended {
            saved: self.stack.save(depth),
            stack: self.stack.clone(),
            cache: self.cache.clone(),
        })
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        self.in_flight
            .get_mut()
            .iter()
            .for_each(|job| job.cancelled.store(true, Ordering::Relaxed));
    }
}

struct Suspended {
    saved: SavedStack,
    stack: Rc<NativeStack>,
    cache: Rc<CodeCache>,
}

impl SavedSegments for Suspended {
    fn trace(&mut self, tracer: &mut Tracer) {
        self.saved.for_each_frame(self.cache.frame_tracer(tracer));
    }

    fn bytes(&self) -> usize {
        self.saved.bytes()
    }

    fn restore(&self) -> bool {
        self.stack.restore(&self.saved)
    }
}
