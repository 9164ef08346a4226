//! The last steps of each batch, on the consumer's thread: it is counted, and takes its final form.

use std::task::{Poll, ready};

use super::{Delivery, Feed, Finish, Progress};
use crate::run::Wait;
use crate::schedule::{Counted, Failures, Tally};
use crate::{Error, State};

/// A [`Feed`] with its batches in their final form, and so without its own types.
pub(super) trait Drive<B>: Send {
    fn begin(&mut self);
    fn next(&mut self, wait: Wait<'_>, tally: &mut Tally) -> Poll<Option<Result<B, Error>>>;
    fn set_epoch(&mut self, epoch: u64, skip: u32) -> Result<(), Error>;
    fn resume(&mut self, state: State) -> Result<(), Error>;
    fn progress(&self) -> Progress;
}

pub(super) struct Driven<F: Feed, B> {
    feed: F,
    finish: Finish<F::Key, F::Item, B>,
    failures: Option<Failures>,
    /// The error that follows the batch that was delivered last.
    ending: Option<Error>,
}

impl<F: Feed, B> Driven<F, B> {
    pub(super) fn new(
        feed: F,
        finish: Finish<F::Key, F::Item, B>,
        failures: Option<Failures>,
    ) -> Self {
        Self { feed, finish, failures, ending: None }
    }

    /// Counts the failures of a batch or, without one, of the epoch that has ended.
    fn watch(
        &mut self,
        batch: Option<&Delivery<F::Key, F::Item>>,
        epoch_samples: Option<u64>,
    ) -> Result<(), Error> {
        let Some(failures) = &mut self.failures else { return Ok(()) };
        let verdict = match batch {
            Some(batch @ Delivery { keys, errors, slots, .. }) => {
                let keys = &keys[..batch.loaded()];
                keys.iter().map_while(|key| self.feed.name(key)).for_each(|key| failures.see(&key));
                failures.deliver(Counted {
                    loaded: keys.len() as u64,
                    errors,
                    slots,
                    epoch_samples,
                })
            }
            None => failures.end(epoch_samples),
        };
        failures.says().iter().for_each(|line| log::warn!(target: "patchfeed", "{line}"));
        verdict
    }
}

impl<F: Feed, B> Drive<B> for Driven<F, B> {
    fn begin(&mut self) {
        self.feed.begin();
        let is_resumed = self.feed.progress().state.is_ok_and(State::is_mid_epoch);
        self.failures.iter_mut().for_each(|failures| failures.begin(is_resumed));
        self.ending = None;
    }

    fn next(&mut self, wait: Wait<'_>, tally: &mut Tally) -> Poll<Option<Result<B, Error>>> {
        if let Some(error) = self.ending.take() {
            return Poll::Ready(Some(Err(error)));
        }
        let next = ready!(self.feed.next(wait)).transpose()?;
        let Progress { samples, ends_batch, .. } = self.feed.progress();
        let verdict = self.watch(next.as_ref(), samples);
        let Some(batch) = next.filter(|batch| verdict.is_ok() || batch.loaded() > 0) else {
            return Poll::Ready(verdict.err().map(Err));
        };
        self.ending = verdict.err();
        tally.deliver(batch.loaded(), batch.errors.len(), ends_batch);
        Poll::Ready(Some((self.finish)(batch, ends_batch)))
    }

    fn set_epoch(&mut self, epoch: u64, skip: u32) -> Result<(), Error> {
        self.feed.set_epoch(epoch, skip)
    }

    fn resume(&mut self, state: State) -> Result<(), Error> {
        self.feed.resume(state)
    }

    fn progress(&self) -> Progress {
        self.feed.progress()
    }
}
