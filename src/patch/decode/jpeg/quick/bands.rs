//! A progressive file's AC scans: a band of coefficients' first bits, or one more bit of each.

use super::bits::Bits;
use super::block::{Block, Window};
use super::irregular::Irregular;
use super::steps::{AcTable, END, LoneTable, advance};
use crate::patch::simd::kernel;

pub(super) struct Band {
    pub first: usize,
    pub last: usize,
    /// The place of the lowest bit that this scan gives.
    pub shift: u32,
    /// How many more blocks have no new coefficient.
    pub empty_blocks: usize,
}

impl Band {
    fn mask(&self) -> u64 {
        u64::MAX << self.first & u64::MAX >> (63 - self.last)
    }
}

/// The length of a run of empty blocks, this one included.
#[inline(always)]
fn run_of_blocks(bits: &mut Bits<'_>, size: u8) -> usize {
    (1 << size) + bits.take(size.into()) as usize
}

kernel! {
    /// Leaves rubbish in each block's coefficient 0, and in bit 0 of its mask.
    pub(super) fn first_pass(
        _s: S,
        reader: &mut Bits<'_>,
        ac: &AcTable,
        band: &mut Band,
        blocks: &mut [Block],
        nonzero: &mut [u64],
    ) -> Result<(), Irregular> {
        let (mut bits, last, shift) = (reader.copy(), band.last.min(63), band.shift);
        let mut next = band.empty_blocks;
        while let Some(nonzero) = nonzero.get_mut(next) {
            let mut block = Window::at(blocks, next);
            next += 1;
            let (mut k, mut found) = (band.first - 1, 0u64);
            let mut put = |k: usize, value: i16| {
                *block.coefficient(k) = value << shift;
                found |= u64::from(value << shift != 0) << (k % 64);
            };
            while k < last {
                let step = ac.look_up(&bits);
                bits.refill();
                if step.length == 0 {
                    let symbol = ac.table.read(&mut bits)?;
                    if symbol & 15 == 0 && symbol != 0xF0 {
                        next += run_of_blocks(&mut bits, symbol >> 4) - 1;
                        break;
                    }
                    k += usize::from(symbol >> 4) + 1;
                    put(k, bits.take_signed((symbol & 15).into()));
                    continue;
                }
                let first = k + usize::from(step.advance[0]);
                put(first, step.first_value);
                if first >= last && step.is_pair() {
                    k = first;
                    bits.skip(step.first_length.into());
                } else {
                    k = first + usize::from(step.advance[1]);
                    put(k, step.last_value(&bits));
                    bits.skip(step.length.into());
                }
            }
            if k > last && k < END.into() {
                return Err(Irregular);
            }
            *nonzero |= found;
        }
        band.empty_blocks = next - nonzero.len();
        *reader = bits;
        Ok(())
    }
}

/// For each byte, the places of its set bits, one per byte of a word.
const PLACES: [u64; 256] = {
    let mut table = [0; 256];
    let mut byte = 1usize;
    while byte < 256 {
        table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    table
};

/// Lists the places of the set bits, then 128 for long enough that no run can jump past it.
#[inline(always)]
fn list(mask: u64, places: &mut [u8; 256 + 16]) {
    let mut len = 0u8;
    for (i, byte) in (0u64..).zip(mask.to_le_bytes()) {
        let word = PLACES[usize::from(byte)] + i * 0x0808_0808_0808_0808;
        places[len.into()..][..8].copy_from_slice(&word.to_le_bytes());
        len += byte.count_ones() as u8;
    }
    places[len.into()..][..16].fill(128);
}

/// Appends `count` bits, up to 63, to `corrections`. The reader must hold 39, and keeps 16.
#[inline(always)]
fn gather(bits: &mut Bits<'_>, corrections: &mut u64, mut count: u32) {
    while count > 23 {
        *corrections = *corrections << 23 | bits.take(23);
        bits.refill();
        count -= 23;
    }
    *corrections = *corrections << count | bits.take(count);
}

/// Reads a block's new coefficients, and gathers the correction bits among them. It returns how many of those there were.
///
/// A symbol's run counts only coefficients that are still zero, and each other one on the way has a
/// correction bit. With the `zeros` listed, a run's end is found without walking to it.
#[inline(always)]
fn read_new(
    bits: &mut Bits<'_>,
    ac: &LoneTable,
    band: &mut Band,
    zeros: &[u8; 256 + 16],
    (block, nonzero): (&mut Window<'_>, &mut u64),
    corrections: &mut u64,
) -> Result<u32, Irregular> {
    let (mut passed, mut k) = (u8::MAX, band.first as u32 - 1);
    let (last, one) = (band.last.min(63) as u32, 1 << band.shift);
    loop {
        let step = ac.look_up(bits);
        bits.refill();
        let (advance, value) = if step.length > 0 {
            let value = step.last_value(bits);
            bits.skip(step.length.into());
            (step.advance[0], value)
        } else {
            match ac.table.read(bits)? {
                0xF0 => (16, 0),
                symbol if symbol & 15 == 1 => (advance(symbol), bits.take_signed(1)),
                symbol if symbol & 15 == 0 => {
                    band.empty_blocks = run_of_blocks(bits, symbol >> 4);
                    break;
                }
                _ => return Err(Irregular),
            }
        };
        passed = passed.wrapping_add(advance);
        let before = std::mem::replace(&mut k, zeros[usize::from(passed)].into());
        if k > last {
            return Err(Irregular);
        }
        gather(bits, corrections, k - before - u32::from(advance));
        *block.coefficient(k as usize) = value * one;
        *nonzero |= u64::from(value as u16 & 1) << k;
        if k == last {
            break;
        }
    }
    Ok(k + 1 - band.first as u32 - u32::from(passed.wrapping_add(1)))
}

kernel! {
    pub(super) fn refine(
        _s: S,
        reader: &mut Bits<'_>,
        ac: &LoneTable,
        band: &mut Band,
        blocks: &mut [Block],
        nonzero: &mut [u64],
    ) -> Result<(), Irregular> {
        let (mut bits, mask, one) = (reader.copy(), band.mask(), 1i16 << band.shift);
        let mut zeros = [0; _];
        for (x, nonzero) in nonzero.iter_mut().enumerate() {
            let mut block = Window::at(blocks, x);
            let mut known = *nonzero & mask;
            let (mut corrections, mut corrected) = (0u64, 0);
            if band.empty_blocks == 0 {
                list(!known & mask, &mut zeros);
                corrected = read_new(&mut bits, ac, band, &zeros, (&mut block, nonzero), &mut corrections)?;
            }
            band.empty_blocks = band.empty_blocks.saturating_sub(1);
            if known == 0 {
                continue;
            }
            bits.refill();
            gather(&mut bits, &mut corrections, known.count_ones() - corrected);
            corrections <<= 64 - known.count_ones();
            while corrections != 0 {
                let value = block.coefficient(known.trailing_zeros() as usize % 64);
                let step = ((corrections as i64) >> 63) as i16 & one;
                *value = value.wrapping_add((*value >> 15 | 1) * step);
                (known, corrections) = (known & (known - 1), corrections << 1);
            }
        }
        *reader = bits;
        Ok(())
    }
}
