//! Holds the bytes that a pool's workers are reading and decoding to `max_decoding_bytes`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::load::clock::{deadline, off_the_clock};

/// Who holds what. It decides who may go on, and does no waiting itself.
#[derive(Debug)]
struct Ledger {
    max_bytes: u64,
    /// By arrival.
    claims: BTreeMap<u64, Entry>,
    arrivals: u64,
}

#[derive(Debug, Default)]
struct Entry {
    bytes: u64,
    waiting: bool,
    /// When the pool gives the holder up, after which it no longer counts.
    expires: Option<Instant>,
}

impl Ledger {
    /// Claims grow in order of arrival, so small pictures cannot starve a large one. One that does
    /// not fit goes on once nobody else is at work, since nothing more would be freed.
    fn admits(&self, id: u64, bytes: u64, now: Instant) -> bool {
        let live = || self.claims.iter().filter(|(_, e)| e.expires.is_none_or(|at| at > now));
        let others = || live().filter(|(other, _)| **other != id);
        let total = live().fold(bytes, |total, (_, entry)| total.saturating_add(entry.bytes));
        let first = !others().any(|(other, entry)| entry.waiting && *other < id);
        let alone = others().all(|(_, entry)| entry.waiting || entry.bytes == 0);
        first && (total <= self.max_bytes || alone)
    }

    fn next_expiry(&self, now: Instant) -> Option<Instant> {
        self.claims.values().filter_map(|entry| entry.expires).filter(|&at| at > now).min()
    }
}

/// The budget that the threads of one process share.
#[derive(Debug)]
pub(super) struct Budget {
    ledger: Mutex<Ledger>,
    changed: Condvar,
}

impl Budget {
    pub(super) fn new(max_bytes: u64) -> Arc<Self> {
        let ledger = Mutex::new(Ledger { max_bytes, claims: BTreeMap::new(), arrivals: 0 });
        Arc::new(Self { ledger, changed: Condvar::new() })
    }

    fn lock(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn grow(&self, id: u64, bytes: u64) {
        let admitted = |ledger: &mut Ledger, now| {
            let admitted = ledger.admits(id, bytes, now);
            let entry = ledger.claims.entry(id).or_default();
            entry.bytes = entry.bytes.saturating_add(if admitted { bytes } else { 0 });
            (entry.waiting, entry.expires) = (!admitted, admitted.then(deadline).flatten());
            admitted
        };
        if admitted(&mut self.lock(), Instant::now()) {
            return;
        }
        // To stop work may let an earlier claim run alone; to go on makes the next one first.
        self.changed.notify_all();
        off_the_clock(|| {
            let mut ledger = self.lock();
            loop {
                let now = Instant::now();
                if admitted(&mut ledger, now) {
                    // The deadline is not known until the clock runs again.
                    ledger.claims.entry(id).or_default().expires = None;
                    return;
                }
                let wait = ledger.next_expiry(now).map_or(Duration::MAX, |at| at - now);
                let woken = self.changed.wait_timeout(ledger, wait);
                ledger = woken.unwrap_or_else(PoisonError::into_inner).0;
            }
        });
        let expires = deadline();
        self.lock().claims.entry(id).or_default().expires = expires;
        self.changed.notify_all();
    }
}

/// One worker's access to the budget.
#[derive(Debug)]
pub(super) struct Account {
    budget: Arc<Budget>,
    /// What each worker could hold if all held the same.
    share: u64,
    /// Worker processes have no common ledger, so they lock a file: shared while within their
    /// share, and alone past it. The system frees a killed worker's lock.
    lock: Option<File>,
}

impl Account {
    pub(super) fn new(
        budget: Arc<Budget>,
        workers: usize,
        lock: Option<&Path>,
    ) -> io::Result<Self> {
        let share = budget.lock().max_bytes / workers.max(1) as u64;
        let open = |path| File::options().read(true).write(true).open(path);
        Ok(Self { budget, share, lock: lock.map(open).transpose()? })
    }

    /// Starts one item's claim, with nothing in it.
    pub(super) fn claim(&self) -> Claim<'_> {
        let mut ledger = self.budget.lock();
        ledger.arrivals += 1;
        Claim { account: self, id: ledger.arrivals, bytes: 0 }
    }
}

/// The bytes that one item holds, until this is dropped, by a panic too.
pub(super) struct Claim<'a> {
    account: &'a Account,
    id: u64,
    bytes: u64,
}

impl Claim<'_> {
    /// Waits until `bytes` more may be held. The wait is no part of the item's time-out.
    pub(super) fn grow(&mut self, bytes: u64) -> io::Result<()> {
        self.account.budget.grow(self.id, bytes);
        self.bytes = self.bytes.saturating_add(bytes);
        let Some(file) = &self.account.lock else { return Ok(()) };
        file.unlock()?;
        match self.is_over_share() {
            true => file.try_lock().or_else(|_| off_the_clock(|| file.lock())),
            false => file.try_lock_shared().or_else(|_| off_the_clock(|| file.lock_shared())),
        }
    }

    pub(super) fn is_over_share(&self) -> bool {
        self.bytes > self.account.share
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if let Some(file) = &self.account.lock {
            // If this fails, so does the next item's unlock, which reports it.
            let _ = file.unlock();
        }
        self.account.budget.lock().claims.remove(&self.id);
        self.account.budget.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    use std::thread;

    use super::*;

    /// A budget of 100 with these claims, as (bytes, waiting), numbered from 0.
    fn ledger(claims: &[(u64, bool)]) -> Ledger {
        let entry = |&(bytes, waiting)| Entry { bytes, waiting, expires: None };
        Ledger {
            max_bytes: 100,
            claims: (0..).zip(claims.iter().map(entry)).collect(),
            arrivals: 0,
        }
    }

    #[test]
    fn a_claim_waits_only_when_it_does_not_fit() {
        let ledger = ledger(&[(60, false), (10, false)]);
        assert!(ledger.admits(1, 30, Instant::now()));
        assert!(!ledger.admits(1, 31, Instant::now()));
    }

    #[test]
    fn a_claim_over_the_budget_runs_when_the_others_wait() {
        assert!(!ledger(&[(5, true), (5, false)]).admits(0, 1000, Instant::now()));
        assert!(ledger(&[(5, true), (5, true)]).admits(0, 1000, Instant::now()));
    }

    #[test]
    fn a_small_claim_does_not_overtake_one_that_waits() {
        assert!(!ledger(&[(50, false), (0, true)]).admits(2, 1, Instant::now()));
    }

    #[test]
    fn an_abandoned_worker_stops_counting_at_its_deadline() {
        let (mut ledger, now) = (ledger(&[(100, false)]), Instant::now());
        let deadline = now + Duration::from_secs(60);
        ledger.claims.get_mut(&0).unwrap().expires = Some(deadline);
        assert!(!ledger.admits(1, 1, now));
        assert_eq!(ledger.next_expiry(now), Some(deadline));
        assert!(ledger.admits(1, 1, deadline));
    }

    #[test]
    fn a_panic_gives_its_bytes_back() {
        let account = Account::new(Budget::new(100), 1, None).unwrap();
        let panicked = std::panic::catch_unwind(|| {
            let mut claim = account.claim();
            claim.grow(100).unwrap();
            panic!("a decoder's bug");
        });
        assert!(panicked.is_err());
        assert!(account.budget.lock().claims.is_empty());
    }

    /// Four workers read and decode at random. No two decode together past the budget of 100.
    fn crowd(account: impl Fn() -> Account + Sync) {
        let decoding = AtomicU64::new(0);
        thread::scope(|scope| {
            for seed in 0..4 {
                let (account, decoding) = (&account, &decoding);
                scope.spawn(move || {
                    let (account, mut random) = (account(), fastrand::Rng::with_seed(seed));
                    for _ in 0..300 {
                        let (mut claim, bytes) = (account.claim(), random.u64(1..12).pow(2));
                        claim.grow(random.u64(0..20)).unwrap();
                        claim.grow(bytes).unwrap();
                        let others = decoding.fetch_add(bytes, SeqCst);
                        thread::yield_now();
                        decoding.fetch_sub(bytes, SeqCst);
                        assert!(others == 0 || others + bytes <= 100, "{others} and {bytes}");
                    }
                });
            }
        });
    }

    #[test]
    fn threads_stay_within_the_budget_and_all_finish() {
        let budget = Budget::new(100);
        crowd(|| Account::new(budget.clone(), 4, None).unwrap());
    }

    #[test]
    fn workers_that_share_only_a_lock_file_stay_within_the_budget() {
        let lock = tempfile::NamedTempFile::new().unwrap();
        crowd(|| Account::new(Budget::new(100), 4, Some(lock.path())).unwrap());
    }
}
