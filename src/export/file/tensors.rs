//! Writes a safetensors file as its data arrives, and the header last.
//!
//! The `safetensors` crate needs every tensor's shape before it writes a byte. Here a shape is
//! known only once the last item has loaded or failed, and waiting would hold them all in memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use crc32fast::Hasher;
use serde_json::json;

use super::PendingFile;
use crate::{DType, Error};

/// Readers refuse a longer header.
pub const MAX_HEADER_BYTES: u64 = 100_000_000;
/// The header's length comes first, as a little-endian `u64`.
pub const LENGTH_BYTES: u64 = 8;
/// The header's entry that holds the metadata.
pub const METADATA: &str = "__metadata__";
/// The metadata's first entry: the CRC-32, in eight hex digits, of all the bytes that follow them.
pub const CHECKSUM: &str = "crc32";
pub const SUMMED_FROM: u64 = LENGTH_BYTES + r#"{"__metadata__":{"crc32":"00000000"#.len() as u64;

struct Tensor {
    /// Its place in the header.
    place: usize,
    name: String,
    dtype: DType,
    shape: Vec<usize>,
    bytes: Range<u64>,
    sum: Option<Hasher>,
}

/// A safetensors file being written: `write` a tensor's bytes, `end_tensor`, and so on; `finish`.
pub struct TensorFile {
    file: PendingFile,
    data_start: u64,
    tensors: Vec<Tensor>,
    written: u64,
    /// Of the current tensor. A file that is not written in sequence has no checksum.
    sum: Option<Hasher>,
}

impl TensorFile {
    /// Starts a file with room for a header of `header_bytes`.
    ///
    /// If the header turns out longer, or a tensor is not aligned for its type, `finish` copies
    /// the data once. The same calls always give the same bytes.
    pub fn create(path: &Path, header_bytes: usize) -> Result<Self, Error> {
        // Starting on a page keeps the kernel from handling each page of a write twice.
        let data_start = (LENGTH_BYTES + header_bytes as u64).next_multiple_of(4096);
        let data_start = data_start.min(MAX_HEADER_BYTES);
        let (file, sum) = (PendingFile::create(path)?, Some(Hasher::new()));
        Ok(Self { file, data_start, tensors: Vec::new(), written: 0, sum })
    }

    /// Appends to the current tensor.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.sum.iter_mut().for_each(|sum| sum.update(bytes));
        self.put(self.written, bytes)
    }

    /// Starts the last `bytes` on their way to the disk.
    pub fn hasten(&self, bytes: usize) {
        self.file.hasten(self.data_start + self.written - bytes as u64, bytes as u64);
    }

    /// Writes at `offset` from the current tensor's start.
    #[cfg(feature = "hdf5")]
    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        self.sum = None;
        self.put(self.tensor_start() + offset, bytes)
    }

    fn put(&mut self, start: u64, bytes: &[u8]) -> Result<(), Error> {
        self.written = self.written.max(start + bytes.len() as u64);
        self.file.with(|file| file.seek(SeekFrom::Start(self.data_start + start)))?;
        self.file.write(bytes)
    }

    /// Names the bytes written since the last tensor ended. Names must differ. The header lists
    /// the tensors by their `place`.
    pub fn end_tensor(
        &mut self,
        place: usize,
        name: &str,
        dtype: DType,
        shape: &[usize],
    ) -> Result<(), Error> {
        if name == METADATA {
            return Err(Error::Invalid(format!("safetensors reserves the name {METADATA}")));
        }
        let bytes = self.tensor_start()..self.written;
        let wanted = shape.iter().fold(dtype.size() as u64, |n, &d| n.saturating_mul(d as u64));
        assert_eq!(bytes.end - bytes.start, wanted, "the bytes of {name} must fill its shape");
        let sum = self.sum.as_mut().map(std::mem::take);
        self.tensors.push(Tensor {
            place,
            name: name.to_owned(),
            dtype,
            shape: shape.to_vec(),
            bytes,
            sum,
        });
        Ok(())
    }

    /// Forgets the bytes written since the last tensor ended.
    #[cfg(feature = "hdf5")]
    pub fn discard_tensor(&mut self) -> Result<(), Error> {
        self.written = self.tensor_start();
        self.file.with(|file| file.set_len(self.data_start + self.written))
    }

    /// Writes the header. The file is then ready to be put in place.
    pub fn finish(mut self, mut metadata: BTreeMap<&str, String>) -> Result<PendingFile, Error> {
        if self.sum.is_some() {
            metadata.insert(CHECKSUM, "0".repeat(8));
        }
        let metadata = &metadata;
        let aligned =
            |tensor: &Tensor| tensor.bytes.start.is_multiple_of(tensor.dtype.size() as u64);
        let header = header(&self.tensors, metadata)?;
        if LENGTH_BYTES + header.len() as u64 > self.data_start || !self.tensors.iter().all(aligned)
        {
            return self.rewrite(metadata);
        }
        let framed = self.framed(header, self.data_start);
        self.file.with(|file| file.rewind().and_then(|()| file.write_all(&framed)))?;
        Ok(self.file)
    }

    /// Copies the tensors to a new file, widest type first, which aligns them all.
    fn rewrite(mut self, metadata: &BTreeMap<&str, String>) -> Result<PendingFile, Error> {
        self.tensors.sort_by_key(|tensor| Reverse(tensor.dtype.size()));
        let mut sources = Vec::new();
        let mut end = 0;
        for tensor in &mut self.tensors {
            let start = end;
            end += tensor.bytes.end - tensor.bytes.start;
            sources.push(std::mem::replace(&mut tensor.bytes, start..end));
        }
        let header = header(&self.tensors, metadata)?;
        let data_start = (LENGTH_BYTES + header.len() as u64).next_multiple_of(8);

        let mut copy = PendingFile::create(self.file.path())?;
        copy.write(&self.framed(header, data_start))?;
        for source in sources {
            self.file.with(|file| file.seek(SeekFrom::Start(self.data_start + source.start)))?;
            let length = source.end - source.start;
            self.file.with(|from| Ok(copy.with(|to| io::copy(&mut from.take(length), to))))??;
        }
        Ok(copy)
    }

    /// The header behind its length, padded with spaces up to `data_start`, with its checksum.
    fn framed(&self, header: Vec<u8>, data_start: u64) -> Vec<u8> {
        let mut bytes = (data_start - LENGTH_BYTES).to_le_bytes().to_vec();
        bytes.extend(header);
        bytes.resize(data_start as usize, b' ');
        if self.sum.is_some() {
            let (before, summed) = bytes.split_at_mut(SUMMED_FROM as usize);
            let mut sum = Hasher::new();
            sum.update(summed);
            self.tensors.iter().flat_map(|tensor| &tensor.sum).for_each(|next| sum.combine(next));
            let digits = format!("{:08x}", sum.finalize());
            before[SUMMED_FROM as usize - digits.len()..].copy_from_slice(digits.as_bytes());
        }
        bytes
    }

    fn tensor_start(&self) -> u64 {
        self.tensors.last().map_or(0, |tensor| tensor.bytes.end)
    }
}

fn header(tensors: &[Tensor], metadata: &BTreeMap<&str, String>) -> Result<Vec<u8>, Error> {
    // Entry by entry: a tree of JSON values would take a kilobyte for each tensor.
    let (sum, rest): (BTreeMap<_, _>, BTreeMap<_, _>) =
        metadata.iter().partition(|it| *it.0 == CHECKSUM);
    let entries =
        sum.iter().chain(&rest).map(|(name, text)| format!("{}:{}", json!(name), json!(text)));
    let mut header = format!("{{{}:{{{}}}", json!(METADATA), Vec::from_iter(entries).join(","));
    let mut tensors = Vec::from_iter(tensors);
    tensors.sort_by_key(|tensor| tensor.place);
    for Tensor { name, dtype, shape, bytes, .. } in tensors {
        let dtype = format!("{dtype:?}").to_uppercase();
        let entry =
            json!({ "dtype": dtype, "shape": shape, "data_offsets": [bytes.start, bytes.end] });
        header += &format!(",{}:{entry}", json!(name));
    }
    header.push('}');
    if header.len() as u64 > MAX_HEADER_BYTES {
        return Err(Error::Invalid(format!(
            "the file's header would take {} bytes, and safetensors allows {MAX_HEADER_BYTES}; \
             put fewer keys in one file",
            header.len()
        )));
    }
    Ok(header.into_bytes())
}
