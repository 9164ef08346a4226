//! Resizes that sample at points: the filter keeps its own width, however much the picture shrinks.
//!
//! Each gives its library's bytes, so each sum keeps that library's order and rounding.

use crate::patch::plan::Resize;
use crate::patch::simd::kernel;
use crate::{Filter, Picture, Points};

/// OpenCV's weights have 11 fractional bits.
const OPENCV_ONE: f32 = 2048.0;

/// One output's four samples, and their weights. The bilinear filter has only the middle two.
#[derive(Clone, Copy)]
struct Taps {
    at: [usize; 4],
    weights: [f32; 4],
}

/// Takes only the sizes, the parts and the filter of `plan`.
pub(crate) fn resize(from: &Picture, plan: &Resize, points: Points) -> Picture {
    let (source, crop, stride) = (plan.source, plan.crop, 3 * from.size.width as usize);
    let across = taps(plan.filter, points, source.width, plan.resized.width);
    let across = &across[crop.x as usize..][..crop.width as usize];
    let down = taps(plan.filter, points, source.height, plan.resized.height);
    let line = |y: usize| &from.pixels[(source.y as usize + y) * stride + 3 * source.x as usize..];

    let mut pixels = vec![0; 3 * crop.size().area() as usize];
    // The last rows that were resized across, each in the place that its number gives it.
    let mut rows = [(); 4].map(|()| (usize::MAX, vec![0.0; 3 * across.len()]));
    for (out, down) in pixels.chunks_exact_mut(3 * across.len()).zip(&down[crop.y as usize..]) {
        if points != Points::Bytes && plan.filter == Filter::Bilinear {
            at_once([1, 2].map(|i| line(down.at[i])), across, down, points, out);
            continue;
        }
        for y in down.at {
            let (held, row) = &mut rows[y % 4];
            if std::mem::replace(held, y) != y {
                pass_across(line(y), across, points, row);
            }
        }
        pass_down(down.at.map(|y| &rows[y % 4].1[..]), down.weights, points, out);
    }
    Picture { size: crop.size(), pixels }
}

kernel! {
    /// Weighs each output's four neighbours in one sum, as torch does on one thread.
    fn at_once(_s: S, lines: [&[u8]; 2], across: &[Taps], down: &Taps, points: Points, out: &mut [u8]) {
        const CORNERS: [(usize, usize); 4] = [(1, 1), (1, 2), (2, 1), (2, 2)];
        for (out, taps) in out.as_chunks_mut::<3>().0.iter_mut().zip(across) {
            let weights = CORNERS.map(|(y, x)| down.weights[y] * taps.weights[x]);
            let pixels = CORNERS.map(|(y, x)| lines[y - 1].as_chunks::<3>().0[taps.at[x]]);
            for (channel, out) in out.iter_mut().enumerate() {
                *out = byte(sum(pixels.map(|pixel| pixel[channel].into()), weights, points), points);
            }
        }
    }
}

kernel! {
    fn pass_across(_s: S, line: &[u8], across: &[Taps], points: Points, out: &mut [f32]) {
        for (out, taps) in out.as_chunks_mut::<3>().0.iter_mut().zip(across) {
            let pixels = taps.at.map(|x| line.as_chunks::<3>().0[x]);
            for (channel, out) in out.iter_mut().enumerate() {
                let sum = sum(pixels.map(|pixel| pixel[channel].into()), taps.weights, points);
                *out = if points == Points::Floats { sum as f32 } else { byte(sum, points).into() };
            }
        }
    }
}

kernel! {
    fn pass_down(_s: S, rows: [&[f32]; 4], weights: [f32; 4], points: Points, out: &mut [u8]) {
        let rows = rows.map(|row| &row[..out.len()]);
        for (x, out) in out.iter_mut().enumerate() {
            *out = byte(sum(rows.map(|row| row[x]), weights, points), points);
        }
    }
}

/// Sums in fixed point are exact. torch's sums of floats start at the second term, and round after each.
#[inline(always)]
fn sum(samples: [f32; 4], weights: [f32; 4], points: Points) -> f64 {
    let add = |sum: f64, i: usize| match sum + f64::from(samples[i]) * f64::from(weights[i]) {
        sum if points == Points::Floats => f64::from(sum as f32),
        sum => sum,
    };
    add(add(add(add(0.0, 1), 0), 2), 3)
}

/// A tie goes to even for floats, and up in fixed point.
#[inline(always)]
fn byte(sum: f64, points: Points) -> u8 {
    /// Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    /// Less than the last bit of any sum in fixed point.
    const NUDGE: f64 = 1.0 / (1 << 30) as f64;
    let sum = if points == Points::Floats { sum } else { sum + NUDGE };
    (sum.clamp(0.0, 255.0) + ROUNDER).to_bits() as u8
}

fn taps(filter: Filter, points: Points, len: u32, resized: u32) -> Vec<Taps> {
    let (scale, last) = (f64::from(len) / f64::from(resized), f64::from(len - 1));
    // Rounds a product and a sum once, as torch's build does with a fused multiply-add.
    let short = |value: f64| if points == Points::Bytes { value } else { f64::from(value as f32) };
    let mut largest = 0.0_f64;
    let mut weigh = |output: u32| {
        let centre = short(scale) * (f64::from(output) + 0.5);
        let place = short(if points == Points::OpenCv { short(centre) } else { centre } - 0.5);
        let place = if filter == Filter::Bilinear { place.max(0.0) } else { place };
        let first = f64::from((place as f32).floor()).min(last);
        let part = short(place - first).clamp(0.0, 1.0);
        let mut weights = match (filter, points) {
            (_, Points::OpenCv) => {
                let part = f64::from((part as f32 * OPENCV_ONE + 0.5).floor() / OPENCV_ONE);
                [0.0, 1.0 - part, part, 0.0]
            }
            (Filter::Bilinear, _) => [0.0, short(1.0 - part), part, 0.0],
            _ => cubic(part, &short),
        };
        let at = [-1.0, 0.0, 1.0, 2.0].map(|step| (first + step).clamp(0.0, last) as usize);
        for i in 0..4 {
            // At an edge, the weights of one sample are added before they are rounded.
            if points == Points::Bytes && i > 0 && at[i] == at[i - 1] {
                weights[i] += std::mem::take(&mut weights[i - 1]);
            }
            largest = largest.max(weights[i]);
        }
        (at, weights)
    };
    let reals = Vec::from_iter((0..resized).map(&mut weigh));
    let one = f64::from(1 << super::weights::torchvision_bits(largest));
    let whole = |real: f64| (real * one + 0.5_f64.copysign(real)).trunc() / one;
    let round = |real| if points == Points::Bytes { whole(real) as f32 } else { real as f32 };
    reals.into_iter().map(|(at, reals)| Taps { at, weights: reals.map(round) }).collect()
}

/// Keys' cubic with a = -0.75, at the four samples around a place that is `part` past the second.
fn cubic(part: f64, short: &dyn Fn(f64) -> f64) -> [f64; 4] {
    let near = |a: f64| short(short(short(short(1.25 * a - 2.25) * a) * a) + 1.0);
    let far = |a: f64| short(short(short(short(-0.75 * a + 3.75) * a - 6.0) * a) + 3.0);
    let rest = short(1.0 - part);
    [far(short(part + 1.0)), near(part), near(rest), far(short(rest + 1.0))]
}
