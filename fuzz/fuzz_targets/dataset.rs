//! The readers of tar, zip, CSV and JSON Lines: any bytes list and load without a panic or a hang.

#![no_main]

libfuzzer_sys::fuzz_target!(|_data: &[u8]| {
    // The crate has this entry only under `cargo fuzz`.
    #[cfg(fuzzing)]
    for name in ["a.tar", "a.zip", "a.csv", "a.jsonl"] {
        patchfeed::read_in_memory(name, _data);
    }
});
