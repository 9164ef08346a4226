//! One axis of a resize, in the picture's stored direction.

use std::ops::Range;

#[derive(Clone, Debug)]
pub(super) struct Axis {
    /// The decoded samples that are read.
    pub window: Range<usize>,
    /// How many of them the pre-reduction averages into one.
    pub factor: usize,
    /// Where the picture starts in the reduced samples, and how far it reaches. Neither need be whole.
    pub start: f64,
    pub extent: f64,
    /// The length after resizing.
    pub resized: usize,
    /// The outputs that are wanted.
    pub kept: Range<usize>,
    /// Python mirrors this axis before it resizes. Rounding is not symmetric, so we mirror its weights instead.
    pub mirrored: bool,
    /// Whether the nearest sample is found as torch finds it, and not as Pillow does.
    pub as_torch: bool,
}

impl Axis {
    /// The number of samples after the pre-reduction.
    pub fn reduced(&self) -> usize {
        self.window.len().div_ceil(self.factor)
    }

    /// Whether the filter is skipped.
    pub fn is_copy(&self) -> bool {
        self.resized == self.reduced() && self.extent == self.resized as f64
    }

    /// An output's number in Python's direction.
    pub fn original(&self, output: usize) -> usize {
        if self.mirrored { self.resized - 1 - output } else { output }
    }

    /// How many samples the first block of the pre-reduction lacks: mirrored, the partial block comes first.
    pub fn missing_at_start(&self) -> usize {
        if self.mirrored { self.reduced() * self.factor - self.window.len() } else { 0 }
    }
}

/// `range` as seen from the other end of an axis of `len`.
pub(super) fn mirror(range: Range<usize>, len: usize) -> Range<usize> {
    len - range.end..len - range.start
}
