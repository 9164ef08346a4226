//! Keys whose results are wanted together, and how workers share them out.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use web_time::Instant;

use crate::run::{contain, lock};
use crate::schedule::Joins;
use crate::{Batch, Draw, Fault, Load, Stage};

/// A worker goes on to a request's next key, without the pool's lock, until this much time has
/// passed. So quick items cost little, and an item's time-out starts at most this early.
const STINT: Duration = Duration::from_micros(50);

pub(in crate::run) struct Request<K> {
    keys: Vec<K>,
    draws: Vec<Draw>,
    pub(super) epoch: u64,
    number: u64,
    /// Keys are claimed one at a time, so that none ever waits behind a slow one.
    claimed: AtomicUsize,
    /// The places, rising, of the keys that go to a reader first.
    to_read: Vec<usize>,
}

impl<K: Clone> Request<K> {
    pub(in crate::run) fn new(
        source: &impl Load<Key = K>,
        keys: Vec<K>,
        draws: Vec<Draw>,
        epoch: u64,
        number: u64,
    ) -> Arc<Self> {
        // If asking panics, `load` gets the key, and fails or serves it like any other.
        let waits = |key| source.reads(key) && !source.holds(key);
        let reads = |&place: &usize| contain(|| Ok(waits(&keys[place]))) == Ok(true);
        let (to_read, claimed) = ((0..keys.len()).filter(reads).collect(), AtomicUsize::new(0));
        Arc::new(Self { keys, draws, epoch, number, claimed, to_read })
    }

    pub(super) fn to_read(&self) -> &[usize] {
        &self.to_read
    }

    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }

    pub(super) fn key(&self, place: usize) -> &K {
        &self.keys[place]
    }

    pub(super) fn draw(&self, place: usize) -> Draw {
        self.draws[place]
    }

    pub(super) fn has_unclaimed(&self) -> bool {
        self.claimed.load(Relaxed) < self.len()
    }

    /// The place of a key that needs no reader, and that no other worker will load.
    pub(super) fn claim(&self) -> Option<usize> {
        let next = || Some(self.claimed.fetch_add(1, Relaxed)).filter(|&place| place < self.len());
        std::iter::from_fn(next).find(|place| self.to_read.binary_search(place).is_err())
    }

    /// The keys, which are cloned only if an abandoned thread still holds them.
    pub(super) fn into_keys(self: Arc<Self>) -> Vec<K> {
        Arc::try_unwrap(self).map_or_else(|shared| shared.keys.clone(), |request| request.keys)
    }
}

/// What one worker has loaded of one request since it last held the pool's lock. It is shared, so
/// that a panic or a time-out costs only the key under way.
pub(in crate::run) struct Stint<I>(Mutex<Haul<I>>);

pub(super) struct Haul<I> {
    /// The place of the key under way.
    pub(super) current: Option<usize>,
    pub(super) results: Vec<(usize, Result<I, Fault>)>,
}

impl<I> Stint<I> {
    /// A stint that starts at `place`, and is likely to load `expected` keys.
    pub(super) fn new(place: usize, expected: usize) -> Self {
        Self(Mutex::new(Haul { current: Some(place), results: Vec::with_capacity(expected) }))
    }

    /// Loads keys until the time is up. A fault is that of the current key, and ends the state.
    pub(super) fn run<L: Load<Item = I>>(
        &self,
        source: &L,
        state: &mut L::State,
        request: &Request<L::Key>,
    ) -> Result<(), Fault> {
        let end = request.has_unclaimed().then(|| Instant::now() + STINT);
        let mut current = lock(&self.0).current;
        while let Some(place) = current {
            let result = match source.load(state, request.key(place), request.draw(place)) {
                Err(fault) if fault.stage == Stage::Worker => return Err(fault),
                result => result,
            };
            let in_time = end.is_some_and(|end| Instant::now() < end);
            let mut haul = lock(&self.0);
            if haul.current.is_none() {
                // The key timed out, and has its result already.
                break;
            }
            haul.results.push((place, result));
            current = if in_time { request.claim() } else { None };
            haul.current = current;
        }
        Ok(())
    }

    /// Takes all that was loaded. The worker, if it is still there, adds nothing more.
    pub(super) fn end(&self) -> Haul<I> {
        std::mem::replace(&mut lock(&self.0), Haul { current: None, results: Vec::new() })
    }
}

/// A request, and the results that it has so far.
pub(in crate::run) struct Loaded<L: Load> {
    pub(super) request: Arc<Request<L::Key>>,
    pub(super) results: Vec<Option<Result<L::Item, Fault>>>,
    pub(super) missing: usize,
    /// How many workers are on a stint in it.
    pub(super) stints: usize,
    /// How many of its reads have started.
    pub(super) reads: usize,
}

impl<L: Load> Loaded<L> {
    pub(super) fn new(request: Arc<Request<L::Key>>) -> Self {
        let results = request.keys.iter().map(|_| None).collect();
        Self { missing: request.len(), request, results, stints: 0, reads: 0 }
    }

    pub(in crate::run) fn into_batch(
        self,
        source: &L,
        joins: Joins<L::Item>,
    ) -> Batch<L::Key, Vec<L::Item>> {
        let Request { epoch, number, .. } = *self.request;
        let indices = Vec::from_iter(self.request.draws.iter().map(|draw| draw.index));
        let keys = self.request.into_keys();
        let loaded = || self.results.iter().flatten().flatten();
        let sound = |result: &Result<_, _>| {
            result.as_ref().is_ok_and(|item| joins.check(item, loaded()).is_ok())
        };
        if self.results.iter().flatten().all(sound) {
            let items = self.results.into_iter().filter_map(|result| result?.ok()).collect();
            return Batch { keys, indices, items, ..Batch::with_capacity(0, epoch, number) };
        }
        let mut batch = Batch::with_capacity(keys.len(), epoch, number);
        for ((key, index), result) in
            keys.into_iter().zip(indices).zip(self.results.into_iter().flatten())
        {
            batch.push(key, index, result, joins, |key| source.name(&key));
        }
        batch
    }
}
