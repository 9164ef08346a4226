//! The link by which a crew ends the child process that a worker's thread is waiting for.

use std::cell::OnceCell;
use std::sync::{Arc, Mutex, Weak};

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
    kills: Vec<Weak<Kill>>,
}

type Kill = dyn Fn() + Send + Sync;

impl Tether {
    /// This thread's tether, if it is a worker.
    #[cfg_attr(not(all(feature = "process", unix)), expect(dead_code))]
    pub(in crate::run) fn current() -> Option<Arc<Self>> {
        CURRENT.with(|current| current.get().cloned())
    }

    /// Runs `kill`, if it still exists, when the tether is cut; at once if that has happened.
    #[cfg_attr(not(all(feature = "process", unix)), expect(dead_code))]
    pub(in crate::run) fn on_cut(&self, kill: &Arc<Kill>) {
        let mut link = lock(&self.0);
        if link.cut {
            kill();
        }
        link.kills.retain(|kill| kill.strong_count() > 0);
        link.kills.push(Arc::downgrade(kill));
    }

    pub(super) fn attach(self: &Arc<Self>) {
        CURRENT.with(|current| drop(current.set(self.clone())));
    }

    pub(super) fn can_cut(&self) -> bool {
        lock(&self.0).kills.iter().any(|kill| kill.strong_count() > 0)
    }

    pub(super) fn cut(&self) {
        let mut link = lock(&self.0);
        link.cut = true;
        link.kills.iter().filter_map(Weak::upgrade).for_each(|kill| kill());
    }
}
