//! Runs the real `patchfeed` binary, each test in a folder of its own.

mod audit;
mod commands;
mod export;
mod folder;
#[cfg(feature = "http")]
mod held;
mod inputs;
mod order;
mod resume;
#[cfg(feature = "http")]
#[path = "../../../tests/stores/server.rs"]
#[expect(dead_code, reason = "the crate's tests use the rest")]
mod server;
#[cfg(feature = "http")]
mod stream;
mod support;
mod trouble;
#[cfg(windows)]
mod windows;
