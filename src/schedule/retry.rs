//! Which failed reads are tried again, and after how long.
//!
//! A passing fault gets a few tries. One of the dataset's own store is waited out, for as long as
//! the reads' [`Patience`] lasts. Each `now` is by the driver's clock, from any start.

use std::time::Duration;

use super::random::{Purpose, Random};
use crate::{Error, Fault, Kind, Stage};

const RETRIES: u32 = 5;
/// It doubles with each retry, up to 8 s.
const FIRST_DELAY: Duration = Duration::from_millis(250);
/// Any server but the dataset's own that asks for a longer wait gets this one.
const MAX_DELAY: Duration = Duration::from_secs(60);
const DEFAULT_PATIENCE: Duration = Duration::from_secs(600);
/// What the reads get that follow one whose patience ran out. So a job that goes on comes to an end.
const SPENT_PATIENCE: Duration = Duration::from_secs(5);
/// A shorter wait is not worth a word.
const SILENT_WAIT: Duration = Duration::from_secs(3);
const BETWEEN_NOTICES: Duration = Duration::from_secs(30);

/// How long the reads of one pool or listing wait for the dataset's own store.
#[derive(Debug)]
pub(crate) struct Patience {
    limit: Duration,
    /// When it last ran out, unless a read has succeeded since.
    spent_at: Option<Duration>,
    said_at: Option<Duration>,
    notice: Option<String>,
}

impl Default for Patience {
    fn default() -> Self {
        Self { limit: DEFAULT_PATIENCE, spent_at: None, said_at: None, notice: None }
    }
}

impl Patience {
    pub(crate) fn new(limit: Option<Duration>) -> Self {
        Self { limit: limit.unwrap_or(DEFAULT_PATIENCE), ..Self::default() }
    }

    /// Checks the option as hosts give it. An infinite one never runs out.
    pub(crate) fn limit(seconds: f64) -> Result<Duration, Error> {
        let refusal = || Error::Invalid(format!("patience is 0 or more seconds, not {seconds}"));
        let limit = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        (seconds >= 0.0).then_some(limit).ok_or_else(refusal)
    }

    /// A read has succeeded.
    pub(crate) fn renew(&mut self) {
        self.spent_at = None;
    }

    /// The line that the driver should log, if there is one.
    pub(crate) fn says(&mut self) -> Option<String> {
        self.notice.take()
    }

    fn left(&self, waited: Duration, now: Duration) -> Duration {
        let is_spent = self.spent_at.is_some_and(|then| now < then + MAX_DELAY);
        if is_spent { self.limit.min(SPENT_PATIENCE) } else { self.limit }.saturating_sub(waited)
    }
}

/// The tries of one read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retry {
    failures: u32,
    /// Those that were not the own store's.
    others: u32,
    away_since: Option<Duration>,
    random: Random,
}

impl Retry {
    /// Reads with different labels wait for different times, and so do not come back all at once.
    pub(crate) fn new(label: u64) -> Self {
        let random = Random::new(Purpose::Retry, label, 0);
        Self { failures: 0, others: 0, away_since: None, random }
    }

    /// A try has failed. Gives the wait before the next, or the fault that the read ends with.
    pub(crate) fn after(
        &mut self,
        fault: Fault,
        patience: &mut Patience,
        now: Duration,
    ) -> Result<Duration, Fault> {
        if !fault.is_passing() {
            return Err(fault);
        }
        let longest = (FIRST_DELAY.as_millis() as u64) << self.failures.min(RETRIES);
        let own_delay = longest - self.random.below(self.failures.into(), longest / 2);
        let delay = fault.retry_after.unwrap_or(Duration::from_millis(own_delay));
        self.failures += 1;
        let tried = format!("{} (tried {} times)", fault.message, self.failures);
        let Some(store) = &fault.away else {
            self.others += 1;
            return match self.others > RETRIES {
                true => Err(Fault { message: tried, ..fault }),
                false => Ok(delay.min(MAX_DELAY)),
            };
        };
        let waited = now.saturating_sub(*self.away_since.get_or_insert(now));
        let left = patience.left(waited, now);
        if left.is_zero() {
            patience.spent_at = Some(now);
            let limit = patience.limit.as_secs_f64();
            let why = format!("{tried}; {store} has been away for all of patience ({limit} s)");
            return Err(Fault::new(Stage::Read, why).of(Kind::Outage));
        }
        // A server that keeps asking for no wait at all is not asked without a break.
        let delay = if self.failures > RETRIES { delay.max(FIRST_DELAY) } else { delay };
        let delay = delay.min(left).min(DEFAULT_PATIENCE);
        if waited + delay > SILENT_WAIT
            && patience.said_at.is_none_or(|then| now >= then + BETWEEN_NOTICES)
        {
            let (message, waited, next) = (&fault.message, waited.as_secs(), delay.as_secs());
            patience.said_at = Some(now);
            patience.notice = Some(format!(
                "waiting for {store}: {message}; it has been {waited} s, and the next try is in {next} s"
            ));
        }
        Ok(delay)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn busy(told: Option<u64>, is_own: bool) -> Fault {
        let (retry_after, away) = (told.map(Duration::from_secs), is_own.then(|| "s3://b".into()));
        Fault { retry_after, away, ..Fault::new(Stage::Read, "503").of(Kind::Unavailable) }
    }

    /// A read that always fails, from `start` seconds on: its waits, its last fault and its notices.
    fn run(
        fault: Fault,
        patience: &mut Patience,
        start: u64,
    ) -> (Vec<Duration>, Fault, Vec<String>) {
        let (mut retry, mut waits, mut said) = (Retry::new(7), Vec::new(), Vec::new());
        loop {
            let now = Duration::from_secs(start) + waits.iter().sum();
            match retry.after(fault.clone(), patience, now) {
                Ok(wait) => waits.push(wait),
                Err(fault) => return (waits, fault, said),
            }
            said.extend(patience.says());
        }
    }

    #[test]
    fn the_waits_double_and_then_the_fault_stands() {
        let (waits, fault, said) = run(busy(None, false), &mut Patience::default(), 0);
        for (wait, longest) in waits.iter().zip([250, 500, 1000, 2000, 4000]) {
            assert!((longest / 2 + 1..=longest).contains(&wait.as_millis()), "{wait:?}");
        }
        assert_eq!(
            (&*fault.message, fault.kind, said.len()),
            ("503 (tried 6 times)", Kind::Unavailable, 0)
        );
    }

    #[test]
    fn a_server_names_the_wait_up_to_a_minute_and_the_own_store_up_to_patience() {
        let first = |told, is_own| run(busy(Some(told), is_own), &mut Patience::default(), 0).0[0];
        let waits = [first(9, false), first(290, false), first(290, true), first(9000, true)];
        assert_eq!(waits, [9, 60, 290, 600].map(Duration::from_secs));
    }

    #[test]
    fn the_own_store_is_waited_for_with_a_word_now_and_then() {
        for told in [None, Some(0)] {
            let (waits, fault, said) = run(busy(told, true), &mut Patience::default(), 50);
            assert_eq!((waits.iter().sum(), fault.kind), (DEFAULT_PATIENCE, Kind::Outage));
            assert!(waits.len() < 2500 && waits.iter().all(|wait| wait.as_secs() <= 8));
            assert!(fault.message.ends_with("s3://b has been away for all of patience (600 s)"));
            assert!(
                (15..=20).contains(&said.len()) && said[0].starts_with("waiting for s3://b: 503")
            );
        }
    }

    #[test]
    fn spent_patience_returns_with_a_success_or_after_a_rest() {
        let patience = &mut Patience::default();
        let waited = |patience: &mut Patience, start| {
            run(busy(None, true), patience, start).0.iter().sum::<Duration>().as_secs()
        };
        assert_eq!([0, 600, 605, 700].map(|start| waited(patience, start)), [600, 5, 5, 600]);
        patience.renew();
        assert_eq!(waited(patience, 1300), 600);
    }
}
