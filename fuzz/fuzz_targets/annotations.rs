//! The readers of COCO files, objects, YOLO's lines and masks, and what follows them: no bytes make them panic or hang.

#![no_main]

libfuzzer_sys::fuzz_target!(|_data: &[u8]| {
    // The crate has this entry only under `cargo fuzz`.
    #[cfg(fuzzing)]
    patchfeed::annotate_in_memory(_data);
});
