//! Finds where a picture lies in its file, so that it need not be kept, and can be read alone.
//!
//! That works for pages that are not compressed, and for Snappy: its usual writers compress each
//! 64 KiB by itself, so a value needs only the blocks that it lies in.

use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;
use parquet::basic::{CompressionCodec as Codec, Encoding};
use parquet::file::metadata::ColumnChunkMetaData;

use crate::dataset::parquet::packed::Spot;
use crate::lock::lock;

const BLOCK_BYTES: usize = 64 << 10;
/// The writers whose Snappy is known to have such blocks, by the start of their names.
const WRITERS: [&str; 4] = ["parquet-cpp", "parquet-mr", "parquet-rs", "DuckDB"];

/// Whether the footer promises that a column's values will be found.
pub(super) fn are_promised(chunk: &ColumnChunkMetaData, writer: &str) -> bool {
    let is_known = WRITERS.iter().any(|known| writer.starts_with(known));
    let codec = chunk.compression_codec();
    (codec == Codec::UNCOMPRESSED || codec == Codec::SNAPPY && is_known)
        && chunk.encodings().all(|encoding| encoding != Encoding::DELTA_BYTE_ARRAY)
}

struct Page {
    /// Unpacked. The library's values are slices of it, and while it is held no other has its address.
    bytes: Bytes,
    /// Where they are stored in the file.
    offset: u64,
    /// For Snappy, where each block starts from there, and where the last ends.
    blocks: Option<Vec<u32>>,
    is_dictionary: bool,
}

/// The pages of the picture's column that values may still come from.
#[derive(Clone, Default)]
pub(super) struct Spots(Arc<Mutex<Vec<Page>>>);

impl Spots {
    /// Takes a page's `bytes`, and their `snappy` form if that is what is stored at `offset`.
    pub fn add(&self, bytes: Bytes, offset: u64, snappy: Option<&[u8]>, is_dictionary: bool) {
        let blocks = match snappy.map(blocks) {
            Some(None) => return,
            blocks => blocks.flatten(),
        };
        self.pages().push(Page { bytes, offset, blocks, is_dictionary });
    }

    /// All values that were decoded have been taken.
    pub fn move_on(&self) {
        let mut pages = self.pages();
        let last = pages.pop();
        pages.retain(|page| page.is_dictionary);
        pages.extend(last);
    }

    pub fn find(&self, value: &[u8]) -> Option<Spot> {
        self.pages().iter().rev().find_map(|Page { bytes, offset, blocks, .. }| {
            let start = value.as_ptr().addr().checked_sub(bytes.as_ptr().addr())?;
            let end = start.checked_add(value.len()).filter(|&end| end <= bytes.len())?;
            let Some(blocks) = blocks else {
                return Some(Spot {
                    stored: offset + start as u64..offset + end as u64,
                    snappy: None,
                });
            };
            let (first, last) = (start / BLOCK_BYTES, end.div_ceil(BLOCK_BYTES));
            let within = |at: usize| (at - first * BLOCK_BYTES) as u32;
            let stored = |block: usize| Some(offset + u64::from(*blocks.get(block)?));
            let len = within(bytes.len().min(last * BLOCK_BYTES));
            let snappy = Some((len, within(start)..within(end)));
            Some(Spot { stored: stored(first)?..stored(last)?, snappy })
        })
    }

    fn pages(&self) -> MutexGuard<'_, Vec<Page>> {
        lock(&self.0)
    }
}

/// Where each block starts, and where the last ends; or nothing, if one reaches into another.
fn blocks(snappy: &[u8]) -> Option<Vec<u32>> {
    let number = |at: usize, len: usize| {
        let bytes = snappy.get(at..at + len)?;
        Some(bytes.iter().rev().fold(0_u64, |number, &byte| number << 8 | u64::from(byte)))
    };
    let mut at = snappy.iter().position(|&byte| byte < 0x80)? + 1;
    let (mut starts, mut filled) = (Vec::new(), 0);
    while let Some(&tag) = snappy.get(at) {
        if filled == 0 {
            starts.push(at as u32);
        }
        let high = u64::from(tag >> 2);
        // What follows the tag, what that unpacks to, and how far back it is copied from.
        let (stored, len, back) = match tag & 3 {
            0 if high < 60 => (high + 1, high + 1, 0),
            0 => number(at + 1, high as usize - 59).map(|len| (high - 59 + len + 1, len + 1, 0))?,
            1 => (1, (high & 7) + 4, (high >> 3) << 8 | number(at + 1, 1)?),
            2 => (2, high + 1, number(at + 1, 2)?),
            _ => (4, high + 1, number(at + 1, 4)?),
        };
        if back > filled || filled + len > BLOCK_BYTES as u64 {
            return None;
        }
        (at, filled) = (at + 1 + stored as usize, (filled + len) % BLOCK_BYTES as u64);
    }
    starts.push(at as u32);
    (at == snappy.len()).then_some(starts)
}

#[cfg(test)]
mod tests {
    use super::{BLOCK_BYTES, Bytes, Spots, blocks};

    #[test]
    fn any_value_of_a_snappy_page_unpacks_from_its_own_blocks() {
        let mut random = fastrand::Rng::with_seed(1);
        let byte =
            |at: usize| if (at / 3000).is_multiple_of(2) { random.u8(..) } else { (at % 7) as u8 };
        let page = Bytes::from_iter((0..4 * BLOCK_BYTES + 5).map(byte));
        let (packed, spots) = (snap::raw::Encoder::new().compress_vec(&page), Spots::default());
        let packed = packed.unwrap();
        spots.add(page.clone(), 0, Some(&packed), false);
        for range in [0..1, 9..BLOCK_BYTES, BLOCK_BYTES - 1..3 * BLOCK_BYTES + 1, 99..page.len()] {
            let spot = spots.find(&page[range.clone()]).unwrap();
            let (len, value) = spot.snappy.unwrap();
            assert!(len as usize <= range.len() + 2 * BLOCK_BYTES);
            let stored = &packed[spot.stored.start as usize..spot.stored.end as usize];
            let alone = [&postcard::to_stdvec(&len).unwrap(), stored].concat();
            let unpacked = snap::raw::Decoder::new().decompress_vec(&alone).unwrap();
            assert_eq!(unpacked[value.start as usize..value.end as usize], page[range]);
        }
        assert!(spots.find(&Bytes::copy_from_slice(&page)).is_none());
    }

    #[test]
    fn blocks_that_lean_on_each_other_are_refused_and_no_bytes_panic() {
        let literal =
            |len: usize| [vec![62 << 2], (len - 1).to_le_bytes()[..3].into(), vec![7; len]];
        let stream = |len, tail: &[u8]| [vec![0], literal(len).concat(), tail.into()].concat();
        assert_eq!(blocks(&stream(BLOCK_BYTES, &[0, 1])), Some(vec![1, 65541, 65543]));
        assert_eq!(blocks(&stream(BLOCK_BYTES, &[2, 1, 0])), None);
        assert_eq!(blocks(&stream(BLOCK_BYTES + 1, &[])), None);
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let bytes = Vec::from_iter((0..random.usize(..12)).map(|_| random.u8(..)));
            assert!(
                blocks(&bytes).is_none_or(|starts| starts.last() == Some(&(bytes.len() as u32)))
            );
        }
    }
}
