//! What is asked of a decoder, beyond the picture. A format that cannot oblige gives all of it.

use std::ops::Range;

use crate::patch::simd::MAX_BYTES;

#[derive(Clone, Debug)]
pub(crate) struct Order {
    /// The picture may come at `1 / shrink` of its size: 1, 2, 4 or 8.
    pub shrink: usize,
    /// The part that will be read, at that size.
    pub area: Area,
    /// Whether luma and halved chroma may come apart, as they are stored.
    pub apart: bool,
    /// Whether a second thread may help.
    pub helped: bool,
}

impl Order {
    /// All of a picture in RGB, at `1 / shrink` of its size.
    pub fn whole(shrink: usize) -> Self {
        let area = Area { columns: 0..usize::MAX, rows: 0..usize::MAX };
        Self { shrink, area, apart: false, helped: false }
    }
}

/// Pixels as they are stored. It may reach past the picture.
#[derive(Clone, Debug)]
pub(crate) struct Area {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
}

impl Area {
    pub fn union(self, other: Self) -> Self {
        let both = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        Self { columns: both(self.columns, other.columns), rows: both(self.rows, other.rows) }
    }

    /// With `margin` more on each side, and in whole vectors across, as far as the picture goes.
    pub fn grown(&self, margin: usize, width: usize, height: usize) -> Self {
        let grow = |range: &Range<usize>, step: usize, len: usize| {
            let end = (range.end.min(len) + margin).next_multiple_of(step).min(len);
            range.start.saturating_sub(margin) / step * step..end
        };
        Self { columns: grow(&self.columns, MAX_BYTES, width), rows: grow(&self.rows, 1, height) }
    }
}
