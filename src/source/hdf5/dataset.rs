//! One open dataset: what it holds, which part a key means, and the choice of how to read that.

use std::sync::Arc;

use hdf5::dataset::{ChunkOpts, Layout};
use hdf5::{Dataspace, Extents, LocationType};

use super::chunks::Chunks;
use super::direct::Direct;
use super::element::{Element, Number};
use super::explain::{self, unreadable};
use super::external::External;
use super::filters::Filter;
use super::key::Part;
use super::region::Region;
use super::sources::Sources;
use super::{File, ffi};
use crate::{Array, DType, Fault, Kind, Stage};

/// How a dataset is declared and stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The type that it loads as; `None` if it is not supported.
    pub dtype: Option<DType>,
    /// The elements in words: `float32`, `lists of uint8`, `strings`.
    pub element: String,
    /// The length of each axis; `None` for a dataset that is declared to hold nothing.
    pub shape: Option<Vec<usize>>,
    /// The shape of its chunks, if it has any.
    pub chunk: Option<Vec<usize>>,
    /// The names of its filters, in the order in which they were applied.
    pub filters: Vec<String>,
}

pub(super) struct Dataset {
    pub handle: hdf5::Dataset,
    pub direct: Option<Arc<Direct>>,
    pub element: Element,
    pub shape: Option<Vec<usize>>,
    pub chunk: Option<Vec<usize>>,
    pub filters: Vec<ffi::Declared>,
    /// The filters, if the fast path can undo them all.
    pipeline: Option<Vec<Filter>>,
    storage: Storage,
    /// How many virtual datasets led here.
    pub depth: usize,
    max_bytes: u64,
}

/// Where a dataset's elements are.
enum Storage {
    Own,
    External(External),
    Virtual(Sources),
}

/// Takes a dataset, some of its elements and their places in memory. With no elements, the places
/// take its fill value.
pub(super) type Visit<'a> =
    dyn FnMut(&hdf5::Dataset, Option<&Dataspace>, &Dataspace) -> hdf5::Result<()> + 'a;

/// The elements that a key means, and the array that they make.
pub(super) struct Selection<'a> {
    pub number: &'a Number,
    pub region: Region,
    pub shape: Vec<usize>,
}

impl Dataset {
    pub fn open(file: &File, name: &str) -> Result<Self, Fault> {
        let dataset = Self::open_in(&file.handle, name, file.max_array_bytes)?;
        Ok(Self { direct: file.direct.clone(), ..dataset })
    }

    /// Opens one of this virtual dataset's sources.
    pub fn open_source(&self, file: &hdf5::File, name: &str) -> Result<Self, Fault> {
        let source = Self::open_in(file, name, self.max_bytes)?;
        source.check_chunk()?;
        Ok(Self { depth: self.depth + 1, ..source })
    }

    fn open_in(root: &hdf5::File, name: &str, max_bytes: u64) -> Result<Self, Fault> {
        // One hold of the lock, instead of one for each of dozens of calls.
        hdf5::sync::sync(|| {
            let handle = ffi::open_dataset(root, name).map_err(|error| {
                let message = match ffi::open_object(root, name).and_then(|it| it.loc_type()) {
                    Ok(LocationType::Group) => "a group, not a dataset",
                    Ok(LocationType::NamedDatatype) => "a named type, not a dataset",
                    _ if name.is_empty() => "the key is empty",
                    _ if name.contains('\0') => "a key cannot hold a zero byte",
                    _ => return explain::unreached(root, name, error),
                };
                Fault::new(Stage::Read, message).of(Kind::NotFound)
            })?;
            Self::inspect(handle, max_bytes).map_err(unreadable)
        })
    }

    fn inspect(handle: hdf5::Dataset, max_bytes: u64) -> hdf5::Result<Self> {
        let element = Element::of(handle.dtype()?)?;
        let shape = match handle.space()?.extents()? {
            Extents::Null => None,
            extents => Some(extents.dims()),
        };
        let properties = handle.create_plist()?;
        let (mut chunk, mut filters, mut pipeline) = (None, Vec::new(), None);
        let layout = properties.get_layout()?;
        let storage = match layout {
            Layout::Virtual => Storage::Virtual(Sources::default()),
            _ => External::of(&handle, &properties)?.map_or(Storage::Own, Storage::External),
        };
        if layout == Layout::Chunked {
            chunk = properties.get_chunk()?;
            let rank = shape.as_ref().map(Vec::len);
            if chunk.as_ref().is_none_or(|chunk| Some(chunk.len()) != rank || chunk.contains(&0)) {
                return Err("its chunks do not fit its shape".into());
            }
            filters = ffi::filters(&properties)?;
            let options = properties.get_chunk_opts()?.unwrap_or_default();
            if !filters.is_empty() && !options.contains(ChunkOpts::DONT_FILTER_PARTIAL_CHUNKS) {
                pipeline = filters.iter().map(Filter::of).collect();
            }
        }
        let (direct, depth) = (None, 0);
        Ok(Self {
            handle,
            direct,
            element,
            shape,
            chunk,
            filters,
            pipeline,
            storage,
            depth,
            max_bytes,
        })
    }

    pub fn info(self) -> Info {
        let dtype = match &self.element {
            Element::Number(number) | Element::Sequence(number) => Some(number.dtype),
            Element::Bytes(..) | Element::Unsupported(_) => None,
        };
        let filters = self.filters.iter().map(filter_name).collect();
        Info {
            dtype,
            element: self.element.describe(),
            shape: self.shape,
            chunk: self.chunk,
            filters,
        }
    }

    /// `part` as an array of numbers, if it is one and is within the limit.
    pub fn select(&self, part: &Part) -> Result<Selection<'_>, Fault> {
        if let Element::Bytes(_, name) = self.element {
            return Err(unsupported(name));
        }
        let selection = self.select_any(part)?;
        self.check_size(&selection)?;
        Ok(selection)
    }

    /// `part`, of whatever size, with fixed-length strings and opaque blocks taken as bytes.
    pub fn select_any(&self, part: &Part) -> Result<Selection<'_>, Fault> {
        let (region, mut shape) = self.locate(part)?;
        let number = match &self.element {
            Element::Number(number) => number,
            Element::Bytes(number, _) => {
                shape.push(number.item_bytes);
                number
            }
            Element::Sequence(number) if shape.is_empty() => {
                self.check_chunk()?;
                shape.push(self.sequence_len(&region)?);
                number
            }
            Element::Sequence(_) => {
                let message = "it holds lists of different lengths; ask for one row at a time";
                return Err(Fault::new(Stage::Decode, message).of(Kind::Unsupported));
            }
            Element::Unsupported(name) => return Err(unsupported(name)),
        };
        Ok(Selection { number, region, shape })
    }

    /// The elements of `part`, and the shape of the item that they make.
    pub fn locate(&self, part: &Part) -> Result<(Region, Vec<usize>), Fault> {
        let refuse = |message: &str| Err(Fault::new(Stage::Read, message).of(Kind::NotFound));
        let Some(shape) = &self.shape else {
            return refuse("it is declared to hold nothing (a null dataspace)");
        };
        let mut region = Region::whole(shape);
        match (part, &shape[..]) {
            (Part::Whole, _) => self.check_shape().map(|()| (region, shape.clone())),
            (Part::Row(_), []) => refuse("it is a single value, and has no rows"),
            (&Part::Row(row), [rows, rest @ ..]) if row < *rows as u64 => {
                (region.start[0], region.shape[0]) = (row as usize, 1);
                Ok((region, rest.to_vec()))
            }
            (Part::Row(row), [rows, ..]) => {
                self.check_shape()?;
                refuse(&format!("no row {row}: it has {rows}, counted from 0"))
            }
            (Part::Piece(piece), _) if region.contains(piece) => {
                Ok((Region::clone(piece), piece.shape.clone()))
            }
            (Part::Piece(_), _) => refuse("the piece lies outside it"),
        }
    }

    /// Refuses a dataset whose shape is not its true one.
    pub fn check_shape(&self) -> Result<(), Fault> {
        match &self.storage {
            Storage::Virtual(sources) => sources.check_shape(self),
            _ => Ok(()),
        }
    }

    /// Refuses a selection that would take, or whose chunks would take, more than the limit.
    pub fn check_size(&self, selection: &Selection) -> Result<(), Fault> {
        self.check("it", &selection.shape, selection.number.dtype.size())?;
        self.check_chunk()
    }

    /// A filtered chunk is decoded whole, however little of it is wanted.
    pub fn check_chunk(&self) -> Result<(), Fault> {
        /// A length, an address and an index.
        const STORED_SEQUENCE_BYTES: usize = 16;
        let item_bytes = match &self.element {
            Element::Number(number) | Element::Bytes(number, _) => number.item_bytes,
            _ => STORED_SEQUENCE_BYTES,
        };
        match &self.chunk {
            Some(chunk) if !self.filters.is_empty() => self.check("each chunk", chunk, item_bytes),
            _ => Ok(()),
        }
    }

    fn check(&self, what: &str, shape: &[usize], item_bytes: usize) -> Result<(), Fault> {
        let max = self.max_bytes.min(isize::MAX as u64);
        let bytes = Region::whole(shape).bytes(item_bytes);
        // An empty array takes no bytes, but its other axes must still multiply without overflow.
        let axes: Vec<usize> = shape.iter().map(|&len| len.max(1)).collect();
        if bytes <= max && Region::whole(&axes).bytes(item_bytes) <= isize::MAX as u64 {
            return Ok(());
        }
        Err(Fault::new(
            Stage::Limits,
            format!(
                "{what} has the shape {shape:?} and takes {bytes} bytes, over max_array_bytes \
                 ({max}); raise it if you trust the file"
            ),
        ))
    }

    /// Reads a selection whose size has been checked.
    pub fn read(&self, selection: &Selection, chunks: &mut Chunks) -> Result<Array, Fault> {
        let Selection { number, region, shape } = selection;
        let mut array = Array::zeros(number.dtype, shape.clone());
        let out = array.bytes_mut();
        match (&self.element, &self.chunk, &self.pipeline) {
            _ if out.is_empty() => {}
            (Element::Sequence(_), ..) => {
                self.visit_one(region, |holder, at| {
                    ffi::read_sequence(holder, &number.memory, at, out)
                })?;
            }
            (_, Some(chunk), Some(filters)) if number.verbatim => {
                chunks.read(self, number, (chunk, filters), region, out)?;
            }
            _ => self.read_by_library(number, region, region, out)?,
        }
        number.finish(out);
        Ok(array)
    }

    /// Has libhdf5 read `part` to its place in `out`, which holds `region`.
    pub fn read_by_library(
        &self,
        number: &Number,
        part: &Region,
        region: &Region,
        out: &mut [u8],
    ) -> Result<(), Fault> {
        self.visit_part(part, region, &mut |holder, from, to| match from {
            Some(from) => ffi::read(holder, &number.memory, [from, to], out),
            None => ffi::fill(holder, &number.memory, to, out),
        })
    }

    /// The length that the variable-length element `at` declares.
    pub fn sequence_len(&self, at: &Region) -> Result<usize, Fault> {
        let mut len = 0;
        self.visit_one(at, |holder, at| ffi::sequence_len(holder, at).map(|it| len = it))?;
        Ok(len)
    }

    /// Calls `read` with the dataset that holds the one element `at`, if any does.
    pub fn visit_one(
        &self,
        at: &Region,
        mut read: impl FnMut(&hdf5::Dataset, &Dataspace) -> hdf5::Result<()>,
    ) -> Result<(), Fault> {
        self.visit_part(at, at, &mut |holder, from, _| from.map_or(Ok(()), |at| read(holder, at)))
    }

    /// Visits `part`, whose places are in memory that holds `region`.
    fn visit_part(
        &self,
        part: &Region,
        region: &Region,
        each: &mut Visit<'_>,
    ) -> Result<(), Fault> {
        let start = part.start.iter().zip(&region.start).map(|(part, all)| part - all).collect();
        let places = Region { start, shape: part.shape.clone() };
        hdf5::sync::sync(|| {
            let select = |space: hdf5::Result<_>, part| ffi::select(space?, part);
            let from = select(self.handle.space(), part).map_err(unreadable)?;
            let to = select(Dataspace::try_new(&region.shape), &places).map_err(unreadable)?;
            self.visit([&from, &to], each)
        })
    }

    /// Calls `each` for every dataset that holds some of the elements `from`, once it is sure that
    /// they are there.
    pub fn visit(&self, [from, to]: [&Dataspace; 2], each: &mut Visit<'_>) -> Result<(), Fault> {
        match &self.storage {
            Storage::Own => {}
            Storage::External(files) => {
                files.check(&from.shape(), &ffi::bounds(from).map_err(unreadable)?)?;
            }
            Storage::Virtual(sources) => {
                each(&self.handle, None, to).map_err(unreadable)?;
                return sources.visit(self, [from, to], each);
            }
        }
        each(&self.handle, Some(from), to).map_err(|error| self.failure(error))
    }

    fn failure(&self, error: hdf5::Error) -> Fault {
        match self.filters.iter().find(|filter| !ffi::has_filter(filter.id)) {
            Some(missing) => Fault::new(
                Stage::Decode,
                format!(
                    "it needs the filter {}, which this libhdf5 lacks; rewrite the file with \
                     gzip or LZF, or use a libhdf5 that has the filter (see HDF5_PLUGIN_PATH)",
                    filter_name(missing)
                ),
            )
            .of(Kind::Unsupported),
            None => unreadable(error),
        }
    }
}

fn unsupported(elements: &str) -> Fault {
    let message = format!("unsupported type: it holds {elements}");
    Fault::new(Stage::Decode, message).of(Kind::Unsupported)
}

/// h5py's name for a usual filter; for any other, its number and what the file calls it.
fn filter_name(filter: &ffi::Declared) -> String {
    match (filter.id, filter.name.split([';', ',']).next()) {
        (1, _) => "gzip".into(),
        (2, _) => "shuffle".into(),
        (3, _) => "fletcher32".into(),
        (4, _) => "szip".into(),
        (5, _) => "nbit".into(),
        (6, _) => "scaleoffset".into(),
        (32000, _) => "lzf".into(),
        (id, None | Some("" | "Unknown library filter")) => id.to_string(),
        (id, Some(name)) => format!("{id} ({name})"),
    }
}
