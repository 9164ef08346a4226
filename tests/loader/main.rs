//! Orders, pools, loaders, streams and child processes, through the public API.

#![cfg(feature = "threads")]

mod collate;
mod epochs;
mod launcher;
mod lifecycle;
mod order;
mod pool;
#[cfg(feature = "process")]
mod process;
mod resume;
mod stream;
mod support;
