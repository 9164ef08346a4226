use fastrand::Rng;
use jpeg_encoder::ColorType;
use patchfeed::{Kind, Limits};

use crate::write::{Tiff, bmp, gif, jpeg, png, webp};
use crate::{Picture, every_host, load, pillow, pixels, preprocessor, refusal};

/// A file of 23 x 17 pixels in each format.
pub fn one_of_each() -> [Vec<u8>; 6] {
    let (grey, rgb) = (Picture::waves((23, 17), 1), Picture::waves((23, 17), 3));
    let palette = Picture::waves((256, 1), 3).bytes();
    [
        jpeg(&rgb, ColorType::Rgb, |_| {}),
        png(&rgb, true, &[], &[]),
        webp(&rgb, |_| {}),
        gif(&grey, (23, 17), &palette, |_| {}),
        bmp(40, (23, 17), 32, 0, &[], &Picture::waves((23, 17), 4).bytes()),
        Tiff { compression: 5, tiled: true, ..Tiff::default() }.write(&rgb, 2),
    ]
}

/// Profiles are left out, as their tables take long to build.
fn all_files() -> impl Iterator<Item = Vec<u8>> {
    let others = pillow::all().into_iter().filter(|entry| !entry.0.starts_with("icc"));
    one_of_each().into_iter().chain(others.map(|entry| entry.1))
}

#[every_host]
fn the_format_is_told_by_the_content() {
    let formats = one_of_each().map(|file| load(&file).unwrap().info().format.clone());
    assert_eq!(formats, ["jpeg", "png", "webp", "gif", "bmp", "tiff"]);
}

#[every_host]
fn a_file_that_is_cut_anywhere_is_refused_or_has_lost_no_pixel() {
    let mut preprocessor = preprocessor(Limits::default());
    for (index, file) in all_files().enumerate() {
        let whole = pixels(&file);
        for end in (0..file.len()).filter(|end| end % 11 == 0 || file.len() - end < 60) {
            if let Ok(patches) = preprocessor.process(&file[..end]) {
                assert!(patches.pixels() == whole, "file {index}, cut at {end} of {}", file.len());
            }
        }
    }
}

/// Update the checksum only for a change that is meant to move some outcome.
#[every_host]
fn corrupt_files_have_the_same_outcomes_on_every_host() {
    let mut limits = Limits::default();
    limits.max_pixels = 1 << 14;
    let (mut preprocessor, mut rng) = (preprocessor(limits), Rng::with_seed(1));
    let mut outcomes = flate2::Crc::new();
    for file in
        pillow::all().into_iter().filter(|entry| !entry.0.starts_with("icc")).map(|entry| entry.1)
    {
        for _ in 0..60 {
            let mut file = file.clone();
            let at = rng.u32(..file.len() as u32);
            file[at as usize] ^= rng.u8(1..);
            match preprocessor.process(&file) {
                Ok(patches) => outcomes.update(patches.pixels()),
                Err(fault) => outcomes.update(fault.to_string().as_bytes()),
            }
        }
    }
    assert_eq!(outcomes.sum(), 3_148_047_406);
}

#[every_host]
fn a_failure_has_the_kind_of_its_cause() {
    let kind = |file: &[u8]| load(file).err().unwrap().kind;
    for file in one_of_each() {
        assert_eq!(kind(&file[..file.len() * 3 / 4]), Kind::CutShort);
    }
    assert_eq!(kind(b""), Kind::CutShort);
    assert_eq!(kind(&[0; 100]), Kind::Damaged);
    assert_eq!(kind(b"<html>"), Kind::Unsupported);
    assert_eq!(kind(&Tiff::default().write(&Picture::waves((2, 2), 3), 8)), Kind::Unsupported);
}

#[every_host]
fn an_error_says_what_the_file_really_is() {
    let files: [(&[u8], &str); 14] = [
        (b"", "empty"),
        (b"\xef\xbb\xbf\n<!DOCTYPE HTML><title>404</title>", "a web page"),
        (b"<?xml version=\"1.0\"?><Error>AccessDenied</Error>", "XML"),
        (b"<?xml version=\"1.0\"?><svg/>", "SVG"),
        (b"{\"error\": 1}", "JSON"),
        (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
        (b"\0\x05\x16\x07\0\x02\0\0Mac OS X", "a macOS sidecar"),
        (b"\0\0\0\x14ftypheic\0\0\0\0mif1", "HEIC"),
        (b"\0\0\0\x14ftypmif1\0\0\0\0avif", "AVIF"),
        (b"\0\0\0\x10ftypisom\0\0\0\0", "video"),
        (b"\xff\x0a\x12", "JPEG XL"),
        (b"\0\0\0\x0cJXL \r\n\x87\n", "JPEG XL"),
        (b"BMW service manual, page one", "plain text"),
        (&[0; 100], "zeros"),
    ];
    for (file, expected) in files {
        assert!(refusal(file).contains(expected), "{}", refusal(file));
    }
}
