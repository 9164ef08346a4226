//! A large shard in slices that double in size, so that a stream starts before it has all of it.
//!
//! A sample is in the slice that its picture's member starts in. Each slice is cut from an index of the
//! shard up to its end, so it needs nothing of the one before. The last is cut from the whole index,
//! and has all that failed, and all of a shard that is not sliced.

use std::ops::Range;

use super::headers::{self, Listing};
use super::long::STRETCH_MEMBERS;
use super::{TarEntry, TarIndex, group};
use crate::dataset::columns::Columns;
use crate::dataset::host::{Host, REMOTE_READ_AHEAD_BYTES, Window};
use crate::dataset::names::is_hidden;
use crate::schedule::SLICES;
use crate::{Error, Fault, Kind, Stage, StoredFile};

/// The least that the first slice has.
const FIRST_BYTES: u64 = 256 << 10;

/// Where a slice starts, in a shard of so many `bytes`.
fn start(bytes: u64, slice: u64) -> u64 {
    Some(bytes >> (SLICES - slice)).filter(|&at| slice > 0 && at >= FIRST_BYTES).unwrap_or(0)
}

/// The index that has the samples of a slice, and the range that they lie in.
pub(in crate::dataset) async fn index(
    host: &impl Host,
    shard: &StoredFile,
    column: Columns<'_>,
    slice: u64,
) -> Result<(TarIndex, Range<u64>), Error> {
    let (mut from, to) = (start(shard.size(), slice), start(shard.size(), slice + 1));
    let is_sliced = to > 0 && is_sliced(host, shard, column).await?;
    if slice + 1 == SLICES {
        from = if is_sliced { from } else { 0 };
        return Ok((TarIndex::of(host, shard, column).await?, from..u64::MAX));
    } else if !is_sliced {
        return Ok((TarIndex::default(), 0..0));
    }
    let listing = headers_before(host, shard, to).await?;
    let mut entries = TarIndex::of_members(shard, None, listing, column)?.entries;
    entries.retain(|entry| entry.picture.is_ok());
    Ok((TarIndex { entries, ..TarIndex::default() }, from..to))
}

/// Whether it is large, and starts as a WebDataset does, with each picture among its own members.
/// Otherwise they may lie anywhere, and only the whole index can tell.
async fn is_sliced(
    host: &impl Host,
    shard: &StoredFile,
    column: Columns<'_>,
) -> Result<bool, Error> {
    if shard.size() <= REMOTE_READ_AHEAD_BYTES {
        return Ok(false);
    }
    let listing = headers_before(host, shard, FIRST_BYTES).await?;
    let Listing { members, fault: None, .. } = &listing else { return Ok(false) };
    let end = members.iter().filter_map(|it| Some(it.bytes.as_ref().ok()?.end)).max().unwrap_or(1);
    // Half of its index is in memory at once.
    let is_short = members.len() as u64 * (shard.size() / end.max(1)) <= 4 * STRETCH_MEMBERS as u64;
    if !is_short
        || column
            .picture
            .is_some_and(|it| !group::is_whole_extension(members, it.trim_start_matches('.')))
    {
        return Ok(false);
    }
    let entries = TarIndex::of_members(shard, None, listing, column)?.entries;
    let is_whole = |entry: &TarEntry| entry.picture.is_ok() && !entry.members.is_empty();
    Ok(!entries.is_empty() && entries.iter().all(is_whole))
}

/// The members up to `end`, and on to the end of the sample there.
async fn headers_before(host: &impl Host, shard: &StoredFile, end: u64) -> Result<Listing, Error> {
    let mut window = Window::new(host, shard).reading_at_most(end.saturating_add(FIRST_BYTES / 2));
    let (mut listing, mut rest) = headers::list(&mut window, <_>::default(), end, usize::MAX).await;
    let last = listing.members.iter().rfind(|member| !is_hidden(&member.name));
    let last = last.map(|member| member.family().to_owned());
    while let Some(progress) = rest {
        let next;
        (next, rest) = headers::list(&mut window, progress, u64::MAX, 1).await;
        listing.fault = next.fault.or(listing.fault);
        if next
            .members
            .iter()
            .any(|it| !is_hidden(&it.name) && Some(it.family()) != last.as_deref())
        {
            break;
        }
        listing.members.extend(next.members);
    }
    // Damage is the last slice's to report. But after a failed read, that would not have these samples.
    match listing.fault.as_ref().filter(|fault| !is_the_shards_own(fault)) {
        Some(fault) => {
            Err(Error::Io(format!("{} cannot be listed now: {}", shard.location(), fault.message)))
        }
        None => Ok(listing),
    }
}

fn is_the_shards_own(fault: &Fault) -> bool {
    matches!(fault.kind, Kind::Damaged | Kind::CutShort | Kind::TooLarge | Kind::Unsupported)
}

/// Keeps the entries that lie in a range, and those that fail.
pub(in crate::dataset) struct Cut {
    range: Range<u64>,
    /// How many samples earlier slices had, and where the last member of any of them starts.
    pub earlier: u64,
    last_earlier: u64,
    /// The fault of a shard whose earlier samples have gone without some of their members.
    pub fault: Option<Fault>,
}

impl Cut {
    pub fn new(range: Range<u64>) -> Self {
        Self { range, earlier: 0, last_earlier: 0, fault: None }
    }

    /// Takes the entries in their order.
    pub fn keeps(&mut self, entry: &TarEntry) -> bool {
        let start = entry.offset;
        if entry.picture.is_err() {
            return true;
        } else if start < self.range.start {
            self.earlier += 1;
            let members = entry.members.iter().map(|(_, bytes)| bytes.start);
            self.last_earlier = members.fold(self.last_earlier, u64::max);
        } else if start < self.last_earlier {
            let why = "some of its first samples came without members that lie far from them; \
                       write each sample's members together, or load it without stream";
            self.fault = Some(Fault::new(Stage::Read, why).of(Kind::Unsupported));
        }
        self.range.contains(&start)
    }
}
