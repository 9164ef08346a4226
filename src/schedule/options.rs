//! What a caller may say about a schedule, and which of it cannot work.

use std::collections::BTreeSet;

use super::{Failures, Rules, Sampling, State, default_prefetch, lean_prefetch};
use crate::Error;
use crate::error::require;

/// A loader's options, as the caller gave them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// 0 when loading on the caller's thread.
    pub(crate) workers: u64,
    /// How many reads the pool may have under way; 0 if its workers do their own reading.
    pub(crate) reads: u64,
    pub(crate) batch_size: Option<u64>,
    /// Each position passes through the window by itself, and the prefetch counts positions.
    pub(crate) single: bool,
    pub(crate) drop_last: bool,
    /// A rank that would be a batch short gets an empty one.
    pub(crate) even_batches: bool,
    pub(crate) prefetch: Option<u64>,
    pub(crate) as_ready: bool,
    pub(crate) first_epoch: u64,
    /// Epochs from this one on are empty.
    pub(crate) epochs: Option<u64>,
    pub(crate) resume: Option<State>,
    pub(crate) max_failures: Option<f64>,
    /// No failure is logged, and none ends an epoch.
    pub(crate) keep_going: bool,
    /// Batch numbers to leave out of the first epoch.
    pub(crate) skip: BTreeSet<u64>,
    /// An epoch ends before the batch with this number.
    pub(crate) until: Option<u64>,
    /// Other samples stand in for a batch in which none loads.
    pub(crate) full_batches: bool,
    /// Each part of a stream ends with its own short batch, as it does in some stored exports.
    pub(crate) ends_at_seams: bool,
}

impl Options {
    /// The checks that hold for sources and streams alike.
    pub(crate) fn check(&self) -> Result<(), Error> {
        require(self.batch_size != Some(0), "the batch size must be at least 1")?;
        require(self.prefetch != Some(0), "prefetch must be at least 1 batch")?;
        require(self.epochs != Some(0), "epochs must be at least 1")?;
        require(self.workers > 0 || self.prefetch.is_none(), "prefetch needs at least one worker")?;
        require(self.workers > 0 || !self.as_ready, "as-ready delivery needs at least one worker")?;
        require(
            self.first_epoch == 0 || self.resume.is_none(),
            "a position names its own epoch, so it takes no first epoch",
        )?;
        require(!self.single || !self.even_batches, "single items cannot make an empty batch")?;
        require(!self.as_ready || self.resume.is_none(), "as-ready delivery cannot resume")
    }

    /// All the checks of a loader over this order.
    pub(crate) fn check_with(&self, rules: &Rules) -> Result<(), Error> {
        rules.check()?;
        self.check()?;
        if matches!(rules.sampling, Sampling::BatchSampler) {
            require(
                self.batch_size.is_none() && !self.drop_last,
                "a batch sampler makes its own batches, so it takes no batch size and cannot drop the last",
            )?;
        }
        require(rules.stream.is_none() || !self.as_ready, "a stream's batches come only in order")?;
        require(
            rules.budget().is_none() || self.batch_size.is_none(),
            "a token budget makes its own batches, so it takes no batch size",
        )?;
        require(
            !self.is_piecewise(rules) || !self.as_ready,
            "a batch's single items come only in order",
        )
    }

    /// What watches the failures. Single items need nothing, as each is a result to look at.
    pub(crate) fn failures(&self) -> Result<Option<Failures>, Error> {
        let failures = Failures::new(self.max_failures)?;
        Ok(self.watches_failures().then_some(failures))
    }

    pub(super) fn watches_failures(&self) -> bool {
        !self.keep_going && !self.single
    }

    /// Whether a batch of several items is delivered one item at a time.
    fn is_piecewise(&self, rules: &Rules) -> bool {
        self.single && (rules.makes_batches() || self.batch_size.is_some())
    }

    /// How many tickets the window holds.
    pub(super) fn capacity(&self, rules: &Rules) -> u64 {
        let Self { workers, reads, batch_size, prefetch, .. } = *self;
        prefetch.unwrap_or(match self.is_piecewise(rules) {
            true => lean_prefetch(workers, reads),
            false => default_prefetch(workers, reads, batch_size.unwrap_or(1)),
        })
    }
}
