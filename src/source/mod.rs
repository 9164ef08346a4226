//! The built-in sources. They join `dataset`, `store` and `patch`; `run` schedules them.

mod budget;
#[cfg(feature = "threads")]
mod cache;
#[cfg(feature = "threads")]
mod classes;
#[cfg(feature = "threads")]
mod dataset;
#[cfg(feature = "hdf5")]
pub(crate) mod hdf5;
#[cfg(feature = "threads")]
mod host;
mod images;
#[cfg(feature = "threads")]
mod list;
#[cfg(feature = "threads")]
#[cfg_attr(not(feature = "parquet"), path = "no_parquet.rs")]
mod parquet;
pub(crate) mod recipe;
#[cfg(feature = "threads")]
mod scratch;
#[cfg(feature = "parquet")]
mod shelf;
#[cfg(feature = "threads")]
mod walk;

pub use images::*;
#[cfg(feature = "threads")]
pub use {
    cache::CacheUse,
    classes::ClassFolder,
    dataset::{Dataset, Headers, Loaded, Samples, Shards},
    list::List,
    walk::{Walk, walk},
};

pub use crate::dataset::{LeftOut, has_image_extension};
pub use crate::store::key::path_key;
#[cfg(feature = "threads")]
pub(crate) use dataset::Outlines;
