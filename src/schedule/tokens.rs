//! Batches under a budget of tokens: of like-sized pictures, or of rows that samples fill.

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
    /// With this, `budget` is that of a row, in which keys lie end to end, and a batch has so many rows.
    pub(crate) rows: Option<u64>,
}

impl TokenBudget {
    pub(super) fn check(&self, len: u64) -> Result<(), Error> {
        let counts = self.tokens.len() as u64;
        require(self.budget > 0, "a batch's token budget must be at least 1")?;
        require(counts == len, format_args!("there are {counts} token counts for {len} keys"))
    }

    fn of(&self, index: u64) -> u64 {
        self.tokens[index as usize].max(1).into()
    }

    /// Cuts an epoch's indices into batches. A key that is over the budget has one, or a row, to itself.
    pub(super) fn batches(&self, indices: Vec<u64>, shuffle: Option<Random>) -> Vec<Vec<u64>> {
        let (mut all, mut carried) = (Vec::new(), Vec::new());
        let count = indices.len().div_ceil(SORTED_KEYS) as u64;
        for (number, next) in (0..).zip(indices.chunks(SORTED_KEYS)) {
            let mut keys = std::mem::take(&mut carried);
            keys.extend_from_slice(next);
            keys.sort_by_key(|&index| self.of(index));
            let mut groups = if self.rows.is_some() { self.fill(keys) } else { self.cut(keys) };
            // The last row has what was left over, and the next keys can fill it.
            if self.rows.is_some() && number + 1 < count {
                carried = groups.pop().unwrap_or_default();
            }
            match shuffle {
                Some(random) => {
                    let order = Permutation::new(groups.len() as u64, random.branch(number)).all();
                    all.extend(order.iter().map(|&at| std::mem::take(&mut groups[at as usize])));
                }
                None => all.append(&mut groups),
            }
        }
        let Some(rows @ 2..) = self.rows else { return all };
        all.chunks(rows.try_into().unwrap_or(usize::MAX)).map(<[_]>::concat).collect()
    }

    /// Batches of neighbours among the `sorted` keys.
    fn cut(&self, sorted: Vec<u64>) -> Vec<Vec<u64>> {
        let mut batches: Vec<Vec<u64>> = Vec::new();
        for index in sorted {
            match batches.last_mut() {
                Some(batch) if (batch.len() as u64 + 1) * self.of(index) <= self.budget => {
                    batch.push(index);
                }
                _ => batches.push(vec![index]),
            }
        }
        batches
    }

    /// Rows that each take the longest key that fits, until none does: first fit, decreasing.
    fn fill(&self, mut sorted: Vec<u64>) -> Vec<Vec<u64>> {
        let mut rows = Vec::new();
        while let Some(&longest) = sorted.last() {
            let (mut row, mut room) = (Vec::new(), self.budget.max(self.of(longest)));
            let up_to = |keys: &[u64], most| keys.partition_point(|&it| self.of(it) <= most);
            while let Some(last) = up_to(&sorted, room).checked_sub(1) {
                let tokens = self.of(sorted[last]);
                // Keys of one length keep their order.
                row.push(sorted.remove(up_to(&sorted, tokens - 1)));
                room -= tokens;
            }
            rows.push(row);
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::{Random, SORTED_KEYS, TokenBudget};
    use crate::schedule::random::Purpose;

    #[test]
    fn rows_hold_each_key_once_and_waste_little_even_if_a_few_hold_all_that_is_sorted() {
        let (mut random, len) = (fastrand::Rng::with_seed(1), 5 * SORTED_KEYS as u64 + 7);
        let tokens = Vec::from_iter((0..len).map(|_| random.u32(20..1500)));
        for budget in [2048, 8192, 1 << 18] {
            let packing = TokenBudget { tokens: tokens.clone().into(), budget, rows: Some(1) };
            let shuffle = Some(Random::new(Purpose::Tokens, 7, 0));
            let rows = packing.batches((0..len).collect(), shuffle);
            let used = Vec::from_iter(
                rows.iter().map(|row| row.iter().map(|&at| packing.of(at)).sum::<u64>()),
            );
            assert!(used.iter().all(|&used| used <= budget));
            let fewest = used.iter().sum::<u64>().div_ceil(budget);
            assert!(rows.len() as u64 <= fewest + fewest / 50, "{} rows for {fewest}", rows.len());

            let threes =
                TokenBudget { rows: Some(3), ..packing }.batches((0..len).collect(), shuffle);
            assert_eq!((threes.len(), threes.concat()), (rows.len().div_ceil(3), rows.concat()));
            let mut keys = rows.concat();
            keys.sort_unstable();
            assert!(keys.into_iter().eq(0..len));
        }
    }
}
