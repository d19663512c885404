//! The rules that simplify one instruction, given inputs that are already as simple as they get.

use std::panic::{AssertUnwindSafe, catch_unwind};

use smallvec::{SmallVec, smallvec};

use super::{Assembler, Clobbers, Values};
use crate::{Binary, Boundary, Effects, End, Moment, Node, NodeData, Op, Type, Unary, Width, tag};

impl Assembler {
    pub(super) fn simplify(&mut self, data: NodeData) -> Node {
        let input = |index: usize| data.inputs[index];
        let simpler = match data.op {
            Op::Unary(op) => self.fold_unary(op, input(0)),
            Op::Binary(op) => return self.fold_binary(op, input(0), input(1)),
            Op::Box | Op::Field(..) | Op::State(Moment::Awaiting, _) => None,
            Op::Tag => self.graph.boxed(input(0)).map(|(tag, _)| tag),
            Op::Payload => {
                self.graph.boxed(input(0)).map(|(_, payload)| payload).filter(|&payload| {
                    let ty = self.graph[payload].ty;
                    ty == data.ty || ty.is_integer() && data.ty.is_integer()
                })
            }
            Op::SamePayload => self.fold_same_payload(input(0), input(1)),
            Op::IsConstant | Op::Deoptimize(_) if self.is_template => return self.append(data),
            Op::IsConstant => {
                let known = self.constant_words_of(input(0)).is_some();
                return self.constant(Type::Choice, known.into());
            }
            Op::Deoptimize(reason) => {
                if let (Some(state), Some(origin)) = (self.path().restart, self.origin) {
                    self.end(End::Exit(reason), &[state, origin]);
                }
                return self.int(0);
            }
            Op::Address(_) | Op::Load(_) | Op::Store(_) => return self.simplify_access(data),

            Op::Barrier(_) if !self.needs_barrier(input(1), input(2)) => return self.int(0),
            Op::Call(boundary) => return self.call(boundary, data),
            Op::Result(offset) => match &self.folded_results {
                Some((call, results)) if *call == input(0) => Some(results[offset as usize]),
                _ => None,
            },
            Op::GuestCall => {
                self.clobber(&Clobbers::Everything);
                return self.append(data);
            }
            Op::Poll => {
                self.clobber(&Clobbers::default());
                return self.append(data);
            }
            _ => return self.append(data),
        };
        simpler.unwrap_or_else(|| self.number(data))
    }

    /// The words of a node that is a constant, of any type.
    pub fn constant_words_of(&self, node: Node) -> Option<SmallVec<[u64; 2]>> {
        let node = self.resolve(node);
        match self.graph.boxed(node) {
            Some((tag, payload)) => Some(smallvec![self.known(tag)?, self.known(payload)?]),
            None => Some(smallvec![self.graph.constant(node)?]),
        }
    }

    /// As `constant_words_of`, and also for the address of a field of a constant.
    fn argument_words(&self, node: Node) -> Option<SmallVec<[u64; 2]>> {
        let data = &self.graph[node];
        let (Op::Address(at), &[base]) = (data.op, &data.inputs[..]) else {
            return self.constant_words_of(node);
        };
        let base = self.known(base).filter(|&bits| bits != 0)?;
        Some(smallvec![base.wrapping_add_signed(at.offset.into())])
    }

    fn call(&mut self, boundary: &Boundary, data: NodeData) -> Node {
        if boundary.effects == Effects::Folds && self.reads_memory {
            let words = data.inputs.iter().map(|&input| self.argument_words(input));
            // SAFETY: the constants are valid arguments, by `reading_memory`'s contract.
            let run = |words: Vec<u64>| unsafe { boundary.invoke(&words) };
            // The path may never be taken, so a panic is left for run time.
            if let Some(words) = words.collect::<Option<Vec<_>>>()
                && let Ok(results) = catch_unwind(AssertUnwindSafe(|| run(words.concat())))
            {
                let mut words = &results[..];
                let constant = |ty: Type| {
                    self.constant_words(ty, words.split_off(..ty.words()).unwrap_or_default())
                };
                let results: Values = boundary.result_types().into_iter().map(constant).collect();
                return self.stand_in_for_call(&results);
            }
        }
        if boundary.effects == Effects::Folds {
            // A later use may want any of the results, and they can only be read at once.
            let (call, mut offset) = (self.number(data), 0);
            for ty in boundary.result_types() {
                self.number(NodeData { op: Op::Result(offset), ty, inputs: smallvec![call] });
                offset += ty.words() as u32;
            }
            return call;
        }
        if boundary.effects == Effects::Any {
            self.path().has_called = true;
            self.clobber(&Clobbers::Everything);
        }
        self.append(data)
    }

    /// What to take for a call that is not made, so that its `Result` nodes become these.
    pub(crate) fn stand_in_for_call(&mut self, results: &[Node]) -> Node {
        let by_offset =
            results.iter().flat_map(|&node| std::iter::repeat_n(node, self.graph[node].ty.words()));
        let by_offset = by_offset.collect();
        let call =
            self.graph.create(NodeData { op: Op::Param, ty: Type::None, inputs: smallvec![] });
        self.folded_results = Some((call, by_offset));
        call
    }

    fn fold_unary(&mut self, op: Unary, input: Node) -> Option<Node> {
        let data = &self.graph[input];
        match (op, data.op) {
            (_, Op::Const(bits)) => Some(self.constant(op.signature().1, op.apply(bits))),
            (Unary::Not, Op::Unary(Unary::Not))
            | (Unary::FloatToBits, Op::Unary(Unary::BitsToFloat))
            | (Unary::BitsToFloat, Op::Unary(Unary::FloatToBits)) => Some(data.inputs[0]),
            _ => {
                let (narrowed, held) = (op.extension()?, self.width_of(input));
                let widens = !held.is_signed() && held.bytes() < narrowed.bytes();
                (held == narrowed || widens).then_some(input)
            }
        }
    }

    /// The narrowest width that a node is known to fit.
    fn width_of(&self, node: Node) -> Width {
        match self.graph[node].op {
            Op::Load(access) => access.width,
            Op::Unary(op) => op.extension().unwrap_or(Width::Full),
            _ => Width::Full,
        }
    }

    fn fold_same_payload(&mut self, left: Node, right: Node) -> Option<Node> {
        if left == right {
            return Some(self.constant(Type::Choice, 1));
        }
        let (mut left, mut right) = (self.graph.boxed(left)?.1, self.graph.boxed(right)?.1);
        match (self.graph[left].ty, self.graph[right].ty) {
            (Type::Float, Type::Float) => {
                left = self.unary(Unary::FloatToBits, left);
                right = self.unary(Unary::FloatToBits, right);
            }
            (Type::Ref, Type::Ref) => {}
            (a, b) if a.is_integer() && b.is_integer() => {}
            _ => return None,
        }
        Some(self.binary(Binary::Eq, left, right))
    }

    fn fold_binary(&mut self, op: Binary, mut left: Node, mut right: Node) -> Node {
        let rank = |node| (self.graph.constant(node).is_some(), node);
        if op.commutes() && rank(left) > rank(right) {
            (left, right) = (right, left);
        }
        let ty = op.signature().1;
        let simpler = match (self.graph.constant(left), self.graph.constant(right)) {
            (Some(a), Some(b)) => op.apply(a, b).map(|bits| self.constant(ty, bits)),
            (None, Some(bits)) => self.fold_with_constant(op, left, bits),
            _ if left == right => match op {
                Binary::Eq => Some(self.constant(ty, 1)),
                Binary::Sub | Binary::Xor | Binary::SignedLt | Binary::UnsignedLt => {
                    Some(self.constant(ty, 0))
                }
                _ => None,
            },
            _ if op == Binary::Sub => self.fold_address_difference(left, right),
            _ => None,
        };
        let decided = || self.decide(op, left, right).map(|truth| self.constant(ty, truth.into()));
        simpler.or_else(decided).unwrap_or_else(|| {
            self.number(NodeData { op: Op::Binary(op), ty, inputs: smallvec![left, right] })
        })
    }

    fn fold_address_difference(&mut self, left: Node, right: Node) -> Option<Node> {
        let (left, right) = (&self.graph[left], &self.graph[right]);
        let (Op::Address(a), Op::Address(b)) = (left.op, right.op) else { return None };
        let comparable = left.inputs == right.inputs && a.scale == b.scale;
        comparable.then(|| self.int((i64::from(a.offset) - i64::from(b.offset)) as u64))
    }

    fn fold_with_constant(&mut self, op: Binary, left: Node, bits: u64) -> Option<Node> {
        use Binary::*;
        let data = &self.graph[left];
        match (op, bits) {
            (Add | Sub | Or | Xor | Shl | SignedShr | UnsignedShr, 0)
            | (Mul | SignedDiv | UnsignedDiv, 1)
            | (And, u64::MAX) => Some(left),
            (Mul | And, 0) => Some(self.int(0)),
            (UnsignedLt, 0) => Some(self.constant(Type::Choice, 0)),
            (Sub, _) => {
                let negated = self.int(bits.wrapping_neg());
                Some(self.binary(Add, left, negated))
            }
            (Add, _) if data.op == Op::Binary(Add) => {
                let base = data.inputs[0];
                let sum = self.int(self.graph.constant(data.inputs[1])?.wrapping_add(bits));
                Some(self.binary(Add, base, sum))
            }
            (Mul, _) if bits.is_power_of_two() => {
                let shift = self.int(bits.trailing_zeros().into());
                Some(self.binary(Shl, left, shift))
            }
            (Eq, 0) if matches!(data.op, Op::Allocate(_)) => Some(self.constant(Type::Choice, 0)),
            (Eq, 0) if data.op == Op::Payload && data.ty == Type::Ref => {
                Some(self.constant(Type::Choice, 0))
            }
            (Eq, 0 | 1) if self.is_boolean(left) => {
                Some(if bits == 1 { left } else { self.unary(Unary::Not, left) })
            }
            _ => None,
        }
    }

    fn is_boolean(&self, node: Node) -> bool {
        let data = &self.graph[node];
        data.ty == Type::Choice && matches!(data.op, Op::Unary(_) | Op::Binary(_) | Op::SamePayload)
    }

    /// A barrier records the old objects that have been given a reference. Marking needs that even
    /// for a constant, which compiled code holds only weakly.
    fn needs_barrier(&mut self, object: Node, value: Node) -> bool {
        let is_scalar =
            self.graph.constant_tag(value).is_some_and(|tag| tag & tag::REFERENCE_BIT == 0);
        !is_scalar && !self.is_fresh(object)
    }
}
