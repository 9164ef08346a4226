//! The thread that abandons workers that pass their deadline. It sleeps until the earliest one.

use std::sync::{Arc, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use web_time::Instant;

use super::{Hub, Phase, Shared, Slot, Work};
use crate::run::lock;
use crate::{Error, Fault, Stage};

/// A watchdog that wakes this late was suspended, and the workers with it.
const OVERSLEPT: Duration = Duration::from_secs(1);

impl<W: Work> Shared<W> {
    pub(super) fn spawn_watchdog(self: &Arc<Self>) -> Result<JoinHandle<()>, Error> {
        let shared = self.clone();
        let thread =
            thread::Builder::new().name("patchfeed-watch".into()).spawn(move || shared.watch());
        thread.map_err(|error| Error::Start(format!("no thread could be made: {error}")))
    }

    /// How long a worker may stay in `phase`.
    pub(super) fn limit(&self, phase: &Phase<W::Ticket>) -> Option<Duration> {
        match phase {
            Phase::Running(_) => self.terms.timeout,
            _ => self.terms.start_timeout,
        }
    }

    /// Fails what a slot's thread was doing, and replaces the thread unless it failed to start.
    pub(super) fn lose(self: &Arc<Self>, hub: &mut Hub<W>, index: usize, fault: Fault) {
        match std::mem::replace(&mut hub.slots[index].phase, Phase::Gone) {
            Phase::Starting => return self.retire(hub, index, fault.message),
            Phase::Running(ticket) => {
                drop(W::settle(&mut hub.board, ticket, Err(fault), &mut hub.wake))
            }
            _ => {}
        }
        if !hub.closed {
            self.hire(hub, index);
        }
    }

    fn watch(self: &Arc<Self>) {
        let deadline = |slot: &Slot<_>| slot.deadline.filter(|_| slot.is_busy());
        let mut hub = lock(&self.hub);
        loop {
            let now = Instant::now();
            if hub.watch_at.is_some_and(|at| now.saturating_duration_since(at) > OVERSLEPT) {
                for slot in &mut hub.slots {
                    slot.deadline =
                        slot.deadline.and_then(|_| now.checked_add(self.limit(&slot.phase)?));
                }
            }
            for index in 0..hub.slots.len() {
                if deadline(&hub.slots[index]).is_some_and(|deadline| deadline <= now) {
                    self.abandon(&mut hub, index);
                }
            }
            if hub.slots.iter().all(Slot::is_gone) {
                return;
            }
            // An alarm that is still ahead stays, or each task after a lull would wake this thread.
            let alarm = hub.watch_at.filter(|&at| at > now);
            hub.watch_at = hub.slots.iter().filter_map(deadline).chain(alarm).min();
            let sleep = hub.watch_at.map_or(Duration::MAX, |at| at.saturating_duration_since(now));
            hub = self.watchdog.wait_timeout(hub, sleep).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn abandon(self: &Arc<Self>, hub: &mut Hub<W>, index: usize) {
        let slot = &mut hub.slots[index];
        let limit = self.limit(&slot.phase).unwrap_or_default();
        let message = match slot.phase {
            Phase::Starting => format!("set-up took longer than the start time-out ({limit:?})"),
            _ => {
                format!("took longer than the time-out ({limit:?}); raise it if this is just slow")
            }
        };
        let tether = std::mem::take(&mut slot.tether);
        slot.threads.clear();
        tether.cut();
        hub.strays.push(tether);
        self.lose(hub, index, Fault::new(Stage::Timeout, message));
        self.ring_all(hub);
    }
}
