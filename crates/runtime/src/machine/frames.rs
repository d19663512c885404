//! The layout of the stack, and walks over it.
//!
//! ```text
//! caller's registers | link, function | arguments = first registers | more registers
//!                    ^ caller's window ^ frame pointer
//! ```
//!
//! The callee's slot holds the function, and in place of its tag the instruction that is waiting
//! for it. That instruction's window leads to the caller's frame, so frames hold no addresses of
//! the stack and can be copied anywhere. A marker is a frame without registers that stands for
//! something other than bytecode; it waits in an instruction of the machine's own.

use std::cell::Cell;
use std::ops::ControlFlow;

use porcini_heap::internal::RawObject;
use porcini_heap::{Gc, Symbol, Trace, Tracer, Value};

use super::Vm;
use crate::Function;
use crate::bytecode::{Instruction, opcode};

pub(crate) type Slot = *mut Value<'static>;

/// A frame, and the instruction that it is at.
///
/// Its methods need both to be valid. Only the machine makes one, and only while they are.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub(crate) pc: *const Instruction,
    pub(crate) frame: Slot,
}

/// What a marker frame stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Marker {
    /// Rust code that has called the guest. It holds the native function, if there is one.
    Host,
    /// The runtime calling a finalizer. An error ends here, and no filter below sees it.
    Finalizer,
    /// A run of compiled frames on the native stack.
    Compiled,
    /// The bottom of the coroutine that it holds.
    Coroutine,
    /// A call from one language to another, whose return must change interpreters.
    Bridge,
}

impl Marker {
    pub const ALL: [Marker; 5] =
        [Marker::Host, Marker::Finalizer, Marker::Compiled, Marker::Coroutine, Marker::Bridge];

    pub fn instructions(self) -> [Instruction; 2] {
        [opcode::MARKER, opcode::RETURN_TO_MARKER].map(|opcode| Instruction {
            opcode: Cell::new(opcode),
            count: Cell::new(self as u16),
            flag: true,
            ..Instruction::default()
        })
    }
}

/// The callee's slot of a frame that has been entered.
#[repr(C)]
pub(crate) struct Link {
    pub caller: *const Instruction,
    pub holds: Option<RawObject>,
}

/// Copies a few values, first to last, a word at a time. A wider load would stall on the narrow
/// stores that have just made them, and a call to `memmove` costs more than the copy.
///
/// # Safety
/// Both ranges must be valid, and the destination must not start inside the source.
#[inline(always)]
pub(crate) unsafe fn copy_slots(from: Slot, to: Slot, count: usize) {
    for index in 0..count {
        // SAFETY: the caller's contract.
        unsafe {
            let (from, to) = (from.add(index).cast::<u64>(), to.add(index).cast::<u64>());
            to.write_volatile(from.read_volatile());
            to.add(1).write_volatile(from.add(1).read_volatile());
        }
    }
}

impl Cursor {
    #[inline(always)]
    pub(crate) fn instruction<'a>(self) -> &'a Instruction {
        // SAFETY: see the type.
        unsafe { &*self.pc }
    }

    /// What to run next.
    #[inline(always)]
    pub fn opcode(self) -> u16 {
        self.instruction().opcode.get()
    }

    #[inline(always)]
    pub(crate) fn skip(self, instructions: isize) -> Self {
        Self { pc: self.pc.wrapping_offset(instructions), ..self }
    }

    #[inline(always)]
    pub(crate) fn jump(self) -> Self {
        Self { pc: self.pc.wrapping_byte_offset(self.instruction().target as isize), ..self }
    }

    #[inline(always)]
    pub(crate) fn operand(self, position: usize) -> Value<'static> {
        let offset = self.instruction().operands[position] as isize;
        let base =
            std::hint::select_unpredictable(offset < 0, self.pc.cast(), self.frame.cast_const());
        // SAFETY: an operand leads to a constant or to a register in use.
        unsafe { *base.byte_offset(offset) }
    }

    /// Writes the register at an offset that came from the instruction.
    #[inline(always)]
    pub(crate) fn write(self, offset: i32, value: Value<'static>) {
        // SAFETY: the stack has room for every register of a frame.
        unsafe { *self.frame.byte_offset(offset as isize) = value };
    }

    /// Where a callee goes.
    #[inline(always)]
    pub(crate) fn window(self) -> Slot {
        self.frame.wrapping_byte_add(self.instruction().window as usize)
    }

    #[inline(always)]
    pub(crate) fn link<'a>(self) -> &'a mut Link {
        // SAFETY: see the type. Callers keep the reference for no longer than a statement.
        unsafe { &mut *self.frame.sub(1).cast() }
    }

    /// The function of a frame that is no marker.
    #[inline(always)]
    pub(crate) fn function(self) -> Gc<'static, Function<'static>> {
        // SAFETY: such a frame holds its function.
        unsafe { Gc::from_raw(self.link().holds.unwrap_unchecked()) }
    }

    /// The position of the instruction in its function.
    pub(crate) fn index(self) -> usize {
        self.function().prototype().bytecode().map_or(0, |code| code.index_of(self.instruction()))
    }

    /// The waiting frame below. This must not be the bottom one.
    #[inline(always)]
    pub(crate) fn caller(self) -> Self {
        let waiting = Self { pc: self.link().caller, frame: self.frame.wrapping_sub(1) };
        Self {
            frame: waiting.frame.wrapping_byte_sub(waiting.instruction().window as usize),
            ..waiting
        }
    }

    /// Makes a frame at the window.
    #[inline(always)]
    pub(crate) fn push(self, holds: Option<RawObject>, pc: *const Instruction) -> Self {
        let pushed = Self { pc, frame: self.window().wrapping_add(1) };
        *pushed.link() = Link { caller: self.pc, holds };
        pushed
    }

    #[inline]
    pub(crate) fn marker(self) -> Option<Marker> {
        (self.opcode() == opcode::MARKER)
            .then(|| Marker::ALL[usize::from(self.instruction().count.get())])
    }

    /// Traces this frame and those below it, as far as the one whose link is at `bottom`.
    pub(crate) fn trace_down_to(mut self, bottom: Slot, tracer: &mut Tracer) {
        loop {
            // SAFETY: the registers below the window hold values.
            unsafe { std::slice::from_raw_parts_mut(self.frame, self.instruction().window()) }
                .trace(tracer);
            self.link().holds.trace(tracer);
            if self.frame.wrapping_sub(1) == bottom {
                return;
            }
            self = self.caller();
        }
    }
}

/// A call in progress, in any tier.
#[derive(Clone, Copy)]
pub struct Frame<'gc> {
    /// The function that is running.
    pub function: Gc<'gc, Function<'gc>>,
    #[doc(hidden)]
    pub index: usize,
}

/// What the source calls a value, from [`Tree::named`](crate::Tree::named).
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the fields are the arguments of `named`")]
pub struct Name<'gc> {
    pub kind: &'static str,
    pub name: Symbol<'gc>,
}

impl<'gc> Frame<'gc> {
    /// The line that it has reached, unless the function is native.
    pub fn line(&self) -> Option<u32> {
        self.function.prototype().bytecode().map(|code| code.line(self.index))
    }

    /// The name of an operand of the instruction that it has reached. A call's first is the callee.
    pub fn operand_name(&self, position: usize) -> Option<Name<'gc>> {
        let found =
            self.function.prototype().as_ref().bytecode()?.operand_name(self.index, position)?;
        Some(Name { kind: found.kind, name: found.name })
    }
}

/// What a walk over the stack meets.
pub(crate) enum Entry<'a> {
    /// A frame, with a way to read its registers.
    Frame(Frame<'static>, &'a dyn Fn(usize) -> Value<'static>),
    Marker(Marker),
}

impl Vm {
    pub(crate) fn push_marker(
        &self,
        caller: Cursor,
        marker: Marker,
        holds: Option<RawObject>,
    ) -> Cursor {
        caller.push(holds, self.markers[marker as usize].as_ptr())
    }

    /// Makes the frame that all others stand on.
    pub(crate) fn bottom_frame(&self) -> Cursor {
        let host = self.markers[Marker::Host as usize].as_ptr();
        self.push_marker(Cursor { pc: host, frame: self.stack_base() }, Marker::Host, None)
    }

    /// Visits the whole stack from its top frame down, inlined frames too, until told to stop.
    pub(crate) fn walk(
        &self,
        top: Cursor,
        visit: &mut dyn FnMut(Entry<'_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.walk_down_to(top, self.stack_base(), visit)
    }

    /// As `walk`, as far as the frame whose link is at `bottom`.
    fn walk_down_to(
        &self,
        mut cursor: Cursor,
        bottom: Slot,
        visit: &mut dyn FnMut(Entry<'_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut native_depth = 0;
        loop {
            // SAFETY: callers ask only for registers in use.
            let register = |index| unsafe { *cursor.frame.add(index) };
            match cursor.marker() {
                None => visit(Entry::Frame(
                    Frame { function: cursor.function(), index: cursor.index() },
                    &register,
                ))?,
                Some(Marker::Compiled) => {
                    self.compiler().walk_segment(&mut native_depth, &mut |frame, register| {
                        visit(Entry::Frame(frame, register))
                    })?;
                }
                Some(marker) => {
                    if marker == Marker::Host && cursor.link().holds.is_some() {
                        visit(Entry::Frame(
                            Frame { function: cursor.function(), index: 0 },
                            &register,
                        ))?;
                    }
                    visit(Entry::Marker(marker))?;
                }
            }
            if cursor.frame.wrapping_sub(1) == bottom {
                return ControlFlow::Continue(());
            }
            cursor = cursor.caller();
        }
    }

    /// The top frames of the running coroutine or of the main thread, innermost first.
    pub(crate) fn frames(&self, top: Cursor, limit: usize) -> Vec<Frame<'static>> {
        self.frames_down_to(top, self.stack_base(), limit)
    }

    /// As `frames`, as far as the frame whose link is at `bottom`.
    pub(crate) fn frames_down_to(
        &self,
        top: Cursor,
        bottom: Slot,
        limit: usize,
    ) -> Vec<Frame<'static>> {
        let mut frames = Vec::new();
        let _ = self.walk_down_to(top, bottom, &mut |entry| {
            match entry {
                Entry::Frame(..) if frames.len() == limit => return ControlFlow::Break(()),
                Entry::Marker(Marker::Coroutine) => return ControlFlow::Break(()),
                Entry::Frame(frame, _) => frames.push(frame),
                Entry::Marker(_) => {}
            }
            ControlFlow::Continue(())
        });
        frames
    }
}
