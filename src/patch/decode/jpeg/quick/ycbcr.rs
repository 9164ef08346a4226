//! Chroma upsampling and YCbCr to RGB, with libjpeg-turbo's arithmetic. All rows have a plane's slack.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::patch::plane::Row;
use crate::patch::simd::{MAX_BYTES, Simd, Vector, kernel};

/// Luma, and chroma from -128 to 127, to unclamped red, green and blue, in 16-bit lanes.
#[inline(always)]
fn rgb<S: Simd>(s: S, y: S::V, cb: S::V, cr: S::V) -> [S::V; 3] {
    // Each of libjpeg's factors (1.402, -0.34414, -0.71414, 1.772) is split into a whole part and one that fits 16 bits.
    let (left, right) = cb.zip16(cr);
    let (factors, half) = (s.splat_pair(-22554, 18734), s.splat32(1 << 15));
    let green = left
        .dot16(factors)
        .add32(half)
        .shr_i32(16)
        .pack32(right.dot16(factors).add32(half).shr_i32(16));
    [
        y.add16(cr).add16(cr.mul_q15(s.splat16(13173))),
        y.sub16(cr).add16(green),
        y.add16(cb).add16(cb).add16(cb.mul_q15(s.splat16(-7471))),
    ]
}

/// Converts one vector of pixels. Chroma comes as `zip8` would widen it.
#[inline(always)]
fn put<S: Simd>(
    s: S,
    luma: &[u8],
    cb: (S::V, S::V),
    cr: (S::V, S::V),
    to: &mut Row<'_>,
    at: usize,
) {
    let (y, centre) = (s.load(luma).zip8(s.zero()), s.splat16(128));
    let left = rgb(s, y.0, cb.0.sub16(centre), cr.0.sub16(centre));
    let right = rgb(s, y.1, cb.1.sub16(centre), cr.1.sub16(centre));
    for c in 0..3 {
        left[c].pack16(right[c]).store(&mut to[c][at..at + S::BYTES]);
    }
}

kernel! { widest:
    pub(crate) fn convert(s: S, luma: &[u8], chroma: [&[u8]; 2], width: usize, to: Row<'_>) {
        let len = width.next_multiple_of(S::BYTES);
        let mut to = to.map(|row| &mut row[..len]);
        let [luma, cb, cr] = [luma, chroma[0], chroma[1]].map(|row| row[..len].chunks_exact(S::BYTES));
        for (i, ((luma, cb), cr)) in luma.zip(cb).zip(cr).enumerate() {
            put(s, luma, s.load(cb).zip8(s.zero()), s.load(cr).zip8(s.zero()), &mut to, i * S::BYTES);
        }
    }
}

/// A row of chroma, blended three to one with the row above or below. Sample `x` is entry `x + LEAD`.
#[derive(Default)]
pub(super) struct Blend(Vec<i16>);

const LEAD: usize = MAX_BYTES / 2;

impl Blend {
    pub fn fill(&mut self, near: &[u8], far: &[u8], width: usize) {
        self.0.resize(LEAD + width + 2 * MAX_BYTES, 0);
        blend(near, far, width, cast_slice_mut(&mut self.0[LEAD..]));
        self.0[LEAD - 1] = self.0[LEAD];
        self.0[LEAD + width] = self.0[LEAD + width - 1];
    }

    /// The samples, where they need no upsampling across.
    pub fn round(&self, bias: i16, width: usize, to: &mut [u8]) {
        to.iter_mut()
            .zip(&self.0[LEAD..LEAD + width])
            .for_each(|(to, sum)| *to = ((sum + bias) >> 2) as u8);
    }
}

kernel! { widest:
    fn blend(s: S, near: &[u8], far: &[u8], width: usize, to: &mut [u8]) {
        let step = S::BYTES / 2;
        let [near, far] = [near, far].map(|row| row[..width.next_multiple_of(step)].chunks_exact(step));
        for ((near, far), to) in near.zip(far).zip(to.chunks_exact_mut(S::BYTES)) {
            s.load_widened(near).mul16(s.splat16(3)).add16(s.load_widened(far)).store(to);
        }
    }
}

/// Two samples for each one in the middle of `around`, each blended three to one with its neighbour.
#[inline(always)]
fn widen<S: Simd>(s: S, around: &[u8], bias: [S::V; 2]) -> (S::V, S::V) {
    let middle = s.load(&around[2..]).mul16(s.splat16(3));
    let even = middle.add16(s.load(around)).add16(bias[0]).shr_u16(4);
    even.zip16(middle.add16(s.load(&around[4..])).add16(bias[1]).shr_u16(4))
}

kernel! { widest:
    /// Converts with chroma of half the width. `bias` rounds the even and the odd samples.
    pub(super) fn convert_widening(s: S, luma: &[u8], chroma: &[Blend; 2], bias: [i16; 2], width: usize, to: Row<'_>) {
        let len = width.next_multiple_of(S::BYTES);
        let mut to = to.map(|row| &mut row[..len]);
        let [cb, cr] = chroma.each_ref().map(|blend| &cast_slice::<_, u8>(&blend.0[LEAD - 1..])[..len + 4]);
        let bias = [s.splat16(bias[0]), s.splat16(bias[1])];
        for (i, luma) in luma[..len].chunks_exact(S::BYTES).enumerate() {
            let around = i * S::BYTES..(i + 1) * S::BYTES + 4;
            put(s, luma, widen(s, &cb[around.clone()], bias), widen(s, &cr[around], bias), &mut to, i * S::BYTES);
        }
    }
}
