//! One worker's life: start, claim and run tasks, and leave.

use std::cell::Cell;
use std::sync::{Arc, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::{Claimant, Guard, Hub, Phase, Shared, Slot, Tether, Work};
use crate::load::clock::{self, Clock};
use crate::run::{contain, lock};
use crate::{Error, Fault, Stage, WorkerInfo};

/// As much as a main thread has, so that a source needs no more care on a worker than inline.
const STACK_BYTES: usize = 8 << 20;

impl<W: Work> Shared<W> {
    /// Puts a new thread in a slot.
    ///
    /// Each worker is a rayon pool of one thread. A larger pool could not replace a thread that
    /// hangs, and would let that thread steal, and so strand, a part of another worker's item.
    pub(super) fn hire(self: &Arc<Self>, hub: &mut Hub<W>, index: usize) {
        let slot = &mut hub.slots[index];
        slot.tether = Arc::default();
        slot.phase = Phase::Awake;
        let worker = Worker { shared: self.clone(), index, tether: slot.tether.clone() };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).spawn_handler(|rayon| {
            let thread = thread::Builder::new().name(format!("patchfeed-{index}"));
            slot.thread = Some(thread.stack_size(STACK_BYTES).spawn(|| rayon.run())?);
            Ok(())
        });
        // Without a handler, a panic in the source's own `drop` would abort the process.
        match pool.panic_handler(drop).build() {
            Ok(pool) => pool.spawn(move || worker.live()),
            Err(error) => self.retire(hub, index, format!("no thread could be made: {error}")),
        }
    }

    /// Leaves a slot empty for good.
    pub(super) fn retire(&self, hub: &mut Hub<W>, index: usize, why: String) {
        hub.slots[index].phase = Phase::Gone;
        hub.start_error = Some(Error::Start(why));
        hub.dead = W::NEEDS_EVERY_WORKER || hub.slots.iter().all(Slot::is_gone);
        self.ring_all(hub);
    }
}

struct Worker<W: Work> {
    shared: Arc<Shared<W>>,
    index: usize,
    tether: Arc<Tether>,
}

impl<W: Work> Worker<W> {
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
                guard = self.idle(guard);
                continue;
            }
            let Some(current) = &mut state else {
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
            };
            let Some((ticket, task)) =
                W::claim(&mut hub.board, Claimant::Worker(self.index), &mut hub.wake)
            else {
                guard = self.idle(guard);
                continue;
            };
            let done;
            (guard, done) =
                self.unlocked(guard, Phase::Running(ticket), || shared.work.run(current, task))?;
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

    fn idle<'a>(&'a self, mut hub: Guard<'a, W>) -> Guard<'a, W> {
        hub.slots[self.index].phase = Phase::Idle;
        self.shared.release(hub);
        let hub = lock(&self.shared.hub);
        let asleep = |hub: &mut Hub<W>| matches!(hub.slots[self.index].phase, Phase::Idle);
        self.shared.bells[self.index]
            .wait_while(hub, asleep)
            .unwrap_or_else(PoisonError::into_inner)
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
