//! Fetches and unpacks row groups before a loader reaches them, on a thread of its own.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock, Weak};
use std::thread;

use crate::dataset::Host;
use crate::dataset::cache::SEGMENT_BYTES;
use crate::dataset::parquet::RowGroup;
use crate::source::host::{Stores, now};
use crate::source::parquet::bring;

/// Large groups come one by one, so that the next is there soonest. Small ones come a few at a
/// time, or the link would idle between their requests.
const MOST_TOGETHER: usize = 8;

type Wanted = (Stores, RowGroup);

/// Once it is dropped, the thread ends with the request that it is in.
#[derive(Default)]
pub(super) struct Ahead(OnceLock<Sender<Wanted>>);

impl Ahead {
    pub fn add(self: &Arc<Self>, stores: Stores, group: RowGroup) {
        let start = || {
            let ((sender, wanted), owner) = (channel(), Arc::downgrade(self));
            let thread = thread::Builder::new().name("patchfeed-ahead".into());
            // Without it, each group is fetched when it is needed.
            thread.spawn(move || fetch(&wanted, &owner)).ok();
            sender
        };
        self.0.get_or_init(start).send((stores, group)).ok();
    }
}

fn fetch(wanted: &Receiver<Wanted>, owner: &Weak<Ahead>) {
    let is_wanted = || owner.strong_count() > 0;
    while let Some(first) = wanted.recv().ok().filter(|_| is_wanted()) {
        let mut groups = vec![first];
        while groups.len() < MOST_TOGETHER
            && groups.iter().all(|(_, group)| group.bytes < SEGMENT_BYTES / groups.len() as u64)
            && let Ok(next) = wanted.try_recv()
        {
            groups.push(next);
        }
        // A group that fails here is tried again, and reported, when its turn comes.
        let unpack = async |at: usize| {
            let (stores, group) = &groups[at];
            if bring(stores, group, &is_wanted) == Ok(true) && group.is_light() {
                stores.rows(group, 0..0).await.ok();
            }
        };
        now(groups[0].0.together(groups.len(), unpack));
    }
}
