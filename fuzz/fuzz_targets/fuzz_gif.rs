//! A GIF's blocks and first frame.

#![no_main]

mod formats;

libfuzzer_sys::fuzz_target!(|data: &[u8]| formats::load(b"GIF8", data));
