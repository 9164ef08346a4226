//! What the cache asks of a host's file system.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Keeper;
use crate::Fault;

/// One file of a cache.
#[derive(Debug, Deserialize)]
pub(crate) struct Held {
    pub name: String,
    /// What it takes on the disk.
    pub bytes: u64,
    /// When it was last read or written, in milliseconds.
    pub used: u64,
}

/// All the files of a cache.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Inventory {
    pub files: Vec<Held>,
    /// The free bytes of its disk, if the system tells.
    pub free: Option<u64>,
}

impl Inventory {
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }
}

pub(crate) trait Disk {
    /// What shows other processes that this one is fetching something.
    type Claim;

    /// None if the cache is off. Then nothing else here is called.
    fn keeper(&self) -> Option<&Keeper>;

    /// Makes a folder that only this user can enter, and refuses one that is another user's.
    async fn make_private(&self, folder: &Path) -> Result<(), Fault>;

    /// As much of this range as there is, which is nothing if the file cannot be read.
    async fn read_at(&self, file: &Path, range: Range<u64>) -> Vec<u8>;

    /// Makes the file if need be, and leaves the rest of it as it is.
    async fn write_at(&self, file: &Path, offset: u64, bytes: Vec<u8>) -> Result<(), Fault>;

    /// Takes a claim. If a living process holds it, this waits so many milliseconds and gives none.
    async fn claim(&self, file: &Path, wait_ms: u64) -> Option<Self::Claim>;

    async fn release(&self, claim: Self::Claim);

    async fn inventory(&self, folder: &Path) -> Inventory;

    async fn remove(&self, files: Vec<PathBuf>);

    /// Writes a line to the log.
    async fn warn(&self, line: String);
}
