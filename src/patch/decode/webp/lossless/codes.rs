//! Prefix codes, as tables that are indexed by the next bits.

use super::bits::Bits;

const MAX_LENGTH: usize = 15;
/// The bits of the first look-up, at most. A longer code takes a second.
const ROOT_BITS: usize = 10;
/// Marks an entry that leads to a second table.
const LINK: u32 = 1 << 7;
/// Far more than any encoder's codes take, in entries.
const MAX_ENTRIES: usize = 1 << 24;

/// The entries of many codes. Each has the bits that it takes in its low byte, and its symbol above that.
/// A link has the bits of its second table, and that table's distance from the first.
#[derive(Default)]
pub(super) struct Tables(Vec<u32>);

/// Where one code lies in its [`Tables`].
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    start: usize,
    mask: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Code<'a> {
    root: &'a [u32],
    all: &'a [u32],
}

impl Code<'_> {
    /// Reads a symbol, from 15 bits at most.
    #[inline(always)]
    pub(super) fn read(self, bits: &mut Bits<'_>) -> u32 {
        let mut entry = self.root[bits.peek() & (self.root.len() - 1)];
        if entry & LINK != 0 {
            let index = bits.peek() >> ROOT_BITS & ((1 << (entry & 15)) - 1);
            entry = self.all[(entry >> 8) as usize + index];
        }
        bits.skip(entry);
        entry >> 8
    }

    /// Its symbol, if it has only one, which takes no bits.
    #[inline(always)]
    pub(super) fn only(self) -> Option<u32> {
        (self.root.len() == 1).then_some(self.root[0] >> 8)
    }
}

impl Tables {
    #[inline(always)]
    pub(super) fn code(&self, Place { start, mask }: Place) -> Code<'_> {
        let all = &self.0[start..];
        Code { root: &all[..=mask], all }
    }

    /// Reads a code for an alphabet of `size`. One that is not `kept` is only checked.
    pub(super) fn read(&mut self, bits: &mut Bits<'_>, size: usize, kept: bool) -> Option<Place> {
        let (start, mut lengths) = (self.0.len(), vec![0; size.max(256)]);
        if bits.flag() {
            let (has_two, first_bits) = (bits.flag(), if bits.flag() { 8 } else { 1 });
            lengths[bits.number(first_bits)] = 1;
            if has_two {
                lengths[bits.number(8)] = 1;
            }
        } else {
            self.read_lengths(bits, &mut lengths[..size])?;
            self.0.truncate(start);
        }
        let place = self.build(&lengths[..size]);
        if !kept {
            self.0.truncate(start);
        }
        place
    }

    /// The lengths have a code of their own.
    fn read_lengths(&mut self, bits: &mut Bits<'_>, mut lengths: &mut [u8]) -> Option<()> {
        let order = [17, 18, 0, 1, 2, 3, 4, 5, 16].into_iter().chain(6..16);
        let mut own = [0; 19];
        order.take(4 + bits.number(4)).for_each(|symbol| own[symbol] = bits.number(3) as u8);
        let place = self.build(&own)?;
        let (mut symbols, mut last) = (lengths.len(), 8);
        if bits.flag() {
            let width = 2 + 2 * bits.number(3) as u32;
            symbols = Some(2 + bits.number(width)).filter(|&given| given <= symbols)?;
        }
        while symbols > 0 && !lengths.is_empty() {
            bits.refill();
            let (length, count) = match self.code(place).read(bits) as u8 {
                16 => (last, 3 + bits.take(2)),
                17 => (0, 3 + bits.take(3)),
                18 => (0, 11 + bits.take(7)),
                length => (length, 1),
            };
            lengths.split_off_mut(..count)?.fill(length);
            last = if length > 0 { length } else { last };
            symbols -= 1;
        }
        Some(())
    }

    /// `None` unless the lengths use up every sequence of bits, or only one symbol has any.
    fn build(&mut self, lengths: &[u8]) -> Option<Place> {
        let (start, symbols) = (self.0.len(), by_length(lengths));
        let longest = usize::from(symbols.last()?.1);
        if let [(only, _)] = symbols[..] {
            self.0.push(only << 8);
            return Some(Place { start, mask: 0 });
        }
        let share = |&(_, length): &(u32, u8)| 1_usize << (MAX_LENGTH - usize::from(length));
        if symbols.iter().map(share).sum::<usize>() != 1 << MAX_LENGTH || start > MAX_ENTRIES {
            return None;
        }
        let mask = (1 << longest.min(ROOT_BITS)) - 1;
        self.0.resize(start + mask + 1, 0);
        // The longest codes come first, so the first to reach a second table settles its size.
        let mut code = 1 << MAX_LENGTH;
        for symbol @ &(value, length) in symbols.iter().rev() {
            code -= share(symbol);
            let (mut index, mut step) =
                (usize::from((2 * code as u16).reverse_bits()), 1 << length);
            let mut table = start..start + mask + 1;
            if usize::from(length) > ROOT_BITS {
                let (root, end) = (start + (index & mask), self.0.len());
                if self.0[root] == 0 {
                    self.0[root] =
                        ((end - start) as u32) << 8 | LINK | (u32::from(length) - ROOT_BITS as u32);
                    self.0.resize(end + (step >> ROOT_BITS), 0);
                }
                table = start + (self.0[root] >> 8) as usize..self.0.len();
                (index, step) = (index >> ROOT_BITS, step >> ROOT_BITS);
            }
            let entry = value << 8 | u32::from(length);
            self.0[table][index..].iter_mut().step_by(step).for_each(|it| *it = entry);
        }
        Some(Place { start, mask })
    }
}

/// Each symbol that has a length, with that, in the order of their codes.
fn by_length(lengths: &[u8]) -> Vec<(u32, u8)> {
    let used = (0..).zip(lengths.iter().copied()).filter(|&(_, length)| length > 0);
    let mut starts = [0; MAX_LENGTH + 2];
    used.clone().for_each(|(_, length)| starts[usize::from(length) + 1] += 1);
    (1..starts.len()).for_each(|length| starts[length] += starts[length - 1]);
    let mut symbols = vec![(0, 0); starts[MAX_LENGTH + 1]];
    for symbol @ (_, length) in used {
        symbols[starts[usize::from(length)]] = symbol;
        starts[usize::from(length)] += 1;
    }
    symbols
}
