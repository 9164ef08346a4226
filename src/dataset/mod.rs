//! What a folder, tar, zip, Parquet file or table holds. It reads nothing itself.
//!
//! The rules are `async` functions that ask a [`Host`] for listings and byte ranges. A native host
//! answers at once; JavaScript answers when its own reads come back.

// Only the native host uses all of it.
#![cfg_attr(not(feature = "threads"), allow(dead_code, unused_imports))]

mod annotations;
#[cfg(feature = "columnar")]
mod arrow;
pub(crate) mod cache;
pub(crate) mod catalog;
mod columns;
mod fetch;
mod fields;
mod host;
pub(crate) mod hub;
#[cfg(any(fuzzing, test))]
mod in_memory;
mod lister;
mod names;
mod options;
pub(crate) mod parquet;
mod partitions;
mod pattern;
#[cfg(any(feature = "wasm-datasets", fuzzing, test))]
pub(crate) mod relay;
mod remarks;
mod sample;
#[cfg(feature = "columnar")]
mod scalar;
mod shard;
mod spool;
#[cfg(feature = "wasm-datasets")]
pub(crate) mod steps;
pub(crate) mod stream;
mod table;
mod tar;
pub(crate) mod text;
mod tree;
pub(crate) mod typed;
pub(crate) mod walk;
mod zip;

pub use annotations::{Task, Wanted};
pub use cache::Cache;
pub use fields::Fields;
pub(crate) use host::{Host, Kept, Node, Whole};
#[cfg(fuzzing)]
pub use in_memory::{annotate_in_memory, read_in_memory};
pub(crate) use lister::{Lister, Sink, Unopened};
pub use names::{LeftOut, has_image_extension};
pub use options::DatasetOptions;
pub(crate) use remarks::Remarks;
pub use sample::Sample;
pub(crate) use sample::{Extras, Place, Through};
pub(crate) use spool::Spool;
use tar::{TarEntry, TarIndex};

use crate::{Error, Fault};

/// Why an input was not listed to its end.
enum Trouble {
    /// It costs the rest of that input.
    Input(Fault),
    /// It stops the job.
    Job(Error),
}

impl From<Fault> for Trouble {
    fn from(fault: Fault) -> Self {
        Self::Input(fault)
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Job(error)
    }
}
