//! A prefetching image-to-patch data loader for vision transformers.
//!
//! [`Loader::open`] turns a dataset's name, a model's name and [`LoaderOptions`] into batches of
//! tensors, epoch after epoch. A debug build is slow: use `--release`.
//!
//! Beneath it, a [`Recipe`] says what a model takes, and a [`Preprocessor`] applies it to one file's
//! bytes. A [`Pool`] runs the [`Images`] source, or your own [`Load`], on all cores, and
//! [`Loader::builder`] deals an [`Order`] of its keys into batches.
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
mod audit;
mod dataset;
mod draw;
mod error;
#[cfg(feature = "threads")]
mod export;
mod feed;
#[cfg(feature = "hdf5")]
pub mod hdf5;
mod load;
mod patch;
mod run;
mod schedule;
mod source;
mod store;
#[cfg(any(feature = "wasm", feature = "wasm-datasets"))]
mod wasm;

// From names to batches of tensors.
pub use feed::{Crop, LoaderOptions, PoolOptions, Ranks, RecipeOptions, Sampler};
#[cfg(feature = "threads")]
pub use feed::{Model, TensorBatch};

// One picture: its recipe, its way to tensors, and what was done to it.
pub use array::{Array, DType, Element};
pub use draw::Draw;
pub use patch::{
    Alpha, Anchor, Arithmetic, Canvas, Collator, Content, CustomDecoder, Description, Filter,
    Floats, Grid, Info, Layout, Limits, Margins, Multiple, Normalize, Output, PICTURE_EXTENSIONS,
    Pad, Padding, Patches, Picture, Pixels, Prepared, Preprocessor, ProcessorConfig, RandomCrop,
    ReadFile, Recipe, RecipeRules, Rect, Resampler, Round, Sink, Size, SizeRule, Space,
    TensorLayout, TensorView, Tensors, Tile, TileRule, Tiles, missing_feature,
};

// Errors.
pub use error::{Error, Failure, Fault, Kind, Stage};

// Pools, orders and loaders, for any kind of item.
pub use load::{Load, Stream};
pub use run::{
    AsyncEpoch, Epoch, Filled, Keyed, Loader, LoaderBuilder, Origin, Pause, Pool, PoolBuilder,
    Results, Streamed,
};
#[cfg(feature = "process")]
pub use run::{ProcessSource, ProcessStream, process_stream, serve, serve_stream};
pub use schedule::{
    Batch, Launch, Order, OrderKind, Position, Shard, ShardPosition, Single, State, Stats, Weights,
    WorkerInfo,
};

// Where pictures come from.
pub use dataset::{
    DatasetOptions, Fields, LeftOut, Sample, TarEntry, TarIndex, has_image_extension,
};
#[cfg(feature = "threads")]
pub use source::{
    ClassFolder, Dataset, Headers, List, Loaded, Part, Parts, Samples, Shards, TarSample,
    TarShards, TarStream, Walk, walk,
};
pub use source::{ImageWorker, Images, InMemory, MemoryImages, Product, ReadImages, path_key};
pub use store::{Body, Location, StoredFile};

// Looking a dataset over, and writing it out.
pub use audit::{Audit, Finding, Spread, Summary, Survey};
#[cfg(feature = "hdf5")]
pub use export::{ArrayEvent, ArrayExport, ArrayReport};
#[cfg(feature = "threads")]
pub use export::{Existing, Export, ExportEvent, ExportReport, Job, Outcome, PendingFile, Tally};

#[cfg(fuzzing)]
pub use {dataset::read_in_memory, patch::decode_jpeg_both_ways};
