//! A pool's tasks: each call's requests, from submitted to done.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::request::{Loaded, Request, Stint};
use crate::run::crew::{Claimant, Wake, Work};
use crate::run::loader::{Collate, Delivered, collate_error};
use crate::{Fault, Load, WorkerInfo};

/// How a request ended.
pub(in crate::run) enum Outcome<L: Load> {
    Loaded(Loaded<L>),
    Collated(Delivered<L::Key, L::Item>),
}

/// One call's requests, each under the id that its window gave it.
pub(super) struct Queue<L: Load> {
    collate: Option<Collate<L::Item>>,
    loading: BTreeMap<u64, Loaded<L>>,
    /// How many keys the latest stint loaded.
    stint_len: usize,
    to_collate: VecDeque<(u64, Loaded<L>)>,
    pub(super) done: Vec<(u64, Outcome<L>)>,
}

impl<L: Load> Queue<L> {
    pub(super) fn submit(&mut self, id: u64, loaded: Loaded<L>, wake: &mut Wake) {
        wake.any_workers += loaded.missing.max(1);
        if loaded.missing == 0 {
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

    fn claim(&mut self, call: u64) -> Option<(Ticket<L::Item>, Task<L>)> {
        if let Some(collate) = &self.collate
            && let Some((id, loaded)) = self.to_collate.pop_front()
        {
            let part = Part::Collate { epoch: loaded.request.epoch };
            return Some((Ticket { call, id, part }, Task::Collate(loaded, collate.clone())));
        }
        let expected = self.stint_len;
        let mut join = |alone: bool| {
            self.loading.iter_mut().find_map(|(&id, loaded)| {
                let open = loaded.request.has_unclaimed() && (!alone || loaded.stints == 0);
                let stint = Arc::new(Stint::new(open.then(|| loaded.request.claim())??, expected));
                loaded.stints += 1;
                let task = Task::Load(loaded.request.clone(), stint.clone());
                Some((Ticket { call, id, part: Part::Load(stint) }, task))
            })
        };
        // All workers share the oldest request, unless its items are so quick that they would only
        // fight over it.
        if expected > 1 { join(true).or_else(|| join(false)) } else { join(false) }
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

impl<L: Load> Board<L> {
    pub(super) fn new() -> Self {
        Self { queues: BTreeMap::new(), next_call: 0, served: 0 }
    }

    pub(super) fn open(&mut self, collate: Option<Collate<L::Item>>) -> u64 {
        self.next_call += 1;
        let (loading, to_collate, done) = Default::default();
        self.queues
            .insert(self.next_call, Queue { collate, loading, stint_len: 1, to_collate, done });
        self.next_call
    }
}

pub(in crate::run) struct Ticket<I> {
    pub(super) call: u64,
    id: u64,
    part: Part<I>,
}

enum Part<I> {
    Load(Arc<Stint<I>>),
    Collate { epoch: u64 },
}

pub(in crate::run) enum Task<L: Load> {
    Load(Arc<Request<L::Key>>, Arc<Stint<L::Item>>),
    Collate(Loaded<L>, Collate<L::Item>),
}

/// The work of running a source.
pub(in crate::run) struct Loading<L>(pub(super) L);

impl<L: Load> Work for Loading<L> {
    type Board = Board<L>;
    type State = L::State;
    type Ticket = Ticket<L::Item>;
    type Task = Task<L>;
    /// A collated batch. Loaded items are in their stint.
    type Done = Option<Delivered<L::Key, L::Item>>;
    type Unwanted = (Self::Ticket, Self::Done);

    const NEEDS_EVERY_WORKER: bool = false;

    fn start(&self, worker: WorkerInfo) -> Result<L::State, Fault> {
        self.0.start(worker)
    }

    fn claim(board: &mut Board<L>, by: Claimant, _: &mut Wake) -> Option<(Self::Ticket, Task<L>)> {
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

    fn run(&self, state: &mut L::State, task: Task<L>) -> Result<Self::Done, Fault> {
        match task {
            Task::Load(request, stint) => stint.run(&self.0, state, &request).map(|()| None),
            Task::Collate(loaded, collate) => Ok(Some(collate.run(loaded.into_batch(&self.0)))),
        }
    }

    fn settle(
        board: &mut Board<L>,
        ticket: Self::Ticket,
        done: Result<Self::Done, Fault>,
        wake: &mut Wake,
    ) -> Option<Self::Unwanted> {
        let id = ticket.id;
        let Some(queue) = board.queues.get_mut(&ticket.call) else {
            return Some((ticket, done.ok().flatten()));
        };
        match &ticket.part {
            Part::Collate { epoch } => {
                // If the request was cancelled meanwhile, the call's window drops the batch.
                let batch =
                    done.unwrap_or_else(|fault| Some(Err(collate_error(*epoch, &fault))))?;
                queue.deliver(id, Outcome::Collated(batch), wake);
            }
            Part::Load(stint) => {
                let Some(loaded) = queue.loading.get_mut(&id) else { return Some((ticket, None)) };
                let haul = stint.end();
                queue.stint_len = haul.results.len();
                loaded.stints -= 1;
                for (place, result) in
                    haul.results.into_iter().chain(haul.current.zip(done.err().map(Err)))
                {
                    loaded.results[place] = Some(result);
                    loaded.missing -= 1;
                }
                if loaded.missing == 0 {
                    let loaded = queue.loading.remove(&id)?;
                    queue.complete(id, loaded, wake);
                }
            }
        }
        None
    }
}
