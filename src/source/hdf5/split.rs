//! Cuts a large array into pieces, for callers that cannot hold it whole.

use super::dataset::{Dataset, Selection};
use super::element::Element;
use super::key::Part;
use super::region::Region;
use super::{File, Key};
use crate::{Array, DType, Fault, Kind, Stage};

/// What a key would load to, and the keys of pieces that together make that array.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Split {
    key: Key,
    dtype: DType,
    shape: Vec<usize>,
    /// What is cut, and the shape of a piece; `None` if the key is its own only piece.
    grid: Option<Box<(Region, Vec<usize>)>>,
}

impl File {
    /// Plans to read `key` in pieces of at most `piece_bytes`, or of one compressed chunk if that
    /// is more. No chunk is decoded twice. This reads no data, and refuses what loading would.
    pub fn split(&self, key: Key, piece_bytes: usize) -> Result<Split, Fault> {
        let dataset = Dataset::open(self, &key.name)?;
        let Selection { number, region, shape } = dataset.select(&key.part)?;
        let (item_bytes, piece_bytes) = (number.item_bytes, piece_bytes as u64);
        let is_cut =
            matches!(dataset.element, Element::Number(_)) && region.bytes(item_bytes) > piece_bytes;
        let grid = is_cut.then(|| {
            let is_indivisible = |chunk: &Vec<usize>| {
                !dataset.filters.is_empty() || Region::whole(chunk).bytes(item_bytes) <= piece_bytes
            };
            let unit = dataset.chunk.clone().filter(is_indivisible);
            let unit = unit.unwrap_or_else(|| vec![1; region.shape.len()]);
            let tile = grow(unit, &region, piece_bytes as usize / item_bytes);
            Box::new((region, tile))
        });
        Ok(Split { key, dtype: number.dtype, shape, grid })
    }
}

/// The largest multiple of `tile` that holds at most `max_items` of `region`, last axis first.
fn grow(mut tile: Vec<usize>, region: &Region, max_items: usize) -> Vec<usize> {
    for axis in (0..tile.len()).rev() {
        let others = (0..tile.len()).filter(|&other| other != axis);
        let slice: usize = others.map(|other| tile[other].min(region.shape[other])).product();
        let fit = max_items / slice;
        if fit < region.shape[axis] {
            tile[axis] *= (fit / tile[axis]).max(1);
            break;
        }
        tile[axis] = region.start[axis] + region.shape[axis];
    }
    tile
}

impl Split {
    /// The key that was split.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// The type of the whole array.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The shape of the whole array.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The bytes of the whole array.
    pub fn bytes(&self) -> u64 {
        Region::whole(&self.shape).bytes(self.dtype.size())
    }

    /// Each piece's key and its size in bytes. There is at least one.
    pub fn pieces(&self) -> impl Iterator<Item = (Key, u64)> {
        let whole = self.grid.is_none().then(|| (self.key.clone(), self.bytes()));
        let pieces = self.grid.as_deref().into_iter().flat_map(move |(region, tile)| {
            region.tiles(tile).map(move |cell| {
                let piece = Box::new(cell.overlap(region));
                let bytes = piece.bytes(self.dtype.size());
                (Key { name: self.key.name.clone(), part: Part::Piece(piece) }, bytes)
            })
        });
        whole.into_iter().chain(pieces)
    }

    /// Refuses an `array` that is not what `piece` was to load to, as when a source has grown.
    pub(crate) fn check(&self, piece: &Key, array: &Array) -> Result<(), Fault> {
        let shape = match &piece.part {
            Part::Piece(piece) => &piece.shape,
            _ => &self.shape,
        };
        if (array.dtype(), array.shape()) == (self.dtype, shape) {
            return Ok(());
        }
        Err(Fault::new(Stage::Read, "it changed while it was being read").of(Kind::Changed))
    }

    /// Hands `write` the runs of bytes in `array`, each with its offset in the whole array.
    ///
    /// # Panics
    /// If `piece` is not one of [`pieces`](Self::pieces), or `array` is not what it loads to.
    pub fn place<E>(
        &self,
        piece: &Key,
        array: &Array,
        mut write: impl FnMut(u64, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (Some((region, _)), Part::Piece(piece)) = (self.grid.as_deref(), &piece.part) else {
            assert!(self.grid.is_none() && *piece == self.key, "not a piece of {}", self.key);
            return write(0, array.bytes());
        };
        assert!(region.contains(piece), "not a piece of {}", self.key);
        let ((run, mut runs), size) = (piece.runs([piece, region]), self.dtype.size());
        runs.try_for_each(|[from, to]| {
            write((to * size) as u64, &array.bytes()[from * size..][..run * size])
        })
    }
}
