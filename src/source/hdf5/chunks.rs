//! The fast path: stored chunks are fetched a few at a time, and decoded with no lock held.

use std::ops::Range;

use super::dataset::Dataset;
use super::direct::Index;
use super::element::Number;
use super::ffi;
use super::filters::{self, Decoder, Filter};
use super::region::Region;
use crate::{Fault, Stage};

/// How much to read in one hold of the lock: enough to take it seldom, and still in cache after.
const BATCH_BYTES: usize = 256 << 10;
const BATCH_CHUNKS: usize = 256;
/// Buffers for a larger chunk are freed after use.
const KEPT_BYTES: usize = 32 << 20;

/// One worker's buffers.
#[derive(Default)]
pub(super) struct Chunks {
    stored: Vec<u8>,
    decoder: Decoder,
}

/// A chunk's cell, and if it was read: its place in `Chunks::stored` and its skipped filters.
type Fetched = (Region, Option<(Range<usize>, u32)>);

impl Chunks {
    /// Fills `out` with `region` of a dataset whose chunks have the shape `chunk` and `filters`.
    pub fn read(
        &mut self,
        dataset: &Dataset,
        number: &Number,
        (chunk, filters): (&[usize], &[Filter]),
        region: &Region,
        out: &mut [u8],
    ) -> Result<(), Fault> {
        let chunk_bytes = Region::whole(chunk).bytes(number.item_bytes) as usize;
        let mut passing = None;
        let this = if chunk_bytes > KEPT_BYTES { passing.insert(Self::default()) } else { self };
        let index = dataset.direct.as_ref().and_then(|file| file.index(dataset, chunk, region));
        let mut cells = region.tiles(chunk).peekable();
        while cells.peek().is_some() {
            for (cell, found) in this.fetch(dataset, index.as_ref(), &mut cells, chunk_bytes) {
                let part = cell.overlap(region);
                let Some((place, skipped)) = found else {
                    // libhdf5 supplies the fill value, or says what is wrong.
                    dataset.read_by_library(number, &part, region, out)?;
                    continue;
                };
                let bytes =
                    (this.decoder.decode(&this.stored[place], filters, skipped, chunk_bytes))
                        .map_err(|flaw| {
                            Fault::new(
                                Stage::Decode,
                                format!("the chunk at {:?} {flaw}", cell.start),
                            )
                        })?;
                part.copy((&cell, bytes), (region, out), number.item_bytes);
            }
        }
        Ok(())
    }

    /// Reads the next few of `cells`: by `index`, or else through libhdf5, under its lock.
    fn fetch(
        &mut self,
        dataset: &Dataset,
        index: Option<&Index>,
        cells: impl Iterator<Item = Region>,
        chunk_bytes: usize,
    ) -> Vec<Fetched> {
        let count = (BATCH_BYTES / chunk_bytes).clamp(1, BATCH_CHUNKS);
        let mut batch: Vec<Fetched> = cells.take(count).map(|cell| (cell, None)).collect();
        let (mut end, max_bytes) = (0, filters::worst_case(chunk_bytes));
        let mut read_all = || {
            for (cell, found) in &mut batch {
                let stored = &mut self.stored;
                let read = match index {
                    Some(index) => index.read_chunk(cell, stored, end, max_bytes),
                    None => ffi::read_chunk(&dataset.handle, cell, stored, end, max_bytes),
                };
                if let Some((len, skipped)) = read {
                    *found = Some((end..end + len, skipped));
                    end += len;
                }
            }
        };
        if index.is_some() {
            read_all()
        } else {
            hdf5::sync::sync(read_all)
        }
        batch
    }
}
