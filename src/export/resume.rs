//! Which of an earlier run's batches can stay. A name proves nothing, so each file is read whole.

use std::collections::{BTreeMap, BTreeSet};

use super::file::{Found, Stored, Syncer};
use super::folder::{Folder, cannot_resume};
use super::parts::{Mark, Start};
use super::record::{OTHER_INPUTS, Record};
use super::{ExportEvent, Job};
use crate::{Error, Failure, Load, Pool, Sample, Stage};

const MISPLACED: &str = "holds another batch";

/// What an earlier run left.
#[derive(Default)]
pub struct Left {
    /// The batches that are sound, and in their right places.
    pub sound: BTreeSet<u64>,
    /// Those of them that lack a sample which now fares otherwise.
    pub stale: BTreeSet<u64>,
    /// The parts that were begun, and are not done.
    pub begun: Vec<Job>,
    /// Where the parts start that were not begun.
    pub next: Start,
}

impl Left {
    /// The batches of `part` that need not be made, as its loader counts them.
    pub fn done(&self, part: &Job) -> BTreeSet<u64> {
        &part.own(&self.sound) - &part.own(&self.stale)
    }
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
        let (mut left, present) = (Left::default(), self.folder.batches()?);
        while present.last().is_some_and(|&last| last >= left.next.batch) {
            if let Some(next) = self.finished(left.next, &present, syncer)? {
                left.sound.extend(left.next.batch..next.batch);
                left.next = next;
            } else if let Some(part) = self.job.part_at(left.next)? {
                let gaps = self.check_part(&part, &present, &mut left.sound, syncer, watch)?;
                // A folder may be back, a file mended, or the machine less busy. Only loading can tell.
                let again = pool.iter(gaps.iter().map(|gap| part.dataset.sample(gap.index)));
                for (gap, (_, outcome)) in gaps.iter().zip(again) {
                    if !outcome.is_err_and(|failure| failure.stage == gap.stage) {
                        left.stale.insert(gap.batch);
                    }
                }
                left.next = part.next();
                if part.samples_outside(&left.done(&part))? > 0 {
                    left.begun.push(part);
                }
            } else {
                break;
            }
        }
        // These lie past the end, so none can stay.
        for &number in present.range(left.next.batch..) {
            let why = self.check(self.job, number, &[])?.err().unwrap_or(MISPLACED);
            watch(ExportEvent::Spoilt { path: &self.folder.names.batch(number), why });
        }
        if !left.stale.is_empty() {
            // On Windows, not every disk lets an open file be replaced.
            syncer.wait()?;
        }
        self.folder.reopen(present.difference(&left.sound).copied())?;
        Ok(left)
    }

    /// Where the next part starts, if the files alone show that a stream's part at `start` is all
    /// there, with no failures.
    fn finished(
        &self,
        start: Start,
        present: &BTreeSet<u64>,
        syncer: &mut Syncer,
    ) -> Result<Option<Start>, Error> {
        let mut first: Option<Mark> = None;
        for (number, _) in
            (start.batch..).zip(present.range(start.batch..)).take_while(|(a, b)| a == *b)
        {
            let Found::Batch(stored) = Found::at(&self.folder.names.batch(number))? else { break };
            let Some(mark) = stored.json::<Mark>("part") else { break };
            let is_done = mark.start == start
                && mark == *first.get_or_insert_with(|| mark.clone())
                && self.record.difference(&Record::of(&stored)).is_none()
                && self.is_named_rightly(&stored, number)
                && stored.text("errors") == "[]"
                && stored.is_intact()?;
            if !is_done {
                break;
            }
            stored.into_syncable().map_or(Ok(()), |file| syncer.add(file))?;
            if number + 1 == mark.next.batch {
                return Ok(Some(mark.next));
            }
        }
        Ok(None)
    }

    /// Adds the batches of `part` that can stay to `sound`, and tells what they lack.
    fn check_part(
        &self,
        part: &Job,
        present: &BTreeSet<u64>,
        sound: &mut BTreeSet<u64>,
        syncer: &mut Syncer,
        watch: &mut impl FnMut(ExportEvent<'_>),
    ) -> Result<Vec<Gap>, Error> {
        let (first, mut gaps) = (part.start().batch, Vec::new());
        let mut batches = (first..).zip(part.batches()?);
        for &number in present.range(first..part.next().batch) {
            let indices = batches.find(|(at, _)| *at == number).unwrap_or_default().1;
            match self.check(part, number, &indices)? {
                Ok((stored, missing)) => {
                    sound.insert(number);
                    gaps.extend(missing);
                    // The run that wrote it may have been killed before it was on the disk.
                    stored.into_syncable().map_or(Ok(()), |file| syncer.add(file))?;
                }
                Err(why) => {
                    watch(ExportEvent::Spoilt { path: &self.folder.names.batch(number), why })
                }
            }
        }
        Ok(gaps)
    }

    fn is_named_rightly(&self, stored: &Stored, number: u64) -> bool {
        Record::of(stored).shard() == self.record.shard()
            && stored.json("batch").is_none_or(|written: u64| written == number)
    }

    /// The file of the batch of `indices` and what it lacks, or what is wrong with it.
    fn check(
        &self,
        part: &Job,
        number: u64,
        indices: &[u64],
    ) -> Result<Result<(Stored, Vec<Gap>), &'static str>, Error> {
        let path = self.folder.names.batch(number);
        let stored = match Found::at(&path)? {
            Found::Batch(stored) if stored.is_intact()? => stored,
            _ => return Ok(Err("is not whole")),
        };
        let is_named_rightly = self.is_named_rightly(&stored, number);
        let other_shards = is_named_rightly && stored.json("part") != part.mark();
        let difference = self.record.difference(&Record::of(&stored));
        if let Some(how) = difference.or_else(|| other_shards.then(|| OTHER_INPUTS.into())) {
            return Err(cannot_resume(&format!("{} {how}", path.display())));
        }
        if stored.is_suspect()? {
            return Ok(Err("has no checksum, and zeros where data should be"));
        }
        let failures: Vec<Failure> = stored.json("errors").unwrap_or_default();
        let mut held: Vec<String> = stored.json("keys").unwrap_or_default();
        held.extend(failures.iter().map(|failure| failure.key.clone()));

        let stages = BTreeMap::from_iter(failures.iter().map(|it| (it.key.as_str(), it.stage)));
        let mut keys = Vec::from_iter(indices.iter().map(|&at| part.dataset.sample(at).key()));
        let gaps = keys.iter().zip(indices).filter_map(|(key, &index)| {
            // A picture that does not suit the recipe or its batch loads, and is still left out.
            let stage = *stages.get(key.as_str()).filter(|stage| **stage != Stage::Resize)?;
            Some(Gap { batch: number, index, stage })
        });
        let gaps = gaps.collect();
        held.sort_unstable();
        keys.sort_unstable();
        Ok(if held == keys && is_named_rightly { Ok((stored, gaps)) } else { Err(MISPLACED) })
    }
}
