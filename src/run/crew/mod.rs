//! Supervised workers: starting, timing out, replacing, pausing and closing them.
//!
//! What they do is a [`Work`]: pools and streams are the two kinds. One mutex guards both the
//! workers' slots and the work's board, and the caller's code never runs under it.

mod inline;
mod pause;
mod settings;
mod tether;
mod threads;
mod wake;
mod watchdog;
mod worker;

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::Duration;

pub use pause::Pause;
pub(super) use settings::Settings;
use settings::Terms;
pub(super) use tether::Tether;
pub(super) use wake::Wake;
use web_time::Instant;

use super::{Wait, lock};
use crate::{Error, Fault, WorkerInfo};

/// What a crew does. Workers claim tasks from a shared board, and settle them there.
pub(super) trait Work: Send + Sync + 'static {
    type Board: Send;
    /// What one worker keeps between tasks. A fault at `Stage::Worker` discards it.
    type State: 'static;
    /// Names a claimed task, so that it can be failed without its worker.
    type Ticket: Send;
    type Task;
    type Done;
    /// Results that nobody waits for any more, to be dropped outside the lock.
    type Unwanted;

    /// Whether the others cannot stand in for a worker that fails to restart.
    const NEEDS_EVERY_WORKER: bool;

    fn start(&self, worker: WorkerInfo) -> Result<Self::State, Fault>;

    fn claim(
        board: &mut Self::Board,
        by: Claimant,
        wake: &mut Wake,
    ) -> Option<(Self::Ticket, Self::Task)>;

    fn run(&self, state: &mut Self::State, task: Self::Task) -> Result<Self::Done, Fault>;

    /// Runs a task that a reader claimed.
    fn read(&self, _task: Self::Task) -> Result<Self::Done, Fault> {
        unreachable!("only a crew that reads has readers")
    }

    /// When a read that waits to be tried again can next be claimed.
    fn next_retry(_board: &Self::Board) -> Option<Instant> {
        None
    }

    /// Records a task's outcome, or hands it back if nobody wants it any more.
    fn settle(
        board: &mut Self::Board,
        ticket: Self::Ticket,
        done: Result<Self::Done, Fault>,
        wake: &mut Wake,
    ) -> Option<Self::Unwanted>;
}

/// Who asks for a task.
#[derive(Clone, Copy)]
pub(super) enum Claimant {
    Worker(usize),
    Reader,
    /// With no workers: the consumer with this id, which takes only its own tasks.
    Caller(u64),
}

enum Phase<T> {
    Idle,
    /// Between tasks, and about to look at the board.
    Awake,
    Starting,
    Running(T),
    /// Dropping its state, or a result that nobody wants.
    Tidying,
    Gone,
}

struct Slot<T> {
    phase: Phase<T>,
    deadline: Option<Instant>,
    /// Stands for the thread that holds the slot.
    tether: Arc<Tether>,
    threads: Vec<JoinHandle<()>>,
    started: bool,
}

impl<T> Slot<T> {
    fn vacant() -> Self {
        let (tether, threads) = Default::default();
        Self { phase: Phase::Gone, deadline: None, tether, threads, started: false }
    }

    fn is_busy(&self) -> bool {
        matches!(self.phase, Phase::Starting | Phase::Running(_) | Phase::Tidying)
    }

    fn is_gone(&self) -> bool {
        matches!(self.phase, Phase::Gone)
    }
}

struct Hub<W: Work> {
    board: W::Board,
    wake: Wake,
    /// The workers, then the readers, once a key has needed one.
    slots: Vec<Slot<W::Ticket>>,
    workers: usize,
    /// Threads that timed out, and have not yet returned.
    strays: Vec<Arc<Tether>>,
    /// Consumers that are running a task themselves.
    callers_running: usize,
    consumers_asleep: bool,
    /// The consumers that were left pending, by id.
    wakers: Vec<(u64, Waker)>,
    /// Threads that wait for a change of phase.
    observers: usize,
    pausers: Vec<ThreadId>,
    /// When the watchdog will next look, unless it waits to be woken.
    watch_at: Option<Instant>,
    watchdog: Option<JoinHandle<()>>,
    /// Why a worker last failed to start.
    start_error: Option<Error>,
    dead: bool,
    closed: bool,
}

type Guard<'a, W> = MutexGuard<'a, Hub<W>>;

/// What the workers, the consumers and the handle all reach.
pub(super) struct Shared<W: Work> {
    pub(super) work: W,
    terms: Terms,
    hub: Mutex<Hub<W>>,
    /// One for each worker and reader to idle on.
    bells: Vec<Condvar>,
    consumers: Condvar,
    /// Tells those who start, pause or close the crew that a worker's phase has changed.
    changed: Condvar,
    watchdog: Condvar,
}

/// Owns the workers: dropping it stops them, without waiting.
pub(super) struct Crew<W: Work>(pub(super) Arc<Shared<W>>);

impl<W: Work> Crew<W> {
    /// Starts all workers at once, and waits until each has its state.
    pub(super) fn start(work: W, board: W::Board, terms: Terms) -> Result<Self, Error> {
        let hub = Hub {
            board,
            wake: Wake::default(),
            slots: (0..terms.workers).map(|_| Slot::vacant()).collect(),
            workers: terms.workers,
            strays: Vec::new(),
            callers_running: 0,
            consumers_asleep: false,
            wakers: Vec::new(),
            observers: 0,
            pausers: Vec::new(),
            watch_at: None,
            watchdog: None,
            start_error: None,
            dead: false,
            closed: false,
        };
        let crew = Self(Arc::new(Shared {
            work,
            terms,
            hub: Mutex::new(hub),
            bells: (0..terms.workers + terms.readers).map(|_| Condvar::new()).collect(),
            consumers: Condvar::new(),
            changed: Condvar::new(),
            watchdog: Condvar::new(),
        }));
        match terms.workers {
            0 => crew.0.start_inline()?,
            _ => crew.0.start_workers()?,
        }
        Ok(crew)
    }

    /// Stops the workers, and waits for them for at most the time-out.
    pub(super) fn close(&self) {
        let shared = &self.0;
        // A stray whose process was killed returns at once, and leaves no zombie behind.
        let stopped = |hub: &Hub<W>| {
            hub.slots.iter().all(Slot::is_gone) && !hub.strays.iter().any(|stray| stray.can_cut())
        };
        let (mut hub, all_stopped) =
            shared.wait_until(shared.shut(), shared.terms.timeout, stopped);
        if !all_stopped {
            hub.slots.iter().for_each(|slot| slot.tether.cut());
            return;
        }
        let mut threads: Vec<_> =
            hub.slots.iter_mut().flat_map(|slot| slot.threads.drain(..)).collect();
        threads.extend(hub.watchdog.take());
        drop(hub);
        threads::join(threads);
    }
}

impl<W: Work> Drop for Crew<W> {
    fn drop(&mut self) {
        let hub = self.0.shut();
        let wasted = |slot: &&Slot<_>| matches!(slot.phase, Phase::Starting | Phase::Running(_));
        hub.slots.iter().filter(wasted).for_each(|slot| slot.tether.cut());
    }
}

impl<W: Work> Shared<W> {
    /// How many workers were asked for.
    pub(super) fn workers(&self) -> usize {
        self.terms.workers
    }

    /// Starts the readers, unless they were started before, and says how many there are.
    pub(super) fn hire_readers(self: &Arc<Self>) -> usize {
        let mut hub = lock(&self.hub);
        if hub.slots.len() == hub.workers && !hub.closed && !hub.dead {
            for index in hub.workers..self.bells.len() {
                hub.slots.push(Slot::vacant());
                self.hire(&mut hub, index);
            }
        }
        self.terms.readers
    }

    /// Changes the board. What `change` returns is dropped outside the lock.
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut W::Board, &mut Wake) -> R) -> R {
        let mut guard = lock(&self.hub);
        let hub = &mut *guard;
        let result = change(&mut hub.board, &mut hub.wake);
        self.release(guard);
        result
    }

    pub(super) fn check_open(&self) -> Result<(), Error> {
        if lock(&self.hub).closed { Err(Error::Closed) } else { Ok(()) }
    }

    /// Waits until `ready` finds something on the board, or until it never can. With no workers,
    /// it runs the tasks of `consumer` meanwhile.
    pub(super) fn receive<R>(
        self: &Arc<Self>,
        consumer: u64,
        wait: Wait<'_>,
        mut ready: impl FnMut(&mut W::Board, &mut Wake) -> Option<R>,
    ) -> Poll<Result<R, Error>> {
        let mut guard = lock(&self.hub);
        loop {
            let hub = &mut *guard;
            if hub.closed {
                return Poll::Ready(Err(Error::Closed));
            }
            if let Some(found) = ready(&mut hub.board, &mut hub.wake) {
                self.release(guard);
                return Poll::Ready(Ok(found));
            }
            self.ring(hub);
            if let Some(error) = hub.start_error.as_ref().filter(|_| hub.dead) {
                return Poll::Ready(Err(error.clone()));
            }
            if hub.pausers.is_empty() && self.terms.workers == 0 {
                guard = self.run_inline(guard, consumer)?;
            } else if hub.pausers.contains(&thread::current().id()) {
                return Poll::Ready(Err(Error::Paused));
            } else if let Wait::Wake(waker) = wait {
                hub.wakers.retain(|(other, _)| *other != consumer);
                hub.wakers.push((consumer, waker.clone()));
                return Poll::Pending;
            } else {
                hub.consumers_asleep = true;
                guard = self.consumers.wait(guard).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }

    /// Waits, for at most the time-out, until no worker runs a task that `picks` picks.
    pub(super) fn wait_for_tasks(&self, picks: impl Fn(&W::Ticket) -> bool) {
        let picked =
            |slot: &Slot<_>| matches!(&slot.phase, Phase::Running(ticket) if picks(ticket));
        let finished = |hub: &Hub<W>| !hub.slots.iter().any(picked);
        drop(self.wait_until(lock(&self.hub), self.terms.timeout, finished));
    }

    fn start_workers(self: &Arc<Self>) -> Result<(), Error> {
        let mut hub = lock(&self.hub);
        hub.watchdog = Some(self.spawn_watchdog()?);
        for worker in 0..hub.slots.len() {
            if hub.start_error.is_none() {
                self.hire(&mut hub, worker);
            }
        }
        // A worker that started, and is lost already, is left for the consumer to hear of.
        let failed = |hub: &Hub<W>| hub.slots.iter().any(|slot| !slot.started && slot.is_gone());
        let settled = |hub: &Hub<W>| failed(hub) || hub.slots.iter().all(|slot| slot.started);
        let (hub, _) = self.wait_until(hub, None, settled);
        hub.start_error.clone().filter(|_| failed(&hub)).map_or(Ok(()), Err)
    }

    /// Marks the crew closed, and wakes everyone who waits on it.
    fn shut(&self) -> Guard<'_, W> {
        if self.terms.workers == 0 {
            self.forget_inline();
        }
        let mut hub = lock(&self.hub);
        hub.closed = true;
        self.ring_all(&mut hub);
        hub
    }

    /// Waits for a change of phase that makes `holds` true, and says whether one came in time.
    fn wait_until<'a>(
        &self,
        mut hub: Guard<'a, W>,
        limit: Option<Duration>,
        holds: impl Fn(&Hub<W>) -> bool,
    ) -> (Guard<'a, W>, bool) {
        // This also keeps wasm32, where nothing can be waited for, from the system's clock.
        if holds(&hub) {
            return (hub, true);
        }
        hub.observers += 1;
        let waited =
            self.changed.wait_timeout_while(hub, limit.unwrap_or(Duration::MAX), |hub| !holds(hub));
        let (mut hub, outcome) = waited.unwrap_or_else(PoisonError::into_inner);
        hub.observers -= 1;
        (hub, !outcome.timed_out())
    }
}
