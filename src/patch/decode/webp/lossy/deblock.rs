//! VP8's loop filter, which smooths block edges, sixteen pixels along an edge at a time.

use bytemuck::cast;

use super::tile::Tile;
use crate::patch::simd::{Simd, Vector, kernel};

#[derive(Clone, Copy)]
pub(super) struct Strength {
    /// The most that may differ across an edge, and between neighbours on one side of it.
    edge: u8,
    interior: u8,
    /// A larger step beside the edge is detail, and is filtered less.
    variance: u8,
}

impl Strength {
    pub(super) fn new(level: i32, sharpness: i32) -> Option<Self> {
        let level = level.min(63);
        let interior =
            if sharpness == 0 { level } else { (level >> (1 + sharpness / 5)).min(9 - sharpness) }
                .max(1);
        let variance = u8::from(level >= 15) + u8::from(level >= 40);
        (level > 0).then_some(Self {
            edge: (2 * level + interior) as u8,
            interior: interior as u8,
            variance,
        })
    }
}

/// Four lines of pixels that run along an edge, in picture order.
type Lines<S> = [<S as Simd>::V; 4];

struct Filter<S: Simd, const SIMPLE: bool> {
    s: S,
    edge: S::V,
    interior: S::V,
    variance: S::V,
}

kernel! {
    /// Filters a macroblock's left and top edges, where it has a neighbour, and its `inner` ones.
    /// The simple filter leaves chroma alone.
    pub(super) fn macroblock<const SIMPLE: bool>(
        s: S,
        strength: Strength,
        inner: bool,
        left: Option<&mut Tile>,
        has_top: bool,
        tile: &mut Tile,
    ) {
        let (edge, interior, variance) =
            (s.splat8(strength.edge), s.splat8(strength.interior), s.splat8(strength.variance));
        let (filter, mut left) = (Filter::<S, SIMPLE> { s, edge, interior, variance }, left);
        filter.plane(inner, left.as_mut().map(|left| &mut left.luma), has_top, &mut tile.luma);
        if !SIMPLE {
            filter.plane(inner, left.map(|left| &mut left.chroma), has_top, &mut tile.chroma);
        }
    }
}

impl<S: Simd, const SIMPLE: bool> Filter<S, SIMPLE> {
    #[inline(always)]
    fn plane<const N: usize>(
        &self,
        inner: bool,
        left: Option<&mut [[u8; 16]; N]>,
        has_top: bool,
        rows: &mut [[u8; 16]; N],
    ) {
        let (s, groups) = (self.s, (N - Tile::KEPT) / 4);
        let inner_edges = 1..if inner { groups } else { 1 };
        let mut after = columns(s, rows, 0);
        if let Some(left) = left {
            let mut before = columns(s, left, groups - 1);
            self.across::<true>(&mut before, &mut after);
            set_columns(left, groups - 1, before);
        }
        for group in inner_edges.clone() {
            let mut before = std::mem::replace(&mut after, columns(s, rows, group));
            self.across::<false>(&mut before, &mut after);
            set_columns(rows, group - 1, before);
        }
        set_columns(rows, inner_edges.end - 1, after);

        let lines = &mut rows[Tile::KEPT - 4..].as_chunks_mut::<4>().0[..=groups];
        let mut after = load(s, lines[1]);
        if has_top {
            let mut before = load(s, lines[0]);
            self.across::<true>(&mut before, &mut after);
            lines[0] = bytes(before);
        }
        for group in inner_edges.clone() {
            let mut before = std::mem::replace(&mut after, load(s, lines[group + 1]));
            self.across::<false>(&mut before, &mut after);
            lines[group] = bytes(before);
        }
        lines[inner_edges.end] = bytes(after);
    }

    /// Filters one edge. An `OUTER` one lies between macroblocks.
    #[inline(always)]
    fn across<const OUTER: bool>(&self, before: &mut Lines<S>, after: &mut Lines<S>) {
        let (s, [p3, p2, p1, p0], [q0, q1, q2, q3]) = (self.s, *before, *after);
        let step = gap(p0, q0).saturating_add_u8(gap(p0, q0));
        let step = step.saturating_add_u8(shift_down(s, gap(p1, q1), 1));
        let mut excess =
            step.saturating_sub_u8(self.edge.add8(s.splat8(if OUTER { 4 } else { 0 })));
        let mut smooth = s.zero();
        if !SIMPLE {
            let near = gap(p1, p0).max_u8(gap(q1, q0));
            let far = gap(p3, p2).max_u8(gap(p2, p1)).max_u8(gap(q3, q2).max_u8(gap(q2, q1)));
            excess = excess.or(near.max_u8(far).saturating_sub_u8(self.interior));
            smooth = near.saturating_sub_u8(self.variance).eq8(s.zero());
        }

        // Less 128, nearest to the edge first.
        let sign = s.splat8(0x80);
        let mut p = [p0.xor(sign), p1.xor(sign), p2.xor(sign)];
        let mut q = [q0.xor(sign), q1.xor(sign), q2.xor(sign)];
        let (outer_taps, rise) = (p[1].saturating_sub_i8(q[1]), q[0].saturating_sub_i8(p[0]));
        let jump = if OUTER { outer_taps } else { outer_taps.and_not(smooth) };
        let jump = jump.saturating_add_i8(rise).saturating_add_i8(rise).saturating_add_i8(rise);
        let jump = jump.and(excess.eq8(s.zero()));
        let narrow = if OUTER { jump.and_not(smooth) } else { jump };
        let eighth = shift_signed(s, narrow.saturating_add_i8(s.splat8(4)), 3);
        p[0] = p[0].saturating_add_i8(shift_signed(s, narrow.saturating_add_i8(s.splat8(3)), 3));
        q[0] = q[0].saturating_sub_i8(eighth);
        if OUTER && !SIMPLE {
            let (low, high) = jump.and(smooth).xor(sign).zip8(s.zero());
            for (at, weight) in [(0, 27), (1, 18), (2, 9)] {
                // (weight · jump + 63) >> 7, with both sides raised by 128 to keep them unsigned.
                let (weight, bias) = (s.splat16(weight), s.splat16(63 + 128 * (128 - weight)));
                let left = low.mul16(weight).add16(bias).shr_i16(7);
                let share = left.pack16(high.mul16(weight).add16(bias).shr_i16(7)).xor(sign);
                (p[at], q[at]) = (p[at].saturating_add_i8(share), q[at].saturating_sub_i8(share));
            }
        } else if !SIMPLE {
            let half = shift_signed(s, eighth.add8(s.splat8(1)), 1).and(smooth);
            (p[1], q[1]) = (p[1].saturating_add_i8(half), q[1].saturating_sub_i8(half));
        }
        *before = [p3, p[2].xor(sign), p[1].xor(sign), p[0].xor(sign)];
        *after = [q[0].xor(sign), q[1].xor(sign), q[2].xor(sign), q3];
    }
}

#[inline(always)]
fn load<S: Simd>(s: S, [a, b, c, d]: [[u8; 16]; 4]) -> Lines<S> {
    [s.block(a), s.block(b), s.block(c), s.block(d)]
}

#[inline(always)]
fn bytes<V: Vector>([a, b, c, d]: [V; 4]) -> [[u8; 16]; 4] {
    [a.first_block(), b.first_block(), c.first_block(), d.first_block()]
}

#[inline(always)]
fn gap<V: Vector>(a: V, b: V) -> V {
    a.saturating_sub_u8(b).or(b.saturating_sub_u8(a))
}

/// x86 has no shift of bytes.
#[inline(always)]
fn shift_down<S: Simd>(s: S, bytes: S::V, bits: u32) -> S::V {
    bytes.shr_u16(bits).and(s.splat8(0xFF >> bits))
}

#[inline(always)]
fn shift_signed<S: Simd>(s: S, bytes: S::V, bits: u32) -> S::V {
    shift_down(s, bytes.xor(s.splat8(0x80)), bits).sub8(s.splat8(0x80 >> bits))
}

/// The row and the 4-byte word of a group of columns, for each of the sixteen pixels along an edge.
/// Chroma has eight of U, then eight of V.
#[inline(always)]
fn place<const N: usize>(lane: usize, group: usize) -> (usize, usize) {
    let height = N - Tile::KEPT;
    (Tile::KEPT + lane % height, (group + lane / height * 2) % 4)
}

/// Transposes four columns into lines.
#[inline(always)]
fn columns<S: Simd, const N: usize>(s: S, rows: &[[u8; 16]; N], group: usize) -> Lines<S> {
    let word = |lane| {
        let (row, word) = place::<N>(lane, group);
        i32::from_ne_bytes(rows[row].as_chunks().0[word])
    };
    let mut quads = [s.zero(); 4];
    for (quad, lane) in quads.iter_mut().zip([0, 4, 8, 12]) {
        let first = s.splat32(word(lane)).zip8(s.splat32(word(lane + 1))).0;
        *quad = first.zip16(s.splat32(word(lane + 2)).zip8(s.splat32(word(lane + 3))).0).0;
    }
    let ((e, g), (f, h)) = (quads[0].zip32(quads[1]), quads[2].zip32(quads[3]));
    let ((a, b), (c, d)) = (e.zip64(f), g.zip64(h));
    [a, b, c, d]
}

#[inline(always)]
fn set_columns<V: Vector, const N: usize>(
    rows: &mut [[u8; 16]; N],
    group: usize,
    [a, b, c, d]: [V; 4],
) {
    let ((e, g), (f, h)) = (a.zip8(b), c.zip8(d));
    let ((a, b), (c, d)) = (e.zip16(f), g.zip16(h));
    let words: [u32; 16] = cast(bytes([a, b, c, d]));
    for (lane, pixels) in words.into_iter().enumerate() {
        let (row, word) = place::<N>(lane, group);
        rows[row].as_chunks_mut().0[word] = pixels.to_ne_bytes();
    }
}
