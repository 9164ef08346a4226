//! Says what a file is when it is none of the formats that we decode.

use super::format::{Format, has_brand};
use crate::{Fault, Kind, Stage};

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"version https://git-lfs", "a Git LFS pointer, not the picture; run `git lfs pull`"),
    (b"/annex/objects/", "a git-annex pointer, not the picture; run `git annex get`"),
    (b"\0\x05\x16\x07", "a macOS sidecar (AppleDouble), not a picture"),
    (b"\0\0\0\x01Bud1", "a macOS .DS_Store file, not a picture"),
    (b"\x89PNG", "a PNG with a damaged signature, as after a transfer in text mode"),
    (b"%PDF", "a PDF document, not a picture"),
    (b"PK\x03\x04", "a ZIP archive, not a picture"),
    (b"\x1f\x8b", "a gzip file, not a picture; decompress it"),
    (b"\x89HDF", "an HDF5 file, not a picture"),
    (b"\x93NUMPY", "a NumPy array, not a picture"),
    (b"\x1a\x45\xdf\xa3", "a WebM or Matroska video, not a picture"),
];

const OTHER_FORMATS: &[(&[u8], &str)] = &[(b"8BPS", "Photoshop"), (b"\x76\x2f\x31\x01", "OpenEXR")];

/// The beginnings of the formats that we decode. A file that ends within one is cut short.
const BEGINNINGS: &[&[u8]] =
    &[b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n", b"RIFF", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"];

/// Whether a file that begins so is a picture, of a format that is decoded or not.
pub(crate) fn is_picture(start: &[u8]) -> bool {
    // TGA's header is too easily met by chance.
    Format::of(start).is_some_and(|format| format != Format::Tga)
        || is_heif(start)
        || OTHER_FORMATS.iter().any(|(magic, _)| start.starts_with(magic))
}

fn is_heif(start: &[u8]) -> bool {
    has_brand(start, &[b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1"])
}

pub(super) fn refuse(bytes: &[u8]) -> Fault {
    let start = &bytes[..bytes.len().min(1024)];
    let kind = if BEGINNINGS.iter().any(|beginning| beginning.starts_with(start)) {
        Kind::CutShort
    } else if start.starts_with(b"\x89PNG") || start.iter().all(|&byte| byte == 0) {
        Kind::Damaged
    } else {
        Kind::Unsupported
    };
    Fault::new(Stage::Decode, describe(start)).of(kind)
}

fn describe(start: &[u8]) -> String {
    let find = |table: &[(&[u8], &'static str)]| {
        table.iter().find(|(magic, _)| start.starts_with(magic)).map(|e| e.1)
    };
    if start.is_empty() {
        return "the file is empty".into();
    }
    if let Some(what) = find(SIGNATURES) {
        return format!("the file is {what}");
    }
    let text = String::from_utf8_lossy(start).to_ascii_lowercase();
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let markup = |tags: &[&str]| text.starts_with('<') && tags.iter().any(|tag| text.contains(tag));
    let is_page = markup(&["<!doctype html", "<html", "<head", "<body", "<script", "<h1"]);
    let is_media = start.get(4..8) == Some(b"ftyp");
    let format = match start {
        _ if is_heif(start) => Some("HEIC (HEIF)"),
        _ if !is_page && markup(&["<svg"]) => Some("SVG"),
        _ => find(OTHER_FORMATS),
    };
    if let Some(format) = format {
        return format!(
            "the file is {format}, which is not supported; convert it to JPEG, PNG or WebP, or add a decoder"
        );
    }
    let what = match start {
        _ if is_media => "an MP4 or QuickTime video",
        _ if is_page => "a web page (HTML)",
        _ if text.starts_with('<') => "XML or HTML text",
        _ if text.starts_with("{\"") || text.starts_with("{\n") => "JSON text",
        _ if start.iter().all(|&byte| byte == 0) => {
            "zeros at its start, as after an unfinished download"
        }
        _ if start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) => {
            "plain text"
        }
        _ => {
            return format!(
                "not a picture of any known format: it starts {:02x?}",
                &start[..start.len().min(8)]
            );
        }
    };
    format!("the file is {what}, not a picture")
}
