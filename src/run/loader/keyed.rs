//! A loader over a pool and an order: its options, and its control of the pool.

use std::sync::{Arc, Mutex};

use super::ordered::Ordered;
use super::{Control, Loader, LoaderBuilder, Origin, sealed};
use crate::run::pool::{Call, Pool};
use crate::run::{Pause, lock};
use crate::schedule::Joins;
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
        LoaderBuilder::new(Keyed { pool, order }, Joins { fits: L::joins, leads: L::leads })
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
    pub fn resume(self, position: Position) -> Self {
        self.resume_from(State::Listed(position))
    }

    /// The same for a [`Loader::state`], which may be that of a stream of shards.
    pub fn resume_from(mut self, state: State) -> Self {
        self.options.resume = Some(state);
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
        let feed = Ordered::start(&pool, order, options, collate, joins)?;
        let control = KeyedControl { call: feed.call.clone(), pool: Mutex::new(Some(pool)) };
        Ok(Loader::new(feed, finish, failures, control))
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
