//! Bytes to text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

/// A few accents say little, so the detector is told to expect this country's Windows-1252.
const COUNTRY: &[u8] = b"us";

/// The encoding that `bytes` are in, if they have no byte order mark.
pub(super) fn detect(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(Some(COUNTRY), Utf8Detection::Allow)
}

/// The text in `bytes`, and the encoding that it was in.
pub(crate) fn decode(bytes: &[u8]) -> (Cow<'_, str>, &'static Encoding) {
    let (text, encoding, _) = detect(bytes).decode(bytes);
    (text, encoding)
}

/// UTF-16 without a byte order mark, which the detector does not know, shows in zero bytes around a
/// line end, slash or dot. A list whose names end in zero bytes has no such name.
pub(crate) fn wide(start: &[u8]) -> Option<&'static Encoding> {
    let at =
        start.windows(3).position(|three| matches!(three, [0, b'\n' | b'\r' | b'/' | b'.', 0]))?;
    Some(if at % 2 == 1 { UTF_16LE } else { UTF_16BE })
}

/// The libraries would take its byte order mark for that of UTF-16.
pub(crate) fn is_utf32(start: &[u8]) -> bool {
    start.starts_with(b"\xff\xfe\0\0") || start.starts_with(b"\0\0\xfe\xff")
}
