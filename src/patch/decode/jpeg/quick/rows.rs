//! Blocks to rows of RGB. It holds two rows of MCUs, since upsampling looks one row of chroma ahead.

use super::block::Block;
use super::idct;
use super::setup::Frame;
use super::ycbcr::{self, Blend};
use crate::patch::plane::{Plane, Row};

/// Called for each row in turn, with a function that writes it. A row that is not wanted need not be written.
pub(crate) type Sink<'a> = dyn FnMut(&mut dyn FnMut(Row<'_>)) + 'a;

#[derive(Default)]
pub(super) struct Scratch {
    planes: [Plane; 3],
    blends: [Blend; 2],
    upsampled: [Plane; 2],
    /// Whether some block was larger than an encoder makes them. Decoders wrap such sums differently.
    #[cfg(fuzzing)]
    pub may_have_overflowed: bool,
}

pub(super) struct Rows<'a, 's> {
    frame: &'a Frame,
    scratch: &'a mut Scratch,
    sink: &'a mut Sink<'s>,
    /// The side of each component's blocks, once transformed.
    sizes: [usize; 3],
    /// Whether chroma has to be upsampled across, and down.
    upsample: (bool, bool),
    width: usize,
    height: usize,
    emitted: usize,
}

impl<'a, 's> Rows<'a, 's> {
    pub fn new(
        frame: &'a Frame,
        shrink: usize,
        scratch: &'a mut Scratch,
        sink: &'a mut Sink<'s>,
    ) -> Self {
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
            plane.reshape((frame.units().0 * component.h + 1) * size, 2 * component.v * size);
        }
        scratch.upsampled.iter_mut().for_each(|plane| plane.reshape(width, 1));
        Self { frame, scratch, sink, sizes, upsample, width, height, emitted: 0 }
    }

    /// Transforms and clears an even number of component `c`'s blocks, from block (`x`, `y`) rightwards.
    pub fn transform(&mut self, c: usize, x: usize, y: usize, blocks: &mut [Block]) {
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

    /// Hands on the rows that MCU row `y` completes.
    pub fn emit(&mut self, y: usize) {
        let transformed = (y + 1) * self.frame.components[0].v * self.sizes[0];
        let ready = if transformed >= self.height {
            self.height
        } else {
            transformed - usize::from(self.upsample.1)
        };
        for y in std::mem::replace(&mut self.emitted, ready)..ready {
            let Self { frame, scratch, sink, upsample, width, height, .. } = self;
            sink(&mut |to| match frame.components.len() {
                1 => to[0][..*width].copy_from_slice(&scratch.planes[0].row(y)[..*width]),
                _ => scratch.color_row(y, (*width, *height), *upsample, to),
            });
        }
    }
}

impl Scratch {
    fn color_row(
        &mut self,
        y: usize,
        (width, height): (usize, usize),
        (across, down): (bool, bool),
        to: Row<'_>,
    ) {
        let [luma, chroma @ ..] = &self.planes;
        if !across && !down {
            return ycbcr::convert(
                luma.row(y),
                chroma.each_ref().map(|plane| plane.row(y)),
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
                plane.row(near),
                plane.row(far),
                if across { width.div_ceil(2) } else { width },
            );
        }
        if across {
            return ycbcr::convert_widening(
                luma.row(y),
                &self.blends,
                if down { [8, 7] } else { [4, 8] },
                width,
                to,
            );
        }
        for (blend, plane) in self.blends.iter().zip(&mut self.upsampled) {
            blend.round(1 + (y % 2) as i16, width, plane.row_mut(0));
        }
        ycbcr::convert(luma.row(y), self.upsampled.each_ref().map(|plane| plane.row(0)), width, to);
    }
}
