//! Reads at offsets that a file chose. Each is `None` past the end.

/// `len` bytes from `at`.
pub(crate) fn slice(bytes: &[u8], at: u64, len: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(at).ok()?..)?.get(..usize::try_from(len).ok()?)
}

/// A big-endian number of `len` bytes, at most 4.
pub(crate) fn big(bytes: &[u8], at: usize, len: usize) -> Option<u32> {
    Some(bytes.get(at..)?.get(..len)?.iter().fold(0, |sum, &byte| sum << 8 | u32::from(byte)))
}

/// A little-endian number of `len` bytes, at most 4.
pub(crate) fn little(bytes: &[u8], at: usize, len: usize) -> Option<u32> {
    Some(bytes.get(at..)?.get(..len)?.iter().rfold(0, |sum, &byte| sum << 8 | u32::from(byte)))
}

/// What comes before and after the first `separator`.
pub(crate) fn split(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|&byte| byte == separator)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}
