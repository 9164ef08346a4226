//! The WebP container, the lossy decoder and alpha planes.

#![no_main]

mod formats;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let len = (data.len() as u32 + 4).to_le_bytes();
    formats::load(&[b"RIFF", &len, b"WEBP"].map(|part| *part).concat(), data);
});
