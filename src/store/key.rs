//! How a path is spelled as a key.

use std::fmt::Write;
use std::path::Path;

/// A path as errors and exported files spell it.
///
/// A byte that is not UTF-8 becomes `\xNN`, so that two such names keep two keys.
pub fn path_key(path: impl AsRef<Path>) -> String {
    bytes_key(path.as_ref().as_os_str().as_encoded_bytes())
}

pub(crate) fn bytes_key(bytes: &[u8]) -> String {
    let mut key = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        key.push_str(chunk.valid());
        for byte in chunk.invalid() {
            write!(key, "\\x{byte:02x}").expect("a string takes any text");
        }
    }
    key
}
