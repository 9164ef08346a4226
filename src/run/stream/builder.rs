//! The options of a loader over streams.

use std::time::Duration;

use super::Stream;
use super::feed::StreamFeed;
use super::lane::{Lane, Shape};
use super::work::{Board, Factory, Streaming};
use crate::error::require;
use crate::run::crew::{Crew, Settings};
use crate::run::loader::sealed;
use crate::schedule::{Merge, check_seed};
use crate::{Batch, Error, Fault, Loader, LoaderBuilder, Origin, WorkerInfo};

const DEFAULT_QUEUE: usize = 4;

/// The [`Origin`] of a loader that reads one stream per worker.
pub struct Streamed<S> {
    factory: Factory<S>,
    settings: Settings,
    queue: Option<usize>,
    shuffle: Option<(u64, usize)>,
    batch_in_workers: bool,
}

impl<S: Stream> sealed::Sealed for Streamed<S> {}

impl<S: Stream> Origin for Streamed<S> {
    type Key = String;
    type Item = S::Item;
}

impl<I: 'static> Loader<Batch<String, Vec<I>>> {
    /// Options for a loader over streams. Each worker calls `factory` to build its own, which must
    /// give only that worker's share: see [`Shard::split`](crate::Shard::split).
    pub fn stream<S: Stream<Item = I>>(
        factory: impl Fn(WorkerInfo) -> Result<S, Fault> + Send + Sync + 'static,
    ) -> LoaderBuilder<Streamed<S>, Batch<String, Vec<I>>> {
        let (factory, settings) = (Box::new(factory), Settings::default());
        LoaderBuilder::new(Streamed {
            factory,
            settings,
            queue: None,
            shuffle: None,
            batch_in_workers: false,
        })
    }
}

impl<S: Stream, B: 'static> LoaderBuilder<Streamed<S>, B> {
    /// How many streams to read and merge round-robin; 1 by default. With 0, the consumer reads one.
    pub fn workers(mut self, workers: usize) -> Self {
        self.origin.settings.workers = Some(workers);
        self
    }

    /// How long one entry may take; 60 s by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.origin.settings.timeout = Some(Some(timeout));
        self
    }

    /// Lets entries take any time.
    pub fn no_timeout(mut self) -> Self {
        self.origin.settings.timeout = Some(None);
        self
    }

    /// How long the factory may take; by default the entry time-out, but at least 10 s.
    pub fn start_timeout(mut self, timeout: Duration) -> Self {
        self.origin.settings.start_timeout = Some(timeout);
        self
    }

    /// How many batches each worker reads its part of ahead of the consumer; 4 by default.
    pub fn queue(mut self, batches: usize) -> Self {
        self.origin.queue = Some(batches);
        self
    }

    /// Passes each worker's items through a shuffle buffer that holds `buffer` of them.
    pub fn shuffle(mut self, seed: u64, buffer: usize) -> Self {
        self.origin.shuffle = Some((seed, buffer));
        self
    }

    /// Has each worker make whole batches, and its own short last one. By default, entries are
    /// merged first and batched after.
    pub fn batch_in_workers(mut self) -> Self {
        self.origin.batch_in_workers = true;
        self
    }

    /// Checks the options, builds the streams in parallel, and starts reading.
    pub fn start(self) -> Result<Loader<B>, Error> {
        let terms = self.origin.settings.check(1)?;
        let shape = self.shape(terms.workers)?;
        let Self { origin: Streamed { factory, .. }, options, collate, finish, .. } = self;
        let lanes = (0..terms.workers.max(1)).map(|worker| Lane::new(shape, worker)).collect();
        let crew = Crew::start(Streaming { factory, collate }, Board { lanes, end: 0 }, terms)?;
        Ok(Loader::new(StreamFeed::new(crew.0.clone(), options), finish, crew))
    }

    fn shape(&self, workers: usize) -> Result<Shape, Error> {
        self.check()?;
        self.options.check()?;
        let Streamed { queue, shuffle, batch_in_workers, .. } = self.origin;
        let (batch_size, drop_last) = (self.options.batch_size, self.options.drop_last);
        require(queue != Some(0), "the queue must hold at least 1 batch")?;
        require(queue.is_none() || workers > 0, "a queue needs at least one worker")?;
        require(batch_size.is_some() || !drop_last, "drop_last needs a batch size")?;
        require(batch_size.is_some() || !batch_in_workers, "batch_in_workers needs a batch size")?;
        require(
            self.collate.is_none() || batch_in_workers,
            "a worker can only collate its own batches: add batch_in_workers, or use collate_on_consumer",
        )?;
        let (seed, buffer) = shuffle.unwrap_or((0, 1));
        check_seed(seed)?;
        require(shuffle.is_none() || buffer > 1, "a shuffle buffer must hold at least 2 items")?;

        let queue = queue.unwrap_or(DEFAULT_QUEUE) as u64;
        let capacity = match workers {
            0 => 1,
            _ if batch_in_workers => queue,
            _ => Merge::queue_items(queue, batch_size.unwrap_or(1), workers as u64),
        };
        let worker_batch = batch_size.filter(|_| batch_in_workers).map(|size| size as usize);
        Ok(Shape { capacity, worker_batch, drop_last, seed, buffer })
    }
}
