//! The options that several commands share, and what they mean to the library.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use patchfeed::patch::BoxFormat;
use patchfeed::{
    Augment, Cache, Crop, DType, Dataset, DatasetOptions, Error, Job, Launch, Limits, List, Load,
    Location, Pool, Task,
};
use patchfeed::{LoaderOptions, Ranks, Recipe, Resampler, Shard, path_key};

use crate::terminal::note;

/// What to load, and how.
#[derive(Args)]
pub struct JobOptions {
    /// An image file, a folder, @LIST (a text file of paths; @- is standard input), a .tar, .zip,
    /// .parquet, .arrow, .csv, .tsv, .jsonl or .json file, a pattern or URL of these, or FILE::DATASET (HDF5 rows)
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<OsString>,
    /// The column, or the tar member's extension, that holds the picture [default: the only one].
    /// In a tar, '*' or '*.jpg' makes one sample of all such pictures that share a name
    #[arg(long, value_name = "NAME")]
    image_column: Option<String>,
    /// Make a tar's json members fields as the values that they spell, and not as text
    #[arg(long)]
    parse_json: bool,
    /// Give each picture the field "label": the name of the folder that directly holds it
    #[arg(long)]
    labels: bool,
    /// The field, column, tar member or folder of the classes, boxes or masks [default: the only one
    /// that suits the model]
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Look for boxes or masks, whatever the model [default: the model's]
    #[arg(long, value_name = "detection|segmentation|any")]
    task: Option<Task>,
    /// What a box's numbers are: xywh, xyxy, cxcywh or yxyx, with a final n for shares of the
    /// picture [default: cxcywhn in YOLO's files, and else xywh]
    #[arg(long, value_name = "FORMAT")]
    box_format: Option<BoxFormat>,
    /// Give each box its object's mask, from polygons or run lengths
    #[arg(long)]
    object_masks: bool,
    /// One of a dataset's variants [default: its default one]
    #[arg(long, value_name = "NAME")]
    config: Option<String>,
    /// One of a dataset's parts, such as train; or all, which gives each picture the field "split".
    /// With several, export and bench need it, and the other commands take all
    #[arg(long, value_name = "NAME")]
    split: Option<String>,
    /// Take only the samples whose keys are in this text file, as `check --good` writes it
    #[arg(long, value_name = "LIST")]
    only: Option<PathBuf>,
    /// Keep remote files in this folder; false keeps none [default: see `patchfeed cache`]
    #[arg(long, value_name = "DIR|false")]
    cache: Option<PathBuf>,
    /// The most that the cache may hold, such as 200G [default: 50GiB]
    #[arg(long, value_name = "N", value_parser = amount)]
    cache_bytes: Option<u64>,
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
    /// It takes all splits unless one is named. A stream comes in parts, of which this is the first.
    pub fn job(&self) -> Result<Job, Error> {
        let mut options = self.options();
        options.dataset.split.get_or_insert("all".into());
        self.open(options)
    }

    /// The library's options, but for those of batches.
    pub fn options(&self) -> LoaderOptions {
        let OrderOptions { shuffle, window, epoch, shard, stream } = self.order;
        let mut dataset = DatasetOptions::default().labels(self.labels).parse_json(self.parse_json);
        dataset.image_column.clone_from(&self.image_column);
        (dataset.config, dataset.split) = (self.config.clone(), self.split.clone());
        dataset.cache_bytes = self.cache_bytes;
        (dataset.wanted.target, dataset.wanted.task) = (self.target.clone(), self.task);
        (dataset.wanted.box_format, dataset.wanted.object_masks) =
            (self.box_format, self.object_masks);
        dataset.cache = match self.cache.clone() {
            Some(word) if word.as_os_str().eq_ignore_ascii_case("false") => Cache::Off,
            folder => folder.map_or(Cache::Usual, Cache::In),
        };
        LoaderOptions {
            dataset,
            stream: (stream || self.only.is_some()).then_some(stream),
            recipe: self.recipe.changes(),
            fast: self.recipe.fast,
            limits: self.limits.limits(),
            shuffle,
            window,
            epoch,
            shard: shard.map(Ranks::Own),
            pool: self.pool.options(),
            ..LoaderOptions::default()
        }
    }

    /// As [`job`](Self::job), with these [`options`](Self::options).
    pub fn open(&self, options: LoaderOptions) -> Result<Job, Error> {
        let mut job = Job::open(&self.inputs, &self.recipe.recipe, &options)?;
        job.notes().iter().for_each(note);
        if let Some(list) = &self.only {
            job.dataset = select(&job.dataset, list)?;
        }
        Ok(job)
    }
}

/// The samples that `list` names. An input that does not exist stays, and so still fails.
fn select(dataset: &Dataset, list: &Path) -> Result<Dataset, Error> {
    let mut argument = OsString::from("@");
    argument.push(list);
    let list = List::named_by(&argument)
        .ok_or_else(|| Error::Io(format!("no list {}", list.display())))?;
    let names =
        list.names(|name| Path::new(name).exists())?.map(|name| Ok((path_key(name?), false)));
    let mut is_found = names.collect::<Result<BTreeMap<_, _>, Error>>()?;
    let selected = dataset.filter(|sample| {
        let key = sample.key();
        is_found.get_mut(&key).map(|found| *found = true).is_some()
            || dataset.missing().contains(&key)
    })?;
    match is_found.iter().find(|(_, found)| !**found) {
        Some((key, _)) => Err(Error::Invalid(format!("--only: no input has the key {key}"))),
        None if selected.is_empty() => Err(Error::Invalid("--only: the list is empty".into())),
        None => Ok(selected),
    }
}

#[derive(Args)]
pub struct RecipeOptions {
    #[arg(long, value_name = "NAME|FILE|hf://", default_value = "jtp3", help = recipe_help())]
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
    /// The type of the tensors of floats; u8 leaves the pixels as bytes [default: the recipe's]
    #[arg(long, value_name = "f32|f16|bf16|u8")]
    dtype: Option<DType>,
    /// For training: take a random part of each picture, of at least this share of its area, such as 0.08
    #[arg(long, value_name = "SHARE")]
    random_crop: Option<f64>,
    /// For training: mirror each picture left to right with this chance, such as 0.5
    #[arg(long, value_name = "CHANCE")]
    flip: Option<f64>,
    #[arg(long, value_name = "NAME|JSON|FILE", value_parser = augment, help = augment_help())]
    augment: Option<Augment>,
    /// For training: blend each picture with another of its batch, with this parameter, such as 0.8
    #[arg(long, value_name = "ALPHA")]
    mixup: Option<f64>,
    /// For training: paste a box of another picture of the batch, with this parameter, such as 1
    #[arg(long, value_name = "ALPHA")]
    cutmix: Option<f64>,
    /// For training: each batch draws one of these in place of --max-seq-len, and --batch-tokens gives its size
    #[arg(long, value_name = "N,N,...", value_delimiter = ',')]
    seq_lens: Option<Vec<u32>>,
    /// For a recipe of clips (MODEL#video): how many frames the model's rule chooses of each, or "all"
    #[arg(long, value_name = "N", value_parser = frames)]
    frames: Option<patchfeed::Frames>,
    /// Give up exact pixels for speed; the shapes stay the same
    #[arg(long)]
    fast: bool,
}

fn frames(text: &str) -> Result<patchfeed::Frames, &'static str> {
    match text {
        "all" => Ok(patchfeed::Frames::All),
        _ => text.parse().map(patchfeed::Frames::Count).or(Err("give a number, or all")),
    }
}

fn recipe_help() -> String {
    let names = Recipe::NAMES.join(", ");
    format!("{names}; or a saved recipe, a model's config or folder, or hf://OWNER/NAME[@REVISION]")
}

fn augment_help() -> String {
    let names = Augment::NAMES.join(", ");
    format!(
        "For training: {names}; timm's rand-m9-mstd0.5-inc1; or a list of steps, or its .json file"
    )
}

fn augment(text: &str) -> Result<Augment, Error> {
    if !text.to_ascii_lowercase().ends_with(".json") {
        return text.parse();
    }
    let bytes = Location::new(text).read(Recipe::MAX_FILE_BYTES);
    let bytes = bytes.map_err(|fault| Error::Io(fault.message))?;
    encoding_rs::UTF_8.decode(&bytes).0.parse()
}

impl RecipeOptions {
    fn changes(&self) -> patchfeed::RecipeOptions {
        let Self { resampler, patch_size, max_seq_len, dtype, flip, mixup, cutmix, .. } = *self;
        let (augment, seq_lens) = (self.augment.clone(), self.seq_lens.clone());
        let random_crop = self.random_crop.map(Crop::Least);
        patchfeed::RecipeOptions {
            resampler,
            patch_size,
            max_seq_len,
            dtype,
            random_crop,
            flip,
            augment,
            mixup,
            cutmix,
            seq_lens,
            frames: self.frames,
        }
    }
}

#[derive(Args)]
pub struct OrderOptions {
    /// Shuffle all inputs with this seed, which also seeds a recipe's random crop and flip
    #[arg(long, value_name = "SEED", value_parser = value_parser!(u64).range(..1 << 53))]
    shuffle: Option<u64>,
    /// How many row groups of Parquet, or shards of a stream, the shuffle mixes at a time
    #[arg(long, value_name = "N", requires = "shuffle")]
    window: Option<u64>,
    /// Take the shuffle, the crops and the flips of this epoch, counting from 0
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u64).range(..1 << 32))]
    epoch: u64,
    /// Take only rank R's share of W, counting from 0; auto asks torchrun, Slurm or MPI
    #[arg(long, value_name = "R/W|auto", value_parser = shard)]
    shard: Option<Shard>,
    /// Take the inputs as a stream of shards, which are opened a few at a time
    #[arg(long, conflicts_with = "only")]
    stream: bool,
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
    timeout: Option<f64>,
    /// Wait this long for the dataset's own server while it is away [default: 600]
    #[arg(long, value_name = "SECONDS")]
    patience: Option<f64>,
}

impl PoolOptions {
    pub fn pool<L: Load>(&self, source: L) -> Result<Pool<L>, Error> {
        self.options().build(source)
    }

    fn options(&self) -> patchfeed::PoolOptions {
        let Self { workers, timeout, patience, .. } = *self;
        let workers = workers.map(usize::from);
        patchfeed::PoolOptions { workers, timeout, patience, ..Default::default() }
    }
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&seconds| seconds > 0.0).ok_or("expected a number of seconds above 0")
}

#[derive(Args)]
pub struct LimitOptions {
    /// Refuse a picture with more pixels
    #[arg(long, value_name = "N", value_parser = amount, default_value_t = Limits::default().max_pixels)]
    max_pixels: u64,
    /// Refuse a picture that is wider or taller
    #[arg(long, value_name = "N", value_parser = amount, default_value_t = Limits::default().max_side.into())]
    max_side: u64,
    /// Refuse a sample with more pictures
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_pictures)]
    max_pictures: u32,
    /// Refuse a larger file, or a sample whose files are larger together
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
    fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.max_pixels = self.max_pixels;
        limits.max_side = self.max_side.try_into().unwrap_or(u32::MAX);
        limits.max_pictures = self.max_pictures;
        limits.max_file_bytes = self.max_file_bytes;
        limits.max_metadata_bytes = self.max_metadata_bytes;
        limits.max_output_bytes = self.max_output_bytes;
        limits.max_decoding_bytes = self.max_decoding_bytes;
        limits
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

/// Refuses a `path` that exists, unless it may be overwritten.
pub fn refuse_existing(path: &Path, overwrite: bool) -> Result<(), Error> {
    if path.is_file() && !overwrite {
        let path = path.display();
        return Err(Error::Invalid(format!("{path} exists; pass --overwrite to replace it")));
    }
    Ok(())
}
