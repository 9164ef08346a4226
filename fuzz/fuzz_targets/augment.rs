//! Lists of steps and timm's strings: no text makes the reader, the draw or a step panic or hang.

#![no_main]

use patchfeed::{Augment, Draw, Limits, Preprocessor, Recipe};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(augment) = text.parse::<Augment>() else { return };
    // A bitmap of 3 by 2 pixels.
    let file =
        b"BM\x32\0\0\0\0\0\0\0\x1a\0\0\0\x0c\0\0\0\x03\0\x02\0\x01\0\x18\0abcdefghi...jklmnopqr...";
    for name in ["vit", "siglip2"] {
        let Ok(recipe) = Recipe::named(name).unwrap().augment(augment.clone()) else { continue };
        let mut limits = Limits::default();
        limits.max_pixels = 1 << 18;
        let item = Preprocessor::new(recipe).limits(limits).process_with(file, Draw::default());
        drop(item.map(|item| (item.tensors(), item.steps())));
    }
});
