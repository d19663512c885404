//! The bytecode of one function, and a decoded view of it for everything but the interpreter.

use porcini_heap::{Gc, Trace, Tracer, Value};
use smallvec::SmallVec;

use super::probes::Probes;
use super::{FIRST_OPERATION, Instruction, Notes, Operand, SLOT_BYTES, opcode};
use crate::operation::Kind;
use crate::{InstructionSet, OperationInfo, Prototype};

/// Constants and instructions share one allocation, so an instruction finds a constant by offset.
pub struct Bytecode<'gc> {
    set: &'static InstructionSet,
    memory: Vec<u64>,
    constant_count: usize,
    handlers: Vec<Handler>,
    pub(crate) notes: Notes<'gc>,
    pub(super) probes: Probes,
}

/// Code that an error leads to.
#[derive(Clone, Copy)]
pub struct Handler {
    pub(crate) kind: HandlerKind,
    pub(crate) start: usize,
    /// Where the error goes. The registers below it stay live.
    pub(crate) register: usize,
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
        }
    }

    /// Every instruction.
    #[inline]
    pub fn instructions(&self) -> &[Instruction] {
        // SAFETY: `new` put them there. The buffer is only reached through raw pointers.
        unsafe {
            std::slice::from_raw_parts(
                self.memory.as_ptr().add(2 * self.constant_count).cast(),
                self.notes.origins.len(),
            )
        }
    }

    pub(crate) fn index_of(&self, instruction: &Instruction) -> usize {
        (std::ptr::from_ref(instruction) as usize - self.instructions().as_ptr() as usize)
            / INSTRUCTION_BYTES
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
    pub(crate) fn handlers_at(&self, index: usize) -> impl Iterator<Item = Handler> {
        let handler = |number: u16| self.handlers.get(usize::from(number)).copied();
        std::iter::successors(handler(self.notes.origins[index].handler), move |inner| {
            handler(inner.outer?)
        })
    }

    /// The one prototype that a call has reached. `Err(true)` if it has reached several or
    /// something else, `Err(false)` if it has never run.
    pub fn sole_callee(&self, index: usize) -> Result<Gc<'gc, Prototype<'gc>>, bool> {
        let call = &self.instructions()[index];
        self.last_callee(index).filter(|_| call.attempts.get() == 1).ok_or(call.attempts.get() != 0)
    }

    fn last_callee(&self, index: usize) -> Option<Gc<'gc, Prototype<'gc>>> {
        let address = self.instructions()[index].site.get();
        let is_call = (opcode::CALL..=opcode::SPREAD_TAIL_CALL).contains(&self.opcode(index));
        // SAFETY: a call's site is a prototype, which never moves and is forgotten when it dies.
        (is_call && address != 0)
            .then(|| unsafe { Gc::from_raw(porcini_heap::internal::RawObject::at(address)) })
    }

    pub(crate) fn forget_dead_callees(&self, tracer: &mut Tracer) {
        for (index, call) in self.instructions().iter().enumerate() {
            if tracer.any_dead(&mut self.last_callee(index)) {
                call.site.set(0);
            }
        }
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
    pub(crate) fn operands(&self) -> SmallVec<[Operand<'gc>; 6]> {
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
        // SAFETY: the memory starts with that many values.
        unsafe {
            std::slice::from_raw_parts_mut(
                self.memory.as_mut_ptr().cast::<Value>(),
                self.constant_count,
            )
        }
        .trace(tracer);
        self.notes.trace(tracer);
    }

    fn owned_bytes(&self) -> usize {
        size_of_val(&*self.memory) + self.notes.bytes()
    }
}
