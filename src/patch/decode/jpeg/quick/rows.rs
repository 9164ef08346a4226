//! Blocks to rows of RGB. It holds two rows of MCUs, since upsampling looks one row of chroma ahead.

use std::ops::Range;

use super::block::{Block, GROUP};
use super::blocks::Blocks;
use super::idct;
use super::setup::Frame;
use super::ycbcr::{self, Blend};
use crate::patch::decode::{Area, Line, Lines, Order};
use crate::patch::plane::{Plane, Row};

/// How far upsampled chroma looks to each side, in pixels.
const REACH: usize = 2;

#[derive(Default)]
pub(super) struct Scratch {
    planes: [Plane; 3],
    blends: [Blend; 2],
    upsampled: [Plane; 2],
    /// Whether some block was larger than an encoder makes them. Decoders wrap such sums differently.
    #[cfg(fuzzing)]
    pub may_have_overflowed: bool,
}

pub(super) struct Rows<'a> {
    frame: &'a Frame,
    scratch: &'a mut Scratch,
    lines: Lines<'a>,
    /// The side of each component's blocks, once transformed.
    sizes: [usize; 3],
    /// Whether chroma has to be upsampled across, and down.
    upsample: (bool, bool),
    apart: bool,
    /// What is wanted, and what its edges take their chroma from.
    area: Area,
    height: usize,
    emitted: usize,
}

impl<'a> Rows<'a> {
    pub fn new(
        frame: &'a Frame,
        order: &Order,
        scratch: &'a mut Scratch,
        lines: Lines<'a>,
    ) -> Self {
        let Order { shrink, apart, .. } = *order;
        let (luma, size) = (&frame.components[0], 8 / shrink);
        let (sizes, upsample) = match (luma.h == 2, luma.v == 2) {
            // When shrinking, a larger transform gives chroma at the luma's size.
            (true, true) if shrink > 1 => ([size, 2 * size, 2 * size], (false, false)),
            upsample => ([size; 3], upsample),
        };
        let (width, height) = (frame.width.div_ceil(shrink), frame.height.div_ceil(shrink));
        for ((plane, component), size) in
            scratch.planes.iter_mut().zip(&frame.components).zip(sizes)
        {
            plane.reshape(
                (frame.units().0 * component.h).next_multiple_of(GROUP) * size,
                2 * component.v * size,
            );
        }
        scratch.upsampled.iter_mut().for_each(|plane| plane.reshape(width, 1));
        let area = order.area.grown(REACH, width, height);
        Self { frame, scratch, lines, sizes, upsample, apart, area, height, emitted: 0 }
    }

    /// The pixels whose blocks it needs.
    pub fn area(&self) -> &Area {
        &self.area
    }
}

impl Blocks for Rows<'_> {
    fn take(&mut self, c: usize, x: usize, y: usize, blocks: &mut [Block]) {
        #[cfg(fuzzing)]
        for block in &*blocks {
            let steps = self.frame.components[c].quantization;
            let sizes = block.iter().zip(steps).map(|(&a, b)| (i32::from(a) * i32::from(b)).abs());
            self.scratch.may_have_overflowed |= sizes.sum::<i32>() > 4096;
        }
        let (plane, size) = (&mut self.scratch.planes[c], self.sizes[c]);
        let stride = plane.stride();
        let to = &mut plane.rows_mut(y * size, size)[x * size..];
        idct::transform(size, blocks, &self.frame.components[c].quantization, to, stride);
    }

    /// Hands on the rows that it completes.
    fn end_row(&mut self, y: usize) {
        let Self { frame, scratch, lines, upsample, area, height, .. } = self;
        let transformed = (y + 1) * frame.components[0].v * self.sizes[0];
        let is_last = transformed >= *height;
        let ready = if is_last { *height } else { transformed - usize::from(upsample.1) };
        let columns = &area.columns;
        for y in std::mem::replace(&mut self.emitted, ready)..ready {
            let [luma, cb, cr] = &scratch.planes;
            if self.apart {
                lines(Line::Apart(&[luma.row(y)]));
                if y % 2 == 0 {
                    lines(Line::Apart(&[cb.row(y / 2), cr.row(y / 2)]));
                }
                continue;
            }
            lines(Line::Planar(&mut |to| {
                let to = to.map(|row| &mut row[columns.start..]);
                match frame.components.len() {
                    1 => to[0][..columns.len()]
                        .copy_from_slice(&scratch.planes[0].row(y)[columns.clone()]),
                    _ => scratch.color_row(y, (columns, *height), *upsample, to),
                }
            }));
        }
    }
}

impl Scratch {
    fn color_row(
        &mut self,
        y: usize,
        (columns, height): (&Range<usize>, usize),
        (across, down): (bool, bool),
        to: Row<'_>,
    ) {
        let [luma, chroma @ ..] = &self.planes;
        let (luma, width) = (&luma.row(y)[columns.start..], columns.len());
        let left = if across { columns.start / 2 } else { columns.start };
        if !across && !down {
            return ycbcr::convert(
                luma,
                chroma.each_ref().map(|plane| &plane.row(y)[left..]),
                width,
                to,
            );
        }
        let (near, far) = match (down, y % 2) {
            (false, _) => (y, y),
            (true, 0) => (y / 2, (y / 2).saturating_sub(1)),
            (true, _) => (y / 2, (y / 2 + 1).min((height - 1) / 2)),
        };
        for (blend, plane) in self.blends.iter_mut().zip(chroma) {
            blend.fill(
                &plane.row(near)[left..],
                &plane.row(far)[left..],
                if across { width.div_ceil(2) } else { width },
            );
        }
        if across {
            return ycbcr::convert_widening(
                luma,
                &self.blends,
                if down { [8, 7] } else { [4, 8] },
                width,
                to,
            );
        }
        for (blend, plane) in self.blends.iter().zip(&mut self.upsampled) {
            blend.round(1 + (y % 2) as i16, width, plane.row_mut(0));
        }
        ycbcr::convert(luma, self.upsampled.each_ref().map(|plane| plane.row(0)), width, to);
    }
}
