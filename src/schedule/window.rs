//! The work in flight: how much may start, and which result may leave.

use std::collections::{BTreeMap, BTreeSet};

/// Items in flight per worker by default, so that one slow item leaves no other worker idle.
const ITEMS_PER_WORKER: u64 = 16;

/// The number of batches to prefetch when the caller names none. `reads` is how many reads the
/// pool may have under way, or 0 if its workers do their own reading.
pub(crate) fn default_prefetch(workers: u64, reads: u64, batch_size: u64) -> u64 {
    match workers {
        0 => 1,
        _ => (workers * ITEMS_PER_WORKER + reads).div_ceil(batch_size.max(1)).max(4),
    }
}

/// The number of items to load ahead of a consumer that streams them somewhere, in order. They
/// pile up if it is slow, and are then most of the memory in use.
pub(crate) fn lean_prefetch(workers: u64, reads: u64) -> u64 {
    default_prefetch(workers, 2 * reads, 2)
}

/// Work that has started and not yet left, under ids that count up from 0.
#[derive(Debug)]
pub(crate) struct Window<T> {
    capacity: u64,
    as_ready: bool,
    next_id: u64,
    running: BTreeSet<u64>,
    ready: BTreeMap<u64, T>,
}

impl<T> Window<T> {
    pub(crate) fn new(capacity: u64, as_ready: bool) -> Self {
        Self { capacity, as_ready, next_id: 0, running: BTreeSet::new(), ready: BTreeMap::new() }
    }

    pub(crate) fn set_capacity(&mut self, capacity: u64) {
        self.capacity = capacity;
    }

    /// Running and ready work together.
    pub(crate) fn held(&self) -> u64 {
        (self.running.len() + self.ready.len()) as u64
    }

    pub(crate) fn has_room(&self) -> bool {
        self.held() < self.capacity
    }

    /// Starts one piece of work, and gives its id.
    pub(crate) fn open(&mut self) -> u64 {
        self.running.insert(self.next_id);
        self.next_id += 1;
        self.next_id - 1
    }

    /// Keeps a result. Returns false, and drops it, if its work was discarded or has one already.
    pub(crate) fn finish(&mut self, id: u64, result: T) -> bool {
        let wanted = self.running.remove(&id);
        if wanted {
            self.ready.insert(id, result);
        }
        wanted
    }

    /// The next result that may leave, among the ids below `end`.
    pub(crate) fn take(&mut self, end: u64) -> Option<(u64, T)> {
        let oldest = self.ready.first_entry()?;
        let id = *oldest.key();
        let overtakes = self.running.first().is_some_and(|&running| running < id);
        (id < end && (self.as_ready || !overtakes)).then(|| oldest.remove_entry())
    }

    /// Forgets all work with an id below `end`.
    pub(crate) fn discard(&mut self, end: u64) {
        self.running = self.running.split_off(&end);
        self.ready = self.ready.split_off(&end);
    }

    /// Every id below this has left or was discarded.
    pub(crate) fn floor(&self) -> u64 {
        let oldest = self.running.first().into_iter().chain(self.ready.keys().next()).min();
        oldest.copied().unwrap_or(self.next_id)
    }
}

#[cfg(test)]
mod tests {
    use super::Window;

    fn full(as_ready: bool) -> Window<char> {
        let mut window = Window::new(3, as_ready);
        assert_eq!([window.open(), window.open(), window.open()], [0, 1, 2]);
        window
    }

    #[test]
    fn results_wait_for_a_late_one_and_hold_their_room() {
        let mut window = full(false);
        assert!(window.finish(2, 'c') && window.finish(1, 'b'));
        assert_eq!((window.take(3), window.has_room()), (None, false));
        assert!(window.finish(0, 'a'));
        assert_eq!(
            [window.take(2), window.take(2), window.take(2)],
            [Some((0, 'a')), Some((1, 'b')), None]
        );
        assert_eq!((window.floor(), window.has_room()), (2, true));
    }

    #[test]
    fn as_ready_results_pass_one_that_never_finishes() {
        let mut window = full(true);
        assert!(window.finish(2, 'c'));
        assert_eq!([window.take(2), window.take(3)], [None, Some((2, 'c'))]);
        assert_eq!(window.floor(), 0);
    }

    #[test]
    fn a_result_that_was_discarded_or_comes_twice_is_refused() {
        let mut window = full(false);
        assert!(window.finish(1, 'b'));
        window.discard(2);
        assert_eq!(
            [window.finish(0, 'a'), window.finish(2, 'c'), window.finish(2, 'x')],
            [false, true, false]
        );
        assert_eq!([window.take(3), window.take(3)], [Some((2, 'c')), None]);
    }
}
