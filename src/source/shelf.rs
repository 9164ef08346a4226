//! Where unpacked rows wait: in memory while they are few, and then in one nameless temporary file,
//! whose pages are used again as their row groups go.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use tempfile::SpooledTempFile;

use crate::Fault;
use crate::dataset::parquet::packed::{Row, garbled};
use crate::run::lock;

const IN_MEMORY_BYTES: usize = 16 << 20;
const PAGE_BYTES: usize = 16 << 10;

struct Pages {
    file: SpooledTempFile,
    /// The offsets of the pages that hold nothing.
    free: Vec<u64>,
}

#[derive(Clone)]
pub(super) struct Shelf(Arc<Mutex<Pages>>);

impl Default for Shelf {
    fn default() -> Self {
        let file = SpooledTempFile::new(IN_MEMORY_BYTES);
        Self(Arc::new(Pages { file, free: Vec::new() }.into()))
    }
}

impl Shelf {
    pub fn begin(&self) -> Shelved {
        Shelved { shelf: self.clone(), pages: Vec::new(), starts: vec![0], unwritten: Vec::new() }
    }
}

/// The rows of one group.
pub(super) struct Shelved {
    shelf: Shelf,
    pages: Vec<u64>,
    /// Where each row starts among those pages, and where the last ends.
    starts: Vec<u32>,
    unwritten: Vec<u8>,
}

impl Shelved {
    pub fn push(&mut self, row: &Row<'_>) -> Result<(), Fault> {
        postcard::to_io(row, &mut self.unwritten).map_err(garbled)?;
        let end = self.pages.len() * PAGE_BYTES + self.unwritten.len();
        self.starts.push(end.try_into().map_err(garbled)?);
        self.write_whole_pages().map_err(in_temporary)
    }

    /// With the bytes that it takes.
    pub fn finish(mut self) -> Result<(Self, u64), Fault> {
        self.unwritten.resize(self.unwritten.len().next_multiple_of(PAGE_BYTES), 0);
        self.write_whole_pages().map_err(in_temporary)?;
        self.unwritten = Vec::new();
        let bytes = self.pages.len() * PAGE_BYTES + size_of_val(&self.starts[..]);
        Ok((self, bytes as u64))
    }

    /// These rows, one after the other.
    pub fn read(&self, rows: Range<u64>) -> Result<Vec<u8>, Fault> {
        let [mut at, end] = [rows.start, rows.end].map(|row| self.starts[row as usize] as usize);
        let (mut bytes, file) = (vec![0; end - at], &mut lock(&self.shelf.0).file);
        let mut rest = &mut bytes[..];
        while let Some(part) = rest.split_off_mut(..rest.len().min(PAGE_BYTES - at % PAGE_BYTES))
            && !part.is_empty()
        {
            let offset = self.pages[at / PAGE_BYTES] + (at % PAGE_BYTES) as u64;
            file.seek(SeekFrom::Start(offset))
                .and_then(|_| file.read_exact(part))
                .map_err(in_temporary)?;
            at += part.len();
        }
        Ok(bytes)
    }

    fn write_whole_pages(&mut self) -> io::Result<()> {
        for page in self.unwritten.chunks_exact(PAGE_BYTES) {
            let Pages { file, free } = &mut *lock(&self.shelf.0);
            let offset = file.seek(free.pop().map_or(SeekFrom::End(0), SeekFrom::Start))?;
            file.write_all(page)?;
            self.pages.push(offset);
        }
        self.unwritten.drain(..self.unwritten.len() / PAGE_BYTES * PAGE_BYTES);
        Ok(())
    }
}

impl Drop for Shelved {
    fn drop(&mut self) {
        lock(&self.shelf.0).free.append(&mut self.pages);
    }
}

fn in_temporary(error: io::Error) -> Fault {
    Fault::from(error).within("a temporary file (TMPDIR)")
}
