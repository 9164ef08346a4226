//! Puts rows together from their leaves' values and levels, and refuses leaves that disagree.

use std::vec;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;
use serde_json::Value;

use super::pages::damaged;
use super::schema::{Levels, Node, Shape, Tree, scalar};
use super::spots::Spots;
use super::{MAX_GROUP_BYTES, too_large};
use crate::Fault;
use crate::dataset::parquet::packed::{Picture, Row};
use crate::dataset::scalar::{Scalar, VALUE_BYTES, object};

/// How many rows of each leaf are decoded at a time. Their pages are held meanwhile.
const BATCH_ROWS: usize = 128;

/// The columns that are read of one row group.
pub(super) struct Table<'a> {
    /// The picture's bytes and path.
    file: [Option<Leaf>; 2],
    /// If each row has a list of those, its levels.
    list: Option<Levels>,
    fields: Vec<(&'a Tree, Vec<Leaf>)>,
}

impl<'a> Table<'a> {
    /// `open` takes a leaf's number in the file.
    pub fn new(
        picture: Option<&Tree>,
        fields: Vec<&'a Tree>,
        open: impl Fn(usize) -> Result<Leaf>,
    ) -> Result<Self> {
        let [bytes, path] = picture.map_or([None; 2], |tree| tree.file).map(|leaf| leaf.map(&open));
        let field =
            |tree: &'a Tree| Ok((tree, tree.leaves.clone().map(&open).collect::<Result<_>>()?));
        let fields = fields.into_iter().map(field).collect::<Result<_>>()?;
        let list = picture.and_then(|tree| tree.list);
        Ok(Self { file: [bytes.transpose()?, path.transpose()?], list, fields })
    }

    /// The first `count` rows. If they are the whole group, no leaf may have more.
    pub fn rows(
        mut self,
        count: usize,
        is_whole: bool,
        left: (&Spots, usize),
        mut keep: impl FnMut(Row<'_>) -> Result<(), Fault>,
    ) -> Result<()> {
        let mut taken = Taken(0);
        for done in (0..count).step_by(BATCH_ROWS) {
            let batch = BATCH_ROWS.min(count - done);
            self.leaves().try_for_each(|leaf| leaf.fill(batch))?;
            for _ in 0..batch {
                let files = self.files()?;
                let mut each = files.iter().map(|file| picture(file, left, &mut taken));
                let picture = match self.list {
                    Some(_) => Picture::List(each.collect::<Result<_>>()?),
                    None => each.next().expect("a row has one")?,
                };
                let kept = keep((picture, &self.fields(&mut taken)?));
                kept.map_err(|fault| ParquetError::External(fault.into()))?;
            }
            left.0.move_on();
            self.expect_end()?;
        }
        if is_whole {
            self.leaves().try_for_each(|leaf| leaf.fill(1))?;
            self.expect_end()?;
        }
        Ok(())
    }

    fn leaves(&mut self) -> impl Iterator<Item = &mut Leaf> {
        let of_fields = self.fields.iter_mut().flat_map(|(_, leaves)| leaves);
        self.file.iter_mut().flatten().chain(of_fields)
    }

    fn expect_end(&mut self) -> Result<()> {
        if self.leaves().all(|leaf| leaf.next().is_none()) { Ok(()) } else { Err(disagree()) }
    }

    /// The bytes and path of each picture in the next row.
    fn files(&mut self) -> Result<Vec<[Option<Raw>; 2]>> {
        let next = |this: &Self| this.file.iter().flatten().next().and_then(Leaf::next);
        let (first, mut files) = (next(self), vec![self.file(0)?]);
        let Some(list) = self.list else { return Ok(files) };
        if first.is_some_and(|first| first.defined < list.defined) {
            return Ok(Vec::new());
        }
        while next(self).is_some_and(|next| next.repeated == list.repeated) {
            files.push(self.file(list.repeated)?);
        }
        Ok(files)
    }

    fn file(&mut self, repeated: i16) -> Result<[Option<Raw>; 2]> {
        let take = |leaf: &mut Option<Leaf>| leaf.as_mut().map_or(Ok(None), |it| it.take(repeated));
        let [bytes, path] = self.file.each_mut().map(take);
        Ok([bytes?, path?])
    }

    fn fields(&mut self, taken: &mut Taken) -> Result<String> {
        let meanwhile = &mut Taken(taken.0);
        let field = |(tree, leaves): &mut (&Tree, Vec<Leaf>)| {
            let root = tree.root.as_ref().expect("a field is not nested too deeply");
            Ok((tree.name.clone(), Assembly { leaves, taken: meanwhile }.value(root, 0)?))
        };
        let json = self.fields.iter_mut().map(field).collect::<Result<Value>>()?.to_string();
        taken.add(json.len()).map(|()| json)
    }
}

/// One picture as it is kept. From `least_left` bytes on, it is left in the file if it can be.
fn picture<'a>(
    file: &'a [Option<Raw>; 2],
    (spots, least_left): (&Spots, usize),
    taken: &mut Taken,
) -> Result<Picture<'a>> {
    match file {
        [Some(Raw::Bytes(bytes)), _] => {
            match (bytes.len() >= least_left).then(|| spots.find(bytes.data())).flatten() {
                Some(spot) => Ok(Picture::At(spot)),
                None => taken.add(bytes.len()).map(|()| Picture::Bytes(bytes.data())),
            }
        }
        [_, Some(Raw::Bytes(path))] => taken.add(path.len()).and(path.as_utf8().map(Picture::Path)),
        _ => taken.add(VALUE_BYTES).map(|()| Picture::Path("")),
    }
}

/// About how many bytes the rows take. A dictionary lets a small file repeat a long text in each.
struct Taken(u64);

impl Taken {
    fn add(&mut self, bytes: usize) -> Result<()> {
        self.0 += bytes as u64;
        if self.0 <= MAX_GROUP_BYTES {
            Ok(())
        } else {
            Err(ParquetError::External(too_large(self.0).into()))
        }
    }
}

/// Reads one value of one column.
struct Assembly<'a> {
    leaves: &'a mut [Leaf],
    taken: &'a mut Taken,
}

impl Assembly<'_> {
    /// The first leaf tells the value's shape. All must start it at the repetition level `repeated`.
    fn value(&mut self, node: &Node, repeated: i16) -> Result<Value> {
        self.taken.add(VALUE_BYTES)?;
        Ok(match &node.shape {
            _ if node.leaves.is_empty() => Value::Null,
            Shape::Leaf => {
                let leaf = &mut self.leaves[node.leaves.start];
                match leaf.take(repeated)?.ok_or_else(disagree)? {
                    Raw::Flag(flag) => flag.into(),
                    Raw::Whole(whole) => leaf.scalar.of_whole(whole),
                    Raw::Float(float) => float.into(),
                    Raw::Bytes(bytes) => {
                        self.taken.add(bytes.len())?;
                        leaf.scalar.of_bytes(bytes.data()).map_err(damaged)?
                    }
                }
            }
            Shape::Struct(parts) => {
                let part = |(name, part): &(String, Node)| {
                    self.taken.add(name.len())?;
                    Ok((name.clone(), self.value(part, repeated)?))
                };
                parts.iter().map(part).collect::<Result<_>>()?
            }
            Shape::Optional(defined, inner) => match self.is_absent(node, *defined, repeated)? {
                true => Value::Null,
                false => self.value(inner, repeated)?,
            },
            Shape::List(levels, item) => {
                self.items(node, *levels, repeated, |this, at| this.value(item, at))?.into()
            }
            Shape::Map(levels, entry) => {
                object(self.items(node, *levels, repeated, |this, at| {
                    Ok((this.value(&entry[0], at)?, this.value(&entry[1], at)?))
                })?)
            }
        })
    }

    fn items<T>(
        &mut self,
        list: &Node,
        levels: Levels,
        repeated: i16,
        item: impl Fn(&mut Self, i16) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.is_absent(list, levels.defined, repeated)? {
            return Ok(Vec::new());
        }
        let mut items = vec![item(self, repeated)?];
        while self.leaves[list.leaves.start].next().is_some_and(|it| it.repeated == levels.repeated)
        {
            items.push(item(self, levels.repeated)?);
        }
        Ok(items)
    }

    /// Whether the node is not there at this definition level. If so, its leaves move past it.
    fn is_absent(&mut self, node: &Node, defined: i16, repeated: i16) -> Result<bool> {
        let leaves = &mut self.leaves[node.leaves.clone()];
        let lacks = |leaf: &Leaf| leaf.next().is_some_and(|next| next.defined < defined);
        match leaves.iter().filter(|leaf| lacks(leaf)).count() {
            0 => Ok(false),
            all if all == leaves.len() => {
                leaves.iter_mut().try_for_each(|leaf| leaf.take(repeated).map(drop)).map(|()| true)
            }
            _ => Err(disagree()),
        }
    }
}

/// A value as it is stored.
enum Raw {
    Flag(bool),
    Whole(i64),
    Float(f64),
    Bytes(ByteArray),
}

/// One column chunk, and the batch of it that is decoded.
pub(super) struct Leaf {
    reader: ColumnReader,
    scalar: Scalar,
    /// The definition level of what is not null.
    defined: i16,
    batch: Batch,
}

#[derive(Default)]
struct Batch {
    /// The two are empty where all levels are 0.
    defined: Vec<i16>,
    repeated: Vec<i16>,
    values: vec::IntoIter<Raw>,
    len: usize,
    at: usize,
}

impl Leaf {
    pub fn new(about: &ColumnDescriptor, reader: ColumnReader) -> Self {
        Self {
            reader,
            scalar: scalar(about),
            defined: about.max_def_level(),
            batch: Batch::default(),
        }
    }

    fn fill(&mut self, rows: usize) -> Result<()> {
        use ColumnReader as Of;
        self.batch = match &mut self.reader {
            Of::BoolColumnReader(it) => Batch::read(it, rows, Raw::Flag),
            Of::Int32ColumnReader(it) if self.scalar == Scalar::Unsigned => {
                Batch::read(it, rows, |whole| Raw::Whole(whole.cast_unsigned().into()))
            }
            Of::Int32ColumnReader(it) => Batch::read(it, rows, |whole| Raw::Whole(whole.into())),
            Of::Int64ColumnReader(it) => Batch::read(it, rows, Raw::Whole),
            Of::Int96ColumnReader(it) => Batch::read(it, rows, |time| Raw::Whole(time.to_millis())),
            Of::FloatColumnReader(it) => Batch::read(it, rows, |float| Raw::Float(float.into())),
            Of::DoubleColumnReader(it) => Batch::read(it, rows, Raw::Float),
            Of::ByteArrayColumnReader(it) => Batch::read(it, rows, Raw::Bytes),
            Of::FixedLenByteArrayColumnReader(it) => {
                Batch::read(it, rows, |bytes| Raw::Bytes(bytes.into()))
            }
        }?;
        Ok(())
    }

    /// The levels of what comes next in the batch.
    fn next(&self) -> Option<Levels> {
        let Batch { defined, repeated, len, at, .. } = &self.batch;
        let level = |levels: &[i16]| levels.get(*at).copied().unwrap_or(0);
        (at < len).then(|| Levels { defined: level(defined), repeated: level(repeated) })
    }

    /// The next value, or none for a null. It must have this repetition level.
    fn take(&mut self, repeated: i16) -> Result<Option<Raw>> {
        let fits = |next: &Levels| next.repeated == repeated && next.defined <= self.defined;
        let next = self.next().filter(fits).ok_or_else(disagree)?;
        self.batch.at += 1;
        Ok(if next.defined == self.defined { self.batch.values.next() } else { None })
    }
}

impl Batch {
    fn read<T: DataType>(
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        raw: fn(T::T) -> Raw,
    ) -> Result<Self> {
        let (mut defined, mut repeated, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (.., len) =
            reader.read_records(rows, Some(&mut defined), Some(&mut repeated), &mut values)?;
        let values = Vec::from_iter(values.into_iter().map(raw)).into_iter();
        Ok(Self { defined, repeated, values, len, at: 0 })
    }
}

fn disagree() -> ParquetError {
    damaged("the columns of a row group disagree in their counts")
}
