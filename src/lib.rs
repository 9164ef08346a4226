//! A prefetching image-to-patch data loader for vision transformers.
//!
//! A [`Recipe`] says what a model takes, and a [`Preprocessor`] applies it to one file's bytes. With
//! the default feature `threads`, a `Pool` runs the `Images` source, or your own [`Load`], on all
//! cores, and a `Loader` deals an [`Order`] into batches, epoch after epoch.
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

mod array;
mod audit;
mod dataset;
mod draw;
mod error;
#[cfg(feature = "threads")]
mod export;
mod load;
mod patch;
mod run;
mod schedule;
mod source;
mod store;
#[cfg(any(feature = "wasm", feature = "wasm-datasets"))]
mod wasm;

pub use array::*;
#[allow(unused_imports)]
pub use audit::*;
#[allow(unused_imports)]
pub use dataset::*;
pub use draw::*;
pub use error::*;
#[cfg(feature = "threads")]
#[allow(unused_imports)]
pub use export::*;
pub use load::*;
pub use patch::*;
pub use run::*;
pub use schedule::{Batch, Launch, Order, OrderKind, Position, Shard, Single, Stats, Weights};
pub use source::*;
#[allow(unused_imports)]
pub use store::*;
