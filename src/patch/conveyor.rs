//! Carries bands of a picture to another thread, and brings them back empty so that their memory is used again.

use std::mem;
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};

pub(super) struct Feed<T> {
    full: SyncSender<T>,
    spent: Receiver<T>,
}

pub(super) struct Drain<T> {
    full: Receiver<T>,
    spent: SyncSender<T>,
}

/// The feed waits once it is `ahead` bands ahead.
pub(super) fn conveyor<T>(ahead: usize) -> (Feed<T>, Drain<T>) {
    let ((give, take), (back, spent)) = (sync_channel(ahead), sync_channel(ahead + 2));
    (Feed { full: give, spent }, Drain { full: take, spent: back })
}

impl<T: Default> Feed<T> {
    /// Swaps `band` for an empty one. If it would have to wait, it first does `meanwhile`.
    pub fn send(&self, band: &mut T, meanwhile: impl FnOnce(&mut T)) {
        let band = mem::replace(band, self.spent.try_recv().unwrap_or_default());
        // Sending fails only after a panic on the other thread, which that thread reports.
        if let Err(TrySendError::Full(mut band)) = self.full.try_send(band) {
            meanwhile(&mut band);
            let _ = self.full.send(band);
        }
    }
}

impl<T> Drain<T> {
    /// Gives each band to `empty`, until the feed is dropped.
    pub fn run(self, mut empty: impl FnMut(&mut T)) {
        for mut band in self.full {
            empty(&mut band);
            let _ = self.spent.try_send(band);
        }
    }
}
