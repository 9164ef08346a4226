//! The guard that keeps workers out of the source.

use std::fmt;
use std::sync::Arc;
use std::thread;

use super::{Hub, Shared, Slot, Work};
use crate::Error;
use crate::run::lock;

/// While this lives, no worker touches the source. Items that were already loaded are kept.
#[must_use = "the workers go on as soon as the guard is dropped"]
pub struct Pause {
    // Not `Send`: the crew must know which thread would wait for ever if it asked for an item.
    resume: Option<Box<dyn FnOnce()>>,
}

impl Drop for Pause {
    fn drop(&mut self) {
        if let Some(resume) = self.resume.take() {
            resume();
        }
    }
}

impl fmt::Debug for Pause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pause").finish_non_exhaustive()
    }
}

impl<W: Work> Shared<W> {
    pub(in crate::run) fn pause(self: &Arc<Self>) -> Result<Pause, Error> {
        let (shared, pauser) = (self.clone(), thread::current().id());
        let resume = move || {
            let mut hub = lock(&shared.hub);
            if let Some(at) = hub.pausers.iter().position(|&thread| thread == pauser) {
                hub.pausers.swap_remove(at);
            }
            shared.ring_all(&mut hub);
        };
        let pause = Pause { resume: Some(Box::new(resume)) };

        let mut hub = lock(&self.hub);
        hub.pausers.push(pauser);
        // The watchdog bounds this wait. Nothing bounds a stray, so the next one has a limit.
        let quiet = |hub: &Hub<W>| hub.callers_running == 0 && !hub.slots.iter().any(Slot::is_busy);
        let (hub, _) = self.wait_until(hub, None, |hub| hub.closed || quiet(hub));
        let limit = self.terms.timeout.or(self.terms.start_timeout);
        let (hub, returned) =
            self.wait_until(hub, limit, |hub| hub.closed || hub.strays.is_empty());
        let closed = hub.closed;
        drop(hub);
        match (closed, returned) {
            (true, _) => Err(Error::Closed),
            (false, false) => Err(Error::Busy),
            (false, true) => Ok(pause),
        }
    }
}
