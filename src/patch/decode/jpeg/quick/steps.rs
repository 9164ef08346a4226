//! Look-ups that yield whole coefficients, and for AC coefficients two at once.

use super::bits::Bits;
use super::huffman::{Definition, Table};
use super::irregular::Irregular;

const SHORT_BITS: u32 = 9;
const AC_BITS: u32 = 11;

/// Values of more bits are left to the slow path, so that no step takes more than 20: two fit one refill.
const MAX_SIZE: u8 = 10;

/// An `advance` that ends the block.
pub(super) const END: u8 = 128;

/// How far a symbol's coefficient lies past the one before it.
#[inline(always)]
pub(super) fn advance(symbol: u8) -> u8 {
    if symbol & 15 == 0 && symbol != 0xF0 { END } else { (symbol >> 4) + 1 }
}

/// One or two coefficients. A lone one counts as both, so that both can always be written, in order.
/// The look-up has to reach the last value's sign, but its other bits may follow.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub(super) struct Step {
    /// The bits that both take, or 0 if the first is too long for the look-up.
    pub length: u8,
    /// The bits that the first takes. Until a step is paired, the bits that its look-up needs.
    pub first_length: u8,
    /// How far each lies past the coefficient before it.
    pub advance: [u8; 2],
    /// Not set for a lone coefficient.
    pub first_value: i16,
    /// What turns the step's bits, read as one number, into the last value.
    offset: i16,
}

impl Step {
    #[inline(always)]
    pub fn last_value(&self, bits: &Bits<'_>) -> i16 {
        (bits.peek(self.length.into()) as i16).wrapping_add(self.offset)
    }

    #[inline(always)]
    pub fn is_pair(&self) -> bool {
        self.advance[1] != 0
    }
}

/// Sets each entry to the lone coefficient that its index starts with, if `takes` its symbol.
fn fill_lone(steps: &mut [Step], (counts, symbols): Definition<'_>, takes: fn(u8) -> bool) {
    steps.fill(Step::default());
    let (mut code, mut symbols) = (0usize, symbols.iter());
    for (length, &count) in (1..=steps.len().ilog2() as u8).zip(counts) {
        code *= 2;
        for &symbol in symbols.by_ref().take(count.into()) {
            let (size, span) = (symbol & 15, steps.len() >> length);
            let entries = &mut steps[code * span..][..span];
            let positive = Step {
                length: length + size,
                first_length: length + size.min(1),
                advance: [advance(symbol), 0],
                first_value: 0,
                offset: ((code << size) as i16).wrapping_neg(),
            };
            code += 1;
            if takes(symbol) && size <= MAX_SIZE && (size == 0 || span > 1) {
                // JPEG writes a negative number as its ones' complement, so with a leading zero.
                let offset = positive.offset.wrapping_sub((1 << size) - 1);
                entries[..span / 2].fill(Step { offset, ..positive });
                entries[span / 2..].fill(positive);
            }
        }
    }
}

pub(super) struct Steps<const LEN: usize> {
    pub table: Table,
    steps: [Step; LEN],
    /// What it was built from. Most encoders write the same tables every time.
    definition: Vec<u8>,
}

/// For coefficients that come one at a time: DC, and those of a progressive refinement.
pub(super) type LoneTable = Steps<{ 1 << SHORT_BITS }>;
pub(super) type AcTable = Steps<{ 1 << AC_BITS }>;

impl<const LEN: usize> Default for Steps<LEN> {
    fn default() -> Self {
        Self { table: Table::default(), steps: [Step::default(); LEN], definition: Vec::new() }
    }
}

impl<const LEN: usize> Steps<LEN> {
    /// Gives whether it had to be built. The table comes first, since it refuses codes that would not fit the steps.
    fn build_lone(
        &mut self,
        definition @ (counts, symbols): Definition<'_>,
        takes: fn(u8) -> bool,
    ) -> Result<bool, Irregular> {
        if self.definition.split_first_chunk() == Some(definition) {
            return Ok(false);
        }
        self.definition.clear();
        self.table.build(definition)?;
        fill_lone(&mut self.steps, definition, takes);
        self.definition.extend(counts.iter().chain(symbols));
        Ok(true)
    }

    /// Looking up before a refill keeps the refill out of the chain of dependencies.
    #[inline(always)]
    pub fn look_up(&self, bits: &Bits<'_>) -> &Step {
        &self.steps[bits.peek(LEN.ilog2())]
    }
}

impl LoneTable {
    /// A refinement's new coefficients are a sign alone.
    pub fn build_signs(&mut self, definition: Definition<'_>) -> Result<(), Irregular> {
        self.build_lone(definition, |symbol| symbol & 15 == 1 || symbol == 0xF0).map(drop)
    }

    pub fn build_dc(&mut self, definition: Definition<'_>) -> Result<(), Irregular> {
        self.build_lone(definition, |size| size < 16).map(drop)
    }

    /// Reads the change in a block's DC coefficient, from a reader that holds 16 bits. It holds 36 afterwards.
    #[inline(always)]
    pub fn read_dc(&self, bits: &mut Bits<'_>) -> Result<i16, Irregular> {
        let step = self.look_up(bits);
        bits.refill();
        if step.length == 0 {
            let size @ ..16 = self.table.read(bits)? else { return Err(Irregular) };
            let value = bits.take_signed(size.into());
            bits.refill();
            return Ok(value);
        }
        let value = step.last_value(bits);
        bits.skip(step.length.into());
        Ok(value)
    }
}

impl AcTable {
    pub fn build(&mut self, definition: Definition<'_>) -> Result<(), Irregular> {
        // Runs of empty blocks, which only progressive scans have, are left to the caller.
        if !self.build_lone(definition, |symbol| symbol & 15 > 0 || matches!(symbol, 0 | 0xF0))? {
            return Ok(());
        }
        let lone = self.steps;
        let mut start = 0;
        while let Some(first) = lone.get(start) {
            let spare = AC_BITS.saturating_sub(first.length.into());
            if first.length == 0 || spare == 0 || first.advance[0] == END {
                start += 1;
                continue;
            }
            let bits = start >> spare;
            let first_value = (bits as i16).wrapping_add(first.offset);
            let seconds = lone.iter().step_by(1 << first.length);
            for (step, second) in self.steps[start..][..1 << spare].iter_mut().zip(seconds) {
                if (1..=spare).contains(&second.first_length.into()) {
                    *step = Step {
                        length: first.length + second.length,
                        first_length: first.length,
                        advance: [first.advance[0], second.advance[0]],
                        first_value,
                        offset: second.offset.wrapping_sub((bits << second.length) as i16),
                    };
                }
            }
            start += 1 << spare;
        }
        Ok(())
    }
}

/// The tables of every scan that is being read.
#[derive(Default)]
pub(super) struct Tables {
    pub dc: [LoneTable; 3],
    pub ac: Vec<AcTable>,
    pub signs: Vec<LoneTable>,
}

impl Tables {
    pub fn make_room(&mut self, ac: usize, signs: usize) {
        self.ac.resize_with(ac.max(self.ac.len()), AcTable::default);
        self.signs.resize_with(signs.max(self.signs.len()), LoneTable::default);
    }
}
