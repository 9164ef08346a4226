//! What a loader delivers: a batch, or a single item.

use crate::{Failure, Fault};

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
}

impl<K, T> Batch<K, T> {
    /// Collates here and now. `collate` may borrow, so it can fill a buffer of the caller's.
    pub fn map<U>(self, collate: impl FnOnce(T) -> U) -> Batch<K, U> {
        let Self { keys, indices, items, errors, failed, epoch, number } = self;
        Batch { keys, indices, items: collate(items), errors, failed, epoch, number }
    }
}

impl<K, T> Batch<K, Vec<T>> {
    pub(in crate::run) fn with_capacity(capacity: usize, epoch: u64, number: u64) -> Self {
        let (keys, indices, items) = (
            Vec::with_capacity(capacity),
            Vec::with_capacity(capacity),
            Vec::with_capacity(capacity),
        );
        Self { keys, indices, items, errors: Vec::new(), failed: Vec::new(), epoch, number }
    }

    pub(in crate::run) fn push(
        &mut self,
        key: K,
        index: u64,
        result: Result<T, Fault>,
        name: impl FnOnce(K) -> String,
    ) {
        match result {
            Ok(item) => {
                self.keys.push(key);
                self.indices.push(index);
                self.items.push(item);
            }
            Err(fault) => {
                self.errors.push(Failure::new(name(key), fault));
                self.failed.push(index);
            }
        }
    }

    /// The one position of a batch of size 1.
    pub(super) fn into_single(mut self) -> Single<K, T> {
        let loaded = self.keys.pop().zip(self.items.pop()).ok_or_else(|| self.errors.remove(0));
        let index = self.indices.pop().unwrap_or_else(|| self.failed[0]);
        Single { loaded, index, epoch: self.epoch }
    }
}

/// One position, from a loader that does not batch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Single<K, T> {
    /// The key and its item, or why it did not load.
    pub loaded: Result<(K, T), Failure>,
    /// The key's index in the caller's list, or its place in its worker's stream.
    pub index: u64,
    /// The epoch, counted from 0.
    pub epoch: u64,
}
