//! The built-in sources and streams. They read; `patch` does the image work and `run` the scheduling.

mod budget;
mod classes;
#[cfg(feature = "hdf5")]
pub mod hdf5;
mod images;
mod key;
mod tar;
mod walk;

pub use classes::ClassFolder;
pub use images::{ImageWorker, Images};
pub use key::path_key;
pub use tar::{TarEntry, TarIndex, TarSample, TarShards, TarStream};
pub use walk::{Walk, has_image_extension, walk};
