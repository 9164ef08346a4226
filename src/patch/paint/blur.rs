//! The steps that mix a sample with its neighbours, in one plane.

use super::blend;
use crate::patch::simd::{kernel, nearest_byte};

/// Copies `plane`, so that it can be written while it is read.
fn copy<'a>(plane: &[u8], spare: &'a mut Vec<u8>) -> &'a [u8] {
    spare.clear();
    spare.extend_from_slice(plane);
    spare
}

/// Moves away from Pillow's `SMOOTH`, which leaves the edges as they are.
pub(super) fn sharpen(plane: &mut [u8], width: usize, factor: f32, spare: &mut Vec<u8>) {
    if width < 3 || plane.len() < 3 * width {
        return;
    }
    // All inner rows are one long row, whose edges are then put back.
    let (from, inner) = (copy(plane, spare), width + 1..plane.len() - width - 1);
    sharpen_run(from, width, factor, &mut plane[inner]);
    for (to, from) in plane.chunks_exact_mut(width).zip(from.chunks_exact(width)) {
        (to[0], to[width - 1]) = (from[0], from[width - 1]);
    }
}

kernel! { widest:
    fn sharpen_run(_s: S, from: &[u8], width: usize, factor: f32, to: &mut [u8]) {
        let len = to.len();
        let (above, level, below) = (&from[..len + 2], &from[width..][..len + 2], &from[2 * width..][..len + 2]);
        for (x, out) in to.iter_mut().enumerate() {
            let sum = three(above, x) + three(level, x) + three(below, x) + 4 * u16::from(level[x + 1]);
            // Pillow's floats come to the same, as thirteenths are never near a half.
            *out = blend(((sum + 6) / 13) as u8, level[x + 1], factor);
        }
    }
}

#[inline(always)]
fn three(row: &[u8], x: usize) -> u16 {
    u16::from(row[x]) + u16::from(row[x + 1]) + u16::from(row[x + 2])
}

/// Pillow's Gaussian blur: three boxes across, then three down, each with a part of one more sample at its ends.
pub(super) fn by_boxes(plane: &mut [u8], width: usize, radius: f32, spare: &mut Vec<u8>) {
    let variance = radius * radius / 3.0;
    let length = (12.0 * f64::from(variance) + 1.0).sqrt() as f32;
    let whole = ((length - 1.0) / 2.0).floor();
    let part = (2.0 * whole + 1.0) * (whole * (whole + 1.0) - 3.0 * variance)
        / (6.0 * (variance - (whole + 1.0) * (whole + 1.0)));
    let reach = whole + part;
    let (taps, inner) = (2 * reach as usize + 3, ((1 << 24) as f32 / (reach * 2.0 + 1.0)) as u32);
    let weights = [inner, (1_u32 << 24).wrapping_sub((taps as u32 - 2) * inner) / 2];

    let (margin, mut sums) = (taps / 2, vec![0; width]);
    for is_across in [true, true, true, false, false, false] {
        spare.clear();
        let (stride, step) = if is_across { (width + 2 * margin, 1) } else { (width, width) };
        if is_across {
            for row in plane.chunks_exact(width) {
                spare.resize(spare.len() + margin, row[0]);
                spare.extend_from_slice(row);
                spare.resize(spare.len() + margin, row[width - 1]);
            }
        } else {
            (0..margin).for_each(|_| spare.extend_from_slice(&plane[..width]));
            spare.extend_from_slice(plane);
            (0..margin).for_each(|_| spare.extend_from_slice(&plane[plane.len() - width..]));
        }
        for (y, row) in plane.chunks_exact_mut(width).enumerate() {
            box_row(&spare[y * stride..], step, taps, weights, &mut sums, row);
        }
    }
}

kernel! { widest:
    /// Each output's `taps` lie `step` apart. The first weight is that of all but the two outer ones.
    fn box_row(_s: S, from: &[u8], step: usize, taps: usize, weights: [u32; 2], sums: &mut [u16], to: &mut [u8]) {
        sums.fill(0);
        for tap in 1..taps - 1 {
            for (sum, &sample) in sums.iter_mut().zip(&from[tap * step..]) {
                *sum = sum.wrapping_add(sample.into());
            }
        }
        for (((out, &sum), &first), &last) in to.iter_mut().zip(&*sums).zip(from).zip(&from[(taps - 1) * step..]) {
            let outer = (u32::from(first) + u32::from(last)).wrapping_mul(weights[1]);
            *out = (u32::from(sum).wrapping_mul(weights[0]).wrapping_add(outer).wrapping_add(1 << 23) >> 24) as u8;
        }
    }
}

/// torchvision's weights, from the middle outwards, without those too small to change a level.
pub(super) fn bell(side: u32, sigma: f64) -> Vec<f32> {
    let heights = Vec::from_iter(
        (0..=side / 2).map(|at| libm::exp(-0.5 * f64::from(at * at) / (sigma * sigma))),
    );
    let total = 2.0 * heights.iter().sum::<f64>() - 1.0;
    heights
        .iter()
        .map(|height| (height / total) as f32)
        .take_while(|&weight| weight > 1e-7)
        .collect()
}

/// Down and then across, in floats. The picture is reflected at its edges.
pub(super) fn convolve(plane: &mut [u8], width: usize, weights: &[f32], spare: &mut Vec<u8>) {
    let (height, margin) = (plane.len() / width, weights.len() - 1);
    // `at` counts from `margin` before the first sample.
    let reflected = |at: usize, len: usize| {
        let period = (2 * len - 2).max(1);
        let at = at.abs_diff(margin) % period;
        at.min(period - at)
    };
    spare.clear();
    for y in 0..height + 2 * margin {
        spare.extend_from_slice(&plane[reflected(y, height) * width..][..width]);
    }
    let edges = (0..margin).chain(margin + width..width + 2 * margin);
    let edges = Vec::from_iter(edges.map(|x| (x, margin + reflected(x, width))));
    convolve_rows(spare, width, weights, &edges, plane);
}

kernel! { widest:
    /// `from` has its margins above and below. Each of `edges` is a place in a row's margin, and its source.
    fn convolve_rows(_s: S, from: &[u8], width: usize, weights: &[f32], edges: &[(usize, usize)], to: &mut [u8]) {
        let margin = weights.len() - 1;
        let (mut line, mut sums) = (vec![0.0; width + 2 * margin], vec![0.0; width]);
        for (y, row) in to.chunks_exact_mut(width).enumerate() {
            let middle = &mut line[margin..][..width];
            weigh(&from[y * width..], width, weights, middle);
            for &(edge, source) in edges {
                line[edge] = line[source];
            }
            weigh(&line, 1, weights, &mut sums);
            for (out, &sum) in row.iter_mut().zip(&sums) {
                *out = nearest_byte(sum.min(255.0));
            }
        }
    }
}

/// Sums of samples that lie `step` apart, with the same weights on both sides of the middle one.
#[inline(always)]
fn weigh<T: Copy + Into<f32>>(from: &[T], step: usize, weights: &[f32], sums: &mut [f32]) {
    let middle = (weights.len() - 1) * step;
    for (sum, &sample) in sums.iter_mut().zip(&from[middle..]) {
        *sum = weights[0] * sample.into();
    }
    for (away, weight) in weights.iter().enumerate().skip(1) {
        let (before, after) = (&from[middle - away * step..], &from[middle + away * step..]);
        for ((sum, &before), &after) in sums.iter_mut().zip(before).zip(after) {
            *sum += weight * (before.into() + after.into());
        }
    }
}
