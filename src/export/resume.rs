//! Which of an earlier run's batches can stay. A name proves nothing, so each file is read whole.

use std::collections::{BTreeMap, BTreeSet};

use super::file::{Found, Stored, Syncer};
use super::folder::{Folder, cannot_resume};
use super::record::Record;
use super::{ExportEvent, Job};
use crate::{Error, Failure, Load, Pool, Sample, Stage};

/// What an earlier run left.
#[derive(Default)]
pub struct Left {
    /// The batches that are sound, and in their right places.
    pub sound: BTreeSet<u64>,
    /// Those of them that lack a sample which now fares otherwise.
    pub stale: BTreeSet<u64>,
}

/// A sample that is missing from a sound batch.
struct Gap {
    batch: u64,
    index: u64,
    stage: Stage,
}

pub struct Resume<'a> {
    pub job: &'a Job,
    pub record: &'a Record,
    pub folder: &'a Folder<'a>,
}

impl Resume<'_> {
    /// Checks every batch, and then deletes those that cannot stay. Another job's file is refused.
    pub fn run<L: Load<Key = Sample>>(
        &self,
        pool: &Pool<L>,
        syncer: &mut Syncer,
        watch: &mut impl FnMut(ExportEvent<'_>),
    ) -> Result<Left, Error> {
        let (mut left, mut gaps) = (Left::default(), Vec::new());
        let (present, mut batches) = (self.folder.batches()?, (0..).zip(self.job.batches()?));
        for &number in &present {
            let indices = batches.find(|(at, _)| *at == number).unwrap_or_default().1;
            match self.check(number, &indices)? {
                Ok((stored, missing)) => {
                    left.sound.insert(number);
                    gaps.extend(missing);
                    // The run that wrote it may have been killed before it was on the disk.
                    syncer.add(stored.into_file())?;
                }
                Err(why) => {
                    watch(ExportEvent::Spoilt { path: &self.folder.names.batch(number), why })
                }
            }
        }
        // A folder may be back, a file mended, or the machine less busy. Only loading can tell.
        let again = pool.iter(gaps.iter().map(|gap| self.job.dataset.sample(gap.index)));
        for (gap, (_, outcome)) in gaps.iter().zip(again) {
            if !outcome.is_err_and(|failure| failure.stage == gap.stage) {
                left.stale.insert(gap.batch);
            }
        }
        self.folder.reopen(present.difference(&left.sound).copied())?;
        Ok(left)
    }

    /// The file of the batch of `indices` and what it lacks, or what is wrong with it.
    fn check(
        &self,
        number: u64,
        indices: &[u64],
    ) -> Result<Result<(Stored, Vec<Gap>), &'static str>, Error> {
        let path = self.folder.names.batch(number);
        let stored = match Found::at(&path)? {
            Found::Batch(stored) if stored.is_intact()? => stored,
            _ => return Ok(Err("is not whole")),
        };
        let record = Record::of(&stored);
        if let Some(how) = self.record.difference(&record) {
            return Err(cannot_resume(&format!("{} {how}", path.display())));
        }
        if stored.is_suspect()? {
            return Ok(Err("has no checksum, and zeros where data should be"));
        }
        let failures: Vec<Failure> = stored.json("errors").unwrap_or_default();
        let mut held: Vec<String> = stored.json("keys").unwrap_or_default();
        held.extend(failures.iter().map(|failure| failure.key.clone()));

        let stages = BTreeMap::from_iter(failures.iter().map(|it| (it.key.as_str(), it.stage)));
        let mut keys = Vec::from_iter(indices.iter().map(|&at| self.job.dataset.sample(at).key()));
        let gaps = keys.iter().zip(indices).filter_map(|(key, &index)| {
            // A picture that does not suit the recipe or its batch loads, and is still left out.
            let stage = *stages.get(key.as_str()).filter(|stage| **stage != Stage::Resize)?;
            Some(Gap { batch: number, index, stage })
        });
        let gaps = gaps.collect();
        held.sort_unstable();
        keys.sort_unstable();
        let is_in_place = held == keys
            && record.shard() == self.record.shard()
            && stored.json("batch").is_none_or(|written: u64| written == number);
        Ok(if is_in_place { Ok((stored, gaps)) } else { Err("holds another batch") })
    }
}
