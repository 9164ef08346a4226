//! Many shards as a stream: which ones a rank takes next.
//!
//! An epoch is a sequence of parts. A part is a few shards, listed as one dataset and loaded in an
//! order of its own, so that nothing waits for an index of them all.

use std::sync::Arc;

use super::{Place, Sample, Sink, Unopened};
use crate::error::require;
use crate::{Error, Order, Shard, ShardPosition};

/// How many shards a part has, and so how many a shuffle mixes.
const SHARDS_PER_PART: usize = 4;
const VERSION: u32 = 1;

/// Takes the shards that a lister names, unopened.
#[derive(Default)]
pub(crate) struct Names(Vec<Unopened>);

impl Sink for Names {
    const OPENS_SHARDS: bool = false;

    fn push(&mut self, first: Sample, _: u64) -> Result<(), Error> {
        match (Unopened::of(&first), &first.place) {
            (Some(shard), _) => self.0.push(shard),
            (_, Place::Failed(failure)) => return Err(Error::Io(failure.to_string())),
            _ => {
                let why = format!("{} is not a tar, zip or Parquet file, or a table", first.key());
                return Err(Error::Invalid(why));
            }
        }
        Ok(())
    }

    fn len(&self) -> u64 {
        self.0.len() as u64
    }
}

/// Deals shards to ranks and parts: a pure function of seed, epoch and rank.
#[derive(Clone, Debug)]
pub(crate) struct Dealer {
    pub shards: Arc<[Unopened]>,
    pub seed: Option<u64>,
    pub rank: Shard,
}

impl Dealer {
    pub fn new(names: Names) -> Self {
        Self { shards: names.0.into(), seed: None, rank: Shard::default() }
    }

    /// The start of an epoch.
    pub fn start(&self, epoch: u64) -> ShardPosition {
        let (shards, rank) = (self.shards.len() as u64, [self.rank.rank(), self.rank.world()]);
        ShardPosition {
            version: VERSION,
            seed: self.seed,
            shards,
            rank,
            epoch,
            part: 0,
            within: None,
        }
    }

    /// Refuses another stream's position.
    pub fn check(&self, from: ShardPosition) -> Result<(), Error> {
        let start = self.start(from.epoch);
        let spell = |at: ShardPosition| {
            let ShardPosition { version, seed, shards, rank: [rank, world], .. } = at;
            let seed = seed.map_or("no seed".into(), |seed| format!("seed {seed}"));
            format!("rank {rank} of {world} in {shards} shards with {seed} (version {version})")
        };
        require(
            ShardPosition { part: 0, within: None, ..from } == start,
            format_args!("cannot resume: the position is of {}, not {}", spell(from), spell(start)),
        )
    }

    /// What is left of the epoch at `from`: each part's own position, and its shards.
    pub fn parts(&self, from: ShardPosition) -> Result<Vec<(ShardPosition, Vec<Unopened>)>, Error> {
        self.check(from)?;
        let start = self.start(from.epoch);
        let order = Order::range(start.shards).shard(self.ranks().0);
        let numbers = self.seed.into_iter().fold(order, Order::shuffle).indices(from.epoch)?;
        let part = |(part, numbers): (u64, &[u64])| {
            let within = from.within.filter(|_| part == from.part);
            let shards = numbers.iter().map(|&number| self.shards[number as usize].clone());
            (ShardPosition { part, within, ..start }, shards.collect())
        };
        let parts = (0..).zip(numbers.chunks(SHARDS_PER_PART));
        Ok(parts.filter(|(part, _)| *part >= from.part).map(part).collect())
    }

    /// The order of the part at `at`, from that of its dataset. It is good for one epoch.
    pub fn order<K>(&self, at: &ShardPosition, listed: Order<K>) -> Order<K> {
        // Each part counts its samples from 0, so each needs its own seed for its draws to differ.
        let mix = |seed: u64, word: u64| {
            (seed.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let words = [self.seed.unwrap_or(0), at.epoch, at.part, self.ranks().0.rank()];
        let (seed, listed) = (words.into_iter().fold(1, mix) >> 11, listed.shard(self.ranks().1));
        if self.seed.is_some() { listed.shuffle(seed) } else { listed.seed(seed) }
    }

    /// How ranks share the shards, and a part's samples: whole shards, unless they are too few.
    fn ranks(&self) -> (Shard, Shard) {
        match self.shards.len() as u64 >= self.rank.world() {
            true => (self.rank, Shard::default()),
            false => (Shard::default(), self.rank),
        }
    }
}
