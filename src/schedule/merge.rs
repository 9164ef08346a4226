//! The round-robin merge of several workers' streams.

use std::collections::VecDeque;

/// Whose turn it is, in one epoch. A worker whose stream has ended leaves the round.
#[derive(Debug)]
pub(crate) struct Merge(VecDeque<usize>);

impl Merge {
    pub(crate) fn new(workers: usize) -> Self {
        Self((0..workers).collect())
    }

    /// How many items each worker may queue when batches are made after the merge, so that the
    /// queues together hold `batches` batches.
    pub(crate) fn queue_items(batches: u64, batch_size: u64, workers: u64) -> u64 {
        batches.saturating_mul(batch_size.div_ceil(workers.max(1)))
    }

    /// The worker to take from, or `None` at the epoch's end.
    pub(crate) fn turn(&self) -> Option<usize> {
        self.0.front().copied()
    }

    /// That worker gave an item or a batch.
    pub(crate) fn took(&mut self) {
        self.0.rotate_left(self.0.len().min(1));
    }

    /// That worker's stream ended.
    pub(crate) fn ended(&mut self) {
        self.0.pop_front();
    }
}
