//! The trait that makes a source: key to item, in any order.

#[cfg(feature = "threads")]
pub(crate) mod clock;

use crate::{Draw, Fault};

/// Which worker this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct WorkerInfo {
    /// This worker's number, from 0.
    pub worker: usize,
    /// How many workers there are; 1 when loading on the caller's thread.
    pub workers: usize,
}

impl WorkerInfo {
    /// Worker number `worker` of `workers`.
    pub fn new(worker: usize, workers: usize) -> Self {
        Self { worker, workers }
    }
}

/// A source: it loads any key, in any order, on any worker.
pub trait Load: Send + Sync + 'static {
    /// Names one item.
    type Key: Clone + Send + Sync + 'static;
    /// What a key loads to.
    type Item: Send + 'static;
    /// What one worker keeps between items: scratch buffers, file handles.
    type State: 'static;

    /// Makes one worker's state, on that worker. It runs again after a panic, a time-out, or a
    /// fault at [`Stage::Worker`](crate::Stage), by which a source says that its state is broken.
    fn start(&self, worker: WorkerInfo) -> Result<Self::State, Fault>;

    /// Loads one item.
    fn load(
        &self,
        state: &mut Self::State,
        key: &Self::Key,
        draw: Draw,
    ) -> Result<Self::Item, Fault>;

    /// The key as error messages spell it.
    fn name(&self, key: &Self::Key) -> String;
}
