//! The options of the commands that make batches.

use clap::{Args, value_parser};
use patchfeed::{Error, Job, Padding};

use crate::options::JobOptions;
use crate::terminal::Progress;
use crate::worker::{Workers, with_pool};

/// How items are grouped.
#[derive(Args, Clone, Copy)]
pub struct BatchOptions {
    /// Inputs in a batch; one that fails leaves its batch shorter
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u32).range(1..))]
    batch_size: u32,
    /// Make batches of like-sized pictures, whose number times their most tokens is at most N
    #[arg(long, value_name = "N", conflicts_with = "batch_size", value_parser = value_parser!(u64).range(1..))]
    batch_tokens: Option<u64>,
    /// Leave out the last, short batch, so that every rank has the same number
    #[arg(long)]
    drop_last: bool,
    /// Pad each picture's patches to the recipe's budget, or to the longest in its batch
    /// [default: budget, and longest with --batch-tokens]
    #[arg(long, value_name = "budget|longest")]
    pad: Option<Padding>,
}

impl BatchOptions {
    /// The job, with its batches. For a budget of tokens, this reads every picture's header.
    pub fn job(self, options: &JobOptions) -> Result<Job, Error> {
        let mut job = options.open(self.drop_last || self.batch_tokens.is_some())?;
        (job.batch_size, job.drop_last) = (self.batch_size as usize, self.drop_last);
        if let Some(budget) = self.batch_tokens {
            let workers = Workers::headers(&options.pool, &job)?;
            let progress = Progress::new(job.dataset.len());
            with_pool!(&workers, pool => job.batch_tokens_with(budget, pool, || progress.advance(1)))?;
        }
        job.padding = self.pad.unwrap_or(job.padding);
        Ok(job)
    }
}
