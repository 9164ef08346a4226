//! 8-bit luma and chroma to RGB in short fixed point, with the roundings of libyuv, which Pillow uses.

use super::planes::{Planes, nearest};
use crate::patch::decode::planar::interleave;
use crate::patch::plane::{Plane, Row, row_of};
use crate::patch::simd::kernel;

/// In 64ths, but for luma's gain, which has ten more bits and applies to a sample times 257.
#[derive(Clone, Copy)]
struct Weights {
    gain: u16,
    bias: i16,
    /// What V adds to red, what U and V take from green, and what U adds to blue.
    chroma: [i16; 4],
}

pub(super) struct Short {
    weights: Weights,
    /// One row of a chroma plane, after its nearest two are blended; and of U and V at luma's size.
    blend: Vec<u16>,
    chroma: [Vec<u16>; 2],
    planes: [Plane; 3],
}

impl Short {
    /// `None` for a matrix that libyuv does not have.
    pub(super) fn new(matrix: u16, is_full: bool, width: usize) -> Option<Self> {
        let (gain, chroma) = match (matrix, is_full) {
            (1, true) => (16320, [101, 12, 30, 119]),
            (1, false) => (18997, [115, 14, 34, 128]),
            (2 | 5 | 6, true) => (16320, [90, 22, 46, 113]),
            (2 | 5 | 6, false) => (18997, [102, 25, 52, 128]),
            (9, true) => (16320, [94, 11, 37, 120]),
            (9, false) => (19003, [107, 12, 42, 128]),
            _ => return None,
        };
        let weights = Weights { gain, bias: if is_full { 32 } else { -1160 }, chroma };
        let mut planes = <[Plane; 3]>::default();
        planes.iter_mut().for_each(|plane| plane.reshape(width, 1));
        let chroma = [vec![128; width], vec![128; width]];
        Some(Self { weights, blend: Vec::new(), chroma, planes })
    }

    /// Appends row `y` as RGB.
    pub(super) fn row(&mut self, colour: &Planes, y: usize, rgb: &mut Vec<u8>) {
        let (luma, (across, down)) = (colour.planes[0].row(y), colour.halved);
        for (plane, out) in colour.planes[1..].iter().zip(&mut self.chroma) {
            let rows = nearest(y, down, plane.height).map(|y| plane.row(y));
            self.blend.resize(plane.width, 0);
            match across {
                0 => out.copy_from_slice(rows[0]),
                _ => widen(rows, &mut self.blend, out),
            }
        }
        convert(self.weights, luma, &self.chroma, row_of(&mut self.planes, 0));
        interleave(self.planes.each_ref().map(|plane| plane.row(0)), luma.len(), rgb);
    }
}

kernel! {
    /// Three parts of the nearest sample to one of the next, each way. The first and last pixels take one column.
    fn widen(_s: S, rows: [&[u16]; 2], blend: &mut [u16], out: &mut [u16]) {
        for ((blend, near), far) in blend.iter_mut().zip(rows[0]).zip(rows[1]) {
            *blend = 3 * near + far;
        }
        for ((pair, left), right) in out[1..].as_chunks_mut().0.iter_mut().zip(&*blend).zip(&blend[1..]) {
            *pair = [(3 * left + right + 8) >> 4, (left + 3 * right + 8) >> 4];
        }
        for x in [0, out.len() - 1] {
            out[x] = (blend[x / 2] + 2) >> 2;
        }
    }
}

kernel! {
    fn convert(_s: S, weights: Weights, luma: &[u16], chroma: &[Vec<u16>; 2], to: Row<'_>) {
        let (Weights { gain, bias, chroma: [vr, ug, vg, ub] }, [red, green, blue]) = (weights, to);
        let samples = luma.iter().zip(&chroma[0]).zip(&chroma[1]);
        for (((&y, &u), &v), ((r, g), b)) in samples.zip(red.iter_mut().zip(green).zip(blue)) {
            let y = ((u32::from(y * 257) * u32::from(gain)) >> 16) as i16 + bias;
            let (u, v) = (u as i16 - 128, v as i16 - 128);
            let byte = |chroma: i16| (y.saturating_add(chroma) >> 6).clamp(0, 255) as u8;
            (*r, *g, *b) = (byte(v * vr), byte(-u * ug - v * vg), byte(u * ub));
        }
    }
}

/// A premultiplied sample, made straight.
pub(super) fn straight(sample: u8, alpha: u8) -> u8 {
    let inverse = match alpha {
        0 => 0,
        255 => 256,
        _ => (0x1_0000 / u32::from(alpha)).min(0xFFFF),
    };
    // A product of 16 bits is narrowed as a signed one.
    (((u32::from(sample) * 257 * inverse) >> 16) as i16).clamp(0, 255) as u8
}
