//! One worker's life: start, claim and run tasks, and leave.

use std::cell::Cell;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use web_time::Instant;

use super::{Claimant, Guard, Hub, Phase, Shared, Slot, Tether, Work, threads};
use crate::load::clock::{self, Clock};
use crate::run::{contain, lock};
use crate::{Error, Fault, Stage, WorkerInfo};

impl<W: Work> Shared<W> {
    /// Puts a new thread in a slot.
    pub(super) fn hire(self: &Arc<Self>, hub: &mut Hub<W>, index: usize) {
        let slot = &mut hub.slots[index];
        slot.tether = Arc::default();
        slot.phase = Phase::Awake;
        let worker = Worker { shared: self.clone(), index, tether: slot.tether.clone() };
        let spawned = match worker.is_reader() {
            true => threads::spawn_reader(move || worker.live()),
            false => threads::spawn_worker(index, move || worker.live()),
        };
        match spawned {
            Ok(threads) => slot.threads = threads,
            Err(error) => self.retire(hub, index, format!("no thread could be made: {error}")),
        }
    }

    /// Leaves a slot empty for good.
    pub(super) fn retire(&self, hub: &mut Hub<W>, index: usize, why: String) {
        hub.slots[index].phase = Phase::Gone;
        hub.start_error = Some(Error::Start(why));
        let (workers, readers) = hub.slots.split_at(hub.workers);
        let lost = |slots: &[Slot<_>]| !slots.is_empty() && slots.iter().all(Slot::is_gone);
        hub.dead = W::NEEDS_EVERY_WORKER || lost(workers) || lost(readers);
        self.ring_all(hub);
    }
}

struct Worker<W: Work> {
    shared: Arc<Shared<W>>,
    index: usize,
    tether: Arc<Tether>,
}

impl<W: Work> Worker<W> {
    fn is_reader(&self) -> bool {
        self.index >= self.shared.terms.workers
    }

    fn live(self) {
        self.tether.attach();
        let worker =
            Self { shared: self.shared.clone(), index: self.index, tether: self.tether.clone() };
        clock::install(Some(Box::new(Stopwatch { worker, left: Cell::new(None) })));
        // The state is dropped in here too, if this thread was abandoned.
        let ended = contain(|| Ok(self.work()));
        clock::install(None);
        let mut hub = lock(&self.shared.hub);
        match ended {
            _ if !self.holds_slot(&hub) => {
                hub.strays.retain(|stray| !Arc::ptr_eq(stray, &self.tether))
            }
            Ok(Some(Err(fault))) | Err(fault) => self.shared.lose(&mut hub, self.index, fault),
            Ok(_) => hub.slots[self.index].phase = Phase::Gone,
        }
        self.shared.ring_all(&mut hub);
    }

    /// Returns `None` if the thread was abandoned, and a fault if it could not start.
    fn work(&self) -> Option<Result<(), Fault>> {
        let shared = &*self.shared;
        let (mut state, mut broken) = (None, None);
        let mut guard = lock(&shared.hub);
        while !guard.closed {
            let hub = &mut *guard;
            if !hub.pausers.is_empty() {
                guard = self.idle(guard, None);
                continue;
            }
            if state.is_none() && !self.is_reader() {
                let started;
                (guard, started) = self.unlocked(guard, Phase::Starting, || {
                    discard(broken.take());
                    shared.work.start(WorkerInfo::new(self.index, shared.terms.workers))
                })?;
                match started {
                    Ok(started) => state = Some(started),
                    Err(fault) => return Some(Err(fault)),
                }
                guard.slots[self.index].started = true;
                continue;
            }
            let by = if self.is_reader() { Claimant::Reader } else { Claimant::Worker(self.index) };
            let Some((ticket, task)) = W::claim(&mut hub.board, by, &mut hub.wake) else {
                let retry = W::next_retry(&hub.board).filter(|_| self.is_reader());
                guard = self.idle(guard, retry);
                continue;
            };
            let done;
            (guard, done) = self.unlocked(guard, Phase::Running(ticket), || match &mut state {
                Some(state) => shared.work.run(state, task),
                None => shared.work.read(task),
            })?;
            if done.as_ref().is_err_and(|fault| fault.stage == Stage::Worker) {
                broken = state.take();
            }
            let hub = &mut *guard;
            let Phase::Running(ticket) =
                std::mem::replace(&mut hub.slots[self.index].phase, Phase::Awake)
            else {
                unreachable!("only abandoning a thread changes its phase")
            };
            if let Some(unwanted) = W::settle(&mut hub.board, ticket, done, &mut hub.wake) {
                guard = self.tidy(guard, unwanted)?;
            }
        }
        self.tidy(guard, (state, broken)).map(|_| Ok(()))
    }

    fn holds_slot(&self, hub: &Hub<W>) -> bool {
        Arc::ptr_eq(&hub.slots[self.index].tether, &self.tether)
    }

    /// Sets this worker's deadline, and wakes the watchdog if it would look too late.
    fn allow(&self, hub: &mut Hub<W>, time: Option<Duration>) {
        let deadline = time.and_then(|time| Instant::now().checked_add(time));
        hub.slots[self.index].deadline = deadline;
        if deadline.is_some_and(|deadline| hub.watch_at.is_none_or(|at| deadline < at)) {
            hub.watch_at = deadline;
            self.shared.watchdog.notify_one();
        }
    }

    /// Sleeps until this thread is woken, or until `alarm`.
    fn idle<'a>(&'a self, mut hub: Guard<'a, W>, alarm: Option<Instant>) -> Guard<'a, W> {
        hub.slots[self.index].phase = Phase::Idle;
        self.shared.release(hub);
        let hub = lock(&self.shared.hub);
        let asleep = |hub: &mut Hub<W>| matches!(hub.slots[self.index].phase, Phase::Idle);
        let limit = alarm.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
        let woken = self.shared.bells[self.index].wait_timeout_while(hub, limit, asleep);
        let mut hub = woken.unwrap_or_else(PoisonError::into_inner).0;
        hub.slots[self.index].phase = Phase::Awake;
        hub
    }

    fn tidy<'a>(&'a self, hub: Guard<'a, W>, rubbish: impl Sized) -> Option<Guard<'a, W>> {
        let dropped = self.unlocked(hub, Phase::Tidying, || {
            drop(rubbish);
            Ok(())
        });
        dropped.map(|(hub, _)| hub)
    }

    /// Runs the caller's code without the lock, and under the watchdog's eye. Returns `None`, and
    /// drops the late result, if the thread was abandoned meanwhile.
    fn unlocked<'a, T>(
        &'a self,
        mut hub: Guard<'a, W>,
        phase: Phase<W::Ticket>,
        code: impl FnOnce() -> Result<T, Fault>,
    ) -> Option<(Guard<'a, W>, Result<T, Fault>)> {
        let shared = &*self.shared;
        self.allow(&mut hub, shared.limit(&phase));
        hub.slots[self.index].phase = phase;
        shared.release(hub);

        let result = contain(code);

        let hub = lock(&shared.hub);
        if !self.holds_slot(&hub) {
            drop(hub);
            return None;
        }
        Some((hub, result))
    }
}

/// A worker's deadline, as its source may hold it up.
struct Stopwatch<W: Work> {
    worker: Worker<W>,
    left: Cell<Option<Duration>>,
}

impl<W: Work> Clock for Stopwatch<W> {
    fn stop(&self) {
        let mut hub = lock(&self.worker.shared.hub);
        if self.worker.holds_slot(&hub) {
            let deadline = hub.slots[self.worker.index].deadline.take();
            self.left.set(deadline.map(|at| at.saturating_duration_since(Instant::now())));
        }
    }

    fn resume(&self) {
        let mut hub = lock(&self.worker.shared.hub);
        if self.worker.holds_slot(&hub) {
            self.worker.allow(&mut hub, self.left.take());
        }
    }

    fn progress(&self) {
        let Worker { shared, index: own, .. } = &self.worker;
        let mut hub = lock(&shared.hub);
        if !self.worker.holds_slot(&hub) {
            return;
        }
        let renewed = shared.terms.timeout.and_then(|time| Instant::now().checked_add(time));
        for (index, slot) in hub.slots.iter_mut().enumerate() {
            let reads = index == *own || index >= shared.terms.workers;
            if reads && matches!(slot.phase, Phase::Running(_)) {
                slot.deadline = slot.deadline.and(renewed);
            }
        }
    }

    fn deadline(&self) -> Option<Instant> {
        let hub = lock(&self.worker.shared.hub);
        if self.worker.holds_slot(&hub) {
            hub.slots[self.worker.index].deadline
        } else {
            Some(Instant::now())
        }
    }
}

/// Drops a state that a panic may have left in no condition even for that.
pub(super) fn discard<T>(rubbish: T) {
    let _ = contain(|| {
        drop(rubbish);
        Ok(())
    });
}
