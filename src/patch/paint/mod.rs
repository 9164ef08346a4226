//! The steps that keep a picture's size, with Pillow's arithmetic. They work on one plane per channel.
//!
//! Floats are IEEE operations in a fixed order, in loops that the compiler vectorises for each
//! instruction set of the vector layer.

mod affine;
mod blur;
mod colour;
mod erase;
mod tables;

pub(super) use affine::nearest;
pub(crate) use erase::Noise;

use self::tables::Tables;
use super::decode::planar::{interleave, split};
use super::plane::trim;
use super::simd::{MAX_BYTES, nearest_byte};
use crate::{Picture, RecipeRules, Size, Step};

/// Buffers that a worker keeps between pictures.
#[derive(Default)]
pub(super) struct Scratch {
    planes: Planes,
    /// For the steps that cannot work in place.
    spare: Vec<u8>,
}

impl Scratch {
    pub(super) fn trim(&mut self) {
        self.planes.channels.iter_mut().chain([&mut self.spare]).for_each(trim);
    }
}

#[derive(Default)]
struct Planes {
    size: Size,
    /// Each has its rows without a gap, and then the slack of a vector.
    channels: [Vec<u8>; 3],
}

impl Planes {
    fn each(&mut self) -> [&mut [u8]; 3] {
        let len = self.size.area() as usize;
        self.channels.each_mut().map(|channel| &mut channel[..len])
    }
}

/// Applies `steps` in place. Neighbouring look-ups in tables become one.
pub(super) fn paint(
    rules: &RecipeRules,
    picture: &mut Picture,
    steps: &[Step],
    scratch: &mut Scratch,
) {
    let (Scratch { planes, spare }, size) = (scratch, picture.size);
    let (len, width) = (size.area() as usize, size.width as usize);
    planes.size = size;
    planes.channels.iter_mut().for_each(|channel| grow(channel, len + MAX_BYTES));
    split::<3>(&picture.pixels, &mut planes.channels.each_mut().map(|channel| &mut channel[..]));

    let mut tables = Tables::default();
    for step in steps {
        if tables.take(step, planes) {
            continue;
        }
        tables.apply(planes);
        let each = planes.each();
        match *step {
            Step::Affine { matrix, filter, fill } => {
                affine::transform(each, width, matrix, filter, fill, spare)
            }
            Step::Saturation(factor) => colour::saturate(each, factor as f32),
            Step::Grey => colour::saturate(each, 0.0),
            Step::Hue(shift) => colour::turn_hue(each, (shift * 255.0) as i32 as u8),
            Step::Sharpness(by) => {
                each.into_iter().for_each(|it| blur::sharpen(it, width, by as f32, spare))
            }
            Step::Blur(radius) => {
                each.into_iter().for_each(|it| blur::by_boxes(it, width, radius as f32, spare))
            }
            Step::Gaussian { side, sigma } => {
                let weights = blur::bell(side, sigma);
                each.into_iter().for_each(|it| blur::convolve(it, width, &weights, spare));
            }
            Step::Erase { rect, noise } => {
                erase::bytes(each, size, rect, noise, rules.statistics())
            }
            _ => unreachable!("the plan folds the other steps into resizes"),
        }
    }
    tables.apply(planes);
    picture.pixels.clear();
    interleave(planes.channels.each_ref().map(|channel| &channel[..]), len, &mut picture.pixels);
}

/// What `buffer` then holds is left over from earlier use.
fn grow(buffer: &mut Vec<u8>, len: usize) {
    if buffer.len() < len {
        *buffer = vec![0; len];
    }
}

/// Pillow's `Image.blend`: so far along the way `from` one level `to` another, rounded down.
#[inline(always)]
fn blend(from: u8, to: u8, factor: f32) -> u8 {
    let (from, to) = (f32::from(from), f32::from(to));
    nearest_byte((from + factor * (to - from)).clamp(0.0, 255.0).floor())
}

/// Rounds a value from 0 to 2^32 down. Unlike a cast, it vectorises.
#[inline(always)]
fn whole(value: f64) -> u32 {
    (value.floor() + (3_u64 << 51) as f64).to_bits() as u32
}
