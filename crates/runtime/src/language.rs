//! What the runtime needs to know about a language.

use std::sync::OnceLock;

use porcini_heap::{Cx, Value};
use rustc_hash::FxHashMap;

use crate::bytecode::{FIRST_OPERATION, HANDLERS_PER_OPERATION};
use crate::machine::Vm;
use crate::machine::frames::Cursor;
use crate::{Fault, Frame, OperationInfo, Result};

/// A guest language. Each is a `static`.
pub struct Language {
    /// Its name, for traces.
    pub name: &'static str,
    /// Its operations, from [`instruction_set!`](porcini_macros::instruction_set).
    pub instructions: &'static InstructionSet,
    /// The predicate that tests a value used as a condition.
    pub truth: fn() -> &'static OperationInfo,
    /// Finds what to call in place of a value that is not a function. That gets the value as an
    /// extra first argument.
    pub call_handler: for<'gc> fn(Cx<'gc>, Value<'gc>) -> Result<Value<'gc>>,
    /// Makes the value that a fault throws, given the top frames of the stack.
    pub describe_fault: for<'gc> fn(Cx<'gc>, &Fault, &[Frame<'gc>]) -> Value<'gc>,
    /// The most frames that `describe_fault` gets.
    pub frames_for_fault: usize,
}

/// A list of operations, with the interpreter that was generated for it.
pub struct InstructionSet {
    operations: &'static [fn() -> &'static OperationInfo],
    /// By the address of the operation's description. Filled on first use.
    opcodes: OnceLock<FxHashMap<usize, u16>>,
    pub(crate) interpret: unsafe fn(&Vm, Cursor),
}

impl InstructionSet {
    /// # Safety
    /// The interpreter must dispatch on these operations, in this order.
    #[doc(hidden)]
    pub const unsafe fn new(
        operations: &'static [fn() -> &'static OperationInfo],
        interpret: unsafe fn(&Vm, Cursor),
    ) -> Self {
        Self { operations, opcodes: OnceLock::new(), interpret }
    }

    /// Every operation, the built-in ones first.
    pub fn operations(&self) -> impl Iterator<Item = &'static OperationInfo> {
        self.operations.iter().map(|info| info())
    }

    /// The opcode that an operation has before it is quickened.
    pub(crate) fn opcode(&self, info: &'static OperationInfo) -> Option<u16> {
        let key = |info| std::ptr::from_ref::<OperationInfo>(info) as usize;
        let bases = (FIRST_OPERATION..).step_by(HANDLERS_PER_OPERATION.into());
        let all = self.opcodes.get_or_init(|| self.operations().map(key).zip(bases).collect());
        all.get(&key(info)).copied()
    }

    pub(crate) fn operation(&self, opcode: u16) -> &'static OperationInfo {
        self.operations[usize::from((opcode - FIRST_OPERATION) / HANDLERS_PER_OPERATION)]()
    }
}
