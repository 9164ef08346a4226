//! A file that gets its name, by rename, only once it is whole.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use patchfeed::Error;

use crate::system;

/// Ends the name of a file that is not yet in place: `NAME.RANDOM.partial`.
const PARTIAL: &str = ".partial";

/// The name that a file left unfinished would have been given, if this is such a file.
pub fn final_name(name: &str) -> Option<&str> {
    Some(name.strip_suffix(PARTIAL)?.rsplit_once('.')?.0)
}

/// Refuses a `path` that exists, unless it may be overwritten.
pub fn refuse_existing(path: &Path, overwrite: bool) -> Result<(), Error> {
    if path.is_file() && !overwrite {
        let path = path.display();
        return Err(Error::Invalid(format!("{path} exists; pass --overwrite to replace it")));
    }
    Ok(())
}

/// A file being written. Dropped before `commit`, it leaves nothing behind.
pub struct PendingFile {
    file: File,
    path: PathBuf,
    /// `None` while the file has no name, so that even a kill leaves nothing.
    partial: Option<PathBuf>,
}

impl PendingFile {
    /// Starts the file that will become `path`.
    pub fn create(path: &Path) -> Result<Self, Error> {
        Self::open(path).map_err(|error| cannot_write(path, &error))
    }

    fn open(path: &Path) -> io::Result<Self> {
        // A rename would replace a link or a device itself, not write through it.
        let path = match fs::metadata(path) {
            Ok(found) if !found.is_file() => return Err(io::Error::other("not a regular file")),
            Ok(_) if path.is_symlink() => fs::canonicalize(path)?,
            _ => path.to_owned(),
        };
        let folder = path.parent().filter(|folder| *folder != Path::new(""));
        if let Some(file) = system::create_unnamed(folder.unwrap_or(Path::new("."))) {
            return Ok(Self { file, path, partial: None });
        }
        let partial = partial_name(&path);
        let file = File::options().read(true).write(true).create_new(true).open(&partial)?;
        Ok(Self { file, path, partial: Some(partial) })
    }

    /// Where the file will appear.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `action` on the open file, and names the file in its error.
    pub fn with<T>(&mut self, action: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T, Error> {
        action(&mut self.file).map_err(|error| cannot_write(&self.path, &error))
    }

    /// Appends `bytes`.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.with(|file| file.write_all(bytes))
    }

    /// Puts the file in place.
    pub fn commit(mut self) -> Result<(), Error> {
        self.rename().map_err(|error| cannot_write(&self.path, &error))
    }

    fn rename(&mut self) -> io::Result<()> {
        let partial = match &self.partial {
            Some(partial) => partial,
            None => {
                let partial = partial_name(&self.path);
                system::link_unnamed(&self.file, &partial)?;
                self.partial.insert(partial)
            }
        };
        fs::rename(partial, &self.path)?;
        self.partial = None;
        Ok(())
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        if let Some(partial) = &self.partial {
            // The error that led here is the one to report.
            let _ = fs::remove_file(partial);
        }
    }
}

fn partial_name(path: &Path) -> PathBuf {
    // The process id alone will not do: containers repeat it, and one path can be pending twice.
    let unique = RandomState::new().hash_one(path) as u32;
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{unique:08x}{PARTIAL}"));
    name.into()
}

fn cannot_write(path: &Path, error: &io::Error) -> Error {
    Error::Io(format!("cannot write {}: {error}", path.display()))
}
