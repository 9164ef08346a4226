//! A prefetching image-to-patch data loader for vision transformers.
//!
//! [`Loader::open`] turns a dataset's name, a model's name and [`LoaderOptions`] into batches of
//! tensors, epoch after epoch. A debug build is slow: use `--release`.
//!
//! Beneath it, a [`Recipe`] says what a model takes, and a [`Preprocessor`] applies it to one file's
//! bytes. A [`Pool`] runs the [`Images`] source, or your own [`Load`], on all cores, and
//! [`Loader::builder`] deals an [`Order`] of its keys into batches. The modules have the types that few
//! programs need to name.
//!
//! ```
//! use patchfeed::{Preprocessor, Recipe};
//!
//! let item = Preprocessor::new(Recipe::named("clip")?).process(&std::fs::read("samples/balloons.jpg")?)?;
//! assert_eq!(item.tensors()["pixel_values"].shape(), [3, 224, 224]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Each of the npm package's WASM modules uses a part of the crate. The native build finds dead code.
#![cfg_attr(not(feature = "threads"), allow(dead_code, unused_imports))]
// On MinGW, clippy asks for the `const` that is already there.
#![cfg_attr(windows, allow(clippy::missing_const_for_thread_local))]

mod array;
pub mod audit;
mod dataset;
mod draw;
mod error;
#[cfg(feature = "threads")]
pub mod export;
mod feed;
#[cfg(feature = "hdf5")]
pub mod hdf5;
mod load;
mod lock;
pub mod patch;
pub mod run;
mod schedule;
pub mod source;
mod store;
#[cfg(any(feature = "wasm", feature = "wasm-datasets"))]
mod wasm;

// From names to batches of tensors.
pub use feed::{
    Crop, Frames, LoaderOptions, PoolOptions, Ranks, RecipeOptions, Sampler, Span, TextTokens,
};
#[cfg(feature = "threads")]
pub use feed::{Model, TensorBatch};

// One picture: its recipe, its way to tensors, and what was done to it.
pub use array::{Array, DType, Element};
pub use draw::Draw;
pub use patch::{
    Augment, Collator, Content, CustomDecoder, Description, Grid, Info, Layout, Limits, Mixed,
    Padding, Patches, Picture, Pixels, Preprocessor, RandomCrop, Recipe, RecipeRules, Rect,
    Resampler, Size, Space, Step, Tensors, Tile, Video, missing_feature,
};

// Errors.
pub use error::{Choices, Error, Failure, Fault, Kind, Stage};

// Pools, orders and loaders, for any kind of item.
pub use load::{Load, Stream};
pub use run::{Loader, LoaderBuilder, Origin, Pool, PoolBuilder};
#[cfg(feature = "process")]
pub use run::{ProcessSource, process_stream, serve, serve_stream};
pub use schedule::{
    Batch, Launch, Order, OrderKind, Position, Shard, ShardPosition, Single, State, Stats, Weights,
    WorkerInfo,
};

// Where pictures come from.
pub use dataset::{Cache, DatasetOptions, Fields, Sample, Task, Wanted};
#[cfg(feature = "threads")]
pub use source::{CacheUse, ClassFolder, Dataset, Headers, List, Loaded, Samples, Shards, walk};
pub use source::{Images, InMemory, MemoryImages, path_key};
pub use store::{Body, Location, StoredFile};

// Looking a dataset over, and writing it out.
pub use audit::{Audit, Survey};
#[cfg(feature = "hdf5")]
pub use export::ArrayExport;
#[cfg(feature = "threads")]
pub use export::{Existing, Export, Job};

// For the crate's own use.
use dataset::{LeftOut, has_image_extension};
use patch::{
    Alpha, Anchor, Arithmetic, Canvas, Clip, Dense, Filter, Floats, Frame, FrameRule, Margins,
    Mixing, Multiple, Normalize, Output, Pad, Points, Prepared, Round, SizeRule, TargetForm,
    TargetRules, TileRule, Tiles,
};
use run::{Filled, Keyed};
use source::{ImageWorker, Product};

#[cfg(fuzzing)]
pub use {dataset::annotate_in_memory, dataset::read_in_memory, patch::decode_jpeg_both_ways};
