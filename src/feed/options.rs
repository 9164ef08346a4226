//! A loader's options, with every default and every refusal.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde::de::{self, DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::{Packing, RecipeOptions, Soft, Targets, TextTokens};
use crate::error::require;
use crate::schedule::{self, Mix, Patience, check_epoch, check_seed};
use crate::{
    DatasetOptions, Error, Launch, Limits, Load, Order, Padding, Pool, Recipe, Shard, State,
    Wanted, Weights,
};

pub(crate) const BATCH_SIZE: u64 = 32;
pub(crate) const NEEDS_TOKENS: &str =
    "seq_lens needs batch_tokens, which gives each batch its size";
const MOST_FILLED: u64 = 1 << 20;

/// All that a caller may say about a loader of tensors. Each option has the same name in Python,
/// JavaScript and the command. In JSON the groups `dataset`, `recipe` and `pool` are flat.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoaderOptions {
    /// How the inputs are read as samples.
    #[serde(flatten)]
    pub dataset: DatasetOptions,
    /// Takes the inputs as a stream of shards, which starts at once, however many they are.
    pub stream: Option<bool>,
    /// The field, column, tar member or folder that holds each sample's class, boxes or mask. By
    /// default it is the only one that suits the model: for a class, one of `label`, `labels`, `cls`
    /// and `class`.
    pub target: Option<String>,
    /// Moves this share of each sample's weight to all classes, and so makes `labels` rows of weights.
    pub label_smoothing: Option<f64>,
    /// How many weights such a row has; by default, as many as the dataset names classes.
    pub num_classes: Option<u64>,

    /// Changes to the model's recipe.
    #[serde(flatten)]
    pub recipe: RecipeOptions,
    /// Gives up exact pixels for speed.
    pub fast: bool,
    /// What is refused.
    pub limits: Limits,

    /// Shuffles with this seed, anew each epoch. It also seeds the draws.
    pub shuffle: Option<u64>,
    /// How many row groups of Parquet, or shards of a stream, a shuffle mixes at a time.
    pub window: Option<u64>,
    /// Seeds weights, samplers and draws, without shuffling.
    pub seed: Option<u64>,
    /// This rank's share. It must be given if a launcher has started several ranks.
    pub shard: Option<Ranks>,
    /// Draws each epoch's samples by these weights, one for each.
    pub weights: Option<Vec<f64>>,
    /// Takes each input as a dataset, which gives this share of an epoch's samples.
    pub mix: Option<Vec<f64>>,
    /// How many samples an epoch of `weights` or `mix` has, by default as many as there are; or
    /// the most that an epoch of a stream has.
    pub num_samples: Option<u64>,
    /// Whether a sample may be drawn again in its epoch; it may by default.
    pub replacement: Option<bool>,
    /// Each sample comes so many times in a row, with another draw each time. The epoch stays as long.
    pub repeat_each: Option<u64>,
    /// Gives each epoch's indices.
    #[serde(skip)]
    pub sampler: Option<Sampler<u64>>,
    /// Gives each epoch's batches of indices.
    #[serde(skip)]
    pub batch_sampler: Option<Sampler<Vec<u64>>>,

    /// How many samples a batch covers; 32 by default.
    pub batch_size: Option<u64>,
    /// Makes batches of like-sized pictures, whose number times their most tokens is within this.
    /// With `seq_lens`, each batch has as many pictures as its length allows.
    pub batch_tokens: Option<u64>,
    /// Packs samples end to end into rows of so many tokens. It reads every header first. A sample
    /// that is longer than a row fails.
    pub pack_tokens: Option<u32>,
    /// How many such rows a batch has; 1 by default.
    pub pack_rows: Option<u64>,
    /// Each sample's tokens beside those of its pictures, which packing needs.
    pub text_tokens: Option<TextTokens>,
    /// Leaves out an epoch's short last batch.
    pub drop_last: bool,
    /// Whether all ranks get equally many batches, the last one empty if need be; they do by
    /// default. Without it, the ranks of a stream take whole shards.
    pub even_batches: Option<bool>,
    /// Has other samples take the places of those that fail or are missing, marked as repeats.
    pub full_batches: bool,
    /// By default the recipe's budget or, with `batch_tokens` or `pack_tokens`, each batch's longest picture.
    pub padding: Option<Padding>,
    /// Delivers batches as they finish.
    pub as_ready: bool,

    /// The first epoch.
    pub epoch: u64,
    /// Epochs from this one on are empty, and are not prefetched.
    pub epochs: Option<u64>,
    /// Starts at a saved state.
    pub resume: Option<State>,
    /// The share of an epoch's samples that may fail; 0.1 by default.
    pub max_failures: Option<f64>,

    /// How many batches may be loading or waiting.
    pub prefetch: Option<u64>,
    /// The workers.
    #[serde(flatten)]
    pub pool: PoolOptions,
}

/// The options of a [`PoolBuilder`](crate::PoolBuilder), as data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PoolOptions {
    /// One for each core by default. With 0, the caller's thread loads.
    pub workers: Option<usize>,
    /// The seconds that one sample may take; 60 by default. Infinity lets it take any time.
    pub timeout: Option<f64>,
    /// How many reads may be under way.
    pub reads: Option<usize>,
    /// No read starts while this many bytes wait to be decoded.
    pub max_read_bytes: Option<u64>,
    /// The seconds to wait for the dataset's own store while it is away; 600 by default.
    pub patience: Option<f64>,
}

impl PoolOptions {
    /// `listing`, with this patience if it has none of its own.
    pub fn listing(&self, listing: &DatasetOptions) -> Result<DatasetOptions, Error> {
        let patience = listing.patience.or(self.patience.map(Patience::limit).transpose()?);
        Ok(DatasetOptions { patience, ..listing.clone() })
    }

    /// Starts the workers.
    pub fn build<L: Load>(&self, source: L) -> Result<Pool<L>, Error> {
        let mut pool = Pool::builder();
        pool = self.workers.into_iter().fold(pool, |pool, count| pool.workers(count));
        pool = self.reads.into_iter().fold(pool, |pool, count| pool.reads(count));
        pool = self.max_read_bytes.into_iter().fold(pool, |pool, most| pool.max_read_bytes(most));
        let patience = self.patience.map(Patience::limit).transpose()?;
        pool = patience.into_iter().fold(pool, |pool, patience| pool.patience(patience));
        let refuse = |_| Error::Invalid("timeout: expected a number of seconds above 0".into());
        match self.timeout {
            None => pool,
            Some(f64::INFINITY) => pool.no_timeout(),
            Some(seconds) => pool.timeout(Duration::try_from_secs_f64(seconds).map_err(refuse)?),
        }
        .build(source)
    }
}

/// Which of the data a rank takes. In JSON it is `false`, `"auto"` or `"RANK/WORLD"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranks {
    /// All of it, however many ranks there are.
    All,
    /// The share that torchrun, MPI or Slurm gave this process.
    Auto,
    /// This share.
    Own(Shard),
}

impl Ranks {
    /// The refusal of a loader that was given no `shard`, where `teller` knows of several ranks.
    pub fn not_given(world: u64, teller: &str) -> Error {
        Error::Invalid(format!(
            "{teller} says that there are {world} ranks, and all would get the same batches: set \
             shard to \"auto\" for this rank's share, or to false for all of the data on each"
        ))
    }
}

impl FromStr for Ranks {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text == "auto" { Ok(Self::Auto) } else { text.parse().map(Self::Own) }
    }
}

impl Serialize for Ranks {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::All => to.serialize_bool(false),
            Self::Auto => to.serialize_str("auto"),
            Self::Own(shard) => to.collect_str(shard),
        }
    }
}

impl<'de> Deserialize<'de> for Ranks {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match Value::deserialize(from)? {
            Value::Bool(false) => Ok(Self::All),
            Value::String(text) => text.parse().map_err(de::Error::custom),
            _ => Err(de::Error::custom("expected \"auto\", false, or a rank and a world size")),
        }
    }
}

/// A function from the seed and the epoch to that epoch's list. It may be called an epoch ahead, and
/// must give the same for the same arguments.
#[derive(Clone)]
pub struct Sampler<T>(Arc<dyn Fn(u64, u64) -> Vec<T> + Send + Sync>);

impl<T> Sampler<T> {
    /// Wraps the function.
    pub fn new(sample: impl Fn(u64, u64) -> Vec<T> + Send + Sync + 'static) -> Self {
        Self(Arc::new(sample))
    }
}

impl<T> fmt::Debug for Sampler<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sampler")
    }
}

/// Reads a launcher's variables.
pub(crate) type Variable<'a> = &'a dyn Fn(&str) -> Option<String>;

/// What the options come to, whatever the samples turn out to be.
pub(crate) struct Plan {
    pub(crate) shard: Shard,
    pub(crate) padding: Padding,
    /// A batch of fewer samples repeats them, up to so many.
    pub(crate) fill: usize,
    pub(crate) schedule: schedule::Options,
    pub(crate) packing: Option<Packing>,
}

impl LoaderOptions {
    /// Reads a JSON object of options. An error names its key.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        from_json(text)
    }

    /// Which boxes or masks it asks for.
    pub(crate) fn wanted(&self) -> Wanted {
        let own = self.dataset.wanted.clone();
        Wanted { target: self.target.clone().or(own.target), ..own }
    }

    /// How its inputs are listed, for this model.
    pub(crate) fn listing(&self, recipe: &Recipe) -> Result<DatasetOptions, Error> {
        let options = DatasetOptions { wanted: self.wanted(), ..self.dataset.clone() };
        self.pool.listing(&options.for_model(recipe))
    }

    /// What decides whether `labels` are soft.
    pub(crate) fn soft(&self, recipe: &Recipe) -> Soft {
        let smoothing = self.label_smoothing.unwrap_or(0.0);
        Soft { smoothing, classes: self.num_classes, mixes: recipe.rules().mixes() }
    }

    /// Settles the defaults, and refuses what cannot work with any samples.
    pub(crate) fn plan(&self, recipe: &Recipe, variable: Variable<'_>) -> Result<Plan, Error> {
        self.limits.validate()?;
        self.shuffle.or(self.seed).map_or(Ok(()), check_seed)?;
        check_epoch(self.epoch)?;
        let is_drawn = self.weights.is_some() || self.mix.is_some() || self.stream == Some(true);
        require(
            is_drawn || self.num_samples.is_none(),
            "num_samples needs weights, mix or stream",
        )?;
        require(self.shuffle.is_some() || self.window.is_none(), "window needs shuffle")?;
        let (shard, even_batches) = (self.shard(variable)?, self.even_batches.unwrap_or(true));
        if self.stream == Some(true) {
            self.check_stream()?;
        }
        let packing = Packing::of(self, recipe)?;
        let by_tokens = self.batch_tokens.is_some() || packing.is_some();
        let by_size = !by_tokens && self.batch_sampler.is_none();
        let schedule = schedule::Options {
            batch_size: self.batch_size.or(by_size.then_some(BATCH_SIZE)),
            drop_last: self.drop_last,
            even_batches,
            full_batches: self.full_batches,
            prefetch: self.prefetch,
            as_ready: self.as_ready,
            first_epoch: self.epoch,
            epochs: self.epochs,
            max_failures: self.max_failures,
            ..Default::default()
        };
        schedule.failures()?;
        let is_drawn = !recipe.rules().seq_lens.is_empty();
        require(by_tokens || !is_drawn, NEEDS_TOKENS)?;
        self.soft(recipe).check()?;
        let Wanted { target, task, .. } = self.wanted().under(recipe, &Wanted::default());
        if task.is_some()
            && recipe.rules().mixes()
            && target.is_none_or(|it| !Targets::is_usual(&it))
        {
            recipe.rules().check_targets()?;
        }
        let padding = if by_tokens && !is_drawn { Padding::Longest } else { Padding::Budget };
        let fill = schedule.batch_size.filter(|_| self.full_batches).unwrap_or(0);
        require(
            fill <= MOST_FILLED,
            format_args!("full_batches takes a batch size up to {MOST_FILLED}"),
        )?;
        Ok(Plan {
            shard,
            padding: self.padding.unwrap_or(padding),
            fill: fill as usize,
            schedule,
            packing,
        })
    }

    fn shard(&self, variable: Variable<'_>) -> Result<Shard, Error> {
        match self.shard {
            Some(Ranks::Own(shard)) => Ok(shard),
            Some(Ranks::Auto) => Launch::from_variables(variable).map(|launch| launch.shard),
            Some(Ranks::All) => Ok(Shard::default()),
            None => Launch::several(variable)
                .map_or(Ok(Shard::default()), |(world, name)| Err(Ranks::not_given(world, name))),
        }
    }

    fn check_stream(&self) -> Result<(), Error> {
        let others = [
            ("seed", self.seed.is_some()),
            ("weights", self.weights.is_some()),
            ("mix", self.mix.is_some()),
            ("sampler", self.sampler.is_some()),
            ("batch_sampler", self.batch_sampler.is_some()),
            ("as_ready", self.as_ready),
        ];
        for (name, is_given) in others {
            require(!is_given, format_args!("{name} needs a whole dataset, not a stream"))?;
        }
        Ok(())
    }

    /// The order of `len` samples, whose inputs have these `starts`, but for a budget of tokens.
    pub(crate) fn order<K>(
        &self,
        listed: Order<K>,
        starts: &[u64],
        len: u64,
    ) -> Result<Order<K>, Error> {
        let mut order = self.shuffle.into_iter().fold(listed, Order::shuffle);
        order = self.seed.into_iter().fold(order, Order::seed);
        order = self.window.into_iter().fold(order, Order::window);
        order = self.repeat_each.into_iter().fold(order, Order::repeat_each);
        if self.stream == Some(true) {
            order = self.num_samples.into_iter().fold(order, Order::limit);
        }
        if let Some(weights) = &self.mix {
            order = order.mix(Mix::new(weights, starts, len, self.num_samples)?);
        }
        if let Some(weights) = self.weights.clone() {
            let draw = match self.replacement {
                Some(false) => Weights::without_replacement,
                _ => Weights::with_replacement,
            };
            order = order.weighted(draw(weights, self.num_samples.unwrap_or(len))?);
        }
        if let Some(Sampler(sample)) = self.sampler.clone() {
            order = order.sampler(move |seed, epoch| sample(seed, epoch));
        }
        if let Some(Sampler(sample)) = self.batch_sampler.clone() {
            order = order.batch_sampler(move |seed, epoch| sample(seed, epoch));
        }
        Ok(order)
    }
}

/// With flattened groups, serde neither refuses an unknown key nor names a wrong one.
pub(super) fn from_json<T: Default + Serialize + DeserializeOwned>(text: &str) -> Result<T, Error> {
    let invalid = |why: serde_json::Error| Error::Invalid(why.to_string());
    let known = serde_json::to_value(T::default()).map_err(invalid)?;
    for name in serde_json::from_str::<BTreeMap<String, IgnoredAny>>(text).map_err(invalid)?.keys()
    {
        require(known.get(name).is_some(), format_args!("there is no option {name:?}"))?;
    }
    serde_json::from_str(text).map_err(|why| {
        let alone = |(name, value): (String, Value)| {
            let why = T::deserialize(Value::from_iter([(&name, value)])).err()?;
            Some(Error::Invalid(format!("{name}: {why}")))
        };
        let given = serde_json::from_str::<Map<_, _>>(text).unwrap_or_default();
        given.into_iter().find_map(alone).unwrap_or_else(|| invalid(why))
    })
}

#[cfg(test)]
mod tests {
    use super::LoaderOptions;

    fn shard(options: &str, variables: &str) -> String {
        let variable = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into())
        };
        let plan = LoaderOptions::from_json(options)
            .and_then(|options| options.plan(&Default::default(), &variable));
        plan.map_or_else(|error| error.to_string(), |plan| plan.shard.to_string())
    }

    #[test]
    fn several_ranks_start_only_with_a_shard() {
        let srun = "SLURM_PROCID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2";
        for variables in ["RANK=1 WORLD_SIZE=2", "PMI_RANK=1 PMI_SIZE=2", srun] {
            assert!(shard("{}", variables).contains("there are 2 ranks"));
            assert_eq!(shard(r#"{"shard": "auto"}"#, variables), "1/2");
            assert_eq!(shard(r#"{"shard": false}"#, variables), "0/1");
        }
        assert!(shard("{}", "WORLD_SIZE=2").contains("there are 2 ranks"));
        for alone in ["", "RANK=0 WORLD_SIZE=1", "LOCAL_RANK=0", "SLURM_PROCID=0 SLURM_NTASKS=4"] {
            assert_eq!(shard("{}", alone), "0/1");
        }
    }
}
