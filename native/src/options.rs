//! The options that several commands share, and what they mean to the library.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, value_parser};
use patchfeed::{Dataset, DatasetOptions, Error, Job, Launch, Limits, Load, Padding, Pool};
use patchfeed::{Recipe, Resampler, Shard};

use crate::terminal::note;

/// What to load, and how.
#[derive(Args)]
pub struct JobOptions {
    /// An image file, a folder, @LIST (a text file of paths; @- is standard input), a .tar shard,
    /// or FILE::DATASET (the rows of an HDF5 dataset)
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<OsString>,
    /// The column, or the tar member's extension, that holds the picture [default: the only one]
    #[arg(long, value_name = "NAME")]
    image_column: Option<String>,
    /// Give each picture the field "label": the name of the folder that directly holds it
    #[arg(long)]
    labels: bool,
    #[command(flatten, next_help_heading = "Recipe")]
    recipe: RecipeOptions,
    #[command(flatten, next_help_heading = "Order")]
    order: OrderOptions,
    #[command(flatten, next_help_heading = "Workers")]
    pub pool: PoolOptions,
    #[command(flatten, next_help_heading = "Limits (a number, or one such as 500M or 2GiB)")]
    limits: LimitOptions,
}

impl JobOptions {
    /// Checks the options, lists the inputs, and says what the listing left out.
    pub fn job(&self) -> Result<Job, Error> {
        let (recipe, limits) = (self.recipe.recipe()?, self.limits.limits()?);
        let mut options = DatasetOptions::default().labels(self.labels);
        options.image_column.clone_from(&self.image_column);
        let mut job = Job::new(Dataset::open_with(&self.inputs, &options)?, recipe);
        job.dataset.notes().iter().for_each(note);
        (job.limits, job.fast) = (limits, self.recipe.fast);
        OrderOptions { shuffle: job.shuffle, epoch: job.epoch, shard: job.shard } = self.order;
        Ok(job)
    }
}

#[derive(Args)]
pub struct RecipeOptions {
    #[arg(long, value_name = "NAME|FILE", default_value = "jtp3", help = recipe_help())]
    recipe: PathBuf,
    /// Whose resize to equal: pillow, pillow12 or torchvision [default: the recipe's]
    #[arg(long, value_name = "NAME")]
    resampler: Option<Resampler>,
    /// The side of a patch, in pixels [default: the recipe's]
    #[arg(long, value_name = "N")]
    patch_size: Option<u32>,
    /// The most patches in one picture [default: the recipe's]
    #[arg(long, value_name = "N")]
    max_seq_len: Option<u32>,
    /// Give up exact pixels for speed; the shapes stay the same
    #[arg(long)]
    fast: bool,
}

fn recipe_help() -> String {
    let names = Recipe::NAMES.join(", ");
    format!("{names}; or a saved recipe, a preprocessor_config.json, or a model's folder")
}

impl RecipeOptions {
    fn recipe(&self) -> Result<Recipe, Error> {
        let mut recipe = Recipe::resolve(&self.recipe)?;
        if let Some(pixels) = self.patch_size {
            recipe = recipe.patch_size(pixels)?;
        }
        if let Some(patches) = self.max_seq_len {
            recipe = recipe.max_seq_len(patches)?;
        }
        if let Some(resampler) = self.resampler {
            recipe = recipe.resampler(resampler)?;
        }
        Ok(recipe)
    }
}

#[derive(Args)]
pub struct OrderOptions {
    /// Shuffle all inputs with this seed, which also seeds a recipe's random crop and flip
    #[arg(long, value_name = "SEED", value_parser = value_parser!(u64).range(..1 << 53))]
    shuffle: Option<u64>,
    /// Take the shuffle, the crops and the flips of this epoch, counting from 0
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u64).range(..1 << 32))]
    epoch: u64,
    /// Take only rank R's share of W, counting from 0; auto asks torchrun, Slurm or MPI
    #[arg(long, value_name = "R/W|auto", value_parser = shard)]
    shard: Option<Shard>,
}

fn shard(text: &str) -> Result<Shard, Error> {
    if text != "auto" {
        return text.parse();
    }
    let launch = Launch::from_env()?;
    note(format_args!("--shard auto: {launch}"));
    Ok(launch.shard)
}

#[derive(Args)]
pub struct PoolOptions {
    /// How many inputs to load at once; 0 uses the main thread alone [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(..=4096))]
    workers: Option<u16>,
    /// Run each worker as a process, so that a crash costs one input
    #[arg(long)]
    pub processes: bool,
    /// Give up on an input after this long [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

impl PoolOptions {
    pub fn pool<L: Load>(&self, source: L) -> Result<Pool<L>, Error> {
        let mut pool = Pool::builder();
        if let Some(workers) = self.workers {
            pool = pool.workers(workers.into());
        }
        if let Some(timeout) = self.timeout {
            pool = pool.timeout(timeout);
        }
        pool.build(source)
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|time| !time.is_zero()).ok_or("expected a number of seconds above 0")
}

#[derive(Args)]
pub struct LimitOptions {
    /// Refuse a picture with more pixels
    #[arg(long, value_name = "N", value_parser = amount, default_value_t = Limits::default().max_pixels)]
    max_pixels: u64,
    /// Refuse a picture that is wider or taller
    #[arg(long, value_name = "N", value_parser = amount, default_value_t = Limits::default().max_side.into())]
    max_side: u64,
    /// Refuse a larger file
    #[arg(long, value_name = "N", value_parser = amount, default_value_t = Limits::default().max_file_bytes)]
    max_file_bytes: u64,
    /// Refuse a larger ICC profile
    #[arg(long, value_name = "N", value_parser = amount, default_value_t = Limits::default().max_metadata_bytes)]
    max_metadata_bytes: u64,
    /// Refuse a picture whose tensors would be larger
    #[arg(long, value_name = "N", value_parser = amount, default_value_t = Limits::default().max_output_bytes)]
    max_output_bytes: u64,
    /// The memory that all workers together may decode in; a larger picture runs alone
    #[arg(long, value_name = "N", value_parser = amount, default_value_t = Limits::default().max_decoding_bytes)]
    max_decoding_bytes: u64,
}

impl LimitOptions {
    fn limits(&self) -> Result<Limits, Error> {
        let mut limits = Limits::default();
        limits.max_pixels = self.max_pixels;
        limits.max_side = self.max_side.try_into().unwrap_or(u32::MAX);
        limits.max_file_bytes = self.max_file_bytes;
        limits.max_metadata_bytes = self.max_metadata_bytes;
        limits.max_output_bytes = self.max_output_bytes;
        limits.max_decoding_bytes = self.max_decoding_bytes;
        limits.validate().map(|()| limits)
    }
}

/// A whole number with an optional unit: K, M, G and T are powers of 1000; Ki and so on, of 1024.
pub fn amount(text: &str) -> Result<u64, &'static str> {
    let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let unit = unit.to_ascii_lowercase();
    let unit = unit.strip_suffix('b').unwrap_or(&unit);
    let (base, prefix) = match unit.strip_suffix('i') {
        Some(prefix) if !prefix.is_empty() => (1024u64, prefix),
        _ => (1000, unit),
    };
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix);
    let value = digits.parse::<u64>().ok().zip(power);
    let value = value.and_then(|(number, power)| number.checked_mul(base.pow(power as u32)));
    value.ok_or("expected a whole number, such as 1000000, 500M or 2GiB")
}

/// How items are grouped.
#[derive(Args, Clone, Copy)]
pub struct BatchOptions {
    /// Inputs in a batch; one that fails leaves its batch shorter
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u32).range(1..))]
    batch_size: u32,
    /// Leave out the last, short batch, so that every rank has the same number
    #[arg(long)]
    drop_last: bool,
    /// Pad each picture's patches to the recipe's budget, or to the longest in its batch
    #[arg(long, value_name = "budget|longest", default_value_t = Padding::Budget)]
    pad: Padding,
}

impl BatchOptions {
    pub fn apply(self, mut job: Job) -> Job {
        job.batch_size = self.batch_size as usize;
        (job.drop_last, job.padding) = (self.drop_last, self.pad);
        job
    }
}

/// Refuses a `path` that exists, unless it may be overwritten.
pub fn refuse_existing(path: &Path, overwrite: bool) -> Result<(), Error> {
    if path.is_file() && !overwrite {
        let path = path.display();
        return Err(Error::Invalid(format!("{path} exists; pass --overwrite to replace it")));
    }
    Ok(())
}
