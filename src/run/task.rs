//! Work that blocks, on a thread of its own, for a consumer that may not.

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::thread;

use super::{Wait, contain, lock};
use crate::Error;

/// If it is dropped, the work runs on, and its result is dropped.
pub(crate) struct Task<T> {
    result: Receiver<Result<T, Error>>,
    waker: Arc<Mutex<Waker>>,
}

impl<T: Send + 'static> Task<T> {
    pub(crate) fn spawn(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Self {
        let (sender, result) = channel();
        let waker = Arc::new(Mutex::new(Waker::noop().clone()));
        let (task, unstarted) = (Self { result, waker: waker.clone() }, sender.clone());
        let run = move || {
            let result = contain(|| Ok(work())).unwrap_or_else(|it| Err(Error::Io(it.message)));
            if sender.send(result).is_ok() {
                lock(&waker).wake_by_ref();
            }
        };
        if let Err(why) = thread::Builder::new().spawn(run) {
            drop(unstarted.send(Err(Error::Start(why.to_string()))));
        }
        task
    }

    /// It gives its result once.
    pub(crate) fn poll(&self, wait: Wait<'_>) -> Poll<Result<T, Error>> {
        let Wait::Wake(waker) = wait else {
            return Poll::Ready(self.result.recv().unwrap_or(Err(Error::Closed)));
        };
        lock(&self.waker).clone_from(waker);
        self.result.try_recv().map_or(Poll::Pending, Poll::Ready)
    }
}
