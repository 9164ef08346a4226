//! Keeps the footers and row groups that `dataset` decodes, and gives it the memory and threads.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use memmap2::MmapMut;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::host::{Stores, now};
use super::shelf::{Shelf, Shelved};
use crate::dataset::Host;
use crate::dataset::cache::SEGMENT_BYTES;
pub(super) use crate::dataset::parquet::decode::table;
use crate::dataset::parquet::decode::{Footer, KEPT_FOOTERS, Source};
use crate::dataset::parquet::recent::Recent;
use crate::dataset::parquet::{Layout, RowGroup, WITH_DISK};
use crate::load::clock;
use crate::{Fault, StoredFile};

/// The allocator keeps a thread's freed memory for that thread, so few threads may ever hold a
/// page. The many readers only fetch.
const UNPACKERS: usize = 2;

/// Shared by listing and loading, so that a footer is fetched once. A key holds its file's version.
static FOOTERS: Recent<StoredFile, Footer> = Recent::new(KEPT_FOOTERS);

/// The row groups that were used last.
pub(super) struct RowGroups {
    recent: Recent<RowGroup, Shelved>,
    shelf: Shelf,
    unpackers: LazyLock<Option<ThreadPool>>,
}

impl Default for RowGroups {
    fn default() -> Self {
        let unpackers = || {
            let pool = ThreadPoolBuilder::new().num_threads(UNPACKERS);
            pool.thread_name(|_| "patchfeed-unpack".into()).build().ok()
        };
        let (recent, unpackers) = (Recent::new(WITH_DISK.room()), LazyLock::new(unpackers as _));
        Self { recent, shelf: Shelf::default(), unpackers }
    }
}

impl RowGroups {
    /// Whether all of a local group is unpacked. If it goes before its turn, no server is waited for.
    pub fn holds(&self, group: &RowGroup) -> bool {
        let is_local = group.file.location().as_url().is_none();
        is_local && self.recent.peek(group).is_some_and(|rows| rows.has_every_picture)
    }

    pub fn rows(
        &self,
        stores: &Stores,
        group: &RowGroup,
        rows: Range<u64>,
    ) -> Result<Vec<u8>, Fault> {
        self.recent.get(group, || self.unpack(stores, group))?.read(rows)
    }

    fn unpack(&self, stores: &Stores, group: &RowGroup) -> Result<(Shelved, u64), Fault> {
        let (footer, file) = (footer(stores, &group.file)?, group.file.clone());
        let is_on_disk = bring(stores, group, &|| true)?;
        let source = if is_on_disk {
            let stores = stores.clone();
            Source::new(move |range| Ok(now(stores.read(&file, range))?.into()))
        } else {
            // These pages go straight back to the system.
            let fetch = |range: Range<u64>| {
                let mut bytes = MmapMut::map_anon((range.end - range.start) as usize)?;
                stores.fill(&file, range.start, &mut bytes)?;
                Ok((range.start, Bytes::from_owner(bytes)))
            };
            Source::of_pieces(
                footer.ranges(group)?.into_iter().map(fetch).collect::<Result<_, Fault>>()?,
            )
        };
        let unpack = || {
            let least_left = is_on_disk.then(|| self.recent.usage().least_left());
            let mut rows = self.shelf.begin();
            footer.unpack(group, source, least_left, |row| rows.push(&row))?;
            Ok(rows.finish())
        };
        let unpacked = match &*self.unpackers {
            Some(pool) => pool.install(unpack),
            None => unpack(),
        };
        unpacked.inspect(|_| clock::progress())
    }
}

/// Fetches a remote group into the cache while that `is_wanted`. Says whether it is on a disk now.
pub(super) fn bring(
    stores: &Stores,
    group: &RowGroup,
    is_wanted: &dyn Fn() -> bool,
) -> Result<bool, Fault> {
    let (file, is_on_disk) = (&group.file, || is_wanted() && now(stores.has_on_disk(&group.file)));
    for Range { mut start, end } in footer(stores, file)?.ranges(group)? {
        while start < end && file.location().as_url().is_some() && is_on_disk() {
            let next = end.min((start + 1).next_multiple_of(SEGMENT_BYTES));
            now(stores.read(file, std::mem::replace(&mut start, next)..next))?;
        }
    }
    Ok(is_on_disk())
}

pub(super) fn layout(stores: &Stores, file: &StoredFile) -> Result<Layout, Fault> {
    Ok(footer(stores, file)?.layout())
}

fn footer(stores: &Stores, file: &StoredFile) -> Result<Arc<Footer>, Fault> {
    FOOTERS.get(file, || Ok((now(Footer::read(stores, file))?, 1)))
}
