//! PNG chunks, filters and interlacing.

#![no_main]

mod formats;

libfuzzer_sys::fuzz_target!(|data: &[u8]| formats::load(b"\x89PNG\r\n\x1a\n", data));
