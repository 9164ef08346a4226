//! CCITT fax codings (ITU-T T.4 and T.6).
//!
//! The `fax` crate gives the code tables. Its own decoders lack two-dimensional Group 3 and plain
//! Huffman rows, and need end marks that TIFF strips leave out.

use fax::BitReader;
use fax::maps::{Mode, black, mode, white};

use super::tags::FORMAT;
use crate::Fault;
use crate::patch::decode::fault::{damaged, truncated};

#[derive(Clone, Copy)]
pub(super) enum Coding {
    /// Runs, with each row starting on a byte.
    Huffman,
    /// Runs after an end-of-line code. If `mixed`, a bit then says whether the row refers to the one above.
    Group3 { mixed: bool },
    /// Every row refers to the one above.
    Group4,
}

/// Fills zeroed rows of `width` bits. Black is 1.
pub(super) fn fill(
    coding: Coding,
    input: &[u8],
    width: usize,
    out: &mut [u8],
) -> Result<(), Fault> {
    let mut bits = Bits { input, at: 0 };
    // The columns at which the colour changes, starting from white.
    let (mut above, mut changes) = (Vec::new(), Vec::new());
    for row in out.chunks_exact_mut(width.div_ceil(8)) {
        changes.clear();
        if bits.row(coding, width, &above, &mut changes).is_none() {
            let at_end = input.len() as u64 <= bits.at / 8 + 4;
            return Err(if at_end {
                truncated(FORMAT)
            } else {
                damaged(FORMAT, "its fax codes are corrupt")
            });
        }
        for run in changes.chunks(2) {
            (run[0]..*run.get(1).unwrap_or(&width)).for_each(|x| row[x / 8] |= 0x80 >> (x % 8));
        }
        std::mem::swap(&mut above, &mut changes);
    }
    Ok(())
}

struct Bits<'a> {
    input: &'a [u8],
    at: u64,
}

impl BitReader for Bits<'_> {
    type Error = ();

    /// Zeros follow the input, since a table may look past a last, short code.
    fn peek(&self, count: u8) -> Option<u16> {
        let byte = |ahead| self.input.get((self.at / 8) as usize + ahead).copied().unwrap_or(0);
        let word = u32::from_be_bytes([0, 1, 2, 3].map(byte)) << (self.at % 8);
        Some((u64::from(word) >> (32 - count)) as u16)
    }

    fn consume(&mut self, count: u8) -> Result<(), ()> {
        self.at += u64::from(count);
        if self.at <= 8 * self.input.len() as u64 { Ok(()) } else { Err(()) }
    }

    fn bits_to_byte_boundary(&self) -> u8 {
        (self.at.wrapping_neg() % 8) as u8
    }
}

impl Bits<'_> {
    fn bit(&mut self) -> Option<bool> {
        let bit = self.peek(1)? == 1;
        self.consume(1).ok().map(|()| bit)
    }

    fn row(
        &mut self,
        coding: Coding,
        width: usize,
        above: &[usize],
        changes: &mut Vec<usize>,
    ) -> Option<()> {
        let refers = match coding {
            Coding::Huffman => self.consume(self.bits_to_byte_boundary()).ok().map(|()| false)?,
            Coding::Group3 { mixed } => {
                if self.peek(11)? == 0 {
                    while !self.bit()? {}
                }
                mixed && !self.bit()?
            }
            Coding::Group4 => true,
        };
        // `x` is `None` before the first pixel, so that a change at column 0 lies to its right.
        let (mut x, mut next) = (None, 0_usize);
        while x < Some(width) {
            let start = x.unwrap_or(0);
            if !refers {
                x = Some(self.run(start, width, changes)?);
                continue;
            }
            // The first change above that is to the right of `x` and is to the other colour.
            while next > 0 && above.get(next - 1).is_none_or(|&change| Some(change) > x) {
                next -= 1;
            }
            while next % 2 != changes.len() % 2
                || above.get(next).is_some_and(|&change| Some(change) <= x)
            {
                next += 1;
            }
            let change_above = |index: usize| above.get(index).copied().unwrap_or(width);
            x = Some(match mode::decode(self)? {
                Mode::Pass => change_above(next + 1),
                Mode::Horizontal => {
                    let middle = self.run(start, width, changes)?;
                    self.run(middle, width, changes)?
                }
                Mode::Vertical(shift) => {
                    let end = change_above(next)
                        .checked_add_signed(shift.into())
                        .filter(|&end| end >= start)?
                        .min(width);
                    change_at(end, changes);
                    end
                }
                Mode::Extension | Mode::EOF => return None,
            });
        }
        Some(())
    }

    /// Reads a run of the current colour from `end` on, and gives where it ends.
    fn run(&mut self, mut end: usize, width: usize, changes: &mut Vec<usize>) -> Option<usize> {
        loop {
            let len = if changes.len().is_multiple_of(2) {
                white::decode(self)
            } else {
                black::decode(self)
            }?;
            end = width.min(end + usize::from(len));
            if len < 64 {
                change_at(end, changes);
                return Some(end);
            }
        }
    }
}

/// Two changes at one column cancel.
fn change_at(column: usize, changes: &mut Vec<usize>) {
    if changes.pop_if(|last| *last == column).is_none() {
        changes.push(column);
    }
}
