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
        if size < 16 { Ok(bits.take_signed(size.into()) as i16) } else { Err(Irregular) }
    }
}

pub(super) const PAIR_BITS: u32 = 11;

/// An `advance` that ends the block.
pub(super) const END: u8 = 128;

/// One or two coefficients. A lone one is repeated, so that both can always be written.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub(super) struct Step {
    /// The bits that both take, or 0 if even the first takes more than [`PAIR_BITS`].
    pub length: u8,
    pub first_length: u8,
    /// How far each lies past the coefficient before the step.
    pub advance: [u8; 2],
    pub value: [i16; 2],
}

impl Step {
    /// A lone coefficient whose bits are already read.
    #[inline(always)]
    pub fn lone(symbol: u8, value: i32) -> Self {
        let advance = if symbol & 15 == 0 && symbol != 0xF0 { END } else { (symbol >> 4) + 1 };
        Self { length: 0, first_length: 0, advance: [advance; 2], value: [value as i16; 2] }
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
        // Runs of empty blocks, which only progressive scans have, are left to the caller.
        let lone = |bits: usize| {
            let (code, symbol) = self.table.find(bits << (16 - PAIR_BITS))?;
            let size = u32::from(symbol & 15);
            let spare = PAIR_BITS
                .checked_sub(code + size)
                .filter(|_| size > 0 || matches!(symbol, 0 | 0xF0))?;
            let value = signed((bits >> spare) as i32 & ((1 << size) - 1), size);
            let length = (code + size) as u8;
            Some(Step { length, first_length: length, ..Step::lone(symbol, value) })
        };
        for (bits, step) in self.steps.iter_mut().enumerate() {
            *step = lone(bits).unwrap_or_default();
        }
        for bits in 0..self.steps.len() {
            let first = self.steps[bits];
            // Pairing leaves an entry's first coefficient as it was.
            let second = self.steps[(bits << first.length) % self.steps.len()];
            let length = first.length + second.first_length;
            if first.length > 0
                && second.length > 0
                && u32::from(length) <= PAIR_BITS
                && first.advance[0] != END
            {
                let advance = [first.advance[0], first.advance[0] + second.advance[0]];
                self.steps[bits] =
                    Step { length, advance, value: [first.value[0], second.value[0]], ..first };
            }
        }
        Ok(())
    }
}
