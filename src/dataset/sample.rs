//! One sample: where its picture is, and its fields.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::host::Host;
use super::{Fields, TarEntry, tar};
use crate::{Failure, Fault, Location};

/// A key, where its picture is, and its fields. It says all that a worker needs to load it, in this
/// process or another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub(crate) place: Place,
    pub(crate) fields: Fields,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Place {
    File(Location),
    /// A file such as `/dev/stdin`, whose name means another thing in another process.
    Alias {
        key: String,
        file: Location,
    },
    Member {
        shard: Location,
        entry: TarEntry,
    },
    Hdf5 {
        file: Location,
        dataset: String,
        row: u64,
    },
    /// Something that was asked for and cannot be listed. It keeps its place, and fails there.
    Failed(Failure),
}

/// What is read along with a picture.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Extras {
    pub fields: Fields,
    pub members: BTreeMap<String, String>,
    pub notes: Vec<String>,
}

impl Sample {
    /// Its name in errors and exports.
    pub fn key(&self) -> String {
        match &self.place {
            Place::File(file) => file.to_string(),
            Place::Member { shard, entry } => format!("{shard}::{}", entry.name),
            Place::Hdf5 { file, dataset, row } => format!("{file}::{dataset}[{row}]"),
            Place::Alias { key, .. } | Place::Failed(Failure { key, .. }) => key.clone(),
        }
    }

    /// The fields that are known before it loads: those of a table's row, and a folder's label.
    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    pub(crate) fn at(place: Place) -> Self {
        Self { place, fields: Fields::default() }
    }

    pub(crate) fn failed(key: impl ToString, fault: Fault) -> Self {
        Self::at(Place::Failed(Failure::new(key.to_string(), fault)))
    }

    /// The sample `offset` rows after this one, which is the first of a run.
    pub(crate) fn nth(&self, offset: u64) -> Self {
        let mut sample = self.clone();
        if let Place::Hdf5 { row, .. } = &mut sample.place {
            *row += offset;
        }
        sample
    }
}

impl Extras {
    /// Reads a shard's picture, with the members that are text as its fields.
    pub async fn with_member(
        &mut self,
        host: &impl Host,
        shard: &Location,
        entry: &TarEntry,
    ) -> Result<Vec<u8>, Fault> {
        let (picture, members) = entry.text_only(&mut self.notes)?.read(host, shard).await?;
        self.members = tar::texts(members, &mut self.notes);
        for (name, text) in &self.members {
            self.fields.entry(name).or_insert_with(|| text.as_str().into());
        }
        Ok(picture)
    }
}
