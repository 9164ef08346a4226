//! Any mix of inputs as one numbered dataset, and the source that loads its samples.

mod ahead;
mod headers;
mod load;
mod rows;
mod shards;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub use headers::Headers;
pub(crate) use headers::Outlines;
pub use load::{Loaded, Samples};
pub use shards::Shards;
use tempfile::SpooledTempFile;

use super::host::{Stores, now};
use super::{List, cache};
use crate::dataset::parquet::WITH_DISK;
use crate::dataset::{Lister, Place, Remarks, Sink, Spool, Through, catalog};
use crate::error::require;
use crate::feed::Targets;
use crate::{
    DatasetOptions, Error, Fault, Kind, Location, Order, Recipe, Sample, Stage, Wanted, path_key,
};

/// How much of a dataset's list is kept in memory.
const IN_MEMORY_BYTES: usize = 1 << 20;

type Listing<'a, S> = Lister<'a, Stores, S>;

/// The numbered samples of any mix of inputs: files, folders, `@LIST`s, tar, zip and Parquet files,
/// tables and HDF5 datasets, local or remote, by name or by pattern.
///
/// Clones share the list, which past 1 MiB is kept in a temporary file.
///
/// ```
/// use patchfeed::{Dataset, DatasetOptions, Images, Loader, Pool, Recipe, Samples};
///
/// let dataset = Dataset::open_with(["samples"], &DatasetOptions::default().labels(true))?;
/// let pool = Pool::builder().build(Samples::new(Images::new(Recipe::named("vit")?)))?;
/// let mut loader = Loader::builder(pool, dataset.order().shuffle(42)).batch_size(4).start()?;
/// let batch = loader.epoch().next().unwrap()?;
/// assert_eq!(batch.items[0].fields["label"], "samples");
/// # Ok::<(), patchfeed::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dataset(Arc<Listed>, Arc<Wanted>);

#[derive(Debug)]
struct Listed {
    spool: Mutex<Spool<SpooledTempFile>>,
    len: u64,
    digest: u64,
    /// The first index of each row group, and how many of those a shuffle mixes.
    blocks: Option<(Arc<[u64]>, u64)>,
    class_names: BTreeMap<String, Vec<String>>,
    /// The same, with the words that a loader has found in its target.
    learnt: OnceLock<BTreeMap<String, Vec<String>>>,
    remarks: Remarks,
    options: DatasetOptions,
    origin: Option<Origin>,
    through: Through,
}

/// The larger dataset that one is a part of.
#[derive(Debug)]
enum Origin {
    Subset(Dataset),
    /// These inputs have other splits.
    Split(Vec<OsString>),
}

impl Dataset {
    /// Lists what the inputs name, in their order. Finding nothing at all is an error.
    ///
    /// An input that cannot be listed keeps its place, as one sample that fails.
    pub fn open(inputs: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Self, Error> {
        Self::open_with(inputs, &DatasetOptions::default())
    }

    /// As [`open`](Self::open), with options.
    pub fn open_with(
        inputs: impl IntoIterator<Item = impl AsRef<OsStr>>,
        options: &DatasetOptions,
    ) -> Result<Self, Error> {
        let inputs = Vec::from_iter(inputs.into_iter().map(|input| input.as_ref().to_owned()));
        let dataset = Self::new(list(&inputs, options, spool())?, options);
        let has_others = dataset.splits().len() > 1 && options.one_split().is_some();
        Ok(if has_others { dataset.part_of(Origin::Split(inputs)) } else { dataset })
    }

    fn part_of(mut self, origin: Origin) -> Self {
        Arc::get_mut(&mut self.0).expect("it was just made").origin = Some(origin);
        self
    }

    /// What numbers its classes. Words are first sought in all of it, and are then its class names.
    pub(crate) fn targets(&self, named: Option<String>) -> Result<Targets, Error> {
        let (stores, targets) =
            (Stores::listing(self.options()), Targets::new(named.clone(), self.class_names()));
        let unread = |fault: Fault| Error::Io(format!("the classes cannot be read now: {fault}"));
        let field =
            now(targets.unnumbered(&stores, self.unfiltered().samples())).map_err(unread)?;
        let Some(field) = field else { return Ok(targets) };
        let words =
            now(Targets::learn(&stores, &field, self.whole()?.samples())).map_err(unread)?;
        let Some(words) = words else { return Ok(targets) };
        let mut names = self.class_names().clone();
        names.insert(field, words);
        self.0.learnt.get_or_init(|| names.clone());
        Ok(Targets::new(named, &names))
    }

    fn samples(&self) -> impl Iterator<Item = Sample> {
        (0..self.len()).map(|index| self.sample(index))
    }

    /// The dataset before any subset was taken.
    fn unfiltered(&self) -> &Self {
        if let Some(Origin::Subset(larger)) = &self.0.origin { larger.unfiltered() } else { self }
    }

    /// That, with all of its splits, which this lists.
    fn whole(&self) -> Result<Self, Error> {
        match &self.unfiltered().0.origin {
            Some(Origin::Split(inputs)) => {
                Self::open_with(inputs, &self.options().clone().split("all"))
            }
            _ => Ok(self.unfiltered().clone()),
        }
    }

    fn new((spool, remarks): (Spool<SpooledTempFile>, Remarks), options: &DatasetOptions) -> Self {
        let (len, digest, blocks) =
            (spool.len(), spool.digest, spool.blocks.starts().zip(spool.blocks.window(WITH_DISK)));
        let (spool, options, through) = (spool.into(), options.clone(), cache::keeper(options));
        let (class_names, wanted) = (remarks.catalog.class_names(), options.wanted.clone());
        let listed = Listed {
            spool,
            len,
            digest,
            blocks,
            class_names,
            learnt: OnceLock::new(),
            remarks,
            options,
            origin: None,
            through: Through(through),
        };
        Self(listed.into(), wanted.into())
    }

    /// The same samples, with the boxes or masks that a loader of this `recipe` and these options takes.
    pub(crate) fn for_model(&self, recipe: &Recipe, wanted: &Wanted) -> Self {
        Self(self.0.clone(), wanted.under(recipe, &self.1).into())
    }

    pub(crate) fn wanted(&self) -> &Wanted {
        &self.1
    }

    /// Samples that were found in another way.
    pub(super) fn of_samples(
        mut samples: impl Iterator<Item = Sample>,
        remarks: Remarks,
        options: &DatasetOptions,
    ) -> Result<Self, Error> {
        let mut kept = spool();
        samples.try_for_each(|sample| kept.push(sample, 1))?;
        Ok(Self::new((kept, remarks), options))
    }

    /// The samples with these indices, in this order, numbered anew.
    pub fn take(&self, indices: impl IntoIterator<Item = u64>) -> Result<Self, Error> {
        let (mut kept, len) = (spool(), self.len());
        for index in indices {
            require(index < len, format_args!("there is no sample {index} among {len}"))?;
            kept.push(self.spool().get(index)?, 1)?;
        }
        Ok(Self::new((kept, self.0.remarks.clone()), self.options())
            .part_of(Origin::Subset(self.clone())))
    }

    /// The samples that `keep` accepts, numbered anew.
    pub fn filter(&self, mut keep: impl FnMut(&Sample) -> bool) -> Result<Self, Error> {
        let mut kept = spool();
        for index in 0..self.len() {
            let sample = self.spool().get(index)?;
            if keep(&sample) {
                kept.push(sample, 1)?;
            }
        }
        Ok(Self::new((kept, self.0.remarks.clone()), self.options())
            .part_of(Origin::Subset(self.clone())))
    }

    /// Whether it has no samples, as a filter or a stream's part may leave it.
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    /// How many samples it has.
    pub fn len(&self) -> u64 {
        self.0.len
    }

    /// A fingerprint of the keys, their order, and the fields that were listed with them.
    pub fn digest(&self) -> u64 {
        self.0.digest
    }

    /// The sample at `index`. Panics unless that is below [`len`](Self::len).
    pub fn sample(&self, index: u64) -> Sample {
        assert!(index < self.0.len, "there is no sample {index} among {}", self.0.len);
        let sample = self.spool().get(index).unwrap_or_else(|error| {
            let fault = Fault::new(Stage::Read, error).of(Kind::Unavailable);
            Sample::failed(format_args!("sample {index}"), fault)
        });
        sample.handed_out(&self.1, self.0.through.clone())
    }

    /// The samples as a loader's order. With Parquet files among them, it shuffles by row groups.
    pub fn order(&self) -> Order<Sample> {
        let dataset = self.clone();
        let mut order = Order::from_fn(self.0.len, move |index| dataset.sample(index));
        order.name = Some(Sample::key);
        let order = self.0.remarks.catalog.undecided.iter().fold(order, |it, why| it.refused(why));
        self.0
            .blocks
            .iter()
            .cloned()
            .fold(order, |it, (starts, window)| it.blocks(starts).window(window))
    }

    /// The index at which each input's samples start. A subset has none.
    pub(crate) fn starts(&self) -> &[u64] {
        if let Some(Origin::Subset(_)) = self.0.origin { &[] } else { &self.0.remarks.starts }
    }

    /// Refuses a dataset none of whose inputs exists.
    pub fn require_existing(&self) -> Result<(), Error> {
        self.0.remarks.require_existing(self.len())
    }

    /// The variants of a dataset by name. Other inputs have none.
    pub fn configs(&self) -> &[String] {
        &self.0.remarks.catalog.configs
    }

    /// All the splits of its config, whichever was taken.
    pub fn splits(&self) -> &[String] {
        &self.0.remarks.catalog.splits
    }

    /// The class names of the field `label`, or else of the only field that has any, by number.
    pub fn classes(&self) -> Option<&[String]> {
        catalog::classes(self.class_names())
    }

    /// The class names of every field that has any. A field of words has them once a loader has numbered it.
    pub fn class_names(&self) -> &BTreeMap<String, Vec<String>> {
        self.0.learnt.get().unwrap_or(&self.0.class_names)
    }

    /// The options that it was opened with.
    pub fn options(&self) -> &DatasetOptions {
        &self.0.options
    }

    /// What the listing left out, and which inputs gave nothing, as lines to show.
    pub fn notes(&self) -> &[String] {
        &self.0.remarks.notes
    }

    /// The inputs that do not exist. The lines of a list are not among them.
    pub fn missing(&self) -> &[String] {
        &self.0.remarks.missing
    }

    fn spool(&self) -> MutexGuard<'_, Spool<SpooledTempFile>> {
        self.0.spool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn spool() -> Spool<SpooledTempFile> {
    Spool::new(SpooledTempFile::new(IN_MEMORY_BYTES))
}

/// Puts what the inputs name into `sink`. Finding nothing is an error.
fn list<S: Sink>(
    inputs: impl IntoIterator<Item = impl AsRef<OsStr>>,
    options: &DatasetOptions,
    sink: S,
) -> Result<(S, Remarks), Error> {
    let stores = Stores::listing(options);
    let (mut listing, mut keys) = (Lister::new(&stores, options, sink), Vec::new());
    for input in inputs {
        keys.push(Location::new(&input).to_string());
        listing.begin_input();
        match List::named_by(input.as_ref()) {
            Some(list) => add_list(&mut listing, &list)?,
            None => add(&mut listing, input.as_ref(), false)?,
        }
    }
    now(listing.finish_some(&keys))
}

fn add_list(listing: &mut Listing<'_, impl Sink>, list: &List) -> Result<(), Error> {
    let before = now(listing.len())?;
    for name in list.names(|name| Path::new(name).symlink_metadata().is_ok())? {
        add(listing, &name?, true)?;
    }
    let count = now(listing.len())? - before;
    listing.remarks.gave(list, count);
    Ok(())
}

fn add(listing: &mut Listing<'_, impl Sink>, name: &OsStr, listed: bool) -> Result<(), Error> {
    let input = Location::new(name);
    if let Some((file, dataset)) = input.as_path().and_then(rows::split) {
        rows::add(listing, file, dataset, listed)
    } else if let Some(file) = own_descriptor(name) {
        now(listing.push(Sample::at(Place::Alias { key: path_key(name), file }), 1))
    } else {
        now(listing.add(input, listed))
    }
}

/// Where any process can open what `name` means in this one, if it names one of its descriptors.
fn own_descriptor(name: &OsStr) -> Option<Location> {
    let number = match name.to_str()? {
        "/dev/stdin" => "0",
        name => name.strip_prefix("/dev/fd/").or_else(|| name.strip_prefix("/proc/self/fd/"))?,
    };
    let path = Path::new("/proc/self/fd").canonicalize().ok()?.join(number);
    path.metadata().is_ok_and(|found| !found.is_dir()).then(|| path.into())
}
