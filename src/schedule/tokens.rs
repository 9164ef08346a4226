//! Batches of like-sized pictures, under a budget of tokens.

use std::sync::Arc;

use super::random::{Permutation, Random};
use crate::Error;
use crate::error::require;

/// How many keys in a row are sorted by size. More would waste less on padding, and leave less of
/// the shuffle. Saved positions depend on it.
const SORTED_KEYS: usize = 4096;

/// Each key's tokens, and how many a batch may hold once it is padded to its longest.
#[derive(Clone, Debug)]
pub(crate) struct TokenBudget {
    pub(crate) tokens: Arc<[u32]>,
    pub(crate) budget: u64,
}

impl TokenBudget {
    pub(super) fn check(&self, len: u64) -> Result<(), Error> {
        let counts = self.tokens.len() as u64;
        require(self.budget > 0, "a batch's token budget must be at least 1")?;
        require(counts == len, format_args!("there are {counts} token counts for {len} keys"))
    }

    /// Cuts an epoch's indices into batches. A key that is over the budget has one to itself.
    pub(super) fn batches(&self, mut indices: Vec<u64>, shuffle: Option<Random>) -> Vec<Vec<u64>> {
        let tokens = |index: u64| u64::from(self.tokens[index as usize].max(1));
        let mut all = Vec::new();
        for (number, keys) in (0..).zip(indices.chunks_mut(SORTED_KEYS)) {
            keys.sort_by_key(|&index| tokens(index));
            let mut batches: Vec<Vec<u64>> = Vec::new();
            for &index in &*keys {
                match batches.last_mut() {
                    Some(batch) if (batch.len() as u64 + 1) * tokens(index) <= self.budget => {
                        batch.push(index);
                    }
                    _ => batches.push(vec![index]),
                }
            }
            match shuffle {
                Some(random) => {
                    let order = Permutation::new(batches.len() as u64, random.branch(number)).all();
                    all.extend(order.iter().map(|&at| std::mem::take(&mut batches[at as usize])));
                }
                None => all.append(&mut batches),
            }
        }
        all
    }
}
