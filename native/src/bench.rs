//! `patchfeed bench`: times a loader that delivers whole batches of stacked tensors.

use std::hint::black_box;
use std::time::Instant;

use patchfeed::{Collator, Error, Load, Loaded, Samples, Stats, Tensors};
use serde_json::json;

use crate::batches::BatchOptions;
use crate::options::JobOptions;
use crate::system::cpu_time;
use crate::terminal::{counted, print, print_json};
use crate::watch::Watch;
use crate::worker::{Workers, with_pool};

#[derive(clap::Args)]
pub struct Args {
    /// Print one line of JSON. Its images_per_s is by the clock, and its cpu_ms_per_image counts all
    /// threads and processes. Listing the inputs is not timed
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
    let mut job = args.batches.job(&args.job, None)?;
    Collator::new(&job.recipe, job.padding)?;
    if job.samples() == 0 && !job.is_stream() {
        return Err(Error::Invalid("--shard or --drop-last leaves no input to measure".into()));
    }
    let workers = Workers::samples(&args.job.pool, &job)?;
    let mut watch = Watch::of(&mut job, args.rounds.into());
    let (recipe, padding) = (job.recipe.clone(), job.padding);
    let stack = move |items: Vec<Loaded>, stacked: &mut Stacked| {
        let pictures = Vec::from_iter(items.iter().map(|item| &item.patches));
        stacked.error = recipe.collate_over(&pictures, padding, &mut stacked.tensors).err();
    };
    let epochs = job.epoch + u64::from(args.rounds);

    let (started, cpu_before) = (Instant::now(), cpu_time());
    let mut loader = with_pool!(&workers, pool => {
        let loader = job.loader(pool.clone()).joins(Samples::joins).epochs(epochs);
        loader.collate_into(Stacked::default, stack).start()?
    });
    for batch in (0..args.rounds).flat_map(|_| loader.epoch()) {
        let batch = black_box(batch?);
        batch.items.error.clone().map_or(Ok(()), Err)?;
        batch.errors.iter().for_each(|failure| watch.report(failure));
        watch.progress.advance((batch.keys.len() + batch.errors.len()) as u64);
    }
    let seconds = started.elapsed().as_secs_f64();
    let Stats { items: loaded, failures: failed, .. } = loader.stats();
    let count = with_pool!(&workers, pool => pool.workers());
    // A worker process's time is counted once it has ended.
    drop((loader, watch, workers));
    let cpu = cpu_time().zip(cpu_before).map(|(after, before)| after - before);

    let workers = count;
    let images_per_s = loaded as f64 / seconds;
    let cpu_ms = cpu.filter(|_| loaded > 0).map(|cpu| cpu.as_secs_f64() * 1e3 / loaded as f64);
    if args.json {
        print_json(&json!({
            "images_per_s": images_per_s,
            "cpu_ms_per_image": cpu_ms,
            "images": loaded,
            "failed": failed,
            "seconds": seconds,
            "workers": workers,
            "processes": args.job.pool.processes,
            "recipe": job.recipe.rules().name,
            "fast": job.fast,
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

/// One batch's tensors, in memory that a later batch uses again.
#[derive(Default)]
struct Stacked {
    tensors: Tensors,
    error: Option<Error>,
}
