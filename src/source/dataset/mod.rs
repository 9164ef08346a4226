//! Any mix of inputs as one numbered dataset, and the source that loads its samples.

mod load;
mod rows;
mod spool;

use std::ffi::OsStr;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

pub use load::{Loaded, Samples};

use super::List;
use super::host::{Stores, now};
use crate::dataset::{Lister, Place, Remarks, Sink};
use crate::{
    DatasetOptions, Error, Fault, Kind, LeftOut, Location, Order, Sample, Stage, path_key,
};
use spool::Spool;

type Listing<'a> = Lister<'a, Stores, Spool>;

/// The numbered samples of any mix of inputs: files, folders, `@LIST`s, shards and HDF5 datasets.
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
pub struct Dataset {
    spool: Arc<Mutex<Spool>>,
    len: u64,
    digest: u64,
    remarks: Arc<Remarks>,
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
        let (mut listing, mut keys) = (Lister::new(&Stores, options, Spool::new()), Vec::new());
        for input in inputs {
            keys.push(Location::new(&input).to_string());
            match List::named_by(input.as_ref()) {
                Some(list) => add_list(&mut listing, &list)?,
                None => add(&mut listing, input.as_ref(), false)?,
            }
        }
        let (spool, remarks) = listing.finish(&keys)?;
        let (len, digest) = (spool.len(), spool.digest);
        Ok(Self { spool: Arc::new(spool.into()), len, digest, remarks: remarks.into() })
    }

    /// How many samples it has: at least one.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> u64 {
        self.len
    }

    /// A fingerprint of the keys, their order, and the fields that were listed with them.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// The sample at `index`. Panics unless that is below [`len`](Self::len).
    pub fn sample(&self, index: u64) -> Sample {
        assert!(index < self.len, "there is no sample {index} among {}", self.len);
        let found = self.spool.lock().unwrap_or_else(PoisonError::into_inner).get(index);
        found.unwrap_or_else(|error| {
            let fault = Fault::new(Stage::Read, error).of(Kind::Unavailable);
            Sample::failed(format_args!("sample {index}"), fault)
        })
    }

    /// The samples as a loader's order.
    pub fn order(&self) -> Order<Sample> {
        let dataset = self.clone();
        Order::from_fn(self.len, move |index| dataset.sample(index))
    }

    /// What the listing left out, and which inputs gave nothing, as lines to show.
    pub fn notes(&self) -> &[String] {
        &self.remarks.notes
    }

    /// The inputs that do not exist. The lines of a list are not among them.
    pub fn missing(&self) -> &[String] {
        &self.remarks.missing
    }
}

fn add_list(listing: &mut Listing<'_>, list: &List) -> Result<(), Error> {
    let before = listing.sink.len();
    for name in list.names(|name| Path::new(name).symlink_metadata().is_ok())? {
        add(listing, &name?, true)?;
    }
    listing.sum_up(list, before, &LeftOut::default());
    Ok(())
}

fn add(listing: &mut Listing<'_>, name: &OsStr, listed: bool) -> Result<(), Error> {
    let input = Location::new(name);
    if let Some((file, dataset)) = input.as_path().and_then(rows::split) {
        rows::add(listing, file, dataset, listed)
    } else if let Some(file) = own_descriptor(name) {
        listing.sink.push(Sample::at(Place::Alias { key: path_key(name), file }), 1)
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
