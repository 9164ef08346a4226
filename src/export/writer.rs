//! Takes a loader's samples one by one, and puts each batch in place as it ends.

use std::collections::{BTreeSet, HashSet};

use super::batch::BatchFile;
use super::errors::{ErrorList, read_kept};
use super::file::Syncer;
use super::folder::Folder;
use super::record::Record;
use super::{ExportEvent, ExportReport, Job};
use crate::{Collator, Error, Failure, Loaded, Sample, Single};

pub struct Writer<'a> {
    /// Whether an earlier export is yet to be deleted. It stays until a sample has loaded.
    pub replaces: bool,
    job: &'a Job,
    record: &'a Record,
    folder: &'a Folder<'a>,
    /// The earlier run's batches that are sound. Some may be made again.
    sound: &'a BTreeSet<u64>,
    collator: Collator,
    syncer: Syncer,
    batch: Option<BatchFile<'a>>,
    errors: ErrorList<'a>,
    report: ExportReport,
}

impl<'a> Writer<'a> {
    pub fn new(
        job: &'a Job,
        record: &'a Record,
        folder: &'a Folder<'a>,
        sound: &'a BTreeSet<u64>,
        collator: Collator,
        syncer: Syncer,
    ) -> Result<Self, Error> {
        let errors = ErrorList::create(&folder.names, sound)?;
        let report = ExportReport {
            kept: sound.len() as u64,
            dropped: job.share() - job.samples(),
            errors: folder.names.errors(),
            ..ExportReport::default()
        };
        let (replaces, batch) = (false, None);
        Ok(Self { replaces, job, record, folder, sound, collator, syncer, batch, errors, report })
    }

    pub fn add(
        &mut self,
        Single { loaded, number, ends_batch, .. }: Single<Sample, Loaded>,
        watch: &mut impl FnMut(ExportEvent<'_>),
    ) -> Result<(), Error> {
        let mut batch = self.batch.take().unwrap_or_else(|| {
            let before = number.saturating_mul(self.job.batch_size as u64);
            let places = self.job.samples().saturating_sub(before).min(self.job.batch_size as u64);
            BatchFile::new(self.folder.names.batch(number), number, places as usize, self.record)
        });
        let outcome = loaded.and_then(|(sample, loaded)| {
            let key = sample.key();
            match self.collator.admits(&loaded.patches).and_then(|()| batch.admits(&key, &loaded)) {
                Ok(()) => Ok((sample, loaded)),
                Err(fault) => Err(Failure::new(key, fault)),
            }
        });
        self.report.tally.count(&outcome);
        watch(ExportEvent::Outcome(&outcome));
        match outcome {
            Ok((sample, loaded)) => {
                self.clear()?;
                batch.add(sample.key(), loaded, &mut self.collator)?;
            }
            Err(failure) => batch.failures.push(failure),
        }
        if ends_batch {
            return self.end_batch(number, batch);
        }
        self.batch = Some(batch);
        Ok(())
    }

    /// Waits for the disk, and only then marks the export as complete.
    pub fn finish(mut self) -> Result<ExportReport, Error> {
        if self.replaces && self.report.tally.failed > 0 {
            let message = "no input loaded, so the earlier export is left as it is";
            return Err(Error::Invalid(message.into()));
        }
        self.clear()?;
        let (errors, failures) = self.errors.finish()?;
        self.syncer.wait()?;
        self.folder.sync()?;
        errors.commit()?;
        Ok(ExportReport { failures, ..self.report })
    }

    fn end_batch(&mut self, number: u64, mut batch: BatchFile<'_>) -> Result<(), Error> {
        let file = batch.finish(&mut self.collator)?;
        if self.sound.contains(&number) {
            // An input of the earlier file may be away by now, and must not be lost for that.
            let earlier = read_kept(&self.folder.names.batch(number))?.json::<Vec<String>>("keys");
            let keys = HashSet::<_>::from_iter(&batch.keys);
            if !earlier.iter().flatten().all(|key| keys.contains(key)) {
                return Ok(());
            }
            self.report.kept -= 1;
        }
        if let Some(file) = file {
            self.syncer.add(file.place()?)?;
            self.report.written += 1;
        }
        self.errors.add(number, &batch.failures)
    }

    fn clear(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.replaces) { self.folder.clear() } else { Ok(()) }
    }
}
