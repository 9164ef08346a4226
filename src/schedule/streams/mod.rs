//! A loader over streams: each worker's lane, their round-robin merge, and what a crash costs.
//!
//! A driver gives each worker the `step` of its lane, reports it with `settle`, and hands out what
//! `take` gives. After any call, there may be steps for the workers that are `due`. `I` is an item,
//! and `B` a batch that a worker made.

mod lane;
mod options;

use std::collections::VecDeque;

pub(crate) use lane::{Done, Pack, Step};
use lane::{Entry, Lane, Message};
pub(crate) use options::StreamOptions;

use super::{Options, check_epoch};
use crate::{Error, Fault};

/// What the consumer gets next.
pub(crate) enum Taken<I, B> {
    /// Entries that the consumer makes a batch of, and that batch's number.
    Merged(Pack<I>, u64),
    /// A worker's batch, and its number.
    Packed(B, u64),
    /// A batch's collate failed. The epoch goes on.
    Failed(Error),
    /// The rest of one worker's epoch is missing. The others go on.
    Lost {
        worker: usize,
        epoch: u64,
        fault: Fault,
    },
    End,
}

pub(crate) struct Streams<I, B> {
    options: Options,
    lanes: Vec<Lane<I, B>>,
    epoch: u64,
    /// The first epoch that may not be read yet.
    end: u64,
    /// Whether the consumer has entered `epoch`.
    begun: bool,
    /// The workers whose streams have not ended, from the one whose turn it is.
    round: VecDeque<usize>,
    /// The entries of the next batch.
    merged: Vec<Entry<I>>,
    number: u64,
}

impl<I, B> Streams<I, B> {
    /// Refuses every combination that cannot work.
    pub(crate) fn new(options: Options, stream: StreamOptions) -> Result<Self, Error> {
        let shape = stream.shape(&options)?;
        let lanes = (0..options.workers.max(1) as usize).map(|at| Lane::new(shape, at)).collect();
        let (epoch, round, merged) = (options.first_epoch, VecDeque::new(), Vec::new());
        let mut streams =
            Self { options, lanes, epoch, end: 0, begun: false, round, merged, number: 0 };
        streams.set_epoch(epoch)?;
        Ok(streams)
    }

    /// The epoch that the consumer is in, or will enter next.
    #[cfg(feature = "wasm")]
    pub(crate) fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The workers that have a step to take.
    pub(crate) fn due(&self) -> impl Iterator<Item = usize> {
        (0..self.lanes.len()).filter(|&worker| self.lanes[worker].can_advance(self.end))
    }

    /// What this worker must do next, if anything. It has one step at a time.
    pub(crate) fn step(&mut self, worker: usize) -> Option<Step<I>> {
        self.lanes[worker].advance(self.end)
    }

    /// Records what came of a worker's step, or hands it back if nobody wants it any more.
    ///
    /// A fault says that the stream threw, hung or died. It must be built again before the next step.
    pub(crate) fn settle(
        &mut self,
        worker: usize,
        done: Result<Done<I, B>, Fault>,
    ) -> Option<Done<I, B>> {
        self.lanes[worker].settle(done)
    }

    /// The consumer enters an epoch. One that it left early is returned, to be dropped.
    pub(crate) fn begin(&mut self) -> impl Sized + use<I, B> {
        let left = self.begun.then(|| self.move_to(self.epoch + 1, false));
        self.begun = true;
        left
    }

    /// Whether a consumer that waits should call [`take`](Self::take) again.
    pub(crate) fn can_take(&self) -> bool {
        self.round.front().is_none_or(|&worker| self.lanes[worker].has_message())
    }

    /// What the consumer gets next, or `None` if it has to wait.
    pub(crate) fn take(&mut self) -> Option<Taken<I, B>> {
        while (self.merged.len() as u64) < self.options.batch_size.unwrap_or(1) {
            let Some(&worker) = self.round.front() else {
                return Some(self.pack(self.options.drop_last));
            };
            match self.lanes[worker].receive()? {
                Message::Entry(entry) => {
                    self.round.rotate_left(1);
                    self.merged.push(entry);
                }
                Message::Batch(batch) => {
                    self.round.rotate_left(1);
                    let number = self.next_number();
                    return Some(batch.map_or_else(Taken::Failed, |b| Taken::Packed(b, number)));
                }
                Message::Lost(fault) => {
                    return Some(Taken::Lost { worker, epoch: self.epoch, fault });
                }
                Message::End => drop(self.round.pop_front()),
            }
        }
        Some(self.pack(false))
    }

    /// Discards everything, so that the next `begin` enters `epoch`, and returns it to be dropped.
    pub(crate) fn set_epoch(&mut self, epoch: u64) -> Result<impl Sized + use<I, B>, Error> {
        check_epoch(epoch).map(|()| self.move_to(epoch, true))
    }

    fn pack(&mut self, drop_items: bool) -> Taken<I, B> {
        let entries = std::mem::take(&mut self.merged);
        let pack = Pack { epoch: self.epoch, entries, drop_items };
        if pack.is_void() {
            self.move_to(self.epoch + 1, false);
            return Taken::End;
        }
        Taken::Merged(pack, self.next_number())
    }

    fn next_number(&mut self) -> u64 {
        self.number += 1;
        self.number - 1
    }

    /// Makes `epoch` the next one. What was read of it already is kept, unless `afresh`.
    fn move_to(&mut self, epoch: u64, afresh: bool) -> impl Sized + use<I, B> {
        (self.epoch, self.begun, self.number) = (epoch, false, 0);
        let last = self.options.epochs.unwrap_or(u64::MAX);
        self.round = (0..if epoch < last { self.lanes.len() } else { 0 }).collect();
        self.end = last.min(epoch + if self.options.workers == 0 { 1 } else { 2 });
        let lanes = Vec::from_iter(self.lanes.iter_mut().map(|lane| lane.discard(epoch, afresh)));
        (lanes, std::mem::take(&mut self.merged))
    }
}
