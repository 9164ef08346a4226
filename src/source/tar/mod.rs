//! WebDataset-style `.tar` shards: pictures, each with the members that share its name.

mod index;
mod stream;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use index::{TarEntry, TarIndex};
pub use stream::{TarShards, TarStream};

use super::ImageWorker;
use crate::{Draw, Fault, Patches, Stage};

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
        self.text("cls")?.trim().parse().ok()
    }
}

impl TarEntry {
    /// Loads this entry from the shard that it was indexed in.
    pub fn load(
        &self,
        shard: &Path,
        worker: &mut ImageWorker,
        draw: Draw,
    ) -> Result<TarSample, Fault> {
        let picture = self.picture.clone()?;
        let mut file = File::open(shard)?;
        let lengths = self.members.iter().map(|(_, bytes)| bytes.end - bytes.start);
        worker.limits().check_file(lengths.fold(0, u64::saturating_add)).map_err(|fault| {
            Fault::new(fault.stage, format!("the members beside it: {}", fault.message))
        })?;
        let mut members = BTreeMap::new();
        for (extension, bytes) in &self.members {
            let mut member = Vec::new();
            read_member(&mut file, bytes, &mut member)?;
            members.insert(extension.clone(), member);
        }
        let read = |buffer: &mut Vec<u8>| read_member(&mut file, &picture, buffer);
        let patches = worker.read_and_process(picture.end - picture.start, read, draw)?;
        Ok(TarSample { patches, members })
    }
}

fn read_member(shard: &mut File, bytes: &Range<u64>, buffer: &mut Vec<u8>) -> Result<(), Fault> {
    let wanted = bytes.end - bytes.start;
    shard.seek(SeekFrom::Start(bytes.start))?;
    let found = shard.take(wanted).read_to_end(buffer)? as u64;
    if found < wanted {
        let why = format!("the shard is cut short: a member has {found} of its {wanted} bytes");
        return Err(Fault::new(Stage::Read, why));
    }
    Ok(())
}
