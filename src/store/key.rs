//! How a path is spelled as a key.

use std::fmt::Write;
use std::path::Path;

/// A path as errors and exported files spell it.
///
/// A byte that is not UTF-8 becomes `\xNN`, so that two such names keep two keys. On Windows a
/// backslash becomes a slash, so that a dataset has the same keys on every system.
pub fn path_key(path: impl AsRef<Path>) -> String {
    let bytes = path.as_ref().as_os_str().as_encoded_bytes();
    if cfg!(windows) { windows_key(bytes) } else { bytes_key(bytes) }
}

/// The key of a path whose separator may be a backslash.
pub(crate) fn windows_key(bytes: &[u8]) -> String {
    let slash = |&byte: &u8| if byte == b'\\' { b'/' } else { byte };
    bytes_key(&Vec::from_iter(bytes.iter().map(slash)))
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
