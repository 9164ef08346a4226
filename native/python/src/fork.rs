//! A fork copies a value, but not its threads, and may copy its locks while they are held.

use std::{mem, process};

use pyo3::PyResult;

use crate::errors::failed;

/// A value that only the process that made it may use, or drop.
pub struct Unforked<T> {
    /// Empty only while this is being dropped.
    value: Option<T>,
    process: u32,
}

impl<T> Unforked<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), process: process::id() }
    }

    pub fn get(&self) -> PyResult<&T> {
        self.value.as_ref().filter(|_| self.process == process::id()).ok_or_else(|| {
            failed("this was made before a fork; make it in the process that uses it")
        })
    }
}

impl<T> Drop for Unforked<T> {
    fn drop(&mut self) {
        if self.process != process::id() {
            mem::forget(self.value.take());
        }
    }
}
