//! The probes on a function's instructions.
//!
//! An instruction that has any gets the opcode `PROBE`, and its own waits here. Nothing else about
//! the bytecode changes, so frames that are running need no adjusting.

use std::cell::{Cell, Ref, RefCell};
use std::ops::Range;
use std::rc::Rc;

use super::{Bytecode, FIRST_OPERATION, HANDLERS_PER_OPERATION, opcode};
use crate::instrument::{Attached, FlowOwner, Place};
use crate::{EventKind, Probe, SourceTag};

/// A function whose listeners have run this often stays in the interpreter while it has them.
const MAX_DEPARTURES: u32 = 2000;

#[derive(Default)]
pub(crate) struct Probes {
    /// One for each instruction, or none at all.
    sites: RefCell<Vec<ProbeSite>>,
    flows: RefCell<Vec<Rc<FlowOwner>>>,
    /// How often the interpreter has served a listener.
    departures: Cell<u32>,
}

#[derive(Default)]
struct ProbeSite {
    opcode: u16,
    /// Sorted by their keys.
    probes: Vec<Rc<Installed>>,
}

/// One probe, at one instruction.
pub(crate) struct Installed {
    /// In the order in which the probes of an instruction fire. The second part is the probe's
    /// serial number, or the negative of that.
    pub key: (u8, i64),
    pub owner: Rc<Attached>,
    pub probe: Probe,
    pub timing: Timing,
    pub kind: EventKind,
    pub tag: SourceTag,
    pub line: u32,
    pub variable: Option<Place>,
}

/// When a probe fires.
#[derive(Clone, PartialEq)]
pub(crate) enum Timing {
    /// Before the instruction.
    Before,
    /// Before it, if control has come by a jump from one of these, or else if the flag is set.
    Arriving(Box<[usize]>, bool),
    /// Before it, as it is about to return or jump.
    Leaving,
    /// Before it, if its callee is about to take the place of the frame.
    Replacing,
    /// Before it, as the instruction with this index has ended and fallen through to it.
    After(usize),
    /// Once it has decided which way to branch.
    Decided,
    /// Once it has decided to go to the instruction with this index.
    Reaching(usize),
    /// As an error leaves it, but for a handler that starts at one of these.
    Failing(Range<usize>),
    /// Never: it is there so that the interpreter runs the instruction and notes where that leads.
    Watch,
}

/// What compiled code does for a probe. The addresses are those of [`Count`](crate::internal::Count)s.
#[derive(Clone, Copy, PartialEq)]
pub enum Inline {
    /// It hands the instruction to the interpreter.
    Leave,
    /// It takes an amount from a count, and leaves instead if that would use the count up.
    CountDown(usize, i64),
    /// It adds one to a count.
    Count(usize),
    /// It gives a count a value.
    Set(usize, i64),
    /// It adds one to a count if the branch has this outcome.
    CountOutcome(bool, usize),
}

impl Installed {
    pub fn inline(&self) -> Inline {
        match (&self.timing, &self.probe) {
            (Timing::Before, Probe::Count(count)) => Inline::Count(count.address()),
            (Timing::Before, Probe::Set(count, value)) => Inline::Set(count.address(), *value),
            (Timing::Before, Probe::CountDown(count, amount)) => {
                Inline::CountDown(count.address(), (*amount).into())
            }
            (Timing::Decided, Probe::CountOutcome(outcome, count)) => {
                Inline::CountOutcome(*outcome, count.address())
            }
            _ => Inline::Leave,
        }
    }
}

impl Bytecode<'_> {
    /// The opcode of an instruction, whether or not it has probes.
    #[inline]
    pub(crate) fn opcode(&self, index: usize) -> u16 {
        match self.instructions()[index].opcode.get() {
            opcode::PROBE => self.probes.sites.borrow()[index].opcode,
            own => own,
        }
    }

    #[inline]
    pub(crate) fn probes_at(&self, index: usize) -> Ref<'_, [Rc<Installed>]> {
        let sites = self.probes.sites.borrow();
        Ref::map(sites, |sites| sites.get(index).map_or(&[][..], |site| &site.probes))
    }

    pub(crate) fn flows(&self) -> Ref<'_, Vec<Rc<FlowOwner>>> {
        self.probes.flows.borrow()
    }

    pub(crate) fn add_flow(&self, flow: Rc<FlowOwner>) {
        self.probes.flows.borrow_mut().push(flow);
    }

    /// What compiled code must do at an instruction.
    pub fn inline_probes(&self, index: usize) -> Vec<Inline> {
        self.probes_at(index).iter().map(|probe| probe.inline()).collect()
    }

    /// Whether compiled code would leave for listeners so often that it would only slow things down.
    pub fn is_held_in_interpreter(&self) -> bool {
        self.probes.departures.get() >= MAX_DEPARTURES
    }

    /// Counts a run of a listener. True for the one that comes to hold the function.
    pub(crate) fn count_departure(&self) -> bool {
        self.probes.departures.update(|count| count.saturating_add(1));
        self.probes.departures.get() == MAX_DEPARTURES
    }

    pub(crate) fn install(&self, index: usize, probe: Installed) {
        let mut sites = self.probes.sites.borrow_mut();
        sites.resize_with(self.instructions().len(), ProbeSite::default);
        let site = &mut sites[index];
        site.opcode = match self.instructions()[index].opcode.get() {
            opcode::PROBE => site.opcode,
            control @ ..FIRST_OPERATION => control,
            // The specialization that it was quickened to may be retired meanwhile.
            quickened => quickened - quickened % HANDLERS_PER_OPERATION,
        };
        self.set_opcode(index, opcode::PROBE);
        let position = site.probes.partition_point(|other| other.key < probe.key);
        site.probes.insert(position, Rc::new(probe));
    }

    fn set_opcode(&self, index: usize, opcode: u16) {
        self.profiles().for_each(|profile| profile.instructions[index].opcode.set(opcode));
    }

    /// Removes the probes of a tool. False if there were none.
    pub(crate) fn remove_probes(&self, owner: &Rc<Attached>) -> bool {
        self.probes.flows.borrow_mut().retain(|flow| !Rc::ptr_eq(&flow.tool, owner));
        let (mut sites, mut has_changed) = (self.probes.sites.borrow_mut(), false);
        for (index, site) in sites.iter_mut().enumerate() {
            let before = site.probes.len();
            site.probes.retain(|probe| !Rc::ptr_eq(&probe.owner, owner));
            has_changed |= site.probes.len() != before;
            if site.probes.is_empty() && before > 0 {
                self.set_opcode(index, site.opcode);
            }
        }
        if sites.iter().all(|site| site.probes.is_empty()) {
            *sites = Vec::new();
        }
        if has_changed {
            self.probes.departures.set(0);
        }
        has_changed
    }
}
