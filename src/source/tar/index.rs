//! Reads a shard's headers, and tells which members belong to which picture.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tar::{Archive, EntryType};

use crate::source::key::bytes_key;
use crate::source::{has_image_extension, path_key};
use crate::{Fault, Stage};

const BLOCK_BYTES: u64 = 512;

/// Where one picture, and the members beside it, lie in a shard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TarEntry {
    name: String,
    pub(super) picture: Result<Range<u64>, Fault>,
    pub(super) members: Vec<(String, Range<u64>)>,
}

impl TarEntry {
    /// The picture's key: `SHARD::MEMBER`.
    pub fn key(&self, shard: &Path) -> String {
        format!("{}::{}", path_key(shard), self.name)
    }
}

/// The pictures in one shard, for loading in any order.
///
/// Members belong together when their paths are equal up to the first dot of the file name. Every
/// member with an image extension is an entry. Hidden members are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TarIndex {
    /// The pictures, as stored.
    pub entries: Vec<TarEntry>,
    /// Why the shard could not be read to its end. `entries` holds what came before.
    pub fault: Option<Fault>,
}

impl TarIndex {
    /// Reads the shard's headers, and none of its data.
    pub fn read(shard: &Path) -> Self {
        let mut members = Vec::new();
        let fault = list(shard, &mut members).err();
        Self { entries: group(&members), fault }
    }
}

struct Member {
    name: String,
    bytes: Result<Range<u64>, Fault>,
}

impl Member {
    /// The name before and after the first dot of its last part.
    fn split(&self) -> (&str, &str) {
        let file_name = self.name.rsplit('/').next().unwrap_or_default();
        let (_, extension) = file_name.split_once('.').unwrap_or_default();
        let stem = &self.name[..self.name.len() - extension.len()];
        (stem.strip_suffix('.').unwrap_or(stem), extension)
    }

    fn is_picture(&self) -> bool {
        has_image_extension(&self.name)
    }
}

fn list(shard: &Path, members: &mut Vec<Member>) -> Result<(), Fault> {
    let metadata = fs::metadata(shard)?;
    if !metadata.is_file() {
        return Err(Fault::new(Stage::Read, "a shard must be a regular file"));
    }
    let mut file = File::open(shard)?;
    let mut end = 0;
    let listed = list_entries(&mut file, members, &mut end);
    // A whole archive ends in a block of zeros. The `tar` crate also accepts one that just stops.
    let cut = metadata.len() < end + BLOCK_BYTES;
    let why = match (listed, members.last()) {
        (Ok(()), _) if !cut => return Ok(()),
        _ if end == 0 => not_a_shard(&mut file)?.to_owned(),
        (Err(_), last) if !cut => {
            let after = last.map(|last| format!(", after {}", last.name)).unwrap_or_default();
            format!("the shard is damaged at byte {end}{after}; any later members are lost")
        }
        _ => {
            format!("the shard is cut short at byte {}; any later members are lost", metadata.len())
        }
    };
    Err(Fault::new(Stage::Read, why))
}

/// Lists members until the archive ends or fails. `end` follows the last one read.
fn list_entries(file: &mut File, members: &mut Vec<Member>, end: &mut u64) -> io::Result<()> {
    let mut stored = HashMap::new();
    for entry in Archive::new(file).entries_with_seek()? {
        let entry = entry?;
        let start = entry.raw_file_position();
        let bytes = start..start.saturating_add(entry.size());
        let kind = entry.header().entry_type();
        let length = if kind.is_gnu_sparse() { entry.header().entry_size()? } else { entry.size() };
        *end = start.saturating_add(length).min(i64::MAX as u64).next_multiple_of(BLOCK_BYTES);

        let name = bytes_key(&entry.path_bytes());
        let refuse = |what: &str| Err(Fault::new(Stage::Read, format!("the member is {what}")));
        let bytes = match kind {
            EntryType::Regular | EntryType::Continuous => {
                stored.insert(name.clone(), bytes.clone());
                Ok(bytes)
            }
            EntryType::Link => {
                let target = bytes_key(&entry.link_name_bytes().unwrap_or_default());
                stored.get(&target).cloned().map_or_else(|| refuse("a broken hard link"), Ok)
            }
            EntryType::Symlink => refuse("a symbolic link; make the shard with tar --dereference"),
            EntryType::GNUSparse => refuse("sparse; make the shard without tar --sparse"),
            _ => continue,
        };
        if !name.split('/').any(|part| part.starts_with('.') && part != "." && part != "..") {
            members.push(Member { name, bytes });
        }
    }
    Ok(())
}

fn not_a_shard(file: &mut File) -> io::Result<&'static str> {
    let mut start = Vec::new();
    file.rewind()?;
    file.take(32).read_to_end(&mut start)?;
    let compressed: [&[u8]; 4] = [b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh"];
    Ok(if start.is_empty() {
        "the file is empty"
    } else if compressed.iter().any(|magic| start.starts_with(magic)) {
        "the shard is compressed; unpack it to a plain .tar"
    } else if start.starts_with(b"version https://git-lfs") {
        "the file is a Git LFS pointer, not the shard; run git lfs pull"
    } else {
        "the file is not a tar archive"
    })
}

fn group(members: &[Member]) -> Vec<TarEntry> {
    let runs = || members.chunk_by(|a, b| a.split().0 == b.split().0);
    // `tar` stores a folder's files in any order, so a label may lie far from its picture.
    let mut apart: HashMap<&str, Vec<&Member>> = HashMap::new();
    for member in runs().filter(|run| !run.iter().any(Member::is_picture)).flatten() {
        apart.entry(member.split().0).or_default().push(member);
    }

    let mut entries = Vec::new();
    for run in runs() {
        let (pictures, beside): (Vec<_>, Vec<_>) = run.iter().partition(|m| m.is_picture());
        for picture in pictures {
            let mut entry = TarEntry {
                name: picture.name.clone(),
                picture: picture.bytes.clone(),
                members: Vec::new(),
            };
            for member in apart.get(picture.split().0).into_iter().flatten().chain(&beside) {
                match &member.bytes {
                    Ok(bytes) => {
                        entry.members.push((member.split().1.to_lowercase(), bytes.clone()))
                    }
                    Err(fault) => {
                        let why = format!("{}: {}", member.name, fault.message);
                        entry.picture = Err(Fault::new(fault.stage, why));
                    }
                }
            }
            entries.push(entry);
        }
    }
    entries
}
