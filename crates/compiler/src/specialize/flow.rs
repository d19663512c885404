//! The order in which one function's instructions are evaluated.
//!
//! Paths wait at the instruction that they have reached, and the first such instruction goes next,
//! so all its forward predecessors are done. A loop is evaluated twice if it is entered in the
//! middle, or is worth peeling: first with its back edges waiting, then from its top as a real
//! loop. So the graph is reducible whatever the bytecode is, and whatever the first iteration has
//! checked or loaded need not be again.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use porcini_graph::{Block, Clobbers, Edge, ExitReason, Node, Op, Path, Type, Values};
use porcini_heap::{Poll, Tag};
use porcini_runtime::Prototype;
use porcini_runtime::internal::{Decoded, Effect, Instruction, Operand, Profile, Start};

use super::loops::{self, Loop};
use super::{Evaluator, PrototypeRef, Result, bytecode, sequences};

/// More paths that bring a list of values are merged after all.
const MAX_LISTS_APART: usize = 6;

/// One evaluation of a function's bytecode.
pub(super) struct Activation {
    pub prototype: PrototypeRef,
    /// The split of it that is evaluated.
    pub profile: Profile<'static, 'static>,
    pub function: Node,
    /// One or zero, as a value.
    pub is_tail_called: Node,
    /// The instruction that is being evaluated, once its probes have fired.
    pub probed: Option<usize>,
    /// The state of the frame that waits for this one, if that is part of the same code.
    pub caller: Option<Node>,
    /// Whether an error has reached that frame from its call.
    pub caller_expects_errors: bool,
    /// How often it runs for each time that the code is entered.
    pub frequency: f64,
    pub returns: Returns,
    /// The paths at each instruction, with their registers.
    waiting: BTreeMap<usize, Vec<Edge>>,
    open_loops: Vec<OpenLoop>,
}

/// The paths that have returned, each with its result.
#[derive(Default)]
pub(super) struct Returns {
    pub edges: Vec<Edge>,
    /// Whether any result may be other than one value.
    pub may_be_list: bool,
    /// Those that leave with the pending error.
    pub unwinding: Vec<Path>,
}

struct OpenLoop {
    top: usize,
    live: usize,
    written: Vec<usize>,
    /// Absent during a first pass, whose back edges are kept for the second.
    header: Option<Block>,
    back_edges: Vec<Edge>,
}

impl Activation {
    /// One that is no part of another's code, and runs once.
    pub fn new(
        prototype: PrototypeRef,
        split: usize,
        function: Node,
        is_tail_called: Node,
    ) -> Self {
        Self {
            prototype,
            profile: bytecode(prototype).profile(split),
            function,
            is_tail_called,
            probed: None,
            caller: None,
            caller_expects_errors: false,
            frequency: 1.0,
            returns: Returns::default(),
            waiting: BTreeMap::new(),
            open_loops: Vec::new(),
        }
    }

    /// An instruction, with what it has seen.
    pub fn instruction(&self, index: usize) -> &'static Instruction {
        &self.profile.instructions[index]
    }

    fn first_waiting(&self, range: RangeInclusive<usize>) -> Option<usize> {
        (!range.is_empty())
            .then(|| self.waiting.range(range).next())
            .flatten()
            .map(|(&index, _)| index)
    }
}

pub(super) fn assign(registers: &mut Values, register: usize, value: Node) {
    // A register that has only just come into use is the next one.
    registers.resize(registers.len().max(register + 1), value);
    registers[register] = value;
}

impl Evaluator<'_> {
    /// Evaluates a function from the current path, which it consumes.
    pub(super) fn evaluate(
        &mut self,
        mut frame: Activation,
        start: usize,
        registers: &[Node],
    ) -> Result<Returns> {
        let code = bytecode(frame.prototype);
        // The code refers into the prototype, so it must not outlive it.
        self.object(frame.prototype.raw());
        let unchanged = self.object(Prototype::unchanged(frame.prototype, self.vm.cx()).raw());
        self.inline(sequences::rely_on::twin, &[unchanged])?;
        self.inlining.push(frame.prototype);
        self.code.evaluated.borrow_mut().push(frame.prototype);
        self.go_to(&mut frame, start, registers);
        let loops = loops::find(code);
        match self.code.start {
            Start::Loop(_) if self.inlining.len() == 1 => {
                self.run_only_loop(&mut frame, &loops, start)?
            }
            _ => self.run_range(&mut frame, &loops, 0..=code.instructions().len())?,
        }
        self.inlining.pop();
        Ok(frame.returns)
    }

    /// Evaluates the loop with a top, and exits where it ends. Going on into a loop around it would
    /// take another copy of it for each level; that loop gets code of its own if it is hot.
    fn run_only_loop(&mut self, frame: &mut Activation, loops: &[Loop], top: usize) -> Result {
        let (earlier, own) = loops.split_at(loops.partition_point(|other| other.top < top));
        let last = own[0].last;
        self.code
            .outer_loop
            .set(earlier.iter().rfind(|outer| outer.last > last).map(|outer| outer.last));
        self.run_range(frame, own, top..=last)?;
        for (index, edges) in std::mem::take(&mut frame.waiting) {
            let registers = self.merge_registers(edges);
            let state = self.begin_instruction(frame, index, &registers)?;
            self.exit_here(ExitReason::LoopEnd, &[state]);
        }
        Ok(())
    }

    /// Parks the current path at an instruction that lies ahead.
    pub(super) fn go_to(&mut self, frame: &mut Activation, index: usize, registers: &[Node]) {
        if let Some(edge) = self.assembler.leave_with(registers) {
            frame.waiting.entry(index).or_default().push(edge);
        }
    }

    /// The paths at an instruction, in the groups that evaluate it together. A test of one register
    /// is repeated for each tag or boolean that they are known to bring, so that it can fold. A call
    /// is repeated for each known function, so that it can be inlined. What reads a list of values is
    /// repeated for each new one, so that this need not be allocated.
    fn take_groups(&self, frame: &mut Activation, index: usize) -> Vec<Vec<Edge>> {
        let edges = frame.waiting.remove(&index).unwrap_or_default();
        if edges.len() < 2 {
            return vec![edges];
        }
        let graph = self.assembler.graph();
        let has_list = |register: usize| {
            edges.iter().any(|edge| {
                graph.constant_tag(edge.values[register]) == Some(Tag::MANY_VALUES.bits())
            })
        };
        let (register, distinguished) = match frame.profile.code.decode(index) {
            Decoded::Operation { fixed, effect: Effect::Branch { .. }, .. }
                if let [Operand::Register(tested)] = fixed[..] =>
            {
                (tested, Tag::BOOL)
            }
            Decoded::Call { parts, .. } if let Operand::Register(callee) = parts[0] => {
                (callee, Tag::FUNCTION)
            }
            decoded => match decoded.operands().first() {
                Some(&Operand::Register(read))
                    if has_list(read) && edges.len() <= MAX_LISTS_APART =>
                {
                    (read, Tag::MANY_VALUES)
                }
                _ => return vec![edges],
            },
        };
        let mut groups = BTreeMap::<_, Vec<Edge>>::new();
        for edge in edges {
            let value = edge.values[register];
            let tag = graph.constant_tag(value);
            let payload =
                (tag == Some(distinguished.bits())).then(|| match graph[value].inputs[1] {
                    list if distinguished == Tag::MANY_VALUES => Some(list.0.into()),
                    payload => graph.constant(payload),
                });
            groups.entry((tag, payload)).or_default().push(edge);
        }
        groups.into_values().collect()
    }

    fn merge_registers(&mut self, mut edges: Vec<Edge>) -> Values {
        let live = edges.iter().map(|edge| edge.values.len()).min().unwrap_or(0);
        edges.iter_mut().for_each(|edge| edge.values.truncate(live));
        self.assembler.merge(edges)
    }

    /// `loops` are those that lie within the range.
    fn run_range(
        &mut self,
        frame: &mut Activation,
        mut loops: &[Loop],
        range: RangeInclusive<usize>,
    ) -> Result {
        while let Some(index) = frame.first_waiting(range.clone()) {
            loops = &loops[loops.iter().take_while(|passed| passed.last < index).count()..];
            match loops.split_first().filter(|(outermost, _)| outermost.top <= index) {
                Some((outermost, later)) => {
                    let inner =
                        &later[..later.partition_point(|other| other.top <= outermost.last)];
                    self.run_loop(frame, outermost, inner)?;
                }
                None => {
                    for edges in self.take_groups(frame, index) {
                        let registers = self.merge_registers(edges);
                        if self.fire_probes(frame, index, &registers)? {
                            self.instruction(frame, index, registers)?;
                        }
                        frame.probed = None;
                    }
                }
            }
        }
        Ok(())
    }

    fn run_loop(&mut self, frame: &mut Activation, this: &Loop, inner: &[Loop]) -> Result {
        let has_side_entrance = frame.first_waiting(this.top + 1..=this.last).is_some();
        // On entry from the interpreter nothing is known about the registers.
        let is_entered = self.inlining.len() == 1
            && matches!(self.code.start, Start::Loop(edge) if edge == this.last);
        let is_light = !this.has_inner && self.is_worth_peeling(frame.profile, this);
        let unrolled = match frame.waiting.get(&this.top).map(|edges| &edges[..]) {
            Some([only]) if is_light && !has_side_entrance => {
                self.constant_iterations(frame, this, &only.values)
            }
            _ => None,
        };
        let peels = !self.is_peeling && !this.has_inner && (is_entered || is_light);
        for _ in 0..unrolled.unwrap_or((has_side_entrance || peels).into()) {
            let was_peeling = self.is_peeling;
            self.is_peeling |= peels && unrolled.is_none();
            let back_edges = self.run_pass(frame, this, inner, None)?;
            self.is_peeling = was_peeling;
            if back_edges.is_empty() {
                return Ok(());
            }
            frame.waiting.insert(this.top, back_edges);
        }
        let mut registers =
            self.merge_registers(frame.waiting.remove(&this.top).unwrap_or_default());
        registers.truncate(this.live);
        self.begin_instruction(frame, this.top, &registers)?;
        let mut carried: Values =
            this.written.iter().map(|&register| registers[register]).collect();
        let header = self.assembler.begin_loop(&mut carried, &Clobbers::Everything);
        this.written
            .iter()
            .zip(&carried)
            .for_each(|(&register, &param)| registers[register] = param);
        self.poll(frame, this.top, &registers, (header, &carried))?;
        self.go_to(frame, this.top, &registers);
        self.run_pass(frame, this, inner, Some(header)).map(drop)
    }

    fn run_pass(
        &mut self,
        frame: &mut Activation,
        this: &Loop,
        inner: &[Loop],
        header: Option<Block>,
    ) -> Result<Vec<Edge>> {
        frame.open_loops.push(OpenLoop {
            top: this.top,
            live: this.live,
            written: this.written.clone(),
            header,
            back_edges: Vec::new(),
        });
        self.run_range(frame, inner, this.top..=this.last)?;
        Ok(frame.open_loops.pop().map(|open| open.back_edges).unwrap_or_default())
    }

    /// The safepoint at the top of a loop. After it has been served, the loop starts again.
    fn poll(
        &mut self,
        frame: &Activation,
        top: usize,
        registers: &[Node],
        (header, carried): (Block, &[Node]),
    ) -> Result {
        let state = self.begin_instruction(frame, top, registers)?;
        let poll = self.address(std::sync::Arc::as_ptr(self.vm.heap.poll()));
        let word = self.assembler.emit(Op::Load(Self::transfer_access(0)), Type::Int, &[poll]);
        let quiet = self.require_equal(word, Poll::ARMED as u64);
        let must_exit = self.assembler.emit(Op::Poll, Type::Choice, &[state]);
        let interrupted = self.require_equal(must_exit, 0).into_iter().chain(self.require_valid());
        self.exit(interrupted, ExitReason::Interrupt, &[state]);
        self.assembler.loop_back(header, carried);
        self.assembler.enter(quiet);
        Ok(())
    }

    /// Ends the current path with a back edge.
    pub(super) fn loop_back(&mut self, frame: &mut Activation, top: usize, registers: &[Node]) {
        let Some(open) = frame.open_loops.iter_mut().rfind(|open| open.top == top) else {
            // It is that of a loop around the one being compiled.
            return self.go_to(frame, top, registers);
        };
        let registers = &registers[..open.live];
        let Some(header) = open.header else {
            return open.back_edges.extend(self.assembler.leave_with(registers));
        };
        let carried: Values = open.written.iter().map(|&register| registers[register]).collect();
        self.assembler.loop_back(header, &carried);
    }

    fn instruction(
        &mut self,
        frame: &mut Activation,
        index: usize,
        mut registers: Values,
    ) -> Result {
        match bytecode(frame.prototype).decode(index) {
            Decoded::Move { to, from } => {
                let value = self.operand(&registers, from);
                assign(&mut registers, to, value);
                self.go_to(frame, index + 1, &registers);
            }
            Decoded::Jump(to) => self.go_to(frame, to, &registers),
            Decoded::Loop(top) => self.loop_back(frame, top, &registers),
            Decoded::Return { value, is_single } => {
                let result = self.operand(&registers, value);
                frame.returns.may_be_list |= !is_single;
                frame.returns.edges.extend(self.assembler.leave_with(&[result]));
            }
            Decoded::Rethrow(error) => {
                self.begin_instruction(frame, index, &registers)?;
                let arguments = [self.cx(), self.operand(&registers, error)];
                self.inline(sequences::throw_again::twin, &arguments)?;
                self.throw(frame, index, &registers[..frame.instruction(index).window()])?;
            }
            call @ Decoded::Call { .. } => self.call_instruction(frame, index, registers, call)?,
            operation @ Decoded::Operation { .. } => {
                self.operation(frame, index, registers, operation)?
            }
        }
        Ok(())
    }
}
