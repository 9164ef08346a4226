//! Which of an earlier run's batches can stay. A name proves nothing, so each file is read whole.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::file::{Found, Stored, Syncer};
use super::folder::{Folder, cannot_resume};
use super::record::{OTHER_INPUTS, Record};
use super::{ExportEvent, Job};
use crate::schedule::Planned;
use crate::{Error, Failure, Load, Pool, Sample, ShardPosition, Stage, State};

const MISPLACED: &str = "holds another batch";

/// What an earlier run left.
#[derive(Default)]
pub struct Left {
    /// The batches that are sound, and in their right places.
    pub sound: BTreeSet<u64>,
    /// Those of them that lack a sample which now fares otherwise.
    pub stale: BTreeSet<u64>,
    /// How many samples the others cover, as far as those were listed.
    pub done_samples: u64,
    /// Where the batches lie that must be made.
    pub stretches: Vec<Stretch>,
    /// The state after the last batch that was looked at.
    pub end: Option<State>,
}

impl Left {
    pub fn all() -> Self {
        Self { stretches: vec![Stretch { from: None, until: None }], ..Self::default() }
    }
}

/// The batches after a state, or from the start, and before a number, or to the end.
pub struct Stretch {
    pub from: Option<State>,
    pub until: Option<u64>,
}

/// Where the next part starts, in an export whose parts each end with their own short batch.
#[derive(Deserialize)]
struct Mark {
    next: Seam,
}

#[derive(Deserialize)]
struct Seam {
    part: u64,
    batch: u64,
}

/// A batch that was held against its samples.
struct Checked {
    number: u64,
    before: Option<State>,
    samples: u64,
    /// The samples that it lacks, each with the stage that it failed at.
    gaps: Vec<(Sample, Stage)>,
}

pub struct Resume<'a> {
    job: &'a Job,
    record: &'a Record,
    folder: &'a Folder<'a>,
    syncer: &'a mut Syncer,
    present: BTreeSet<u64>,
    spoilt: BTreeMap<u64, &'static str>,
    left: Left,
}

impl<'a> Resume<'a> {
    pub fn new(
        job: &'a Job,
        record: &'a Record,
        folder: &'a Folder<'a>,
        syncer: &'a mut Syncer,
    ) -> Result<Self, Error> {
        let (present, spoilt, left) = (folder.batches()?, BTreeMap::new(), Left::default());
        Ok(Self { job, record, folder, syncer, present, spoilt, left })
    }

    /// Checks every batch, and then deletes those that cannot stay. Another job's file is refused.
    pub fn run<L: Load<Key = Sample>>(
        mut self,
        pool: &Pool<L>,
        watch: &mut impl FnMut(ExportEvent<'_>),
    ) -> Result<Left, Error> {
        let mut next = Some(0);
        while let Some(number) = next {
            let number = self.pass_finished(number)?;
            next = self.check_from(number, pool)?;
        }
        let unsound = &self.present - &self.left.sound;
        for &number in &unsound {
            let why = match self.spoilt.get(&number) {
                Some(why) => why,
                // It lies past the end.
                None => self.check(number, &[])?.err().unwrap_or(MISPLACED),
            };
            watch(ExportEvent::Spoilt { path: &self.folder.names.batch(number), why });
        }
        if !self.left.stale.is_empty() {
            // On Windows, not every disk lets an open file be replaced.
            self.syncer.wait()?;
        }
        self.folder.reopen(unsound.into_iter()).map(|()| self.left)
    }

    /// Keeps a stream's files from `number` on, as far as they need no listing, and gives the next
    /// number. The last of them is still to be checked, which shows that the shards are the same.
    fn pass_finished(&mut self, mut number: u64) -> Result<u64, Error> {
        let mut after = self.left.end;
        while let Some(stored) = self.finished(number)? {
            (self.left.end, after) = (after, self.state_after(&stored, number)?.or(after));
            self.keep(number, stored)?;
            number += 1;
        }
        Ok(number)
    }

    /// Holds the files against their samples, to the end or to a [`finished`](Self::finished) one
    /// from `number` on. Then it gives the number after that.
    fn check_from<L: Load<Key = Sample>>(
        &mut self,
        number: u64,
        pool: &Pool<L>,
    ) -> Result<Option<u64>, Error> {
        let (mut checked, mut next, mut is_unfinished) = (Vec::new(), None, false);
        for batch in self.job.plan(self.job.options(self.left.end))? {
            let Planned { number: at, keys, after } = batch?;
            let (before, samples, mut gaps) = (self.left.end, keys.len() as u64, Vec::new());
            match self.present.contains(&at).then(|| self.check(at, &keys)).transpose()? {
                Some(Ok((stored, missing))) => self.keep(at, stored).map(|()| gaps = missing)?,
                Some(Err(why)) => drop(self.spoilt.insert(at, why)),
                None => is_unfinished = self.present.last().is_none_or(|&last| at > last),
            }
            checked.push(Checked { number: at, before, samples, gaps });
            if is_unfinished {
                break;
            }
            self.left.end = Some(after);
            if at >= number && self.finished(at)?.is_some() {
                next = Some(at + 1);
                break;
            }
        }
        // A folder may be back, a file mended, or the machine less busy. Only loading can tell.
        let gaps = checked.iter().flat_map(|it| it.gaps.iter().map(|gap| (it.number, gap)));
        let again = pool.iter(gaps.clone().map(|(_, (sample, _))| sample.clone()));
        for ((number, (_, stage)), (_, outcome)) in gaps.zip(again) {
            if !outcome.is_err_and(|failure| failure.stage == *stage) {
                self.left.stale.insert(number);
            }
        }
        let Left { sound, stale, done_samples, stretches, .. } = &mut self.left;
        let is_done = |it: &&Checked| sound.contains(&it.number) && !stale.contains(&it.number);
        let (done, to_make): (Vec<_>, Vec<_>) = checked.iter().partition(is_done);
        *done_samples += done.iter().map(|it| it.samples).sum::<u64>();
        if let Some((first, last)) = to_make.first().zip(to_make.last()) {
            let until = (!is_unfinished).then_some(last.number + 1);
            stretches.push(Stretch { from: first.before, until });
        }
        Ok(next)
    }

    fn keep(&mut self, number: u64, stored: Stored) -> Result<(), Error> {
        self.left.sound.insert(number);
        // The run that wrote it may have been killed before it was on the disk.
        stored.into_syncable().map_or(Ok(()), |file| self.syncer.add(file))
    }

    /// The file of a stream's batch, if it alone shows that it is all there, with no failures.
    fn finished(&self, number: u64) -> Result<Option<Stored>, Error> {
        if !self.job.is_stream() || !self.present.contains(&number) {
            return Ok(None);
        }
        let Found::Batch(stored) = Found::at(&self.folder.names.batch(number))? else {
            return Ok(None);
        };
        let is_done = self.record.difference(&Record::of(&stored)).is_none()
            && self.is_named_rightly(&stored, number)
            && stored.text("errors") == "[]"
            && stored.is_intact()?;
        Ok(is_done.then_some(stored))
    }

    fn state_after(&self, stored: &Stored, number: u64) -> Result<Option<State>, Error> {
        match stored.json("part") {
            Some(Mark { next: Seam { part, batch } }) if batch == number + 1 => {
                let start = self.job.plan(self.job.options(None))?.state()?.stream()?;
                Ok(Some(State::Stream(ShardPosition { part, batch, ..start })))
            }
            _ => Ok(stored.json("position")),
        }
    }

    fn is_named_rightly(&self, stored: &Stored, number: u64) -> bool {
        Record::of(stored).shard() == self.record.shard()
            && stored.json("batch").is_none_or(|written: u64| written == number)
    }

    /// The file of the batch of `samples` and what it lacks, or what is wrong with it.
    fn check(&self, number: u64, samples: &[Sample]) -> Result<Verdict, Error> {
        let path = self.folder.names.batch(number);
        let refuse = |how: &str| Err(cannot_resume(&format!("{} {how}", path.display())));
        let stored = match Found::at(&path)? {
            Found::Batch(stored) if stored.is_intact()? => stored,
            _ => return Ok(Err("is not whole")),
        };
        if let Some(how) = self.record.difference(&Record::of(&stored)) {
            return refuse(&how);
        }
        if stored.is_suspect()? {
            return Ok(Err("has no checksum, and zeros where data should be"));
        }
        let failures: Vec<Failure> = stored.json("errors").unwrap_or_default();
        let mut held: Vec<String> = stored.json("keys").unwrap_or_default();
        held.extend(failures.iter().map(|failure| failure.key.clone()));

        let stages = BTreeMap::from_iter(failures.iter().map(|it| (it.key.as_str(), it.stage)));
        let mut keys = Vec::from_iter(samples.iter().map(Sample::key));
        let gaps = keys.iter().zip(samples).filter_map(|(key, sample)| {
            // A picture that does not suit the recipe or its batch loads, and is still left out.
            let stage = *stages.get(key.as_str()).filter(|stage| **stage != Stage::Resize)?;
            Some((sample.clone(), stage))
        });
        let gaps = gaps.collect();
        held.sort_unstable();
        keys.sort_unstable();
        match self.is_named_rightly(&stored, number) {
            true if held == keys => Ok(Ok((stored, gaps))),
            // A stream's record has only the names of its shards.
            true if self.job.is_stream() => refuse(OTHER_INPUTS),
            _ => Ok(Err(MISPLACED)),
        }
    }
}

type Verdict = Result<(Stored, Vec<(Sample, Stage)>), &'static str>;
