//! Orders, pools, loaders, streams and child processes, through the public API.

#![cfg(feature = "threads")]

mod awaiting;
mod collate;
mod epochs;
mod launcher;
mod lifecycle;
mod order;
mod pool;
#[cfg(feature = "process")]
mod process;
mod reading;
mod resume;
mod scenarios;
mod stream;
mod support;
