//! The seeded buffer that shuffles a stream.

use super::random::{Purpose, Random};

/// Holds up to `capacity` of one worker's items, and lets a random one go whenever it is full.
#[derive(Debug)]
pub(crate) struct ShuffleBuffer<T> {
    items: Vec<T>,
    capacity: usize,
    random: Random,
    draws: u64,
}

impl<T> ShuffleBuffer<T> {
    /// A buffer for one worker's epoch. A capacity of 1 shuffles nothing.
    pub(crate) fn new(capacity: usize, seed: u64, epoch: u64, worker: usize) -> Self {
        let random = Random::new(Purpose::Buffer, seed, epoch).branch(worker as u64);
        Self { items: Vec::new(), capacity, random, draws: 0 }
    }

    /// Adds an item, and gives one back if that fills the buffer.
    pub(crate) fn push(&mut self, item: T) -> Option<T> {
        self.items.push(item);
        if self.items.len() < self.capacity { None } else { self.pop() }
    }

    /// Takes a random item, to empty the buffer once the stream has ended.
    pub(crate) fn pop(&mut self) -> Option<T> {
        if self.items.is_empty() {
            return None;
        }
        let chosen = self.random.below(self.draws, self.items.len() as u64);
        self.draws += 1;
        Some(self.items.swap_remove(chosen as usize))
    }
}
