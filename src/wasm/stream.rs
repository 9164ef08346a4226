//! The rules for streams: the shuffle buffer, and the merge of several workers' outputs.

use wasm_bindgen::prelude::*;

use crate::schedule;

/// See [`schedule::ShuffleBuffer`]. It holds numbers that stand for JavaScript's items.
#[wasm_bindgen]
pub struct ShuffleBuffer(schedule::ShuffleBuffer<f64>);

#[wasm_bindgen]
impl ShuffleBuffer {
    /// A buffer for one worker's epoch.
    #[wasm_bindgen(constructor)]
    pub fn new(capacity: usize, seed: f64, epoch: f64, worker: usize) -> ShuffleBuffer {
        Self(schedule::ShuffleBuffer::new(capacity, seed as u64, epoch as u64, worker))
    }

    /// Adds an item, and gives one back if that fills the buffer.
    pub fn push(&mut self, item: f64) -> Option<f64> {
        self.0.push(item)
    }

    /// Takes a random item.
    pub fn pop(&mut self) -> Option<f64> {
        self.0.pop()
    }
}

/// See [`schedule::Merge`].
#[wasm_bindgen]
pub struct Merge(schedule::Merge);

#[wasm_bindgen]
impl Merge {
    /// The merge of one epoch.
    #[wasm_bindgen(constructor)]
    pub fn new(workers: usize) -> Merge {
        Self(schedule::Merge::new(workers))
    }

    /// How many items each worker may queue when batches are made after the merge.
    #[wasm_bindgen(js_name = queueItems)]
    pub fn queue_items(batches: f64, batch_size: f64, workers: f64) -> f64 {
        schedule::Merge::queue_items(batches as u64, batch_size as u64, workers as u64) as f64
    }

    /// The worker to take from, or nothing at the epoch's end.
    pub fn turn(&self) -> Option<usize> {
        self.0.turn()
    }

    /// That worker gave an item or a batch.
    pub fn took(&mut self) {
        self.0.took();
    }

    /// That worker's stream ended.
    pub fn ended(&mut self) {
        self.0.ended();
    }
}
