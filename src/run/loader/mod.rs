//! The loader: batches, epoch after epoch, from a pool and an order or from streams.

mod builder;
mod collate;
mod drive;
mod epoch;
mod keyed;
mod ordered;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use builder::Finish;
pub(super) use builder::sealed;
pub use builder::{LoaderBuilder, Origin};
pub use collate::Filled;
pub(crate) use collate::{Collate, Contents, Delivered, Delivery, Spares};
use drive::{Drive, Driven};
pub use epoch::{AsyncEpoch, Epoch};
pub use keyed::Keyed;
use web_time::Instant;

use super::{Pause, Wait, blocked, lock};
use crate::schedule::{Failures, Tally};
use crate::{Error, Position, State, Stats};

/// The consumer's side of a loader. One thread at a time uses it.
pub(crate) trait Feed: Send + 'static {
    type Key;
    type Item;

    /// Enters an epoch, discarding one that was left early.
    fn begin(&mut self);
    fn next(&mut self, wait: Wait<'_>) -> Poll<Option<Delivered<Self::Key, Self::Item>>>;
    fn set_epoch(&mut self, epoch: u64, skip: u32) -> Result<(), Error>;
    fn resume(&mut self, state: State) -> Result<(), Error>;
    fn progress(&self) -> Progress;

    /// The key as text, if it may lie in a shard.
    fn name(&self, _key: &Self::Key) -> Option<String> {
        None
    }
}

/// The workers' side of a loader. Any thread may use it, even while the consumer waits.
pub(crate) trait Control: Send + Sync + 'static {
    fn pause(&self) -> Result<Pause, Error>;
    fn close(&self);
}

#[derive(Clone)]
pub(crate) struct Progress {
    /// The batches of this rank's epoch, and about how many samples they hold.
    pub(crate) len: Option<u64>,
    pub(crate) samples: Option<u64>,
    pub(crate) state: Result<State, Error>,
    /// Whether the latest delivery was a whole batch, or the last item of one.
    pub(crate) ends_batch: bool,
}

struct Consumer<B> {
    /// Gone once the loader is closed.
    drive: Option<Box<dyn Drive<B>>>,
    /// Counts the epochs entered, so that an [`Epoch`] can tell that it was superseded.
    turn: u64,
    tally: Tally,
}

struct Inner<B> {
    consumer: Mutex<Consumer<B>>,
    /// A copy that can be read while the consumer waits.
    report: Mutex<(Progress, Stats)>,
    control: Box<dyn Control>,
    started: Instant,
}

impl<B> Inner<B> {
    /// Runs one of the consumer's calls, and counts its time as waiting.
    fn timed<R>(&self, call: impl FnOnce(&mut Consumer<B>) -> Poll<R>) -> Poll<R> {
        let consumer = &mut *lock(&self.consumer);
        consumer.tally.call(self.started.elapsed());
        let result = call(consumer);
        if result.is_ready() {
            consumer.tally.leave(self.started.elapsed());
        }
        if let Some(drive) = &consumer.drive {
            *lock(&self.report) = (drive.progress(), consumer.tally.stats());
        }
        result
    }
}

/// Delivers batches of type `B` ahead of their consumer, epoch after epoch.
///
/// [`Loader::open`] makes one of tensors from names, [`Loader::builder`] one from a pool and an
/// order, and [`Loader::stream`] one from a stream. Clones are handles of the same loader. Dropping
/// the last, and its [`Epoch`], stops its work without waiting.
pub struct Loader<B>(Arc<Inner<B>>);

impl<B: 'static> Loader<B> {
    pub(crate) fn new<F: Feed>(
        feed: F,
        finish: Finish<F::Key, F::Item, B>,
        failures: Option<Failures>,
        control: impl Control,
    ) -> Self {
        let report = Mutex::new((feed.progress(), Stats::default()));
        let drive: Box<dyn Drive<B>> = Box::new(Driven::new(feed, finish, failures));
        let consumer =
            Mutex::new(Consumer { drive: Some(drive), turn: 0, tally: Tally::default() });
        let (control, started) = (Box::new(control), Instant::now());
        Self(Arc::new(Inner { consumer, report, control, started }))
    }
}

impl<B> Loader<B> {
    /// Enters the next epoch. If the last one was left early, its rest is discarded.
    ///
    /// The iterator does not borrow the loader, so the loop may ask for a position, or pause.
    pub fn epoch(&mut self) -> Epoch<B> {
        let turn = blocked(self.0.timed(|consumer| {
            consumer.drive.iter_mut().for_each(|drive| drive.begin());
            consumer.turn += 1;
            Poll::Ready(consumer.turn)
        }));
        Epoch::new(self.0.clone(), turn)
    }

    /// As [`epoch`](Self::epoch), but each batch is awaited, and no thread blocks meanwhile.
    pub fn epoch_async(&mut self) -> AsyncEpoch<B> {
        AsyncEpoch(self.epoch())
    }

    /// Discards all that is prefetched, and makes `epoch` the next one, from its start.
    pub fn set_epoch(&mut self, epoch: u64) -> Result<(), Error> {
        self.skip_into(epoch, 0)
    }

    /// The same, but the epoch's first `skip` batches are left out, and not loaded.
    pub fn skip_into(&mut self, epoch: u64, skip: u32) -> Result<(), Error> {
        self.jump(|drive| drive.set_epoch(epoch, skip))
    }

    /// Discards all that is prefetched, and makes the next epoch go on from a saved
    /// [`state`](Self::state). One that is refused changes nothing.
    pub fn load_state(&mut self, state: State) -> Result<(), Error> {
        self.jump(|drive| drive.resume(state))
    }

    fn jump(&self, jump: impl FnOnce(&mut dyn Drive<B>) -> Result<(), Error>) -> Result<(), Error> {
        blocked(self.0.timed(|consumer| {
            jump(consumer.drive.as_deref_mut().ok_or(Error::Closed)?)?;
            consumer.turn += 1;
            Poll::Ready(Ok(()))
        }))
    }

    /// How many batches the whole of the current epoch has on this rank. Streams do not know.
    #[expect(clippy::len_without_is_empty, reason = "a stream cannot tell")]
    pub fn len(&self) -> Option<u64> {
        lock(&self.0.report).0.len
    }

    /// The place after the last batch that was delivered, for [`LoaderBuilder::resume`].
    ///
    /// Streams and as-ready delivery have none.
    pub fn position(&self) -> Result<Position, Error> {
        self.state()?.listed()
    }

    /// The [`position`](Self::position), or that in a stream of shards.
    pub fn state(&self) -> Result<State, Error> {
        lock(&self.0.report).0.state.clone()
    }

    /// What was delivered so far, and how long the consumer waited.
    pub fn stats(&self) -> Stats {
        lock(&self.0.report).1
    }

    /// Waits for the items under way, and keeps every worker out of the source until the guard drops.
    pub fn pause(&self) -> Result<Pause, Error> {
        self.0.control.pause()
    }

    /// Stops loading, and waits for the workers for at most the time-out.
    ///
    /// A pool that has other handles stays open. The position and the statistics stay readable.
    pub fn close(&self) {
        self.0.control.close();
        let drive = lock(&self.0.consumer).drive.take();
        drop(drive);
    }
}

impl<B> Clone for Loader<B> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<B> fmt::Debug for Loader<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader").field("stats", &self.stats()).finish_non_exhaustive()
    }
}
