//! Windows, where the process needs no setting up.

use std::time::Duration;

pub fn prepare() {}

/// The CPU time of this process, which has no children here.
pub fn cpu_time() -> Option<Duration> {
    cpu_time::ProcessTime::try_now().ok().map(|now| now.as_duration())
}
