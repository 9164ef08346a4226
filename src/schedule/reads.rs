//! How many reads may be under way, and how many bytes may lie between reading and decoding.

use crate::Error;
use crate::error::require;

const DEFAULT_READS: usize = 32;
const MAX_READS: usize = 4096;
const DEFAULT_MAX_BYTES: u64 = 256 << 20;

/// A pool's reads. A driver starts one whenever there is room.
#[derive(Clone, Debug)]
pub(crate) struct Reads {
    max_reads: usize,
    max_bytes: u64,
    running: usize,
    /// Read, and not yet decoded.
    held_bytes: u64,
    /// A running mean of the sizes read. It stands for each read whose size is not yet known.
    usual_bytes: Option<u64>,
}

impl Reads {
    /// Checks the caller's limits, and fills in the defaults.
    pub(crate) fn new(max_reads: Option<usize>, max_bytes: Option<u64>) -> Result<Self, Error> {
        let (max_reads, max_bytes) =
            (max_reads.unwrap_or(DEFAULT_READS), max_bytes.unwrap_or(DEFAULT_MAX_BYTES));
        require(
            (1..=MAX_READS).contains(&max_reads),
            format_args!("reads must be from 1 to {MAX_READS}, not {max_reads}"),
        )?;
        require(max_bytes > 0, "max_read_bytes must be at least 1")?;
        Ok(Self { max_reads, max_bytes, running: 0, held_bytes: 0, usual_bytes: None })
    }

    pub(crate) fn max_reads(&self) -> usize {
        self.max_reads
    }

    /// Whether another read may start. One always may when nothing is running or held.
    pub(crate) fn has_room(&self) -> bool {
        let coming = self.usual_bytes.unwrap_or(0).saturating_mul(self.running as u64);
        self.running < self.max_reads && self.held_bytes.saturating_add(coming) < self.max_bytes
    }

    /// A key's read starts. It keeps its place while it waits to be tried again, so that a server
    /// in trouble is not asked for more keys instead.
    pub(crate) fn start(&mut self) {
        self.running += 1;
    }

    /// A key's read has failed for good, or is no longer wanted.
    pub(crate) fn give_up(&mut self) {
        self.running -= 1;
    }

    /// A key's read gave so many bytes, which count until they are released.
    pub(crate) fn finish(&mut self, bytes: u64) {
        self.running -= 1;
        self.held_bytes += bytes;
        self.usual_bytes = Some(self.usual_bytes.map_or(bytes, |usual| (usual * 7 + bytes) / 8));
    }

    /// Bytes that were read have been decoded or discarded.
    pub(crate) fn release(&mut self, bytes: u64) {
        self.held_bytes -= bytes;
    }
}

#[cfg(test)]
mod tests {
    use super::Reads;

    fn fill(reads: &mut Reads) -> usize {
        std::iter::from_fn(|| reads.has_room().then(|| reads.start())).count()
    }

    #[test]
    fn reads_of_unknown_size_count_as_the_earlier_ones_did() {
        let mut reads = Reads::new(Some(8), Some(100)).unwrap();
        assert_eq!(fill(&mut reads), 8);
        (0..8).for_each(|_| reads.finish(30));
        assert_eq!(fill(&mut reads), 0);
        reads.release(7 * 30);
        assert_eq!(fill(&mut reads), 3);
    }

    #[test]
    fn files_over_the_budget_are_read_one_at_a_time() {
        let mut reads = Reads::new(None, Some(100)).unwrap();
        reads.start();
        reads.finish(1000);
        reads.release(1000);
        assert_eq!(fill(&mut reads), 1);
    }
}
