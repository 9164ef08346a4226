//! The consumer's side of streams: it merges the lanes, and batches if the workers do not.

use std::sync::Arc;

use super::Stream;
use super::lane::{Entry, Message, batch_of};
use super::work::Streaming;
use crate::run::crew::{Crew, Shared};
use crate::run::loader::{Contents, Control, Delivered, Feed, Progress};
use crate::schedule::{Merge, Options, check_epoch};
use crate::{Batch, Error, Pause};

pub(super) struct StreamFeed<S: Stream> {
    shared: Arc<Shared<Streaming<S>>>,
    options: Options,
    epoch: u64,
    /// Whether the consumer has entered `epoch`.
    begun: bool,
    merge: Merge,
    /// The entries of the next batch.
    merged: Vec<Entry<S::Item>>,
    number: u64,
}

/// Why the merge stopped taking entries.
enum Stop<I> {
    Full,
    Ended,
    Batch(Delivered<String, I>),
    Lost(Error),
}

impl<S: Stream> StreamFeed<S> {
    pub(super) fn new(shared: Arc<Shared<Streaming<S>>>, options: Options) -> Self {
        let mut feed = Self {
            shared,
            options,
            epoch: 0,
            begun: false,
            merge: Merge::new(0),
            merged: Vec::new(),
            number: 0,
        };
        feed.move_to(0, false);
        feed
    }

    /// Makes `epoch` the next one. What was read of it already is kept, unless `afresh`.
    fn move_to(&mut self, epoch: u64, afresh: bool) {
        (self.epoch, self.begun, self.number) = (epoch, false, 0);
        self.merged.clear();
        let last = self.options.epochs.unwrap_or(u64::MAX);
        self.merge = Merge::new(if epoch < last { self.shared.workers().max(1) } else { 0 });
        let reach = if self.shared.workers() == 0 { 1 } else { 2 };
        self.shared.update(|board, wake| {
            board.end = last.min(epoch + reach);
            board.lanes.iter_mut().map(|lane| lane.discard(epoch, afresh, wake)).collect::<Vec<_>>()
        });
    }

    fn merge(&mut self) -> Result<Stop<S::Item>, Error> {
        let Self { shared, merge, merged, options, .. } = self;
        shared.receive(0, |board, wake| {
            while (merged.len() as u64) < options.batch_size.unwrap_or(1) {
                let Some(worker) = merge.turn() else { return Some(Stop::Ended) };
                match board.lanes[worker].receive(wake)? {
                    Message::Entry(entry) => {
                        merged.push(entry);
                        merge.took();
                    }
                    Message::Batch(batch) => {
                        merge.took();
                        return Some(Stop::Batch(batch));
                    }
                    Message::Lost(error) => return Some(Stop::Lost(error)),
                    Message::End => merge.ended(),
                }
            }
            Some(Stop::Full)
        })
    }

    fn merged_batch(&mut self, drop_items: bool) -> Option<Delivered<String, S::Item>> {
        let batch = batch_of(std::mem::take(&mut self.merged), self.epoch, drop_items)?;
        Some(Ok(batch.map(Contents::Items)))
    }
}

impl<S: Stream> Feed for StreamFeed<S> {
    type Key = String;
    type Item = S::Item;

    fn begin(&mut self) {
        if self.begun {
            self.move_to(self.epoch + 1, false);
        }
        self.begun = true;
    }

    fn next(&mut self) -> Option<Delivered<String, S::Item>> {
        let batch = match self.merge() {
            Ok(Stop::Full) => self.merged_batch(false),
            Ok(Stop::Ended) => self.merged_batch(self.options.drop_last),
            Ok(Stop::Batch(batch)) => Some(batch),
            Ok(Stop::Lost(error)) | Err(error) => return Some(Err(error)),
        };
        let Some(batch) = batch else {
            self.move_to(self.epoch + 1, false);
            return None;
        };
        self.number += 1;
        Some(batch.map(|batch| Batch { number: self.number - 1, ..batch }))
    }

    fn set_epoch(&mut self, epoch: u64) -> Result<(), Error> {
        check_epoch(epoch)?;
        self.move_to(epoch, true);
        Ok(())
    }

    fn progress(&self) -> Progress {
        Progress {
            len: None,
            position: Err(Error::Invalid("a stream has no position to resume from".into())),
        }
    }
}

impl<S: Stream> Control for Crew<Streaming<S>> {
    fn pause(&self) -> Result<Pause, Error> {
        self.0.pause()
    }

    fn close(&self) {
        Crew::close(self);
        self.0.update(|board, wake| {
            board.lanes.iter_mut().map(|lane| lane.discard(0, true, wake)).collect::<Vec<_>>()
        });
    }
}
