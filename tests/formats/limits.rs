use patchfeed::{Draw, Limits, Stage};

use crate::damage::one_of_each;
use crate::metadata::{files_with_profile, profile};
use crate::write::{chunk, png, zlib};
use crate::{Picture, every_host, preprocessor};

/// The file loads with the limit at `needed`, and with one less is refused from its header.
#[track_caller]
fn check(file: &[u8], name: &str, needed: usize) {
    let with = |value: usize| {
        preprocessor(serde_json::from_value(serde_json::json!({ name: value })).unwrap())
    };
    with(needed).process(file).unwrap();
    let fault = with(needed - 1).prepare(file, Draw::default()).err().unwrap();
    assert_eq!(fault.stage, Stage::Limits);
    assert!(fault.message.contains(&format!("over {name} ({})", needed - 1)), "{fault}");
}

#[every_host]
fn each_format_is_refused_just_past_the_limits_on_its_size() {
    for file in one_of_each() {
        check(&file, "max_pixels", 23 * 17);
        check(&file, "max_side", 23);
        check(&file, "max_file_bytes", file.len());
    }
}

#[every_host]
fn each_format_is_refused_just_past_the_limit_on_its_profile() {
    let icc = profile("icc: matrix, toe");
    for file in files_with_profile(&icc) {
        check(&file, "max_metadata_bytes", icc.len());
    }
}

#[every_host]
fn tensors_just_past_their_limit_are_refused() {
    // For each token three bytes of pixel, four of coordinates and one of mask; then the grid.
    check(&one_of_each()[0], "max_output_bytes", (8 << 18) + 16);
}

#[every_host]
fn a_huge_header_is_refused_without_its_pixels() {
    let mut file = png(&Picture::waves((1, 1), 1), true, &[], &[]);
    let size = [30_000_u32, 20_000].map(u32::to_be_bytes);
    file[8..33].copy_from_slice(&chunk(b"IHDR", &[size.as_flattened(), &[8, 0, 0, 0, 1]].concat()));
    assert_eq!(
        crate::load(&file).err().unwrap().to_string(),
        "limits: 30000 x 20000 is 600000000 pixels, over max_pixels (178956970); raise it if you trust the file"
    );
}

#[every_host]
fn compressed_text_past_the_metadata_limit_is_cut_not_refused() {
    let text = [b"tiff:Orientation>3".to_vec(), vec![b' '; 1 << 20]].concat();
    let xmp = chunk(b"zTXt", &[b"XML:com.adobe.xmp\0\0".to_vec(), zlib(&text)].concat());
    let mut limits = Limits::default();
    limits.max_metadata_bytes = 1000;
    let patches =
        preprocessor(limits).process(&png(&Picture::waves((2, 2), 1), false, &xmp, &[])).unwrap();
    assert_eq!(patches.info().orientation, 3);
}

#[every_host]
fn a_limit_of_zero_is_invalid() {
    let mut limits = Limits::default();
    limits.max_decoding_bytes = 0;
    assert_eq!(limits.validate().unwrap_err().to_string(), "max_decoding_bytes must be at least 1");
}
