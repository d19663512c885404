//! Range analysis: decides comparisons of integers from how they were computed and from the branches
//! that dominate them.
//!
//! A bound says that one node is at most another plus a constant, as true integers. A proof follows a
//! few of those, so `i - 1 < length` holds where `1 <= i` and `i <= length` do.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Assembler;
use crate::{Binary, Block, Node, Op, Width};

/// How many steps a proof may take.
const MAX_DEPTH: u32 = 3;
/// How many of a node's latest bounds it may use.
const MAX_BOUNDS: usize = 4;

/// Wherever `scope` dominates, `low <= high + slack`.
#[derive(Clone, Copy)]
struct Bound {
    scope: Block,
    low: Node,
    high: Node,
    slack: i128,
}

/// The bounds that mention each node.
#[derive(Default)]
pub(super) struct Ranges(FxHashMap<Node, SmallVec<[Bound; 2]>>);

/// The least and the greatest value.
type Interval = (i128, i128);

const ANY: Interval = (i64::MIN as i128, i64::MAX as i128);

fn of_width(width: Width) -> Interval {
    let values = 1i128 << (8 * width.bytes());
    if width.is_signed() || width == Width::Full {
        (-values / 2, values / 2 - 1)
    } else {
        (0, values - 1)
    }
}

impl Assembler {
    /// Makes it decide comparisons by ranges from here on.
    pub fn track_ranges(&mut self) {
        self.ranges = Some(Ranges::default());
    }

    /// Records that `low <= high + slack` wherever the current block dominates.
    pub fn assume_at_most(&mut self, low: Node, high: Node, slack: i128) {
        if let (Some(Ranges(ranges)), Some(path)) = (&mut self.ranges, &self.current) {
            for node in [low, high].into_iter().filter(|&node| self.graph.constant(node).is_none())
            {
                ranges.entry(node).or_default().push(Bound { scope: path.block, low, high, slack });
            }
        }
    }

    /// Whether `low <= high + slack` on the current path, as far as a short proof shows.
    pub fn is_at_most(&self, low: Node, high: Node, slack: i128) -> bool {
        self.proves(self.resolve(low), self.resolve(high), slack, MAX_DEPTH)
    }

    pub(super) fn learn_order(&mut self, op: Binary, left: Node, right: Node, truth: bool) {
        let is_natural = |node| self.ranges.is_some() && self.interval(node, MAX_DEPTH).0 >= 0;
        match (op, truth) {
            (Binary::SignedLt, true) => self.assume_at_most(left, right, -1),
            (Binary::SignedLt, false) => self.assume_at_most(right, left, 0),
            (Binary::UnsignedLt, true) if is_natural(right) => {
                let zero = self.int(0);
                self.assume_at_most(zero, left, 0);
                self.assume_at_most(left, right, -1);
            }
            (Binary::UnsignedLt, false) if is_natural(left) && is_natural(right) => {
                self.assume_at_most(right, left, 0)
            }
            _ => {}
        }
    }

    /// The outcome of a test on two integers, if their ranges settle it.
    pub(super) fn decide(&self, op: Binary, left: Node, right: Node) -> Option<bool> {
        self.ranges.as_ref()?;
        let is_natural = |node| self.interval(node, MAX_DEPTH).0 >= 0;
        let without_overflow = |op| self.exact(op, left, right, MAX_DEPTH).map(|_| false);
        match op {
            Binary::SignedLt if self.is_at_most(left, right, -1) => Some(true),
            Binary::SignedLt if self.is_at_most(right, left, 0) => Some(false),
            Binary::UnsignedLt if is_natural(left) && self.is_at_most(left, right, -1) => {
                Some(true)
            }
            Binary::UnsignedLt if is_natural(right) && self.is_at_most(right, left, 0) => {
                Some(false)
            }
            Binary::AddOverflows => without_overflow(Binary::Add),
            Binary::SubOverflows => without_overflow(Binary::Sub),
            Binary::MulOverflows => without_overflow(Binary::Mul),
            _ => None,
        }
    }

    fn bounds(&self, node: Node) -> impl Iterator<Item = &Bound> {
        let all = self.ranges.iter().filter_map(move |ranges| ranges.0.get(&node)).flatten();
        let holds = |bound: &&Bound| {
            self.current
                .as_ref()
                .is_some_and(|path| self.dominators.dominates(bound.scope, path.block))
        };
        all.rev().take(4 * MAX_BOUNDS).filter(holds).take(MAX_BOUNDS)
    }

    fn proves(&self, low: Node, high: Node, slack: i128, depth: u32) -> bool {
        if low == high {
            return slack >= 0;
        }
        if self.interval(low, depth).1 <= self.interval(high, depth).0 + slack {
            return true;
        }
        let (data, Some(depth)) = (&self.graph[low], depth.checked_sub(1)) else { return false };
        if let (Op::Binary(Binary::Add), &[base, step]) = (data.op, &data.inputs[..])
            && let Some(bits) = self.graph.constant(step)
            && self.exact(Binary::Add, base, step, 1).is_some()
            && self.proves(base, high, slack - i128::from(bits as i64), depth)
        {
            return true;
        }
        self.bounds(low).any(|bound| {
            bound.low == low && self.proves(bound.high, high, slack - bound.slack, depth)
        })
    }

    /// The interval of a sum, a difference or a product, unless it may wrap around.
    fn exact(&self, op: Binary, left: Node, right: Node, depth: u32) -> Option<Interval> {
        let (a, b) = (self.interval(left, depth), self.interval(right, depth));
        let (least, greatest) = match op {
            Binary::Add => (a.0 + b.0, a.1 + b.1),
            Binary::Sub => (a.0 - b.1, a.1 - b.0),
            _ => {
                let corners = [a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1];
                (corners.into_iter().min()?, corners.into_iter().max()?)
            }
        };
        (ANY.0 <= least && greatest <= ANY.1).then_some((least, greatest))
    }

    fn interval(&self, node: Node, depth: u32) -> Interval {
        let data = &self.graph[node];
        let natural =
            || self.graph.constant(data.inputs[1]).filter(|&bits| bits as i64 >= 0).map(i128::from);
        let computed = match (data.op, depth.checked_sub(1)) {
            (Op::Const(bits), _) => return (i128::from(bits as i64), i128::from(bits as i64)),
            (Op::Load(access), _) => Some(of_width(access.width)),
            (Op::Unary(op), _) => op.extension().map(of_width),
            (Op::Binary(Binary::And), _) => natural().map(|mask| (0, mask)),
            (Op::Binary(Binary::UnsignedShr), _) => natural()
                .filter(|count| count % 64 != 0)
                .map(|count| (0, (1 << (64 - count % 64)) - 1)),
            (Op::Binary(Binary::SignedRem), Some(depth)) => {
                natural().filter(|&divisor| divisor > 0).map(|divisor| {
                    (
                        if self.interval(data.inputs[0], depth).0 >= 0 { 0 } else { 1 - divisor },
                        divisor - 1,
                    )
                })
            }
            (Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul)), Some(depth)) => {
                self.exact(op, data.inputs[0], data.inputs[1], depth)
            }
            _ => None,
        };
        let Some(depth) = depth.checked_sub(1) else { return computed.unwrap_or(ANY) };
        self.bounds(node).fold(computed.unwrap_or(ANY), |(least, greatest), bound| {
            if bound.low == node {
                (least, greatest.min(self.interval(bound.high, depth.min(1)).1 + bound.slack))
            } else {
                (least.max(self.interval(bound.low, depth.min(1)).0 - bound.slack), greatest)
            }
        })
    }
}
