//! `patchfeed bench`: times a loader that delivers whole batches of stacked tensors.

use std::hint::black_box;
use std::time::Instant;

use patchfeed::{Collator, Error, Job, Load, Loaded, Padding, Pool, Recipe, Sample};
use serde_json::json;

use crate::options::{BatchOptions, JobOptions};
use crate::system::cpu_time;
use crate::terminal::{counted, print};
use crate::watch::Watch;
use crate::worker::{self, Work};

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
    let job = args.batches.apply(args.job.job()?);
    Collator::new(&job.recipe, job.padding)?;
    if job.samples() == 0 {
        return Err(Error::Invalid("--shard or --drop-last leaves no input to measure".into()));
    }
    worker::start(&args.job.pool, job, &args)
}

impl Work for &Args {
    fn run<L: Load<Key = Sample, Item = Loaded>>(
        self,
        job: Job,
        pool: Pool<L>,
    ) -> Result<u64, Error> {
        let mut watch = Watch::new(job.samples().saturating_mul(self.rounds.into()));
        let (recipe, padding) = (job.recipe.clone(), job.padding);
        let loader = job.loader(pool.clone()).epochs(job.epoch + u64::from(self.rounds));
        let loader = loader.collate_into(Stacked::default, move |items, stacked| {
            stacked.error = stacked.fill(&recipe, padding, items).err();
        });

        let (started, cpu_before) = (Instant::now(), cpu_time());
        let mut loader = loader.start()?;
        for batch in (0..self.rounds).flat_map(|_| loader.epoch()) {
            let batch = black_box(batch?);
            batch.items.error.clone().map_or(Ok(()), Err)?;
            batch.errors.iter().for_each(|failure| watch.report(failure));
            watch.progress.advance((batch.keys.len() + batch.errors.len()) as u64);
        }
        let (seconds, stats) = (started.elapsed().as_secs_f64(), loader.stats());
        drop(watch);
        // A worker process's time is counted once it has ended.
        if self.job.pool.processes {
            pool.close();
        }
        let cpu = cpu_time().zip(cpu_before).map(|(after, before)| after - before);

        let (loaded, failed, workers) = (stats.items, stats.failures, pool.workers());
        let images_per_s = loaded as f64 / seconds;
        let cpu_ms = cpu.filter(|_| loaded > 0).map(|cpu| cpu.as_secs_f64() * 1e3 / loaded as f64);
        if self.json {
            print(json!({
                "images_per_s": images_per_s,
                "cpu_ms_per_image": cpu_ms,
                "images": loaded,
                "failed": failed,
                "seconds": seconds,
                "workers": workers,
                "processes": self.job.pool.processes,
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
}

/// One batch's tensors, in memory that a later batch uses again.
#[derive(Default)]
struct Stacked {
    tensors: Vec<Vec<u8>>,
    error: Option<Error>,
}

impl Stacked {
    fn fill(&mut self, recipe: &Recipe, padding: Padding, items: Vec<Loaded>) -> Result<(), Error> {
        let items = Vec::from_iter(items.into_iter().map(|item| item.patches));
        let layout = recipe.layout(&items, padding)?;
        self.tensors.resize(layout.len(), Vec::new());
        let sized = self.tensors.iter_mut().zip(&layout).map(|(bytes, tensor)| {
            bytes.resize(tensor.byte_len(), 0);
            &mut bytes[..]
        });
        recipe.collate_into(&items, padding, &mut Vec::from_iter(sized))
    }
}
