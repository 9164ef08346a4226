//! A dataset, and all that decides which tensors come of it, in which batches.

use std::collections::BTreeSet;

use crate::error::require;
use crate::{Batch, Dataset, Error, Images, Keyed, Limits, Load, Loaded, Loader, LoaderBuilder};
use crate::{Order, Padding, Pool, Recipe, Sample, Samples, Shard};

/// One pass over a dataset. [`Export`](crate::Export) writes it, and records it in every file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job {
    /// The samples.
    pub dataset: Dataset,
    /// What is made of each picture.
    pub recipe: Recipe,
    /// What is refused.
    pub limits: Limits,
    /// Whether exact pixels are given up for speed.
    pub fast: bool,
    /// Shuffles all samples with this seed, which also seeds a recipe's random crop and flip.
    pub shuffle: Option<u64>,
    /// Which epoch's shuffle, crops and flips to take.
    pub epoch: u64,
    /// Takes one rank's share.
    pub shard: Option<Shard>,
    /// How many samples a batch covers; one that fails leaves its batch shorter.
    pub batch_size: usize,
    /// Leaves out the last, short batch, so that every rank has the same number.
    pub drop_last: bool,
    /// How far a batch's pictures are padded.
    pub padding: Padding,
}

impl Job {
    /// Every sample as it is listed, exactly, in batches of 32.
    pub fn new(dataset: Dataset, recipe: Recipe) -> Self {
        Self {
            dataset,
            recipe,
            limits: Limits::default(),
            fast: false,
            shuffle: None,
            epoch: 0,
            shard: None,
            batch_size: 32,
            drop_last: false,
            padding: Padding::Budget,
        }
    }

    /// What a pool's [`Samples`] need to load this job.
    pub fn images(&self) -> Images {
        Images::new(self.recipe.clone()).limits(self.limits.clone()).fast(self.fast)
    }

    /// Options for a loader that delivers this job's batches from `pool`, in one epoch.
    pub fn loader<L: Load<Key = Sample, Item = Loaded>>(
        &self,
        pool: Pool<L>,
    ) -> LoaderBuilder<Keyed<L>, Batch<Sample, Vec<Loaded>>> {
        let loader = Loader::builder(pool, self.order()).joins(Samples::joins);
        let loader = loader.batch_size(self.batch_size).drop_last(self.drop_last);
        loader.first_epoch(self.epoch).epochs(self.epoch.saturating_add(1))
    }

    /// How many samples this rank's batches cover.
    pub fn samples(&self) -> u64 {
        let size = self.batch_size.max(1) as u64;
        let round = size.saturating_mul(self.shard.unwrap_or_default().world());
        if self.drop_last { self.dataset.len() / round * size } else { self.share() }
    }

    /// How many samples are this rank's, with those that `drop_last` leaves out.
    pub(super) fn share(&self) -> u64 {
        let shard = self.shard.unwrap_or_default();
        self.dataset.len().saturating_sub(shard.rank()).div_ceil(shard.world())
    }

    /// How many samples are in this rank's batches, other than these.
    pub(super) fn samples_outside(&self, numbers: &BTreeSet<u64>) -> Result<u64, Error> {
        let batches = (0..numbers.last().map_or(0, |last| last + 1)).zip(self.batches()?);
        let inside = batches.filter(|(number, _)| numbers.contains(number));
        Ok(self.samples() - inside.map(|(_, batch)| batch.len() as u64).sum::<u64>())
    }

    /// Refuses what a loader would, without starting one.
    pub(super) fn check(&self) -> Result<(), Error> {
        require(self.batch_size > 0, "the batch size must be at least 1")?;
        self.batches().map(drop)
    }

    /// The indices in each of this rank's batches.
    pub(super) fn batches(&self) -> Result<impl Iterator<Item = Vec<u64>>, Error> {
        self.order().iter_batches(self.epoch, Some(self.batch_size), self.drop_last)
    }

    fn order(&self) -> Order<Sample> {
        let order = self.dataset.order().shard(self.shard.unwrap_or_default());
        self.shuffle.into_iter().fold(order, Order::shuffle)
    }
}
