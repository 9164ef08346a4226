//! The shards of a stream, which are found by name and opened later.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::names::Container;
use super::tar::gzip;
use super::{Host, Place, Sample, Sink, Unopened};
use crate::lock::lock;
use crate::schedule::SLICES;
use crate::{Error, Fault, Location, StoredFile};

/// The shards that are taken in slices, so that all the slices of each are of one version.
type Opened = Arc<Mutex<HashMap<Location, Result<StoredFile, Fault>>>>;

/// One of the [slices](super::tar::slice) of a shard.
#[derive(Clone, Debug)]
pub(crate) struct Slice {
    pub number: u64,
    opened: Opened,
}

impl Slice {
    pub(super) fn is_last(&self) -> bool {
        self.number + 1 == SLICES
    }

    /// A shard that cannot be opened is nothing until its last slice, and fails there.
    pub(super) async fn open(
        &self,
        host: &impl Host,
        shard: &Location,
    ) -> Result<Option<StoredFile>, Fault> {
        let known = lock(&self.opened).get(shard).cloned();
        let found = match known {
            Some(known) => known,
            None => match host.open(shard).await {
                Err(fault) if fault.may_pass() => return Err(fault),
                found => lock(&self.opened).entry(shard.clone()).or_insert(found).clone(),
            },
        };
        if self.is_last() { found.map(Some) } else { Ok(found.ok()) }
    }
}

/// Takes the shards that a lister names, unopened.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names(pub Vec<Unopened>, Opened);

impl Sink for Names {
    const OPENS_SHARDS: bool = false;

    fn push(&mut self, first: Sample, _: u64) -> Result<(), Error> {
        match (Unopened::of(&first), &first.place) {
            (Some(shard), _) => self.0.push(shard),
            (_, Place::Failed(failure)) => return Err(Error::Io(failure.to_string())),
            _ => {
                let why = format!("{} is not a tar, zip or Parquet file, or a table", first.key());
                return Err(Error::Invalid(why));
            }
        }
        Ok(())
    }

    fn len(&self) -> u64 {
        self.0.len() as u64
    }
}

impl Names {
    /// What to list for a part. Only plain tars have slices, and other shards are in the last.
    pub fn part(&self, numbers: &[u64], slice: Option<u64>) -> Vec<Unopened> {
        let slice = slice.map(|number| Slice { number, opened: self.1.clone() });
        let wanted = |&number: &u64| {
            let mut shard = self.0[number as usize].clone();
            let is_tar = Container::of(&shard.file.file_name()) == Some(Container::Tar);
            shard.slice = slice.clone().filter(|_| is_tar && !gzip::is_named(&shard.file));
            (shard.slice.is_some() || slice.as_ref().is_none_or(Slice::is_last)).then_some(shard)
        };
        numbers.iter().filter_map(wanted).collect()
    }

    /// A digest of each shard's name and that of its folder, so that the data may move.
    pub fn digest(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        for shard in &self.0 {
            let key = shard.file.to_string();
            let path = if shard.file.as_url().is_some() { key.split('?').next() } else { None };
            let names = path.unwrap_or(&key).rsplit(['/', '\\']).take(2);
            names.for_each(|name| hasher.update(format!("{name}/").as_bytes()));
        }
        hasher.finalize()
    }
}
