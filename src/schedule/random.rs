//! Random numbers that are computed from their address, not drawn from a state.
//!
//! Saved positions depend on every bit of this file's output, so it must never change.

use crate::Error;
use crate::error::require;

/// The first whole number that JavaScript cannot tell from its neighbour.
pub(super) const JS_LIMIT: u64 = 1 << 53;

pub(crate) fn check_seed(seed: u64) -> Result<(), Error> {
    require(seed < JS_LIMIT, format_args!("the seed must be below 2^53, but is {seed}"))
}

/// What the numbers are for. Two purposes get unrelated numbers from one seed.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Shuffle = 1,
    Weights = 2,
    Buffer = 3,
    Retry = 4,
    Tokens = 5,
    Repeat = 6,
    StandIn = 7,
    Mix = 8,
    Lengths = 9,
}

/// The seed of the draw of an index that has come so many `times` before in its epoch.
pub(super) fn seed_of_repeat(seed: u64, times: u64) -> u64 {
    if times == 0 { seed } else { Random::new(Purpose::Repeat, seed, 0).below(times, JS_LIMIT) }
}

/// A SplitMix64 sequence, read at any place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Random(u64);

impl Random {
    pub(super) fn new(purpose: Purpose, seed: u64, epoch: u64) -> Self {
        Self(purpose as u64).branch(seed).branch(epoch)
    }

    /// An unrelated sequence for each `label`.
    pub(super) fn branch(self, label: u64) -> Self {
        Self(self.at(label))
    }

    fn at(self, place: u64) -> u64 {
        let mut x = self.0.wrapping_add(place.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ (x >> 31)
    }

    /// A whole number in `0..bound`.
    pub(super) fn below(self, place: u64, bound: u64) -> u64 {
        ((u128::from(self.at(place)) * u128::from(bound)) >> 64) as u64
    }

    /// A number in `[0, 1)`.
    pub(super) fn unit(self, place: u64) -> f64 {
        (self.at(place) >> 11) as f64 / JS_LIMIT as f64
    }
}

/// A shuffle of `0..len` that takes no memory: a Feistel network over the next power of two,
/// applied again until the result is in range.
#[derive(Clone, Debug)]
pub(super) struct Permutation {
    len: u64,
    low_bits: u32,
    high_bits: u32,
    rounds: [[Random; 2]; 4],
}

impl Permutation {
    pub(super) fn new(len: u64, random: Random) -> Self {
        // Narrower halves mix too slowly to make every order of a short list equally likely.
        let bits = (u64::BITS - len.saturating_sub(1).leading_zeros()).max(8);
        let rounds = [0, 2, 4, 6].map(|round| [random.branch(round), random.branch(round + 1)]);
        Self { len, low_bits: bits / 2, high_bits: bits - bits / 2, rounds }
    }

    /// `0..len` in this shuffle's sequence.
    pub(super) fn all(&self) -> Vec<u64> {
        let mut indices = Vec::from_iter(0..self.len);
        self.apply(&mut indices);
        indices
    }

    /// Turns positions, each below `len`, into their indices.
    pub(super) fn apply(&self, positions: &mut [u64]) {
        // One value's rounds wait on each other, so the processor is given four values at once.
        let (fours, rest) = positions.as_chunks_mut::<4>();
        fours.iter_mut().for_each(|four| *four = self.scramble(*four));
        rest.iter_mut().for_each(|one| [*one] = self.scramble([*one]));
        for index in positions {
            while *index >= self.len {
                [*index] = self.scramble([*index]);
            }
        }
    }

    fn scramble<const N: usize>(&self, values: [u64; N]) -> [u64; N] {
        let (low_mask, high_mask) = ((1 << self.low_bits) - 1, (1 << self.high_bits) - 1);
        let mut halves = values.map(|value| (value >> self.low_bits, value & low_mask));
        for [first, second] in self.rounds {
            halves.iter_mut().for_each(|(high, low)| *high ^= first.at(*low) & high_mask);
            halves.iter_mut().for_each(|(high, low)| *low ^= second.at(*high) & low_mask);
        }
        halves.map(|(high, low)| (high << self.low_bits) | low)
    }
}
