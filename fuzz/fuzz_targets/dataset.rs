//! The readers of tar, Arrow, zip, CSV and JSON: no bytes make them panic or hang.

#![no_main]

libfuzzer_sys::fuzz_target!(|_data: &[u8]| {
    // The crate has this entry only under `cargo fuzz`.
    #[cfg(fuzzing)]
    for name in ["a.tar", "a.tgz", "a.arrow", "a.zip", "a.csv", "a.jsonl", "a.json"] {
        patchfeed::read_in_memory(name, _data);
    }
});
