//! Undoes PNG's row filters.

use bytemuck::cast;

use crate::patch::simd::{Simd, Vector, kernel};

/// Fills `out` from a filtered row and the row above. `step` is the bytes in a pixel, at least 1.
/// `None` for a filter that does not exist.
pub(super) fn undo(
    filter: u8,
    step: usize,
    row: &[u8],
    above: &[u8],
    out: &mut [u8],
) -> Option<()> {
    match (filter, step) {
        (0, _) => out.copy_from_slice(row),
        (2, _) => {
            out.iter_mut().zip(row).zip(above).for_each(|((out, x), b)| *out = x.wrapping_add(*b))
        }
        (5.., _) => return None,
        (_, 1) => from_left::<1>(filter, row, above, out),
        (_, 2) => from_left::<2>(filter, row, above, out),
        (_, 3) => from_left::<3>(filter, row, above, out),
        (_, 4) => from_left::<4>(filter, row, above, out),
        (_, 6) => from_left::<6>(filter, row, above, out),
        _ => from_left::<8>(filter, row, above, out),
    }
    Some(())
}

fn from_left<const N: usize>(filter: u8, row: &[u8], above: &[u8], out: &mut [u8]) {
    match filter {
        1 => predict::<N>(row, above, out, |a, _, _| a),
        3 => predict::<N>(row, above, out, |a, b, _| (a + b) >> 1),
        _ if N < 3 => predict::<N>(row, above, out, paeth),
        _ => paeth_in_lanes::<N>(row, above, out),
    }
}

fn predict<const N: usize>(
    row: &[u8],
    above: &[u8],
    out: &mut [u8],
    guess: impl Fn(i16, i16, i16) -> i16,
) {
    let (mut a, mut c) = ([0; N], [0; N]);
    for ((out, x), b) in out
        .as_chunks_mut::<N>()
        .0
        .iter_mut()
        .zip(row.as_chunks::<N>().0)
        .zip(above.as_chunks::<N>().0)
    {
        a = std::array::from_fn(|i| {
            x[i].wrapping_add(guess(a[i].into(), b[i].into(), c[i].into()) as u8)
        });
        (*out, c) = (a, *b);
    }
}

fn paeth(a: i16, b: i16, c: i16) -> i16 {
    let (threshold, low, high) = (3 * c - a - b, a.min(b), a.max(b));
    let near = if high <= threshold { low } else { c };
    if threshold <= low { high } else { near }
}

/// The pixels to the left and above that, in 16-bit lanes.
struct Behind<V> {
    a: V,
    c: V,
}

impl<V: Vector> Behind<V> {
    /// [`paeth`] on all the bytes of a pixel at once. Each pixel waits for the last, so the chain is kept short.
    #[inline(always)]
    fn next(&mut self, s: impl Simd<V = V>, x: [u8; 8], b: [u8; 8]) -> [u8; 8] {
        let (a, c, zero) = (self.a, self.c, s.zero());
        let (x, b) = (s.block(cast([x; 2])).zip8(zero).0, s.block(cast([b; 2])).zip8(zero).0);
        let (threshold, low, high) =
            (c.add16(c).add16(c).sub16(b).sub16(a), a.min_u8(b), a.max_u8(b));
        // Adding bytes wraps the sample, and leaves the high half of its lane zero.
        let near = x.add8(low).add8(c.sub8(low).and(high.gt_i16(threshold)));
        *self = Self { a: near.add8(high.sub8(c).and_not(threshold.gt_i16(low))), c: b };
        cast::<_, [[u8; 8]; 2]>(self.a.pack16(self.a).first_block())[0]
    }
}

kernel! {
    fn paeth_in_lanes<const N: usize>(s: S, row: &[u8], above: &[u8], out: &mut [u8]) {
        let (above, out) = (&above[..row.len()], &mut out[..row.len()]);
        let mut behind = Behind { a: s.zero(), c: s.zero() };
        // Eight bytes move at a time. Those past the pixel are wrong, and the next pixel overwrites them.
        let mut at = 0;
        while let (Some(x), Some(b), Some(out)) =
            (row[at..].first_chunk(), above[at..].first_chunk(), out[at..].first_chunk_mut())
        {
            *out = behind.next(s, *x, *b);
            at += N;
        }
        for at in (at..row.len()).step_by(N) {
            let padded = |bytes: &[u8]| std::array::from_fn(|i| bytes[at + i % N]);
            out[at..at + N].copy_from_slice(&behind.next(s, padded(row), padded(above))[..N]);
        }
    }
}
