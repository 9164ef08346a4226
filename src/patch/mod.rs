//! Bytes and a recipe to patches. No I/O, and no knowledge of the host.

pub(crate) mod bundle;
mod collate;
mod color;
mod conveyor;
mod decode;
mod fast;
mod limits;
mod marks;
mod paint;
mod plan;
mod plane;
mod prepared;
mod preprocessor;
mod profile;
mod random;
mod recipe;
mod render;
mod resize;
mod simd;
mod trim;

pub use collate::*;
#[cfg(fuzzing)]
pub use decode::decode_jpeg_both_ways;
#[cfg(feature = "wasm")]
pub(crate) use decode::fault_of_panic;
pub use decode::{CustomDecoder, Description, PICTURE_EXTENSIONS, Pixels, missing_feature};
pub(crate) use decode::{holds_header, is_picture};
pub use limits::*;
pub use marks::{Annotation, BoxFormat, Mark, Marks, Mask};
pub(crate) use marks::{Object, Objects, Outline, Outlines, Trust, stack};
pub use plan::*;
pub use prepared::Prepared;
pub use preprocessor::Preprocessor;
pub use recipe::*;
