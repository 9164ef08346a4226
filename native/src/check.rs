//! `patchfeed check`: loads everything, and lists what fails.

use patchfeed::{Error, Job, Load, Loaded, Pool, Sample};

use crate::options::JobOptions;
use crate::terminal::print;
use crate::watch::Watch;
use crate::worker::{self, Work};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobOptions,
}

pub fn run(args: Args) -> Result<u64, Error> {
    worker::start(&args.job.pool, args.job.job()?, &args)
}

impl Work for &Args {
    fn run<L: Load<Key = Sample, Item = Loaded>>(
        self,
        job: Job,
        pool: Pool<L>,
    ) -> Result<u64, Error> {
        let mut watch = Watch::new(job.samples());
        for single in job.loader(pool).single().start()?.epoch() {
            let outcome = single?.loaded;
            watch.count(&outcome);
            if let Err(failure) = outcome
                && !watch.progress.suspend(|| print(failure))?
            {
                return Ok(watch.tally.failed);
            }
        }
        Ok(watch.finish(""))
    }
}
