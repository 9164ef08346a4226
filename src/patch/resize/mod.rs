//! Resizing with Pillow's and torchvision's exact arithmetic, on rows as they are decoded.
//!
//! Only a window of rows is held, so they pass through every stage while they are in cache.
//! The arithmetic is that of Pillow's `Resample.c` and `Reduce.c`.

mod axis;
mod convolve;
mod filter;
pub(super) mod floats;
mod horizontal;
mod layout;
pub(super) mod points;
#[cfg(target_arch = "x86_64")]
mod quads;
mod reduce;
mod sampling;
#[cfg(test)]
mod tests;
mod turn;
mod vertical;
mod weights;

use std::ops::Range;

use convolve::Strip;
use horizontal::horizontal;
pub(crate) use layout::Layout;
use reduce::Reducer;
pub(super) use sampling::nearest_samples;
use vertical::vertical;
use weights::{Pass, Weights};

use super::plane::{Plane, Row, row_of};
use super::simd::KERNEL_BYTES;

/// The horizontal pass takes this many rows at once, one per byte of its widest vector.
const STRIP: usize = KERNEL_BYTES;

/// Buffers that a worker keeps between pictures.
#[derive(Default)]
pub(crate) struct Scratch {
    /// One row, before the pre-reduction. At the end, the rows being turned.
    line: [Plane; 3],
    reducers: [Reducer; 3],
    /// The input of the first pass, and of the second.
    first: [Plane; 3],
    second: [Plane; 3],
    result: [Plane; 3],
    tile: Plane,
    x: Weights,
    y: Weights,
}

impl Scratch {
    pub fn trim(&mut self) {
        [&mut self.line, &mut self.first, &mut self.second, &mut self.result]
            .into_iter()
            .flatten()
            .for_each(Plane::trim);
        self.tile.trim();
        self.x.trim();
        self.y.trim();
    }
}

/// One picture's resize. For each decoded row in turn, fill [`row`](Self::row) and call [`push`](Self::push).
pub(crate) struct Resizer<'a> {
    layout: Layout,
    scratch: &'a mut Scratch,
    /// How many planes are resized: 1 for a grey picture.
    channels: usize,
    /// How many rows have been decoded, have left the pre-reduction, and have left the vertical pass.
    decoded: usize,
    reduced: usize,
    filtered: usize,
    /// How many rows the pre-reduction holds.
    summed: usize,
}

impl<'a> Resizer<'a> {
    pub fn new(layout: Layout, channels: usize, scratch: &'a mut Scratch) -> Self {
        let mut resizer =
            Self { layout, scratch, channels, decoded: 0, reduced: 0, filtered: 0, summed: 0 };
        let reduces = resizer.reduces();
        let Self { layout, scratch, .. } = &mut resizer;

        let (offset, width) =
            if reduces { (0, layout.x.reduced()) } else { (layout.x.window.start, layout.width) };
        scratch.x.fill(layout, Pass::Across, offset);
        scratch.y.fill(layout, Pass::Down, 0);
        let taps = scratch.y.longest(if layout.vertical_first { layout.band() } else { 1 });
        let (kept_width, kept_height) = (layout.x.kept.len(), layout.y.kept.len());
        for c in 0..3 {
            scratch.line[c].reshape(layout.width, 1);
            scratch.reducers[c].start(&layout.x);
            if layout.vertical_first {
                scratch.first[c].reshape(width, taps);
                scratch.second[c].reshape(width, STRIP);
            } else {
                scratch.first[c].reshape(width, STRIP);
                scratch.second[c].reshape(kept_width, (taps + STRIP).next_multiple_of(STRIP));
            }
            scratch.result[c].reshape(kept_width, kept_height.next_multiple_of(STRIP));
        }
        resizer
    }

    fn reduces(&self) -> bool {
        self.layout.x.factor > 1 || self.layout.y.factor > 1
    }

    fn is_done(&self) -> bool {
        self.filtered == self.layout.y.kept.len()
    }

    /// Where to write the next decoded row, unless a crop has no use for it.
    pub fn row(&mut self) -> Option<Row<'_>> {
        if !self.layout.y.window.contains(&self.decoded) || self.is_done() {
            None
        } else if self.reduces() {
            Some(row_of(&mut self.scratch.line, 0))
        } else {
            (self.reduced >= self.scratch.y.taps[0].start)
                .then(|| row_of(&mut self.scratch.first, self.reduced))
        }
    }

    /// Moves on to the next decoded row.
    pub fn push(&mut self) {
        let y = self.decoded;
        self.decoded += 1;
        if !self.layout.y.window.contains(&y) || self.is_done() || self.reduces() && !self.reduce()
        {
            return;
        }
        self.reduced += 1;
        if self.layout.vertical_first {
            self.filter_vertically_first();
        } else {
            self.filter_horizontally_first();
        }
    }

    /// Takes the next row of each plane.
    pub fn push_planes(&mut self, planes: &[&[u8]]) {
        let columns = self.layout.x.window.clone();
        for (to, from) in self.row().into_iter().flatten().zip(planes) {
            to[columns.clone()].copy_from_slice(&from[columns.clone()]);
        }
        self.push();
    }

    /// Adds the row to its band of blocks, and says whether that completed a reduced row.
    fn reduce(&mut self) -> bool {
        let Layout { x, y, .. } = &self.layout;
        let Scratch { line, reducers, first, .. } = self.scratch;
        self.summed += 1;
        let place = self.decoded - y.window.start + y.missing_at_start();
        let complete = place.is_multiple_of(y.factor) || self.decoded == y.window.end;
        for c in 0..self.channels {
            reducers[c].add(x, line[c].row(0));
            if complete {
                reducers[c].finish(x, self.summed, first[c].row_mut(self.reduced));
            }
        }
        if complete {
            self.summed = 0;
        }
        complete
    }

    fn filter_vertically_first(&mut self) {
        let Scratch { first, second, result, tile, x: across, y: down, .. } = self.scratch;
        loop {
            let band = self.filtered..(self.filtered + self.layout.band()).min(down.taps.len());
            if band.is_empty() || down.taps[band.end - 1].end > self.reduced {
                return;
            }
            self.filtered = band.end;
            for c in 0..self.channels {
                let (from, to) = (&first[c], &mut second[c]);
                filter_down(&self.layout, from, down, band.clone(), across.span(), tile, to);
                if band.end.is_multiple_of(STRIP) || band.end == down.taps.len() {
                    filter_across(&self.layout, to, across, band.end - 1, tile, &mut result[c]);
                }
            }
        }
    }

    fn filter_horizontally_first(&mut self) {
        let wanted = self.scratch.y.span();
        if self.reduced <= wanted.start
            || !self.reduced.is_multiple_of(STRIP) && self.reduced != wanted.end
        {
            return;
        }
        let Scratch { first, second, result, tile, x: across, y: down, .. } = self.scratch;
        let ready = self.filtered..down.taps.partition_point(|taps| taps.end <= self.reduced);
        self.filtered = ready.end;
        for c in 0..self.channels {
            filter_across(&self.layout, &first[c], across, self.reduced - 1, tile, &mut second[c]);
            if !ready.is_empty() {
                let (rows, columns) = (ready.clone(), 0..across.taps.len());
                filter_down(&self.layout, &second[c], down, rows, columns, tile, &mut result[c]);
            }
        }
    }

    /// The rows of the result's first two planes, as stored, or `None` if rows are missing.
    pub fn results(&self) -> Option<impl Iterator<Item = [&[u8]; 2]>> {
        let row = |y| [0, 1].map(|c| self.scratch.result[c].row(y));
        self.is_done().then(|| (0..self.filtered).map(row))
    }

    /// Has [`finish`](Self::finish) take all three planes, which its `recolor` must then fill.
    pub fn in_color(self) -> Self {
        Self { channels: 3, ..self }
    }

    /// The upright RGB picture, or `None` if rows are missing. `recolor` sees each resized row and its width first.
    /// It has room for `spare` more bytes.
    pub fn finish(self, spare: usize, mut recolor: impl FnMut(Row<'_>, usize)) -> Option<Vec<u8>> {
        if !self.is_done() {
            return None;
        }
        let (width, height) = (self.layout.x.kept.len(), self.layout.y.kept.len());
        let Scratch { result, line, tile, .. } = self.scratch;
        (0..height).for_each(|y| recolor(row_of(result, y), width));
        let planes = [0, 1, 2].map(|c| &result[c % self.channels]);
        Some(turn::upright(planes, (width, height), self.layout.turn, spare, line, tile))
    }
}

/// Computes `columns` of these `rows` of `to`.
fn filter_down(
    layout: &Layout,
    from: &Plane,
    weights: &Weights,
    rows: Range<usize>,
    columns: Range<usize>,
    tile: &mut Plane,
    to: &mut Plane,
) {
    if layout.y.is_copy() {
        for y in rows {
            let row = &from.row(weights.taps[y].start)[columns.clone()];
            to.row_mut(y)[columns.clone()].copy_from_slice(row);
        }
    } else {
        let to = Strip { stride: to.stride(), bytes: to.rows_mut(rows.start, rows.len()) };
        #[cfg(target_arch = "x86_64")]
        if let Some(s) = super::simd::avx512() {
            return quads::down(s, from, weights, rows, columns, tile, to);
        }
        vertical(from, weights, rows, columns, tile, to);
    }
}

/// Filters the strip that ends with row `last` into the same rows of `to`.
fn filter_across(
    layout: &Layout,
    from: &Plane,
    weights: &Weights,
    last: usize,
    tile: &mut Plane,
    to: &mut Plane,
) {
    let top = last - last % STRIP;
    if layout.x.is_copy() {
        let columns = weights.span();
        (top..=last).for_each(|y| {
            to.row_mut(y)[..columns.len()].copy_from_slice(&from.row(y)[columns.clone()])
        });
    } else {
        let from = Strip { stride: from.stride(), bytes: from.rows(top, STRIP) };
        let (rows, to) =
            (last + 1 - top, Strip { stride: to.stride(), bytes: to.rows_mut(top, STRIP) });
        #[cfg(target_arch = "x86_64")]
        if let Some(s) = super::simd::avx512() {
            return quads::across(s, from, weights, rows, to);
        }
        horizontal(from, weights, rows, tile, to);
    }
}
