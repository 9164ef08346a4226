//! What the format targets share: any file loads or fails, and never panics.

use patchfeed::{Limits, Preprocessor, Recipe};

/// Loads `data` behind a signature, so that no time goes on guessing it.
pub fn load(signature: &[u8], data: &[u8]) {
    let mut limits = Limits::default();
    (limits.max_pixels, limits.max_metadata_bytes) = (1 << 14, 1 << 16);
    let recipe = Recipe::jtp3().patch_size(1).and_then(|recipe| recipe.max_seq_len(1 << 14));
    let mut preprocessor = Preprocessor::new(recipe.expect("a valid recipe")).limits(limits);
    match preprocessor.process(&[signature, data].concat()) {
        Ok(patches) => assert_eq!(patches.pixels().len(), 3 * patches.tokens()),
        Err(fault) => {
            assert!(!fault.message.contains("before its last row"), "a decoder lost rows")
        }
    }
}
