//! Waking threads. Each wake costs a system call, so only those that are asleep get one.

use std::mem::take;

use super::{Guard, Hub, Phase, Shared, Work};

/// Whom a change to the board concerns.
#[derive(Default)]
pub(in crate::run) struct Wake {
    pub(in crate::run) consumers: bool,
    /// So many workers, whichever are idle.
    pub(in crate::run) any_workers: usize,
    pub(in crate::run) workers: Vec<usize>,
}

/// The sleepers among them.
struct Sleepers {
    consumers: bool,
    observers: bool,
    workers: Vec<usize>,
}

impl<W: Work> Hub<W> {
    fn sleepers(&mut self) -> Sleepers {
        let Self { wake, slots, .. } = self;
        let size = slots.len();
        let any = take(&mut wake.any_workers);
        let mut rouse = |&worker: &usize| {
            let idle = slots.get_mut(worker).filter(|slot| matches!(slot.phase, Phase::Idle));
            idle.map(|slot| slot.phase = Phase::Awake).is_some()
        };
        let mut workers: Vec<_> = wake.workers.drain(..).filter(&mut rouse).collect();
        workers.extend((0..size).filter(rouse).take(any));
        let consumers = take(&mut wake.consumers) && take(&mut self.consumers_asleep);
        Sleepers { consumers, observers: self.observers > 0, workers }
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
        hub.wake.any_workers = usize::MAX;
        self.ring(hub);
        self.watchdog.notify_one();
    }

    fn notify(&self, sleepers: &Sleepers) {
        if sleepers.consumers {
            self.consumers.notify_all();
        }
        if sleepers.observers {
            self.changed.notify_all();
        }
        sleepers.workers.iter().for_each(|&worker| self.bells[worker].notify_one());
    }
}
