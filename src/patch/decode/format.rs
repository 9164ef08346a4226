//! The formats that are read, and how each is told from a file's first bytes.

use super::bytes::{big, little};
#[cfg(feature = "wasm")]
use crate::Fault;

/// The extensions, in lower case, under which the formats that patchfeed reads are saved.
///
/// A format whose feature is off is listed too, so that its files fail with a message and are not passed over.
pub const PICTURE_EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "jpe", "jfif", "pjpeg", "mpo", "png", "apng", "webp", "gif", "bmp", "dib",
    "tif", "tiff", "btf", "avif", "jxl", "jp2", "jpx", "jpf", "j2k", "j2c", "jpc", "pbm", "pgm",
    "ppm", "pnm", "pam", "qoi", "tga", "ico",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Jpeg,
    Png,
    WebP,
    Gif,
    Tiff,
    Bmp,
    Dib,
    Avif,
    JpegXl,
    Jpeg2000,
    Netpbm,
    Qoi,
    Ico,
    Tga,
}

impl Format {
    pub(super) fn of(file: &[u8]) -> Option<Self> {
        Some(match file {
            [0xFF, 0xD8, 0xFF, ..] => Self::Jpeg,
            _ if file.starts_with(b"\x89PNG\r\n\x1a\n") => Self::Png,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Self::WebP,
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Self::Gif,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            // Two letters prove little, so the header's length must fit too.
            [b'B', b'M', ..] if matches!(little(file, 14, 4), Some(12 | 16..=124)) => Self::Bmp,
            _ if has_brand(file, &[b"avif", b"avis"]) => Self::Avif,
            [0xFF, 0x0A, ..] | [0, 0, 0, 12, b'J', b'X', b'L', b' ', ..] => Self::JpegXl,
            [0xFF, 0x4F, 0xFF, 0x51, ..] | [0, 0, 0, 12, b'j', b'P', b' ', b' ', ..] => {
                Self::Jpeg2000
            }
            [b'P', b'1'..=b'7', b'\n' | b'\r' | b' ' | b'\t', ..] => Self::Netpbm,
            [b'q', b'o', b'i', b'f', ..] => Self::Qoi,
            [0, 0, 1, 0, 1..=255, 0, ..] => Self::Ico,
            // These two have no signature. A header's length, then one plane and a depth:
            [12, 0, 0, 0, _, _, _, _, 1, 0, 1..=32, 0, ..]
            | [
                40 | 52 | 56 | 64 | 108 | 124,
                0,
                0,
                0,
                _,
                _,
                _,
                _,
                _,
                _,
                _,
                _,
                1,
                0,
                1..=32,
                0,
                ..,
            ] => Self::Dib,
            // Whether there is a palette, the kind of picture, and further on its depth and flags:
            [_, 0 | 1, 1..=3 | 9..=11, rest @ ..]
                if matches!(rest.get(13..15), Some([1 | 8 | 15 | 16 | 24 | 32, ..64])) =>
            {
                Self::Tga
            }
            _ => return None,
        })
    }

    /// Its name and its feature, if that is off.
    pub(super) fn left_out(self) -> Option<(&'static str, &'static str)> {
        let (name, feature, is_on) = match self {
            Self::Avif => ("AVIF", "avif", cfg!(feature = "avif")),
            Self::JpegXl => ("JPEG XL", "jxl", cfg!(feature = "jxl")),
            Self::Jpeg2000 => ("JPEG 2000", "jpeg2000", cfg!(feature = "jpeg2000")),
            Self::Netpbm => ("Netpbm", "image", cfg!(feature = "image")),
            Self::Qoi => ("QOI", "image", cfg!(feature = "image")),
            Self::Ico => ("ICO", "image", cfg!(feature = "image")),
            Self::Tga => ("TGA", "image", cfg!(feature = "image")),
            _ => return None,
        };
        (!is_on).then_some((name, feature))
    }
}

/// The Cargo feature that would read this file, if this build leaves it out.
pub fn missing_feature(file: &[u8]) -> Option<&'static str> {
    Format::of(file)?.left_out().map(|(_, feature)| feature)
}

/// For a file that may need a library which this build leaves out: its fault, should that library panic.
#[cfg(feature = "wasm")]
pub(crate) fn fault_of_panic(file: &[u8]) -> Option<Fault> {
    let name = match Format::of(file)? {
        Format::Jpeg | Format::Tiff if cfg!(small_download) => "JPEG",
        format => format.left_out()?.0,
    };
    Some(super::fault::gave_up(&name.to_ascii_lowercase()))
}

/// Whether this is an ISO media file whose first box lists one of these brands.
pub(super) fn has_brand(file: &[u8], wanted: &[&[u8; 4]]) -> bool {
    let len = big(file, 0, 4).filter(|_| file.get(4..8) == Some(b"ftyp")).unwrap_or(0);
    let brands = file.get(8..file.len().min(len as usize)).unwrap_or_default();
    brands.as_chunks().0.iter().any(|brand| wanted.contains(&brand))
}
