//! Zip archives, with zip64: the members that the directory lists, and one member's bytes.

mod names;

use std::cell::{Cell, RefCell};
use std::io;

use rawzip::{CompressionMethod, ReaderAt, ZipArchive, ZipFileHeaderRecord, ZipLocator};
use serde::{Deserialize, Serialize};

use self::names::{CodePage, Evidence};
use super::Trouble;
use super::host::Host;
use crate::{Error, Fault, Kind, Limits, Stage, StoredFile};

/// Holds the directory's end record with the longest comment, or any one record of the directory.
const BUFFER_BYTES: u64 = 256 << 10;
/// How much of the directory is fetched at once.
const STEP_BYTES: u64 = 4 << 20;
const LOCAL_HEADER_BYTES: u64 = 30;
/// Room for the extra fields of a member's own header, which the directory does not count.
const LIKELY_EXTRA_BYTES: u64 = 128;
/// No deflate stream grows by more.
const MAX_DEFLATE_RATIO: u64 = 1032;

/// Where one member lies, and what it must unpack to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ZipMember {
    pub name: String,
    offset: u64,
    /// Whether it is deflated, or why it cannot be unpacked.
    deflated: Result<bool, Fault>,
    packed_bytes: u64,
    pub bytes: u64,
    crc: u32,
}

/// The parts of an archive that are at hand. The library reads from these, and cannot wait for more.
#[derive(Default)]
struct Fetched {
    pieces: RefCell<Vec<(u64, Vec<u8>)>>,
    /// The first place that was asked for in vain.
    missed: Cell<Option<u64>>,
    /// Where the last read ended.
    reached: Cell<u64>,
}

impl ReaderAt for Fetched {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let pieces = self.pieces.borrow();
        let mut rests = pieces.iter().rev().filter_map(|(start, bytes)| {
            bytes.get(usize::try_from(offset.checked_sub(*start)?).ok()?..)
        });
        let rest = rests.find(|rest| !rest.is_empty()).unwrap_or_default();
        if rest.is_empty() {
            self.missed.set(self.missed.get().or(Some(offset)));
        }
        let len = rest.len().min(buffer.len());
        buffer[..len].copy_from_slice(&rest[..len]);
        self.reached.set(offset + len as u64);
        Ok(len)
    }
}

impl Fetched {
    async fn fetch(
        &self,
        host: &impl Host,
        file: &StoredFile,
        start: u64,
        len: u64,
    ) -> Result<(), Fault> {
        let bytes = host.read(file, start..start.saturating_add(len).min(file.size())).await?;
        self.pieces.borrow_mut().push((start, bytes));
        Ok(())
    }

    /// Makes sure that reading can go on from where it ended, for as far as one record can need.
    async fn keep_ahead(&self, host: &impl Host, file: &StoredFile) -> Result<(), Fault> {
        let from = self.reached.get().min(file.size());
        let to = (from + 2 * BUFFER_BYTES).min(file.size());
        let holds =
            |(start, bytes): &(u64, Vec<u8>)| *start <= from && to <= start + bytes.len() as u64;
        if self.pieces.borrow().iter().any(holds) {
            return Ok(());
        }
        self.pieces.take();
        self.fetch(host, file, from, STEP_BYTES).await
    }
}

/// Calls `each` with the archive's files, as stored.
pub(super) async fn list(
    host: &impl Host,
    file: &StoredFile,
    mut each: impl FnMut(ZipMember) -> Result<(), Error>,
) -> Result<(), Trouble> {
    // From the first name in an unknown code page on, the directory is read twice: it takes all
    // such names to tell which that is.
    let (mut given, mut evidence) = (0, None::<Evidence>);
    let walked = walk(host, file, |record| {
        match (names::stated(record), &mut evidence) {
            (Some(name), None) => {
                given += 1;
                return ZipMember::new(record, name).map_or(Ok(()), &mut each);
            }
            (Some(_), Some(_)) => {}
            (None, _) => evidence.get_or_insert_default().add(record.file_path().as_ref()),
        }
        Ok(())
    })
    .await;
    let Some(code_page) = evidence.map(CodePage::of) else { return walked };
    let mut seen = 0_u64;
    walk(host, file, |record| {
        seen += 1;
        if seen <= given {
            return Ok(());
        }
        let name = names::stated(record);
        let name = name.unwrap_or_else(|| code_page.decode(record.file_path().as_ref()));
        ZipMember::new(record, name).map_or(Ok(()), &mut each)
    })
    .await
}

/// Calls `each` with the directory's records.
async fn walk(
    host: &impl Host,
    file: &StoredFile,
    mut each: impl FnMut(&ZipFileHeaderRecord<'_>) -> Result<(), Error>,
) -> Result<(), Trouble> {
    let (fetched, mut buffer) = (Fetched::default(), vec![0; BUFFER_BYTES as usize]);
    let archive = locate(host, file, &fetched, &mut buffer).await?;
    fetched.reached.set(archive.directory_offset());
    let (mut entries, mut count) = (archive.entries(&mut buffer), 0);
    loop {
        fetched.keep_ahead(host, file).await?;
        let lost = |why| damaged(format!("its directory breaks off after {count} members: {why}"));
        match entries.next_entry().map_err(|error| lost(error.to_string()))? {
            Some(record) => each(&record)?,
            None if count >= archive.entries_hint() => return Ok(()),
            None => return Err(lost(format!("it declares {}", archive.entries_hint())).into()),
        }
        count += 1;
    }
}

/// Finds the directory. The library looks at the end, and then in up to three other places.
async fn locate<'a>(
    host: &impl Host,
    file: &StoredFile,
    fetched: &'a Fetched,
    buffer: &mut [u8],
) -> Result<ZipArchive<&'a Fetched>, Fault> {
    let mut start = file.size().saturating_sub(BUFFER_BYTES);
    for _ in 0..4 {
        fetched.fetch(host, file, start, BUFFER_BYTES).await?;
        let locator = ZipLocator::new().max_search_space(BUFFER_BYTES);
        let found = locator.locate_in_reader(fetched, buffer, file.size());
        match (fetched.missed.take().filter(|&missed| missed < file.size()), found) {
            (Some(missed), _) => start = missed,
            (None, Ok(archive)) => return Ok(archive),
            (None, Err(_)) => break,
        }
    }
    let (kind, why) = match &host.read(file, 0..file.size().min(23)).await?[..] {
        [] => (Kind::CutShort, "the file is empty"),
        [b'P', b'K', ..] => {
            (Kind::CutShort, "the archive is cut short: it has no directory at its end")
        }
        b"version https://git-lfs" => {
            (Kind::Unsupported, "the file is a Git LFS pointer, not the archive; run git lfs pull")
        }
        _ => (Kind::Unsupported, "the file is not a zip archive"),
    };
    Err(Fault::new(Stage::Read, why).of(kind))
}

impl ZipMember {
    /// `None` for a folder.
    fn new(record: &ZipFileHeaderRecord<'_>, name: String) -> Option<Self> {
        let refuse = |what: &str| {
            Err(Fault::new(Stage::Read, format!("the member is {what}")).of(Kind::Unsupported))
        };
        let deflated = match record.compression_method() {
            _ if record.flags().is_encrypted() => refuse("encrypted"),
            _ if record.mode().is_symlink() => refuse("a symbolic link"),
            CompressionMethod::STORE => Ok(false),
            CompressionMethod::DEFLATE => Ok(true),
            other => {
                refuse(&format!("packed with {other}; only stored and deflated ones are read"))
            }
        };
        (!name.ends_with('/')).then(|| Self {
            name,
            offset: record.local_header_offset(),
            deflated,
            packed_bytes: record.compressed_size_hint(),
            bytes: record.uncompressed_size_hint(),
            crc: record.crc32(),
        })
    }

    /// The member's bytes, unpacked and checked.
    pub async fn read(
        &self,
        host: &impl Host,
        file: &StoredFile,
        limits: &Limits,
    ) -> Result<Vec<u8>, Fault> {
        let deflated = self.deflated.clone()?;
        limits.check_file(self.bytes.max(self.packed_bytes))?;
        let packed = self.read_packed(host, file).await?;
        let bytes = if deflated { inflate(&packed, self.bytes)? } else { packed };
        if bytes.len() as u64 != self.bytes || crc32fast::hash(&bytes) != self.crc {
            return Err(damaged("the member does not match its checksum"));
        }
        Ok(bytes)
    }

    async fn read_packed(&self, host: &impl Host, file: &StoredFile) -> Result<Vec<u8>, Fault> {
        let from = |start: u64, len| start..start.saturating_add(len);
        let header_bytes = LOCAL_HEADER_BYTES + self.name.len() as u64 + LIKELY_EXTRA_BYTES;
        let likely = from(self.offset, self.packed_bytes.saturating_add(header_bytes));
        let mut bytes =
            host.read(file, likely.start.min(file.size())..likely.end.min(file.size())).await?;
        let Some([b'P', b'K', 3, 4, .., n0, n1, e0, e1]) =
            bytes.first_chunk::<{ LOCAL_HEADER_BYTES as usize }>().copied()
        else {
            return Err(damaged("the member is not where the directory says"));
        };
        let length = |low, high| u64::from(u16::from_le_bytes([low, high]));
        let data = from(LOCAL_HEADER_BYTES + length(n0, n1) + length(e0, e1), self.packed_bytes);
        if data.end > bytes.len() as u64 {
            return host.read(file, from(self.offset + data.start, self.packed_bytes)).await;
        }
        bytes.truncate(data.end as usize);
        bytes.drain(..data.start as usize);
        Ok(bytes)
    }
}

fn inflate(packed: &[u8], declared: u64) -> Result<Vec<u8>, Fault> {
    let wrong = || damaged(format!("the member does not inflate to its {declared} bytes"));
    let possible = declared <= (packed.len() as u64).saturating_mul(MAX_DEFLATE_RATIO);
    let len = usize::try_from(declared).ok().filter(|_| possible).ok_or_else(wrong)?;
    // One byte over lets the decompressor reach the end of the stream.
    let (mut bytes, mut filled) = (vec![0; len + 1], 0);
    let mut state = fdeflate::Decompressor::new();
    state.ignore_adler32();
    // The library takes a zlib stream, which is this one between a header and a checksum.
    for mut input in [&[0x78, 0x01], packed, &[0; 4]] {
        while !input.is_empty() && !state.is_done() {
            match state.read(input, &mut bytes, filled, false) {
                Ok((0, 0)) | Err(_) => return Err(wrong()),
                Ok((read, written)) => (input, filled) = (&input[read..], filled + written),
            }
        }
    }
    bytes.truncate(filled);
    Ok(bytes)
}

fn damaged(why: impl std::fmt::Display) -> Fault {
    Fault::new(Stage::Read, format!("the archive is damaged: {why}")).of(Kind::Damaged)
}
