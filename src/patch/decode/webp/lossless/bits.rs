//! Reads bits, least significant first.

/// It reads zeros past the end, which [`overran`](Self::overran) then finds.
#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    data: &'a [u8],
    next: usize,
    word: u64,
    /// How many of the word's bits lie before `next`.
    count: u32,
}

impl<'a> Bits<'a> {
    pub(super) fn new(data: &'a [u8]) -> Self {
        Self { data, next: 0, word: 0, count: 0 }
    }

    /// Tops up to at least 56 bits.
    #[inline(always)]
    pub(super) fn refill(&mut self) {
        let rest = self.data.get(self.next..).unwrap_or_default();
        let bytes = rest.first_chunk().map_or_else(|| padded(rest), |&bytes| bytes);
        self.word |= u64::from_le_bytes(bytes) << self.count;
        self.next += (63 - self.count as usize) >> 3;
        self.count |= 56;
    }

    #[inline(always)]
    pub(super) fn peek(&self) -> usize {
        self.word as usize
    }

    /// Only the low six bits of `n` count.
    #[inline(always)]
    pub(super) fn skip(&mut self, n: u32) {
        self.word = self.word.wrapping_shr(n);
        self.count -= n & 63;
    }

    /// Takes `n` bits that it holds, which may be none.
    #[inline(always)]
    pub(super) fn take(&mut self, n: u32) -> usize {
        let value = self.peek() & ((1 << n) - 1);
        self.skip(n);
        value
    }

    #[inline(never)]
    pub(super) fn number(&mut self, n: u32) -> usize {
        self.refill();
        self.take(n)
    }

    pub(super) fn flag(&mut self) -> bool {
        self.number(1) == 1
    }

    #[inline(always)]
    pub(super) fn overran(&self) -> bool {
        self.next as u64 * 8 - u64::from(self.count) > self.data.len() as u64 * 8
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; 8] {
    std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))
}
