//! The workers that load a job's samples: threads, or processes that run this program again.

use std::path::PathBuf;
use std::process::Command;

use patchfeed::{Error, Images, Job, Limits, Load, Loaded, Pool, ProcessSource, Recipe};
use patchfeed::{Sample, Samples};
use tempfile::NamedTempFile;

use crate::options::PoolOptions;

/// What a command does with its job, on either kind of worker.
pub trait Work {
    /// Returns how many inputs failed.
    fn run<L: Load<Key = Sample, Item = Loaded>>(
        self,
        job: Job,
        pool: Pool<L>,
    ) -> Result<u64, Error>;
}

pub fn start(options: &PoolOptions, job: Job, work: impl Work) -> Result<u64, Error> {
    if !options.processes {
        // The threads end with the command, and nothing waits for them: one may be stuck.
        let pool = options.pool(Samples::new(job.images()))?;
        return work.run(job, pool);
    }
    let budget_file = NamedTempFile::with_prefix("patchfeed-")
        .map_err(|error| Error::Start(format!("no temporary file: {error}")))?;
    let settings = serde_json::json!((&job.recipe, &job.limits, job.fast));
    let mut command = this_program()?;
    command.arg("worker").arg(settings.to_string()).arg(budget_file.path());
    let pool = options.pool(ProcessSource::new(command).reading(Samples::new(job.images())))?;
    let failed = work.run(job, pool.clone());
    pool.close();
    failed
}

pub fn this_program() -> Result<Command, Error> {
    std::env::current_exe().map(Command::new).map_err(|error| Error::Start(error.to_string()))
}

/// What [`start`] passes to a worker process.
#[derive(clap::Args)]
pub struct Args {
    settings: String,
    budget_file: PathBuf,
}

pub fn serve(args: Args) -> Result<(), Error> {
    let (recipe, limits, fast): (Recipe, Limits, bool) = serde_json::from_str(&args.settings)
        .map_err(|error| Error::Invalid(format!("the worker's settings: {error}")))?;
    let images = Images::new(recipe).limits(limits).fast(fast).budget_file(args.budget_file);
    patchfeed::serve(Samples::new(images))
}
