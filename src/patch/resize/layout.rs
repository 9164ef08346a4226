//! A resize, restated in the stored picture's axes, so that only the small result has to be turned.

use std::ops::Range;

use super::axis::{Axis, mirror};
use super::sampling::Sampling;
use super::weights::Precision;
use crate::patch::decode::Area;
use crate::patch::plan::{Resize, mirrored_axes};
use crate::patch::{Filter, Rect, Resampler};

/// How to read the resized planes to get the upright picture.
#[derive(Clone, Copy, Debug)]
pub(super) struct Turn {
    pub transposed: bool,
    /// Whether each stored axis runs backwards.
    pub reverse_x: bool,
    pub reverse_y: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// The width of a decoded row.
    pub(super) width: usize,
    pub(super) x: Axis,
    pub(super) y: Axis,
    /// The picture is rounded to bytes between the passes, so their order shows in the result.
    pub(super) vertical_first: bool,
    pub(super) filter: Filter,
    pub(super) precision: Precision,
    pub(super) turn: Turn,
}

fn spans(rect: Rect) -> [Range<usize>; 2] {
    [(rect.x, rect.width), (rect.y, rect.height)].map(|(at, len)| at as usize..(at + len) as usize)
}

impl Layout {
    /// The layout for a picture that is decoded at `1 / shrink` of its size.
    pub fn new(plan: &Resize, shrink: usize) -> Self {
        let transposed = plan.orientation >= 5;
        let mirrored = mirrored_axes(plan.orientation);
        let whole = [plan.upright.width, plan.upright.height].map(|side| side as usize);
        let resized = [plan.resized.width, plan.resized.height].map(|side| side as usize);
        let (source, crop) = (spans(plan.source), spans(plan.crop));

        let [across, down] = [0, 1].map(|i| {
            let stored = |range: &Range<usize>, len| {
                if mirrored[i] { mirror(range.clone(), len) } else { range.clone() }
            };
            let span = stored(&source[i], whole[i]);
            let length = span.len() as f64 / shrink as f64;
            let blocks = |gap| (length / resized[i] as f64 / f64::from(gap)) as usize;
            let factor = plan.gap.map_or(1, blocks).max(1);
            Axis {
                window: span.start / shrink..span.end.div_ceil(shrink),
                factor,
                start: (span.start % shrink) as f64 / (shrink * factor) as f64,
                // Pillow passes the box as f32.
                extent: f64::from((length / factor as f64) as f32),
                resized: resized[i],
                kept: stored(&crop[i], resized[i]),
                // A shrunk picture's partial block is at the stored end, however it is turned.
                mirrored: mirrored[i] && shrink == 1,
                as_torch: plan.resampler == Resampler::Torchvision,
            }
        });

        let [w, h, new_w, new_h] =
            [across.reduced(), down.reduced(), resized[0], resized[1]].map(|n| n as i64);
        let down_first = match plan.resampler {
            Resampler::Pillow => h > new_h && h - new_h > 2 * (w - new_w),
            Resampler::Pillow12 => h > new_h && h > 100 * w,
            Resampler::Torchvision => false,
        };
        let reverse = [mirrored[0] != plan.flip, mirrored[1]];
        let (x, y) = if transposed { (down, across) } else { (across, down) };
        let (stored_x, stored_y) = (usize::from(transposed), usize::from(!transposed));
        Self {
            width: whole[stored_x].div_ceil(shrink),
            x,
            y,
            vertical_first: down_first != transposed,
            filter: plan.filter,
            precision: match plan.resampler {
                Resampler::Pillow | Resampler::Pillow12 => Precision::Pillow,
                Resampler::Torchvision => Precision::Torchvision,
            },
            turn: Turn { transposed, reverse_x: reverse[stored_x], reverse_y: reverse[stored_y] },
        }
    }

    /// The width of a decoded row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The decoded pixels that the result depends on.
    pub fn area(&self) -> Area {
        let read = |axis: &Axis| {
            let mut taps = axis.kept.clone();
            if !axis.is_copy() {
                let turn = |range, len| if axis.mirrored { mirror(range, len) } else { range };
                let (sampling, kept) = (Sampling::new(axis, self.filter), turn(taps, axis.resized));
                let span = sampling.taps(kept.start).start..sampling.taps(kept.end - 1).end;
                taps = turn(span, axis.reduced());
            }
            let place = |tap: usize| {
                let place = (tap * axis.factor).saturating_sub(axis.missing_at_start());
                (axis.window.start + place).min(axis.window.end)
            };
            place(taps.start)..place(taps.end)
        };
        Area { columns: read(&self.x), rows: read(&self.y) }
    }

    /// Gives up the last bits of each weight, which halves the multiplying. Few samples change, by about a level.
    pub fn roughly(self) -> Self {
        Self { precision: Precision::Rough, ..self }
    }

    /// How many rows a vertical pass that comes first makes at a time: enough to share the rows that
    /// they read, and few enough for those to stay in cache. It divides a strip.
    pub(super) fn band(&self) -> usize {
        let rows = 48.0 * self.y.resized as f64 / self.y.extent;
        1 << (rows as usize).clamp(1, super::STRIP).ilog2()
    }

    /// About how much memory resizing holds, the result included.
    pub fn memory_bytes(&self) -> u64 {
        let taps = 6 * self.y.reduced().div_ceil(self.y.resized) as u64;
        let rows = taps.min(self.y.reduced() as u64) + 2 * super::STRIP as u64;
        let window = if self.vertical_first { self.width } else { self.x.kept.len() } as u64;
        let strip = (self.width * super::STRIP) as u64;
        let result = self.x.kept.len() as u64 * self.y.kept.len() as u64;
        let turned = if self.turn.transposed { 2 * super::STRIP * self.y.kept.len() } else { 0 };
        3 * (rows * window + strip + 2 * result + turned as u64)
    }
}
