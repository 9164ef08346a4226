//! Erasing. Here it sets the nearest bytes; a tensor of floats gets its exact values in `collate`.

use std::array::from_fn;
use std::f64::consts::PI;
use std::sync::LazyLock;

use crate::patch::random::Generator;
use crate::patch::simd::nearest_byte;
use crate::{Rect, Size};

/// Box and Muller's radii and cosines, evenly spread. Any product of two is a normal draw.
static FACTORS: LazyLock<[[f32; 256]; 2]> = LazyLock::new(|| {
    let share = |at: usize| (at as f64 + 0.5) / 256.0;
    let radii = from_fn(|at| (-2.0 * libm::log(share(at))).sqrt() as f32);
    [radii, from_fn(|at| libm::sin(PI * (share(at) - 0.5)) as f32)]
});

/// Normal noise that is a function of the place, so that every layout gets the same; or zeros.
#[derive(Clone, Copy)]
pub(crate) struct Noise(Option<(u64, &'static [[f32; 256]; 2])>);

impl Noise {
    pub(crate) fn new(seed: Option<u32>) -> Self {
        Self(seed.map(|seed| (Generator::scramble(seed.into()), &*FACTORS)))
    }

    #[inline]
    pub(crate) fn at(self, x: u32, y: u32, channel: usize) -> f32 {
        let Some((seed, [radii, cosines])) = self.0 else { return 0.0 };
        let bits =
            Generator::scramble(seed ^ (u64::from(y) << 32 | u64::from(x))) >> (16 * channel);
        radii[usize::from(bits as u8)] * cosines[usize::from((bits >> 8) as u8)]
    }
}

/// `statistics` has each channel's mean and deviation, in levels.
pub(super) fn bytes(
    planes: [&mut [u8]; 3],
    size: Size,
    rect: Rect,
    seed: Option<u32>,
    statistics: [[f64; 2]; 3],
) {
    let (noise, Rect { x, y, width, height }) = (Noise::new(seed), rect.within(size));
    for (channel, plane) in planes.into_iter().enumerate() {
        let [mean, deviation] = statistics[channel].map(|it| it as f32);
        for y in y..y + height {
            let row = &mut plane[y as usize * size.width as usize + x as usize..][..width as usize];
            for (x, level) in (x..).zip(row) {
                *level =
                    nearest_byte((mean + deviation * noise.at(x, y, channel)).clamp(0.0, 255.0));
            }
        }
    }
}
