//! One epoch's sequence of indices, and how it is dealt to ranks and cut into batches.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::blocks::BlockShuffle;
use super::mix::Mixed;
use super::random::{Permutation, Purpose, Random, check_seed};
use super::{Lengths, Mix, Shard, TokenBudget, Weights};
use crate::Error;
use crate::error::require;

/// An order without its keys: all that scheduling needs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    pub(crate) len: u64,
    pub(crate) seed: Option<u64>,
    pub(crate) sampling: Sampling,
    pub(crate) shard: Shard,
    /// The first index of each run of keys that are best loaded together.
    pub(crate) blocks: Option<Arc<[u64]>>,
    /// How many blocks, or shards of a stream, a shuffle mixes at a time.
    pub(crate) window: Option<u64>,
    pub(crate) tokens: Option<TokenBudget>,
    /// If the keys are the shards of a stream, a digest of their names.
    pub(crate) stream: Option<u32>,
    /// An epoch of a stream ends after so many samples, on all ranks together.
    pub(crate) limit: Option<u64>,
    pub(crate) mix: Option<Mix>,
    pub(crate) lengths: Option<Lengths>,
    /// Each index comes so many times in a row, and the epoch stays as long.
    pub(crate) repeat_each: Option<u64>,
}

/// How an epoch's indices are chosen.
#[derive(Clone, Debug, Default)]
pub(crate) enum Sampling {
    #[default]
    Listed,
    Shuffled,
    Weighted(Weights),
    /// The driver gives each epoch's [`Sample::Indices`].
    Sampler,
    /// The driver gives each epoch's [`Sample::Batches`].
    BatchSampler,
}

/// What the caller's sampler returned for one epoch.
#[derive(Debug)]
pub(crate) enum Sample {
    Indices(Vec<u64>),
    Batches(Vec<Vec<u64>>),
}

/// Runs the caller's sampler for an epoch.
pub(crate) type Sampler<'a> = &'a mut dyn FnMut(u64) -> Result<Sample, Error>;

/// One epoch's positions, before any rank takes its share.
#[derive(Debug)]
pub(super) struct Sequence {
    pub(super) positions: u64,
    kind: Kind,
    /// How many lengths there are, and which of them each batch has.
    lengths: Option<(u64, Vec<u8>)>,
}

#[derive(Debug)]
enum Kind {
    Listed,
    Shuffled(Permutation),
    Blocks(BlockShuffle),
    Weighted(Weights, Random),
    Sampled(Sample),
    Mixed(Mixed),
    Repeated(Box<Sequence>, u64),
}

impl Rules {
    pub(super) fn check(&self) -> Result<(), Error> {
        check_seed(self.seed.unwrap_or(0))?;
        require(self.window != Some(0), "a window must be at least 1")?;
        let is_shuffled = matches!(self.sampling, Sampling::Shuffled);
        let is_plain = matches!(self.sampling, Sampling::Listed) && self.seed.is_none();
        require(
            self.stream.is_none() || is_shuffled || is_plain,
            "a stream of shards takes no order but a shuffle",
        )?;
        require(
            self.mix.is_none() || is_shuffled || matches!(self.sampling, Sampling::Listed),
            "mix takes no weights and no sampler",
        )?;
        require(
            self.limit.is_none() || self.tokens.is_none(),
            "a stream takes a number of samples or a token budget, not both",
        )?;
        if let Some(times) = self.repeat_each {
            require(times > 0, "repeat_each must be at least 1")?;
            require(
                self.stream.is_none()
                    && self.tokens.is_none()
                    && !matches!(self.sampling, Sampling::BatchSampler),
                "repeat_each takes no stream, no batch sampler, no pack_tokens, and no batch_tokens without seq_lens",
            )?;
        }
        if let Some(lengths) = &self.lengths {
            require(lengths.budget > 0, "a batch's token budget must be at least 1")?;
            require(
                self.limit.is_none() && !matches!(self.sampling, Sampling::BatchSampler),
                "seq_lens take no batch sampler, and in a stream no number of samples",
            )?;
        }
        if let Some(starts) = &self.blocks {
            require(
                starts.is_sorted()
                    && starts.first().is_none_or(|&first| first == 0)
                    && starts.last() <= Some(&self.len),
                "the starts of the blocks must rise from 0, and lie among the keys",
            )?;
        }
        if let Some(tokens) = &self.tokens {
            tokens.check(self.len)?;
            require(
                !matches!(self.sampling, Sampling::BatchSampler),
                "choose one of a batch sampler and a token budget",
            )?;
        }
        let Sampling::Weighted(weights) = &self.sampling else { return Ok(()) };
        require(
            weights.keys() == self.len,
            format_args!("there are {} weights for {} keys", weights.keys(), self.len),
        )
    }

    /// The window, where it makes a difference.
    pub(crate) fn mixed(&self) -> Option<u64> {
        let has_groups = self.blocks.is_some() || self.stream.is_some();
        self.window.filter(|_| has_groups && matches!(self.sampling, Sampling::Shuffled))
    }

    /// Whether each position is a whole batch.
    pub(super) fn makes_batches(&self) -> bool {
        matches!(self.sampling, Sampling::BatchSampler) || self.budget().is_some()
    }

    /// The tokens that a batch may hold, if they decide its size.
    pub(super) fn budget(&self) -> Option<u64> {
        self.tokens.as_ref().map(|it| it.budget).or(self.lengths.as_ref().map(|it| it.budget))
    }

    /// A digest of what shapes the order, and its kind does not tell.
    pub(super) fn shape(&self) -> Option<u32> {
        let is_shuffled = matches!(self.sampling, Sampling::Shuffled);
        let mix =
            self.mix.as_ref().filter(|_| self.budget().is_some()).map(|it| it.digest(is_shuffled));
        let lengths = self.lengths.as_ref().map_or(&[][..], |it| &it.all);
        let times = self.repeat_each.unwrap_or(1);
        let mut hasher = crc32fast::Hasher::new_with_initial(mix.unwrap_or(0));
        hasher.update(&times.to_le_bytes());
        lengths.iter().for_each(|length| hasher.update(&length.to_le_bytes()));
        let rows = self.tokens.as_ref().and_then(|it| it.rows);
        rows.inspect(|rows| hasher.update(&rows.to_le_bytes()));
        (mix.is_some() || !lengths.is_empty() || times > 1 || rows.is_some())
            .then(|| hasher.finalize())
    }

    /// Whether an epoch can hold an index more than once.
    pub(super) fn may_repeat(&self) -> bool {
        match &self.sampling {
            _ if self.repeat_each > Some(1) => true,
            Sampling::Listed | Sampling::Shuffled => self.mix.is_some(),
            Sampling::Weighted(weights) => weights.replaces(),
            Sampling::Sampler | Sampling::BatchSampler => true,
        }
    }

    pub(super) fn sequence(&self, epoch: u64, sampler: Sampler<'_>) -> Result<Sequence, Error> {
        let mut sequence = self.of_keys(epoch, sampler)?;
        if let Some(times @ 2..) = self.repeat_each {
            sequence = Sequence::new(sequence.positions, Kind::Repeated(sequence.into(), times));
        }
        let batched =
            |all: Vec<_>| Sequence::new(all.len() as u64, Kind::Sampled(Sample::Batches(all)));
        if let Some(lengths) = &self.lengths {
            let indices = sequence.at(0..sequence.positions);
            let (batches, which) = lengths.batches(&indices, self.seed.unwrap_or(0), epoch);
            return Ok(Sequence {
                lengths: Some((lengths.all.len() as u64, which)),
                ..batched(batches)
            });
        }
        let Some(budget) = &self.tokens else { return Ok(sequence) };
        let shuffle = (!matches!(self.sampling, Sampling::Listed))
            .then(|| Random::new(Purpose::Tokens, self.seed.unwrap_or(0), epoch));
        Ok(batched(budget.batches(sequence.at(0..sequence.positions), shuffle)))
    }

    /// The sequence of rules that have no sampler.
    pub(super) fn unsampled(&self, epoch: u64) -> Sequence {
        self.sequence(epoch, &mut |_| unreachable!("there is no sampler"))
            .expect("only one can fail")
    }

    fn of_keys(&self, epoch: u64, sampler: Sampler<'_>) -> Result<Sequence, Error> {
        if let Some(mix) = &self.mix {
            let kind = Kind::Mixed(Mixed::new(mix, self, epoch));
            return Ok(Sequence::new(mix.samples(), kind));
        }
        let seed = self.seed.unwrap_or(0);
        let (positions, kind) = match &self.sampling {
            Sampling::Listed => (self.len, Kind::Listed),
            Sampling::Shuffled => {
                let random = Random::new(Purpose::Shuffle, seed, epoch);
                (
                    self.len,
                    match &self.blocks {
                        Some(starts) => {
                            Kind::Blocks(BlockShuffle::new(starts, self.len, self.window, random))
                        }
                        None => Kind::Shuffled(Permutation::new(self.len, random)),
                    },
                )
            }
            Sampling::Weighted(weights) => {
                let random = Random::new(Purpose::Weights, seed, epoch);
                let kind = if weights.replaces() {
                    Kind::Weighted(weights.clone(), random)
                } else {
                    Kind::Sampled(Sample::Indices(weights.draw_distinct(random)))
                };
                (weights.samples(), kind)
            }
            Sampling::Sampler | Sampling::BatchSampler => {
                let sample = sampler(epoch)?;
                let (positions, largest) = match &sample {
                    Sample::Indices(indices) => (indices.len(), indices.iter().max()),
                    Sample::Batches(batches) => (batches.len(), batches.iter().flatten().max()),
                };
                if let Some(&index) = largest {
                    require(
                        index < self.len,
                        format_args!(
                            "the sampler gave index {index} in epoch {epoch}, but there are {} keys",
                            self.len
                        ),
                    )?;
                }
                (positions as u64, Kind::Sampled(sample))
            }
        };
        Ok(Sequence::new(positions, kind))
    }
}

/// What becomes of the last positions, if they are too few for a whole batch on every rank.
#[derive(Clone, Copy, Debug)]
pub(super) enum Last {
    Kept,
    Dropped,
    /// A rank that gets none of them has an empty batch.
    OnEveryRank,
}

/// How one rank cuts a sequence, from global position `start` on, into batches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Deal {
    pub(super) shard: Shard,
    pub(super) batch_size: u64,
    pub(super) last: Last,
    pub(super) start: u64,
}

impl Deal {
    /// The positions that one batch on every rank covers.
    pub(super) fn round(self) -> u64 {
        self.shard.world().saturating_mul(self.batch_size)
    }

    /// The same, of whole batches only.
    pub(super) fn whole(self) -> Self {
        Self { last: Last::Dropped, ..self }
    }

    /// How many batches this rank has, of a sequence with so many `positions`.
    pub(super) fn batches(self, positions: u64) -> u64 {
        let left = positions.saturating_sub(self.start);
        match self.last {
            Last::Kept => left.saturating_sub(self.shard.rank()).div_ceil(self.round()),
            Last::Dropped => left / self.round(),
            Last::OnEveryRank => left.div_ceil(self.round()),
        }
    }

    /// The global position once every rank has delivered `batches` batches.
    pub(super) fn after(self, positions: u64, batches: u64) -> u64 {
        self.start.saturating_add(batches.saturating_mul(self.round())).min(positions)
    }

    /// The global positions in this rank's `batch`.
    pub(super) fn batch(self, positions: u64, batch: u64) -> impl Iterator<Item = u64> + Clone {
        let (first, end) = (self.after(positions, batch), self.after(positions, batch + 1));
        (0..self.shard.share_of(end - first)).map(move |nth| first + self.shard.nth(nth))
    }
}

/// How often each index has come in an epoch's sequence, on any rank.
#[derive(Debug, Default)]
pub(super) struct Repeats {
    times: BTreeMap<u64, u64>,
    /// The global position up to which they are counted.
    counted: u64,
}

impl Repeats {
    /// For each index of this rank's `batch`, how often it came before. Batches must rise.
    pub(super) fn before(&mut self, sequence: &Sequence, deal: Deal, batch: u64) -> Vec<u64> {
        let (first, end) =
            (deal.after(sequence.positions, batch), deal.after(sequence.positions, batch + 1));
        let mut own = Vec::new();
        for position in std::mem::replace(&mut self.counted, end)..end {
            let is_own = position >= first && deal.shard.takes(position - first);
            for index in sequence.at([position].into_iter()) {
                let times = self.times.entry(index).or_default();
                own.extend(is_own.then_some(*times));
                *times += 1;
            }
        }
        own
    }
}

impl Sequence {
    fn new(positions: u64, kind: Kind) -> Self {
        Self { positions, kind, lengths: None }
    }

    /// What `seed` becomes in the draws at this position.
    pub(super) fn seed_at(&self, position: u64, seed: u64) -> u64 {
        let Some((count, which)) = &self.lengths else { return seed };
        which
            .get(position as usize)
            .map_or(seed, |&which| Lengths::seed(seed, which.into(), *count))
    }

    /// How many indices it has, on all ranks.
    pub(super) fn samples(&self) -> u64 {
        match &self.kind {
            Kind::Sampled(Sample::Batches(list)) => list.iter().map(|it| it.len() as u64).sum(),
            _ => self.positions,
        }
    }

    /// The indices at these positions.
    pub(super) fn at(&self, positions: impl Iterator<Item = u64>) -> Vec<u64> {
        match &self.kind {
            Kind::Blocks(shuffle) => positions.map(|p| shuffle.index(p)).collect(),
            Kind::Listed => positions.collect(),
            Kind::Mixed(mixed) => positions.map(|p| mixed.index(p)).collect(),
            Kind::Repeated(once, times) => {
                once.at(Vec::from_iter(positions.map(|p| p / times)).into_iter())
            }
            Kind::Shuffled(permutation) => {
                let mut indices: Vec<_> = positions.collect();
                permutation.apply(&mut indices);
                indices
            }
            Kind::Weighted(weights, random) => {
                positions.map(|p| weights.draw(*random, p)).collect()
            }
            Kind::Sampled(Sample::Indices(list)) => positions.map(|p| list[p as usize]).collect(),
            Kind::Sampled(Sample::Batches(list)) => {
                positions.flat_map(|p| &list[p as usize]).copied().collect()
            }
        }
    }
}
