//! Every scheduling rule: which keys an epoch holds, which may start, and which results may leave.
//!
//! There is no I/O, clock or thread here. The Rust and TypeScript loaders both drive this code.

// Each driver uses its own part of this module, and the native build checks that none is dead.
#![cfg_attr(not(feature = "threads"), allow(dead_code, unused_imports))]

mod deal;
mod epochs;
mod merge;
mod order;
mod position;
mod random;
mod shard;
mod shuffle_buffer;
mod weights;
mod window;

pub(crate) use deal::{Rules, Sample, Sampling};
pub(crate) use epochs::{Next, Options, Schedule, Ticket};
pub(crate) use merge::Merge;
pub use order::Order;
pub use position::Position;
pub(crate) use position::check_epoch;
pub(crate) use random::check_seed;
pub use shard::Shard;
pub(crate) use shuffle_buffer::ShuffleBuffer;
pub use weights::Weights;
pub(crate) use window::{Window, default_prefetch};
