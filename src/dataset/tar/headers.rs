//! Finds a shard's members from its headers, past joins, holes and damage.

use std::collections::HashMap;
use std::ops::Range;

use tar::{EntryType, GnuExtSparseHeader, Header, PaxExtensions};

use crate::dataset::host::{Host, Window};
use crate::store::key::bytes_key;
use crate::{Fault, Kind, Stage};

const BLOCK_BYTES: u64 = 512;
/// Two blocks of zeros end an archive.
const END_BYTES: u64 = 2 * BLOCK_BYTES;
/// GNU tar and Python then pad it to a multiple of this.
const RECORD_BYTES: u64 = 20 * BLOCK_BYTES;
/// What other usual blocking factors pad it to, in blocks.
const OTHER_RECORDS: [u64; 7] = [64, 126, 128, 256, 512, 1024, 2048];
/// The most in a header that gives a long name or other attributes.
const MAX_EXTENDED_HEADER_BYTES: u64 = 1 << 20;
const MAX_NAME_BYTES: usize = 4096;
/// How far the next header is looked for, after zeros or damage.
const MAX_GAP_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub(super) struct Member {
    pub name: String,
    /// Where its header ends. A hard link's bytes lie elsewhere.
    pub offset: u64,
    pub bytes: Result<Range<u64>, Fault>,
}

impl Member {
    pub fn family(&self) -> &str {
        super::group::family(self.name.trim_start_matches("./"))
    }
}

#[derive(Default)]
pub(super) struct Listing {
    pub members: Vec<Member>,
    /// The first thing that is wrong with the shard.
    pub fault: Option<Fault>,
    pub later_faults: u64,
    /// How many further archives follow the first.
    pub joins: u64,
}

/// What extended headers say of the member that follows them.
#[derive(Clone, Default)]
struct Overrides {
    name: Option<Vec<u8>>,
    target: Option<Vec<u8>>,
    size: Option<u64>,
    sparse: bool,
    unread: Option<Fault>,
}

/// Where a scan stands between two stretches of a shard.
#[derive(Clone, Default)]
pub(super) struct Progress {
    /// Where the next header is.
    next: u64,
    archive: u64,
    overrides: Overrides,
    stored: HashMap<String, Range<u64>>,
}

impl Progress {
    /// Without the members so far, to which a later hard link is then broken.
    pub fn unlinked(self) -> Self {
        Self { stored: HashMap::new(), ..self }
    }
}

struct Scan<'a, 'w, H> {
    window: &'a mut Window<'w, H>,
    size: u64,
    listing: Listing,
    /// Where the current archive starts.
    archive: u64,
    overrides: Overrides,
    /// For hard links to find.
    stored: HashMap<String, Range<u64>>,
}

/// Reads the headers in the next `bytes` of the shard, up to so many `members`, and says where it
/// stopped if there are more.
pub(super) async fn list(
    window: &mut Window<'_, impl Host>,
    Progress { next, archive, overrides, stored }: Progress,
    bytes: u64,
    members: usize,
) -> (Listing, Option<Progress>) {
    let (size, listing) = (window.size(), Listing::default());
    let mut scan = Scan { window, size, listing, archive, overrides, stored };
    let stopped =
        scan.run(next..next.saturating_add(bytes), members).await.map_err(|why| scan.report(why));
    let Scan { listing, archive, overrides, stored, .. } = scan;
    (listing, stopped.ok().flatten().map(|next| Progress { next, archive, overrides, stored }))
}

impl<H: Host> Scan<'_, '_, H> {
    async fn run(&mut self, stretch: Range<u64>, members: usize) -> Result<Option<u64>, Fault> {
        if stretch.start == 0 {
            refuse_foreign(self.window.get(0, BLOCK_BYTES).await?)?;
        }
        let mut next = Some(stretch.start);
        while let Some(at) =
            next.filter(|at| stretch.contains(at) && self.listing.members.len() < members)
        {
            let block = self.window.get(at, BLOCK_BYTES).await?;
            if block.len() < BLOCK_BYTES as usize {
                let why = format!(
                    "the shard is cut short at byte {}; any later members are lost",
                    self.size
                );
                return Err(Fault::new(Stage::Read, why).of(Kind::CutShort));
            }
            next = match header_in(block) {
                Some((header, size)) => Some(self.take(&header, size, at + BLOCK_BYTES).await?),
                None => self.cross_gap(at).await?,
            };
        }
        Ok(next)
    }

    /// Takes in a header whose data is at `start`, and tells where the next one is.
    async fn take(&mut self, header: &Header, mut size: u64, mut start: u64) -> Result<u64, Fault> {
        match header.entry_type() {
            kind @ (EntryType::GNULongName | EntryType::GNULongLink | EntryType::XHeader) => {
                self.extend(kind, start, size).await?;
            }
            EntryType::XGlobalHeader => {}
            _ => {
                let mut extended = header.entry_type().is_gnu_sparse()
                    && header.as_gnu().is_some_and(|gnu| gnu.is_extended());
                while extended {
                    let (mut map, block) =
                        (GnuExtSparseHeader::new(), self.window.get(start, BLOCK_BYTES).await?);
                    map.as_mut_bytes()[..block.len()].copy_from_slice(block);
                    (extended, start) = (map.is_extended(), start + BLOCK_BYTES);
                }
                size = self.overrides.size.unwrap_or(size);
                self.add(header, start..start.saturating_add(size));
            }
        }
        Ok(start.saturating_add(size).min(i64::MAX as u64).next_multiple_of(BLOCK_BYTES))
    }

    async fn extend(&mut self, kind: EntryType, start: u64, size: u64) -> Result<(), Fault> {
        if size > MAX_EXTENDED_HEADER_BYTES {
            let why = format!(
                "the header before byte {start} declares a name or attributes of {size} bytes, \
                 over the limit of {MAX_EXTENDED_HEADER_BYTES}"
            );
            let fault = Fault::new(Stage::Limits, why);
            self.overrides.unread = Some(fault.clone());
            self.report(fault);
            return Ok(());
        }
        let (data, next) = (self.window.get(start, size).await?, &mut self.overrides);
        let text = || data.split(|&byte| byte == 0).next().map(<[u8]>::to_vec);
        match kind {
            EntryType::GNULongName => next.name = text(),
            EntryType::GNULongLink => next.target = text(),
            _ => {
                for record in PaxExtensions::new(data).flatten() {
                    let value = || Some(record.value_bytes().to_vec());
                    match record.key_bytes() {
                        b"path" | b"GNU.sparse.name" => next.name = value(),
                        b"linkpath" => next.target = value(),
                        b"size" => next.size = record.value().ok().and_then(|n| n.parse().ok()),
                        key => next.sparse |= key.starts_with(b"GNU.sparse."),
                    }
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, header: &Header, data: Range<u64>) {
        let Overrides { name, target, sparse, unread, .. } = std::mem::take(&mut self.overrides);
        let name = name.unwrap_or_else(|| header.path_bytes().into());
        let offset = data.start;
        let too_long = name.len() > MAX_NAME_BYTES;
        let name = bytes_key(&name[..name.len().min(MAX_NAME_BYTES)]);
        let refuse = |kind, what: &str| {
            Err(Fault::new(Stage::Read, format!("the member is {what}")).of(kind))
        };
        let bytes = match header.entry_type() {
            _ if name.ends_with('/') => return,
            _ if too_long => {
                let why = format!("the member's name is over the limit of {MAX_NAME_BYTES} bytes");
                Err(Fault::new(Stage::Limits, why))
            }
            kind if sparse || kind.is_gnu_sparse() => {
                refuse(Kind::Unsupported, "sparse; make the shard without tar --sparse")
            }
            EntryType::Regular | EntryType::Continuous => {
                self.stored.insert(name.clone(), data.clone());
                Ok(data)
            }
            EntryType::Link => {
                let target = target.or_else(|| header.link_name_bytes().map(Into::into));
                let found = self.stored.get(&bytes_key(&target.unwrap_or_default())).cloned();
                found.map_or_else(|| refuse(Kind::NotFound, "a broken hard link"), Ok)
            }
            EntryType::Symlink => {
                refuse(Kind::Unsupported, "a symbolic link; make the shard with tar --dereference")
            }
            _ => return,
        };
        self.listing.members.push(Member { name, offset, bytes: unread.map_or(bytes, Err) });
    }

    /// Looks past `start`, where no header is, for the next one. Unless what lies between is the
    /// end of an archive, members were lost there.
    async fn cross_gap(&mut self, start: u64) -> Result<Option<u64>, Fault> {
        let (mut end, mut zeros) = (start, true);
        while end < self.size && end - start < MAX_GAP_BYTES {
            let block = self.window.get(end, BLOCK_BYTES).await?;
            if header_in(block).is_some() {
                break;
            }
            zeros &= is_zeros(block);
            end += block.len() as u64;
        }
        let (gap, is_last) = (end - start, end == self.size);
        let pads_to = |record: u64| {
            (end - self.archive).is_multiple_of(record)
                && (END_BYTES..END_BYTES + record).contains(&gap)
        };
        let is_end = match is_last {
            true => {
                gap < END_BYTES + RECORD_BYTES
                    || OTHER_RECORDS.iter().any(|blocks| pads_to(blocks * BLOCK_BYTES))
            }
            false => gap == END_BYTES || pads_to(RECORD_BYTES),
        };
        self.overrides = Overrides::default();
        if zeros && is_end {
            self.archive = end;
            self.listing.joins += u64::from(!is_last);
            return Ok((!is_last).then_some(end));
        }
        let after = self.listing.members.last().map(|last| format!(", after {}", last.name));
        let (what, gave_up) = (if zeros { "zeros" } else { "no member" }, gap >= MAX_GAP_BYTES);
        let lost =
            if gave_up { "any later members are lost" } else { "any members there are lost" };
        let why = format!(
            "the shard is damaged at byte {start}{}: {gap} bytes hold {what}; {lost}",
            after.unwrap_or_default()
        );
        self.report(Fault::new(Stage::Read, why).of(Kind::Damaged));
        self.doubt_last(start).await?;
        Ok((!is_last && !gave_up).then_some(end))
    }

    /// A hole that starts inside a member leaves its header whole.
    async fn doubt_last(&mut self, gap: u64) -> Result<(), Fault> {
        let Some(Member { bytes, .. }) = self.listing.members.last_mut() else { return Ok(()) };
        let Ok(Range { start, end }) = *bytes else { return Ok(()) };
        let tail = start.max(end.saturating_sub(16));
        if tail < end
            && end + BLOCK_BYTES > gap
            && is_zeros(self.window.get(tail, end - tail).await?)
            && is_zeros(self.window.get(gap, BLOCK_BYTES).await?)
        {
            let why = "the member ends in a zeroed part of the shard";
            *bytes = Err(Fault::new(Stage::Read, why).of(Kind::Damaged));
        }
        Ok(())
    }

    fn report(&mut self, fault: Fault) {
        match self.listing.fault {
            Some(_) => self.listing.later_faults += 1,
            None => self.listing.fault = Some(fault),
        }
    }
}

/// The header in a block whose checksum is right, and the size that it declares.
fn header_in(block: &[u8]) -> Option<(Header, u64)> {
    if block.len() != BLOCK_BYTES as usize || is_zeros(block) {
        return None;
    }
    let header = Header::from_byte_slice(block);
    let (declared, mut summed) = (header.cksum().ok()?, header.clone());
    summed.set_cksum();
    (summed.cksum().ok()? == declared).then_some((summed, header.entry_size().ok()?))
}

fn is_zeros(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |any, byte| any | byte) == 0
}

/// Says what a file is, if its first block is not that of a tar archive.
fn refuse_foreign(start: &[u8]) -> Result<(), Fault> {
    let compressed: [&[u8]; 4] = [super::gzip::MAGIC, b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh"];
    let has_magic = start.get(257..262) == Some(b"ustar");
    let (kind, why) = if start.is_empty() {
        (Kind::CutShort, "the file is empty")
    } else if has_magic || is_zeros(start) || header_in(start).is_some() {
        return Ok(());
    } else if compressed.iter().any(|magic| start.starts_with(magic)) {
        (Kind::Unsupported, "the shard is compressed; only gzip is read, in a .tar.gz or .tgz")
    } else if start.starts_with(b"version https://git-lfs") {
        (Kind::Unsupported, "the file is a Git LFS pointer, not the shard; run git lfs pull")
    } else {
        (Kind::Unsupported, "the file is not a tar archive")
    };
    Err(Fault::new(Stage::Read, why).of(kind))
}
