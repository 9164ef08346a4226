//! EXIF and XMP, as the metadata of a one-pixel WebP.

#![no_main]

mod formats;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let start =
        b"RIFF....WEBPVP8X\x0a\0\0\0\x0c\0\0\0\0\0\0\0\0\0VP8L\x08\0\0\0\x2f\0\0\0\0\x88\x88\x08";
    for name in [b"EXIF", b"XMP "] {
        let mut start = [start.as_slice(), name, &(data.len() as u32).to_le_bytes()].concat();
        let len = (start.len() + data.len() - 8) as u32;
        start[4..8].copy_from_slice(&len.to_le_bytes());
        formats::load(&start, data);
    }
});
