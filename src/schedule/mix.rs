//! Several datasets mixed by weight: a function from a position to a dataset, and a place in it.
//!
//! The datasets take turns, as evenly as their weights allow. Each goes through all of its samples
//! before any comes again, and goes on in the next epoch from where it was.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::deal::Sequence;
use super::random::{JS_LIMIT, Permutation, Purpose, Random};
use super::weights::count_positive;
use super::{Rules, Sampling};
use crate::Error;
use crate::error::require;
use crate::lock::lock;

/// A shuffle mixes the turns of so many positions, or each rank might always get one dataset.
const STRETCH: u64 = 1024;
const SHARE_BITS: u32 = 32;

#[derive(Clone, Debug)]
pub(crate) struct Mix {
    /// Each dataset's indices, and its share of the turns that those before it leave.
    datasets: Arc<[(Range<u64>, u64)]>,
    samples: u64,
}

impl Mix {
    /// The datasets lie one after the other among `len` keys. An epoch has so many `samples`.
    pub(crate) fn new(
        weights: &[f64],
        starts: &[u64],
        len: u64,
        samples: Option<u64>,
    ) -> Result<Self, Error> {
        require(!starts.is_empty(), "mix takes inputs, not a subset of them or a lazy dataset")?;
        let (given, inputs) = (weights.len(), starts.len());
        require(given == inputs, format_args!("mix has {given} weights for {inputs} inputs"))?;
        count_positive(weights).map_err(|why| Error::Invalid(format!("mix: {why}")))?;
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let (mut datasets, mut rest, mut end) = (Vec::new(), 0.0, len);
        for (input, (weight, &start)) in weights.iter().zip(starts).enumerate().rev() {
            let why = format_args!("mix: input {input} has a weight, but no samples");
            require(start < end || *weight == 0.0, why)?;
            rest += weight / largest;
            let share = (weight / largest / rest * (1_u64 << SHARE_BITS) as f64) as u64;
            datasets.push((start..std::mem::replace(&mut end, start), share));
        }
        Ok(Self { datasets: datasets.into_iter().rev().collect(), samples: samples.unwrap_or(len) })
    }

    pub(super) fn samples(&self) -> u64 {
        self.samples
    }

    /// Tells it from the mixes that have another order.
    pub(super) fn digest(&self, is_shuffled: bool) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(is_shuffled.into());
        let words = self.datasets.iter().flat_map(|(indices, share)| [indices.end, *share]);
        words.chain([self.samples]).for_each(|word| hasher.update(&word.to_le_bytes()));
        hasher.finalize()
    }

    /// The dataset that has this turn, and how many turns it has had before.
    fn whose(&self, mut turn: u128) -> (usize, u64) {
        for (dataset, (_, share)) in self.datasets.iter().enumerate() {
            let among =
                |turns| (turns * u128::from(*share) + (1 << (SHARE_BITS - 1))) >> SHARE_BITS;
            if among(turn + 1) > among(turn) {
                return (dataset, among(turn) as u64);
            }
            turn -= among(turn);
        }
        unreachable!("the last dataset with a weight takes all that is left")
    }
}

/// One epoch of a mix.
#[derive(Debug)]
pub(super) struct Mixed {
    mix: Mix,
    first_turn: u64,
    shuffle: Option<Random>,
    /// The order of each dataset alone.
    orders: Vec<Rules>,
    /// For each dataset, its last odd pass and its last even one, with their numbers.
    passes: Mutex<Vec<Option<(u64, Sequence)>>>,
}

impl Mixed {
    pub(super) fn new(mix: &Mix, all: &Rules, epoch: u64) -> Self {
        let random = Random::new(Purpose::Mix, all.seed.unwrap_or(0), 0);
        let order = |(dataset, (indices, _)): (u64, &(Range<u64>, u64))| {
            let own = |starts: &Arc<[u64]>| {
                let later = starts.iter().filter(|&&at| at > indices.start && at < indices.end);
                [0].into_iter().chain(later.map(|at| at - indices.start)).collect()
            };
            Rules {
                len: indices.end - indices.start,
                seed: Some(random.below(dataset, JS_LIMIT)),
                sampling: all.sampling.clone(),
                blocks: all.blocks.as_ref().map(own),
                window: all.window,
                ..Rules::default()
            }
        };
        let is_shuffled = matches!(all.sampling, Sampling::Shuffled);
        Self {
            mix: mix.clone(),
            first_turn: epoch.wrapping_mul(mix.samples),
            shuffle: is_shuffled.then(|| random.branch(u64::MAX).branch(epoch)),
            orders: (0..).zip(mix.datasets.iter()).map(order).collect(),
            passes: Mutex::new((0..2 * mix.datasets.len()).map(|_| None).collect()),
        }
    }

    pub(super) fn index(&self, position: u64) -> u64 {
        let (start, mut offset) = (position - position % STRETCH, [position % STRETCH]);
        if let Some(random) = self.shuffle {
            let len = STRETCH.min(self.mix.samples - start);
            Permutation::new(len, random.branch(start)).apply(&mut offset);
        }
        let (dataset, before) =
            self.mix.whose(self.first_turn.wrapping_add(start + offset[0]).into());
        let (order, mut passes) = (&self.orders[dataset], lock(&self.passes));
        let pass = before / order.len;
        let kept = &mut passes[2 * dataset + pass as usize % 2];
        kept.take_if(|(number, _)| *number != pass);
        let (_, sequence) = kept.get_or_insert_with(|| (pass, order.unsampled(pass)));
        self.mix.datasets[dataset].0.start + sequence.at([before % order.len].into_iter())[0]
    }
}
