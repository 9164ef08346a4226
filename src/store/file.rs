//! The store of local files.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom, Take};
use std::ops::Range;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use super::body::{Body, Flow, unsupported};
use super::key::path_key;
use super::version::Version;
use crate::Fault;

/// All of a file, or of a pipe.
pub(super) fn whole(path: &Path) -> Result<Body, Fault> {
    let metadata = inspect(path)?;
    let file = File::open(path)?;
    Ok(match metadata.is_file() {
        true => {
            let version = version_of(&file.metadata()?);
            let len = Some(version.len);
            Body::new(Watched { file: file.take(u64::MAX), version }, len)
        }
        false => Body::new(file, None),
    })
}

pub(super) fn version(path: &Path) -> Result<Version, Fault> {
    let metadata = inspect(path)?;
    match metadata.is_file() {
        true => Ok(version_of(&metadata)),
        false => Err(unsupported("a pipe, where a regular file is needed")),
    }
}

pub(super) fn range(path: &Path, version: &Version, range: Range<u64>) -> Result<Body, Fault> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(range.start))?;
    let len = range.end - range.start;
    Ok(Body::new(Watched { file: file.take(len), version: version.clone() }, Some(len)))
}

/// A file that must stay at one version.
struct Watched {
    file: Take<File>,
    version: Version,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer)
    }
}

impl Flow for Watched {
    fn confirm(&self) -> Result<(), Fault> {
        self.version.check(&version_of(&self.file.get_ref().metadata()?))
    }
}

impl Flow for File {}

/// A copy may keep the length and the time of the file that it replaces, but not its birth or inode.
fn version_of(metadata: &Metadata) -> Version {
    let nanos =
        |time: io::Result<SystemTime>| Some(time.ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos());
    // Mounted buckets tell no birth, and may number a file anew while it stays the same.
    let identity = nanos(metadata.created()).map(|birth| (birth, inode(metadata)));
    let tag = format!("{:?} {identity:?}", nanos(metadata.modified()));
    Version { len: metadata.len(), tag: Some(tag), modified: None }
}

#[cfg(unix)]
fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
fn inode(_: &Metadata) -> u64 {
    0
}

/// Refuses all but files and pipes, unopened, since opening a device can block or have effects.
fn inspect(path: &Path) -> Result<Metadata, Fault> {
    let metadata = fs::metadata(path).map_err(|error| explain(path, error.into()))?;
    match metadata.file_type() {
        kind if kind.is_file() || is_pipe(kind) => Ok(metadata),
        kind if kind.is_dir() => Err(unsupported("a folder, not a file")),
        _ => Err(unsupported("a device or socket, not a file")),
    }
}

#[cfg(unix)]
fn is_pipe(kind: fs::FileType) -> bool {
    std::os::unix::fs::FileTypeExt::is_fifo(&kind)
}

#[cfg(not(unix))]
fn is_pipe(_: fs::FileType) -> bool {
    false
}

/// "No such file" is puzzling for a name that a listing shows, and for a URL.
fn explain(path: &Path, fault: Fault) -> Fault {
    match fs::read_link(path) {
        Ok(target) => fault.within(format_args!("a link to {}", path_key(target))),
        Err(_) if path.to_string_lossy().contains("://") => {
            unsupported("no such file, and a URL must start with http://, https://, s3:// or hf://")
        }
        Err(_) => fault,
    }
}
