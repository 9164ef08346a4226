//! The counts that tell whether a loader is the bottleneck.

use std::time::Duration;

use serde::Serialize;

/// What a loader has delivered since it started, and how long its consumer waited for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// Batches delivered.
    pub batches: u64,
    /// Items delivered.
    pub items: u64,
    /// Keys delivered as errors.
    pub failures: u64,
    /// The time spent waiting for the first batch, which prefetch cannot hide.
    pub first_wait: Duration,
    /// The time spent inside the loader's calls after the first batch.
    pub waited: Duration,
    /// The time from the first batch to the end of the latest call.
    pub elapsed: Duration,
}

impl Stats {
    /// `waited` over `elapsed`. Near 0, the loader keeps up; near 1, it is the bottleneck.
    pub fn waiting_share(&self) -> f64 {
        if self.elapsed.is_zero() { 0.0 } else { self.waited.div_duration_f64(self.elapsed) }
    }
}

/// Keeps the [`Stats`]. Times are from any start that the driver likes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    stats: Stats,
    first_batch: Option<Duration>,
    /// When the consumer's call that has not yet returned was made.
    called: Option<Duration>,
}

impl Tally {
    pub(crate) fn stats(&self) -> Stats {
        self.stats
    }

    /// The consumer calls the loader, or asks again about a call that has not returned.
    pub(crate) fn call(&mut self, now: Duration) {
        self.called.get_or_insert(now);
    }

    /// The call delivers these, as a whole batch or as a part of one.
    pub(crate) fn deliver(&mut self, items: usize, failures: usize, ends_batch: bool) {
        self.stats.batches += u64::from(ends_batch);
        self.stats.items += items as u64;
        self.stats.failures += failures as u64;
    }

    /// The call returns. All of its time counts as waiting.
    pub(crate) fn leave(&mut self, now: Duration) {
        let waited = now.saturating_sub(self.called.take().unwrap_or(now));
        if let Some(first_batch) = self.first_batch {
            self.stats.waited += waited;
            self.stats.elapsed = now.saturating_sub(first_batch);
        } else {
            self.stats.first_wait += waited;
            self.first_batch = (self.stats.batches > 0).then_some(now);
        }
    }
}
