//! Parquet files as runs of samples. `decode` unpacks them, and a host keeps what it has unpacked.

#[cfg(feature = "columnar")]
pub(crate) mod decode;
pub(crate) mod packed;
#[cfg(feature = "columnar")]
pub(crate) mod recent;
mod window;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::annotations::Beside;
use super::host::Host;
use super::shard::Index;
use super::typed::{self, Cell, Column, PEEKED_ROWS};
use super::{Place, Sample, Trouble};
use crate::dataset::columns::Columns;
use crate::{Fault, Stage, StoredFile};
#[cfg(feature = "wasm-datasets")]
pub(crate) use window::Means;
pub(crate) use window::{Blocks, WITH_DISK};

const MAX_GROUP_ROWS: u64 = 10_000_000;
/// What an unpacked row takes beside its values.
const ROW_BYTES: u64 = 48;

/// What a footer says.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub columns: Vec<Column>,
    pub groups: Vec<Extent>,
    /// What `datasets` says of the columns: the JSON under `huggingface` in the schema's metadata.
    pub features: Option<String>,
}

/// How large a footer says that a row group is.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub rows: u64,
    /// Unpacked.
    pub bytes: u64,
    /// Those of them in its largest column whose values can be read one by one.
    pub spotted: u64,
}

/// One row group, and what to read of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct RowGroup {
    pub number: usize,
    pub file: StoredFile,
    /// About what its rows take: whole, and with their pictures left on a disk where they can be.
    pub bytes: u64,
    pub kept: u64,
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
    named: Columns<'_>,
) -> Result<Index, Trouble> {
    let Layout { columns, groups, features } = host.layout(file).await?;
    let Some(first) = filled(file, &groups).next() else {
        return Ok(Index { features, ..Index::default() });
    };
    let picture = |number: usize| Some((number, columns[number].name.clone()));
    let peek = async |number| {
        let rows = first.rows.min(PEEKED_ROWS);
        let start = RowGroup { rows, picture: picture(number), ..first.clone() };
        Ok(start.rows(host, 0..rows).await?.into_iter().map(|(cell, _)| cell).collect())
    };
    let choice = typed::choose(file.location(), &columns, named, peek).await?;
    let run = |group: RowGroup| {
        let (rows, checked) = (group.rows, group.check());
        let masks = choice.mask.map(|at| (at, RowGroup { picture: picture(at), ..group.clone() }));
        let mask =
            masks.map(|(at, group)| Beside::mask(&columns[at].name, Place::Row { group, row: 0 }));
        let (picture, fields) = (picture(choice.picture), choice.fields.clone());
        let first = Sample::at(Place::Row { group: RowGroup { picture, fields, ..group }, row: 0 });
        match checked {
            Ok(()) => (Sample { beside: mask, ..first }, rows),
            Err(fault) => (Sample::failed(first.key(), fault), 1),
        }
    };
    let runs = filled(file, &groups).map(run).collect();
    Ok(Index { runs, notes: choice.notes, features, ..Index::default() })
}

/// The row groups that have rows, with no columns chosen.
fn filled(file: &StoredFile, groups: &[Extent]) -> impl Iterator<Item = RowGroup> {
    let groups = groups.iter().enumerate().scan(
        0,
        |next: &mut u64, (number, &Extent { rows, bytes, spotted })| {
            let first_row = std::mem::replace(next, next.saturating_add(rows));
            let (file, bytes) =
                (file.clone(), bytes.saturating_add(rows.saturating_mul(ROW_BYTES)));
            let (kept, picture, fields) = (bytes.saturating_sub(spotted), None, Vec::new());
            Some(RowGroup { file, number, bytes, kept, first_row, rows, picture, fields })
        },
    );
    groups.filter(|group| group.rows > 0)
}

impl RowGroup {
    /// Whether so little is kept of it that it stays, if it is unpacked long before its turn.
    pub fn is_light(&self) -> bool {
        self.kept < 4 << 20
    }

    /// The picture of one row, and the JSON of its fields.
    pub(super) async fn row(&self, host: &impl Host, row: u64) -> Result<(Cell, String), Fault> {
        let missing = || Fault::new(Stage::Read, "the row is missing");
        self.rows(host, row..row + 1).await?.pop().ok_or_else(missing)
    }

    async fn rows(&self, host: &impl Host, rows: Range<u64>) -> Result<Vec<(Cell, String)>, Fault> {
        packed::cells(host, &self.file, &host.rows(self, rows).await?).await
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
