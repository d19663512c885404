//! `--cpusampler`: a thread asks for the stack at intervals, and each sample stands for the time
//! since the last.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use porcini_heap::{Cx, Root};
use porcini_runtime::{Filter, Frame, Interrupter, Runtime, Scope, Tool};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use crate::Report;
use crate::functions::{FunctionInfo, canonical};
use crate::text::{self, TOP_ROWS, percent};

const PERIOD: Duration = Duration::from_millis(2);

/// Asks for samples until it is dropped.
pub struct Ticker(
    #[expect(dead_code, reason = "dropping it ends the thread")] std::sync::mpsc::Sender<()>,
);

impl Ticker {
    pub fn start(interrupter: Interrupter, period: Duration) -> Self {
        let (sender, receiver) = channel();
        std::thread::spawn(move || {
            while receiver.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                interrupter.sample();
            }
        });
        Self(sender)
    }
}

struct Sampler(RefCell<Profile>);

/// The samples, in a tree of the lines that frames were at.
struct Profile {
    functions: Vec<FunctionInfo>,
    /// By the address of a prototype, which the handle keeps from being used again.
    by_prototype: FxHashMap<usize, (usize, Root)>,
    by_info: FxHashMap<FunctionInfo, usize>,
    /// Each comes after its parent.
    nodes: Vec<Node>,
    children: FxHashMap<(Option<usize>, usize, u32), usize>,
    /// The top node of each sample, and its microseconds.
    samples: Vec<(u32, u32)>,
    latest: Instant,
}

struct Node {
    parent: Option<usize>,
    function: usize,
    line: u32,
    /// Its time as the top frame.
    own: Tiers,
}

/// The microseconds of a function or a line.
#[derive(Clone, Copy, Default)]
struct Times {
    own: Tiers,
    total: u64,
}

/// Microseconds in the interpreter, in compiled code, and in native functions.
#[derive(Clone, Copy, Default)]
struct Tiers([u64; 3]);

impl Tiers {
    fn sum(self) -> u64 {
        self.0.iter().sum()
    }

    fn plus(self, more: Self) -> Self {
        Self(std::array::from_fn(|tier| self.0[tier] + more.0[tier]))
    }

    fn shares(self) -> [String; 3] {
        self.0.map(|time| percent(time, self.sum()))
    }
}

pub fn start(scope: &mut Scope<'_>) -> Report {
    let (functions, by_prototype, by_info, nodes, children, samples) = Default::default();
    let profile = Profile {
        functions,
        by_prototype,
        by_info,
        nodes,
        children,
        samples,
        latest: Instant::now(),
    };
    let sampler = Rc::new(Sampler(RefCell::new(profile)));
    scope.attach(Filter::default(), sampler.clone());
    let ticker = Ticker::start(scope.with(|cx| cx.interrupter().clone()), PERIOD);
    Box::new(move |format| {
        drop(ticker);
        let profile = sampler.0.borrow();
        match format {
            "svg" => profile.flame_graph(),
            "cpuprofile" => profile.for_chrome().to_string().into(),
            "json" => text::json(&profile.json()),
            _ => profile.tables().into(),
        }
    })
}

impl Tool for Sampler {
    fn sample<'gc>(&self, cx: Cx<'gc>, frames: &[Frame<'gc>]) {
        let (profile, now) = (&mut *self.0.borrow_mut(), Instant::now());
        let time = (now - std::mem::replace(&mut profile.latest, now)).as_micros();
        let mut top = None;
        // A host enters the guest through functions of the library, which would only be in the way.
        for frame in
            frames.iter().rev().skip_while(|it| it.function.prototype().signature().builtin)
        {
            let (function, line) = (profile.function(cx, frame), frame.line().unwrap_or(0));
            let line = if profile.functions[function].source.is_empty() { 0 } else { line };
            top = Some(*profile.children.entry((top, function, line)).or_insert_with(|| {
                profile.nodes.push(Node { parent: top, function, line, own: Tiers::default() });
                profile.nodes.len() - 1
            }));
        }
        if let Some(top) = top {
            let time = u32::try_from(time).unwrap_or(u32::MAX);
            let is_native = frames[0].function.prototype().bytecode().is_none();
            let tier = if is_native { 2 } else { frames[0].is_compiled.into() };
            profile.nodes[top].own.0[tier] += u64::from(time);
            profile.samples.push((top as u32, time));
        }
    }
}

fn milliseconds(microseconds: u64) -> f64 {
    microseconds as f64 / 1000.0
}

impl Times {
    fn json(self) -> Value {
        let [interpreted, compiled, native] = self.own.0.map(milliseconds);
        let [own, total] = [self.own.sum(), self.total].map(milliseconds);
        json!({ "selfMs": own, "interpretedMs": interpreted, "compiledMs": compiled, "nativeMs": native, "totalMs": total })
    }
}

impl Profile {
    fn function<'gc>(&mut self, cx: Cx<'gc>, frame: &Frame<'gc>) -> usize {
        let prototype = frame.function.prototype();
        let known = self.by_prototype.entry(std::ptr::from_ref(&*prototype).addr());
        let (index, _) = known.or_insert_with(|| {
            let index =
                self.by_info.entry(FunctionInfo::of(&prototype)).or_insert_with_key(|info| {
                    self.functions.push(info.clone());
                    self.functions.len() - 1
                });
            (*index, cx.root(prototype))
        });
        *index
    }

    /// A node and its ancestors.
    fn chain<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        std::iter::successors(Some(node), |node| Some(&self.nodes[node.parent?]))
    }

    fn tops(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.own.sum() > 0)
    }

    /// The times of each function with a line, longest first. Recursion counts once in a total.
    fn times(&self, line_of: impl Fn(&Node) -> u32) -> Vec<(&FunctionInfo, u32, Times)> {
        let (mut times, key) =
            (BTreeMap::<_, Times>::new(), |node: &Node| (node.function, line_of(node)));
        for top in self.tops() {
            let own = times.entry(key(top)).or_default();
            own.own = own.own.plus(top.own);
            let keys: FxHashSet<_> = self.chain(top).map(key).collect();
            keys.into_iter().for_each(|key| times.entry(key).or_default().total += top.own.sum());
        }
        let mut times: Vec<_> = times
            .into_iter()
            .map(|((function, line), times)| (&self.functions[function], line, times))
            .collect();
        times.sort_by_key(|(.., times)| Reverse((times.own.sum(), times.total)));
        times
    }

    fn by_function(&self) -> Vec<(&FunctionInfo, u32, Times)> {
        self.times(|node| self.functions[node.function].line)
    }

    fn whole(&self) -> Times {
        let own = self.tops().fold(Tiers::default(), |sum, top| sum.plus(top.own));
        Times { own, total: own.sum() }
    }

    fn tables(&self) -> String {
        let whole = self.whole();
        let table = |title: &str, rows: Vec<(&FunctionInfo, u32, Times)>| {
            let time =
                |time| format!("{:.0} ms {:>6}", milliseconds(time), percent(time, whole.total));
            let rows = rows.into_iter().map(|(function, line, times)| {
                [
                    time(times.own.sum()),
                    time(times.total),
                    percent(times.own.0[1], times.own.sum()),
                    function.name.clone(),
                    function.place(line),
                ]
            });
            text::table(
                title,
                (["Self", "Total", "Compiled", "Function", "Location"], 3),
                rows,
                TOP_ROWS,
            )
        };
        let [interpreted, compiled, native] = whole.own.shares();
        let title = format!(
            "Time by function: {:.0} ms in {} samples; {interpreted} interpreted, {compiled} compiled, {native} native",
            milliseconds(whole.total),
            self.samples.len(),
        );
        table(&title, self.by_function()) + &table("Time by line", self.times(|node| node.line))
    }

    fn json(&self) -> Value {
        let list = |rows: Vec<(&FunctionInfo, u32, Times)>| -> Value {
            let row = |(function, line, times): (&FunctionInfo, u32, Times)| {
                let mut row = function.json_with(times.json());
                row["line"] = line.into();
                row
            };
            rows.into_iter().map(row).collect()
        };
        let (functions, lines) = (list(self.by_function()), list(self.times(|node| node.line)));
        json!({ "samples": self.samples.len(), "time": self.whole().json(), "functions": functions, "lines": lines })
    }

    fn flame_graph(&self) -> Vec<u8> {
        let stacks = self.tops().map(|top| {
            let mut frames: Vec<_> =
                self.chain(top).map(|it| self.functions[it.function].label()).collect();
            frames.reverse();
            (frames, top.own.sum())
        });
        text::flame_graph("Time", "µs", stacks)
    }

    /// The `Profile` of the Chrome DevTools Protocol, whose tree is of functions. Its lines count
    /// from zero, but for those of `positionTicks`.
    fn for_chrome(&self) -> Value {
        let node = |id: usize, name: &str, url: &str, line: i64| {
            let frame = json!({ "functionName": name, "scriptId": "0", "url": url, "lineNumber": line, "columnNumber": line.min(0) });
            json!({ "id": id, "callFrame": frame })
        };
        let (mut nodes, mut children) = (vec![node(1, "(root)", "", -1)], vec![BTreeMap::new()]);
        let mut ids: Vec<usize> = Vec::new();
        for own in &self.nodes {
            let (parent, function) =
                (own.parent.map_or(1, |parent| ids[parent]), &self.functions[own.function]);
            ids.push(*children[parent - 1].entry(own.function).or_insert_with(|| {
                let file = function
                    .path
                    .as_ref()
                    .map(|path| format!("file://{}", canonical(path).display()));
                let line = if function.source.is_empty() {
                    -1
                } else {
                    function.line.saturating_sub(1).into()
                };
                nodes.push(node(
                    nodes.len() + 1,
                    &function.name,
                    file.as_ref().unwrap_or(&function.source),
                    line,
                ));
                nodes.len()
            }));
            children.resize_with(nodes.len(), BTreeMap::new);
        }
        let mut ticks = vec![BTreeMap::<u32, u64>::new(); nodes.len()];
        for &(top, _) in &self.samples {
            *ticks[ids[top as usize] - 1].entry(self.nodes[top as usize].line).or_default() += 1;
        }
        for ((node, children), ticks) in nodes.iter_mut().zip(children).zip(ticks) {
            node["children"] = children.into_values().collect();
            node["hitCount"] = ticks.values().sum::<u64>().into();
            node["positionTicks"] =
                ticks.iter().map(|(line, ticks)| json!({ "line": line, "ticks": ticks })).collect();
        }
        // There a sample lasts until the next, so each is dated from the start of its time.
        let times = std::iter::once(0).chain(self.samples.iter().map(|&(_, time)| time));
        json!({
            "nodes": nodes,
            "startTime": 0,
            "endTime": self.whole().total,
            "samples": self.samples.iter().map(|&(top, _)| ids[top as usize]).collect::<Value>(),
            "timeDeltas": times.take(self.samples.len()).collect::<Value>(),
        })
    }
}
