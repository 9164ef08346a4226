//! What a folder, tar, zip, Parquet file or table holds. It reads nothing itself.
//!
//! The rules are `async` functions that ask a [`Host`] for listings and byte ranges. A native host
//! answers at once; JavaScript answers when its own reads come back.

mod fields;
mod host;
mod lister;
mod names;
mod sample;
mod tar;
pub(crate) mod text;
pub(crate) mod walk;

pub use fields::Fields;
pub(crate) use host::{Host, Node};
pub use lister::DatasetOptions;
pub(crate) use lister::{Lister, Remarks, Sink};
pub use names::{LeftOut, has_image_extension};
pub use sample::Sample;
pub(crate) use sample::{Extras, Place};
pub use tar::{TarEntry, TarIndex};
