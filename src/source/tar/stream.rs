//! Shards as a stream: which ones each rank and worker reads, and in what sequence.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::TarSample;
use crate::source::{ImageWorker, Images, path_key};
use crate::{Draw, Fault, Load, Location, Order, Shard, Stage, StoredFile, Stream};
use crate::{TarEntry, TarIndex, WorkerInfo};

/// A dataset of WebDataset-style `.tar` shards. Each worker makes a [`TarStream`] of its part.
///
/// Over all ranks and workers, an epoch gives every picture once. Ranks, and then their workers,
/// take whole shards in turn; where there are too few to go round, they take pictures in turn.
///
/// ```no_run
/// use patchfeed::{Images, Loader, Recipe, Shard, TarShards};
///
/// let paths = (0..64).map(|n| format!("train-{n:04}.tar"));
/// let shards = TarShards::new(paths, Images::new(Recipe::named("clip")?))
///     .shuffle(42)
///     .shard(Shard::from_env()?);
/// let mut loader = Loader::stream(move |worker| shards.stream(worker)).batch_size(32).start()?;
/// for batch in loader.epoch() {
///     for sample in batch?.items {
///         println!("{:?}: {:?}", sample.patches.grid(), sample.text("txt"));
///     }
/// }
/// # Ok::<(), patchfeed::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TarShards {
    paths: Arc<[PathBuf]>,
    /// Each shard as it was first read. A later version is refused.
    versions: Arc<[OnceLock<StoredFile>]>,
    images: Images,
    seed: Option<u64>,
    shard: Shard,
}

impl TarShards {
    /// These shards, with their pictures loaded as `images` loads them.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>, images: Images) -> Self {
        let paths: Arc<[PathBuf]> = paths.into_iter().map(Into::into).collect();
        let versions = paths.iter().map(|_| OnceLock::new()).collect();
        Self { paths, versions, images, seed: None, shard: Shard::default() }
    }

    /// Shuffles the shards, and the pictures in each, anew each epoch. It also seeds augmentation.
    ///
    /// Every rank must use the same seed. The loader's shuffle buffer mixes across shards.
    pub fn shuffle(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Keeps only this rank's part.
    pub fn shard(self, shard: Shard) -> Self {
        Self { shard, ..self }
    }

    /// One worker's stream: what the loader's factory returns.
    pub fn stream(&self, worker: WorkerInfo) -> Result<TarStream, Fault> {
        self.sequence(0, 0, 0)?;
        Ok(TarStream {
            dataset: self.clone(),
            images: self.images.start(worker)?,
            worker: Shard::new(worker.worker as u64, worker.workers as u64).map_err(invalid)?,
            epoch: 0,
            shards: Vec::new(),
            shared_by: Vec::new(),
            current: 0,
            entries: Vec::new(),
            broken: None,
        })
    }

    /// `0..len`, shuffled if there is a seed. Each `branch` is shuffled differently.
    fn sequence(&self, len: usize, epoch: u64, branch: u64) -> Result<Vec<u64>, Fault> {
        let order = Order::range(len as u64);
        match self.seed {
            Some(seed) => order.shuffle(seed).indices(epoch ^ (branch << 32)).map_err(invalid),
            None => order.indices(0).map_err(invalid),
        }
    }
}

/// One worker's part of [`TarShards`].
///
/// Keys are `SHARD::MEMBER`. A shard that cannot be read to its end also gives one failure, with
/// the shard's path as its key.
#[derive(Debug)]
pub struct TarStream {
    dataset: TarShards,
    images: ImageWorker,
    worker: Shard,
    epoch: u64,
    /// The numbers of the shards still to open, last first.
    shards: Vec<u64>,
    /// Those of the rank and the worker that take pictures in turn, not shards.
    shared_by: Vec<Shard>,
    current: u64,
    /// What is left of the current shard, last first.
    entries: Vec<Numbered>,
    broken: Option<Fault>,
}

/// An entry, and its number in its shard.
type Numbered = (u64, TarEntry);

impl TarStream {
    /// The next key, with its entry or its shard's fault.
    fn advance(&mut self) -> Option<(String, Result<Numbered, Fault>)> {
        loop {
            if let Some((number, entry)) = self.entries.pop() {
                return Some((entry.key(self.path()), Ok((number, entry))));
            }
            if let Some(fault) = self.broken.take() {
                return Some((path_key(self.path()), Err(fault)));
            }
            self.current = self.shards.pop()?;
            self.broken = self.open().err();
        }
    }

    fn open(&mut self) -> Result<(), Fault> {
        let first = &self.dataset.versions[self.current as usize];
        let shard = Location::from(self.path()).open().and_then(|found| {
            first.get_or_init(|| found.clone()).version().check(found.version()).map(|()| found)
        });
        let TarIndex { entries, fault, .. } = TarIndex::of_opened(shard);
        let numbers = self.dataset.sequence(entries.len(), self.epoch, self.current + 1)?;
        let numbers = self.shared_by.iter().fold(numbers, |numbers, &turn| take(numbers, turn));
        self.entries = numbers.iter().rev().map(|&n| (n, entries[n as usize].clone())).collect();
        // Of all who read this shard, one reports its fault.
        fault.filter(|_| self.shared_by.iter().all(|turn| turn.rank() == 0)).map_or(Ok(()), Err)
    }

    fn path(&self) -> &PathBuf {
        &self.dataset.paths[self.current as usize]
    }
}

impl Stream for TarStream {
    type Item = TarSample;

    fn begin(&mut self, epoch: u64) -> Result<(), Fault> {
        (self.epoch, self.entries, self.broken) = (epoch, Vec::new(), None);
        self.shards = self.dataset.sequence(self.dataset.paths.len(), epoch, 0)?;
        self.shared_by.clear();
        for turn in [self.dataset.shard, self.worker] {
            if self.shards.len() as u64 >= turn.world() {
                self.shards = take(std::mem::take(&mut self.shards), turn);
            } else {
                self.shared_by.push(turn);
            }
        }
        self.shards.reverse();
        Ok(())
    }

    fn next(&mut self) -> Option<(String, Result<TarSample, Fault>)> {
        let (key, entry) = self.advance()?;
        let sample = entry.and_then(|(number, entry)| {
            let seed = self.dataset.seed.unwrap_or(0);
            let draw = Draw { seed, epoch: self.epoch, index: self.current << 32 | number };
            entry.load(&self.dataset.paths[self.current as usize], &mut self.images, draw)
        });
        Some((key, sample))
    }

    fn joins(item: &TarSample, first: &TarSample) -> Result<(), Fault> {
        item.patches.joins(&first.patches)
    }

    fn skip(&mut self, count: u64) -> Result<String, Fault> {
        let last = (0..count).map_while(|_| self.advance()).last();
        last.map(|(key, _)| key).ok_or_else(|| Fault::new(Stage::Read, "the shards have ended"))
    }
}

/// The items whose turn it is.
fn take(items: Vec<u64>, turn: Shard) -> Vec<u64> {
    items.into_iter().skip(turn.rank() as usize).step_by(turn.world() as usize).collect()
}

fn invalid(error: crate::Error) -> Fault {
    Fault::new(Stage::Worker, error)
}
