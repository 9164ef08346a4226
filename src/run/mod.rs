//! Runs sources and streams on threads and child processes. It knows nothing of images.

mod crew;
mod launcher;
mod loader;
mod pool;
#[cfg(feature = "process")]
mod process;
mod stream;
mod task;

pub use crew::Pause;
pub(crate) use launcher::variable;
pub use loader::{AsyncEpoch, Epoch, Filled, Keyed, Loader, LoaderBuilder, Origin};
pub(crate) use loader::{Collate, Delivery, Spares};
pub use pool::{Pool, PoolBuilder, Results};
#[cfg(feature = "process")]
pub use process::{ProcessSource, ProcessStream, process_stream, serve, serve_stream};
pub use stream::Streamed;
pub(crate) use task::Task;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Poll, Waker};

use crate::{Fault, Stage};

/// Whether this build can start threads. If not, every consumer does its own loading.
const HAS_THREADS: bool = cfg!(all(feature = "threads", not(target_family = "wasm")));

/// What a consumer does when nothing is ready for it.
#[derive(Clone, Copy)]
pub(crate) enum Wait<'a> {
    /// Its thread sleeps, so the answer is never `Pending`.
    Block,
    /// It gets `Pending`, and is woken when it should ask again.
    Wake(&'a Waker),
}

/// The answer to a question that was asked with [`Wait::Block`].
fn blocked<T>(answer: Poll<T>) -> T {
    match answer {
        Poll::Ready(answer) => answer,
        Poll::Pending => unreachable!("a consumer that blocks is never left pending"),
    }
}

pub(crate) use crate::lock::lock;

/// Runs the caller's code, and turns its panic into a fault with the panic's message.
fn contain<T>(code: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(code)).unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Fault::new(Stage::Worker, format_args!("panicked: {message}")))
    })
}
