//! WebDataset-style `.tar` shards: pictures, each with the members that share its name.

mod stream;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use stream::{TarShards, TarStream};

use super::ImageWorker;
use super::host::{Stores, now};
use crate::{Draw, Fault, Location, Patches, StoredFile, TarEntry, TarIndex};

/// A picture from a shard, with the members beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TarSample {
    /// The picture.
    pub patches: Patches,
    /// The other members by extension: `cls` and `txt` for `7.cls` and `7.txt` beside `7.jpg`.
    pub members: BTreeMap<String, Vec<u8>>,
}

impl TarSample {
    /// The member with this extension, if it is there and is UTF-8.
    pub fn text(&self, extension: &str) -> Option<&str> {
        str::from_utf8(self.members.get(extension)?).ok()
    }

    /// The number in the `cls` member.
    pub fn label(&self) -> Option<i64> {
        self.text("cls")?.trim_start_matches('\u{feff}').trim().parse().ok()
    }
}

impl TarIndex {
    /// Reads the shard's headers, and none of its data.
    pub fn read(shard: &Path) -> Self {
        Self::of_opened(Location::from(shard).open())
    }

    fn of_opened(shard: Result<StoredFile, Fault>) -> Self {
        match shard {
            Ok(shard) => {
                now(Self::of(&Stores::default(), &shard, None)).expect("no column was named")
            }
            Err(fault) => Self { fault: Some(fault), ..Self::default() },
        }
    }
}

impl TarEntry {
    /// Loads this entry from the shard that it was indexed in, which must not have changed since.
    pub fn load(
        &self,
        shard: &Path,
        worker: &mut ImageWorker,
        draw: Draw,
    ) -> Result<TarSample, Fault> {
        self.check(worker.limits())?;
        let mut members = BTreeMap::new();
        let read = |picture: &mut Vec<u8>| {
            (*picture, members) = now(self.read(&Stores::default(), &shard.into()))?;
            Ok(())
        };
        let patches = worker.read_and_process(self.lengths()?.0, read, draw)?;
        Ok(TarSample { patches, members })
    }
}
