//! Huffman tables: one symbol at a time, and a look-up that yields two whole coefficients at once.

use super::Irregular;
use super::bits::{Bits, signed};

const SHORT_BITS: u32 = 10;

/// A table as the file gives it: 16 counts, one per code length, then the symbols.
pub(super) type Definition<'a> = (&'a [u8; 16], &'a [u8]);

pub(super) struct Table {
    /// The (length, symbol) of the code that these bits start with; length 0 if it is longer than they are.
    short: [(u8, u8); 1 << SHORT_BITS],
    /// For each length: the first 16 bits that are past its codes, and what turns a code into its symbol's index.
    limits: [u32; 17],
    offsets: [i32; 17],
    symbols: [u8; 256],
}

impl Default for Table {
    fn default() -> Self {
        Self {
            short: [(0, 0); 1 << SHORT_BITS],
            limits: [0; 17],
            offsets: [0; 17],
            symbols: [0; 256],
        }
    }
}

impl Table {
    pub fn build(&mut self, (counts, symbols): Definition<'_>) -> Result<(), Irregular> {
        self.symbols.get_mut(..symbols.len()).ok_or(Irregular)?.copy_from_slice(symbols);
        self.short.fill((0, 0));
        let (mut code, mut index) = (0usize, 0usize);
        for (length, &count) in (1u32..).zip(counts) {
            let count = usize::from(count);
            // A code of all ones is not allowed.
            if code + count >= 1 << length {
                return Err(Irregular);
            }
            if let Some(spare) = SHORT_BITS.checked_sub(length) {
                for (code, &symbol) in (code..).zip(&symbols[index..index + count]) {
                    self.short[code << spare..(code + 1) << spare].fill((length as u8, symbol));
                }
            }
            self.offsets[length as usize] = index as i32 - code as i32;
            self.limits[length as usize] = ((code + count) << (16 - length)) as u32;
            (code, index) = (2 * (code + count), index + count);
        }
        Ok(())
    }

    /// The (length, symbol) of the code that starts these 16 bits.
    #[inline(always)]
    fn find(&self, bits: usize) -> Option<(u32, u8)> {
        let (length, symbol) = self.short[bits >> (16 - SHORT_BITS)];
        if length > 0 {
            return Some((length.into(), symbol));
        }
        let mut length = SHORT_BITS as usize + 1;
        for limit in &self.limits[length..] {
            length += usize::from(bits as u32 >= *limit);
        }
        let index = (bits >> 16usize.checked_sub(length)?) as i32 + self.offsets[length];
        Some((length as u32, self.symbols[usize::from(index as u8)]))
    }

    /// Reads one symbol, from 16 bits at most.
    #[inline(always)]
    pub fn read(&self, bits: &mut Bits<'_>) -> Result<u8, Irregular> {
        let (length, symbol) = self.find(bits.peek(16)).ok_or(Irregular)?;
        bits.skip(length);
        Ok(symbol)
    }

    /// The same from a reader that holds only 16 bits. It holds 40 afterwards.
    #[inline(always)]
    pub fn read_and_refill(&self, bits: &mut Bits<'_>) -> Result<u8, Irregular> {
        let (length, symbol) = self.find(bits.peek(16)).ok_or(Irregular)?;
        bits.refill();
        bits.skip(length);
        Ok(symbol)
    }

    /// Reads the change in a block's DC coefficient, and leaves the reader full enough for another look-up.
    #[inline(always)]
    pub fn read_dc(&self, bits: &mut Bits<'_>) -> Result<i16, Irregular> {
        let size = self.read_and_refill(bits)?;
        if size < 16 { Ok(bits.take_signed(size.into())) } else { Err(Irregular) }
    }
}

pub(super) const PAIR_BITS: u32 = 11;

/// An `advance` that ends the block.
pub(super) const END: u8 = 128;

/// How far a symbol's coefficient lies past the one before it.
#[inline(always)]
pub(super) fn advance(symbol: u8) -> u8 {
    if symbol & 15 == 0 && symbol != 0xF0 { END } else { (symbol >> 4) + 1 }
}

/// One or two coefficients. A lone one counts as both, so that both can always be written, in order.
/// Only the codes have to lie within the look-up: the last value's bits may follow it.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub(super) struct Step {
    /// The bits that both take, or 0 if even the first code is longer than [`PAIR_BITS`].
    pub length: u8,
    pub first_length: u8,
    /// How far each lies past the coefficient before the step.
    pub advance: [u8; 2],
    /// Not set for a lone coefficient.
    pub first_value: i16,
    /// The last value's bits, among all that the step takes.
    last_mask: u16,
}

impl Step {
    #[inline(always)]
    pub fn last_value(&self, bits: &Bits<'_>) -> i16 {
        signed(bits.peek(self.length.into()) as u32, self.last_mask.into())
    }
}

pub(super) struct AcTable {
    pub table: Table,
    pub steps: [Step; 1 << PAIR_BITS],
}

impl Default for AcTable {
    fn default() -> Self {
        Self { table: Table::default(), steps: [Step::default(); 1 << PAIR_BITS] }
    }
}

impl AcTable {
    pub fn build(&mut self, definition: Definition<'_>) -> Result<(), Irregular> {
        self.table.build(definition)?;
        for (bits, step) in self.steps.iter_mut().enumerate() {
            // Runs of empty blocks, which only progressive scans have, are left to the caller.
            let found = self.table.find(bits << (16 - PAIR_BITS));
            *step = match found {
                Some((code, symbol))
                    if code <= PAIR_BITS && (symbol & 15 > 0 || matches!(symbol, 0 | 0xF0)) =>
                {
                    let length = code as u8 + (symbol & 15);
                    let last_mask = (1 << (symbol & 15)) - 1;
                    Step {
                        length,
                        first_length: length,
                        advance: [advance(symbol); 2],
                        first_value: 0,
                        last_mask,
                    }
                }
                _ => Step::default(),
            };
        }
        // An entry's second coefficient is in one with more trailing zeros, which must still be a lone one.
        let len = self.steps.len();
        for bits in
            (0..PAIR_BITS).flat_map(|zeros| (1 << zeros..len).step_by(2 << zeros)).chain([0])
        {
            let first = self.steps[bits];
            let Some(spare) = PAIR_BITS.checked_sub(first.length.into()) else { continue };
            let second = self.steps[(bits << first.length) % len];
            let code = u32::from(second.length) - second.last_mask.count_ones();
            if first.length > 0 && second.length > 0 && code <= spare && first.advance[0] != END {
                self.steps[bits] = Step {
                    length: first.length + second.length,
                    advance: [first.advance[0], first.advance[0] + second.advance[0]],
                    first_value: signed((bits >> spare) as u32, first.last_mask.into()),
                    last_mask: second.last_mask,
                    ..first
                };
            }
        }
        Ok(())
    }
}
