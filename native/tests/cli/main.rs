//! Runs the real `patchfeed` binary, each test in a folder of its own.
#![cfg(unix)]

mod audit;
mod commands;
mod export;
mod folder;
mod inputs;
mod order;
mod resume;
#[cfg(feature = "http")]
mod stream;
mod support;
mod trouble;
