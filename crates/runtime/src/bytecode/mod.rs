//! Register bytecode.
//!
//! Every instruction has the same size, and holds its own specialization state. Registers are
//! allocated like a stack, so one number, the window, says which are live: those below it. A call
//! puts its callee at the window and its arguments above, where they become the new frame.

mod code;
mod disassemble;
mod notes;
mod probes;
mod splits;

use std::cell::Cell;

use porcini_heap::{Final, Value};
use porcini_macros::Staged;

pub use code::{Bytecode, Decoded, Effect, Handler, HandlerKind};
pub(crate) use notes::{LocalName, Notes, OperandName, Origin, Tagged};
pub use probes::Inline;
pub(crate) use probes::{Installed, Timing};
pub use splits::Profile;

/// The opcodes of the instructions that transfer control, which every language shares.
pub mod opcode {
    /// Leaves the dispatch loop.
    pub const LEAVE: u16 = 0;
    /// Copies the first operand to the target.
    pub const MOVE: u16 = 1;
    /// Jumps forward.
    pub const JUMP: u16 = 2;
    /// Jumps back, through a safepoint.
    pub const LOOP: u16 = 3;
    /// Returns the first operand, which is one value.
    pub const RETURN: u16 = 4;
    /// Returns the first operand, which is a list of values.
    pub const RETURN_ALL: u16 = 5;
    /// Goes on unwinding with the first operand, after a finalizer.
    pub const RETHROW: u16 = 6;
    /// Follows the pseudo-call of a marker frame, and hands its result to the driver.
    pub const RETURN_TO_MARKER: u16 = 7;
    /// Calls. Adding 1 to 3 makes it first copy that many operands to the end of the window.
    pub const CALL: u16 = 8;
    /// As `CALL`, in place of the current frame. A `RETURN_ALL` follows, for callees that keep it.
    pub const TAIL_CALL: u16 = 12;
    /// Calls with a list of values as the last argument.
    pub const SPREAD_CALL: u16 = 16;
    /// Both of the above.
    pub const SPREAD_TAIL_CALL: u16 = 17;
    /// The call that a marker frame seems to be waiting in. It never runs.
    pub const MARKER: u16 = 18;
    /// Stands in for the opcode of an instruction that has probes.
    pub const PROBE: u16 = 19;
}

/// The opcode of a set's first operation.
pub const FIRST_OPERATION: u16 = 24;
/// An operation has a general handler, then one for each of its first specializations.
pub const HANDLERS_PER_OPERATION: u16 = 8;

pub(crate) const SLOT_BYTES: usize = size_of::<Value>();

/// One instruction, and what it has seen.
#[derive(Default, Staged)]
#[repr(C)]
pub struct Instruction {
    pub(crate) opcode: Cell<u16>,
    /// A bit for each specialization that is in use. For a call, how often it has run.
    pub(crate) active: Final<u16>,
    /// A bit for each specialization that will never be used again. For a call, whether it has met a
    /// callee that is not a function, and above that its callee's split. The highest bit says whether
    /// an error has passed here.
    pub(crate) banned: Final<u16>,
    /// The number of arguments or of variadic operands. On a back edge, the iterations that are
    /// left before the loop counts as hot.
    pub(crate) count: Cell<u16>,
    /// The register for the result, in bytes from the frame; or a jump, in bytes from here.
    pub(crate) target: i32,
    /// In bytes from the frame.
    pub(crate) window: u32,
    /// Each is a register, in bytes from the frame, or if negative a constant, in bytes from here.
    pub(crate) operands: [i32; 3],
    /// For a branch, the outcome that jumps. For a call, whether it keeps all the results.
    pub(crate) flag: bool,
    /// How often an operation has tried to specialize, or a call has met a new callee.
    pub(crate) attempts: Cell<u8>,
    /// Whether a branch has been false, and true. For a call, whether a spread list, and the
    /// results, have ever been other than one value.
    pub(crate) seen: [Cell<bool>; 2],
    /// An operation's caches and profiles, or the prototype that a call last reached.
    pub(crate) site: Final<usize>,
}

/// Where an instruction gets a value.
#[derive(Clone, Copy, Debug)]
pub enum Operand<'gc> {
    /// From a register of the frame.
    Register(usize),
    /// From the function's constants.
    Constant(Value<'gc>),
}

impl Instruction {
    pub(crate) const HAS_NEEDED_HANDLER: u16 = 1;
    pub(crate) const HAS_THROWN: u16 = 1 << 15;
    /// Added to the prototype in the site of a call that has a split of it.
    pub(crate) const IS_SPLIT: usize = 1;

    pub(crate) fn note(&self, flag: u16) {
        self.banned.set(self.banned.get() | flag);
    }

    /// Whether an error has come from it.
    pub fn has_thrown(&self) -> bool {
        self.banned.get() & Self::HAS_THROWN != 0
    }

    /// The split of the prototype that a call last reached.
    #[inline]
    pub(crate) fn callee_split(&self) -> usize {
        let number = (self.banned.get() & !Self::HAS_THROWN) >> 1;
        if self.site.get() & Self::IS_SPLIT == 0 { 0 } else { number.into() }
    }

    pub(crate) fn set_callee_split(&self, split: usize) {
        let flags = self.banned.get() & (Self::HAS_THROWN | Self::HAS_NEEDED_HANDLER);
        self.banned.set(flags | (split as u16) << 1);
        self.site.set(self.site.get() | Self::IS_SPLIT);
    }
    /// The number of live registers while it waits for a call.
    pub fn window(&self) -> usize {
        self.window as usize / SLOT_BYTES
    }

    /// Whether the branch has had this outcome.
    pub fn has_been(&self, outcome: bool) -> bool {
        self.seen[usize::from(outcome)].get()
    }

    /// Whether a call that wants one value has been given another number of them.
    pub fn has_adjusted_results(&self) -> bool {
        self.seen[1].get()
    }

    /// How often a call has run, up to [`u16::MAX`].
    pub fn executions(&self) -> u16 {
        self.active.get()
    }

    /// Whether a call has met a callee that is not a function.
    pub fn has_needed_handler(&self) -> bool {
        self.banned.get() & Self::HAS_NEEDED_HANDLER != 0
    }

    /// Whether a call has spread a list of other than one value.
    pub fn has_spread_many(&self) -> bool {
        self.seen[0].get()
    }

    /// Whether an operation has ever run.
    pub fn is_specialized(&self) -> bool {
        self.active.get() != 0
    }
}
