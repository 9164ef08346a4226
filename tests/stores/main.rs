//! The stores, against files and servers that each test sets up.
#![cfg(all(feature = "threads", not(target_arch = "wasm32")))]

#[cfg(all(feature = "http", feature = "parquet", unix))]
mod cache;
mod files;
#[cfg(feature = "http")]
mod headers;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "http")]
mod hub;
mod locations;
#[cfg(feature = "http")]
mod outages;
#[cfg(all(feature = "s3", feature = "parquet"))]
mod published;
#[cfg(feature = "http")]
mod recipes;
#[cfg(feature = "s3")]
mod s3;
#[cfg(feature = "http")]
mod server;
#[cfg(feature = "http")]
mod user;

use std::fmt::Debug;

use patchfeed::{Fault, Kind};

const NO_LIMIT: u64 = u64::MAX;

/// Bytes in which no short run repeats, so that a wrong offset shows.
fn noise(len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.u8(..)).collect()
}

#[track_caller]
fn assert_fault(result: Result<impl Debug, Fault>, kind: Kind, text: &str) {
    let fault = result.unwrap_err();
    assert!(fault.kind == kind && fault.message.contains(text), "{fault:?}");
}
