//! One batch of an Arrow file: where its columns' buffers lie, and the values in them.

use std::collections::HashMap;
use std::ops::Range;

use polars_arrow_format::ipc::{IntervalUnit, RecordBatchRef};
use serde_json::Value;

use super::schema::{Field, Form};
use super::{Room, damaged, unsupported};
use crate::Fault;
use crate::dataset::host::{Host, Window};
use crate::dataset::scalar::{Scalar, VALUE_BYTES, interval, object};
use crate::dataset::typed::Cell;

const VIEW_BYTES: u64 = 16;
/// A view holds this many bytes itself, after their length.
const MAX_INLINE_BYTES: u64 = 12;

/// The values of each dictionary, by its id, each with the length of its JSON.
pub(super) type Dictionaries = HashMap<i64, Vec<(Value, usize)>>;

pub(super) struct Batch<'a> {
    pub rows: u64,
    pub columns: Vec<Array<'a>>,
}

/// One field's part of a batch.
pub(super) struct Array<'a> {
    field: &'a Field,
    len: u64,
    has_nulls: bool,
    buffers: Vec<Buffer>,
    children: Vec<Array<'a>>,
}

struct Buffer {
    /// Where it lies in the file.
    range: Range<u64>,
    /// Empty until it is loaded.
    bytes: Vec<u8>,
}

/// What a batch's header lists, in the order of the schema's fields.
struct Lists<N, B, V> {
    nodes: N,
    buffers: B,
    /// How many more buffers each field of views has.
    views: V,
}

impl<'a> Batch<'a> {
    pub fn new(
        header: RecordBatchRef<'_>,
        body: Range<u64>,
        fields: &'a [Field],
    ) -> Result<Self, Fault> {
        if header.compression()?.is_some() {
            return Err(unsupported("the file's batches are compressed; write it uncompressed"));
        }
        let place = |offset: i64, len: i64| {
            let start = body.start.checked_add(offset.try_into().ok()?)?;
            let end = start.checked_add(len.try_into().ok()?).filter(|end| *end <= body.end)?;
            Some(Buffer { range: start..end, bytes: Vec::new() })
        };
        let mut lists = Lists {
            nodes: header.nodes()?.into_iter().flatten().map(|it| (it.length(), it.null_count())),
            buffers: header
                .buffers()?
                .into_iter()
                .flatten()
                .map(|it| place(it.offset(), it.length())),
            views: header.variadic_buffer_counts()?.into_iter().flatten(),
        };
        let rows = header.length()?.cast_unsigned();
        let columns = fields.iter().map(|field| lists.array(field).filter(|it| it.len == rows));
        match columns.collect() {
            Some(columns) if lists.buffers.next().is_none() => Ok(Self { rows, columns }),
            _ => Err(damaged("the columns of a batch disagree with it, or with the schema")),
        }
    }
}

impl<N, B, V> Lists<N, B, V>
where
    N: Iterator<Item = (i64, i64)>,
    B: Iterator<Item = Option<Buffer>>,
    V: Iterator<Item = i64>,
{
    fn array<'a>(&mut self, field: &'a Field) -> Option<Array<'a>> {
        let (len, nulls) = self.nodes.next()?;
        let (more, children) = match field.form {
            Form::View(_) => (u32::try_from(self.views.next()?).ok()?, &[][..]),
            Form::Indices { .. } => (0, &[][..]),
            _ => (0, &field.children[..]),
        };
        let count = field.form.buffers() as u64 + u64::from(more);
        let buffers = (0..count).map(|_| self.buffers.next()?).collect::<Option<_>>()?;
        let children = children.iter().map(|child| self.array(child)).collect::<Option<_>>()?;
        Some(Array { field, len: len.try_into().ok()?, has_nulls: nulls != 0, buffers, children })
    }
}

impl Array<'_> {
    /// What it takes in the file.
    pub fn bytes(&self) -> u64 {
        let own = self.buffers.iter().map(|buffer| buffer.range.end - buffer.range.start);
        own.chain(self.children.iter().map(Self::bytes)).fold(0, u64::saturating_add)
    }

    /// Fetches its buffers, but for the bytes of pictures.
    pub async fn load(
        &mut self,
        window: &mut Window<'_, impl Host>,
        room: &mut Room,
    ) -> Result<(), Fault> {
        let mut arrays = vec![self];
        while let Some(Array { field, buffers, children, .. }) = arrays.pop() {
            let wanted = match field.form {
                Form::Fixed(Scalar::Bytes, _) => 1,
                Form::Varying(Scalar::Bytes, _) | Form::View(Scalar::Bytes) => 2,
                _ => buffers.len(),
            };
            for Buffer { range, bytes } in &mut buffers[..wanted] {
                room.take(range.end - range.start)?;
                *bytes = window.get(range.start, range.end - range.start).await?.to_vec();
            }
            arrays.extend(children.iter_mut().rev());
        }
        Ok(())
    }

    /// Where a row's picture lies in the file, or its path; or a list of those.
    pub fn cell(
        &self,
        row: u64,
        known: &Dictionaries,
        room: &mut Room,
    ) -> Result<Cell<Range<u64>>, Fault> {
        let part = |name| match self.field.form {
            Form::Struct => self.children.iter().find(|child| child.field.name == name),
            _ => Some(self),
        };
        let is_binary = |array: &&Self| array.field.form.scalar() == Scalar::Bytes;
        if self.field.listed().is_some() {
            let items = if self.is_null(row)? { 0..0 } else { self.span(row)? };
            let item =
                |at| room.take(VALUE_BYTES as u64).and(self.children[0].cell(at, known, room));
            return items.map(item).collect::<Result<_, _>>().map(Cell::List);
        } else if self.is_null(row)? {
            return Ok(Cell::Path(String::new()));
        } else if let Some(bytes) = part("bytes").filter(is_binary)
            && !bytes.is_null(row)?
        {
            let (Buffer { range, .. }, within) = bytes.place(row)?;
            return Ok(Cell::Bytes(range.start + within.start..range.start + within.end));
        }
        let path =
            part("path").filter(|path| !is_binary(path)).map(|it| it.value(row, known, room));
        Ok(Cell::Path(
            path.transpose()?.as_ref().and_then(Value::as_str).unwrap_or_default().into(),
        ))
    }

    pub fn value(&self, row: u64, known: &Dictionaries, room: &mut Room) -> Result<Value, Fault> {
        room.take(VALUE_BYTES as u64)?;
        if self.is_null(row)? {
            return Ok(Value::Null);
        }
        Ok(match self.field.form {
            Form::Null | Form::Unread(_) => Value::Null,
            Form::Flag => self.buffers[1].bit(row)?.into(),
            Form::Whole(scalar, width) => scalar.of_whole(self.whole(row, width, scalar)?),
            Form::Float(4) => f32::from_bits(self.signed(row, 4)? as u32).into(),
            Form::Float(_) => f64::from_bits(self.signed(row, 8)? as u64).into(),
            Form::Interval(unit) => self.interval(row, unit)?,
            Form::Fixed(scalar, _) | Form::Varying(scalar, _) | Form::View(scalar) => {
                let (buffer, within) = self.place(row)?;
                room.take(within.end - within.start)?;
                let mut bytes = buffer.get(within)?.to_vec();
                if matches!(scalar, Scalar::Decimal(_)) {
                    bytes.reverse();
                }
                scalar.of_bytes(&bytes).map_err(damaged)?
            }
            Form::List(_) | Form::FixedList(_) => {
                let item = |at| self.children[0].value(at, known, room);
                self.span(row)?.map(item).collect::<Result<_, _>>()?
            }
            Form::Map => {
                let mut part =
                    |part: usize, at| self.children[0].children[part].value(at, known, room);
                let entries = self.span(row)?.map(|at| Ok((part(0, at)?, part(1, at)?)));
                object(entries.collect::<Result<_, Fault>>()?)
            }
            Form::Struct => Self::named(self.children.iter(), row, known, room)?,
            Form::Indices { id, scalar, width } => {
                let index = usize::try_from(self.whole(row, width, scalar)?).ok();
                let found = index.and_then(|index| known.get(&id)?.get(index));
                let (value, bytes) = found.ok_or_else(|| damaged("a dictionary lacks a value"))?;
                room.take(*bytes as u64)?;
                value.clone()
            }
        })
    }

    /// One row of some arrays, as an object.
    pub fn named<'s>(
        arrays: impl Iterator<Item = &'s Self>,
        row: u64,
        known: &Dictionaries,
        room: &mut Room,
    ) -> Result<Value, Fault>
    where
        Self: 's,
    {
        let entry = |array: &Self| {
            room.take(array.field.name.len() as u64)?;
            Ok((array.field.name.clone(), array.value(row, known, room)?))
        };
        arrays.map(entry).collect()
    }

    /// Refuses a row that it does not have.
    fn is_null(&self, row: u64) -> Result<bool, Fault> {
        match self.buffers.first() {
            _ if row >= self.len => Err(outside()),
            Some(valid) if self.has_nulls => Ok(!valid.bit(row)?),
            _ => Ok(false),
        }
    }

    /// The number at `index` in the second buffer.
    fn whole(&self, index: u64, width: usize, scalar: Scalar) -> Result<i64, Fault> {
        let bytes = self.buffers[1].get(nth(index, width as u64)?)?;
        let is_negative = scalar != Scalar::Unsigned && bytes[width - 1] >= 0x80;
        let mut wide = [if is_negative { 0xff } else { 0 }; 8];
        wide[..width].copy_from_slice(bytes);
        Ok(i64::from_le_bytes(wide))
    }

    fn signed(&self, index: u64, width: usize) -> Result<i64, Fault> {
        self.whole(index, width, Scalar::Plain)
    }

    fn interval(&self, row: u64, unit: IntervalUnit) -> Result<Value, Fault> {
        let part =
            |parts, at, width| self.signed(row.saturating_mul(parts).saturating_add(at), width);
        Ok(match unit {
            IntervalUnit::YearMonth => interval(part(1, 0, 4)?, 0, 0),
            IntervalUnit::DayTime => interval(0, part(2, 0, 4)?, part(2, 1, 4)? * 1_000_000),
            IntervalUnit::MonthDayNano => interval(part(4, 0, 4)?, part(4, 1, 4)?, part(2, 1, 8)?),
        })
    }

    /// A row's items in the child, or its bytes in the last buffer.
    fn span(&self, row: u64) -> Result<Range<u64>, Fault> {
        let width = match self.field.form {
            Form::Fixed(_, size) | Form::FixedList(size) => return nth(row, size as u64),
            Form::Varying(_, width) | Form::List(width) => width,
            _ => 4,
        };
        match (self.signed(row, width)?, self.signed(row + 1, width)?) {
            (start @ 0.., end) if start <= end => Ok(start as u64..end as u64),
            _ => Err(outside()),
        }
    }

    /// The buffer that has a row's bytes, and where in it they are.
    fn place(&self, row: u64) -> Result<(&Buffer, Range<u64>), Fault> {
        let (buffer, within) = match self.field.form {
            Form::View(_) => {
                let view = nth(row, VIEW_BYTES)?.start;
                let word = |at| self.whole(view / 4 + at, 4, Scalar::Unsigned).map(|it| it as u64);
                match word(0)? {
                    len @ ..=MAX_INLINE_BYTES => (self.buffers.get(1), view + 4..view + 4 + len),
                    len => (self.buffers[2..].get(word(2)? as usize), word(3)?..word(3)? + len),
                }
            }
            _ => (self.buffers.last(), self.span(row)?),
        };
        let buffer = buffer.filter(|it| within.end <= it.range.end - it.range.start);
        Ok((buffer.ok_or_else(outside)?, within))
    }
}

impl Buffer {
    fn get(&self, within: Range<u64>) -> Result<&[u8], Fault> {
        match within.end <= self.bytes.len() as u64 {
            true => Ok(&self.bytes[within.start as usize..within.end as usize]),
            false => Err(outside()),
        }
    }

    fn bit(&self, index: u64) -> Result<bool, Fault> {
        Ok(self.get(nth(index / 8, 1)?)?[0] >> (index % 8) & 1 == 1)
    }
}

/// Where the thing at `index` lies, among things of one `size`.
fn nth(index: u64, size: u64) -> Result<Range<u64>, Fault> {
    let end = index.checked_add(1).and_then(|count| count.checked_mul(size)).ok_or_else(outside)?;
    Ok(end - size..end)
}

fn outside() -> Fault {
    damaged("a value lies outside its column")
}
