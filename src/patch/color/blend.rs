//! Products of two bytes: alpha onto a background, and CMYK without a profile.

use crate::patch::simd::{Simd, Vector, kernel};

/// `a * b / 255` in 16-bit lanes, rounded to nearest.
#[inline(always)]
fn product<S: Simd>(s: S, a: S::V, b: S::V) -> S::V {
    let biased = a.mul16(b).add16(s.splat16(128));
    biased.add16(biased.shr_u16(8)).shr_u16(8)
}

/// Which values count down from 255.
#[derive(Clone, Copy)]
pub(super) struct Inverted {
    sample: bool,
    factor: bool,
    result: bool,
}

pub(super) const ONTO_BLACK: Inverted = Inverted { sample: false, factor: false, result: false };
pub(super) const ONTO_WHITE: Inverted = Inverted { sample: true, factor: false, result: true };
pub(super) const INK: Inverted = Inverted { sample: true, factor: true, result: false };

kernel! {
    /// Multiplies `width` samples by `factors`. Both rows have a plane's slack.
    pub(super) fn multiply(s: S, samples: &mut [u8], factors: &[u8], width: usize, inverted: Inverted) {
        let [sample, factor, result] = [inverted.sample, inverted.factor, inverted.result].map(|on| 255 * u8::from(on));
        let len = width.next_multiple_of(S::BYTES);
        for (samples, factors) in samples[..len].chunks_exact_mut(S::BYTES).zip(factors[..len].chunks_exact(S::BYTES)) {
            let a = s.load(samples).xor(s.splat8(sample)).zip8(s.zero());
            let b = s.load(factors).xor(s.splat8(factor)).zip8(s.zero());
            product(s, a.0, b.0).pack16(product(s, a.1, b.1)).xor(s.splat8(result)).store(samples);
        }
    }
}
