//! `patchfeed export`: one safetensors file for each batch, and the list of failures.

use std::path::PathBuf;

use patchfeed::export::ExportEvent;
use patchfeed::{Error, Existing, Export};

use crate::batches::BatchOptions;
use crate::options::JobOptions;
use crate::terminal::{counted, note};
use crate::watch::Watch;
use crate::worker::{Workers, with_pool};

#[derive(clap::Args)]
pub struct Args {
    /// The folder for 00000.safetensors, 00001.safetensors, ... and errors.jsonl
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// Finish an export, and try its failures again; the inputs and settings must be the same
    #[arg(long, conflicts_with = "overwrite")]
    resume: bool,
    /// Replace an earlier export in the folder; other files stay
    #[arg(long)]
    overwrite: bool,
    #[command(flatten, next_help_heading = "Batches")]
    batches: BatchOptions,
    #[command(flatten, next_help_heading = None)]
    job: JobOptions,
}

pub fn run(args: Args) -> Result<u64, Error> {
    let streamed = args.resume.then(|| Export::is_streamed(&args.out)).flatten();
    let mut job = args.batches.job(&args.job, streamed)?;
    let workers = Workers::samples(&args.job.pool, &job)?;
    let existing = match (args.resume, args.overwrite) {
        (true, _) => Existing::Resume,
        (_, true) => Existing::Overwrite,
        _ => Existing::Refuse,
    };
    let mut watch = Watch::of(&mut job, 1);
    let export = Export::new(job, &args.out).existing(existing);
    let show = |event: ExportEvent<'_>| match event {
        ExportEvent::Spoilt { path, why } => watch.progress.suspend(|| {
            note(format_args!("{} {why}, and will be made again", path.display()));
        }),
        ExportEvent::Start { samples } => watch.progress.restart(samples),
        ExportEvent::Outcome(outcome) => watch.count_and_report(outcome),
        _ => {}
    };
    let report = with_pool!(&workers, pool => export.write_with(pool, show))?;

    let written = counted(report.written, "file");
    watch.finish(&format!("; wrote {written} of tensors to {}", args.out.display()));
    if report.kept > 0 {
        note(format_args!("kept {} from before", counted(report.kept, "file")));
    }
    if report.dropped > 0 {
        note(format_args!("--drop-last left out {}", counted(report.dropped, "input")));
    }
    if report.failures > 0 {
        let failures = counted(report.failures, "failure");
        note(format_args!("{} lists {failures}", report.errors.display()));
    }
    Ok(report.failures)
}
