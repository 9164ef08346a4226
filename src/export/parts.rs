//! A job as a sequence of parts: one for a dataset, and one for every few shards of a stream.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Job;
use crate::dataset::Place;
use crate::error::require;
use crate::run::variable;
use crate::{Dataset, Error, Headers, LoaderOptions, Model, Order, Part, Ranks, Sample};
use crate::{ShardPosition, Shards};

/// What makes a job one part of a stream.
#[derive(Clone, Debug)]
pub(super) struct Streamed {
    shards: Shards,
    inputs: Arc<[OsString]>,
    start: Start,
    pub order: Order<Sample>,
}

/// Where a part starts: its own number, and that of its first batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Start {
    pub part: u64,
    pub batch: u64,
}

/// What an exported file says of its part, so that a resume need not list a finished one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Mark {
    pub start: Start,
    pub next: Start,
    digest: String,
}

impl Streamed {
    /// Lists an epoch's first part.
    fn first(
        shards: Shards,
        epoch: u64,
        inputs: &[impl AsRef<OsStr>],
    ) -> Result<(Dataset, Self), Error> {
        let Part { dataset, order, .. } =
            shards.part_at(shards.start(epoch))?.expect("every rank has a shard");
        // Inputs that hold nothing at all are an error, which only the whole list can tell.
        if dataset.is_empty() {
            Dataset::open_with(inputs, dataset.options())?;
        }
        let inputs = inputs.iter().map(|input| input.as_ref().into()).collect();
        Ok((dataset, Self { shards, inputs, start: Start::default(), order }))
    }

    /// How many shards all ranks have, and a fingerprint of their names.
    pub fn identity(&self) -> (u64, u64) {
        let names = self.shards.locations();
        let text = String::from_iter(names.iter().map(|name| format!("{name}\0")));
        (names.len() as u64, xxh3_64(text.as_bytes()))
    }

    fn position(&self, epoch: u64, Start { part, .. }: Start) -> ShardPosition {
        ShardPosition { part, ..self.shards.start(epoch) }
    }
}

impl Job {
    /// The job of one epoch of [`Loader::open`](crate::Loader::open), with the same batches. It
    /// takes no order but `shuffle`, and no `shard` means all of the data.
    ///
    /// Of a stream only the first few shards are listed, and [`parts`](Self::parts) gives the rest.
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
        require(options.resume.is_none(), "a job is resumed from its export's files")?;
        let ranks = options.shard.unwrap_or(Ranks::All);
        let alone =
            LoaderOptions { shard: Some(ranks), even_batches: Some(false), ..options.clone() };
        let plan = alone.plan(&variable)?;
        let (recipe, shard) = (options.recipe.apply(model.recipe()?)?, plan.shard);
        let is_random = recipe.rules().random_crop.is_some() || recipe.rules().flip > 0.0;
        let is_plain = shuffle.or(batch_tokens).is_none() && shard.world() == 1;
        let listing = options.pool.listing(&options.dataset)?;
        let found = match options.stream {
            Some(true) => Ok(Shards::open(inputs, &listing)?),
            None if is_plain && !drop_last && !is_random => Shards::if_many(inputs, &listing)?,
            _ => Err(Dataset::open_with(inputs, &listing.for_loader())?),
        };
        let (dataset, stream) = match found {
            Ok(shards) => {
                let shards = shuffle.into_iter().fold(shards.shard(shard), Shards::shuffle);
                Streamed::first(shards, epoch, inputs)
                    .map(|(first, stream)| (first, Some(stream)))?
            }
            Err(dataset) => (dataset, None),
        };
        let (shard, limits) = ((ranks != Ranks::All).then_some(shard), options.limits.clone());
        let plain = Self::new(dataset, recipe);
        let mut job = Self { shuffle, epoch, shard, drop_last, fast, limits, stream, ..plain };
        job.batch_size = plan.schedule.batch_size.map_or(job.batch_size, |size| size as usize);
        if let Some(budget) = batch_tokens {
            let pool = options.pool.build(Headers::new(job.images()))?;
            job.batch_tokens_with(budget, &pool, || {})?;
        }
        job.padding = options.padding.unwrap_or(job.padding);
        Ok(job)
    }

    /// This job, and then the later parts of its stream, each listed while the one before it loads.
    pub fn parts(&self) -> Result<impl Iterator<Item = Result<Self, Error>> + use<>, Error> {
        self.parts_from(self.start())
    }

    /// Which part of a stream this is, counted from 0. `None` if it is the whole job.
    pub fn part(&self) -> Option<u64> {
        self.stream.as_ref().map(|stream| stream.start.part)
    }

    /// What the listing left out, as lines to show. A first part also speaks for its stream.
    pub fn notes(&self) -> impl Iterator<Item = &String> {
        let stream = self.stream.iter().filter(|stream| stream.start.part == 0);
        stream.flat_map(|stream| stream.shards.notes()).chain(self.dataset.notes())
    }

    pub(super) fn parts_from(
        &self,
        start: Start,
    ) -> Result<impl Iterator<Item = Result<Self, Error>> + use<>, Error> {
        let own = (start == self.start()).then(|| Ok(self.clone()));
        let (job, mut start) = (self.clone(), if own.is_some() { self.next() } else { start });
        let later = self.stream.as_ref().map(|it| it.shards.parts(it.position(self.epoch, start)));
        let later = later.transpose()?.into_iter().flatten().map(move |part| {
            let part = job.with_part(part?, start);
            start = part.next();
            Ok(part)
        });
        Ok(own.into_iter().chain(later))
    }

    /// The part at `start`, unless that is past the last. No other is listed.
    pub(super) fn part_at(&self, start: Start) -> Result<Option<Self>, Error> {
        match &self.stream {
            _ if start == self.start() => Ok(Some(self.clone())),
            None => Ok(None),
            Some(stream) => {
                let part = stream.shards.part_at(stream.position(self.epoch, start))?;
                Ok(part.map(|part| self.with_part(part, start)))
            }
        }
    }

    pub(super) fn start(&self) -> Start {
        self.stream.as_ref().map(|stream| stream.start).unwrap_or_default()
    }

    /// Where the next part starts. A whole job has every batch number to itself.
    pub(super) fn next(&self) -> Start {
        let Start { part, batch } = self.start();
        let batches = match self.stream {
            Some(_) => self.samples().div_ceil(self.batch_size.max(1) as u64),
            None => u64::MAX,
        };
        Start { part: part + 1, batch: batch + batches }
    }

    pub(super) fn mark(&self) -> Option<Mark> {
        let digest = format!("{:016x}", self.dataset.digest());
        self.stream.as_ref().map(|stream| Mark { start: stream.start, next: self.next(), digest })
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

    fn with_part(&self, Part { dataset, order, .. }: Part, start: Start) -> Self {
        let stream = self.stream.clone().map(|stream| Streamed { start, order, ..stream });
        Self { dataset, stream, ..self.clone() }
    }
}
