//! A loader over a pool and an order: it drives the schedule, on the consumer's thread.
//!
//! Room in the window only ever comes from the consumer, so no other thread needs to admit work.

use std::sync::{Arc, Mutex};
use std::task::{Poll, ready};

use super::{
    Collate, Contents, Control, Delivered, Feed, Loader, LoaderBuilder, Origin, Progress, sealed,
};
use crate::run::pool::{Call, Outcome, Pool, Request};
use crate::run::{Pause, Wait, contain, lock};
use crate::schedule::{Joins, Next, Options, Sample, Schedule, Ticket};
use crate::{Batch, Error, Load, Order, Position, State};

/// The [`Origin`] of a loader that loads an order's keys on a pool.
pub struct Keyed<L: Load> {
    pool: Pool<L>,
    order: Order<L::Key>,
}

impl<L: Load> sealed::Sealed for Keyed<L> {}

impl<L: Load> Origin for Keyed<L> {
    type Key = L::Key;
    type Item = L::Item;
}

impl<K: 'static, I: 'static> Loader<Batch<K, Vec<I>>> {
    /// Options for a loader that loads the keys of `order` on `pool`.
    pub fn builder<L: Load<Key = K, Item = I>>(
        pool: Pool<L>,
        order: Order<K>,
    ) -> LoaderBuilder<Keyed<L>, Batch<K, Vec<I>>> {
        LoaderBuilder::new(Keyed { pool, order }, L::joins)
    }
}

impl<L: Load, B: 'static> LoaderBuilder<Keyed<L>, B> {
    /// How many batches, in total, may be loading or waiting; never more than one epoch's.
    ///
    /// The default covers 16 items per worker, and at least 4 batches.
    pub fn prefetch(mut self, batches: usize) -> Self {
        self.options.prefetch = Some(batches as u64);
        self
    }

    /// Delivers an epoch's batches as they finish, so that a slow one holds up no other.
    pub fn as_ready(mut self, as_ready: bool) -> Self {
        self.options.as_ready = as_ready;
        self
    }

    /// Gives every rank the same number of batches, the last one empty if need be, so that no rank
    /// is left waiting in a collective, and no key is repeated or dropped.
    pub fn even_batches(mut self, even_batches: bool) -> Self {
        self.options.even_batches = even_batches;
        self
    }

    /// Starts at a saved position. The order needs the same seed and length as it had then.
    pub fn resume(mut self, position: Position) -> Self {
        self.options.resume = Some(position);
        self
    }

    /// Leaves the batches with these numbers out of the first epoch, without loading them.
    pub fn skip_batches(mut self, numbers: impl IntoIterator<Item = u64>) -> Self {
        self.options.skip.extend(numbers);
        self
    }

    /// The share of an epoch's samples that may fail; 0.1 by default. Past it, and past 16 samples,
    /// the epoch ends with [`Error::Failures`]. So it does when all fail, or 1,000 in a row.
    pub fn max_failures(mut self, share: f64) -> Self {
        self.options.max_failures = Some(share);
        self
    }

    /// Leaves failures to a loop that reads each batch's `errors`: none is logged, or ends an epoch.
    pub fn keep_going(mut self, keep_going: bool) -> Self {
        self.options.keep_going = keep_going;
        self
    }

    /// Checks the options, and starts prefetching.
    pub fn start(self) -> Result<Loader<B>, Error> {
        self.check()?;
        let Self { origin: Keyed { pool, order }, options, collate, joins, finish, .. } = self;
        let failures = options.failures()?;
        let feed = KeyedFeed::start(&pool, order, options, collate, joins)?;
        let control = KeyedControl { call: feed.call.clone(), pool: Mutex::new(Some(pool)) };
        Ok(Loader::new(feed, finish, failures, control))
    }
}

/// Sampling runs ahead of the consumer, so a panic is kept until the epoch that it belongs to.
fn sample<K>(order: &Order<K>, epoch: u64) -> Result<Sample, Error> {
    contain(|| Ok(order.sample(epoch)))
        .map_err(|fault| Error::Invalid(format!("the sampler {}", fault.message)))?
}

pub(crate) struct KeyedFeed<L: Load> {
    call: Arc<Call<L>>,
    order: Order<L::Key>,
    joins: Joins<L::Item>,
    schedule: Schedule<Outcome<L>>,
}

impl<L: Load> KeyedFeed<L> {
    pub(crate) fn start(
        pool: &Pool<L>,
        order: Order<L::Key>,
        mut options: Options,
        collate: Option<Collate<L::Item>>,
        joins: Joins<L::Item>,
    ) -> Result<Self, Error> {
        options.workers = pool.workers() as u64;
        let rules = order.rules()?.clone();
        let schedule = Schedule::new(rules, options, &mut |epoch| sample(&order, epoch))?;
        let call = Arc::new(Call::open(pool, collate.map(|collate| (collate, joins))));
        call.check_open()?;
        let mut feed = Self { call, order, joins, schedule };
        feed.admit();
        Ok(feed)
    }

    fn admit(&mut self) {
        let Self { call, order, schedule, .. } = self;
        while let Some(Ticket { id, epoch, number, indices, seeds }) =
            schedule.admit(&mut |epoch| sample(order, epoch))
        {
            match contain(|| Ok(indices.iter().map(|&index| order.key(index)).collect())) {
                Ok(keys) => {
                    let request = Request::new(call.source(), keys, indices, seeds, epoch, number);
                    if let Some(reads) = call.submit(id, request) {
                        schedule.expect_reads(reads);
                    }
                }
                Err(fault) => {
                    let error = Error::Invalid(format!("making a key {}", fault.message));
                    schedule.finish(id, Outcome::Collated(Err(error)));
                }
            }
        }
    }

    /// Stops the work that the schedule has discarded, and fills the room that this leaves.
    fn refill(&mut self) {
        self.call.cancel(self.schedule.floor());
        self.admit();
    }

    fn take(&mut self, wait: Wait<'_>) -> Poll<Result<Option<Outcome<L>>, Error>> {
        self.call.check_open()?;
        loop {
            let next = self.schedule.take();
            // Every step ends with this, so whatever `take` waits for has been submitted.
            if !matches!(next, Next::Wait) {
                self.admit();
            }
            match next {
                Next::Ready(_, outcome) => return Poll::Ready(Ok(Some(outcome))),
                Next::End => return Poll::Ready(Ok(None)),
                Next::Failed(error) => return Poll::Ready(Err(error)),
                Next::Wait => {
                    for (id, outcome) in ready!(self.call.receive(wait))? {
                        self.schedule.finish(id, outcome);
                    }
                }
            }
        }
    }
}

impl<L: Load> Feed for KeyedFeed<L> {
    type Key = L::Key;
    type Item = L::Item;

    fn begin(&mut self) {
        self.schedule.begin();
        self.refill();
    }

    fn next(&mut self, wait: Wait<'_>) -> Poll<Option<Delivered<L::Key, L::Item>>> {
        let taken = ready!(self.take(wait));
        let deliver = |outcome| match outcome {
            Outcome::Loaded(loaded) => {
                Ok(loaded.into_batch(self.call.source(), self.joins).map(Contents::Items))
            }
            Outcome::Collated(batch) => batch,
        };
        Poll::Ready(taken.transpose().map(|outcome| outcome.and_then(deliver)))
    }

    fn set_epoch(&mut self, epoch: u64) -> Result<(), Error> {
        self.call.check_open()?;
        self.schedule.set_epoch(epoch)?;
        self.refill();
        Ok(())
    }

    fn resume(&mut self, state: State) -> Result<(), Error> {
        self.call.check_open()?;
        self.schedule.resume(state.listed()?, &mut |epoch| sample(&self.order, epoch))?;
        self.refill();
        Ok(())
    }

    fn progress(&self) -> Progress {
        let Self { schedule, .. } = self;
        let (len, samples) = (Some(schedule.len()), Some(schedule.samples()));
        let state = schedule.position().map(State::Listed);
        Progress { len, samples, state, ends_batch: schedule.ends_batch() }
    }

    fn name(&self, key: &L::Key) -> Option<String> {
        self.order.name.map(|name| name(key))
    }
}

struct KeyedControl<L: Load> {
    call: Arc<Call<L>>,
    /// Gone once the loader is closed.
    pool: Mutex<Option<Pool<L>>>,
}

impl<L: Load> Control for KeyedControl<L> {
    fn pause(&self) -> Result<Pause, Error> {
        lock(&self.pool).as_ref().ok_or(Error::Closed)?;
        self.call.pause()
    }

    fn close(&self) {
        self.call.hang_up();
        let Some(pool) = lock(&self.pool).take() else { return };
        if !pool.close_if_last() {
            self.call.wait_for_workers();
        }
    }
}

/// For a loader that has its pool to itself.
impl<L: Load> Control for Pool<L> {
    fn pause(&self) -> Result<Pause, Error> {
        Pool::pause(self)
    }

    fn close(&self) {
        Pool::close(self);
    }
}
