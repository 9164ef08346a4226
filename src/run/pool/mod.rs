//! The pool: workers that run a source, for any number of calls and loaders.

mod board;
mod call;
mod request;
mod results;

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

pub(super) use board::Outcome;
use board::{Board, Loading};
pub(super) use call::Call;
pub(super) use request::Request;
pub use results::Results;

use super::Pause;
use super::crew::{Crew, Settings};
use crate::{Error, Failure, Load};

/// Workers that load keys from a source.
///
/// Clones share the workers, and calls from several threads take turns. Dropping the last clone
/// stops the workers without waiting for them.
pub struct Pool<L: Load>(Arc<Crew<Loading<L>>>);

/// A pool's options. [`Pool::builder`] makes one.
#[derive(Debug)]
#[must_use]
pub struct PoolBuilder<L>(Settings, PhantomData<fn(L)>);

impl<L: Load> PoolBuilder<L> {
    /// How many workers to start; one per core by default. With 0, the caller's thread loads.
    pub fn workers(mut self, workers: usize) -> Self {
        self.0.workers = Some(workers);
        self
    }

    /// How long one item may take from its start; 60 s by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = Some(Some(timeout));
        self
    }

    /// Lets items take any time.
    pub fn no_timeout(mut self) -> Self {
        self.0.timeout = Some(None);
        self
    }

    /// How long a worker's set-up may take; by default the item time-out, but at least 10 s.
    pub fn start_timeout(mut self, timeout: Duration) -> Self {
        self.0.start_timeout = Some(timeout);
        self
    }

    /// Starts the workers in parallel, and waits until each has run [`Load::start`].
    pub fn build(self, source: L) -> Result<Pool<L>, Error> {
        let terms = self.0.check(std::thread::available_parallelism().map_or(1, NonZero::get))?;
        Ok(Pool(Arc::new(Crew::start(Loading(source), Board::new(), terms)?)))
    }
}

impl<L: Load> Pool<L> {
    /// Options for a new pool.
    pub fn builder() -> PoolBuilder<L> {
        PoolBuilder(Settings::default(), PhantomData)
    }

    /// Loads every key, and gives one result each, in order.
    ///
    /// If the pool is closed or dead, every key that is left fails at [`Stage::Worker`](crate::Stage).
    pub fn load(&self, keys: impl IntoIterator<Item = L::Key>) -> Vec<Result<L::Item, Failure>> {
        self.load_with_progress(keys, |_, _| {})
    }

    /// As [`load`](Self::load), calling `progress(done, total)` on this thread as each key ends.
    pub fn load_with_progress(
        &self,
        keys: impl IntoIterator<Item = L::Key>,
        mut progress: impl FnMut(usize, usize),
    ) -> Vec<Result<L::Item, Failure>> {
        let keys: Vec<_> = keys.into_iter().collect();
        let mut results: Vec<_> = keys.iter().map(|_| None).collect();
        // All results are kept anyway, so a slow key need not hold back those behind it.
        let mut as_ready = Results::new(self.clone(), keys.into_iter(), true);
        for (done, (index, _, result)) in std::iter::from_fn(|| as_ready.next_indexed()).enumerate()
        {
            results[index as usize] = Some(result);
            progress(done + 1, results.len());
        }
        results.into_iter().flatten().collect()
    }

    /// Gives each key with its result, in order, reading at most 8 keys per worker ahead.
    pub fn iter<I: IntoIterator<Item = L::Key>>(&self, keys: I) -> Results<L, I::IntoIter> {
        Results::new(self.clone(), keys.into_iter(), false)
    }

    /// The source that the workers run.
    pub fn source(&self) -> &L {
        &self.0.0.work.0
    }

    /// How many workers the pool was built with.
    pub fn workers(&self) -> usize {
        self.0.0.workers()
    }

    /// Waits for the items under way, and keeps every worker out of the source until the guard drops.
    pub fn pause(&self) -> Result<Pause, Error> {
        self.0.0.pause()
    }

    /// Stops the workers of every clone, and waits for them for at most the time-out.
    pub fn close(&self) {
        self.0.close();
    }

    /// Closes the pool if this is its last handle, and says whether it was.
    pub(super) fn close_if_last(self) -> bool {
        Arc::into_inner(self.0).inspect(Crew::close).is_some()
    }
}

impl<L: Load> Clone for Pool<L> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<L: Load> fmt::Debug for Pool<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("workers", &self.workers()).finish_non_exhaustive()
    }
}
