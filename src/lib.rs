//! A prefetching image-to-patch data loader for vision transformers.

mod array;
mod draw;
mod error;
mod load;
mod patch;
#[cfg(feature = "threads")]
mod run;
mod schedule;
#[cfg(feature = "threads")]
mod source;
#[cfg(feature = "wasm")]
mod wasm;

pub use array::*;
pub use draw::*;
pub use error::*;
pub use load::*;
pub use patch::*;
#[cfg(feature = "threads")]
pub use run::*;
pub use schedule::*;
#[cfg(feature = "threads")]
pub use source::*;
