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
use porcini_heap::{Gc, Trace, Tracer, Value};

use super::Vm;
pub(crate) use super::frame::{Entered, Frame};
use super::inspect::Span;
use crate::Function;
use crate::bytecode::{Instruction, opcode};

pub(crate) type Slot = *mut Value<'static>;

/// A frame, and the instruction that it is at.
///
/// Its methods need both to be valid. Only the machine makes one, and only while they are.
#[derive(Clone, Copy, PartialEq)]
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
    /// Other code that is no part of the program. Its errors are treated alike.
    Apart,
    /// A tool that is hearing an event. For errors it is like any Rust code.
    Tool,
    /// A run of compiled frames on the native stack. It holds those that have been thawed.
    Compiled,
    /// The bottom of the coroutine that it holds.
    Coroutine,
    /// A call from one language to another, whose return must change interpreters.
    Bridge,
}

impl Marker {
    pub const ALL: [Marker; 7] = [
        Marker::Host,
        Marker::Finalizer,
        Marker::Apart,
        Marker::Tool,
        Marker::Compiled,
        Marker::Coroutine,
        Marker::Bridge,
    ];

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
    /// Its lowest bit is set if a tail call made the frame.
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

/// Reads a value a word at a time, for the reason that [`copy_slots`] does.
///
/// # Safety
/// The slot must hold a value.
#[inline(always)]
pub(crate) unsafe fn read_slot(slot: *const Value<'static>) -> Value<'static> {
    // SAFETY: the caller's contract.
    unsafe { Value::from_words([0, 1].map(|word| slot.cast::<u64>().add(word).read_volatile())) }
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
        let waiting = Self {
            pc: self.link().caller.map_addr(|it| it & !1),
            frame: self.frame.wrapping_sub(1),
        };
        Self {
            frame: waiting.frame.wrapping_byte_sub(waiting.instruction().window as usize),
            ..waiting
        }
    }

    /// Notes whether a tail call has made this frame.
    #[inline(always)]
    pub(crate) fn entered_by(self, tail_call: bool) -> Self {
        self.link().caller = self.link().caller.map_addr(|it| it | usize::from(tail_call));
        self
    }

    pub(crate) fn is_tail_called(self) -> bool {
        self.link().caller.addr() & 1 != 0
    }

    /// A frame that is no marker, as it is shown.
    pub(crate) fn describe(self) -> Frame<'static> {
        let entered = if self.is_tail_called() { Entered::TailCall } else { Entered::Call };
        Frame { entered, ..Frame::new(self.function(), self.index()) }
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

/// What a walk over the stack meets.
pub(crate) enum Entry<'a> {
    /// A frame, with a way to read its registers.
    Frame(Frame<'static>, &'a dyn Fn(usize) -> Value<'static>),
    Marker(Marker),
}

impl Vm {
    #[inline]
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
        self.walk_span(self.span(top), visit)
    }

    /// As `walk`, as far as the bottom of a span.
    pub(super) fn walk_span(
        &self,
        Span { top: mut cursor, bottom, skipped: mut native_depth, .. }: Span,
        visit: &mut dyn FnMut(Entry<'_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        loop {
            // SAFETY: callers ask only for registers in use.
            let register = |index| unsafe { *cursor.frame.add(index) };
            match cursor.marker() {
                None => visit(Entry::Frame(cursor.describe(), &register))?,
                Some(Marker::Compiled) => {
                    self.compiler().walk_segment(&mut native_depth, &mut |frame, register| {
                        visit(Entry::Frame(frame, register))
                    })?;
                }
                Some(marker) => {
                    visit(Entry::Marker(marker))?;
                    if marker == Marker::Host && cursor.link().holds.is_some() {
                        visit(Entry::Frame(Frame::new(cursor.function(), 0), &register))?;
                    }
                }
            }
            if cursor.frame.wrapping_sub(1) == bottom {
                return ControlFlow::Continue(());
            }
            cursor = cursor.caller();
        }
    }
}
