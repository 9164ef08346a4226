//! Rebuilds a macroblock from its neighbours' unfiltered pixels and its residuals.

use std::array::from_fn;

use bytemuck::cast;

use super::parse::{Macroblock, Mode};
use super::tile::Tile;
use super::transform::add_residual;
use crate::patch::simd::{Simd, Vector};

/// The column of a canvas at which the block starts.
const LEFT: usize = 8;

/// A block of `N` by `N` pixels, from row 1 and column [`LEFT`], inside the border that predicts it.
#[derive(Clone, Copy)]
struct Canvas<const N: usize>([[u8; 32]; 17]);

/// The last row of a macroblock, before filtering.
#[derive(Clone, Copy)]
struct Bottom {
    luma: [u8; 16],
    chroma: [[u8; 8]; 2],
}

pub(super) struct Predictor {
    luma: Canvas<16>,
    chroma: [Canvas<8>; 2],
    above: Vec<Bottom>,
}

impl Predictor {
    pub(super) fn new(columns: usize) -> Self {
        let above = vec![Bottom { luma: [127; 16], chroma: [[127; 8]; 2] }; columns];
        Self { luma: Canvas([[0; 32]; 17]), chroma: [Canvas([[0; 32]; 17]); 2], above }
    }

    /// Macroblocks must come in raster order.
    #[inline(always)]
    pub(super) fn rebuild(
        &mut self,
        s: impl Simd,
        block: &mut Macroblock,
        (x, y): (usize, usize),
        tile: &mut Tile,
    ) {
        let above = self.above[x];
        self.luma.move_to((x, y), above.luma);
        if let Some(mode) = block.luma {
            self.luma.predict(s, mode, (x, y));
            self.luma.add_residuals(s, block, 0);
        } else {
            let beyond =
                self.above.get(x + 1).map_or([above.luma[15]; 4], |next| from_fn(|i| next.luma[i]));
            self.luma.rebuild_subblocks(s, block, beyond);
        }
        for (plane, canvas) in self.chroma.iter_mut().enumerate() {
            canvas.move_to((x, y), above.chroma[plane]);
            canvas.predict(s, block.chroma, (x, y));
            canvas.add_residuals(s, block, 16 + 4 * plane);
        }
        for (row, out) in tile.luma[Tile::KEPT..].iter_mut().enumerate() {
            *out = self.luma.get(1 + row, LEFT);
        }
        for (row, out) in tile.chroma[Tile::KEPT..].iter_mut().enumerate() {
            *out =
                cast([self.chroma[0].get::<8>(1 + row, LEFT), self.chroma[1].get(1 + row, LEFT)]);
        }
        self.above[x] =
            Bottom { luma: tile.luma[Tile::KEPT + 15], chroma: cast(tile.chroma[Tile::KEPT + 7]) };
    }
}

impl<const N: usize> Canvas<N> {
    #[inline(always)]
    fn get<const LEN: usize>(&self, row: usize, column: usize) -> [u8; LEN] {
        let mut pixels = [0; LEN];
        pixels.copy_from_slice(&self.0[row][column..column + LEN]);
        pixels
    }

    #[inline(always)]
    fn set(&mut self, row: usize, column: usize, pixels: &[u8]) {
        self.0[row][column..column + pixels.len()].copy_from_slice(pixels);
    }

    /// Makes the last block's right side the border. Outside the picture it is 127 above and 129 to the left.
    #[inline(always)]
    fn move_to(&mut self, (x, y): (usize, usize), above: [u8; N]) {
        if x == 0 {
            self.0.iter_mut().for_each(|row| row[LEFT + N - 1] = 129);
            self.0[0][LEFT + N - 1] = if y == 0 { 127 } else { 129 };
        }
        self.0[..=N].iter_mut().for_each(|row| row[LEFT - 1] = row[LEFT + N - 1]);
        self.set(0, LEFT, &above);
    }

    #[inline(always)]
    fn predict(&mut self, s: impl Simd, mode: Mode, (x, y): (usize, usize)) {
        let above: [u8; 16] = self.get(0, LEFT);
        let corner = self.0[0][LEFT - 1];
        match mode {
            Mode::Vertical => self.fill(|_| above),
            Mode::Horizontal => self.fill(|left| [left; 16]),
            Mode::Gradient => {
                let (low, high) = s.block(above).zip8(s.zero());
                for row in 1..=N {
                    let rise = s.splat16(i16::from(self.0[row][LEFT - 1]) - i16::from(corner));
                    self.set(
                        row,
                        LEFT,
                        &low.add16(rise).pack16(high.add16(rise)).first_block()[..N],
                    );
                }
            }
            _ => {
                let top: u32 = above[..N].iter().map(|&pixel| u32::from(pixel)).sum();
                let side: u32 = self.0[1..=N].iter().map(|row| u32::from(row[LEFT - 1])).sum();
                // A side that is outside the picture does not count.
                let sum = match (x, y) {
                    (0, 0) => 256 * N as u32,
                    (0, _) => 2 * top,
                    (_, 0) => 2 * side,
                    _ => top + side,
                };
                self.fill(|_| [((sum + N as u32) / (2 * N as u32)) as u8; 16]);
            }
        }
    }

    /// Sets each row from the pixel to its left.
    #[inline(always)]
    fn fill(&mut self, pixels: impl Fn(u8) -> [u8; 16]) {
        for row in 1..=N {
            self.set(row, LEFT, &pixels(self.0[row][LEFT - 1])[..N]);
        }
    }

    #[inline(always)]
    fn put(&mut self, row: usize, column: usize, pixels: [[u8; 4]; 4]) {
        pixels.iter().enumerate().for_each(|(y, pixels)| self.set(row + y, column, pixels));
    }

    #[inline(always)]
    fn add_residuals(&mut self, s: impl Simd, block: &mut Macroblock, first: usize) {
        let mut pending = block.with_any >> first & ((1 << (N * N / 16)) - 1);
        while pending != 0 {
            let index = pending.trailing_zeros() as usize % (N * N / 16);
            pending &= pending - 1;
            let (row, column) = (1 + index / (N / 4) * 4, LEFT + index % (N / 4) * 4);
            let (pixels, has_ac) =
                (from_fn(|y| self.get(row + y, column)), block.with_ac >> (first + index) & 1 == 1);
            self.put(
                row,
                column,
                add_residual(s, pixels, &mut block.coefficients[first + index], has_ac),
            );
        }
    }

    /// `beyond` is above and to the right of the macroblock, and serves every row of sub-blocks.
    #[inline(always)]
    fn rebuild_subblocks(&mut self, s: impl Simd, block: &mut Macroblock, beyond: [u8; 4]) {
        (0..4).for_each(|row| self.set(4 * row, LEFT + 16, &beyond));
        for index in 0..16 {
            let (row, column) = (1 + index / 4 * 4, LEFT + index % 4 * 4);
            let mut pixels = predict_subblock(s, block.subblocks[index], |along| match along {
                ..5 => self.0[row + 4 - along.max(1)][column - 1],
                _ => self.0[row - 1][column + along.min(13) - 6],
            });
            if block.with_any >> index & 1 == 1 {
                pixels = add_residual(
                    s,
                    pixels,
                    &mut block.coefficients[index],
                    block.with_ac >> index & 1 == 1,
                );
            }
            self.put(row, column, pixels);
        }
    }
}

/// `border` runs up the left side (1 to 4), through the corner (5) and along the top (6 to 13).
/// Its ends repeat at 0 and 14.
#[inline(always)]
fn predict_subblock(s: impl Simd, mode: Mode, border: impl Fn(usize) -> u8) -> [[u8; 4]; 4] {
    let at = |along| i16::from(border(along));
    let two = |first: usize| ((at(first) + at(first + 1) + 1) >> 1) as u8;
    let three = |middle: usize| ((at(middle - 1) + 2 * at(middle) + at(middle + 1) + 2) >> 2) as u8;
    let twos = |first: usize| [two(first), two(first + 1), two(first + 2), two(first + 3)];
    let threes =
        |first: usize| [three(first), three(first + 1), three(first + 2), three(first + 3)];
    match mode {
        Mode::Mean => {
            [[((at(1) + at(2) + at(3) + at(4) + at(6) + at(7) + at(8) + at(9) + 4) >> 3) as u8; 4];
                4]
        }
        Mode::Gradient => {
            let above = s.block(cast([[border(6), border(7), border(8), border(9)]; 4]));
            let above = above.zip8(s.zero()).0.sub16(s.splat16(at(5)));
            let left = |first: usize| cast([[at(first); 4], [at(first - 1); 4]]);
            cast(above.add16(s.block(left(4))).pack16(above.add16(s.block(left(2)))).first_block())
        }
        Mode::Vertical => [threes(6); 4],
        Mode::Horizontal => [[three(4); 4], [three(3); 4], [three(2); 4], [three(1); 4]],
        Mode::DownLeft => [threes(7), threes(8), threes(9), threes(10)],
        Mode::DownRight => [threes(5), threes(4), threes(3), threes(2)],
        Mode::VerticalRight => [
            twos(5),
            threes(5),
            [three(4), two(5), two(6), two(7)],
            [three(3), three(5), three(6), three(7)],
        ],
        Mode::VerticalLeft => [
            twos(6),
            threes(7),
            [two(7), two(8), two(9), three(11)],
            [three(8), three(9), three(10), three(12)],
        ],
        Mode::HorizontalDown => {
            let row =
                |first: usize| [two(first), three(first + 1), two(first + 1), three(first + 2)];
            [[two(4), three(5), three(6), three(7)], row(3), row(2), row(1)]
        }
        Mode::HorizontalUp => {
            let row = |first: usize| [two(first), three(first), two(first - 1), three(first - 1)];
            [row(3), row(2), [two(1), three(1), border(1), border(1)], [border(1); 4]]
        }
    }
}
