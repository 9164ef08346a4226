//! Files that appear whole or not at all.

mod pending;
mod tensors;

pub use pending::{PendingFile, final_name, refuse_existing};
pub use tensors::{MAX_HEADER_BYTES, METADATA, TensorFile};

/// The `version` in the metadata of every exported file.
pub const FORMAT_VERSION: &str = "1";
