//! The scans' entropy-coded data: freed of its stuffing once, so that reading bits needs no checks for setup.

use std::ops::Range;

use super::irregular::Irregular;
use crate::patch::simd::{Vector, big_endian, kernel};

/// Zeros after the data, so that the reader always loads whole words.
const PADDING: usize = 16;

#[derive(Default)]
pub(super) struct Entropy {
    pub bytes: Vec<u8>,
    /// Where each restart interval ends.
    ends: Vec<usize>,
}

kernel! {
    /// Appends the bytes before the first 0xFF that is not stuffed, and returns that one's place.
    fn unstuff(s: S, data: &[u8], out: &mut Vec<u8>) -> usize {
        let mut start = 0;
        let mut at = 0;
        loop {
            while let Some(chunk) = data.get(at..at + S::BYTES) {
                let plain = s.load(chunk).xor(s.splat8(0xFF)).nonzero_bytes().trailing_ones() as usize;
                if plain < S::BYTES {
                    at += plain;
                    break;
                }
                at += S::BYTES;
            }
            while data.get(at).is_some_and(|&byte| byte != 0xFF) {
                at += 1;
            }
            if data.get(at + 1) != Some(&0) {
                out.extend_from_slice(&data[start..at]);
                return at;
            }
            out.extend_from_slice(&data[start..=at]);
            at += 2;
            start = at;
        }
    }
}

impl Entropy {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    /// Takes in the scan that starts `data`, and moves `data` past it.
    pub fn read(&mut self, data: &mut &[u8]) -> Result<Stored, Irregular> {
        let (start, first) = (self.bytes.len(), self.ends.len());
        self.bytes.try_reserve(data.len() + PADDING).map_err(|_| Irregular)?;
        loop {
            *data = &data[unstuff(data, &mut self.bytes)..];
            let expected = 0xD0 + ((self.ends.len() - first) % 8) as u8;
            self.ends.push(self.bytes.len());
            match *data {
                [_, marker, rest @ ..] if *marker == expected => *data = rest,
                // With no marker after it, the scan may end in filler.
                [] => return Err(Irregular),
                _ => break,
            }
        }
        self.bytes.extend_from_slice(&[0; PADDING]);
        Ok(Stored { start, intervals: first..self.ends.len() })
    }
}

/// Where one scan lies in an [`Entropy`].
pub(super) struct Stored {
    start: usize,
    intervals: Range<usize>,
}

/// Reads bits, most significant first. It reads on past the end, which [`Intervals`] then finds.
#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    data: &'a [u8],
    next: usize,
    word: u64,
    /// How many of the word's bits lie before `next`.
    count: u32,
}

impl<'a> Bits<'a> {
    fn at(data: &'a [u8], start: usize) -> Self {
        let mut bits = Self { data, next: start, word: 0, count: 0 };
        bits.refill();
        bits
    }

    /// A copy for a kernel to keep in registers, which shows the compiler that a refill needs one comparison.
    #[inline(always)]
    pub fn copy(&self) -> Self {
        assert!(self.data.len() >= PADDING);
        *self
    }

    /// Tops up to at least 56 bits.
    #[inline(always)]
    pub fn refill(&mut self) {
        if self.data.len().checked_sub(8).is_some_and(|last| self.next <= last) {
            let bytes = bytemuck::pod_read_unaligned(&self.data[self.next..][..8]);
            self.word |= big_endian(bytes) >> self.count;
        }
        self.next += (63 - self.count as usize) >> 3;
        self.count |= 56;
    }

    /// The next `n` bits, for `n` from 1 to 32.
    #[inline(always)]
    pub fn peek(&self, n: u32) -> usize {
        (self.word >> (64 - n)) as usize
    }

    #[inline(always)]
    pub fn skip(&mut self, n: u32) {
        self.word = self.word.wrapping_shl(n);
        self.count -= n;
    }

    /// Takes `n` bits, which may be none.
    #[inline(always)]
    pub fn take(&mut self, n: u32) -> u64 {
        let value = (self.word >> 1).wrapping_shr(63 - n);
        self.skip(n);
        value
    }

    /// Takes a signed number of `size` bits.
    #[inline(always)]
    pub fn take_signed(&mut self, size: u32) -> i16 {
        signed(self.take(size) as u32, (1 << size) - 1)
    }

    fn passed(&self, end: usize) -> bool {
        self.next as u64 * 8 - u64::from(self.count) > end as u64 * 8
    }
}

/// The number in the bits of `mask`. JPEG writes a negative one as its ones' complement, so with a leading zero.
#[inline(always)]
fn signed(bits: u32, mask: u32) -> i16 {
    let (bits, mask) = ((bits & mask) as i32, mask as i32);
    // Without a branch: signs are as good as random.
    (bits - (mask & (2 * bits - mask) >> 31)) as i16
}

/// Steps a reader through a scan's restart intervals.
pub(super) struct Intervals<'a> {
    pub bits: Bits<'a>,
    ends: &'a [usize],
    length: usize,
    left: usize,
}

impl<'a> Intervals<'a> {
    /// A restart comes after every `length` units, or never if that is 0.
    pub fn new(entropy: &'a Entropy, scan: Stored, length: usize) -> Self {
        let length = if length == 0 { usize::MAX } else { length };
        let (bits, ends) = (Bits::at(&entropy.bytes, scan.start), &entropy.ends[scan.intervals]);
        Self { bits, ends, length, left: length }
    }

    /// Claims up to `units` from one interval: how many, and whether they come straight after a restart.
    pub fn claim(&mut self, units: usize) -> Result<(usize, bool), Irregular> {
        self.check()?;
        let restarts = self.left == 0;
        if restarts {
            let [end, _, ..] = *self.ends else { return Err(Irregular) };
            (self.bits, self.ends, self.left) =
                (Bits::at(self.bits.data, end), &self.ends[1..], self.length);
        }
        let units = units.min(self.left);
        self.left -= units;
        Ok((units, restarts))
    }

    /// Fails if more was read than the interval holds: pixel data is missing.
    pub fn check(&self) -> Result<(), Irregular> {
        if self.bits.passed(self.ends[0]) { Err(Irregular) } else { Ok(()) }
    }
}
