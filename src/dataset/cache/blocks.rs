//! Ranges of one version of a file.
//!
//! Each segment of the file has a sparse file in the cache, where every block is followed by its
//! checksum. So one read tells both what is there and that it is right.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Cached, Entry};
use crate::dataset::Host;
use crate::{Fault, StoredFile};

pub(super) const BLOCK_BYTES: u64 = 4 << 10;
const SLOT_BYTES: usize = BLOCK_BYTES as usize + 8;
/// The most that one request fetches, and what is removed at a time.
pub(crate) const SEGMENT_BYTES: u64 = 16 << 20;
/// A reader waits for another's fetch of the same bytes, in steps, for up to 20 s.
const WAIT_MS: u64 = 10;
const MOST_WAITS: u64 = 2000;

/// Some blocks of one segment.
struct Blocks {
    entry: Entry,
    /// Where the segment starts in the remote file.
    offset: u64,
    numbers: Range<u64>,
}

impl Blocks {
    fn checksum(&self, number: u64, block: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(block, self.entry.seed ^ number).to_le_bytes()
    }

    /// From the first of the `slots` that fails its checksum to the last.
    fn missing(&self, slots: &[u8]) -> Option<Range<u64>> {
        let fails = |(number, slot): (u64, &[u8])| {
            let (block, sum) = slot.split_at(BLOCK_BYTES as usize);
            (self.checksum(number, block) != sum).then_some(number)
        };
        let mut failed = self.numbers.clone().zip(slots.chunks(SLOT_BYTES)).filter_map(fails);
        let first = failed.next()?;
        Some(first..failed.last().unwrap_or(first) + 1)
    }
}

impl<H: Host> Cached<'_, H> {
    /// Exactly these bytes. What is not in the cache is fetched, and kept.
    pub async fn read(&self, file: &StoredFile, range: Range<u64>) -> Result<Vec<u8>, Fault> {
        file.check(&range)?;
        let (mut bytes, mut start) = (Vec::new(), range.start);
        while start < range.end {
            let offset = start - start % SEGMENT_BYTES;
            let (from, to) = (start - offset, (range.end - offset).min(SEGMENT_BYTES));
            let numbers = from / BLOCK_BYTES..to.div_ceil(BLOCK_BYTES);
            let entry = self.entry(("segment", file.version(), offset));
            let slots =
                self.filled(file, Blocks { entry, offset, numbers: numbers.clone() }).await?;
            bytes.reserve((to - from) as usize);
            for (number, slot) in numbers.zip(slots.chunks(SLOT_BYTES)) {
                let within = |at: u64| at.saturating_sub(number * BLOCK_BYTES).min(BLOCK_BYTES);
                bytes.extend_from_slice(&slot[within(from) as usize..within(to) as usize]);
            }
            start = offset + to;
        }
        Ok(bytes)
    }

    /// The slots of these blocks. Ranks need the same bytes at the same time, so one claims them.
    async fn filled(&self, file: &StoredFile, blocks: Blocks) -> Result<Vec<u8>, Fault> {
        let slots = self.slots(&blocks).await;
        let Some(missing) = blocks.missing(&slots) else { return Ok(slots) };
        drop(slots);
        let (name, mut claim) = (blocks.entry.path.with_extension(missing.start.to_string()), None);
        for _ in 0..MOST_WAITS {
            claim = self.host.claim(&name, WAIT_MS).await;
            if claim.is_some() {
                break;
            }
        }
        let slots = self.fetched(file, &blocks).await;
        if let Some(claim) = claim {
            self.host.release(claim).await;
        }
        slots
    }

    async fn fetched(&self, file: &StoredFile, blocks: &Blocks) -> Result<Vec<u8>, Fault> {
        let mut slots = self.slots(blocks).await;
        let Some(missing) = blocks.missing(&slots) else { return Ok(slots) };
        let at = |number: u64| (blocks.offset + number * BLOCK_BYTES).min(file.size());
        let bytes = self.host.fetch_range(file, at(missing.start)..at(missing.end)).await?;
        let slot = |number: u64| (number - blocks.numbers.start) as usize * SLOT_BYTES;
        let new = &mut slots[slot(missing.start)..slot(missing.end)];
        let pairs = new.chunks_mut(SLOT_BYTES).zip(bytes.chunks(BLOCK_BYTES as usize));
        for (number, (slot, fetched)) in missing.clone().zip(pairs) {
            let (block, sum) = slot.split_at_mut(BLOCK_BYTES as usize);
            block[..fetched.len()].copy_from_slice(fetched);
            block[fetched.len()..].fill(0);
            sum.copy_from_slice(&blocks.checksum(number, block));
        }
        drop(bytes);
        self.write(&blocks.entry, missing.start * SLOT_BYTES as u64, new.to_vec()).await;
        Ok(slots)
    }

    async fn slots(&self, Blocks { entry, numbers, .. }: &Blocks) -> Vec<u8> {
        let range = numbers.start * SLOT_BYTES as u64..numbers.end * SLOT_BYTES as u64;
        let mut slots = self.host.read_at(&entry.path, range.clone()).await;
        slots.resize((range.end - range.start) as usize, 0);
        slots
    }
}
