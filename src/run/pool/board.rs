//! A pool's tasks: each call's requests, from submitted to done.
//!
//! Workers take single keys, so that all of them share the oldest request of a call.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::run::crew::{Claimant, Wake, Work};
use crate::run::loader::{Collate, Delivered, collate_error};
use crate::{Batch, Draw, Fault, Load, WorkerInfo};

/// Keys whose results are wanted together.
#[derive(Clone)]
pub(in crate::run) struct Request<K> {
    pub(in crate::run) keys: Vec<K>,
    pub(in crate::run) indices: Vec<u64>,
    pub(in crate::run) seed: u64,
    pub(in crate::run) epoch: u64,
    pub(in crate::run) number: u64,
}

/// A request, and the results that it has so far.
pub(in crate::run) struct Loaded<L: Load> {
    request: Arc<Request<L::Key>>,
    pub(super) results: Vec<Option<Result<L::Item, Fault>>>,
    claimed: usize,
    settled: usize,
}

impl<L: Load> Loaded<L> {
    pub(super) fn new(request: Arc<Request<L::Key>>) -> Self {
        let results = request.keys.iter().map(|_| None).collect();
        Self { request, results, claimed: 0, settled: 0 }
    }

    pub(in crate::run) fn into_batch(self, source: &L) -> Batch<L::Key, Vec<L::Item>> {
        // The keys are cloned only if an abandoned thread still holds them.
        let Request { keys, indices, epoch, number, .. } = Arc::unwrap_or_clone(self.request);
        let mut batch = Batch::with_capacity(keys.len(), epoch, number);
        for ((key, index), result) in
            keys.into_iter().zip(indices).zip(self.results.into_iter().flatten())
        {
            batch.push(key, index, result, |key| source.name(&key));
        }
        batch
    }
}

/// How a request ended.
pub(in crate::run) enum Outcome<L: Load> {
    Loaded(Loaded<L>),
    Collated(Delivered<L::Key, L::Item>),
}

/// One call's requests, each under the id that its window gave it.
pub(super) struct Queue<L: Load> {
    collate: Option<Collate<L::Item>>,
    loading: BTreeMap<u64, Loaded<L>>,
    /// Requests below this id have no key left to claim.
    claim_from: u64,
    to_collate: VecDeque<(u64, Loaded<L>)>,
    pub(super) done: Vec<(u64, Outcome<L>)>,
}

impl<L: Load> Queue<L> {
    pub(super) fn submit(&mut self, id: u64, loaded: Loaded<L>, wake: &mut Wake) {
        wake.any_workers += loaded.results.len().max(1);
        if loaded.results.is_empty() {
            self.complete(id, loaded, wake);
        } else {
            self.loading.insert(id, loaded);
        }
    }

    /// Gives up the requests below `floor`, and returns them to be dropped.
    pub(super) fn cancel(&mut self, floor: u64) -> impl Sized + use<L> {
        let wanted = self.loading.split_off(&floor);
        let (kept, cancelled) = self.to_collate.drain(..).partition(|(id, _)| *id >= floor);
        self.to_collate = kept;
        let done: Vec<_> = self.done.extract_if(.., |(id, _)| *id < floor).collect();
        (std::mem::replace(&mut self.loading, wanted), cancelled, done)
    }

    fn claim(&mut self, call: u64) -> Option<(Ticket, Task<L>)> {
        if let Some(collate) = &self.collate
            && let Some((id, loaded)) = self.to_collate.pop_front()
        {
            let part = Part::Collate { epoch: loaded.request.epoch };
            return Some((Ticket { call, id, part }, Task::Collate(loaded, collate.clone())));
        }
        let (&id, loaded) = self.loading.range_mut(self.claim_from..).next()?;
        let place = loaded.claimed;
        loaded.claimed += 1;
        self.claim_from = id + u64::from(loaded.claimed == loaded.results.len());
        Some((
            Ticket { call, id, part: Part::Key(place) },
            Task::Load(loaded.request.clone(), place),
        ))
    }

    fn complete(&mut self, id: u64, loaded: Loaded<L>, wake: &mut Wake) {
        if self.collate.is_some() {
            self.to_collate.push_back((id, loaded));
        } else {
            self.deliver(id, Outcome::Loaded(loaded), wake);
        }
    }

    fn deliver(&mut self, id: u64, outcome: Outcome<L>, wake: &mut Wake) {
        // A consumer takes all that is done, so it was woken already if anything is left here.
        wake.consumers |= self.done.is_empty();
        self.done.push((id, outcome));
    }
}

/// The queues of all open calls.
pub(in crate::run) struct Board<L: Load> {
    pub(super) queues: BTreeMap<u64, Queue<L>>,
    next_call: u64,
    /// The call that was served last; calls take turns.
    served: u64,
}

impl<L: Load> Default for Board<L> {
    fn default() -> Self {
        Self { queues: BTreeMap::new(), next_call: 0, served: 0 }
    }
}

impl<L: Load> Board<L> {
    pub(super) fn open(&mut self, collate: Option<Collate<L::Item>>) -> u64 {
        self.next_call += 1;
        let (loading, to_collate, done) = Default::default();
        self.queues
            .insert(self.next_call, Queue { collate, loading, claim_from: 0, to_collate, done });
        self.next_call
    }
}

#[derive(Clone, Copy)]
pub(in crate::run) struct Ticket {
    pub(super) call: u64,
    id: u64,
    part: Part,
}

#[derive(Clone, Copy)]
enum Part {
    Key(usize),
    Collate { epoch: u64 },
}

pub(in crate::run) enum Task<L: Load> {
    Load(Arc<Request<L::Key>>, usize),
    Collate(Loaded<L>, Collate<L::Item>),
}

pub(in crate::run) enum Done<L: Load> {
    Item(L::Item),
    Collated(Delivered<L::Key, L::Item>),
}

/// The work of running a source.
pub(in crate::run) struct Loading<L>(pub(super) L);

impl<L: Load> Work for Loading<L> {
    type Board = Board<L>;
    type State = L::State;
    type Ticket = Ticket;
    type Task = Task<L>;
    type Done = Done<L>;

    const NEEDS_EVERY_WORKER: bool = false;

    fn start(&self, worker: WorkerInfo) -> Result<L::State, Fault> {
        self.0.start(worker)
    }

    fn claim(board: &mut Board<L>, by: Claimant, _: &mut Wake) -> Option<(Ticket, Task<L>)> {
        let Board { queues, served, .. } = board;
        let claim = |(&call, queue): (&u64, &mut Queue<L>)| queue.claim(call);
        let claimed = match by {
            Claimant::Caller(call) => queues.get_mut(&call)?.claim(call),
            Claimant::Worker(_) => {
                let later = queues.range_mut(*served + 1..).find_map(claim);
                later.or_else(|| queues.range_mut(..=*served).find_map(claim))
            }
        };
        claimed.inspect(|(ticket, _)| *served = ticket.call)
    }

    fn run(&self, state: &mut L::State, task: Task<L>) -> Result<Done<L>, Fault> {
        match task {
            Task::Load(request, place) => {
                let Request { keys, indices, seed, epoch, .. } = &*request;
                let draw = Draw { seed: *seed, epoch: *epoch, index: indices[place] };
                self.0.load(state, &keys[place], draw).map(Done::Item)
            }
            Task::Collate(loaded, collate) => {
                Ok(Done::Collated(collate.run(loaded.into_batch(&self.0))))
            }
        }
    }

    fn settle(
        board: &mut Board<L>,
        ticket: Ticket,
        done: Result<Done<L>, Fault>,
        wake: &mut Wake,
    ) -> Option<Done<L>> {
        let Ticket { call, id, part } = ticket;
        let Some(queue) = board.queues.get_mut(&call) else { return done.ok() };
        let (place, result) = match (part, done) {
            (Part::Key(place), Ok(Done::Item(item))) => (place, Ok(item)),
            (Part::Key(place), Err(fault)) => (place, Err(fault)),
            // If the request was cancelled meanwhile, the call's window drops the batch.
            (_, Ok(Done::Collated(batch))) => {
                queue.deliver(id, Outcome::Collated(batch), wake);
                return None;
            }
            (Part::Collate { epoch }, done) => {
                let error = collate_error(epoch, &done.err()?);
                queue.deliver(id, Outcome::Collated(Err(error)), wake);
                return None;
            }
        };
        let Some(loaded) = queue.loading.get_mut(&id) else { return result.ok().map(Done::Item) };
        loaded.results[place] = Some(result);
        loaded.settled += 1;
        if loaded.settled == loaded.results.len() {
            let loaded = queue.loading.remove(&id)?;
            queue.complete(id, loaded, wake);
        }
        None
    }
}
