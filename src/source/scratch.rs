//! The native host's scratch storage: one nameless temporary file, which even a kill leaves nothing of.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use crate::dataset::Kept;

/// Where the next bytes go. The file is made on first use.
#[derive(Default)]
pub(super) struct Scratch(Mutex<(Option<Arc<File>>, u64)>);

impl Scratch {
    pub fn keep(&self, bytes: &[u8]) -> io::Result<Kept> {
        let (file, end) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match file {
            Some(file) => file,
            None => file.insert(tempfile::tempfile()?.into()),
        };
        At(file, *end).write_all(bytes)?;
        let offset = std::mem::replace(end, *end + bytes.len() as u64);
        Ok(Kept { offset, file: Some(file.clone()) })
    }
}

pub(super) fn read(kept: &Kept, range: Range<u64>) -> io::Result<Vec<u8>> {
    let file = kept.file.as_deref().ok_or(io::ErrorKind::NotFound)?;
    let mut bytes = vec![0; (range.end - range.start) as usize];
    At(file, kept.offset + range.start).read_exact(&mut bytes).map(|()| bytes)
}

/// A file from some offset on. Its own position is not used, since threads and forks share that.
/// Other systems have no temporary files.
struct At<'a>(&'a File, u64);

impl Read for At<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let found = std::os::unix::fs::FileExt::read_at(self.0, into, self.1);
        #[cfg(windows)]
        let found = std::os::windows::fs::FileExt::seek_read(self.0, into, self.1);
        #[cfg(not(any(unix, windows)))]
        let found = self.0.read(into);
        found.inspect(|&count| self.1 += count as u64)
    }
}

impl Write for At<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let written = std::os::unix::fs::FileExt::write_at(self.0, bytes, self.1);
        #[cfg(windows)]
        let written = std::os::windows::fs::FileExt::seek_write(self.0, bytes, self.1);
        #[cfg(not(any(unix, windows)))]
        let written = self.0.write(bytes);
        written.inspect(|&count| self.1 += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
