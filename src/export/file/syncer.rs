//! Waits for the disk on a thread of its own, while the next files are made.

use std::fs::File;
use std::path::PathBuf;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use super::cannot;
use crate::Error;

/// Each file that waits is open.
const MAX_WAITING_FILES: usize = 16;

/// Its thread starts with the first file, and ends at the first error.
#[derive(Default)]
pub struct Syncer(Option<Running>);

struct Running {
    files: SyncSender<(File, PathBuf)>,
    thread: JoinHandle<Result<(), Error>>,
}

impl Syncer {
    pub fn add(&mut self, file: (File, PathBuf)) -> Result<(), Error> {
        let running = self.0.take().map_or_else(Running::start, Ok)?;
        match self.0.insert(running).files.send(file) {
            Ok(()) => Ok(()),
            Err(_) => self.wait(),
        }
    }

    /// Returns once every file so far is on the disk.
    pub fn wait(&mut self) -> Result<(), Error> {
        let Some(Running { files, thread }) = self.0.take() else { return Ok(()) };
        drop(files);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Running {
    fn start() -> Result<Self, Error> {
        let (files, received) = mpsc::sync_channel(MAX_WAITING_FILES);
        let sync = |(file, path): (File, PathBuf)| file.sync_all().map_err(cannot("write", &path));
        let thread = thread::Builder::new().spawn(move || received.into_iter().try_for_each(sync));
        Ok(Self { files, thread: thread.map_err(|error| Error::Start(error.to_string()))? })
    }
}
