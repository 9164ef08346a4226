//! A job from names and a loader's options, as a dataset or as a stream of shards.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::Job;
use crate::dataset::Place;
use crate::error::require;
use crate::run::variable;
use crate::{Dataset, Error, Headers, LoaderOptions, Model, Order, Ranks, Sample, Shards};

/// It is shown each part as that is listed.
type Watcher = dyn Fn(&Dataset) + Send + Sync;
type MakeOrder = dyn Fn(Box<Watcher>) -> Order<Sample> + Send + Sync;

/// What makes a job a stream.
#[derive(Clone)]
pub(super) struct Streamed {
    pub shards: Shards,
    inputs: Arc<[OsString]>,
    pub order: Arc<MakeOrder>,
    watcher: Option<Arc<Watcher>>,
    /// Whether it finishes an export in which each part ends with its own short batch.
    pub ends_at_seams: bool,
}

impl Streamed {
    fn new(shards: Shards, inputs: &[impl AsRef<OsStr>]) -> Self {
        let (inputs, own) = (inputs.iter().map(|it| it.as_ref().into()).collect(), shards.clone());
        let order = Arc::new(move |tell| own.order_told(tell));
        Self { shards, inputs, order, watcher: None, ends_at_seams: false }
    }

    pub fn order(&self, is_watched: bool) -> Order<Sample> {
        let watcher = self.watcher.clone().filter(|_| is_watched);
        (self.order)(Box::new(move |part| watcher.iter().for_each(|watch| watch(part))))
    }

    /// How many shards all ranks have, and a fingerprint of their names.
    pub fn identity(&self) -> (u64, u64) {
        let names = self.shards.locations();
        let text = String::from_iter(names.iter().map(|name| format!("{name}\0")));
        (names.len() as u64, xxh3_64(text.as_bytes()))
    }
}

impl fmt::Debug for Streamed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shards.fmt(f)
    }
}

impl Job {
    /// The job of one epoch of [`Loader::open`](crate::Loader::open), with the batches that it has
    /// without `even_batches`. It takes no order but `shuffle`, and no `shard` means all of the data.
    ///
    /// Unless the options say, more than 32 remote shards are a stream if that changes no sample
    /// and no order: with no shuffle, shard, random recipe, `drop_last` or budget of tokens.
    pub fn open(
        inputs: &[impl AsRef<OsStr>],
        model: impl Model,
        options: &LoaderOptions,
    ) -> Result<Self, Error> {
        let LoaderOptions { shuffle, epoch, drop_last, fast, batch_tokens, .. } = *options;
        let is_sampled = options.sampler.is_some() || options.batch_sampler.is_some();
        require(
            !is_sampled && options.weights.is_none() && options.seed.is_none(),
            "a job takes no weights, sampler or seed",
        )?;
        let is_drawn = options.mix.is_some() || options.num_samples.is_some();
        require(!is_drawn, "a job takes no mix and no num_samples")?;
        require(!options.full_batches, "a job takes no full_batches")?;
        require(options.resume.is_none(), "a job is resumed from its export's files")?;
        let ranks = options.shard.unwrap_or(Ranks::All);
        let recipe = options.recipe.apply(model.recipe()?)?;
        // A job may be given its budget of tokens later, so its check is the one that misses that.
        let unsized_recipe = recipe.clone().with(|rules| rules.seq_lens.clear())?;
        let plan = LoaderOptions { shard: Some(ranks), ..options.clone() }
            .plan(&unsized_recipe, &variable)?;
        let shard = plan.shard;
        let is_random = recipe.rules().is_random();
        let is_plain = shuffle.or(batch_tokens).or(options.repeat_each).is_none()
            && options.pack_tokens.is_none()
            && shard.world() == 1;
        let listing = options.listing(&recipe)?.for_loader();
        let found = match options.stream {
            Some(true) => Ok(Shards::open(inputs, &listing)?),
            None if is_plain && !drop_last && !is_random => Shards::if_many(inputs, &listing)?,
            _ => Err(Dataset::open_with(inputs, &listing)?),
        };
        let (dataset, stream) = match found {
            Ok(shards) => {
                let order = shuffle.into_iter().fold(shards.order().shard(shard), Order::shuffle);
                let order = options.window.into_iter().fold(order, Order::window);
                let first = shards.first_part(order, epoch)?;
                // Inputs that hold nothing at all are an error, which only the whole list can tell.
                if first.is_empty() {
                    Dataset::open_with(inputs, &listing)?;
                }
                (first, Some(Streamed::new(shards, inputs)))
            }
            Err(dataset) => (dataset, None),
        };
        let (shard, limits) = ((ranks != Ranks::All).then_some(shard), options.limits.clone());
        let plain = Self::new(dataset, recipe);
        let mut job = Self { shuffle, epoch, shard, drop_last, fast, limits, stream, ..plain };
        (job.window, job.repeat_each) = (options.window, options.repeat_each);
        (job.label_smoothing, job.num_classes) = (options.label_smoothing, options.num_classes);
        job.target = options.wanted().target;
        job.batch_size = plan.schedule.batch_size.map_or(job.batch_size, |size| size as usize);
        if let Some(budget) = batch_tokens {
            let pool = options.pool.build(Headers::new(job.images()))?;
            job.batch_tokens_with(budget, &pool, || {})?;
        }
        job.pack(options)?;
        job.padding = options.padding.unwrap_or(job.padding);
        Ok(job)
    }

    /// Whether its shards are listed a few at a time, as its loader reaches them.
    pub fn is_stream(&self) -> bool {
        self.stream.is_some()
    }

    /// Has a stream show `watch` the samples of each few shards that a loader lists, on another thread.
    pub fn watch_parts(&mut self, watch: impl Fn(&Dataset) + Send + Sync + 'static) {
        if let Some(stream) = &mut self.stream {
            stream.watcher = Some(Arc::new(watch));
        }
    }

    /// What the listing left out, as lines to show. A stream's parts have more.
    pub fn notes(&self) -> &[String] {
        self.stream.as_ref().map_or(self.dataset.notes(), |stream| stream.shards.notes())
    }

    /// All ranks' samples. For a stream, this indexes every shard.
    pub(super) fn whole(&self) -> Result<Dataset, Error> {
        match &self.stream {
            Some(stream) => Dataset::open_with(&*stream.inputs, self.dataset.options()),
            None => Ok(self.dataset.clone()),
        }
    }

    /// Whether it may be that no input exists. If a stream's first part has a picture, one does.
    pub(super) fn may_lack_inputs(&self) -> bool {
        let is_unlisted = |index| matches!(self.dataset.sample(index).place, Place::Failed(_));
        self.stream.is_none() || (0..self.dataset.len()).all(is_unlisted)
    }
}
