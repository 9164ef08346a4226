//! Bytes to text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

/// A few accents say little, so the detector is told to expect this country's Windows-1252.
const COUNTRY: &[u8] = b"us";

/// The encoding that `bytes` are in, if they have no byte order mark.
pub(super) fn detect(bytes: &[u8]) -> &'static Encoding {
    detect_in(bytes, Some(COUNTRY))
}

/// As [`detect`], for text from the `country` with this domain, or from anywhere.
pub(super) fn detect_in(bytes: &[u8], country: Option<&[u8]>) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(country, Utf8Detection::Allow)
}

/// The text in `bytes`, and the encoding that it was in.
pub(crate) fn decode(bytes: &[u8]) -> (Cow<'_, str>, &'static Encoding) {
    let (text, encoding, _) = detect(bytes).decode(bytes);
    (text, encoding)
}
