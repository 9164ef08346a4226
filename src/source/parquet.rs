//! Keeps the footers and row groups that `dataset` decodes, and gives it the memory and threads.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use memmap2::MmapMut;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::host::{Stores, now};
pub(super) use crate::dataset::parquet::decode::table;
use crate::dataset::parquet::decode::{Footer, KEPT_FOOTERS, Row};
use crate::dataset::parquet::recent::Recent;
use crate::dataset::parquet::{KEPT_GROUPS, Layout, ROW_BYTES, RowGroup};
use crate::dataset::typed::Cell;
use crate::{Fault, StoredFile};

/// The allocator keeps a thread's freed memory for that thread, so few threads may ever hold a row
/// group. The many readers only fetch, into pages that go straight back to the system.
const UNPACKERS: usize = 2;

/// Shared by listing and loading, so that a footer is fetched once. A key holds its file's version.
static FOOTERS: Recent<StoredFile, Footer> = Recent::new(KEPT_FOOTERS, |_| 0);

/// The row groups that were decoded last.
pub(super) struct RowGroups {
    /// Each group's rows, how many of them have not been taken, and their bytes.
    recent: Recent<RowGroup, (Vec<Row>, AtomicU64, u64)>,
    unpackers: LazyLock<Option<ThreadPool>>,
}

impl Default for RowGroups {
    fn default() -> Self {
        let unpackers = || {
            let pool = ThreadPoolBuilder::new().num_threads(UNPACKERS);
            pool.thread_name(|_| "patchfeed-unpack".into()).build().ok()
        };
        Self {
            recent: Recent::new(KEPT_GROUPS, |kept| kept.2),
            unpackers: LazyLock::new(unpackers),
        }
    }
}

impl RowGroups {
    pub fn rows(
        &self,
        stores: &Stores,
        group: &RowGroup,
        wanted: Range<u64>,
    ) -> Result<Vec<(Cell, String)>, Fault> {
        let kept = self.recent.get(group, || {
            let rows = self.unpack(stores, group)?;
            let bytes = |(cell, json): &Row| match cell {
                Cell::Bytes(bytes) => ROW_BYTES + (json.len() + bytes.len()) as u64,
                Cell::Path(path) => ROW_BYTES + (json.len() + path.len()) as u64,
            };
            let bytes = rows.iter().map(bytes).sum();
            Ok((rows, group.rows.into(), bytes))
        })?;
        let ((rows, untaken, _), count) = (&*kept, wanted.end - wanted.start);
        if untaken.fetch_sub(count, Ordering::Relaxed) == count {
            self.recent.forget(group);
        }
        let rows = rows.iter().skip(wanted.start as usize).take(count as usize);
        Ok(rows.map(|(cell, json)| (cell.map(|bytes| bytes.to_vec()), json.clone())).collect())
    }

    fn unpack(&self, stores: &Stores, group: &RowGroup) -> Result<Vec<Row>, Fault> {
        let (footer, mut pieces) = (footer(stores, &group.file)?, Vec::new());
        for range in footer.ranges(group)? {
            let mut bytes = MmapMut::map_anon((range.end - range.start) as usize)?;
            stores.fill(&group.file, range.start, &mut bytes)?;
            pieces.push((range.start, Bytes::from_owner(bytes)));
        }
        match &*self.unpackers {
            Some(pool) => pool.install(|| footer.unpack(group, &pieces)),
            None => footer.unpack(group, &pieces),
        }
    }
}

pub(super) fn layout(stores: &Stores, file: &StoredFile) -> Result<Layout, Fault> {
    Ok(footer(stores, file)?.layout())
}

fn footer(stores: &Stores, file: &StoredFile) -> Result<Arc<Footer>, Fault> {
    FOOTERS.get(file, || now(Footer::read(stores, file)))
}
