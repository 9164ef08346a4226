//! What a loader delivers, and which items may share a batch.

use crate::{Failure, Fault};

/// Which items may share a batch.
pub(crate) struct Joins<I> {
    /// Refuses an item, its first argument, that cannot share a batch with that batch's leader.
    pub(crate) fits: fn(&I, &I) -> Result<(), Fault>,
    /// The leader is the first item that this accepts.
    pub(crate) leads: fn(&I) -> bool,
}

impl<I> Joins<I> {
    pub(crate) fn new(fits: fn(&I, &I) -> Result<(), Fault>) -> Self {
        Self { fits, leads: |_| true }
    }

    /// Refuses an `item` that cannot share a batch with the `others`.
    pub(crate) fn check<'a>(
        self,
        item: &I,
        mut others: impl Iterator<Item = &'a I>,
    ) -> Result<(), Fault>
    where
        I: 'a,
    {
        others.find(|other| (self.leads)(other)).map_or(Ok(()), |leader| (self.fits)(item, leader))
    }
}

impl<I> Clone for Joins<I> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I> Copy for Joins<I> {}

/// The keys of some positions, with what they loaded to.
///
/// A failed key is in `errors` and `failed` alone, and nothing takes its place. So a batch may
/// hold fewer items than the batch size, or none.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Batch<K, T> {
    /// The keys that loaded.
    pub keys: Vec<K>,
    /// Each key's index in the caller's list, or its place in its worker's stream.
    pub indices: Vec<u64>,
    /// One item per key, or what collate made of them.
    pub items: T,
    /// The keys that did not load, and why.
    pub errors: Vec<Failure>,
    /// The index of each error's key.
    pub failed: Vec<u64>,
    /// The epoch, counted from 0.
    pub epoch: u64,
    /// The batch's place in this rank's epoch, from 0.
    pub number: u64,
    /// Each error's place among the batch's keys and errors together.
    pub(crate) slots: Vec<usize>,
    /// Whether its keys are others, in the place of its own, none of which loaded.
    pub(crate) stands_in: bool,
}

/// For each place of a batch that is filled up to `size`, which of its `loaded` items is there.
pub(crate) fn filled(loaded: usize, size: usize) -> impl Iterator<Item = usize> + Clone {
    (0..loaded).cycle().take(size.max(loaded))
}

impl<K, T> Batch<K, T> {
    /// Collates here and now. `collate` may borrow, so it can fill a buffer of the caller's.
    pub fn map<U>(self, collate: impl FnOnce(T) -> U) -> Batch<K, U> {
        let Self { keys, indices, items, errors, failed, epoch, number, slots, stands_in } = self;
        let items = collate(items);
        Batch { keys, indices, items, errors, failed, epoch, number, slots, stands_in }
    }

    /// This batch in the place of `empty`, whose errors it takes for its own.
    pub(crate) fn standing_in(self, empty: Self) -> Self {
        let Self { errors, failed, slots, .. } = empty;
        Self { errors, failed, slots, stands_in: true, ..self }
    }

    /// How many of its own keys loaded.
    pub(crate) fn loaded(&self) -> usize {
        if self.stands_in { 0 } else { self.keys.len() }
    }
}

impl<K, T> Batch<K, Vec<T>> {
    pub(crate) fn with_capacity(capacity: usize, epoch: u64, number: u64) -> Self {
        let (keys, indices, items) = (
            Vec::with_capacity(capacity),
            Vec::with_capacity(capacity),
            Vec::with_capacity(capacity),
        );
        let (errors, failed, slots, stands_in) = Default::default();
        Self { keys, indices, items, errors, failed, epoch, number, slots, stands_in }
    }

    /// Adds a key's result. One that may not join those before it fails alone.
    pub(crate) fn push(
        &mut self,
        key: K,
        index: u64,
        result: Result<T, Fault>,
        joins: Joins<T>,
        name: impl FnOnce(K) -> String,
    ) {
        let join = |item| joins.check(&item, self.items.iter()).map(|()| item);
        match result.and_then(join) {
            Ok(item) => {
                self.keys.push(key);
                self.indices.push(index);
                self.items.push(item);
            }
            Err(fault) => {
                self.slots.push(self.keys.len() + self.errors.len());
                self.errors.push(Failure::new(name(key), fault));
                self.failed.push(index);
            }
        }
    }

    /// The one position of a batch of size 1.
    pub(crate) fn into_single(mut self, ends_batch: bool) -> Single<K, T> {
        let loaded = self.keys.pop().zip(self.items.pop()).ok_or_else(|| self.errors.remove(0));
        let index = self.indices.pop().unwrap_or_else(|| self.failed[0]);
        Single { loaded, index, epoch: self.epoch, number: self.number, ends_batch }
    }
}

/// One position, from a loader that delivers its items one by one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Single<K, T> {
    /// The key and its item, or why it did not load.
    pub loaded: Result<(K, T), Failure>,
    /// The key's index in the caller's list, or its place in its worker's stream.
    pub index: u64,
    /// The epoch, counted from 0.
    pub epoch: u64,
    /// The place, in this rank's epoch, of the batch that it belongs to.
    pub number: u64,
    /// Whether it is the last of that batch.
    pub ends_batch: bool,
}
