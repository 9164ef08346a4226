//! VP8's loop filter, which smooths block edges, sixteen pixels along an edge at a time.

use bytemuck::cast;
use wide::{i8x16, i16x8, u8x16, u16x8, u32x4, u64x2};

use super::tile::Tile;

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
type Lines = [u8x16; 4];

struct Filter<const SIMPLE: bool> {
    edge: u8x16,
    interior: u8x16,
    variance: u8x16,
}

/// Filters a macroblock's left and top edges, where it has a neighbour, and its `inner` ones.
/// The simple filter leaves chroma alone.
#[inline(never)]
pub(super) fn macroblock<const SIMPLE: bool>(
    strength: Strength,
    inner: bool,
    mut left: Option<&mut Tile>,
    has_top: bool,
    tile: &mut Tile,
) {
    let [edge, interior, variance] =
        [strength.edge, strength.interior, strength.variance].map(u8x16::splat);
    let filter = Filter::<SIMPLE> { edge, interior, variance };
    filter.plane(inner, left.as_mut().map(|left| &mut left.luma), has_top, &mut tile.luma);
    if !SIMPLE {
        filter.plane(inner, left.map(|left| &mut left.chroma), has_top, &mut tile.chroma);
    }
}

impl<const SIMPLE: bool> Filter<SIMPLE> {
    #[inline(always)]
    fn plane<const N: usize>(
        &self,
        inner: bool,
        left: Option<&mut [[u8; 16]; N]>,
        has_top: bool,
        rows: &mut [[u8; 16]; N],
    ) {
        let groups = (N - Tile::KEPT) / 4;
        let inner_edges = 1..if inner { groups } else { 1 };
        let mut after = columns(rows, 0);
        if let Some(left) = left {
            let mut before = columns(left, groups - 1);
            self.across::<true>(&mut before, &mut after);
            set_columns(left, groups - 1, before);
        }
        for group in inner_edges.clone() {
            let mut before = std::mem::replace(&mut after, columns(rows, group));
            self.across::<false>(&mut before, &mut after);
            set_columns(rows, group - 1, before);
        }
        set_columns(rows, inner_edges.end - 1, after);

        let lines = &mut rows[Tile::KEPT - 4..].as_chunks_mut::<4>().0[..=groups];
        let mut after = cast(lines[1]);
        if has_top {
            let mut before = cast(lines[0]);
            self.across::<true>(&mut before, &mut after);
            lines[0] = cast(before);
        }
        for group in inner_edges.clone() {
            let mut before = std::mem::replace(&mut after, cast(lines[group + 1]));
            self.across::<false>(&mut before, &mut after);
            lines[group] = cast(before);
        }
        lines[inner_edges.end] = cast(after);
    }

    /// Filters one edge. An `OUTER` one lies between macroblocks.
    #[inline(always)]
    fn across<const OUTER: bool>(&self, before: &mut Lines, after: &mut Lines) {
        let ([p3, p2, p1, p0], [q0, q1, q2, q3]) = (*before, *after);
        let gap = |a: u8x16, b: u8x16| a.saturating_sub(b) | b.saturating_sub(a);
        let is_zero = |excess: u8x16| -> i8x16 { cast(excess.simd_eq(u8x16::ZERO)) };
        let step =
            gap(p0, q0).saturating_add(gap(p0, q0)).saturating_add(shift_down(gap(p1, q1), 1));
        let mut excess = step.saturating_sub(self.edge + u8x16::splat(if OUTER { 4 } else { 0 }));
        let mut smooth = i8x16::ZERO;
        if !SIMPLE {
            let near = gap(p1, p0).max(gap(q1, q0));
            let far = gap(p3, p2).max(gap(p2, p1)).max(gap(q3, q2).max(gap(q2, q1)));
            excess |= near.max(far).saturating_sub(self.interior);
            smooth = is_zero(near.saturating_sub(self.variance));
        }

        let [mut p2, mut p1, mut p0, mut q0, mut q1, mut q2] = [p2, p1, p0, q0, q1, q2].map(signed);
        let outer_taps =
            if OUTER { p1.saturating_sub(q1) } else { p1.saturating_sub(q1) & !smooth };
        let rise = q0.saturating_sub(p0);
        let jump = outer_taps.saturating_add(rise).saturating_add(rise).saturating_add(rise)
            & is_zero(excess);
        let narrow = if OUTER { jump & !smooth } else { jump };
        let eighth = |bias| shift_signed(narrow.saturating_add(i8x16::splat(bias)), 3);
        (p0, q0) = (p0.saturating_add(eighth(3)), q0.saturating_sub(eighth(4)));
        if OUTER && !SIMPLE {
            let wide = unsigned(jump & smooth);
            let (low, high) = (i16x8::from_u8x16_low(wide) * 9, i16x8::from_u8x16_high(wide) * 9);
            // (9 · weight · jump + 63) >> 7, with both sides raised by 128 to keep them unsigned.
            let share = |weight: i16| {
                let bias = i16x8::splat(63 + 128 * (128 - 9 * weight));
                signed(u8x16::narrow_i16x8((low * weight + bias) >> 7, (high * weight + bias) >> 7))
            };
            (p0, q0) = (p0.saturating_add(share(3)), q0.saturating_sub(share(3)));
            (p1, q1) = (p1.saturating_add(share(2)), q1.saturating_sub(share(2)));
            (p2, q2) = (p2.saturating_add(share(1)), q2.saturating_sub(share(1)));
        } else if !SIMPLE {
            let half = shift_signed(eighth(4) + i8x16::splat(1), 1) & smooth;
            (p1, q1) = (p1.saturating_add(half), q1.saturating_sub(half));
        }
        *before = [p3, unsigned(p2), unsigned(p1), unsigned(p0)];
        *after = [unsigned(q0), unsigned(q1), unsigned(q2), q3];
    }
}

/// Less 128.
#[inline(always)]
fn signed(pixels: u8x16) -> i8x16 {
    cast(pixels ^ u8x16::splat(0x80))
}

#[inline(always)]
fn unsigned(pixels: i8x16) -> u8x16 {
    cast::<_, u8x16>(pixels) ^ u8x16::splat(0x80)
}

/// x86 has no shift of bytes.
#[inline(always)]
fn shift_down(bytes: u8x16, bits: u32) -> u8x16 {
    cast::<_, u8x16>(cast::<_, u16x8>(bytes) >> bits) & u8x16::splat(0xFF >> bits)
}

#[inline(always)]
fn shift_signed(bytes: i8x16, bits: u32) -> i8x16 {
    cast(shift_down(unsigned(bytes), bits) - u8x16::splat(0x80 >> bits))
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
fn columns<const N: usize>(rows: &[[u8; 16]; N], group: usize) -> Lines {
    let word = |lane| -> u8x16 {
        let (row, word) = place::<N>(lane, group);
        cast([u32::from_ne_bytes(rows[row].as_chunks().0[word]), 0, 0, 0])
    };
    let pair = |lane| -> u16x8 { cast(word(lane).interleave_low(word(lane + 1))) };
    let quad = |lane| -> u32x4 { cast(pair(lane).interleave_low(pair(lane + 2))) };
    let [a, b, c, d] = [quad(0), quad(4), quad(8), quad(12)];
    let [e, f, g, h]: [u64x2; 4] = cast([
        a.interleave_low(b),
        c.interleave_low(d),
        a.interleave_high(b),
        c.interleave_high(d),
    ]);
    cast([e.interleave_low(f), e.interleave_high(f), g.interleave_low(h), g.interleave_high(h)])
}

#[inline(always)]
fn set_columns<const N: usize>(rows: &mut [[u8; 16]; N], group: usize, [a, b, c, d]: Lines) {
    let [e, f, g, h]: [u16x8; 4] = cast([
        a.interleave_low(b),
        c.interleave_low(d),
        a.interleave_high(b),
        c.interleave_high(d),
    ]);
    let words: [u32; 16] = cast([
        e.interleave_low(f),
        e.interleave_high(f),
        g.interleave_low(h),
        g.interleave_high(h),
    ]);
    for (lane, pixels) in words.into_iter().enumerate() {
        let (row, word) = place::<N>(lane, group);
        rows[row].as_chunks_mut().0[word] = pixels.to_ne_bytes();
    }
}
