//! A dataset, and all that decides which tensors come of it, in which batches.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::parts::Streamed;
use crate::error::require;
use crate::feed::{BATCH_SIZE, count_tokens};
use crate::{
    Batch, Dataset, Error, Headers, Images, Info, Keyed, Limits, Load, Loader, LoaderBuilder,
};
use crate::{Order, Padding, Pool, Recipe, Sample, Shard};

type Builder<L> = LoaderBuilder<Keyed<L>, Batch<Sample, Vec<<L as Load>::Item>>>;

const NEEDS_DATASET: &str = "drop_last and a budget of tokens need a whole dataset, not a stream";

/// One pass over a dataset. [`Export`](crate::Export) writes it, and records it in every file.
///
/// One from [`open`](Self::open) may be the first of several [`parts`](Self::parts). Its dataset,
/// counts and loaders are then those of that part alone.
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
    pub(super) tokens: Option<Tokens>,
    pub(super) stream: Option<Streamed>,
}

/// Each sample's tokens, and how many a batch may hold.
#[derive(Clone, Debug)]
pub(super) struct Tokens {
    pub counts: Arc<[u32]>,
    pub budget: u64,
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
            batch_size: BATCH_SIZE as usize,
            drop_last: false,
            padding: Padding::Budget,
            tokens: None,
            stream: None,
        }
    }

    /// What a pool's [`Samples`](crate::Samples) or [`Headers`] need to load this job.
    pub fn images(&self) -> Images {
        Images::new(self.recipe.clone()).limits(self.limits.clone()).fast(self.fast)
    }

    /// Makes batches of like-sized pictures within a `budget` of tokens, in place of the batch size,
    /// and pads to each one's longest. It reads every header now, so set all else first.
    pub fn batch_tokens(&mut self, budget: u64) -> Result<(), Error> {
        self.batch_tokens_with(budget, &Pool::builder().build(Headers::new(self.images()))?, || {})
    }

    /// As [`batch_tokens`](Self::batch_tokens), on a pool that runs [`Headers`], and calling `step`
    /// for each sample.
    pub fn batch_tokens_with<L: Load<Key = Sample, Item = Info>>(
        &mut self,
        budget: u64,
        pool: &Pool<L>,
        step: impl FnMut(),
    ) -> Result<(), Error> {
        require(self.stream.is_none(), NEEDS_DATASET)?;
        let counts = count_tokens(&self.dataset, pool.clone(), self.shuffle, self.epoch, step);
        self.tokens = Some(Tokens { counts: pollster::block_on(counts)?.into(), budget });
        if self.recipe.rules().pads_sequences() {
            self.padding = Padding::Longest;
        }
        Ok(())
    }

    /// Options for a loader that delivers this job's batches from `pool`, in one epoch, whatever fails.
    pub fn loader<L: Load<Key = Sample>>(&self, pool: Pool<L>) -> Builder<L> {
        let loader = self.in_epoch(Loader::builder(pool, self.order()));
        let loader = loader.drop_last(self.drop_last).keep_going(true);
        self.fixed_size().into_iter().fold(loader, LoaderBuilder::batch_size)
    }

    /// As [`loader`](Self::loader), for this rank's first `count` samples, one in each batch. No
    /// other is read ahead, which matters for a remote dataset.
    pub fn loader_of_first<L: Load<Key = Sample>>(
        &self,
        count: usize,
        pool: Pool<L>,
    ) -> Result<Builder<L>, Error> {
        let own = self.order();
        let first = Vec::from_iter(own.iter_indices(self.epoch)?.take(count));
        let order = self.dataset.order().seed(own.rules()?.seed.unwrap_or(0));
        Ok(self.in_epoch(Loader::builder(pool, order.sampler(move |_, _| first.clone()))))
    }

    /// How many samples this rank's batches cover.
    pub fn samples(&self) -> u64 {
        self.count(self.drop_last)
    }

    /// How many samples this rank's batches would cover, with or without `drop_last`.
    pub(super) fn count(&self, drop_last: bool) -> u64 {
        // A stream's ranks mostly take whole shards, and then all of a part is this rank's.
        let shard = self.order().own_shard();
        let len = self.dataset.len();
        match self.fixed_size().map(|size| size.max(1) as u64) {
            Some(size) if drop_last => len / size.saturating_mul(shard.world()) * size,
            Some(_) => len.saturating_sub(shard.rank()).div_ceil(shard.world()),
            None => {
                let batches = self.order().iter_batches(self.epoch, None, drop_last);
                batches.into_iter().flatten().map(|batch| batch.len() as u64).sum()
            }
        }
    }

    /// The batch size, unless tokens decide.
    pub(super) fn fixed_size(&self) -> Option<usize> {
        self.tokens.is_none().then_some(self.batch_size)
    }

    /// Those of an export's batch `numbers` that are in this part, as its loader counts them.
    pub(super) fn own(&self, numbers: &BTreeSet<u64>) -> BTreeSet<u64> {
        let first = self.start().batch;
        numbers.range(first..self.next().batch).map(|number| number - first).collect()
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
        require(self.stream.is_none() || !self.drop_last, NEEDS_DATASET)?;
        self.batches().map(drop)
    }

    /// The indices in each of this rank's batches.
    pub(super) fn batches(&self) -> Result<impl Iterator<Item = Vec<u64>> + use<>, Error> {
        self.order().iter_batches(self.epoch, self.fixed_size(), self.drop_last)
    }

    fn in_epoch<L: Load, B>(
        &self,
        loader: LoaderBuilder<Keyed<L>, B>,
    ) -> LoaderBuilder<Keyed<L>, B> {
        loader.first_epoch(self.epoch).epochs(self.epoch.saturating_add(1))
    }

    fn order(&self) -> Order<Sample> {
        if let Some(stream) = &self.stream {
            return stream.order.clone();
        }
        let mut order = self.dataset.order().shard(self.shard.unwrap_or_default());
        if let Some(Tokens { counts, budget }) = self.tokens.clone() {
            order = order.token_batches(counts, budget);
        }
        self.shuffle.into_iter().fold(order, Order::shuffle)
    }
}
