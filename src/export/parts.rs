//! A job as a sequence of parts: one for a dataset, and one for every few shards of a stream.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Job;
use crate::dataset::Place;
use crate::{Dataset, DatasetOptions, Error, Order, Part, Recipe, Sample};
use crate::{Shard, ShardPosition, Shards};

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
    /// A job on what the inputs name. If that is more than 32 remote shards and nothing else, they
    /// are a stream, as with [`Shards`]: only the first few are listed, and [`parts`](Self::parts)
    /// gives the rest.
    ///
    /// The order is fixed here. A stream cannot have `drop_last` or a budget of tokens.
    pub fn open(
        inputs: &[impl AsRef<OsStr>],
        options: &DatasetOptions,
        recipe: Recipe,
        shuffle: Option<u64>,
        epoch: u64,
        shard: Option<Shard>,
    ) -> Result<Self, Error> {
        let job = |dataset| Self { shuffle, epoch, shard, ..Self::new(dataset, recipe) };
        let shards = match Shards::if_many(inputs, options, shard.unwrap_or_default())? {
            Ok(shards) => shuffle.into_iter().fold(shards, Shards::shuffle),
            Err(dataset) => return Ok(job(dataset)),
        };
        let Part { dataset, order, .. } =
            shards.part_at(shards.start(epoch))?.expect("every rank has a shard");
        // Inputs that hold nothing at all are an error, which only the whole list can tell.
        if dataset.is_empty() {
            Dataset::open_with(inputs, options)?;
        }
        let inputs = inputs.iter().map(|input| input.as_ref().into()).collect();
        let stream = Some(Streamed { shards, inputs, start: Start::default(), order });
        Ok(Self { stream, ..job(dataset) })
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
