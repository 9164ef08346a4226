//! Undoes the filters of several rows at once. A pixel waits for the one on its left, so a single
//! row cannot fill a vector. Here each row has a 32-bit lane, and runs a little behind the row above.

use std::array::from_fn;

use crate::patch::simd::{MAX_BYTES, Simd, Vector, kernel};

/// The most bytes in a pixel.
const LANE: usize = 4;
pub(super) const MAX_ROWS: usize = MAX_BYTES / LANE;
/// Longer rows come one at a time, so that they take little memory.
const MAX_ROW_BYTES: usize = 32 << 10;
/// How many pixels a row is behind. What it reads of the row above was then stored some time ago.
const LAG: usize = 12;

/// Whether it is for rows of `len` bytes, in pixels of `step`.
pub(super) fn takes(len: usize, step: usize) -> bool {
    step <= LANE && len <= MAX_ROW_BYTES
}

kernel! { widest:
    /// How many rows [`undo`] takes.
    pub(super) fn rows(_s: S) -> usize {
        S::BYTES / LANE
    }
}

/// Rows of `len` bytes, each with a margin on both sides. The left one is zeros, which stay zeros.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub(super) len: usize,
    /// The bytes in a pixel.
    pub(super) step: usize,
    pub(super) margin: usize,
}

impl Shape {
    pub(super) fn new(len: usize, step: usize, rows: usize) -> Self {
        Self { len, step, margin: (rows - 1) * LAG * step }
    }

    pub(super) fn stride(self) -> usize {
        self.len + 2 * self.margin + 32
    }
}

kernel! { widest:
    /// Fills the rows of `out` after its first, which is the row above, from the rows of `filtered`.
    pub(super) fn undo(s: S, shape: Shape, filters: &[u8], filtered: &[u8], out: &mut [u8]) {
        let Shape { len, step, margin } = shape;
        let (stride, pitch) = (shape.stride(), shape.stride() - LAG * step);
        let index = |is_used: bool, place: usize| if is_used { place as u8 } else { 128 };
        let widen = s.block(from_fn(|at| index(at % LANE < step, at / LANE * step + at % LANE)));
        let narrow = s.block(from_fn(|at| index(at < 4 * step, at / step * LANE + at % step)));
        let mut lanes = Lanes::new(s, filters);
        for at in (margin..2 * margin + len).step_by(4 * step) {
            let mut pixels = load(s, &filtered[at..], pitch, widen);
            for (pixel, above) in pixels.iter_mut().zip(load(s, &out[at..], pitch, widen)) {
                *pixel = lanes.next(s, *pixel, above);
            }
            for (y, row) in transpose(pixels).into_iter().enumerate() {
                row.shuffle8(narrow).store_blocks(&mut out[stride + at + y * pitch..], 4 * pitch);
            }
        }
    }
}

/// The next four pixels, each of every row.
#[inline(always)]
fn load<S: Simd>(s: S, bytes: &[u8], pitch: usize, widen: S::V) -> [S::V; 4] {
    let mut rows = [widen; 4];
    for (y, row) in rows.iter_mut().enumerate() {
        *row = s.load_blocks(&bytes[y * pitch..], 4 * pitch).shuffle8(widen);
    }
    transpose(rows)
}

#[inline(always)]
fn transpose<V: Vector>([a, b, c, d]: [V; 4]) -> [V; 4] {
    let (upper, lower) = (a.zip32(b), c.zip32(d));
    let (left, right) = (upper.0.zip64(lower.0), upper.1.zip64(lower.1));
    [left.0, left.1, right.0, right.1]
}

/// Every filter but Average is Paeth with zeros for the neighbours that it does not use.
struct Lanes<V> {
    uses_left: V,
    uses_above: V,
    is_average: V,
    /// The pixel to the left, and the one above that.
    a: V,
    c: V,
}

impl<V: Vector> Lanes<V> {
    #[inline(always)]
    fn new(s: impl Simd<V = V>, filters: &[u8]) -> Self {
        let any_of = |kinds: &[u8]| -> [u8; MAX_BYTES] {
            from_fn(|at| {
                255 * u8::from(filters.get(at / LANE).is_some_and(|it| kinds.contains(it)))
            })
        };
        Self {
            uses_left: s.load(&any_of(&[1, 3, 4])),
            uses_above: s.load(&any_of(&[2, 3, 4])),
            is_average: s.load(&any_of(&[3])),
            a: s.zero(),
            c: s.zero(),
        }
    }

    #[inline(always)]
    fn next(&mut self, s: impl Simd<V = V>, x: V, above: V) -> V {
        let (a, b, c) = (self.a, above.and(self.uses_above), self.c);
        let (to_a, to_b) = (b.distance_u8(c), a.distance_u8(c));
        // With both on one side of it, `c` is the farthest from Paeth's estimate.
        let one_side = a.min_u8(c).eq8(c).eq8(b.min_u8(c).eq8(c));
        let least = to_b.min_u8(to_a.distance_u8(to_b).or(one_side));
        let paeth = to_a.min_u8(least).eq8(to_a).select(a, least.eq8(to_b).select(b, c));
        let pixel = x.add8(self.is_average.select(s.mean_u8(a, b), paeth));
        (self.a, self.c) = (pixel.and(self.uses_left), b.and(self.uses_left));
        pixel
    }
}
