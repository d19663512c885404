//! Splits: copies of a function's instructions, each with the profile of one call site.
//!
//! Only what the instructions have seen differs, so a frame may move from one copy to another at any
//! instruction. Split zero is the original.

use std::cell::{Cell, RefCell};

use porcini_heap::{Gc, Trace, Tracer, Value};

use super::{Bytecode, Decoded, FIRST_OPERATION, HANDLERS_PER_OPERATION, Instruction, opcode};
use crate::Prototype;
use crate::operation::site::FALLBACK;

const MAX_SPLITS: usize = 32;
/// A longer function would not be inlined, and only inlined code gains from a split.
const MAX_INSTRUCTIONS: usize = 64;
/// An operation that has had to specialize this often counts as polymorphic.
const POLYMORPHIC_ATTEMPTS: u8 = 4;

#[derive(Default)]
pub(super) struct Splits(RefCell<Vec<Split>>);

struct Split {
    /// Laid out as the original's.
    memory: Vec<u64>,
    entries: Cell<u16>,
}

/// The instructions of one split.
#[derive(Clone, Copy)]
pub struct Profile<'a, 'gc> {
    /// What all splits share.
    pub code: &'a Bytecode<'gc>,
    /// Its number.
    pub split: usize,
    /// With what they have seen.
    pub instructions: &'a [Instruction],
}

impl<'gc> Bytecode<'gc> {
    /// One of its splits.
    #[inline]
    pub fn profile(&self, split: usize) -> Profile<'_, 'gc> {
        let Some(index) = split.checked_sub(1) else {
            return Profile { code: self, split, instructions: self.instructions() };
        };
        let first =
            self.splits.0.borrow()[index].memory.as_ptr().wrapping_add(self.constant_words());
        // SAFETY: the instructions follow the constants, and the buffer lasts as long as this does.
        let instructions =
            unsafe { std::slice::from_raw_parts(first.cast(), self.instructions().len()) };
        Profile { code: self, split, instructions }
    }

    /// Every split, the original first.
    pub fn profiles(&self) -> impl Iterator<Item = Profile<'_, 'gc>> {
        (0..=self.splits.0.borrow().len()).map(|split| self.profile(split))
    }

    /// The split that has an instruction, and its index there.
    pub fn locate(&self, instruction: *const Instruction) -> Option<(usize, usize)> {
        self.profiles().find_map(|profile| {
            let offset = instruction.addr().wrapping_sub(profile.instructions.as_ptr().addr());
            (offset < size_of_val(profile.instructions))
                .then(|| (profile.split, offset / size_of::<Instruction>()))
        })
    }

    /// Counts a call of a split other than the original, and gives its first instruction.
    #[inline]
    pub(crate) fn enter_split(&self, split: usize) -> *const Instruction {
        self.splits.0.borrow()[split - 1].entries.update(|entries| entries.saturating_add(1));
        self.profile(split).instructions.as_ptr()
    }

    /// Whether a caller would gain from a profile of its own.
    pub(crate) fn is_worth_splitting(&self) -> bool {
        let is_polymorphic = |(index, it): (usize, &Instruction)| match self.decode(index) {
            Decoded::Call { .. } => it.attempts.get() > 1,
            Decoded::Operation { .. } => {
                it.attempts.get() >= POLYMORPHIC_ATTEMPTS && it.active.get() != 1 << FALLBACK
            }
            _ => false,
        };
        self.instructions().len() <= MAX_INSTRUCTIONS
            && self.splits.0.borrow().len() < MAX_SPLITS
            && self.instructions().iter().enumerate().any(is_polymorphic)
    }

    /// Makes a split that has seen nothing, and gives its number. Its loops get this much patience.
    pub(crate) fn split(&self, iterations: u16) -> usize {
        let split = Split { memory: self.memory.clone(), entries: Cell::new(0) };
        self.splits.0.borrow_mut().push(split);
        let profile = self.profile(self.splits.0.borrow().len());
        for (index, instruction) in profile.instructions.iter().enumerate() {
            instruction.forget();
            if self.decode(index).jump_target().is_some_and(|target| target <= index) {
                instruction.count.set(iterations);
            }
        }
        profile.split
    }
}

impl Instruction {
    fn forget(&self) {
        if self.opcode.get() >= FIRST_OPERATION {
            self.opcode.update(|quickened| quickened - quickened % HANDLERS_PER_OPERATION);
        }
        self.active.set(0);
        self.banned.set(0);
        self.attempts.set(0);
        self.seen.iter().for_each(|seen| seen.set(false));
        self.site.set(0);
    }
}

impl<'gc> Profile<'_, 'gc> {
    /// How often the interpreter has entered it, up to [`u16::MAX`]. It must be of this prototype.
    pub fn entries(self, prototype: &Prototype<'gc>) -> u16 {
        let of_split = |index: usize| self.code.splits.0.borrow()[index].entries.get();
        self.split.checked_sub(1).map_or(prototype.entries.get(), of_split)
    }

    /// The one prototype that a call has reached. `Err(true)` if it has reached several or
    /// something else, `Err(false)` if it has never run.
    pub fn sole_callee(self, index: usize) -> Result<Gc<'gc, Prototype<'gc>>, bool> {
        let attempts = self.instructions[index].attempts.get();
        self.last_callee(index).filter(|_| attempts == 1).ok_or(attempts != 0)
    }

    /// The split in which an instruction runs a callee.
    pub fn split_of_callee(self, index: usize, callee: Gc<'gc, Prototype<'gc>>) -> usize {
        if self.last_callee(index) == Some(callee) {
            self.instructions[index].callee_split()
        } else {
            0
        }
    }

    fn last_callee(self, index: usize) -> Option<Gc<'gc, Prototype<'gc>>> {
        let address = self.instructions[index].site.get() & !Instruction::IS_SPLIT;
        let is_call = (opcode::CALL..=opcode::SPREAD_TAIL_CALL).contains(&self.code.opcode(index));
        // SAFETY: a call's site is a prototype, which never moves and is forgotten when it dies.
        (is_call && address != 0)
            .then(|| unsafe { Gc::from_raw(porcini_heap::internal::RawObject::at(address)) })
    }

    pub(crate) fn forget_dead_callees(self, tracer: &mut Tracer) {
        for (index, call) in self.instructions.iter().enumerate() {
            if tracer.any_dead(&mut self.last_callee(index)) {
                call.site.set(0);
            }
        }
    }
}

/// Traces the constants at the start of some instructions' memory.
///
/// # Safety
/// That many words of values must be there.
pub(super) unsafe fn trace_constants(memory: &mut Vec<u64>, words: usize, tracer: &mut Tracer) {
    // SAFETY: the caller's contract.
    unsafe { std::slice::from_raw_parts_mut(memory.as_mut_ptr().cast::<Value>(), words / 2) }
        .trace(tracer);
}

impl Splits {
    pub fn memories(&mut self) -> impl Iterator<Item = &mut Vec<u64>> {
        self.0.get_mut().iter_mut().map(|split| &mut split.memory)
    }

    pub fn count(&self) -> usize {
        self.0.borrow().len()
    }
}
