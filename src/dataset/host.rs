//! What the rules of datasets ask of whoever can read.

use std::ffi::OsString;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Fields;
use super::cache::{Cached, Disk};
use super::parquet::{Layout, RowGroup};
use super::tar::gzip::Inflated;
use crate::store::Version;
use crate::{Fault, Location, StoredFile};

/// A local file is read in small pieces, so that what lies between two headers is passed over.
const LOCAL_READ_AHEAD_BYTES: u64 = 4 << 10;
/// While nothing is passed over, they double up to this.
const DENSE_READ_AHEAD_BYTES: u64 = 64 << 10;
/// Each remote request costs a round trip, which is dearer than the bytes in between.
pub(super) const REMOTE_READ_AHEAD_BYTES: u64 = 4 << 20;
const SCRATCH_READ_AHEAD_BYTES: u64 = 64 << 10;

/// What a local path leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Node {
    File,
    Folder,
    Link,
    /// A pipe, socket or device.
    Special,
}

/// Where some bytes lie in a host's scratch storage.
#[derive(Clone, Debug)]
pub(crate) struct Kept {
    pub offset: u64,
    /// Natively, a nameless file, which goes when nothing holds it.
    pub file: Option<Arc<File>>,
}

pub(crate) type Whole = (Vec<u8>, Option<Version>);

/// Reads for the rules, and decides nothing. Its faults do not name the location.
///
/// The rules call the first four methods, which go through the cache. A host writes the next four,
/// which ask the store.
pub(crate) trait Host: Disk + Sync + Sized {
    /// A file's length and version.
    async fn open(&self, location: &Location) -> Result<StoredFile, Fault> {
        let version = match Cached::of(self, location).await {
            Some(cached) => cached.asked("version", self.fetch_version(location)).await,
            None => self.fetch_version(location).await,
        };
        Ok(StoredFile::new(location.clone(), version?))
    }

    /// Exactly these bytes of that version.
    async fn read(&self, file: &StoredFile, range: Range<u64>) -> Result<Vec<u8>, Fault> {
        match Cached::of_file(self, file).await {
            Some(cached) => cached.read(file, range).await,
            None => self.fetch_range(file, range).await,
        }
    }

    /// All of a file, unless it has more than `max_bytes`.
    async fn read_whole(&self, location: &Location, max_bytes: u64) -> Result<Vec<u8>, Fault> {
        match Cached::of(self, location).await {
            Some(cached) => cached.whole(max_bytes).await,
            None => Ok(self.fetch_whole(location, max_bytes).await?.0),
        }
    }

    /// The paths of all files under a remote folder, from that folder, in byte order.
    async fn list(&self, folder: &Location) -> Result<Vec<String>, Fault> {
        match Cached::of(self, folder).await {
            Some(cached) => cached.asked("list", self.fetch_list(folder)).await,
            None => self.fetch_list(folder).await,
        }
    }

    async fn fetch_version(&self, location: &Location) -> Result<Version, Fault>;

    async fn fetch_range(&self, file: &StoredFile, range: Range<u64>) -> Result<Vec<u8>, Fault>;

    /// With the version, if a server sent the file.
    async fn fetch_whole(&self, location: &Location, max_bytes: u64) -> Result<Whole, Fault>;

    async fn fetch_list(&self, folder: &Location) -> Result<Vec<String>, Fault>;

    /// Whether reading a range of the file again costs no request.
    #[cfg(feature = "columnar")]
    async fn has_on_disk(&self, file: &StoredFile) -> bool {
        let is_local = file.location().as_path().is_some();
        is_local || Cached::of_file(self, file).await.is_some_and(|cached| cached.has_room())
    }

    /// What is at `path`, once links are followed.
    async fn node(&self, path: &Path) -> Result<Node, Fault>;

    /// The names in a local folder, in any order, with links not followed.
    async fn entries(&self, folder: &Path) -> Result<Vec<(OsString, Node)>, Fault>;

    /// The absolute form of `path`, with no links in it.
    async fn resolve(&self, path: &Path) -> Result<PathBuf, Fault>;

    /// Puts bytes into scratch storage, which does not outlive the process.
    async fn keep(&self, bytes: Vec<u8>) -> Result<Kept, Fault>;

    /// This range of those bytes.
    async fn kept(&self, kept: &Kept, range: Range<u64>) -> Result<Vec<u8>, Fault>;

    /// What a Parquet file's footer says. The host runs `parquet::decode` for this and the next two,
    /// where a panic costs nothing else, and keeps the footers and row groups that it gives.
    async fn layout(&self, file: &StoredFile) -> Result<Layout, Fault>;

    /// These rows of a row group, [packed](super::parquet::packed), one after the other.
    async fn rows(&self, group: &RowGroup, rows: Range<u64>) -> Result<Vec<u8>, Fault>;

    /// The fields of all rows of a Parquet file, whose `bytes` are at hand.
    async fn table(&self, file: &StoredFile, bytes: Vec<u8>) -> Result<Vec<Fields>, Fault>;

    /// Runs `work(0)` to `work(count - 1)` at the same time.
    async fn together<T: Send>(
        &self,
        count: usize,
        work: impl AsyncFn(usize) -> T + Sync,
    ) -> Vec<T>;
}

/// Reads a file from front to back in small steps, with few requests.
pub(super) struct Window<'a, H> {
    host: &'a H,
    file: &'a StoredFile,
    /// What is read in place of the file, if that is gzipped.
    inflated: Option<&'a Inflated>,
    ahead_bytes: u64,
    start: u64,
    bytes: Vec<u8>,
}

impl<'a, H: Host> Window<'a, H> {
    pub fn new(host: &'a H, file: &'a StoredFile) -> Self {
        let ahead_bytes = match file.location().as_path() {
            Some(_) => LOCAL_READ_AHEAD_BYTES,
            None => REMOTE_READ_AHEAD_BYTES,
        };
        Self { host, file, inflated: None, ahead_bytes, start: 0, bytes: Vec::new() }
    }

    pub fn inflated(host: &'a H, file: &'a StoredFile, inflated: &'a Inflated) -> Self {
        Self { inflated: Some(inflated), ..Self::new(host, file) }
            .reading_ahead(SCRATCH_READ_AHEAD_BYTES)
    }

    pub fn reading_ahead(self, ahead_bytes: u64) -> Self {
        Self { ahead_bytes, ..self }
    }

    pub fn reading_at_most(self, ahead_bytes: u64) -> Self {
        Self { ahead_bytes: self.ahead_bytes.min(ahead_bytes), ..self }
    }

    pub fn size(&self) -> u64 {
        self.inflated.map_or(self.file.size(), |inflated| inflated.len)
    }

    /// The `len` bytes at `offset`, or fewer where the file ends.
    pub async fn get(&mut self, offset: u64, len: u64) -> Result<&[u8], Fault> {
        let size = self.size();
        let end = offset.saturating_add(len).min(size);
        if offset >= end {
            return Ok(&[]);
        }
        if offset < self.start || end > self.start + self.bytes.len() as u64 {
            let held = self.bytes.len() as u64;
            let is_dense = offset.abs_diff(self.start + held) < LOCAL_READ_AHEAD_BYTES;
            let dense = if is_dense { DENSE_READ_AHEAD_BYTES.min(2 * held) } else { 0 };
            let range =
                offset..offset.saturating_add(len.max(self.ahead_bytes).max(dense)).min(size);
            let bytes = match self.inflated {
                Some(inflated) => inflated.read(self.host, self.file, range).await?,
                None => self.host.read(self.file, range).await?,
            };
            (self.start, self.bytes) = (offset, bytes);
        }
        Ok(&self.bytes[(offset - self.start) as usize..(end - self.start) as usize])
    }
}
