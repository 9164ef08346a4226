//! The one call: inputs, a model and [`LoaderOptions`] give batches of tensors.
//!
//! `options`, `pack`, `recipe` and `targets` decide, and do no I/O, so that JavaScript has the same rules.
//! The rest joins a dataset, a pool and the schedule on threads.

#[cfg(feature = "threads")]
mod batch;
#[cfg(feature = "threads")]
mod measure;
#[cfg(feature = "threads")]
mod open;
mod options;
mod pack;
mod recipe;
mod soft;
mod targets;

#[cfg(feature = "threads")]
pub(crate) use measure::Measured;
#[cfg(feature = "threads")]
pub(crate) use open::{count_tokens, in_token_batches, targets_of};
pub(crate) use options::{BATCH_SIZE, NEEDS_TOKENS};
pub use options::{LoaderOptions, PoolOptions, Ranks, Sampler};
pub(crate) use pack::Packing;
pub use pack::{Span, TextTokens};
pub use recipe::{Crop, Frames, RecipeOptions};
pub(crate) use soft::Soft;
#[cfg(feature = "wasm-datasets")]
pub(crate) use targets::peek;
pub(crate) use targets::{Answers, LABELS, Targets};
#[cfg(feature = "threads")]
pub use {batch::TensorBatch, open::Model};
