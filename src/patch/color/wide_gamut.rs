//! A matrix profile on AVX-512, whose look-ups take a whole vector but need small tables.

use std::array::from_fn;
use std::sync::LazyLock;

use super::matrix::{ENCODING, ONE, Rows, srgb};
use crate::patch::plane::Row;
use crate::patch::profile::Shaper;
use crate::patch::simd::{Avx512, Simd, Vector, Zmm};

/// Light is cut into pieces of `1 << FINE` levels where sRGB bends most, and of `1 << COARSE` after that.
const FINE: u32 = 5;
const COARSE: u32 = 9;
const FRACTION_BITS: u32 = 3;

/// sRGB's curve as 64 chords. A chord gives the right byte or the one below, and one comparison settles which.
struct Encoder {
    slopes: [i16; 64],
    offsets: [i16; 64],
    /// The low byte of each sRGB byte's last level. The level in question is never 128 away.
    ends: [u8; 256],
}

static ENCODER: LazyLock<Encoder> = LazyLock::new(|| {
    let start = |piece: usize| (piece << FINE).max(piece.saturating_sub(32) << COARSE);
    let value = |level: usize| f64::from(255 << FRACTION_BITS) * srgb(level);
    let slope = |piece: usize| {
        let (start, end) = (start(piece), start(piece + 1));
        (value(end) - value(start)) / (end - start) as f64
    };
    let offset = |piece| value(start(piece)) - slope(piece) * start(piece) as f64;
    let end = |byte| ENCODING[..ONE as usize].partition_point(|&it| usize::from(it) <= byte) - 1;
    Encoder {
        slopes: from_fn(|piece| (slope(piece) * f64::from(ONE)).round() as i16),
        offsets: from_fn(|piece| offset(piece).round() as i16),
        ends: from_fn(|byte| end(byte) as u8),
    }
});

impl Encoder {
    /// Two vectors of light, of any sign and size, to one of bytes.
    #[inline(always)]
    fn encode(&self, s: Avx512, mut light: [Zmm; 2]) -> Zmm {
        let mut guesses = light;
        for (light, guess) in light.iter_mut().zip(&mut guesses) {
            let level = light.max_i16(s.zero()).min_i16(s.splat16(ONE as i16 - 1));
            let piece = level.shr_u16(FINE).min_i16(level.shr_u16(COARSE).add16(s.splat16(32)));
            let rise = level.add16(level).mul_q15(piece.look_up16(&self.slopes));
            *guess = rise.add16(piece.look_up16(&self.offsets)).shr_i16(FRACTION_BITS);
            *light = level.and(s.splat16(255));
        }
        let guess = guesses[0].pack16(guesses[1]);
        let room = guess.look_up8(&self.ends).sub8(light[0].pack16(light[1]));
        guess.add8(room.shr_u16(7).and(s.splat8(1)))
    }
}

/// Converts `width` pixels in place.
pub(super) fn convert(s: Avx512, shaper: &Shaper, row: Row<'_>, width: usize) {
    let (encoder, curves) = (&*ENCODER, &*shaper.bytes);
    let len = width.next_multiple_of(Avx512::BYTES);
    let [red, green, blue] = row.map(|row| row[..len].chunks_exact_mut(Avx512::BYTES));
    s.enable(
        #[inline(always)]
        || {
            let matrix = Rows::new(s, shaper);
            for ((red, green), blue) in red.zip(green).zip(blue) {
                let (mut left, mut right) = ([s.zero(); 3], [s.zero(); 3]);
                let channels = [red, green, blue];
                for (c, [low, high]) in curves.iter().enumerate() {
                    let samples = s.load(channels[c]);
                    (left[c], right[c]) = samples.look_up8(low).zip8(samples.look_up8(high));
                }
                let (left, right) = (matrix.times(s, left), matrix.times(s, right));
                for (c, to) in channels.into_iter().enumerate() {
                    encoder.encode(s, [left[c], right[c]]).store(to);
                }
            }
        },
    );
}

#[test]
fn the_chords_give_the_tables_byte_for_every_level() {
    let Some(s) = Avx512::detect() else { return };
    for levels in Vec::from_iter(i16::MIN..=i16::MAX).chunks(32) {
        let (light, mut bytes) = (s.load(bytemuck::cast_slice(levels)), [0; 64]);
        ENCODER.encode(s, [light, light]).store(&mut bytes);
        let bytes = bytes.chunks(8).step_by(2).flatten().copied();
        let expected = levels.iter().map(|&level| ENCODING[level.max(0) as usize]);
        assert!(bytes.eq(expected), "from {}", levels[0]);
    }
}
