//! Resizes that sample at points: the filter keeps its own width, however much the picture shrinks.
//!
//! Each gives its library's bytes, so each sum keeps that library's order and rounding.

use crate::patch::plan::Resize;
use crate::patch::simd::{kernel, nearest_byte};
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
    let line = |y: usize| {
        let start = (source.y as usize + y) * stride + 3 * source.x as usize;
        &from.pixels[start..][..3 * source.width as usize]
    };
    let (len, is_at_once) =
        (3 * across.len(), points != Points::Bytes && plan.filter == Filter::Bilinear);
    let beside = [1, 2].map(|i| Vec::from_iter(across.iter().flat_map(|it| [it.weights[i]; 3])));

    let mut pixels = vec![0; 3 * crop.size().area() as usize];
    // A line as floats; and the last rows that were made of lines, each in the place that its number
    // gives it. All have room for a fourth lane after their last pixel.
    let mut floats = vec![0.0; 3 * source.width as usize + 1];
    let mut rows = [(); 4].map(|()| (usize::MAX, vec![0.0; 2 * (len + 1)]));
    for (out, down) in pixels.chunks_exact_mut(len).zip(&down[crop.y as usize..]) {
        for &y in if is_at_once { &down.at[1..3] } else { &down.at } {
            let (held, row) = &mut rows[y % 4];
            if std::mem::replace(held, y) != y {
                pass_across(line(y), &mut floats, across, (!is_at_once).then_some(points), row);
            }
        }
        let rows = down.at.map(|y| &rows[y % 4].1[..]);
        let corners = [rows[1], &rows[1][len + 1..], rows[2], &rows[2][len + 1..]];
        match points {
            _ if !is_at_once => pass_down(rows, down.weights, points, out),
            Points::Floats => at_once::<true>(corners, &beside, down.weights, out),
            _ => at_once::<false>(corners, &beside, down.weights, out),
        }
    }
    Picture { size: crop.size(), pixels }
}

kernel! {
    /// Weighs each output's four neighbours in one sum, as torch does on one thread.
    fn at_once<const FLOATS: bool>(
        _s: S, corners: [&[f32]; 4], across: &[Vec<f32>; 2], down: [f32; 4], out: &mut [u8],
    ) {
        let (points, len) = (if FLOATS { Points::Floats } else { Points::OpenCv }, out.len());
        let [a, b, c, d] = corners;
        let (a, b, c, d) = (&a[..len], &b[..len], &c[..len], &d[..len]);
        let (left, right) = (&across[0][..len], &across[1][..len]);
        for x in 0..len {
            let weights = [down[1] * left[x], down[1] * right[x], down[2] * left[x], down[2] * right[x]];
            out[x] = byte(sum([a[x], b[x], c[x], d[x]], weights, points), points);
        }
    }
}

kernel! {
    /// A pixel is taken as four lanes, and the next writes over the last. Without `points` it sums
    /// nothing, and gives the outputs' left neighbours and then their right ones.
    fn pass_across(
        _s: S, line: &[u8], floats: &mut [f32], across: &[Taps], points: Option<Points>, out: &mut [f32],
    ) {
        for (float, &sample) in floats.iter_mut().zip(line) {
            *float = sample.into();
        }
        let (out, right) = out.split_at_mut(3 * across.len() + 1);
        for (x, &Taps { at, weights }) in across.iter().enumerate() {
            let [a, b, c, d] =
                [lanes(floats, at[0]), lanes(floats, at[1]), lanes(floats, at[2]), lanes(floats, at[3])];
            let mut sums = b;
            match points {
                None => right[3 * x..3 * x + 4].copy_from_slice(&c),
                Some(Points::Bytes) => {
                    for i in 0..4 {
                        sums[i] = short_level([a[i], b[i], c[i], d[i]], weights);
                    }
                }
                Some(_) => {
                    for i in 0..4 {
                        sums[i] = sum([a[i], b[i], c[i], d[i]], weights, Points::Floats) as f32;
                    }
                }
            }
            out[3 * x..3 * x + 4].copy_from_slice(&sums);
        }
    }
}

kernel! {
    fn pass_down(_s: S, rows: [&[f32]; 4], weights: [f32; 4], points: Points, out: &mut [u8]) {
        let ([a, b, c, d], len) = (rows, out.len());
        let (a, b, c, d) = (&a[..len], &b[..len], &c[..len], &d[..len]);
        if points == Points::Bytes {
            for x in 0..len {
                out[x] = nearest_byte(short_level([a[x], b[x], c[x], d[x]], weights));
            }
        } else {
            for x in 0..len {
                out[x] = byte(sum([a[x], b[x], c[x], d[x]], weights, Points::Floats), Points::Floats);
            }
        }
    }
}

#[inline(always)]
fn lanes(line: &[f32], x: usize) -> [f32; 4] {
    let pixel = &line[3 * x..3 * x + 4];
    [pixel[0], pixel[1], pixel[2], pixel[3]]
}

/// The level that bytes give under torch's weights of at most 15 fractional bits. Every partial sum is
/// under 512, and so is exact in `f32`.
#[inline(always)]
fn short_level([a, b, c, d]: [f32; 4], weights: [f32; 4]) -> f32 {
    let sum = (a * weights[0] + b * weights[1]) + (c * weights[2] + d * weights[3]);
    (sum + 0.5).floor().clamp(0.0, 255.0)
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
