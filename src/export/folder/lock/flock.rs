//! Locks by `flock`.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::Path;

pub fn wait(path: &Path) -> io::Result<File> {
    loop {
        let file = open(path)?;
        while file.lock().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
        if is_at(&file, path) {
            return Ok(file);
        }
    }
}

/// The locked file, or its holder's text.
pub fn attempt(path: &Path) -> io::Result<Result<File, String>> {
    loop {
        let mut file = open(path)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let mut text = String::new();
            // Where locks bar reading, the text stays unknown.
            let _ = file.read_to_string(&mut text);
            return Ok(Err(text));
        }
        if is_at(&file, path) {
            return Ok(Ok(file));
        }
    }
}

/// The name goes first, so that it is never taken from the next holder.
pub fn release(_held: File, path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    // In a shared folder, another user's link must not lead the write elsewhere.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        rustix::fs::OFlags::NOFOLLOW.bits().cast_signed(),
    );
    options.open(path)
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
