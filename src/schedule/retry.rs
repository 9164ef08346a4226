//! Which failed reads are tried again, and after how long.

use std::time::Duration;

use super::random::{Purpose, Random};
use crate::{Fault, Kind, Stage};

const RETRIES: u32 = 5;
/// It doubles with each retry.
const FIRST_DELAY: Duration = Duration::from_millis(250);
/// A server that asks for a longer wait gets this one.
const MAX_DELAY: Duration = Duration::from_secs(60);

/// The tries of one read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retry {
    failures: u32,
    random: Random,
}

impl Retry {
    /// Reads with different labels wait for different times, and so do not come back all at once.
    pub(crate) fn new(label: u64) -> Self {
        Self { failures: 0, random: Random::new(Purpose::Retry, label, 0) }
    }

    /// A try has failed. Gives the wait before the next, or the fault that the read ends with.
    pub(crate) fn after(&mut self, fault: Fault) -> Result<Duration, Fault> {
        let passing = matches!(fault.stage, Stage::Read | Stage::Timeout)
            && matches!(fault.kind, Kind::Unavailable | Kind::TimedOut);
        if !passing {
            return Err(fault);
        }
        if self.failures == RETRIES {
            let message = format!("{} (tried {} times)", fault.message, RETRIES + 1);
            return Err(Fault { message, ..fault });
        }
        let longest = FIRST_DELAY.as_millis() as u64 * (1 << self.failures);
        let delay = longest - self.random.below(self.failures.into(), longest / 2);
        self.failures += 1;
        Ok(fault.retry_after.unwrap_or(Duration::from_millis(delay)).min(MAX_DELAY))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn busy(retry_after: Option<Duration>) -> Fault {
        Fault { retry_after, ..Fault::new(Stage::Read, "503").of(Kind::Unavailable) }
    }

    #[test]
    fn the_waits_double_and_then_the_fault_stands() {
        let mut retry = Retry::new(7);
        for longest in [250, 500, 1000, 2000, 4000] {
            let waited = retry.after(busy(None)).unwrap().as_millis();
            assert!(longest / 2 < waited && waited <= longest, "{waited} ms for {longest}");
        }
        assert_eq!(retry.after(busy(None)).unwrap_err().message, "503 (tried 6 times)");
    }

    #[test]
    fn a_server_names_the_wait_up_to_a_minute() {
        let wait = |seconds| Retry::new(0).after(busy(Some(Duration::from_secs(seconds))));
        assert_eq!([wait(9), wait(9000)], [Ok(Duration::from_secs(9)), Ok(MAX_DELAY)]);
    }
}
