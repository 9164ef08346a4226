//! Drives the schedule of an order on a pool, from the consumer's thread.
//!
//! Room in the window only ever comes from the consumer, so no other thread needs to admit work.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Poll, Waker, ready};

use super::{Collate, Contents, Delivered, Delivery, Feed, Progress};
use crate::run::pool::{Call, Outcome, Pool, Request};
use crate::run::{Task, Wait, contain};
use crate::schedule::{Joins, Keys, Next, Options, Rules, Sample, Schedule, Ticket, Wanted};
use crate::{Error, Kind, Load, Order, State};

/// Sampling runs ahead of the consumer, so a panic is kept until the epoch that it belongs to.
fn sample<K>(order: &Order<K>, epoch: u64) -> Result<Sample, Error> {
    contain(|| Ok(order.sample(epoch)))
        .map_err(|fault| Error::Invalid(format!("the sampler {}", fault.message)))?
}

type Scheduled<K, I> = Schedule<Delivered<K, I>, Keys<K>>;
/// A part of a stream, which a thread is listing.
type Listing<K> = (Wanted, Task<(Rules, Keys<K>)>);

pub(super) struct Ordered<L: Load> {
    pub(super) call: Arc<Call<L>>,
    order: Order<L::Key>,
    joins: Joins<L::Item>,
    schedule: Scheduled<L::Key, L::Item>,
    listing: Option<Listing<L::Key>>,
    /// The batches whose stand-ins are loading.
    emptied: BTreeMap<u64, Delivery<L::Key, L::Item>>,
}

impl<L: Load> Ordered<L> {
    pub(super) fn start(
        pool: &Pool<L>,
        order: Order<L::Key>,
        mut options: Options,
        collate: Option<Collate<L::Item>>,
        joins: Joins<L::Item>,
    ) -> Result<Self, Error> {
        options.workers = pool.workers() as u64;
        let listed = (order.rules()?.clone(), order.key.clone());
        let schedule = Schedule::new(listed, options, &mut |epoch| sample(&order, epoch))?;
        let call = Arc::new(Call::open(pool, collate.map(|collate| (collate, joins))));
        call.check_open()?;
        let mut feed = Self { call, order, joins, schedule, listing: None, emptied: [].into() };
        feed.admit();
        Ok(feed)
    }

    fn admit(&mut self) {
        loop {
            while let Some(ticket) = self.schedule.admit(&mut |epoch| sample(&self.order, epoch)) {
                self.submit(ticket);
            }
            if self.list(Wait::Wake(Waker::noop())).is_pending() {
                return;
            }
        }
    }

    /// Has the part listed that the schedule wants. It is ready once that is supplied.
    fn list(&mut self, wait: Wait<'_>) -> Poll<()> {
        let Some((wanted, list)) = self.schedule.wanted().zip(self.order.list.clone()) else {
            self.listing = None;
            return Poll::Pending;
        };
        self.listing.take_if(|(begun, _)| *begun != wanted);
        let begin = || (wanted.clone(), Task::spawn(move || list(&wanted)));
        let listed = ready!(self.listing.get_or_insert_with(begin).1.poll(wait));
        self.listing = None;
        self.schedule.supply(listed);
        Poll::Ready(())
    }

    fn submit(&mut self, Ticket { id, epoch, number, picks }: Ticket<Keys<L::Key>>) {
        match contain(|| Ok(picks.iter().map(|(key, draw)| (key(draw.index), *draw)).unzip())) {
            Ok((keys, draws)) => {
                let request = Request::new(self.call.source(), keys, draws, epoch, number);
                if let Some(reads) = self.call.submit(id, request) {
                    self.schedule.expect_reads(reads);
                }
            }
            Err(fault) => {
                let error = Error::Invalid(format!("making a key {}", fault.message));
                self.schedule.finish(id, Err(error), None);
            }
        }
    }

    fn finish(&mut self, id: u64, outcome: Outcome<L>) {
        let emptied = self.emptied.remove(&id);
        let batch = match outcome {
            Outcome::Loaded(loaded) => {
                loaded.into_batch(self.call.source(), self.joins).map(Contents::Items)
            }
            Outcome::Collated(Ok(batch)) => batch,
            Outcome::Collated(error) => return self.schedule.finish(id, error, None),
        };
        let outage =
            batch.errors.iter().find(|it| it.kind == Kind::Outage).map(|it| it.to_string());
        let batch = emptied.into_iter().fold(batch, Delivery::standing_in);
        let is_empty = batch.keys.is_empty() && outage.is_none();
        match is_empty.then(|| self.schedule.stand_in(id)).flatten() {
            Some(ticket) => {
                self.emptied.insert(id, batch);
                self.submit(ticket);
            }
            None => self.schedule.finish(id, Ok(batch), outage),
        }
    }

    fn fetch_ahead(&mut self) {
        for (key, index) in self.schedule.ahead() {
            // A key that panics does so again when its batch is made.
            contain(|| {
                self.call.source().expect(&key(index));
                Ok(())
            })
            .ok();
        }
    }

    /// Stops the work that the schedule has discarded, and fills the room that this leaves.
    fn refill(&mut self) {
        self.call.cancel(self.schedule.floor());
        self.emptied = self.emptied.split_off(&self.schedule.floor());
        self.admit();
    }
}

impl<L: Load> Feed for Ordered<L> {
    type Key = L::Key;
    type Item = L::Item;

    fn begin(&mut self) {
        self.schedule.begin();
        self.refill();
    }

    fn next(&mut self, wait: Wait<'_>) -> Poll<Option<Delivered<L::Key, L::Item>>> {
        self.call.check_open()?;
        // Every step ends with admitting, so whatever `take` waits for has been submitted.
        let next = loop {
            match self.schedule.take() {
                Next::Ready(_, batch) => {
                    self.fetch_ahead();
                    break Some(batch);
                }
                Next::End => break None,
                Next::Failed(error) => {
                    self.refill();
                    break Some(Err(error));
                }
                Next::Unlisted => {
                    ready!(self.list(wait));
                    self.admit();
                }
                Next::Wait => {
                    for (id, outcome) in ready!(self.call.receive(wait))? {
                        self.finish(id, outcome);
                    }
                }
            }
        };
        self.admit();
        Poll::Ready(next)
    }

    fn set_epoch(&mut self, epoch: u64, skip: u32) -> Result<(), Error> {
        self.call.check_open()?;
        self.schedule.set_epoch(epoch, skip)?;
        self.refill();
        Ok(())
    }

    fn resume(&mut self, state: State) -> Result<(), Error> {
        self.call.check_open()?;
        self.schedule.resume(state, &mut |epoch| sample(&self.order, epoch))?;
        self.refill();
        Ok(())
    }

    fn progress(&self) -> Progress {
        let Self { schedule, .. } = self;
        let (len, samples) = schedule.size().unzip();
        Progress { len, samples, state: schedule.state(), ends_batch: schedule.ends_batch() }
    }

    fn name(&self, key: &L::Key) -> Option<String> {
        self.order.name.map(|name| name(key))
    }
}
