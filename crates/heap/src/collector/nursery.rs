//! Where objects are born, and how much of that is used between two collections.
//!
//! A longer wait lets more objects die, but a minor collection takes time in proportion to those
//! that survive. So the window grows while many do, unless that makes the pauses long.

use std::ops::Range;
use std::time::Duration;

use super::memory::Chunk;
use super::{Collector, KIB, MIB};
use crate::OutOfMemory;

pub(super) const FIRST_BYTES: usize = 256 * KIB;
/// The window doubles up to here, which most caches can hold.
const USUAL_BYTES: usize = MIB;
/// While many objects survive it doubles on, up to here.
const CROWDED_BYTES: usize = 8 * MIB;
/// It is sized so that a collection takes no longer than about this.
const MAX_TIME: Duration = Duration::from_millis(4);
const STRESS_BYTES: usize = KIB / 2;
/// How much more it takes at a time, between the end of the window and the next safepoint.
const EXTENSION_BYTES: usize = 2 * Collector::MAX_YOUNG_BYTES;

pub(super) struct Nursery {
    memory: Chunk,
    /// How much of that is handed out at first, and how much since.
    window: usize,
    extended: usize,
    /// Where young objects have gone since the memory filled.
    overflow: Vec<Chunk>,
    stress: bool,
}

/// What a collection has found, as far as it bears on the next.
pub(super) struct Findings {
    pub promoted_bytes: usize,
    pub root_visits: usize,
    /// How long it has taken, but for the roots.
    pub time: Duration,
    /// A bound from outside.
    pub ceiling: usize,
}

impl Nursery {
    pub fn new(stress: bool) -> Self {
        let bytes = if stress { STRESS_BYTES } else { FIRST_BYTES };
        let memory = Chunk::new(bytes).unwrap_or_else(|error| error.abort());
        Self { memory, window: bytes, extended: 0, overflow: Vec::new(), stress }
    }

    pub fn window(&self) -> usize {
        self.window
    }

    /// The bytes that are handed out at first. The last of the memory is kept for an extension.
    pub fn first_bytes(&self) -> usize {
        if self.stress { self.window } else { self.window.min(self.memory.len() - EXTENSION_BYTES) }
    }

    pub fn range(&self) -> Range<usize> {
        self.memory.range().start..self.memory.range().start + self.first_bytes()
    }

    /// Addresses that take in every young object.
    pub fn bounds(&self) -> Range<usize> {
        if self.overflow.is_empty() { self.memory.range() } else { 0..usize::MAX }
    }

    pub fn extend(&mut self) -> Result<Range<usize>, OutOfMemory> {
        let start = self.range().end + self.extended;
        let more = match start + EXTENSION_BYTES {
            end if end <= self.memory.range().end => start..end,
            _ => self.overflow.push_mut(Chunk::new(EXTENSION_BYTES)?).range(),
        };
        self.extended += EXTENSION_BYTES;
        Ok(more)
    }

    /// The bytes that it has handed out since the window filled.
    pub fn extended(&self) -> usize {
        self.extended
    }

    /// Empties it, and chooses the next window.
    pub fn reset(&mut self, Findings { promoted_bytes, root_visits, time, ceiling }: Findings) {
        if self.stress {
            self.overflow.iter_mut().chain([&mut self.memory]).for_each(Chunk::poison);
        }
        self.overflow = Vec::new();
        let (present, has_filled) = (self.window, std::mem::take(&mut self.extended) > 0);
        let usual = match promoted_bytes {
            _ if self.stress => STRESS_BYTES.max(present / 2),
            _ if time > MAX_TIME || present > CROWDED_BYTES => FIRST_BYTES.max(present / 2),
            _ if !has_filled || 2 * time > MAX_TIME => present,
            _ if promoted_bytes > present / 16 => CROWDED_BYTES.min(2 * present),
            _ => USUAL_BYTES.min(2 * present).max(present),
        };
        // Deep stacks are scanned each time: keep that in proportion.
        let for_roots = (root_visits * if self.stress { 1 } else { 16 }).next_power_of_two();
        let wanted = usual.min(ceiling).max(for_roots);
        // New memory has to be paged in again, so that of an ordinary size is kept.
        let is_outsize = self.stress || self.memory.len() > CROWDED_BYTES;
        let fits =
            if is_outsize { wanted == self.memory.len() } else { wanted <= self.memory.len() };
        // Beyond the usual size, one allocation serves every later window.
        let reserved = if wanted > USUAL_BYTES && !self.stress { CROWDED_BYTES } else { 0 };
        if !fits && let Ok(memory) = Chunk::new(wanted.max(reserved)) {
            self.memory = memory;
        }
        self.window = wanted.min(self.memory.len());
    }
}
