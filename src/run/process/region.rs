//! The shared memory that holds a child's latest reply. It has no name, so nothing is left behind.

// Mapping a file is unsafe because another process may change or shrink it. Here only the child
// writes, only between a request and its signal, and the file only grows.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use memmap2::MmapMut;
#[cfg(not(target_os = "linux"))]
use tempfile::tempfile as anonymous_file;

/// Unlike a file in /dev/shm, this is not held to a container's small quota.
#[cfg(target_os = "linux")]
fn anonymous_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("patchfeed", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

/// Pages take no memory until they are written.
const FIRST_BYTES: u64 = 4 << 20;

pub(super) struct Region {
    file: File,
    map: MmapMut,
    written: usize,
}

impl Region {
    pub(super) fn create() -> io::Result<Self> {
        let file = anonymous_file()?;
        file.set_len(FIRST_BYTES)?;
        Self::open(file)
    }

    pub(super) fn open(file: File) -> io::Result<Self> {
        Ok(Self { map: map(&file)?, file, written: 0 })
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    /// Replaces the contents with what `write` writes, and gives their length.
    pub(super) fn fill<E>(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<u64, E> {
        self.written = 0;
        write(self).map(|()| self.written as u64)
    }

    /// The first `len` bytes, which the other side has written.
    pub(super) fn read(&mut self, len: u64) -> io::Result<&[u8]> {
        if len > self.map.len() as u64 {
            self.map = map(&self.file)?;
        }
        let bytes = usize::try_from(len).ok().and_then(|len| self.map.get(..len));
        bytes.ok_or_else(|| io::Error::other("the reply is longer than the shared memory"))
    }

    #[cold]
    fn grow(&mut self, len: usize) -> io::Result<()> {
        self.file.set_len((len as u64).next_power_of_two())?;
        self.map = map(&self.file)?;
        Ok(())
    }
}

impl io::Write for Region {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.written + bytes.len();
        if end > self.map.len() {
            self.grow(end)?;
        }
        self.map[self.written..end].copy_from_slice(bytes);
        self.written = end;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn map(file: &File) -> io::Result<MmapMut> {
    // SAFETY: the two sides take turns, and neither shrinks the file; see the top of this module.
    unsafe { MmapMut::map_mut(file) }
}
