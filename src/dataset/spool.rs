//! The numbered samples. They are packed into a store, which natively is a temporary file.

use std::io::{self, Read, Seek, SeekFrom, Write};

use super::parquet::Blocks;
use super::tar::gzip::Holder;
use super::{Place, Sample, Sink};
use crate::Error;

const RUNS_PER_PAGE: usize = 32;

/// A sample, and how many it stands for: more than one only for rows that differ in their number.
type Run = (Sample, u64);

/// Where some runs are stored.
#[derive(Debug)]
struct Page {
    first_index: u64,
    offset: u64,
    bytes: usize,
}

/// Samples by index.
#[derive(Debug)]
pub(crate) struct Spool<S> {
    store: S,
    pages: Vec<Page>,
    /// The runs after the last page, and the index of their first sample.
    tail: (u64, Vec<Run>),
    /// The page that was read last, likewise.
    cached: (u64, Vec<Run>),
    len: u64,
    /// A fingerprint of the keys, their order, and the fields that were listed with them.
    pub digest: u64,
    pub blocks: Blocks,
    inflated: Holder,
}

impl<S: Read + Write + Seek> Sink for Spool<S> {
    fn push(&mut self, first: Sample, count: u64) -> Result<(), Error> {
        let fields =
            first.fields.iter().flat_map(|(name, value)| format!("{name}={value}").into_bytes());
        let parts = if let Place::Parts { parts, .. } = &first.place { &parts[..] } else { &[] };
        let fields = fields.chain(parts.iter().flat_map(|(_, place)| place.key().into_bytes()));
        // FNV-1a. Exported files hold the result, so it cannot be the standard library's hash.
        for byte in first.key().bytes().chain([0]).chain(count.to_le_bytes()).chain(fields) {
            self.digest = (self.digest ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
        self.blocks.push(&first, self.len);
        self.inflated.hold(&first);
        let too_many = || Error::Invalid("there are more inputs than can be counted".into());
        self.len = self.len.checked_add(count).ok_or_else(too_many)?;
        self.tail.1.push((first, count));
        if self.tail.1.len() == RUNS_PER_PAGE {
            self.store_tail().map_err(spool_error)?;
        }
        Ok(())
    }

    fn len(&self) -> u64 {
        self.len
    }
}

impl<S: Read + Write + Seek> Spool<S> {
    pub fn new(store: S) -> Self {
        Self {
            store,
            pages: Vec::new(),
            tail: (0, Vec::new()),
            cached: (0, Vec::new()),
            len: 0,
            blocks: Blocks::default(),
            inflated: Holder::default(),
            digest: 0xcbf2_9ce4_8422_2325,
        }
    }

    /// The sample at `index`, which is below `len`.
    pub fn get(&mut self, index: u64) -> Result<Sample, Error> {
        if let Some(sample) = find(&self.tail, index).or_else(|| find(&self.cached, index)) {
            return Ok(self.inflated.restore(sample));
        }
        self.read_page(index).map_err(spool_error)?;
        Ok(self.inflated.restore(find(&self.cached, index).expect("the index is below len")))
    }

    fn store_tail(&mut self) -> io::Result<()> {
        let (first_index, runs) = std::mem::replace(&mut self.tail, (self.len, Vec::new()));
        let bytes = postcard::to_stdvec(&runs).map_err(io::Error::other)?;
        let offset = self.store.seek(SeekFrom::End(0))?;
        self.pages.push(Page { first_index, offset, bytes: bytes.len() });
        self.store.write_all(&bytes)
    }

    fn read_page(&mut self, index: u64) -> io::Result<()> {
        let page = &self.pages[self.pages.partition_point(|page| page.first_index <= index) - 1];
        let mut bytes = vec![0; page.bytes];
        self.store.seek(SeekFrom::Start(page.offset))?;
        self.store.read_exact(&mut bytes)?;
        self.cached = (page.first_index, postcard::from_bytes(&bytes).map_err(io::Error::other)?);
        Ok(())
    }
}

fn find((first_index, runs): &(u64, Vec<Run>), index: u64) -> Option<Sample> {
    let mut offset = index.checked_sub(*first_index)?;
    for (first, count) in runs {
        if offset < *count {
            return Some(first.nth(offset));
        }
        offset -= count;
    }
    None
}

fn spool_error(error: io::Error) -> Error {
    Error::Io(format!("cannot keep the list of inputs in a temporary file (TMPDIR): {error}"))
}
