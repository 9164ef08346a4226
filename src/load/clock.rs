//! The time-out of the item that this thread is loading, as a built-in source sees it.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::time::Duration;

use web_time::Instant;

/// Installed by whatever times this thread's items.
pub(crate) trait Clock {
    fn stop(&self);
    /// Goes on with the time that was left at the stop.
    fn resume(&self);
    fn deadline(&self) -> Option<Instant>;
    fn progress(&self) {}
}

thread_local! {
    static CLOCK: RefCell<Option<Box<dyn Clock>>> = const { RefCell::new(None) };
}

/// Gives this thread its clock, or takes it away.
pub(crate) fn install(clock: Option<Box<dyn Clock>>) {
    CLOCK.set(clock);
}

/// Runs `wait` without counting it against the item's time-out. It must end by itself.
pub(crate) fn off_the_clock<T>(wait: impl FnOnce() -> T) -> T {
    CLOCK.with_borrow(|clock| {
        clock.as_ref().inspect(|clock| clock.stop());
        let result = wait();
        clock.as_ref().inspect(|clock| clock.resume());
        result
    })
}

/// A download has got on. Its time-out starts again, and so do those of its pool's other reads,
/// which may be waiting for it, or for their share of the link.
#[cfg_attr(not(any(feature = "http", feature = "parquet")), allow(dead_code))]
pub(crate) fn progress() {
    CLOCK.with_borrow(|clock| clock.iter().for_each(|clock| clock.progress()));
}

/// When this thread will be abandoned. `None` without a time-out, on the caller's thread, and in a
/// child process, which is killed instead.
pub(crate) fn deadline() -> Option<Instant> {
    CLOCK.with_borrow(|clock| clock.as_ref()?.deadline())
}

/// The time since this was first called.
pub(crate) fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

/// Lets `time` pass. wasm32 cannot put its only thread to sleep, so there it watches the clock.
pub(crate) fn sleep(time: Duration) {
    if cfg!(target_family = "wasm") {
        let start = Instant::now();
        while start.elapsed() < time {}
    } else {
        std::thread::sleep(time);
    }
}
