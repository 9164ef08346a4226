//! Pillow's pre-reduction: the mean of each block of pixels, taken as the rows arrive.

use super::axis::Axis;
use crate::patch::simd::{MAX_BYTES, Vector, kernel};

/// The block sums of one channel's current band of rows.
#[derive(Default)]
pub(super) struct Reducer {
    sums: Vec<u32>,
}

/// The width of the partial block before the whole ones, the number of those, and the width of the one after.
fn blocks(axis: &Axis) -> (usize, usize, usize) {
    let before = (axis.factor - axis.missing_at_start()) % axis.factor;
    let rest = axis.window.len() - before;
    (before, rest / axis.factor, rest % axis.factor)
}

impl Reducer {
    pub fn start(&mut self, axis: &Axis) {
        self.sums.clear();
        self.sums.resize(axis.reduced() + MAX_BYTES, 0);
    }

    /// Adds a decoded row, which ends in a plane's slack.
    pub fn add(&mut self, axis: &Axis, row: &[u8]) {
        let (before, whole, after) = blocks(axis);
        let total = |samples: &[u8]| samples.iter().copied().map(u32::from).sum::<u32>();
        let (head, row) = row[axis.window.start..].split_at(before);
        let (body, tail) = row.split_at(whole * axis.factor);
        self.sums[0] = self.sums[0].wrapping_add(total(head));
        let sums = &mut self.sums[usize::from(before > 0)..];
        sums[whole] = sums[whole].wrapping_add(total(&tail[..after]));
        match axis.factor {
            1 => add_blocks::<1>(body, sums),
            2 => add_pairs(body, sums),
            3 => add_blocks::<3>(body, sums),
            4 => add_blocks::<4>(body, sums),
            factor => body
                .chunks(factor)
                .zip(sums)
                .for_each(|(block, sum)| *sum = sum.wrapping_add(total(block))),
        }
    }

    /// Writes the means of the `rows` rows that were added, and starts the next band.
    pub fn finish(&mut self, axis: &Axis, rows: usize, to: &mut [u8]) {
        let (before, whole, after) = blocks(axis);
        let mut at = 0;
        for (width, count) in [
            (before, usize::from(before > 0)),
            (axis.factor, whole),
            (after, usize::from(after > 0)),
        ] {
            if count > 0 {
                let pixels = u32::try_from(width as u64 * rows as u64).unwrap_or(u32::MAX);
                divide(&mut self.sums[at..at + count], pixels, &mut to[at..at + count]);
                at += count;
            }
        }
    }
}

kernel! { widest:
    fn add_blocks<const N: usize>(_s: S, row: &[u8], sums: &mut [u32]) {
        for (block, sum) in row.as_chunks::<N>().0.iter().zip(sums) {
            for &sample in block {
                *sum = sum.wrapping_add(sample.into());
            }
        }
    }
}

kernel! { widest:
    /// A factor of 2 is what a phone's photo needs.
    fn add_pairs(s: S, row: &[u8], sums: &mut [u32]) {
        let (body, tail) = row.split_at(row.len() - row.len() % (S::BYTES / 2));
        let (body_sums, tail_sums) = sums.split_at_mut(body.len() / 2);
        let body_sums = bytemuck::cast_slice_mut(body_sums).chunks_exact_mut(S::BYTES);
        for (samples, sums) in body.chunks_exact(S::BYTES / 2).zip(body_sums) {
            s.load(sums).add32(s.load_widened(samples).dot16(s.splat16(1))).store(sums);
        }
        for (&[a, b], sum) in tail.as_chunks().0.iter().zip(tail_sums) {
            *sum = sum.wrapping_add(u32::from(a) + u32::from(b));
        }
    }
}

kernel! { widest:
    fn divide(_s: S, sums: &mut [u32], pixels: u32, to: &mut [u8]) {
        let reciprocal = (1 << 24) / pixels;
        for (sum, to) in sums.iter_mut().zip(to) {
            *to = (std::mem::take(sum).wrapping_add(pixels / 2).wrapping_mul(reciprocal) >> 24) as u8;
        }
    }
}
