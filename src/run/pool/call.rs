//! One consumer's line to a pool.

use std::sync::Arc;
use std::task::Poll;

use super::Pool;
use super::board::{Collating, Outcome};
use super::request::{Loaded, Request};
use super::work::Loading;
use crate::run::crew::Shared;
use crate::run::{Pause, Wait};
use crate::{Error, Load};

/// The requests that have ended, each under its id.
type Ended<L> = Vec<(u64, Outcome<L>)>;

/// Submits requests and receives their outcomes. Dropping it cancels all that it submitted.
///
/// It is not a handle: it does not keep the workers alive.
pub(in crate::run) struct Call<L: Load> {
    shared: Arc<Shared<Loading<L>>>,
    id: u64,
}

impl<L: Load> Call<L> {
    pub(in crate::run) fn open(pool: &Pool<L>, collate: Option<Collating<L::Item>>) -> Self {
        let shared = pool.crew.0.clone();
        Self { id: shared.update(|board, _| board.open(collate)), shared }
    }

    pub(in crate::run) fn source(&self) -> &L {
        &self.shared.work.0
    }

    /// Requests with lower ids are served first. If this one has keys to read, it gives the
    /// number of readers, which the prefetch must then keep busy too.
    pub(in crate::run) fn submit(&self, id: u64, request: Arc<Request<L::Key>>) -> Option<u64> {
        let readers = (!request.to_read().is_empty()).then(|| self.shared.hire_readers() as u64);
        let loaded = Loaded::new(request);
        self.shared.update(|board, wake| board.submit(self.id, id, loaded, wake));
        readers
    }

    /// Waits until some request has ended, and gives all that have. One must be outstanding.
    pub(in crate::run) fn receive(&self, wait: Wait<'_>) -> Poll<Result<Ended<L>, Error>> {
        let ended =
            self.shared.receive(self.id, wait, |board, _| match board.queues.get_mut(&self.id) {
                Some(queue) => {
                    (!queue.done.is_empty()).then(|| Ok(std::mem::take(&mut queue.done)))
                }
                None => Some(Err(Error::Closed)),
            });
        ended.map(Result::flatten)
    }

    /// Gives up every request with an id below `floor`.
    pub(in crate::run) fn cancel(&self, floor: u64) {
        self.shared.update(|board, wake| board.cancel(self.id, floor, wake));
    }

    pub(in crate::run) fn check_open(&self) -> Result<(), Error> {
        self.shared.check_open()
    }

    pub(in crate::run) fn pause(&self) -> Result<Pause, Error> {
        self.shared.pause()
    }

    /// Gives up everything, for good.
    pub(in crate::run) fn hang_up(&self) {
        self.shared.update(|board, wake| board.close(self.id, wake));
    }

    /// Waits, for at most the time-out, until no worker is busy with one of this call's keys.
    pub(in crate::run) fn wait_for_workers(&self) {
        self.shared.wait_for_tasks(|ticket| ticket.call == self.id);
    }
}

impl<L: Load> Drop for Call<L> {
    fn drop(&mut self) {
        self.hang_up();
    }
}
