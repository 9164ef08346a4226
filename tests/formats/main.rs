//! Each image format, on every host. Expected pixels come from the samples that a test wrote, or from Pillow.

mod bmp;
mod damage;
mod depth;
mod gif;
mod inputs;
mod jpeg;
mod limits;
mod memory;
mod metadata;
mod pillow;
mod png;
mod rare;
mod shortcuts;
mod tiff;
mod webp;
mod write;

#[cfg(not(target_arch = "wasm32"))]
use std::prelude::rust_2024::test as every_host;

use patchfeed::{Fault, Limits, Patches, Preprocessor, Recipe, Stage};
#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as every_host;
use write::Picture;

/// With patches of one pixel nothing is resized, so the item is the decoded picture: upright, sRGB, on black.
fn recipe() -> Recipe {
    Recipe::jtp3().patch_size(1).unwrap().max_seq_len(1 << 18).unwrap()
}

fn preprocessor(limits: Limits) -> Preprocessor {
    Preprocessor::new(recipe()).limits(limits)
}

fn load(file: &[u8]) -> Result<Patches, Fault> {
    preprocessor(Limits::default()).process(file)
}

#[track_caller]
fn pixels(file: &[u8]) -> Vec<u8> {
    load(file).unwrap().pixels().to_vec()
}

/// The message of a file that must fail to decode.
#[track_caller]
fn refusal(file: &[u8]) -> String {
    let Err(fault) = load(file) else { panic!("a file of {} bytes loaded", file.len()) };
    assert_eq!(fault.stage, Stage::Decode, "{fault}");
    fault.message
}

/// Sizes around the edges of bytes, blocks and interlacing passes, then random ones.
fn sizes(rng: &mut fastrand::Rng) -> Vec<(usize, usize)> {
    let mut sizes = vec![(1, 1), (1, 9), (9, 1), (2, 3), (8, 8), (16, 17)];
    sizes.extend((0..3).map(|_| (rng.usize(3..70), rng.usize(3..40))));
    sizes
}

/// A colour on black.
fn blend(colour: [u8; 3], alpha: u8) -> [u8; 3] {
    colour.map(|sample| ((u32::from(sample) * u32::from(alpha) + 127) / 255) as u8)
}

/// The RGB of inks that have no profile.
fn printed(inks: [u8; 4]) -> [u8; 3] {
    blend([!inks[0], !inks[1], !inks[2]], !inks[3])
}

impl Picture {
    /// The RGB bytes that `colour` gives for each pixel's stored samples.
    fn expect(&self, colour: impl FnMut(&[u16]) -> [u8; 3]) -> Vec<u8> {
        self.samples.chunks(self.channels).flat_map(colour).collect()
    }

    /// A sample at 8 bits: a deep one keeps its high byte.
    fn byte(&self, sample: u16) -> u8 {
        if self.bits > 8 {
            (sample >> (self.bits - 8)) as u8
        } else {
            (sample * 255 / ((1 << self.bits) - 1)) as u8
        }
    }

    /// A pixel of grey or RGB, with or without alpha, on black.
    fn shown(&self, pixel: &[u16]) -> [u8; 3] {
        let colour = if pixel.len() < 3 { [pixel[0]; 3] } else { [pixel[0], pixel[1], pixel[2]] };
        let alpha =
            if pixel.len().is_multiple_of(2) { self.byte(pixel[pixel.len() - 1]) } else { 255 };
        blend(colour.map(|sample| self.byte(sample)), alpha)
    }
}
