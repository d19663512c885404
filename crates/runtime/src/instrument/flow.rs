//! Counts that are worked out from few counters.
//!
//! What enters an instruction also leaves it, unless an error or a yield takes it out of the
//! function, and those are rare enough to be noted one by one. So it is enough to count a function's
//! entry, the tops of its loops, and one outcome of each branch. The rest follows in one forward pass.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use super::Attached;
use crate::Counter;
use crate::bytecode::{Bytecode, Decoded, Effect, Timing};
use crate::{Frame, Probe};

/// How often some locations have been entered, for [`Probe::Tally`]. Clones share it.
///
/// It costs less than a [`Counter`], but is exact only while their functions have no frame on the
/// stack, or once its tool has been detached.
#[derive(Clone, Default)]
pub struct Tally(Rc<RefCell<Parts>>);

#[derive(Default)]
struct Parts {
    /// What the functions that are gone came to.
    settled: Reading,
    /// Each flow with an instruction of it.
    live: Vec<(Rc<Flow>, usize)>,
}

/// The entries of an instruction, and its false and true outcomes.
type Reading = [i64; 3];

impl Tally {
    fn read(&self) -> Reading {
        let parts = self.0.borrow();
        parts.live.iter().fold(parts.settled, |sum, (flow, index)| add(sum, flow.read(*index)))
    }

    /// How often they have been entered.
    pub fn entries(&self) -> u64 {
        self.read()[0].max(0) as u64
    }

    /// How often those that are branches have been false, and true.
    pub fn outcomes(&self) -> [u64; 2] {
        let [_, outcomes @ ..] = self.read();
        outcomes.map(|count| count.max(0) as u64)
    }

    pub(super) fn include(&self, flow: &Rc<Flow>, index: usize) {
        let Parts { settled, live } = &mut *self.0.borrow_mut();
        if live.len().is_power_of_two() {
            for (flow, index) in live.extract_if(.., |(flow, _)| flow.owner.strong_count() == 0) {
                *settled = add(*settled, flow.read(index));
            }
        }
        live.push((flow.clone(), index));
    }
}

fn add(a: Reading, b: Reading) -> Reading {
    std::array::from_fn(|index| a[index] + b[index])
}

/// The control flow of one function, with its counters.
pub(crate) struct Flow {
    steps: Vec<Step>,
    counters: Vec<Counter>,
    /// For each instruction, the frames that have stopped in it, less those that have gone on from it.
    stopped: RefCell<Vec<i64>>,
    stops: Cell<i64>,
    /// The last pass, and the sum of all that it read.
    readings: RefCell<(i64, Vec<Reading>)>,
    /// It is gone once nothing can change.
    owner: Weak<FlowOwner>,
}

/// What a function's bytecode holds of a flow.
pub(crate) struct FlowOwner {
    pub tool: Rc<Attached>,
    pub flow: Rc<Flow>,
}

struct Step {
    /// The counter of its entries, unless they follow from earlier instructions.
    entries: Option<usize>,
    exit: Exit,
}

/// Where an instruction leads, as far as that is not counted there.
enum Exit {
    Nowhere,
    To(usize),
    /// The false and the true successor, and the outcome that has a counter.
    Branch([usize; 2], bool, usize),
}

impl FlowOwner {
    /// Plans the counters of a function, and gives each to `install` with its instruction.
    pub fn new(
        tool: &Rc<Attached>,
        code: &Bytecode<'_>,
        mut install: impl FnMut(usize, Timing, Probe),
    ) -> Rc<Self> {
        let decoded: Vec<_> =
            (0..code.instructions().len()).map(|index| code.decode(index)).collect();
        let (mut is_counted, mut loop_end) =
            (vec![false; decoded.len() + 1], vec![0; decoded.len()]);
        code.handler_starts().chain([0]).for_each(|start| is_counted[start] = true);
        for (index, instruction) in decoded.iter().enumerate() {
            if let Some(top) = instruction.jump_target().filter(|&top| top <= index) {
                (is_counted[top], loop_end[top]) = (true, index);
                is_counted[index + 1] |= !matches!(instruction, Decoded::Loop(_));
            }
        }
        let (mut counters, mut open_loops) = (Vec::<Counter>::new(), Vec::new());
        let is_hidden = code.notes.hidden_instructions();
        let mut step = |(index, instruction): (usize, &Decoded)| {
            open_loops.retain(|&end| end >= index);
            open_loops.extend((loop_end[index] > index).then_some(loop_end[index]));
            let entries = is_counted[index].then(|| {
                install(
                    index,
                    Timing::Before,
                    Probe::Count(counters.push_mut(Counter::default()).clone()),
                );
                counters.len() - 1
            });
            let exit = match *instruction {
                Decoded::Jump(to) => Exit::To(to),
                Decoded::Move { .. } | Decoded::Call { is_tail: false, .. } => Exit::To(index + 1),
                // Nothing leads to a continuation: it counts as part of its operation.
                Decoded::Operation { .. } if index > 0 && decoded[index - 1].skips(index) => {
                    Exit::Nowhere
                }
                Decoded::Operation { effect: Effect::Branch { when, to }, next, .. }
                    if to != next =>
                {
                    // The rarer outcome is the cheaper to count, as far as that can be guessed.
                    let jumps_rarely =
                        is_hidden[index] || open_loops.last().is_some_and(|&end| to > end);
                    let (outcome, counter) =
                        (when == jumps_rarely, counters.push_mut(Counter::default()));
                    (index..next).for_each(|at| {
                        install(at, Timing::Decided, Probe::CountOutcome(outcome, counter.clone()))
                    });
                    Exit::Branch(
                        if when { [next, to] } else { [to, next] },
                        outcome,
                        counters.len() - 1,
                    )
                }
                Decoded::Operation { effect: Effect::Advance { .. }, .. } => Exit::Nowhere,
                Decoded::Operation { next, .. } => Exit::To(next),
                Decoded::Loop(_)
                | Decoded::Call { .. }
                | Decoded::Return { .. }
                | Decoded::Rethrow(_) => Exit::Nowhere,
            };
            Step { entries, exit }
        };
        let steps: Vec<_> = decoded.iter().enumerate().map(&mut step).collect();
        Rc::new_cyclic(|owner| {
            let (stopped, readings) =
                (RefCell::new(vec![0; steps.len()]), RefCell::new((-1, Vec::new())));
            let flow = Flow {
                steps,
                counters,
                stopped,
                stops: Cell::new(0),
                readings,
                owner: owner.clone(),
            };
            Self { tool: tool.clone(), flow: Rc::new(flow) }
        })
    }
}

impl Flow {
    fn read(&self, index: usize) -> Reading {
        let version = self.counters.iter().map(Counter::get).sum::<i64>() + self.stops.get();
        let mut readings = self.readings.borrow_mut();
        if readings.0 != version {
            *readings = (version, self.pass());
        }
        readings.1[index]
    }

    fn pass(&self) -> Vec<Reading> {
        let (mut readings, stopped) = (vec![[0; 3]; self.steps.len()], self.stopped.borrow());
        for (index, step) in self.steps.iter().enumerate() {
            let entries = step.entries.map_or(readings[index][0], |at| self.counters[at].get());
            let leaving = entries - stopped[index];
            readings[index][0] = entries;
            match step.exit {
                Exit::Nowhere => {}
                Exit::To(next) => readings[next][0] += leaving,
                Exit::Branch(successors, outcome, counter) => {
                    let counted = self.counters[counter].get();
                    for (truth, count) in [(outcome, counted), (!outcome, leaving - counted)] {
                        readings[index][1 + usize::from(truth)] = count;
                        readings[successors[usize::from(truth)]][0] += count;
                    }
                }
            }
        }
        readings
    }
}

/// Notes that a frame stops at its instruction, or with minus one that it goes on from there, for
/// the flows of one tool or of all.
pub(crate) fn note_stop(frame: &Frame<'_>, change: i64, only: Option<&Rc<Attached>>) {
    let Some(code) = frame.function.prototype().as_ref().bytecode() else { return };
    for FlowOwner { tool, flow } in code.flows().iter().map(Rc::as_ref) {
        if only.is_none_or(|only| Rc::ptr_eq(only, tool)) {
            let is_continuation =
                frame.index > 0 && code.decode(frame.index - 1).skips(frame.index);
            flow.stopped.borrow_mut()[frame.index - usize::from(is_continuation)] += change;
            flow.stops.update(|stops| stops + 1);
        }
    }
}
