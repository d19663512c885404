//! `--dap`: a debugger that speaks the Debug Adapter Protocol.
//!
//! A thread reads requests and interrupts the guest, whose own thread answers them. While the guest
//! is stopped, that thread waits for requests inside the event that stopped it.

mod breakpoints;
mod client;
mod inspect;
mod sources;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use porcini_heap::{Cx, Gc, Root};
use porcini_macros::{HeapType, Trace};
use porcini_runtime::{Binding, Exit, Frame, Interrupter, Runtime, Scope, Thread, Thrown, Unwind};
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

pub use client::Client;

use crate::Result;
use crate::sampler::Ticker;
use breakpoints::Breakpoints;
use inspect::Inspector;
use sources::{SourceId, Sources};

/// Coroutines show as part of the one thread's stack.
const THREAD: i64 = 1;
/// How long output may wait in a buffer while the guest runs.
const FLUSH_PERIOD: Duration = Duration::from_millis(100);

fn capabilities() -> Value {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsConditionalBreakpoints": true,
        "supportsFunctionBreakpoints": true,
        "supportsLogPoints": true,
        "supportsEvaluateForHovers": true,
        "supportsSetVariable": true,
        "supportsRestartFrame": true,
        "supportsExceptionInfoRequest": true,
        "supportsDelayedStackTraceLoading": true,
        "supportsTerminateRequest": true,
        "supportTerminateDebuggee": true,
        "exceptionBreakpointFilters": [
            { "filter": "all", "label": "All errors" },
            { "filter": "uncaught", "label": "Uncaught errors", "default": true },
        ],
    })
}

pub struct Debugger {
    client: Client,
    breakpoints: RefCell<Breakpoints>,
    sources: RefCell<Sources>,
    step: RefCell<Option<Step>>,
    /// Its probes. They are replaced whenever the breakpoints or the step change.
    binding: RefCell<Option<Binding>>,
    /// Whether the guest is stopped, or runs only for the debugger.
    is_inside: Cell<bool>,
    /// The errands that came up meanwhile.
    postponed: RefCell<Vec<Errand>>,
    interrupter: Interrupter,
    _flusher: Ticker,
}

/// Where a step ends: at the first statement that is not excluded.
struct Step {
    reason: &'static str,
    /// The most frames that the stack may have there, and the addresses of the prototypes that
    /// those can be of.
    within: Option<(usize, FxHashSet<usize>)>,
    /// The depth and the line at which it began.
    from: Option<(usize, u32)>,
}

impl Step {
    fn anywhere(reason: &'static str) -> Self {
        Self { reason, within: None, from: None }
    }
}

/// Why the guest has stopped.
#[derive(Default)]
struct Stop {
    reason: &'static str,
    /// That of the statement that is about to run.
    line: Option<u32>,
    breakpoint: Option<usize>,
    /// The error that is being thrown, and whether the guest will catch it.
    error: Option<(Root, bool)>,
}

/// What a request does to the guest.
enum Flow {
    Stay,
    Pause,
    Resume,
    Throw(Thrown),
}

/// How code that an interrupt runs finds the debugger.
#[derive(HeapType, Trace)]
struct Anchor(#[trace(skip)] Rc<Debugger>);

fn address(frame: &Frame<'_>) -> usize {
    std::ptr::from_ref(&*frame.function.prototype()).addr()
}

type Errand = fn(&Rc<Debugger>, &mut Scope<'_>) -> Result<(), Thrown>;

/// The code that runs an action on the context's debugger.
fn errand(action: Errand) -> impl FnOnce(&mut Scope<'_>) -> Result<(), Thrown> + Send {
    move |scope| match scope.with(|cx| Some(cx.state::<Anchor>()?.0.clone())) {
        Some(debugger) if debugger.is_inside.get() => {
            debugger.postponed.borrow_mut().push(action);
            Ok(())
        }
        Some(debugger) => action(&debugger, scope),
        None => Ok(()),
    }
}

impl Debugger {
    /// Serves the client until it has set its breakpoints.
    pub fn start(scope: &mut Scope<'_>, client: Client) -> Rc<Self> {
        let interrupter = scope.with(|cx| cx.interrupter().clone());
        let stops_at_once = client.launch["arguments"]["stopOnEntry"] == true;
        let this = Rc::new(Self {
            client,
            breakpoints: RefCell::default(),
            sources: RefCell::default(),
            step: RefCell::new(stops_at_once.then(|| Step::anywhere("entry"))),
            binding: RefCell::default(),
            is_inside: Cell::new(false),
            postponed: RefCell::default(),
            interrupter: interrupter.clone(),
            _flusher: Ticker::start(interrupter.clone(), FLUSH_PERIOD),
        });
        scope.with(|cx| cx.set_state(Gc::owning(cx, Anchor(this.clone()))));
        this.client
            .wake
            .get_or_init(|| Box::new(move || interrupter.run(errand(Self::serve_waiting))));
        this.client.outbox.respond(&this.client.launch, Ok(json!({})));
        this.client.outbox.event("initialized", json!({}));
        for request in &this.client.requests {
            match this.serve(scope, &request, None) {
                Flow::Pause => drop(this.step.replace(Some(Step::anywhere("pause")))),
                Flow::Resume => break,
                Flow::Stay | Flow::Throw(_) => {}
            }
        }
        this.place_probes(scope);
        this
    }

    pub fn finish(&self, status: u8) {
        self.client.finish(status);
    }

    fn place_probes(self: &Rc<Self>, scope: &mut Scope<'_>) {
        self.binding.take().into_iter().for_each(|binding| scope.detach(binding));
        if !self.client.has_left.get() {
            self.binding.replace(Some(breakpoints::attach(scope, self)));
        }
    }

    /// Answers the requests that have come while the guest was running.
    fn serve_waiting(self: &Rc<Self>, scope: &mut Scope<'_>) -> Result<(), Thrown> {
        while let Ok(request) = self.client.requests.try_recv() {
            if let Flow::Pause = self.serve(scope, &request, None) {
                return self.stop(scope, Stop { reason: "pause", ..Stop::default() });
            }
        }
        Ok(())
    }

    /// Runs guest code without stopping in it.
    fn inside<R>(&self, action: impl FnOnce() -> R) -> R {
        let was_inside = self.is_inside.replace(true);
        let result = action();
        self.is_inside.set(was_inside);
        if !was_inside {
            self.postponed.take().into_iter().for_each(|it| self.interrupter.run(errand(it)));
        }
        result
    }

    /// Answers requests until one lets the guest go on.
    fn stop(self: &Rc<Self>, scope: &mut Scope<'_>, stop: Stop) -> Result<(), Thrown> {
        scope.with(flush);
        let mut body =
            json!({ "reason": stop.reason, "threadId": THREAD, "allThreadsStopped": true });
        stop.breakpoint.inspect(|&id| body["hitBreakpointIds"] = json!([id]));
        let (was_stepping, mut inspector) = (self.step.take().is_some(), Inspector::new(stop));
        inspector.error_text(scope).into_iter().for_each(|text| body["text"] = text.into());
        self.client.outbox.event("stopped", body);
        let ending = self.inside(|| {
            self.client.requests.iter().find_map(|request| {
                match self.serve(scope, &request, Some(&mut inspector)) {
                    Flow::Stay | Flow::Pause => None,
                    Flow::Resume => Some(Ok(())),
                    Flow::Throw(thrown) => Some(Err(thrown)),
                }
            })
        });
        if was_stepping || self.step.borrow().is_some() {
            self.place_probes(scope);
        }
        // Requests that came right behind the last have had their interrupt already.
        scope.with(|cx| cx.interrupter().run(errand(Self::serve_waiting)));
        ending.unwrap_or(Ok(()))
    }

    fn serve(
        self: &Rc<Self>,
        scope: &mut Scope<'_>,
        request: &Value,
        stopped: Option<&mut Inspector>,
    ) -> Flow {
        let (command, arguments) =
            (request["command"].as_str().unwrap_or_default(), &request["arguments"]);
        let done = |flow| Ok((json!({}), flow));
        let answer = match (command, stopped) {
            ("threads", _) => {
                Ok((json!({ "threads": [{ "id": THREAD, "name": "main" }] }), Flow::Stay))
            }
            ("setBreakpoints" | "setFunctionBreakpoints" | "setExceptionBreakpoints", _) => {
                let source = SourceId::of_request(arguments);
                // The lines of a text are noted only once the client knows of it.
                if matches!(source, SourceId::Text(_)) && !self.breakpoints.borrow().knows(&source)
                {
                    self.place_probes(scope);
                }
                let body =
                    self.breakpoints.borrow_mut().set(command, arguments, self.client.first_line);
                self.place_probes(scope);
                Ok((body, Flow::Stay))
            }
            ("source", _) => {
                self.sources.borrow().content(arguments).map(|body| (body, Flow::Stay))
            }
            ("configurationDone", None) => done(Flow::Resume),
            ("pause", _) => done(Flow::Pause),
            ("disconnect" | "terminate", _) => {
                self.leave(scope, command, arguments);
                done(Flow::Resume)
            }
            ("continue", Some(_)) => Ok((json!({ "allThreadsContinued": true }), Flow::Resume)),
            ("stepIn" | "next" | "stepOut", Some(inspector)) => {
                self.step.replace(Some(begin_step(scope, command, inspector.line())));
                done(Flow::Resume)
            }
            ("restartFrame", Some(_)) => {
                match scope.unwind(inspect::level(arguments), Unwind::Restart) {
                    Some(thrown) => {
                        self.step.replace(Some(Step::anywhere("restart")));
                        done(Flow::Throw(thrown))
                    }
                    None => Err("only a function of the running coroutine can be restarted".into()),
                }
            }
            ("stackTrace", Some(inspector)) => scope.with_stack(|_, stack| {
                let sources = &mut self.sources.borrow_mut();
                Ok((
                    inspector.stack_trace(stack, sources, arguments, self.client.first_line),
                    Flow::Stay,
                ))
            }),
            (_, Some(inspector)) => {
                let body = inspector.answer(scope, command, arguments);
                scope.with(flush);
                body.map(|body| (body, Flow::Stay))
            }
            (_, None) => Err(format!("'{command}' is not possible while the program runs")),
        };
        let (body, flow) =
            answer.map_or_else(|reason| (Err(reason), Flow::Stay), |(body, flow)| (Ok(body), flow));
        // A request without a number stands for a lost connection.
        if request["seq"].is_number() {
            self.client.outbox.respond(request, body);
        }
        flow
    }

    /// Lets the program run on by itself, or ends it.
    fn leave(self: &Rc<Self>, scope: &mut Scope<'_>, command: &str, arguments: &Value) {
        self.client.has_left.set(command == "disconnect");
        self.breakpoints.take();
        self.place_probes(scope);
        if command == "terminate"
            || arguments["terminateDebuggee"].as_bool().unwrap_or(self.client.is_owner)
        {
            scope.with(|cx| cx.interrupter().abort(Exit { status: 1, finalizes: false }));
        }
    }
}

/// What a failed flush leaves in the buffer is tried again later, and reported then.
fn flush(cx: Cx<'_>) {
    let _ = cx.console().flush();
}

/// Only functions that are on the stack get probes for a step over or out, so what is stepped over
/// stays compiled.
fn begin_step(scope: &Scope<'_>, command: &str, line: Option<u32>) -> Step {
    scope.with_stack(|_, stack| {
        let frames = stack.frames(Thread::All, usize::MAX);
        let callers = &frames[usize::from(command == "stepOut").min(frames.len())..];
        let within =
            (command != "stepIn").then(|| (callers.len(), callers.iter().map(address).collect()));
        Step { reason: "step", within, from: line.map(|line| (frames.len(), line)) }
    })
}
