//! A pool's tasks: each call's requests, from submitted to done.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::reading::{Address, Reading};
use super::request::{Loaded, Request, Stint};
use crate::load::Notice;
use crate::run::crew::{Claimant, Wake};
use crate::run::loader::{Collate, Delivered};
use crate::schedule::{Joins, Patience, Reads, Retry};
use crate::{Error, Fault, Load};

/// How a request ended.
pub(in crate::run) enum Outcome<L: Load> {
    Loaded(Loaded<L>),
    Collated(Delivered<L::Key, L::Item>),
}

/// What a worker needs to make a batch of a request.
pub(in crate::run) type Collating<I> = (Collate<I>, Joins<I>);

pub(in crate::run) enum Task<L: Load> {
    Load(Arc<Request<L::Key>>, Arc<Stint<L::Item>>),
    Read(Arc<Request<L::Key>>, usize),
    Decode(Arc<Request<L::Key>>, usize, Vec<u8>),
    Collate(Loaded<L>, Collating<L::Item>),
}

/// What each [`Task`] gives.
pub(in crate::run) enum Done<L: Load> {
    /// The items are in the stint.
    Loaded,
    Read(Vec<u8>),
    Decoded(L::Item),
    Collated(Delivered<L::Key, L::Item>),
}

pub(in crate::run) struct Ticket<I> {
    pub(super) call: u64,
    id: u64,
    part: Part<I>,
}

enum Part<I> {
    Load(Arc<Stint<I>>),
    Read { place: usize, retry: Retry },
    Decode { place: usize, bytes: u64 },
    Collate { epoch: u64 },
}

/// A ticket may hold loaded items too, so all of these are dropped outside the lock.
pub(super) type Unwanted<L> = (Ticket<<L as Load>::Item>, Option<Done<L>>, Option<Notice>);

type Claimed<L> = (Ticket<<L as Load>::Item>, Task<L>);

/// One call's requests, each under the id that its window gave it.
pub(super) struct Queue<L: Load> {
    collate: Option<Collating<L::Item>>,
    loading: BTreeMap<u64, Loaded<L>>,
    /// How many keys the latest stint loaded.
    stint_len: usize,
    to_collate: VecDeque<(u64, Loaded<L>)>,
    pub(super) done: Vec<(u64, Outcome<L>)>,
}

impl<L: Load> Queue<L> {
    fn claim_work(&mut self, call: u64) -> Option<Claimed<L>> {
        self.claim_collate(call).or_else(|| self.claim_stint(call))
    }

    fn claim_collate(&mut self, call: u64) -> Option<Claimed<L>> {
        let (id, loaded) = self.to_collate.pop_front()?;
        let part = Part::Collate { epoch: loaded.request.epoch };
        Some((Ticket { call, id, part }, Task::Collate(loaded, self.collate.clone()?)))
    }

    fn claim_stint(&mut self, call: u64) -> Option<Claimed<L>> {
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

    fn claim_read(&mut self, call: u64) -> Option<Address> {
        self.loading.iter_mut().find_map(|(&id, loaded)| {
            let place = *loaded.request.to_read().get(loaded.reads)?;
            loaded.reads += 1;
            Some(Address { call, id, place })
        })
    }

    fn record(
        &mut self,
        id: u64,
        results: impl IntoIterator<Item = (usize, Result<L::Item, Fault>)>,
        wake: &mut Wake,
    ) {
        let Some(loaded) = self.loading.get_mut(&id) else { return };
        for (place, result) in results {
            loaded.results[place] = Some(result);
            loaded.missing -= 1;
        }
        if loaded.missing == 0
            && let Some(loaded) = self.loading.remove(&id)
        {
            if self.collate.is_some() {
                self.to_collate.push_back((id, loaded));
                // A reader, which may have given the last key its fault, cannot collate.
                wake.any_workers += 1;
            } else {
                self.deliver(id, Outcome::Loaded(loaded), wake);
            }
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
    pub(super) reading: Reading,
    next_call: u64,
    /// The call that was served last; calls take turns.
    served: u64,
}

impl<L: Load> Board<L> {
    pub(super) fn new(reads: Reads, patience: Patience) -> Self {
        Self {
            queues: BTreeMap::new(),
            reading: Reading::new(reads, patience),
            next_call: 0,
            served: 0,
        }
    }

    pub(super) fn open(&mut self, collate: Option<Collating<L::Item>>) -> u64 {
        self.next_call += 1;
        let (loading, to_collate, done) = Default::default();
        self.queues
            .insert(self.next_call, Queue { collate, loading, stint_len: 1, to_collate, done });
        self.next_call
    }

    /// Adds a request, or hands it back if its call was closed.
    pub(super) fn submit(
        &mut self,
        call: u64,
        id: u64,
        loaded: Loaded<L>,
        wake: &mut Wake,
    ) -> Option<Loaded<L>> {
        let Some(queue) = self.queues.get_mut(&call) else { return Some(loaded) };
        let reads = loaded.request.to_read().len();
        wake.any_readers += reads.min(1);
        wake.any_workers += loaded.missing - reads;
        queue.loading.insert(id, loaded);
        // A request of no keys is complete already.
        queue.record(id, [], wake);
        None
    }

    /// Gives up a call's requests below `floor`, and returns them to be dropped.
    pub(super) fn cancel(&mut self, call: u64, floor: u64, wake: &mut Wake) -> impl Sized + use<L> {
        self.reading.cancel(call, floor, wake);
        self.queues.get_mut(&call).map(|queue| {
            let wanted = queue.loading.split_off(&floor);
            let (kept, cancelled) = queue.to_collate.drain(..).partition(|(id, _)| *id >= floor);
            queue.to_collate = kept;
            let done: Vec<_> = queue.done.extract_if(.., |(id, _)| *id < floor).collect();
            (std::mem::replace(&mut queue.loading, wanted), cancelled, done)
        })
    }

    /// Gives up a call for good, and returns its requests to be dropped.
    pub(super) fn close(&mut self, call: u64, wake: &mut Wake) -> impl Sized + use<L> {
        wake.consumers = true;
        (self.cancel(call, u64::MAX, wake), self.queues.remove(&call))
    }

    pub(super) fn claim(&mut self, by: Claimant, wake: &mut Wake) -> Option<Claimed<L>> {
        let work = |board: &mut Self| {
            board.claim_decode(by).or_else(|| board.in_turn(by, Queue::claim_work))
        };
        match by {
            Claimant::Worker(_) => work(self),
            // Each reader that finds a task wakes the next, which takes another or minds the retries.
            Claimant::Reader => self.claim_read(by).inspect(|_| wake.any_readers += 1),
            Claimant::Caller(_) => work(self).or_else(|| self.claim_read(by)),
        }
    }

    fn in_turn<T>(
        &mut self,
        by: Claimant,
        claim: impl Fn(&mut Queue<L>, u64) -> Option<T>,
    ) -> Option<T> {
        let Self { queues, served, .. } = self;
        if let Claimant::Caller(call) = by {
            return claim(queues.get_mut(&call)?, call);
        }
        let claim = |(&call, queue): (&u64, &mut Queue<L>)| Some((call, claim(queue, call)?));
        let later = queues.range_mut(*served + 1..).find_map(claim);
        let (call, claimed) = later.or_else(|| queues.range_mut(..=*served).find_map(claim))?;
        *served = call;
        Some(claimed)
    }

    fn claim_read(&mut self, by: Claimant) -> Option<Claimed<L>> {
        let (Address { call, id, place }, retry) = match self.reading.take_retry(by) {
            Some(due) => due,
            None if self.reading.reads.has_room() => {
                let address = self.in_turn(by, Queue::claim_read)?;
                self.reading.reads.start();
                (address, Retry::new(address.id << 32 | address.place as u64))
            }
            None => return None,
        };
        let task = Task::Read(self.request(call, id)?.request.clone(), place);
        Some((Ticket { call, id, part: Part::Read { place, retry } }, task))
    }

    fn claim_decode(&mut self, by: Claimant) -> Option<Claimed<L>> {
        let (Address { call, id, place }, bytes) = self.reading.take_bytes(by)?;
        let ticket = Ticket { call, id, part: Part::Decode { place, bytes: bytes.len() as u64 } };
        Some((ticket, Task::Decode(self.request(call, id)?.request.clone(), place, bytes)))
    }

    /// A request that still lacks results, unless it was cancelled.
    fn request(&mut self, call: u64, id: u64) -> Option<&mut Loaded<L>> {
        self.queues.get_mut(&call)?.loading.get_mut(&id)
    }

    /// Records a task's outcome, or hands it back if nobody wants it any more.
    pub(super) fn settle(
        &mut self,
        ticket: Ticket<L::Item>,
        done: Result<Done<L>, Fault>,
        wake: &mut Wake,
    ) -> Option<Unwanted<L>> {
        let Ticket { call, id, ref part } = ticket;
        let is_wanted = match part {
            // If its request was cancelled meanwhile, the call's window drops the batch.
            Part::Collate { .. } => self.queues.contains_key(&call),
            _ => self.request(call, id).is_some(),
        };
        match *part {
            Part::Decode { bytes, .. } => self.reading.reads.release(bytes),
            Part::Read { .. } if !is_wanted => self.reading.reads.give_up(),
            _ => {}
        }
        wake.any_readers += usize::from(matches!(part, Part::Read { .. } | Part::Decode { .. }));
        let Some(queue) = self.queues.get_mut(&call).filter(|_| is_wanted) else {
            return Some((ticket, done.ok(), None));
        };
        match (part, done) {
            (Part::Load(stint), done) => {
                let haul = stint.end();
                queue.stint_len = haul.results.len();
                queue.loading.entry(id).and_modify(|loaded| loaded.stints -= 1);
                let lost = haul.current.zip(done.err().map(Err));
                queue.record(id, haul.results.into_iter().chain(lost), wake);
            }
            (&Part::Read { place, retry }, done) => {
                let read =
                    done.map(|done| if let Done::Read(bytes) = done { bytes } else { vec![] });
                let fault = self.reading.settle(Address { call, id, place }, retry, read, wake);
                queue.record(id, fault.map(|fault| (place, Err(fault))), wake);
            }
            (&Part::Decode { place, .. }, Ok(Done::Decoded(item))) => {
                queue.record(id, [(place, Ok(item))], wake);
            }
            (&Part::Decode { place, .. }, Err(fault)) => {
                queue.record(id, [(place, Err(fault))], wake)
            }
            (Part::Collate { .. }, Ok(Done::Collated(batch))) => {
                queue.deliver(id, Outcome::Collated(batch), wake);
            }
            (&Part::Collate { epoch }, Err(fault)) => {
                queue.deliver(id, Outcome::Collated(Err(Error::collate(epoch, &fault))), wake);
            }
            (Part::Decode { .. } | Part::Collate { .. }, Ok(_)) => {
                unreachable!("each task gives its own kind of outcome")
            }
        }
        self.reading.patience.says().map(|line| (ticket, None, Some(Notice(line))))
    }
}
