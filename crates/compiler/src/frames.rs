//! How to rebuild interpreter frames from what compiled code has stored.

use std::sync::Arc;

use porcini_graph::{ExitReason, Moment};
use porcini_heap::internal::RawObject;
use porcini_heap::{Gc, Trace, Tracer, Value};
use porcini_runtime::internal::RestoredFrame;
use porcini_runtime::{Entered, Frame};

/// Added to the index of a state whose instruction's probes have fired.
pub const PROBED: u32 = 1 << 31;

/// One word of a value.
#[derive(Clone, Copy)]
pub enum Word {
    Constant(u64),
    /// In the area that the code has stored to, at this index.
    Stored(u32),
}

/// An interpreter frame at one point of the code.
pub struct FrameLayout {
    /// The instruction that it is at.
    pub index: u32,
    pub function: Word,
    /// The tag and the payload of each, and last of whether a tail call made the frame.
    pub registers: Box<[[Word; 2]]>,
    /// The frame that it was inlined into.
    pub caller: Option<Arc<FrameLayout>>,
}

impl FrameLayout {
    /// It and its callers, innermost first.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |frame| frame.caller.as_deref())
    }
}

/// A call at which a compiled frame can wait. Its area is part of the frame.
pub struct CallSite {
    pub frame: Arc<FrameLayout>,
    /// The tag and the index of each word that may be a reference.
    pub references: Box<[(Word, u32)]>,
}

/// A way out to the interpreter. Its area is the transfer area.
pub struct Exit {
    pub reason: ExitReason,
    pub moment: Moment,
    pub frame: Arc<FrameLayout>,
    pub result: Option<[Word; 2]>,
}

/// The words that one call site or exit has stored.
#[derive(Clone, Copy)]
pub struct Area(*mut u64);

impl Area {
    /// # Safety
    /// It must be used only with the layouts of the site or exit that has filled it.
    pub unsafe fn at(address: usize) -> Self {
        Self(address as *mut u64)
    }

    fn word(self, word: Word) -> u64 {
        match word {
            Word::Constant(bits) => bits,
            // SAFETY: see `at`.
            Word::Stored(index) => unsafe { *self.0.add(index as usize) },
        }
    }

    pub fn value(self, words: [Word; 2]) -> Value<'static> {
        // SAFETY: see `at`.
        unsafe { Value::from_words(words.map(|word| self.word(word))) }
    }

    pub fn frame(self, layout: &FrameLayout) -> Frame<'static> {
        // SAFETY: see `at`.
        let function = unsafe { Gc::from_raw(RawObject::at(self.word(layout.function) as usize)) };
        let is_tail_called = layout.registers.last().is_some_and(|flag| self.word(flag[1]) != 0);
        let entered = if is_tail_called { Entered::TailCall } else { Entered::Call };
        Frame { function, entered, is_compiled: true, index: (layout.index & !PROBED) as usize }
    }

    /// A frame and those that it is inlined in, as the interpreter needs them.
    pub fn restore(self, innermost: &FrameLayout) -> Vec<RestoredFrame> {
        let restore = |layout: &FrameLayout| {
            let registers = &layout.registers[..layout.registers.len() - 1];
            RestoredFrame {
                frame: self.frame(layout),
                registers: registers.iter().map(|&words| self.value(words)).collect(),
                has_probed: layout.index & PROBED != 0,
            }
        };
        innermost.chain().map(restore).collect()
    }

    pub fn trace(self, site: &CallSite, tracer: &mut Tracer) {
        for &(tag, index) in
            site.references.iter().filter(|(_, index)| self.word(Word::Stored(*index)) != 0)
        {
            let mut value = self.value([tag, Word::Stored(index)]);
            value.trace(tracer);
            // SAFETY: see `at`.
            unsafe { *self.0.add(index as usize) = value.to_words()[1] };
        }
    }
}
