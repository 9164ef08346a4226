//! Random crops and flips, as pure functions of a `Draw`.
//!
//! A resumed run must see the crops it would have seen, on any host and in any later version, so
//! nothing here may change: not the generator, the order of its uses, or `libm` for the host's.

use super::Rect;
use crate::{Draw, RandomCrop, Size};

const CROP_STREAM: u64 = 1;
const FLIP_STREAM: u64 = 2;
const ATTEMPTS: usize = 10;

/// SplitMix64 (Steele, Lea and Flood, 2014).
struct Generator(u64);

impl Generator {
    fn new(draw: Draw, stream: u64) -> Self {
        let absorb = |state, word: u64| Self(state ^ word).next();
        Self([draw.seed, draw.epoch, draw.index].into_iter().fold(Self(stream).next(), absorb))
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    fn between(&mut self, [low, high]: [f64; 2]) -> f64 {
        low + (high - low) * ((self.next() >> 11) as f64 / (1u64 << 53) as f64)
    }

    fn up_to(&mut self, most: u32) -> u32 {
        ((u128::from(self.next()) * (u128::from(most) + 1)) >> 64) as u32
    }
}

/// A box with the distribution of torchvision's `RandomResizedCrop`.
pub(super) fn crop(ranges: &RandomCrop, picture: Size, draw: Draw) -> Rect {
    let mut random = Generator::new(draw, CROP_STREAM);
    let (full_width, full_height) = (f64::from(picture.width), f64::from(picture.height));
    for _ in 0..ATTEMPTS {
        let area = full_width * full_height * random.between(ranges.scale);
        let ratio = libm::exp(random.between(ranges.ratio.map(libm::log)));
        let [width, height] = [area * ratio, area / ratio].map(|v| v.sqrt().round_ties_even());
        if (1.0..=full_width).contains(&width) && (1.0..=full_height).contains(&height) {
            let (width, height) = (width as u32, height as u32);
            let y = random.up_to(picture.height - height);
            let x = random.up_to(picture.width - width);
            return Rect { x, y, width, height };
        }
    }

    // No attempt fitted: take the largest central box whose shape is allowed.
    let side = |length: f64, most: u32| (length.round_ties_even() as u32).clamp(1, most);
    let mut part = picture;
    if full_width / full_height < ranges.ratio[0] {
        part.height = side(full_width / ranges.ratio[0], picture.height);
    } else if full_width / full_height > ranges.ratio[1] {
        part.width = side(full_height * ranges.ratio[1], picture.width);
    }
    Rect::centred(part, picture)
}

pub(super) fn flip(chance: f64, draw: Draw) -> bool {
    Generator::new(draw, FLIP_STREAM).between([0.0, 1.0]) < chance
}
