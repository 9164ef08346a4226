//! Many shards as a stream of small datasets, each listed while the one before it loads.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::thread::{self, JoinHandle};
use std::{panic, vec};

use super::{Dataset, list, spool};
use crate::dataset::stream::{Dealer, Names};
use crate::dataset::{self, Lister, Remarks, Sink};
use crate::source::host::{Stores, now};
use crate::{DatasetOptions, Error, List, Location, Order, Sample, Shard, ShardPosition};

/// A job indexes this many remote shards before it starts. More are a stream.
const MOST_INDEXED: usize = 32;

/// Shards as a stream with a position. It starts at once, however many there are.
///
/// An epoch is a sequence of [`Part`]s, each with an order for a loader. Over all ranks, it gives
/// every sample once. [`Loader::open`](crate::Loader::open) does all this for the option `stream`.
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
        let (names, remarks) = list(inputs, &options.for_loader(), Names::default())?;
        Ok(Self { dealer: Dealer::new(names), options: options.clone(), remarks })
    }

    /// A stream, if the inputs are many remote shards and nothing else. Otherwise their dataset.
    pub(crate) fn if_many(
        inputs: &[impl AsRef<OsStr>],
        options: &DatasetOptions,
    ) -> Result<Result<Self, Dataset>, Error> {
        let options = &options.for_loader();
        if inputs.iter().all(|input| may_name_remote(input.as_ref())) {
            let unopened = Unopened { names: Names::default(), others: spool() };
            let (Unopened { names, others }, remarks) = list(inputs, options, unopened)?;
            let dealer = Dealer::new(names);
            let count = dealer.shards.len();
            if count == 0 {
                return Ok(Err(Dataset::new((others, remarks), options)));
            }
            let is_remote = dealer.shards.iter().all(|shard| shard.file.as_url().is_some());
            if is_remote && count > MOST_INDEXED && others.len() == 0 {
                return Ok(Ok(Self { dealer, options: options.clone(), remarks }));
            }
        }
        Dataset::open_with(inputs, options).map(Err)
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
    pub fn locations(&self) -> Vec<&Location> {
        self.dealer.shards.iter().map(|shard| &shard.file).collect()
    }

    /// What the search for shards left out, as lines to show.
    pub fn notes(&self) -> &[String] {
        &self.remarks.notes
    }

    /// The class names that are known before any shard is opened.
    pub(crate) fn class_names(&self) -> BTreeMap<String, Vec<String>> {
        self.remarks.catalog.known_to_a_stream(&self.options)
    }

    /// The start of an epoch.
    pub fn start(&self, epoch: u64) -> ShardPosition {
        self.dealer.start(epoch)
    }

    /// Refuses another stream's position.
    pub(crate) fn check(&self, position: ShardPosition) -> Result<(), Error> {
        self.dealer.check(position)
    }

    /// The rest of the epoch that `from` is in. Another stream's position is refused.
    pub fn parts(&self, from: ShardPosition) -> Result<Parts, Error> {
        let rest = self.dealer.parts(from)?.into_iter();
        let mut parts = Parts { shards: self.clone(), rest, next: None };
        parts.list_next();
        Ok(parts)
    }

    /// The part at `at`, unless that is past the last. No other is listed.
    pub(crate) fn part_at(&self, at: ShardPosition) -> Result<Option<Part>, Error> {
        let first = self.dealer.parts(at)?.into_iter().next();
        first.map(|(start, shards)| self.part(start, shards)).transpose()
    }

    fn part(&self, start: ShardPosition, shards: Vec<dataset::Unopened>) -> Result<Part, Error> {
        let stores = Stores::listing(&self.options);
        let mut listing = Lister::new(&stores, &self.options, spool());
        shards.into_iter().try_for_each(|shard| now(listing.add_file(shard, false)))?;
        let dataset = Dataset::new(now(listing.finish())?, &self.options);
        Ok(Part { order: self.dealer.order(&start, dataset.order()), dataset, start })
    }
}

/// Whether `input` is a URL, or a list that can be read twice, which a pipe cannot.
fn may_name_remote(input: &OsStr) -> bool {
    match List::named_by(input).and(input.to_str()).and_then(|input| input.strip_prefix('@')) {
        Some(list) => list != "-" && !list.starts_with("/dev/") && Path::new(list).is_file(),
        None => Location::new(input).as_url().is_some(),
    }
}

/// Takes the shards' names, and the other samples as they are: inputs with no shard are listed once.
struct Unopened<S> {
    names: Names,
    others: S,
}

impl<S: Sink> Sink for Unopened<S> {
    const OPENS_SHARDS: bool = false;

    fn push(&mut self, first: Sample, count: u64) -> Result<(), Error> {
        self.names.push(first.clone(), count).or_else(|_| self.others.push(first, count))
    }

    fn len(&self) -> u64 {
        self.names.len() + self.others.len()
    }
}

/// The iterator that [`Shards::parts`] returns. A thread lists one part ahead.
#[derive(Debug)]
pub struct Parts {
    shards: Shards,
    rest: vec::IntoIter<(ShardPosition, Vec<dataset::Unopened>)>,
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
