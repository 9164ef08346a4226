//! `patchfeed check`: loads everything, and lists what fails.

use patchfeed::Error;

use crate::job::{Job, Tally};
use crate::options::JobOptions;
use crate::terminal::{note, print};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobOptions,
}

pub fn run(args: Args) -> Result<u64, Error> {
    let mut job = Job::start(&args.job)?;
    let mut tally = Tally::new(job.places());
    job.load(job.indices(job.places(), 1), |outcome| {
        tally.count(&outcome);
        outcome.err().map_or(Ok(()), |failure| tally.progress.suspend(|| print(failure)))
    })?;
    job.close();
    let failed = tally.failed;
    note(tally.summary());
    Ok(failed)
}
