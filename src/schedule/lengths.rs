//! Batches that each draw a sequence length, and are as large as a budget of tokens then allows.

use std::sync::Arc;

use super::random::{JS_LIMIT, Permutation, Purpose, Random};

/// As in timm, a batch that is at least this large is a multiple of it.
const MULTIPLE: u64 = 8;

#[derive(Clone, Debug)]
pub(crate) struct Lengths {
    /// The recipe's `seq_lens`.
    pub(crate) all: Arc<[u32]>,
    pub(crate) budget: u64,
}

impl Lengths {
    /// Cuts an epoch's indices into batches, and says which length each has. Every epoch has the same
    /// lengths in another order, and so as many batches.
    pub(super) fn batches(
        &self,
        mut indices: &[u64],
        seed: u64,
        epoch: u64,
    ) -> (Vec<Vec<u64>>, Vec<u8>) {
        let (random, mut drawn, mut left) =
            (Random::new(Purpose::Lengths, seed, 0), Vec::new(), indices.len() as u64);
        while left > 0 {
            let which = random.below(drawn.len() as u64, self.all.len() as u64);
            let most = (self.budget / u64::from(self.all[which as usize].max(1))).max(1);
            let size = left.min(if most < MULTIPLE { most } else { most - most % MULTIPLE });
            drawn.push((size as usize, which as u8));
            left -= size;
        }
        let batch = |at: u64| {
            let (size, which) = drawn[at as usize];
            (indices.split_off(..size).unwrap_or_default().to_vec(), which)
        };
        Permutation::new(drawn.len() as u64, random.branch(u64::MAX - epoch))
            .all()
            .into_iter()
            .map(batch)
            .unzip()
    }

    /// A draw's seed in a batch that has this one of `count` lengths. The recipe takes the length
    /// from the seed's remainder, so that a draw is still all that a worker needs.
    pub(super) fn seed(seed: u64, which: u64, count: u64) -> u64 {
        Random::new(Purpose::Lengths, seed, 1).below(0, JS_LIMIT / count) * count + which
    }
}
