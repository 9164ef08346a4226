//! Bytes and a recipe to patches. No I/O, and no knowledge of the host.

mod collate;
mod color;
mod decode;
mod limits;
mod plan;
mod plane;
mod preprocessor;
mod profile;
mod recipe;
mod resize;
mod simd;

pub use collate::*;
pub use decode::Pixels;
pub use limits::*;
pub use plan::*;
pub use preprocessor::{Prepared, Preprocessor};
pub use recipe::*;
