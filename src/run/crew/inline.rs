//! A crew of no workers: each consumer runs its own tasks.
//!
//! A state need not be `Send`, so every calling thread keeps its own.

use std::any::Any;
use std::cell::RefCell;
use std::sync::{Arc, Weak};

use web_time::Instant;

use super::worker::discard;
use super::{Claimant, Guard, Shared, Work};
use crate::load::clock::sleep;
use crate::run::{contain, lock};
use crate::{Error, Fault, Stage, WorkerInfo};

struct Kept {
    crew: Weak<dyn Any>,
    state: Box<dyn Any>,
}

thread_local! {
    static STATES: RefCell<Vec<Kept>> = const { RefCell::new(Vec::new()) };
}

impl<W: Work> Shared<W> {
    pub(super) fn start_inline(self: &Arc<Self>) -> Result<(), Error> {
        let state = self.state().map_err(|fault| Error::Start(fault.message))?;
        self.keep(state);
        Ok(())
    }

    /// Runs the consumer's next task, if it has one.
    pub(super) fn run_inline<'a>(
        self: &'a Arc<Self>,
        mut guard: Guard<'a, W>,
        consumer: u64,
    ) -> Result<Guard<'a, W>, Error> {
        let hub = &mut *guard;
        let Some((ticket, task)) =
            W::claim(&mut hub.board, Claimant::Caller(consumer), &mut hub.wake)
        else {
            let Some(retry) = W::next_retry(&hub.board) else { return Ok(guard) };
            drop(guard);
            sleep(retry.saturating_duration_since(Instant::now()));
            return Ok(lock(&self.hub));
        };
        hub.callers_running += 1;
        drop(guard);

        let ran = self.state().map(|mut state| {
            let done = contain(|| self.work.run(&mut state, task));
            match &done {
                Err(Fault { stage: Stage::Worker, .. }) => discard(state),
                _ => self.keep(state),
            }
            done
        });

        let mut guard = lock(&self.hub);
        let hub = &mut *guard;
        hub.callers_running -= 1;
        self.ring(hub);
        let done = ran.map_err(|fault| {
            hub.dead = true;
            hub.start_error.insert(Error::Start(fault.message)).clone()
        })?;
        if let Some(unwanted) = W::settle(&mut hub.board, ticket, done, &mut hub.wake) {
            drop(guard);
            drop(unwanted);
            guard = lock(&self.hub);
        }
        Ok(guard)
    }

    /// Drops this thread's state. Other threads drop theirs when they next load inline, or end.
    pub(super) fn forget_inline(&self) {
        discard(self.take_kept());
    }

    /// The state stays out of the list while it is used, as its source may use another pool.
    fn state(&self) -> Result<Box<W::State>, Fault> {
        let kept = self.take_kept().and_then(|state| state.downcast().ok());
        kept.map_or_else(|| contain(|| self.work.start(WorkerInfo::new(0, 1)).map(Box::new)), Ok)
    }

    fn take_kept(&self) -> Option<Box<dyn Any>> {
        let mine = |kept: &Kept| std::ptr::addr_eq(kept.crew.as_ptr(), self);
        let taken = STATES.try_with(|states| {
            let mut states = states.borrow_mut();
            let orphans: Vec<_> = states
                .extract_if(.., |kept| !mine(kept) && kept.crew.strong_count() == 0)
                .collect();
            (states.iter().position(mine).map(|at| states.swap_remove(at).state), orphans)
        });
        let (state, orphans) = taken.ok()?;
        discard(orphans);
        state
    }

    fn keep(self: &Arc<Self>, state: Box<W::State>) {
        let kept = Kept { crew: Arc::<Self>::downgrade(self), state };
        // A thread that is ending keeps nothing.
        let _ = STATES.try_with(|states| states.borrow_mut().push(kept));
    }
}
