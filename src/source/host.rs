//! Answers the rules of datasets from the stores, on the calling thread.

use std::ffi::OsString;
use std::fs::{self, FileType};
use std::ops::Range;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::{io, thread};

use super::cache;
use super::parquet::{self, RowGroups};
use super::scratch::{self, Scratch};
#[cfg(feature = "parquet")]
use crate::dataset::cache::Cached;
use crate::dataset::cache::Keeper;
use crate::dataset::parquet::{Layout, RowGroup};
use crate::dataset::{Host, Kept, Node, Whole};
use crate::load::patiently;
use crate::schedule::Patience;
use crate::store::Version;
use crate::{DatasetOptions, Fault, Fields, Location, Sample, StoredFile};

/// The native host. It blocks, so its futures are ready when first polled.
#[derive(Clone, Default)]
pub(super) struct Stores {
    /// Whether trying again is left to the caller.
    once: bool,
    pub keeper: Option<Arc<Keeper>>,
    pub shared: Arc<Shared>,
}

/// What the clones of a host have in common.
#[derive(Default)]
pub(super) struct Shared {
    patience: Mutex<Patience>,
    pub groups: RowGroups,
    scratch: Scratch,
}

impl Stores {
    /// For a listing with these options.
    pub fn listing(options: &DatasetOptions) -> Self {
        let shared = Shared { patience: Patience::new(options.patience).into(), ..<_>::default() };
        Self { once: false, keeper: cache::keeper(options), shared: shared.into() }
    }

    /// For a pool's readers, which try again by themselves.
    pub fn trying_once() -> Self {
        Self { once: true, ..Self::default() }
    }

    /// The same host, with the cache of the sample's dataset.
    pub fn of(&self, sample: &Sample) -> Self {
        Self { keeper: sample.through.0.clone(), ..self.clone() }
    }

    /// Fills `buffer` with the bytes from `start` on.
    #[cfg(feature = "parquet")]
    pub fn fill(&self, file: &StoredFile, start: u64, buffer: &mut [u8]) -> Result<(), Fault> {
        let range = start..start + buffer.len() as u64;
        // A cache that takes no more may still have them.
        if let Some(cached) = now(Cached::of_file(self, file)) {
            return now(cached.read(file, range)).map(|bytes| buffer.copy_from_slice(&bytes));
        }
        self.attempt(|| {
            let mut body = file.body(range.clone())?;
            io::Read::read_exact(&mut body, buffer)?;
            // Only a reply that was read to its end leaves its connection for the next.
            Ok(io::copy(&mut body, &mut io::sink()).map(drop)?)
        })
    }

    fn attempt<T>(&self, mut read: impl FnMut() -> Result<T, Fault>) -> Result<T, Fault> {
        if self.once { read() } else { patiently(&self.shared.patience, read) }
    }
}

impl Host for Stores {
    async fn fetch_version(&self, location: &Location) -> Result<Version, Fault> {
        Ok(self.attempt(|| location.open())?.version().clone())
    }

    async fn fetch_range(&self, file: &StoredFile, range: Range<u64>) -> Result<Vec<u8>, Fault> {
        self.attempt(|| file.read(range.clone(), u64::MAX))
    }

    async fn fetch_whole(&self, location: &Location, max_bytes: u64) -> Result<Whole, Fault> {
        self.attempt(|| {
            let mut body = location.body()?;
            let version = body.version.take();
            Ok((body.into_bytes(max_bytes)?, version))
        })
    }

    async fn fetch_list(&self, folder: &Location) -> Result<Vec<String>, Fault> {
        folder.list_with(&self.shared.patience)
    }

    async fn node(&self, path: &Path) -> Result<Node, Fault> {
        Ok(node(fs::metadata(path)?.file_type()))
    }

    async fn entries(&self, folder: &Path) -> Result<Vec<(OsString, Node)>, Fault> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            // One whose type is withheld is looked at again, as a link is, and fails with the cause.
            entries.push((entry.file_name(), entry.file_type().map_or(Node::Link, node)));
        }
        Ok(entries)
    }

    async fn resolve(&self, path: &Path) -> Result<PathBuf, Fault> {
        Ok(fs::canonicalize(path)?)
    }

    async fn keep(&self, bytes: Vec<u8>) -> Result<Kept, Fault> {
        self.shared
            .scratch
            .keep(&bytes)
            .map_err(|error| Fault::from(error).within("a temporary file (TMPDIR)"))
    }

    async fn kept(&self, kept: &Kept, range: Range<u64>) -> Result<Vec<u8>, Fault> {
        Ok(scratch::read(kept, range)?)
    }

    async fn layout(&self, file: &StoredFile) -> Result<Layout, Fault> {
        parquet::layout(self, file)
    }

    async fn rows(&self, group: &RowGroup, rows: Range<u64>) -> Result<Vec<u8>, Fault> {
        self.shared.groups.rows(self, group, rows)
    }

    async fn table(&self, file: &StoredFile, bytes: Vec<u8>) -> Result<Vec<Fields>, Fault> {
        parquet::table(file, bytes).await?.iter().map(|json| Fields::parse(json)).collect()
    }

    async fn together<T: Send>(
        &self,
        count: usize,
        work: impl AsyncFn(usize) -> T + Sync,
    ) -> Vec<T> {
        let run = |at| now(work(at));
        thread::scope(|scope| {
            let spawn =
                |at| (at > 0).then(|| thread::Builder::new().spawn_scoped(scope, move || run(at)));
            // The first runs here, and so does any that the system has no thread for.
            let finish =
                |(at, thread): (_, Option<io::Result<thread::ScopedJoinHandle<'_, T>>>)| {
                    match thread {
                        Some(Ok(thread)) => {
                            thread.join().unwrap_or_else(|panic| resume_unwind(panic))
                        }
                        _ => run(at),
                    }
                };
            Vec::from_iter((0..count).map(spawn)).into_iter().enumerate().map(finish).collect()
        })
    }
}

fn node(file_type: FileType) -> Node {
    match file_type {
        _ if file_type.is_file() => Node::File,
        _ if file_type.is_dir() => Node::Folder,
        _ if file_type.is_symlink() => Node::Link,
        _ => Node::Special,
    }
}

/// Runs a rule whose host is [`Stores`].
pub(super) fn now<T>(rule: impl Future<Output = T>) -> T {
    match pin!(rule).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("the native host never waits"),
    }
}
