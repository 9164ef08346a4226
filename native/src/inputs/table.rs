//! The numbered list of inputs. A long one moves to a temporary file, so memory does not grow.

use std::io::{self, Read, Seek, SeekFrom, Write};

use patchfeed::Error;
use tempfile::SpooledTempFile;

use super::Input;

const IN_MEMORY_BYTES: usize = 1 << 20;
const RUNS_PER_BLOCK: usize = 64;

/// An input, and how many it stands for: more than one only for the rows of a dataset.
type Run = (Input, u64);

struct Block {
    first_index: u64,
    offset: u64,
    bytes: usize,
}

/// Inputs by index.
pub struct Inputs {
    store: SpooledTempFile,
    blocks: Vec<Block>,
    /// The runs after the last block, and the index of their first input.
    tail: (u64, Vec<Run>),
    /// The block that was read last, likewise.
    cached: (u64, Vec<Run>),
    len: u64,
    digest: u64,
}

impl Inputs {
    pub(super) fn new() -> Self {
        Self {
            store: SpooledTempFile::new(IN_MEMORY_BYTES),
            blocks: Vec::new(),
            tail: (0, Vec::new()),
            cached: (0, Vec::new()),
            len: 0,
            digest: 0xcbf2_9ce4_8422_2325,
        }
    }

    pub(super) fn push(&mut self, input: Input, count: u64) -> Result<(), Error> {
        // FNV-1a. Exported files hold the result, so it cannot be the standard library's hash.
        for byte in input.key().bytes().chain([0]).chain(count.to_le_bytes()) {
            self.digest = (self.digest ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
        let too_many = || Error::Invalid("there are more inputs than can be counted".into());
        self.len = self.len.checked_add(count).ok_or_else(too_many)?;
        self.tail.1.push((input, count));
        if self.tail.1.len() == RUNS_PER_BLOCK {
            self.store_tail().map_err(spool_error)?;
        }
        Ok(())
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// A fingerprint of the keys and their order.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// The input at `index`, which is below `len`.
    pub fn get(&mut self, index: u64) -> Result<Input, Error> {
        if let Some(input) = find(&self.tail, index).or_else(|| find(&self.cached, index)) {
            return Ok(input);
        }
        self.read_block(index).map_err(spool_error)?;
        Ok(find(&self.cached, index).expect("the index is below len"))
    }

    fn store_tail(&mut self) -> io::Result<()> {
        let (first_index, runs) = std::mem::replace(&mut self.tail, (self.len, Vec::new()));
        let bytes = postcard::to_stdvec(&runs).map_err(io::Error::other)?;
        let offset = self.store.seek(SeekFrom::End(0))?;
        self.blocks.push(Block { first_index, offset, bytes: bytes.len() });
        self.store.write_all(&bytes)
    }

    fn read_block(&mut self, index: u64) -> io::Result<()> {
        let block = &self.blocks[self.blocks.partition_point(|b| b.first_index <= index) - 1];
        let mut bytes = vec![0; block.bytes];
        self.store.seek(SeekFrom::Start(block.offset))?;
        self.store.read_exact(&mut bytes)?;
        self.cached = (block.first_index, postcard::from_bytes(&bytes).map_err(io::Error::other)?);
        Ok(())
    }
}

fn find((first_index, runs): &(u64, Vec<Run>), index: u64) -> Option<Input> {
    let mut offset = index.checked_sub(*first_index)?;
    for (input, count) in runs {
        if offset < *count {
            let mut input = input.clone();
            if let Input::Row { row, .. } = &mut input {
                *row = offset;
            }
            return Some(input);
        }
        offset -= count;
    }
    None
}

fn spool_error(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::Io(format!("cannot keep the list of inputs in {} (TMPDIR): {error}", folder.display()))
}
