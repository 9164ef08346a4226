//! A JPEG decoder for ordinary files: 8-bit, Huffman-coded, grey or YCbCr, baseline or progressive.
//!
//! It gives libjpeg-turbo's pixels, one row per channel, straight into the resizer, and runs on the
//! vector layer, so on WASM's SIMD too. It explains nothing and repairs nothing: at the first
//! surprise it gives up, and the general decoder starts again.

mod bands;
mod baseline;
mod bits;
mod block;
mod huffman;
mod idct;
mod irregular;
mod progressive;
mod rows;
mod setup;
mod steps;
#[cfg(test)]
mod tests;
mod ycbcr;

use bits::{Entropy, Intervals};
use irregular::Irregular;
use rows::{Rows, Sink};
use setup::{Frame, Scan, Setup};
use steps::Tables;

use super::markers::Start;
use crate::patch::plane::trim;

/// Buffers that a worker keeps between pictures.
#[derive(Default)]
pub(crate) struct Scratch {
    entropy: Entropy,
    tables: Box<Tables>,
    rows: rows::Scratch,
}

impl Scratch {
    #[cfg(fuzzing)]
    pub fn may_have_overflowed(&self) -> bool {
        self.rows.may_have_overflowed
    }

    pub fn trim(&mut self) {
        trim(&mut self.entropy.bytes);
    }
}

/// A file whose header is read.
pub(crate) struct Quick<'a> {
    setup: Setup<'a>,
    frame: Frame,
    scan: Scan<'a>,
}

impl<'a> Quick<'a> {
    pub(super) fn new(start: &Start<'a>) -> Result<Self, Irregular> {
        let (setup, frame, scan) = Setup::open(start)?;
        Ok(Self { setup, frame, scan })
    }

    /// A copy of the coded data, and two rows of MCUs as samples and one as coefficients.
    pub fn memory_bytes(&self) -> u64 {
        (self.setup.segments.0.len() + 64 * self.frame.width * self.frame.components.len()) as u64
    }

    /// The whole picture, interleaved, to compare with another decoder's.
    #[cfg(any(test, fuzzing))]
    pub fn into_pixels(self, shrink: usize, scratch: &mut Scratch) -> Result<Vec<u8>, Irregular> {
        use crate::patch::plane::{Plane, row_of};
        let (width, channels) = (self.frame.width.div_ceil(shrink), self.frame.components.len());
        let (mut planes, mut pixels) = (<[Plane; 3]>::default(), Vec::new());
        planes.iter_mut().for_each(|plane| plane.reshape(width, 1));
        self.decode(shrink, scratch, &mut |write| {
            write(row_of(&mut planes, 0));
            pixels.extend((0..width * channels).map(|i| planes[i % channels].row(0)[i / channels]));
        })?;
        Ok(pixels)
    }

    /// Decodes at `1 / shrink` of the size, for a `shrink` of 1, 2, 4 or 8. Grey fills a row's first channel alone.
    pub fn decode(
        self,
        shrink: usize,
        scratch: &mut Scratch,
        sink: &mut Sink<'_>,
    ) -> Result<(), Irregular> {
        let Self { mut setup, frame, scan } = self;
        let Scratch { entropy, tables, rows } = scratch;
        let mut rows = Rows::new(&frame, shrink, rows, sink);
        entropy.clear();
        if frame.progressive {
            return progressive::decode((setup, &frame, scan), entropy, tables, &mut rows);
        }
        let stored = entropy.read(&mut setup.segments.0)?;
        let intervals = Intervals::new(entropy, stored, scan.restart_interval);
        baseline::decode(&frame, &scan, intervals, tables, &mut rows)
    }
}
