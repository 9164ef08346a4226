//! The coded pixels of a picture: literals, copies of earlier pixels, and colours from a cache.

use std::ops::Range;

use super::bits::Bits;
use super::codes::{Place, Tables};
use super::corrupt;
use crate::Fault;
use crate::patch::decode::memory::zeroed_as;
use crate::patch::simd::kernel;

/// Green's alphabet has the literals, then the lengths of copies, then the places of the cache.
const LITERALS: u32 = 256;
const FIRST_CACHED: u32 = LITERALS + 24;
const MAX_CACHE_BITS: usize = 11;

/// The pixels that the shortest distances stand for, to the left and above. The nearest come first.
const NEIGHBOURS: [(i8, u8); 120] = {
    const fn rank(x: i32, y: i32) -> i32 {
        (x * x + y * y) * 32 + 2 * x.abs() + (x < 0) as i32
    }
    let (mut neighbours, mut one) = ([(0, 0); 120], 8);
    while one < 128 {
        let (x, y, mut nearer, mut other) = (one % 16 - 7, one / 16, 0, 8);
        while other < 128 {
            nearer += (rank(other % 16 - 7, other / 16) < rank(x, y)) as usize;
            other += 1;
        }
        neighbours[nearer] = (x as i8, y as u8);
        one += 1;
    }
    neighbours
};

/// One pixel for each square of a larger picture.
pub(super) struct Squares {
    /// Their side is two to this power.
    pub(super) bits: usize,
    across: usize,
    pixels: Vec<u32>,
}

impl Squares {
    pub(super) fn read(bits: &mut Bits<'_>, size: (usize, usize)) -> Result<Self, Fault> {
        let side = 2 + bits.number(3);
        let (across, down) = (size.0.div_ceil(1 << side), size.1.div_ceil(1 << side));
        Ok(Self { bits: side, across, pixels: read(bits, (across, down), false)? })
    }

    /// Those that row `y` of the larger picture crosses.
    #[inline(always)]
    pub(super) fn row(&self, y: usize) -> &[u32] {
        &self.pixels[(y >> self.bits) * self.across..][..self.across]
    }
}

/// Pixels with alpha in their highest byte, then red, green and blue. Only the main picture's
/// squares may have codes of their own.
pub(super) fn read(
    bits: &mut Bits<'_>,
    (width, height): (usize, usize),
    is_main: bool,
) -> Result<Vec<u32>, Fault> {
    let cache_bits = bits.flag().then(|| bits.number(4));
    if cache_bits.is_some_and(|given| !(1..=MAX_CACHE_BITS).contains(&given)) {
        return Err(corrupt(bits));
    }
    let mut squares = match is_main && bits.flag() {
        true => Squares::read(bits, (width, height))?,
        false => Squares { bits: 14, across: 1, pixels: vec![0] },
    };
    squares.pixels.iter_mut().for_each(|pixel| *pixel = *pixel >> 8 & 0xFFFF);
    let mut used = vec![false; 1 + squares.pixels.iter().fold(0, |a, &b| b.max(a)) as usize];
    squares.pixels.iter().for_each(|&group| used[group as usize] = true);

    let sizes = [FIRST_CACHED as usize + cache_bits.map_or(0, |bits| 1 << bits), 256, 256, 256, 40];
    let (mut tables, mut groups) = (Tables::default(), vec![[Place::default(); 5]; used.len()]);
    for (group, is_used) in groups.iter_mut().zip(used) {
        for (place, size) in group.iter_mut().zip(sizes) {
            *place = tables.read(bits, size, is_used).ok_or_else(|| corrupt(bits))?;
        }
    }
    let mut pixels = zeroed_as(width as u64 * height as u64)?;
    let coding = Coding { tables, groups, squares, cache_bits: cache_bits.unwrap_or(0) };
    fill(bits, &coding, width, &mut pixels).ok_or_else(|| corrupt(bits))?;
    Ok(pixels)
}

struct Coding {
    tables: Tables,
    /// The codes of green, red, blue, alpha and distances.
    groups: Vec<[Place; 5]>,
    /// The group of each square.
    squares: Squares,
    cache_bits: usize,
}

kernel! {
    /// No vectors here, but the instruction set's shifts help.
    fn fill(_s: S, reader: &mut Bits<'_>, coding: &Coding, width: usize, pixels: &mut [u32]) -> Option<()> {
        let Coding { tables, groups, squares, cache_bits } = coding;
        let (mut at, mut cache) = (0, Cache { colours: [0; _], shift: 32 - *cache_bits as u32 });
        let (mut y, mut left) = (0, 0);
        while at < pixels.len() && !reader.overran() {
            while at - left >= width {
                (y, left) = (y + 1, left + width);
            }
            let (row, square) = (squares.row(y), (at - left) >> squares.bits);
            let alike = row[square..].iter().take_while(|&&group| group == row[square]).count();
            let end = left + width.min((square + alike) << squares.bits);
            let [green, red, blue, alpha, distance] = groups[row[square] as usize];
            let [green, red, blue] = [tables.code(green), tables.code(red), tables.code(blue)];
            let (alpha, mut bits) = (tables.code(alpha), *reader);
            let only_alpha = alpha.only();
            while at < end {
                bits.refill();
                let pixel = match green.read(&mut bits) {
                    green @ ..LITERALS => {
                        let colour = green << 8 | red.read(&mut bits) << 16 | blue.read(&mut bits);
                        let Some(opacity) = only_alpha else {
                            bits.refill();
                            pixels[at] = cache.put(colour | alpha.read(&mut bits) << 24);
                            at += 1;
                            continue;
                        };
                        colour | opacity << 24
                    }
                    symbol @ LITERALS..FIRST_CACHED => {
                        let len = with_extra_bits(symbol - LITERALS, &mut bits);
                        bits.refill();
                        let symbol = tables.code(distance).read(&mut bits);
                        let back = behind(with_extra_bits(symbol, &mut bits), width);
                        *reader = bits;
                        copy(pixels, at..at + len, back, &mut cache)?;
                        at += len;
                        continue;
                    }
                    symbol => cache.colours[(symbol - FIRST_CACHED) as usize % cache.colours.len()],
                };
                pixels[at] = cache.put(pixel);
                at += 1;
            }
            *reader = bits;
        }
        (!reader.overran()).then_some(())
    }
}

/// The latest pixel of each hash.
struct Cache {
    colours: [u32; 1 << MAX_CACHE_BITS],
    /// 32 if the picture has no cache.
    shift: u32,
}

impl Cache {
    #[inline(always)]
    fn put(&mut self, pixel: u32) -> u32 {
        let hash = u64::from(pixel.wrapping_mul(0x1E35_A7BD)) >> self.shift;
        self.colours[hash as usize % self.colours.len()] = pixel;
        pixel
    }
}

#[inline(always)]
fn with_extra_bits(symbol: u32, bits: &mut Bits<'_>) -> usize {
    let extra = symbol.saturating_sub(2) / 2;
    let high = if symbol < 2 { symbol } else { 2 + symbol % 2 };
    1 + ((high as usize) << extra) + bits.take(extra)
}

/// How many pixels back a coded distance is.
#[inline(always)]
fn behind(distance: usize, width: usize) -> usize {
    match NEIGHBOURS.get(distance - 1) {
        Some(&(x, y)) => (usize::from(y) * width).saturating_add_signed(x.into()).max(1),
        None => distance - NEIGHBOURS.len(),
    }
}

/// `None` if the copy reaches outside the picture.
#[inline(always)]
fn copy(pixels: &mut [u32], to: Range<usize>, back: usize, cache: &mut Cache) -> Option<()> {
    const FEW: usize = 16;
    let pixels = pixels.get_mut(to.start.checked_sub(back)?..to.end)?;
    if to.len() <= FEW {
        (back..pixels.len()).for_each(|at| pixels[at] = cache.put(pixels[at - back]));
        return Some(());
    }
    let mut done = back;
    while done < pixels.len() {
        let len = done.min(pixels.len() - done);
        pixels.copy_within(..len, done);
        done += len;
    }
    if cache.shift < 32 {
        // The pixels repeat, so the last round leaves the cache as all of them would.
        pixels[back.max(to.len())..].iter().for_each(|&pixel| _ = cache.put(pixel));
    }
    Some(())
}
