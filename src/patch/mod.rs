//! Bytes and a recipe to patches. No I/O, and no knowledge of the host.

mod collate;
mod decode;
mod limits;
mod plan;
mod profile;
mod recipe;

pub use collate::*;
pub use limits::*;
pub use plan::*;
pub use recipe::*;
