//! The compiler as the runtime sees it: requests, installation, invalidation, and the frames of
//! running code.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use std::time::{Duration, Instant};

use porcini_graph::{ExitReason, Moment, Panic};
use porcini_heap::internal::RawObject;
use porcini_heap::{Assumption, Gc, IntoValue, Tag, Trace, Tracer, Value};
use porcini_runtime::internal::{
    Compiler, Cursor, FrameVisitor, Handover, RestoredFrame, SavedSegments, Segment, Served, Start,
    Vm,
};
use porcini_runtime::{Function, Prototype};

use crate::allowance::Allowance;
use crate::backend::Target;
use crate::code::{Code, CodeCache, CodeRef};
use crate::frames::Area;
use crate::native::{NativeStack, Reason, SavedStack, Stubs, spill};
use crate::pipeline::{Finished, Job, Pipeline, Worker};
use crate::specialize::specialize;
use crate::{Failure, report};

/// One job for the background thread to work on, and one to go on with.
const MAX_IN_FLIGHT: usize = 2;
/// After this many errors that it has no path for, code is compiled again.
const MAX_SURPRISING_ERRORS: u32 = 16;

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
    allowance: Allowance,
}

struct InFlight {
    code: CodeRef,
    cancelled: Arc<AtomicBool>,
    inlined_calls: u64,
    /// How long the guest was stopped, for a collection and for partial evaluation.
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
            allowance: Allowance::default(),
        }
    }

    fn prepare(&self, vm: &Vm, code: CodeRef, started: Instant) -> Result<Job, Failure> {
        if self.stack.switch.vm.get().is_null() {
            self.stack.prepare(self.stack_bytes)?;
            self.stack.switch.vm.set(vm);
            // Serving the poll puts the floor of the stack in it.
            vm.heap.poll().arm();
        }
        add(&self.requests, 1);
        let stress = vm.options.stress;
        let panics_at = |turn| stress.panic && self.requests.get() % 3 == turn;
        let evaluate = AssertUnwindSafe(|| {
            let specialized = specialize(vm, code, &self.stack.switch, started);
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
        code.nodes.set(specialized.graph.node_count());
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
    fn running_worker(&self) -> Option<Rc<Worker>> {
        let worker = self.worker.borrow().get()?.clone()?;
        if worker.process == std::process::id() {
            return Some(worker);
        }
        // Its thread may have been holding the locks of its channels.
        std::mem::forget(self.worker.take());
        self.in_flight.take().iter().for_each(|job| job.code.give_up());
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
            return code.give_up();
        }
        if code.has_lost_constants() {
            report::trace(vm, "cancelled", &code, || "an object that it embeds was collected");
            return code.give_up();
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

    /// Goes on with compiled code for as long as the driver is not needed.
    #[inline(always)]
    fn run(&self, vm: &Vm, mut marker: Cursor, mut reason: Reason) -> Handover {
        loop {
            let (waiting, results) = match self.serve_departure(vm, marker, reason) {
                Served::Resume(waiting, results) => (waiting, results),
                Served::Stop(handover) => return handover,
            };
            // SAFETY: that is the marker of the top segment. Only the one that has polled waits in a poll.
            reason = unsafe {
                if std::mem::replace(&mut marker, waiting) == waiting {
                    self.stack.switch.resume(results.to_words())
                } else {
                    self.stack.switch.resume_other(results.to_words())
                }
            };
        }
    }

    #[inline(always)]
    fn serve_departure(&self, vm: &Vm, marker: Cursor, reason: Reason) -> Served {
        let [first, second] = self.stack.switch.message.each_ref().map(Cell::get);
        let segment = || if self.stack.pop_if_empty() { Segment::Gone } else { Segment::Waiting };
        // SAFETY: the message is as `Reason` describes it.
        unsafe {
            match reason {
                Reason::Return => vm.serve_return(marker, Value::from_words([first, second])),
                Reason::Poll => Served::Resume(marker, vm.serve_poll(marker)),
                Reason::Throw => vm.serve_throw(marker),
                Reason::Call => {
                    if first != 0 {
                        *vm.transfer() = Value::from_words([Tag::FUNCTION.bits(), first]);
                    }
                    // A word at a time, as they have just been stored.
                    let payloads =
                        self.stack.switch.payloads.each_ref().map(|it| it.as_ptr().read_volatile());
                    let count = spill(vm.transfer(), second, payloads);
                    vm.serve_call(marker, count, segment())
                }
                Reason::Exit => {
                    let code = Gc::from_raw(RawObject::at(first as usize));
                    Served::Stop(self.exit(vm, marker, (code, second as usize), segment()))
                }
                Reason::Panic if first == 0 => {
                    panic!("an operation panicked in compiled code; without the JIT it tells why")
                }
                Reason::Panic => std::panic::resume_unwind(*Box::from_raw(first as *mut Panic)),
            }
        }
    }

    #[inline(never)]
    fn exit(
        &self,
        vm: &Vm,
        marker: Cursor,
        (code, number): (CodeRef, usize),
        segment: Segment,
    ) -> Handover {
        let exit = &code.machine.get().expect("the code has run").code.exits[number];
        // SAFETY: that exit has just filled it.
        let mut area = unsafe { Area::at(vm.transfer() as usize) };
        area.build_objects(vm.cx(), &exit.frame);
        let frames = area.restore(&exit.frame);
        let result =
            exit.result.filter(|_| exit.moment == Moment::Awaiting).map(|words| area.value(words));
        if exit.reason == ExitReason::LoopEnd {
            code.outer_loop.get().inspect(|&back_edge| code.prototype.warm_loop(back_edge));
            return vm.serve_exit(marker, frames, None, segment);
        }
        add(&vm.counters.deoptimizations, 1);
        let reason = match exit.reason {
            _ if result.is_some_and(|result| result.tag() == Tag::THROWN) => ExitReason::Error,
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
            ExitReason::Error if exit.reason != ExitReason::Interrupt => {
                code.surprising_errors.update(|count| count.saturating_add(1));
                if code.surprising_errors.get() == MAX_SURPRISING_ERRORS {
                    code.discard();
                }
            }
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
        vm.serve_exit(marker, frames, result, segment)
    }
}

fn fail(vm: &Vm, code: CodeRef, failure: &Failure) {
    add(&vm.counters.failed_compilations, 1);
    report::trace(vm, "did not compile", &code, || failure);
}

// SAFETY: the code comes from the interpreter's own operations, and every call site lists its
// references.
unsafe impl Compiler for Jit {
    fn uncompiled_entry(&self, is_leaf: bool) -> usize {
        if is_leaf { Stubs::get().leaf } else { Stubs::get().interpret }
    }

    fn compile(
        &self,
        vm: &Vm,
        prototype: Gc<'static, Prototype<'static>>,
        start: Start,
        since: Instant,
    ) -> bool {
        let code = Code {
            prototype,
            start,
            validity: Assumption::new(vm.cx(), "the code is invalid"),
            premises: RefCell::default(),
            constants: RefCell::default(),
            evaluated: RefCell::default(),
            machine: OnceCell::new(),
            is_installed: Cell::new(false),
            nodes: Cell::new(0),
            surprising_errors: Cell::new(0),
            outer_loop: Cell::new(None),
            vm,
        };
        let code = Gc::tenured(vm.cx(), code);
        // A new worker warms up while the first graph is made.
        let (worker, collected) = (self.worker(vm), Instant::now());
        let prepared = self.prepare(vm, code, since);
        if !vm.options.stress.compiles_in_foreground() {
            self.allowance.spend(collected.elapsed(), Instant::now());
        }
        let job = match (worker, prepared) {
            (_, Err(Failure::Postponed)) => {
                report::trace(vm, "postponed", &code, || format!("{:.1?}", since.elapsed()));
                return false;
            }
            (_, Err(failure)) => {
                fail(vm, code, &failure);
                None
            }
            (Some(worker), Ok(job)) => worker.compile(job).err(),
            (None, Ok(job)) => Some(job),
        };
        if let Some(job) = job {
            let finished = self.foreground.borrow_mut().get_or_insert_default().run(job);
            self.finish(vm, finished);
        }
        true
    }

    fn is_busy(&self) -> bool {
        self.running_worker();
        self.in_flight.borrow().len() >= MAX_IN_FLIGHT || self.allowance.is_spent(Instant::now())
    }

    fn serve(&self, vm: &Vm) {
        let worker = self.running_worker();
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
        marker: Cursor,
        entry: usize,
        function: Gc<'static, Function<'static>>,
        count: usize,
    ) -> Handover {
        // SAFETY: the caller's contract.
        self.run(vm, marker, unsafe {
            self.stack.switch.call(entry, function, count, vm.transfer())
        })
    }

    unsafe fn resume(&self, vm: &Vm, marker: Cursor, results: Value<'static>) -> Handover {
        // SAFETY: the caller's contract.
        self.run(vm, marker, unsafe { self.stack.switch.resume(results.to_words()) })
    }

    fn walk_segment(&self, skipped: &mut usize, visit: &mut FrameVisitor<'_>) -> ControlFlow<()> {
        let visit_inlined = |frame| {
            let Some((_, site, mut area)) = self.cache.site(frame) else {
                return ControlFlow::Continue(());
            };
            // SAFETY: the machine has compiled this code, and is running. Only a poll has virtual
            // objects, and what walks the stack there does not run the guest.
            area.build_objects(unsafe { &*self.stack.switch.vm.get() }.cx(), &site.frame);
            site.frame.chain().try_for_each(|layout| {
                visit(area.frame(layout).0, &|index| area.value(layout.registers[index]))
            })
        };
        // SAFETY: the runtime has a marker for each segment, and skips them in order.
        unsafe { self.stack.walk_segment(skipped, visit_inlined) }
    }

    fn thaw(&self, vm: &Vm, mut skipped: usize, level: usize) -> (usize, Vec<RestoredFrame>) {
        let (mut first, mut frames) = (0, Vec::new());
        let visit = |frame| {
            if let Some((code, site, mut area)) = self.cache.site(frame) {
                if level < first + site.frame.chain().count() {
                    code.validity.invalidate(vm.cx());
                    area.build_objects(vm.cx(), &site.frame);
                    frames = area.restore(&site.frame);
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

    fn new_saved_segments(&self) -> Box<dyn SavedSegments> {
        Box::new(Suspended {
            saved: SavedStack::default(),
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
        size_of::<Self>() + self.saved.footprint()
    }

    fn save(&mut self, depth: usize) {
        self.stack.save(depth, &mut self.saved);
    }

    fn restore(&mut self) -> Option<usize> {
        let depth = self.stack.depth();
        self.stack.restore(&mut self.saved).then_some(depth)
    }
}
