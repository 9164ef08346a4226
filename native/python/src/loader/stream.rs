//! Epochs over a stream of shards: one of the crate's loaders for each part.

use std::mem::take;
use std::task::{Context, Poll, ready};

use patchfeed::{AsyncEpoch, Error, Loader, Part, Parts, ShardPosition, Shards, Stats};

use super::plan::{Made, Plan, deliver, poll_epoch};
use super::{Feed, parse_position};
use crate::batch::{Delivery, json};
use crate::wait::Task;

/// The parts that are left, and the next of them.
type Listing = Task<(Parts, Option<Result<Part, Error>>)>;

enum Step {
    /// The epoch has not begun.
    Idle,
    /// It has begun, and has yet to look at its position.
    Starting,
    Listing(Listing),
    Loading(Box<Loading>),
}

struct Loading {
    rest: Parts,
    start: ShardPosition,
    loader: Loader<Made>,
    epoch: AsyncEpoch<Made>,
}

pub struct Stream {
    plan: Plan,
    shards: Shards,
    position: ShardPosition,
    step: Step,
    /// Those that no batch has carried yet.
    notes: Vec<String>,
    /// How many batches this epoch has given, since it began or was resumed.
    delivered: u64,
    /// Summed over the parts.
    stats: Stats,
}

impl Stream {
    pub fn new(plan: Plan, shards: Shards) -> Self {
        let (position, notes) = (shards.start(0), shards.notes().into());
        Self {
            plan,
            shards,
            position,
            step: Step::Idle,
            notes,
            delivered: 0,
            stats: Stats::default(),
        }
    }

    fn go_to(&mut self, position: ShardPosition) {
        (self.position, self.step, self.delivered) = (position, Step::Idle, 0);
    }

    fn end_epoch(&mut self) {
        self.go_to(self.shards.start(self.position.epoch + 1));
    }

    fn advance(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Delivery>, Error>> {
        loop {
            match &mut self.step {
                Step::Idle => return Poll::Ready(Ok(None)),
                Step::Starting
                    if self.plan.epochs.is_some_and(|end| self.position.epoch >= end) =>
                {
                    self.end_epoch();
                }
                Step::Starting => self.step = list(self.shards.parts(self.position)?)?,
                Step::Listing(listing) => match ready!(listing.poll(context)) {
                    (_, None) => self.end_epoch(),
                    (rest, Some(part)) => {
                        // If the part cannot start, another call tries it again.
                        self.step = Step::Starting;
                        self.load(part?, rest)?;
                    }
                },
                Step::Loading(loading) => {
                    let before = loading.loader.stats();
                    let batch = ready!(poll_epoch(&mut loading.epoch, context))?;
                    self.position = loading.start.at(loading.loader.position()?);
                    count(&mut self.stats, before, loading.loader.stats());
                    if let Some(mut batch) = batch {
                        (batch.epoch, batch.number) = (self.position.epoch, self.delivered);
                        self.delivered += 1;
                        let delivery = deliver(batch, take(&mut self.notes));
                        return Poll::Ready(delivery.map(Some));
                    }
                    if let Step::Loading(done) = std::mem::replace(&mut self.step, Step::Starting) {
                        self.step = list(done.rest)?;
                    }
                }
            }
        }
    }

    fn load(&mut self, Part { dataset, order, start, .. }: Part, rest: Parts) -> Result<(), Error> {
        self.notes.extend_from_slice(dataset.notes());
        let mut loader = self.plan.start(order, start.within, Some(1))?;
        let epoch = loader.epoch_async();
        self.step = Step::Loading(Box::new(Loading { rest, start, loader, epoch }));
        Ok(())
    }
}

/// Adds what a part's loader has counted since `before`. Only the first part's start is no wait.
fn count(total: &mut Stats, before: Stats, now: Stats) {
    let starting = now.first_wait - before.first_wait;
    if total.batches == 0 {
        total.first_wait += starting;
    } else {
        total.waited += starting + now.waited - before.waited;
        total.elapsed += starting + now.elapsed - before.elapsed;
    }
    total.batches += now.batches - before.batches;
    total.items += now.items - before.items;
    total.failures += now.failures - before.failures;
}

fn list(mut parts: Parts) -> Result<Step, Error> {
    let next = move || {
        let part = parts.next();
        (parts, part)
    };
    Task::spawn(next).map(Step::Listing)
}

impl Feed for Stream {
    fn begin(&mut self) {
        if !matches!(self.step, Step::Idle) {
            self.end_epoch();
        }
        self.step = Step::Starting;
    }

    fn next(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Delivery>, Error>> {
        self.advance(context)
    }

    fn epoch(&self) -> Option<u64> {
        Some(self.position.epoch)
    }

    fn set_epoch(&mut self, epoch: u64) -> Result<(), Error> {
        self.go_to(self.shards.start(epoch));
        Ok(())
    }

    fn position(&self) -> Result<String, Error> {
        Ok(json(&self.position))
    }

    fn resume(&mut self, position: &str) -> Result<(), Error> {
        let position = parse_position(position)?;
        // Past the last part this lists nothing, and only refuses another stream's position.
        let mut past_all: ShardPosition = position;
        past_all.part = u64::MAX;
        self.shards.parts(past_all).map(|_| self.go_to(position))
    }

    fn len(&self) -> Option<u64> {
        None
    }

    fn stats(&self) -> Stats {
        self.stats
    }
}
