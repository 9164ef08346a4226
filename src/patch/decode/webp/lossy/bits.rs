//! VP8's binary arithmetic decoder.

#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    input: &'a [u8],
    value: u64,
    /// The width of the interval, less one: 127 to 254.
    range: u32,
    /// Bits of `value` below the eight that are compared.
    spare: i32,
    /// Whether a decision needed bytes that the input does not have.
    pub(super) overran: bool,
}

impl<'a> Bits<'a> {
    pub(super) fn new(input: &'a [u8]) -> Self {
        Self { input, value: 0, range: 254, spare: -8, overran: false }
    }

    #[inline(always)]
    fn refill(&mut self) {
        if self.spare >= 0 {
            return;
        }
        if let Some(word) = self.input.first_chunk() {
            self.value = self.value << 56 | u64::from_be_bytes(*word) >> 8;
            (self.input, self.spare) = (&self.input[7..], self.spare + 56);
        } else {
            self.overran |= self.input.is_empty();
            self.value =
                self.value << 8 | u64::from(self.input.split_off_first().copied().unwrap_or(0));
            self.spare += 8;
        }
    }

    /// A decision that is false with a chance of `probability` in 256.
    #[inline(always)]
    pub(super) fn bit(&mut self, probability: u8) -> bool {
        self.refill();
        let split = (self.range * u32::from(probability)) >> 8;
        let bit = (self.value >> self.spare) as u32 > split;
        let width = if bit {
            self.value -= u64::from(split + 1) << self.spare;
            self.range - split
        } else {
            split + 1
        };
        let shift = (width | 1).leading_zeros() - 24;
        self.range = (width << shift) - 1;
        self.spare -= shift as i32;
        bit
    }

    /// `magnitude` with a sign of even chances, which no branch predictor could guess.
    #[inline(always)]
    pub(super) fn signed(&mut self, magnitude: i32) -> i32 {
        self.refill();
        let split = self.range >> 1;
        let negative = -i32::from((self.value >> self.spare) as u32 > split);
        self.value -= u64::from((split + 1) & negative as u32) << self.spare;
        self.range = self.range.wrapping_add_signed(negative) | 1;
        self.spare -= 1;
        (magnitude ^ negative) - negative
    }

    #[inline(never)]
    pub(super) fn number(&mut self, bits: u32) -> i32 {
        (0..bits).fold(0, |number, _| number << 1 | i32::from(self.bit(128)))
    }

    pub(super) fn flag(&mut self) -> bool {
        self.number(1) == 1
    }

    /// A signed number that follows a flag, or zero.
    pub(super) fn optional(&mut self, bits: u32) -> i32 {
        if self.flag() { self.number(bits) * (1 - 2 * self.number(1)) } else { 0 }
    }
}
