//! Samples in any regular arrangement, as an array's strides give it: planar, padded, flipped or turned.

use super::planar::split;
use super::{Line, Lines};
use crate::patch::plane::{Plane, Row};

/// Where each sample of a picture lies.
#[derive(Clone, Copy)]
pub(super) struct Steps {
    /// The place of the top left pixel's first channel.
    first: usize,
    /// The number of rows, columns and channels, and the distance from each to the next.
    counts: [usize; 3],
    steps: [isize; 3],
}

impl Steps {
    /// Also gives the number of samples from the lowest place to the highest, unless that overflows.
    /// No count is 0.
    pub(super) fn new(counts: [usize; 3], steps: [isize; 3]) -> Option<(Self, usize)> {
        let (mut first, mut len) = (0, 1_usize);
        for (count, step) in counts.into_iter().zip(steps) {
            let reach = step.unsigned_abs().checked_mul(count - 1)?;
            len = len.checked_add(reach)?;
            first += if step < 0 { reach } else { 0 };
        }
        Some((Self { first, counts, steps }, len))
    }

    fn place(&self, y: usize, x: usize, channel: usize) -> usize {
        let [down, across, between] = self.steps;
        let offset = y as isize * down + x as isize * across + channel as isize * between;
        self.first.wrapping_add_signed(offset)
    }

    /// Row `y` as interleaved pixels, which are gathered in `line` unless they already lie so.
    pub(super) fn row<'s, T: Copy + Default>(
        &self,
        samples: &'s [T],
        y: usize,
        line: &'s mut Vec<T>,
    ) -> &'s [T] {
        let ([_, width, channels], [_, across, between]) = (self.counts, self.steps);
        if across == channels as isize && (between == 1 || channels == 1) {
            return &samples[self.place(y, 0, 0)..][..width * channels];
        }
        line.resize(width * channels, T::default());
        for channel in 0..channels {
            let mut at = self.place(y, 0, channel);
            for pixel in line.chunks_exact_mut(channels) {
                pixel[channel] = samples[at];
                at = at.wrapping_add_signed(across);
            }
        }
        line
    }

    /// Whether it is RGB that [`pass`](Self::pass) takes: planes, or pixels of three or
    /// four bytes with their colours in either order.
    pub(super) fn splits(&self) -> bool {
        self.counts[2] == 3 && matches!(self.steps, [_, 1, _] | [_, 3 | 4, 1 | -1])
    }

    /// Gives each row as red, green and blue.
    pub(super) fn pass(&self, bytes: &[u8], lines: Lines<'_>) {
        let ([height, width, _], mut unused) = (self.counts, Plane::default());
        unused.reshape(width, 1);
        for y in 0..height {
            lines(Line::Planar(&mut |row| self.split_row(bytes, y, row, unused.row_mut(0))));
        }
    }

    /// `unused` has room for a row of a fourth channel.
    fn split_row(&self, bytes: &[u8], y: usize, row: Row<'_>, unused: &mut [u8]) {
        let ([_, width, _], [_, across, between]) = (self.counts, self.steps);
        if across == 1 {
            for (channel, row) in row.into_iter().enumerate() {
                row[..width].copy_from_slice(&bytes[self.place(y, 0, channel)..][..width]);
            }
            return;
        }
        let [red, green, blue] = row;
        let (lowest, mut rows) = match between {
            1 => (0, [red, green, blue, unused]),
            _ => (2, [blue, green, red, unused]),
        };
        let pixels = &bytes[self.place(y, 0, lowest)..][..(width - 1) * across as usize + 3];
        if across == 3 { split::<3>(pixels, &mut rows) } else { split::<4>(pixels, &mut rows) }
    }
}
