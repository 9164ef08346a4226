//! What an item's random choices may depend on.

use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};

/// Where an item stands in a run. Random augmentation depends on this alone, never on the worker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Draw {
    /// The order's seed, or 0 without one.
    pub seed: u64,
    /// The epoch, counted from 0.
    pub epoch: u64,
    /// The key's index in the caller's list.
    pub index: u64,
}

impl Draw {
    /// The draw of a call that names none: epoch 0 and index 0 of a new seed, which is below 2^53.
    ///
    /// wasm32 has no source of chance, so there the seeds differ, but every run gets the same ones.
    pub fn fresh() -> Self {
        Self { seed: RandomState::new().hash_one(()) >> 11, epoch: 0, index: 0 }
    }
}
