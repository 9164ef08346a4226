//! Locks by being a file's only writer. Windows' own locks would bar others from reading its text.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;
use std::{io, thread};

const FILE_SHARE_READ: u32 = 1;
const ERROR_SHARING_VIOLATION: i32 = 32;
const PAUSE: Duration = Duration::from_millis(10);
/// For a moment, a file that is being removed is refused as a forbidden one is.
const TRIES: u32 = 100;

pub fn wait(path: &Path) -> io::Result<File> {
    loop {
        match attempt(path)? {
            Ok(file) => return Ok(file),
            Err(_) => thread::sleep(PAUSE),
        }
    }
}

/// The locked file, or its holder's text.
pub fn attempt(path: &Path) -> io::Result<Result<File, String>> {
    let mut options = File::options();
    options.write(true).create(true).truncate(false).share_mode(FILE_SHARE_READ);
    let once = || match options.open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => {
            fs::read(path).map(|text| Err(String::from_utf8_lossy(&text).into_owned()))
        }
        opened => opened.map(Ok),
    };
    for _ in 1..TRIES {
        match once() {
            Ok(found) => return Ok(found),
            Err(_) => thread::sleep(PAUSE),
        }
    }
    once()
}

/// If another takes it in between, the removal is refused.
pub fn release(held: File, path: &Path) -> io::Result<()> {
    drop(held);
    fs::remove_file(path)
}
