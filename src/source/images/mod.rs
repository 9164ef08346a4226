//! The sources of single pictures: files, bytes in memory, and whatever the caller can read.

mod memory;
mod reading;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;

pub use memory::{InMemory, MemoryImages};
pub use reading::ReadImages;
pub use worker::*;

use super::budget::Budget;
use super::path_key;
use crate::{CustomDecoder, Draw, Fault, Limits, Load, Patches, Preprocessor, Recipe, WorkerInfo};

/// Loads image files by path. [`in_memory`](Self::in_memory) and [`reading`](Self::reading) take
/// their bytes from elsewhere. Clones share one decoding budget.
///
/// ```
/// use patchfeed::{Images, Pool, Recipe};
///
/// let pool = Pool::builder().build(Images::new(Recipe::jtp3()))?;
/// let results = pool.load(vec!["samples/planet.jpg".into(), "missing.jpg".into()]);
/// assert_eq!(results[0].as_ref().unwrap().tokens(), 1024);
/// assert_eq!(results[1].as_ref().unwrap_err().key, "missing.jpg");
/// # Ok::<(), patchfeed::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Images {
    pub(crate) recipe: Recipe,
    pub(super) limits: Limits,
    fast: bool,
    pub(super) decoders: Vec<Arc<dyn CustomDecoder>>,
    budget: Arc<Budget>,
    budget_file: Option<PathBuf>,
}

impl Images {
    /// Pictures made by `recipe`, exactly, within the default limits.
    pub fn new(recipe: Recipe) -> Self {
        let limits = Limits::default();
        let budget = Budget::new(limits.max_decoding_bytes);
        Self { recipe, limits, fast: false, decoders: Vec::new(), budget, budget_file: None }
    }

    /// Replaces the limits. Workers refuse to start with limits that are not valid.
    pub fn limits(self, limits: Limits) -> Self {
        Self { budget: Budget::new(limits.max_decoding_bytes), limits, ..self }
    }

    /// Trades exact pixels for speed, as [`Preprocessor::fast`] does.
    pub fn fast(self, fast: bool) -> Self {
        Self { fast, ..self }
    }

    /// Adds a decoder of the caller's, as [`Preprocessor::decoder`] does.
    pub fn decoder(mut self, decoder: Arc<dyn CustomDecoder>) -> Self {
        self.decoders.push(decoder);
        self
    }

    /// Makes worker processes keep to one `max_decoding_bytes` together, by locking this file.
    ///
    /// The file must exist; it is never written. A picture that needs more than one worker's share
    /// of the budget then runs alone. Threads need no file.
    pub fn budget_file(self, path: impl Into<PathBuf>) -> Self {
        Self { budget_file: Some(path.into()), ..self }
    }

    fn preprocessor(&self) -> Preprocessor {
        let plain =
            Preprocessor::new(self.recipe.clone()).limits(self.limits.clone()).fast(self.fast);
        self.decoders.iter().cloned().fold(plain, Preprocessor::decoder)
    }
}

impl Load for Images {
    type Key = PathBuf;
    type Item = Patches;
    type State = ImageWorker;

    fn start(&self, worker: WorkerInfo) -> Result<ImageWorker, Fault> {
        ImageWorker::new(self, worker)
    }

    fn load(&self, worker: &mut ImageWorker, path: &PathBuf, draw: Draw) -> Result<Patches, Fault> {
        worker.process_file(path, draw)
    }

    fn name(&self, path: &PathBuf) -> String {
        path_key(path)
    }

    fn joins(item: &Patches, first: &Patches) -> Result<(), Fault> {
        item.joins(first)
    }
}
