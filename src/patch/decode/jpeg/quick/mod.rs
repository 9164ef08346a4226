//! A JPEG decoder for ordinary files: 8-bit, Huffman-coded, grey or YCbCr, baseline or progressive.
//!
//! It gives libjpeg-turbo's pixels, one row per channel, straight into the resizer, and runs on the
//! vector layer, so on WASM's SIMD too. It explains nothing and repairs nothing: at the first
//! surprise it gives up, and the general decoder starts again.

mod bands;
mod baseline;
mod bits;
mod block;
mod blocks;
mod huffman;
mod idct;
mod irregular;
mod progressive;
#[cfg(not(target_family = "wasm"))]
mod relay;
mod rows;
mod setup;
mod steps;
#[cfg(test)]
mod tests;
mod ycbcr;

use bits::{Entropy, Intervals};
use blocks::{Blocks, Cropped};
use irregular::Irregular;
use rows::Rows;
use setup::{Frame, Scan, Setup};
use steps::Tables;
pub(crate) use ycbcr::convert as ycbcr_to_rgb;

use super::markers::Start;
use crate::patch::decode::{Lines, Order};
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
        self.decode(&Order::whole(shrink), scratch, &mut |line| {
            let crate::patch::decode::Line::Planar(write) = line else { unreachable!() };
            write(row_of(&mut planes, 0));
            pixels.extend((0..width * channels).map(|i| planes[i % channels].row(0)[i / channels]));
        })?;
        Ok(pixels)
    }

    /// Whether chroma comes at half of luma's size both ways. A shrunk picture's does not.
    pub fn has_halved_chroma(&self, shrink: usize) -> bool {
        shrink == 1 && matches!(&self.frame.components[..], [luma, _, _] if luma.h * luma.v == 4)
    }

    /// Grey fills a row's first channel alone. Pixels outside the order's area are left over from earlier.
    pub fn decode(
        self,
        order: &Order,
        scratch: &mut Scratch,
        lines: Lines<'_>,
    ) -> Result<(), Irregular> {
        let (Self { setup, frame, scan }, Scratch { entropy, tables, rows }) = (self, scratch);
        let mut rows = Rows::new(&frame, order, rows, lines);
        let (area, mut start) = (rows.area().clone(), Some((setup, scan)));
        let mut read = |to: &mut dyn Blocks| {
            let (mut setup, scan) = start.take().ok_or(Irregular)?;
            let to = &mut Cropped::new(&frame, &area, order.shrink, to);
            entropy.clear();
            if frame.progressive {
                return progressive::decode((setup, &frame, scan), entropy, tables, to);
            }
            let stored = entropy.read(&mut setup.segments.0)?;
            let intervals = Intervals::new(entropy, stored, scan.restart_interval);
            baseline::decode(&frame, &scan, intervals, tables, to)
        };
        #[cfg(not(target_family = "wasm"))]
        if order.helped {
            return relay::relay(read, &mut rows);
        }
        read(&mut rows)
    }
}
