//! TIFF directories, blocks and compressions.

#![no_main]

mod formats;

libfuzzer_sys::fuzz_target!(|data: &[u8]| formats::load(b"", data));
