//! Many shards as a stream of small datasets, each listed while the one before it loads.

use std::ffi::OsStr;
use std::thread::{self, JoinHandle};
use std::{panic, vec};

use super::{Dataset, list, spool};
use crate::dataset::stream::{Dealer, Names};
use crate::dataset::{Lister, Remarks};
use crate::source::host::{Stores, now};
use crate::{DatasetOptions, Error, Location, Order, Sample, Shard, ShardPosition};

/// Shards as a stream with a position. It starts at once, however many there are.
///
/// An epoch is a sequence of [`Part`]s, each with an order for a loader. Over all ranks, it gives
/// every sample once.
///
/// ```no_run
/// use patchfeed::{DatasetOptions, Images, Loader, Pool, Recipe, Samples, Shards};
///
/// let pool = Pool::builder().build(Samples::new(Images::new(Recipe::named("clip")?)))?;
/// let shards = Shards::open(["s3://bucket/{0000..0999}.tar"], &DatasetOptions::default())?.shuffle(42);
/// let mut position = shards.start(0);
/// for part in shards.parts(position)? {
///     let part = part?;
///     let builder = Loader::builder(pool.clone(), part.order).batch_size(32).epochs(1);
///     let mut loader = part.start.within.into_iter().fold(builder, |b, at| b.resume(at)).start()?;
///     for batch in loader.epoch() {
///         println!("{} pictures", batch?.items.len());
///         position = part.start.at(loader.position()?);
///     }
/// }
/// # Ok::<(), patchfeed::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Shards {
    dealer: Dealer,
    options: DatasetOptions,
    remarks: Remarks,
}

/// A few shards of a stream, listed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Part {
    /// Their samples, and the notes on them.
    pub dataset: Dataset,
    /// This rank's sequence of them, for one epoch of a loader.
    pub order: Order<Sample>,
    /// Where in the stream the part starts, or is resumed.
    pub start: ShardPosition,
}

impl Shards {
    /// Finds the shards that the inputs name, as a [`Dataset`] does, and opens none. Each must be a
    /// tar, zip or Parquet file, or a table.
    pub fn open(
        inputs: impl IntoIterator<Item = impl AsRef<OsStr>>,
        options: &DatasetOptions,
    ) -> Result<Self, Error> {
        let (names, remarks) = list(inputs, options, Names::default())?;
        Ok(Self { dealer: Dealer::new(names), options: options.clone(), remarks })
    }

    /// Shuffles the shards, and the samples of each part, anew each epoch.
    #[must_use]
    pub fn shuffle(mut self, seed: u64) -> Self {
        self.dealer.seed = Some(seed);
        self
    }

    /// Keeps only this rank's shards or, if there are fewer shards than ranks, its samples.
    #[must_use]
    pub fn shard(mut self, shard: Shard) -> Self {
        self.dealer.rank = shard;
        self
    }

    /// The shards of all ranks, as listed.
    pub fn locations(&self) -> &[Location] {
        &self.dealer.shards
    }

    /// What the search for shards left out, as lines to show.
    pub fn notes(&self) -> &[String] {
        &self.remarks.notes
    }

    /// The start of an epoch.
    pub fn start(&self, epoch: u64) -> ShardPosition {
        self.dealer.start(epoch)
    }

    /// The rest of the epoch that `from` is in. Another stream's position is refused.
    pub fn parts(&self, from: ShardPosition) -> Result<Parts, Error> {
        let rest = self.dealer.parts(from)?.into_iter();
        let mut parts = Parts { shards: self.clone(), rest, next: None };
        parts.list_next();
        Ok(parts)
    }

    fn part(&self, start: ShardPosition, shards: Vec<Location>) -> Result<Part, Error> {
        let stores = Stores::default();
        let mut listing = Lister::new(&stores, &self.options, spool());
        shards.into_iter().try_for_each(|shard| now(listing.add_file(shard, false)))?;
        let dataset = Dataset::new(now(listing.finish())?, &self.options);
        Ok(Part { order: self.dealer.order(&start, dataset.order()), dataset, start })
    }
}

/// The iterator that [`Shards::parts`] returns. A thread lists one part ahead.
#[derive(Debug)]
pub struct Parts {
    shards: Shards,
    rest: vec::IntoIter<(ShardPosition, Vec<Location>)>,
    next: Option<Result<JoinHandle<Result<Part, Error>>, Error>>,
}

impl Parts {
    fn list_next(&mut self) {
        self.next = self.rest.next().map(|(start, locations)| {
            let shards = self.shards.clone();
            let thread = thread::Builder::new().spawn(move || shards.part(start, locations));
            thread.map_err(|error| Error::Start(error.to_string()))
        });
    }
}

impl Iterator for Parts {
    type Item = Result<Part, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let join =
            |thread: JoinHandle<_>| thread.join().unwrap_or_else(|why| panic::resume_unwind(why));
        let part = self.next.take()?.and_then(join);
        self.list_next();
        Some(part)
    }
}
