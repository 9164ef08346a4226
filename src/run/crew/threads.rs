//! Makes and ends the threads of a crew.

use std::io;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use web_time::Instant;

/// How long a thread whose work is done may take to end.
const GRACE: Duration = Duration::from_secs(1);

/// Runs `live` as worker number `index`.
///
/// Each worker has a rayon pool of its own, so that whatever one item strands there, no other
/// worker waits for. Its second thread runs the jobs that a source spawns and then waits for.
#[cfg(feature = "threads")]
pub(super) fn spawn_worker(
    index: usize,
    live: impl FnOnce() + Send + 'static,
) -> io::Result<Vec<JoinHandle<()>>> {
    /// As much as a main thread has, so that a source needs no more care on a worker than inline.
    const STACK_BYTES: usize = 8 << 20;

    let mut threads = Vec::new();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).spawn_handler(|rayon| {
        let thread = thread::Builder::new().name(format!("patchfeed-{index}"));
        threads.push(thread.stack_size(STACK_BYTES).spawn(|| rayon.run())?);
        Ok(())
    });
    // Without a handler, a panic in the source's own `drop` would abort the process.
    pool.panic_handler(drop).build().map_err(io::Error::other)?.spawn(live);
    Ok(threads)
}

#[cfg(not(feature = "threads"))]
pub(super) fn spawn_worker(_: usize, _: impl FnOnce()) -> io::Result<Vec<JoinHandle<()>>> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn spawn_reader(
    live: impl FnOnce() + Send + 'static,
) -> io::Result<Vec<JoinHandle<()>>> {
    Ok(vec![thread::Builder::new().name("patchfeed-read".into()).spawn(live)?])
}

/// Waits for threads that have left their last task, but not for a job that a source left running.
pub(super) fn join(threads: Vec<JoinHandle<()>>) {
    let start = Instant::now();
    for thread in threads {
        while !thread.is_finished() && start.elapsed() < GRACE {
            thread::sleep(Duration::from_micros(100));
        }
        if thread.is_finished() {
            // Any panic was reported as a task's fault.
            let _ = thread.join();
        }
    }
}
