//! Epochs over a stream of shards: each part is an order, and is listed while the one before loads.

use std::task::{Poll, ready};

use super::batch::Notes;
use super::open::Workers;
use crate::run::{Delivered, Feed, KeyedFeed, Progress, Task, Wait};
use crate::schedule::{Options, check_epoch};
use crate::{Batch, Error, Loaded, Part, Sample, Samples, ShardPosition, Shards, State};

pub(super) struct ShardFeed {
    shards: Shards,
    workers: Workers,
    notes: Notes,
    position: ShardPosition,
    /// The epoch that the consumer is in.
    epoch: Option<Epoch>,
}

#[derive(Default)]
struct Epoch {
    /// How many batches it has given, since it began or was resumed.
    delivered: u64,
    /// The part at the position or, while that one loads, the next.
    listing: Option<Task<Option<Part>>>,
    loading: Option<KeyedFeed<Samples>>,
}

impl ShardFeed {
    pub(super) fn new(shards: Shards, workers: Workers, notes: Notes) -> Self {
        let position = shards.start(workers.schedule.first_epoch);
        Self { shards, workers, notes, position, epoch: None }
    }

    fn go_to(&mut self, position: ShardPosition) {
        (self.position, self.epoch) = (position, None);
    }

    fn end_epoch(&mut self) {
        self.go_to(self.shards.start(self.position.epoch + 1));
    }
}

fn list(shards: &Shards, at: ShardPosition) -> Task<Option<Part>> {
    let shards = shards.clone();
    Task::spawn(move || shards.part_at(at))
}

impl Feed for ShardFeed {
    type Key = Sample;
    type Item = Loaded;

    fn begin(&mut self) {
        if self.epoch.is_some() {
            self.end_epoch();
        }
        self.epoch = Some(Epoch::default());
    }

    fn next(&mut self, wait: Wait<'_>) -> Poll<Option<Delivered<Sample, Loaded>>> {
        let Self { shards, workers, notes, position, epoch } = self;
        let Some(Epoch { delivered, listing, loading }) = epoch else { return Poll::Ready(None) };
        while workers.schedule.epochs.is_none_or(|end| position.epoch < end) {
            if let Some(feed) = loading {
                let batch = ready!(feed.next(wait)).transpose()?;
                *position = position.at(feed.progress().state?.listed()?);
                if let Some(batch) = batch {
                    let number = std::mem::replace(delivered, *delivered + 1);
                    return Poll::Ready(Some(Ok(Batch { epoch: position.epoch, number, ..batch })));
                }
                *loading = None;
            }
            let part = ready!(listing.get_or_insert_with(|| list(shards, *position)).poll(wait))?;
            let Some(Part { dataset, order, start }) = part else { break };
            notes.add(dataset.notes());
            let next = ShardPosition { part: start.part + 1, within: None, ..start };
            *listing = Some(list(shards, next));
            // A part's order has the epoch in its seed, and is good for one pass.
            let once = Options { first_epoch: 0, epochs: Some(1), ..workers.schedule.clone() };
            let feed = workers.feed(order, Options { resume: start.within, ..once })?;
            loading.insert(feed).begin();
        }
        self.end_epoch();
        Poll::Ready(None)
    }

    fn set_epoch(&mut self, epoch: u64) -> Result<(), Error> {
        check_epoch(epoch).map(|()| self.go_to(self.shards.start(epoch)))
    }

    fn resume(&mut self, state: State) -> Result<(), Error> {
        let position = state.stream()?;
        self.shards.check(position).map(|()| self.go_to(position))
    }

    fn progress(&self) -> Progress {
        let state = Ok(State::Stream(self.position));
        Progress { len: None, samples: None, state, ends_batch: true }
    }

    fn name(&self, sample: &Sample) -> Option<String> {
        Some(sample.key())
    }
}
