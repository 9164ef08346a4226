//! Huffman tables, which yield one symbol at a time.

use super::bits::Bits;
use super::irregular::Irregular;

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
}
