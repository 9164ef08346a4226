//! A JPEG decoder for ordinary files: 8-bit, Huffman-coded, grey or YCbCr, baseline or progressive.
//!
//! It gives libjpeg-turbo's pixels, one row per channel, straight into the resizer, and runs on the
//! vector layer, so on WASM's SIMD too. It explains nothing and repairs nothing: at the first
//! surprise it gives up, and the general decoder in `decode` starts again.

mod bands;
mod baseline;
mod bits;
mod block;
mod huffman;
mod idct;
mod markers;
mod progressive;
mod rows;
mod steps;
#[cfg(test)]
mod tests;
mod ycbcr;

use bits::{Entropy, Intervals};
use markers::{Frame, Markers, Scan};
use rows::Rows;
use steps::{AcTable, LoneTable};

use crate::patch::plane::{Row, trim};

/// The file is damaged, or of a kind that is left to the general decoder.
#[derive(Debug, PartialEq)]
pub(crate) struct Irregular;

/// Called for each row in turn, with a function that writes it. A row that is not wanted need not be written.
pub(crate) type Sink<'a> = dyn FnMut(&mut dyn FnMut(Row<'_>)) + 'a;

#[derive(Default)]
struct Tables {
    dc: [LoneTable; 3],
    ac: Vec<AcTable>,
    signs: Vec<LoneTable>,
}

impl Tables {
    fn make_room(&mut self, ac: usize, signs: usize) {
        self.ac.resize_with(ac.max(self.ac.len()), AcTable::default);
        self.signs.resize_with(signs.max(self.signs.len()), LoneTable::default);
    }
}

/// Buffers that a worker keeps between pictures.
#[derive(Default)]
pub(crate) struct Scratch {
    entropy: Entropy,
    tables: Box<Tables>,
    rows: rows::Scratch,
}

impl Scratch {
    pub fn trim(&mut self) {
        trim(&mut self.entropy.bytes);
    }
}

/// A file whose header is read.
pub(crate) struct Jpeg<'a> {
    markers: Markers<'a>,
    frame: Frame,
    scan: Scan<'a>,
}

impl<'a> Jpeg<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, Irregular> {
        let (markers, frame, scan) = Markers::open(bytes)?;
        Ok(Self { markers, frame, scan })
    }

    /// Width, height and number of channels.
    pub fn shape(&self) -> (usize, usize, usize) {
        (self.frame.width, self.frame.height, self.frame.components.len())
    }

    /// Decodes at `1 / shrink` of the size, for a `shrink` of 1, 2, 4 or 8. Grey fills a row's first channel alone.
    pub fn decode(
        self,
        shrink: usize,
        scratch: &mut Scratch,
        sink: &mut Sink<'_>,
    ) -> Result<(), Irregular> {
        let Self { mut markers, frame, scan } = self;
        let Scratch { entropy, tables, rows } = scratch;
        let mut rows = Rows::new(&frame, shrink, rows, sink);
        entropy.clear();
        if frame.progressive {
            return progressive::decode((markers, &frame, scan), entropy, tables, &mut rows);
        }
        let stored = entropy.read(&mut markers.rest)?;
        let intervals = Intervals::new(entropy, stored, scan.restart_interval);
        baseline::decode(&frame, &scan, intervals, tables, &mut rows)
    }
}
