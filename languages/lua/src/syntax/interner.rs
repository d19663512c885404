//! Gives each distinct name or string of a chunk one id.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::ast::{StrId, StringPool};

#[derive(Default)]
pub(super) struct Interner {
    pool: StringPool,
    /// Each id with its hash, so that growing the table does not read the pool.
    table: HashTable<(StrId, u32)>,
    hasher: RandomState,
}

impl Interner {
    pub(super) fn intern(&mut self, string: &[u8]) -> StrId {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(string);
        let hash = hasher.finish() as u32;
        // The table takes its bucket from the low bits and its tag from the high ones.
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let entry = self.table.entry(
            widen(hash),
            |&(id, other)| other == hash && self.pool.get(id) == string,
            |&(_, hash)| widen(hash),
        );
        entry.or_insert_with(|| (self.pool.push(string), hash)).get().0
    }

    pub(super) fn get(&self, id: StrId) -> &[u8] {
        self.pool.get(id)
    }

    pub(super) fn into_pool(self) -> StringPool {
        self.pool
    }
}
