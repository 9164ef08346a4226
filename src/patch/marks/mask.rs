//! Masks of class numbers. Each pixel of a result is one pixel of its source, so nothing is blended.

use std::iter::repeat_n;

use serde::{Deserialize, Serialize};

use super::mismatch;
use crate::patch::paint::nearest;
use crate::patch::plan::mirrored_axes;
use crate::patch::resize::nearest_samples;
use crate::{Fault, Margins, Resampler, Size, Step};

/// An offset that lies past any plane, also when another is added to it.
const NOWHERE: usize = usize::MAX / 2;

/// A number for each pixel, kept as runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mask {
    /// Its width and height.
    pub size: Size,
    /// Each number and how often it comes, row by row. No run goes on into the next row.
    pub runs: Vec<(i32, u32)>,
}

impl Mask {
    /// The number of a pixel that a step added, and that shows nothing of the picture.
    pub const OUTSIDE: i32 = i32::MIN;

    /// Each pixel's number, row by row.
    pub fn numbers(&self) -> impl Iterator<Item = i32> {
        self.runs.iter().flat_map(|&(number, count)| repeat_n(number, count as usize))
    }
}

/// A mask as it is stored.
#[derive(Clone, Debug)]
pub(super) struct Plane {
    pub size: Size,
    pub numbers: Vec<i32>,
    /// The EXIF orientation that makes it upright.
    pub orientation: u8,
}

/// Where each pixel of a result lies in a plane: at its column's offset plus its row's.
struct Offsets {
    columns: Vec<usize>,
    rows: Vec<usize>,
}

impl Plane {
    pub fn zeros(size: Size) -> Self {
        Self { size, numbers: vec![0; size.area() as usize], orientation: 1 }
    }

    /// Refuses it unless it has the size of its upright `picture`.
    pub fn check_size(&self, picture: Size) -> Result<(), Fault> {
        match if self.orientation >= 5 { self.size.turned() } else { self.size } {
            own if own == picture => Ok(()),
            own => Err(mismatch(format!("its mask is {own}, and its picture {picture}"))),
        }
    }

    /// What `steps` make of it. What they add has the number `fill`.
    pub fn follow(&self, steps: &[Step], fill: i32) -> Mask {
        let (mut offsets, mut moved) = (Offsets::of(self), None);
        for step in steps {
            let Step::Affine { matrix, .. } = *step else {
                offsets.take(step);
                continue;
            };
            let (from, Offsets { columns, rows }) = (moved.as_ref().unwrap_or(self), &offsets);
            let mut to = Self::zeros(offsets.size());
            nearest([columns.len(), rows.len()], matrix, &mut |at, source| {
                let number = source.and_then(|[x, y]| from.numbers.get(columns[x] + rows[y]));
                to.numbers[at] = number.copied().unwrap_or(fill);
            });
            offsets = Offsets::of(&to);
            moved = Some(to);
        }
        offsets.gather(&moved.as_ref().unwrap_or(self).numbers, fill)
    }
}

impl Offsets {
    /// Those of the upright plane.
    fn of(plane: &Plane) -> Self {
        let [width, height] = [plane.size.width, plane.size.height].map(|side| side as usize);
        let mut axes = [(width, 1), (height, width)]
            .map(|(len, step)| (0..len).map(|at| at * step).collect::<Vec<_>>());
        if plane.orientation >= 5 {
            axes.swap(0, 1);
        }
        for (axis, is_mirrored) in axes.iter_mut().zip(mirrored_axes(plane.orientation)) {
            if is_mirrored {
                axis.reverse();
            }
        }
        let [columns, rows] = axes;
        Self { columns, rows }
    }

    fn size(&self) -> Size {
        Size { width: self.columns.len() as u32, height: self.rows.len() as u32 }
    }

    /// Does a step that moves whole rows and columns. One that moves nothing changes nothing.
    fn take(&mut self, step: &Step) {
        let Self { columns, rows } = self;
        match *step {
            Step::Crop(rect) => {
                for (axis, start, len) in
                    [(columns, rect.x, rect.width), (rows, rect.y, rect.height)]
                {
                    *axis = axis[start as usize..][..len as usize].into();
                }
            }
            Step::Resize { size, resampler, .. } => {
                let as_torch = resampler == Resampler::Torchvision;
                for (axis, len) in [(columns, size.width), (rows, size.height)] {
                    let samples =
                        nearest_samples(axis.len() as f64, axis.len(), len as usize, as_torch);
                    *axis = samples.map(|at| axis[at]).collect();
                }
            }
            Step::Flip => columns.reverse(),
            Step::FlipVertical => rows.reverse(),
            Step::Turn => {
                rows.reverse();
                std::mem::swap(columns, rows);
            }
            Step::Pad(Margins { left, top, right, bottom }) => {
                for (axis, before, after) in [(columns, left, right), (rows, top, bottom)] {
                    axis.resize(axis.len() + before as usize + after as usize, NOWHERE);
                    axis.rotate_right(before as usize);
                }
            }
            _ => {}
        }
    }

    fn gather(&self, numbers: &[i32], fill: i32) -> Mask {
        let (mut runs, mut last) = (Vec::new(), None);
        for &row in &self.rows {
            let start = runs.len();
            match last.replace((row, start)) {
                Some((above, from)) if above == row => runs.extend_from_within(from..),
                _ => {
                    let line = numbers.get(row..).unwrap_or_default();
                    let number = |&column: &usize| line.get(column).copied().unwrap_or(fill);
                    let mut left = &self.columns[..];
                    while let Some(first) = left.first().map(number) {
                        let len = left.iter().position(|it| number(it) != first);
                        let len = len.unwrap_or(left.len());
                        runs.push((first, len as u32));
                        left = &left[len..];
                    }
                }
            }
        }
        Mask { size: self.size(), runs }
    }
}
