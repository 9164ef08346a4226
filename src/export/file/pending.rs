//! A file that gets its name, by rename, only once it is whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::cannot;
use crate::Error;

/// Ends the name of a file that is not yet in place: `NAME.RANDOM.partial`.
const PARTIAL: &str = ".partial";

/// The name that a file left unfinished would have been given, if this is such a file.
pub fn final_name(name: &str) -> Option<&str> {
    Some(name.strip_suffix(PARTIAL)?.rsplit_once('.')?.0)
}

/// A file being written. Dropped before `commit`, it leaves nothing behind.
#[derive(Debug)]
pub struct PendingFile {
    file: File,
    path: PathBuf,
    /// `None` while the file has no name, so that even a kill leaves nothing.
    partial: Option<TempPath>,
}

impl PendingFile {
    /// Starts the file that will become `path`.
    pub fn create(path: &Path) -> Result<Self, Error> {
        Self::open(path).map_err(cannot("write", path))
    }

    fn open(path: &Path) -> io::Result<Self> {
        // A rename would replace a link or a device itself, not write through it.
        let path = match fs::metadata(path) {
            Ok(found) if !found.is_file() => return Err(io::Error::other("not a regular file")),
            Ok(_) if path.is_symlink() => fs::canonicalize(path)?,
            _ => path.to_owned(),
        };
        if let Ok(file) = unnamed::create(folder_of(&path)) {
            return Ok(Self { file, path, partial: None });
        }
        let (file, partial) = make_partial(&path, |name| File::create_new(name))?.into_parts();
        Ok(Self { file, path, partial: Some(partial) })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `action` on the open file, and names the file in its error.
    pub fn with<T>(&mut self, action: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T, Error> {
        action(&mut self.file).map_err(cannot("write", &self.path))
    }

    /// Appends `bytes`.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.with(|file| file.write_all(bytes))
    }

    /// Has the system start to put these bytes on the disk, if it can, without waiting for that.
    pub(super) fn hasten(&self, offset: u64, bytes: u64) {
        // This advice writes dirty pages out, and leaves them in the cache.
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fadvise(
            &self.file,
            offset,
            bytes.try_into().ok(),
            rustix::fs::Advice::DontNeed,
        );
        #[cfg(not(target_os = "linux"))]
        let _ = (offset, bytes);
    }

    /// Puts the file on the disk, and then in place.
    pub fn commit(mut self) -> Result<(), Error> {
        self.with(|file| file.sync_all())?;
        sync_folder(folder_of(&self.place()?.1))
    }

    /// Puts the file in place at once. A power cut may damage it until it has been synced.
    pub(in crate::export) fn place(self) -> Result<(File, PathBuf), Error> {
        let Self { file, path, partial } = self;
        let link = || make_partial(&path, |name| unnamed::link(&file, name));
        let partial = partial.map_or_else(|| link().map(NamedTempFile::into_temp_path), Ok);
        // On Windows, unlike `persist`, this takes long paths and replaces a file that is being read.
        let rename = |mut partial: TempPath| {
            fs::rename(&partial, &path).map(|()| partial.disable_cleanup(true))
        };
        partial.and_then(rename).map_err(cannot("write", &path))?;
        Ok((file, path))
    }
}

/// Calls `make` with a free temporary name beside `path`.
fn make_partial<T>(
    path: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    let mut prefix = path.file_name().unwrap_or_default().to_owned();
    prefix.push(".");
    tempfile::Builder::new().prefix(&prefix).suffix(PARTIAL).make_in(folder_of(path), make)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// Puts a folder's names on the disk, on systems that can be asked to.
pub fn sync_folder(folder: &Path) -> Result<(), Error> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        synced => synced.map_err(cannot("write", folder)),
    }
}

/// Files that vanish unless they are linked, which most of Linux's file systems have.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, OFlags, linkat, open};

    use super::{File, Path, io};

    pub fn create(folder: &Path) -> io::Result<File> {
        Ok(open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, 0o666.into())?.into())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
        Ok(linkat(CWD, handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
