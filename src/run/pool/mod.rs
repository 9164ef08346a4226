//! The pool: workers that run a source, for any number of calls and loaders.

mod board;
mod call;
mod reading;
mod request;
mod results;
mod work;

use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::num::NonZero;
use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use board::Board;
pub(super) use board::Outcome;
pub(super) use call::Call;
pub(super) use request::Request;
pub use results::Results;
use work::Loading;

use super::crew::{Crew, Settings};
use super::{Pause, Wait, blocked};
use crate::schedule::{Patience, Reads};
use crate::{Draw, Error, Failure, Load};

/// Workers that load keys from a source.
///
/// Clones share the workers, and calls from several threads take turns. Dropping the last clone
/// stops the workers without waiting for them.
pub struct Pool<L: Load> {
    crew: Arc<Crew<Loading<L>>>,
    draw: Option<Draw>,
}

/// One result for each key.
type Loads<L> = Vec<Result<<L as Load>::Item, Failure>>;

/// A pool's options. [`Pool::builder`] makes one.
#[derive(Debug)]
#[must_use]
pub struct PoolBuilder<L> {
    settings: Settings,
    reads: Option<usize>,
    max_read_bytes: Option<u64>,
    patience: Option<Duration>,
    source: PhantomData<fn(L)>,
}

impl<L: Load> PoolBuilder<L> {
    /// How many workers to start; one per core by default. With 0, the caller's thread loads.
    pub fn workers(mut self, workers: usize) -> Self {
        self.settings.workers = Some(workers);
        self
    }

    /// How many reads may be under way, of the keys that [need one](Load::reads); 32 by default.
    pub fn reads(self, reads: usize) -> Self {
        Self { reads: Some(reads), ..self }
    }

    /// No read starts while this many bytes wait to be decoded, or are expected; 256 MiB by default.
    pub fn max_read_bytes(self, bytes: u64) -> Self {
        Self { max_read_bytes: Some(bytes), ..self }
    }

    /// How long a read waits for the dataset's own store, while that is away; 600 s by default.
    /// Then it fails as [`Kind::Outage`](crate::Kind), which ends a loader's epoch.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    /// How long one item, or one try at reading it, may take from its start; 60 s by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = Some(Some(timeout));
        self
    }

    /// Lets items take any time.
    pub fn no_timeout(mut self) -> Self {
        self.settings.timeout = Some(None);
        self
    }

    /// How long a worker's set-up may take; by default the item time-out, but at least 10 s.
    pub fn start_timeout(mut self, timeout: Duration) -> Self {
        self.settings.start_timeout = Some(timeout);
        self
    }

    /// Starts the workers in parallel, and waits until each has run [`Load::start`].
    pub fn build(self, source: L) -> Result<Pool<L>, Error> {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let mut terms = self.settings.check(cores)?;
        let reads = Reads::new(self.reads, self.max_read_bytes)?;
        terms.readers = if terms.workers > 0 { reads.max_reads() } else { 0 };
        let crew =
            Crew::start(Loading(source), Board::new(reads, Patience::new(self.patience)), terms)?;
        Ok(Pool { crew: Arc::new(crew), draw: None })
    }
}

impl<L: Load> Pool<L> {
    /// Options for a new pool.
    pub fn builder() -> PoolBuilder<L> {
        let settings = Settings::default();
        PoolBuilder {
            settings,
            reads: None,
            max_read_bytes: None,
            patience: None,
            source: PhantomData,
        }
    }

    /// The same workers, for calls whose first key gets `draw`, and each later key the next index.
    /// Without it, every call has a new seed, and so new random crops and flips.
    #[must_use]
    pub fn with_draw(&self, draw: Draw) -> Self {
        Self { crew: self.crew.clone(), draw: Some(draw) }
    }

    /// Loads every key, and gives one result each, in order.
    ///
    /// If the pool is closed or dead, every key that is left fails at [`Stage::Worker`](crate::Stage).
    pub fn load(&self, keys: impl IntoIterator<Item = L::Key>) -> Loads<L> {
        self.load_with_progress(keys, |_, _| {})
    }

    /// As [`load`](Self::load), calling `progress(done, total)` on this thread as each key ends.
    pub fn load_with_progress(
        &self,
        keys: impl IntoIterator<Item = L::Key>,
        progress: impl FnMut(usize, usize),
    ) -> Loads<L> {
        blocked(self.gather(keys.into_iter().collect(), progress)(Wait::Block))
    }

    /// As [`load`](Self::load), but awaited, on any runtime. Dropping the future cancels the keys
    /// that have not started. A pool of no workers loads on the thread that polls.
    pub fn load_async<I: IntoIterator<Item = L::Key>>(
        &self,
        keys: I,
    ) -> impl Future<Output = Loads<L>> + Send + use<L, I> {
        let mut gather = self.gather(keys.into_iter().collect(), |_, _| {});
        poll_fn(move |context| gather(Wait::Wake(context.waker())))
    }

    /// A function that gives all of the keys' results, once they are there.
    fn gather<P: FnMut(usize, usize)>(
        &self,
        keys: Vec<L::Key>,
        mut progress: P,
    ) -> impl FnMut(Wait<'_>) -> Poll<Loads<L>> + use<L, P> {
        let (mut results, mut done) = (Vec::from_iter(keys.iter().map(|_| None)), 0);
        // All results are kept anyway, so a slow key need not hold back those behind it.
        let mut as_ready = Results::new(self.clone(), keys.into_iter(), true);
        move |wait| {
            while let Some((index, _, result)) = ready!(as_ready.next_indexed(wait)) {
                (results[index as usize], done) = (Some(result), done + 1);
                progress(done, results.len());
            }
            Poll::Ready(results.drain(..).flatten().collect())
        }
    }

    /// Gives each key with its result, in order, reading at most 8 keys per worker ahead.
    pub fn iter<I: IntoIterator<Item = L::Key>>(&self, keys: I) -> Results<L, I::IntoIter> {
        Results::new(self.clone(), keys.into_iter(), false)
    }

    /// The source that the workers run.
    pub fn source(&self) -> &L {
        &self.crew.0.work.0
    }

    /// How many workers the pool was built with.
    pub fn workers(&self) -> usize {
        self.crew.0.workers()
    }

    /// Waits for the items under way, and keeps every worker out of the source until the guard drops.
    pub fn pause(&self) -> Result<Pause, Error> {
        self.crew.0.pause()
    }

    /// Stops the workers of every clone, and waits for them for at most the time-out.
    pub fn close(&self) {
        self.crew.close();
    }

    /// Closes the pool if this is its last handle, and says whether it was.
    pub(super) fn close_if_last(self) -> bool {
        Arc::into_inner(self.crew).inspect(Crew::close).is_some()
    }
}

impl<L: Load> Clone for Pool<L> {
    fn clone(&self) -> Self {
        Self { crew: self.crew.clone(), draw: self.draw }
    }
}

impl<L: Load> fmt::Debug for Pool<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("workers", &self.workers()).finish_non_exhaustive()
    }
}
