//! A stream of shards as parts: which shards each has, and the order of its samples.
//!
//! A part is a few shards, listed as one dataset, so that nothing waits for an index of them all.

use super::position::VERSION;
use super::{Lengths, Rules, Sampling, Shard, ShardPosition};
use crate::Error;
use crate::error::require;

/// How many shards a part has, unless a position says.
const SHARDS_PER_PART: u64 = 4;
/// How many it has under a shuffle, which mixes no more.
pub(crate) const MIXED_SHARDS: u64 = 16;
/// A shuffled stream takes the first shards of its first epoch as so many parts, each a slice of all
/// of them that is as large as those before it together. So it starts before it has them whole.
pub(crate) const SLICES: u64 = 13;

/// A part that the driver must list.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Wanted {
    pub(crate) epoch: u64,
    pub(crate) part: u64,
    /// Its shards, by their places in the stream's list.
    pub(crate) shards: Vec<u64>,
    /// The only slice of them that it has.
    pub(crate) slice: Option<u64>,
    /// The seed of its draws, whose epoch is 0.
    pub(crate) seed: u64,
}

/// A pure function of seed, epoch and rank.
#[derive(Clone, Debug)]
pub(super) struct Route {
    /// The order of the shards, of which this rank lists its share.
    shards: Rules,
    /// This rank's share of each part's samples.
    samples: Shard,
    lengths: Option<Lengths>,
    start: ShardPosition,
}

impl Route {
    /// Ranks that must have equally many batches all list every part, and are dealt its samples as
    /// those of any order. Others take whole shards, unless those are too few.
    pub(super) fn new(rules: &Rules, is_even: bool) -> Option<Self> {
        let (all, rank) = (Shard::default(), if is_even { Shard::default() } else { rules.shard });
        let (shard, samples) = if rules.len >= rank.world() { (rank, all) } else { (all, rank) };
        let start = ShardPosition {
            version: VERSION,
            seed: rules.seed,
            shards: rules.len,
            names: Some(rules.stream?),
            rank: [rank.rank(), rank.world()],
            epoch: 0,
            window: rules.mixed(),
            batch: 0,
            part: 0,
            done: rules.limit.map(|_| 0),
            within: None,
        };
        let shards = Rules { shard, tokens: None, lengths: None, ..rules.clone() };
        Some(Self { shards, samples, lengths: rules.lengths.clone(), start })
    }

    pub(super) fn start(&self, epoch: u64) -> ShardPosition {
        ShardPosition { epoch, ..self.start }
    }

    /// Refuses another stream's position.
    pub(super) fn check(&self, from: ShardPosition) -> Result<(), Error> {
        let spell = |at: ShardPosition| {
            let ShardPosition { version, seed, shards, rank: [rank, world], .. } = at;
            let seed = seed.map_or("no seed".into(), |seed| format!("seed {seed}"));
            format!("rank {rank} of {world} in {shards} shards with {seed} (version {version})")
        };
        let (saved, own) = (spell(from), spell(self.start));
        require(
            saved == own,
            format_args!("cannot resume: the position is of {saved}, not {own}"),
        )?;
        require(
            from.names.is_none() || from.names == self.start.names,
            "cannot resume: the position is of other shards",
        )
    }

    /// How many samples the lap that starts `at` may have, from the start of its first part.
    pub(super) fn left(&self, at: ShardPosition) -> Option<u64> {
        let [rank, world] = self.start.rank;
        let own = Shard::new(rank, world).ok()?.share_of(self.shards.limit?);
        Some(own.saturating_sub(at.done.unwrap_or(0)))
    }

    /// How many parts this rank has in the epoch of `at`.
    pub(super) fn parts(&self, at: ShardPosition) -> u64 {
        self.shards.shard.share_of(self.shards.len).div_ceil(width(at)) + early_slices(at)
    }

    pub(super) fn wanted(&self, at: ShardPosition) -> Wanted {
        let (Rules { shard, len, .. }, ShardPosition { epoch, part, .. }) = (&self.shards, at);
        let first = part.saturating_sub(early_slices(at)) * width(at);
        let own = first..shard.share_of(*len).min(first.saturating_add(width(at)));
        let slice = (early_slices(at) > 0 && part < SLICES).then_some(part);
        let sequence = self.shards.unsampled(epoch);
        let shards = sequence.at(own.map(|nth| shard.nth(nth)));
        Wanted { epoch, part, shards, slice, seed: self.seed(at) }
    }

    /// The rules of a part, from those that it was listed with. They are good for epoch 0.
    pub(super) fn order(&self, at: ShardPosition, listed: Rules) -> Rules {
        let (seed, window) = (Some(self.seed(at)), at.window.and(listed.window));
        let sampling =
            if self.start.seed.is_some() { Sampling::Shuffled } else { Sampling::Listed };
        Rules {
            seed,
            window,
            sampling,
            shard: self.samples,
            lengths: self.lengths.clone(),
            ..listed
        }
    }

    /// Each part counts its samples from 0, so each needs its own seed for its draws to differ.
    fn seed(&self, at: ShardPosition) -> u64 {
        let (epoch, part) = (at.epoch, at.part.wrapping_sub(early_slices(at)));
        let mix = |seed: u64, word: u64| {
            (seed.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let words = [self.start.seed.unwrap_or(0), epoch, part, self.shards.shard.rank()];
        words.into_iter().fold(1, mix) >> 11
    }
}

/// How many parts come before the last slice.
fn early_slices(at: ShardPosition) -> u64 {
    if at.epoch == 0 && at.window.is_some() { SLICES - 1 } else { 0 }
}

fn width(at: ShardPosition) -> u64 {
    at.window.unwrap_or(SHARDS_PER_PART).max(1)
}
