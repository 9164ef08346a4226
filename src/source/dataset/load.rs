//! The source that loads a sample of any kind.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ahead::Ahead;
use super::rows::RowReader;
use crate::dataset::{Extras, Place};
use crate::load::retrying;
use crate::source::host::{Stores, now};
use crate::{
    Draw, Fault, Fields, ImageWorker, Images, Load, Patches, Product, Sample, Stage, WorkerInfo,
};

/// A picture, and what travels with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Loaded {
    /// The picture, or the list of them: see [`Patches::each_picture`].
    pub patches: Patches,
    /// Its label, caption and so on.
    pub fields: Fields,
    /// In a tar shard, the text members beside it, by extension. They are among the fields too.
    pub members: BTreeMap<String, String>,
    /// The bytes of the members that the dataset's option `parts` names, by extension.
    pub parts: BTreeMap<String, Vec<u8>>,
    /// What could not be kept as it was. Samples with the same trouble have the same words.
    pub notes: Vec<String>,
}

impl Loaded {
    fn new((patches, extras): (Patches, Extras), sample: &Sample) -> Result<Self, Fault> {
        let (fields, Extras { members, parts, notes, .. }) = (extras.fields(sample)?, extras);
        let parts = parts.into_iter().map(|(name, bytes)| (name, bytes.into_vec())).collect();
        Ok(Self { patches, fields, members, parts, notes })
    }
}

/// The source from a [`Dataset`](crate::Dataset)'s [`Sample`] to its picture and fields.
///
/// Remote samples and Parquet rows are read on a pool's readers, and others by their worker.
#[derive(Clone)]
pub struct Samples {
    pub(super) images: Images,
    pub(super) stores: Stores,
    ahead: Arc<Ahead>,
}

impl Samples {
    /// Loads pictures with the recipe, limits and mode of `images`.
    pub fn new(images: Images) -> Self {
        Self { images, stores: Stores::trying_once(), ahead: Arc::default() }
    }

    pub(super) fn make<P: Product>(
        &self,
        worker: &mut SampleWorker<P>,
        sample: &Sample,
        draw: Draw,
    ) -> Result<(P, Extras), Fault> {
        let SampleWorker { images, rows } = worker;
        images.next_as_datasets(sample.as_datasets);
        let mut extras = Extras::default();
        let made = match &sample.place {
            Place::File(file) | Place::Alias { file, .. }
                if !sample.waits() && !sample.has_annotation() =>
            {
                images.process_file(file.as_path().expect("it is local"), draw)?
            }
            Place::Hdf5 { file, dataset, beside, row } => {
                let (made, fields) = rows.load(images, (file, dataset, beside, *row), draw)?;
                extras.row = Some(serde_json::json!(fields).to_string());
                made
            }
            _ => {
                let read = |picture: &mut Vec<u8>| {
                    (*picture, extras) = retrying(|| self.fetch(sample))?;
                    Ok(())
                };
                images.read_and_process(sample.known_bytes().unwrap_or(0), read, draw)?
            }
        };
        Ok((made, extras))
    }

    fn fetch(&self, sample: &Sample) -> Result<(Vec<u8>, Extras), Fault> {
        now(sample.fetch(&self.stores.of(sample), &self.images.limits))
    }
}

impl fmt::Debug for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Samples").field("images", &self.images).finish_non_exhaustive()
    }
}

/// What one worker of [`Samples`] keeps.
pub struct SampleWorker<P = Patches> {
    pub(super) images: ImageWorker<P>,
    pub(super) rows: RowReader,
}

impl<P: Product> SampleWorker<P> {
    /// Takes the bytes that [`Samples::read`] gave.
    pub(super) fn decode(
        &mut self,
        sample: &Sample,
        bytes: &[u8],
        draw: Draw,
    ) -> Result<(P, Extras), Fault> {
        let split = bytes
            .split_last_chunk()
            .and_then(|(rest, len)| rest.split_at_checked(usize::from_le_bytes(*len)));
        let (picture, extras) = split.ok_or_else(|| garbled("they are too few"))?;
        let extras = postcard::from_bytes(extras).map_err(garbled)?;
        Ok((self.images.next_as_datasets(sample.as_datasets).process(picture, draw)?, extras))
    }
}

impl Load for Samples {
    type Key = Sample;
    type Item = Loaded;
    type State = SampleWorker;

    fn start(&self, worker: WorkerInfo) -> Result<SampleWorker, Fault> {
        Ok(SampleWorker { images: self.images.start(worker)?, rows: RowReader::default() })
    }

    fn load(
        &self,
        worker: &mut SampleWorker,
        sample: &Sample,
        draw: Draw,
    ) -> Result<Loaded, Fault> {
        Loaded::new(self.make(worker, sample, draw)?, sample)
    }

    fn reads(&self, sample: &Sample) -> bool {
        sample.waits()
    }

    fn holds(&self, sample: &Sample) -> bool {
        matches!(&sample.place, Place::Row { group, .. } if self.stores.shared.groups.holds(group))
    }

    fn read(&self, sample: &Sample) -> Result<Vec<u8>, Fault> {
        let (picture, extras) = self.fetch(sample)?;
        packed(picture, &extras)
    }

    fn expect(&self, sample: &Sample) {
        for place in [&sample.place].into_iter().chain(sample.mask().map(|(_, place)| place)) {
            if let Place::Row { group, .. } = place {
                self.ahead.add(self.stores.of(sample), group.clone());
            }
        }
    }

    fn decode(
        &self,
        worker: &mut SampleWorker,
        sample: &Sample,
        bytes: Vec<u8>,
        draw: Draw,
    ) -> Result<Loaded, Fault> {
        Loaded::new(worker.decode(sample, &bytes, draw)?, sample)
    }

    fn name(&self, sample: &Sample) -> String {
        sample.key()
    }

    fn joins(item: &Loaded, first: &Loaded) -> Result<(), Fault> {
        item.patches.joins(&first.patches)
    }

    fn leads(item: &Loaded) -> bool {
        item.patches.leads()
    }
}

/// The picture, then what was read along with it, and then the picture's length.
pub(super) fn packed(mut bytes: Vec<u8>, extras: &Extras) -> Result<Vec<u8>, Fault> {
    let mut trailer = postcard::to_stdvec(extras).map_err(garbled)?;
    trailer.extend(bytes.len().to_le_bytes());
    bytes.reserve_exact(trailer.len());
    bytes.extend(trailer);
    Ok(bytes)
}

fn garbled(why: impl fmt::Display) -> Fault {
    Fault::new(Stage::Worker, format!("the bytes are not those that `read` gave: {why}"))
}
