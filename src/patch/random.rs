//! The random numbers of one picture, as a pure function of its `Draw`.
//!
//! A resumed run must see the crops it would have seen, on any host and in any later version, so
//! nothing here may change: not the generator, the order of its uses, or `libm` for the host's.

use std::f64::consts::PI;

use crate::{Draw, RandomCrop, Rect, Size};

const ATTEMPTS: usize = 10;

/// What the numbers are for. Two purposes get unrelated numbers from one draw.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Crop,
    Flip,
    Mixing,
    View(usize),
}

/// SplitMix64 (Steele, Lea and Flood, 2014).
pub(crate) struct Generator(u64);

impl Generator {
    pub(crate) fn new(draw: Draw, purpose: Purpose) -> Self {
        let stream = match purpose {
            Purpose::Crop => 1,
            Purpose::Flip => 2,
            Purpose::Mixing => 3,
            Purpose::View(number) => 16 + number as u64,
        };
        let absorb = |state, word: u64| Self::scramble(state ^ word);
        Self([draw.seed, draw.epoch, draw.index].into_iter().fold(Self::scramble(stream), absorb))
    }

    /// The first number of the sequence that starts at `state`.
    #[inline]
    pub(crate) fn scramble(state: u64) -> u64 {
        Self(state).next()
    }

    #[inline]
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    /// In `[0, 1)`.
    pub(crate) fn unit(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub(crate) fn between(&mut self, [low, high]: [f64; 2]) -> f64 {
        low + (high - low) * self.unit()
    }

    pub(crate) fn up_to(&mut self, most: u32) -> u32 {
        ((u128::from(self.next()) * (u128::from(most) + 1)) >> 64) as u32
    }

    /// By Box and Muller's method.
    pub(crate) fn normal(&mut self) -> f64 {
        (-2.0 * libm::log(1.0 - self.unit())).sqrt() * libm::sin(PI * (self.unit() - 0.5))
    }

    /// From the beta distribution whose two parameters are `alpha`.
    pub(crate) fn beta(&mut self, alpha: f64) -> f64 {
        let (first, second) = (self.log_gamma(alpha), self.log_gamma(alpha));
        1.0 / (1.0 + libm::exp(second - first))
    }

    /// The logarithm of a gamma draw, by Marsaglia and Tsang's method. A small one would underflow.
    fn log_gamma(&mut self, alpha: f64) -> f64 {
        let shape = alpha + 2.0 / 3.0;
        loop {
            let normal = self.normal();
            let root = 1.0 + normal / (9.0 * shape).sqrt();
            let cube = root * root * root;
            let bound = 0.5 * normal * normal + shape * (1.0 - cube + libm::log(cube));
            if cube > 0.0 && libm::log(1.0 - self.unit()) < bound {
                return libm::log(shape * cube) + libm::log(1.0 - self.unit()) / alpha;
            }
        }
    }

    /// A box of a random share of `picture` and a random shape, if one of a few tries is within `room`.
    pub(crate) fn part(&mut self, ranges: &RandomCrop, picture: Size, room: Size) -> Option<Rect> {
        let ([full_width, full_height], [most_width, most_height]) =
            (picture.sides(), room.sides());
        (0..ATTEMPTS).find_map(|_| {
            let area = full_width * full_height * self.between(ranges.scale);
            let ratio = libm::exp(self.between(ranges.ratio.map(libm::log)));
            let [width, height] = [area * ratio, area / ratio].map(|v| v.sqrt().round_ties_even());
            let fits = (1.0..=most_width).contains(&width) && (1.0..=most_height).contains(&height);
            fits.then(|| {
                let (width, height) = (width as u32, height as u32);
                let y = self.up_to(picture.height - height);
                let x = self.up_to(picture.width - width);
                Rect { x, y, width, height }
            })
        })
    }

    /// A box with the distribution of torchvision's `RandomResizedCrop`.
    pub(crate) fn crop(&mut self, ranges: &RandomCrop, picture: Size) -> Rect {
        if let Some(part) = self.part(ranges, picture, picture) {
            return part;
        }
        // No attempt fitted: take the largest central box whose shape is allowed.
        let side = |length: f64, most: u32| (length.round_ties_even() as u32).clamp(1, most);
        let ([full_width, full_height], mut part) = (picture.sides(), picture);
        if full_width / full_height < ranges.ratio[0] {
            part.height = side(full_width / ranges.ratio[0], picture.height);
        } else if full_width / full_height > ranges.ratio[1] {
            part.width = side(full_height * ranges.ratio[1], picture.width);
        }
        Rect::centred(part, picture)
    }
}
