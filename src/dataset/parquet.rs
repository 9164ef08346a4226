//! Parquet files: which column is the picture, and which are fields. A host's library decodes them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::columns::{self, Evidence};
use super::host::Host;
use super::shard::Index;
use super::{Fields, Place, Sample, Trouble};
use crate::patch::is_picture;
use crate::{Error, Fault, Stage, StoredFile};

/// The most that a footer may take.
pub(crate) const MAX_FOOTER_BYTES: u64 = 64 << 20;
/// The most that the columns which are read of one row group may take, packed or unpacked.
pub(crate) const MAX_GROUP_BYTES: u64 = 2 << 30;
const MAX_GROUP_ROWS: u64 = 10_000_000;
/// How many rows are looked at to tell what a column holds.
const PEEKED_ROWS: u64 = 100;

/// What a footer says.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Layout {
    /// The top-level columns.
    pub columns: Vec<Column>,
    /// The number of rows in each row group.
    pub groups: Vec<u64>,
    /// What `datasets` says of the columns: the JSON under `huggingface` in the schema's metadata.
    pub features: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Column {
    pub name: String,
    pub holds: Holds,
    /// What it takes in the file.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Holds {
    /// A struct with a binary `bytes`, and perhaps a `path`.
    Files,
    Bytes,
    Text,
    /// Anything else that JSON can hold.
    Values,
    /// Anything else with bytes in it, such as a list of pictures.
    Other,
}

/// What a row has in a picture's column. Of a struct it is the bytes, or else the path.
#[derive(Clone, Debug)]
pub(crate) enum Cell {
    Bytes(Vec<u8>),
    /// Empty for a null.
    Path(String),
}

/// One row group, and the columns to read of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RowGroup {
    pub file: StoredFile,
    pub number: usize,
    /// The number in the file of its first row.
    pub first_row: u64,
    pub picture: String,
    pub fields: Vec<String>,
}

/// A run of samples for each row group.
pub(super) async fn index(
    host: &impl Host,
    file: &StoredFile,
    named: Option<&str>,
) -> Result<Index, Trouble> {
    let layout = host.layout(file).await?;
    let Some(first) = layout.groups.iter().position(|&rows| rows > 0) else {
        return Ok(Index { features: layout.features, ..Index::default() });
    };
    let mut seen = Vec::new();
    for column in &layout.columns {
        let evidence = match obvious(&layout, column, named) {
            Some(evidence) => evidence,
            None => evidence_in(column, &host.peek(file, first, &column.name, PEEKED_ROWS).await?),
        };
        seen.push((column.name.as_str(), evidence));
    }
    let picture = &layout.columns[columns::choose(file.location(), &seen, named)?];
    if matches!(picture.holds, Holds::Values | Holds::Other) {
        let (file, name) = (file.location(), &picture.name);
        let why = format!("{file}: the column {name} holds neither bytes nor paths");
        return Err(Error::Invalid(why).into());
    }
    let others = layout.columns.iter().filter(|column| column.name != picture.name);
    let (fields, left_out): (Vec<_>, Vec<_>) =
        others.partition(|column| matches!(column.holds, Holds::Text | Holds::Values));
    let (picture, fields) = (picture.name.clone(), fields.iter().map(|c| c.name.clone()).collect());
    let group = RowGroup { file: file.clone(), number: 0, first_row: 0, picture, fields };
    let note = |column: &&Column| format!("left out the column {}, which holds bytes", column.name);
    let notes = left_out.iter().map(note).collect();
    Ok(Index { runs: runs(group, &layout.groups), fault: None, notes, features: layout.features })
}

/// The fields of all rows, for a table that holds no pictures.
pub(super) async fn rows(host: &impl Host, file: &StoredFile) -> Result<Vec<Fields>, Fault> {
    let layout = host.layout(file).await?;
    let fields = layout.columns.iter().filter(|c| matches!(c.holds, Holds::Text | Holds::Values));
    let (picture, fields) = (String::new(), fields.map(|column| column.name.clone()).collect());
    let mut group = RowGroup { file: file.clone(), number: 0, first_row: 0, picture, fields };
    let mut all = Vec::new();
    for &rows in &layout.groups {
        for row in 0..rows {
            all.push(host.row(&group, row).await?.1);
        }
        group.number += 1;
    }
    Ok(all)
}

fn runs(mut group: RowGroup, groups: &[u64]) -> Vec<(Sample, u64)> {
    let mut runs = Vec::new();
    for &rows in groups {
        let first = Sample::at(Place::Row { group: group.clone(), row: 0 });
        if rows > MAX_GROUP_ROWS {
            let why =
                format!("its row group declares {rows} rows, over the limit of {MAX_GROUP_ROWS}");
            runs.push((Sample::failed(first.key(), Fault::new(Stage::Limits, why)), 1));
        } else if rows > 0 {
            runs.push((first, rows));
        }
        (group.number, group.first_row) = (group.number + 1, group.first_row.saturating_add(rows));
    }
    runs
}

/// What a column holds, where that is plain without fetching any of it.
fn obvious(layout: &Layout, column: &Column, named: Option<&str>) -> Option<Evidence> {
    let mut binary =
        layout.columns.iter().filter(|c| matches!(c.holds, Holds::Files | Holds::Bytes));
    let total = layout.columns.iter().fold(0, |total: u64, c| total.saturating_add(c.bytes));
    match (binary.next(), binary.next()) {
        _ if named.is_some() || matches!(column.holds, Holds::Values | Holds::Other) => {
            Some(Evidence::None)
        }
        (Some(only), None) if only.holds == Holds::Files || only.bytes > total / 10 * 9 => {
            Some(if only.name == column.name { Evidence::Pictures } else { Evidence::None })
        }
        _ => None,
    }
}

fn evidence_in(column: &Column, cells: &[Cell]) -> Evidence {
    if cells.iter().any(|cell| matches!(cell, Cell::Bytes(bytes) if is_picture(bytes))) {
        return Evidence::Pictures;
    }
    let paths = cells.iter().filter_map(|cell| match cell {
        Cell::Path(path) => Some(path.as_str()),
        Cell::Bytes(_) => None,
    });
    Evidence::of_text(&column.name, paths)
}

/// The blocks that a shuffle keeps together: each row group, and each stretch of other samples.
#[derive(Debug, Default)]
pub(crate) struct Blocks {
    starts: Vec<u64>,
    has_groups: bool,
    /// The row group of the last run.
    group: Option<RowGroup>,
}

impl Blocks {
    /// Takes note of a run that starts with `first`, at `index`.
    pub fn push(&mut self, first: &Sample, index: u64) {
        let group = if let Place::Row { group, .. } = &first.place { Some(group) } else { None };
        if group != self.group.as_ref() || index == 0 {
            self.starts.extend(Some(index).filter(|index| self.starts.last() != Some(index)));
            self.has_groups |= group.is_some();
            self.group = group.cloned();
        }
    }

    /// The first index of each block, unless all samples can be shuffled freely.
    pub fn starts(&self) -> Option<Arc<[u64]>> {
        self.has_groups.then(|| self.starts[..].into())
    }
}
