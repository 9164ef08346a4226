//! One rank's share of a job, and one worker's part of that.

use std::fmt;
use std::str::FromStr;

use crate::Error;
use crate::error::require;

/// Which worker this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct WorkerInfo {
    /// This worker's number, from 0.
    pub worker: usize,
    /// How many workers there are; 1 when loading on the caller's thread.
    pub workers: usize,
}

impl WorkerInfo {
    /// Worker number `worker` of `workers`.
    pub fn new(worker: usize, workers: usize) -> Self {
        Self { worker, workers }
    }
}

/// Rank `rank` of `world`, which takes positions `rank`, `rank + world`, and so on.
///
/// It parses from and displays as `R/W`. The default is the only rank, `0/1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shard {
    rank: u64,
    world: u64,
}

impl Shard {
    /// Rank `rank`, counted from 0, of `world` ranks.
    pub fn new(rank: u64, world: u64) -> Result<Self, Error> {
        require(
            rank < world,
            format_args!(
                "shard {rank}/{world}: the rank counts from 0, and must be below the world size"
            ),
        )?;
        Ok(Self { rank, world })
    }

    /// This rank's number, from 0.
    pub fn rank(self) -> u64 {
        self.rank
    }

    /// How many ranks there are.
    pub fn world(self) -> u64 {
        self.world
    }

    /// Whether `position` is this rank's.
    pub fn takes(self, position: u64) -> bool {
        position % self.world == self.rank
    }

    /// How many of `positions` are this rank's.
    pub(crate) fn share_of(self, positions: u64) -> u64 {
        positions.saturating_sub(self.rank).div_ceil(self.world)
    }

    /// This rank's position number `nth`, from 0.
    pub(super) fn nth(self, nth: u64) -> u64 {
        nth.saturating_mul(self.world).saturating_add(self.rank)
    }

    /// One stream worker's part of this rank's share. The share is the same for any worker count.
    pub fn split(self, worker: WorkerInfo) -> Self {
        let world = self.world.saturating_mul(worker.workers.max(1) as u64);
        let rank = self.world.saturating_mul(worker.worker as u64).saturating_add(self.rank);
        Self { rank, world }
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self { rank: 0, world: 1 }
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers = text.split_once('/').map(|(r, w)| (r.trim().parse(), w.trim().parse()));
        match numbers {
            Some((Ok(rank), Ok(world))) => Self::new(rank, world),
            _ => Err(Error::Invalid(format!("a shard is RANK/WORLD, such as 0/4, not {text:?}"))),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.rank, self.world)
    }
}
