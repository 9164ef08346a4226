//! The time-out of the item that this thread is loading, as a built-in source sees it.

use std::cell::OnceCell;
use std::time::Instant;

/// Installed by whatever times this thread's items.
pub(crate) trait Clock {
    fn stop(&self);
    /// Goes on with the time that was left at the stop.
    fn resume(&self);
    fn deadline(&self) -> Option<Instant>;
}

thread_local! {
    static CLOCK: OnceCell<Box<dyn Clock>> = const { OnceCell::new() };
}

/// Gives this thread its clock, for good.
pub(crate) fn install(clock: impl Clock + 'static) {
    CLOCK.with(|slot| drop(slot.set(Box::new(clock))));
}

/// Runs `wait` without counting it against the item's time-out. It must end by itself.
pub(crate) fn off_the_clock<T>(wait: impl FnOnce() -> T) -> T {
    CLOCK.with(|clock| {
        clock.get().inspect(|clock| clock.stop());
        let result = wait();
        clock.get().inspect(|clock| clock.resume());
        result
    })
}

/// When this thread will be abandoned. `None` without a time-out, on the caller's thread, and in a
/// child process, which is killed instead.
pub(crate) fn deadline() -> Option<Instant> {
    CLOCK.with(|clock| clock.get()?.deadline())
}
