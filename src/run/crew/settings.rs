//! How many workers a crew has, and how long they may take.

use std::time::Duration;

use crate::Error;
use crate::error::require;
use crate::run::HAS_THREADS;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// Set-up is often slower than any item, so a short time-out does not shorten it below this.
const LEAST_START_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_WORKERS: usize = 4096;

/// What the caller asked for.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::run) struct Settings {
    pub(in crate::run) workers: Option<usize>,
    /// `Some(None)` asks for no time-out.
    pub(in crate::run) timeout: Option<Option<Duration>>,
    pub(in crate::run) start_timeout: Option<Duration>,
}

/// Settings that were checked, with the defaults filled in.
#[derive(Clone, Copy, Debug)]
pub(in crate::run) struct Terms {
    pub(in crate::run) workers: usize,
    /// Threads beside the workers that only wait for bytes. They have no state.
    pub(in crate::run) readers: usize,
    pub(super) timeout: Option<Duration>,
    pub(super) start_timeout: Option<Duration>,
}

impl Settings {
    pub(in crate::run) fn check(self, default_workers: usize) -> Result<Terms, Error> {
        let workers = self.workers.unwrap_or(if HAS_THREADS { default_workers } else { 0 });
        require(HAS_THREADS || workers == 0, "this build has no threads, so it takes no workers")?;
        require(
            workers <= MAX_WORKERS,
            format_args!("{workers} workers are too many; the most is {MAX_WORKERS}"),
        )?;
        for timeout in [self.timeout.flatten(), self.start_timeout].into_iter().flatten() {
            require(!timeout.is_zero(), "a time-out must be above 0")?;
            require(
                workers > 0,
                "a time-out needs at least one worker: the caller's own thread cannot be abandoned",
            )?;
        }
        let timeout = self.timeout.unwrap_or(Some(DEFAULT_TIMEOUT)).filter(|_| workers > 0);
        let start_timeout =
            self.start_timeout.or(timeout.map(|item| item.max(LEAST_START_TIMEOUT)));
        Ok(Terms { workers, readers: 0, timeout, start_timeout })
    }
}
