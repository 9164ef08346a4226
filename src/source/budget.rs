//! Makes a pool's threads and processes wait for their part of `max_decoding_bytes`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use web_time::Instant;

use crate::load::clock::{deadline, off_the_clock};
use crate::schedule::Ledger;

#[derive(Debug)]
struct Books {
    ledger: Ledger,
    /// When the pool gives each claim's thread up, after which the claim no longer counts.
    deadlines: BTreeMap<u64, Instant>,
    /// The workers in this process, and those of them that have an item.
    workers: usize,
    busy: usize,
    /// Those of them that sleep until something changes.
    waiting: usize,
}

impl Books {
    fn grow(&mut self, id: u64, bytes: u64) -> bool {
        self.deadlines.remove(&id);
        for (lost, _) in self.deadlines.iter().filter(|(_, at)| **at <= Instant::now()) {
            self.ledger.release(*lost);
        }
        self.ledger.grow(id, bytes)
    }

    /// How long until a claim stops counting without a word.
    fn next_expiry(&self, since: Instant) -> Duration {
        let next = self.deadlines.values().filter(|&&at| at > since).min();
        next.map_or(Duration::MAX, |&at| at - since)
    }
}

/// The budget that the threads of one process share.
#[derive(Debug)]
pub(super) struct Budget {
    books: Mutex<Books>,
    changed: Condvar,
}

impl Budget {
    pub(super) fn new(max_bytes: u64) -> Arc<Self> {
        let books = Books {
            ledger: Ledger::new(max_bytes),
            deadlines: BTreeMap::new(),
            workers: 0,
            busy: 0,
            waiting: 0,
        };
        Arc::new(Self { books: Mutex::new(books), changed: Condvar::new() })
    }

    fn lock(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Unlocks, and wakes those that wait. A wake costs a system call even if nobody does.
    fn announce(&self, books: MutexGuard<'_, Books>) {
        if books.waiting > 0 {
            drop(books);
            self.changed.notify_all();
        }
    }

    fn grow(&self, id: u64, bytes: u64) {
        let waits = !self.lock().grow(id, bytes);
        if waits {
            // To stop work may let an earlier claim run alone.
            self.announce(self.lock());
            off_the_clock(|| self.wait_to_grow(id, bytes));
        }
        let deadline = deadline();
        let mut books = self.lock();
        books.deadlines.extend(deadline.map(|at| (id, at)));
        // To go on makes the next claim first, and those that wait must know the new deadline.
        self.announce(books);
    }

    fn wait_to_grow(&self, id: u64, bytes: u64) {
        let mut books = self.lock();
        loop {
            let asked = Instant::now();
            if books.grow(id, bytes) {
                return;
            }
            let wait = books.next_expiry(asked);
            books.waiting += 1;
            books =
                self.changed.wait_timeout(books, wait).unwrap_or_else(PoisonError::into_inner).0;
            books.waiting -= 1;
        }
    }

    fn release(&self, id: u64) {
        let mut books = self.lock();
        books.ledger.release(id);
        books.deadlines.remove(&id);
        books.busy -= 1;
        self.announce(books);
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
        let share = budget.lock().ledger.share(workers);
        let open = |path| File::options().read(true).write(true).open(path);
        let lock = lock.map(open).transpose()?;
        budget.lock().workers += 1;
        Ok(Self { budget, share, lock })
    }

    /// Starts one item's claim, with nothing in it.
    pub(super) fn claim(&self) -> Claim<'_> {
        let mut books = self.budget.lock();
        books.busy += 1;
        Claim { account: self, id: books.ledger.claim(), bytes: 0 }
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.budget.lock().workers -= 1;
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

    /// Whether there is an idle worker for each busy one, whose core that could use.
    pub(super) fn has_spare_core(&self) -> bool {
        let books = self.account.budget.lock();
        2 * books.busy <= books.workers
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
        self.account.budget.release(self.id);
    }
}

#[cfg(all(test, not(target_family = "wasm")))]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    use std::thread;

    use super::*;

    #[test]
    fn an_abandoned_worker_stops_counting_at_its_deadline() {
        let (budget, now, minute) = (Budget::new(100), Instant::now(), Duration::from_secs(60));
        let mut books = budget.lock();
        assert!(books.grow(1, 100));
        books.deadlines.insert(1, now + minute);
        assert_eq!((books.grow(2, 1), books.next_expiry(now)), (false, minute));
        books.deadlines.insert(1, now);
        assert!(books.grow(2, 1));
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
        assert!(account.budget.lock().grow(2, 100));
    }

    #[test]
    fn a_core_is_spare_while_half_of_the_workers_are_idle() {
        let budget = Budget::new(100);
        let [first, second] = [(); 2].map(|()| Account::new(budget.clone(), 2, None).unwrap());
        let claim = first.claim();
        assert!(
            claim.has_spare_core() && !second.claim().has_spare_core() && claim.has_spare_core()
        );
        drop(second);
        assert!(!claim.has_spare_core());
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
