//! Serves fetched columns to the library, and checks each page's sizes before it believes them.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::{Buf, Bytes};
use flate2::read::MultiGzDecoder;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use crate::dataset::parquet::MAX_GROUP_BYTES;
use crate::{Fault, Stage};

/// The most values in one page. A dictionary's take memory at once.
const MAX_PAGE_VALUES: u64 = 1 << 28;
const DICTIONARY_PAGE: u64 = 2;
const GZIP_START: &[u8] = b"\x1f\x8b\x08";

/// Parts of a file, each with its offset.
pub(super) struct Pages {
    pub pieces: Vec<(u64, Bytes)>,
    /// The columns' ranges, the most that each declares it unpacks to, and whether it is gzipped.
    pub columns: Vec<(Range<u64>, u64, bool)>,
    /// What the pages that were read so far unpack to.
    pub unpacked: AtomicU64,
}

impl Pages {
    fn rest(&self, start: u64) -> Result<Bytes> {
        let mut pieces = self.pieces.iter().filter(|(offset, _)| *offset <= start);
        let found = pieces.rfind(|(offset, bytes)| start - offset <= bytes.len() as u64);
        let (offset, bytes) = found.ok_or_else(|| damaged("a page lies outside its column"))?;
        Ok(bytes.slice((start - offset) as usize..))
    }

    /// What the column around `offset` says that it unpacks to, and whether it is gzipped.
    fn column(&self, offset: u64) -> (u64, bool) {
        let found = self.columns.iter().find(|(range, ..)| range.contains(&offset));
        found.map_or((0, false), |(_, unpacked, gzipped)| (*unpacked, *gzipped))
    }
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.pieces.last().map_or(0, |(offset, bytes)| offset + bytes.len() as u64)
    }
}

impl ChunkReader for Pages {
    type T = bytes::buf::Reader<Bytes>;

    /// The library reads a page's header from here, and then reserves what that declares.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        let header = self.rest(start)?;
        if let Some([kind, bytes, values]) = declared(&header) {
            let so_far = self.unpacked.fetch_add(bytes, Ordering::Relaxed).saturating_add(bytes);
            let most_values = if kind == DICTIONARY_PAGE { bytes } else { MAX_PAGE_VALUES };
            if bytes > self.column(start).0 || values > most_values.min(MAX_PAGE_VALUES) {
                let why = format!(
                    "a page declares {values} values in {bytes} bytes, more than it can hold"
                );
                return Err(damaged(&why));
            } else if so_far > MAX_GROUP_BYTES {
                return Err(ParquetError::External(too_large(so_far).into()));
            }
            return Ok(header.reader());
        }
        Err(damaged("a page has no header"))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let mut page = self.rest(start)?;
        page.truncate(length);
        let (most, gzipped) = self.column(start);
        // The library's gzip does not stop at the declared size. Levels may come before the stream.
        let stream = || page.windows(GZIP_START.len()).position(|bytes| bytes == GZIP_START);
        if let Some(at) = gzipped.then(stream).flatten() {
            let mut unpacked = MultiGzDecoder::new(&page[at..]).take(most + 1);
            if io::copy(&mut unpacked, &mut io::sink()).is_ok_and(|bytes| bytes > most) {
                return Err(damaged("a page unpacks to more than its column declares"));
            }
        }
        if page.len() == length { Ok(page) } else { Err(damaged("a page ends outside its column")) }
    }
}

/// A page's kind, unpacked size and count of values. In Thrift's compact form its header starts with
/// three numbers, perhaps a checksum, and a struct that starts with the count.
fn declared(header: &[u8]) -> Option<[u64; 3]> {
    const NEXT_NUMBER: u8 = 0x15;
    const STRUCT: u8 = 0x0c;
    let mut bytes = header.iter().copied().peekable();
    let number = |bytes: &mut std::iter::Peekable<_>| {
        bytes.next_if_eq(&NEXT_NUMBER)?;
        let mut zigzag = 0;
        for (shift, byte) in (0..35).step_by(7).zip(bytes) {
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(zigzag >> 1);
            }
        }
        None
    };
    let [kind, unpacked, _packed] = [number(&mut bytes)?, number(&mut bytes)?, number(&mut bytes)?];
    let _checksum = number(&mut bytes);
    bytes.next_if(|field| field & 0x0f == STRUCT)?;
    Some([kind, unpacked, number(&mut bytes)?])
}

pub(super) fn too_large(bytes: u64) -> Fault {
    let why = format!(
        "its row group takes {bytes} bytes, over the limit of {MAX_GROUP_BYTES}; write the file \
         with smaller row groups"
    );
    Fault::new(Stage::Limits, why)
}

fn damaged(why: &str) -> ParquetError {
    ParquetError::General(why.into())
}
