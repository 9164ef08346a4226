//! The pages of one column chunk. Their sizes are checked before they are believed, and none may
//! unpack to more than it declares, which the library's own codecs do not see to.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use parquet::basic::CompressionCodec as Codec;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::source::{Header, Source};
use super::spots::Spots;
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
    /// It is told of each page, if the column's values are to be found again.
    spots: Option<Spots>,
}

struct Chunk {
    /// Where it lies in the file.
    range: Range<u64>,
    source: Source,
    /// What the footer says that it unpacks to.
    unpacked: u64,
    /// What the last header says that its page unpacks to.
    page_bytes: AtomicU64,
    /// Where that page's own bytes start.
    page_offset: AtomicU64,
}

impl Pages {
    pub fn new(
        about: &ColumnChunkMetaData,
        source: Source,
        spots: Option<Spots>,
        group_bytes: Arc<AtomicU64>,
    ) -> Result<Self> {
        let ((start, len), unpacked) =
            (about.byte_range(), about.uncompressed_size().unsigned_abs());
        let (range, page_bytes, page_offset) = (start..start + len, 0.into(), 0.into());
        let chunk = Arc::new(Chunk { range, source, unpacked, page_bytes, page_offset });
        let plain = about.clone().into_builder().set_compression_codec(Codec::UNCOMPRESSED);
        let packed = SerializedPageReader::new(chunk.clone(), &plain.build()?, 0, None)?;
        let (codec, values_left) = (about.compression_codec(), about.num_values().unsigned_abs());
        Ok(Self { packed, chunk, codec, values_left, group_bytes, spots })
    }

    /// Takes note of a page's `values`, which lie `plain` bytes into it.
    fn spot(&self, values: Bytes, plain: usize, snappy: Option<&[u8]>, is_dictionary: bool) {
        let offset = self.chunk.page_offset.load(Relaxed) + plain as u64;
        self.spots
            .iter()
            .for_each(|spots| spots.add(values.clone(), offset, snappy, is_dictionary));
    }

    /// The first `plain` bytes are levels, which are never compressed.
    fn unpack(&self, page: &mut Bytes, plain: usize, is_dictionary: bool) -> Result<()> {
        let size = self.chunk.page_bytes.load(Relaxed);
        let so_far = self.group_bytes.fetch_add(size, Relaxed) + size;
        if so_far > MAX_GROUP_BYTES {
            return Err(ParquetError::External(too_large(so_far).into()));
        } else if self.codec == Codec::UNCOMPRESSED {
            self.spot(page.clone(), 0, None, is_dictionary);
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
        let whole = Bytes::from(whole);
        if self.codec == Codec::SNAPPY {
            self.spot(whole.slice(plain..), plain, Some(packed), is_dictionary);
        }
        *page = whole;
        Ok(())
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut page = loop {
            match self.packed.get_next_page()? {
                // pyarrow can write an empty page among lists, and the library takes one for the end.
                Some(page) if page.is_data_page() && page.num_values() == 0 => {}
                Some(page) => break page,
                None => return Ok(None),
            }
        };
        if page.is_data_page() {
            let left = self.values_left.checked_sub(page.num_values().into());
            self.values_left = left.ok_or_else(|| damaged(OVERFULL))?;
        }
        match &mut page {
            Page::DataPageV2 { buf, is_compressed: false, .. } => {
                self.spot(buf.clone(), 0, None, false)
            }
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                let levels = def_levels_byte_len.saturating_add(*rep_levels_byte_len);
                self.unpack(buf, levels as usize, false)?
            }
            Page::DataPage { buf, .. } => self.unpack(buf, 0, false)?,
            Page::DictionaryPage { buf, .. } => self.unpack(buf, 0, true)?,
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
    fn inside(&self, range: Range<u64>) -> Result<Range<u64>> {
        let is_inside = [self.range.start, range.start, range.end, self.range.end].is_sorted();
        if is_inside { Ok(range) } else { Err(damaged(OUTSIDE)) }
    }
}

impl Length for Chunk {
    fn len(&self) -> u64 {
        self.range.end
    }
}

impl ChunkReader for Chunk {
    type T = Header;

    /// The library reads a page's header from here, and keeps the unpacked size to itself.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        let header = Header::new(self.source.clone(), self.inside(start..self.range.end)?)?;
        let [kind, bytes, values] =
            declared(&header.held).ok_or_else(|| damaged("a page has no header"))?;
        // A dictionary's values take memory at once.
        if bytes > self.unpacked || (kind == DICTIONARY_PAGE && values > bytes) {
            return Err(damaged(OVERFULL));
        }
        self.page_bytes.store(bytes, Relaxed);
        Ok(header)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.page_offset.store(start, Relaxed);
        Ok(self.source.read(self.inside(start..start.saturating_add(length as u64))?)?)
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
