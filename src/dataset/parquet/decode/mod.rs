//! Decodes Parquet on every host, with the `parquet` crate's readers of footers and columns.
//!
//! That crate panics on some damaged files. Natively the panic is caught here. In WASM it cannot
//! be, so JavaScript runs this module in an instance that it can replace.

mod pages;
mod rows;
mod schema;
mod source;
mod spots;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use parquet::column::reader::get_column_reader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};

use super::packed::Row;
use super::recent::Room;
use super::{Extent, Layout, RowGroup, filled};
use crate::dataset::typed::Column;
use crate::dataset::{Host, arrow};
use crate::{Fault, Kind, Stage, StoredFile};
use pages::{CODECS, Pages};
use rows::{Leaf, Table};
use schema::Tree;
pub(crate) use source::Source;
use spots::Spots;

pub(crate) const KEPT_FOOTERS: Room = Room { least: 16, bytes: 0 };
const MAX_FOOTER_BYTES: u64 = 64 << 20;
/// The most that the columns which are read of one row group may take, packed or unpacked.
const MAX_GROUP_BYTES: u64 = (2 << 30) - 1;
/// The most values in them. Each takes memory, however well it is packed.
const MAX_GROUP_VALUES: u64 = 1 << 28;
/// Columns with no more than this between them are fetched in one request.
const MAX_SLACK_BYTES: u64 = 4 << 10;

pub(crate) struct Footer {
    metadata: ParquetMetaData,
    /// The top-level columns.
    trees: Vec<Tree>,
}

impl Footer {
    pub async fn read(host: &impl Host, file: &StoredFile) -> Result<Self, Fault> {
        Self::read_by(file.size(), async |range| host.read(file, range).await).await
    }

    async fn read_by(
        size: u64,
        read: impl AsyncFn(Range<u64>) -> Result<Vec<u8>, Fault>,
    ) -> Result<Self, Fault> {
        let end = size.saturating_sub(8);
        let [a, b, c, d, b'P', b'A', b'R', b'1'] = read(end..size).await?[..] else {
            return Err(not_parquet(&read(0..size.min(23)).await?));
        };
        let len = u64::from(u32::from_le_bytes([a, b, c, d]));
        if len > MAX_FOOTER_BYTES {
            let why =
                format!("its footer declares {len} bytes, over the limit of {MAX_FOOTER_BYTES}");
            return Err(Fault::new(Stage::Limits, why));
        }
        let start = end.checked_sub(len).ok_or_else(|| damaged("its footer is longer than it"))?;
        let bytes = read(start..end).await?;
        guarded(|| {
            let metadata = ParquetMetaDataReader::decode_metadata(&bytes)?;
            Ok(Self { trees: Tree::all(metadata.file_metadata().schema_descr()), metadata })
        })
    }

    pub fn layout(&self) -> Layout {
        let groups = self.metadata.row_groups();
        let column = |tree: &Tree| {
            let chunks = groups.iter().flat_map(|group| &group.columns()[tree.leaves.clone()]);
            let sizes = chunks.map(|chunk| chunk.compressed_size().unsigned_abs());
            let bytes = sizes.fold(0, u64::saturating_add);
            Column {
                name: tree.name.clone(),
                holds: tree.holds,
                is_list: tree.list.is_some(),
                bytes,
            }
        };
        let writer = self.metadata.file_metadata().created_by().unwrap_or_default();
        let extent = |group: &RowGroupMetaData| {
            let chunks = self.trees.iter().filter_map(|tree| Some(group.column(tree.file[0]?)));
            let chunks = chunks.filter(|chunk| spots::are_promised(chunk, writer));
            Extent {
                rows: group.num_rows() as u64,
                bytes: group.total_byte_size().unsigned_abs(),
                spotted: chunks.map(|it| it.uncompressed_size().unsigned_abs()).max().unwrap_or(0),
            }
        };
        Layout {
            columns: self.trees.iter().map(column).collect(),
            groups: groups.iter().map(extent).collect(),
            features: self.features(),
        }
    }

    /// pyarrow reads the metadata of the Arrow schema, if one is stored, and writes it twice.
    fn features(&self) -> Option<String> {
        let pairs = self.metadata.file_metadata().key_value_metadata()?;
        let value = |key| pairs.iter().find(|pair| pair.key == key)?.value.clone();
        let schema = value("ARROW:schema").and_then(|text| BASE64_STANDARD.decode(text).ok());
        schema.and_then(|message| arrow::features(&message)).or_else(|| value(arrow::FEATURES))
    }

    /// The stretches of the file that [`unpack`](Self::unpack) needs, if they are within the limits.
    pub fn ranges(&self, group: &RowGroup) -> Result<Vec<Range<u64>>, Fault> {
        let (mut chunks, mut bytes, mut values) = (Vec::new(), 0_u64, 0_u64);
        for chunk in guarded(|| Ok(self.chunks(group)))? {
            if !CODECS.contains(&chunk.compression_codec()) {
                let why = "the file's compression is not snappy, zstd or gzip";
                return Err(Fault::new(Stage::Read, why).of(Kind::Unsupported));
            }
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
            let (Ok(start), Ok(len)) =
                (u64::try_from(start), u64::try_from(chunk.compressed_size()))
            else {
                return Err(damaged("a column lies outside it"));
            };
            chunks.push(start..start + len);
            bytes = bytes.saturating_add(len.max(chunk.uncompressed_size().unsigned_abs()));
            values = values.saturating_add(chunk.num_values().unsigned_abs());
        }
        if bytes > MAX_GROUP_BYTES {
            return Err(too_large(bytes));
        } else if values > MAX_GROUP_VALUES {
            let why =
                format!("its row group has {values} values, over the limit of {MAX_GROUP_VALUES}");
            return Err(Fault::new(Stage::Limits, why));
        }
        chunks.sort_by_key(|range| range.start);
        let mut ranges = Vec::<Range<u64>>::new();
        for range in chunks {
            group.file.check(&range)?;
            match ranges.last_mut() {
                Some(last) if range.start <= last.end + MAX_SLACK_BYTES => {
                    last.end = last.end.max(range.end)
                }
                _ => ranges.push(range),
            }
        }
        Ok(ranges)
    }

    /// Gives each row to `keep`. If this fails, none may be used: after damage, one column's values
    /// may be those of another row. A picture of `least_left` bytes or more is left in the file,
    /// where it can be read alone.
    pub fn unpack(
        &self,
        group: &RowGroup,
        source: Source,
        least_left: Option<usize>,
        keep: impl FnMut(Row<'_>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let unpacked = guarded(|| {
            let (about, unpacked) = (self.metadata.row_group(group.number), Arc::default());
            let ((picture, fields), spots) = (self.chosen(group), Spots::default());
            let spotted = least_left.and(picture).and_then(|tree| tree.file[0]);
            let open = |leaf: usize| {
                let (chunk, spots) =
                    (about.column(leaf), (spotted == Some(leaf)).then(|| spots.clone()));
                let pages =
                    Box::new(Pages::new(chunk, source.clone(), spots, Arc::clone(&unpacked))?);
                let reader = get_column_reader(chunk.column_descr_ptr(), pages);
                Ok(Leaf::new(chunk.column_descr(), reader))
            };
            let is_whole = group.rows == about.num_rows() as u64;
            let left = (&spots, least_left.unwrap_or(usize::MAX));
            Table::new(picture, fields, open)?.rows(group.rows as usize, is_whole, left, keep)
        });
        unpacked.map_err(|fault| source.fault().unwrap_or(fault))
    }

    fn chosen(&self, group: &RowGroup) -> (Option<&Tree>, Vec<&Tree>) {
        let picture = group.picture.as_ref().map(|(number, _)| &self.trees[*number]);
        (picture, group.fields.iter().map(|&number| &self.trees[number]).collect())
    }

    fn chunks(&self, group: &RowGroup) -> Vec<&ColumnChunkMetaData> {
        let (picture, fields) = self.chosen(group);
        let of_picture = picture.into_iter().flat_map(|tree| tree.file.into_iter().flatten());
        let leaves = of_picture.chain(fields.into_iter().flat_map(|tree| tree.leaves.clone()));
        leaves.map(|leaf| self.metadata.row_group(group.number).column(leaf)).collect()
    }
}

/// Each row's fields as JSON, from all the `bytes` of a table that holds no pictures.
pub(crate) async fn table(file: &StoredFile, bytes: Vec<u8>) -> Result<Vec<String>, Fault> {
    let read = async |range: Range<u64>| Ok(bytes[range.start as usize..range.end as usize].into());
    let footer = Footer::read_by(bytes.len() as u64, read).await?;
    let Layout { columns, groups, .. } = footer.layout();
    let fields = Vec::from_iter((0..columns.len()).filter(|&number| columns[number].is_field()));
    let (whole, mut rows) = (Source::of_pieces(vec![(0, Bytes::from(bytes))]), Vec::new());
    for group in filled(file, &groups) {
        let group = RowGroup { fields: fields.clone(), ..group };
        group.check().and_then(|()| footer.ranges(&group))?;
        footer.unpack(&group, whole.clone(), None, |(_, json)| {
            rows.push(json.into());
            Ok(())
        })?;
    }
    Ok(rows)
}

fn not_parquet(start: &[u8]) -> Fault {
    let (kind, why) = match start {
        [] => (Kind::CutShort, "the file is empty"),
        [b'P', b'A', b'R', b'1', ..] => (Kind::CutShort, "the file is cut short: it has no footer"),
        [b'P', b'A', b'R', b'E', ..] => (Kind::Unsupported, "the file is encrypted"),
        b"version https://git-lfs" => {
            (Kind::Unsupported, "the file is a Git LFS pointer, not the data; run git lfs pull")
        }
        _ => (Kind::Unsupported, "the file is not Parquet"),
    };
    Fault::new(Stage::Read, why).of(kind)
}

fn guarded<T>(call: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Fault> {
    match catch_unwind(AssertUnwindSafe(call)).map_err(|_| panicked())? {
        Ok(found) => Ok(found),
        Err(ParquetError::External(error)) => {
            Err(error.downcast().map_or_else(damaged, |fault| *fault))
        }
        Err(ParquetError::General(why)) => Err(damaged(why)),
        Err(error) => Err(damaged(error)),
    }
}

/// What a panic of the library costs.
pub(crate) fn panicked() -> Fault {
    damaged("it contradicts itself")
}

fn damaged(why: impl std::fmt::Display) -> Fault {
    // The library quotes whole values.
    Fault::new(Stage::Read, format!("the Parquet file is damaged: {:.200}", why.to_string()))
        .of(Kind::Damaged)
}

fn too_large(bytes: u64) -> Fault {
    let why = format!(
        "its row group takes {bytes} bytes, over the limit of {MAX_GROUP_BYTES}; write the file \
         with smaller row groups"
    );
    Fault::new(Stage::Limits, why)
}
