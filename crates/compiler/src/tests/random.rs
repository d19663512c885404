//! Random graphs that are valid, end, and are not at all optimized.
//!
//! A graph is a structured program over a few variables of each type. It reads and writes objects
//! and an array in memory, and returns a hash of all that it can reach.

use fastrand::Rng;
use porcini_graph::{
    Access, AliasClass, Binary, Block, BlockKind, End, Graph, Location, Mutability, Node, Op, Type,
    Unary, Width,
};
use porcini_heap::internal::HEADER_BYTES;
use porcini_heap::{Tag, Value};

use crate::native::REGISTER_ARGUMENTS;

/// An object that has escaped, and then an array.
pub const MEMORY_WORDS: usize = 5;

/// The fields of an object, with their offsets. The first two are also an array.
const FIELDS: [(i32, Type); 5] =
    [(0, Type::Int), (8, Type::Int), (16, Type::Float), (24, Type::Ref), (32, Type::Value)];
const OBJECT_BYTES: usize = HEADER_BYTES + 48;
const VARIABLES: [Type; 11] = {
    use Type::*;
    [Int, Int, Int, Int, Float, Float, Value, Value, Ref, Ref, Ref]
};
const INTEGERS: [i64; 12] = [0, 1, -1, 2, 3, 7, 8, 63, -128, 1 << 32, i64::MAX, i64::MIN];
const FLOATS: [f64; 8] = [0.0, -0.0, 1.0, -2.5, 0.1, 1e19, f64::INFINITY, f64::NAN];

/// The addresses that a graph embeds, and the operation that allocates.
#[derive(Clone, Copy)]
pub struct World {
    pub heap: u64,
    pub memory: u64,
    pub allocate: Op,
}

pub fn argument(rng: &mut Rng) -> Value<'static> {
    match rng.u8(..5) {
        0 => Value::float(pick(rng, &FLOATS)),
        1 => Value::int(pick(rng, &INTEGERS)),
        _ => Value::int(rng.i64(-1..4)),
    }
}

/// It has the parameters of a compiled function.
pub fn graph(rng: &mut Rng, world: World) -> Graph {
    let mut graph = Graph::default();
    let block = graph.add_block();
    let types = [Type::Ref, Type::Int].into_iter().chain([Type::Value; REGISTER_ARGUMENTS]);
    let parameters: Vec<Node> = types.map(|ty| graph.add_param(block, ty)).collect();
    let mut writer =
        Writer { graph, block, variables: Vec::new(), world, fuel: rng.u32(3..30), rng };
    writer.variables = parameters[2..].iter().map(|&value| writer.as_integer(value)).collect();
    for index in 0..2 {
        let float = writer.unary(Unary::SignedToFloat, writer.variables[index]);
        writer.variables.push(float);
    }
    writer.variables.extend(&parameters[2..4]);
    while writer.variables.len() < VARIABLES.len() {
        let object = writer.new_object();
        writer.variables.push(object);
    }
    let (escaped, base) = (writer.new_object(), writer.int(world.memory as i64));
    writer.emit(Op::Store(access(0, 0, Type::Ref)), Type::None, &[escaped, base]);
    while writer.fuel > 0 {
        writer.statement();
    }
    writer.finish()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Each type of content is an alias class.
fn access(offset: i32, scale: u32, ty: Type) -> Access {
    let at = Location { offset, scale, class: AliasClass(2 * ty as u32 + 1) };
    Access { at, width: Width::Full, mutability: Mutability::Mutable }
}

struct Writer<'a> {
    graph: Graph,
    block: Block,
    variables: Vec<Node>,
    world: World,
    fuel: u32,
    rng: &'a mut Rng,
}

impl Writer<'_> {
    fn emit(&mut self, op: Op, ty: Type, inputs: &[Node]) -> Node {
        self.graph.append(self.block, op, ty, inputs)
    }

    fn int(&mut self, value: i64) -> Node {
        self.emit(Op::Const(value as u64), Type::Int, &[])
    }

    fn unary(&mut self, op: Unary, input: Node) -> Node {
        self.emit(Op::Unary(op), op.signature().1, &[input])
    }

    fn binary(&mut self, op: Binary, left: Node, right: Node) -> Node {
        self.emit(Op::Binary(op), op.signature().1, &[left, right])
    }

    fn with_constant(&mut self, op: Binary, left: Node, right: i64) -> Node {
        let right = self.int(right);
        self.binary(op, left, right)
    }

    fn boxed(&mut self, payload: Node) -> Node {
        let tag = if self.graph[payload].ty == Type::Float { Tag::FLOAT } else { Tag::INT };
        let tag = self.int(tag.bits() as i64);
        self.emit(Op::Box, Type::Value, &[tag, payload])
    }

    /// Jumps to a new block that has these as its parameters.
    fn merge(&mut self, edges: &[(Block, Vec<Node>)]) -> Vec<Node> {
        self.block = self.graph.add_block();
        edges
            .iter()
            .for_each(|(from, values)| self.graph.end(*from, End::Jump(self.block), values));
        let types: Vec<Type> = edges[0].1.iter().map(|&value| self.graph[value].ty).collect();
        types.into_iter().map(|ty| self.graph.add_param(self.block, ty)).collect()
    }

    fn branch(&mut self, condition: Node) -> [Block; 2] {
        let [yes, no] = [(); 2].map(|()| self.graph.add_block());
        self.graph.end(self.block, End::Branch(yes, no), &[condition]);
        [yes, no]
    }

    /// Merges what each side of a branch gives.
    fn choose(
        &mut self,
        condition: Node,
        mut side: impl FnMut(&mut Self, bool) -> Vec<Node>,
    ) -> Vec<Node> {
        let [yes, no] = self.branch(condition);
        let edges = [(yes, true), (no, false)].map(|(block, truth)| {
            self.block = block;
            let values = side(self, truth);
            (self.block, values)
        });
        self.merge(&edges)
    }

    /// The bits of a float are never looked at, since those of a NaN may differ.
    fn as_integer(&mut self, node: Node) -> Node {
        match self.graph[node].ty {
            Type::Float => {
                let scale = self.emit(Op::Const(16f64.to_bits()), Type::Float, &[]);
                let scaled = self.binary(Binary::FloatMul, node, scale);
                self.unary(Unary::FloatToSigned, scaled)
            }
            Type::Value => {
                let tag = self.emit(Op::Tag, Type::Int, &[node]);
                let is_integer = self.with_constant(Binary::Eq, tag, Tag::INT.bits() as i64);
                self.choose(is_integer, |this, truth| {
                    let payload = this.emit(
                        Op::Payload,
                        if truth { Type::Int } else { Type::Float },
                        &[node],
                    );
                    vec![this.as_integer(payload)]
                })[0]
            }
            Type::Ref => {
                let (offset, ty) = pick(self.rng, &FIELDS);
                let field = self.emit(Op::Load(access(offset, 0, ty)), ty, &[node]);
                self.as_integer(field)
            }
            _ => node,
        }
    }

    fn variable(&mut self, ty: Type) -> Option<Node> {
        let fitting = self.variables.iter().copied().filter(|&node| self.graph[node].ty == ty);
        self.rng.choice(fitting.collect::<Vec<_>>())
    }

    fn new_object(&mut self) -> Node {
        let inputs = [self.world.heap as i64, OBJECT_BYTES as i64, 0].map(|bits| self.int(bits));
        let object = self.emit(self.world.allocate, Type::Ref, &inputs);
        for (offset, ty) in FIELDS {
            let value = self.variable(ty).unwrap_or(object);
            let initial = Access { mutability: Mutability::Immutable, ..access(offset, 0, ty) };
            self.emit(Op::Store(initial), Type::None, &[value, object]);
        }
        object
    }

    /// A location that holds a type, and the inputs that lead to it.
    fn place(&mut self, ty: Type, depth: u32) -> (Access, Vec<Node>) {
        let is_in_memory = matches!(ty, Type::Int | Type::Ref) && self.rng.u8(..4) == 0;
        let base = match is_in_memory {
            true => self.int(self.world.memory as i64),
            false => self.expression(Type::Ref, depth),
        };
        let field = FIELDS.iter().find(|field| field.1 == ty).expect("each type has a field");
        let (first, mask) = match (is_in_memory, ty) {
            (true, Type::Int) => (8, 3),
            (true, _) => (0, 0),
            (false, _) => (field.0, (ty == Type::Int).into()),
        };
        if mask == 0 || self.rng.bool() {
            return (access(first + 8 * self.rng.i32(0..=mask), 0, ty), vec![base]);
        }
        let index = self.expression(Type::Int, depth);
        (access(first, 8, ty), vec![base, self.with_constant(Binary::And, index, mask.into())])
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Node {
        use {Binary::*, Unary::*};
        let Some(depth) = depth.checked_sub(1).filter(|_| self.rng.u8(..3) > 0) else {
            let bits = match ty {
                Type::Int => pick(self.rng, &INTEGERS) as u64,
                _ => pick(self.rng, &FLOATS).to_bits(),
            };
            return match matches!(ty, Type::Int | Type::Float) && self.rng.u8(..4) == 0 {
                true => self.emit(Op::Const(bits), ty, &[]),
                false => self.variable(ty).expect("each type has a variable"),
            };
        };
        let (unary, binary): (&[_], &[_]) = match ty {
            Type::Int => (
                &[
                    ExtendU8,
                    ExtendI8,
                    ExtendU16,
                    ExtendI16,
                    ExtendU32,
                    ExtendI32,
                    FloatToSigned,
                    FloatToUnsigned,
                ],
                &[Add, Add, Sub, Mul, And, Or, Xor, Shl, SignedShr, UnsignedShr],
            ),
            _ => (
                &[SignedToFloat, UnsignedToFloat, FloatNeg, Abs, Sqrt, Floor, Ceil, Trunc],
                &[FloatAdd, FloatSub, FloatMul, FloatDiv],
            ),
        };
        match (ty, self.rng.u8(..10)) {
            (_, 0..3) => {
                let (access, address) = self.place(ty, depth);
                self.emit(Op::Load(access), ty, &address)
            }
            (Type::Ref, _) => self.new_object(),
            (Type::Value, _) => {
                let ty = pick(self.rng, &[Type::Int, Type::Int, Type::Float]);
                let payload = self.expression(ty, depth);
                self.boxed(payload)
            }
            (_, 3) => {
                let op = pick(self.rng, unary);
                let input = self.expression(op.signature().0, depth);
                self.unary(op, input)
            }
            (Type::Int, 4) => {
                let value = self.expression(Type::Value, depth);
                self.as_integer(value)
            }
            (Type::Int, 5) => {
                let op =
                    pick(self.rng, &[SignedDiv, SignedRem, SignedRem, UnsignedDiv, UnsignedRem]);
                let divisor = pick(self.rng, &[1, 2, 3, 4, 7, 10, -3, 1 << 40, i64::MAX, i64::MIN]);
                let dividend = self.expression(ty, depth);
                self.with_constant(op, dividend, divisor)
            }
            (Type::Int, 6) => {
                let op = pick(self.rng, &[Add, Sub, And, Mul, UnsignedShr]);
                let (left, right) = (self.expression(ty, depth), self.rng.i64(-1..4));
                self.with_constant(op, left, right)
            }
            _ => {
                let op = pick(self.rng, binary);
                let [left, right] = [(); 2].map(|()| self.expression(ty, depth));
                self.binary(op, left, right)
            }
        }
    }

    fn condition(&mut self) -> Node {
        use Binary::*;
        let (ty, tests): (_, &[_]) = match self.rng.u8(..8) {
            0 => (Type::Ref, &[Eq]),
            1 => (Type::Float, &[FloatEq, FloatLt, FloatLe]),
            2 => (Type::Int, &[AddOverflows, SubOverflows, MulOverflows]),
            _ => (Type::Int, &[Eq, SignedLt, SignedLt, SignedLt, UnsignedLt]),
        };
        let (op, depth) = (pick(self.rng, tests), self.rng.u32(..2));
        let [left, right] = [(); 2].map(|()| self.expression(ty, depth));
        let truth = self.binary(op, left, right);
        if self.rng.u8(..4) == 0 { self.unary(Unary::Not, truth) } else { truth }
    }

    fn statements(&mut self) {
        (0..self.rng.u8(..4)).for_each(|_| self.statement());
    }

    /// Makes the path that is being taken show in memory.
    fn leave_mark(&mut self) {
        let (base, last) = (self.int(self.world.memory as i64), 8 * (MEMORY_WORDS as i32 - 1));
        let before = self.emit(Op::Load(access(last, 0, Type::Int)), Type::Int, &[base]);
        let spread = self.with_constant(Binary::Mul, before, 31);
        let after = self.with_constant(Binary::Add, spread, self.block.0.into());
        self.emit(Op::Store(access(last, 0, Type::Int)), Type::None, &[after, base]);
    }

    fn statement(&mut self) {
        let Some(fuel) = self.fuel.checked_sub(1) else { return };
        self.fuel = fuel;
        let index = self.rng.usize(..VARIABLES.len());
        match self.rng.u8(..10) {
            0..3 => self.variables[index] = self.expression(VARIABLES[index], 2),
            3..6 => {
                let value = self.expression(VARIABLES[index], 2);
                let (access, address) = self.place(VARIABLES[index], 1);
                self.emit(Op::Store(access), Type::None, &[&[value], &address[..]].concat());
            }
            6..9 => {
                let (condition, before) = (self.condition(), self.variables.clone());
                self.variables = self.choose(condition, |this, truth| {
                    this.variables = before.clone();
                    truth.then(|| this.leave_mark());
                    this.statements();
                    this.variables.clone()
                });
            }
            _ => self.counted_loop(),
        }
    }

    /// It runs up to four times, and its body may use the counter.
    fn counted_loop(&mut self) {
        let [first, length] = [(); 2].map(|()| self.expression(Type::Int, 1));
        let length = self.with_constant(Binary::And, length, 3);
        let first = if self.rng.bool() { first } else { self.int(0) };
        let limit = self.binary(Binary::Add, first, length);
        self.variables = self.merge(&[(self.block, [&self.variables[..], &[first]].concat())]);
        let (header, counter) = (self.block, self.variables.pop().expect("it was added"));
        self.graph[header].kind = BlockKind::Loop;
        self.variables[self.rng.usize(..2)] = counter;
        self.statement();
        self.statements();
        let goes_on = self.binary(Binary::SignedLt, counter, limit);
        let [latch, after] = self.branch(goes_on);
        self.block = latch;
        let next = self.with_constant(Binary::Add, counter, 1);
        self.graph.end(latch, End::Jump(header), &[&self.variables[..], &[next]].concat());
        self.block = after;
    }

    fn finish(mut self) -> Graph {
        let base = self.int(self.world.memory as i64);
        let escaped = self.emit(Op::Load(access(0, 0, Type::Ref)), Type::Ref, &[base]);
        let mut hash = self.int(0);
        for node in [&self.variables[..], &self.variables[8..], &[escaped; 3]].concat() {
            let (part, spread) = (self.as_integer(node), self.with_constant(Binary::Mul, hash, 31));
            hash = self.binary(Binary::Add, spread, part);
        }
        let result = self.boxed(hash);
        self.graph.end(self.block, End::Return, &[result]);
        self.graph
    }
}
