//! The options of the commands that make batches.

use clap::{Args, value_parser};
use patchfeed::{Error, Job, LoaderOptions, Padding, TextTokens};

use crate::options::JobOptions;
use crate::terminal::Progress;
use crate::worker::{Workers, with_pool};

/// How items are grouped.
#[derive(Args)]
pub struct BatchOptions {
    /// Inputs in a batch; one that fails leaves its batch shorter [default: 32]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    batch_size: Option<u32>,
    /// Make batches of like-sized pictures, whose number times their most tokens is at most N
    #[arg(long, value_name = "N", conflicts_with_all = ["batch_size"], value_parser = value_parser!(u64).range(1..))]
    batch_tokens: Option<u64>,
    /// Pack samples end to end into rows of N tokens; a file's metadata "spans" says where each lies
    #[arg(long, value_name = "N", conflicts_with_all = ["batch_size", "batch_tokens"])]
    pack_tokens: Option<u32>,
    /// Such rows in a batch [default: 1]
    #[arg(long, value_name = "N")]
    pack_rows: Option<u64>,
    /// For packing: the field that counts each sample's tokens beside its pictures', or one count for all
    #[arg(long, value_name = "FIELD|N")]
    text_tokens: Option<String>,
    /// Leave out the last, short batch, so that every rank has the same number
    #[arg(long)]
    drop_last: bool,
    /// Pad each picture's patches to the recipe's budget, or to the longest in its batch
    /// [default: budget, and longest with --batch-tokens]
    #[arg(long, value_name = "budget|longest")]
    pad: Option<Padding>,
    /// Move this share of each label's weight to all classes, which makes "labels" rows of weights
    #[arg(long, value_name = "SHARE")]
    label_smoothing: Option<f64>,
    /// How many weights such a row has [default: as many as the dataset names classes]
    #[arg(long, value_name = "N")]
    num_classes: Option<u64>,
    /// Take each input so many times in a row, with another draw each time; the epoch stays as long
    #[arg(long, value_name = "N")]
    repeat_each: Option<u64>,
}

impl BatchOptions {
    /// The job, with its batches. For a budget of tokens, this reads every picture's header.
    /// `stream` holds where the options do not say.
    pub fn job(self, options: &JobOptions, stream: Option<bool>) -> Result<Job, Error> {
        let (given, batch_size) = (options.options(), self.batch_size.map(u64::from));
        let is_counted = self.batch_tokens.is_some() || self.pack_tokens.is_some();
        let stream = given.stream.or(stream).or(is_counted.then_some(false));
        let text = |text: String| text.parse().map_or(TextTokens::Field(text), TextTokens::Same);
        let packing = LoaderOptions {
            pack_tokens: self.pack_tokens,
            pack_rows: self.pack_rows,
            text_tokens: self.text_tokens.clone().map(text),
            ..given.clone()
        };
        let mut job = options.open(LoaderOptions {
            stream,
            batch_size,
            drop_last: self.drop_last,
            label_smoothing: self.label_smoothing,
            num_classes: self.num_classes,
            repeat_each: self.repeat_each,
            ..given
        })?;
        match self.batch_tokens {
            None => {}
            Some(budget) if job.is_stream() => job.batch_tokens(budget)?,
            // They are counted here, on the command's kind of workers and under a progress bar.
            Some(budget) => {
                let workers = Workers::headers(&options.pool, &job)?;
                let progress = Progress::new(job.dataset.len());
                with_pool!(&workers, pool => job.batch_tokens_with(budget, pool, || progress.advance(1)))?;
            }
        }
        job.pack(&packing)?;
        job.padding = self.pad.unwrap_or(job.padding);
        Ok(job)
    }
}
