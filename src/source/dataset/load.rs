//! The source that loads a sample of any kind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::rows::RowReader;
use crate::dataset::{Extras, Place};
use crate::source::host::{Stores, now};
use crate::{Draw, Fault, Fields, ImageWorker, Images, Load, Patches, Sample, WorkerInfo};

/// A picture, and what travels with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Loaded {
    /// The picture.
    pub patches: Patches,
    /// Its label, caption and so on.
    pub fields: Fields,
    /// In a tar shard, the text members beside it, by extension. They are among the fields too.
    pub members: BTreeMap<String, String>,
    /// What could not be kept as it was. Samples with the same trouble have the same words.
    pub notes: Vec<String>,
}

/// The source from a [`Dataset`](crate::Dataset)'s [`Sample`] to its picture and fields.
#[derive(Clone, Debug)]
pub struct Samples {
    images: Images,
}

impl Samples {
    /// Loads pictures with the recipe, limits and mode of `images`.
    pub fn new(images: Images) -> Self {
        Self { images }
    }
}

/// What one worker of [`Samples`] keeps.
pub struct SampleWorker {
    images: ImageWorker,
    rows: RowReader,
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
        let SampleWorker { images, rows } = worker;
        let mut extras = Extras { fields: sample.fields.clone(), ..Extras::default() };
        let patches = match &sample.place {
            Place::File(file) | Place::Alias { file, .. } => match file.as_path() {
                Some(path) => images.process_file(path, draw)?,
                None => images.process(&file.read(images.limits().max_file_bytes)?, draw)?,
            },
            Place::Member { shard, entry } => {
                let read = |picture: &mut Vec<u8>| {
                    *picture = now(extras.with_member(&Stores, shard, entry))?;
                    Ok(())
                };
                images.read_and_process(entry.lengths()?.0, read, draw)?
            }
            Place::Hdf5 { file, dataset, row } => rows.load(images, (file, dataset, *row), draw)?,
            Place::Failed(failure) => return Err(failure.clone().into()),
        };
        let Extras { fields, members, notes } = extras;
        Ok(Loaded { patches, fields, members, notes })
    }

    fn name(&self, sample: &Sample) -> String {
        sample.key()
    }

    fn joins(item: &Loaded, first: &Loaded) -> Result<(), Fault> {
        item.patches.joins(&first.patches)
    }
}
