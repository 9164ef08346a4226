//! Decodes Parquet for `dataset`, with the `parquet` crate, from ranges that are fetched first.

mod pages;
mod recent;

use std::collections::HashSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use memmap2::MmapMut;
use parquet::basic::{Compression, ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::page_index::RowGroupPageIndex;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::ReaderProperties;
use parquet::file::serialized_reader::SerializedRowGroupReader;
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use parquet::schema::types::Type;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::host::Stores;
use crate::dataset::parquet::{Cell, Column, Holds, Layout, RowGroup};
use crate::dataset::parquet::{MAX_FOOTER_BYTES, MAX_GROUP_BYTES};
use crate::{Fault, Fields, Kind, Stage, StoredFile};
use pages::{Pages, too_large};
use recent::Recent;

/// A shuffle mixes three row groups at a time, and prefetch reaches into the next three.
const KEPT_GROUPS: usize = 6;
/// The allocator keeps a thread's freed memory for that thread, so few threads may ever hold a row
/// group. The many readers only fetch, into pages that go straight back to the system.
const UNPACKERS: usize = 2;
/// Columns with no more than this between them are fetched in one request.
const MAX_SLACK_BYTES: u64 = 4 << 10;

/// Shared by listing and loading, so that a footer is fetched once. A key holds its file's version.
static FOOTERS: Recent<StoredFile, ParquetMetaData> = Recent::new(8);

/// The row groups that were decoded last.
pub(super) struct RowGroups {
    recent: Recent<RowGroup, Rows>,
    unpackers: LazyLock<Option<ThreadPool>>,
}

impl Default for RowGroups {
    fn default() -> Self {
        let unpackers = || {
            let pool = ThreadPoolBuilder::new().num_threads(UNPACKERS);
            pool.thread_name(|_| "patchfeed-unpack".into()).build().ok()
        };
        Self { recent: Recent::new(KEPT_GROUPS), unpackers: LazyLock::new(unpackers) }
    }
}

struct Rows {
    /// Each row's picture, and its fields as JSON, which takes less room than a map.
    whole: Vec<(Field, String)>,
    /// Why the others are missing.
    rest: Option<Fault>,
    untaken: AtomicU64,
}

impl RowGroups {
    pub fn row(
        &self,
        stores: &Stores,
        group: &RowGroup,
        row: u64,
    ) -> Result<(Cell, Fields), Fault> {
        let rows = self.recent.get(group, || {
            let unpack = fetch_group(stores, group)?;
            Ok(match &*self.unpackers {
                Some(pool) => pool.install(unpack),
                None => unpack(),
            })
        })?;
        let Some((picture, fields)) = rows.whole.get(row as usize) else {
            return Err(rows.rest.clone().unwrap_or_else(|| damaged("the row is missing")));
        };
        if rows.untaken.fetch_sub(1, Ordering::Relaxed) == 1 && rows.rest.is_none() {
            self.recent.forget(group);
        }
        Ok((cell(picture), serde_json::from_str(fields).map_err(damaged)?))
    }
}

pub(super) fn layout(stores: &Stores, file: &StoredFile) -> Result<Layout, Fault> {
    let footer = footer(stores, file)?;
    let schema = footer.file_metadata().schema_descr();
    let column =
        |field: &Arc<Type>| Column { name: field.name().into(), holds: holds(field), bytes: 0 };
    let mut columns = Vec::from_iter(schema.root_schema().get_fields().iter().map(column));
    for (leaf, chunk) in footer.row_groups().iter().flat_map(|g| g.columns().iter().enumerate()) {
        let total = &mut columns[schema.get_column_root_idx(leaf)].bytes;
        *total = total.saturating_add(chunk.compressed_size().unsigned_abs());
    }
    let groups = footer.row_groups().iter().map(|group| group.num_rows() as u64).collect();
    let mut pairs = footer.file_metadata().key_value_metadata().into_iter().flatten();
    let features = pairs.find(|pair| pair.key == "huggingface").and_then(|pair| pair.value.clone());
    Ok(Layout { columns, groups, features })
}

pub(super) fn peek(
    stores: &Stores,
    file: &StoredFile,
    group: usize,
    column: &str,
    rows: u64,
) -> Result<Vec<Cell>, Fault> {
    let mut cells = Vec::new();
    read_rows(stores, file, group, &HashSet::from([column]), rows)?(&mut |row| {
        cells.extend(row.get_column_iter().map(|(_, field)| cell(field)));
        Ok(())
    })?;
    Ok(cells)
}

/// What it gives unpacks the group.
fn fetch_group(stores: &Stores, group: &RowGroup) -> Result<impl FnOnce() -> Rows + Send, Fault> {
    let wanted = group.fields.iter().chain([&group.picture]).map(String::as_str).collect();
    let rows = read_rows(stores, &group.file, group.number, &wanted, u64::MAX)?;
    Ok(|| unpack(group, rows))
}

fn unpack(group: &RowGroup, rows: impl FnOnce(EachRow<'_>) -> Result<(), Fault>) -> Rows {
    let (mut whole, mut bytes) = (Vec::new(), 0);
    let read = rows(&mut |row| {
        let (mut picture, mut fields) = (Field::Null, serde_json::Map::new());
        for (name, field) in row.into_columns() {
            match name == group.picture {
                true => picture = field,
                false => drop(fields.insert(name, field.to_json_value())),
            }
        }
        // A dictionary lets a small file repeat a long text in every row.
        let fields = serde_json::Value::Object(fields).to_string();
        bytes += (fields.len() + path_in(&picture).len()) as u64;
        whole.push((picture, fields));
        if bytes > MAX_GROUP_BYTES { Err(too_large(bytes)) } else { Ok(()) }
    });
    Rows { untaken: (whole.len() as u64).into(), whole, rest: read.err() }
}

type EachRow<'a> = &'a mut dyn FnMut(Row) -> Result<(), Fault>;

/// Fetches these columns of a row group. What it gives decodes up to `count` rows, one by one.
fn read_rows(
    stores: &Stores,
    file: &StoredFile,
    number: usize,
    wanted: &HashSet<&str>,
    count: u64,
) -> Result<impl FnOnce(EachRow<'_>) -> Result<(), Fault> + Send + use<>, Fault> {
    let footer = footer(stores, file)?;
    let chunks = footer.row_group(number).columns().iter();
    let chunks = chunks.filter(|chunk| wanted.contains(&*chunk.column_path().parts()[0]));
    let pages = Arc::new(fetch(stores, file, chunks)?);
    let root = footer.file_metadata().schema();
    let fields = root.get_fields().iter().filter(|field| wanted.contains(field.name()));
    let projection =
        Type::group_type_builder(root.name()).with_fields(fields.cloned().collect()).build();
    Ok(move |each: EachRow<'_>| {
        guarded(|| {
            let (index, properties) =
                (RowGroupPageIndex::new(number, None), ReaderProperties::builder().build());
            let group = SerializedRowGroupReader::new(
                pages,
                footer.row_group(number),
                index,
                properties.into(),
            )?;
            let mut rows = RowIter::from_row_group(Some(projection?), &group)?.take(count as usize);
            rows.try_for_each(|row| {
                each(row?).map_err(|fault| ParquetError::External(fault.into()))
            })
        })
    })
}

fn fetch<'a>(
    stores: &Stores,
    file: &StoredFile,
    chunks: impl Iterator<Item = &'a ColumnChunkMetaData>,
) -> Result<Pages, Fault> {
    let (mut columns, mut total) = (Vec::new(), 0_u64);
    for chunk in chunks {
        let (start, len) = guarded(|| Ok(chunk.byte_range()))?;
        let unpacked = chunk.uncompressed_size().unsigned_abs();
        columns.push((
            start..start + len,
            unpacked,
            matches!(chunk.compression(), Compression::GZIP(_)),
        ));
        total = total.saturating_add(len.max(unpacked));
    }
    if total > MAX_GROUP_BYTES {
        return Err(too_large(total));
    }
    columns.sort_by_key(|(range, ..)| range.start);
    let mut ranges = Vec::<Range<u64>>::new();
    for (range, ..) in &columns {
        match ranges.last_mut() {
            Some(last) if range.start <= last.end + MAX_SLACK_BYTES => {
                last.end = last.end.max(range.end)
            }
            _ => ranges.push(range.clone()),
        }
    }
    let piece = |range: Range<u64>| {
        file.check(&range)?;
        let mut bytes = MmapMut::map_anon((range.end - range.start) as usize)?;
        stores.fill(file, range.start, &mut bytes)?;
        Ok((range.start, Bytes::from_owner(bytes)))
    };
    let pieces = ranges.into_iter().map(piece).collect::<Result<_, Fault>>()?;
    Ok(Pages { pieces, columns, unpacked: 0.into() })
}

fn footer(stores: &Stores, file: &StoredFile) -> Result<Arc<ParquetMetaData>, Fault> {
    FOOTERS.get(file, || {
        let end = file.size().saturating_sub(8);
        let [a, b, c, d, b'P', b'A', b'R', b'1'] = stores.range(file, end..file.size())?[..] else {
            return Err(not_parquet(&stores.range(file, 0..file.size().min(23))?));
        };
        let len = u64::from(u32::from_le_bytes([a, b, c, d]));
        if len > MAX_FOOTER_BYTES {
            let why =
                format!("its footer declares {len} bytes, over the limit of {MAX_FOOTER_BYTES}");
            return Err(Fault::new(Stage::Limits, why));
        }
        let start = end.checked_sub(len).ok_or_else(|| damaged("its footer is longer than it"))?;
        let bytes = stores.range(file, start..end)?;
        guarded(|| ParquetMetaDataReader::decode_metadata(&bytes))
    })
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

fn holds(field: &Type) -> Holds {
    let is_single = field.get_basic_info().repetition() != Repetition::REPEATED;
    match field {
        Type::PrimitiveType { .. } if is_single && has_bytes(field) => Holds::Bytes,
        Type::PrimitiveType { basic_info, .. }
            if is_single && basic_info.converted_type() == ConvertedType::UTF8 =>
        {
            Holds::Text
        }
        Type::GroupType { fields, .. }
            if is_single
                && fields.iter().any(|f| f.name() == "bytes" && f.is_primitive())
                && (has_bytes(field) || fields.iter().any(|f| f.name() == "path")) =>
        {
            Holds::Files
        }
        _ if has_bytes(field) => Holds::Other,
        _ => Holds::Values,
    }
}

fn has_bytes(field: &Type) -> bool {
    match field {
        Type::GroupType { fields, .. } => fields.iter().any(|field| has_bytes(field)),
        Type::PrimitiveType { basic_info, physical_type, .. } => {
            use ConvertedType::{DECIMAL, ENUM, JSON, UTF8};
            matches!(physical_type, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY)
                && !matches!(basic_info.converted_type(), UTF8 | ENUM | JSON | DECIMAL)
                && basic_info.logical_type_ref() != Some(&LogicalType::Float16)
        }
    }
}

fn cell(picture: &Field) -> Cell {
    match part(picture, "bytes") {
        Some(Field::Bytes(bytes)) => Cell::Bytes(bytes.data().to_vec()),
        _ => Cell::Path(path_in(picture).into()),
    }
}

fn path_in(picture: &Field) -> &str {
    match part(picture, "path") {
        Some(Field::Str(path)) => path,
        _ => "",
    }
}

/// A struct's field of this name, or a plain value itself.
fn part<'a>(picture: &'a Field, wanted: &str) -> Option<&'a Field> {
    let Field::Group(row) = picture else { return Some(picture) };
    row.get_column_iter().find(|(name, _)| *name == wanted).map(|(_, field)| field)
}

/// Calls the library, which panics on some damaged files.
fn guarded<T>(call: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Fault> {
    match catch_unwind(AssertUnwindSafe(call)).map_err(|_| damaged("it contradicts itself"))? {
        Ok(found) => Ok(found),
        Err(ParquetError::External(error)) => {
            Err(error.downcast().map_or_else(damaged, |fault| *fault))
        }
        Err(ParquetError::General(why)) if why.starts_with("Disabled feature") => {
            let why = "the file's compression is not snappy, zstd or gzip";
            Err(Fault::new(Stage::Read, why).of(Kind::Unsupported))
        }
        Err(error) => Err(damaged(error)),
    }
}

fn damaged(why: impl std::fmt::Display) -> Fault {
    // The library quotes whole values.
    Fault::new(Stage::Read, format!("the Parquet file is damaged: {:.200}", why.to_string()))
        .of(Kind::Damaged)
}
