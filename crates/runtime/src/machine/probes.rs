//! Fires probes. The interpreter comes here in place of an instruction that has any, and runs that
//! instruction afterwards.

use std::rc::Rc;

use porcini_heap::{Capture, Gc, IntoValue, Root, Value, Values};
use smallvec::{SmallVec, smallvec};

use super::Vm;
use super::calls::control;
use super::frames::{Cursor, Marker};
use crate::bytecode::{Bytecode, Decoded, Effect, Inline, Installed, Operand, Timing, opcode};
use crate::error::Pending;
use crate::instrument::{Attached, Place, note_stop};
use crate::{
    Error, Event, EventKind, Function, InstructionSet, Probe, Prototype, Result, Scope, SourceTag,
    Thrown,
};

type Callee = Gc<'static, Function<'static>>;
type List = SmallVec<[Value<'static>; 8]>;

/// How control has come to an instruction with probes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Arrival {
    /// By no jump, or by one that no probe cares about.
    #[default]
    Plain,
    /// By a jump from the instruction with this index.
    Jump(usize),
    /// From compiled code that has fired them.
    Served,
}

/// What a variable holds, given what its register does.
pub(super) fn contents(vm: &Vm, register: Value<'static>) -> Value<'static> {
    register.cast::<Gc<Capture>>().map_or(register, |cell| cell.get(vm.cx()))
}

/// The guest values among some, with lists spread.
pub(super) fn visible(vm: &Vm, values: impl IntoIterator<Item = Value<'static>>) -> List {
    let mut list = List::new();
    for values in values.into_iter().filter_map(|value| contents(vm, value).cast::<Values>()) {
        list.extend(
            values.as_slice().iter().filter(|it| it.cast::<Gc<Prototype>>().is_none()).copied(),
        );
    }
    list
}

impl Cursor {
    fn read(self, operand: Operand<'static>) -> Value<'static> {
        match operand {
            // SAFETY: callers ask only for registers that hold a value.
            Operand::Register(register) => unsafe { *self.frame.add(register) },
            Operand::Constant(value) => value,
        }
    }
}

impl Vm {
    /// Serves the probes of an instruction and runs it. Gives what the dispatch loop runs next.
    #[inline(never)]
    pub(super) fn probe(&self, cursor: Cursor, set: &'static InstructionSet) -> Cursor {
        let (prototype, index) = (cursor.function().prototype(), cursor.index());
        let code = prototype.as_ref().bytecode().expect("only bytecode runs");
        let arrival = self.instruments.arrival.take();
        let (mut done, mut is_watched) = ((0, 0), false);
        // A listener may add and remove probes, so each is looked up afresh. One that is added at a
        // location that has already been entered waits for the next time.
        let newest = self.instruments.installed.get();
        let next = |done: (u8, i64)| {
            let is_next =
                |key: (u8, i64)| key > done && (key.1.unsigned_abs() <= newest || key.0 > done.0);
            code.probes_at(index).iter().find(|probe| is_next(probe.key)).cloned()
        };
        while let Some(probe) = next(done) {
            done = probe.key;
            let is_due = match (&probe.timing, arrival) {
                (Timing::Decided | Timing::Reaching(_) | Timing::Watch, _) => {
                    is_watched = true;
                    false
                }
                (_, Arrival::Served) | (Timing::Failing(_), _) => false,
                (Timing::After(_), Arrival::Jump(_)) => false,
                (Timing::Replacing, _) => self.replaces_frame(cursor, code),
                (Timing::Arriving(jumps, _), Arrival::Jump(from)) => jumps.contains(&from),
                (&Timing::Arriving(_, by_falling), _) => by_falling,
                _ => true,
            };
            if probe.inline() == Inline::Leave && code.count_departure() {
                Prototype::discard_code(prototype, self.cx());
            }
            if is_due && let Err(_) = self.fire(cursor, code, &probe, None) {
                return self.throw_from(cursor);
            }
        }
        // A tail call drops the frame, which may be all that keeps the code alive.
        let _kept = is_watched.then(|| self.cx().root(prototype));
        // SAFETY: it is the instruction's own opcode, and this is the top frame.
        let next = unsafe { self.execute(cursor, code.opcode(index), set) };
        if is_watched && next.frame == cursor.frame {
            self.follow(cursor, next, code)
        } else {
            next
        }
    }

    /// Whether a tail call has a callee that does not keep the frame.
    fn replaces_frame(&self, cursor: Cursor, code: &Bytecode<'static>) -> bool {
        let callee = cursor.read(code.decode(cursor.index()).operands()[0]);
        let handler = || cursor.function().prototype().handler_for(self.cx(), callee);
        callee.cast().or_else(handler).is_some_and(|it: Callee| !it.prototype().signature.builtin)
    }

    /// # Safety
    /// As for the handler of that opcode.
    unsafe fn execute(&self, cursor: Cursor, opcode: u16, set: &'static InstructionSet) -> Cursor {
        macro_rules! dispatch {
            ($($control:literal)*) => {
                match opcode {
                    $($control => control::<$control>(self, cursor, set),)*
                    _ => (set.operation(opcode).run)(self, cursor),
                }
            };
        }
        const { assert!(opcode::SPREAD_TAIL_CALL == 17) };
        // SAFETY: the caller's contract.
        unsafe { dispatch!(1 2 3 4 5 6 8 9 10 11 12 13 14 15 16 17) }
    }

    /// Looks at where an instruction has led, for the probes that depend on that.
    fn follow(&self, cursor: Cursor, next: Cursor, code: &Bytecode<'static>) -> Cursor {
        let index = code.index_of(cursor.instruction());
        let (decoded, leads_to) = (code.decode(index), |to| {
            code.locate(next.pc).is_some_and(|(_, reached)| reached == to)
        });
        let has_jumped = decoded.jump_target().is_some_and(leads_to);
        if let Decoded::Operation { effect, next: after, .. } = decoded
            && (has_jumped || leads_to(after))
        {
            let is_due = |probe: &&Rc<Installed>| match probe.timing {
                Timing::Reaching(to) => leads_to(to),
                ref timing => *timing == Timing::Decided,
            };
            let probes: SmallVec<[_; 2]> =
                code.probes_at(index).iter().filter(is_due).cloned().collect();
            let truth = match effect {
                Effect::Branch { when, to } if to != after => Some(has_jumped == when),
                _ => None,
            };
            if probes.iter().any(|probe| self.fire(cursor, code, probe, truth).is_err()) {
                return self.throw_from(cursor);
            }
        }
        // Compiled code that a back edge has entered may have left here by itself.
        if has_jumped
            && next.opcode() == opcode::PROBE
            && self.instruments.arrival.get() == Arrival::Plain
        {
            self.instruments.arrival.set(Arrival::Jump(index));
        }
        next
    }

    fn fire(
        &self,
        mut cursor: Cursor,
        code: &Bytecode<'static>,
        probe: &Installed,
        truth: Option<bool>,
    ) -> Result<()> {
        let Some(key) = probe.count(truth) else { return Ok(()) };
        if let Timing::After(ended) = probe.timing {
            cursor.pc = &code.instructions()[ended];
        }
        let index = code.index_of(cursor.instruction());
        let (decoded, window) = (code.decode(index), cursor.instruction().window());
        let in_use = match probe.timing {
            Timing::After(_) => decoded.written().map(Operand::Register).into_iter().collect(),
            Timing::Reaching(_) => SmallVec::new(),
            _ if code.notes.origins[index].is_carrying => smallvec![Operand::Register(window)],
            _ => decoded.operands(),
        };
        let read = |&operand: &Operand<'static>| cursor.read(operand);
        let values = match (probe.kind, probe.tag, probe.variable) {
            (EventKind::Return, _, Some(Place::Register(at))) => {
                visible(self, [read(&Operand::Register(at))])
            }
            (EventKind::Return, _, Some(Place::Outer(at))) => {
                visible(self, [Function::capture(cursor.function(), at).into_value()])
            }
            (EventKind::Enter, SourceTag::Function, _) => {
                let prototype = cursor.function().prototype();
                let count = prototype.parameters() + usize::from(prototype.signature.variadic);
                visible(self, (0..count).map(|at| read(&Operand::Register(at))))
            }
            (
                EventKind::Enter | EventKind::Return,
                SourceTag::Function | SourceTag::Call | SourceTag::Expression | SourceTag::Branch,
                _,
            ) => visible(self, truth.map(Value::bool).into_iter().chain(in_use.iter().map(read))),
            _ => List::new(),
        };
        let is_beyond = |it: &&Operand| matches!(it, Operand::Register(at) if *at >= window);
        let (event, in_flight) = (self.event(probe, key, &values), in_use.iter().filter(is_beyond));
        self.parking(cursor, in_flight.count(), || self.tell(&probe.owner, cursor, None, &event))
    }

    /// Ends the locations of the top frame that an error or an abort is leaving.
    #[cold]
    pub(super) fn fail_locations(&self, top: Cursor, error: &mut Result<Root, Pending>) {
        let Some(code) = top.function().prototype().as_ref().bytecode() else { return };
        let probes = code.probes_at(top.index()).to_vec();
        for probe in probes {
            if let Timing::Failing(holds) = &probe.timing
                && (error.is_err()
                    || self.handler_of(top).is_none_or(|it| !holds.contains(&it.start)))
            {
                self.tell_of_failure(top, None, &probe, error);
            }
        }
    }

    /// Raises the error of a native function, and ends its location.
    #[cold]
    pub(super) fn fail_native(&self, caller: Cursor, native: Callee, thrown: Thrown) -> Thrown {
        let probes = native.prototype().probes.borrow().clone();
        if probes.is_empty() || self.is_part_of_builtin(caller, &native.prototype()) {
            return self.raise_from(caller, native, thrown);
        }
        let kept = self.cx().root(native);
        let mut error = self.take_error(caller, self.raise_from(caller, native, thrown));
        for probe in probes.iter().filter(|probe| probe.kind == EventKind::Fail) {
            self.tell_of_failure(caller, Some(&kept), probe, &mut error);
        }
        self.fail(error.map_or_else(|abort| abort, Pending::Filtered))
    }

    fn take_error(&self, top: Cursor, thrown: Thrown) -> Result<Root, Pending> {
        match self.catch(top, thrown) {
            Error::Thrown(value) => Ok(value),
            Error::Aborted(reason) => Err(Pending::Abort(reason)),
        }
    }

    fn tell_of_failure(
        &self,
        top: Cursor,
        native: Option<&Root>,
        probe: &Installed,
        error: &mut Result<Root, Pending>,
    ) {
        let Some(key) = probe.count(None) else { return };
        let event = Event { values: error.as_ref().ok().cloned(), ..self.event(probe, key, &[]) };
        if let Err(thrown) = self.tell(&probe.owner, top, native, &event) {
            let own = self.take_error(top, thrown);
            if error.is_ok() {
                *error = own;
            }
        }
    }

    /// Tells the tallies that the running coroutine's frames stop, or with minus one that they go on.
    #[cold]
    pub(crate) fn note_stops(&self, top: Cursor, change: i64) {
        if self.instruments.has_flows.get() {
            self.frames(top, usize::MAX).iter().for_each(|frame| note_stop(frame, change, None));
        }
    }

    fn list(&self, values: &[Value<'static>]) -> Option<Root> {
        (!values.is_empty()).then(|| self.cx().root(Values::from_slice(self.cx(), values)))
    }

    fn event(&self, probe: &Installed, key: usize, values: &[Value<'static>]) -> Event {
        Event { kind: probe.kind, tag: probe.tag, line: probe.line, key, values: self.list(values) }
    }

    /// Tells a tool of an event in the top frame, or in a native function that this has called.
    fn tell(
        &self,
        owner: &Attached,
        top: Cursor,
        native: Option<&Root>,
        event: &Event,
    ) -> Result<()> {
        if owner.is_busy.replace(true) {
            return Ok(());
        }
        let native = native.and_then(|native| native.get(self.cx()).cast::<Callee>());
        let top = native.map_or(top, |it| self.push_marker(top, Marker::Host, Some(it.raw())));
        let mut scope = Scope::new(self, self.push_marker(top, Marker::Tool, None));
        // An error may be on its way, which what the tool catches meanwhile must not disturb.
        let escaping = self.front.escaping.take();
        let outcome = self.apart_from_closing(|| owner.tool.event(&mut scope, event));
        if outcome.is_ok() {
            self.front.escaping.replace(escaping);
        }
        owner.is_busy.set(false);
        outcome
    }

    /// Fires the probes of a native function as it starts or ends, and gives the values back.
    #[cold]
    pub(super) fn probe_native(
        &self,
        (caller, in_flight): (Cursor, usize),
        native: Callee,
        timing: Timing,
        values: &[Value<'static>],
    ) -> Result<Value<'static>> {
        let (cx, prototype) = (self.cx(), native.prototype());
        let (native, kept) = (cx.root(native), cx.root(Values::from_slice(cx, values)));
        if !self.is_part_of_builtin(caller, &prototype) {
            let probes = prototype.probes.borrow().clone();
            self.parking(caller, in_flight, || {
                probes.iter().filter(|probe| probe.timing == timing).try_for_each(|probe| {
                    let Some(key) = probe.count(None) else { return Ok(()) };
                    let event = Event { values: Some(kept.clone()), ..self.event(probe, key, &[]) };
                    self.tell(&probe.owner, caller, Some(&native), &event)
                })
            })?;
        }
        Ok(kept.get(cx))
    }

    /// Tells the tools that want it of an error, a yield or a resumption, and gives the values back.
    #[cold]
    pub(crate) fn broadcast(
        &self,
        top: Cursor,
        native: Option<Callee>,
        kind: EventKind,
        values: Value<'static>,
    ) -> Result<Value<'static>> {
        let (native, values) = (native.map(|it| self.cx().root(it)), self.cx().root(values));
        let event = Event { kind, tag: SourceTag::Function, line: 0, key: 0, values: Some(values) };
        let attached = self.instruments.attached.borrow().clone();
        for owner in attached {
            if if kind == EventKind::Error { owner.filter.errors } else { owner.filter.coroutines }
            {
                self.tell(&owner, top, native.as_ref(), &event)?;
            }
        }
        Ok(event.values(self.cx()).into_value())
    }
}

impl Installed {
    /// Does the probe's counting, and gives the key of the event that its tool is to hear, if any.
    #[inline]
    fn count(&self, truth: Option<bool>) -> Option<usize> {
        match &self.probe {
            &Probe::Listen(key) => return (!self.owner.is_busy.get()).then_some(key),
            Probe::Count(counter) => counter.add(1),
            Probe::Set(counter, value) => counter.set(*value),
            Probe::CountOutcome(outcome, counter) => counter.add((truth? == *outcome).into()),
            Probe::Tally(_) => unreachable!("counters are installed in its place"),
            Probe::CountDown(counter, amount) => {
                counter.add(-i64::from(*amount));
                return (counter.get() <= 0).then_some(0);
            }
        }
        None
    }
}
