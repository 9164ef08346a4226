//! Where unpacked rows wait: in memory while they are few, and then in one nameless temporary file,
//! whose pages are used again as their row groups go. If the disk is full, they stay in memory.

use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use tempfile::SpooledTempFile;

use crate::Fault;
use crate::dataset::parquet::packed::{Picture, Row, garbled};
use crate::run::lock;

const IN_MEMORY_BYTES: usize = 16 << 20;
const PAGE_BYTES: usize = 16 << 10;

struct Pages {
    file: SpooledTempFile,
    /// The offsets of the pages that hold nothing.
    free: Vec<u64>,
    is_full: bool,
}

enum Page {
    At(u64),
    Held(Box<[u8]>),
}

impl Pages {
    fn put(&mut self, page: &[u8]) -> Page {
        let Self { file, free, is_full } = self;
        let to = free.pop().map(SeekFrom::Start).or((!*is_full).then_some(SeekFrom::End(0)));
        let offset = to.and_then(|to| file.seek(to).ok()).filter(|_| file.write_all(page).is_ok());
        *is_full |= offset.is_none();
        offset.map_or_else(|| Page::Held(page.into()), Page::At)
    }
}

#[derive(Clone)]
pub(super) struct Shelf(Arc<Mutex<Pages>>);

impl Default for Shelf {
    fn default() -> Self {
        let file = SpooledTempFile::new(IN_MEMORY_BYTES);
        Self(Arc::new(Pages { file, free: Vec::new(), is_full: false }.into()))
    }
}

impl Shelf {
    pub fn begin(&self) -> Shelved {
        let (pages, unwritten) = Default::default();
        Shelved { shelf: self.clone(), pages, starts: vec![0], unwritten, has_every_picture: true }
    }
}

/// The rows of one group.
pub(super) struct Shelved {
    shelf: Shelf,
    pages: Vec<Page>,
    /// Where each row starts among those pages, and where the last ends.
    starts: Vec<u32>,
    unwritten: Vec<u8>,
    /// Whether no row only says where its picture is.
    pub has_every_picture: bool,
}

impl Shelved {
    pub fn push(&mut self, row: &Row<'_>) -> Result<(), Fault> {
        self.has_every_picture &= matches!(row.0, Picture::Bytes(_));
        postcard::to_io(row, &mut self.unwritten).map_err(garbled)?;
        let end = self.pages.len() * PAGE_BYTES + self.unwritten.len();
        self.starts.push(end.try_into().map_err(garbled)?);
        self.write_whole_pages();
        Ok(())
    }

    /// With the bytes that it takes.
    pub fn finish(mut self) -> (Self, u64) {
        self.unwritten.resize(self.unwritten.len().next_multiple_of(PAGE_BYTES), 0);
        self.write_whole_pages();
        self.unwritten = Vec::new();
        let bytes = self.pages.len() * PAGE_BYTES + size_of_val(&self.starts[..]);
        (self, bytes as u64)
    }

    /// These rows, one after the other.
    pub fn read(&self, rows: Range<u64>) -> Result<Vec<u8>, Fault> {
        let [mut at, end] = [rows.start, rows.end].map(|row| self.starts[row as usize] as usize);
        let (mut bytes, file) = (vec![0; end - at], &mut lock(&self.shelf.0).file);
        let mut rest = &mut bytes[..];
        while let Some(part) = rest.split_off_mut(..rest.len().min(PAGE_BYTES - at % PAGE_BYTES))
            && !part.is_empty()
        {
            let within = at % PAGE_BYTES;
            match &self.pages[at / PAGE_BYTES] {
                Page::At(offset) => file
                    .seek(SeekFrom::Start(offset + within as u64))
                    .and_then(|_| file.read_exact(part))
                    .map_err(|error| Fault::from(error).within("a temporary file (TMPDIR)"))?,
                Page::Held(page) => part.copy_from_slice(&page[within..][..part.len()]),
            }
            at += part.len();
        }
        Ok(bytes)
    }

    fn write_whole_pages(&mut self) {
        let pages = self.unwritten.chunks_exact(PAGE_BYTES);
        self.pages.extend(pages.map(|page| lock(&self.shelf.0).put(page)));
        self.unwritten.drain(..self.unwritten.len() / PAGE_BYTES * PAGE_BYTES);
    }
}

impl Drop for Shelved {
    fn drop(&mut self) {
        let offset = |page: &Page| if let Page::At(offset) = page { Some(*offset) } else { None };
        lock(&self.shelf.0).free.extend(self.pages.iter().filter_map(offset));
    }
}
