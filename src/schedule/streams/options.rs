//! The options of a loader over streams, and the mixes of them that cannot work.

use super::lane::Shape;
use crate::Error;
use crate::error::require;
use crate::schedule::{Options, check_seed};

const DEFAULT_QUEUE: u64 = 4;

/// What streams take beside a loader's [`Options`], as the caller gave it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StreamOptions {
    /// Batches read ahead: by each worker if it makes them, and otherwise by all together.
    pub(crate) queue: Option<u64>,
    /// The seed, and how many items each worker's buffer holds.
    pub(crate) shuffle: Option<(u64, usize)>,
    pub(crate) batch_in_workers: bool,
}

impl StreamOptions {
    pub(super) fn shape(self, options: &Options) -> Result<Shape, Error> {
        options.check()?;
        let Self { queue, shuffle, batch_in_workers } = self;
        let Options { workers, batch_size, drop_last, .. } = *options;
        require(queue != Some(0), "the queue must hold at least 1 batch")?;
        require(queue.is_none() || workers > 0, "a queue needs at least one worker")?;
        require(batch_size.is_some() || !drop_last, "drop_last needs a batch size")?;
        require(batch_size.is_some() || !batch_in_workers, "batch_in_workers needs a batch size")?;
        let (seed, buffer) = shuffle.unwrap_or((0, 1));
        check_seed(seed)?;
        require(shuffle.is_none() || buffer > 1, "a shuffle buffer must hold at least 2 items")?;

        let queue = queue.unwrap_or(DEFAULT_QUEUE);
        let capacity = match workers {
            0 => 1,
            _ if batch_in_workers => queue,
            _ => queue.saturating_mul(batch_size.unwrap_or(1).div_ceil(workers)),
        };
        let worker_batch = batch_size.filter(|_| batch_in_workers).map(|size| size as usize);
        Ok(Shape { capacity, worker_batch, drop_last, seed, buffer })
    }
}
