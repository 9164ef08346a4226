//! What the rules of datasets ask of whoever can read.

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Fields;
use super::parquet::{Cell, Layout, RowGroup};
use crate::{Fault, Location, StoredFile};

/// A local file is read in small pieces, so that what lies between two headers is passed over.
const LOCAL_READ_AHEAD_BYTES: u64 = 4 << 10;
/// Each remote request costs a round trip, which is dearer than the bytes in between.
pub(super) const REMOTE_READ_AHEAD_BYTES: u64 = 4 << 20;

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

/// Reads for the rules, and decides nothing. Its faults do not name the location.
pub(crate) trait Host: Sync {
    /// A file's length and version.
    async fn open(&self, location: &Location) -> Result<StoredFile, Fault>;

    /// Exactly these bytes of that version.
    async fn read(&self, file: &StoredFile, range: Range<u64>) -> Result<Vec<u8>, Fault>;

    /// All of a file, unless it has more than `max_bytes`.
    async fn read_whole(&self, location: &Location, max_bytes: u64) -> Result<Vec<u8>, Fault>;

    /// The paths of all files under a remote folder, from that folder, in byte order.
    async fn list(&self, folder: &Location) -> Result<Vec<String>, Fault>;

    /// What is at `path`, once links are followed.
    async fn node(&self, path: &Path) -> Result<Node, Fault>;

    /// The names in a local folder, in any order, with links not followed.
    async fn entries(&self, folder: &Path) -> Result<Vec<(OsString, Node)>, Fault>;

    /// The absolute form of `path`, with no links in it.
    async fn resolve(&self, path: &Path) -> Result<PathBuf, Fault>;

    /// What a Parquet file's footer says.
    async fn layout(&self, file: &StoredFile) -> Result<Layout, Fault>;

    /// The first cells of one column in a Parquet file's row group, up to `rows` of them.
    async fn peek(
        &self,
        file: &StoredFile,
        group: usize,
        column: &str,
        rows: u64,
    ) -> Result<Vec<Cell>, Fault>;

    /// One row of a row group. The host keeps the groups that it has decoded, for their other rows.
    async fn row(&self, group: &RowGroup, row: u64) -> Result<(Cell, Fields), Fault>;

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
    start: u64,
    bytes: Vec<u8>,
}

impl<'a, H: Host> Window<'a, H> {
    pub fn new(host: &'a H, file: &'a StoredFile) -> Self {
        Self { host, file, start: 0, bytes: Vec::new() }
    }

    /// The `len` bytes at `offset`, or fewer where the file ends.
    pub async fn get(&mut self, offset: u64, len: u64) -> Result<&[u8], Fault> {
        let size = self.file.size();
        let end = offset.saturating_add(len).min(size);
        if offset >= end {
            return Ok(&[]);
        }
        if offset < self.start || end > self.start + self.bytes.len() as u64 {
            let ahead = match self.file.location().as_path() {
                Some(_) => LOCAL_READ_AHEAD_BYTES,
                None => REMOTE_READ_AHEAD_BYTES,
            };
            let range = offset..offset.saturating_add(len.max(ahead)).min(size);
            (self.start, self.bytes) = (offset, self.host.read(self.file, range).await?);
        }
        Ok(&self.bytes[(offset - self.start) as usize..(end - self.start) as usize])
    }
}
