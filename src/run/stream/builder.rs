//! The options of a loader over streams.

use std::time::Duration;

use super::feed::StreamFeed;
use super::work::{Factory, Streaming};
use crate::error::require;
use crate::run::crew::{Crew, Settings};
use crate::run::loader::sealed;
use crate::schedule::Joins;
use crate::schedule::streams::{StreamOptions, Streams};
use crate::{Batch, Error, Fault, Loader, LoaderBuilder, Origin, Stream, WorkerInfo};

/// The [`Origin`] of a loader that reads one stream per worker.
pub struct Streamed<S> {
    factory: Factory<S>,
    settings: Settings,
    options: StreamOptions,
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
        LoaderBuilder::new(
            Streamed { factory, settings, options: StreamOptions::default() },
            Joins::new(S::joins),
        )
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
        self.origin.options.queue = Some(batches as u64);
        self
    }

    /// Passes each worker's items through a shuffle buffer that holds `buffer` of them.
    pub fn shuffle(mut self, seed: u64, buffer: usize) -> Self {
        self.origin.options.shuffle = Some((seed, buffer));
        self
    }

    /// Has each worker make whole batches, and its own short last one. By default, entries are
    /// merged first and batched after.
    pub fn batch_in_workers(mut self) -> Self {
        self.origin.options.batch_in_workers = true;
        self
    }

    /// Checks the options, builds the streams in parallel, and starts reading.
    pub fn start(self) -> Result<Loader<B>, Error> {
        self.check()?;
        let Self { origin, mut options, collate, joins, finish, .. } = self;
        let terms = origin.settings.check(1)?;
        options.workers = terms.workers as u64;
        require(
            !options.single || options.batch_size.is_none(),
            "a stream's single items take no batch size",
        )?;
        let streams = Streams::new(options, origin.options)?;
        require(
            collate.is_none() || origin.options.batch_in_workers,
            "a worker can only collate its own batches: add batch_in_workers, or use collate_on_consumer",
        )?;
        let work = Streaming { factory: origin.factory, collate, joins };
        let crew = Crew::start(work, streams, terms)?;
        Ok(Loader::new(StreamFeed(crew.0.clone()), finish, None, crew))
    }
}
