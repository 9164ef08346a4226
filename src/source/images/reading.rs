//! Pictures that the caller knows how to read.

use std::fmt;

use super::{ImageWorker, Images};
use crate::load::retrying;
use crate::{Draw, Fault, Load, Patches, WorkerInfo};

type Read<K> = Box<dyn Fn(&K) -> Result<Vec<u8>, Fault> + Send + Sync>;

/// The source that [`Images::reading`] makes.
pub struct ReadImages<K> {
    images: Images,
    read: Read<K>,
}

impl Images {
    /// The same preprocessing, for keys whose image files `read` fetches.
    ///
    /// A pool runs many reads at once, whatever its number of workers, and tries again those that
    /// fail as [`Load::read`] says.
    ///
    /// ```
    /// use patchfeed::{Images, Pool, Recipe};
    ///
    /// let read = |name: &&str| Ok(std::fs::read(format!("samples/{name}.jpg"))?);
    /// let pool = Pool::builder().reads(64).build(Images::new(Recipe::jtp3()).reading(read))?;
    /// assert!(pool.load(["planet", "dunes"]).iter().all(Result::is_ok));
    /// # Ok::<(), patchfeed::Error>(())
    /// ```
    pub fn reading<K>(
        self,
        read: impl Fn(&K) -> Result<Vec<u8>, Fault> + Send + Sync + 'static,
    ) -> ReadImages<K> {
        ReadImages { images: self, read: Box::new(read) }
    }
}

impl<K> fmt::Debug for ReadImages<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadImages").field("images", &self.images).finish_non_exhaustive()
    }
}

impl<K: fmt::Display + Clone + Send + Sync + 'static> Load for ReadImages<K> {
    type Key = K;
    type Item = Patches;
    type State = ImageWorker;

    fn start(&self, worker: WorkerInfo) -> Result<ImageWorker, Fault> {
        self.images.start(worker)
    }

    fn load(&self, worker: &mut ImageWorker, key: &K, draw: Draw) -> Result<Patches, Fault> {
        worker.process(&retrying(|| self.read(key))?, draw)
    }

    fn name(&self, key: &K) -> String {
        key.to_string()
    }

    fn joins(item: &Patches, first: &Patches) -> Result<(), Fault> {
        item.joins(first)
    }

    fn reads(&self, _: &K) -> bool {
        true
    }

    fn read(&self, key: &K) -> Result<Vec<u8>, Fault> {
        (self.read)(key)
    }

    fn decode(
        &self,
        worker: &mut ImageWorker,
        _: &K,
        bytes: Vec<u8>,
        draw: Draw,
    ) -> Result<Patches, Fault> {
        worker.process(&bytes, draw)
    }
}
