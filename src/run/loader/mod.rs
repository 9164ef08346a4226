//! The loader: batches, epoch after epoch, from a pool and an order or from streams.

mod batch;
mod builder;
mod collate;
mod keyed;
mod stats;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use batch::{Batch, Single};
pub(super) use builder::{Finish, sealed};
pub use builder::{LoaderBuilder, Origin};
pub use collate::Filled;
pub(super) use collate::{Collate, Contents, Delivered, collate_error};
pub use keyed::Keyed;
pub use stats::Stats;

use super::{Pause, lock};
use crate::{Error, Position};

/// The consumer's side of a loader. One thread at a time uses it.
pub(super) trait Feed: Send + 'static {
    type Key;
    type Item;

    /// Enters an epoch, discarding one that was left early.
    fn begin(&mut self);
    fn next(&mut self) -> Option<Delivered<Self::Key, Self::Item>>;
    fn set_epoch(&mut self, epoch: u64) -> Result<(), Error>;
    fn progress(&self) -> Progress;
}

/// The workers' side of a loader. Any thread may use it, even while the consumer waits.
pub(super) trait Control: Send + Sync + 'static {
    fn pause(&self) -> Result<Pause, Error>;
    fn close(&self);
}

#[derive(Clone)]
pub(super) struct Progress {
    pub(super) len: Option<u64>,
    pub(super) position: Result<Position, Error>,
}

/// A [`Feed`] with its batches in their final form, and so without its own types.
trait Drive<B>: Send {
    fn begin(&mut self);
    fn next(&mut self, stats: &mut Stats) -> Option<Result<B, Error>>;
    fn set_epoch(&mut self, epoch: u64) -> Result<(), Error>;
    fn progress(&self) -> Progress;
}

impl<F: Feed, B> Drive<B> for (F, Finish<F::Key, F::Item, B>) {
    fn begin(&mut self) {
        self.0.begin();
    }

    fn next(&mut self, stats: &mut Stats) -> Option<Result<B, Error>> {
        Some(self.0.next()?.map(|batch| {
            stats.batches += 1;
            stats.items += batch.keys.len() as u64;
            stats.failures += batch.errors.len() as u64;
            (self.1)(batch)
        }))
    }

    fn set_epoch(&mut self, epoch: u64) -> Result<(), Error> {
        self.0.set_epoch(epoch)
    }

    fn progress(&self) -> Progress {
        self.0.progress()
    }
}

struct Consumer<B> {
    /// Gone once the loader is closed.
    drive: Option<Box<dyn Drive<B>>>,
    /// Counts the epochs entered, so that an [`Epoch`] can tell that it was superseded.
    turn: u64,
    stats: Stats,
    first_batch: Option<Instant>,
}

struct Inner<B> {
    consumer: Mutex<Consumer<B>>,
    /// A copy that can be read while the consumer waits.
    report: Mutex<(Progress, Stats)>,
    control: Box<dyn Control>,
}

impl<B> Inner<B> {
    /// Runs one of the consumer's calls, and counts its time as waiting.
    fn timed<R>(&self, call: impl FnOnce(&mut Consumer<B>) -> R) -> R {
        let consumer = &mut *lock(&self.consumer);
        let called = Instant::now();
        let result = call(consumer);
        let Consumer { drive, stats, first_batch, .. } = consumer;
        let now = Instant::now();
        if let Some(first_batch) = first_batch {
            stats.waited += now - called;
            stats.elapsed = now - *first_batch;
        } else {
            stats.first_wait += now - called;
            *first_batch = (stats.batches > 0).then_some(now);
        }
        if let Some(drive) = drive {
            *lock(&self.report) = (drive.progress(), *stats);
        }
        result
    }
}

/// Delivers batches of type `B` ahead of their consumer, epoch after epoch.
///
/// [`Loader::builder`] makes one from a pool and an order, and [`Loader::stream`] from a stream.
/// Dropping it, and its [`Epoch`], stops its work without waiting.
pub struct Loader<B>(Arc<Inner<B>>);

impl<B: 'static> Loader<B> {
    pub(super) fn new<F: Feed>(
        feed: F,
        finish: Finish<F::Key, F::Item, B>,
        control: impl Control,
    ) -> Self {
        let report = Mutex::new((feed.progress(), Stats::default()));
        let drive: Box<dyn Drive<B>> = Box::new((feed, finish));
        let consumer =
            Consumer { drive: Some(drive), turn: 0, stats: Stats::default(), first_batch: None };
        Self(Arc::new(Inner { consumer: Mutex::new(consumer), report, control: Box::new(control) }))
    }
}

impl<B> Loader<B> {
    /// Enters the next epoch. If the last one was left early, its rest is discarded.
    ///
    /// The iterator does not borrow the loader, so the loop may ask for a position, or pause.
    pub fn epoch(&mut self) -> Epoch<B> {
        let turn = self.0.timed(|consumer| {
            consumer.drive.iter_mut().for_each(|drive| drive.begin());
            consumer.turn += 1;
            consumer.turn
        });
        Epoch { inner: self.0.clone(), turn, ended: false, paused: false }
    }

    /// Discards all that is prefetched, and makes `epoch` the next one, from its start.
    pub fn set_epoch(&mut self, epoch: u64) -> Result<(), Error> {
        self.0.timed(|consumer| {
            consumer.drive.as_mut().ok_or(Error::Closed)?.set_epoch(epoch)?;
            consumer.turn += 1;
            Ok(())
        })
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
        lock(&self.0.report).0.position.clone()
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

impl<B> fmt::Debug for Loader<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader").field("stats", &self.stats()).finish_non_exhaustive()
    }
}

/// One epoch's batches, from [`Loader::epoch`].
///
/// A key's failure is in its batch, not an `Err`. After [`Error::Collate`] and [`Error::Stream`]
/// the epoch goes on, and so it does after [`Error::Paused`] if the guard is dropped first. Any
/// other error is its last element.
#[must_use = "an epoch that is not iterated is skipped"]
pub struct Epoch<B> {
    inner: Arc<Inner<B>>,
    turn: u64,
    ended: bool,
    paused: bool,
}

impl<B> Iterator for Epoch<B> {
    type Item = Result<B, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let next = self.inner.timed(|consumer| match &mut consumer.drive {
            None => Some(Err(Error::Closed)),
            Some(drive) if consumer.turn == self.turn => drive.next(&mut consumer.stats),
            Some(_) => Some(Err(Error::Invalid("this epoch was left for a later one".into()))),
        });
        let was_paused =
            std::mem::replace(&mut self.paused, matches!(next, Some(Err(Error::Paused))));
        self.ended = match next {
            Some(Ok(_) | Err(Error::Collate(_) | Error::Stream(_))) => false,
            // A loop that skips errors must not spin for as long as it holds the guard.
            Some(Err(Error::Paused)) => was_paused,
            _ => true,
        };
        next
    }
}

impl<B> std::iter::FusedIterator for Epoch<B> {}
