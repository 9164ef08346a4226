//! A progressive file's AC scans: a band of coefficients' first bits, or one more bit of each.

use super::bits::Bits;
use super::huffman::{AcTable, END, PAIR_BITS};
use super::markers::coefficient;
use super::{Block, Irregular};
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
        let (mut bits, last, shift) = (*reader, band.last, band.shift);
        let mut next = band.empty_blocks;
        while let (Some(block), Some(nonzero)) = (blocks.get_mut(next), nonzero.get_mut(next)) {
            next += 1;
            let (mut k, mut found) = (band.first - 1, 0u64);
            let mut put = |k: usize, value: i16| {
                *coefficient(block, k) = value << shift;
                found |= u64::from(value << shift != 0) << (k % 64);
            };
            while k < last {
                let step = &ac.steps[bits.peek(PAIR_BITS)];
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
                if first >= last && step.length != step.first_length {
                    k = first;
                    bits.skip(step.first_length.into());
                } else {
                    k += usize::from(step.advance[1]);
                    put(k, step.last_value(&bits));
                    bits.skip(step.length.into());
                }
            }
            if k > last && k < END.into() {
                return Err(Irregular);
            }
            *nonzero |= found;
        }
        band.empty_blocks = next - blocks.len();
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
fn list(mask: u64, places: &mut [u8; 128 + 32]) {
    let mut len = 0;
    for (i, byte) in (0u64..).zip(mask.to_le_bytes()) {
        let word = PLACES[usize::from(byte)] + i * 0x0808_0808_0808_0808;
        places[len % 128..][..8].copy_from_slice(&word.to_le_bytes());
        len += byte.count_ones() as usize;
    }
    places[len % 128..][..16].fill(128);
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

kernel! {
    /// A symbol's run counts only coefficients that are still zero, and each other one on the way
    /// has a correction bit. Listing the zeros first finds the run's end without walking to it.
    pub(super) fn refine(
        _s: S,
        reader: &mut Bits<'_>,
        ac: &AcTable,
        band: &mut Band,
        blocks: &mut [Block],
        nonzero: &mut [u64],
    ) -> Result<(), Irregular> {
        let (mut bits, mask, one) = (*reader, band.mask(), 1i16 << band.shift);
        let mut zeros = [0; 128 + 32];
        for (block, nonzero) in blocks.iter_mut().zip(nonzero) {
            let mut known = *nonzero & mask;
            let (mut corrections, mut corrected) = (0u64, 0);
            if band.empty_blocks == 0 {
                list(!known & mask, &mut zeros);
                let (mut passed, mut found) = (0, 0u64);
                loop {
                    let symbol = ac.table.read_and_refill(&mut bits)?;
                    if symbol & 15 != 1 && symbol != 0xF0 {
                        if symbol & 15 != 0 {
                            return Err(Irregular);
                        }
                        band.empty_blocks = run_of_blocks(&mut bits, symbol >> 4);
                        break;
                    }
                    let size = u32::from(symbol & 1);
                    let sign = bits.take(size) as i16;
                    passed += usize::from(symbol >> 4);
                    let k = usize::from(zeros[passed % 128]);
                    if k > 63 {
                        return Err(Irregular);
                    }
                    let before = (k - band.first - passed) as u32;
                    gather(&mut bits, &mut corrections, before - corrected);
                    (corrected, passed) = (before, passed + 1);
                    *coefficient(block, k) = (2 * sign - size as i16) * one;
                    found |= u64::from(size) << k;
                    if k == band.last {
                        break;
                    }
                }
                *nonzero |= found;
            }
            band.empty_blocks = band.empty_blocks.saturating_sub(1);
            if known == 0 {
                continue;
            }
            bits.refill();
            gather(&mut bits, &mut corrections, known.count_ones() - corrected);
            corrections <<= 64 - known.count_ones();
            while corrections != 0 {
                let value = coefficient(block, known.trailing_zeros() as usize);
                let step = ((corrections as i64) >> 63) as i16 & one;
                let negative = *value >> 15;
                *value = value.wrapping_add((step ^ negative) - negative);
                (known, corrections) = (known & (known - 1), corrections << 1);
            }
        }
        *reader = bits;
        Ok(())
    }
}
