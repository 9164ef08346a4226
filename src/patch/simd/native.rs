//! Stands in on targets that have no vector backend.

use super::Plain;

pub(crate) type Native = Plain;

impl Plain {
    pub(crate) fn detect() -> Option<Self> {
        None
    }

    pub(crate) fn enable<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }
}
