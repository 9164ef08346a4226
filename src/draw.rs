//! What an item's random choices may depend on.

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
