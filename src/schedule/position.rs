//! The saved place in a run.

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use super::random::JS_LIMIT;
use super::{Rules, Sampling};
use crate::Error;
use crate::error::require;

pub(super) const VERSION: u32 = 1;

/// Where a loader stands. Its JSON is the same in Rust and JavaScript, and on every rank that has
/// taken the same number of batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Position {
    /// The format's version: 1.
    pub version: u32,
    /// The order's seed, if it has one.
    pub seed: Option<u64>,
    /// How many keys the order has.
    pub len: u64,
    /// The epoch, counted from 0.
    pub epoch: u64,
    /// How many of the epoch's positions all ranks together have delivered. With a batch
    /// sampler or a token budget, each batch is one position.
    pub next: u64,
    /// What `next` counts. A position without it suits any order but blocks and token batches.
    #[serde(default)]
    pub order: Option<OrderKind>,
    /// How many blocks this epoch's shuffle mixes at a time; 3 if it does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<u64>,
    /// A digest of what else shapes the order: repeats, drawn lengths, packed rows, or a mix under a token budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<u32>,
}

/// Where a loader stands in a stream of shards. Ranks that take whole shards each save their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ShardPosition {
    /// The format's version: 1.
    pub version: u32,
    /// The stream's seed, if it has one.
    pub seed: Option<u64>,
    /// How many shards the stream has.
    pub shards: u64,
    /// A digest of their names.
    #[serde(default)]
    pub names: Option<u32>,
    /// The rank that saved it, and how many ranks there were; `[0, 1]` if it is that of all ranks.
    pub rank: [u64; 2],
    /// The epoch, counted from 0.
    pub epoch: u64,
    /// How many shards each of this epoch's parts has. If it does not say, they have 4, and mix 3
    /// blocks at a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<u64>,
    /// The number of the next batch.
    #[serde(default)]
    pub batch: u64,
    /// How many of the epoch's parts are done.
    pub part: u64,
    /// How many samples they gave, if the epoch ends at a number of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub done: Option<u64>,
    /// The place in the next part, unless that is its start.
    pub within: Option<Position>,
}

/// The position of a loader of either kind. Its JSON is that of the position itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum State {
    /// In an order of keys.
    Listed(Position),
    /// In a stream of shards.
    Stream(ShardPosition),
}

impl State {
    /// The epoch, counted from 0.
    pub fn epoch(self) -> u64 {
        let (Self::Listed(Position { epoch, .. }) | Self::Stream(ShardPosition { epoch, .. })) =
            self;
        epoch
    }

    /// The place in the order, or in the stream's part.
    pub(super) fn within(self) -> Option<Position> {
        match self {
            Self::Listed(position) => Some(position),
            Self::Stream(position) => position.within,
        }
    }

    pub(crate) fn is_mid_epoch(self) -> bool {
        match self {
            Self::Listed(position) => position.next > 0,
            Self::Stream(position) => position.part > 0 || position.within.is_some(),
        }
    }

    pub(crate) fn listed(self) -> Result<Position, Error> {
        let Self::Listed(position) = self else {
            return Err(Error::Invalid(
                "cannot resume: the position is that of a stream of shards".into(),
            ));
        };
        Ok(position)
    }

    pub(crate) fn stream(self) -> Result<ShardPosition, Error> {
        let Self::Stream(position) = self else {
            return Err(Error::Invalid(
                "cannot resume: the position is not of a stream of shards".into(),
            ));
        };
        Ok(position)
    }
}

/// serde's own way with an untagged enum would not say which key is wrong.
impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let saved = Value::deserialize(from)?;
        let state = match saved.get("shards") {
            Some(_) => ShardPosition::deserialize(saved).map(Self::Stream),
            None => Position::deserialize(saved).map(Self::Listed),
        };
        state.map_err(de::Error::custom)
    }
}

/// The kinds of order. A position in one means nothing in another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OrderKind {
    /// The keys as they are listed.
    Listed,
    /// A shuffle of all keys.
    Shuffled,
    /// A shuffle by blocks.
    Blocks,
    /// Draws by weight.
    Weighted,
    /// The caller's sampler.
    Sampler,
    /// The caller's batch sampler.
    BatchSampler,
    /// Batches under this budget of tokens.
    Tokens(u64),
    /// Several datasets, mixed by the weights and sizes that have this digest.
    Mix(u32),
}

impl OrderKind {
    fn of(rules: &Rules) -> Self {
        if let (None, Some(mix)) = (rules.budget(), &rules.mix) {
            return Self::Mix(mix.digest(matches!(rules.sampling, Sampling::Shuffled)));
        }
        match (rules.budget(), &rules.sampling) {
            (Some(budget), _) => Self::Tokens(budget),
            (_, Sampling::Listed) => Self::Listed,
            (_, Sampling::Shuffled) if rules.blocks.is_some() => Self::Blocks,
            (_, Sampling::Shuffled) => Self::Shuffled,
            (_, Sampling::Weighted(_)) => Self::Weighted,
            (_, Sampling::Sampler) => Self::Sampler,
            (_, Sampling::BatchSampler) => Self::BatchSampler,
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Listed => "keys as they are listed".into(),
            Self::Shuffled => "a shuffle of all keys".into(),
            Self::Blocks => "a shuffle by blocks".into(),
            Self::Weighted => "draws by weight".into(),
            Self::Sampler => "a sampler's keys".into(),
            Self::BatchSampler => "a batch sampler's batches".into(),
            Self::Tokens(budget) => format!("batches of {budget} tokens"),
            Self::Mix(digest) => format!("a mix whose weights and sizes have the digest {digest}"),
        }
    }
}

pub(crate) fn check_epoch(epoch: u64) -> Result<(), Error> {
    require(epoch < JS_LIMIT, format_args!("the epoch must be below 2^53, but is {epoch}"))
}

impl Position {
    pub(super) fn new(rules: &Rules, epoch: u64, next: u64) -> Self {
        let (order, window) = (Some(OrderKind::of(rules)), rules.mixed());
        let (seed, len, shape) = (rules.seed, rules.len, rules.shape());
        Self { version: VERSION, seed, len, epoch, next, order, window, shape }
    }

    /// Refuses a position that another order saved.
    pub(super) fn check(&self, rules: &Rules) -> Result<(), Error> {
        let Self { version, seed, len, epoch, .. } = *self;
        let spell =
            |seed: Option<u64>| seed.map_or("no seed".into(), |seed| format!("seed {seed}"));
        require(
            version == VERSION,
            format_args!(
                "cannot resume: the position has version {version}, and only {VERSION} is known"
            ),
        )?;
        require(
            seed == rules.seed,
            format_args!(
                "cannot resume: the position has {}, but the order has {}",
                spell(seed),
                spell(rules.seed)
            ),
        )?;
        require(
            len == rules.len,
            format_args!(
                "cannot resume: the position has a length of {len} keys, but the order has {}",
                rules.len
            ),
        )?;
        let kind = OrderKind::of(rules);
        let unnamed = !matches!(kind, OrderKind::Blocks | OrderKind::Tokens(_) | OrderKind::Mix(_));
        require(
            self.order.map_or(unnamed, |saved| saved == kind),
            format_args!(
                "cannot resume: the position counts {}, but the order is {}",
                self.order.map_or("another kind of order".into(), OrderKind::describe),
                kind.describe()
            ),
        )?;
        require(
            self.shape == rules.shape(),
            "cannot resume: the position is of another repeat_each, other seq_lens or another mix, or is packed otherwise",
        )?;
        check_epoch(epoch)
    }
}
