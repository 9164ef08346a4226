//! The pages of one column chunk. Their sizes are checked before they are believed, and none may
//! unpack to more than it declares, which the library's own codecs do not see to.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::{Buf, Bytes};
use flate2::read::MultiGzDecoder;
use parquet::basic::CompressionCodec as Codec;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::{MAX_GROUP_BYTES, too_large};

pub(super) const CODECS: [Codec; 4] =
    [Codec::UNCOMPRESSED, Codec::SNAPPY, Codec::GZIP, Codec::ZSTD];
const DICTIONARY_PAGE: u64 = 2;

pub(super) struct Pages {
    /// It parses the headers and checks the checksums, and is told that nothing is compressed.
    packed: SerializedPageReader<Chunk>,
    chunk: Arc<Chunk>,
    codec: Codec,
    /// How many of the values that the footer declares are still to come.
    values_left: u64,
    /// What the row group's pages have unpacked to so far.
    group_bytes: Arc<AtomicU64>,
}

struct Chunk {
    /// Where its bytes start in the file.
    offset: u64,
    bytes: Bytes,
    /// What the footer says that it unpacks to.
    unpacked: u64,
    /// What the last header says that its page unpacks to.
    page_bytes: AtomicU64,
}

impl Pages {
    pub fn new(
        about: &ColumnChunkMetaData,
        bytes: Bytes,
        group_bytes: Arc<AtomicU64>,
    ) -> Result<Self> {
        let (offset, unpacked) = (about.byte_range().0, about.uncompressed_size().unsigned_abs());
        let chunk = Arc::new(Chunk { offset, bytes, unpacked, page_bytes: 0.into() });
        let plain = about.clone().into_builder().set_compression_codec(Codec::UNCOMPRESSED);
        let packed = SerializedPageReader::new(chunk.clone(), &plain.build()?, 0, None)?;
        let (codec, values_left) = (about.compression_codec(), about.num_values().unsigned_abs());
        Ok(Self { packed, chunk, codec, values_left, group_bytes })
    }

    /// The first `plain` bytes are levels, which are never compressed.
    fn unpack(&self, page: &mut Bytes, plain: usize) -> Result<()> {
        let size = self.chunk.page_bytes.load(Relaxed);
        let so_far = self.group_bytes.fetch_add(size, Relaxed) + size;
        if so_far > MAX_GROUP_BYTES {
            return Err(ParquetError::External(too_large(so_far).into()));
        } else if self.codec == Codec::UNCOMPRESSED {
            return Ok(());
        }
        let mut whole = vec![0; size as usize];
        let split = page.split_at_checked(plain).zip(whole.split_at_mut_checked(plain));
        let ((levels, packed), (start, rest)) =
            split.ok_or_else(|| damaged("a page is shorter than its levels"))?;
        start.copy_from_slice(levels);
        let found = match self.codec {
            _ if rest.is_empty() => Ok(0),
            Codec::SNAPPY => snap::raw::Decoder::new().decompress(packed, rest).map_err(Into::into),
            Codec::GZIP => gzip(packed, rest),
            _ => zstd(packed, rest),
        };
        if found.ok() != Some(rest.len()) {
            return Err(damaged("a page cannot be unpacked"));
        }
        *page = whole.into();
        Ok(())
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.packed.get_next_page()? else { return Ok(None) };
        if page.is_data_page() {
            let left = self.values_left.checked_sub(page.num_values().into());
            self.values_left = left.ok_or_else(|| damaged(OVERFULL))?;
        }
        match &mut page {
            Page::DataPageV2 { is_compressed: false, .. } => {}
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                self.unpack(buf, def_levels_byte_len.saturating_add(*rep_levels_byte_len) as usize)?
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => self.unpack(buf, 0)?,
        }
        Ok(Some(page))
    }

    /// Rows are told apart by their levels, so nothing looks ahead or skips.
    fn at_record_boundary(&mut self) -> Result<bool> {
        Ok(false)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        Err(ParquetError::NYI("looking ahead".into()))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.get_next_page().map(drop)
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl Chunk {
    fn rest(&self, start: u64) -> Result<Bytes> {
        let at = start.checked_sub(self.offset).filter(|at| *at <= self.bytes.len() as u64);
        Ok(self.bytes.slice(at.ok_or_else(|| damaged(OUTSIDE))? as usize..))
    }
}

impl Length for Chunk {
    fn len(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }
}

impl ChunkReader for Chunk {
    type T = bytes::buf::Reader<Bytes>;

    /// The library reads a page's header from here, and keeps the unpacked size to itself.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        let header = self.rest(start)?;
        let [kind, bytes, values] =
            declared(&header).ok_or_else(|| damaged("a page has no header"))?;
        // A dictionary's values take memory at once.
        if bytes > self.unpacked || (kind == DICTIONARY_PAGE && values > bytes) {
            return Err(damaged(OVERFULL));
        }
        self.page_bytes.store(bytes, Relaxed);
        Ok(header.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let rest = self.rest(start)?;
        if length <= rest.len() { Ok(rest.slice(..length)) } else { Err(damaged(OUTSIDE)) }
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

fn gzip(packed: &[u8], into: &mut [u8]) -> io::Result<usize> {
    let mut decoder = MultiGzDecoder::new(packed);
    decoder.read_exact(into)?;
    // Only reading past the end checks the checksum.
    Ok(into.len() + decoder.read(&mut [0])?)
}

#[cfg(feature = "parquet")]
fn zstd(packed: &[u8], into: &mut [u8]) -> io::Result<usize> {
    zstd::bulk::decompress_to_buffer(packed, into)
}

/// The other library is faster, but is written in C.
#[cfg(not(feature = "parquet"))]
fn zstd(packed: &[u8], into: &mut [u8]) -> io::Result<usize> {
    let mut decoder = ruzstd::decoding::FrameDecoder::new();
    let found = decoder.decode_all(packed, into).map_err(io::Error::other)?;
    match decoder.get_checksum_from_data() {
        stored @ Some(_) if stored != decoder.get_calculated_checksum() => {
            Err(io::ErrorKind::InvalidData.into())
        }
        _ => Ok(found),
    }
}

const OUTSIDE: &str = "a page lies outside its column";
const OVERFULL: &str = "a page declares more than its column holds";

pub(super) fn damaged(why: &str) -> ParquetError {
    ParquetError::General(why.into())
}
