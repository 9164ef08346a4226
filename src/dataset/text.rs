//! Bytes to text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

/// Where the bytes say little, the detector leans to a country's usual encoding: Windows-1252.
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
