//! Tiles to RGB rows, with libwebp's chroma interpolation and fixed-point BT.601.

use super::tile::Tile;
use crate::patch::plane::Row;
use crate::patch::simd::{MAX_BYTES, Simd, Vector, kernel};

pub(super) struct Converter {
    width: usize,
    /// U and V between two rows, as 16-bit lanes, with the end samples repeated on each side.
    chroma: [Vec<u8>; 2],
}

impl Converter {
    pub(super) fn new(width: usize) -> Self {
        let row = || vec![0; width + 2 * MAX_BYTES];
        Self { width, chroma: [row(), row()] }
    }

    /// Writes one row from its luma row, and the nearer and farther of its chroma rows. `tiles` come in pairs.
    pub(super) fn row(
        &mut self,
        tiles: &[Tile],
        luma: usize,
        near: usize,
        far: usize,
        to: Row<'_>,
    ) {
        let bytes: &[u8] = bytemuck::cast_slice(tiles);
        let chroma = |row: usize| &bytes[std::mem::offset_of!(Tile, chroma) + 16 * row..];
        blend_rows(chroma(near), chroma(far), self.width, &mut self.chroma);
        let end = 2 * self.width.div_ceil(2);
        for row in &mut self.chroma {
            row.copy_within(2..4, 0);
            row.copy_within(end..end + 2, end + 2);
        }
        to_planes(&bytes[16 * luma..], &self.chroma, self.width, to);
    }
}

const TILE: usize = size_of::<Tile>();

kernel! {
    /// Three parts of `near` and one of `far`.
    fn blend_rows(s: S, near: &[u8], far: &[u8], width: usize, chroma: &mut [Vec<u8>; 2]) {
        let [u, v] = chroma;
        let outputs = u[2..].chunks_exact_mut(S::BYTES).zip(v[2..].chunks_exact_mut(S::BYTES));
        for (i, (u, v)) in outputs.take(width.div_ceil(S::BYTES)).enumerate() {
            let near = s.load_blocks(&near[i * S::BLOCKS * TILE..], TILE).zip8(s.zero());
            let far = s.load_blocks(&far[i * S::BLOCKS * TILE..], TILE).zip8(s.zero());
            near.0.mul16(s.splat16(3)).add16(far.0).store(u);
            near.1.mul16(s.splat16(3)).add16(far.1).store(v);
        }
    }
}

kernel! {
    fn to_planes(s: S, luma: &[u8], chroma: &[Vec<u8>; 2], width: usize, planes: Row<'_>) {
        let ([u, v], [r, g, b]) = (chroma, planes);
        let outputs = r.chunks_exact_mut(S::BYTES).zip(g.chunks_exact_mut(S::BYTES)).zip(b.chunks_exact_mut(S::BYTES));
        for (i, ((r, g), b)) in outputs.take(width.div_ceil(S::BYTES)).enumerate() {
            let y = s.load_blocks(&luma[i * S::BLOCKS * TILE..], TILE);
            let (u, v) = (upsample(s, &u[i * S::BYTES..][..S::BYTES + 4]), upsample(s, &v[i * S::BYTES..][..S::BYTES + 4]));
            let even = to_rgb(s, y.and(s.splat16(0xFF)), u.0, v.0);
            let odd = to_rgb(s, y.shr_u16(8), u.1, v.1);
            merge(s, even[0], odd[0]).store(r);
            merge(s, even[1], odd[1]).store(g);
            merge(s, even[2], odd[2]).store(b);
        }
    }
}

/// The chroma of the even pixels, and of the odd ones.
#[inline(always)]
fn upsample<S: Simd>(s: S, lanes: &[u8]) -> (S::V, S::V) {
    let own = s.load(&lanes[2..]).mul16(s.splat16(3)).add16(s.splat16(8));
    (own.add16(s.load(lanes)).shr_u16(4), own.add16(s.load(&lanes[4..])).shr_u16(4))
}

/// Added to each result, since the shift that ends the sum is unsigned.
const BIAS: i16 = 280;

#[inline(always)]
fn to_rgb<S: Simd>(s: S, y: S::V, u: S::V, v: S::V) -> [S::V; 3] {
    let y = scale(s, y, 19077);
    [
        y.add16(scale(s, v, 26149)).add16(s.splat16(64 * BIAS - 14234)).shr_u16(6),
        y.sub16(scale(s, u, 6419))
            .sub16(scale(s, v, 13320))
            .add16(s.splat16(64 * BIAS + 8708))
            .shr_u16(6),
        y.add16(scale(s, u, 33050)).add16(s.splat16(64 * BIAS - 17685)).shr_u16(6),
    ]
}

/// `bytes * factor >> 8`, within 16 bits.
#[inline(always)]
fn scale<S: Simd>(s: S, bytes: S::V, factor: u16) -> S::V {
    let [whole, fraction] = factor.to_be_bytes();
    bytes.mul16(s.splat16(whole.into())).add16(bytes.mul16(s.splat16(fraction.into())).shr_u16(8))
}

#[inline(always)]
fn merge<S: Simd>(s: S, even: S::V, odd: S::V) -> S::V {
    let (even, odd) = (even.sub16(s.splat16(BIAS)), odd.sub16(s.splat16(BIAS)));
    even.pack16(even).zip8(odd.pack16(odd)).0
}
