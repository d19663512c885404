//! Breakpoints, and the tool that stops the guest at them and at the ends of steps.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use porcini_heap::{Cx, Gc};
use porcini_runtime::{
    Binding, Entered, Event, EventKind, Filter, Frame, Location, Probe, Prototype, Result, Runtime,
    Scope, SourceTag, Thread, Tool,
};
use serde_json::{Value, json};

use super::inspect::{evaluate, show};
use super::sources::{SourceId, has_text};
use super::{Debugger, Stop, errand, flush};

#[derive(Default)]
pub struct Breakpoints {
    files: HashMap<SourceId, File>,
    functions: Vec<(String, Breakpoint)>,
    stops_at_caught: bool,
    stops_at_uncaught: bool,
    /// Ids start at one, which leaves zero for the probes of a step.
    last_id: usize,
}

#[derive(Default)]
struct File {
    /// The lines on which statements start, once it has been loaded.
    lines: BTreeSet<u32>,
    /// Each with the line that was asked for.
    breakpoints: Vec<(u32, Breakpoint)>,
}

#[derive(Clone)]
struct Breakpoint {
    id: usize,
    condition: Option<String>,
    /// What it logs in place of stopping.
    message: Option<String>,
}

impl File {
    /// A breakpoint moves down to a line that has a statement.
    fn resolve(&self, line: u32) -> Option<u32> {
        self.lines.range(line..).next().copied()
    }

    fn describe(&self, first_line: i64) -> impl Iterator<Item = Value> {
        self.breakpoints.iter().map(move |&(line, Breakpoint { id, .. })| {
            let shown = i64::from(self.resolve(line).unwrap_or(line)) - 1 + first_line;
            let mut description =
                json!({ "id": id, "verified": self.resolve(line).is_some(), "line": shown });
            if self.resolve(line).is_none() {
                let is_loaded = !self.lines.is_empty();
                description["message"] = json!(if is_loaded {
                    "No code follows this line"
                } else {
                    "The file is not loaded yet"
                });
            }
            description
        })
    }
}

impl Breakpoints {
    /// Follows one of the requests that replace breakpoints.
    pub fn set(&mut self, command: &str, arguments: &Value, first_line: i64) -> Value {
        let requested = arguments["breakpoints"].as_array().into_iter().flatten().map(|request| {
            let text =
                |field: &str| request[field].as_str().filter(|it| !it.is_empty()).map(String::from);
            self.last_id += 1;
            (
                request,
                Breakpoint {
                    id: self.last_id,
                    condition: text("condition"),
                    message: text("logMessage"),
                },
            )
        });
        let descriptions: Value = match command {
            "setBreakpoints" => {
                let line = |request: &Value| {
                    request["line"].as_i64().unwrap_or(0).saturating_add(1 - first_line)
                };
                let breakpoints = requested
                    .map(|(it, breakpoint)| (line(it).try_into().unwrap_or(u32::MAX), breakpoint))
                    .collect();
                let file = self.files.entry(SourceId::of_request(arguments)).or_default();
                file.breakpoints = breakpoints;
                file.describe(first_line).collect()
            }
            "setFunctionBreakpoints" => {
                let name =
                    |request: &Value| request["name"].as_str().unwrap_or_default().to_owned();
                self.functions =
                    requested.map(|(request, breakpoint)| (name(request), breakpoint)).collect();
                self.functions
                    .iter()
                    .map(|(_, it)| json!({ "id": it.id, "verified": true }))
                    .collect()
            }
            _ => {
                let filters = arguments["filters"].as_array().map_or(&[][..], |filters| filters);
                self.stops_at_caught = filters.contains(&"all".into());
                self.stops_at_uncaught =
                    self.stops_at_caught || filters.contains(&"uncaught".into());
                filters.iter().map(|_| json!({ "verified": true })).collect()
            }
        };
        json!({ "breakpoints": descriptions })
    }

    /// Whether any line of a source is known to have a statement.
    pub fn knows(&self, source: &SourceId) -> bool {
        self.files.get(source).is_some_and(|file| !file.lines.is_empty())
    }

    fn find(&self, id: usize) -> Option<Breakpoint> {
        let on_lines = self.files.values().flat_map(|file| &file.breakpoints).map(|(_, it)| it);
        on_lines.chain(self.functions.iter().map(|(_, it)| it)).find(|it| it.id == id).cloned()
    }
}

struct Watcher {
    debugger: Rc<Debugger>,
    /// The breakpoints that the function being offered has been given. Each goes to the first
    /// statement of its line.
    placed: RefCell<HashSet<usize>>,
    /// That function's source, and whether a step may end in it.
    source: RefCell<Option<SourceId>>,
    is_stepped: Cell<bool>,
}

pub fn attach(scope: &mut Scope<'_>, debugger: &Rc<Debugger>) -> Binding {
    let filter = match debugger.client.launch["arguments"]["noDebug"] == true {
        true => Filter::default(),
        false => Filter {
            events: vec![EventKind::Enter],
            errors: debugger.breakpoints.borrow().stops_at_uncaught,
            ..Filter::of(&[SourceTag::Function, SourceTag::Statement])
        },
    };
    let (placed, source, is_stepped) = Default::default();
    scope
        .attach(filter, Rc::new(Watcher { debugger: debugger.clone(), placed, source, is_stepped }))
}

impl Tool for Watcher {
    fn probe<'gc>(&self, _: Cx<'gc>, location: &Location<'gc>) -> Option<Probe> {
        let (mut breakpoints, prototype) =
            (self.debugger.breakpoints.borrow_mut(), &*location.prototype);
        if location.tag == SourceTag::Function {
            self.begin_function(prototype);
            // A function has only the last part of a name such as `Account.deposit`.
            let is_named =
                |name: &str| name.rsplit(['.', ':']).next() == Some(&*prototype.signature().name);
            let (_, breakpoint) = breakpoints
                .functions
                .iter()
                .find(|(name, _)| !name.is_empty() && is_named(name))?;
            return Some(Probe::Listen(breakpoint.id));
        }
        let breakpoint = self.source.borrow().clone().and_then(|source| {
            let file = breakpoints.files.entry(source).or_default();
            file.lines.insert(location.line);
            let is_here = |(line, it): &&(u32, Breakpoint)| {
                file.resolve(*line) == Some(location.line) && self.placed.borrow_mut().insert(it.id)
            };
            file.breakpoints.iter().find(is_here).map(|(_, it)| it.id)
        });
        breakpoint.or(self.is_stepped.get().then_some(0)).map(Probe::Listen)
    }

    /// Only now is it known where a new file's breakpoints belong. They are put there before it runs.
    fn source_loaded<'gc>(&self, cx: Cx<'gc>, prototype: Gc<'gc, Prototype<'gc>>) {
        let (debugger, client) = (&self.debugger, &self.debugger.client);
        let Some(file @ SourceId::File(_)) = debugger.sources.borrow_mut().find(&prototype) else {
            return;
        };
        let breakpoints = debugger.breakpoints.borrow();
        let file = breakpoints.files.get(&file).filter(|_| debugger.binding.borrow().is_some());
        let descriptions: Vec<_> =
            file.into_iter().flat_map(|it| it.describe(client.first_line)).collect();
        if !descriptions.is_empty() {
            cx.interrupter().run(errand(|debugger, scope| {
                debugger.place_probes(scope);
                Ok(())
            }));
        }
        for breakpoint in descriptions {
            client
                .outbox
                .event("breakpoint", json!({ "reason": "changed", "breakpoint": breakpoint }));
        }
    }

    fn sample<'gc>(&self, cx: Cx<'gc>, _: &[Frame<'gc>]) {
        flush(cx);
    }

    fn event(&self, scope: &mut Scope<'_>, event: &Event) -> Result<()> {
        let debugger = &self.debugger;
        let stop = match event.kind {
            _ if debugger.is_inside.get() => None,
            EventKind::Error => self.stop_for_error(scope, event),
            EventKind::Enter => {
                self.stop_for_breakpoint(scope, event).or_else(|| self.stop_for_step(scope, event))
            }
            _ => None,
        };
        stop.map_or(Ok(()), |stop| debugger.stop(scope, stop))
    }
}

impl Watcher {
    fn begin_function(&self, prototype: &Prototype<'_>) {
        let source = self.debugger.sources.borrow_mut().find(prototype);
        let is_stepped = self.debugger.step.borrow().as_ref().is_some_and(|step| {
            step.within.as_ref().is_none_or(|(_, functions)| {
                functions.contains(&std::ptr::from_ref(prototype).addr())
            })
        });
        // Without a file or a text there would be nothing to show.
        self.is_stepped.set(is_stepped && (source.is_some() || has_text(prototype)));
        self.source.replace(source);
        self.placed.take();
    }

    fn stop_for_breakpoint(&self, scope: &mut Scope<'_>, event: &Event) -> Option<Stop> {
        let (debugger, outbox) = (&self.debugger, &self.debugger.client.outbox);
        let Breakpoint { id, condition, message } =
            debugger.breakpoints.borrow().find(event.key)?;
        // A condition that fails stops the guest, so that the mistake is seen.
        match condition.map(|condition| debugger.inside(|| evaluate(scope, 0, &condition))) {
            Some(Ok(value)) if scope.with(|cx| value.get(cx).is_nil_or_false()) => return None,
            Some(Err(reason)) => {
                outbox.output("console", &format!("The breakpoint's condition failed: {reason}\n"))
            }
            _ => {}
        }
        if let Some(message) = message {
            scope.with(flush);
            outbox.output("console", &debugger.inside(|| interpolate(scope, &message)));
            return None;
        }
        let reason =
            if event.tag == SourceTag::Function { "function breakpoint" } else { "breakpoint" };
        Some(Stop { reason, line: Some(event.line), breakpoint: Some(id), error: None })
    }

    fn stop_for_step(&self, scope: &Scope<'_>, event: &Event) -> Option<Stop> {
        let step = self.debugger.step.borrow();
        let step = step.as_ref().filter(|_| event.tag == SourceTag::Statement)?;
        let limit = step.from.map_or(usize::MAX, |(depth, _)| depth + 1);
        let depth = scope.with_stack(|_, stack| stack.frames(Thread::All, limit).len());
        let is_within = step.within.as_ref().is_none_or(|(most, _)| depth <= *most);
        (is_within && step.from != Some((depth, event.line))).then(|| Stop {
            reason: step.reason,
            line: Some(event.line),
            ..Stop::default()
        })
    }

    fn stop_for_error(&self, scope: &Scope<'_>, event: &Event) -> Option<Stop> {
        scope.with_stack(|cx, stack| {
            // A catch below all of the program's frames is its host's, which only reports the error.
            let is_caught_in = |limit| {
                let frames = stack.frames(Thread::All, limit);
                let mut below = frames
                    .iter()
                    .skip_while(|it| !it.catches_errors() && it.entered != Entered::Finalizer);
                below.any(|frame| {
                    !frame.function.prototype().signature().builtin
                        || frame.entered == Entered::Finalizer
                })
            };
            let is_caught = is_caught_in(16) || is_caught_in(usize::MAX);
            let error = Some((cx.root(event.values(cx).get(0)), is_caught));
            (!is_caught || self.debugger.breakpoints.borrow().stops_at_caught).then(|| Stop {
                reason: "exception",
                error,
                ..Stop::default()
            })
        })
    }
}

/// A line with the value of each `{expression}` in its place.
fn interpolate(scope: &mut Scope<'_>, mut message: &str) -> String {
    let mut line = String::new();
    while let Some((before, rest)) = message.split_once('{')
        && let Some((expression, after)) = rest.split_once('}')
    {
        let value = evaluate(scope, 0, expression).map(|value| show(scope, &value));
        line += before;
        line += &value.unwrap_or_else(|reason| format!("<{reason}>"));
        message = after;
    }
    format!("{line}{message}\n")
}
