//! Takes a loader's samples one by one, and puts each batch in place as it ends.

use std::collections::{BTreeSet, HashSet};
use std::iter::Peekable;

use super::batch::BatchFile;
use super::errors::{ErrorList, read_kept};
use super::file::Syncer;
use super::folder::Folder;
use super::record::Record;
use super::{ExportEvent, ExportReport, Job};
use crate::feed::Targets;
use crate::{Collator, Error, Failure, Loaded, Sample, Single, State};

pub struct Writer<'a> {
    /// Whether an earlier export is yet to be deleted. It stays until a sample has loaded.
    pub replaces: bool,
    /// The number and the size of each batch that is yet to come, unless it is a stream's.
    sizes: Peekable<Box<dyn Iterator<Item = (u64, usize)>>>,
    usual_size: usize,
    record: &'a Record,
    folder: &'a Folder<'a>,
    /// The earlier run's batches that are sound. Some may be made again.
    sound: &'a BTreeSet<u64>,
    collator: Collator,
    targets: Option<Targets>,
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
            dropped: job.count(false) - job.samples(),
            errors: folder.names.errors(),
            ..ExportReport::default()
        };
        let sizes: Box<dyn Iterator<Item = _>> = Box::new((0..).zip(job.sizes(job.drop_last)));
        let (sizes, usual_size) = (sizes.peekable(), job.batch_size);
        let (replaces, batch, targets) = (false, None, job.targets()?);
        Ok(Self {
            replaces,
            sizes,
            usual_size,
            record,
            folder,
            sound,
            collator,
            targets,
            syncer,
            batch,
            errors,
            report,
        })
    }

    /// Takes the next sample, and the loader's state `after` it.
    pub fn add(
        &mut self,
        Single { loaded, number, ends_batch, .. }: Single<Sample, Loaded>,
        after: State,
        watch: &mut impl FnMut(ExportEvent<'_>),
    ) -> Result<(), Error> {
        let mut batch = self.batch.take().unwrap_or_else(|| {
            let size = self.sizes.find(|(at, _)| *at == number).map(|(_, size)| size);
            let (path, places) = (self.folder.names.batch(number), size.unwrap_or(self.usual_size));
            // The others reach the disk while later ones load.
            let is_last = size.is_some() && self.sizes.peek().is_none();
            BatchFile::new(path, number, places, self.record).urgent(is_last)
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
                batch.add(&sample, loaded, &mut self.collator)?;
            }
            Err(failure) => batch.failures.push(failure),
        }
        if ends_batch {
            batch.after = matches!(after, State::Stream(_)).then_some(after);
            return self.end_batch(number, batch);
        }
        self.batch = Some(batch);
        Ok(())
    }

    /// Waits for the disk, and only then marks the export as complete.
    pub fn finish(mut self) -> Result<ExportReport, Error> {
        self.clear()?;
        let (errors, failures) = self.errors.finish()?;
        self.syncer.wait()?;
        self.folder.sync()?;
        errors.commit()?;
        Ok(ExportReport { failures, ..self.report })
    }

    fn end_batch(&mut self, number: u64, mut batch: BatchFile<'_>) -> Result<(), Error> {
        let file = batch.finish(&mut self.collator, self.targets.as_mut())?;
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
