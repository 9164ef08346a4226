//! Finds the orientation as Pillow does: in EXIF, or in XMP when EXIF has none.

use super::directory::Directory;

/// 1 to 8. Anything unusable is 1, as stored.
pub(super) fn find(exif: Option<&[u8]>, xmp: Option<&[u8]>) -> u8 {
    match exif.and_then(in_exif).or_else(|| in_xmp(xmp?)) {
        Some(orientation @ 1..=8) => orientation as u8,
        _ => 1,
    }
}

pub(super) fn is_in_xmp(xmp: &[u8]) -> bool {
    xmp.windows(11).any(|word| word == b"Orientation")
}

pub(super) fn in_exif(mut exif: &[u8]) -> Option<u64> {
    // JPEG's prefix is often carried into other formats, and sometimes doubled.
    while let Some(rest) = exif.strip_prefix(b"Exif\0\0") {
        exif = rest;
    }
    Directory::first(exif)?.values(274)?.get(0)
}

fn in_xmp(xmp: &[u8]) -> Option<u64> {
    (0..xmp.len()).find_map(|at| match xmp[at..].strip_prefix(b"tiff:Orientation")? {
        [b'=', b'"', digit @ b'0'..=b'9', ..] | [b'>', digit @ b'0'..=b'9', ..] => {
            Some(u64::from(digit - b'0'))
        }
        _ => None,
    })
}
