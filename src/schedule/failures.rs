//! Which failures a loader logs, and when they are so many that its epoch must end.

use std::collections::BTreeSet;

use crate::error::require;
use crate::{Error, Failure};

/// How many of an epoch's failures are logged one by one.
const MOST_LOGGED: u64 = 10;
const MOST_IN_A_ROW: u64 = 1000;
/// So many failures are never too large a share, however small the epoch.
const ALWAYS_ALLOWED: u64 = 16;
const DEFAULT_SHARE: f64 = 0.1;

/// One rank's count of an epoch. Its driver writes what it [`says`](Self::says) to the host's log.
#[derive(Debug)]
pub(crate) struct Failures {
    max_share: f64,
    count: Count,
    lines: Vec<String>,
}

#[derive(Debug, Default)]
struct Count {
    is_resumed: bool,
    loaded: u64,
    failed: u64,
    in_a_row: u64,
    first: Option<Failure>,
    /// The files that the samples lay in, and how many samples lay in any.
    shards: BTreeSet<String>,
    in_shards: u64,
    /// The failed keys that lay in none. They may be shards that could not be listed.
    loose: Vec<String>,
}

/// A batch, as far as it matters here.
pub(crate) struct Counted<'a> {
    pub(crate) loaded: u64,
    pub(crate) errors: &'a [Failure],
    /// Each error's place in the batch, among the samples that loaded.
    pub(crate) slots: &'a [usize],
    /// About how many samples this rank's epoch has. A stream cannot tell.
    pub(crate) epoch_samples: Option<u64>,
}

/// The archive or Parquet file in a key such as `a.tar::1.jpg` or `a.parquet[1]`.
fn shard_in(key: &str) -> Option<&str> {
    let row = || key.strip_suffix(']')?.rsplit_once('[');
    key.rsplit_once("::").or_else(row).map(|(shard, _)| shard)
}

impl Failures {
    pub(crate) fn new(max_share: Option<f64>) -> Result<Self, Error> {
        let max_share = max_share.unwrap_or(DEFAULT_SHARE);
        require(
            (0.0..=1.0).contains(&max_share),
            format_args!("max_failures is a share of the epoch, from 0 to 1, not {max_share}"),
        )?;
        Ok(Self { max_share, count: Count::default(), lines: Vec::new() })
    }

    /// An epoch begins, at its start unless it `is_resumed`.
    pub(crate) fn begin(&mut self, is_resumed: bool) {
        self.count = Count { is_resumed, ..Count::default() };
    }

    /// The key of a sample that loaded. These tell how much a lost shard has cost.
    pub(crate) fn see(&mut self, key: &str) {
        let (Some(shard), count) = (shard_in(key), &mut self.count) else { return };
        count.in_shards += 1;
        if !count.shards.contains(shard) {
            count.shards.insert(shard.into());
        }
    }

    /// Counts a batch. An error ends the epoch: after this batch, or in its place if it is empty.
    pub(crate) fn deliver(&mut self, batch: Counted<'_>) -> Result<(), Error> {
        let (mut after_last, mut longest) = (0, 0);
        for (failure, &slot) in batch.errors.iter().zip(batch.slots) {
            self.see(&failure.key);
            let count = &mut self.count;
            count.in_a_row = if slot == after_last { count.in_a_row + 1 } else { 1 };
            (after_last, longest) = (slot + 1, longest.max(count.in_a_row));
            count.failed += 1;
            count.first.get_or_insert_with(|| failure.clone());
            count.loose.extend(shard_in(&failure.key).is_none().then(|| failure.key.clone()));
            self.lines.extend((count.failed <= MOST_LOGGED).then(|| failure.to_string()));
        }
        let count = &mut self.count;
        count.loaded += batch.loaded;
        if (after_last as u64) < batch.loaded + batch.errors.len() as u64 {
            count.in_a_row = 0;
        }
        if longest >= MOST_IN_A_ROW {
            return self.refuse(format!("{MOST_IN_A_ROW} samples in a row failed"));
        }
        batch.epoch_samples.map_or(Ok(()), |samples| self.judge(self.count.failed, samples))
    }

    /// The epoch has no more batches.
    pub(crate) fn end(&mut self, epoch_samples: Option<u64>) -> Result<(), Error> {
        let Count { is_resumed, loaded, failed, .. } = self.count;
        let seen = loaded + failed;
        // What came before a resumed position counts as loaded: in a stream, as one sample.
        let samples = if is_resumed { epoch_samples.unwrap_or(seen + 1) } else { seen };
        let unlisted = self.count.unlisted();
        self.judge(failed + unlisted, samples + unlisted)?;
        let summary = || format!("{failed} of {seen} samples failed in this epoch");
        self.lines.extend((failed > 0).then(summary));
        Ok(())
    }

    /// The lines to log since the last call.
    pub(crate) fn says(&mut self) -> Vec<String> {
        std::mem::take(&mut self.lines)
    }

    fn judge(&self, failed: u64, samples: u64) -> Result<(), Error> {
        let share = self.max_share;
        if failed > 0 && failed >= samples && self.count.loaded == 0 {
            self.refuse("every sample failed".into())
        } else if failed > ALWAYS_ALLOWED && failed as f64 > share * samples as f64 {
            let about =
                if failed > self.count.failed { "with the lost shards, about " } else { "" };
            self.refuse(format!(
                "{about}{failed} of {samples} samples failed, which is over max_failures ({share})"
            ))
        } else {
            Ok(())
        }
    }

    fn refuse(&self, why: String) -> Result<(), Error> {
        let first = self.count.first.as_ref().map(ToString::to_string).unwrap_or_default();
        Err(Error::Failures(format!("{why}; the first was {first}")))
    }
}

impl Count {
    /// The samples that lost shards would have had, at the mean of the others, beyond the one
    /// failure that stands for each.
    fn unlisted(&self) -> u64 {
        let extension = |name: &str| Some(name.rsplit_once('.')?.1.to_owned());
        let kinds = BTreeSet::from_iter(self.shards.iter().filter_map(|shard| extension(shard)));
        let is_lost = |key: &&String| {
            !self.shards.contains(*key) && extension(key).is_some_and(|it| kinds.contains(&it))
        };
        let mean = self.in_shards.checked_div(self.shards.len() as u64).unwrap_or(0);
        self.loose.iter().filter(is_lost).count() as u64 * mean.saturating_sub(1)
    }
}

#[cfg(test)]
mod tests {
    use super::{Counted, Failures};
    use crate::{Failure, Fault, Stage};

    /// An epoch of these keys in batches of 32: how it ends, after how many samples, and its log.
    fn run(keys: &[(String, bool)], share: f64) -> (String, usize, Vec<String>) {
        let mut failures = Failures::new(Some(share)).unwrap();
        let (epoch_samples, mut taken) = (Some(keys.len() as u64), 0);
        let counted = keys.chunks(32).try_for_each(|batch| {
            taken += batch.len();
            let slots = Vec::from_iter((0..batch.len()).filter(|&slot| batch[slot].1));
            let fail = |&slot: &usize| Failure::new(&batch[slot].0, Fault::new(Stage::Read, "no"));
            let errors = Vec::from_iter(slots.iter().map(fail));
            batch.iter().filter(|key| !key.1).for_each(|key| failures.see(&key.0));
            let loaded = (batch.len() - slots.len()) as u64;
            failures.deliver(Counted { loaded, errors: &errors, slots: &slots, epoch_samples })
        });
        let ended = counted.and_then(|()| failures.end(epoch_samples));
        (ended.map_or_else(|error| error.to_string(), |()| "ok".into()), taken, failures.says())
    }

    fn loose(len: usize, fails: impl Fn(usize) -> bool) -> Vec<(String, bool)> {
        (0..len).map(|n| (format!("{n}.png"), fails(n))).collect()
    }

    #[test]
    fn each_limit_ends_the_epoch_just_past_it() {
        for (len, failed, share, end) in [
            (2, 0..1, 0.1, "ok"),
            (2, 0..2, 1.0, "every sample failed; the first was 0.png: read: no"),
            (20, 0..16, 0.0, "ok"),
            (20, 0..17, 0.1, "17 of 20 samples failed, which is over max_failures (0.1)"),
            (200, 0..20, 0.1, "ok"),
            (200, 0..21, 0.1, "21 of 200 samples failed"),
            (2000, 5..1004, 1.0, "ok"),
            (2000, 5..1005, 1.0, "1000 samples in a row failed; the first was 5.png"),
        ] {
            let (found, ..) = run(&loose(len, |n| failed.contains(&n)), share);
            assert!(found.starts_with(end), "{failed:?} of {len}: {found}");
        }
        assert_eq!(run(&loose(3000, |n| n % 1000 != 999), 1.0).0, "ok");
        assert_eq!(run(&loose(1000, |n| n % 2 == 0), 0.1).1, 224);
    }

    #[test]
    fn the_first_ten_are_logged_and_then_the_count() {
        let (_, _, log) = run(&loose(120, |n| n % 10 == 0), 0.1);
        assert_eq!(log[9..], ["90.png: read: no", "12 of 120 samples failed in this epoch"]);
        assert!(run(&loose(120, |_| false), 0.1).2.is_empty());
    }

    #[test]
    fn a_lost_shard_counts_as_the_mean_of_the_others() {
        let end = |shards: usize, failed: &str| {
            let kept = (0..shards * 50).map(|n| (format!("{}.tar::{n}.png", n / 50), false));
            run(&Vec::from_iter([(failed.into(), true)].into_iter().chain(kept)), 0.1).0
        };
        assert!(end(8, "lost.tar").starts_with("with the lost shards, about 50 of 450 samples"));
        // One of ten is not over a tenth, and a shard that gave samples is not lost.
        assert_eq!([end(9, "lost.tar"), end(2, "0.tar"), end(2, "lost.png")], ["ok"; 3]);
    }
}
