//! Resizes to floats, with torch's weights. The order of the sums is our own, and the same on every host.

use std::ops::Range;

use super::filter;
use crate::patch::plan::FloatResize;
use crate::patch::simd::kernel;
use crate::{Filter, Floats, Size};

/// One output's weights, for the samples from `start` on.
struct Taps {
    start: usize,
    weights: Range<usize>,
}

/// The weights of one axis.
#[derive(Default)]
struct Weights {
    outputs: Vec<Taps>,
    all: Vec<f32>,
}

/// Gives `row` each resized row in turn: interleaved RGB, less `centre`.
///
/// Sums around a value near the picture's mean keep the digits that a small deviation needs.
pub(crate) fn resize(
    rgb: &[u8],
    size: Size,
    plan: &FloatResize,
    centre: f32,
    row: &mut dyn FnMut(&mut [f32]),
) {
    let (crop, resized) = (plan.crop, plan.resized);
    let across = Weights::new(plan, size.width, resized.width, crop.x..crop.x + crop.width);
    let down = Weights::new(plan, size.height, resized.height, crop.y..crop.y + crop.height);
    let (stride, len) = (3 * size.width as usize, 3 * crop.width as usize);
    // Each has room for a fourth lane after its last pixel.
    let (mut line, mut out) = (vec![0.0; stride + 1], vec![0.0; len + 1]);
    for taps in &down.outputs {
        let weights = &down.all[taps.weights.clone()];
        sum_rows(&rgb[taps.start * stride..], weights, centre, &mut line[..stride]);
        sum_pixels(&line, &across, &mut out);
        row(&mut out[..len]);
    }
}

kernel! {
    fn sum_rows(_s: S, rows: &[u8], weights: &[f32], centre: f32, line: &mut [f32]) {
        line.fill(0.0);
        for (row, &weight) in rows.chunks_exact(line.len()).zip(weights) {
            for (sum, &sample) in line.iter_mut().zip(row) {
                *sum += (f32::from(sample) - centre) * weight;
            }
        }
    }
}

kernel! {
    /// A pixel is taken as four lanes. The last one's sum is written over by the next pixel.
    fn sum_pixels(_s: S, line: &[f32], weights: &Weights, out: &mut [f32]) {
        for (x, taps) in weights.outputs.iter().enumerate() {
            let (mut sums, mut at) = ([0.0; 4], 3 * taps.start);
            for &weight in &weights.all[taps.weights.clone()] {
                let pixel = &line[at..at + 4];
                for lane in 0..4 {
                    sums[lane] += pixel[lane] * weight;
                }
                at += 3;
            }
            out[3 * x..3 * x + 4].copy_from_slice(&sums);
        }
    }
}

impl Weights {
    /// torch finds each output's place in `f32`, whose rounding shows in a large picture.
    fn new(plan: &FloatResize, len: u32, resized: u32, kept: Range<u32>) -> Self {
        let (scale, last) = (len as f32 / resized as f32, i64::from(len) - 1);
        let blur = if plan.manner == Some(Floats::Gaussian) { gaussian(scale) } else { vec![1.0] };
        let (mut weights, mut terms) = (Self::default(), Vec::new());
        for output in kept {
            let centre = f64::from(scale) * (f64::from(output) + 0.5);
            terms.clear();
            match plan.manner {
                Some(Floats::Gaussian) | None => {
                    for (at, weight) in point(plan.filter, (centre - 0.5) as f32) {
                        let first = at.clamp(0, last) - blur.len() as i64 / 2;
                        // The blur mirrors the picture at its edges.
                        let mirrored = (first..).map(|at| (last - (last - at.abs()).abs()).max(0));
                        terms.extend(mirrored.zip(blur.iter().map(|blur| blur * weight)));
                    }
                }
                Some(_) => widened(plan.filter, centre as f32, scale.max(1.0), last, &mut terms),
            }
            weights.push(&terms);
        }
        weights
    }

    /// Adds an output, from samples and weights in any order.
    fn push(&mut self, terms: &[(i64, f32)]) {
        let places = || terms.iter().map(|&(at, _)| at as usize);
        let (start, first) = (places().min().unwrap_or(0), self.all.len());
        self.all.resize(first + places().max().unwrap_or(0) + 1 - start, 0.0);
        terms.iter().for_each(|&(at, weight)| self.all[first + at as usize - start] += weight);
        self.outputs.push(Taps { start, weights: first..self.all.len() });
    }
}

/// The filter, `stretch` times as wide.
fn widened(filter: Filter, centre: f32, stretch: f32, last: i64, terms: &mut Vec<(i64, f32)>) {
    let reach = filter::radius(filter) as f32 * stretch;
    let [start, end] = [centre - reach, centre + reach].map(|at| (f64::from(at) + 0.5) as i64);
    for at in start.clamp(0, last)..end.min(last + 1) {
        let distance = (f64::from(at as f32 - centre) + 0.5) * f64::from(1.0 / stretch);
        terms.push((at, filter::value(filter, distance) as f32));
    }
    let sum: f32 = terms.iter().map(|(_, weight)| weight).sum();
    terms.iter_mut().for_each(|(_, weight)| *weight /= sum);
}

/// The filter at its own width. Here torch's cubic has a = -0.75.
fn point(filter: Filter, place: f32) -> impl Iterator<Item = (i64, f32)> {
    let (first, reach) = (place.floor() as i64, filter::radius(filter) as i64);
    (first + 1 - reach..=first + reach).map(move |at| {
        let weight = match f64::from(at as f32 - place).abs() {
            a if filter == Filter::Bilinear => 1.0 - a,
            a @ ..=1.0 => (1.25 * a - 2.25) * a * a + 1.0,
            a => (((a - 5.0) * a + 8.0) * a - 4.0) * -0.75,
        };
        (at, weight as f32)
    })
}

/// The blur that scikit-image takes before it shrinks by `scale`.
fn gaussian(scale: f32) -> Vec<f32> {
    let sigma = (scale - 1.0) / 2.0;
    if sigma <= 0.0 {
        return vec![1.0];
    }
    let reach = (3.0 * sigma).ceil() as i32;
    let height = |at: i32| libm::exp(-0.5 * (f64::from(at) / f64::from(sigma)).powi(2));
    let sum: f64 = (-reach..=reach).map(height).sum();
    (-reach..=reach).map(|at| (height(at) / sum) as f32).collect()
}
