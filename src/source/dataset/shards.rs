//! Many shards as a stream of small datasets, each listed while the one before it loads.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsStr;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::{Dataset, list, spool};
use crate::dataset::stream::Names;
use crate::dataset::{Lister, Remarks, Sink};
use crate::run::lock;
use crate::schedule::{Options, Plan, SLICES, Wanted};
use crate::source::host::{Stores, now};
use crate::store::hub::Settings;
use crate::store::machine::Machine;
use crate::{Cache, DatasetOptions, Error, List, Location, Order, Sample};

/// A job indexes this many remote shards before it starts. More are a stream.
const MOST_INDEXED: usize = 32;
/// A job looks at a part before it loads it, and a batch can lie in two.
const KEPT_PARTS: usize = 2;

/// Shards that are opened only as a loader reaches them, so it starts at once however many they are.
///
/// [`Loader::open`](crate::Loader::open) makes one for the option `stream`.
#[derive(Clone, Debug)]
pub struct Shards(Arc<Found>);

#[derive(Debug)]
struct Found {
    names: Names,
    options: DatasetOptions,
    remarks: Remarks,
    /// The parts that were listed last.
    recent: Mutex<VecDeque<(Wanted, Dataset)>>,
}

impl Shards {
    fn new(names: Names, remarks: Remarks, options: &DatasetOptions) -> Self {
        // Its parts are listed later, when the environment may name another folder.
        let folder = options.cache.folder(&Settings::of(&Machine::default()));
        let options = options.clone().cache(folder.map_or(Cache::Off, Cache::In));
        Self(Arc::new(Found { names, options, remarks, recent: <_>::default() }))
    }

    /// Finds the shards that the inputs name, as a [`Dataset`] does, and opens none. Each must be a
    /// tar, zip or Parquet file, or a table.
    pub fn open(
        inputs: impl IntoIterator<Item = impl AsRef<OsStr>>,
        options: &DatasetOptions,
    ) -> Result<Self, Error> {
        let (names, remarks) = list(inputs, &options.for_loader(), Names::default())?;
        Ok(Self::new(names, remarks, options))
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
            let count = names.0.len();
            if count == 0 {
                return Ok(Err(Dataset::new((others, remarks), options)));
            }
            let is_remote = names.0.iter().all(|shard| shard.file.as_url().is_some());
            if is_remote && count > MOST_INDEXED && others.len() == 0 {
                return Ok(Ok(Self::new(names, remarks, options)));
            }
        }
        Dataset::open_with(inputs, options).map(Err)
    }

    /// Their samples as a loader's order, which can be shuffled and sharded. Each part of a few
    /// shards is listed while the one before it loads.
    pub fn order(&self) -> Order<Sample> {
        self.order_told(|_| {})
    }

    /// The same, where `tell` is shown each part.
    pub(crate) fn order_told(
        &self,
        tell: impl Fn(&Dataset) + Send + Sync + 'static,
    ) -> Order<Sample> {
        self.order_with(move |part, _| Ok(part.order()).inspect(|_| tell(part)))
    }

    /// The same, where `order_of` makes the order of each part, given the seed of its draws.
    pub(crate) fn order_with(
        &self,
        order_of: impl Fn(&Dataset, u64) -> Result<Order<Sample>, Error> + Send + Sync + 'static,
    ) -> Order<Sample> {
        let (shards, names) = (self.clone(), &self.0.names);
        let list = move |wanted: &Wanted| order_of(&shards.part(wanted)?, wanted.seed);
        let mut order = Order::stream(names.len(), names.digest(), list);
        order.name = Some(Sample::key);
        order
    }

    /// The shards of all ranks, as listed.
    pub fn locations(&self) -> Vec<&Location> {
        self.0.names.0.iter().map(|shard| &shard.file).collect()
    }

    /// What the search for shards left out, as lines to show.
    pub fn notes(&self) -> &[String] {
        &self.0.remarks.notes
    }

    /// The class names that are known before any shard is opened.
    pub(crate) fn class_names(&self) -> BTreeMap<String, Vec<String>> {
        self.0.remarks.catalog.known_to_a_stream(&self.0.options)
    }

    /// The part that `epoch` of one of their orders begins with, past any empty slices.
    pub(crate) fn first_part(&self, order: Order<Sample>, epoch: u64) -> Result<Dataset, Error> {
        let wanted = Plan::new(order, Options { first_epoch: epoch, ..<_>::default() })?.wanted();
        let mut wanted = wanted.expect("every rank has a shard");
        loop {
            let part = self.part(&wanted)?;
            wanted.slice = wanted.slice.map(|slice| slice + 1).filter(|&next| next < SLICES);
            if !part.is_empty() || wanted.slice.is_none() {
                return Ok(part);
            }
        }
    }

    fn part(&self, wanted: &Wanted) -> Result<Dataset, Error> {
        let Found { names, options, recent, .. } = &*self.0;
        let is_it = |it: &Wanted| (&it.shards, it.slice) == (&wanted.shards, wanted.slice);
        if let Some((_, part)) = lock(recent).iter().find(|(listed, _)| is_it(listed)) {
            return Ok(part.clone());
        }
        let stores = Stores::listing(options);
        let mut listing = Lister::new(&stores, options, spool());
        for shard in names.part(&wanted.shards, wanted.slice) {
            now(listing.add_file(shard, false))?;
        }
        let (part, mut recent) = (Dataset::new(now(listing.finish())?, options), lock(recent));
        if !part.is_empty() {
            recent.push_front((wanted.clone(), part.clone()));
        }
        recent.truncate(KEPT_PARTS);
        Ok(part)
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
