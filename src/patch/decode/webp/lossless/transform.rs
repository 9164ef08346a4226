//! Undoes what the encoder did to a picture, a row at a time.

use super::bits::Bits;
use super::pixels::{self, Squares};
use super::predict;
use crate::Fault;
use crate::patch::simd::kernel;

pub(super) enum Transform {
    /// With the row above.
    Predict(Squares, Vec<u32>),
    /// With the multipliers for each pixel of the row.
    Colour(Squares, Vec<u32>),
    Green,
    /// With the number of indices in a pixel, as a power of two, and the width that they have.
    Palette(Vec<u32>, usize, usize),
}

impl Transform {
    /// Reads one of this `kind`, for a picture of `size`. A palette may leave that narrower.
    pub(super) fn read(
        kind: usize,
        bits: &mut Bits<'_>,
        size: &mut (usize, usize),
    ) -> Result<Self, Fault> {
        Ok(match kind {
            0 => Self::Predict(Squares::read(bits, *size)?, Vec::new()),
            1 => Self::Colour(Squares::read(bits, *size)?, Vec::new()),
            2 => Self::Green,
            _ => {
                let (count, width) = (1 + bits.number(8), size.0);
                let mut colours = pixels::read(bits, (count, 1), false)?;
                (1..count).for_each(|at| colours[at] = add(colours[at], colours[at - 1]));
                colours.resize(256, 0);
                let packing = [2, 4, 16].iter().filter(|&&most| count <= most).count();
                size.0 = width.div_ceil(1 << packing);
                Self::Palette(colours, packing, width)
            }
        })
    }

    /// Rows must come in order.
    pub(super) fn undo(&mut self, y: usize, row: &mut Vec<u32>) {
        match self {
            Self::Predict(squares, above) => {
                predict::undo(squares.row(y), squares.bits, above, row)
            }
            Self::Colour(squares, multipliers) => {
                if y.is_multiple_of(1 << squares.bits) {
                    multipliers.resize(row.len(), 0);
                    let spans = multipliers.chunks_mut(1 << squares.bits);
                    spans.zip(squares.row(y)).for_each(|(span, &square)| span.fill(square));
                }
                add_colours(multipliers, row);
            }
            Self::Green => add_green(row),
            &mut Self::Palette(ref colours, packing, width) => {
                let (bits, within) = (8 >> packing, (1 << packing) - 1);
                row.resize(width, 0);
                for x in (0..width).rev() {
                    let index = row[x >> packing] >> (8 + (x & within) * bits) & ((1 << bits) - 1);
                    row[x] = colours[index as usize];
                }
            }
        }
    }
}

/// Adds each channel on its own.
#[inline(always)]
pub(super) fn add(a: u32, b: u32) -> u32 {
    const HIGH: u32 = 0x8080_8080;
    ((a & !HIGH) + (b & !HIGH)) ^ ((a ^ b) & HIGH)
}

kernel! { widest:
    fn add_green(_s: S, row: &mut [u32]) {
        for pixel in row {
            *pixel = add(*pixel, (*pixel >> 8 & 255) * 0x1_0001);
        }
    }
}

kernel! { widest:
    fn add_colours(_s: S, multipliers: &[u32], row: &mut [u32]) {
        let product = |a: u32, b: u32| ((i32::from(a as i8) * i32::from(b as i8)) >> 5) as u32;
        for (pixel, &by) in row.iter_mut().zip(multipliers) {
            let red = (*pixel >> 16).wrapping_add(product(by, *pixel >> 8));
            let blue = pixel.wrapping_add(product(by >> 8, *pixel >> 8));
            let blue = blue.wrapping_add(product(by >> 16, red));
            *pixel = *pixel & 0xFF00_FF00 | (red & 255) << 16 | blue & 255;
        }
    }
}
