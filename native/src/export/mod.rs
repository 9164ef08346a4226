//! `patchfeed export`: one safetensors file for each batch, and the list of failures.
//!
//! Each file records its job and its batch's failures. Resuming needs nothing else, so there is no
//! state that a kill could leave out of step with the files.

mod batch;
mod folder;
mod record;

use std::collections::BTreeSet;
use std::path::PathBuf;

use patchfeed::{Error, Failure};

use crate::collator::Collator;
use crate::job::{Job, Tally};
use crate::options::{BatchOptions, JobOptions};
use crate::output::PendingFile;
use crate::terminal::{counted, note};
use batch::BatchFile;
use folder::Folder;
use record::{Record, Saved};

#[derive(clap::Args)]
pub struct Args {
    /// The folder for 00000.safetensors, 00001.safetensors, ... and errors.jsonl
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// Finish an export that was stopped; the inputs and settings must be the same
    #[arg(long, conflicts_with = "overwrite")]
    resume: bool,
    /// Delete an earlier export in the folder first; other files stay
    #[arg(long)]
    overwrite: bool,
    #[command(flatten, next_help_heading = "Batches")]
    batches: BatchOptions,
    #[command(flatten, next_help_heading = None)]
    job: JobOptions,
}

pub fn run(args: Args) -> Result<u64, Error> {
    let folder = Folder::new(args.out, args.job.order.shard);
    if !args.resume && !args.overwrite {
        folder.refuse_existing()?;
    }
    let mut job = Job::start(&args.job)?;
    let mut collator = Collator::new(&job.settings.recipe, args.batches.pad)?;
    let record = Record::new(&job, args.batches);
    let kept = if args.resume { folder.finished(&record)? } else { BTreeSet::new() };
    folder.clear_but(&kept)?;

    let (places, size) = (job.places_in(args.batches), args.batches.batch_size);
    let count = |number: u64| places.saturating_sub(number.saturating_mul(size)).min(size);
    let to_do = |number: &u64| !kept.contains(number);
    let indices = job.indices(places, 1).zip(0..).filter(|(_, place)| to_do(&(place / size)));
    let mut errors = ErrorList::create(&folder, &kept)?;
    let mut tally = Tally::new(places - kept.iter().map(|&number| count(number)).sum::<u64>());

    let mut batches = (0..places.div_ceil(size))
        .filter(to_do)
        .map(|number| BatchFile::new(&folder, number, count(number), &record));
    let (mut batch, mut files) = (batches.next(), 0);
    job.load(indices.map(|(index, _)| index), |outcome| {
        let outcome = collator.admit(outcome);
        tally.count_and_report(&outcome);
        batch.as_mut().expect("every place is in a batch").add(outcome, &mut collator)?;
        if let Some(mut full) = batch.take_if(|batch| batch.is_full()) {
            files += u64::from(full.finish(&mut collator)?);
            errors.add_batch(full.number, &full.failures)?;
            batch = batches.next();
        }
        Ok(())
    })?;
    let failed = errors.finish()?;
    let dropped = job.places() - places;
    job.close();

    let (written, path) = (counted(files, "file"), folder.path().display());
    note(format_args!("{}; wrote {written} of tensors to {path}", tally.summary()));
    if !kept.is_empty() {
        note(format_args!("kept {} from before", counted(kept.len() as u64, "file")));
    }
    if dropped > 0 {
        note(format_args!("--drop-last left out {}", counted(dropped, "input")));
    }
    if failed > 0 {
        note(format_args!("{} lists {}", folder.errors().display(), counted(failed, "failure")));
    }
    Ok(failed)
}

/// errors.jsonl, in the order of the batches, whichever run wrote them. It appears last.
struct ErrorList<'a> {
    file: PendingFile,
    folder: &'a Folder,
    kept: &'a BTreeSet<u64>,
    next_batch: u64,
    count: u64,
}

impl<'a> ErrorList<'a> {
    fn create(folder: &'a Folder, kept: &'a BTreeSet<u64>) -> Result<Self, Error> {
        let file = PendingFile::create(&folder.errors())?;
        Ok(Self { file, folder, kept, next_batch: 0, count: 0 })
    }

    fn add_batch(&mut self, number: u64, failures: &[Failure]) -> Result<(), Error> {
        self.add_kept_before(number)?;
        self.write(failures)
    }

    /// Returns the number of failures.
    fn finish(mut self) -> Result<u64, Error> {
        self.add_kept_before(u64::MAX)?;
        self.file.commit().map(|()| self.count)
    }

    fn add_kept_before(&mut self, number: u64) -> Result<(), Error> {
        for &kept in self.kept.range(self.next_batch..number) {
            let path = self.folder.batch(kept);
            let changed = || Error::Io(format!("{} changed during the export", path.display()));
            self.write(&Saved::read(&path)?.ok_or_else(changed)?.failures())?;
        }
        self.next_batch = number;
        Ok(())
    }

    fn write(&mut self, failures: &[Failure]) -> Result<(), Error> {
        self.count += failures.len() as u64;
        let lines = failures.iter().map(|failure| format!("{}\n", serde_json::json!(failure)));
        self.file.write(String::from_iter(lines).as_bytes())
    }
}
