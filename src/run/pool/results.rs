//! A pool's results for a sequence of keys of any length, in bounded memory.

use std::collections::BTreeMap;
use std::iter::Fuse;
use std::sync::Arc;
use std::task::{Poll, ready};

use super::board::Outcome;
use super::request::{Loaded, Request};
use super::{Call, Pool};
use crate::run::{Wait, blocked};
use crate::schedule::{Window, default_prefetch, lean_prefetch};
use crate::{Draw, Error, Failure, Fault, Load, Stage};

/// Each key with its result, from [`Pool::iter`]. Dropping it cancels the keys that have not started.
#[must_use = "nothing is loaded until this is iterated"]
pub struct Results<L: Load, I> {
    call: Call<L>,
    pool: Pool<L>,
    keys: Fuse<I>,
    /// The first key's. Each later one has the next index.
    draw: Draw,
    as_ready: bool,
    window: Window<Result<L::Item, Fault>>,
    /// The keys in the window, kept here so that each has a result even if the pool dies.
    held: BTreeMap<u64, Arc<Request<L::Key>>>,
}

type Indexed<L> = (u64, <L as Load>::Key, Result<<L as Load>::Item, Failure>);

impl<L: Load, I: Iterator<Item = L::Key>> Results<L, I> {
    pub(super) fn new(pool: Pool<L>, keys: I, as_ready: bool) -> Self {
        let mut results = Self {
            call: Call::open(&pool, None),
            draw: pool.draw.unwrap_or_else(Draw::fresh),
            pool,
            keys: keys.fuse(),
            window: Window::new(1, as_ready),
            as_ready,
            held: BTreeMap::new(),
        };
        results.make_room(0);
        results
    }

    fn make_room(&mut self, reads: u64) {
        let workers = self.pool.workers() as u64;
        self.window.set_capacity(match self.as_ready {
            true => default_prefetch(workers, reads, 1),
            false => lean_prefetch(workers, reads),
        });
    }

    /// The next result, with its key's place in the input.
    pub(super) fn next_indexed(&mut self, wait: Wait<'_>) -> Poll<Option<Indexed<L>>> {
        loop {
            self.admit();
            if let Some((index, result)) = self.window.take(u64::MAX) {
                let key = self.held.remove(&index).and_then(|request| request.into_keys().pop());
                let key = key.expect("each key in the window is held");
                let result =
                    result.map_err(|fault| Failure::new(self.pool.source().name(&key), fault));
                return Poll::Ready(Some((index, key, result)));
            }
            if self.window.held() == 0 {
                return Poll::Ready(None);
            }
            match ready!(self.call.receive(wait)) {
                Ok(outcomes) => {
                    outcomes.into_iter().for_each(|(id, outcome)| self.finish(id, outcome))
                }
                Err(error) => self.fail_all(&error),
            }
        }
    }

    fn admit(&mut self) {
        // Each key is submitted alone, as the caller's iterator may be slow to give the next.
        while self.window.has_room()
            && let Some(key) = self.keys.next()
        {
            let id = self.window.open();
            let draw = Draw { index: self.draw.index.wrapping_add(id), ..self.draw };
            let request = Request::new(self.pool.source(), vec![key], vec![draw], draw.epoch, id);
            self.held.insert(id, request.clone());
            if let Some(reads) = self.call.submit(id, request) {
                self.make_room(reads);
            }
        }
    }

    fn finish(&mut self, id: u64, outcome: Outcome<L>) {
        if let Outcome::Loaded(Loaded { mut results, .. }) = outcome
            && let Some(result) = results.pop().flatten()
        {
            self.window.finish(id, result);
        }
    }

    fn fail_all(&mut self, error: &Error) {
        self.call.cancel(u64::MAX);
        for &id in self.held.keys() {
            self.window.finish(id, Err(Fault::new(Stage::Worker, error)));
        }
    }
}

impl<L: Load, I: Iterator<Item = L::Key>> Iterator for Results<L, I> {
    type Item = (L::Key, Result<L::Item, Failure>);

    fn next(&mut self) -> Option<Self::Item> {
        blocked(self.next_indexed(Wait::Block)).map(|(_, key, result)| (key, result))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (held, (least, most)) = (self.held.len(), self.keys.size_hint());
        (least.saturating_add(held), most.and_then(|most| most.checked_add(held)))
    }
}
