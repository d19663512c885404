//! Partial evaluation: the interpreter, run on a function's bytecode at compile time.
//!
//! Registers hold nodes in place of values. For an operation, the snippet of its `execute` function
//! is decoded with the site as a constant, so only the active specializations and their cached
//! values remain. Where the snippet declines, the code exits to the interpreter, which widens the
//! site. This module knows the instructions that transfer control, and no operation.

mod calls;
mod errors;
mod flow;
mod inlining;
mod loops;
mod operation;
mod probes;
mod sequences;
mod unrolling;

use std::time::{Duration, Instant};

use porcini_graph::stage::{Callee, snippet_of};
use porcini_graph::{
    Access, AliasClass, Assembler, Binary, End, ExitReason, Graph, Location, Moment, Mutability,
    Node, Op, Path, Snippet, SnippetStore, Type, Values, Width,
};
use porcini_heap::internal::RawObject;
use porcini_heap::{Assumption, Gc, Value};
use porcini_runtime::Prototype;
use porcini_runtime::internal::{Bytecode, Operand, Start, Vm};

use rustc_hash::FxHashMap;

use crate::Failure;
use crate::code::CodeRef;
use crate::frames::PROBED;
use crate::native::{REGISTER_ARGUMENTS, Switch};
use flow::Activation;

/// Once the guest has been stopped for this long, no more calls are inlined. If building snippets has
/// taken a part of that, the evaluation is given up, since it will get further the next time.
const TIME_FOR_INLINING: Duration = Duration::from_micros(3300);
const MAX_TIME_FOR_SNIPPETS: Duration = Duration::from_micros(700);
/// That time is shortened by this much for each instruction of the function itself, up to a half.
const TIME_PER_INSTRUCTION: Duration = Duration::from_micros(3);
/// A graph with more nodes than this is given up.
const MAX_NODES: usize = 400_000;

type PrototypeRef = Gc<'static, Prototype<'static>>;
type Result<T = ()> = std::result::Result<T, Failure>;

/// The graph of a function or a loop. Its parameters are the function, the argument count, and
/// the arguments that come in registers.
pub struct Specialized {
    pub graph: Graph,
    pub assumptions: Vec<Gc<'static, Assumption<'static>>>,
    /// The objects that it refers to or into.
    pub constants: Vec<RawObject>,
    pub inlined_calls: u64,
}

struct Evaluator<'a> {
    vm: &'a Vm,
    code: CodeRef,
    switch: &'a Switch,
    snippets: &'a mut SnippetStore,
    assembler: Assembler,
    /// The prototypes being evaluated, outermost first.
    inlining: Vec<PrototypeRef>,
    /// The registers of all their frames but the last.
    outer_registers: usize,
    inlined_calls: u64,
    /// The nodes that each prototype has added when it was last inlined.
    graph_sizes: FxHashMap<RawObject, usize>,
    /// Whether the code being made is a peeled iteration, and so runs once.
    is_peeling: bool,
    /// When the time for inlining ends, unless compilations are to be repeatable.
    deadline: Option<Instant>,
    is_late: bool,
    /// The address of the instruction that was begun last.
    origin: Node,
}

/// Every object must be old.
pub fn specialize(
    vm: &Vm,
    code: CodeRef,
    switch: &Switch,
    started: Instant,
) -> Result<Specialized> {
    let is_timed = !vm.options.stress.compiles_in_foreground();
    let own_size = bytecode(code.prototype).instructions().len() as u32;
    let own_time = (TIME_PER_INSTRUCTION * own_size).min(TIME_FOR_INLINING / 2);
    vm.snippets.borrow_mut().building_time = Duration::ZERO;
    let mut evaluator = Evaluator {
        vm,
        code,
        switch,
        snippets: &mut vm.snippets.borrow_mut(),
        // SAFETY: the constants come from this thread's heap, where nothing young is reachable.
        assembler: unsafe { Assembler::reading_memory() },
        inlining: Vec::new(),
        outer_registers: 0,
        inlined_calls: 0,
        graph_sizes: FxHashMap::default(),
        is_peeling: false,
        deadline: is_timed.then(|| started + TIME_FOR_INLINING - own_time),
        is_late: false,
        origin: Node(0),
    };
    evaluator.root()?;
    let Evaluator { assembler, inlined_calls, .. } = evaluator;
    // SAFETY: these constants are addresses of live objects.
    let object = |address: u64| unsafe { RawObject::at(address as usize) };
    // SAFETY: only an assumption has such a flag, and it comes first in it.
    let assumptions =
        assembler.assumptions().iter().map(|&flag| unsafe { Gc::from_raw(object(flag)) }).collect();
    let graph = assembler.finish();
    let references = graph.instructions().filter(|&node| graph[node].ty == Type::Ref);
    let constants: Vec<RawObject> = references
        .filter_map(|node| graph.constant(node))
        .filter(|&address| address != 0)
        .map(object)
        .collect();
    if !constants.iter().all(|constant| constant.is_old()) {
        return Err(Failure::YoungConstant);
    }
    Ok(Specialized { graph, assumptions, constants, inlined_calls })
}

/// A function of a heap and three values, which needs most of what a real graph does.
pub fn rehearsal() -> &'static Snippet {
    snippet_of(sequences::rehearse::twin)
}

fn bytecode(prototype: PrototypeRef) -> &'static Bytecode<'static> {
    prototype.as_ref().bytecode().expect("only bytecode is evaluated")
}

impl Evaluator<'_> {
    fn root(&mut self) -> Result {
        let prototype = self.code.prototype;
        let (mut function, count) =
            (self.assembler.parameter(Type::Ref), self.assembler.parameter(Type::Int));
        let in_registers = [(); REGISTER_ARGUMENTS].map(|()| self.assembler.parameter(Type::Value));
        if let Some((closure, is_sole)) = Prototype::sole_closure(prototype, self.vm.cx()) {
            let assumption = self.object(is_sole.raw());
            self.inline(sequences::rely_on::twin, &[assumption])?;
            function = self.object(closure.raw());
        }
        let (count, is_tail_called) = if prototype.is_tail_called() {
            let count_alone = self.compute(sequences::without_tail_flag::twin, &[count])?;
            (count_alone, self.compute(sequences::tail_flag::twin, &[count])?)
        } else {
            (count, self.value(Value::int(0)))
        };
        let (start, registers) = match self.code.start {
            Start::Call => (0, self.receive_arguments(count, in_registers)?),
            Start::Loop(back_edge) => {
                let code = bytecode(prototype);
                let top = code.decode(back_edge).jump_target().expect("a loop ends in a jump");
                (
                    top,
                    (1..=code.instructions()[back_edge].window())
                        .map(|slot| self.read_transfer(slot))
                        .collect(),
                )
            }
        };
        let frame = Activation::new(prototype, 0, function, is_tail_called);
        let returns = self.evaluate(frame, start, &registers)?;
        for edge in returns.edges {
            let result = self.assembler.merge([edge]);
            self.assembler.end(End::Return, &result);
        }
        self.join(returns.unwinding);
        let thrown = self.thrown();
        self.assembler.end(End::Return, &[thrown]);
        Ok(())
    }

    fn receive_arguments(
        &mut self,
        count: Node,
        in_registers: [Node; REGISTER_ARGUMENTS],
    ) -> Result<Values> {
        let prototype = self.code.prototype;
        let (first, named) = (
            self.address(self.vm.transfer().wrapping_add(1)),
            self.assembler.int(prototype.parameters() as u64),
        );
        let padding = self.value(prototype.padding());
        if prototype.parameters() > REGISTER_ARGUMENTS {
            self.inline(sequences::pad_arguments::twin, &[first, count, named, padding])?;
        }
        let mut registers = Values::new();
        for index in 0..prototype.parameters() {
            let position = self.assembler.int(index as u64);
            registers.push(match in_registers.get(index) {
                Some(&passed) => {
                    self.compute(sequences::or_padding::twin, &[passed, position, count, padding])?
                }
                None => self.read_transfer(1 + index),
            });
        }
        if prototype.signature().variadic {
            (1..)
                .zip(in_registers)
                .skip(prototype.parameters())
                .for_each(|(slot, passed)| self.write_transfer(slot, passed));
            let cx = self.cx();
            registers
                .extend(self.inline(sequences::extra_arguments::twin, &[cx, first, count, named])?);
        }
        Ok(registers)
    }

    fn address<T>(&mut self, pointer: *const T) -> Node {
        self.assembler.int(pointer as u64)
    }

    fn cx(&mut self) -> Node {
        self.address(&self.vm.heap)
    }

    fn object(&mut self, object: RawObject) -> Node {
        self.assembler.constant(Type::Ref, object.address() as u64)
    }

    fn value(&mut self, value: Value<'_>) -> Node {
        self.assembler.constant_words(Type::Value, &value.to_words())
    }

    fn operand(&mut self, registers: &[Node], operand: Operand<'_>) -> Node {
        match operand {
            Operand::Register(register) => registers[register],
            Operand::Constant(value) => self.value(value),
        }
    }

    /// Decodes a staged function that returns, and merges its results.
    fn inline<C: Callee>(
        &mut self,
        twin: impl FnOnce() -> C,
        arguments: &[Node],
    ) -> Result<Values> {
        let returns = self.snippets.decode(&mut self.assembler, snippet_of(twin), arguments)?;
        Ok(self.assembler.merge(returns))
    }

    /// As `inline`, for a function with one result.
    fn compute<C: Callee>(&mut self, twin: impl FnOnce() -> C, arguments: &[Node]) -> Result<Node> {
        let results = self.inline(twin, arguments)?;
        Ok(results.first().copied().unwrap_or_else(|| self.assembler.int(0)))
    }

    /// Splits off the paths on which a staged predicate is false, and goes on where it is true.
    fn require<C: Callee<Output = bool>>(
        &mut self,
        twin: impl FnOnce() -> C,
        arguments: &[Node],
    ) -> Result<Vec<Path>> {
        let (mut passed, mut failed) = (Vec::new(), Vec::new());
        for edge in self.snippets.decode(&mut self.assembler, snippet_of(twin), arguments)? {
            let truth = self.assembler.merge([edge])[0];
            failed.extend(self.assembler.guard(truth));
            passed.extend(self.assembler.leave_with(&[]));
        }
        self.assembler.merge(passed);
        Ok(failed)
    }

    /// Splits off the path on which a node is not this constant.
    fn require_equal(&mut self, node: Node, bits: u64) -> Option<Path> {
        let expected = self.assembler.constant(self.assembler.graph()[node].ty, bits);
        let is_equal = self.assembler.binary(Binary::Eq, node, expected);
        self.assembler.guard(is_equal)
    }

    /// The transfer area is written just before a call, and read just after one.
    fn transfer_access(slot: usize) -> Access {
        let at = Location {
            offset: (slot * size_of::<Value>()) as i32,
            scale: 0,
            class: AliasClass::ANY,
        };
        Access { at, width: Width::Full, mutability: Mutability::Volatile }
    }

    fn read_transfer(&mut self, slot: usize) -> Node {
        let base = self.address(self.vm.transfer());
        self.assembler.emit(Op::Load(Self::transfer_access(slot)), Type::Value, &[base])
    }

    fn write_transfer(&mut self, slot: usize, value: Node) {
        let base = self.address(self.vm.transfer());
        self.assembler.emit(Op::Store(Self::transfer_access(slot)), Type::None, &[value, base]);
    }

    /// The address and the length of a slice with these values. Loads from it fold to them.
    fn slice(&mut self, values: &[Node]) -> [Node; 2] {
        let start = match values.len() {
            0 => self.assembler.int(align_of::<Value>() as u64),
            count => self.assembler.emit(
                Op::Scratch((count * size_of::<Value>()) as u32),
                Type::Int,
                &[],
            ),
        };
        for (index, &value) in values.iter().enumerate() {
            let access =
                Access { mutability: Mutability::Immutable, ..Self::transfer_access(index) };
            self.assembler.emit(Op::Store(access), Type::None, &[value, start]);
        }
        [start, self.assembler.int(values.len() as u64)]
    }

    fn state(
        &mut self,
        frame: &Activation,
        moment: Moment,
        index: usize,
        registers: &[Node],
    ) -> Node {
        let inputs: Values = frame
            .caller
            .iter()
            .chain([&frame.function])
            .chain(registers)
            .chain([&frame.is_tail_called])
            .copied()
            .collect();
        let index = index + frame.profile.split * frame.profile.instructions.len();
        self.assembler.emit(Op::State(moment, index as u32), Type::State, &inputs)
    }

    /// Ends some paths in one exit, and leaves the current path as it was.
    fn exit(&mut self, paths: impl IntoIterator<Item = Path>, reason: ExitReason, inputs: &[Node]) {
        let current = self.assembler.leave();
        self.join(paths);
        self.exit_here(reason, inputs);
        self.assembler.enter(current);
    }

    /// Ends the current path in an exit to a state, with the result that it awaits if it does.
    fn exit_here(&mut self, reason: ExitReason, inputs: &[Node]) {
        self.assembler
            .end(End::Exit(reason), &[inputs[0], inputs.get(1).copied().unwrap_or(self.origin)]);
    }

    /// Splits off the paths on which the code has been invalidated.
    fn require_valid(&mut self) -> Option<Path> {
        let flag = self.assembler.int(self.code.validity.raw().address() as u64);
        let holds = self.assembler.emit(
            Op::Load(Access { width: Width::U8, ..Self::transfer_access(0) }),
            Type::Choice,
            &[flag],
        );
        self.assembler.guard(holds)
    }

    /// Makes the checks that are due before an instruction, and gives the state for its exits.
    ///
    /// That is the state after the last effect, from which the interpreter repeats what followed.
    /// One state then serves many instructions, and keeps none of their temporaries alive.
    fn begin_instruction(
        &mut self,
        frame: &Activation,
        index: usize,
        registers: &[Node],
    ) -> Result<Node> {
        if self.assembler.graph().node_count() > MAX_NODES {
            return Err(Failure::TooLarge);
        }
        self.is_late =
            self.is_late || self.deadline.is_some_and(|deadline| Instant::now() > deadline);
        if self.is_late && self.snippets.building_time > MAX_TIME_FOR_SNIPPETS {
            return Err(Failure::Postponed);
        }
        let probed = if frame.probed == Some(index) { PROBED as usize } else { 0 };
        let state = match self.assembler.restart_point() {
            // A listener would see an allocation twice.
            Some(earlier) if !self.vm.cx().reports_allocations() => earlier,
            _ => self.state(frame, Moment::Before, index | probed, registers),
        };
        self.assembler.set_restart_point(Some(state));
        self.origin = self.address(frame.instruction(index));
        self.assembler.set_origin(self.origin);
        if self.assembler.take_boundary_effects() {
            let invalid = self.require_valid();
            self.exit(invalid, ExitReason::Invalidated, &[state]);
        }
        if self.vm.options.stress.deopt {
            let countdown = self.address(&self.switch.countdown);
            let due = self.require(sequences::count_down::twin, &[countdown])?;
            self.exit(due, ExitReason::Stress, &[state]);
        }
        Ok(state)
    }
}
