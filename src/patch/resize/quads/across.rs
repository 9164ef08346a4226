//! The horizontal pass: each lane fetches its own quads from a row, so nothing is transposed.

use std::ops::Range;

use super::{LANES, Sums, load_words, narrow, quads_at};
use crate::patch::resize::convolve::Strip;
use crate::patch::resize::weights::Weights;
use crate::patch::simd::{Avx512, Simd, Vector};

/// Outputs whose quads, at each step, lie within one vector of samples.
pub(super) struct Group {
    start: usize,
    steps: usize,
    places: [i32; LANES],
}

/// Sets `groups` to the longest that fit, and returns their length.
pub(super) fn group(taps: &[Range<usize>], groups: &mut Vec<Group>) -> usize {
    let advance = |len: usize| 4 * LANES / len;
    let fits = |&len: &usize| {
        let reach = |taps: &[Range<usize>]| taps[taps.len() - 1].start - taps[0].start;
        taps.chunks(len).all(|taps| reach(taps) + advance(len) <= Avx512::BYTES)
    };
    let len = [16, 8, 4, 2].into_iter().find(fits).unwrap_or(1);
    groups.clear();
    groups.extend(taps.chunks(len).map(|taps| {
        let (start, last) = (taps[0].start, taps.len() - 1);
        let place = |lane: usize| {
            taps[(lane & (len - 1)).min(last)].start - start + 4 * (lane >> len.ilog2())
        };
        let longest = taps.iter().map(Range::len).max().unwrap_or(0);
        Group { start, steps: longest.div_ceil(advance(len)), places: quads_at(place) }
    }));
    len
}

/// Resizes a strip of rows, of which the first `rows` matter.
pub(in crate::patch::resize) fn across(
    s: Avx512,
    from: Strip<&[u8]>,
    weights: &Weights,
    rows: usize,
    to: Strip<&mut [u8]>,
) {
    let run = if weights.quads.is_long { four_rows::<3> } else { four_rows::<2> };
    let fours = from.bytes.chunks(4 * from.stride).zip(to.bytes.chunks_mut(4 * to.stride));
    for (from, to) in fours.take(rows.div_ceil(4)) {
        run(s, from, weights, to);
    }
}

fn four_rows<const DIGITS: usize>(s: Avx512, from: &[u8], weights: &Weights, to: &mut [u8]) {
    s.enable(
        #[inline(always)]
        || weigh::<DIGITS>(s, from, weights, to),
    );
}

#[inline(always)]
fn weigh<const DIGITS: usize>(s: Avx512, from: &[u8], weights: &Weights, to: &mut [u8]) {
    let Weights { quads, bits, .. } = weights;
    let (len, width, stride) = (quads.group_len, from.len() / 4, to.len() / 4);
    let rows: [&[u8]; 4] = std::array::from_fn(|y| &from[y * width..][..width]);
    let advance = 4 * LANES / len;
    let rounding = std::array::from_fn(|lane| i32::from(lane < len) << (bits - 1));
    let in_order = load_words(s, &quads_at(|lane| 4 * lane));
    let by_row = load_words(s, &quads_at(|lane| lane % 4 * 16 + lane / 4 * 4));
    for (i, group) in quads.groups.iter().enumerate() {
        let mut sums = Sums::<DIGITS>::new(s, load_words(s, &rounding));
        let (places, mut at) = (load_words(s, &group.places), group.start);
        for step in &quads.of_group(i)[..group.steps] {
            let mut digits = [s.zero(); DIGITS];
            for (digit, words) in digits.iter_mut().zip(&step.0) {
                *digit = load_words(s, words);
            }
            for (y, row) in rows.iter().enumerate() {
                sums.add(y, s.load(&row[at..at + Avx512::BYTES]).permute8(places), digits);
            }
            at += advance;
        }
        // An output's lanes are added to its first.
        let (mut totals, mut lanes) = (sums.totals(), LANES);
        while lanes > len {
            lanes /= 2;
            let upper = in_order.add8(s.splat8(4 * lanes as u8));
            for total in &mut totals {
                *total = total.add32(total.permute8(upper));
            }
        }
        narrow(totals, *bits).permute8(by_row).store_blocks(&mut to[i * len..], stride);
    }
}
