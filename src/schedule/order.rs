//! The caller's keys, with the rules that put them in sequence.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::deal::{Deal, Last};
use super::{
    Lengths, MIXED_SHARDS, Mix, Rules, Sample, Sampling, Shard, TokenBudget, Wanted, Weights,
};
use crate::Error;
use crate::error::require;

/// Makes a key from its index.
pub(crate) type Keys<K> = Arc<dyn Fn(u64) -> K + Send + Sync>;
type ListPart<K> = dyn Fn(&Wanted) -> Result<(Rules, Keys<K>), Error> + Send + Sync;

/// Which keys an epoch holds, and in what sequence: a pure function of seed, epoch and position.
///
/// Clones share the keys. Options that contradict each other are refused when a loader starts.
#[derive(Clone)]
pub struct Order<K> {
    pub(crate) key: Keys<K>,
    /// Lists a part, if this is a stream of shards.
    pub(crate) list: Option<Arc<ListPart<K>>>,
    sampler: Option<Arc<dyn Fn(u64, u64) -> Sample + Send + Sync>>,
    rules: Rules,
    conflict: Option<Cow<'static, str>>,
    /// Spells the keys of a dataset, which say what shard each lies in.
    pub(crate) name: Option<fn(&K) -> String>,
}

impl Order<u64> {
    /// The keys `0..len`, without a list.
    pub fn range(len: u64) -> Self {
        Self::from_fn(len, |index| index)
    }
}

impl<K> Order<K> {
    /// Every key once, as listed. A `Vec` is moved in, not copied.
    pub fn new(keys: impl IntoIterator<Item = K>) -> Self
    where
        K: Clone + Send + Sync + 'static,
    {
        let keys: Vec<K> = keys.into_iter().collect();
        Self::from_fn(keys.len() as u64, move |index| keys[index as usize].clone())
    }

    /// `len` keys, each made from its index when it is needed.
    pub fn from_fn(len: u64, key: impl Fn(u64) -> K + Send + Sync + 'static) -> Self {
        let rules = Rules { len, ..Rules::default() };
        Self { key: Arc::new(key), list: None, sampler: None, rules, conflict: None, name: None }
    }

    /// A stream of so many `shards`, with a digest of their `names`. `list` gives a part's keys.
    pub(crate) fn stream(
        shards: u64,
        names: u32,
        list: impl Fn(&Wanted) -> Result<Self, Error> + Send + Sync + 'static,
    ) -> Self {
        let mut order = Self::from_fn(shards, |_| unreachable!("a stream's keys are its parts'"));
        (order.rules.stream, order.rules.window) = (Some(names), Some(MIXED_SHARDS));
        order.list = Some(Arc::new(move |wanted| list(wanted).map(|part| (part.rules, part.key))));
        order
    }

    /// Shuffles all keys, anew each epoch. The seed is below 2^53.
    pub fn shuffle(self, seed: u64) -> Self {
        self.seed(seed).sampling(Sampling::Shuffled)
    }

    /// Seeds weighted sampling, samplers and random augmentation, without shuffling.
    pub fn seed(mut self, seed: u64) -> Self {
        if self.rules.seed.replace(seed).is_some_and(|earlier| earlier != seed) {
            self.conflict = Some("the order was given two different seeds".into());
        }
        self
    }

    /// Keeps only this rank's positions.
    pub fn shard(mut self, shard: Shard) -> Self {
        self.rules.shard = shard;
        self
    }

    /// Says that the keys lie in blocks that are best loaded together, as a Parquet file's row
    /// groups are. `starts` has each block's first index, rising from 0.
    ///
    /// [`shuffle`](Self::shuffle) then shuffles the blocks, and the keys of a [`window`](Self::window) of them at a time.
    pub fn blocks(mut self, starts: impl Into<Arc<[u64]>>) -> Self {
        self.rules.blocks = Some(starts.into());
        self
    }

    /// How many blocks a shuffle mixes at a time, 3 by default; or how many shards of a stream, 16
    /// by default. A dataset sets it for its row groups.
    pub fn window(mut self, window: u64) -> Self {
        self.rules.window = Some(window);
        self
    }

    /// Takes the keys of several datasets in turn.
    pub(crate) fn mix(mut self, mix: Mix) -> Self {
        self.rules.mix = Some(mix);
        self
    }

    /// Ends each epoch of a stream after so many `samples`.
    pub(crate) fn limit(mut self, samples: u64) -> Self {
        self.rules.limit = Some(samples);
        self
    }

    /// The same order with no window of its own, as some stored exports have.
    pub(crate) fn narrow(mut self) -> Self {
        self.rules.window = None;
        self
    }

    /// Makes batches of like-sized keys, whose number times their most `tokens` is within `budget`.
    /// A key that is over it has a batch to itself. Ranks take the batches in turn.
    pub fn token_batches(mut self, tokens: impl Into<Arc<[u32]>>, budget: u64) -> Self {
        self.rules.tokens = Some(TokenBudget { tokens: tokens.into(), budget, rows: None });
        self
    }

    /// Makes batches of so many `rows`, which keys of these `lengths` fill up to `budget`.
    pub(crate) fn packed(mut self, lengths: Arc<[u32]>, budget: u64, rows: u64) -> Self {
        self.rules.tokens = Some(TokenBudget { tokens: lengths, budget, rows: Some(rows) });
        self
    }

    /// The same order, of what `change` makes of each index and its key.
    pub(crate) fn with_keys(self, change: impl Fn(u64, K) -> K + Send + Sync + 'static) -> Self
    where
        K: 'static,
    {
        let key = self.key;
        Self { key: Arc::new(move |index| change(index, key(index))), ..self }
    }

    /// Makes batches that each draw one of a recipe's `seq_lens`, and have as many keys as fit `budget`.
    pub(crate) fn drawn_lengths(mut self, seq_lens: &[u32], budget: u64) -> Self {
        self.rules.lengths = Some(Lengths { all: seq_lens.into(), budget });
        self
    }

    /// Has each key come so many `times` in a row, with another draw each time. The epoch stays as
    /// long, so it has fewer different keys. Ranks take positions in turn, and so share the repeats.
    pub fn repeat_each(mut self, times: u64) -> Self {
        self.rules.repeat_each = Some(times);
        self
    }

    /// Draws each epoch's keys by weight.
    pub fn weighted(self, weights: Weights) -> Self {
        self.sampling(Sampling::Weighted(weights))
    }

    /// Takes each epoch's indices from `sampler(seed, epoch)`, which may be called an epoch ahead.
    ///
    /// Sharding and resuming rely on the same answer for the same arguments.
    pub fn sampler(
        mut self,
        sampler: impl Fn(u64, u64) -> Vec<u64> + Send + Sync + 'static,
    ) -> Self {
        self.sampler = Some(Arc::new(move |seed, epoch| Sample::Indices(sampler(seed, epoch))));
        self.sampling(Sampling::Sampler)
    }

    /// As [`sampler`](Self::sampler), but it gives whole batches, which ranks take in turn.
    pub fn batch_sampler(
        mut self,
        sampler: impl Fn(u64, u64) -> Vec<Vec<u64>> + Send + Sync + 'static,
    ) -> Self {
        self.sampler = Some(Arc::new(move |seed, epoch| Sample::Batches(sampler(seed, epoch))));
        self.sampling(Sampling::BatchSampler)
    }

    /// The indices that this rank takes in `epoch`, in sequence. A stream of shards has none.
    pub fn indices(&self, epoch: u64) -> Result<Vec<u64>, Error> {
        self.iter_indices(epoch).map(Iterator::collect)
    }

    /// As [`indices`](Self::indices), but computed on the way: a shuffle takes no memory.
    pub fn iter_indices(&self, epoch: u64) -> Result<impl Iterator<Item = u64> + use<K>, Error> {
        Ok(self.iter_batches(epoch, Some(1024), false)?.flatten())
    }

    /// This rank's batches of indices in `epoch`, as a loader with these options deals them.
    pub(crate) fn iter_batches(
        &self,
        epoch: u64,
        batch_size: Option<usize>,
        drop_last: bool,
    ) -> Result<impl Iterator<Item = Vec<u64>> + use<K>, Error> {
        let rules = self.rules()?;
        require(self.list.is_none(), "a stream of shards has no indices")?;
        let sequence = rules.sequence(epoch, &mut |epoch| self.sample(epoch))?;
        let batch_size = batch_size.unwrap_or(1) as u64;
        let last = if drop_last { Last::Dropped } else { Last::Kept };
        let deal = Deal { shard: rules.shard, batch_size, last, start: 0 };
        let positions = sequence.positions;
        Ok((0..deal.batches(positions)).map(move |batch| sequence.at(deal.batch(positions, batch))))
    }

    /// The same order, on which no loader starts.
    pub(crate) fn refused(self, why: &str) -> Self {
        Self { conflict: Some(why.to_owned().into()), ..self }
    }

    pub(crate) fn rules(&self) -> Result<&Rules, Error> {
        match &self.conflict {
            Some(conflict) => Err(Error::Invalid(conflict.to_string())),
            None => self.rules.check().map(|()| &self.rules),
        }
    }

    pub(crate) fn sample(&self, epoch: u64) -> Result<Sample, Error> {
        let sampler =
            self.sampler.as_ref().ok_or(Error::Invalid("the order has no sampler".into()))?;
        Ok(sampler(self.rules.seed.unwrap_or(0), epoch))
    }

    fn sampling(mut self, sampling: Sampling) -> Self {
        if !matches!(std::mem::replace(&mut self.rules.sampling, sampling), Sampling::Listed) {
            self.conflict = Some(
                "choose one of shuffle, weighted, sampler and batch_sampler; seed() seeds the last three".into(),
            );
        }
        self
    }
}

impl<K> fmt::Debug for Order<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Rules { len, seed, shard, .. } = &self.rules;
        let mut order = f.debug_struct("Order");
        order.field("len", len).field("seed", seed).field("shard", shard).finish_non_exhaustive()
    }
}
