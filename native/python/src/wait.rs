//! Waiting without the GIL, and in slices, so that Python's signal handlers run meanwhile.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::pin;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use patchfeed::Error;
use patchfeed::run::AsyncEpoch;
use pyo3::prelude::*;

use crate::errors::{exception, failed};
use crate::logging;

/// The longest that a signal waits for its handler.
const SLICE: Duration = Duration::from_millis(25);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Polls until there is a result, or a signal's handler raises. A handler may call back into the
/// package, so `poll` must hold no lock from one call to the next.
fn until<T: Send>(
    py: Python<'_>,
    mut poll: impl FnMut(&mut Context<'_>) -> Poll<T> + Send,
) -> PyResult<T> {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        let polled = py.detach(|| {
            let end = Instant::now() + SLICE;
            loop {
                let polled = poll(&mut Context::from_waker(&waker));
                match end.checked_duration_since(Instant::now()) {
                    Some(left) if polled.is_pending() => thread::park_timeout(left),
                    _ => return polled,
                }
            }
        });
        logging::flush(py)?;
        match polled {
            Poll::Ready(result) => return Ok(result),
            Poll::Pending => py.check_signals()?,
        }
    }
}

/// Awaits a future. A signal's exception drops it.
pub fn block_on<F: Future<Output: Send> + Send>(py: Python<'_>, future: F) -> PyResult<F::Output> {
    let mut future = pin!(future);
    until(py, |context| future.as_mut().poll(context))
}

/// Runs work that blocks. After a signal's exception it runs on, and its result is dropped.
pub fn blocking<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let (sender, result) = channel();
    let caller = thread::current();
    let run = move || {
        drop(sender.send(catch_unwind(AssertUnwindSafe(work))));
        caller.unpark();
    };
    thread::Builder::new().spawn(run).map_err(failed)?;
    let result = until(py, move |_| result.try_recv().map_or(Poll::Pending, Poll::Ready))?;
    result.unwrap_or_else(|panic| resume_unwind(panic)).map_err(exception)
}

/// The epoch's next batch. A wait that a signal ends loses none.
pub fn next_of<B: Send>(
    py: Python<'_>,
    epoch: &Mutex<AsyncEpoch<B>>,
) -> PyResult<Result<Option<B>, Error>> {
    until(py, |context| pin!(lock(epoch).next()).poll(context)).map(Option::transpose)
}

/// Take a lock only without the GIL, if its holder may need the GIL.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
