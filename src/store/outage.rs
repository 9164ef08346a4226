//! Which faults are an outage of the dataset's own store, and so are waited out. No I/O.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use url::{Position, Url};

use crate::Fault;

/// How long a server may take to accept a connection, or stay silent on one.
const MAX_SILENCE: Duration = Duration::from_secs(30);

/// A download is making progress each time so much more of it has come.
pub(crate) const PROGRESS_BYTES: usize = 256 << 10;

/// That time, for a try that has so much `left` of its time-out. Silence must show before the
/// time-out does, since that cannot tell whose fault it was.
pub(crate) fn silence(left: Option<Duration>) -> Duration {
    let left = left.filter(|left| !left.is_zero());
    left.map_or(MAX_SILENCE, |left| (left - left / 10).min(MAX_SILENCE))
}

/// The stores that have answered. One that never has is likelier to be misspelt than away.
fn answered() -> MutexGuard<'static, BTreeSet<String>> {
    static ANSWERED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    ANSWERED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The store of a location that the user named, or of a path from one.
#[derive(Clone, Debug)]
pub(crate) struct OwnStore {
    name: String,
    /// Whether the file may be one of a list that was gathered from all over the web. There a
    /// server that only ever says 5xx is broken, and has not answered.
    is_loose: bool,
}

impl OwnStore {
    pub fn new(url: &str, is_loose: bool) -> Option<Self> {
        let url = Url::parse(url).ok()?;
        let name =
            format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort]);
        url.has_host().then_some(Self { name, is_loose })
    }

    /// It has replied with this status.
    pub fn hear(&self, status: u16) {
        if status < 500 || !self.is_loose {
            answered().insert(self.name.clone());
        }
    }

    /// The fault of a read from it, which names it if it is worth waiting for.
    pub fn blame(&self, fault: Fault) -> Fault {
        let is_away = fault.is_passing() && answered().contains(&self.name);
        Fault { away: is_away.then(|| self.name.as_str().into()), ..fault }
    }
}
