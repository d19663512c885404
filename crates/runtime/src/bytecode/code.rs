//! The bytecode of one function, and a decoded view of it for everything but the interpreter.

use porcini_heap::{Trace, Tracer, Value};
use smallvec::SmallVec;

use super::probes::Probes;
use super::splits::{Splits, trace_constants};
use super::{FIRST_OPERATION, Instruction, Notes, Operand, SLOT_BYTES, opcode};
use crate::operation::Kind;
use crate::{InstructionSet, OperationInfo};

/// Constants and instructions share one allocation, so an instruction finds a constant by offset.
pub struct Bytecode<'gc> {
    set: &'static InstructionSet,
    pub(super) memory: Vec<u64>,
    constant_count: usize,
    pub(super) splits: Splits,
    handlers: Vec<Handler>,
    pub(crate) notes: Notes<'gc>,
    pub(super) probes: Probes,
}

/// Code that an error leads to.
#[derive(Clone, Copy)]
pub struct Handler {
    /// Whether it ends the error.
    pub kind: HandlerKind,
    /// Its first instruction.
    pub start: usize,
    /// Where the error goes. The registers below it stay live.
    pub register: usize,
    pub(crate) outer: Option<u16>,
}

/// Whether a handler ends an error.
#[derive(Clone, Copy, PartialEq)]
pub enum HandlerKind {
    /// It does.
    Catch {
        /// The register of a function that transforms the error before anything is unwound.
        filter: Option<usize>,
    },
    /// It cleans up, and throws the error again.
    Finally,
}

/// What an instruction does. Registers and jump targets are indices.
#[expect(missing_docs, reason = "`opcode` describes each")]
pub enum Decoded<'gc> {
    Move {
        to: usize,
        from: Operand<'gc>,
    },
    Jump(usize),
    Loop(usize),
    Return {
        value: Operand<'gc>,
        is_single: bool,
    },
    Rethrow(Operand<'gc>),
    Call {
        /// The callee, then the arguments.
        parts: SmallVec<[Operand<'gc>; 6]>,
        spreads: bool,
        is_tail: bool,
        result: usize,
        keeps_all: bool,
    },
    Operation {
        info: &'static OperationInfo,
        fixed: SmallVec<[Operand<'gc>; 3]>,
        variadic: std::ops::Range<usize>,
        /// Where the result of a call that it makes goes.
        call_result: usize,
        effect: Effect,
        /// The instruction after it and its continuation.
        next: usize,
    },
}

/// What becomes of an operation's result.
#[derive(Clone, Copy)]
pub enum Effect {
    /// It is dropped.
    None,
    /// It goes to this register.
    Write(usize),
    /// If it equals `when`, control goes to `to`.
    #[expect(missing_docs, reason = "described above")]
    Branch { when: bool, to: usize },
    /// If there is one, it goes to `counter` and control goes back to `to`.
    #[expect(missing_docs, reason = "described above")]
    Advance { counter: usize, to: usize },
}

const INSTRUCTION_BYTES: usize = size_of::<Instruction>();

impl<'gc> Bytecode<'gc> {
    /// In `instructions`, jump targets are in bytes from the start, and constant operands are
    /// complements of indices.
    pub(crate) fn new(
        set: &'static InstructionSet,
        constants: &[Value<'gc>],
        instructions: Vec<Instruction>,
        handlers: Vec<Handler>,
        notes: Notes<'gc>,
    ) -> Self {
        let mut memory =
            Vec::with_capacity(2 * constants.len() + instructions.len() * INSTRUCTION_BYTES / 8);
        memory.extend(constants.iter().flat_map(|constant| constant.to_words()));
        for mut instruction in instructions {
            for operand in instruction.operands.iter_mut().filter(|operand| **operand < 0) {
                *operand = !*operand * SLOT_BYTES as i32 - 8 * memory.len() as i32;
            }
            // SAFETY: an instruction is plain words, without padding.
            memory.extend(unsafe {
                std::mem::transmute::<Instruction, [u64; INSTRUCTION_BYTES / 8]>(instruction)
            });
        }
        Self {
            set,
            memory,
            constant_count: constants.len(),
            handlers,
            notes,
            probes: Probes::default(),
            splits: Splits::default(),
        }
    }

    /// Every instruction.
    #[inline]
    pub fn instructions(&self) -> &[Instruction] {
        // SAFETY: `new` put them there. The buffer is only reached through raw pointers.
        unsafe {
            std::slice::from_raw_parts(
                self.memory.as_ptr().add(self.constant_words()).cast(),
                self.notes.origins.len(),
            )
        }
    }

    #[inline]
    pub(super) fn constant_words(&self) -> usize {
        2 * self.constant_count
    }

    /// The index of an instruction of any of its splits.
    #[inline]
    pub(crate) fn index_of(&self, instruction: &Instruction) -> usize {
        let original = self.instructions().element_offset(instruction);
        original.unwrap_or_else(|| self.locate(instruction).expect("it is of this function").1)
    }

    /// The source line of an instruction.
    pub fn line(&self, index: usize) -> u32 {
        self.notes.origins[index].line
    }

    /// The lines that its instructions are on, with repeats.
    pub fn lines(&self) -> impl Iterator<Item = u32> {
        let is_own = |index: &usize| {
            !self.notes.origins[*index].is_synthetic
                && !matches!(self.opcode(*index), opcode::JUMP | opcode::LOOP)
        };
        let jumps = self.notes.tagged.iter().map(|tagged| tagged.instruction as usize);
        (0..self.instructions().len()).filter(is_own).chain(jumps).map(|index| self.line(index))
    }

    /// The line on which the function ends.
    pub fn last_line(&self) -> u32 {
        self.line(self.instructions().len() - 1)
    }

    pub(crate) fn handler_starts(&self) -> impl Iterator<Item = usize> {
        self.handlers.iter().map(|handler| handler.start)
    }

    /// The handlers that cover an instruction, innermost first.
    pub fn handlers_at(&self, index: usize) -> impl Iterator<Item = Handler> {
        let handler = |number: u16| self.handlers.get(usize::from(number)).copied();
        std::iter::successors(handler(self.notes.origins[index].handler), move |inner| {
            handler(inner.outer?)
        })
    }

    fn operand(&self, instruction: &Instruction, position: usize) -> Operand<'gc> {
        match instruction.operands[position] {
            offset @ 0.. => Operand::Register(offset as usize / SLOT_BYTES),
            // SAFETY: `new` made the offset lead to a constant.
            offset => Operand::Constant(unsafe {
                *((std::ptr::from_ref(instruction) as isize + offset as isize) as *const Value)
            }),
        }
    }

    /// What the instruction at an index does.
    pub fn decode(&self, index: usize) -> Decoded<'gc> {
        let instruction = &self.instructions()[index];
        let operand = |position| self.operand(instruction, position);
        let register = |of: &Instruction| of.target as usize / SLOT_BYTES;
        let jump = |from: usize| {
            from.wrapping_add_signed(
                self.instructions()[from].target as isize / INSTRUCTION_BYTES as isize,
            )
        };
        let (window, count) = (instruction.window(), usize::from(instruction.count.get()));
        match self.opcode(index) {
            opcode::MOVE => Decoded::Move { to: register(instruction), from: operand(0) },
            opcode::JUMP => Decoded::Jump(jump(index)),
            opcode::LOOP => Decoded::Loop(jump(index)),
            code @ (opcode::RETURN | opcode::RETURN_ALL) => {
                Decoded::Return { value: operand(0), is_single: code == opcode::RETURN }
            }
            opcode::RETHROW => Decoded::Rethrow(operand(0)),
            code @ ..FIRST_OPERATION => {
                let spreads = code >= opcode::SPREAD_CALL;
                let copied = if spreads { 0 } else { usize::from((code - opcode::CALL) % 4) };
                let in_place = (window..window + 1 + count - copied).map(Operand::Register);
                Decoded::Call {
                    parts: in_place.chain((0..copied).map(operand)).collect(),
                    spreads,
                    is_tail: code >= opcode::TAIL_CALL && code != opcode::SPREAD_CALL,
                    result: register(instruction),
                    keeps_all: instruction.flag,
                }
            }
            code => {
                let info = self.set.operation(code);
                let last = index + usize::from(info.continuation.is_some());
                let ending = &self.instructions()[last];
                Decoded::Operation {
                    info,
                    fixed: (0..info.operands).map(operand).collect(),
                    variadic: window - if info.variadic { count } else { 0 }..window,
                    call_result: register(instruction),
                    effect: match info.kind {
                        Kind::Value => Effect::Write(register(ending)),
                        Kind::Effect => Effect::None,
                        Kind::Predicate => Effect::Branch { when: ending.flag, to: jump(last) },
                        Kind::Advance => Effect::Advance {
                            counter: instruction.operands[0] as usize / SLOT_BYTES,
                            to: jump(last),
                        },
                    },
                    next: last + 1,
                }
            }
        }
    }
}

impl<'gc> Decoded<'gc> {
    /// What it reads.
    pub fn operands(&self) -> SmallVec<[Operand<'gc>; 6]> {
        match self {
            Decoded::Move { from: value, .. }
            | Decoded::Return { value, .. }
            | Decoded::Rethrow(value) => {
                smallvec::smallvec![*value]
            }
            Decoded::Jump(_) | Decoded::Loop(_) => SmallVec::new(),
            Decoded::Call { parts, .. } => parts.clone(),
            Decoded::Operation { fixed, variadic, .. } => {
                fixed.iter().copied().chain(variadic.clone().map(Operand::Register)).collect()
            }
        }
    }

    /// Whether the instruction with this index is its continuation.
    pub(crate) fn skips(&self, index: usize) -> bool {
        matches!(*self, Decoded::Operation { next, .. } if next > index)
    }

    /// Where it may jump, other than to the next instruction.
    pub fn jump_target(&self) -> Option<usize> {
        match *self {
            Decoded::Jump(to) | Decoded::Loop(to) => Some(to),
            Decoded::Operation {
                effect: Effect::Branch { to, .. } | Effect::Advance { to, .. },
                ..
            } => Some(to),
            _ => None,
        }
    }

    /// The register that it writes.
    pub fn written(&self) -> Option<usize> {
        match *self {
            Decoded::Move { to, .. } | Decoded::Call { result: to, .. } => Some(to),
            Decoded::Operation {
                effect: Effect::Write(to) | Effect::Advance { counter: to, .. },
                ..
            } => Some(to),
            _ => None,
        }
    }
}

// SAFETY: it traces the constants and the names. Its prototype forgets the callees that die.
unsafe impl Trace for Bytecode<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        let words = self.constant_words();
        for memory in self.splits.memories().chain([&mut self.memory]) {
            // SAFETY: each starts with that many words of values.
            unsafe { trace_constants(memory, words, tracer) };
        }
        self.notes.trace(tracer);
    }

    fn owned_bytes(&self) -> usize {
        (1 + self.splits.count()) * size_of_val(&*self.memory) + self.notes.bytes()
    }
}
