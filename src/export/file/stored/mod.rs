//! Reads back a file that has a batch's name, and tells whose it is and whether it is sound.

mod holes;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::cannot;
use super::tensors::{CHECKSUM, LENGTH_BYTES, MAX_HEADER_BYTES, SUMMED_FROM};
use crate::Error;

/// How a batch's header begins: with its checksum, or with its errors if it has none.
const BEGINNINGS: [&str; 2] = [r#"{"__metadata__":{"crc32":""#, r#"{"__metadata__":{"errors":""#];
/// The unit in which a power cut turns data to zeros.
const BLOCK_BYTES: u64 = 4096;

pub enum Found {
    /// An export wrote it, and its header can be read.
    Batch(Stored),
    /// What is left of it begins as a batch does, or is blank.
    Damaged,
    Foreign,
    Nothing,
}

/// A batch's header, and its open file.
pub struct Stored {
    file: File,
    path: PathBuf,
    data_start: u64,
    header: Header,
}

#[derive(Deserialize)]
struct Header {
    #[serde(rename = "__metadata__", default)]
    metadata: BTreeMap<String, String>,
    #[serde(flatten)]
    tensors: BTreeMap<String, Tensor>,
}

#[derive(Deserialize)]
struct Tensor {
    shape: Vec<u64>,
    data_offsets: [u64; 2],
}

impl Found {
    pub fn at(path: &Path) -> Result<Self, Error> {
        match Self::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::Nothing),
            found => found.map_err(cannot("read", path)),
        }
    }

    fn read(path: &Path) -> io::Result<Self> {
        if !fs::metadata(path)?.is_file() {
            return Ok(Self::Foreign);
        }
        let (file, mut start) = (File::open(path)?, Vec::new());
        (&file).take(BLOCK_BYTES).read_to_end(&mut start)?;
        let length = u64::from_le_bytes(std::array::from_fn(|at| *start.get(at).unwrap_or(&0)));
        let text = start.get(LENGTH_BYTES as usize..).unwrap_or_default();
        let begins = |with: &&str| with.bytes().zip(text).all(|(wanted, &byte)| wanted == byte);
        let has_length = start.len() >= 4 && length <= MAX_HEADER_BYTES;
        let is_ours =
            BEGINNINGS.iter().any(begins) && (has_length || text.len() > LENGTH_BYTES as usize);

        let json = BufReader::new(text.chain(&file).take(length.min(MAX_HEADER_BYTES)));
        Ok(match serde_json::from_reader::<_, Header>(json) {
            Err(error) if error.is_io() => return Err(error.into()),
            Ok(header) if ["job", "recipe"].iter().all(|it| header.metadata.contains_key(*it)) => {
                let data_start = length.saturating_add(LENGTH_BYTES);
                Self::Batch(Stored { file, path: path.into(), data_start, header })
            }
            Ok(header) if !header.metadata.contains_key(CHECKSUM) => Self::Foreign,
            _ if is_ours || is_blank(&start) => Self::Damaged,
            _ => Self::Foreign,
        })
    }
}

impl Stored {
    /// An entry of the metadata, or nothing.
    pub fn text(&self, name: &str) -> &str {
        self.header.metadata.get(name).map_or("", String::as_str)
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.text(name)).ok()
    }

    /// The file, to be synced. Windows does that only for a writer, so not for a file that is read-only.
    pub fn into_syncable(self) -> Option<(File, PathBuf)> {
        let file = match cfg!(windows) {
            true => File::options().write(true).open(&self.path).ok()?,
            false => self.file,
        };
        Some((file, self.path))
    }

    /// Whether it has its full length, and its checksum, if it has one, is right.
    pub fn is_intact(&self) -> Result<bool, Error> {
        self.verify().map_err(cannot("read", &self.path))
    }

    /// Whether a file that has no checksum looks as if a power cut had damaged it.
    pub fn is_suspect(&self) -> Result<bool, Error> {
        Ok(self.is_unsummed() && !self.has_no_holes().map_err(cannot("read", &self.path))?)
    }

    /// The batch's number came with the checksum, so one damaged name does not hide it.
    fn is_unsummed(&self) -> bool {
        self.text(CHECKSUM).is_empty() && self.text("batch").is_empty()
    }

    fn verify(&self) -> io::Result<bool> {
        let data_bytes = self.header.tensors.values().map(|it| it.data_offsets[1]).max();
        if self.file.metadata()?.len() != self.data_start.saturating_add(data_bytes.unwrap_or(0)) {
            return Ok(false);
        }
        if self.is_unsummed() {
            return Ok(true);
        }
        let (mut bytes, mut sum) = (self.read_from(SUMMED_FROM)?, crc32fast::Hasher::new());
        while let piece @ [_, ..] = bytes.fill_buf()? {
            sum.update(piece);
            let read = piece.len();
            bytes.consume(read);
        }
        Ok(format!("{:08x}", sum.finalize()) == self.text(CHECKSUM))
    }

    fn read_from(&self, offset: u64) -> io::Result<BufReader<&File>> {
        (&self.file).seek(SeekFrom::Start(offset))?;
        Ok(BufReader::with_capacity(1 << 18, &self.file))
    }
}

fn is_blank(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}
