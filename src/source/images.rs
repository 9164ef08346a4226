//! The source of image files, and the worker state that every source of pictures uses.

use std::fmt;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::budget::{Account, Budget, Claim};
use super::path_key;
use crate::{Draw, Fault, Limits, Load, Patches, Preprocessor, Recipe, Stage, WorkerInfo};

/// Loads image files by path. Clones share one decoding budget.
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
    recipe: Recipe,
    limits: Limits,
    fast: bool,
    budget: Arc<Budget>,
    budget_file: Option<PathBuf>,
}

impl Images {
    /// Pictures made by `recipe`, exactly, within the default limits.
    pub fn new(recipe: Recipe) -> Self {
        let limits = Limits::default();
        let budget = Budget::new(limits.max_decoding_bytes);
        Self { recipe, limits, fast: false, budget, budget_file: None }
    }

    /// Replaces the limits. Workers refuse to start with limits that are not valid.
    pub fn limits(self, limits: Limits) -> Self {
        Self { budget: Budget::new(limits.max_decoding_bytes), limits, ..self }
    }

    /// Trades exact pixels for speed, as [`Preprocessor::fast`] does.
    pub fn fast(self, fast: bool) -> Self {
        Self { fast, ..self }
    }

    /// Makes worker processes keep to one `max_decoding_bytes` together, by locking this file.
    ///
    /// The file must exist; it is never written. A picture that needs more than one worker's share
    /// of the budget then runs alone. Threads need no file.
    pub fn budget_file(self, path: impl Into<PathBuf>) -> Self {
        Self { budget_file: Some(path.into()), ..self }
    }

    fn scratch(&self) -> Scratch {
        let preprocessor =
            Preprocessor::new(self.recipe.clone()).limits(self.limits.clone()).fast(self.fast);
        Scratch { preprocessor, file: Vec::new() }
    }
}

impl Load for Images {
    type Key = PathBuf;
    type Item = Patches;
    type State = ImageWorker;

    fn start(&self, worker: WorkerInfo) -> Result<ImageWorker, Fault> {
        self.limits.validate().map_err(|error| Fault::new(Stage::Limits, error))?;
        let account =
            Account::new(self.budget.clone(), worker.workers, self.budget_file.as_deref())
                .map_err(|error| Fault::new(Stage::Worker, format!("the budget file: {error}")))?;
        Ok(ImageWorker { images: self.clone(), account, scratch: self.scratch() })
    }

    fn load(&self, worker: &mut ImageWorker, path: &PathBuf, draw: Draw) -> Result<Patches, Fault> {
        worker.process_file(path, draw)
    }

    fn name(&self, path: &PathBuf) -> String {
        path_key(path)
    }
}

/// One worker's buffers, from [`Images::start`](Load::start). Each call waits for the pool's
/// decoding budget, so a source of your own can keep one in its state.
pub struct ImageWorker {
    images: Images,
    account: Account,
    scratch: Scratch,
}

struct Scratch {
    preprocessor: Preprocessor,
    file: Vec<u8>,
}

impl ImageWorker {
    /// The limits that it applies.
    pub fn limits(&self) -> &Limits {
        &self.images.limits
    }

    /// Reads and processes a file. A pipe is read to its end.
    pub fn process_file(&mut self, path: &Path, draw: Draw) -> Result<Patches, Fault> {
        // Before opening, since opening a device can block or have effects.
        let metadata = fs::metadata(path).map_err(|error| explain(path, error))?;
        refuse_special(&metadata)?;
        let limits = self.limits().clone();
        let read = |buffer: &mut Vec<u8>| {
            let file = File::open(path)?;
            let bytes = file.take(limits.max_file_bytes.saturating_add(1)).read_to_end(buffer)?;
            limits.check_file(bytes as u64)
        };
        self.read_and_process(metadata.len(), read, draw)
    }

    /// Processes a file's bytes.
    pub fn process(&mut self, bytes: &[u8], draw: Draw) -> Result<Patches, Fault> {
        self.within_budget(|scratch, claim| {
            let prepared = scratch.preprocessor.prepare(bytes, draw)?;
            claim.grow(prepared.memory_bytes())?;
            prepared.run()
        })
    }

    /// Processes decoded pixels, as [`Preprocessor::prepare_pixels`] takes them.
    pub fn process_pixels(
        &mut self,
        pixels: &[u8],
        width: u32,
        height: u32,
        channels: usize,
        draw: Draw,
    ) -> Result<Patches, Fault> {
        self.within_budget(|Scratch { preprocessor, .. }, claim| {
            let prepared = preprocessor.prepare_pixels(pixels, width, height, channels, draw)?;
            claim.grow(prepared.memory_bytes())?;
            prepared.run()
        })
    }

    /// Processes the `bytes` that `read` appends to an empty buffer. They count against the budget.
    pub(super) fn read_and_process(
        &mut self,
        bytes: u64,
        read: impl FnOnce(&mut Vec<u8>) -> Result<(), Fault>,
        draw: Draw,
    ) -> Result<Patches, Fault> {
        self.limits().check_file(bytes)?;
        self.within_budget(|Scratch { preprocessor, file }, claim| {
            claim.grow(bytes)?;
            file.clear();
            // One byte over, so that finding the end of the file does not grow the buffer.
            let room = usize::try_from(bytes).unwrap_or(usize::MAX).saturating_add(1);
            file.try_reserve_exact(room).map_err(io::Error::from)?;
            read(file)?;
            let prepared = preprocessor.prepare(file, draw)?;
            claim.grow(prepared.memory_bytes())?;
            prepared.run()
        })
    }

    fn within_budget(
        &mut self,
        work: impl FnOnce(&mut Scratch, &mut Claim<'_>) -> Result<Patches, Fault>,
    ) -> Result<Patches, Fault> {
        let mut claim = self.account.claim();
        let result = work(&mut self.scratch, &mut claim);
        if claim.is_over_share() {
            // Buffers this large, kept by every worker, would add up to more than the budget.
            self.scratch = self.images.scratch();
        }
        result
    }
}

impl fmt::Debug for ImageWorker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ImageWorker").field("images", &self.images).finish_non_exhaustive()
    }
}

fn refuse_special(metadata: &Metadata) -> Result<(), Fault> {
    let what = match metadata.file_type() {
        kind if kind.is_file() || is_pipe(kind) => return Ok(()),
        kind if kind.is_dir() => "a folder",
        _ => "a device or socket",
    };
    Err(Fault::new(Stage::Read, format!("{what}, not an image file")))
}

#[cfg(unix)]
fn is_pipe(kind: fs::FileType) -> bool {
    std::os::unix::fs::FileTypeExt::is_fifo(&kind)
}

#[cfg(not(unix))]
fn is_pipe(_: fs::FileType) -> bool {
    false
}

/// "No such file" is puzzling for a name that a listing shows.
fn explain(path: &Path, error: io::Error) -> Fault {
    match fs::read_link(path) {
        Ok(target) => Fault::new(Stage::Read, format!("a link to {}: {error}", path_key(target))),
        Err(_) => error.into(),
    }
}
