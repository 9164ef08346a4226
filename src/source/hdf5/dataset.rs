//! One open dataset: what it holds, which part a key means, and the choice of how to read that.

use std::sync::Arc;

use hdf5::dataset::{ChunkOpts, Layout};
use hdf5::{Extents, LocationType};

use super::chunks::Chunks;
use super::direct::Direct;
use super::element::{Element, Number};
use super::explain::{self, unreadable};
use super::filters::Filter;
use super::key::Part;
use super::region::Region;
use super::{File, ffi};
use crate::{Array, DType, Fault, Stage};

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
    max_bytes: u64,
}

/// The elements that a key means, and the array that they make.
pub(super) struct Selection<'a> {
    pub number: &'a Number,
    pub region: Region,
    pub shape: Vec<usize>,
}

impl Dataset {
    pub fn open(file: &File, name: &str) -> Result<Self, Fault> {
        // One hold of the lock, instead of one for each of dozens of calls.
        hdf5::sync::sync(|| {
            let root = &file.handle;
            let handle = root.dataset(name).map_err(|error| {
                let message = match ffi::open_object(root, name).and_then(|it| it.loc_type()) {
                    Ok(LocationType::Group) => "a group, not a dataset",
                    Ok(LocationType::NamedDatatype) => "a named type, not a dataset",
                    _ if name.is_empty() => "the key is empty",
                    _ if name.contains('\0') => "a key cannot hold a zero byte",
                    _ => return explain::unreached(root, name, error),
                };
                Fault::new(Stage::Read, message)
            })?;
            Self::inspect(handle, file).map_err(unreadable)
        })
    }

    fn inspect(handle: hdf5::Dataset, file: &File) -> hdf5::Result<Self> {
        let element = Element::of(handle.dtype()?)?;
        let shape = match handle.space()?.extents()? {
            Extents::Null => None,
            extents => Some(extents.dims()),
        };
        let properties = handle.create_plist()?;
        let (mut chunk, mut filters, mut pipeline) = (None, Vec::new(), None);
        if properties.get_layout()? == Layout::Chunked {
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
        let (direct, max_bytes) = (file.direct.clone(), file.max_array_bytes);
        Ok(Self { handle, direct, element, shape, chunk, filters, pipeline, max_bytes })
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
                shape.push(ffi::sequence_len(&self.handle, &region).map_err(|e| self.failure(e))?);
                number
            }
            Element::Sequence(_) => {
                let message = "it holds lists of different lengths; ask for one row at a time";
                return Err(Fault::new(Stage::Decode, message));
            }
            Element::Unsupported(name) => return Err(unsupported(name)),
        };
        Ok(Selection { number, region, shape })
    }

    /// The elements of `part`, and the shape of the item that they make.
    fn locate(&self, part: &Part) -> Result<(Region, Vec<usize>), Fault> {
        let refuse = |message: &str| Err(Fault::new(Stage::Read, message));
        let Some(shape) = &self.shape else {
            return refuse("it is declared to hold nothing (a null dataspace)");
        };
        let mut region = Region::whole(shape);
        match (part, &shape[..]) {
            (Part::Whole, _) => Ok((region, shape.clone())),
            (Part::Row(_), []) => refuse("it is a single value, and has no rows"),
            (&Part::Row(row), [rows, rest @ ..]) if row < *rows as u64 => {
                (region.start[0], region.shape[0]) = (row as usize, 1);
                Ok((region, rest.to_vec()))
            }
            (Part::Row(row), [rows, ..]) => {
                refuse(&format!("no row {row}: it has {rows}, counted from 0"))
            }
            (Part::Piece(piece), _) if region.contains(piece) => {
                Ok((Region::clone(piece), piece.shape.clone()))
            }
            (Part::Piece(_), _) => refuse("the piece lies outside it"),
        }
    }

    /// Refuses a selection that would take, or whose chunks would take, more than the limit.
    pub fn check_size(&self, selection: &Selection) -> Result<(), Fault> {
        self.check("it", &selection.shape, selection.number.dtype.size())?;
        self.check_chunk()
    }

    /// A filtered chunk is decoded whole, however little of it is wanted.
    fn check_chunk(&self) -> Result<(), Fault> {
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
                ffi::read_sequence(&self.handle, &number.memory, region, out)
                    .map_err(|error| self.failure(error))?;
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
        ffi::read(&self.handle, &number.memory, part, region, out).map_err(|e| self.failure(e))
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
            ),
            None => unreadable(error),
        }
    }
}

fn unsupported(elements: &str) -> Fault {
    let message = format!("unsupported type: it holds {elements}");
    Fault::new(Stage::Decode, message)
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
