//! The step of the families that resize floats, and normalise them straight into their tensor.

use crate::array::ask_for_huge_pages;
use crate::patch::collate::levels;
use crate::patch::plan::FloatResize;
use crate::patch::resize::floats;
use crate::patch::simd::{kernel, nearest_byte};
use crate::{Floats, Picture, RecipeRules, Resampler};

/// Gives the nearest 8-bit picture, with the tensor's own elements after its last row.
pub(super) fn resize(rules: &RecipeRules, from: &Picture, plan: &FloatResize) -> Picture {
    let (size, dtype) = (plan.crop.size(), rules.dtype);
    let (mut centre, mut lines) = (127.5, levels::lines(rules));
    if plan.manner == Some(Floats::Standardized) {
        let deviation;
        (centre, deviation) = statistics(&from.pixels, rules.resampler);
        lines = [[-f64::from(centre) / deviation, 1.0 / deviation]; 3];
    }
    // One value for each sample of a row keeps the loop free of channels.
    let each = |value: &dyn Fn([f64; 2]) -> f64| {
        lines.map(|line| value(line) as f32).repeat(size.width as usize)
    };
    let (starts, slopes) = (each(&|[at, by]| at + by * f64::from(centre)), each(&|[_, by]| by));

    let (samples, mut at) = (3 * size.area() as usize, 0);
    let mut pixels = vec![0; samples * (1 + dtype.size())];
    ask_for_huge_pages(&mut pixels);
    pixels.truncate(samples);
    floats::resize(&from.pixels, from.size, plan, centre, &mut |row| {
        normalise(row, centre, &starts, &slopes, &mut pixels[at..]);
        levels::append(row, dtype, &mut pixels);
        at += row.len();
    });
    Picture { size, pixels }
}

/// The mean of all samples, and their deviation, which is kept from 0.
fn statistics(samples: &[u8], resampler: Resampler) -> (f32, f64) {
    let (sum, squares) = sums(samples);
    let count = samples.len() as u128;
    // torch divides by one less than the count, and NumPy does not.
    let divisor = count * (count - u128::from(resampler == Resampler::Torchvision));
    let variance = (count * u128::from(squares) - u128::from(sum).pow(2)) as f64 / divisor as f64;
    ((sum as f64 / count as f64) as f32, variance.max(1.0 / count as f64).sqrt())
}

kernel! {
    fn sums(_s: S, samples: &[u8]) -> (u64, u64) {
        let mut totals = (0, 0);
        // The squares of this many fit 32 bits.
        for chunk in samples.chunks(1 << 16) {
            let (mut sum, mut squares) = (0_u32, 0_u32);
            for &sample in chunk {
                sum = sum.wrapping_add(sample.into());
                squares = squares.wrapping_add(u32::from(sample) * u32::from(sample));
            }
            totals = (totals.0 + u64::from(sum), totals.1 + u64::from(squares));
        }
        totals
    }
}

kernel! {
    /// Writes the byte nearest to each sample, and then puts the sample on its line.
    fn normalise(_s: S, row: &mut [f32], centre: f32, starts: &[f32], slopes: &[f32], bytes: &mut [u8]) {
        for (((sample, byte), start), slope) in row.iter_mut().zip(bytes).zip(starts).zip(slopes) {
            *byte = nearest_byte((*sample + centre).clamp(0.0, 255.0));
            *sample = *sample * slope + start;
        }
    }
}
