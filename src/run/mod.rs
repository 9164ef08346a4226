//! Runs sources and streams on threads and child processes. It knows nothing of images.
//!
//! A [`Pool`] runs a source, which is a [`Load`](crate::Load). [`Loader::builder`] deals an
//! [`Order`](crate::Order) of its keys into batches, and [`Loader::stream`] does so for data that can
//! only be read in sequence.
//!
//! | PyTorch's `DataLoader` | here |
//! |---|---|
//! | a map-style `dataset`, `shuffle` and samplers | a [`Load`](crate::Load), and an [`Order`](crate::Order) |
//! | an `IterableDataset` | a [`Stream`](crate::Stream) |
//! | `batch_size=None` | [`single`](LoaderBuilder::single) |
//! | `worker_init_fn` | [`Load::start`](crate::Load::start) |
//! | seeds for each worker | a [`Draw`](crate::Draw), which does not depend on the worker |
//! | `collate_fn`, `pin_memory` | [`collate`](LoaderBuilder::collate), [`collate_into`](LoaderBuilder::collate_into) |
//! | `prefetch_factor` | [`prefetch`](LoaderBuilder::prefetch), in batches for all workers together, and at most an epoch |
//! | `state_dict` | [`Loader::state`], [`LoaderBuilder::resume`] |
//!
//! Each worker has a rayon pool of two threads, which runs what `load` gives to `par_iter`. On wasm32,
//! and without the feature `threads`, the consumer's thread loads, with no prefetch or time-out.
//!
//! # What a failure costs
//!
//! | what happens | result |
//! |---|---|
//! | `load` gives a `Fault`, or panics | That key fails. After a panic the worker gets a new state |
//! | an item passes the time-out | That key fails, and a new worker takes over. A process is killed, and a thread abandoned. If the whole process was suspended, the time-out starts again |
//! | a child process dies | Its key fails, and a new child takes over |
//! | a read times out, or is `Unavailable` | It is tried five more times, with waits that double from about 0.2 s, or that the server names, up to a minute |
//! | the dataset's own store stays away | The epoch ends with `Error::Outage`, and the next goes on from the batch that was not delivered |
//! | collate panics or times out | `Error::Collate` takes that batch's place, and the epoch goes on |
//! | `start` fails or times out | `build` fails. Later, that worker is lost; when all are, the epoch ends with `Error::Start` |
//! | a sampler panics, or gives an index out of range | Its epoch ends with `Error::Invalid` |
//! | too many keys fail | The epoch ends with `Error::Failures`, unless it is to [`keep_going`](LoaderBuilder::keep_going) or gives single items |
//!
//! A stream's `drop_last` drops a short batch's items, but still delivers its errors. It does not give
//! ranks equal numbers of batches, since their streams can differ in length.
//!
//! # Pausing and closing
//!
//! While the guard of [`Loader::pause`] lives, you can change the source's data. Batches that were
//! prefetched keep the old data, until `set_epoch` discards them. Waiting for an item on the thread that
//! holds the guard gives `Error::Paused`. If a thread that timed out stays in the source for another
//! time-out, `pause` gives `Error::Busy`. After `close`, which may be called twice, any use gives
//! `Error::Closed`. `build`, `pause` and `close` block, even where batches are awaited.
//!
//! # Child processes
//!
//! With the feature `process`, on Unix, each worker can be a process. A crash then costs one item.
//!
//! ```no_run
//! # #[cfg(feature = "process")] {
//! use std::path::PathBuf;
//! use patchfeed::{Images, Patches, Pool, ProcessSource, Recipe};
//!
//! if std::env::args().nth(1).as_deref() == Some("--worker") {
//!     return Ok(patchfeed::serve(Images::new(Recipe::jtp3()))?);
//! }
//! let mut command = std::process::Command::new(std::env::current_exe()?);
//! command.arg("--worker");
//! let pool = Pool::builder().build(ProcessSource::<PathBuf, Patches>::new(command))?;
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Items come back through shared memory; mark large fields of bytes with `serde_bytes`. A child exits
//! with its parent only once it has called `serve`, so do slow set-up in `Load::start`.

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
