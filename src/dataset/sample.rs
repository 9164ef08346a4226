//! One sample: where its picture is, and its fields.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::annotations::{Beside, Wanted};
use super::cache::Keeper;
use super::host::Host;
use super::parquet::RowGroup;
use super::typed::Cell;
use super::zip::ZipMember;
use super::{Fields, TarEntry, tar};
use crate::patch::bundle::Role;
use crate::{Failure, Fault, Location, StoredFile};

/// A key, where its pictures are, and its fields. It says all that a worker needs to load it, in this
/// process or another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub(crate) place: Place,
    pub(crate) fields: Fields,
    /// Whether its picture is opened as `datasets` opens one: upright, and with its alpha.
    pub(crate) as_datasets: bool,
    /// Its tokens, in an order that packs.
    #[serde(skip)]
    pub(crate) length: Option<u32>,
    #[serde(default)]
    pub(crate) beside: Option<Box<Beside>>,
    /// Which boxes or mask to load with it. Its dataset says so as it hands it out.
    #[serde(default)]
    pub(crate) wanted: Option<Arc<Wanted>>,
    #[serde(skip)]
    pub(crate) through: Through,
}

/// The cache of the dataset that a sample came from, in this process. It is no part of its value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Through(pub Option<Arc<Keeper>>);

impl PartialEq for Through {
    fn eq(&self, _: &Self) -> bool {
        true
    }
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
    Zipped {
        archive: StoredFile,
        member: ZipMember,
    },
    /// A row of a Parquet file, counted from the start of its group.
    Row {
        group: RowGroup,
        row: u64,
    },
    /// A row of an Arrow file, with the JSON of its fields. `column` is the picture's.
    ArrowRow {
        file: StoredFile,
        row: u64,
        column: String,
        picture: Cell<Range<u64>>,
        fields: String,
    },
    /// `beside` are the datasets whose rows are its fields.
    Hdf5 {
        file: Location,
        dataset: String,
        beside: Vec<String>,
        row: u64,
    },
    /// A sample whose parts lie apart, or that has none.
    Parts {
        key: String,
        parts: Vec<(Role, Place)>,
    },
    /// Something that was asked for and cannot be listed. It keeps its place, and fails there.
    Failed(Failure),
}

impl Place {
    pub fn key(&self) -> String {
        match self {
            Self::File(file) => file.to_string(),
            Self::Member { shard, entry } => format!("{shard}::{}", entry.name),
            Self::Zipped { archive, member } => format!("{}::{}", archive.location(), member.name),
            Self::Row { group, row } => {
                format!("{}[{}]", group.file.location(), group.first_row.saturating_add(*row))
            }
            Self::ArrowRow { file, row, .. } => format!("{}[{row}]", file.location()),
            Self::Hdf5 { file, dataset, row, .. } => format!("{file}::{dataset}[{row}]"),
            Self::Alias { key, .. }
            | Self::Parts { key, .. }
            | Self::Failed(Failure { key, .. }) => key.clone(),
        }
    }

    pub(super) fn waits(&self) -> bool {
        match self {
            Self::Member { entry, .. } if entry.inflated.is_some() => true,
            Self::File(file) | Self::Member { shard: file, .. } => file.as_url().is_some(),
            Self::Zipped { archive, .. } => archive.location().as_url().is_some(),
            Self::ArrowRow { file, picture: Cell::Bytes(_), .. } => {
                file.location().as_url().is_some()
            }
            Self::Row { .. } | Self::ArrowRow { .. } => true,
            Self::Parts { parts, .. } => parts.iter().any(|(_, place)| place.waits()),
            Self::Alias { .. } | Self::Hdf5 { .. } | Self::Failed(_) => false,
        }
    }
}

/// What is read along with a picture.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Extras {
    /// The JSON of a row's columns, or of the members that are parsed, which is parsed only once it has reached its worker.
    pub row: Option<String>,
    pub members: BTreeMap<String, String>,
    pub parts: BTreeMap<String, ByteBuf>,
    pub notes: Vec<String>,
    /// The field of a target that steps have moved, and that nobody should train on as it is stored.
    pub hidden: Option<String>,
}

impl Extras {
    /// All the fields of the `sample` that these were read for.
    pub fn fields(&self, sample: &Sample) -> Result<Fields, Fault> {
        let mut fields = sample.fields.clone();
        if let Some(row) = &self.row {
            fields.append(&mut *Fields::parse(row)?);
        }
        for (name, text) in &self.members {
            fields.entry(name).or_insert_with(|| text.as_str().into());
        }
        self.hidden.iter().for_each(|name| drop(fields.remove(name)));
        Ok(fields)
    }
}

impl Sample {
    /// Its name in errors and exports.
    pub fn key(&self) -> String {
        self.place.key()
    }

    /// The fields that are known before it loads: those of a table's row, and a folder's label.
    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    /// Its picture's file, if that is a local file of its own.
    pub fn path(&self) -> Option<&Path> {
        if let Place::File(file) = &self.place { file.as_path() } else { None }
    }

    pub(crate) fn at(place: Place) -> Self {
        let (fields, as_datasets, length, beside, wanted, through) = Default::default();
        Self { place, fields, as_datasets, length, beside, wanted, through }
    }

    /// As its dataset gives it to one who wants these targets.
    pub(crate) fn handed_out(self, wanted: &Arc<Wanted>, through: Through) -> Self {
        Self { wanted: wanted.if_any().map(|_| wanted.clone()), through, ..self }
    }

    pub(crate) fn failed(key: impl ToString, fault: Fault) -> Self {
        Self::at(Place::Failed(Failure::new(key.to_string(), fault)))
    }

    /// The sample `offset` rows after this one, which is the first of a run.
    pub(crate) fn nth(&self, offset: u64) -> Self {
        let mut sample = self.clone();
        let mask = sample.beside.as_deref_mut().and_then(Beside::place_mut);
        for place in mask.into_iter().chain([&mut sample.place]) {
            if let Place::Hdf5 { row, .. } | Place::Row { row, .. } = place {
                *row += offset;
            }
        }
        sample
    }

    /// Its path inside a tar or zip archive.
    pub(super) fn member(&self) -> Option<&str> {
        match &self.place {
            Place::Member { entry, .. } => Some(&entry.name),
            Place::Zipped { member, .. } => Some(&member.name),
            _ => None,
        }
    }

    /// Whether reading it means waiting: for a server, or for what only this process holds.
    pub(crate) fn waits(&self) -> bool {
        self.place.waits() || self.beside.as_deref().is_some_and(Beside::waits)
    }

    /// The length of its picture, where an archive's index gives it.
    pub(crate) fn known_bytes(&self) -> Option<u64> {
        match &self.place {
            Place::Member { entry, .. } => Some(entry.lengths().ok()?.0),
            Place::Zipped { member, .. } => Some(member.bytes),
            Place::ArrowRow { picture: Cell::Bytes(bytes), .. } => Some(bytes.end - bytes.start),
            _ => None,
        }
    }

    /// Its fields, as far as they may be among `names`, without reading its picture. A bad sample
    /// has none, and fails when it is loaded. Only a store that is away is an error.
    pub(crate) async fn peek(&self, host: &impl Host, names: &[&str]) -> Result<Fields, Fault> {
        let mut extras = Extras::default();
        let read = async {
            match &self.place {
                _ if names.iter().any(|name| self.fields.contains_key(*name)) => {}
                Place::Member { shard, entry } => {
                    let members = entry.read_members(host, shard, names).await?;
                    extras.members = tar::texts(members, &mut extras.notes);
                }
                Place::Row { group, row } if !group.fields.is_empty() => {
                    let group = RowGroup { picture: None, ..group.clone() };
                    extras.row = Some(group.row(host, *row).await?.1);
                }
                Place::ArrowRow { fields, .. } => extras.row = Some(fields.clone()),
                _ => {}
            }
            extras.fields(self)
        };
        match read.await {
            Err(fault) if fault.may_pass() => Err(fault),
            fields => Ok(fields.unwrap_or_default()),
        }
    }
}
