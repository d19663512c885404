//! The instructions that a location covers, and the points at which it ends.
//!
//! A location ends wherever an edge of the control flow leaves its extent. Only code outside an extent
//! leads to its start, so an edge to there leaves it too.

use std::ops::Range;

use crate::EventKind;
use crate::bytecode::{Bytecode, Decoded, Effect, Timing};

/// A probe's instruction, when it fires, and the event that it is for.
pub(super) type Point = (usize, Timing, EventKind);

pub(super) enum Extent {
    /// A native function.
    Native,
    /// It ends as soon as it has been entered, before this instruction.
    Instant(usize),
    /// Consecutive instructions.
    Run(Range<usize>),
    /// Some instructions, and the edges that leave them, sorted by their starts.
    Scattered(Vec<usize>, Vec<(usize, usize)>),
}

/// The control flow of one function.
pub(super) struct Edges<'gc> {
    pub decoded: Vec<Decoded<'gc>>,
    /// For each instruction, those that jump to it.
    pub jumps: Vec<Vec<usize>>,
}

impl<'gc> Edges<'gc> {
    pub fn new(code: Option<&Bytecode<'gc>>) -> Self {
        let decode = |code: &Bytecode<'gc>| {
            (0..code.instructions().len()).map(|at| code.decode(at)).collect()
        };
        let decoded: Vec<_> = code.map_or(Vec::new(), decode);
        let mut jumps = vec![Vec::new(); decoded.len()];
        for (from, instruction) in decoded.iter().enumerate() {
            instruction.jump_target().inspect(|&to| jumps[to].push(from));
        }
        Self { decoded, jumps }
    }

    pub fn falls_through(&self, index: usize) -> bool {
        use Decoded::{Jump, Loop, Rethrow, Return};
        !matches!(self.decoded[index], Jump(_) | Loop(_) | Return { .. } | Rethrow(_))
    }

    /// The instruction after one and its continuation.
    pub fn next(&self, index: usize) -> usize {
        if let Decoded::Operation { next, .. } = self.decoded[index] { next } else { index + 1 }
    }

    pub fn is_continuation(&self, index: usize) -> bool {
        index > 0 && self.decoded[index - 1].skips(index)
    }

    /// Where an instruction may lead, errors apart.
    pub fn successors(&self, index: usize) -> impl Iterator<Item = usize> + use<> {
        let next = self.falls_through(index).then(|| self.next(index));
        next.into_iter().chain(self.decoded[index].jump_target().filter(|&to| Some(to) != next))
    }

    /// The points of all the events that end a location.
    pub fn endings(&self, extent: &Extent) -> Vec<Point> {
        let mut points = Vec::new();
        match extent {
            Extent::Native => points.extend([
                (0, Timing::Leaving, EventKind::Return),
                (0, Timing::Failing(0..0), EventKind::Fail),
            ]),
            &Extent::Instant(index) => points.push((index, Timing::Before, EventKind::Return)),
            Extent::Run(run) => {
                let leaves = |to| to == run.start || !run.contains(&to);
                run.clone().for_each(|index| self.add_endings(index, leaves, run, &mut points));
            }
            Extent::Scattered(instructions, exits) => {
                for &index in instructions {
                    let own = &exits[exits.partition_point(|&(from, _)| from < index)..];
                    let leaves = |to| own.iter().take(2).any(|&exit| exit == (index, to));
                    self.add_endings(index, leaves, &(0..0), &mut points);
                }
            }
        }
        points
    }

    /// An error that a handler in `holds` takes stays in the location.
    fn add_endings(
        &self,
        index: usize,
        leaves: impl Fn(usize) -> bool,
        holds: &Range<usize>,
        points: &mut Vec<Point>,
    ) {
        if self.is_continuation(index) {
            return;
        }
        let whole = index..self.next(index);
        points
            .extend(whole.clone().map(|at| (at, Timing::Failing(holds.clone()), EventKind::Fail)));
        match self.decoded[index] {
            Decoded::Return { .. } => points.push((index, Timing::Leaving, EventKind::Return)),
            Decoded::Call { is_tail: true, .. } => {
                points.push((index, Timing::Replacing, EventKind::TailCall));
            }
            _ => {}
        }
        for to in self.successors(index).filter(|&to| leaves(to)) {
            let returns = |(at, timing)| (at, timing, EventKind::Return);
            match self.decoded[index] {
                Decoded::Jump(_) | Decoded::Loop(_) => {
                    points.push(returns((index, Timing::Leaving)))
                }
                Decoded::Operation {
                    effect: Effect::Branch { .. } | Effect::Advance { .. },
                    ..
                } => {
                    points.extend(whole.clone().map(|at| returns((at, Timing::Reaching(to)))));
                }
                _ => {
                    let watched = whole.clone().chain(self.jumps[to].iter().copied());
                    points.extend(watched.map(|at| returns((at, Timing::Watch))));
                    points.push(returns((to, Timing::After(index))));
                }
            }
        }
    }
}
