//! Parquet files as runs of samples. `decode` unpacks them, and a host keeps what it has unpacked.

#[cfg(feature = "columnar")]
pub(crate) mod decode;
#[cfg(feature = "columnar")]
pub(crate) mod recent;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::host::Host;
use super::shard::Index;
use super::typed::{self, Cell, Column, PEEKED_ROWS};
use super::{Place, Sample, Trouble};
use crate::schedule::MIXED_BLOCKS;
use crate::{Fault, Stage, StoredFile};

const MAX_GROUP_ROWS: u64 = 10_000_000;
/// A shuffle mixes as many row groups as fit in this, between three and [`MOST_MIXED`].
const MIXED_BYTES: u64 = 192 << 20;
const MOST_MIXED: u64 = 64;
/// What an unpacked row takes beside its values.
pub(crate) const ROW_BYTES: u64 = 96;

/// How many unpacked row groups a host keeps: those of one window, and of the next, which prefetch
/// reaches into.
#[cfg(feature = "columnar")]
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Room {
    pub least: usize,
    pub most: usize,
    /// Past the least, no more than fit in this.
    pub bytes: u64,
}

#[cfg(feature = "columnar")]
pub(crate) const KEPT_GROUPS: Room = Room {
    least: 2 * MIXED_BLOCKS as usize,
    most: 2 * MOST_MIXED as usize,
    bytes: MIXED_BYTES / 4 * 9,
};

/// What a footer says.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub columns: Vec<Column>,
    /// The rows of each row group, and the bytes that it says it unpacks to.
    pub groups: Vec<(u64, u64)>,
    /// What `datasets` says of the columns: the JSON under `huggingface` in the schema's metadata.
    pub features: Option<String>,
}

/// One row group, and what to read of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RowGroup {
    pub number: usize,
    pub file: StoredFile,
    /// About how much memory its rows take.
    pub bytes: u64,
    /// The number in the file of its first row.
    pub first_row: u64,
    /// How many rows to read, from its start.
    pub rows: u64,
    /// The picture's column, by its number and name.
    pub picture: Option<(usize, String)>,
    /// The numbers of the other columns.
    pub fields: Vec<usize>,
}

/// A run of samples for each row group.
pub(super) async fn index(
    host: &impl Host,
    file: &StoredFile,
    named: Option<&str>,
) -> Result<Index, Trouble> {
    let Layout { columns, groups, features } = host.layout(file).await?;
    let Some(first) = filled(file, &groups).next() else {
        return Ok(Index { features, ..Index::default() });
    };
    let picture = |number: usize| Some((number, columns[number].name.clone()));
    let peek = async |number| {
        let rows = first.rows.min(PEEKED_ROWS);
        let start = RowGroup { rows, picture: picture(number), ..first.clone() };
        Ok(host.rows(&start, 0..rows).await?.into_iter().map(|(cell, _)| cell).collect())
    };
    let choice = typed::choose(file.location(), &columns, named, peek).await?;
    let run = |group: RowGroup| {
        let (rows, checked) = (group.rows, group.check());
        let (picture, fields) = (picture(choice.picture), choice.fields.clone());
        let first = Sample::at(Place::Row { group: RowGroup { picture, fields, ..group }, row: 0 });
        match checked {
            Ok(()) => (first, rows),
            Err(fault) => (Sample::failed(first.key(), fault), 1),
        }
    };
    let runs = filled(file, &groups).map(run).collect();
    Ok(Index { runs, notes: choice.notes, features, ..Index::default() })
}

/// The row groups that have rows, with no columns chosen.
fn filled(file: &StoredFile, groups: &[(u64, u64)]) -> impl Iterator<Item = RowGroup> {
    let groups = groups.iter().enumerate().scan(0, |next: &mut u64, (number, &(rows, bytes))| {
        let first_row = std::mem::replace(next, next.saturating_add(rows));
        let (file, bytes) = (file.clone(), bytes.saturating_add(rows.saturating_mul(ROW_BYTES)));
        Some(RowGroup { file, number, bytes, first_row, rows, picture: None, fields: Vec::new() })
    });
    groups.filter(|group| group.rows > 0)
}

impl RowGroup {
    /// The picture of one row, and the JSON of its fields.
    pub(super) async fn row(&self, host: &impl Host, row: u64) -> Result<(Cell, String), Fault> {
        let missing = || Fault::new(Stage::Read, "the row is missing");
        host.rows(self, row..row + 1).await?.pop().ok_or_else(missing)
    }

    fn check(&self) -> Result<(), Fault> {
        let rows = self.rows;
        if rows <= MAX_GROUP_ROWS {
            return Ok(());
        }
        let why = format!("its row group declares {rows} rows, over the limit of {MAX_GROUP_ROWS}");
        Err(Fault::new(Stage::Limits, why))
    }
}

/// The blocks that a shuffle keeps together: each row group, and each stretch of other samples.
#[derive(Debug, Default)]
pub(crate) struct Blocks {
    starts: Vec<u64>,
    /// The bytes of the largest row group, if there is any.
    largest: Option<u64>,
    /// The row group of the last run.
    group: Option<RowGroup>,
}

impl Blocks {
    /// Takes note of a run that starts with `first`, at `index`.
    pub fn push(&mut self, first: &Sample, index: u64) {
        let group = if let Place::Row { group, .. } = &first.place { Some(group) } else { None };
        if group != self.group.as_ref() || index == 0 {
            self.starts.extend(Some(index).filter(|index| self.starts.last() != Some(index)));
            self.largest = self.largest.max(group.map(|group| group.bytes));
            self.group = group.cloned();
        }
    }

    /// The first index of each block, unless all samples can be shuffled freely.
    pub fn starts(&self) -> Option<Arc<[u64]>> {
        self.largest.map(|_| self.starts[..].into())
    }

    /// How many of them a shuffle mixes at a time.
    pub fn window(&self) -> Option<u64> {
        self.largest.map(|bytes| (MIXED_BYTES / bytes.max(1)).clamp(MIXED_BLOCKS, MOST_MIXED))
    }
}
