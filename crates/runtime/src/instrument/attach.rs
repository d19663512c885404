//! Attaching and detaching tools, and the list of prototypes that this goes through.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use porcini_heap::internal::{HoldsWeakly, Phase};
use porcini_heap::{Cx, Gc, Root, Trace, Tracer};
use porcini_macros::HeapType;

use super::extent::{Edges, Point};
use super::flow::{FlowOwner, note_stop};
use super::locations::{self, Found, Place};
use crate::bytecode::{Bytecode, Decoded, Effect, Installed, Timing};
use crate::machine::Vm;
use crate::machine::probes::Arrival;
use crate::machine::tier::Start;
use crate::{EventKind, Filter, Location, Probe, Prototype, Scope, SourceTag, Thread, Tool};

/// A tool that is attached. It stays so until this is passed to [`Scope::detach`].
pub struct Binding(Rc<Attached>);

pub(crate) struct Attached {
    pub tool: Rc<dyn Tool>,
    pub filter: Filter,
    /// Whether it is hearing an event.
    pub is_busy: Cell<bool>,
}

/// The tools of one context.
#[derive(Default)]
pub(crate) struct Instruments {
    /// In the order in which they were attached.
    pub attached: RefCell<Vec<Rc<Attached>>>,
    pub has_tools: Cell<bool>,
    /// Whether any function has had a tally.
    pub has_flows: Cell<bool>,
    /// How control has come to the instruction that runs next, if that has probes.
    pub arrival: Cell<Arrival>,
    /// How many probes have been installed.
    pub installed: Cell<u64>,
    pub allocations: Rc<super::allocations::Allocations>,
    /// The native function that was running when the next sample was asked for.
    pub sampled_native: Cell<Option<Root>>,
    registry: OnceCell<Root>,
}

/// Every prototype, held weakly, oldest first.
#[derive(HeapType)]
#[heap(unsafe(holds_weakly))]
struct Registry<'gc>(RefCell<Vec<Gc<'gc, Prototype<'gc>>>>);

// SAFETY: prototypes are born old, so only marking needs them, and it defers them.
unsafe impl Trace for Registry<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        tracer.defer_weak();
    }
}

// SAFETY: the dead are dropped.
unsafe impl HoldsWeakly for Registry<'_> {
    fn clear_dead(&mut self, tracer: &mut Tracer, phase: Phase) {
        if phase == Phase::Final {
            self.0.get_mut().retain_mut(|prototype| !tracer.any_dead(prototype));
        }
    }
}

impl Instruments {
    fn registry<'gc>(&self, cx: Cx<'gc>) -> Gc<'gc, Registry<'gc>> {
        let new = || cx.root(Gc::tenured(cx, Registry(RefCell::default())));
        self.registry.get_or_init(new).get(cx).cast().expect("it was made here")
    }

    fn interested_in(&self, prototype: &Prototype<'_>) -> Vec<Rc<Attached>> {
        self.attached.borrow().iter().filter(|it| it.filter.accepts(prototype)).cloned().collect()
    }

    /// Notes a new prototype, and offers its locations to the tools.
    pub fn register<'gc>(&self, cx: Cx<'gc>, prototype: Gc<'gc, Prototype<'gc>>) {
        self.registry(cx).0.borrow_mut().push(prototype);
        self.interested_in(&prototype).iter().for_each(|owner| self.offer(cx, owner, prototype));
    }

    /// Builds the functions that are deferred.
    pub fn build_all_code(&self, cx: Cx<'_>) {
        let prototypes = self.registry(cx).0.borrow().clone();
        prototypes.into_iter().for_each(|prototype| Prototype::build(prototype, cx));
    }

    pub fn discard_all_code(&self, cx: Cx<'_>) {
        let prototypes = self.registry(cx).0.borrow().clone();
        prototypes.into_iter().for_each(|prototype| Prototype::discard_code(prototype, cx));
    }

    /// Tells the tools that all of a source has been registered.
    pub fn announce<'gc>(&self, cx: Cx<'gc>, outermost: Gc<'gc, Prototype<'gc>>) {
        self.interested_in(&outermost).iter().for_each(|it| it.tool.source_loaded(cx, outermost));
    }

    fn offer<'gc>(&self, cx: Cx<'gc>, owner: &Rc<Attached>, prototype: Gc<'gc, Prototype<'gc>>) {
        Prototype::build(prototype, cx);
        let (before, mut flow) = (self.installed.get(), None);
        let edges = Edges::new(prototype.as_ref().bytecode());
        for found in locations::find(prototype, &edges, &owner.filter.tags) {
            if owner.filter.accepts_line(found.location.line)
                && let Some(probe) = owner.tool.probe(cx, &found.location)
            {
                match (probe, prototype.as_ref().bytecode()) {
                    (Probe::Tally(tally), Some(code)) if found.location.tag != SourceTag::Line => {
                        let owned = flow.get_or_insert_with(|| self.add_flow(owner, &found, code));
                        tally.include(&owned.flow, found.index);
                    }
                    (probe, _) => {
                        let points = points(&found, &edges, &probe, &owner.filter);
                        self.install(owner, (&found.location, found.variable), &probe, points);
                    }
                }
            }
        }
        if self.installed.get() != before {
            Prototype::note_probes(prototype, cx);
        }
    }

    fn add_flow(
        &self,
        owner: &Rc<Attached>,
        found: &Found<'_>,
        code: &Bytecode<'_>,
    ) -> Rc<FlowOwner> {
        // They come before any listener, which may stop the frame.
        let location = Location { tag: SourceTag::Function, ..found.location };
        let flow = FlowOwner::new(owner, code, |index, timing, probe| {
            self.install(owner, (&location, None), &probe, vec![(index, timing, EventKind::Enter)]);
        });
        code.add_flow(flow.clone());
        self.has_flows.set(true);
        flow
    }

    fn install(
        &self,
        owner: &Rc<Attached>,
        (location, variable): (&Location<'_>, Option<Place>),
        probe: &Probe,
        points: Vec<Point>,
    ) {
        for (index, timing, kind) in points {
            self.installed.update(|count| count + 1);
            let installed = Installed {
                key: order(&timing, location.tag, self.installed.get()),
                owner: owner.clone(),
                probe: probe.clone(),
                timing,
                kind,
                tag: location.tag,
                line: location.line,
                variable,
            };
            match location.prototype.bytecode() {
                Some(code) => code.install(index, installed),
                None => {
                    let mut probes = location.prototype.probes.borrow_mut();
                    let position = probes.partition_point(|other| other.key < installed.key);
                    probes.insert(position, Rc::new(installed));
                }
            }
        }
    }
}

/// Where a probe goes.
fn points(found: &Found<'_>, edges: &Edges<'_>, probe: &Probe, filter: &Filter) -> Vec<Point> {
    let entries = found.entries(edges).into_iter();
    let mut points: Vec<_> = entries.map(|(at, timing)| (at, timing, EventKind::Enter)).collect();
    match probe {
        Probe::Listen(_) => {
            if filter.events != [EventKind::Enter] {
                points.extend(edges.endings(&found.extent));
            }
            points.retain(|&(.., kind)| filter.accepts_event(kind));
        }
        Probe::CountOutcome(..) => {
            points.clear();
            if let Some(&Decoded::Operation { effect: Effect::Branch { to, .. }, next, .. }) =
                edges.decoded.get(found.index)
                && matches!(found.location.tag, SourceTag::Branch | SourceTag::Expression)
                && to != next
            {
                points
                    .extend((found.index..next).map(|at| (at, Timing::Decided, EventKind::Return)));
            }
        }
        Probe::Tally(_) => points.clear(),
        Probe::Count(_) | Probe::Set(..) | Probe::CountDown(..) => {}
    }
    points
}

/// The key of the probe with a serial number. What has ended comes before what begins. The outer
/// begins before the inner, as does the earlier probe, and each ends in the opposite order.
fn order(timing: &Timing, tag: SourceTag, serial: u64) -> (u8, i64) {
    const DEPTHS: u8 = 8;
    let depth = match tag {
        SourceTag::Function => 0,
        SourceTag::Block => 1,
        SourceTag::Line => 2,
        SourceTag::Statement | SourceTag::Custom(_) => 3,
        SourceTag::WriteVariable => 4,
        SourceTag::ReadVariable => 5,
        SourceTag::Branch => 6,
        SourceTag::Expression | SourceTag::Call => 7,
    };
    match timing {
        Timing::After(_) => (DEPTHS - depth, -(serial as i64)),
        Timing::Before | Timing::Arriving(..) => (DEPTHS + 1 + depth, serial as i64),
        _ => (3 * DEPTHS - depth, -(serial as i64)),
    }
}

impl Vm {
    /// Tells the tools of machine code that has been installed.
    pub fn announce_code(&self, prototype: &Prototype<'_>, start: Start, at: Range<usize>) {
        let loop_line = match (start, prototype.bytecode()) {
            (Start::Loop(index), Some(code)) => Some(code.line(index)),
            _ => None,
        };
        for owner in self.instruments.interested_in(prototype) {
            owner.tool.code_installed(prototype, loop_line, at.clone());
        }
    }
}

impl Scope<'_> {
    /// Offers a tool the locations that pass a filter, now and as code is loaded. Its probes take
    /// effect at once, in running frames too.
    pub fn attach(&mut self, filter: Filter, tool: Rc<dyn Tool>) -> Binding {
        let owner = Rc::new(Attached { tool, filter, is_busy: Cell::new(false) });
        self.with(|cx| {
            let instruments = &Vm::of(cx).instruments;
            let mut prototypes = instruments.registry(cx).0.borrow().clone();
            prototypes.retain(|prototype| owner.filter.accepts(prototype));
            instruments.attached.borrow_mut().push(owner.clone());
            instruments.has_tools.set(true);
            // The functions of a source are made together, and the outermost last.
            for source in prototypes.chunk_by(|a, b| Rc::ptr_eq(&a.source, &b.source)) {
                source.iter().for_each(|&prototype| instruments.offer(cx, &owner, prototype));
                let has_source = |it: &&Gc<Prototype>| !Rc::ptr_eq(&it.source, &self.vm.no_source);
                if let Some(&outermost) = source.last().filter(has_source) {
                    owner.tool.source_loaded(cx, outermost);
                }
            }
        });
        self.note_stops(&owner, -1);
        Binding(owner)
    }

    /// Frames that are running come into a tool's tallies in their midst, and leave them so.
    fn note_stops(&self, owner: &Rc<Attached>, change: i64) {
        if self.vm.instruments.has_flows.get() {
            self.with_stack(|_, stack| {
                let frames = stack.frames(Thread::All, usize::MAX);
                frames.iter().for_each(|frame| note_stop(frame, change, Some(owner)));
            });
        }
    }

    /// Removes a tool's probes. The code that had them is compiled again without.
    pub fn detach(&mut self, Binding(owner): Binding) {
        self.note_stops(&owner, 1);
        self.with(|cx| {
            let instruments = &Vm::of(cx).instruments;
            instruments.attached.borrow_mut().retain(|other| !Rc::ptr_eq(other, &owner));
            instruments.has_tools.set(!instruments.attached.borrow().is_empty());
            let prototypes = instruments.registry(cx).0.borrow().clone();
            for prototype in prototypes {
                prototype.probes.borrow_mut().retain(|probe| !Rc::ptr_eq(&probe.owner, &owner));
                if prototype.bytecode().is_none_or(|code| code.remove_probes(&owner)) {
                    Prototype::note_probes(prototype, cx);
                }
            }
        });
    }
}
