//! `patchfeed bench`: times everything that `export` does but the writing.

use std::hint::black_box;
use std::time::Instant;

use patchfeed::Error;
use serde_json::json;

use crate::collator::Collator;
use crate::job::{Job, Tally};
use crate::options::{BatchOptions, JobOptions};
use crate::system::cpu_time;
use crate::terminal::{counted, print};

#[derive(clap::Args)]
pub struct Args {
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
    /// Go through the inputs this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    #[command(flatten, next_help_heading = "Batches")]
    batches: BatchOptions,
    #[command(flatten, next_help_heading = None)]
    job: JobOptions,
}

pub fn run(args: Args) -> Result<u64, Error> {
    let mut job = Job::start(&args.job)?;
    let mut collator = Collator::new(&job.settings.recipe, args.batches.pad)?;
    let places = job.places_in(args.batches);
    if places == 0 {
        return Err(Error::Invalid("--shard or --drop-last leaves no input to measure".into()));
    }
    let (settings, workers) = (job.settings.clone(), job.workers());
    let mut tally = Tally::new(places.saturating_mul(args.rounds.into()));

    let (started, cpu_before) = (Instant::now(), cpu_time());
    job.load(job.indices(places, args.rounds), |outcome| {
        let outcome = collator.admit(outcome);
        tally.count_and_report(&outcome);
        if let Ok((_, item)) = outcome {
            black_box(collator.push(item.patches)?);
        }
        let place = (tally.loaded + tally.failed) % places;
        if place.is_multiple_of(args.batches.batch_size) {
            black_box(collator.finish()?);
        }
        Ok(())
    })?;
    let seconds = started.elapsed().as_secs_f64();
    job.close();
    let cpu = cpu_time().zip(cpu_before).map(|(after, before)| after - before);

    let Tally { loaded, failed, progress, .. } = tally;
    drop(progress);
    let images_per_s = loaded as f64 / seconds;
    let cpu_ms = cpu.filter(|_| loaded > 0).map(|cpu| cpu.as_secs_f64() * 1e3 / loaded as f64);
    if args.json {
        print(json!({
            "images_per_s": images_per_s,
            "cpu_ms_per_image": cpu_ms,
            "images": loaded,
            "failed": failed,
            "seconds": seconds,
            "workers": workers,
            "processes": args.job.pool.processes,
            "recipe": settings.recipe.rules().name,
            "fast": settings.fast,
        }))?;
    } else {
        let cpu = cpu_ms.map(|ms| format!(", {ms:.2} ms of CPU each")).unwrap_or_default();
        let (images, workers) = (counted(loaded, "image"), counted(workers as u64, "worker"));
        print(format_args!(
            "{images_per_s:.1} images per s{cpu} ({images}, {failed} failed, {workers}, {seconds:.2} s)"
        ))?;
    }
    Ok(failed)
}
