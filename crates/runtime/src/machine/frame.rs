//! What can be told about a call in progress from its function and its instruction.

use porcini_heap::{Gc, Symbol};

use crate::bytecode::{Bytecode, Decoded, HandlerKind};
use crate::{Function, OperationInfo};

/// A call in progress, in any tier.
#[derive(Clone, Copy)]
pub struct Frame<'gc> {
    /// The function that is running.
    pub function: Gc<'gc, Function<'gc>>,
    /// What began it.
    pub entered: Entered,
    /// Whether it is running as machine code.
    pub is_compiled: bool,
    #[doc(hidden)]
    pub index: usize,
}

/// What began a [`Frame`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entered {
    /// The instruction that the frame below is at.
    Call,
    /// A tail call, from a frame that is gone.
    TailCall,
    /// Rust code.
    Host,
    /// A [`Tool`](crate::Tool), as it heard an event.
    Tool,
    /// The collector: it is the context's finalizer.
    Finalizer,
}

/// What the source calls a value, from [`Tree::named`](crate::Tree::named).
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the fields are the arguments of `named`")]
pub struct Name<'gc> {
    pub kind: &'static str,
    pub name: Symbol<'gc>,
}

impl<'gc> Frame<'gc> {
    pub(crate) fn new(function: Gc<'gc, Function<'gc>>, index: usize) -> Self {
        Self { function, entered: Entered::Call, is_compiled: false, index }
    }

    /// Moves it into or out of the machine's own storage.
    pub(crate) fn rebrand<'to>(self) -> Frame<'to> {
        let Self { function, entered, is_compiled, index } = self;
        // SAFETY: callers use it only between a context's stack and a brand of the same context.
        Frame { function: unsafe { Gc::from_raw(function.raw()) }, entered, is_compiled, index }
    }

    fn code(&self) -> Option<&'gc Bytecode<'gc>> {
        self.function.prototype().as_ref().bytecode()
    }

    /// The line that it has reached, unless the function is native.
    pub fn line(&self) -> Option<u32> {
        self.code().map(|code| code.line(self.index))
    }

    /// The name of an operand of the instruction that it has reached. A call's first is the callee.
    pub fn operand_name(&self, position: usize) -> Option<Name<'gc>> {
        let found = self.code()?.notes.operand_name(self.index, position)?;
        Some(Name { kind: found.kind, name: found.name })
    }

    /// The operation that it has reached, unless that is some other instruction, such as a call.
    pub fn operation(&self) -> Option<&'static OperationInfo> {
        let Decoded::Operation { info, .. } = self.code()?.decode(self.index) else { return None };
        Some(info)
    }

    /// Whether it is in the body of a [`Tree::try_catch`](crate::Tree::try_catch).
    pub fn catches_errors(&self) -> bool {
        let catches = |code: &Bytecode| {
            code.handlers_at(self.index).any(|it| it.kind != HandlerKind::Finally)
        };
        self.code().is_some_and(catches)
    }

    /// Whether an error is ending it, and it is only running finalizers.
    pub fn is_unwinding(&self) -> bool {
        self.code().is_some_and(|code| code.notes.origins[self.index].is_unwinding)
    }
}
