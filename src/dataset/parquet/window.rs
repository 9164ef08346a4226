//! How many row groups a shuffle mixes by default, and how many a host keeps for it.

use std::sync::Arc;

use super::RowGroup;
use crate::dataset::{Place, Sample};

/// Before its first batch, a shuffle of remote files fetches as many row groups as fit in this.
const FETCHED_BYTES: u64 = 192 << 20;
const MOST_FETCHED: u64 = 64;

/// What a host can give a window.
#[derive(Clone, Copy)]
pub(crate) struct Means {
    /// The fewest row groups that it mixes, however large they are.
    least: u64,
    /// The most that it keeps of them, past that.
    bytes: u64,
}

pub(crate) const WITH_DISK: Means = Means { least: 16, bytes: 1 << 30 };

impl Means {
    #[cfg(feature = "wasm-datasets")]
    pub fn of(has_disk: bool) -> Self {
        if has_disk {
            WITH_DISK
        } else {
            Self { least: crate::schedule::MIXED_BLOCKS, bytes: FETCHED_BYTES }
        }
    }

    /// For one window, and for the next, which prefetch reaches into.
    #[cfg(feature = "columnar")]
    pub fn room(self) -> super::recent::Room {
        super::recent::Room { least: 2 * self.least as usize, bytes: self.bytes / 4 * 9 }
    }
}

/// The blocks that a shuffle keeps together: each row group, and each stretch of other samples.
#[derive(Debug, Default)]
pub(crate) struct Blocks {
    starts: Vec<u64>,
    /// What would be kept of all the row groups, if there is any.
    kept: Option<u64>,
    /// The bytes of the largest that is remote.
    remote: Option<u64>,
    /// The row group of the last run.
    group: Option<RowGroup>,
}

impl Blocks {
    /// Takes note of a run that starts with `first`, at `index`.
    pub fn push(&mut self, first: &Sample, index: u64) {
        let group = if let Place::Row { group, .. } = &first.place { Some(group) } else { None };
        if group == self.group.as_ref() && index > 0 {
            return;
        }
        self.starts.extend(Some(index).filter(|index| self.starts.last() != Some(index)));
        self.group = group.cloned();
        if let Some(RowGroup { file, bytes, kept, .. }) = group {
            self.kept = Some(kept.saturating_add(self.kept.unwrap_or(0)));
            self.remote = self.remote.max(file.location().as_url().map(|_| *bytes));
        }
    }

    /// The first index of each block, unless all samples can be shuffled freely.
    pub fn starts(&self) -> Option<Arc<[u64]>> {
        self.kept.map(|_| self.starts[..].into())
    }

    /// How many of them a shuffle mixes at a time. Footers alone decide, and never the cache.
    pub fn window(&self, means: Means) -> Option<u64> {
        let (kept, count) = (self.kept?, self.starts.len() as u64);
        let fitting = match self.remote {
            Some(largest) => MOST_FETCHED.min(FETCHED_BYTES / largest.max(1)),
            None => means.bytes.saturating_mul(count) / kept.max(1),
        };
        Some(fitting.max(means.least).min(count))
    }
}
