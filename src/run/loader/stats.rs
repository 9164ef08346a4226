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
