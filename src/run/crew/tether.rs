//! The link by which a crew ends the child process that a worker's thread is waiting for.

use std::cell::OnceCell;
use std::sync::{Arc, Mutex};

use crate::run::lock;

thread_local! {
    static CURRENT: OnceCell<Arc<Tether>> = const { OnceCell::new() };
}

/// Belongs to one worker thread. It is found through that thread, so that a process source can be
/// killed even when the caller's own source wraps it.
#[derive(Default)]
pub(in crate::run) struct Tether(Mutex<Link>);

#[derive(Default)]
struct Link {
    cut: bool,
    kill: Option<Box<dyn Fn() + Send>>,
}

impl Tether {
    /// This thread's tether, if it is a worker.
    #[cfg_attr(not(feature = "process"), expect(dead_code))]
    pub(in crate::run) fn current() -> Option<Arc<Self>> {
        CURRENT.with(|current| current.get().cloned())
    }

    /// Runs `kill` when the tether is cut, or at once if it is already.
    #[cfg_attr(not(feature = "process"), expect(dead_code))]
    pub(in crate::run) fn on_cut(&self, kill: impl Fn() + Send + 'static) {
        let mut link = lock(&self.0);
        if link.cut {
            kill();
        }
        link.kill = Some(Box::new(kill));
    }

    pub(super) fn attach(self: &Arc<Self>) {
        CURRENT.with(|current| drop(current.set(self.clone())));
    }

    pub(super) fn can_cut(&self) -> bool {
        lock(&self.0).kill.is_some()
    }

    pub(super) fn cut(&self) {
        let mut link = lock(&self.0);
        link.cut = true;
        link.kill.iter().for_each(|kill| kill());
    }
}
