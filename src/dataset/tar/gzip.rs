//! A gzipped shard. It is inflated once into the host's scratch storage, and read there by ranges.

use std::collections::HashMap;
use std::io::{self, BufRead, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use flate2::bufread::GzDecoder;
use serde::{Deserialize, Serialize};

use crate::dataset::host::{Host, Kept, REMOTE_READ_AHEAD_BYTES};
use crate::dataset::names::{extension, is_among};
use crate::dataset::{Place, Sample};
use crate::{Fault, Kind, Location, Stage, StoredFile};

pub(super) const MAGIC: &[u8] = b"\x1f\x8b";
/// A shard may inflate to this many times its size, and so many bytes more.
const MAX_RATIO: u64 = 100;
const FREE_BYTES: u64 = 64 << 20;
/// How much is inflated, and kept, at a time.
const PIECE_BYTES: u64 = 1 << 20;

pub(in crate::dataset) fn is_named(shard: &Location) -> bool {
    is_among(extension(&shard.file_name()), &["gz", "tgz"])
}

/// The plain tar in a gzipped shard. Its storage is freed with the last clone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inflated {
    pub len: u64,
    /// They cannot be stored, or go to another process.
    #[serde(skip)]
    pieces: Option<Arc<[Kept]>>,
}

impl PartialEq for Inflated {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len
    }
}

impl Eq for Inflated {}

/// Why a shard was not inflated to its end.
pub(super) struct Stop {
    pub fault: Fault,
    /// How many of the bytes before that have passed a checksum.
    pub checked: u64,
}

impl Inflated {
    /// All that can be inflated, or none if the file is not gzipped after all.
    pub(super) async fn of(
        host: &impl Host,
        file: &StoredFile,
    ) -> Result<Option<(Self, Option<Stop>)>, Fault> {
        let mut inflater = Inflater::new(file);
        inflater.feed(host).await?;
        if !inflater.decoder.get_ref().0.get_ref().starts_with(MAGIC) {
            return Ok(None);
        }
        let mut pieces = Vec::new();
        while let Some(piece) = inflater.next(host).await? {
            let kept = host.keep(piece).await;
            pieces.push(kept.map_err(|fault| fault.within("cannot keep the inflated shard"))?);
        }
        let Inflater { len, checked, fault, .. } = inflater;
        let inflated = Self { len, pieces: Some(pieces.into()) };
        Ok(Some((inflated, fault.map(|fault| Stop { fault, checked }))))
    }

    /// Exactly these bytes. Away from the pieces, that takes inflating all that lies before them.
    pub async fn read(
        &self,
        host: &impl Host,
        file: &StoredFile,
        range: Range<u64>,
    ) -> Result<Vec<u8>, Fault> {
        let within = |number: u64| {
            let at = |offset: u64| offset.saturating_sub(number * PIECE_BYTES).min(PIECE_BYTES);
            at(range.start)..at(range.end)
        };
        let (end, mut bytes) = (range.end.div_ceil(PIECE_BYTES), Vec::new());
        if let Some(pieces) = &self.pieces {
            for number in (range.start / PIECE_BYTES..end).filter(|_| !range.is_empty()) {
                bytes.extend(host.kept(&pieces[number as usize], within(number)).await?);
            }
        } else {
            let mut inflater = Inflater::new(file);
            for Range { start, end } in (0..end).map(within) {
                let piece = inflater.next(host).await?.unwrap_or_default();
                bytes.extend(piece.get(start as usize..end as usize).unwrap_or_default());
            }
        }
        match bytes.len() as u64 == range.end - range.start {
            true => Ok(bytes),
            false => {
                Err(Fault::new(Stage::Read, "the shard inflates to less than it did")
                    .of(Kind::Changed))
            }
        }
    }
}

/// Holds on to the inflated shards of samples that are stored as bytes.
#[derive(Debug, Default)]
pub(in crate::dataset) struct Holder(HashMap<StoredFile, Inflated>);

impl Holder {
    pub fn hold(&mut self, sample: &Sample) {
        if let Place::Member { shard, entry } = &sample.place
            && let Some(inflated) = &entry.inflated
        {
            self.0.entry(entry.file(shard)).or_insert_with(|| inflated.clone());
        }
    }

    /// Gives a sample back what it lost when it was stored.
    pub fn restore(&self, mut sample: Sample) -> Sample {
        if let Place::Member { shard, entry } = &mut sample.place
            && entry.inflated.is_some()
        {
            entry.inflated = self.0.get(&entry.file(shard)).cloned();
        }
        sample
    }
}

/// Gives the bytes of all of a file's gzip members, a piece at a time.
struct Inflater<'a> {
    file: &'a StoredFile,
    decoder: GzDecoder<Input>,
    /// Whether the decoder has ended its member.
    is_between: bool,
    fetched: u64,
    len: u64,
    checked: u64,
    is_done: bool,
    fault: Option<Fault>,
}

impl<'a> Inflater<'a> {
    fn new(file: &'a StoredFile) -> Self {
        let (decoder, fault) = (GzDecoder::new(Input::default()), None);
        Self {
            file,
            decoder,
            is_between: false,
            fetched: 0,
            len: 0,
            checked: 0,
            is_done: false,
            fault,
        }
    }

    /// Only the last piece is short. An error is the store's, and damage is left in `fault`.
    async fn next(&mut self, host: &impl Host) -> Result<Option<Vec<u8>>, Fault> {
        let most = self.file.size().saturating_mul(MAX_RATIO).saturating_add(FREE_BYTES);
        if self.len > most && !self.is_done {
            let why = format!(
                "the shard inflates to over {most} bytes, which is the limit for its size; unpack \
                 it to a plain .tar"
            );
            self.stop(Fault::new(Stage::Limits, why));
        }
        let (mut piece, mut filled) = (vec![0; PIECE_BYTES as usize], 0);
        while filled < piece.len() && !self.is_done {
            match if self.is_between {
                self.begin()
            } else {
                self.decoder.read(&mut piece[filled..])
            } {
                Ok(0) => self.pass_seam(),
                Ok(found) => (filled, self.len) = (filled + found, self.len + found as u64),
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => {
                    let why = format!(
                        "the shard is damaged: {error}; what no checksum has passed is lost"
                    );
                    self.stop(Fault::new(Stage::Read, why).of(Kind::Damaged));
                }
                Err(_) if self.fetched < self.file.size() => self.feed(host).await?,
                Err(_) if self.is_between => self.is_done = true,
                Err(_) => {
                    let why = format!(
                        "the shard is cut short at byte {}; any later members are lost",
                        self.fetched
                    );
                    self.stop(Fault::new(Stage::Read, why).of(Kind::CutShort));
                }
            }
        }
        piece.truncate(filled);
        Ok((filled > 0).then_some(piece))
    }

    /// A member has ended, and passed its checksum; or the next one has begun.
    fn pass_seam(&mut self) {
        (self.checked, self.is_between) = (self.len, !self.is_between);
    }

    /// Starts the next member, past the zeros that tar pads its output with. It gives no bytes.
    fn begin(&mut self) -> io::Result<usize> {
        let input = self.decoder.get_mut();
        while input.fill_buf()?[0] == 0 {
            input.consume(1);
        }
        self.decoder = GzDecoder::new(std::mem::take(input));
        Ok(0)
    }

    async fn feed(&mut self, host: &impl Host) -> Result<(), Fault> {
        let start = self.fetched;
        self.fetched = self.file.size().min(start + REMOTE_READ_AHEAD_BYTES);
        self.decoder.get_mut().0 = Cursor::new(host.read(self.file, start..self.fetched).await?);
        Ok(())
    }

    fn stop(&mut self, fault: Fault) {
        (self.is_done, self.fault) = (true, Some(fault));
    }
}

/// What was fetched last. At its end it would block, and the decoder goes on once there is more.
#[derive(Default)]
struct Input(Cursor<Vec<u8>>);

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Some(self.0.fill_buf()?)
            .filter(|rest| !rest.is_empty())
            .ok_or(io::ErrorKind::WouldBlock.into())
    }

    fn consume(&mut self, count: usize) {
        self.0.consume(count);
    }
}

impl Read for Input {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.0.read(into)
    }
}
