//! Waking threads. Each wake costs a system call, so only those that are asleep get one.

use std::mem::take;
use std::task::Waker;

use super::{Guard, Hub, Phase, Shared, Work};

/// Whom a change to the board concerns.
#[derive(Default)]
pub(in crate::run) struct Wake {
    pub(in crate::run) consumers: bool,
    /// So many workers, whichever are idle.
    pub(in crate::run) any_workers: usize,
    pub(in crate::run) any_readers: usize,
    pub(in crate::run) workers: Vec<usize>,
}

/// The sleepers among them.
struct Sleepers {
    consumers: bool,
    wakers: Vec<(u64, Waker)>,
    observers: bool,
    workers: Vec<usize>,
}

impl<W: Work> Hub<W> {
    fn sleepers(&mut self) -> Sleepers {
        let Self { wake, slots, .. } = self;
        let size = slots.len();
        let mut rouse = |&worker: &usize| {
            let idle = slots.get_mut(worker).filter(|slot| matches!(slot.phase, Phase::Idle));
            idle.map(|slot| slot.phase = Phase::Awake).is_some()
        };
        let mut workers: Vec<_> = wake.workers.drain(..).filter(&mut rouse).collect();
        workers.extend((0..self.workers).filter(&mut rouse).take(take(&mut wake.any_workers)));
        workers.extend((self.workers..size).filter(rouse).take(take(&mut wake.any_readers)));
        let (consumers, wakers) = match take(&mut wake.consumers) {
            true => (take(&mut self.consumers_asleep), take(&mut self.wakers)),
            false => (false, Vec::new()),
        };
        Sleepers { consumers, wakers, observers: self.observers > 0, workers }
    }
}

impl<W: Work> Shared<W> {
    /// Unlocks, and then wakes: a thread that is woken under the lock goes straight back to sleep.
    pub(super) fn release(&self, mut hub: Guard<'_, W>) {
        let sleepers = hub.sleepers();
        drop(hub);
        self.notify(&sleepers);
    }

    /// Wakes, and keeps the lock.
    pub(super) fn ring(&self, hub: &mut Hub<W>) {
        self.notify(&hub.sleepers());
    }

    pub(super) fn ring_all(&self, hub: &mut Hub<W>) {
        hub.wake.consumers = true;
        (hub.wake.any_workers, hub.wake.any_readers) = (usize::MAX, usize::MAX);
        self.ring(hub);
        self.watchdog.notify_one();
    }

    fn notify(&self, sleepers: &Sleepers) {
        if sleepers.consumers {
            self.consumers.notify_all();
        }
        sleepers.wakers.iter().for_each(|(_, waker)| waker.wake_by_ref());
        if sleepers.observers {
            self.changed.notify_all();
        }
        sleepers.workers.iter().for_each(|&worker| self.bells[worker].notify_one());
    }
}
