//! Files that appear whole or not at all, and the safetensors form of them.

mod pending;
mod stored;
mod syncer;
mod tensors;

use std::io;
use std::path::Path;

pub use pending::PendingFile;
pub(super) use pending::{final_name, folder_of, sync_folder};
pub(super) use stored::{Found, Stored};
pub(super) use syncer::Syncer;
#[cfg(feature = "hdf5")]
pub(super) use tensors::METADATA;
pub(super) use tensors::{MAX_HEADER_BYTES, TensorFile};

use crate::Error;

/// The `version` in the metadata of every exported file.
pub(super) const FORMAT_VERSION: &str = "1";

/// Names the file, and what was being done to it, in a system's error.
pub(super) fn cannot(verb: &str, path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::Io(format!("cannot {verb} {}: {error}", path.display()))
}
