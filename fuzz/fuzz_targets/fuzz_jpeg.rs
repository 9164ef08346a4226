//! Whole JPEG files through the quick decoder: against zune-jpeg, then at full and reduced scale
//! through the resizer.
#![no_main]

use patchfeed::{Limits, Preprocessor, Recipe};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut limits = Limits::default();
    limits.max_pixels = 1 << 16;
    #[cfg(fuzzing)]
    if let Some([ours, zunes]) = patchfeed::decode_jpeg_both_ways(file, &limits) {
        assert!(ours == zunes, "the two decoders differ");
    }
    // With so few output pixels, fast mode shrinks even small pictures.
    let recipe = Recipe::jtp3().patch_size(2).and_then(|recipe| recipe.max_seq_len(6)).unwrap();
    let mut preprocessor = Preprocessor::new(recipe).limits(limits).fast(file.len() % 2 == 1);
    // Whatever the first run leaves in the scratch buffers must not show in the second.
    let [first, second] =
        [(); 2].map(|()| preprocessor.process(file).map(|item| item.pixels().to_vec()));
    assert_eq!(first, second);
});
