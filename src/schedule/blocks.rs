//! A shuffle that keeps to a few blocks at a time, so that each is fetched about once an epoch.

use super::random::{Permutation, Random};

/// How many blocks are mixed together, and so are needed at once, unless an order or a position says.
pub(crate) const MIXED_BLOCKS: u64 = 3;

/// One epoch: the blocks are shuffled, and then the keys within each group of them.
#[derive(Debug)]
pub(super) struct BlockShuffle {
    /// For each block in its shuffled place: its first position, and its first index.
    blocks: Vec<(u64, u64)>,
    len: u64,
    window: usize,
    random: Random,
}

impl BlockShuffle {
    pub(super) fn new(starts: &[u64], len: u64, window: Option<u64>, random: Random) -> Self {
        let window = window.unwrap_or(MIXED_BLOCKS).clamp(1, starts.len().max(1) as u64) as usize;
        let starts = if starts.is_empty() { &[0] } else { starts };
        let mut position = 0;
        let place = |block: u64| {
            let start = starts[block as usize];
            let placed = (position, start);
            position += starts.get(block as usize + 1).unwrap_or(&len) - start;
            placed
        };
        let blocks = Permutation::new(starts.len() as u64, random).all().into_iter().map(place);
        Self { blocks: blocks.collect(), len, window, random: random.branch(u64::MAX) }
    }

    pub(super) fn index(&self, position: u64) -> u64 {
        let block_at = |position| self.blocks.partition_point(|block| block.0 <= position) - 1;
        let group = block_at(position) / self.window;
        let start = self.blocks[group * self.window].0;
        let end = self.blocks.get((group + 1) * self.window).map_or(self.len, |block| block.0);
        let mut offset = [position - start];
        Permutation::new(end - start, self.random.branch(group as u64)).apply(&mut offset);
        let (first_position, first_index) = self.blocks[block_at(start + offset[0])];
        first_index + (start + offset[0] - first_position)
    }
}
