//! A few rows at a time, unfiltered in the quicker of two ways: one after another, or as a wave.

use super::filter;
use super::wave::{self, Shape};

/// About the cycles that each filter takes for a pixel on its own, and a wave for one of every row.
const COSTS: [usize; 5] = [0, 2, 0, 5, 12];
const WAVE_COST: usize = 24;

#[derive(Default)]
pub(super) struct Band {
    shape: Shape,
    /// How many rows it takes.
    height: usize,
    /// The last row of the band before, and then this one's.
    rows: Vec<u8>,
    /// The wave's input, once there has been one.
    filtered: Vec<u8>,
}

impl Band {
    /// For `height` rows of `len` bytes, in pixels of `step`.
    pub(super) fn new(len: usize, step: usize, height: usize) -> Self {
        let shape = Shape::new(len, step, height);
        Self { shape, height, rows: vec![0; (height + 1) * shape.stride()], filtered: Vec::new() }
    }

    /// Takes the next rows, each after its filter's number. Only the last band may be short.
    /// The error is the place of a row whose filter does not exist.
    pub(super) fn undo(&mut self, rows: &[u8]) -> Result<impl Iterator<Item = &[u8]>, usize> {
        let (Shape { len, step, margin }, stride) = (self.shape, self.shape.stride());
        let (rows, mut filters, mut cost) = (rows.chunks_exact(1 + len), [0; wave::MAX_ROWS], 0);
        for (y, row) in rows.clone().enumerate() {
            cost += COSTS.get(usize::from(row[0])).ok_or(y)?;
            filters[y] = row[0];
        }
        self.rows.copy_within(self.height * stride.., 0);
        if self.height == wave::rows() && cost * len > WAVE_COST * (len + margin) {
            self.filtered.resize(self.rows.len(), 0);
            for (to, row) in self.filtered.chunks_exact_mut(stride).zip(rows.clone()) {
                to[margin..][..len].copy_from_slice(&row[1..]);
            }
            wave::undo(self.shape, &filters, &self.filtered, &mut self.rows);
        } else {
            for (y, row) in rows.clone().enumerate() {
                let (above, out) = self.rows[y * stride + margin..].split_at_mut(stride);
                filter::undo(row[0], step, &row[1..], &above[..len], &mut out[..len]);
            }
        }
        Ok(self
            .rows
            .chunks_exact(stride)
            .skip(1)
            .take(rows.len())
            .map(move |row| &row[margin..][..len]))
    }
}

#[cfg(test)]
mod tests {
    #[cfg(target_arch = "wasm32")]
    use wasm_bindgen_test::wasm_bindgen_test as test;

    use super::{Band, filter, wave};
    use crate::patch::simd::on_each_instruction_set;

    #[test]
    fn a_wave_gives_what_single_rows_give() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..120 {
            let (step, width, height) = (1 + round % 4, rng.usize(1..300), rng.usize(1..50));
            let (len, mut filtered, mut expected) =
                (step * width, Vec::new(), vec![0; step * width]);
            for y in 0..height {
                let kind = rng.u8(..8).min(4);
                // Small changes make ties, which Paeth must break in its own order.
                let mut byte = || if round % 3 == 0 { rng.u8(..) } else { rng.i8(-2..3) as u8 };
                let (row, mut out) = (Vec::from_iter((0..len).map(|_| byte())), vec![0; len]);
                filter::undo(kind, step, &row, &expected[y * len..], &mut out);
                filtered.extend([kind].into_iter().chain(row));
                expected.extend(out);
            }
            for found in on_each_instruction_set(|| {
                let (mut band, mut found) = (Band::new(len, step, wave::rows()), Vec::<u8>::new());
                for rows in filtered.chunks(wave::rows() * (1 + len)) {
                    found.extend(band.undo(rows).unwrap().flatten());
                }
                found
            }) {
                assert!(found == expected[len..], "{width} x {height}, of {step} bytes");
            }
        }
    }
}
