//! Holds the memory that a pool's workers decode in to `max_decoding_bytes`.

use std::collections::BTreeMap;

/// Who holds what. It decides who may go on, and leaves the waiting to its driver.
#[derive(Debug)]
pub(crate) struct Ledger {
    max_bytes: u64,
    /// By arrival.
    claims: BTreeMap<u64, Entry>,
    arrivals: u64,
}

#[derive(Debug, Default)]
struct Entry {
    bytes: u64,
    waiting: bool,
}

impl Ledger {
    pub(crate) fn new(max_bytes: u64) -> Self {
        Self { max_bytes, claims: BTreeMap::new(), arrivals: 0 }
    }

    /// What each of `workers` could hold if all held the same. A worker that went past it gives
    /// its buffers back, since all of them keeping as much would add up to more than the budget.
    pub(crate) fn share(&self, workers: usize) -> u64 {
        self.max_bytes / workers.max(1) as u64
    }

    /// Starts one item's claim, with nothing in it, and gives its id.
    pub(crate) fn claim(&mut self) -> u64 {
        self.arrivals += 1;
        self.arrivals
    }

    /// Adds `bytes` to a claim, or else makes it wait and returns false. After any call of this or
    /// of [`release`](Self::release), those that wait should ask again.
    ///
    /// Claims grow in order of arrival, so small pictures cannot starve a large one. One that does
    /// not fit goes on once nobody else is at work, since nothing more would be freed.
    pub(crate) fn grow(&mut self, id: u64, bytes: u64) -> bool {
        let others = || self.claims.iter().filter(|(other, _)| **other != id);
        let total = self.claims.values().fold(bytes, |sum, entry| sum.saturating_add(entry.bytes));
        let first = !others().any(|(other, entry)| entry.waiting && *other < id);
        let alone = others().all(|(_, entry)| entry.waiting || entry.bytes == 0);
        let admitted = first && (total <= self.max_bytes || alone);

        let entry = self.claims.entry(id).or_default();
        entry.bytes = entry.bytes.saturating_add(if admitted { bytes } else { 0 });
        entry.waiting = !admitted;
        admitted
    }

    /// The item is done, or its worker is lost.
    pub(crate) fn release(&mut self, id: u64) {
        self.claims.remove(&id);
    }
}

#[cfg(test)]
mod tests {
    use super::Ledger;

    /// A budget of 100, in which claims 1, 2 and so on hold these bytes.
    fn holding(claims: &[u64]) -> Ledger {
        let mut ledger = Ledger::new(100);
        for &bytes in claims {
            let id = ledger.claim();
            assert!(ledger.grow(id, bytes));
        }
        ledger
    }

    #[test]
    fn a_claim_waits_only_while_it_does_not_fit() {
        assert!(holding(&[60, 10]).grow(2, 30));
        let mut ledger = holding(&[60, 10]);
        assert!(!ledger.grow(2, 31));
        ledger.release(1);
        assert!(ledger.grow(2, 31));
    }

    #[test]
    fn a_claim_over_the_budget_runs_when_the_others_wait() {
        let mut ledger = holding(&[5, 5]);
        let asked = [ledger.grow(1, 1000), ledger.grow(2, 1), ledger.grow(1, 1000)];
        assert_eq!(asked, [false, false, true]);
    }

    #[test]
    fn a_small_claim_does_not_overtake_one_that_waits() {
        let mut ledger = holding(&[50, 0, 0]);
        assert_eq!([ledger.grow(2, 60), ledger.grow(3, 1)], [false, false]);
    }
}
