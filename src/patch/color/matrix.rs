//! RGB matrix profiles to sRGB, with the fixed-point arithmetic of Little CMS's 8-bit matrix-shaper path.

use std::sync::LazyLock;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::patch::plane::Row;
use crate::patch::profile::{Shaper, encode_srgb};
use crate::patch::simd::{Simd, Vector, kernel};

pub(super) const ONE: i32 = 1 << 14;

/// Linear light to its sRGB byte, which is white from `ONE` on. Any 16 bits are an index, and need no check.
type Encoding = [u8; 1 << 16];

/// A level of linear light on sRGB's curve, where white is 1.
pub(super) fn srgb(level: usize) -> f64 {
    encode_srgb(level as f64 / f64::from(ONE))
}

pub(super) static ENCODING: LazyLock<Box<Encoding>> = LazyLock::new(|| {
    let byte = |level: usize| {
        let word = (65535.0 * f64::from(srgb(level) as f32) + 0.5) as u32;
        ((65281 * word + (1 << 23)) >> 24) as u8
    };
    // Most neighbours are equal and the curve only rises, so each step is found by bisection.
    let mut table = Box::new([255; 1 << 16]);
    let mut start = 0;
    for value in 0..255 {
        let (mut low, mut high) = (start, (start + 256).min(ONE as usize));
        while low < high {
            let middle = (low + high) / 2;
            (low, high) = if byte(middle) <= value { (middle + 1, high) } else { (low, middle) };
        }
        table[start..low].fill(value);
        start = low;
    }
    table
});

#[inline(always)]
fn encode(table: &Encoding, sum: i32) -> u8 {
    table[((sum + ONE / 2) >> 14).clamp(0, ONE) as usize]
}

/// The colours that a profile provably leaves alone. For the many profiles that are all but sRGB, that is nearly all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Unchanged {
    /// Those with every channel at or above its floor,
    floors: [u8; 3],
    /// and those whose channels differ by no more than this.
    spread: u8,
}

impl Unchanged {
    pub fn of(shaper: &Shaper) -> Option<Self> {
        if !shaper.curves.iter().all(|curve| curve.is_sorted()) {
            return None;
        }
        let table = &**ENCODING;
        // The sum is monotonic in each channel, so it is enough to look at the ends of their ranges.
        let holds = |channel: usize, value: usize, spread: usize| {
            let (mut least, mut most) = (0, 0);
            for (other, curve) in shaper.curves.iter().enumerate() {
                let reach = if other == channel { 0 } else { spread };
                let ends = [value.saturating_sub(reach), (value + reach).min(255)];
                let [a, b] = ends.map(|end| shaper.matrix[channel][other] * curve[end]);
                (least, most) = (least + a.min(b), most + a.max(b));
            }
            [least, most].iter().all(|&sum| usize::from(encode(table, sum)) == value)
        };
        let holds_everywhere =
            |spread: usize| (0..3).all(|c| (0..256).all(|value| holds(c, value, spread)));
        let spread = [255, 128, 64, 32, 16, 0]
            .into_iter()
            .find(|&spread| holds_everywhere(spread.into()))?;
        let floor = |c: usize| {
            u8::try_from(
                (0..256).rfind(|&value| !holds(c, value, 255)).map_or(0, |value| value + 1),
            )
            .ok()
        };
        let floors = [floor(0)?, floor(1)?, floor(2)?];
        floors.iter().all(|&floor| floor < 96).then_some(Self { floors, spread })
    }
}

/// Converts `width` pixels in place.
pub(super) fn convert(shaper: &Shaper, unchanged: Option<Unchanged>, row: Row<'_>, width: usize) {
    match unchanged {
        Some(Unchanged { spread: 255, .. }) => {}
        Some(unchanged) => convert_few(shaper, &ENCODING, unchanged, row, width),
        None if shaper
            .matrix
            .as_flattened()
            .iter()
            .all(|&weight| i16::try_from(weight).is_ok()) =>
        {
            #[cfg(target_arch = "x86_64")]
            if let Some(s) = crate::patch::simd::avx512() {
                return super::wide_gamut::convert(s, shaper, row, width);
            }
            convert_all(shaper, &ENCODING, row, width);
        }
        // Only the widest gamuts, such as ProPhoto's, have a weight of 2 or more.
        None => {
            let mut row = row;
            (0..width).for_each(|x| convert_one(shaper, &ENCODING, &mut row, x));
        }
    }
}

#[inline(always)]
fn convert_one(shaper: &Shaper, table: &Encoding, row: &mut Row<'_>, x: usize) {
    let [r, g, b] = [0, 1, 2].map(|c| shaper.curves[c][usize::from(row[c][x])]);
    for (m, samples) in shaper.matrix.iter().zip(row) {
        samples[x] = encode(table, m[0] * r + m[1] * g + m[2] * b);
    }
}

kernel! { widest:
    fn convert_few(s: S, shaper: &Shaper, table: &Encoding, unchanged: Unchanged, row: Row<'_>, width: usize) {
        let [red, green, blue] = row.map(|row| row[..width.next_multiple_of(S::BYTES)].chunks_exact_mut(S::BYTES));
        let [red_floor, green_floor, blue_floor] = unchanged.floors;
        for ((red, green), blue) in red.zip(green).zip(blue) {
            let (r, g, b) = (s.load(red), s.load(green), s.load(blue));
            let dark = (s.splat8(red_floor).saturating_sub_u8(r))
                .or(s.splat8(green_floor).saturating_sub_u8(g))
                .or(s.splat8(blue_floor).saturating_sub_u8(b));
            let spread = r.max_u8(g).max_u8(b).saturating_sub_u8(r.min_u8(g).min_u8(b));
            let mut pixels = dark.min_u8(spread.saturating_sub_u8(s.splat8(unchanged.spread))).nonzero_bytes();
            while pixels != 0 {
                convert_one(shaper, table, &mut [red, green, blue], pixels.trailing_zeros() as usize);
                pixels &= pixels - 1;
            }
        }
    }
}

/// A matrix whose weights fit 16 bits, as the vectors that multiply red and green, and blue and a one that rounds.
pub(super) struct Rows<S: Simd>([[S::V; 2]; 3]);

impl<S: Simd> Rows<S> {
    #[inline(always)]
    pub fn new(s: S, shaper: &Shaper) -> Self {
        let mut rows = [[s.zero(); 2]; 3];
        for (to, m) in rows.iter_mut().zip(&shaper.matrix) {
            *to =
                [s.splat_pair(m[0] as i16, m[1] as i16), s.splat_pair(m[2] as i16, ONE as i16 / 2)];
        }
        Self(rows)
    }

    /// The light in sRGB's channels, which may be negative or past white.
    #[inline(always)]
    pub fn times(&self, s: S, mut light: [S::V; 3]) -> [S::V; 3] {
        let (rg, b1) = (light[0].zip16(light[1]), light[2].zip16(s.splat16(1)));
        for (m, light) in self.0.iter().zip(&mut light) {
            let left = rg.0.dot16(m[0]).add32(b1.0.dot16(m[1])).shr_i32(14);
            *light = left.pack32(rg.1.dot16(m[0]).add32(b1.1.dot16(m[1])).shr_i32(14));
        }
        light
    }
}

kernel! {
    /// Looking up is most of the work, and has no vector form here. It is bound by loads and stores, so it takes two samples at a time.
    fn convert_all(s: S, shaper: &Shaper, table: &Encoding, row: Row<'_>, width: usize) {
        const CHUNK: usize = 256;
        let mut row = row;
        let mut light = [[0u16; CHUNK]; 3];
        let matrix = Rows::new(s, shaper);
        let curves = [0, 1, 2].map(|channel| shaper.pairs(channel));
        for start in (0..width).step_by(CHUNK) {
            let len = (width - start).min(CHUNK).next_multiple_of(16);
            for ((light, row), curve) in light.iter_mut().zip(&row).zip(curves) {
                for (light, samples) in light.as_chunks_mut::<8>().0.iter_mut().zip(row[start..][..len].as_chunks::<8>().0) {
                    let samples = u64::from_le_bytes(*samples);
                    for (i, light) in light.as_chunks_mut::<2>().0.iter_mut().enumerate() {
                        *light = bytemuck::cast(curve[usize::from((samples >> (16 * i)) as u16)]);
                    }
                }
            }
            for at in (0..len).step_by(S::BYTES / 2) {
                let [red, green, blue] = &light;
                let [red, green, blue] = [cast_slice(&red[at..]), cast_slice(&green[at..]), cast_slice(&blue[at..])];
                let levels = matrix.times(s, [s.load(red), s.load(green), s.load(blue)]);
                for (level, light) in levels.into_iter().zip(&mut light) {
                    level.and_not(level.shr_i16(15)).store(cast_slice_mut(&mut light[at..]));
                }
            }
            for (light, row) in light.iter().zip(&mut row) {
                for (light, samples) in light.as_chunks::<8>().0.iter().zip(row[start..][..len].as_chunks_mut::<8>().0) {
                    let levels: [u32; 4] = bytemuck::cast(*light);
                    for (samples, levels) in samples.as_chunks_mut().0.iter_mut().zip(levels) {
                        let byte = |level: u32| u16::from(table[usize::from(level as u16)]);
                        *samples = (byte(levels) | byte(levels >> 16) << 8).to_le_bytes();
                    }
                }
            }
        }
    }
}
