//! How to rebuild interpreter frames from what compiled code has stored.

use std::sync::Arc;

use porcini_graph::{ExitReason, Moment, Width};
use porcini_heap::internal::RawObject;
use porcini_heap::{Cx, Gc, Trace, Tracer, Value};
use porcini_runtime::internal::RestoredFrame;
use porcini_runtime::{Entered, Frame, Function};

/// Added to the index of a state whose instruction's probes have fired. Below it, the instructions of
/// a function's splits are numbered one after another.
pub const PROBED: u32 = 1 << 31;

/// One word of a value.
#[derive(Clone, Copy)]
pub enum Word {
    Constant(u64),
    /// In the area that the code has stored to, at this index.
    Stored(u32),
    /// The address of the object that is built in place of the virtual one with this id.
    Virtual(u32),
}

/// A word of an object that compiled code has not allocated.
#[derive(Clone, Copy)]
pub struct VirtualField {
    pub id: u32,
    /// The size of the object.
    pub bytes: u32,
    /// Negative for the header.
    pub offset: i32,
    pub width: Width,
    pub word: Word,
}

/// An interpreter frame at one point of the code.
#[derive(Clone)]
pub struct FrameLayout {
    /// The instruction that it is at.
    pub index: u32,
    pub function: Word,
    /// The tag and the payload of each, and last of whether a tail call made the frame.
    pub registers: Box<[[Word; 2]]>,
    /// The frame that it was inlined into.
    pub caller: Option<Arc<FrameLayout>>,
    /// In the innermost frame, the virtual objects that any of them reaches.
    pub objects: Box<[VirtualField]>,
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
    /// The address of the instruction that the code had got to, which may lie beyond the frames'.
    pub origin: Option<usize>,
}

/// The words that one call site or exit has stored.
pub struct Area {
    words: *mut u64,
    /// The id and the address of each virtual object that has been built.
    built: Vec<(u32, u64)>,
}

impl Area {
    /// # Safety
    /// It must be used only with the layouts of the site or exit that has filled it.
    pub unsafe fn at(address: usize) -> Self {
        Self { words: address as *mut u64, built: Vec::new() }
    }

    /// Allocates the virtual objects of some frames, which can be read until the next collection.
    pub fn build_objects(&mut self, cx: Cx<'_>, innermost: &FrameLayout) {
        for header in innermost.objects.iter().filter(|field| field.offset < 0) {
            // SAFETY: these are the arguments of the allocation that was removed.
            let object = unsafe { cx.allocate(header.bytes as usize, self.word(header.word)) };
            self.built.push((header.id, object.address() as u64));
        }
        for field in innermost.objects.iter().filter(|field| field.offset >= 0) {
            let address = self.word(Word::Virtual(field.id)) + field.offset as u64;
            // SAFETY: this is a store that was removed.
            unsafe { field.width.write(address, self.word(field.word)) };
        }
    }

    fn word(&self, word: Word) -> u64 {
        match word {
            Word::Constant(bits) => bits,
            Word::Virtual(id) => {
                self.built.iter().find(|built| built.0 == id).expect("it has been built").1
            }
            // SAFETY: see `at`.
            Word::Stored(index) => unsafe { *self.words.add(index as usize) },
        }
    }

    pub fn value(&self, words: [Word; 2]) -> Value<'static> {
        // SAFETY: see `at`.
        unsafe { Value::from_words(words.map(|word| self.word(word))) }
    }

    /// A frame, and the split that it runs.
    #[inline(always)]
    pub fn frame(&self, layout: &FrameLayout) -> (Frame<'static>, usize) {
        // SAFETY: see `at`.
        let function: Gc<Function> =
            unsafe { Gc::from_raw(RawObject::at(self.word(layout.function) as usize)) };
        let is_tail_called = layout.registers.last().is_some_and(|flag| self.word(flag[1]) != 0);
        let entered = if is_tail_called { Entered::TailCall } else { Entered::Call };
        let length =
            function.prototype().bytecode().map_or(1, |code| code.instructions().len() as u32);
        let (split, index) = match layout.index & !PROBED {
            index if index < length => (0, index),
            beyond => (beyond / length, beyond % length),
        };
        (Frame { function, entered, is_compiled: true, index: index as usize }, split as usize)
    }

    /// A frame and those that it is inlined in, as the interpreter needs them.
    pub fn restore(&self, innermost: &FrameLayout) -> Vec<RestoredFrame> {
        let restore = |layout: &FrameLayout| {
            let registers = &layout.registers[..layout.registers.len() - 1];
            let (frame, split) = self.frame(layout);
            RestoredFrame {
                frame,
                split,
                registers: registers.iter().map(|&words| self.value(words)).collect(),
                has_probed: layout.index & PROBED != 0,
            }
        };
        innermost.chain().map(restore).collect()
    }

    pub fn trace(&self, site: &CallSite, tracer: &mut Tracer) {
        for &(tag, index) in
            site.references.iter().filter(|(_, index)| self.word(Word::Stored(*index)) != 0)
        {
            let mut value = self.value([tag, Word::Stored(index)]);
            value.trace(tracer);
            // SAFETY: see `at`.
            unsafe { *self.words.add(index as usize) = value.to_words()[1] };
        }
    }
}
