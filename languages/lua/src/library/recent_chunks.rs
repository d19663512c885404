//! The short chunks that `load` has been given lately.
//!
//! Template engines and evaluators load one text again and again. From its third time on, its
//! functions share one prototype, and so are neither parsed again nor start cold.

use std::hash::BuildHasher;

use porcini::{Cx, Gc, HeapType, Owned, Prototype, Trace};

use crate::State;
use crate::origin::Origin;

const SLOTS: usize = 64;
const MAX_TEXT_BYTES: usize = 16 << 10;
/// A text that has been loaded less often is more likely being reloaded, and is faster on its own.
const LOADS_BEFORE_SHARING: u8 = 3;

#[derive(HeapType, Trace)]
pub struct RecentChunks<'gc>(Owned<[Slot<'gc>; SLOTS]>);

#[derive(Clone, Copy, Default, Trace)]
struct Slot<'gc> {
    hash: u64,
    loads: u8,
    shared: Option<Gc<'gc, Prototype<'gc>>>,
}

impl<'gc> RecentChunks<'gc> {
    /// The prototype of a text chunk, which `compile` makes unless there is one to share.
    pub fn find_or<E>(
        cx: Cx<'gc>,
        (text, name): (&[u8], &[u8]),
        compile: impl FnOnce() -> Result<Gc<'gc, Prototype<'gc>>, E>,
    ) -> Result<Gc<'gc, Prototype<'gc>>, E> {
        if text.len().max(name.len()) > MAX_TEXT_BYTES {
            return compile();
        }
        let state = State::of(cx);
        let this = state.recent_chunks.get().unwrap_or_else(|| {
            let this = Gc::owning(cx, Self(Owned::new([Slot::default(); SLOTS])));
            state.set(cx, &state.recent_chunks, Some(this));
            this
        });
        let hash = foldhash::fast::FixedState::default().hash_one(text);
        let index = hash as usize % SLOTS;
        let slot =
            Some(this.0.borrow()[index]).filter(|slot| slot.hash == hash).unwrap_or_default();
        let is_it = |shared: &Gc<Prototype>| {
            Origin::of(shared)
                .is_some_and(|(origin, _)| *origin.text == *text && *origin.name == *name)
        };
        if let Some(shared) = slot.shared.filter(is_it) {
            return Ok(shared);
        }
        let (prototype, loads) = (compile()?, slot.loads.saturating_add(1));
        let shared = (loads >= LOADS_BEFORE_SHARING).then_some(prototype);
        this.borrow_mut(cx, &this.0)[index] = Slot { hash, loads, shared };
        Ok(prototype)
    }
}
