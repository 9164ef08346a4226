//! HTTP, on which every remote store stands.

pub(super) mod client;
mod copies;
mod proxy;
pub(super) mod ranges;
pub(super) mod request;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// What these locks guard is whole between any two statements, so a panic spoils nothing.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
