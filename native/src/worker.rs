//! The workers that load a job's samples: threads, or processes that run this program again.

use std::path::PathBuf;
use std::process::Command;

use patchfeed::{Error, Headers, Images, Job, Limits, Load, Loader, Pool, ProcessSource};
use patchfeed::{Recipe, Sample, Samples, Single};
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::options::PoolOptions;

/// A pool that runs the source `L`.
pub enum Workers<L: Load<Key = Sample, Item: DeserializeOwned>> {
    Threads(Pool<L>),
    /// The file lives as long as the workers that lock it.
    Processes(Pool<ProcessSource<Sample, L::Item>>, #[expect(dead_code)] NamedTempFile),
}

/// Evaluates `$body` with `$pool` as the pool of `$workers`, whose type depends on their kind.
macro_rules! with_pool {
    ($workers:expr, $pool:ident => $body:expr) => {
        match $workers {
            $crate::worker::Workers::Threads($pool) => $body,
            $crate::worker::Workers::Processes($pool, _) => $body,
        }
    };
}
pub(crate) use with_pool;

impl Workers<Samples> {
    pub fn samples(options: &PoolOptions, job: &Job) -> Result<Self, Error> {
        Self::start(options, job, Samples::new(job.images()), &[])
    }
}

impl Workers<Headers> {
    pub fn headers(options: &PoolOptions, job: &Job) -> Result<Self, Error> {
        Self::start(options, job, Headers::new(job.images()), &["--headers"])
    }
}

impl<L: Load<Key = Sample, Item: DeserializeOwned>> Workers<L> {
    /// With `flags`, a worker process serves the same `source`.
    fn start(options: &PoolOptions, job: &Job, source: L, flags: &[&str]) -> Result<Self, Error> {
        if !options.processes {
            return options.pool(source).map(Self::Threads);
        }
        let budget_file = NamedTempFile::with_prefix("patchfeed-")
            .map_err(|error| Error::Start(format!("no temporary file: {error}")))?;
        let settings = serde_json::json!((&job.recipe, &job.limits, job.fast));
        let mut command = this_program()?;
        command.arg("worker").args(flags).arg(settings.to_string()).arg(budget_file.path());
        Ok(Self::Processes(options.pool(ProcessSource::new(command).reading(source))?, budget_file))
    }

    /// A loader that delivers the job's samples one by one.
    pub fn singles(&self, job: &Job) -> Result<Loader<Single<Sample, L::Item>>, Error> {
        with_pool!(self, pool => job.loader(pool.clone()).single().start())
    }
}

/// Waits for worker processes to end. Threads end with the command: one may be stuck.
impl<L: Load<Key = Sample, Item: DeserializeOwned>> Drop for Workers<L> {
    fn drop(&mut self) {
        if let Self::Processes(pool, _) = self {
            pool.close();
        }
    }
}

pub fn this_program() -> Result<Command, Error> {
    std::env::current_exe().map(Command::new).map_err(|error| Error::Start(error.to_string()))
}

/// What [`Workers`] pass to a worker process.
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    headers: bool,
    settings: String,
    budget_file: PathBuf,
}

pub fn serve(args: Args) -> Result<(), Error> {
    let (recipe, limits, fast): (Recipe, Limits, bool) = serde_json::from_str(&args.settings)
        .map_err(|error| Error::Invalid(format!("the worker's settings: {error}")))?;
    let images = Images::new(recipe).limits(limits).fast(fast).budget_file(args.budget_file);
    match args.headers {
        true => patchfeed::serve(Headers::new(images)),
        false => patchfeed::serve(Samples::new(images)),
    }
}
