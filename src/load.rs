//! The traits in which sources and the workers that run them meet.

pub(crate) mod clock;
mod stream;

use std::sync::{Mutex, PoisonError};

pub use stream::Stream;

use crate::schedule::{Patience, Retry};
use crate::{Draw, Fault, WorkerInfo};

/// A source: it loads any key, in any order, on any worker.
pub trait Load: Send + Sync + 'static {
    /// Names one item.
    type Key: Clone + Send + Sync + 'static;
    /// What a key loads to.
    type Item: Send + 'static;
    /// What one worker keeps between items: scratch buffers, file handles.
    type State: 'static;

    /// Makes one worker's state, on that worker. It runs again after a panic, a time-out, or a
    /// fault at [`Stage::Worker`](crate::Stage), by which a source says that its state is broken.
    fn start(&self, worker: WorkerInfo) -> Result<Self::State, Fault>;

    /// Loads one item.
    fn load(
        &self,
        state: &mut Self::State,
        key: &Self::Key,
        draw: Draw,
    ) -> Result<Self::Item, Fault>;

    /// The key as error messages spell it.
    fn name(&self, key: &Self::Key) -> String;

    /// Refuses an `item` that cannot share a batch with that batch's `first`. It then fails alone.
    fn joins(_item: &Self::Item, _first: &Self::Item) -> Result<(), Fault>
    where
        Self: Sized,
    {
        Ok(())
    }

    /// Whether an item counts as its batch's first for [`joins`](Self::joins). A sample without a
    /// picture does not.
    fn leads(_item: &Self::Item) -> bool
    where
        Self: Sized,
    {
        true
    }

    /// Whether this key's bytes must be waited for. If so, a pool calls [`read`](Self::read) on one
    /// of its many readers, and then [`decode`](Self::decode) on a worker, in place of `load`.
    fn reads(&self, _key: &Self::Key) -> bool {
        false
    }

    /// Whether this process already holds the bytes of a key that it [`reads`](Self::reads). A pool
    /// then calls `load`, since passing a small item from thread to thread costs more than making it.
    fn holds(&self, _key: &Self::Key) -> bool {
        false
    }

    /// Tries once to fetch a key's bytes. The pool tries again after a time-out, and after a fault
    /// at [`Stage::Read`](crate::Stage) of the kind [`Unavailable`](crate::Kind).
    fn read(&self, _key: &Self::Key) -> Result<Vec<u8>, Fault> {
        Ok(Vec::new())
    }

    /// Hears of the first key of each of an order's [blocks](crate::Order::blocks), well before it
    /// is loaded, so that it may start to fetch the block. It must return at once.
    fn expect(&self, _key: &Self::Key) {}

    /// Makes the item from the bytes that [`read`](Self::read) gave.
    fn decode(
        &self,
        state: &mut Self::State,
        key: &Self::Key,
        _bytes: Vec<u8>,
        draw: Draw,
    ) -> Result<Self::Item, Fault> {
        self.load(state, key, draw)
    }
}

/// Runs a read that no pool runs, and tries it again as a pool would.
pub(crate) fn retrying<T>(read: impl FnMut() -> Result<T, Fault>) -> Result<T, Fault> {
    patiently(&Mutex::default(), read)
}

/// As [`retrying`], for reads that share their patience.
pub(crate) fn patiently<T>(
    patience: &Mutex<Patience>,
    mut read: impl FnMut() -> Result<T, Fault>,
) -> Result<T, Fault> {
    let patience = || patience.lock().unwrap_or_else(PoisonError::into_inner);
    let mut retry = Retry::new(Draw::fresh().seed);
    loop {
        let fault = match read() {
            Ok(found) => return Ok(found).inspect(|_| patience().renew()),
            Err(fault) => fault,
        };
        let delay = retry.after(fault, &mut patience(), clock::now())?;
        let notice = patience().says().map(Notice);
        drop(notice);
        clock::off_the_clock(|| clock::sleep(delay));
    }
}

/// A line for the log. It is written as this is dropped, so that a pool can put that off until it
/// has let go of its lock: a logger may wait for a thread that wants the lock.
pub(crate) struct Notice(pub String);

impl Drop for Notice {
    fn drop(&mut self) {
        log::warn!(target: "patchfeed", "{}", self.0);
    }
}
