//! The saved place in a run.

use serde::{Deserialize, Serialize};

use super::Rules;
use super::random::JS_LIMIT;
use crate::Error;
use crate::error::require;

const VERSION: u32 = 1;

/// Where a loader stands. Its JSON is the same in Rust and JavaScript, and on every rank that has
/// taken the same number of batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Position {
    /// The format's version: 1.
    pub version: u32,
    /// The order's seed, if it has one.
    pub seed: Option<u64>,
    /// How many keys the order has.
    pub len: u64,
    /// The epoch, counted from 0.
    pub epoch: u64,
    /// How many of the epoch's positions all ranks together have delivered. With a batch
    /// sampler, each of its batches is one position.
    pub next: u64,
}

pub(crate) fn check_epoch(epoch: u64) -> Result<(), Error> {
    require(epoch < JS_LIMIT, format_args!("the epoch must be below 2^53, but is {epoch}"))
}

impl Position {
    pub(super) fn new(rules: &Rules, epoch: u64, next: u64) -> Self {
        Self { version: VERSION, seed: rules.seed, len: rules.len, epoch, next }
    }

    /// Refuses a position that another order saved.
    pub(super) fn check(&self, rules: &Rules) -> Result<(), Error> {
        let Self { version, seed, len, epoch, .. } = *self;
        let spell =
            |seed: Option<u64>| seed.map_or("no seed".into(), |seed| format!("seed {seed}"));
        require(
            version == VERSION,
            format_args!(
                "cannot resume: the position has version {version}, and only {VERSION} is known"
            ),
        )?;
        require(
            seed == rules.seed,
            format_args!(
                "cannot resume: the position has {}, but the order has {}",
                spell(seed),
                spell(rules.seed)
            ),
        )?;
        require(
            len == rules.len,
            format_args!(
                "cannot resume: the position has a length of {len} keys, but the order has {}",
                rules.len
            ),
        )?;
        check_epoch(epoch)
    }
}
