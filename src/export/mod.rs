//! Writes tensors to safetensors files: a job's batches to a folder, or HDF5 arrays to one file.
//!
//! Each batch records its job, its failures and its checksum. Resuming needs nothing else, so there
//! is no state that a kill could leave out of step with the files.

#[cfg(feature = "hdf5")]
mod arrays;
mod batch;
mod errors;
mod file;
mod folder;
mod job;
mod open;
mod record;
mod resume;
mod tally;
mod writer;

use std::path::{Path, PathBuf};

#[cfg(feature = "hdf5")]
pub use arrays::{ArrayEvent, ArrayExport, ArrayReport};
pub use file::PendingFile;
use file::Syncer;
use folder::Folder;
pub use job::Job;
use record::Record;
use resume::{Left, Resume, Stretch};
pub use tally::{Outcome, Tally};
use writer::Writer;

use crate::schedule::Options;
use crate::{Collator, Dataset, Error, Load, Loaded, Pool, Sample, Samples};

/// What an export does about an earlier one in its folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Existing {
    /// Does not start.
    #[default]
    Refuse,
    /// Makes the batches that are missing or damaged, and tries the failed samples again. It must
    /// be the same job.
    Resume,
    /// Deletes it, once a sample has loaded. Other ranks of the same job keep their files.
    Overwrite,
}

/// Writes a [`Job`] to a folder: a safetensors file for each batch, and then `errors.jsonl`.
///
/// ```
/// use patchfeed::{Dataset, Existing, Export, Job, Recipe};
///
/// # let out = tempfile::tempdir()?;
/// let mut job = Job::new(Dataset::open(["samples"])?, Recipe::named("siglip2")?);
/// job.batch_size = 8;
/// let report = Export::new(job, &out).existing(Existing::Resume).write()?;
/// assert_eq!((report.tally.loaded, report.written), (12, 2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Export {
    job: Job,
    folder: PathBuf,
    existing: Existing,
}

/// What [`Export::write_with`] tells its caller as it goes.
#[non_exhaustive]
pub enum ExportEvent<'a> {
    /// A file of the earlier run cannot stay.
    Spoilt {
        /// The file.
        path: &'a Path,
        /// What is wrong with it: `is not whole`.
        why: &'static str,
    },
    /// Loading begins.
    Start {
        /// How many outcomes will follow; 0 for a stream, which cannot tell.
        samples: u64,
    },
    /// A sample loaded, or failed.
    Outcome(&'a Outcome),
}

/// What a finished export did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExportReport {
    /// The samples of this run.
    pub tally: Tally,
    /// How many files of tensors this run wrote.
    pub written: u64,
    /// How many it kept from an earlier run.
    pub kept: u64,
    /// How many samples `drop_last` left out.
    pub dropped: u64,
    /// The list of failures, of this run and of those that it finished.
    pub errors: PathBuf,
    /// How many failures that list holds.
    pub failures: u64,
}

impl Export {
    /// An export of `job` to `folder`, which is made if need be.
    pub fn new(job: Job, folder: impl AsRef<Path>) -> Self {
        Self { job, folder: folder.as_ref().into(), existing: Existing::default() }
    }

    /// Whether the export in `folder` is that of a stream, if it has a batch that says. A job that
    /// resumes it must be opened in the same way.
    pub fn is_streamed(folder: impl AsRef<Path>) -> Option<bool> {
        folder::first_record(folder.as_ref(), |it| !it.is_streamed())
            .map(|record| record.is_streamed())
    }

    /// What to do about an earlier export in the folder.
    pub fn existing(self, existing: Existing) -> Self {
        Self { existing, ..self }
    }

    /// Loads on all cores, and returns once the whole export is on the disk.
    pub fn write(&self) -> Result<ExportReport, Error> {
        self.write_with(&Pool::builder().build(Samples::new(self.job.images()))?, |_| {})
    }

    /// As [`write`](Self::write), on a pool whose workers load with the job's [`Job::images`].
    pub fn write_with<L: Load<Key = Sample, Item = Loaded>>(
        &self,
        pool: &Pool<L>,
        mut watch: impl FnMut(ExportEvent<'_>),
    ) -> Result<ExportReport, Error> {
        let job = &self.as_begun();
        let collator = Collator::new(&job.recipe, job.padding)?;
        job.check()?;
        if job.may_lack_inputs() {
            let whole = job.whole()?;
            if whole.missing().len() as u64 == whole.len() {
                refuse_missing(&whole, "there is nothing to export")?;
            }
        }
        let record = Record::new(job);
        let (folder, has_earlier) = Folder::claim(&self.folder, &record, self.existing)?;
        let mut syncer = Syncer::default();
        let mut left = Left::all();
        let replaces = has_earlier && self.existing == Existing::Overwrite;
        let whole = replaces.then(|| job.whole()).transpose()?;
        if let Some(whole) = &whole {
            refuse_missing(whole, "the earlier export is left as it is")?;
        } else if has_earlier {
            left = Resume::new(job, &record, &folder, &mut syncer)?.run(pool, &mut watch)?;
        }

        watch(ExportEvent::Start { samples: job.samples().saturating_sub(left.done_samples) });
        let mut writer = Writer::new(job, &record, &folder, &left.sound, collator, syncer)?;
        writer.replaces = replaces;
        let mut end = left.end;
        for &Stretch { from, until } in &left.stretches {
            let options = Options { until, skip: &left.sound - &left.stale, ..job.options(from) };
            let mut loader = job.loader_with(pool.clone(), options).single().start()?;
            for single in loader.epoch() {
                let (single, after) = (single?, loader.state()?);
                end = if until.is_none() { Some(after) } else { end };
                writer.add(single, after, &mut watch)?;
            }
        }
        if writer.replaces && !whole.is_some_and(|whole| self.loads_elsewhere(&whole, pool)) {
            let message = "no input loaded, so the earlier export is left as it is";
            return Err(Error::Invalid(message.into()));
        }
        let mut report = writer.finish()?;
        if job.is_stream() && job.drop_last {
            let rest = job.plan(Options { drop_last: false, ..job.options(end) })?;
            report.dropped = rest.map(|it| Ok(it?.keys.len() as u64)).sum::<Result<_, Error>>()?;
        }
        Ok(report)
    }

    /// The job, in the form of the export that it resumes.
    fn as_begun(&self) -> Job {
        let (mut job, resumes) = (self.job.clone(), self.existing == Existing::Resume);
        let has_window = job.mixed().is_some();
        let is_usual =
            |it: &Record| it.has_targets() && it.has_window() == has_window && !it.ends_at_seams();
        if let Some(earlier) =
            resumes.then(|| folder::first_record(&self.folder, is_usual)).flatten()
        {
            (job.has_targets, job.is_narrow) = (earlier.has_targets(), !earlier.has_window());
            job.stream.iter_mut().for_each(|it| it.ends_at_seams = earlier.ends_at_seams());
        }
        job
    }

    /// For a rank whose own share gave nothing: whether one of the job's first samples loads.
    fn loads_elsewhere<L: Load<Key = Sample>>(&self, dataset: &Dataset, pool: &Pool<L>) -> bool {
        const TRIED: u64 = 1000;
        let first = (0..dataset.len().min(TRIED)).map(|index| dataset.sample(index));
        self.job.samples() < dataset.len() && pool.iter(first).any(|(_, loaded)| loaded.is_ok())
    }
}

fn refuse_missing(dataset: &Dataset, consequence: &str) -> Result<(), Error> {
    dataset.missing().first().map_or(Ok(()), |name| {
        Err(Error::Invalid(format!("{name} does not exist, so {consequence}")))
    })
}
