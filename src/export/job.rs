//! A dataset, and all that decides which tensors come of it, in which batches.

use std::sync::Arc;

use super::open::Streamed;
use crate::error::require;
use crate::feed::{
    BATCH_SIZE, LABELS, Measured, NEEDS_TOKENS, Packing, Soft, Targets, count_tokens,
    in_token_batches, targets_of,
};
use crate::schedule::{Options, Plan};
use crate::source::Outlines;
use crate::{
    Batch, Dataset, Error, Headers, Images, Info, Keyed, Limits, Load, Loader, LoaderBuilder,
};
use crate::{LoaderOptions, Order, Padding, Pool, Recipe, Sample, Shard, State};

type Builder<L> = LoaderBuilder<Keyed<L>, Batch<Sample, Vec<<L as Load>::Item>>>;

/// One pass over a dataset. [`Export`](crate::Export) writes it, and records it in every file.
///
/// One from [`open`](Self::open) may be a [stream](Self::is_stream) of shards. Its `dataset` is then
/// only the first few.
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
    /// How many row groups or shards the shuffle mixes at a time, if not the dataset's default.
    pub window: Option<u64>,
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
    /// The field that holds each sample's class, as in [`LoaderOptions`](crate::LoaderOptions).
    pub target: Option<String>,
    /// The option of that name, as the next two are.
    pub label_smoothing: Option<f64>,
    #[allow(missing_docs)]
    pub num_classes: Option<u64>,
    #[allow(missing_docs)]
    pub repeat_each: Option<u64>,
    /// Whether its files have `labels`. Some stored exports do not.
    pub(super) has_targets: bool,
    /// Whether it finishes an export that records no window.
    pub(super) is_narrow: bool,
    pub(super) tokens: Option<Tokens>,
    pub(super) stream: Option<Streamed>,
}

/// Each sample's tokens, and how many a batch may hold.
#[derive(Clone, Debug)]
pub(super) struct Tokens {
    pub counts: Arc<[u32]>,
    pub budget: u64,
    /// With this, they are packed, and `budget` is that of a row.
    pub packed: Option<(Packing, Measured)>,
}

impl Job {
    /// Every sample as it is listed, exactly, in batches of 32.
    pub fn new(dataset: Dataset, recipe: Recipe) -> Self {
        Self {
            dataset: dataset.for_model(&recipe, &<_>::default()),
            recipe,
            limits: Limits::default(),
            fast: false,
            shuffle: None,
            window: None,
            epoch: 0,
            shard: None,
            batch_size: BATCH_SIZE as usize,
            drop_last: false,
            padding: Padding::Budget,
            target: None,
            label_smoothing: None,
            num_classes: None,
            repeat_each: None,
            has_targets: true,
            is_narrow: false,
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
        if !self.recipe.rules().seq_lens.is_empty() {
            self.tokens = Some(Tokens { counts: [].into(), budget, packed: None });
            return Ok(());
        }
        let counts = match &mut self.stream {
            Some(stream) => {
                let (shards, pool) = (stream.shards.clone(), pool.clone());
                let order = move |tell| in_token_batches(&shards, pool.clone(), budget, tell);
                stream.order = Arc::new(order);
                Vec::new()
            }
            None => {
                let Self { dataset, shuffle, epoch, .. } = &*self;
                pollster::block_on(count_tokens(dataset, pool.clone(), *shuffle, *epoch, step))?
            }
        };
        self.count_by(Tokens { counts: counts.into(), budget, packed: None });
        Ok(())
    }

    /// Packs samples into rows, if the `options` have `pack_tokens`. It reads every header now, on
    /// their workers, so set all else first.
    pub fn pack(&mut self, options: &LoaderOptions) -> Result<(), Error> {
        let Some(packing) = Packing::of(options, &self.recipe)? else { return Ok(()) };
        let pool = options.pool.build(Outlines::new(self.images()))?;
        let measured = match &mut self.stream {
            Some(stream) => {
                let (shards, packing) = (stream.shards.clone(), packing.clone());
                stream.order = Arc::new(move |tell| packing.stream(&shards, pool.clone(), tell));
                Measured::default()
            }
            None => pollster::block_on(packing.measure(&self.dataset, pool))?,
        };
        let (counts, budget) = (measured.lengths.clone(), packing.budget.into());
        self.count_by(Tokens { counts, budget, packed: Some((packing, measured)) });
        Ok(())
    }

    fn count_by(&mut self, tokens: Tokens) {
        self.tokens = Some(tokens);
        if self.recipe.rules().pads_sequences() {
            self.padding = Padding::Longest;
        }
    }

    pub(super) fn packing(&self) -> Option<&Packing> {
        Some(&self.tokens.as_ref()?.packed.as_ref()?.0)
    }

    /// Options for a loader that delivers this job's batches from `pool`, in one epoch, whatever fails.
    pub fn loader<L: Load<Key = Sample>>(&self, pool: Pool<L>) -> Builder<L> {
        self.loader_with(pool, self.options(None))
    }

    /// As [`loader`](Self::loader), for this rank's first `count` samples, one in each batch. No
    /// other is read ahead, which matters for a remote dataset.
    pub fn loader_of_first<L: Load<Key = Sample>>(&self, count: u64, pool: Pool<L>) -> Builder<L> {
        self.loader_with(pool, self.first(count))
    }

    /// How many samples this rank has, up to `most`. A stream is listed no further than that.
    pub fn samples_up_to(&self, most: u64) -> Result<u64, Error> {
        self.plan(self.first(most))?.map(|batch| Ok(batch?.keys.len() as u64)).sum()
    }

    /// How many samples this rank's batches cover. A stream cannot tell, and gives 0.
    pub fn samples(&self) -> u64 {
        self.count(self.drop_last)
    }

    /// The same, with or without `drop_last`.
    pub(super) fn count(&self, drop_last: bool) -> u64 {
        let (shard, len) = (self.shard.unwrap_or_default(), self.dataset.len());
        match self.fixed_size().map(|size| size.max(1) as u64) {
            _ if self.is_stream() => 0,
            Some(size) if drop_last => len / size.saturating_mul(shard.world()) * size,
            Some(_) => shard.share_of(len),
            None => self.sizes(drop_last).map(|size| size as u64).sum(),
        }
    }

    /// The batch size, unless tokens decide.
    pub(super) fn fixed_size(&self) -> Option<usize> {
        self.tokens.is_none().then_some(self.batch_size)
    }

    /// How many samples are in each of this rank's batches. A stream cannot tell, and gives none.
    pub(super) fn sizes(&self, drop_last: bool) -> impl Iterator<Item = usize> + use<> {
        let batches = self.order(false).iter_batches(self.epoch, self.fixed_size(), drop_last);
        batches.into_iter().flatten().map(|batch| batch.len())
    }

    /// What numbers its samples' classes, unless its files have no `labels` of that kind.
    pub(super) fn targets(&self) -> Result<Option<Targets>, Error> {
        let named = self.target.clone();
        if !self.has_targets || self.recipe.rules().tensors.iter().any(|it| it.name == LABELS) {
            return Ok(None);
        }
        let targets = match &self.stream {
            Some(stream) => Targets::new(named, &stream.shards.class_names()),
            None => pollster::block_on(targets_of(&self.dataset, named))?,
        };
        let (smoothing, mixes) = (self.label_smoothing.unwrap_or(0.0), self.recipe.rules().mixes());
        targets.softened(Soft { smoothing, classes: self.num_classes, mixes }).map(Some)
    }

    /// Refuses what a loader would, without starting one.
    pub(super) fn check(&self) -> Result<(), Error> {
        require(self.batch_size > 0, "the batch size must be at least 1")?;
        let has_lengths = !self.recipe.rules().seq_lens.is_empty();
        require(self.tokens.is_some() || !has_lengths, NEEDS_TOKENS)?;
        self.plan(self.options(None)).map(drop)
    }

    /// The options of its epoch, from its start or `from` there.
    pub(super) fn options(&self, from: Option<State>) -> Options {
        Options {
            batch_size: self.fixed_size().map(|size| size as u64),
            drop_last: self.drop_last,
            first_epoch: if from.is_some() { 0 } else { self.epoch },
            epochs: Some(self.epoch.saturating_add(1)),
            resume: from,
            keep_going: true,
            ends_at_seams: self.stream.as_ref().is_some_and(|stream| stream.ends_at_seams),
            ..Options::default()
        }
    }

    pub(super) fn loader_with<L: Load<Key = Sample>>(
        &self,
        pool: Pool<L>,
        options: Options,
    ) -> Builder<L> {
        Loader::builder(pool, self.order(true)).scheduled(options)
    }

    /// The batches that a loader with these `options` would have.
    pub(super) fn plan(&self, options: Options) -> Result<Plan<Sample>, Error> {
        Plan::new(self.order(false), options)
    }

    /// How many row groups or shards its shuffle mixes at a time.
    pub(super) fn mixed(&self) -> Option<u64> {
        self.order(false).rules().ok()?.mixed()
    }

    fn first(&self, count: u64) -> Options {
        Options { batch_size: None, drop_last: false, until: Some(count), ..self.options(None) }
    }

    /// The watcher is told of a stream's parts only if they are listed `to_load`.
    fn order(&self, to_load: bool) -> Order<Sample> {
        let order =
            self.stream.as_ref().map_or_else(|| self.dataset.order(), |it| it.order(to_load));
        let order = match (self.tokens.clone(), &self.recipe.rules().seq_lens[..]) {
            (Some(it), []) if !self.is_stream() => match it.packed {
                Some((packing, measured)) => packing.order(order, measured),
                None => order.token_batches(it.counts, it.budget),
            },
            (Some(it), seq_lens @ [_, ..]) => order.drawn_lengths(seq_lens, it.budget),
            _ => order,
        };
        let order = self.repeat_each.into_iter().fold(order, Order::repeat_each);
        let order = self.window.into_iter().fold(order, Order::window);
        let order = if self.is_narrow { order.narrow() } else { order };
        self.shuffle.into_iter().fold(order.shard(self.shard.unwrap_or_default()), Order::shuffle)
    }
}
