//! Both passes on AVX-512, which multiplies four bytes at once, and can fetch any sample for any lane.
//!
//! A quad is four neighbouring samples along the pass's axis. Each weight is written as three signed
//! digits in base 256, and the digits' sums are joined at the end. So the results are the other kernels'.

mod across;
mod down;

use std::array::from_fn;
use std::ops::Range;

pub(super) use across::across;
use bytemuck::cast_slice;
pub(super) use down::down;

use super::sampling::LANES;
use super::weights::Pass;
use crate::patch::plane::trim;
use crate::patch::simd::{Avx512, Simd, Vector, Zmm};

/// For each digit, lowest first, the weights of one quad in each lane.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Step([[i32; LANES]; 3]);

/// An axis's weights. Outputs come in groups that fill a vector: in a group of fewer than 16, each
/// output takes several quads at a step, in lanes that are a group's length apart.
#[derive(Default)]
pub(super) struct Quads {
    steps: Vec<Step>,
    steps_per_group: usize,
    group_len: usize,
    /// Whether any third digit is not zero.
    is_long: bool,
    groups: Vec<across::Group>,
}

impl Quads {
    /// Chooses the groups for a pass. An output starts at a multiple of the first result, and takes
    /// the second's number of samples at a step.
    pub fn plan(&mut self, taps: &[Range<usize>], pass: Pass) -> (usize, usize) {
        let (align, group_len) = match pass {
            Pass::Across => (1, across::group(taps, &mut self.groups)),
            Pass::Down => (4, LANES),
        };
        self.group_len = group_len;
        (align, 4 * LANES / group_len)
    }

    /// `whole` has `len` weights for each 16 outputs.
    pub fn fill(&mut self, s: Avx512, whole: &[[i32; LANES]], len: usize) {
        let (group_len, share) = (self.group_len, LANES / self.group_len);
        let (per_group, steps) = (len / 4 / share, &mut self.steps);
        steps.resize(whole.len() / 4, Step::default());
        let mut third = 0;
        s.enable(
            #[inline(always)]
            || {
                for (whole, steps) in whole.chunks(len).zip(steps.chunks_mut(len / 4)) {
                    for (quad, weights) in whole.as_chunks().0.iter().enumerate() {
                        let digits = digits(weights);
                        third |= digits.0[2].iter().fold(0, |any, word| any | word);
                        let (step, lane) = (quad / share, quad % share * group_len);
                        for (group, steps) in steps.chunks_mut(per_group).enumerate() {
                            for (to, from) in steps[step].0.iter_mut().zip(&digits.0) {
                                to[lane..][..group_len]
                                    .copy_from_slice(&from[group * group_len..][..group_len]);
                            }
                        }
                    }
                }
            },
        );
        (self.steps_per_group, self.is_long) = (per_group, third != 0);
    }

    pub fn trim(&mut self) {
        trim(&mut self.steps);
        trim(&mut self.groups);
    }

    fn of_group(&self, group: usize) -> &[Step] {
        &self.steps[group * self.steps_per_group..]
    }
}

#[inline(always)]
fn digits(weights: &[[i32; LANES]; 4]) -> Step {
    let mut step = Step::default();
    for (digit, words) in step.0.iter_mut().enumerate() {
        for (tap, weights) in weights.iter().enumerate() {
            for (word, weight) in words.iter_mut().zip(weights) {
                // The sum carries wherever a digit turns negative.
                *word |= (((weight + 0x8080) ^ 0x8080) >> (8 * digit) & 255) << (8 * tap);
            }
        }
    }
    step
}

/// Running sums for four vectors of quads that share their weights.
struct Sums<const DIGITS: usize>([[Zmm; DIGITS]; 4]);

impl<const DIGITS: usize> Sums<DIGITS> {
    /// `rounding` is what each lane starts from.
    #[inline(always)]
    fn new(s: Avx512, rounding: Zmm) -> Self {
        let mut sums = [s.zero(); DIGITS];
        sums[0] = rounding;
        Self([sums; 4])
    }

    #[inline(always)]
    fn add(&mut self, vector: usize, quads: Zmm, weights: [Zmm; DIGITS]) {
        for (sum, weights) in self.0[vector].iter_mut().zip(weights) {
            *sum = sum.add_dot4(quads, weights);
        }
    }

    #[inline(always)]
    fn totals(&self) -> [Zmm; 4] {
        let mut totals = [self.0[0][0]; 4];
        for (total, sums) in totals.iter_mut().zip(&self.0) {
            *total = sums[0];
            for (digit, sum) in (1..).zip(&sums[1..]) {
                *total = total.add32(sum.shl32(8 * digit));
            }
        }
        totals
    }
}

/// In each block, four bytes from each total.
#[inline(always)]
fn narrow([a, b, c, d]: [Zmm; 4], bits: u32) -> Zmm {
    a.shr_i32(bits).pack32(b.shr_i32(bits)).pack16(c.shr_i32(bits).pack32(d.shr_i32(bits)))
}

#[inline(always)]
fn load_words(s: Avx512, words: &[i32; LANES]) -> Zmm {
    s.load(cast_slice(words))
}

/// Indices for [`Zmm::permute8`] that give each lane the four bytes from `start(lane)` on.
fn quads_at(start: impl Fn(usize) -> usize) -> [i32; LANES] {
    from_fn(|lane| start(lane) as i32 * 0x0101_0101 + 0x0302_0100)
}
