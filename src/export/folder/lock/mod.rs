//! Lock files. The system drops a lock with its process, so one that a kill leaves is harmless.
//!
//! They are files, since NFS does not share the lock on a folder between machines. On storage
//! that has no locks at all, every lock is granted.

#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(windows), path = "flock.rs")]
mod system;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::export::file::cannot;

/// A lock that is held. Dropping it removes its file.
pub struct Lock {
    /// Until it is dropped.
    file: Option<File>,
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
        Ok(Self {
            file: Some(system::wait(path).map_err(cannot("write", path))?),
            path: path.into(),
        })
    }

    pub fn attempt(path: &Path) -> Result<Attempt, Error> {
        Ok(match system::attempt(path).map_err(cannot("write", path))? {
            Ok(file) => Attempt::Taken(Self { file: Some(file), path: path.into() }),
            Err(text) => Attempt::Held(text),
        })
    }

    /// Leaves `text` for those who find the lock held, on any machine.
    pub fn announce(&mut self, text: &str) -> Result<(), Error> {
        let write = |file: &mut File| {
            file.set_len(0)?;
            file.write_all(text.as_bytes())?;
            file.sync_data()
        };
        self.file.iter_mut().try_for_each(write).map_err(cannot("write", &self.path))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A file that stays is harmless.
        let _ = self.file.take().map(|file| system::release(file, &self.path));
    }
}
