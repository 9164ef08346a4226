//! A JPEG's segments and metadata, and the tidy copy that zune-jpeg is given.

#![no_main]

mod formats;

libfuzzer_sys::fuzz_target!(|data: &[u8]| formats::load(b"\xff\xd8\xff", data));
