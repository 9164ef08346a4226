//! BMP headers, bit fields and runs.

#![no_main]

mod formats;

libfuzzer_sys::fuzz_target!(|data: &[u8]| formats::load(b"BM", data));
