//! Every rule of loading: which keys an epoch holds, which may start, what may join a batch, what
//! is tried again, and what is counted.
//!
//! There is no I/O, clock or thread here. Threads, processes and JavaScript workers all drive it.

mod ahead;
mod batch;
mod blocks;
mod budget;
mod deal;
mod epochs;
mod failures;
mod lap;
mod launcher;
mod lengths;
mod mix;
mod options;
mod order;
mod plan;
mod position;
mod random;
mod reads;
mod retry;
mod route;
mod shard;
mod shuffle_buffer;
mod stats;
pub(crate) mod streams;
mod tokens;
mod weights;
mod window;

pub use batch::{Batch, Single};
pub(crate) use batch::{Joins, filled};
pub(crate) use blocks::MIXED_BLOCKS;
pub(crate) use budget::Ledger;
pub(crate) use deal::{Rules, Sample, Sampling};
pub(crate) use epochs::{Next, Schedule, Ticket};
pub(crate) use failures::{Counted, Failures};
pub use launcher::Launch;
pub(crate) use lengths::Lengths;
pub(crate) use mix::Mix;
pub(crate) use options::Options;
pub(crate) use order::Keys;
pub use order::Order;
pub(crate) use plan::{Plan, Planned};
pub(crate) use position::check_epoch;
pub use position::{OrderKind, Position, ShardPosition, State};
pub(crate) use random::check_seed;
pub(crate) use reads::Reads;
pub(crate) use retry::{Patience, Retry};
pub(crate) use route::{MIXED_SHARDS, SLICES, Wanted};
pub use shard::{Shard, WorkerInfo};
pub(crate) use shuffle_buffer::ShuffleBuffer;
pub use stats::Stats;
pub(crate) use stats::Tally;
pub(crate) use tokens::TokenBudget;
pub use weights::Weights;
pub(crate) use window::{Window, default_prefetch, lean_prefetch};
