//! Collects the instructions of one function, with its constants, jumps and side tables.

use std::cell::Cell;

use porcini_heap::{Symbol, Value};
use rustc_hash::FxHashMap;

use crate::InstructionSet;
use crate::bytecode::{
    Bytecode, Handler, Instruction, LocalName, Notes, Operand, OperandName, Origin, SLOT_BYTES,
};

#[derive(Default)]
pub(super) struct Emitter<'gc> {
    instructions: Vec<Instruction>,
    constants: Vec<Value<'gc>>,
    constant_indices: FxHashMap<[u64; 2], usize>,
    pub notes: Notes<'gc>,
    /// The named variables that are in scope, by their index in the notes.
    in_scope: Vec<usize>,
    pub is_unwinding: bool,
    pub handlers: Vec<Handler>,
    /// The handler that covers what is emitted now.
    pub handler: Option<u16>,
    pub line: u32,
    /// The number of registers in use. Each holds a value.
    pub live: usize,
    pub most_live: usize,
}

/// A jump that waits for its destination.
#[must_use]
pub(super) struct Jump(usize);

impl<'gc> Emitter<'gc> {
    pub fn position(&self) -> usize {
        self.instructions.len()
    }

    /// Takes the next register, which has just been written.
    pub fn claim(&mut self) -> usize {
        self.live += 1;
        self.most_live = self.most_live.max(self.live);
        self.live - 1
    }

    fn encode(&mut self, operand: Operand<'gc>) -> i32 {
        match operand {
            Operand::Register(register) => (register * SLOT_BYTES) as i32,
            Operand::Constant(value) => {
                let add = || {
                    self.constants.push(value);
                    self.constants.len() - 1
                };
                !(*self.constant_indices.entry(value.to_words()).or_insert_with(add) as i32)
            }
        }
    }

    /// Adds an instruction whose window is the registers in use.
    pub fn emit(
        &mut self,
        opcode: u16,
        result: usize,
        operands: &[Operand<'gc>],
    ) -> &mut Instruction {
        let mut instruction = Instruction {
            opcode: Cell::new(opcode),
            target: (result * SLOT_BYTES) as i32,
            window: (self.live * SLOT_BYTES) as u32,
            ..Instruction::default()
        };
        for (position, &operand) in operands.iter().enumerate() {
            instruction.operands[position] = self.encode(operand);
        }
        self.notes.origins.push(Origin {
            line: self.line,
            handler: self.handler.unwrap_or(Origin::NO_HANDLER),
            is_synthetic: false,
            is_unwinding: self.is_unwinding,
            is_carrying: false,
        });
        self.instructions.push_mut(instruction)
    }

    /// Names an operand of the instruction that is emitted next.
    pub fn name_operand(&mut self, position: usize, (kind, name): (&'static str, Symbol<'gc>)) {
        self.notes.operands.push(OperandName {
            instruction: self.position() as u32,
            position: position as u8,
            kind,
            name,
        });
    }

    /// Says that the instructions from a position on stand for nothing in the source.
    pub fn synthetic_since(&mut self, position: usize) {
        self.notes.origins[position..].iter_mut().for_each(|origin| origin.is_synthetic = true);
    }

    /// Gives a register a name, from the next instruction to the end of the scope.
    pub fn name_register(&mut self, register: usize, name: Symbol<'gc>) {
        self.in_scope.push(self.notes.locals.len());
        let (register, start) = (register as u32, self.position() as u32);
        self.notes.locals.push(LocalName { name, register, start, end: u32::MAX });
    }

    /// What to pass to `end_scope`.
    pub fn begin_scope(&self) -> usize {
        self.in_scope.len()
    }

    pub fn end_scope(&mut self, outer: usize) {
        for local in self.in_scope.drain(outer..) {
            self.notes.locals[local].end = self.instructions.len() as u32;
        }
    }

    /// Treats the last instruction as a jump. `flag` is the outcome that takes it.
    pub fn last_jumps(&mut self, flag: bool) -> Jump {
        let last = self.position() - 1;
        self.instructions[last].flag = flag;
        Jump(last)
    }

    pub fn aim(&mut self, jump: Jump, destination: usize) {
        let distance = destination.wrapping_sub(jump.0).wrapping_mul(size_of::<Instruction>());
        self.instructions[jump.0].target = distance as i32;
    }

    /// Makes jumps lead to what is emitted next.
    pub fn land(&mut self, jumps: impl IntoIterator<Item = Jump>) {
        jumps.into_iter().for_each(|jump| self.aim(jump, self.position()));
    }

    /// Makes the last instruction a loop's back edge, with this many registers live on it.
    pub fn last_loops(&mut self, top: usize, live: usize, iterations_until_hot: u16) {
        let jump = self.last_jumps(true);
        let last = &mut self.instructions[jump.0];
        last.window = (live * SLOT_BYTES) as u32;
        last.count.set(iterations_until_hot);
        self.aim(jump, top);
    }

    /// Whether every offset in the code fits its field.
    pub fn fits(&self) -> bool {
        i32::try_from(size_of_val(&*self.instructions) + size_of_val(&*self.constants)).is_ok()
    }

    pub fn finish(self, set: &'static InstructionSet) -> Bytecode<'gc> {
        Bytecode::new(set, &self.constants, self.instructions, self.handlers, self.notes)
    }
}
