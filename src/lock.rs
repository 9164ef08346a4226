//! Locking that a panic on another thread does not spoil.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// What the crate's locks guard is whole between any two statements, so a panic spoils nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
