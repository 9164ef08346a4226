//! Lock files. The system drops a lock with its process, so one that a kill leaves is harmless.
//!
//! They are files, since NFS does not share the lock on a folder between machines. On storage
//! that has no locks at all, every lock is granted.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::export::file::cannot;

/// A lock that is held. Dropping it removes its file.
pub struct Lock {
    file: File,
    path: PathBuf,
}

pub enum Attempt {
    Taken(Lock),
    /// Another process holds it, and has left this text in it.
    Held(String),
}

impl Lock {
    /// Waits for the lock.
    pub fn wait(path: &Path) -> Result<Self, Error> {
        loop {
            let file = open(path)?;
            while file.lock().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
            if is_at(&file, path) {
                return Ok(Self { file, path: path.into() });
            }
        }
    }

    pub fn attempt(path: &Path) -> Result<Attempt, Error> {
        loop {
            let mut file = open(path)?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                let mut text = String::new();
                // Where locks bar reading, the text stays unknown.
                let _ = file.read_to_string(&mut text);
                return Ok(Attempt::Held(text));
            }
            if is_at(&file, path) {
                return Ok(Attempt::Taken(Self { file, path: path.into() }));
            }
        }
    }

    /// Leaves `text` for those who find the lock held, on any machine.
    pub fn announce(&mut self, text: &str) -> Result<(), Error> {
        let written = self.file.set_len(0).and_then(|()| self.file.write_all(text.as_bytes()));
        written.and_then(|()| self.file.sync_data()).map_err(cannot("write", &self.path))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A file that stays is harmless.
        let _ = fs::remove_file(&self.path);
    }
}

fn open(path: &Path) -> Result<File, Error> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    // In a shared folder, another user's link must not lead the write elsewhere.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        rustix::fs::OFlags::NOFOLLOW.bits().cast_signed(),
    );
    options.open(path).map_err(cannot("write", path))
}

/// Whether `file` still has its name: its last holder may have removed it since it was opened.
#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata()
        .is_ok_and(|open| fs::metadata(path).is_ok_and(|named| named.ino() == open.ino()))
}

#[cfg(not(unix))]
fn is_at(_: &File, path: &Path) -> bool {
    path.exists()
}
